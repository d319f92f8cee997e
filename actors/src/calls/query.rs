//! Finding calls, and putting their texts together again.

use std::ops::Range;

use annal_events::event::{CallStatus, CallTarget, CallText, Form, StepBody, Usage};
use annal_events::{EventId, Json, Key, Store, StoreError, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::view::{self, CallRow, StepRow, VIEW};
use super::wire::joined;
use super::{Prices, Request, Started, text, with_context};
use crate::limits::check_range;
use crate::session::message::Object;
use crate::session::{query as sessions, view as session_view};
use crate::{Access, Error, Hint, Result, users, worker_lock};

/// One call to a model.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Call {
    /// Its id.
    pub id: String,
    /// When it was made.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub time: Timestamp,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user that it was made for, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// Its session, unless it had none or that has been erased.
    pub session: Option<String>,
    /// The receipt of what was sent.
    pub receipt: Option<String>,
    /// Its provider's name in `config.toml`.
    pub provider: Option<String>,
    /// The model that was asked for.
    pub model: Option<String>,
    /// The API that it spoke.
    pub form: Form,
    /// Whether the reply was asked for as a stream.
    pub streamed: bool,
    /// The budget, if annal built its context.
    pub budget: Option<u64>,
    /// How it stands.
    pub status: CallStatus,
    /// The status that the provider answered with.
    pub http_status: Option<u16>,
    /// Its tokens, if the provider gave them. The cached ones are part of the input.
    pub usage: Option<Usage>,
    /// Of the input, the tokens that were written to the provider's cache.
    pub cache_write_tokens: u64,
    /// By the provider's `prices`, if it has any for the model.
    pub cost: Option<f64>,
    /// From sending the request to the end of the reply.
    pub latency_ms: Option<u64>,
    /// From sending the request to the start of the reply.
    pub first_byte_ms: Option<u64>,
    /// Whether its request has been erased.
    pub erased: bool,
}

/// A call, with what was sent and what came back. Whatever has been erased is absent.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallDetail {
    /// The call.
    #[serde(flatten)]
    pub call: Call,
    /// The request's fields besides its messages, system prompt and tools.
    pub parameters: Option<Json>,
    /// The body that the provider was sent.
    pub request: Option<Json>,
    /// The provider's body, or what its stream's events add up to, as far as they came.
    pub reply: Option<Json>,
    /// What went wrong, if the reply does not say.
    pub error: Option<String>,
}

/// Which calls to list. For no user, a list has those of every user of the project.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListCalls {
    /// Only those of this session.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// Only those that sent the context of this receipt.
    #[serde(alias = "receipt_id")]
    pub receipt: Option<String>,
    /// Only those to this model.
    pub model: Option<String>,
    /// Only those that stand so.
    pub status: Option<CallStatus>,
    /// Those of every project. Refused to a caller that is bound to one.
    pub all_projects: bool,
    /// Only those made at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those made at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The size of the page. Defaults to 100.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

/// The reply to [`ListCalls`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallPage {
    /// Newest first.
    pub calls: Vec<Call>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

pub(super) fn row(views: &Views<'_>, call: EventId) -> Result<CallRow> {
    let row = views.table(&VIEW)?.get(&view::call(call))?;
    Ok(row.ok_or_else(|| StoreError::Damaged(format!("event {call} is no call")))?)
}

fn session_of(views: &Views<'_>, row: &CallRow) -> Result<Option<String>> {
    row.start.session.map_or(Ok(None), |session| sessions::id_of(views, session))
}

pub(super) fn started(views: &Views<'_>, event: EventId) -> Result<Started> {
    let row = row(views, event)?;
    let receipt = row.start.receipt.map(|link| link.receipt.to_string());
    Ok(Started { event, session: session_of(views, &row)?, receipt, question: None })
}

/// The call of this id, and its receipt's event.
pub(crate) fn find(
    views: &Views<'_>,
    access: &Access,
    id: &str,
) -> Result<(EventId, Option<EventId>)> {
    let key = id.parse().ok().map(view::by_id);
    if let Some(call) = key.map_or(Ok(None), |key| views.table(&VIEW)?.get(&key))?
        && let row = row(views, call)?
        && access.lists(row.partition.as_deref())
    {
        return Ok((call, row.start.receipt.map(|link| link.event)));
    }
    Err(Error::not_found("call", id).suggest(Hint::ListCalls))
}

