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
    fn parse(&self, text: &str) -> Result<CstRootNode> {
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
fn field(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|field| field.decoded_name().as_deref() == Some(name))
}

/// The object of servers, which is made if the file lacks it.
fn servers(root: &CstRootNode) -> Result<CstObject> {
    let top = root.object_value_or_create().ok_or_else(|| refusal("it is not a JSON object"))?;
    let servers = field(&top, SERVERS);
    let servers = servers.unwrap_or_else(|| top.append(SERVERS, CstInputValue::Object(Vec::new())));
    servers.object_value().ok_or_else(|| refusal(format!("`{SERVERS}` is not an object")))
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

    fn remove(&self, text: &str) -> Result<String> {
        let root = self.parse(text)?;
        let servers = servers(&root)?;
        while let Some(server) = field(&servers, SERVER) {
            server.remove();
        }
        Ok(root.to_string())
    }
}
