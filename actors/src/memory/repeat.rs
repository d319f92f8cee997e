//! Recognising a memory that is added again, and what the repeat changes in it.

use annal_events::Views;
use annal_events::event::{ElementBody, MemoryFields};
use itertools::{Itertools, iproduct};
use jiff::Timestamp;

use super::prepare::{self, Draft};
use super::query::{self, Found};
use super::scope::{DEFAULT_THRESHOLD, is_in_scope};
use super::view::{self, VIEW};
use super::{RELATED_TO, Status, related_ids, short_id};
use crate::Result;

/// The memory that a draft without an id repeats, and its body once the draft is applied to it.
///
/// A context shows neither keys nor scopes. So a draft that gives neither is an echo of any memory
/// with its text that its author would be served, unless it would change one of other owners.
///
/// The text may still have the label that a context put before it.
pub(super) fn find(
    views: &Views<'_>,
    draft: &Draft,
    now: Timestamp,
) -> Result<Option<(Found, ElementBody)>> {
    let labelled = draft.body.content.trim_start().strip_prefix('[');
    if let Some((label, text)) = labelled.and_then(|rest| rest.split_once("] ")) {
        let mut bare = draft.clone();
        bare.body.content = text.into();
        let is_its_label = |(found, _): &(Found, _)| {
            let id = short_id(&found.body.id).unwrap_or(&found.body.id);
            label.strip_prefix(id).is_some_and(|date| date.starts_with(", "))
        };
        if let Some(repeated) = find_by_text(views, &bare, now)?.filter(is_its_label) {
            return Ok(Some(repeated));
        }
    }
    find_by_text(views, draft, now)
}

fn find_by_text(
    views: &Views<'_>,
    draft: &Draft,
    now: Timestamp,
) -> Result<Option<(Found, ElementBody)>> {
    if let Some(twin) = current_twin(views, draft, now)? {
        let body = restated(draft, &twin.body)?;
        return Ok(Some((twin, body)));
    }
    let unplaced = |memory: &&MemoryFields| memory.key.is_none() && !draft.given.scope;
    let Some(asked) = draft.body.memory.as_ref().filter(unplaced).map(owners) else {
        return Ok(None);
    };
    let [_, task, agent] = asked;
    let [partitions, tasks, agents] =
        [draft.partition.as_deref(), task, agent].map(|name| [name, None].into_iter().dedup());
    // What a user says is theirs, whoever else has said it.
    let partitions = partitions.filter(|it| it.is_some() || draft.user.is_none());
    let table = views.table(&VIEW)?;
    for (partition, task, agent) in iproduct!(partitions, tasks, agents) {
        let wording = view::wording(partition, task, agent, &draft.body.content);
        for row in table.scan(&view::by_wording(wording))?.rev() {
            let found = query::by_subject(views, row?.last_event()?)?;
            let Some(found) = found.filter(|found| is_echoed(draft, asked, found, now)) else {
                continue;
            };
            let is_own = found.state.partition == draft.partition
                && found.body.memory.as_ref().map(owners) == Some(asked);
            match restated(draft, &found.body) {
                Ok(body) if is_own || body == found.body => return Ok(Some((found, body))),
                Err(error) if is_own => return Err(error),
                _ => {}
            }
        }
    }
    Ok(None)
}

fn owners(memory: &MemoryFields) -> [Option<&str>; 3] {
    [&memory.repo, &memory.task, &memory.agent].map(Option::as_deref)
}

/// A wording is a short hash, so all that it stands for is checked here.
fn is_echoed(draft: &Draft, asked: [Option<&str>; 3], found: &Found, now: Timestamp) -> bool {
    let is_served = |memory: &MemoryFields| {
        is_in_scope(draft.partition.is_some(), memory.scope, owners(memory), asked)
            && memory.confidence >= DEFAULT_THRESHOLD
    };
    (found.state.partition.is_none() || found.state.partition == draft.partition)
        && found.body.content.trim() == draft.body.content.trim()
        && found.status(now) == Status::Current
        && !found.body.inactive
        && found.body.memory.as_ref().is_some_and(is_served)
}

/// The current memory with the draft's content, scope, owners and key.
pub(super) fn current_twin(
    views: &Views<'_>,
    draft: &Draft,
    now: Timestamp,
) -> Result<Option<Found>> {
    let table = views.table(&VIEW)?;
    let partition = draft.partition.as_deref();
    let identity = view::identity(partition, &draft.body);
    let current = |subject| -> Result<_> {
        let found = query::by_subject(views, subject)?;
        Ok(found.filter(|found| {
            found.state.identity == identity && found.status(now) == Status::Current
        }))
    };
    if let Some(slot) = view::slot(partition, &draft.body) {
        return table.get(&view::by_slot(slot))?.map_or(Ok(None), current);
    }
    for row in table.scan(&view::by_identity(identity))?.rev() {
        if let Some(twin) = current(row?.last_event()?)? {
            return Ok(Some(twin));
        }
    }
    Ok(None)
}

/// A stored body with the fields that a draft gives. Lists grow, and other values are replaced.
fn restated(draft: &Draft, stored: &ElementBody) -> Result<ElementBody> {
    fn set<T>(field: &mut T, is_given: bool, value: T) {
        if is_given {
            *field = value;
        }
    }
    let (mut new, given, mut body) = (draft.body.clone(), draft.given, stored.clone());
    set(&mut body.name, !new.name.is_empty(), new.name);
    set(&mut body.description, !new.description.is_empty(), new.description);
    set(&mut body.version, !new.version.is_empty(), new.version);
    set(&mut body.author, given.author, new.author);
    set(&mut body.inactive, given.is_active, new.inactive);
    set(&mut body.data, new.data.is_some(), new.data);
    body.created = draft.created.unwrap_or(stored.created);
    body.updated = draft.updated.map_or(stored.updated, |updated| updated.max(stored.updated));
    body.tags.extend(new.tags);
    let words = new.search_index.into_iter().unique();
    body.search_index.extend(words.filter(|word| !stored.search_index.contains(word)));
    for link in new.links.into_iter().filter(|link| !stored.links.contains(link)) {
        body.links.retain(|old| (&old.link_type, &old.to) != (&link.link_type, &link.to));
        body.links.push(link);
    }
    prepare::add_to_list(&mut body.metadata, RELATED_TO, related_ids(&new.metadata))?;
    new.metadata.remove(RELATED_TO);
    body.metadata.extend(new.metadata);
    if let Some((memory, new)) = body.memory.as_mut().zip(new.memory) {
        set(&mut memory.kind, given.kind, new.kind);
        set(&mut memory.details, !new.details.is_empty(), new.details);
        set(&mut memory.confidence, given.confidence, new.confidence);
        set(&mut memory.source, new.source.is_some(), new.source);
        set(&mut memory.expires, new.expires.is_some(), new.expires);
        set(&mut memory.branch, new.branch.is_some(), new.branch);
        memory.paths.extend(new.paths);
    }
    prepare::settle(&mut body)?;
    Ok(body)
}
