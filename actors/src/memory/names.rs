//! The other names that a memory is found by.

use annal_events::event::ElementBody;

use super::FILE_MARK;

/// The file name of a note whose id is its path, and the aliases in a memory's metadata.
pub(super) fn other_names(body: &ElementBody) -> Vec<String> {
    let mut names = Vec::new();
    if body.metadata.contains_key(FILE_MARK) {
        let file = body.id.rsplit('/').next().filter(|file| *file != body.name);
        names.extend(file.map(String::from));
    }
    for (key, value) in &body.metadata {
        if ["alias", "aliases"].iter().any(|name| key.eq_ignore_ascii_case(name)) {
            let items = match value.decode::<serde_json::Value>() {
                Ok(serde_json::Value::Array(items)) => items,
                other => other.into_iter().collect(),
            };
            names.extend(items.into_iter().filter_map(|item| match item {
                serde_json::Value::String(text) => Some(text),
                serde_json::Value::Number(number) => Some(number.to_string()),
                _ => None,
            }));
        }
    }
    names
}
