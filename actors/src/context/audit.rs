//! Which contexts were served, and how two of them differ.

use std::cmp::Reverse;

use annal_events::event::{Form, Part, PrefixBreak, Receipt};
use annal_events::{EventId, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::reply::Size;
use super::{Context, ContextItem, layout, replay};
use crate::limits::check_range;
use crate::references::{Candidates, Term};
use crate::session::history::History;
use crate::session::view::{self, ReceiptRow, VIEW};
use crate::session::{query, receipt};
use crate::{Access, Error, Result, diff, frames, memory, users};

/// Which receipts to list. For no user, a list has those of every user of the project.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListReceipts {
    /// Only those of this session.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// Only those that served the element, frame or excerpt with this id, in any revision, and in any
    /// project that the caller may read.
    pub served: Option<String>,
    /// Only those whose id ends with this, such as its last eight digits.
    pub id_suffix: Option<String>,
    /// Those of every project. Refused to a caller that is bound to one.
    pub all_projects: bool,
    /// Only those served at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those served at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The size of the page. Defaults to 100.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// Go on from the page that gave this.
    pub cursor: Option<String>,
}

/// One context that was served.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReceiptSummary {
    /// Its id.
    pub receipt: String,
    /// The position of its record.
    pub position: u64,
    /// When it was served.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub time: Timestamp,
    /// Whom it was served to.
    pub by: String,
    /// The project that it was served in.
    pub project_id: Option<String>,
    /// The end user that it was served for, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// Whether it has been erased. Its form and counts then mean nothing, and its JSON lacks them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    /// Its session, unless it had none or that has been erased.
    pub session: Option<String>,
    /// What it was wanted for.
    pub query: Option<String>,
    /// The repo that it was built for. A session has a window for each form, repo, task and agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    /// The task that it was built for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The agent that it was built for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Whether it is a client's own request, which the gateway recorded and did not build.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub as_sent: bool,
    /// How many entries its session had then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entries: Option<u64>,
    /// The index of the first entry in its window, if it has a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window_start: Option<u64>,
    /// Its shape.
    #[serde(skip)]
    pub form: Form,
    /// Its tokens.
    #[serde(skip)]
    pub tokens: u64,
    /// Its budget.
    #[serde(skip)]
    pub budget: u64,
    /// The tokens that repeated the request before.
    #[serde(skip)]
    pub reused_tokens: u64,
    #[serde(flatten)]
    size: Option<Size>,
    /// Why it did not extend that request.
    pub prefix_break: Option<PrefixBreak>,
}

/// The reply to [`ListReceipts`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReceiptPage {
    /// Newest first.
    pub receipts: Vec<ReceiptSummary>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

/// How two contexts differ.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ContextDiff {
    /// What only the first holds.
    pub removed: Vec<ContextItem>,
    /// What only the second holds.
    pub added: Vec<ContextItem>,
    /// A unified diff of their requests, which is empty if they are the same.
    pub diff: String,
    /// If both are in the text form, how many bytes of the second a build would count as reused after the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused_bytes: Option<u64>,
}

pub(crate) fn summary(views: &Views<'_>, event: EventId) -> Result<ReceiptSummary> {
    let record = views.log().record(event.position())?;
    let (id, receipt) = receipt::of(&record, event)?;
    let [project_id, user_id] = users::ids_of(views, record.project.as_deref())?;
    let erased = !views.log().has_payload(event)?;
    let window = receipt.session.filter(|_| !erased).map(|_| receipt.window);
    Ok(ReceiptSummary {
        receipt: id.to_string(),
        position: record.position,
        time: record.time,
        by: record.by,
        project_id,
        user_id,
        erased,
        size: (!erased).then(|| Size::of(&receipt)),
        session: receipt.session.map(|session| query::id_of(views, session)).transpose()?.flatten(),
        query: receipt.query,
        repo: receipt.repo,
        task: receipt.task,
        agent: receipt.agent,
        as_sent: receipt.layout == Receipt::AS_SENT,
        entries: window.map(|window| window.end),
        window_start: window.map(|window| window.start),
        form: receipt.form,
        tokens: receipt.tokens,
        budget: receipt.budget,
        reused_tokens: receipt.reused,
        prefix_break: receipt.broke,
    })
}

fn subject(views: &Views<'_>, access: &Access, id: &str) -> Result<EventId> {
    let element = memory::find(views, access, id, true)?.map(|found| found.subject);
    // What has been erased goes by its event's id.
    let event = id.parse().ok();
    element
        .or(frames::subject_of(views, access, id)?)
        .or(frames::excerpt::find(views, access.project(), id)?)
        .or(event)
        .ok_or_else(|| Error::not_found("element or frame", id))
}

type Rows<'a> = Box<dyn Iterator<Item = Result<ReceiptRow>> + 'a>;

