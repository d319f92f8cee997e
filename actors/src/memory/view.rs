//! The `memories` view, and how an event changes it.

use annal_events::event::{ElementBody, ElementType, Removal, Revision, Scope, Subject};
use annal_events::{Event, EventId, Hash, Key, Record, Result, StoreError, Table, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::facet::Facet;
use super::scope::weight;
use super::{Status, short_id};

pub(crate) static VIEW: View = View { name: "memories", fold };

/// Half a hash: enough to tell texts apart, and the keys that hold it are the most scattered.
pub(super) type Digest = [u8; 16];

/// A short hash of a memory's text and of whom it is for. See [`wording`].
type Wording = [u8; 8];

/// A [`Wording`], then a [`Digest`]. See [`identity`].
type Identity = [u8; 24];

/// An id in a partition → its subject. The id comes first so that generated ones share a page.
pub(super) fn by_id(partition: Option<&str>, id: &str) -> Key {
    by_id_anywhere(id).optional(partition)
}

/// A subject → its [`State`].
pub(super) fn by_subject(subject: EventId) -> Key {
    subjects().event(subject)
}

pub(super) fn subjects() -> Key {
    Key::new(1)
}

/// A subject, then each event that changed it after the first.
pub(super) fn later_events(subject: EventId) -> Key {
    Key::new(2).event(subject)
}

/// An [`identity`], then each subject whose first or latest revision has it, current or not.
pub(super) fn by_identity(identity: Identity) -> Key {
    let (wording, digest) = identity.split_at(size_of::<Wording>());
    Key::new(3).bytes(wording).bytes(&[1]).bytes(digest)
}

/// A [`wording`], then each live element that has it. These rows lie beside those of
/// [`by_identity`], so that a write dirties one page for both.
pub(super) fn by_wording(wording: Wording) -> Key {
    Key::new(3).bytes(&wording).bytes(&[0])
}

/// A [`slot`] → the subject that holds it.
pub(super) fn by_slot(slot: Digest) -> Key {
    Key::new(4).bytes(&slot)
}

/// Then a partition, a [`FilterRow::rank`], a creation time and a subject → its [`FilterRow`]. Superseded and forgotten elements
/// have a range of their own, so that serving never steps over history.
pub(super) fn by_rank(retired: bool) -> Key {
    Key::new(5 + u8::from(retired))
}

/// Then an event → the older subjects that it changed. The search index follows this.
pub(super) fn changes() -> Key {
    Key::new(7)
}

/// A short id in a partition, then each element whose id ends so.
pub(super) fn by_short_id(partition: Option<&str>, short: &str) -> Key {
    Key::new(8).optional(partition).text(short)
}

/// An id, then each partition that has or had it → its subject.
pub(super) fn by_id_anywhere(id: &str) -> Key {
    Key::new(0).text(id)
}

/// Then a partition and a [`FilterRow::likeness`] → how many live elements have it.
pub(super) fn tallies() -> Key {
    Key::new(9)
}

/// Then a partition, an expiry and a live memory → its [`FilterRow`].
pub(super) fn expiring() -> Key {
    Key::new(10)
}

/// Then a [`Facet`], a [`Lifecycle`], a type, a creation time and a subject. This index is counted.
pub(super) fn listed(partition: Option<&str>) -> Key {
    Key::new(11).optional(partition)
}

/// A subject, then each event of another that superseded it.
pub(super) fn supersessions(subject: EventId) -> Key {
    Key::new(12).event(subject)
}

/// Scope weight × confidence, in billionths, so that 3 × 0.2 ties with 2 × 0.3.
pub(super) fn rank(scope: Scope, confidence: f64) -> u64 {
    (weight(scope) * confidence * 1e9).round() as u64
}

/// The greatest number with two decimals that is no greater.
pub(super) fn hundredths(confidence: f64) -> f64 {
    let nearest = (confidence * 100.0).round();
    (nearest - f64::from(nearest / 100.0 > confidence)) / 100.0
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Lifecycle {
    #[serde(rename = "L")]
    Live = 0,
    #[serde(rename = "S")]
    Superseded = 1,
    #[serde(rename = "F")]
    Forgotten = 2,
}

/// Where an element stands, with all that is needed to find its other rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct State {
    pub partition: Option<String>,
    pub id: String,
    /// The event that holds its latest body.
    pub body: EventId,
    pub revision: u64,
    pub life: Lifecycle,
    rank: u64,
    created: i64,
    #[serde(with = "serde_bytes")]
    pub(super) identity: Identity,
    /// That of its first revision, if it differs: an import recognises its own lines by it.
    #[serde(with = "serde_bytes")]
    first_identity: Option<Identity>,
    #[serde(with = "serde_bytes")]
    slot: Option<Digest>,
    /// The memory that has superseded it.
    pub(super) successor: Option<EventId>,
    pub(super) facets: Vec<Facet>,
}

impl State {
    fn identity_keys(&self, subject: EventId) -> impl Iterator<Item = Key> {
        self.first_identity
            .into_iter()
            .chain([self.identity])
            .map(move |identity| by_identity(identity).event(subject))
    }

    fn wording_key(&self, subject: EventId) -> Option<Key> {
        let wording = self.identity.first_chunk().filter(|_| self.life == Lifecycle::Live)?;
        Some(by_wording(*wording).event(subject))
    }

    fn list_keys(&self, subject: EventId, element_type: ElementType) -> impl Iterator<Item = Key> {
        self.facets.iter().map(move |facet| {
            listed(self.partition.as_deref())
                .number(facet.0)
                .bytes(&[self.life as u8, element_type as u8])
                .signed(self.created)
                .event(subject)
        })
    }

    fn expiry_key(&self, subject: EventId, filter_row: &FilterRow<'_>) -> Option<Key> {
        let expires =
            filter_row.memory.as_ref()?.expires.filter(|_| self.life == Lifecycle::Live)?;
        Some(expiring().optional(self.partition.as_deref()).signed(expires).event(subject))
    }

    pub(super) fn card_key(&self, subject: EventId) -> Key {
        by_rank(self.life != Lifecycle::Live)
            .optional(self.partition.as_deref())
            .number(self.rank)
            .signed(self.created)
            .event(subject)
    }
}

/// The few fields that choosing and filtering need, so that neither reads a body.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FilterRow<'a> {
    pub body: EventId,
    pub element_type: ElementType,
    pub life: Lifecycle,
    pub inactive: bool,
    pub created: i64,
    pub tokens: u64,
    pub tokenizer: &'a str,
    #[serde(borrow)]
    pub memory: Option<MemoryFilterRow<'a>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MemoryFilterRow<'a> {
    pub scope: Scope,
    pub confidence: f64,
    pub expires: Option<i64>,
    pub repo: Option<&'a str>,
    pub task: Option<&'a str>,
    pub agent: Option<&'a str>,
}

impl<'a> FilterRow<'a> {
    pub(crate) fn of(event: EventId, body: &'a ElementBody, life: Lifecycle) -> Self {
        Self {
            body: event,
            element_type: body.element_type,
            life,
            inactive: body.inactive,
            created: body.created.as_microsecond(),
            tokens: body.tokens,
            tokenizer: &body.tokenizer,
            memory: body.memory.as_ref().map(|memory| MemoryFilterRow {
                scope: memory.scope,
                confidence: memory.confidence,
                expires: memory.expires.map(Timestamp::as_microsecond),
                repo: memory.repo.as_deref(),
                task: memory.task.as_deref(),
                agent: memory.agent.as_deref(),
            }),
        }
    }

    pub(super) fn rank(&self) -> u64 {
        self.memory.as_ref().map_or(0, |it| rank(it.scope, it.confidence))
    }

    /// The row without what sets it apart from the others of its tally.
    pub(super) fn likeness(&self) -> Self {
        let alike = |memory: MemoryFilterRow<'a>| MemoryFilterRow {
            confidence: hundredths(memory.confidence),
            expires: None,
            ..memory
        };
        Self {
            body: EventId::default(),
            created: 0,
            tokens: 0,
            tokenizer: "",
            memory: self.memory.clone().map(alike),
            ..*self
        }
    }

    pub(crate) fn status(&self, now: Timestamp) -> Status {
        let expires = self.memory.as_ref().and_then(|memory| memory.expires);
        match self.life {
            Lifecycle::Superseded => Status::Superseded,
            Lifecycle::Forgotten => Status::Forgotten,
            Lifecycle::Live if expires.is_some_and(|at| at <= now.as_microsecond()) => {
                Status::Expired
            }
            Lifecycle::Live => Status::Current,
        }
    }
}

