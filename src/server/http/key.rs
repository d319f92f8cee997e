//! The `Idempotency-Key` header.

use annal::{Engine, Error, Result};
use axum::http::HeaderValue;

/// The header's standard has a key in quotes, and many clients send it bare. Both name one key.
/// It is stored as it came, and looked for in both spellings, so those of release 0.1 are found.
pub fn keyed(engine: &Engine, header: &HeaderValue) -> Result<Engine> {
    let text = str::from_utf8(header.as_bytes())
        .map_err(|_| Error::invalid("the idempotency key is not UTF-8"))?;
    let alias = unquote(text).unwrap_or_else(|| quote(text));
    engine.with_aliased_key(text.into(), alias)
}

fn quote(key: &str) -> String {
    format!("\"{}\"", key.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The content of a structured field's string, in which only `"` and `\` are escaped.
fn unquote(text: &str) -> Option<String> {
    let mut chars = text.strip_prefix('"')?.strip_suffix('"')?.chars();
    let mut key = String::new();
    while let Some(next) = chars.next() {
        key.push(match next {
            '\\' => chars.next().filter(|escaped| matches!(escaped, '"' | '\\'))?,
            '"' => return None,
            plain => plain,
        });
    }
    Some(key)
}
