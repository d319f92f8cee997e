//! Memories that a writer has drawn from a session.

use annal_events::event::{ElementBody, Scope};
use annal_events::{EventId, Transaction, Views};

use super::facet::{Facet, Field};
use super::prepare::{self, Draft, Origin};
use super::view::{self, Lifecycle, State, VIEW};
use super::{Found, NewElement, PINNED, decide, list, query};
use crate::command::first;
use crate::{Access, Result, Tokenizer};

/// Those of a partition that were learned from the session of this id, whatever has become of them.
pub(crate) fn learned_from(
    views: &Views<'_>,
    partition: Option<&str>,
    session: &str,
) -> Result<Vec<Found>> {
    let lives = &[Lifecycle::Live, Lifecycle::Superseded, Lifecycle::Forgotten];
    let facet = Facet::new(Field::LearnedFrom, session);
    let subjects = list::with_facet(views, partition, facet, lives, usize::MAX)?.into_iter();
    subjects.filter_map(|subject| query::by_subject(views, subject).transpose()).collect()
}

/// A writer's guess replaces nothing that a person has pinned, a team has reviewed, or others own.
pub(crate) fn may_be_superseded_by_a_writer(found: &Found, partition: Option<&str>) -> bool {
    let ElementBody { tags, memory, .. } = &found.body;
    found.is_live()
        && found.state.partition.as_deref() == partition
        && !tags.iter().any(|tag| tag == PINNED)
        && memory.as_ref().is_some_and(|it| it.scope == Scope::Project && !it.shared)
}

/// Whether its very words are served already or were forgotten. Those that were superseded may
/// come back only in the place of another memory.
fn is_known(views: &Views<'_>, access: &Access, draft: &Draft) -> Result<bool> {
    let table = views.table(&VIEW)?;
    for partition in access.visible_partitions() {
        let wording = view::wording(partition, None, None, &draft.body.content);
        if table.scan(&view::by_wording(wording))?.next().is_some() {
            return Ok(true);
        }
    }
    let identity = view::identity(access.partition(), &draft.body);
    for subject in table.events_under(&view::by_identity(identity))? {
        let life = table.get::<State>(&view::by_subject(subject))?.map(|state| state.life);
        if life != Some(Lifecycle::Superseded) || draft.supersedes.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Appends a memory and returns its subject, unless it is known.
pub(crate) fn add_learned(
    txn: &mut Transaction<'_>,
    access: &Access,
    new: NewElement,
    tokenizer: &dyn Tokenizer,
) -> Result<Option<EventId>> {
    let draft = prepare::draft(new, None, access, Origin::New)?.counted(tokenizer);
    if is_known(txn.views(), access, &draft)? {
        return Ok(None);
    }
    let decision = decide::add(txn.views(), access, &draft, tokenizer, txn.moment())?;
    access.append(txn, decision.partition.as_deref(), decision.events)?;
    first(&decision.about).map(Some)
}