fn digest_in_scope(partition: Option<&str>, body: &ElementBody, text: &str) -> Digest {
    let (place, owners) = match &body.memory {
        Some(memory) => {
            let owners = [&memory.repo, &memory.task, &memory.agent, &memory.key];
            (memory.scope.as_str(), owners.map(|owner| owner.as_deref().unwrap_or_default()))
        }
        None => ("", [body.element_type.as_str(), &body.name, &body.description, ""]),
    };
    let parts = [partition.unwrap_or_default(), place, text].into_iter().chain(owners);
    let hash = Hash::of_parts(parts);
    std::array::from_fn(|index| hash.as_bytes()[index])
}

/// Equal for memories of one partition with the same trimmed text, which are kept for the same task
/// and agent or for none.
pub(super) fn wording(
    partition: Option<&str>,
    task: Option<&str>,
    agent: Option<&str>,
    content: &str,
) -> Wording {
    let parts = [partition, task, agent, Some(content.trim())].map(Option::unwrap_or_default);
    let hash = Hash::of_parts(parts);
    std::array::from_fn(|index| hash.as_bytes()[index])
}

/// Equal for memories with the same content, scope, owners and key.
pub(super) fn identity(partition: Option<&str>, body: &ElementBody) -> Identity {
    let memory = body.memory.as_ref();
    let task = memory.filter(|it| it.scope == Scope::Task).and_then(|it| it.task.as_deref());
    let agent = memory.and_then(|it| it.agent.as_deref());
    let mut identity = Identity::default();
    let (first, rest) = identity.split_at_mut(size_of::<Wording>());
    first.copy_from_slice(&wording(partition, task, agent, &body.content));
    rest.copy_from_slice(&digest_in_scope(partition, body, &body.content));
    identity
}