fn summary(
    store: &Store,
    views: &Views<'_>,
    prices: &Prices,
    event: EventId,
    row: &CallRow,
) -> Result<Call> {
    let CallTarget { provider, model } = views.log().payload(event)?.unwrap_or_default();
    let [project_id, user_id] = users::ids_of(views, row.partition.as_deref())?;
    let is_dead = || row.start.worker.is_none_or(|worker| worker_lock::has_died(store, worker));
    let end = row.end.clone().unwrap_or_else(|| annal_events::event::CallEnd {
        status: if is_dead() { CallStatus::Interrupted } else { CallStatus::Running },
        ..Default::default()
    });
    let price = prices.of(provider.as_deref(), model.as_deref());
    Ok(Call {
        id: row.start.call.to_string(),
        time: Timestamp::from_microsecond(row.time).unwrap_or_default(),
        project_id,
        user_id,
        session: session_of(views, row)?,
        receipt: row.start.receipt.map(|link| link.receipt.to_string()),
        provider,
        model,
        form: row.start.form,
        streamed: row.start.streamed,
        budget: row.start.budget,
        status: end.status,
        http_status: end.http_status,
        usage: end.usage,
        cache_write_tokens: end.cache_write_tokens,
        cost: price
            .zip(end.usage)
            .map(|(price, usage)| price.of(usage, end.cache_write_tokens))
            .or(end.cost),
        latency_ms: end.latency_ms,
        first_byte_ms: end.first_byte_ms,
        erased: !row.request.map_or(Ok(false), |it| views.log().has_payload(it))?,
    })
}

pub(crate) fn get(
    store: &Store,
    views: &Views<'_>,
    prices: &Prices,
    call: EventId,
) -> Result<Call> {
    summary(store, views, prices, call, &row(views, call)?)
}

fn receipt_event(views: &Views<'_>, id: &str) -> Result<Option<EventId>> {
    let Ok(id) = id.parse() else { return Ok(None) };
    let row = views.table(&session_view::VIEW)?.get(&session_view::by_receipt(id))?;
    Ok(row.map(|row: session_view::ReceiptRow| row.event))
}

/// Calls `each` with those that pass a filter, newest first from its cursor on, until it returns false.
pub(super) fn each_call(
    store: &Store,
    views: &Views<'_>,
    access: &Access,
    prices: &Prices,
    filter: &ListCalls,
    mut each: impl FnMut(Call) -> bool,
) -> Result<()> {
    let ListCalls { session, receipt, model, status, all_projects, from, to, cursor, .. } = filter;
    check_range(*from, *to)?;
    if *all_projects {
        access.check_unbound("list all projects")?;
    }
    let built = match receipt.as_deref().map(|id| receipt_event(views, id)).transpose()? {
        Some(None) => return Ok(()),
        built => built.flatten(),
    };
    let all = match session {
        Some(id) => view::of_session(sessions::subject_of(views, access, id)?),
        None if *all_projects => view::calls(),
        None if access.user().is_some() => view::of_partition(access.partition()),
        None => view::of_project(access.project()),
    };
    let all = built.filter(|_| session.is_none()).map_or(all, view::of_receipt);
    let after =
        |cursor: &String| find(views, access, cursor).map_err(|_| Error::bad_cursor(cursor));
    let last = match cursor.as_ref().filter(|_| *all_projects) {
        Some(cursor) => {
            cursor.parse().ok().map_or(Ok(None), |id| views.table(&VIEW)?.get(&view::by_id(id)))?
        }
        None => cursor.as_ref().map(after).transpose()?.map(|it| it.0),
    };
    let times = from.map_or(i64::MIN, Timestamp::as_microsecond)
        ..=to.map_or(i64::MAX, Timestamp::as_microsecond);
    for listed in
        views.table(&VIEW)?.between(&all, &last.into_iter().fold(all.clone(), Key::event))?.rev()
    {
        let event = listed?.last_event()?;
        let row = row(views, event)?;
        let is_of_receipt = built.is_none() || built == row.start.receipt.map(|link| link.event);
        if is_of_receipt
            && times.contains(&row.time)
            && (*all_projects || access.lists(row.partition.as_deref()))
        {
            let call = summary(store, views, prices, event, &row)?;
            let is_wanted = status.is_none_or(|it| it == call.status)
                && (model.is_none() || *model == call.model);
            if is_wanted && !each(call) {
                break;
            }
        }
    }
    Ok(())
}

pub fn list(
    store: &Store,
    views: &Views<'_>,
    access: &Access,
    prices: &Prices,
    filter: &ListCalls,
) -> Result<CallPage> {
    let (mut calls, limit) = (Vec::new(), filter.limit.unwrap_or(100).max(1));
    each_call(store, views, access, prices, filter, |call| {
        calls.push(call);
        calls.len() <= limit
    })?;
    let next_cursor = calls.split_off(limit.min(calls.len())).pop().map(|call| call.id);
    Ok(CallPage { calls, next_cursor })
}

