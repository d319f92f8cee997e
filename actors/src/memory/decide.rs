//! Command + views → events, or a refusal.

use annal_events::event::{
    ElementBody, ElementType, MemoryFields, Outcome, Removal, Revision, Scope,
};
use annal_events::{Event, EventId, Moment, Views};

use super::prepare::{self, Draft};
use super::query::{self, Found};
use super::short_id::spell_out_links;
use super::view::{self, Lifecycle, VIEW};
use super::{RELATED_TO, RemoveElement, UpdateElement};
use super::{about, history, repeat};
use crate::command::{Decision, first};
use crate::limits::check_revision;
use crate::{Access, Error, ErrorCode, Hint, Result, Tokenizer};

pub(super) fn add(
    views: &Views<'_>,
    access: &Access,
    draft: &Draft,
    tokenizer: &dyn Tokenizer,
    moment: Moment,
) -> Result<Decision> {
    let mut draft = draft.placed(access);
    if !draft.body.links.is_empty() || draft.body.metadata.contains_key(RELATED_TO) {
        spell_out_links(views, access, &mut draft.to_mut().body)?;
    }
    if !draft.related_paths.is_empty() {
        about::take_paths_from_links(views, access, draft.to_mut())?;
    }
    match &draft.supersedes {
        Some(id) => supersede(views, access, id, &draft, tokenizer, moment),
        None => add_or_repeat(views, &draft, tokenizer, moment),
    }
}

/// Refuses a successor that some of those who are served the older memory would not be served.
fn check_reach(id: &str, older: &MemoryFields, newer: &MemoryFields) -> Result<()> {
    let task = |it: &MemoryFields| it.task.clone().filter(|_| it.scope == Scope::Task);
    let owners = [
        ("repo", older.repo.clone(), newer.repo.clone()),
        ("task", task(older), task(newer)),
        ("agent", older.agent.clone(), newer.agent.clone()),
    ];
    match owners.iter().find(|(_, older, newer)| newer.is_some() && newer != older) {
        Some((owner, ..)) => Err(Error::invalid(format!(
            "the new memory is for one {owner}, and memory {id} is also served to others"
        ))
        .with_hint(format!("to replace it for all, leave the {owner} out; or keep both"))),
        None => Ok(()),
    }
}

/// Makes the memory that a draft adds or repeats take the place of another, and its key if it has none.
fn supersede(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    draft: &Draft,
    tokenizer: &dyn Tokenizer,
    moment: Moment,
) -> Result<Decision> {
    let older = target(views, access, id, Some(ElementType::Memory), false)?;
    if older.state.life == Lifecycle::Superseded {
        let successor = older.state.successor.map(|it| query::by_subject(views, it)).transpose()?;
        return match successor.flatten() {
            Some(it) if it.body.content.trim() == draft.body.content.trim() => Ok(unchanged(&it)),
            successor => Err(superseded(id, successor)),
        };
    }
    let mut decision = add_or_repeat(views, draft, tokenizer, moment)?;
    let newer = first(&decision.about)?;
    if older.subject == newer {
        return Err(Error::invalid(format!("memory {id} would supersede itself"))
            .with_hint("give other content, or update it instead"));
    }
    if older.state.partition != decision.partition {
        return Err(Error::invalid(format!("memory {id} and the new one are not of one project"))
            .with_hint("a global memory is superseded by a global one, and a project's by one of that project"));
    }
    let known = query::by_subject(views, newer)?;
    let mut body = match decision.events.first() {
        Some(Event::ElementAdded(_, Some(body)) | Event::ElementUpdated(_, Some(body))) => {
            (**body).clone()
        }
        _ => known.as_ref().map_or(&draft.body, |known| &known.body).clone(),
    };
    if let Some((old, new)) = older.body.memory.as_ref().zip(body.memory.as_mut()) {
        check_reach(id, old, new)?;
        if new.key.is_none() && old.key.is_some() {
            new.key.clone_from(&old.key);
            let partition = decision.partition.as_deref();
            if view::slot(partition, &body) == view::slot(partition, &older.body) {
                return write(views, decision.partition, body, known.as_ref(), None, moment);
            }
        }
    }
    match decision.events.first_mut() {
        Some(Event::ElementAdded(revision, _) | Event::ElementUpdated(revision, _))
            if revision.supersedes.is_none_or(|holder| holder == older.subject) =>
        {
            revision.supersedes = Some(older.subject);
        }
        // The newer one is unchanged, or takes its key from a third. So the older gets a last revision.
        _ => {
            let revision = Revision {
                subject: older.subject,
                revision: older.state.revision + 1,
                supersedes: None,
                superseded_by: Some(newer),
                imported: false,
            };
            decision.events.push(Event::ElementUpdated(revision, Some(Box::new(older.body))));
        }
    }
    Ok(decision)
}

