//! Recording what a coding agent's hooks report.
//!
//! A prompt and a final answer are entries, with the branch in their `metadata`. A file that a tool
//! touches is an activity, and the answer's `metadata` then lists those of its turn. A compaction
//! of the agent's window archives the entries so far.

use annal_events::event::{Activity, Archival, OfSession, Role};
use annal_events::{Event, EventId, Json, Moment, Views};
use itertools::Itertools;
use jiff::SignedDuration;
use serde::Serialize;

use super::decide::{self, SessionChange};
use super::history::History;
use super::message::{Message, Object};
use super::view::{self, VIEW};
use super::{AppendEntries, entry};
use crate::command::Decision;
use crate::{Access, Result, Tokenizer, secrets};

/// How far back an event that comes again under its turn's id is recognised.
const LOOK_BACK: u64 = 16;
/// Two reports of a compaction within this time, and with no entry between them, are of one.
const AT_ONCE: SignedDuration = SignedDuration::from_secs(2);
/// The most files that one answer lists.
const MAX_FILES: usize = 100;

/// Adds to a session, which starts if need be, unless it has that already.
#[derive(Serialize)]
pub struct Capture {
    pub session: String,
    pub happening: Happening,
}

#[derive(Serialize)]
pub enum Happening {
    Said {
        role: Role,
        text: String,
        /// The client's id for the turn.
        turn: Option<String>,
        branch: Option<String>,
    },
    Touched {
        tool: String,
        paths: Vec<String>,
    },
    Compacted,
}

impl Capture {
    pub(super) fn redacted(mut self) -> Self {
        if let Happening::Said { text, .. } = &mut self.happening {
            *text = secrets::redact_typed(text);
        }
        self
    }
}

pub(crate) fn branch_of(message: &Message) -> Option<String> {
    message.fields.object("metadata").text("branch")
}

pub(crate) fn files_of(message: &Message) -> Vec<String> {
    let files = message.fields.object("metadata").list("files");
    files.iter().flatten().filter_map(|file| file.decode().ok()).collect()
}

/// The files that have been touched since the newest entry.
fn touched(views: &Views<'_>, change: &SessionChange) -> Result<Vec<String>> {
    let (all, mut files) = (view::events_of(change.session), Vec::new());
    let since = match change.state.entries.checked_sub(1) {
        Some(last) => History::of(views, Some(change.session))?.slot(last)?.event,
        None => EventId::default(),
    };
    for row in views.table(&VIEW)?.between(&all.clone().event(since), &all)? {
        let event = row?.last_event()?;
        let event = views.log().record(event.position())?.events.into_iter().nth(event.index());
        if let Some(Event::ActivityRecorded(_, Some(activity))) = event {
            files.extend(activity.detail);
        }
    }
    Ok(files)
}

/// Without an id for the turn, only the newest entry can be the same event.
fn is_repeat(views: &Views<'_>, change: &SessionChange, new: &Message) -> Result<bool> {
    let turn = |message: &Message| message.fields.object("metadata").text("turn");
    let (end, reach) = (change.state.entries, if turn(new).is_some() { LOOK_BACK } else { 1 });
    let recent = History::of(views, Some(change.session))?.range(end.saturating_sub(reach)..end)?;
    Ok(recent.iter().any(|entry| {
        let old = &entry.message;
        old.role == new.role
            && old.text() == new.text()
            && (entry.index + 1 == end && new.role == Role::Assistant || turn(old) == turn(new))
    }))
}

pub(super) fn decide(
    views: &Views<'_>,
    access: &Access,
    Capture { session: id, happening }: &Capture,
    tokenizer: &dyn Tokenizer,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, id, moment)?;
    let session = change.session;
    match happening {
        Happening::Said { role, text, turn, branch } => {
            let files = touched(views, &change)?.into_iter().take(MAX_FILES);
            let files = files.map(|file| Json::string(&file)).collect_vec();
            let metadata = Object::default()
                .with_some("turn", turn.as_deref().map(Json::string))
                .with_some("branch", branch.as_deref().map(Json::string))
                .with_some("files", (!files.is_empty()).then(|| Json::array(files)));
            let message = Object::by(role.as_str()).with_text("content", text);
            let message = Json::from(message.with("metadata", metadata));
            if !is_repeat(views, &change, &Message::read(&message)?)? {
                let entries = entry::prepare_all(vec![message], &[], tokenizer)?;
                return decide::append(
                    views,
                    access,
                    &AppendEntries::new(id),
                    &entries,
                    true,
                    moment,
                );
            }
        }
        Happening::Touched { tool, paths } => {
            let known = touched(views, &change)?;
            let new = paths.iter().unique().filter(|path| !known.contains(path));
            change.events.extend(new.take(MAX_FILES.saturating_sub(known.len())).map(|path| {
                let (tool, detail) = (Some(tool.clone()), Some(path.clone()));
                let activity = Activity { tool, detail, ..Activity::default() };
                Event::ActivityRecorded(OfSession { session }, Some(Box::new(activity)))
            }));
        }
        // A session that starts only now has had no window.
        Happening::Compacted if !change.events.is_empty() => change.events.clear(),
        Happening::Compacted => {
            let (before, settings) = (change.state.entries, &change.state.settings);
            let last = views.log().head_at(settings.archival.position())?;
            let is_recent =
                last.is_some_and(|it| moment.now.duration_since(it.time).abs() < AT_ONCE);
            if settings.archival == EventId::default() || settings.floor < before || !is_recent {
                change.events.push(Event::EntriesArchived(Archival {
                    session,
                    before,
                    clear: false,
                }));
            }
        }
    }
    change.end(moment, &[])
}
