//! The log as server-sent events.

use std::sync::Arc;

use annal::{Error, Json, LogFilter, LogRecord, Result, Subscription};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::Server;
use super::failure::Failure;
use super::routes::{Context, Reply};

pub async fn follow(context: Context, mut filter: LogFilter) -> Result<Events> {
    let Context { call, server, headers, .. } = context;
    filter.project.clone_from(&call.named_project);
    if let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) {
        let position = id.to_str().ok().and_then(|id| id.parse::<u64>().ok());
        let position = position.ok_or_else(|| Error::invalid("Last-Event-ID is not a position"))?;
        filter.from = Some(position.saturating_add(1));
    }
    Ok(Events { records: call.subscribe(filter)?, server })
}

/// Records are read as the client takes them, so a slow one costs no memory.
pub struct Events {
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
    const MEDIA_TYPE: &str = "text/event-stream";

    fn schema(schemas: &mut SchemaGenerator) -> Schema {
        let data = json!({
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"anyOf": [schemas.subschema_for::<LogRecord>(), schemas.subschema_for::<Error>()]},
        });
        let id = json!({"type": "string", "description": "The record's position."});
        json_schema!({"type": "object", "properties": {"id": id, "data": data}})
    }

    fn respond(self) -> Response {
        let events = stream::unfold(Some(self), async |events| {
            let mut events = events?;
            Some(match events.next().await.transpose()? {
                Ok(event) => (Ok(event), Some(events)),
                Err(error) => {
                    (Event::default().event("error").json_data(Failure::from(error).1), None)
                }
            })
        });
        Sse::new(events).keep_alive(KeepAlive::new()).into_response()
    }
}
