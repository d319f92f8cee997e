//! Which files a tool has touched, going by its input.

use std::path::{Path, PathBuf};

use serde_json::Value;

const PATH_FIELDS: [&str; 5] =
    ["file_path", "notebook_path", "absolute_path", "target_file", "path"];
const COMMAND_FIELDS: [&str; 4] = ["command", "cmd", "input", "patch"];
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
/// How many words of a shell command are looked for on disk.
const MAX_WORDS: usize = 200;

/// A text, or the texts of a list.
fn texts(value: &Value) -> Vec<&str> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
}

/// Those that a field or a patch names, and the words of a shell command that are files.
pub fn touched(input: &Value, folder: &Path) -> Vec<PathBuf> {
    if let Some(inner @ Value::Object(_)) = input.as_str().and_then(|text| text.parse().ok()) {
        return touched(&inner, folder);
    }
    let folder =
        folder.join(input["workdir"].as_str().or(input["dir_path"].as_str()).unwrap_or(""));
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let named =
        PATH_FIELDS.iter().flat_map(|name| texts(&input[name])).map(|path| folder.join(path));
    let mut files: Vec<_> = named.filter(|path| path.is_file()).collect();
    for command in COMMAND_FIELDS.iter().flat_map(|name| texts(&input[name])).chain(input.as_str())
    {
        if command.contains("*** Begin Patch") {
            let path = |line| PATCH_HEADINGS.iter().find_map(|it| str::strip_prefix(line, it));
            files.extend(command.lines().filter_map(path).map(|path| folder.join(path.trim())));
        } else {
            let words = shlex::Shlex::new(command).take(MAX_WORDS);
            let paths = words.map(|word| folder.join(word.trim_matches([';', '<', '>', '(', ')'])));
            files.extend(paths.filter(|path| path.is_file()));
        }
    }
    files
}
