//! Which contexts were served, and how two of them differ.

use std::cmp::Reverse;

use annal_events::event::{Form, Part, PrefixBreak, Receipt};
use annal_events::{EventId, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::reply::Size;
use super::{Context, ContextItem, replay};
use crate::limits::check_range;
use crate::references::{Candidates, Term};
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
}

pub(crate) fn summary(views: &Views<'_>, event: EventId) -> Result<ReceiptSummary> {
    let record = views.log().record(event.position())?;
    let (id, receipt) = receipt::of(&record, event)?;
    let [project_id, user_id] = users::ids_of(views, record.project.as_deref())?;
    let erased = !views.log().has_payload(event)?;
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
    Ok(Box::new(merged.map(|row| Ok(row?.1))))
}

pub fn receipts(views: &Views<'_>, access: &Access, request: &ListReceipts) -> Result<ReceiptPage> {
    let ListReceipts { session, served, all_projects, from, to, limit, cursor } = request;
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
    for row in candidates(views, access, session, served, cursor.as_deref())? {
        let ReceiptRow { event, partition } = row?;
        if is_listed(partition.as_deref())
            && !users::is_erased(views, partition.as_deref(), event.position())?
            && views.log().head_at(event.position())?.is_some_and(|it| times.contains(&it.time))
            && (served.is_none() || views.log().payload(event)?.is_some_and(has_served))
        {
            let found = summary(views, event)?;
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

pub fn compare(views: &Views<'_>, access: &Access, from: &str, to: &str) -> Result<ContextDiff> {
    let side = |id| -> Result<(Context, Vec<Part>)> {
        let (context, receipt) =
            replay::replay_with_receipt(views, replay::find(views, access, id)?)?;
        Ok((context, receipt.included.into_iter().map(|it| it.part).collect()))
    };
    let only_in = |(context, parts): &(Context, Vec<Part>), (_, others): &(Context, Vec<Part>)| {
        let items = context.included.iter().zip(parts);
        items.filter(|(_, part)| !others.contains(part)).map(|(item, _)| item.clone()).collect()
    };
    let (old, new) = (side(from)?, side(to)?);
    Ok(ContextDiff {
        removed: only_in(&old, &new),
        added: only_in(&new, &old),
        diff: diff::unified((from, &in_lines(&old.0)?), (to, &in_lines(&new.0)?)),
    })
}
