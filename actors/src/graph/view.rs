//! The `links` view: a forward index, and a reverse one that is its exact inverse.
//!
//! A link points at an id, not at a subject, because a declared one may come before its target.
//! Its *home* is the partition that it belongs to, and in which that id is looked up. An explicit or
//! inferred link also names its subject, and never means another element with that id.

use std::collections::BTreeSet;

use annal_events::event::{ElementBody, ElementType, LinkOrigin};
use annal_events::{Event, EventId, Key, Record, Result, Row, StoreError, Table, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::memory::{RELATED_TO, related_ids};
use crate::partition::depth;

pub(crate) static VIEW: View = View { name: "links", fold };

/// A subject → its [`Node`]. Its edges follow, so that they share a page with it.
fn node_key(subject: EventId) -> Key {
    Key::new(0).event(subject).bytes(&[0])
}

/// A subject, then a target, a home, a type and the subject linked to, if any → the rest of an [`Edge`].
pub(super) fn forward(subject: EventId) -> Key {
    Key::new(0).event(subject).bytes(&[1])
}

const FORWARD_BYTES: usize = 10;

pub(super) fn pair(subject: EventId, to: &str, partition: Option<&str>) -> Key {
    forward(subject).text(to).optional(partition)
}

fn edge_key(subject: EventId, edge: &Edge) -> Key {
    pair(subject, &edge.to, edge.partition.as_deref())
        .text(&edge.link_type)
        .event(edge.target.unwrap_or_default())
}

fn target(to: &str, partition: Option<&str>) -> Key {
    Key::new(1).text(to).optional(partition)
}

/// How many memories link to an id. It is stored just before the newest of them.
pub(super) fn memory_count(to: &str, partition: Option<&str>) -> Key {
    target(to, partition).bytes(&[0])
}

/// A target, then each source by [`Node::latest`] descending and by id → an [`Incoming`].
pub(super) fn reverse(to: &str, partition: Option<&str>) -> Key {
    target(to, partition).bytes(&[1])
}

/// A target, then an expiry and a memory that links to it and has that expiry → the expiry.
pub(super) fn expiring(to: &str, partition: Option<&str>) -> Key {
    target(to, partition).bytes(&[2])
}

/// How many of a home's links to an id are from memories of a wider one. Those may link to
/// it in their own home as well, so that the two homes' counts do not add up.
pub(super) fn guest_count(to: &str, partition: Option<&str>) -> Key {
    target(to, partition).bytes(&[3])
}

/// A subject, then each home and subject with an explicit or inferred link to it.
pub(super) fn linked_to(subject: EventId) -> Key {
    Key::new(2).event(subject)
}

/// How many memories have a link in a home.
pub(super) fn forward_entries(partition: Option<&str>) -> Key {
    Key::new(3).optional(partition).bytes(&[0])
}

/// How many ids are linked to in a home.
pub(super) fn reverse_entries(partition: Option<&str>) -> Key {
    Key::new(3).optional(partition).bytes(&[1])
}

/// How many targets a memory has in a home.
fn degree(subject: EventId, partition: Option<&str>) -> Key {
    Key::new(0).event(subject).bytes(&[2]).optional(partition)
}

/// What the reverse index copies of an element.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Node {
    pub id: String,
    /// The event that holds its latest body.
    pub body: EventId,
    pub is_memory: bool,
    /// The [`depth`] of its partition.
    pub depth: u8,
    pub created: i64,
    pub updated: i64,
    pub expires: Option<i64>,
}

impl Node {
    /// No less than either time, so one order serves "newest first" by both.
    pub(super) fn latest(&self) -> i64 {
        self.created.max(self.updated)
    }
}

#[derive(Clone)]
pub(super) struct Edge {
    pub to: String,
    pub partition: Option<String>,
    pub link_type: String,
    pub strength: f64,
    pub origin: LinkOrigin,
    /// Declared links in their order, then the others as they were made.
    pub order: u64,
    /// The subject that an explicit or inferred link was made to.
    pub target: Option<EventId>,
}

/// No type is empty, so that stands for the most common one.
fn short_type(link_type: &str) -> &str {
    if link_type == RELATED_TO { "" } else { link_type }
}

/// A strength unless it is 1, an origin by its number, and an order.
#[derive(Serialize, Deserialize)]
struct Terms(Option<f64>, u8, u64);

impl Edge {
    fn terms(&self) -> Terms {
        Terms(Some(self.strength).filter(|&it| it != 1.0), self.origin as u8, self.order)
    }

