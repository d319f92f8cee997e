//! The table of operations: what the engine offers to callers that speak JSON.
//!
//! A row declares an operation once: its name, its route, its summary, what a caller has to reach,
//! and a call of the [`Engine`], whose types are its request and its reply. The HTTP router, the
//! OpenAPI document and the manual's list of routes follow from the rows, and [`call`] runs one by
//! its name. Each area's rows stand below the methods that they call, in `engine/`.
//!
//! This is for annal's own front ends, and promises nothing to other crates.

mod fields;

use std::io::Cursor;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use crate::engine::parse_head;
use crate::{Engine, Error, ErrorCode, Import, Input, Json, Result};
pub use fields::{Field, Fields, Location, Members, disagree, other_spelling, repeated};

/// What rows are written with.
pub(crate) mod prelude {
    pub(crate) use super::{Id, ImportHow, ImportOptions, Nothing, Reach, table};
    pub(crate) use crate::*;
    pub(crate) use schemars::JsonSchema;
    pub(crate) use serde::{Deserialize, Serialize};
}

/// Every request can have this field, which names the end user that it is for.
pub const USER_ID: &str = "user_id";

/// Every operation.
pub fn all() -> &'static [Operation] {
    static ALL: LazyLock<Vec<Operation>> = LazyLock::new(crate::engine::operations);
    &ALL
}

fn find(name: &str, request: &Json) -> Result<(&'static Operation, Members)> {
    let operation = all().iter().find(|it| it.signature.name == name);
    let operation = operation
        .ok_or_else(|| Error::new(ErrorCode::NotFound, format!("there is no operation {name}")))?;
    Ok((operation, request.fields().map_err(|_| Error::invalid("the request is not an object"))?))
}

/// Runs the operation of this name. The request is a JSON object with all its fields.
pub async fn call(name: &str, call: Call, request: &Json) -> Result<Json> {
    let (operation, members) = find(name, request)?;
    operation.run(call, members).await
}

/// Reads a request as that operation would.
pub fn request<R: DeserializeOwned>(name: &str, request: &Json) -> Result<R> {
    let (operation, members) = find(name, request)?;
    operation.signature.request.decode(members)
}

/// Rows, in groups under their tags. A row is:
///
/// ```text
/// name, "METHOD /path", "Summary" .options() => |call, request| reply;
/// ```
///
/// The options are methods of [`Signature`], and most rows have none.
macro_rules! table {
    ($($tag:literal {$(
        $name:ident, $route:literal, $summary:literal $(.$option:ident($($value:expr),*))*
            => |$call:ident, $request:pat_param| $reply:expr;
    )*})*) => {
        pub(crate) fn rows() -> Vec<$crate::operations::Operation> {
            vec![$($($crate::operations::Operation::new(
                ($tag, stringify!($name), $route, $summary),
                |signature| signature$(.$option($($value),*))*,
                |$call, $request| async move { $reply },
            )),*),*]
        }
    };
}
pub(crate) use table;

/// What a caller has to reach.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// Nothing: anyone may call.
    Public,
    /// The project that the request is made in.
    Project,
    /// That project, and the files of the engine's workspace.
    Workspace,
    /// Every project.
    Store,
}

/// An operation's tag, name, route and summary.
pub type Heading = (&'static str, &'static str, &'static str, &'static str);

/// All that a caller is told about an operation.
#[derive(Clone)]
pub struct Signature {
    /// The group that it is listed in.
    pub tag: &'static str,
    pub name: &'static str,
    pub method: &'static str,
    /// Such as `/v1/memories/{id}`, where `id` is a field of the request.
    pub path: &'static str,
    pub summary: &'static str,
    pub reach: Reach,
    /// Whether it reads [`Call::file`].
    pub takes_file: bool,
    /// Whether it goes through a whole project or store. A server runs few of those at a time.
    pub is_survey: bool,
    /// Whether a caller needs the right to erase.
    pub erases: bool,
    /// The most bytes of its request, if that is more than a server usually takes.
    pub max_bytes: Option<usize>,
    pub request: Fields,
    pub reply: fn(&mut SchemaGenerator) -> Schema,
}

