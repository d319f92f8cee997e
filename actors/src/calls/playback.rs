//! Answering a request from a recorded session.
//!
//! A request gets the reply to the recorded one that is the same. So a run needs no set-up, can be repeated, and can
//! make its calls in parallel. Where several are the same, as in a retry, they answer in turn.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use annal_events::event::CallStatus;
use annal_events::{EventId, Hash, Json, Views};
use lru::LruCache;
use serde_json::Value;

use super::view::{self, VIEW};
use super::wire::Span;
use super::{Request, meaning, query, text};
use crate::session::history::History;
use crate::session::message::Message;
use crate::session::query as sessions;
use crate::{Access, Error, ErrorCode, Result};

/// They change how a reply travels, or differ in each run, and the model never sees them.
const IGNORED: [&str; 4] = ["stream", "stream_options", "prompt_cache_key", "client_metadata"];

/// So many characters are shown on each side of a difference.
const SHOWN: usize = 60;

/// What a provider answered.
pub struct Recorded {
    pub http_status: u16,
    pub reply: String,
    pub session: Option<String>,
    pub receipt: Option<String>,
}

/// For each caller and session, the call that answered last.
pub struct Playback(Mutex<LruCache<(Hash, EventId), EventId>>);

impl Default for Playback {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(const { NonZeroUsize::new(4096).unwrap() })))
    }
}

fn show(value: Option<&Value>, from: usize) -> String {
    let Some(value) = value else { return "nothing".into() };
    let text = value.to_string();
    let rest: String = text.chars().skip(from).take(2 * SHOWN).collect();
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{rest}{}", dots(from > 0), dots(text.chars().count() > from + 2 * SHOWN))
}

/// Where two values first differ, and how. A field that is null counts as absent.
fn difference(path: &str, recorded: Option<&Value>, asked: Option<&Value>) -> Option<String> {
    let [recorded, asked] = [recorded, asked].map(|it| it.filter(|it| !it.is_null()));
    match (recorded, asked) {
        _ if recorded == asked => None,
        (Some(Value::Object(recorded)), Some(Value::Object(asked))) => {
            let names = BTreeSet::from_iter(recorded.keys().chain(asked.keys()));
            names
                .into_iter()
                .find_map(|it| difference(&format!("{path}.{it}"), recorded.get(it), asked.get(it)))
        }
        (Some(Value::Array(recorded)), Some(Value::Array(asked))) => (0..recorded
            .len()
            .max(asked.len()))
            .find_map(|at| difference(&format!("{path}[{at}]"), recorded.get(at), asked.get(at))),
        _ => {
            let [one, other] =
                [recorded, asked].map(|it| it.map(Value::to_string).unwrap_or_default());
            let from = one
                .chars()
                .zip(other.chars())
                .take_while(|(a, b)| a == b)
                .count()
                .saturating_sub(SHOWN);
            let path = path.trim_start_matches('.');
            Some(format!(
                "at {path}, the recording has {} and this request has {}",
                show(recorded, from),
                show(asked, from)
            ))
        }
    }
}

/// A request as it is compared. A model's message, which an SDK has spelled in its own way, is taken from `like` if
/// the two mean the same.
fn comparable(request: &Request, like: Option<&Request>) -> Value {
    let meaning = |request: &Request, span: &Span| {
        let message: Json = request.message(span).ok()?;
        Message::read(&message).ok()?.is_model().then(|| meaning::atoms_of_json(message))
    };
    let mut body = request.body.clone();
    if let Some(like) = like {
        for (own, other) in request.messages.iter().zip(&like.messages).rev() {
            if request.text(own) != like.text(other)
                && meaning(request, own).is_some_and(|it| Some(it) == meaning(like, other))
            {
                body.replace_range(own.bytes.clone(), like.text(other));
            }
        }
    }
    let mut value = serde_json::from_str(&body).unwrap_or(Value::String(body));
    value
        .as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|name, _| !IGNORED.contains(&&**name)));
    value
}

impl Playback {
    /// The calls of a session, of those that it descends from, and of its forks, in order.
    fn calls(views: &Views<'_>, session: EventId) -> Result<BTreeSet<EventId>> {
        let mut family = sessions::with_descendants(views, [session])?;
        family.extend(History::of(views, Some(session))?.lineage.0.iter().map(|it| it.session));
        let mut calls = BTreeSet::new();
        for session in family {
            calls.extend(views.table(&VIEW)?.events_under(&view::of_session(session))?);
        }
        Ok(calls)
    }

    pub fn answer(
        &self,
        views: &Views<'_>,
        access: &Access,
        id: &str,
        request: &Request,
    ) -> Result<Recorded> {
        let session = sessions::subject_of(views, access, id)?;
        let key =
            (Hash::of_parts([access.name(), access.partition().unwrap_or_default()]), session);
        let cursors = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let cursor = cursors().get(&key).copied();
        let mut calls = Vec::new();
        for call in Self::calls(views, session)? {
            let row = query::row(views, call)?;
            let has_answer = |it: &&annal_events::event::CallEnd| {
                matches!(it.status, CallStatus::Completed | CallStatus::Failed)
            };
            let status = row.end.as_ref().filter(has_answer).and_then(|end| end.http_status);
            let is_candidate =
                row.start.form == request.form && access.sees(row.partition.as_deref());
            calls.extend(status.filter(|_| is_candidate).map(|status| (call, status, row)));
        }
        // Those with as many messages first, and of those the ones that have not answered yet.
        let distance = |messages: u64| messages.abs_diff(request.messages.len() as u64);
        calls.sort_by_key(|(call, _, row)| (distance(row.start.messages), Some(*call) <= cursor));
        let mut refusal = None;
        for (call, http_status, row) in calls {
            if refusal.is_some() && distance(row.start.messages) > 0 {
                break;
            }
            let reply = query::text_of(views, row.reply)?;
            let reply = reply.map_or(Ok(None), |it| text::join(views, &it.text, |_| Ok(None)))?;
            let Some((recorded, reply)) = query::request_text(views, call)?.zip(reply) else {
                let message = format!("call {} of the recording has been erased", row.start.call);
                refusal = refusal.or(Some(Error::new(ErrorCode::Erased, message)));
                continue;
            };
            let recorded = Request::parse(request.form, recorded.into())?;
            let (expected, asked) =
                (comparable(&recorded, None), comparable(request, Some(&recorded)));
            let Some(difference) = difference("", Some(&expected), Some(&asked)) else {
                cursors().put(key, call);
                let started = query::started(views, call)?;
                return Ok(Recorded {
                    http_status,
                    reply,
                    session: started.session,
                    receipt: started.receipt,
                });
            };
            let message = format!(
                "the request differs from call {} of the recording: {difference}",
                row.start.call
            );
            refusal = refusal.or(Some(
                Error::invalid(message).with_hint("undo the change, or record the run again"),
            ));
        }
        Err(refusal.unwrap_or_else(|| {
            Error::invalid(format!(
                "session {id} has no recorded reply in the {} form",
                request.form
            ))
            .with_hint("record the run through the gateway first, with X-Annal-Session")
        }))
    }
}
