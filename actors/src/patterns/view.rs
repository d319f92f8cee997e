//! The `patterns` view: patterns, their index by word, their outcomes, and tools.
//!
//! A [`State`] comes from skeletons alone, and stays for ever. All that comes from a payload hangs
//! on its [`Listing`], so erasing a payload live and folding its event without it end the same.

use annal_events::event::{PatternBody, PatternRevision, ToolBody};
use annal_events::{Event, EventId, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};

use super::learning::Outcomes;
use super::trigger::Trigger;

pub(crate) static VIEW: View = View { name: "patterns", fold };

/// A subject → its [`State`].
pub(super) fn by_subject(subject: EventId) -> Key {
    Key::new(0).event(subject)
}

/// Then a partition and an id → the subject.
pub(super) fn all_ids() -> Key {
    Key::new(1)
}

pub(super) fn ids(partition: Option<&str>) -> Key {
    all_ids().optional(partition)
}

/// An event with a pattern's body → the subject.
pub(super) fn by_event(event: EventId) -> Key {
    Key::new(2).event(event)
}

/// Then each event with the body of a pattern that is, or was, bound to the session.
pub(super) fn of_session(session: EventId) -> Key {
    Key::new(3).event(session)
}

/// The position of the last record that changed a pattern.
pub(super) fn last_change() -> Key {
    Key::new(4)
}

/// Then a name → the event that registered the tool.
pub(super) fn tools(partition: Option<&str>) -> Key {
    Key::new(5).optional(partition)
}

/// The event that registered a present tool → its partition and name.
fn tool_by_event(event: EventId) -> Key {
    Key::new(6).event(event)
}

/// Then each event of a partition that has defined a pattern or a tool.
pub(super) fn definitions(partition: Option<&str>) -> Key {
    Key::new(10).optional(partition)
}

/// The patterns of one partition that are bound to one session, or to none.
#[derive(Clone, Copy)]
pub(super) struct Namespace<'a> {
    pub partition: Option<&'a str>,
    pub session: Option<EventId>,
}

impl Namespace<'_> {
    fn key(self, tag: u8) -> Key {
        Key::new(tag).optional(self.partition).event(self.session.unwrap_or_default())
    }

    /// The sets of words that start with `words`. The keys sort as the sets do.
    pub(super) fn sets_from(self, words: &[u64]) -> Key {
        words.iter().fold(self.key(7), |key, &word| key.bytes(&[1]).number(word))
    }

    /// Then each subject whose trigger has just these words → the words.
    pub(super) fn with_set(self, words: &[u64]) -> Key {
        self.sets_from(words).bytes(&[0])
    }

    /// Then each active subject whose trigger has this word → all its words.
    pub(super) fn with_word(self, word: u64) -> Key {
        self.key(8).number(word)
    }

    /// Then the last outcome of each active pattern whose confidence has moved → its subject.
    pub(super) fn moved(self) -> Key {
        self.key(9)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub subject: EventId,
    pub partition: Option<String>,
    pub session: Option<EventId>,
    pub revision: u64,
    /// The event that holds the present revision.
    pub event: EventId,
    pub outcomes: Outcomes,
    last_outcome: EventId,
    /// None once it is removed or erased.
    listing: Option<Listing>,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    id: String,
    words: Vec<u64>,
    is_active: bool,
    declared: f64,
}

impl Listing {
    fn of(body: &PatternBody) -> Self {
        let words = Trigger::parse(&body.trigger).map(|it| it.words()).unwrap_or_default();
        Self { id: body.id.clone(), words, is_active: !body.inactive, declared: body.confidence }
    }
}

