//! A tool's definition, in whichever form it was given, and in each form that it is sent in.

use annal_events::Json;
use annal_events::event::Form;

use super::{Object, legalise};
use crate::{Error, Result};

const SCHEMAS: [&str; 3] = ["parameters", "input_schema", "inputSchema"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Function,
    /// It takes free text, as both of OpenAI's forms allow.
    Custom,
    /// Only its own form has it, as with a tool that the provider runs.
    BuiltIn,
}

pub(crate) struct Tool {
    /// One that has none goes by its server's label, or else by its type.
    pub name: String,
    pub given: Object,
    /// The object that has its name: `given`, or in the chat form the one named after its type.
    details: Object,
    kind: Kind,
    /// None for MCP's form.
    home: Option<Form>,
}

/// Anthropic's own tools have a date in their type, with two exceptions.
fn is_of_anthropic(kind: &str) -> bool {
    let version = kind.rsplit('_').next().unwrap_or_default();
    version.len() == 8 && version.bytes().all(|it| it.is_ascii_digit())
        || kind.starts_with("tool_search_tool")
        || kind == "mcp_toolset"
}

impl Tool {
    pub fn read(definition: &Json) -> Result<Self> {
        let given = Object::of(definition).unwrap_or_default();
        let typed = given.kind();
        let own = given.get(&typed).filter(|_| given.get("name").is_none());
        let nested = given.get("function").or(own).and_then(Object::of);
        let home = match typed.as_str() {
            _ if nested.is_some() => Some(Form::OpenAi),
            kind if is_of_anthropic(kind) => Some(Form::Anthropic),
            kind if kind != "function" && given.get("input_schema").is_some() => {
                Some(Form::Anthropic)
            }
            "" => None,
            _ => Some(Form::Responses),
        };
        let details = nested.unwrap_or_else(|| given.clone());
        let kind = match typed.as_str() {
            "custom" if home != Some(Form::Anthropic) => Kind::Custom,
            "" | "function" | "custom" => Kind::Function,
            _ if given.get("function").is_some() => Kind::Function,
            _ => Kind::BuiltIn,
        };
        let label = details.text("server_label").or(details.text("mcp_server_name"));
        let label = (kind == Kind::BuiltIn).then(|| legalise(&label.unwrap_or(typed), 64));
        let name = details.text("name").or(label).ok_or_else(|| {
            Error::invalid("a tool is an object with a `name`, or with a `function` that has one")
        })?;
        if name.is_empty() || legalise(&name, 64) != name {
            return Err(Error::invalid(format!("invalid tool name: {name}"))
                .with_hint("providers accept 1 to 64 letters, digits, `_` and `-`"));
        }
        let tool = Self { name, given, details, kind, home };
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
        let given = SCHEMAS.into_iter().find_map(|name| self.details.get(name));
        given
            .cloned()
            .unwrap_or_else(|| Object::typed("object").with("properties", Object::default()).into())
    }

    /// Its name and description after the fields of `start`.
    fn named(&self, start: Object) -> Object {
        start
            .with_text("name", &self.name)
            .with_some("description", self.details.get("description").cloned())
    }

    fn function(&self, start: Object, schema_field: &str) -> Object {
        let strict = self.details.get("strict").cloned();
        self.named(start).with(schema_field, self.schema()).with_some("strict", strict)
    }

    /// The chat form has a grammar one level deeper than the Responses form.
    fn custom(&self, start: Object, form: Form) -> Object {
        let format = self.details.get("format").and_then(Object::of).map(|format| match form {
            _ if !format.is("type", "grammar") => format,
            Form::OpenAi => Object::typed("grammar").with("grammar", format.without(&["type"])),
            _ => Object::typed("grammar").with_all(format.object("grammar")),
        });
        self.named(start).with_some("format", format.map(Json::from))
    }

    /// Its definition in a provider's form, if that can have it. It has no cache marker.
    pub fn in_form(&self, form: Form) -> Option<Object> {
        let own = (self.home == Some(form)).then(|| self.given.clone().without(&["cache_control"]));
        Some(match (form, self.kind, own) {
            (Form::Anthropic, Kind::Function, own) => {
                let schema = Object::of(&self.schema()).unwrap_or_default();
                own.unwrap_or_else(|| self.function(Object::default(), "input_schema"))
                    .with("input_schema", schema.with_text("type", "object"))
            }
            (Form::OpenAi, Kind::Function, Some(own)) => own.with_text("type", "function"),
            (_, _, Some(own)) => own,
            (Form::OpenAi, Kind::Function, None) => Object::typed("function")
                .with("function", self.function(Object::default(), "parameters")),
            (Form::OpenAi, Kind::Custom, None) => {
                Object::typed("custom").with("custom", self.custom(Object::default(), form))
            }
            // This form alone is strict by default, and would refuse most schemas.
            (Form::Responses, Kind::Function, None) => {
                self.function(Object::typed("function"), "parameters").with_some(
                    "strict",
                    Json::encode(&self.details.flag("strict").unwrap_or(false)).ok(),
                )
            }
            (Form::Responses, Kind::Custom, None) => self.custom(Object::typed("custom"), form),
            _ => return None,
        })
    }

    /// The fields that its definition in this form lacks.
    pub fn lost_fields(&self, form: Form) -> Vec<String> {
        let mut lost = Vec::new();
        if self.home != Some(form) {
            let crossing = ["type", "name", "description", "strict", "format"];
            lost = self.details.filled_besides(&[&crossing[..], &SCHEMAS].concat());
        }
        if self.home == Some(Form::OpenAi) && form != Form::OpenAi {
            lost.extend(self.given.filled_besides(&["type", "function", "custom"]));
        }
        lost
    }

    /// How one of OpenAI's forms names it in a mask.
    pub fn reference(&self, form: Form) -> Json {
        let kind = match self.kind {
            Kind::Function => "function".into(),
            _ => self.given.kind(),
        };
        let names = self.details.clone().only(&["name", "server_label"]);
        match form {
            Form::OpenAi => Object::typed(&kind).with(&kind, names),
            _ => Object::typed(&kind).with_all(names),
        }
        .into()
    }

    /// For the text form, unless only a provider could run it.
    pub fn described(&self) -> Option<String> {
        let description =
            self.details.text("description").map_or(String::new(), |text| format!(": {text}"));
        match self.kind {
            Kind::Function => Some(format!("{}{description}\n{}", self.name, self.schema())),
            Kind::Custom => Some(format!("{}{description}", self.name)),
            Kind::BuiltIn => None,
        }
    }
}
