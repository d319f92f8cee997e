//! `mcpServers` in a JSON file, edited through a syntax tree that keeps layout and comments.

use annal::Result;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};

use super::client::{Entry, Format, SERVER, refusal};

const SERVERS: &str = "mcpServers";

pub struct JsonFormat {
    pub has_comments: bool,
}

impl JsonFormat {
    pub fn parse(&self, text: &str) -> Result<CstRootNode> {
        let options = ParseOptions {
            allow_comments: self.has_comments,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        // The syntax tree takes comments whatever the options say.
        jsonc_parser::parse_to_value(text, &options).map_err(refusal)?;
        CstRootNode::parse(text, &options).map_err(refusal)
    }
}

/// Of two fields with one name, a client would read the last.
pub fn field(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|field| field.decoded_name().as_deref() == Some(name))
}

pub fn top(root: &CstRootNode) -> Result<CstObject> {
    root.object_value_or_create().ok_or_else(|| refusal("it is not a JSON object"))
}

/// The object in a field, which is made if there is none.
pub fn object_in(parent: &CstObject, name: &str) -> Result<CstObject> {
    let own = field(parent, name)
        .unwrap_or_else(|| parent.append(name, CstInputValue::Object(Vec::new())));
    own.object_value().ok_or_else(|| refusal(format!("`{name}` is not an object")))
}

/// Whether it is an object or a list with nothing in it, not even a comment.
fn is_empty(value: &impl ToString) -> bool {
    matches!(&*value.to_string().split_whitespace().collect::<String>(), "{}" | "[]")
}

pub fn remove_if_empty(parent: &CstObject, name: &str) {
    field(parent, name)
        .filter(|it| it.value().as_ref().is_some_and(is_empty))
        .into_iter()
        .for_each(CstObjectProp::remove);
}

fn servers(root: &CstRootNode) -> Result<CstObject> {
    object_in(&top(root)?, SERVERS)
}

fn args_field(server: &CstObjectProp) -> Option<CstObjectProp> {
    field(&server.object_value()?, "args")
}

fn list(args: &[String]) -> CstInputValue {
    CstInputValue::Array(args.iter().map(|argument| argument.as_str().into()).collect())
}

impl Format for JsonFormat {
    fn args(&self, text: &str) -> Result<Option<Vec<String>>> {
        let root = self.parse(text)?;
        Ok(field(&servers(&root)?, SERVER).map(|server| {
            let items = args_field(&server).and_then(|args| args.array_value());
            let items = items.map(|items| items.elements()).unwrap_or_default();
            let texts = items.iter().map(|item| item.as_string_lit()?.decoded_value().ok());
            texts.collect::<Option<_>>().unwrap_or_default()
        }))
    }

    fn add(&self, text: &str, entry: &Entry) -> Result<String> {
        let root = self.parse(text)?;
        let fields = entry.transport.map(|name| ("type".into(), name.into())).into_iter().chain([
            ("command".into(), entry.command.as_str().into()),
            ("args".into(), list(&entry.args)),
        ]);
        servers(&root)?.append(SERVER, CstInputValue::Object(fields.collect()));
        Ok(root.to_string())
    }

    fn set_args(&self, text: &str, args: &[String]) -> Result<String> {
        let root = self.parse(text)?;
        let old = field(&servers(&root)?, SERVER).and_then(|server| args_field(&server));
        let old = old.and_then(|args| args.array_value());
        let old = old.ok_or_else(|| refusal("the server has no `args`"))?;
        let mut items = old.elements().into_iter().filter_map(|item| item.as_string_lit());
        for argument in args {
            match items.next() {
                Some(item) if item.decoded_value().is_ok_and(|it| it == *argument) => {}
                Some(item) => drop(item.replace_with(argument.as_str().into())),
                None => drop(old.append(argument.as_str().into())),
            }
        }
        Ok(root.to_string())
    }

    fn pass_on(&self, text: &str, variables: &[String]) -> Result<String> {
        let root = self.parse(text)?;
        let env = object_in(&object_in(&servers(&root)?, SERVER)?, "env")?;
        for name in variables.iter().filter(|name| field(&env, name).is_none()) {
            env.append(name, format!("${name}").as_str().into());
        }
        Ok(root.to_string())
    }

    /// Cursor's hooks have a `version` even if there are none.
    fn is_blank(&self, text: &str) -> bool {
        matches!(&*text.split_whitespace().collect::<String>(), "" | "{}" | r#"{"version":1}"#)
    }

    fn remove(&self, text: &str) -> Result<String> {
        let root = self.parse(text)?;
        let servers = servers(&root)?;
        while let Some(server) = field(&servers, SERVER) {
            server.remove();
        }
        remove_if_empty(&top(&root)?, SERVERS);
        Ok(root.to_string())
    }
}
