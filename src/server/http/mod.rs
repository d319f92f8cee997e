//! The engine over HTTP.

mod access_log;
mod body;
mod connections;
mod dispatch;
mod events;
mod failure;
mod freshness;
mod gateway;
mod gauge;
mod hangup;
mod key;
mod latency;
mod mcp;
mod metrics;
mod openapi;
mod origin;
mod request;
mod routes;
mod share;
mod slots;
mod socket;
mod token_file;
mod tokens;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use annal::{Engine, Workspace};
use axum::routing::any;
use axum::{Router, middleware};
use tokio::sync::watch;

use super::inspector;
use super::mcp::ToolSet;
pub use connections::accept;
pub use hangup::Hangups;
pub use origin::host_name;
use slots::Connections;
pub use token_file::TokenFile;
pub use tokens::{ActiveTokens, Grant, Tokens};

pub struct Settings {
    pub workspace: Workspace,
    pub tokens: ActiveTokens,
    /// The names that it answers to, besides its addresses.
    pub hosts: Vec<String>,
    /// For a request, a silent client and the shutdown.
    pub timeout: Duration,
    pub max_connections: u16,
}

/// What all requests share.
pub struct Server {
    /// In the server's project, with every right.
    engine: Engine,
    /// That of the settings, less the file of tokens.
    workspace: watch::Sender<Workspace>,
    settings: Settings,
    pub connections: Connections,
    pools: share::Pools,
    /// That of all requests that need no token.
    public: Grant,
    requests: metrics::Requests,
    latencies: latency::Latencies,
    stopping: watch::Sender<bool>,
    document: serde_json::Value,
}

impl Server {
    /// A server, and the router to [`accept`] its connections with.
    pub fn new(engine: Engine, tools: ToolSet, settings: Settings) -> (Arc<Self>, Router) {
        let routes = routes::all();
        let server = Arc::new(Self {
            engine,
            workspace: watch::Sender::new(settings.workspace.clone()),
            connections: Connections::new(settings.max_connections.into()),
            settings,
            pools: share::Pools::default(),
            public: Grant::new("public", true),
            requests: metrics::Requests::default(),
            latencies: latency::Latencies::default(),
            stopping: watch::Sender::new(false),
            document: openapi::document(&routes),
        });
        let router = dispatch::router(routes, &server)
            .route("/mcp", mcp::route(&server, tools))
            .route(gateway::ROUTE, any(gateway::answer).with_state(server.clone()))
            .layer(middleware::from_fn_with_state(server.clone(), freshness::keep))
            .merge(inspector::routes())
            .fallback(failure::no_route)
            .method_not_allowed_fallback(failure::no_method)
            .layer(middleware::from_fn_with_state(server.clone(), origin::check))
            .layer(middleware::from_fn(gateway::shape_errors))
            .layer(middleware::from_fn_with_state(server.clone(), access_log::record));
        (server, router)
    }

    /// Keeps requests from the file that this path leads to now.
    pub fn hide_file(&self, path: &Path) {
        self.workspace.send_replace(self.settings.workspace.clone().without_file(path));
    }

    /// Ends the event streams, and says whether the requests that had begun finished in time.
    pub async fn stop(&self) -> bool {
        self.stopping.send_replace(true);
        tokio::time::timeout(self.settings.timeout, self.connections.all_closed()).await.is_ok()
    }

    /// Waits for the signal to stop.
    async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|stopping| *stopping).await;
    }
}
