//! The OpenAPI document, from the table of operations and their types.

use annal::Error;
use annal::operations::{Field, Location, Reach, Signature, USER_ID};
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::access_log::REQUEST_ID;
use super::failure::STATUSES;
use super::freshness::{LAG, MIN_POSITION, POSITION};
use super::routes::{JSON, Route};

pub fn document(routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut schemas =
        settings.with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    let mut paths = json!({});
    for route in routes {
        let Signature { path, method, .. } = route.signature;
        paths[path][method.to_lowercase()] = describe(route, &mut schemas);
    }
    let failure = |(status, meaning): &(u16, &str)| {
        (
            status.to_string(),
            json!({"description": meaning, "content": {JSON: {"schema": schemas.subschema_for::<Error>()}}}),
        )
    };
    let responses: Map<_, _> = STATUSES.iter().map(failure).collect();
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "annal",
            "version": env!("CARGO_PKG_VERSION"),
            "description": env!("CARGO_PKG_DESCRIPTION"),
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": shared_parameters(),
            "headers": {
                "position": {"schema": {"type": "integer"}, "description": "On a replica: the reply has seen no later record."},
                "lag": {"schema": {"type": "integer"}, "description": "On a replica: it has every record that is older than this many milliseconds."},
                "request_id": {"schema": {"type": "string"}, "description": "The request's id in the server's log."},
            },
            "responses": responses,
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn shared_parameters() -> Value {
    let name = json!({"type": "string", "minLength": 1, "maxLength": 512});
    json!({
        "project": {
            "name": "project", "in": "query", "schema": name,
            "description": "The project. Defaults to the token's, else the server's. On the log's routes it is a filter, with no default.",
        },
        "no_project": {
            "name": "no_project", "in": "query", "schema": {"type": "boolean"},
            "description": "Work in no project.",
        },
        "user_id": {
            "name": USER_ID, "in": "query", "schema": name,
            "description": "The end user of that project whom the request is for. Defaults to the token's.",
        },
        "min_position": {
            "name": MIN_POSITION, "in": "header",
            "schema": {"type": "string", "pattern": "^([0-9]{1,19}|newest)$"},
            "description": "The position that the store has to reach first, or `newest`.",
        },
        "idempotency_key": {
            "name": "Idempotency-Key", "in": "header", "schema": name,
            "description": "Makes the write safe to repeat: a repeat returns the first reply.",
        },
    })
}

fn describe(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let operation = &route.signature;
    let shared = |name| json!({"$ref": format!("#/components/parameters/{name}")});
    let mut parameters: Vec<_> = operation.request.iter().filter_map(parameter).collect();
    if matches!(operation.reach, Reach::Project | Reach::Workspace) {
        parameters.extend(["project", "no_project", "user_id"].map(shared));
    }
    parameters.extend((operation.reach != Reach::Public).then(|| shared("min_position")));
    parameters.extend(operation.writes().then(|| shared("idempotency_key")));

    let content = json!({route.media_type: {"schema": (operation.reply)(schemas)}});
    let header = |name| json!({"$ref": format!("#/components/headers/{name}")});
    let headers =
        json!({POSITION: header("position"), LAG: header("lag"), REQUEST_ID: header("request_id")});
    let mut responses =
        json!({"200": {"description": "The reply.", "content": content, "headers": headers}});
    for (status, _) in STATUSES {
        responses[status.to_string()] = json!({"$ref": format!("#/components/responses/{status}")});
    }
    let mut described = json!({
        "operationId": operation.name,
        "summary": operation.summary,
        "tags": [operation.tag],
        "x-reach": operation.reach,
        "x-erases": operation.erases,
        "parameters": parameters,
        "responses": responses,
    });
    if operation.reach == Reach::Public {
        described["security"] = json!([]);
    }
    if let Some(body) = body(operation) {
        described["requestBody"] = body;
    }
    described
}

fn parameter((name, field): (&str, &Field)) -> Option<Value> {
    let location = match field.location {
        Location::Path => "path",
        Location::Query => "query",
        Location::Body => return None,
    };
    let mut schema = field.schema();
    let mut parameter = json!({"name": name, "in": location, "required": field.is_required});
    if let Some(description) = schema.as_object_mut().and_then(|it| it.remove("description")) {
        parameter["description"] = description;
    }
    match field.kind() {
        Some(_) => parameter["schema"] = schema,
        None => parameter["content"] = json!({"application/json": {"schema": schema}}),
    }
    Some(parameter)
}

fn body(operation: &Signature) -> Option<Value> {
    if operation.takes_file {
        let file = json!({"schema": {"type": "string", "format": "binary"}});
        return Some(
            json!({"description": "The file.", "content": {"application/octet-stream": file}}),
        );
    }
    let fields = || operation.request.iter().filter(|(_, field)| field.location == Location::Body);
    let properties: Map<_, _> = fields().map(|(name, it)| (name.into(), it.schema())).collect();
    let required: Vec<_> =
        fields().filter(|(_, it)| it.is_required).map(|(name, _)| name).collect();
    let schema = json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    });
    fields().next().map(|_| {
        json!({"required": !required.is_empty(), "content": {"application/json": {"schema": schema}}})
    })
}
