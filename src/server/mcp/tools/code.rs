//! Finding code.

use std::path::PathBuf;

use annal::{Result, SearchCode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shape;
use crate::server::mcp::paging::Reply;
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Find the code that answers a question, in the workspace's files as they are now. Gives the best
/// lines of the best files. Use it before you grep or open files.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// A question, an identifier, a path, an error message or a stack trace
    #[serde(default)]
    query: String,
    /// Only in these files or folders
    #[serde(default)]
    paths: Vec<String>,
    /// Only lines around exactly this text
    literal: Option<String>,
    /// Leave tests out. Default: false
    no_tests: Option<bool>,
    /// Default: 10
    limit: Option<usize>,
}

impl Call for Search {
    const NAME: &str = "search_code";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = SearchCode::new(self.query)
            .paths(self.paths.into_iter().map(PathBuf::from).collect::<Vec<_>>())
            .no_tests(self.no_tests.unwrap_or(false));
        request.literal = self.literal;
        request.limit = self.limit;
        Reply::of(shape::only(
            &cx.engine.search_code(request).await?,
            "results too_large warnings",
        )?)
    }
}
