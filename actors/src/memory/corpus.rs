//! What the search index holds of each memory, and how it learns of changes.

use annal_events::event::{ElementBody, Scope};
use annal_events::{EventId, Views};
use jiff::Timestamp;

use super::names::other_names;
use super::query::{self, Found};
use super::view::{self, Lifecycle, VIEW};
use crate::Result;
use crate::index::text::{Change, Corpus, Facts, Hit, Item, Passage, merged_changes, passages};

pub(crate) static CORPUS: Corpus = Corpus { name: "memories", changes, item };

/// A memory's own fields in the index. Names are numbers there.
pub(super) struct Indexed {
    pub scope: Scope,
    pub confidence: f64,
    pub created: i64,
    pub expires: i64,
    pub owners: [u64; 3],
    pub kind: u64,
    pub source: u64,
}

impl Indexed {
    /// A place in what [`Indexed::pack`] gives.
    pub(super) const KIND: usize = 8;

    pub(super) fn of(found: &Found) -> Option<Self> {
        let memory = found.body.memory.as_ref()?;
        (found.state.life == Lifecycle::Live && !found.body.inactive).then(|| Self {
            scope: memory.scope,
            confidence: memory.confidence,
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
            created,
            self.source,
            self.scope as u64,
            self.confidence.to_bits(),
            expires,
            repo,
            task,
            agent,
            self.kind,
        ]
    }

    pub(super) fn unpack(facts: &Facts) -> Self {
        let [created, source, scope, confidence, expires, repo, task, agent, kind] = facts.fields;
        let scope = Scope::ALL.get(scope as usize).copied().unwrap_or(Scope::Task);
        let [created, expires] = [created, expires].map(u64::cast_signed);
        Self {
            scope,
            confidence: f64::from_bits(confidence),
            created,
            expires,
            owners: [repo, task, agent],
            kind,
            source,
        }
    }
}

fn changes(views: &Views<'_>, after: EventId, limit: usize) -> Result<Vec<Change>> {
    merged_changes(views.table(&VIEW)?, [view::subjects(), view::changes()], after, limit)
}

/// The text that a memory's passages are of. Receipts hold ranges of it.
pub(crate) fn searched_text(body: &ElementBody) -> String {
    match body.memory.as_ref().filter(|memory| !memory.details.is_empty()) {
        Some(memory) => format!("{}\n{}", body.content, memory.details),
        None => body.content.clone(),
    }
}

/// The passages that a search found of a long memory, best first. A short one has none.
pub(crate) fn best_passages(body: &ElementBody, hit: &Hit, limit: usize) -> Vec<Passage> {
    let all = passages(&searched_text(body));
    let found = [&hit.best_passage].into_iter().chain(&hit.further_passages);
    let found = found.filter_map(|&number| all.get(number as usize).cloned());
    found.take(if all.len() > 1 { limit } else { 0 }).collect()
}

fn item(views: &Views<'_>, subject: EventId) -> Result<Option<Item>> {
    let Some(found) = query::by_subject(views, subject)? else {
        return Ok(None);
    };
    let Some(indexed) = Indexed::of(&found) else {
        return Ok(None);
    };
    let (text, mut keywords) = (searched_text(&found.body), other_names(&found.body));
    let ElementBody { name, description, tags, search_index, memory, .. } = found.body;
    keywords.extend(search_index.into_iter().chain(tags.clone()).chain([description]));
    keywords.extend(memory.into_iter().flat_map(|it| it.key.into_iter().chain(it.paths)));
    Ok(Some(Item {
        partition: found.state.partition,
        facts: Facts { subject, fields: indexed.pack() },
        title: name,
        text,
        keywords,
        labels: tags,
        is_embedded: true,
    }))
}
