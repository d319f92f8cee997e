//! What a tool is, and the way of a call: from loose arguments to a bounded reply.

use std::pin::Pin;
use std::sync::Arc;

use annal::{Engine, Error, ErrorCode, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::paging::{self, Cursor, PageRange, Reply};
use super::{arguments, schema};

/// What a call does to the store.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// It reads, and logs a receipt unless the server is read-only.
    Logs,
    Adds,
    /// It adds, and may send files to the user's provider.
    Generates,
    /// It replaces or removes something, though the log keeps the history.
    Changes,
}

/// The arguments of a tool. Their documentation is what a model is told.
pub trait Call: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const EFFECT: Effect;

    /// A tool that writes takes no cursor, so its reply has to be short whatever it was given.
    fn run(self, cx: ToolContext) -> impl Future<Output = Result<Reply>> + Send;
}

/// What a call works with.
pub struct ToolContext {
    pub engine: Engine,
    pub read_only: bool,
    /// The most characters in a reply.
    pub max_chars: usize,
    /// What the tool gave as the id of this page.
    pub page_id: Option<String>,
}

impl ToolContext {
    /// The page of a list whose id is a count of items.
    pub fn range(&self, size: usize) -> Result<PageRange> {
        PageRange::new(self.page_id.as_deref(), size)
    }
}

type Running = Pin<Box<dyn Future<Output = Result<Reply>> + Send>>;

pub struct Tool {
    pub name: &'static str,
    effect: Effect,
    description: String,
    schema: Arc<JsonObject>,
    start: fn(JsonObject, ToolContext) -> Result<Running>,
}

impl Tool {
    pub fn of<C: Call>() -> Self {
        let (description, mut schema) = schema::of::<C>();
        if matches!(C::EFFECT, Effect::Reads | Effect::Logs) {
            schema["properties"]["cursor"] =
                json!({"type": "string", "description": "The last reply's next_cursor"});
        }
        let start = |given: JsonObject, cx| {
            let call: C = serde_json::from_value(given.into()).map_err(Error::invalid)?;
            Ok(Box::pin(call.run(cx)) as Running)
        };
        Self { name: C::NAME, effect: C::EFFECT, description, schema: schema.into(), start }
    }

    pub fn works_read_only(&self) -> bool {
        matches!(self.effect, Effect::Reads | Effect::Logs)
    }

    pub fn definition(&self, read_only: bool) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new()
            .read_only(read_only || self.effect == Effect::Reads)
            .destructive(self.effect == Effect::Changes)
            .open_world(self.effect == Effect::Generates);
        rmcp::model::Tool::new(self.name, self.description.clone(), self.schema.clone())
            .with_annotations(hints)
    }

    pub async fn call(
        &self,
        given: JsonObject,
        engine: Engine,
        read_only: bool,
        max_chars: usize,
    ) -> Result<Value> {
        let mut given = arguments::conform(given, &self.schema)?;
        let cursor = given.remove("cursor");
        let cursor = cursor.as_ref().and_then(Value::as_str).map(str::parse).transpose()?;
        let cursor: Cursor = cursor.unwrap_or_default();
        let cx = ToolContext { engine, read_only, max_chars, page_id: cursor.page_id.clone() };
        let reply = (self.start)(given, cx)?.await?;
        // Counting tokens would hold up the other requests.
        tokio::task::spawn_blocking(move || paging::part(reply, cursor, max_chars))
            .await
            .map_err(|error| Error::new(ErrorCode::Closed, error))?
    }
}
