//! Searching stored conversations.

use annal::{Period, Result, SearchSessions};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::shape;
use crate::server::mcp::paging::Reply;
use crate::server::mcp::schema::{Parsed, parsed};
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Find what was said in this project's stored conversations, best first.
#[derive(Deserialize, JsonSchema)]
pub struct Sessions {
    query: String,
    /// Default: all
    session: Option<String>,
    /// YYYY-MM-DD
    from_date: Option<Parsed<Period>>,
    to_date: Option<Parsed<Period>>,
    /// Default: 10
    limit: Option<usize>,
}

impl Call for Sessions {
    const NAME: &str = "search_sessions";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let range = cx.range(self.limit.unwrap_or(10))?;
        let mut request = SearchSessions::new(self.query).limit(range.end());
        request.session = self.session;
        request.from = parsed(self.from_date).map(Period::start);
        request.to = parsed(self.to_date).map(Period::end);
        let found = cx.engine.search_sessions(request).await?;
        let entries = shape::each(range.of(&found.entries), |hit| {
            shape::only(hit, "session index handle time role text truncated found_by")
        })?;
        let mut page = Reply::of(json!({"entries": entries, "total": found.total}))?;
        shape::add_warnings(&mut page, found.warnings, found.total == 0 && !found.by_meaning);
        Ok(page.followed_by(range.next(found.total)))
    }
}