fn superseded(id: &str, successor: Option<Found>) -> Error {
    let error = Error::new(ErrorCode::Conflict, format!("memory {id} has been superseded"));
    match successor {
        Some(successor) => error.with_hint(format!("{} took its place", successor.body.id)),
        None => error.with_hint("add a new memory instead"),
    }
}

fn add_or_repeat(
    views: &Views<'_>,
    draft: &Draft,
    tokenizer: &dyn Tokenizer,
    moment: Moment,
) -> Result<Decision> {
    let id = &draft.body.id;
    let holder = query::find_in(views, draft.partition.as_deref(), id)?;
    let visible = holder.as_ref().filter(|found| found.state.life != Lifecycle::Forgotten);
    check_revision(
        "element",
        id,
        draft.if_revision,
        visible.map_or(0, |found| found.state.revision),
    )?;
    if let Some(found) = visible {
        if found.state.life == Lifecycle::Live && says_the_same(draft, &found.body) {
            return Ok(unchanged(found));
        }
        return Err(Error::new(ErrorCode::AlreadyExists, format!("element already exists: {id}")));
    }
    if !draft.id_is_given
        && draft.body.element_type == ElementType::Memory
        && let Some((known, mut body)) = repeat::find(views, draft, moment.now)?
    {
        if body == known.body {
            // The caller may have no right to write where an echoed memory is.
            return Ok(Decision { partition: draft.partition.clone(), ..unchanged(&known) });
        }
        if body.updated == known.body.updated {
            body.updated = moment.now;
        }
        prepare::count(&mut body, tokenizer);
        return write(views, known.state.partition.clone(), body, Some(&known), None, moment);
    }
    write_draft(views, draft, holder.as_ref(), moment)
}

/// Whether a stored body is the draft, apart from what the draft leaves to the store.
pub(super) fn says_the_same(draft: &Draft, stored: &ElementBody) -> bool {
    let mut body = ElementBody {
        created: draft.created.unwrap_or(stored.created),
        updated: draft.updated.unwrap_or(stored.updated),
        tokens: stored.tokens,
        tokenizer: stored.tokenizer.clone(),
        ..draft.body.clone()
    };
    keep_marks(&mut body, stored);
    body == *stored
}

/// Where a memory came from stays with it, whatever is written over it.
fn keep_marks(body: &mut ElementBody, stored: &ElementBody) {
    if let Some((new, old)) = body.memory.as_mut().zip(stored.memory.clone()) {
        new.shared |= old.shared;
        new.branch = new.branch.take().or(old.branch);
        new.learned_from = old.learned_from.or(new.learned_from.take());
    }
}

/// Writes a draft as a new element, or as the next revision of the one that has or had its id.
pub(super) fn write_draft(
    views: &Views<'_>,
    draft: &Draft,
    previous: Option<&Found>,
    moment: Moment,
) -> Result<Decision> {
    let kept = previous.filter(|found| found.state.life != Lifecycle::Forgotten);
    let created = draft
        .created
        .or(kept.map(|found| found.body.created))
        .or(draft.updated)
        .unwrap_or(moment.now);
    let updated = draft.updated.unwrap_or(if kept.is_some() { moment.now } else { created });
    let mut body = ElementBody { created, updated, ..draft.body.clone() };
    match (kept, &mut body.memory) {
        (Some(kept), _) => keep_marks(&mut body, &kept.body),
        (None, Some(new)) => new.branch = new.branch.take().or(draft.branch.clone()),
        (None, None) => {}
    }
    write(views, draft.partition.clone(), body, previous, Some(draft), moment)
}

