//! The routes under `/gateway`, whose clients are the SDKs of providers.

use std::sync::Arc;

use annal::gateway::{self, Incoming, Outgoing, Refusal};
use annal::{Error, ErrorCode};
use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::json;

use super::failure::Failure;
use super::share::{Admitted, Demand};
use super::{Server, body, dispatch, tokens};

pub const ROUTE: &str = "/gateway/{provider}/v1/{*route}";

pub async fn answer(State(server): State<Arc<Server>>, request: Request) -> Response {
    let response = forward(&server, request).await.into_response();
    server.requests.count("gateway", response.status());
    response
}

async fn forward(server: &Server, request: Request) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    // An Anthropic client may send one key in each header, and either may be the token.
    let keys = Vec::from_iter(tokens::keys(&parts.headers));
    let tokens = &server.settings.tokens;
    let token =
        keys.iter().find(|key| tokens.grant_of(Some(key)).is_ok()).or(keys.first()).copied();
    let (grant, token) = (tokens.grant_of(token)?, token.unwrap_or_default().to_owned());
    let (call, query) = dispatch::call(server, &grant, &parts)?;
    let path = RawPathParams::from_request_parts(&mut parts, &()).await.map_err(Error::invalid)?;
    let mut path = path.iter().map(|(_, text)| text.to_owned());
    let mut admitted =
        Admitted::wait(server, &grant.share, Demand::Large(gateway::CALL_BYTES), &parts).await?;
    let body = body::receive(body, server, &mut admitted).await?;
    grant.check_not_revoked()?;
    let incoming = Incoming {
        provider: path.next().unwrap_or_default(),
        route: path.next().unwrap_or_default(),
        method: parts.method,
        query,
        headers: parts.headers,
        body,
        token,
        body_room: Box::new(admitted.take_permits()),
    };
    let Outgoing { status, headers, body } = match admitted.hand_over(&call).forward(incoming).await
    {
        Ok(outgoing) => outgoing,
        Err(Refusal { error, retry_after: None }) => return Err(error.into()),
        Err(Refusal { error, retry_after: Some(wait) }) => {
            let mut response = Failure(StatusCode::TOO_MANY_REQUESTS, error).into_response();
            response.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs() + 1).into());
            return Ok(response);
        }
    };
    let mut response = Response::new(match body {
        gateway::Body::Whole(bytes) => bytes.into(),
        gateway::Body::Stream(mut pieces) => {
            Body::from_stream(stream::poll_fn(move |cx| pieces.poll_recv(cx)))
        }
    });
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(body::send(response, admitted))
}

/// Gives annal's own errors the shape of the client's API, wherever on the way they arose.
pub async fn shape_errors(request: Request, next: Next) -> Response {
    let path = request.uri().path();
    if !path.starts_with("/gateway/") {
        return next.run(request).await;
    }
    let is_anthropic =
        path.contains("/v1/messages") || request.headers().contains_key("anthropic-version");
    let mut response = next.run(request).await;
    let Some(error) = response.extensions_mut().remove::<Error>() else { return response };
    let kind = match response.status().as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 if is_anthropic => "request_too_large",
        429 => "rate_limit_error",
        503 if is_anthropic => "overloaded_error",
        500.. if is_anthropic => "api_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    };
    let message = format!("annal: {error}; {}", error.hint());
    let body = match is_anthropic {
        true => json!({"type": "error", "error": {"type": kind, "message": message}}),
        false => {
            json!({"error": {"message": message, "type": kind, "param": null, "code": error.code()}})
        }
    };
    if error.code() == ErrorCode::CannotFit {
        *response.status_mut() = StatusCode::BAD_REQUEST;
    }
    // SDKs would repeat a 500, which the store would only refuse again.
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
        response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response.headers_mut().remove(header::CONTENT_LENGTH);
    response.map(|_| body.to_string().into())
}
