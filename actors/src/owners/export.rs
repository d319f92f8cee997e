//! All that a user or a project has, as one JSON document. `docs/users.md` describes it.

use std::collections::{BTreeMap, HashSet};

use annal_events::event::{Activity, ElementType, EntryBody, Section, SessionValue, SummaryBody};
use annal_events::{Event, EventId, Json, Store, Views};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Owner;
use crate::calls::{self, CallDetail, Prices};
use crate::context::{self, ReceiptSummary};
use crate::graph::{self, Link};
use crate::memory::{self, Element};
use crate::patterns::{self, Pattern, Tool};
use crate::session::history::History;
use crate::session::view::{self, Slot, VIEW};
use crate::session::{overview, query, receipt, tools};
use crate::state::{self, ExportedValue};
use crate::{Access, Result, frames, queue, users};

pub const EXPORT_VERSION: u32 = 1;

/// The export of a user or a project.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Export {
    /// Whose it is, and what it has.
    pub owner: Owner,
    /// The document, laid out for reading.
    pub json: String,
}

#[derive(Serialize)]
struct Document<'a> {
    annal_export: u32,
    #[serde(flatten)]
    owner: &'a Owner,
    exported_at: Timestamp,
    #[serde(flatten)]
    lists: Lists,
}

#[derive(Default, Serialize)]
struct Lists {
    memories: Vec<Element>,
    elements: Vec<Element>,
    earlier_revisions: Vec<Element>,
    links: Vec<OwnedLink>,
    sessions: Vec<ExportedSession>,
    receipts: Vec<ReceiptSummary>,
    calls: Vec<CallDetail>,
    state: Vec<ExportedValue>,
    patterns: Vec<Pattern>,
    tools: Vec<Tool>,
    frames: Vec<Json>,
    provider_errors: Vec<String>,
}

#[derive(Serialize)]
struct OwnedLink {
    #[serde(flatten)]
    link: Link,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_id: Option<String>,
}

/// A session as an export has it. A fork has the entries that it shares too.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ExportedSession {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    pub forked_from: Option<String>,
    pub updated_at: Option<Timestamp>,
    /// As they were given.
    pub messages: Vec<Json>,
    pub prompt_changes: Vec<u64>,
    /// How many of the messages a compaction or a clearing has archived for good.
    pub archived: u64,
    pub popped: Vec<Json>,
    pub summaries: Vec<String>,
    pub goals: Vec<String>,
    pub tools: Vec<Json>,
    pub allowed_tools: Vec<String>,
    pub task: Option<Json>,
    pub preferences: BTreeMap<String, Json>,
    pub user_data: BTreeMap<String, Json>,
    pub activities: Vec<Activity>,
}

fn messages(history: &History<'_, '_>, entries: u64) -> Result<Vec<Json>> {
    (0..entries).map(|index| Ok(history.pass(index)?.given())).collect()
}

/// The messages of the session that a write under this id would go to, if it exists.
pub fn messages_of(views: &Views<'_>, access: &Access, id: &str) -> Result<Option<Vec<Json>>> {
    let found = query::find_in(views, access.partition(), id)?;
    found.map(|(it, state)| messages(&History::of(views, Some(it))?, state.entries)).transpose()
}