/// A memory takes its key from the one that holds it, unless it comes with a date of its own that
/// shows it to be the older fact.
fn write(
    views: &Views<'_>,
    partition: Option<String>,
    body: ElementBody,
    previous: Option<&Found>,
    draft: Option<&Draft>,
    moment: Moment,
) -> Result<Decision> {
    let event = moment.event(0);
    let subject = previous.map_or(event, |found| found.subject);
    let number = previous.map_or(1, |found| found.state.revision + 1);
    let imported = draft.is_some_and(|draft| draft.is_imported);
    let mut revision =
        Revision { subject, revision: number, supersedes: None, superseded_by: None, imported };
    if let Some(slot) = view::slot(partition.as_deref(), &body)
        && let Some(holder) = views.table(&VIEW)?.get::<EventId>(&view::by_slot(slot))?
        && holder != subject
    {
        let is_older = match (draft.and_then(Draft::date), query::by_subject(views, holder)?) {
            (Some(date), Some(holder)) => {
                date < history::stated_at(views, &holder)?
                    && !history::is_from_the_future(views, &holder, moment.now)?
            }
            _ => false,
        };
        *if is_older { &mut revision.superseded_by } else { &mut revision.supersedes } =
            Some(holder);
    }
    let body = Some(Box::new(body));
    let change = match previous {
        Some(found) if found.state.life != Lifecycle::Forgotten => {
            Event::ElementUpdated(revision, body)
        }
        _ => Event::ElementAdded(revision, body),
    };
    Ok(Decision {
        partition,
        events: vec![change],
        outcome: Outcome { events: vec![event], counts: Vec::new() },
        about: vec![subject],
    })
}

fn unchanged(found: &Found) -> Decision {
    Decision {
        partition: found.state.partition.clone(),
        events: Vec::new(),
        outcome: Outcome { events: vec![found.state.body], counts: Vec::new() },
        about: vec![found.subject],
    }
}

/// The element that a change is aimed at. A forgotten one still shields a project-less element
/// with its id, so that a repeated `forget` does not go on to that one.
fn target(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    wanted: Option<ElementType>,
    even_forgotten: bool,
) -> Result<Found> {
    let found = query::find(views, access, id, true)?;
    let found = found.filter(|found| even_forgotten || found.state.life != Lifecycle::Forgotten);
    let found = found.ok_or_else(|| query::not_found(wanted, id))?;
    found.check_type(wanted)?;
    access.check_write(found.state.partition.as_deref())?;
    Ok(found)
}

pub(super) fn update(
    views: &Views<'_>,
    access: &Access,
    update: &UpdateElement,
    tokenizer: &dyn Tokenizer,
    moment: Moment,
) -> Result<Decision> {
    let id = &update.id;
    let found = target(views, access, id, update.element_type, false)?;
    check_revision("element", id, update.if_revision, found.state.revision)?;
    if found.state.life == Lifecycle::Superseded {
        let successor = found.state.successor.map(|it| query::by_subject(views, it)).transpose()?;
        return Err(superseded(id, successor.flatten()));
    }
    let mut body = found.body.clone();
    prepare::apply(update, &mut body)?;
    spell_out_links(views, access, &mut body)?;
    prepare::settle(&mut body)?;
    if body == found.body {
        return Ok(unchanged(&found));
    }
    body.updated = moment.now;
    prepare::count(&mut body, tokenizer);
    write(views, found.state.partition.clone(), body, Some(&found), None, moment)
}

/// The next revision of an element, without the declared links whose type and target `drops` names.
pub(crate) fn without_links(
    views: &Views<'_>,
    found: &Found,
    drops: impl Fn(&str, &str) -> bool,
    moment: Moment,
) -> Result<Decision> {
    let mut body = found.body.clone();
    body.links.retain(|link| !drops(&link.link_type, &link.to));
    prepare::drop_related(&mut body, |id| drops(RELATED_TO, id))?;
    if body == found.body {
        return Ok(unchanged(found));
    }
    body.updated = moment.now;
    write(views, found.state.partition.clone(), body, Some(found), None, moment)
}

/// The element to forget or erase.
pub(crate) fn removable(
    views: &Views<'_>,
    access: &Access,
    removal: &RemoveElement,
) -> Result<Found> {
    if removal.erase {
        access.check_eraser()?;
    }
    let found = target(views, access, &removal.id, removal.element_type, removal.erase)?;
    check_revision("element", &removal.id, removal.if_revision, found.state.revision)?;
    // Or a repeated erasure would go on from the project's element to the one that all share.
    if removal.erase && found.state.partition.as_deref() != access.partition() {
        return Err(Error::not_found("element in this project", &removal.id)
            .suggest(Hint::EraseElementInNoProject));
    }
    Ok(found)
}

/// The outcome counts the revision that the removal is.
pub(crate) fn forget(found: Found) -> Decision {
    let (subject, revision) = (found.subject, found.state.revision + 1);
    Decision {
        partition: found.state.partition,
        events: vec![Event::ElementRemoved(Removal { subject, revision })],
        outcome: Outcome { events: Vec::new(), counts: vec![revision] },
        about: vec![subject],
    }
}
