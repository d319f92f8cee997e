//! MCP at `/mcp`.

use std::sync::Arc;

use annal::Error;
use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::failure::Failure;
use super::share::{Admitted, Demand};
use super::{Server, body, dispatch};
use crate::server::mcp::{self, ToolSet};

pub fn route(server: &Arc<Server>, tools: ToolSet) -> MethodRouter {
    let server = server.clone();
    any(move |request| async move {
        let response = answer(&server, tools, request).await.into_response();
        server.requests.count("mcp", response.status());
        response
    })
}

/// There are no MCP sessions, so every request has the rights of its own token and no other's.
async fn answer(
    server: &Arc<Server>,
    tools: ToolSet,
    request: Request,
) -> Result<Response, Failure> {
    let (parts, body) = request.into_parts();
    let grant = &server.settings.tokens.grant(&parts.headers)?;
    let (call, query) = dispatch::call(server, grant, &parts)?;
    if let Some((name, _)) = query.first() {
        let error = Error::invalid(format!("unknown parameter: {name}"));
        return Err(error.with_hint("the parameters are project, no_project, user_id").into());
    }
    let mut admitted = Admitted::wait(server, &grant.share, Demand::Ordinary, &parts).await?;
    let body = body::receive(body, server, &mut admitted).await?;
    grant.check_not_revoked()?;
    let engine = admitted.hand_over(&call);
    let handler = mcp::Server::new(engine, tools, grant.read_only).logged_as(&grant.name);
    // Host and Origin have been checked, as for every route.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body::BODY_BYTES);
    let sessions = Arc::new(NeverSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
    let request = Request::from_parts(parts, Body::from(body));
    let work = async move { service.handle(request).await.into_response() };
    let response = dispatch::in_time(server, grant.share.worker.run(work)).await??;
    Ok(body::send(response, admitted))
}