impl ExportedSession {
    fn of(views: &Views<'_>, session: EventId) -> Result<Self> {
        let (table, state) = (views.table(&VIEW)?, query::state(views, session)?);
        let (history, settings) = (History::of(views, Some(session))?, &state.settings);
        let allowed = tools::allowed(views, settings, None)?;
        let mut exported = Self {
            id: query::id_of(views, session)?.unwrap_or_default(),
            user_id: users::id_of(views, state.partition.as_deref())?,
            forked_from: state.fork.map_or(Ok(None), |fork| query::id_of(views, fork.session))?,
            updated_at: Timestamp::from_microsecond(state.updated).ok(),
            messages: messages(&history, state.entries)?,
            prompt_changes: query::prompt_changes_of(views, session, &state)?,
            archived: settings.floor,
            goals: overview::goals(views, settings)?,
            tools: tools::defined_by(views, settings.tools)?.definitions,
            allowed_tools: history.callable(settings.tools, allowed.as_ref())?,
            ..Self::default()
        };
        let held = (0..state.entries).map(|index| Ok(history.slot(index)?.event));
        let held = held.collect::<Result<HashSet<_>>>()?;
        for row in table.scan(&view::entries(session))? {
            let Slot { event, .. } = row?.value()?;
            if !held.contains(&event) {
                let body = views.log().payload::<EntryBody>(event)?;
                exported.popped.extend(body.map(|body| body.message));
            }
        }
        for row in table.scan(&view::summaries(session))? {
            let body = views.log().payload::<SummaryBody>(row?.last_event()?)?;
            exported.summaries.extend(body.map(|body| body.content));
        }
        for row in table.scan(&view::events_of(session))? {
            let event = row?.last_event()?;
            exported
                .apply(views.log().record(event.position())?.events.into_iter().nth(event.index()));
        }
        Ok(exported)
    }

    fn apply(&mut self, event: Option<Event>) {
        match event {
            Some(Event::ActivityRecorded(_, Some(activity))) => self.activities.push(*activity),
            Some(Event::ValueSet(_, Some(set))) => {
                let SessionValue { section, key, value } = *set;
                let values = match section {
                    Section::Preferences => &mut self.preferences,
                    Section::UserData => &mut self.user_data,
                    _ => return self.task = value,
                };
                values.remove(&key);
                values.extend(value.map(|value| (key, value)));
            }
            _ => {}
        }
    }
}

impl Lists {
    fn add(&mut self, views: &Views<'_>, partition: &str, now: Timestamp) -> Result<()> {
        let own = Some(partition);
        for (subject, kind) in memory::all_in(views, own)? {
            let Some(found) = memory::by_subject(views, subject)? else { continue };
            let steps = memory::history_of(views, &found, now)?.revisions.into_iter();
            let earlier = steps.filter(|step| step.position != found.state.body.position());
            self.earlier_revisions.extend(earlier.filter_map(|step| step.element));
            let links = graph::made_links(views, &found)?.into_iter();
            self.links.extend(links.map(|link| OwnedLink { link, user_id: found.user.clone() }));
            let list =
                if kind == ElementType::Memory { &mut self.memories } else { &mut self.elements };
            list.push(found.into_element(now));
        }
        for session in query::all_in(views, own)? {
            self.sessions.push(ExportedSession::of(views, session)?);
        }
        for event in receipt::held_in(views, own)? {
            self.receipts.push(context::summary(views, event)?);
        }
        for frame in frames::all_in(views, partition)? {
            self.frames.push(frames::exported(views, partition, frame)?);
        }
        self.state.extend(state::exported(views, own)?);
        self.patterns.extend(patterns::patterns_in(views, own)?);
        self.tools.extend(patterns::tools_in(views, own)?);
        Ok(())
    }
}

/// Of the request's user, or else of its project.
pub fn export(
    store: &Store,
    views: &Views<'_>,
    access: &Access,
    prices: &Prices,
) -> Result<Export> {
    let now = store.now();
    let (owner, mut lists) = (super::get(views, access)?, Lists::default());
    let partitions = users::within(views, super::existing(views, access)?)?;
    for partition in &partitions {
        lists.add(views, partition, now)?;
        for call in calls::held_in(views, Some(partition))? {
            lists.calls.push(calls::detail(store, views, prices, call, None)?);
        }
    }
    for failure in queue::query::failures(views)? {
        if failure.partition.is_some_and(|it| partitions.contains(&it)) {
            lists.provider_errors.push(queue::query::message(views, failure.event)?);
        }
    }
    let document =
        Document { annal_export: EXPORT_VERSION, owner: &owner, exported_at: now, lists };
    let json = serde_json::to_string_pretty(&document).map_err(crate::Error::invalid)?;
    Ok(Export { owner, json })
}
