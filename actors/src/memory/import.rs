//! Importing elements, so that a repeat changes nothing and an interrupted import can be resumed.

use annal_events::event::ElementBody;
use annal_events::{EventId, Hash, Moment, Transaction, Views};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::history;
use super::prepare::{self, Draft, Origin};
use super::query::Found;
use super::view::{self, Lifecycle, VIEW};
use super::{NewElement, decide, query, repeat};
use crate::command::Decision;
use crate::{Access, Error, ErrorCode, ImportCounts, Result, Tokenizer, users};

/// The metadata key that tells which file a note came from, if its id is only its path.
pub const FILE_MARK: &str = "annal_file";

/// An element from a file.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Imported {
    pub element: NewElement,
    /// The file says that it has no project, so it does not get the request's.
    pub shared: bool,
    pub coverage: Coverage,
    /// For an element without an id: how often the file has given its key this value before.
    /// That tells a fact that comes back from one that was imported already.
    pub comebacks: usize,
    /// Nobody chose its id, so it may only replace what has the same [`FILE_MARK`].
    pub id_is_path: bool,
    /// The user that the file names for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// How much of an element a file describes. One that is in the store already keeps the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub enum Coverage {
    #[default]
    #[serde(rename = "Whole")]
    Whole,
    /// The fields of a MemoryPack.
    #[serde(rename = "Pack")]
    Pack,
    /// Only some links to add.
    #[serde(rename = "Links")]
    Links,
}

/// Elements to commit together.
#[derive(Debug, Serialize)]
pub struct ImportChunk {
    pub items: Vec<Imported>,
    /// The hash of the whole input, so that an idempotency key covers all of it.
    pub input: Hash,
}

pub(super) struct Item {
    draft: Draft,
    coverage: Coverage,
    comebacks: usize,
    id_is_path: bool,
}

impl Item {
    /// Whether a stored body says all that this does, whichever file it came from.
    fn is_stated_by(&self, mut stored: ElementBody) -> Result<bool> {
        let mut draft = self.over(stored.clone())?;
        if self.id_is_path {
            draft.body.metadata.remove(FILE_MARK);
            stored.metadata.remove(FILE_MARK);
        }
        Ok(decide::says_the_same(&draft, &stored))
    }

    /// What an element becomes when this is imported over it.
    fn over(&self, stored: ElementBody) -> Result<Draft> {
        let new = self.draft.body.clone();
        let mut body = match self.coverage {
            Coverage::Whole => return Ok(self.draft.clone()),
            Coverage::Pack => {
                let ElementBody {
                    element_type,
                    name,
                    content,
                    tags,
                    mut memory,
                    tokens,
                    tokenizer,
                    ..
                } = new;
                if let Some((new, old)) = memory.as_mut().zip(stored.memory) {
                    new.paths.extend(old.paths);
                }
                let metadata = stored.metadata.into_iter().chain(new.metadata).collect();
                ElementBody {
                    element_type,
                    name,
                    content,
                    tags,
                    memory,
                    metadata,
                    tokens,
                    tokenizer,
                    ..stored
                }
            }
            Coverage::Links => {
                let more = new.links.iter().filter(|link| !stored.links.contains(link));
                ElementBody { links: stored.links.iter().chain(more).cloned().collect(), ..stored }
            }
        };
        prepare::settle(&mut body)?;
        Ok(Draft { body, supersedes: None, ..self.draft.clone() })
    }

    /// The request for the item's user, if it has one.
    fn access(&self, access: &Access) -> Result<Option<Access>> {
        let Draft { partition, user, .. } = &self.draft;
        user.as_ref().map(|user| access.for_user(partition.as_deref(), user)).transpose()
    }

    fn placed(&self, access: &Access) -> Self {
        Self { draft: self.draft.placed(access).into_owned(), ..*self }
    }

    /// In its user's partition, for a read.
    fn resolved(self, views: &Views<'_>, access: &Access) -> Result<Self> {
        Ok(match self.access(access)? {
            Some(access) => self.placed(&*access.resolved(views)?),
            None => self,
        })
    }

