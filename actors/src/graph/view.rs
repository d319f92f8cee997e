//! The `links` view: a forward index, and a reverse one that is its exact inverse.
//!
//! A link points at an id, not at a subject, because a declared one may come before its target.
//! Its *home* is the partition that it belongs to, and in which that id is looked up. A link that was
//! *made*, explicitly or by inference, also names its subject, and never means another element with that id.
//!
//! Declared links change only with their element, so they share its row. Each made one has a row of its own.
//! `source` keeps the two indexes alike.

use annal_events::event::LinkOrigin;
use annal_events::{EventId, Key, Result, Row, StoreError, Table, View};
use serde::{Deserialize, Serialize};

use crate::memory::{Facet, RELATED_TO};

pub(crate) static VIEW: View = View { name: "links", fold: super::source::fold };

/// A subject → its [`NodeRow`].
pub(super) fn node_key(subject: EventId) -> Key {
    Key::new(0).event(subject).bytes(&[0])
}

/// A subject, then the target, home, type and subject of each made link from it → the rest of an [`Edge`].
pub(super) fn made(subject: EventId) -> Key {
    Key::new(0).event(subject).bytes(&[1])
}

const MADE_BYTES: usize = 10;

pub(super) fn made_to(subject: EventId, to: &str, home: Option<&str>) -> Key {
    made(subject).text(to).optional(home)
}

pub(super) fn edge_key(subject: EventId, edge: &Edge) -> Key {
    made_to(subject, &edge.to, edge.partition.as_deref())
        .text(&edge.link_type)
        .event(edge.target.unwrap_or_default())
}

/// → How many made links a subject has in a home.
pub(super) fn made_count(subject: EventId, home: Option<&str>) -> Key {
    Key::new(0).event(subject).bytes(&[2]).optional(home)
}

/// The links to an id in a home: all, or those from memories with a tag.
#[derive(Clone)]
pub(super) struct Target(Key);

impl Target {
    pub(super) fn new(to: &str, home: Option<&str>) -> Self {
        Self(Key::new(1).text(to).optional(home))
    }

    fn part(&self, part: u8) -> Key {
        self.0.clone().bytes(&[part])
    }

    /// → How many memories link to it.
    pub(super) fn memory_count(&self) -> Key {
        self.part(0)
    }

    /// Then each source, by [`Node::latest`] descending and by id → an [`Incoming`].
    pub(super) fn sources(&self) -> Key {
        self.part(1)
    }

    pub(super) fn source(&self, subject: EventId, node: &Node) -> Key {
        self.sources().signed(!node.latest()).bytes(node.id.as_bytes()).bytes(&[0]).event(subject)
    }

    /// Then an expiry, and a memory that links to it and has that expiry → the expiry.
    pub(super) fn expiring(&self) -> Key {
        self.part(2)
    }

    /// → How many of those memories are of a wider partition. They may link to the id in their own home
    /// as well, so that the two homes' counts do not add up.
    pub(super) fn guest_count(&self) -> Key {
        self.part(3)
    }

    /// → How many elements of other types link to it.
    pub(super) fn other_count(&self) -> Key {
        self.part(4)
    }

    /// → How many of the memories have too many tags to be under each.
    pub(super) fn overtagged_count(&self) -> Key {
        self.part(5)
    }

    pub(super) fn tagged(&self, tag: Facet) -> Self {
        Self(self.part(6).number(tag.0))
    }
}

/// A subject, then each home and subject with a made link to it.
pub(super) fn linked_to(subject: EventId) -> Key {
    Key::new(2).event(subject)
}

/// → How many memories have a link in a home.
pub(super) fn forward_entries(home: Option<&str>) -> Key {
    Key::new(3).optional(home).bytes(&[0])
}

/// → How many ids are linked to in a home.
pub(super) fn reverse_entries(home: Option<&str>) -> Key {
    Key::new(3).optional(home).bytes(&[1])
}

/// What the reverse index knows of an element.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Node {
    pub id: String,
    /// The event that holds its latest body.
    pub body: EventId,
    pub is_memory: bool,
    /// The [`depth`](crate::partition::depth) of its partition.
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

#[derive(Serialize, Deserialize)]
pub(super) struct NodeRow {
    pub node: Node,
    pub partition: Option<String>,
    /// A memory's, unless it has too many.
    pub tags: Option<Vec<Facet>>,
    /// Each with its target, its [`short_type`], and its strength unless that is 1.
    pub declared: Vec<(String, String, Option<f64>)>,
    /// How many made links it has.
    pub made: u64,
}