/// The receipts that a list has to look at, newest first, from its cursor on.
fn candidates<'a>(
    views: &'a Views<'_>,
    access: &Access,
    session: Option<EventId>,
    served: Option<EventId>,
    id_suffix: Option<&'a str>,
    cursor: Option<&str>,
) -> Result<Rows<'a>> {
    let table = views.table(&VIEW)?;
    let find = |cursor| -> Result<(Uuid, ReceiptRow)> {
        let id = Uuid::try_parse(cursor).map_err(|_| Error::bad_cursor(cursor))?;
        Ok((id, table.get(&view::by_receipt(id))?.ok_or_else(|| Error::bad_cursor(cursor))?))
    };
    let cursor = cursor.map(find).transpose()?;
    if let Some(all) = session.map(view::builds) {
        let last = cursor.map_or(all.clone(), |(_, row)| all.clone().event(row.event));
        return Ok(Box::new(table.between(&all, &last)?.rev().map(|row| {
            let event = row?.last_event()?;
            Ok(ReceiptRow { event, partition: views.log().project_at(event.position())? })
        })));
    }
    if let Some(served) = served {
        let last = cursor.map_or(u64::MAX, |(_, row)| row.event.position());
        return Ok(Box::new(Candidates::with([Term::served(served)]).receipts(views, last)?));
    }
    let prefixes = match access.user() {
        Some(_) => access.visible_partitions().map(view::receipts_in).collect(),
        None => vec![view::receipts()],
    };
    let mut runs = Vec::new();
    for all in prefixes {
        let last = cursor.as_ref().map_or(all.clone(), |(id, _)| all.clone().bytes(id.as_bytes()));
        runs.push(table.between(&all, &last)?.rev().map(|row| -> Result<_> {
            let row = row?;
            Ok((row.last_bytes::<16>()?, row.value::<ReceiptRow>()?))
        }));
    }
    // An error goes first.
    let order = |row: &Result<([u8; 16], _)>| row.as_ref().ok().map(|(id, _)| Reverse(*id));
    let merged = itertools::kmerge_by(runs, move |a: &_, b: &_| order(a) < order(b));
    let is_wanted = move |id: [u8; 16]| {
        id_suffix.is_none_or(|suffix| Uuid::from_bytes(id).to_string().ends_with(suffix))
    };
    let wanted = merged.filter(move |row| row.as_ref().map_or(true, |(id, _)| is_wanted(*id)));
    Ok(Box::new(wanted.map(|row| Ok(row?.1))))
}

pub fn receipts(views: &Views<'_>, access: &Access, request: &ListReceipts) -> Result<ReceiptPage> {
    let ListReceipts { session, served, id_suffix, all_projects, from, to, limit, cursor } =
        request;
    let id_suffix = id_suffix.as_deref();
    if *all_projects {
        access.check_unbound("list all projects")?;
    }
    check_range(*from, *to)?;
    let session = session.as_deref().map(|id| query::subject_of(views, access, id)).transpose()?;
    let served = served.as_deref().map(|id| subject(views, access, id)).transpose()?;
    let is_listed = |partition: Option<&str>| match served {
        Some(_) => access.may_read(partition),
        None => *all_projects || access.lists(partition),
    };
    let has_served =
        |receipt: Receipt| receipt.included.iter().any(|it| it.part.subject() == served);
    let times = from.unwrap_or(Timestamp::MIN)..=to.unwrap_or(Timestamp::MAX);
    let mut receipts = Vec::new();
    for row in candidates(views, access, session, served, id_suffix, cursor.as_deref())? {
        let ReceiptRow { event, partition } = row?;
        if is_listed(partition.as_deref())
            && !users::is_erased(views, partition.as_deref(), event.position())?
            && views.log().head_at(event.position())?.is_some_and(|it| times.contains(&it.time))
            && (served.is_none() || views.log().payload(event)?.is_some_and(has_served))
        {
            let found = summary(views, event)?;
            if id_suffix.is_some_and(|suffix| !found.receipt.ends_with(suffix)) {
                continue;
            }
            if receipts.len() >= limit.unwrap_or(100).max(1) {
                return Ok(ReceiptPage { receipts, next_cursor: Some(found.receipt) });
            }
            receipts.push(found);
        }
    }
    Ok(ReceiptPage { receipts, next_cursor: None })
}

/// A provider's request is one line, which no diff can help with.
fn in_lines(context: &Context) -> Result<String> {
    Ok(match context.request.decode::<serde_json::Value>()? {
        serde_json::Value::String(text) => text,
        body => format!("{body:#}\n"),
    })
}

/// A build reuses whole pieces of a text, whose ends the text itself does not show.
fn reused_bytes(views: &Views<'_>, old: &Receipt, new: &Receipt) -> Result<u64> {
    let units = |receipt: &Receipt| -> Result<_> {
        Ok(layout::render(&History::of_receipt(views, receipt)?, receipt)?.units)
    };
    let (old, new) = (units(old)?, units(new)?);
    let repeated = old.iter().zip(&new).take_while(|(old, new)| old == new);
    Ok(repeated.map(|(unit, _)| unit.as_str().len() as u64).sum())
}

pub fn compare(views: &Views<'_>, access: &Access, from: &str, to: &str) -> Result<ContextDiff> {
    let side = |id| replay::replay_with_receipt(views, replay::find(views, access, id)?);
    let only_in = |(context, receipt): &(Context, Receipt), (_, other): &(Context, Receipt)| {
        let is_shared = |part: &Part| other.included.iter().any(|it| it.part == *part);
        let items = context.included.iter().zip(&receipt.included);
        items.filter(|(_, it)| !is_shared(&it.part)).map(|(item, _)| item.clone()).collect()
    };
    let (old, new) = (side(from)?, side(to)?);
    let are_texts = [&old.0, &new.0].iter().all(|it| !it.erased && it.form == Form::Text);
    Ok(ContextDiff {
        removed: only_in(&old, &new),
        added: only_in(&new, &old),
        diff: diff::unified((from, &in_lines(&old.0)?), (to, &in_lines(&new.0)?)),
        reused_bytes: are_texts.then(|| reused_bytes(views, &old.1, &new.1)).transpose()?,
    })
}