    fn new(imported: Imported, access: &Access) -> Result<Self> {
        let Imported { element, shared, coverage, comebacks, id_is_path, user } = imported;
        let origin = if shared { Origin::ImportedShared } else { Origin::Imported };
        Ok(Self {
            draft: prepare::draft(element, user, access, origin)?,
            coverage,
            comebacks,
            id_is_path,
        })
    }
}

/// How a valid element can clash with another of the same file.
pub enum Claim {
    /// It has an id, so another with that id has to be the same.
    Id {
        id: Hash,
        body: Hash,
    },
    /// It has a key and no id.
    Key {
        slot: [u8; 16],
        value: Hash,
    },
    Nothing,
}

/// Refuses whatever the import of this element would refuse.
pub fn check_import(imported: Imported, access: &Access) -> Result<Claim> {
    let Draft { body, partition, user, id_is_given, created, updated, .. } =
        Item::new(imported, access)?.draft;
    // A new user has no partition yet, and claims are only compared with each other.
    let partition = user
        .map(|user| Hash::of_parts([partition.clone().unwrap_or_default(), user]).to_string())
        .or(partition);
    let partition = partition.as_deref();
    if id_is_given {
        let encoded = rmp_serde::to_vec(&(&body, created, updated))
            .map_err(annal_events::StoreError::from)?;
        return Ok(Claim::Id {
            id: Hash::of_parts([partition.unwrap_or_default(), &body.id]),
            body: Hash::of(encoded),
        });
    }
    let date = updated.or(created).map_or(0, |date| date.as_microsecond()).to_be_bytes();
    let value = || Hash::of_parts([&view::identity(partition, &body)[..], &date]);
    Ok(view::slot(partition, &body)
        .map_or(Claim::Nothing, |slot| Claim::Key { slot, value: value() }))
}

/// What importing an element now would do, and a hash that those share which repeat it.
pub fn preview_import(
    views: &Views<'_>,
    imported: Imported,
    access: &Access,
    now: Timestamp,
) -> Result<(ImportCounts, Hash)> {
    let item = Item::new(imported, access)?.resolved(views, access)?;
    let Draft { body, partition, user, id_is_given, .. } = &item.draft;
    let own = if *id_is_given { body.id.as_bytes() } else { &view::identity(None, body) };
    let owners = [partition, user].map(|it| it.as_deref().unwrap_or_default().as_bytes());
    let (moment, mut counts) =
        (Moment { now, position: views.log().head()?.position + 1 }, ImportCounts::default());
    count(&mut counts, &decide_one(views, &item, moment)?, moment);
    Ok((counts, Hash::of_parts([owners[0], owners[1], own, &item.comebacks.to_be_bytes()])))
}

fn count(counts: &mut ImportCounts, decision: &Decision, moment: Moment) {
    *match decision.about.as_slice() {
        _ if decision.events.is_empty() => &mut counts.skipped,
        [subject] if *subject == moment.event(0) => &mut counts.created,
        _ => &mut counts.updated,
    } += 1;
}

/// Refuses a note whose import would replace an element that did not come from its file.
pub fn check_file(views: &Views<'_>, imported: &Imported, access: &Access) -> Result<()> {
    let item = Item::new(imported.clone(), access)?.resolved(views, access)?;
    let found = query::find_in(views, item.draft.partition.as_deref(), &item.draft.body.id)?;
    found.map_or(Ok(()), |found| is_news(views, &item, &found, Timestamp::MAX).map(drop))
}

pub(super) fn prepare(
    chunk: ImportChunk,
    access: &Access,
    tokenizer: &dyn Tokenizer,
) -> Result<Vec<Item>> {
    let counted = |item: Item| Item { draft: item.draft.counted(tokenizer), ..item };
    chunk.items.into_par_iter().map(|imported| Item::new(imported, access).map(counted)).collect()
}