impl State {
    fn namespace(&self) -> Namespace<'_> {
        Namespace { partition: self.partition.as_deref(), session: self.session }
    }

    fn moved_key(&self) -> Option<Key> {
        let Listing { is_active, declared, .. } = *self.listing.as_ref()?;
        let has_moved = (self.outcomes.confidence(declared) - declared).abs() > 1e-12;
        (is_active && has_moved).then(|| self.namespace().moved().event(self.last_outcome))
    }

    fn word_keys(&self, listing: &Listing) -> Vec<Key> {
        let words = listing.words.iter().filter(|_| listing.is_active);
        let keys = words.map(|&word| self.namespace().with_word(word));
        keys.chain([self.namespace().with_set(&listing.words)])
            .map(|it| it.event(self.subject))
            .collect()
    }

    fn relist(&mut self, table: &mut Table<'_>, listing: Option<Listing>) -> Result<()> {
        if let Some(old) = self.listing.take() {
            table.delete(&ids(self.partition.as_deref()).text(&old.id))?;
            self.word_keys(&old).iter().try_for_each(|key| table.delete(key))?;
        }
        if let Some(new) = &listing {
            table.put(&ids(self.partition.as_deref()).text(&new.id), &self.subject)?;
            self.word_keys(new).iter().try_for_each(|key| table.put(key, &new.words))?;
        }
        self.listing = listing;
        Ok(())
    }
}

fn change(
    table: &mut Table<'_>,
    record: &Record,
    subject: EventId,
    edit: impl FnOnce(&mut Table<'_>, &mut State) -> Result<()>,
) -> Result<()> {
    let mut state =
        table.get(&by_subject(subject))?.unwrap_or(State { subject, ..State::default() });
    state.moved_key().map_or(Ok(()), |key| table.delete(&key))?;
    edit(table, &mut state)?;
    state.moved_key().map_or(Ok(()), |key| table.put(&key, &subject))?;
    table.put(&by_subject(subject), &state)?;
    table.put(&last_change(), &record.position)
}

fn define(
    table: &mut Table<'_>,
    record: &Record,
    event: EventId,
    revision: &PatternRevision,
    body: Option<&PatternBody>,
) -> Result<()> {
    let PatternRevision { subject, revision, session } = *revision;
    table.put(&by_event(event), &subject)?;
    session.map_or(Ok(()), |session| table.put(&of_session(session).event(event), &()))?;
    change(table, record, subject, |table, state| {
        (state.partition, state.session) = (record.project.clone(), session);
        (state.revision, state.event) = (revision, event);
        state.relist(table, body.map(Listing::of))
    })
}

fn register(table: &mut Table<'_>, record: &Record, event: EventId, tool: &ToolBody) -> Result<()> {
    table.put(&tools(record.project.as_deref()).text(&tool.name), &event)?;
    table.put(&tool_by_event(event), &(&record.project, &tool.name))
}

fn unregister(table: &mut Table<'_>, event: EventId) -> Result<()> {
    if let Some((partition, name)) = table.get::<(Option<String>, String)>(&tool_by_event(event))? {
        table.delete(&tools(partition.as_deref()).text(&name))?;
        table.delete(&tool_by_event(event))?;
    }
    Ok(())
}

fn erase(table: &mut Table<'_>, record: &Record, event: EventId) -> Result<()> {
    match table.get(&by_event(event))? {
        Some(subject) => change(table, record, subject, |table, state| {
            if state.event == event { state.relist(table, None) } else { Ok(()) }
        }),
        None => unregister(table, event),
    }
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    for (id, event) in record.events() {
        if let Event::PatternAdded(..) | Event::PatternUpdated(..) | Event::ToolRegistered(..) =
            event
        {
            table.put(&definitions(record.project.as_deref()).event(id), &())?;
        }
        match event {
            Event::PatternAdded(revision, body) | Event::PatternUpdated(revision, body) => {
                define(table, record, id, revision, body.as_deref())?
            }
            Event::PatternTried(outcomes) => {
                change(table, record, outcomes.subject, |_, state| {
                    state.outcomes.add(outcomes, record.time.as_microsecond());
                    state.last_outcome = id;
                    Ok(())
                })?
            }
            Event::PatternRemoved(removed) => {
                change(table, record, removed.subject, |table, state| state.relist(table, None))?
            }
            Event::ToolRegistered(namespace, tool) => {
                namespace.replaces.map_or(Ok(()), |old| unregister(table, old))?;
                tool.as_deref().map_or(Ok(()), |tool| register(table, record, id, tool))?
            }
            Event::ToolRemoved(removed) => unregister(table, removed.subject)?,
            Event::PayloadsErased(erasure) => {
                erasure.events.iter().try_for_each(|&event| erase(table, record, event))?
            }
            _ => {}
        }
    }
    Ok(())
}