    fn new([to, home, link_type]: [&str; 3], terms: &Terms, target: EventId) -> Result<Self> {
        let origin = LinkOrigin::ALL.get(usize::from(terms.1));
        Ok(Self {
            to: to.into(),
            partition: (!home.is_empty()).then(|| home.into()),
            link_type: link_type.into(),
            strength: terms.0.unwrap_or(1.0),
            origin: *origin.ok_or_else(|| StoreError::Damaged("a link has no origin".into()))?,
            order: terms.2,
            target: Some(target).filter(|&it| it != EventId::default()),
        })
    }
}

/// The links from one element to one id.
#[derive(Serialize, Deserialize)]
pub(super) struct Incoming {
    pub source: Node,
    /// Each with its [`short_type`], and the subject linked to if any.
    links: Vec<(String, Terms, EventId)>,
}

impl Incoming {
    fn new(source: Node, edges: &[Edge]) -> Self {
        let link = |it: &Edge| {
            (short_type(&it.link_type).to_owned(), it.terms(), it.target.unwrap_or_default())
        };
        Self { source, links: edges.iter().map(link).collect() }
    }

    /// Whether one of them means `subject`, given that its id does in their home.
    pub(super) fn may_mean(&self, subject: EventId) -> bool {
        self.links.iter().any(|(_, _, target)| [EventId::default(), subject].contains(target))
    }

    /// `to` and `partition` are those of its key.
    pub(super) fn edges(&self, to: &str, partition: Option<&str>) -> Result<Vec<Edge>> {
        let edge = |(link_type, terms, target): &(String, Terms, EventId)| {
            let link_type = if link_type.is_empty() { RELATED_TO } else { link_type };
            Edge::new([to, partition.unwrap_or_default(), link_type], terms, *target)
        };
        self.links.iter().map(edge).collect()
    }
}

pub(super) fn edges(table: &Table<'_>, prefix: &Key) -> Result<Vec<Edge>> {
    let edge =
        |row: Row<'_>| Edge::new(row.texts(FORWARD_BYTES)?, &row.value()?, row.last_event()?);
    table.scan(prefix)?.map(|row| edge(row?)).collect()
}

/// The links from one element, which are changed through this so that both indexes change alike.
struct Source<'a, 't> {
    table: &'a mut Table<'t>,
    subject: EventId,
    node: Node,
}

impl<'a, 't> Source<'a, 't> {
    /// An element that is gone has no links to change.
    fn open(table: &'a mut Table<'t>, subject: EventId) -> Result<Option<Self>> {
        Ok(table.get(&node_key(subject))?.map(|node| Self { table, subject, node }))
    }

    fn add(&mut self, edge: &Edge) -> Result<()> {
        self.table.put(&edge_key(self.subject, edge), &edge.terms())?;
        self.mirror(edge)
    }

    /// Removes the edges under `prefix` that `doomed` picks, and returns them.
    fn remove(&mut self, prefix: &Key, doomed: impl Fn(&Edge) -> bool) -> Result<Vec<Edge>> {
        let mut removed = edges(self.table, prefix)?;
        removed.retain(doomed);
        for edge in &removed {
            self.table.delete(&edge_key(self.subject, edge))?;
            self.mirror(edge)?;
        }
        Ok(removed)
    }

    fn remove_all(&mut self) -> Result<Vec<Edge>> {
        self.remove(&forward(self.subject), |_| true)
    }

