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
    // Classic Mac OS ended its lines in a lone CR.
    let is_classic = !text.contains('\n') && text.contains('\r');
    let text = if is_classic { text.replace('\r', "\n").into() } else { text };
    notebook::is_notebook(path).then(|| notebook::script(&text)).flatten().map_or(text, Cow::Owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_back(path: &str, bytes: impl AsRef<[u8]>) -> Source {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join(path), bytes).unwrap();
        read(root.path(), path).unwrap()
    }

    #[test]
    fn text_is_masked_and_has_the_hash_of_its_bytes() {
        let bytes = format!("\u{feff}let key = \"AKIA{}\";\r\nnext", "A1".repeat(8));
        let text = "let key = \"[masked]\";\r\nnext".into();
        assert_eq!(read_back("a.rs", &bytes), Source::Text { text, content: Hash::of(&bytes) });
    }

    #[test]
    fn what_is_not_to_be_shown_has_no_text() {
        assert_eq!(read_back(".env", "A=1"), Source::Secret);
        assert_eq!(
            read_back("a.txt", concat!("-----BEGIN ", "PRIVATE KEY-----\nMII")),
            Source::Secret
        );
        assert_eq!(read_back("a.png", "PNG\0"), Source::Binary);
        assert_eq!(read_back("a.txt", vec![b'a'; (2 << 20) + 1]), Source::TooLarge);
        assert!(matches!(read_back("a.txt", vec![b'a'; 2 << 20]), Source::Text { .. }));
    }

    #[test]
    fn a_notebook_s_outputs_do_not_count_towards_its_size() {
        let cell = format!(
            r#"{{"cell_type": "code", "source": "a = 1", "outputs": ["{}"]}}"#,
            "A".repeat(3 << 20)
        );
        let source = read_back("a.ipynb", format!(r#"{{"cells": [{cell}]}}"#));
        assert!(matches!(source, Source::Text { text, .. } if text == "# %% cell 1\na = 1\n"));
    }

    #[cfg(unix)]
    #[test]
    fn no_symlink_is_followed_and_no_path_leads_out() {
        let outside = tempfile::tempdir().unwrap();
        let root = outside.path().join("root");
        std::fs::create_dir(&root).unwrap();
        std::fs::write(outside.path().join("a.txt"), "text").unwrap();
        std::os::unix::fs::symlink("..", root.join("up")).unwrap();
        std::os::unix::fs::symlink("../a.txt", root.join("link")).unwrap();
        for path in ["up/a.txt", "link", "../a.txt", "."] {
            assert_eq!(read(&root, path).unwrap_err().kind(), io::ErrorKind::NotFound, "{path}");
        }
    }
}
