//! The way of a request: its token, its project, its body, its handler.

use std::sync::Arc;

use annal::{Error, ErrorCode, Result};
use axum::Router;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures_util::StreamExt;
use percent_encoding::percent_decode_str;
use tokio::time::timeout;

use super::failure::Failure;
use super::operation::{Call, Operation, Reach};
use super::tokens::Grant;
use super::{Server, fields};

pub const BODY_BYTES: usize = 16 << 20;

type Query = Vec<(String, String)>;

pub fn router(operations: Vec<Operation>, server: &Arc<Server>) -> Router {
    operations.into_iter().fold(Router::new(), |router, operation| {
        let method = MethodFilter::try_from(operation.method.clone()).expect("a usual method");
        let (path, operation, server) =
            (operation.path.clone(), Arc::new(operation), server.clone());
        let handler = move |request| async move {
            let response = answer(&operation, &server, request).await.into_response();
            server.requests.count(&operation.id, response.status());
            response
        };
        router.route(&path, on(method, handler))
    })
}

async fn answer(
    operation: &Operation,
    server: &Arc<Server>,
    request: Request,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let grant = match operation.reach {
        Reach::Public => &Grant { name: "public".into(), project: None, read_only: true },
        _ => server.tokens.grant(&parts.headers)?,
    };
    let (mut call, query) = call(server, grant, &parts)?;
    check_rights(operation, &call)?;
    if let Some(key) = parts.headers.get("idempotency-key").filter(|_| operation.writes()) {
        let key = str::from_utf8(key.as_bytes())
            .map_err(|_| Error::invalid("the idempotency key is not UTF-8"))?;
        call.engine = call.with_idempotency_key(key);
    }
    let path = RawPathParams::from_request_parts(&mut parts, &()).await.map_err(Error::invalid)?;
    let path = path.iter().map(|(name, text)| (name.into(), text.into())).collect();
    let mut body = read_body(body, server).await?;
    if operation.takes_file {
        call.file = std::mem::take(&mut body);
    }
    let request = operation.fields.gather(path, query, &body)?;
    drop(body);
    Ok(in_time(server, (operation.handler)(call, request)).await??)
}

/// The engine as a token may use it, in the project that the query chooses, and the rest of the
/// query.
pub fn call(server: &Arc<Server>, grant: &Grant, parts: &Parts) -> Result<(Call, Query)> {
    let mut query = parse_query(parts.uri.query().unwrap_or_default())?;
    let named_project = take(&mut query, "project")?;
    let no_project = take(&mut query, "no_project")?
        .map_or(Ok(false), |text| fields::boolean(&text).map_err(|it| it.at("no_project")))?;

    // The workspace's files are its own project's, so they are closed to any other's token.
    // Every token could read what was made of them in no project.
    let home = server.engine.project();
    let has_workspace = (grant.project.is_none() || grant.project.as_deref() == home)
        && (!no_project || home.is_none());
    let engine = server.engine.as_caller(grant.caller());
    let engine = if has_workspace { engine } else { engine.without_workspace() };
    let engine = match (&named_project, no_project) {
        (None, false) => engine,
        (None, true) => engine.without_project(),
        (Some(project), false) => engine.in_project(project),
        (Some(_), true) => return Err(Error::invalid("no_project cannot be used with project")),
    };
    engine.check_project()?;
    let (server, grant, headers) = (server.clone(), grant.clone(), parts.headers.clone());
    let file = Bytes::new();
    Ok((Call { engine, server, grant, named_project, has_workspace, headers, file }, query))
}

/// The library enforces the token's limits. This refuses early, before a body is read.
fn check_rights(operation: &Operation, call: &Call) -> Result<()> {
    if call.grant.read_only && operation.writes() && !operation.has_dry_run {
        return Err(forbidden("this token may only read"));
    }
    match operation.reach {
        Reach::Workspace => check_workspace(call),
        Reach::Store if call.grant.project.is_some() => {
            Err(forbidden("this token is bound to a project, and the route covers the whole store"))
        }
        _ => Ok(()),
    }
}

pub fn check_workspace(call: &Call) -> Result<()> {
    match call.has_workspace {
        true => Ok(()),
        false => Err(forbidden("the server's workspace belongs to another project")),
    }
}

fn forbidden(message: &str) -> Error {
    Error::new(ErrorCode::Forbidden, message).with_hint("`GET /v1/token` shows what it may do")
}

/// Bytes that are not UTF-8 are refused, where a form's decoder would replace them.
fn parse_query(query: &str) -> Result<Query> {
    let decode = |text: &str| {
        let text = text.replace('+', " ");
        let decoded = percent_decode_str(&text).decode_utf8();
        decoded.map(String::from).map_err(|_| Error::invalid("the query is not UTF-8"))
    };
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    pairs
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        .map(|(name, value)| Ok((decode(name)?, decode(value)?)))
        .collect()
}

fn take(query: &mut Query, name: &str) -> Result<Option<String>> {
    let mut values = query.extract_if(.., |(own, _)| own == name).map(|(_, value)| value);
    match (values.next(), values.next()) {
        (value, None) => Ok(value),
        _ => Err(fields::repeated().at(name)),
    }
}

pub async fn read_body(body: Body, server: &Server) -> Result<Bytes, Failure> {
    let read = async {
        let (declared, mut bytes) = (body.size_hint().lower(), Vec::new());
        let mut chunks = body.into_data_stream();
        while declared.max(bytes.len() as u64) <= BODY_BYTES as u64 {
            let Some(chunk) = chunks.next().await else { return Ok(bytes.into()) };
            let cut = |error| Error::invalid(format!("the body could not be read: {error}"));
            bytes.extend_from_slice(&chunk.map_err(cut)?);
        }
        let message = format!("the body is over the limit of {} MiB", BODY_BYTES >> 20);
        Err(Error::new(ErrorCode::LimitExceeded, message).into())
    };
    timeout(server.timeout, read).await.map_err(|_| {
        let message = format!("the body did not arrive within {:?}", server.timeout);
        let error =
            Error::new(ErrorCode::Timeout, message).with_hint("nothing was written; send it again");
        Failure(StatusCode::REQUEST_TIMEOUT, error)
    })?
}

pub async fn in_time<T>(server: &Server, work: impl Future<Output = T>) -> Result<T> {
    timeout(server.timeout, work).await.map_err(|_| {
        Error::new(ErrorCode::Timeout, format!("the request took over {:?}", server.timeout))
            .with_hint("ask for less, or raise --timeout; a write may still have been made, so repeat it with the same Idempotency-Key")
    })
}