    /// Makes the reverse rows for the target of `changed` agree with the forward ones.
    fn mirror(&mut self, changed: &Edge) -> Result<()> {
        let (to, partition, subject, node) =
            (&*changed.to, changed.partition.as_deref(), self.subject, &self.node);
        let table = &mut *self.table;
        let present = edges(table, &pair(subject, to, partition))?;
        if let Some(target) = changed.target {
            let key = linked_to(target).optional(partition).event(subject);
            match present.iter().any(|edge| edge.target == changed.target) {
                true => table.put(&key, &())?,
                false => table.delete(&key)?,
            }
        }

        let key = reverse(to, partition)
            .signed(!node.latest())
            .bytes(node.id.as_bytes())
            .bytes(&[0])
            .event(subject);
        let change = match present.is_empty() {
            true => -i64::from(table.take(&key)?.is_some()),
            false => i64::from(table.insert(&key, &Incoming::new(node.clone(), &present))?),
        };
        if change == 0 {
            return Ok(());
        }
        let own = u64::from(change > 0);
        let memories =
            if node.is_memory { table.count(&memory_count(to, partition), change)? } else { 0 };
        if memories <= own && table.scan(&reverse(to, partition))?.nth(own as usize).is_none() {
            table.count(&reverse_entries(partition), change)?;
        }
        if !node.is_memory {
            return Ok(());
        }
        if depth(partition) > node.depth.into() {
            table.count(&guest_count(to, partition), change)?;
        }
        if table.count(&degree(subject, partition), change)? == own {
            table.count(&forward_entries(partition), change)?;
        }
        node.expires.map_or(Ok(()), |expires| {
            let key = expiring(to, partition).signed(expires).event(subject);
            if change > 0 { table.put(&key, &expires) } else { table.delete(&key) }
        })
    }
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let partition = record.project.as_deref();
    for (id, event) in record.events() {
        match event {
            Event::ElementAdded(revision, body) | Event::ElementUpdated(revision, body) => {
                // A superseded memory can still be linked to, but no longer relates to anything.
                if let Some(older) = revision.supersedes
                    && let Some(mut older) = Source::open(table, older)?
                {
                    older.remove_all()?;
                }
                if let Some(body) = body {
                    write(
                        table,
                        revision.subject,
                        id,
                        body,
                        partition,
                        revision.superseded_by.is_none(),
                    )?;
                }
            }
            Event::ElementRemoved(removal) => remove(table, removal.subject)?,
            Event::ElementErased(erased) => remove(table, erased.subject)?,
            Event::LinkAdded(ends, Some(link)) => {
                if let Some(to) = table.get::<Node>(&node_key(ends.to))?
                    && let Some(mut from) = Source::open(table, ends.from)?
                {
                    from.add(&Edge {
                        to: to.id,
                        partition: record.project.clone(),
                        link_type: link.link_type.clone(),
                        strength: link.strength,
                        origin: link.origin,
                        order: id.to_bits(),
                        target: Some(ends.to),
                    })?;
                }
            }
            Event::LinkRemoved(ends, Some(link)) => {
                if let Some(to) = table.get::<Node>(&node_key(ends.to))?
                    && let Some(mut from) = Source::open(table, ends.from)?
                {
                    from.remove(&pair(ends.from, &to.id, partition), |edge| {
                        edge.target == Some(ends.to) && edge.link_type == link.link_type
                    })?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn write(
    table: &mut Table<'_>,
    subject: EventId,
    event: EventId,
    body: &ElementBody,
    partition: Option<&str>,
    is_live: bool,
) -> Result<()> {
    // The reverse rows are keyed by the element's times, so all of them move.
    let mut edges =
        Source::open(table, subject)?.map_or(Ok(Vec::new()), |mut old| old.remove_all())?;
    edges.retain(|edge| edge.origin != LinkOrigin::Declared);
    let related = related_ids(&body.metadata);
    let related = related.iter().map(|to| (RELATED_TO, to, 1.0));
    let typed = body.links.iter().map(|link| (link.link_type.as_str(), &link.to, link.strength));
    let mut seen = BTreeSet::new();
    for (order, (link_type, to, strength)) in (0..).zip(related.chain(typed)) {
        if seen.insert((link_type, to)) {
            let (to, partition, link_type) =
                (to.clone(), partition.map(str::to_owned), link_type.into());
            edges.push(Edge {
                to,
                partition,
                link_type,
                strength,
                origin: LinkOrigin::Declared,
                order,
                target: None,
            });
        }
    }
    let node = Node {
        id: body.id.clone(),
        body: event,
        is_memory: body.element_type == ElementType::Memory,
        depth: depth(partition) as u8,
        created: body.created.as_microsecond(),
        updated: body.updated.as_microsecond(),
        expires: body
            .memory
            .as_ref()
            .and_then(|memory| memory.expires)
            .map(Timestamp::as_microsecond),
    };
    table.put(&node_key(subject), &node)?;
    let mut source = Source { table, subject, node };
    edges.iter().filter(|_| is_live).try_for_each(|edge| source.add(edge))
}

/// Removes the links from an element, and the explicit links to it. Declarations that name it stay.
fn remove(table: &mut Table<'_>, subject: EventId) -> Result<()> {
    let Some(mut source) = Source::open(table, subject)? else {
        return Ok(());
    };
    source.remove_all()?;
    let id = source.node.id;
    for other in table.events_under(&linked_to(subject))? {
        if let Some(mut source) = Source::open(table, other)? {
            source.remove(&forward(other).text(&id), |edge| edge.target == Some(subject))?;
        }
    }
    table.delete(&node_key(subject))
}