pub(super) fn text_of(views: &Views<'_>, event: Option<EventId>) -> Result<Option<CallText>> {
    Ok(event.map_or(Ok(None), |event| views.log().payload(event))?)
}

/// The messages up to a step, as they were sent.
fn messages(
    views: &Views<'_>,
    mut step: Option<EventId>,
    separator: &str,
) -> Result<Option<String>> {
    let mut messages = Vec::new();
    while let Some(event) = step {
        let row = views.table(&VIEW)?.get::<StepRow>(&view::step(event))?;
        let Some((row, body)) = row.zip(views.log().payload::<StepBody>(event)?) else {
            return Ok(None);
        };
        let Some(message) = text::join(views, &body.text, |_| Ok(None))? else { return Ok(None) };
        messages.push(message);
        step = row.links.parent;
    }
    messages.reverse();
    Ok(Some(messages.join(separator)))
}

/// The bytes of a call's request as its client sent them, unless any have been erased.
pub(crate) fn request_text(views: &Views<'_>, call: EventId) -> Result<Option<String>> {
    let row = row(views, call)?;
    let Some(request) = text_of(views, row.request)? else { return Ok(None) };
    text::join(views, &request.text, |separator| messages(views, row.start.step, separator))
}

/// A text that is no JSON, such as a proxy's error page, becomes a string.
fn as_json(text: String) -> Json {
    text.parse().unwrap_or_else(|_| Json::string(&text))
}

/// `context` gives the request of its receipt.
pub(crate) fn detail(
    store: &Store,
    views: &Views<'_>,
    prices: &Prices,
    call: EventId,
    context: Option<Json>,
) -> Result<CallDetail> {
    let row = row(views, call)?;
    let (request, reply) = (text_of(views, row.request)?, text_of(views, row.reply)?);
    let fields =
        request.map_or(Ok(None), |it| text::join(views, &it.text, |_| Ok(Some("null".into()))))?;
    let fields = fields.map(|it| Request::parse(row.start.form, it.into())).transpose()?;
    let body = reply.as_ref().map_or(Ok(None), |it| text::join(views, &it.text, |_| Ok(None)))?;
    let is_built = row.start.budget.is_some() && row.start.form != Form::Text;
    Ok(CallDetail {
        call: summary(store, views, prices, call, &row)?,
        parameters: fields.as_ref().map(|fields| fields.parameters().into()),
        request: context.zip(fields).map(|(it, fields)| match row.start.worker {
            _ if !is_built => it,
            Some(_) => with_context(&fields, &it),
            None => joined(&fields, Object::of(&it).unwrap_or_default()),
        }),
        reply: body.filter(|body| !body.is_empty()).map(as_json),
        error: reply.and_then(|reply| reply.error),
    })
}

/// The events with a call's request and its reply.
pub(crate) fn payloads_of_call(views: &Views<'_>, call: EventId) -> Result<Vec<EventId>> {
    let row = row(views, call)?;
    Ok(row.request.into_iter().chain(row.reply).collect())
}

/// Every text that a session's calls have stored, each with the entries that it is erased with.
pub(crate) fn texts_of_session(
    views: &Views<'_>,
    session: EventId,
) -> Result<Vec<(EventId, Range<u64>)>> {
    let rows = views.table(&VIEW)?.scan(&view::texts(session))?;
    Ok(rows
        .map(|row| row.and_then(|row| Ok((row.last_event()?, row.value()?))))
        .collect::<annal_events::Result<_>>()?)
}

/// The calls that sent a receipt's context.
pub(crate) fn of_receipt(views: &Views<'_>, receipt: EventId) -> Result<Vec<EventId>> {
    Ok(views.table(&VIEW)?.events_under(&view::of_receipt(receipt))?)
}

/// Whether a call still has a request or a reply.
pub(crate) fn is_held(views: &Views<'_>, call: EventId) -> Result<bool> {
    let mut payloads = payloads_of_call(views, call)?.into_iter();
    payloads.try_fold(false, |has, event| Ok(has || views.log().has_payload(event)?))
}

pub(crate) fn held_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<EventId>> {
    let mut held = Vec::new();
    for call in views.table(&VIEW)?.events_under(&view::of_partition(partition))? {
        held.extend(is_held(views, call)?.then_some(call));
    }
    Ok(held)
}
