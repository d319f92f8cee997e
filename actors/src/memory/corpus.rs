//! What the search index holds of each memory, and how it learns of changes.

use annal_events::event::Scope;
use annal_events::{EventId, Views};
use jiff::Timestamp;

use super::query::{self, Found};
use super::view::{self, Lifecycle, VIEW};
use crate::Result;
use crate::index::text::{Change, Corpus, Document, Facts};

pub(crate) static CORPUS: Corpus = Corpus { name: "memories", changes, document };

/// A memory's own fields in the index. Names are numbers there.
pub(super) struct Indexed {
    pub scope: Scope,
    pub confidence: f64,
    pub has_project: bool,
    pub created: i64,
    pub expires: i64,
    pub owners: [u64; 3],
    pub kind: u64,
    pub source: u64,
}

impl Indexed {
    /// Places in what [`Indexed::pack`] gives.
    pub(super) const CREATED: usize = 2;
    pub(super) const KIND: usize = 7;

    pub(super) fn of(found: &Found) -> Option<Self> {
        let memory = found.body.memory.as_ref()?;
        (found.state.life == Lifecycle::Live && !found.body.inactive).then(|| Self {
            scope: memory.scope,
            confidence: memory.confidence,
            has_project: found.state.project.is_some(),
            created: found.body.created.as_microsecond(),
            expires: memory.expires.map_or(i64::MAX, Timestamp::as_microsecond),
            owners: [&memory.repo, &memory.task, &memory.agent]
                .map(|owner| Facts::name(owner.as_deref())),
            kind: Facts::name(Some(&memory.kind)),
            source: Facts::name(memory.source.as_deref()),
        })
    }

    fn pack(&self) -> [u64; Facts::FIELDS] {
        let [repo, task, agent] = self.owners;
        let [created, expires] = [self.created, self.expires].map(i64::cast_unsigned);
        [
            self.scope as u64,
            self.has_project.into(),
            created,
            expires,
            repo,
            task,
            agent,
            self.kind,
            self.source,
            self.confidence.to_bits(),
        ]
    }

    pub(super) fn unpack(facts: &Facts) -> Self {
        let [scope, has_project, created, expires, repo, task, agent, kind, source, confidence] =
            facts.fields;
        let scope = Scope::ALL.get(scope as usize).copied().unwrap_or(Scope::Task);
        let [created, expires] = [created, expires].map(u64::cast_signed);
        Self {
            scope,
            confidence: f64::from_bits(confidence),
            has_project: has_project != 0,
            created,
            expires,
            owners: [repo, task, agent],
            kind,
            source,
        }
    }
}

/// New subjects are in the order of the log already, so only later changes have rows of their own.
fn changes(views: &Views<'_>, after: EventId, limit: usize) -> Result<Vec<Change>> {
    let (table, first) = (views.table(&VIEW)?, EventId::from_bits(after.to_bits() + 1));
    let mut changes = Vec::new();
    for row in table.between(&view::by_subject(first), &view::subjects())?.take(limit) {
        let subject = row?.last_event()?;
        changes.push((subject, subject));
    }
    for row in table.between(&view::changes().event(first), &view::changes())?.take(limit) {
        let row = row?;
        let event = row.last_event()?;
        changes.extend(row.value::<Vec<EventId>>()?.into_iter().map(|subject| (event, subject)));
    }
    changes.sort_unstable();
    // One event's changes stay together, so that the next page can start after that event.
    let last = changes.get(limit.saturating_sub(1)).map(|&(event, _)| event);
    changes.retain(|&(event, _)| last.is_none_or(|last| event <= last));
    Ok(changes)
}

fn document(views: &Views<'_>, subject: EventId) -> Result<Option<Document>> {
    let Some(found) = query::by_subject(views, subject)? else {
        return Ok(None);
    };
    let body = &found.body;
    Ok(Indexed::of(&found).zip(body.memory.as_ref()).map(|(indexed, memory)| {
        let texts = [&body.name, &body.content, &body.description, &memory.details].into_iter();
        let texts = texts
            .chain(&memory.key)
            .chain(&body.tags)
            .chain(&body.search_index)
            .map(String::as_str);
        let facts = Facts { subject, length: 0, fields: indexed.pack() };
        Document::new(found.state.project.as_deref(), facts, texts, &body.tags)
    }))
}