/// Appends a record for each element, so that each has its own partition and sees those before it.
pub(super) fn apply(
    txn: &mut Transaction<'_>,
    access: &Access,
    items: &[Item],
) -> Result<Decision> {
    let (mut counts, mut about) = (ImportCounts::default(), Vec::new());
    let mut write = |txn: &mut Transaction<'_>, access: &Access, item: &Item| {
        let moment = txn.moment();
        let decision = decide_one(txn.views(), item, moment)?;
        count(&mut counts, &decision, moment);
        about.extend(decision.about);
        access.append(txn, decision.partition.as_deref(), decision.events)
    };
    for item in items {
        match item.access(access)? {
            Some(own) => users::writing(txn, &own, |txn, own| write(txn, own, &item.placed(own)))?,
            None => write(txn, access, item)?,
        }
    }
    Ok(Decision::counted(access, counts.as_counts(), about))
}

fn skip(subject: EventId) -> Result<Decision> {
    Ok(Decision { about: vec![subject], ..Decision::default() })
}

fn decide_one(views: &Views<'_>, item: &Item, moment: Moment) -> Result<Decision> {
    let draft = &item.draft;
    if !draft.id_is_given {
        return known_twin(views, item, moment)?
            .map_or_else(|| decide::write_draft(views, draft, None, moment), skip);
    }
    let Some(found) = query::find_in(views, draft.partition.as_deref(), &draft.body.id)? else {
        return decide::write_draft(views, draft, None, moment);
    };
    if !is_news(views, item, &found, moment.now)? {
        return skip(found.subject);
    }
    decide::write_draft(views, &item.over(found.body.clone())?, Some(&found), moment)
}

/// Whether an item changes the element that has or had its id. Refuses one that may not.
fn is_news(views: &Views<'_>, item: &Item, found: &Found, now: Timestamp) -> Result<bool> {
    let draft = &item.draft;
    let restates_a_retired_fact = found.state.life != Lifecycle::Live
        && (item.coverage == Coverage::Links || draft.body.content == found.body.content)
        && draft.date().is_none_or(|date| date <= found.body.updated);
    if restates_a_retired_fact {
        return Ok(false);
    }
    // A line that has not changed since it was imported does not undo the corrections made since.
    let mut imported_from = None;
    for revision in history::bodies_of(views, found.subject)? {
        let (body, was_imported) = revision?;
        let mark = body.metadata.get(FILE_MARK).cloned();
        if item.is_stated_by(body)? {
            return Ok(false);
        }
        if was_imported {
            imported_from = mark;
            break;
        }
    }
    if !item.id_is_path || imported_from.as_ref() == draft.body.metadata.get(FILE_MARK) {
        return Ok(draft.updated.is_none_or(|updated| updated >= found.body.updated)
            || history::is_from_the_future(views, found, now)?);
    }
    if found.state.life == Lifecycle::Forgotten {
        return Ok(true);
    }
    let id = &draft.body.id;
    let message = format!("the id {id} belongs to an element that did not come from this file");
    Err(Error::new(ErrorCode::AlreadyExists, message).with_hint(format!(
        "to keep both, import a folder further up or give the note another `id` in its front \
         matter; to replace the stored one, give it `id: {id}`"
    )))
}

/// The memory that a line without an id stands for, if the store has one. Corrected, superseded
/// and forgotten ones count, so that a repeated import does not bring them back.
fn known_twin(views: &Views<'_>, item: &Item, moment: Moment) -> Result<Option<EventId>> {
    let draft = &item.draft;
    let identity = view::identity(draft.partition.as_deref(), &draft.body);
    // Under a key, the same words on a later date are news: they outrank what was said between.
    let date = draft.date().filter(|_| view::slot(None, &draft.body).is_some());
    let mut to_pass = item.comebacks;
    for row in views.table(&VIEW)?.scan(&view::by_identity(identity))? {
        let subject = row?.last_event()?;
        if date.is_none() || date <= Some(query::body(views, subject)?.updated) {
            let Some(fewer) = to_pass.checked_sub(1) else {
                return Ok(Some(subject));
            };
            to_pass = fewer;
        }
    }
    let current = repeat::current_twin(views, draft, moment.now)?;
    Ok(current.filter(|twin| date <= Some(twin.body.updated)).map(|twin| twin.subject))
}
