//! How an event changes the `links` view.

use annal_events::event::{ElementBody, ElementType};
use annal_events::{Event, EventId, Record, Result, Table};
use itertools::Itertools;
use jiff::Timestamp;

use super::view::{self, Edge, IncomingRow, Node, NodeRow, Target, node_key, short_type};
use crate::memory::{Facet, Field, RELATED_TO, related_ids};
use crate::partition::depth;

/// A memory's links are in the reverse index once more for each of its tags, if it has no more than this.
const MAX_TAGS: usize = 8;

/// The links from one element, which are changed through this so that both indexes change alike.
struct Source<'a, 't> {
    table: &'a mut Table<'t>,
    subject: EventId,
    row: NodeRow,
}

impl<'a, 't> Source<'a, 't> {
    /// An element that is gone has no links to change.
    fn open(table: &'a mut Table<'t>, subject: EventId) -> Result<Option<Self>> {
        Ok(table.get(&node_key(subject))?.map(|row| Self { table, subject, row }))
    }

    fn edges_to(&self, to: &str, home: Option<&str>) -> Result<Vec<Edge>> {
        let mut edges = match self.row.made {
            0 => Vec::new(),
            _ => view::made_edges(self.table, &view::made_to(self.subject, to, home))?,
        };
        if home == self.row.partition.as_deref() {
            edges.extend(self.row.declared_edges(Some(to)));
        }
        edges.sort_by(|a, b| (&a.link_type, a.target).cmp(&(&b.link_type, b.target)));
        Ok(edges)
    }

    fn has_link_in(&self, home: Option<&str>) -> Result<bool> {
        Ok(home == self.row.partition.as_deref() && !self.row.declared.is_empty()
            || self.row.made > 0
                && self.table.get::<u64>(&view::made_count(self.subject, home))?.is_some())
    }

    /// Runs `change`, which adds or removes these edges, and makes the reverse rows agree.
    fn edit(&mut self, edges: &[Edge], change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let targets = edges.iter().map(|it| (&*it.to, it.partition.as_deref())).sorted().dedup();
        let targets: Vec<_> = targets
            .map(|(to, home)| self.edges_to(to, home).map(|before| (to, home, before)))
            .try_collect()?;
        let homes =
            targets.iter().map(|it| it.1).sorted().dedup().filter(|_| self.row.node.is_memory);
        let homes: Vec<_> =
            homes.map(|it| self.has_link_in(it).map(|had| (it, had))).try_collect()?;
        change(self)?;
        for (home, had) in homes {
            match i64::from(self.has_link_in(home)?) - i64::from(had) {
                0 => {}
                change => drop(self.table.count(&view::forward_entries(home), change)?),
            }
        }
        targets.iter().try_for_each(|(to, home, before)| self.mirror(to, *home, before))?;
        self.table.put(&node_key(self.subject), &self.row)
    }

    /// Adds the rows of made links, or with a `change` of -1 removes them.
    fn set_made(&mut self, edges: &[Edge], change: i64) -> Result<()> {
        for edge in edges.iter().filter(|edge| edge.target.is_some()) {
            let key = view::edge_key(self.subject, edge);
            let is_change = match change > 0 {
                true => self.table.insert(&key, &edge.terms())?,
                false => self.table.take(&key)?.is_some(),
            };
            if is_change {
                self.row.made = self.row.made.saturating_add_signed(change);
                self.table
                    .count(&view::made_count(self.subject, edge.partition.as_deref()), change)?;
            }
        }
        Ok(())
    }

    /// Removes the made links to an id that `doomed` picks.
    fn remove_made(&mut self, to: &str, doomed: impl Fn(&Edge) -> bool) -> Result<()> {
        let mut edges = view::made_edges(self.table, &view::made(self.subject).text(to))?;
        edges.retain(doomed);
        self.edit(&edges, |this| this.set_made(&edges, -1))
    }

    /// Returns them.
    fn remove_all(&mut self) -> Result<Vec<Edge>> {
        let edges = view::edges(self.table, self.subject, None)?;
        self.edit(&edges, |this| {
            this.row.declared.clear();
            this.set_made(&edges, -1)
        })?;
        Ok(edges)
    }