impl Signature {
    /// That of an operation within a project, whose request is `R`.
    pub fn new<R: JsonSchema>(heading: Heading, reply: fn(&mut SchemaGenerator) -> Schema) -> Self {
        let (tag, name, route, summary) = heading;
        let (method, path) = route.split_once(' ').expect("a route is a method and a path");
        let location =
            if matches!(method, "GET" | "DELETE") { Location::Query } else { Location::Body };
        let request = Fields::of::<R>(path, location);
        let reach = Reach::Project;
        Self {
            tag,
            name,
            method,
            path,
            summary,
            reach,
            takes_file: false,
            is_survey: false,
            erases: false,
            max_bytes: None,
            request,
            reply,
        }
    }

    pub fn reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    pub fn surveys(self) -> Self {
        Self { is_survey: true, ..self }
    }

    pub fn erases(self) -> Self {
        Self { erases: true, ..self }
    }

    pub fn takes_up_to(self, bytes: usize) -> Self {
        Self { max_bytes: Some(bytes), ..self }
    }

    pub fn writes(&self) -> bool {
        self.method != "GET"
    }
}

type Running = Pin<Box<dyn Future<Output = Result<Json>> + Send>>;
type Start = dyn Fn(Call, &Fields, Members) -> Result<Running> + Send + Sync;

/// One row of the table.
pub struct Operation {
    pub signature: Signature,
    start: Box<Start>,
}

impl Operation {
    pub(crate) fn new<R, T, F>(
        heading: Heading,
        options: fn(Signature) -> Signature,
        handler: fn(Call, R) -> F,
    ) -> Self
    where
        R: DeserializeOwned + JsonSchema + 'static,
        T: Serialize + JsonSchema,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        Self {
            signature: options(Signature::new::<R>(heading, SchemaGenerator::subschema_for::<T>)),
            start: Box::new(move |call, fields, members| {
                let reply = handler(call, fields.decode(members)?);
                Ok(Box::pin(async move { Ok(Json::encode(&reply.await?)?) }))
            }),
        }
    }

    /// Checks the request against the signature, and answers it.
    pub async fn run(&self, mut call: Call, mut request: Members) -> Result<Json> {
        for (_, user) in request.extract_if(.., |(name, _)| name == USER_ID) {
            let user = user.decode::<Option<String>>();
            let user = user.map_err(|_| Error::invalid("expected a string").at(USER_ID))?;
            call.engine = user.iter().try_fold(call.engine, |engine, it| engine.as_user(it))?;
        }
        (self.start)(call, &self.signature.request, request)?.await
    }
}

/// What an operation works with. It stands for the engine, whose caller's rights apply.
pub struct Call {
    pub engine: Engine,
    /// The bytes of the file, for an operation that takes one.
    pub file: Arc<[u8]>,
    /// The project that the request itself names. The log is narrowed to it.
    pub named_project: Option<String>,
    /// Why the caller may not use the workspace, if it has been withheld.
    pub workspace_refusal: Option<Error>,
}

impl Call {
    pub fn new(engine: Engine) -> Self {
        Self { engine, file: Arc::default(), named_project: None, workspace_refusal: None }
    }

    pub fn check_workspace(&self) -> Result<()> {
        self.workspace_refusal.clone().map_or(Ok(()), Err)
    }

    /// For what covers the whole store, unless the request names a project or is confined to one.
    pub(crate) fn as_named(&self) -> Engine {
        match self.named_project.is_some() || self.engine.is_confined() {
            true => self.engine.clone(),
            false => self.engine.without_project(),
        }
    }

    /// A stream, so that an import never reads a path.
    pub(crate) fn input(&self) -> Input {
        Input::stream("the body", Cursor::new(self.file.clone()))
    }

    pub(crate) fn import(&self, options: ImportOptions) -> Import {
        Import::new(self.input()).allow_secrets(options.allow_secrets)
    }
}

impl Deref for Call {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Id {
    /// Its id.
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ImportOptions {
    /// Import text even if it holds what looks like a credential.
    #[serde(default)]
    pub allow_secrets: bool,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ImportHow {
    /// What the file is. By default its content tells.
    format: Option<crate::ImportFormat>,
    /// Say what would be stored and passed over, and write nothing.
    #[serde(default)]
    dry_run: bool,
    /// Pass over the items that have errors, and import the rest.
    #[serde(default)]
    skip_invalid: bool,
}

impl From<ImportHow> for crate::ImportSettings {
    fn from(ImportHow { format, dry_run, skip_invalid }: ImportHow) -> Self {
        Self { format, dry_run, skip_invalid, ..Self::default() }
    }
}
