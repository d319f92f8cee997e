//! Reading TOML configuration, with errors that name the line and the likely mistake.

pub(crate) mod agents;
mod learning;
mod retention;
pub(crate) mod store;

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::input::{count_lines, mistakes, place};
use crate::{Error, Input, Result};

const MAX_BYTES: usize = 1 << 20;

/// The text of a configuration file, which need not exist.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    if fs_err::exists(path)? { Input::path(path).read_lines(MAX_BYTES) } else { Ok(String::new()) }
}

pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse(path, &read_text(path)?)
}

fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let before =
            error.span().and_then(|span| text.as_bytes().get(..span.start)).unwrap_or_default();
        let line = 1 + count_lines(before);
        let refusal = Error::invalid(error.message()).at(place(&path.display().to_string(), line));
        match nearest_key(error.message()) {
            Some(key) => refusal.with_hint(format!("did you mean `{key}`?")),
            None => mistakes::on_line(refusal.with_hint("correct the file"), text, line),
        }
    })
}

/// Serde's message quotes the unknown key first, and then the known ones.
fn nearest_key(message: &str) -> Option<&str> {
    let mut quoted = message.strip_prefix("unknown ")?.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?;
    quoted.min_by_key(|known| strsim::osa_distance(unknown, known))
}