impl NodeRow {
    /// Those to one id, or all.
    pub(super) fn declared_edges(&self, only_to: Option<&str>) -> Vec<Edge> {
        let links = (0..).zip(&self.declared).filter(|(_, it)| only_to.is_none_or(|to| to == it.0));
        let edge =
            |(order, (to, link_type, strength)): (u64, &(String, String, Option<f64>))| Edge {
                to: to.clone(),
                partition: self.partition.clone(),
                link_type: full_type(link_type).into(),
                strength: strength.unwrap_or(1.0),
                origin: LinkOrigin::Declared,
                order,
                target: None,
            };
        links.map(edge).collect()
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
    /// The subject that a made link was made to.
    pub target: Option<EventId>,
}

/// No type is empty, so that stands for the most common one.
pub(super) fn short_type(link_type: &str) -> &str {
    if link_type == RELATED_TO { "" } else { link_type }
}

fn full_type(short: &str) -> &str {
    if short.is_empty() { RELATED_TO } else { short }
}

/// A strength unless it is 1, an origin by its number, and an order.
#[derive(Serialize, Deserialize)]
pub(super) struct Terms(Option<f64>, u8, u64);

impl Edge {
    pub(super) fn terms(&self) -> Terms {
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
pub(super) struct Incoming {
    pub source: Node,
    links: Links,
}

/// Each with its [`short_type`], and the subject linked to if any.
type Links = Vec<(String, Terms, EventId)>;

/// An [`Incoming`], less what its key says. The three numbers are 0 for an element that was never changed.
#[derive(Serialize, Deserialize)]
pub(super) struct IncomingRow {
    body_after_subject: u64,
    before_latest: (u64, u64),
    is_memory: bool,
    depth: u8,
    expires: Option<i64>,
    links: Links,
}

impl IncomingRow {
    pub(super) fn new(subject: EventId, node: &Node, edges: &[Edge]) -> Self {
        let link = |it: &Edge| {
            (short_type(&it.link_type).to_owned(), it.terms(), it.target.unwrap_or_default())
        };
        Self {
            body_after_subject: node.body.to_bits() - subject.to_bits(),
            before_latest: (
                node.latest().abs_diff(node.created),
                node.latest().abs_diff(node.updated),
            ),
            is_memory: node.is_memory,
            depth: node.depth,
            expires: node.expires,
            links: edges.iter().map(link).collect(),
        }
    }
}

impl Incoming {
    /// From a row under `sources`.
    pub(super) fn read(row: &Row<'_>, sources: &Key) -> Result<Self> {
        let (latest, id) = (row.key_after(sources).split_first_chunk())
            .and_then(|(latest, rest)| {
                Some((latest, str::from_utf8(rest.split_last_chunk::<9>()?.0).ok()?))
            })
            .ok_or_else(|| StoreError::Damaged("a link's key lacks its source".into()))?;
        let (latest, rest): (_, IncomingRow) = (!Key::read_signed(*latest), row.value()?);
        let source = Node {
            id: id.into(),
            body: EventId::from_bits(row.last_event()?.to_bits() + rest.body_after_subject),
            is_memory: rest.is_memory,
            depth: rest.depth,
            created: latest.saturating_sub_unsigned(rest.before_latest.0),
            updated: latest.saturating_sub_unsigned(rest.before_latest.1),
            expires: rest.expires,
        };
        Ok(Self { source, links: rest.links })
    }

    /// All that link to an id in a home, newest first.
    pub(super) fn all<'a>(
        table: &'a Table<'_>,
        to: &str,
        home: Option<&str>,
    ) -> Result<impl Iterator<Item = Result<Self>> + use<'a>> {
        let sources = Target::new(to, home).sources();
        Ok(table.scan(&sources)?.map(move |row| Self::read(&row?, &sources)))
    }

    /// Whether one of them means `subject`, given that its id does in their home.
    pub(super) fn may_mean(&self, subject: EventId) -> bool {
        self.links.iter().any(|(_, _, target)| [EventId::default(), subject].contains(target))
    }

    /// `to` and `partition` are those of its key.
    pub(super) fn edges(&self, to: &str, partition: Option<&str>) -> Result<Vec<Edge>> {
        let edge = |(link_type, terms, target): &(String, Terms, EventId)| {
            Edge::new([to, partition.unwrap_or_default(), full_type(link_type)], terms, *target)
        };
        self.links.iter().map(edge).collect()
    }
}

/// The made links under a prefix of [`made`].
pub(super) fn made_edges(table: &Table<'_>, prefix: &Key) -> Result<Vec<Edge>> {
    let edge = |row: Row<'_>| Edge::new(row.texts(MADE_BYTES)?, &row.value()?, row.last_event()?);
    table.scan(prefix)?.map(|row| edge(row?)).collect()
}

/// Every link from a subject: to one id, or to all.
pub(super) fn edges(
    table: &Table<'_>,
    subject: EventId,
    only_to: Option<&str>,
) -> Result<Vec<Edge>> {
    let Some(row) = table.get::<NodeRow>(&node_key(subject))? else { return Ok(Vec::new()) };
    let mut edges = row.declared_edges(only_to);
    if row.made > 0 {
        edges.extend(made_edges(table, &only_to.into_iter().fold(made(subject), Key::text))?);
    }
    Ok(edges)
}
