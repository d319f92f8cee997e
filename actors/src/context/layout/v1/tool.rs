//! A tool's definition, in whichever form it was given, and in each form that it is sent in.

use annal_events::Json;

use super::message::{Object, legalise};
use crate::{Error, Result};

pub(crate) struct Tool {
    name: String,
    given: Object,
    /// The object that has its name: `given`, or in the chat form its `function`.
    details: Object,
}

impl Tool {
    pub fn read(definition: &Json) -> Result<Self> {
        let given = Object::of(definition).unwrap_or_default().without(&["cache_control"]);
        let details = given.get("function").and_then(Object::of).unwrap_or_else(|| given.clone());
        let name = details.text("name").ok_or_else(|| {
            Error::invalid("a tool is an object with a `name`, or with a `function` that has one")
        })?;
        if name.is_empty() || legalise(&name, 64) != name {
            return Err(Error::invalid(format!("invalid tool name: {name}"))
                .with_hint("providers accept 1 to 64 letters, digits, `_` and `-`"));
        }
        let tool = Self { name, given, details };
        if !tool.schema().as_str().starts_with('{') {
            return Err(Error::invalid(format!(
                "the schema of tool {} is not an object",
                tool.name
            ))
            .with_hint("give a JSON Schema whose `type` is `object`, or leave it out"));
        }
        Ok(tool)
    }

    fn schema(&self) -> Json {
        let given = ["parameters", "input_schema", "inputSchema"]
            .into_iter()
            .find_map(|name| self.details.get(name));
        given
            .cloned()
            .unwrap_or_else(|| Object::typed("object").with("properties", Object::default()).into())
    }

    /// Its name, description and schema after the fields of `start`.
    fn translated(&self, start: Object, schema_field: &str) -> Object {
        start
            .with_text("name", &self.name)
            .with_some("description", self.details.get("description").cloned())
            .with(schema_field, self.schema())
    }

    pub(crate) fn for_chat(&self) -> Json {
        match self.given.get("function") {
            Some(_) => self.given.clone().with_text("type", "function"),
            None => Object::typed("function").with(
                "function",
                self.translated(Object::default(), "parameters")
                    .with_some("strict", self.details.get("strict").cloned()),
            ),
        }
        .into()
    }

    pub(crate) fn for_responses(&self) -> Json {
        if self.given.text("type").as_deref() == Some("function")
            && self.given.get("function").is_none()
        {
            return self.given.clone().into();
        }
        // This form alone is strict by default, and would refuse most schemas.
        let strict = Json::encode(&self.details.flag("strict").unwrap_or(false)).ok();
        self.translated(Object::typed("function"), "parameters").with_some("strict", strict).into()
    }

    pub(crate) fn for_anthropic(&self) -> Json {
        // Anthropic's own tools have a type with a version, and no schema.
        let kind = self.given.text("type").unwrap_or_default();
        if kind.ends_with(|last: char| last.is_ascii_digit()) {
            return self.given.clone().into();
        }
        let schema = Object::of(&self.schema()).unwrap_or_default().with_text("type", "object");
        match self.given.get("input_schema") {
            Some(_) => self.given.clone(),
            None => self.translated(Object::default(), "input_schema"),
        }
        .with("input_schema", schema)
        .into()
    }

    pub(crate) fn described(&self) -> String {
        let description =
            self.details.text("description").map_or(String::new(), |text| format!(": {text}"));
        format!("{}{description}\n{}", self.name, self.schema())
    }
}
