//! Listing sessions: those written to last first, a page at a time.

use annal_events::{EventId, Views};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::view::{self, VIEW};
use super::{Session, query};
use crate::limits::check_range;
use crate::{Access, Error, Result};

/// Which sessions to list. For no user, a list has those of every user of the project.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ListSessions {
    /// Those of every project. Refused to a caller that is bound to one.
    pub all_projects: bool,
    /// Only those last written to at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those last written to at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The size of the page. Defaults to 100.
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    #[setters(into)]
    pub cursor: Option<String>,
}

/// The reply to [`ListSessions`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionPage {
    /// Those written to last come first.
    pub sessions: Vec<Session>,
    /// How many match, on all pages.
    pub total: usize,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

/// When a session was last written to, and which it is.
type SortKey = (i64, EventId);

fn parse_cursor(cursor: &str) -> Option<SortKey> {
    let (updated, session) = cursor.strip_prefix('s')?.split_once('.')?;
    Some((updated.parse().ok()?, session.parse().ok()?))
}

pub fn list(views: &Views<'_>, access: &Access, request: &ListSessions) -> Result<SessionPage> {
    let ListSessions { all_projects, from, to, limit, cursor } = request;
    check_range(*from, *to)?;
    let parse = |cursor: &String| parse_cursor(cursor).ok_or_else(|| Error::bad_cursor(cursor));
    let after = cursor.as_ref().map(parse).transpose()?;
    let prefixes = match all_projects {
        true => access.check_unbound("list all projects").map(|()| vec![view::sessions()])?,
        false => (access.listed_partitions(views)?.iter())
            .map(|partition| view::sessions().optional(partition.as_deref()))
            .collect(),
    };
    let times = from.map_or(i64::MIN, Timestamp::as_microsecond)
        ..=to.map_or(i64::MAX, Timestamp::as_microsecond);
    let mut found: Vec<SortKey> = Vec::new();
    for prefix in prefixes {
        for row in views.table(&VIEW)?.scan(&prefix)? {
            let session = row?.value()?;
            let updated = query::state(views, session)?.updated;
            found.extend(times.contains(&updated).then_some((updated, session)));
        }
    }
    let (total, limit) = (found.len(), limit.unwrap_or(100));
    found.retain(|&place| after.is_none_or(|after| place < after));
    found.sort_unstable_by(|a, b| b.cmp(a));
    let goes_on = found.len() > limit;
    found.truncate(limit);
    let shown = |&(_, session): &SortKey| {
        let id = query::id_of(views, session)?.unwrap_or_default();
        Session::new(views, &id, &query::state(views, session)?)
    };
    Ok(SessionPage {
        sessions: found.iter().map(shown).collect::<Result<_>>()?,
        total,
        next_cursor: (found.last().filter(|_| goes_on))
            .map(|(updated, session)| format!("s{updated}.{session}")),
    })
}
