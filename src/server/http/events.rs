//! The log as server-sent events.

use std::sync::Arc;

use annal::{Engine, Error, Json, LogFilter, LogRecord, Result, Subscription};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;
use tokio::sync::mpsc;

use super::Server;
use super::body::SMALL_BYTES;
use super::failure::Failure;
use super::gauge::Charge;
use super::routes::{Context, Reply};
use super::tokens::Grant;

/// How many events are encoded before the client has asked for them.
const READ_AHEAD: usize = 8;

pub async fn follow(context: Context, mut filter: LogFilter) -> Result<Events> {
    let Context { call, server, grant, headers } = context;
    filter.project.clone_from(&call.named_project);
    if let Some(id) = headers.get("last-event-id").filter(|id| !id.is_empty()) {
        let position = id.to_str().ok().and_then(|id| id.parse::<u64>().ok());
        let position = position.ok_or_else(|| Error::invalid("Last-Event-ID is not a position"))?;
        filter.from = Some(position.saturating_add(1));
    }
    let records = call.subscribe(filter.clone())?;
    Ok(Events { records, engine: call.engine, filter, server, grant })
}

/// Records are read as the client takes them, so a slow one costs little memory.
pub struct Events {
    records: Subscription,
    engine: Engine,
    filter: LogFilter,
    server: Arc<Server>,
    grant: Grant,
}

/// An event, with its count among its token's unsent bytes.
type Unsent = (Result<Event, axum::Error>, Option<Charge>);

impl Events {
    async fn next(&mut self) -> Result<Option<Unsent>> {
        while let Some(record) = self.records.next().await? {
            let (position, json) = (record.position, Json::encode(&record)?);
            let size = json.as_str().len();
            if size <= SMALL_BYTES || self.grant.share.has_room_to_reply() {
                let event = Event::default().id(position.to_string()).data(json.as_str());
                return Ok(Some((Ok(event), Some(self.grant.share.unsent_bytes.charge(size)))));
            }
            // It is read again once there is room, since every stream may be waiting with one.
            drop((record, json));
            self.filter.from = Some(position);
            self.records = self.engine.subscribe(self.filter.clone())?;
            self.grant.share.room_to_reply().await;
        }
        Ok(None)
    }

    /// Runs on the token's own thread, until the records, the client, the token's rights or the
    /// server come to an end.
    async fn feed(mut self, client: mpsc::Sender<Unsent>) {
        let (server, grant) = (self.server.clone(), self.grant.clone());
        while let Ok(place) = client.reserve().await {
            let next = tokio::select! {
                biased;
                () = server.stopped() => return,
                () = client.closed() => return,
                error = grant.revoked() => Err(error),
                next = self.next() => next,
            };
            match next {
                Ok(Some(event)) => place.send(event),
                Ok(None) => return,
                Err(error) => {
                    let event = Event::default().event("error").json_data(Failure::from(error).1);
                    return place.send((event, None));
                }
            }
        }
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
        let (client, events) = mpsc::channel(READ_AHEAD);
        tokio::spawn(self.feed(client));
        // The next event is asked for once the one before has been sent.
        let events = stream::unfold((events, None::<Charge>), async |(mut events, sent)| {
            drop(sent);
            let (event, charge) = events.recv().await?;
            Some((event, (events, charge)))
        });
        Sse::new(events).keep_alive(KeepAlive::new()).into_response()
    }
}
