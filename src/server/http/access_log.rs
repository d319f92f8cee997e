//! Each request's id, its line in the log, and its time in the metrics.
//!
//! A log cannot be erased, so a line has nothing of the path or the query, where ids travel. The
//! only text in it that a client chooses is the request's id, from a few harmless characters.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;
use uuid::Uuid;

use super::{Server, tokens};

pub const REQUEST_ID: &str = "x-request-id";
const MAX_ID_BYTES: usize = 64;
/// What nginx logs for a client that left before its reply.
const CLIENT_LEFT: u16 = 499;

/// It is logged when it is dropped, which also happens to a request whose client hangs up.
struct Line {
    server: Arc<Server>,
    id: String,
    caller: Option<String>,
    method: &'static str,
    route: String,
    status: u16,
    started: Instant,
}

impl Drop for Line {
    fn drop(&mut self) {
        let duration = self.started.elapsed();
        self.server.latencies.record(&self.route, self.method, duration);
        // A `str` is logged in quotes, with its control characters spelled out.
        tracing::info!(
            request_id = self.id.as_str(),
            caller = self.caller.as_deref(),
            method = self.method,
            route = self.route.as_str(),
            status = self.status,
            duration_ms = duration.as_micros() as f64 / 1e3,
            "answered"
        );
    }
}

pub async fn record(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let token = tokens::keys(request.headers()).next();
    let mut line = Line {
        started: Instant::now(),
        id: request_id(request.headers()),
        caller: server.settings.tokens.grant_of(token).ok().map(|grant| grant.name),
        method: method_name(request.method()),
        route: route_pattern(&request).into(),
        status: CLIENT_LEFT,
        server,
    };
    // At this level a failure's own line has the id, even where only errors are logged.
    let span = tracing::error_span!("request", request_id = line.id.as_str());
    let mut response = next.run(request).instrument(span).await;
    line.status = response.status().as_u16();
    if let Ok(id) = HeaderValue::from_str(&line.id) {
        // Through the gateway, a provider's own id is the one that its support asks for.
        response.headers_mut().entry(REQUEST_ID).or_insert(id);
    }
    response
}

/// The one that a client or a proxy gave, if it is fit for a log, and else a new one.
fn request_id(headers: &HeaderMap) -> String {
    let is_fit = |id: &&str| {
        (1..=MAX_ID_BYTES).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let given = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).filter(is_fit);
    given.map_or_else(|| Uuid::now_v7().to_string(), String::from)
}

/// A client can make up methods, each of which would be a new series in the metrics.
fn method_name(method: &Method) -> &'static str {
    let usual = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
    usual.into_iter().find(|name| *name == method.as_str()).unwrap_or("OTHER")
}

fn route_pattern(request: &Request) -> &str {
    match request.extensions().get::<MatchedPath>().map(MatchedPath::as_str) {
        Some(pattern) if pattern.starts_with("/assets/") => "/assets/{file}",
        Some(pattern) => pattern,
        None => "unmatched",
    }
}
