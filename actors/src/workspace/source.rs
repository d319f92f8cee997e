//! A file's text, as it may be indexed, outlined, sent or served. There is no other way to it.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use annal_events::Hash;

use super::classify::{self, Contents};
use super::notebook;
use crate::secrets;

#[derive(Debug, PartialEq)]
pub(crate) enum Source {
    Text {
        /// Decoded, and with secret values masked. Every line is in its place, with its own line
        /// end. A notebook's lines are those of the script that its cells make.
        text: String,
        /// Of the file's bytes, as in its node.
        content: Hash,
    },
    Binary,
    /// By its name, or because it holds a private key.
    Secret,
    /// Over 2 MiB. Of a notebook of up to 32 MiB, only the cells count.
    TooLarge,
}

/// Reads the file at a tree's path. Whether it is ignored is for the caller to know. Anything but a
/// regular file with no symlink on its way is not found.
pub(crate) fn read(root: &Path, path: &str) -> io::Result<Source> {
    let (file, size) = classify::open(root, path)?;
    let limit = classify::head_bytes(path);
    if classify::has_secret_name(path) {
        return Ok(Source::Secret);
    }
    if size > limit {
        return Ok(Source::TooLarge);
    }
    let contents = Contents::of(file, size, limit)?;
    let decoded = classify::decode(&contents.head);
    if classify::is_binary(&decoded) {
        return Ok(Source::Binary);
    }
    let text = cells_or_all(path, decoded);
    let kept = if notebook::is_notebook(path) { text.len() as u64 } else { contents.size };
    Ok(if kept > classify::HEAD_BYTES {
        Source::TooLarge
    } else if secrets::holds_private_key(&text) {
        Source::Secret
    } else {
        Source::Text { text: secrets::mask(path, &text).into_owned(), content: contents.hash }
    })
}

/// The same text, from the head of a file whose node has been found to be text.
pub(crate) fn text(path: &str, contents: &Contents) -> String {
    secrets::mask(path, &cells_or_all(path, classify::decode(&contents.head))).into_owned()
}

fn cells_or_all<'a>(path: &str, text: Cow<'a, str>) -> Cow<'a, str> {
    notebook::is_notebook(path).then(|| notebook::script(&text)).flatten().map_or(text, Cow::Owned)
}
