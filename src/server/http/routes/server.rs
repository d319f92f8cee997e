//! The server itself.

use annal::{Error, ErrorCode, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::Nothing;
use crate::server::http::metrics;
use crate::server::http::operation::{Call, Operation, Reach, operation};

/// What a token may do.
#[derive(Serialize, JsonSchema)]
struct Rights {
    /// What its writes are logged under.
    name: String,
    /// Whether it is refused every write.
    read_only: bool,
    /// The only project that it reaches.
    bound_to: Option<String>,
    /// The project that this request was made in.
    project: Option<String>,
    /// The server's folder, if the token may use it.
    workspace: Option<String>,
    /// The server's release.
    version: &'static str,
}

/// The store can be read, and has not diverged from an upstream.
#[derive(Serialize, JsonSchema)]
struct Health {
    /// Always true, since a failure is an error.
    ok: bool,
}

pub fn operations() -> Vec<Operation> {
    vec![
        operation(
            "GET /v1/token",
            "get_rights",
            "Get what the token may do",
            async |call, Nothing {}| Ok(rights(call)),
        ),
        operation(
            "GET /v1/upstream",
            "get_upstream",
            "Get how the store stands to its upstream",
            async |call, Nothing {}| call.upstream_status().await,
        )
        .reach(Reach::Store),
        operation(
            "GET /metrics",
            "get_metrics",
            "Get metrics for Prometheus",
            async |call, Nothing {}| metrics::expose(&call).await,
        )
        .reach(Reach::Store),
        operation(
            "GET /healthz",
            "check_health",
            "Check that the store can be read",
            async |call, Nothing {}| health(&call).await,
        )
        .reach(Reach::Public),
        operation(
            "GET /openapi.json",
            "get_openapi",
            "Get this document",
            async |call, Nothing {}| Ok(call.server.document.clone()),
        )
        .reach(Reach::Public),
    ]
}

/// A replica whose upstream is down is healthy, since it recovers by itself. Anyone may ask, so the
/// failure does not say where the upstream is.
async fn health(call: &Call) -> Result<Health> {
    match call.upstream_status().await?.failure.map(|failure| failure.code()) {
        Some(code @ (ErrorCode::Diverged | ErrorCode::WrongUpstream)) => {
            Err(Error::new(code, "this replica has stopped following its upstream")
                .with_hint("`GET /v1/upstream` says why"))
        }
        _ => Ok(Health { ok: true }),
    }
}

fn rights(call: Call) -> Rights {
    Rights {
        project: call.project().map(String::from),
        workspace: call.has_workspace.then(|| call.server.workspace.to_string_lossy().into()),
        name: call.grant.name,
        read_only: call.grant.read_only,
        bound_to: call.grant.project,
        version: env!("CARGO_PKG_VERSION"),
    }
}
