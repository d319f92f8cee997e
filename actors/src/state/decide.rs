//! Command + views → events, or a refusal.

use std::collections::{BTreeMap, HashSet};

use annal_events::event::{Delta, InNamespace, NamespaceName, Nothing, Outcome, StateChange};
use annal_events::{Event, EventId, Moment, Views};

use super::delta::{self, Values};
use super::view::{self, KeyRow, VIEW};
use super::{StateWrite, WriteState, query};
use crate::command::Decision;
use crate::limits::{STATE_BYTES, check_count, check_name, check_revision, check_size};
use crate::{Access, Error, Result};

const KEY_BYTES: usize = 4096;
const MAX_WRITES: usize = 10_000;
const LARGE_BYTES: usize = 4096;
const RECENT_WRITES: usize = 32;

/// The value that a key's next one is likely to repeat: its own, or that of the key before it.
fn predecessor(views: &Views<'_>, namespace: EventId, key: &str) -> Result<Option<EventId>> {
    let (table, all) = (views.table(&VIEW)?, view::keys(namespace));
    let row = table.up_to(&all, &all.clone().bytes(key.as_bytes()))?.next_back().transpose()?;
    Ok(row.map(|row| row.value::<KeyRow>()).transpose()?.and_then(|row| row.value))
}

/// A large value that owes little to its predecessor may repeat one that was just written under
/// another key, as when a graph hands its state to a subgraph.
fn smallest(
    views: &Views<'_>,
    values: &Values,
    namespace: EventId,
    key: &str,
    value: &[u8],
) -> Result<Delta> {
    let near = predecessor(views, namespace, key)?;
    let first = values.delta(views, near, value)?;
    if first.data.0.len() > LARGE_BYTES {
        for row in views.table(&VIEW)?.scan(&view::events(namespace))?.rev().take(RECENT_WRITES) {
            let event = row?.last_event()?;
            if delta::stored(views, event)?.is_some_and(|it| 2 * it.size >= first.size) {
                if Some(event) == near {
                    break;
                }
                let second = values.delta(views, Some(event), value)?;
                return Ok(std::cmp::min_by_key(first, second, |it| it.data.0.len()));
            }
        }
    }
    Ok(first)
}

/// Checks the writes, and finds each one's difference, so that the transaction need not.
pub(super) fn prepare(
    views: &Views<'_>,
    access: &Access,
    values: &Values,
    request: WriteState,
) -> Result<Vec<(StateWrite, Option<Delta>)>> {
    check_count("writes", request.writes.len(), MAX_WRITES)?;
    let (mut changes, mut seen) = (Vec::new(), HashSet::new());
    for write in request.writes {
        check_name("a namespace", &write.namespace)?;
        check_size("a key", write.key.len(), KEY_BYTES)?;
        if !seen.insert((write.namespace.clone(), write.key.clone())) {
            return Err(Error::invalid(format!("the key {} is written twice", write.key))
                .with_hint("keep its last write"));
        }
        let mut delta = None;
        if let Some(value) = &write.value {
            check_size("a value", value.0.len(), STATE_BYTES)?;
            delta = Some(match query::find(views, access, &write.namespace)? {
                Some(namespace) => smallest(views, values, namespace, &write.key, &value.0)?,
                None => delta::whole(&value.0),
            });
        }
        changes.push((write, delta));
    }
    Ok(changes)
}

pub(super) fn write(
    views: &Views<'_>,
    access: &Access,
    changes: &[(StateWrite, Option<Delta>)],
    moment: Moment,
) -> Result<Decision> {
    let (mut events, mut counts, mut namespaces) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (StateWrite { namespace: name, key, value, if_revision }, delta) in changes {
        let known = query::find(views, access, name)?.or(namespaces.get(name).copied());
        let row = known.map_or(Ok(None), |it| {
            views.table(&VIEW)?.get::<KeyRow>(&view::keys(it).bytes(key.as_bytes()))
        })?;
        let row = row.unwrap_or_default();
        check_revision("the key", key, *if_revision, row.shown_revision())?;
        counts.push(value.as_ref().map_or(0, |_| row.revision + 1));
        if value.is_none() && row.value.is_none() {
            continue;
        }
        let namespace = known.unwrap_or_else(|| {
            events.push(Event::NamespaceStarted(
                Nothing {},
                Some(Box::new(NamespaceName { name: name.clone() })),
            ));
            moment.event(events.len() - 1)
        });
        namespaces.insert(name, namespace);
        // Its namespace may have been erased since the difference was found.
        let is_own = |base| views.table(&VIEW)?.get::<()>(&view::events(namespace).event(base));
        let value = match delta.as_ref().and_then(|delta| delta.base) {
            Some(base) if is_own(base)?.is_none() => value.as_ref().map(|it| delta::whole(&it.0)),
            _ => delta.clone(),
        };
        let change = StateChange { key: key.clone(), revision: row.revision + 1, value };
        events.push(Event::StateChanged(InNamespace { namespace }, Some(Box::new(change))));
    }
    Ok(Decision {
        partition: access.partition().map(str::to_owned),
        events,
        outcome: Outcome { events: Vec::new(), counts },
        about: namespaces.into_values().collect(),
    })
}
