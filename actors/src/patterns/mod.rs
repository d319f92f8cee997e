//! The `CommandMap` actor: patterns that turn a phrase into a tool call, and the tools they name.
//!
//! Stored patterns are matched straight from their view, so there is nothing to compile or to go
//! stale. Runtime patterns are this actor's own state.

mod align;
mod decide;
mod edit;
mod learning;
mod matcher;
mod pattern;
mod phrase;
mod prepare;
mod query;
mod request;
mod runtime;
mod slot;
mod source;
mod template;
#[cfg(test)]
mod tests;
mod tools;
mod trigger;
mod view;

use std::sync::Arc;

use annal_events::event::PatternBody;
use annal_events::{EventId, Journal, Views};
use tokio::sync::Mutex;

use decide::IfPresent;
pub use matcher::{Candidate, CommandMatch, MatchCommand, NoMatch, match_command};
pub use pattern::{Lifetime, Pattern, PatternChange, SavedPattern};
pub use prepare::Checked;
pub(crate) use query::{
    Learned, definitions_in, last_change, learned, patterns_in, payloads_of_session,
};
pub use query::{ListPatterns, PatternPage, get, list};
pub use request::{
    EnsurePattern, EnsurePatterns, LoadedPattern, NewPattern, NewTool, PatternOutcome,
    PersistPattern, RemovePattern, RemoveTool, UpdatePattern,
};
pub use slot::{Slot, SlotType};
pub(crate) use tools::tools_in;
pub use tools::{Tool, ToolList, list_tools};
pub use trigger::declare_slots;
pub(crate) use view::VIEW;

use crate::command::{Write, commands};
use crate::{Access, Result};

/// Finds the session that a request names.
pub(crate) type FindSession = fn(&Views<'_>, &Access, &str) -> Result<EventId>;

pub struct CommandMap {
    journal: Journal,
    pub(crate) patterns: Arc<Patterns>,
    /// Held to change runtime patterns. Persisting one holds it across the commit.
    edit_lock: Arc<Mutex<()>>,
}

/// What the actor keeps beside the log. Queries read it too, and pass no mailbox.
pub struct Patterns {
    runtime: runtime::RuntimePatterns,
    validators: tools::Validators,
    find_session: FindSession,
}

commands!(CommandMap {
    "add_pattern": NewPattern => SavedPattern =
        |map, write, new| Box::pin(map.edit(write).put(new, IfPresent::Refuse)),
    "ensure_pattern": EnsurePattern => SavedPattern =
        |map, write, new| Box::pin(map.edit(write).put(new.0, IfPresent::Update)),
    "ensure_patterns": EnsurePatterns => Vec<Option<PatternChange>> =
        |map, write, all| Box::pin(map.edit(write).ensure_patterns(all)),
    "update_pattern": UpdatePattern => SavedPattern =
        |map, write, update| Box::pin(map.edit(write).update_pattern(update)),
    "persist_pattern": PersistPattern => Pattern =
        |map, write, id| Box::pin(map.edit(write).persist_pattern(id)),
    "remove_pattern": RemovePattern => Pattern =
        |map, write, id| Box::pin(map.edit(write).remove_pattern(id)),
    "record_outcome": PatternOutcome => Pattern =
        |map, write, outcome| Box::pin(map.edit(write).record_outcome(outcome)),
    "register_tool": NewTool => Tool =
        |map, write, new| Box::pin(map.edit(write).register_tool(new)),
    "remove_tool": RemoveTool => Tool =
        |map, write, name| Box::pin(map.edit(write).remove_tool(name)),
});

/// The origin of the runtime pattern that a tool's `nlp` phrase makes.
pub(crate) const TOOL_ORIGIN: &str = "tool";

impl Patterns {
    /// Drops the runtime patterns that go with something that was erased. Says whether there were any.
    pub(crate) fn drop_runtime(
        &self,
        is_erased: impl Fn(Option<&str>, &PatternBody) -> bool,
    ) -> bool {
        let sources = self.runtime.snapshot();
        let all = sources.values().flat_map(runtime::RuntimeSource::all);
        let erased = all.filter(|entry| is_erased(entry.partition.as_deref(), &entry.body));
        erased.map(|entry| self.runtime.remove(entry)).count() > 0
    }
}

impl CommandMap {
    pub(crate) fn new(journal: Journal, find_session: FindSession) -> Self {
        let patterns = Patterns {
            runtime: runtime::RuntimePatterns::default(),
            validators: tools::Validators::default(),
            find_session,
        };
        Self { journal, patterns: Arc::new(patterns), edit_lock: Arc::default() }
    }

    fn edit(&self, write: Write) -> edit::Edit {
        edit::Edit { write, patterns: self.patterns.clone(), edit_lock: self.edit_lock.clone() }
    }
}