    /// Brings the reverse rows of one target, to which it had these links, up to date.
    fn mirror(&mut self, to: &str, home: Option<&str>, before: &[Edge]) -> Result<()> {
        let present = self.edges_to(to, home)?;
        let (table, subject, NodeRow { node, tags, .. }) =
            (&mut *self.table, self.subject, &self.row);
        let linked = |target| view::linked_to(target).optional(home).event(subject);
        before.iter().filter_map(|it| it.target).try_for_each(|it| table.delete(&linked(it)))?;
        present.iter().filter_map(|it| it.target).try_for_each(|it| table.put(&linked(it), &()))?;

        let row = (!present.is_empty()).then(|| IncomingRow::new(subject, node, &present));
        let change = i64::from(row.is_some()) - i64::from(!before.is_empty());
        // Gives how many sources of its kind the target then has, if that has changed.
        let mut list = |target: &Target| -> Result<Option<u64>> {
            let key = target.source(subject, node);
            match &row {
                Some(row) => table.put(&key, row)?,
                None => table.delete(&key)?,
            }
            if change == 0 {
                return Ok(None);
            }
            if let Some(expires) = node.expires {
                let key = target.expiring().signed(expires).event(subject);
                if change > 0 { table.put(&key, &expires) } else { table.delete(&key) }?;
            }
            let count = if node.is_memory { target.memory_count() } else { target.other_count() };
            table.count(&count, change).map(Some)
        };
        let target = Target::new(to, home);
        tags.iter().flatten().try_for_each(|&tag| list(&target.tagged(tag)).map(drop))?;
        let Some(count) = list(&target)? else { return Ok(()) };

        let others = if node.is_memory { target.other_count() } else { target.memory_count() };
        if count == u64::from(change > 0) && table.get::<u64>(&others)?.is_none() {
            table.count(&view::reverse_entries(home), change)?;
        }
        if node.is_memory && depth(home) > node.depth.into() {
            table.count(&target.guest_count(), change)?;
        }
        if node.is_memory && tags.is_none() {
            table.count(&target.overtagged_count(), change)?;
        }
        Ok(())
    }
}

pub(super) fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let id_of = |table: &Table<'_>, subject| -> Result<_> {
        Ok(table.get::<NodeRow>(&node_key(subject))?.map(|row| row.node.id))
    };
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
                    let is_live = revision.superseded_by.is_none();
                    write(table, revision.subject, id, body, record.project.as_deref(), is_live)?;
                }
            }
            Event::ElementRemoved(removal) => remove(table, removal.subject)?,
            Event::ElementErased(erased) => remove(table, erased.subject)?,
            Event::LinkAdded(ends, Some(link)) => {
                if let Some(to) = id_of(table, ends.to)?
                    && let Some(mut from) = Source::open(table, ends.from)?
                {
                    let edge = [Edge {
                        to,
                        partition: record.project.clone(),
                        link_type: link.link_type.clone(),
                        strength: link.strength,
                        origin: link.origin,
                        order: id.to_bits(),
                        target: Some(ends.to),
                    }];
                    from.edit(&edge, |from| from.set_made(&edge, 1))?;
                }
            }
            Event::LinkRemoved(ends, Some(link)) => {
                if let Some(to) = id_of(table, ends.to)?
                    && let Some(mut from) = Source::open(table, ends.from)?
                {
                    from.remove_made(&to, |edge| {
                        (edge.target, &edge.link_type, &edge.partition)
                            == (Some(ends.to), &link.link_type, &record.project)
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
    let old = (subject != event).then(|| Source::open(table, subject)).transpose()?.flatten();
    let mut edges = old.map_or(Ok(Vec::new()), |mut old| old.remove_all())?;
    edges.retain(|edge| is_live && edge.target.is_some());

    let related = related_ids(&body.metadata);
    let related = related.iter().map(|to| (to, RELATED_TO, 1.0));
    let typed = body.links.iter().map(|link| (&link.to, link.link_type.as_str(), link.strength));
    let declared = related.chain(typed).filter(|_| is_live).unique_by(|it| (it.0, it.1));
    let stored = |(to, link_type, strength): (&String, &str, f64)| {
        (to.clone(), short_type(link_type).to_owned(), Some(strength).filter(|&it| it != 1.0))
    };
    let is_memory = body.element_type == ElementType::Memory;
    let tags = body.tags.iter().map(|tag| Facet::new(Field::Tag, tag)).sorted().dedup();
    let mut row = NodeRow {
        node: Node {
            id: body.id.clone(),
            body: event,
            is_memory,
            depth: depth(partition) as u8,
            created: body.created.as_microsecond(),
            updated: body.updated.as_microsecond(),
            expires: body.memory.as_ref().and_then(|it| it.expires).map(Timestamp::as_microsecond),
        },
        partition: partition.map(str::to_owned),
        tags: (is_memory && body.tags.len() <= MAX_TAGS).then(|| tags.collect()),
        declared: declared.map(stored).collect(),
        made: 0,
    };
    edges.extend(row.declared_edges(None));
    let declared = std::mem::take(&mut row.declared);
    Source { table, subject, row }.edit(&edges, |source| {
        source.row.declared = declared;
        source.set_made(&edges, 1)
    })
}

/// Removes the links from an element, and the made links to it. Declarations that name it stay.
fn remove(table: &mut Table<'_>, subject: EventId) -> Result<()> {
    let Some(mut source) = Source::open(table, subject)? else {
        return Ok(());
    };
    source.remove_all()?;
    let id = source.row.node.id;
    for other in table.events_under(&view::linked_to(subject))? {
        if let Some(mut source) = Source::open(table, other)? {
            source.remove_made(&id, |edge| edge.target == Some(subject))?;
        }
    }
    table.delete(&node_key(subject))
}
