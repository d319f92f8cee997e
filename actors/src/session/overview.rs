//! Where a session stands.

use std::collections::BTreeMap;
use std::ops::Range;

use annal_events::event::{Form, Goals, PrefixBreak, Role};
use annal_events::{EventId, Views};
use serde::Serialize;

use super::history::History;
use super::view::{self, Settings, VIEW};
use super::{Session, SessionEntry, failures, query, receipt, tools};
use crate::{Access, Result};

/// Where a session stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionSummary {
    /// Its id.
    pub id: String,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// The session that it was forked from.
    pub forked_from: Option<String>,
    /// How many entries it has.
    pub entries: u64,
    /// It grows by one with each entry that is appended or popped.
    pub revision: u64,
    /// How many of each kind.
    pub roles: BTreeMap<Role, u64>,
    /// The indexes of the entries that are its system prompt.
    pub system_prompt: Range<u64>,
    /// The index of the first entry in its window.
    pub window_start: u64,
    /// The handle of the entries before that, which are archived.
    pub archived: Option<String>,
    /// Its goals.
    pub goals: Vec<String>,
    /// The names of its tools.
    pub tools: Vec<String>,
    /// Those that may be called.
    pub allowed_tools: Vec<String>,
    /// The newest 20 errors after which their tool has not succeeded.
    pub unresolved_errors: Vec<SessionEntry>,
    /// Its latest context.
    pub last_build: Option<Build>,
}

/// One context that was built for a session.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Build {
    /// Its receipt.
    pub receipt: String,
    /// Its shape.
    pub form: Form,
    /// Its tokens.
    pub tokens: u64,
    /// Its budget.
    pub budget: u64,
    /// The tokens that repeated the request before.
    pub reused_tokens: u64,
    /// Why it did not extend that request.
    pub prefix_break: Option<PrefixBreak>,
    /// How many compactions came before it.
    pub compactions: u64,
}

pub(crate) fn goals(views: &Views<'_>, settings: &Settings) -> Result<Vec<String>> {
    let set = settings.goals.map(|event| views.log().payload::<Goals>(event)).transpose()?;
    Ok(set.flatten().unwrap_or_default().goals)
}

pub fn summarise(views: &Views<'_>, access: &Access, id: &str) -> Result<SessionSummary> {
    let (session, state) = query::find(views, access, id)?;
    let (history, settings) = (History::of(views, Some(session))?, &state.settings);
    let mut roles = BTreeMap::new();
    for index in 0..state.entries {
        *roles.entry(history.slot(index)?.role).or_default() += 1;
    }
    let builds = views
        .table(&VIEW)?
        .scan(&view::windows(session, access.partition()))?
        .map(|row| row?.value());
    let last = builds.collect::<annal_events::Result<Vec<EventId>>>()?.into_iter().max();
    let last = last.map(|event| receipt::read(views, event)).transpose()?;
    let first = settings.first.unwrap_or(state.entries);
    let (built_from, snapshot) =
        last.as_ref().map_or((0, 0), |(_, it)| (it.window.start, it.snapshot));
    let is_popped = history.held_at(snapshot, built_from.min(state.entries))? < built_from;
    let window_start = if is_popped { 0 } else { built_from }.max(settings.floor).max(first);
    let failures = failures::unresolved(&history, settings.cleared..state.entries, &[])?;
    let failures = failures[failures.len().saturating_sub(20)..]
        .iter()
        .map(|failure| Ok(SessionEntry::new(&*history.pass(failure.index)?)));
    let tools = tools::names(&tools::defined_by(views, settings.tools)?.definitions)?;
    let Session { id, project_id, user_id, entries, revision, .. } =
        Session::new(views, id, &state)?;
    Ok(SessionSummary {
        id,
        project_id,
        user_id,
        forked_from: state
            .fork
            .map(|fork| query::id_of(views, fork.session))
            .transpose()?
            .flatten(),
        entries,
        revision,
        roles,
        system_prompt: settings.prompt.clone(),
        window_start,
        archived: (window_start > first).then(|| query::handle(&(first..window_start))),
        goals: goals(views, settings)?,
        allowed_tools: history
            .callable(settings.tools, tools::allowed(views, settings, None)?.as_ref())?,
        tools,
        unresolved_errors: failures.collect::<Result<_>>()?,
        last_build: last.map(|(id, last)| Build {
            receipt: id.to_string(),
            form: last.form,
            tokens: last.tokens,
            budget: last.budget,
            reused_tokens: last.reused,
            prefix_break: last.broke,
            compactions: last.window.number,
        }),
    })
}
