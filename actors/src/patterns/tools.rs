//! The registry of tools, and the check of a call against a tool's schema.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

use annal_events::event::ToolBody;
use annal_events::{EventId, Hash, Json, Views};
use jsonschema::{ValidationError, Validator};
use lru::LruCache;
use serde::Serialize;
use serde_json::Value;

use super::NewTool;
use super::view::{self, VIEW};
use crate::limits::{ELEMENT_BYTES, check_name, check_size};
use crate::{Access, Error, ErrorCode, Result, secrets, users};

const VALIDATORS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// A tool that calls can be proposed for.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its parameters.
    pub schema: Option<Json>,
    /// Its project.
    pub project_id: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
}

/// The tools that a request can reach.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ToolList {
    /// In the order of their names.
    pub tools: Vec<Tool>,
}

/// Compiled schemas by the hash of their text, so that none can be stale.
pub(crate) struct Validators(Mutex<LruCache<Hash, Arc<Validator>>>);

impl Default for Validators {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(VALIDATORS)))
    }
}

/// Names the place, and leaves out the value, which may be long.
fn describe(error: &ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        path => error.masked_with(path).to_string(),
    }
}

impl Validators {
    fn get(&self, schema: &Json) -> Result<Arc<Validator>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let hash = Hash::of(schema.as_str());
        if let Some(validator) = lock().get(&hash) {
            return Ok(validator.clone());
        }
        // Offline, even if another crate in the build turns on the features that fetch.
        let validator =
            jsonschema::options().offline().build(&schema.decode()?).map_err(|error| {
                Error::invalid(format!("invalid schema: {}", describe(&error)))
                    .with_hint("give a JSON Schema in which every $ref points within it")
            })?;
        let validator = Arc::new(validator);
        lock().put(hash, validator.clone());
        Ok(validator)
    }

    /// What the schema has against these parameters.
    pub(super) fn objection(&self, schema: &Json, parameters: &Json) -> Result<Option<String>> {
        let parameters: Value = parameters.decode()?;
        Ok(self.get(schema)?.validate(&parameters).err().map(|error| describe(&error)))
    }

    pub(super) fn check(&self, new: NewTool) -> Result<ToolBody> {
        let NewTool { name, description, schema, allow_secrets, .. } = new;
        check_name("the tool's name", &name)?;
        let texts = [name.as_str(), &description, schema.as_ref().map_or("", Json::as_str)];
        check_size("the tool", texts.map(str::len).iter().sum(), ELEMENT_BYTES)?;
        if !allow_secrets {
            secrets::check(texts.into_iter())?;
        }
        schema.as_ref().map(|schema| self.get(schema)).transpose()?;
        Ok(ToolBody { name, description, schema })
    }
}

pub(super) fn at(views: &Views<'_>, partition: Option<&str>, event: EventId) -> Result<Tool> {
    let erased = || Error::new(ErrorCode::Erased, "the tool has been erased");
    let ToolBody { name, description, schema } = views.log().payload(event)?.ok_or_else(erased)?;
    let [project_id, user_id] = users::ids_of(views, partition)?;
    Ok(Tool { name, description, schema, project_id, user_id })
}

/// A tool, with the event that registered it.
pub(super) fn find_in(
    views: &Views<'_>,
    partition: Option<&str>,
    name: &str,
) -> Result<Option<(EventId, Tool)>> {
    let event = views.table(&VIEW)?.get(&view::tools(partition).text(name))?;
    event.map(|event| Ok((event, at(views, partition, event)?))).transpose()
}

/// Looks in the request's partition, then in those around it.
pub(super) fn find(
    views: &Views<'_>,
    access: &Access,
    name: &str,
) -> Result<Option<(EventId, Tool)>> {
    access
        .visible_partitions()
        .find_map(|partition| find_in(views, partition, name).transpose())
        .transpose()
}

pub(crate) fn tools_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<Tool>> {
    let rows = views.table(&VIEW)?.scan(&view::tools(partition))?;
    rows.map(|row| at(views, partition, row?.value()?)).collect()
}

pub fn list_tools(views: &Views<'_>, access: &Access) -> Result<ToolList> {
    let mut tools = BTreeMap::new();
    for partition in access.visible_partitions() {
        for tool in tools_in(views, partition)? {
            tools.entry(tool.name.clone()).or_insert(tool);
        }
    }
    Ok(ToolList { tools: tools.into_values().collect() })
}
