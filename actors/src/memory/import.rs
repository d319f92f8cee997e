//! Importing elements, so that a repeat changes nothing and an interrupted import can be resumed.

use std::ops::AddAssign;

use annal_events::event::{ElementBody, ElementType, Outcome};
use annal_events::{Hash, Moment, Transaction, Views};
use serde::Serialize;

use super::prepare::{self, Draft, Origin};
use super::view::{self, Life, VIEW};
use super::{NewElement, decide, query};
use crate::command::{Decision, unpack};
use crate::{Access, Result, Tokenizer};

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
}

/// How much of an element a file describes. One that is in the store already keeps the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub enum Coverage {
    #[default]
    Whole,
    /// The fields of a MemoryPack.
    Pack,
    /// Only some links to add.
    Links,
}

/// Elements to commit together.
#[derive(Debug, Serialize)]
pub struct ImportChunk {
    pub items: Vec<Imported>,
    /// The hash of the whole input, so that an idempotency key covers all of it.
    pub input: Hash,
}

/// What an import did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ImportCounts {
    /// New ones.
    pub created: u64,
    /// Those that the store had in another form.
    pub updated: u64,
    /// Those that the store had already, or had in a newer form.
    pub skipped: u64,
}

impl ImportCounts {
    pub(super) fn from_outcome(outcome: &Outcome) -> Result<Self> {
        let [created, updated, skipped] = unpack(&outcome.counts)?;
        Ok(Self { created, updated, skipped })
    }
}

impl AddAssign for ImportCounts {
    fn add_assign(&mut self, more: Self) {
        self.created += more.created;
        self.updated += more.updated;
        self.skipped += more.skipped;
    }
}

pub(super) struct Item {
    draft: Draft,
    coverage: Coverage,
    comebacks: usize,
}

impl Item {
    fn new(imported: Imported, access: &Access) -> Result<Self> {
        let Imported { element, shared, coverage, comebacks } = imported;
        let origin = if shared { Origin::ImportedShared } else { Origin::Imported };
        Ok(Self { draft: prepare::draft(element, access, origin)?, coverage, comebacks })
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
        value: [u8; 16],
    },
    Nothing,
}

/// Refuses whatever the import of this element would refuse.
pub fn check_import(imported: Imported, access: &Access) -> Result<Claim> {
    let Draft { body, project, id_is_given, created, updated, .. } =
        Item::new(imported, access)?.draft;
    let project = project.as_deref();
    if id_is_given {
        let encoded = rmp_serde::to_vec(&(&body, created, updated))
            .map_err(annal_events::StoreError::from)?;
        return Ok(Claim::Id {
            id: Hash::of_parts([project.unwrap_or_default(), &body.id]),
            body: Hash::of(encoded),
        });
    }
    let slot = view::slot(project, &body);
    Ok(slot
        .map_or(Claim::Nothing, |slot| Claim::Key { slot, value: view::identity(project, &body) }))
}

pub(super) fn prepare(
    chunk: ImportChunk,
    access: &Access,
    tokenizer: &dyn Tokenizer,
) -> Result<Vec<Item>> {
    let counted = |item: Item| Item { draft: item.draft.counted(tokenizer), ..item };
    chunk.items.into_iter().map(|imported| Item::new(imported, access).map(counted)).collect()
}

/// Appends a record for each element, so that each has its own project and sees those before it.
pub(super) fn apply(
    txn: &mut Transaction<'_>,
    access: &Access,
    items: &[Item],
) -> Result<Decision> {
    let (mut counts, mut about) = (ImportCounts::default(), Vec::new());
    for item in items {
        let moment = txn.moment();
        let decision = decide_one(txn.views(), item, moment)?;
        *match decision.about.as_slice() {
            _ if decision.events.is_empty() => &mut counts.skipped,
            [subject] if *subject == moment.event(0) => &mut counts.created,
            _ => &mut counts.updated,
        } += 1;
        about.extend(decision.about);
        txn.append(access.name(), decision.project.as_deref(), decision.events)?;
    }
    let outcome = Outcome {
        events: Vec::new(),
        counts: vec![counts.created, counts.updated, counts.skipped],
    };
    Ok(Decision {
        project: access.project().map(str::to_owned),
        events: Vec::new(),
        outcome,
        about,
    })
}

fn decide_one(views: &Views<'_>, item: &Item, moment: Moment) -> Result<Decision> {
    let draft = &item.draft;
    let project = draft.project.as_deref();
    let skip = |subject| Ok(Decision { about: vec![subject], ..Decision::default() });
    if !draft.id_is_given {
        // Forgotten and superseded twins count too: a repeated import must not bring them back.
        let identity = view::by_identity(view::identity(project, &draft.body));
        if let Some(twin) = views.table(&VIEW)?.scan(&identity)?.nth(item.comebacks) {
            return skip(twin?.last_event()?);
        }
        if let Some(twin) = decide::current_twin(views, draft, moment)? {
            return skip(twin.subject);
        }
        return decide::write_draft(views, draft, None, moment);
    }
    let Some(found) = query::find_in(views, project, &draft.body.id)? else {
        return decide::write_draft(views, draft, None, moment);
    };
    let stored = found.body.clone();
    let mut body = match item.coverage {
        Coverage::Whole => draft.body.clone(),
        Coverage::Pack => {
            let ElementBody { name, content, tags, memory, metadata, tokens, tokenizer, .. } =
                draft.body.clone();
            let metadata = stored.metadata.clone().into_iter().chain(metadata).collect();
            ElementBody {
                element_type: ElementType::Memory,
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
        Coverage::Links if found.state.life != Life::Live => return skip(found.subject),
        Coverage::Links => {
            let new = draft.body.links.iter().filter(|link| !stored.links.contains(link));
            ElementBody { links: stored.links.iter().chain(new).cloned().collect(), ..stored }
        }
    };
    prepare::settle(&mut body)?;
    let draft = Draft { body, project: draft.project.clone(), ..*draft };
    let is_outdated = draft.updated.is_some_and(|updated| updated < found.body.updated);
    if is_outdated || decide::says_the_same(&draft, &found.body) {
        return skip(found.subject);
    }
    decide::write_draft(views, &draft, Some(&found), moment)
}
