//! One row of the table that gives both the router and the OpenAPI document.

use std::ops::Deref;
use std::sync::Arc;

use annal::{Engine, Json, Result};
use axum::body::Bytes;
use axum::http::{HeaderMap, Method};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Server;
use super::fields::{self, Fields, Place};
use super::tokens::Grant;

/// What a handler works with. It stands for the engine as the token may use it.
pub struct Call {
    pub engine: Engine,
    pub server: Arc<Server>,
    pub grant: Grant,
    /// The project that the request itself names.
    pub named_project: Option<String>,
    pub has_workspace: bool,
    pub headers: HeaderMap,
    /// The body, if the operation takes a file.
    pub file: Bytes,
}

impl Deref for Call {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

pub trait Reply {
    /// Its OpenAPI `content`.
    fn content(schemas: &mut SchemaGenerator) -> Value;
    fn respond(self) -> Response;
}

impl<T: Serialize + JsonSchema> Reply for T {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        json!({"application/json": {"schema": schemas.subschema_for::<T>()}})
    }

    fn respond(self) -> Response {
        axum::Json(self).into_response()
    }
}

/// What a token has to reach.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// No token is needed.
    Public,
    Project,
    Workspace,
    Store,
}

type Handler = dyn Fn(Call, Json) -> BoxFuture<'static, Result<Response>> + Send + Sync;

pub struct Operation {
    pub method: Method,
    pub path: String,
    pub id: String,
    pub summary: &'static str,
    pub tag: &'static str,
    pub reach: Reach,
    pub takes_file: bool,
    /// Whether `dry_run` makes it a read, which is the library's to judge.
    pub has_dry_run: bool,
    pub fields: Fields,
    pub content: fn(&mut SchemaGenerator) -> Value,
    pub handler: Box<Handler>,
}

/// An operation at a route such as `GET /v1/memories/{id}`. The handler's request is filled from
/// the path, and from the query or the body.
pub fn operation<R, T, F>(
    route: &str,
    id: &str,
    summary: &'static str,
    handler: impl Fn(Call, R) -> F + Send + Sync + 'static,
) -> Operation
where
    R: DeserializeOwned + JsonSchema,
    T: Reply,
    F: Future<Output = Result<T>> + Send + 'static,
{
    let (method, path) = route.split_once(' ').expect("a route is a method and a path");
    let method: Method = method.parse().expect("a route starts with a method");
    let place = match method {
        Method::GET | Method::DELETE => Place::Query,
        _ => Place::Body,
    };
    let fields = Fields::of::<R>(path, place);
    let has_dry_run = fields.iter().any(|(name, _)| name == "dry_run");
    Operation {
        method,
        path: path.into(),
        id: id.into(),
        summary,
        tag: "",
        reach: Reach::Project,
        takes_file: false,
        has_dry_run,
        fields,
        content: T::content,
        handler: Box::new(move |call, request| {
            let reply = fields::decode(&request).map(|request| handler(call, request));
            Box::pin(async move { Ok(reply?.await?.respond()) })
        }),
    }
}

impl Operation {
    pub fn reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// Fields that the library would default to empty, and that a caller has to give.
    pub fn requires(mut self, names: &[&str]) -> Self {
        names.iter().for_each(|name| self.fields.require(name));
        self
    }

    /// Sets a field that the route implies, so that a caller cannot.
    pub fn fixes(mut self, name: &str, value: &str) -> Self {
        self.fields.fix(name, value);
        self
    }

    /// The body is a file, and the fields are in the query.
    pub fn takes_file(mut self) -> Self {
        self.fields.move_to_query();
        Self { takes_file: true, ..self }
    }

    pub fn writes(&self) -> bool {
        self.method != Method::GET
    }
}