/// Equal for memories with the same key, scope and owners, of which only one can be current.
pub(super) fn slot(partition: Option<&str>, body: &ElementBody) -> Option<Digest> {
    body.memory.as_ref()?.key.as_ref().map(|_| digest_in_scope(partition, body, ""))
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    for (id, event) in record.events() {
        let changed = match event {
            Event::ElementAdded(revision, _) | Event::ElementUpdated(revision, _) => {
                [Some(revision.subject).filter(|&subject| subject != id), revision.supersedes]
            }
            Event::ElementRemoved(Removal { subject, .. })
            | Event::ElementErased(Subject { subject }) => [Some(*subject), None],
            _ => continue,
        };
        if changed != [None, None] {
            table.put(&changes().event(id), &changed.into_iter().flatten().collect::<Vec<_>>())?;
        }
        match event {
            Event::ElementAdded(revision, body) | Event::ElementUpdated(revision, body) => {
                if let Some(older) = revision.supersedes {
                    retire(table, older, Retirement::SupersededBy(revision.subject, id))?;
                }
                if let Some(body) = body {
                    write(table, record.project.as_deref(), id, revision, body)?;
                }
            }
            Event::ElementRemoved(removal) => {
                retire(table, removal.subject, Retirement::Forgotten(id, removal.revision))?;
            }
            Event::ElementErased(erased) => erase(table, erased.subject)?,
            _ => {}
        }
    }
    Ok(())
}

fn write(
    table: &mut Table<'_>,
    partition: Option<&str>,
    event: EventId,
    revision: &Revision,
    body: &ElementBody,
) -> Result<()> {
    let subject = revision.subject;
    let (identity, mut first_identity) = (identity(partition, body), None);
    let old = (subject != event).then(|| table.get::<State>(&by_subject(subject)));
    if let Some(old) = old.transpose()?.flatten() {
        unindex(table, subject, &old)?;
        first_identity =
            old.first_identity.or(Some(old.identity)).filter(|first| *first != identity);
    } else {
        // In a salvaged log, this may be the first revision that is left.
        table.put(&by_id(partition, &body.id), &subject)?;
        if let Some(short) = short_id(&body.id) {
            table.put(&by_short_id(partition, short).event(subject), &())?;
        }
    }
    if subject != event {
        table.put(&later_events(subject).event(event), &())?;
    }
    let life =
        if revision.superseded_by.is_some() { Lifecycle::Superseded } else { Lifecycle::Live };
    let filter_row = FilterRow::of(event, body, life);
    let state = State {
        partition: partition.map(str::to_owned),
        id: body.id.clone(),
        body: event,
        revision: revision.revision,
        life,
        rank: filter_row.rank(),
        created: filter_row.created,
        identity,
        first_identity,
        slot: slot(partition, body).filter(|_| life == Lifecycle::Live),
        successor: revision.superseded_by,
        facets: Facet::of_element(body),
    };
    let mut keys = state.identity_keys(subject).chain(state.wording_key(subject));
    keys.try_for_each(|key| table.put(&key, &()))?;
    shelve(table, subject, &state, &filter_row)?;
    state.slot.map_or(Ok(()), |slot| table.put(&by_slot(slot), &subject))
}

