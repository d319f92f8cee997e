//! The log: in pages, as a stream, and as a chain.

use std::sync::Arc;

use annal::{Error, Hash, Json, LogFilter, LogRecord, Result, Subscription};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Nothing;
use crate::server::http::Server;
use crate::server::http::operation::{Call, Operation, Reach, Reply, operation};

#[derive(Deserialize, JsonSchema)]
struct Page {
    #[serde(flatten)]
    filter: LogFilter,
    /// The most records. Defaults to 100.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Verify {
    /// An earlier head, as `POSITION:HASH`, to detect a log that was cut or rewritten.
    head: Option<String>,
}

pub fn operations() -> Vec<Operation> {
    vec![
        operation(
            "GET /v1/log",
            "list_records",
            "List the log's records, newest first",
            async |call, mut page: Page| {
                page.filter.project.clone_from(&call.named_project);
                call.log_page(page.filter, page.limit.unwrap_or(100)).await
            },
        ),
        operation(
            "GET /v1/events",
            "follow_log",
            "Follow the log, from `from` or after the `Last-Event-ID` header",
            async |call, filter| follow(&call, filter),
        ),
        operation(
            "GET /v1/chain",
            "get_head",
            "Get the head of the chain",
            async |call, Nothing {}| call.head().await,
        )
        .reach(Reach::Store),
        operation(
            "GET /v1/chain/verification",
            "verify",
            "Check the file, every link of the chain and every payload",
            async |call, Verify { head }| {
                call.verify(head.as_deref().map(saved_head).transpose()?).await
            },
        )
        .reach(Reach::Store),
        operation(
            "GET /v1/stats",
            "get_stats",
            "Count what the store holds",
            async |call, Nothing {}| call.stats().await,
        )
        .reach(Reach::Store),
    ]
}

fn saved_head(text: &str) -> Result<(u64, Hash)> {
    crate::admin::head(text).map_err(|reason| Error::invalid(reason).at("head"))
}

fn follow(call: &Call, mut filter: LogFilter) -> Result<Events> {
    filter.project.clone_from(&call.named_project);
    if let Some(id) = call.headers.get("last-event-id").filter(|id| !id.is_empty()) {
        let position = id.to_str().ok().and_then(|id| id.parse::<u64>().ok());
        let position = position.ok_or_else(|| Error::invalid("Last-Event-ID is not a position"))?;
        filter.from = Some(position.saturating_add(1));
    }
    Ok(Events { records: call.subscribe(filter)?, server: call.server.clone() })
}

/// Records are read as the client takes them, so a slow one costs no memory.
struct Events {
    records: Subscription,
    server: Arc<Server>,
}

impl Events {
    async fn next(&mut self) -> Result<Option<Event>> {
        let record = tokio::select! {
            biased;
            () = self.server.stopped() => None,
            record = self.records.next() => record?,
        };
        let Some(record) = record else { return Ok(None) };
        let event = Event::default().id(record.position.to_string());
        Ok(Some(event.data(Json::encode(&record)?.as_str())))
    }
}

impl Reply for Events {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        let data = json!({
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"anyOf": [schemas.subschema_for::<LogRecord>(), schemas.subschema_for::<Error>()]},
        });
        let id = json!({"type": "string", "description": "The record's position."});
        json!({"text/event-stream": {"schema": {"type": "object", "properties": {"id": id, "data": data}}}})
    }

    fn respond(self) -> Response {
        let events = stream::unfold(Some(self), async |events| {
            let mut events = events?;
            Some(match events.next().await.transpose()? {
                Ok(event) => (Ok(event), Some(events)),
                Err(error) => (Event::default().event("error").json_data(error), None),
            })
        });
        Sse::new(events).keep_alive(KeepAlive::new()).into_response()
    }
}
