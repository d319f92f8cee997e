//! Which contexts were served, and how two of them differ.

use annal_events::event::{Form, Part, PrefixBreak, Receipt};
use annal_events::{EventId, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Context, ContextItem, replay};
use crate::session::view::{self, ReceiptRow, VIEW};
use crate::session::{query, receipt};
use crate::{Access, Error, Result, diff, frames, memory};

/// Which receipts to list.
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
    /// Its session, unless it had none or that has been erased.
    pub session: Option<String>,
    /// What it was wanted for.
    pub query: Option<String>,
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

fn summary(views: &Views<'_>, event: EventId) -> Result<ReceiptSummary> {
    let record = views.log().record(event.position())?;
    let (id, receipt) = receipt::of(&record, event)?;
    Ok(ReceiptSummary {
        receipt: id.to_string(),
        position: record.position,
        time: record.time,
        by: record.by,
        project_id: record.project,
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

pub fn receipts(views: &Views<'_>, access: &Access, request: &ListReceipts) -> Result<ReceiptPage> {
    if request.all_projects {
        access.check_unbound("list all projects")?;
    }
    let session =
        request.session.as_deref().map(|id| query::subject_of(views, access, id)).transpose()?;
    let served = request.served.as_deref().map(|id| subject(views, access, id)).transpose()?;
    let table = views.table(&VIEW)?;
    let all = session.map_or_else(view::receipts, view::builds);
    let last = match &request.cursor {
        None => all.clone(),
        Some(cursor) => {
            let invalid = || Error::bad_cursor(cursor);
            let key = view::by_receipt(cursor.parse().map_err(|_| invalid())?);
            let ReceiptRow { event, .. } = table.get(&key)?.ok_or_else(invalid)?;
            session.map_or(key, |_| all.clone().event(event))
        }
    };
    let is_visible = |project: Option<&str>| match served {
        Some(_) => access.may_read(project),
        None => {
            request.all_projects
                || access.visible_projects().any(|project_id| project_id == project)
        }
    };
    let has_served =
        |receipt: Receipt| receipt.included.iter().any(|it| it.part.subject() == served);
    let mut receipts = Vec::new();
    for row in table.between(&all, &last)?.rev() {
        let row = row?;
        let receipt_row = session.is_none().then(|| row.value::<ReceiptRow>()).transpose()?;
        let event = receipt_row
            .as_ref()
            .map_or_else(|| row.last_event(), |receipt_row| Ok(receipt_row.event))?;
        if receipt_row.is_some_and(|receipt_row| !is_visible(receipt_row.project.as_deref()))
            || served.is_some() && !views.log().payload(event)?.is_some_and(has_served)
        {
            continue;
        }
        let found = summary(views, event)?;
        if is_visible(found.project_id.as_deref()) {
            if receipts.len() >= request.limit.unwrap_or(100).max(1) {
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