fn tally(
    table: &mut Table<'_>,
    partition: Option<&str>,
    filter_row: &FilterRow<'_>,
    change: i64,
) -> Result<()> {
    if filter_row.life == Lifecycle::Live {
        table.count(
            &tallies().optional(partition).bytes(&rmp_serde::to_vec(&filter_row.likeness())?),
            change,
        )?;
    }
    Ok(())
}

/// Writes an element's state, and the rows that packs and lists find it by.
fn shelve(
    table: &mut Table<'_>,
    subject: EventId,
    state: &State,
    filter_row: &FilterRow<'_>,
) -> Result<()> {
    table.put(&by_subject(subject), state)?;
    table.put(&state.card_key(subject), filter_row)?;
    state.expiry_key(subject, filter_row).map_or(Ok(()), |key| table.put(&key, filter_row))?;
    state
        .list_keys(subject, filter_row.element_type)
        .try_for_each(|key| table.add_counted(&key))?;
    tally(table, state.partition.as_deref(), filter_row, 1)
}

/// Removes the rows that packs and lists find an element by, and returns its filter row encoded.
fn unshelve(table: &mut Table<'_>, subject: EventId, state: &State) -> Result<Vec<u8>> {
    let row = table.take(&state.card_key(subject))?;
    let row = row.ok_or_else(|| StoreError::Damaged("an element has no filter row".into()))?;
    let filter_row: FilterRow<'_> = rmp_serde::from_slice(&row)?;
    state.expiry_key(subject, &filter_row).map_or(Ok(()), |key| table.delete(&key))?;
    state
        .list_keys(subject, filter_row.element_type)
        .try_for_each(|key| table.remove_counted(&key))?;
    tally(table, state.partition.as_deref(), &filter_row, -1)?;
    Ok(row)
}

fn unindex(table: &mut Table<'_>, subject: EventId, state: &State) -> Result<()> {
    unshelve(table, subject, state)?;
    state.identity_keys(subject).try_for_each(|key| table.delete(&key))?;
    release(table, subject, state)
}

/// Gives up the places that only a live memory holds.
fn release(table: &mut Table<'_>, subject: EventId, state: &State) -> Result<()> {
    state.wording_key(subject).map_or(Ok(()), |key| table.delete(&key))?;
    state.slot.map_or(Ok(()), |slot| table.delete(&by_slot(slot)))
}

enum Retirement {
    /// By this subject, in this event.
    SupersededBy(EventId, EventId),
    /// By this event, which is this revision.
    Forgotten(EventId, u64),
}

/// Moves an element to the retired range. One that was erased has no rows, and stays so.
fn retire(table: &mut Table<'_>, subject: EventId, retirement: Retirement) -> Result<()> {
    let Some(mut state) = table.get::<State>(&by_subject(subject))? else {
        return Ok(());
    };
    let row = unshelve(table, subject, &state)?;
    release(table, subject, &state)?;
    state.slot = None;
    match retirement {
        Retirement::SupersededBy(successor, event) => {
            table.put(&supersessions(subject).event(event), &())?;
            state.life = Lifecycle::Superseded;
            state.successor = Some(successor);
        }
        Retirement::Forgotten(event, revision) => {
            table.put(&later_events(subject).event(event), &())?;
            state.life = Lifecycle::Forgotten;
            state.revision = revision;
        }
    }
    let filter_row = FilterRow { life: state.life, ..rmp_serde::from_slice(&row)? };
    shelve(table, subject, &state, &filter_row)
}

fn erase(table: &mut Table<'_>, subject: EventId) -> Result<()> {
    let Some(state) = table.get::<State>(&by_subject(subject))? else {
        return Ok(());
    };
    unindex(table, subject, &state)?;
    table.delete(&by_id(state.partition.as_deref(), &state.id))?;
    if let Some(short) = short_id(&state.id) {
        table.delete(&by_short_id(state.partition.as_deref(), short).event(subject))?;
    }
    table.delete_all(&later_events(subject))?;
    table.delete_all(&supersessions(subject))?;
    table.delete(&by_subject(subject))
}
