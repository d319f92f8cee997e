//! The way of a request: its token, its project, its share, its body, its handler.

use std::sync::Arc;

use annal::hint::{FrontEnd, Hint};
use annal::operations::{Call, Reach, Signature, USER_ID};
use annal::{Error, ErrorCode, Json, Result};
use axum::Router;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use tokio::time::timeout;

use super::failure::Failure;
use super::request::{self, Query, parse_query, take};
use super::routes::{Context, Route};
use super::share::{Admitted, UNREAD, too_many};
use super::tokens::Grant;
use super::{Server, body, key};

pub fn router(routes: Vec<Route>, server: &Arc<Server>) -> Router {
    routes.into_iter().fold(Router::new(), |router, route| {
        let Signature { name, method, path, .. } = route.signature;
        let method = method.parse::<Method>().ok().and_then(|it| MethodFilter::try_from(it).ok());
        let (route, server) = (Arc::new(route), server.clone());
        let handler = move |request: Request| async move {
            let front_end = front_end(request.headers());
            let response = (answer(&route, &server, request).await)
                .map_err(|Failure(status, error)| Failure(status, error.worded_for(front_end)))
                .into_response();
            server.requests.count(name, response.status());
            response
        };
        router.route(path, on(method.expect("a usual method"), handler))
    })
}

/// The Python package asks for hints that name its methods instead of routes.
fn front_end(headers: &HeaderMap) -> FrontEnd {
    match headers.get("x-annal-hints") {
        Some(value) if value == "python" => FrontEnd::Python,
        _ => FrontEnd::Http,
    }
}

async fn answer(
    route: &Arc<Route>,
    server: &Arc<Server>,
    request: Request,
) -> Result<Response, Failure> {
    let (signature, (mut parts, body)) = (&route.signature, request.into_parts());
    let grant = match signature.reach {
        Reach::Public => &server.public,
        _ => &server.settings.tokens.grant(&parts.headers)?,
    };
    let (mut call, query) = call(server, grant, &parts)?;
    check_rights(signature, grant, &call)?;
    if let Some(key) = parts.headers.get("idempotency-key").filter(|_| signature.writes()) {
        call.engine = key::keyed(&call, key)?;
    }
    let path = RawPathParams::from_request_parts(&mut parts, &()).await.map_err(Error::invalid)?;
    let path = path.iter().map(|(name, text)| (name.into(), Json::string(text))).collect();
    let mut admitted = Admitted::wait(server, &grant.share, route.demand(), &parts).await?;
    let mut body = body::receive(body, server, &mut admitted).await?;
    grant.check_not_revoked()?;
    call.engine = admitted.hand_over(&call);
    let mut context =
        Context { call, server: server.clone(), grant: grant.clone(), headers: parts.headers };
    let route = route.clone();
    let work = async move {
        // The handler lets go of its own handle before its reply is encoded.
        let _allowance = context.call.engine.clone();
        if route.signature.takes_file {
            context.call.file = std::mem::take(&mut body).into();
        }
        let request = request::gather(&route.signature.request, path, query, &body)?;
        drop(body);
        (route.handler)(context, request).await
    };
    let response = in_time(server, grant.share.worker.run(work)).await???;
    // Many reads may have begun while there was room. A write has to be told its result.
    let is_large_read = !signature.writes() && body::counted_size(&response).is_some();
    if is_large_read && !grant.share.has_room_to_reply() {
        return Err(too_many(UNREAD));
    }
    Ok(body::send(response, admitted))
}

/// The engine as a token may use it, in the project and for the user that the query chooses, and the rest of the
/// query.
pub fn call(server: &Server, grant: &Grant, parts: &Parts) -> Result<(Call, Query)> {
    let mut query = parse_query(parts.uri.query().unwrap_or_default())?;
    let named_project = take(&mut query, "project")?;
    let no_project = take(&mut query, "no_project")?
        .map_or(Ok(false), |text| request::boolean(&text).map_err(|it| it.at("no_project")))?;

    // The workspace's files are its own project's, so they are closed to any other's token.
    // Every token could read what was made of them in no project.
    let project_id = server.engine.project();
    let has_workspace = (grant.project.is_none() || grant.project.as_deref() == project_id)
        && (!no_project || project_id.is_none());
    let engine = server.engine.as_caller(grant.caller());
    let engine = match has_workspace {
        true => engine.in_workspace(server.workspace.borrow().clone()),
        false => engine.without_workspace(),
    };
    let engine = match (&named_project, no_project) {
        (None, false) => engine,
        (None, true) => engine.without_project(),
        (Some(project), false) => engine.in_project(project),
        (Some(_), true) => return Err(Error::invalid("no_project cannot be used with project")),
    };
    let user = take(&mut query, USER_ID)?;
    let engine = user.iter().try_fold(engine, |engine, user| engine.as_user(user))?;
    engine.check_project()?;
    // Served lines are logged in the request's project, where that project's tokens can read them.
    let is_own = project_id.is_some() && engine.project() == project_id;
    let engine = if is_own { engine } else { engine.with_code_on_request() };
    let workspace_refusal =
        (!has_workspace).then(|| forbidden("the server's workspace belongs to another project"));
    Ok((Call { named_project, workspace_refusal, ..Call::new(engine) }, query))
}

/// The library enforces the token's limits. This refuses early, before a body is read.
fn check_rights(signature: &Signature, grant: &Grant, call: &Call) -> Result<()> {
    // Whether a request is a dry run, and so a read, is the library's to judge.
    let writes = signature.writes() && signature.request.get("dry_run").is_none();
    if grant.read_only && writes {
        return Err(forbidden("this token may only read"));
    }
    match signature.reach {
        Reach::Workspace => call.check_workspace(),
        Reach::Store if grant.project.is_some() => {
            Err(forbidden("this token is bound to a project, and the route covers the whole store"))
        }
        _ if writes && signature.erases && !grant.may_erase => {
            Err(forbidden("this token may not erase").suggest(Hint::LacksErase))
        }
        _ => Ok(()),
    }
}

fn forbidden(message: &str) -> Error {
    Error::new(ErrorCode::Forbidden, message)
}

pub async fn in_time<T>(server: &Server, work: impl Future<Output = T>) -> Result<T> {
    timeout(server.settings.timeout, work).await.map_err(|_| {
        Error::new(ErrorCode::Timeout, format!("the request took over {:?}", server.settings.timeout))
            .with_hint("ask for less, or have the server's --timeout raised; a write may still have been made, so repeat it with the same Idempotency-Key")
    })
}
