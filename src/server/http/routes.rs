//! The routes: the library's table of operations, and the few that are about the server itself.

use std::sync::Arc;

use annal::operations::{self, Call, Heading, Members, Nothing, Operation, Reach, Signature};
use annal::{Error, ErrorCode, Result};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::share::Demand;
use super::tokens::Grant;
use super::{Server, events, metrics};

pub const JSON: &str = "application/json";

#[rustfmt::skip]
pub fn all() -> Vec<Route> {
    use Reach::{Project, Public, Store};
    let follow = "Follow the log, from `from` or after the `Last-Event-ID` header";
    let own = [
        own(("log", "follow_log", "GET /v1/events", follow), Project, events::follow),
        own(("server", "get_rights", "GET /v1/token", "Get what the token may do"), Project, rights),
        own(("server", "get_metrics", "GET /metrics", "Get metrics for Prometheus"), Store, metrics::expose),
        own(("server", "check_health", "GET /healthz", "Check that the store can be read"), Public, health),
        own(("server", "get_openapi", "GET /openapi.json", "Get this document"), Public, document),
    ];
    operations::all().iter().map(Route::from).chain(own).collect()
}

/// What a handler works with.
pub struct Context {
    /// The engine as the token may use it.
    pub call: Call,
    pub server: Arc<Server>,
    pub grant: Grant,
    pub headers: HeaderMap,
}

type Handler = dyn Fn(Context, Members) -> BoxFuture<'static, Result<Response>> + Send + Sync;

pub struct Route {
    pub signature: Signature,
    /// That of the reply.
    pub media_type: &'static str,
    pub handler: Box<Handler>,
}

impl Route {
    pub fn demand(&self) -> Demand {
        match &self.signature {
            Signature { reach: Reach::Public, .. } => Demand::Public,
            Signature { is_survey: true, .. } => Demand::Survey,
            Signature { max_bytes: Some(bytes), .. } => Demand::Large(*bytes),
            _ if self.media_type == events::Events::MEDIA_TYPE => Demand::Stream,
            _ => Demand::Ordinary,
        }
    }
}

impl From<&'static Operation> for Route {
    fn from(operation: &'static Operation) -> Self {
        let handler: Box<Handler> = Box::new(move |context, request| {
            Box::pin(async move {
                let reply = operation.run(context.call, request).await?;
                Ok(([(header::CONTENT_TYPE, JSON)], reply.as_str().to_owned()).into_response())
            })
        });
        Self { signature: operation.signature.clone(), media_type: JSON, handler }
    }
}

/// What a route of the server's own answers with.
pub trait Reply {
    const MEDIA_TYPE: &str;
    fn schema(schemas: &mut SchemaGenerator) -> Schema;
    fn respond(self) -> Response;
}

impl<T: Serialize + JsonSchema> Reply for T {
    const MEDIA_TYPE: &str = JSON;

    fn schema(schemas: &mut SchemaGenerator) -> Schema {
        schemas.subschema_for::<T>()
    }

    fn respond(self) -> Response {
        axum::Json(self).into_response()
    }
}

fn own<R, T, F>(heading: Heading, reach: Reach, handler: fn(Context, R) -> F) -> Route
where
    R: DeserializeOwned + JsonSchema + 'static,
    T: Reply,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let signature = Signature::new::<R>(heading, T::schema).reach(reach);
    let fields = signature.request.clone();
    let handler: Box<Handler> = Box::new(move |context, request| {
        let reply = fields.decode(request).map(|request| handler(context, request));
        Box::pin(async move { Ok(reply?.await?.respond()) })
    });
    Route { signature, media_type: T::MEDIA_TYPE, handler }
}

/// What a token may do.
#[derive(Serialize, JsonSchema)]
struct Rights {
    /// What its writes are logged under.
    name: String,
    /// Whether it is refused every write.
    read_only: bool,
    /// The only project that it reaches.
    bound_to: Option<String>,
    /// The only end user that it is for.
    bound_to_user: Option<String>,
    /// Whether it may erase what it can write.
    erase: bool,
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

/// A replica whose upstream is down is healthy, since it recovers by itself. Anyone may ask, so the
/// failure does not say where the store or the upstream is.
async fn health(Context { call, .. }: Context, _: Nothing) -> Result<Health> {
    let status = call.upstream_status().await.map_err(|error| {
        Error::new(error.code(), "the store cannot be used").with_hint("`GET /v1/doctor` says why")
    });
    match status?.failure.map(|failure| failure.code()) {
        Some(code @ (ErrorCode::Diverged | ErrorCode::WrongUpstream)) => {
            Err(Error::new(code, "this replica has stopped following its upstream")
                .with_hint("`GET /v1/upstream` says why"))
        }
        _ => Ok(Health { ok: true }),
    }
}

async fn rights(Context { call, server, grant, .. }: Context, _: Nothing) -> Result<Rights> {
    Ok(Rights {
        project: call.project().map(String::from),
        workspace: call
            .check_workspace()
            .ok()
            .map(|()| server.settings.workspace.root().to_string_lossy().into()),
        name: grant.name,
        read_only: grant.read_only,
        bound_to: grant.project,
        bound_to_user: grant.user,
        erase: grant.may_erase,
        version: env!("CARGO_PKG_VERSION"),
    })
}

async fn document(context: Context, _: Nothing) -> Result<serde_json::Value> {
    Ok(context.server.document.clone())
}
