//! The headers with which a client reads its own writes, whichever node it asks.

use std::sync::Arc;

use annal::{Error, Result};
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Server;
use super::dispatch::in_time;
use super::failure::Failure;

pub const MIN_POSITION: &str = "annal-min-position";
pub const POSITION: &str = "annal-position";
pub const LAG: &str = "annal-lag-ms";

/// Waits until the store has what a request demands, and says how recent a replica's reply is. A
/// request without a token can neither learn that nor make the server ask its upstream.
pub async fn keep(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    if server.settings.tokens.grant(request.headers()).is_err() {
        return next.run(request).await;
    }
    let wanted = request.headers().get(MIN_POSITION).cloned();
    let mut response = match reach(&server, wanted).await {
        Ok(()) => next.run(request).await,
        Err(error) => Failure::from(error).into_response(),
    };
    if let Some(freshness) = server.engine.freshness() {
        response.headers_mut().insert(POSITION, freshness.position.into());
        response.headers_mut().insert(LAG, freshness.lag_ms.into());
    }
    response
}

async fn reach(server: &Server, wanted: Option<HeaderValue>) -> Result<()> {
    let Some(wanted) = wanted else { return Ok(()) };
    let wanted = String::from_utf8_lossy(wanted.as_bytes()).parse();
    let wanted = wanted.map_err(|error: Error| error.at(MIN_POSITION))?;
    in_time(server, server.engine.catch_up(wanted)).await?.map(drop)
}
