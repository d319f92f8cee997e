//! Which entries a session has, or had at some point of the log.
//!
//! A fork shares its parent's first entries, and a pop frees indexes for other entries. So an index
//! alone does not name an entry: the view keeps a row for each that ever had it. The one that holds
//! is the latest before the point in question, and a fork sees its parent as it was at the fork.

use annal_events::event::Fork;
use annal_events::{EventId, Key, Result, Table};

use super::view::{self, Settings, Slot, State};

/// A point after every event.
pub(crate) const NOW: EventId = EventId::from_bits(u64::MAX);

/// A session, or one that it descends from.
pub(crate) struct Ancestor {
    pub session: EventId,
    /// Only its events before this count.
    pub until: EventId,
    /// It has no entry of its own before this index.
    first: u64,
    /// Its entries from this index on are not shared.
    pub end: u64,
}

/// A session as it was before an event, and its ancestors, nearest first.
#[derive(Default)]
pub(crate) struct Lineage(pub Vec<Ancestor>);

impl Ancestor {
    /// The last key under `prefix` that counts.
    fn last_under(&self, prefix: Key) -> Key {
        prefix.event(EventId::from_bits(self.until.to_bits().saturating_sub(1)))
    }
}

impl Lineage {
    pub fn of(table: &Table<'_>, session: EventId, until: EventId) -> Result<Self> {
        let mut ancestors = Vec::new();
        let mut next = Some((Fork { session, entries: u64::MAX }, until));
        while let Some((Fork { session, entries: end }, until)) = next {
            let state = table.get::<State>(&view::by_subject(session))?.unwrap_or_default();
            ancestors.push(Ancestor { session, until, first: state.shared, end });
            next =
                state.fork.map(|fork| (Fork { entries: fork.entries.min(end), ..fork }, session));
        }
        Ok(Self(ancestors))
    }

    /// An entry, and the session that it was appended to. The index has to be one that it had then.
    pub fn slot(&self, table: &Table<'_>, index: u64) -> Result<Option<(EventId, Slot)>> {
        for ancestor in self.0.iter().filter(|it| (it.first..it.end).contains(&index)) {
            let all = view::entries(ancestor.session).number(index);
            if let Some(row) = table.between(&all, &ancestor.last_under(all.clone()))?.next_back() {
                return Ok(Some((ancestor.session, row?.value()?)));
            }
        }
        Ok(None)
    }

    /// The settings that it last had with at most this many entries.
    fn last_settings(&self, table: &Table<'_>, entries: u64) -> Result<Settings> {
        for ancestor in &self.0 {
            let all = view::settings_history(ancestor.session);
            for row in table.between(&all, &ancestor.last_under(all.clone()))?.rev() {
                let (had, settings): (u64, Settings) = row?.value()?;
                if had <= entries.min(ancestor.end) {
                    return Ok(settings);
                }
            }
        }
        Ok(Settings::default())
    }

    /// The settings that it had while it had this many entries.
    pub fn settings_at(&self, table: &Table<'_>, entries: u64) -> Result<Settings> {
        let settings = self.last_settings(table, entries)?;
        for index in (settings.cleared..entries).rev() {
            if self.slot(table, index)?.is_some_and(|(_, slot)| slot.is_request) {
                return Ok(Settings { request: Some(index), ..settings });
            }
        }
        Ok(Settings { request: None, ..settings })
    }
}
