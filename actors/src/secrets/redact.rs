//! Replacing the credentials in a message.

use std::sync::LazyLock;

use annal_events::Json;
use regex::bytes::Regex;

use super::mask::{pattern, tokens};
use crate::Result;
use crate::session::message::part::is_encoded;

const REDACTED: &str = "[redacted]";

fn in_text(text: &str) -> (String, u64) {
    // A key may have been cut off, so its last line is not needed.
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
            r"(?:(?s:.){0,200}?[A-Za-z0-9+/]{32}(?s:.)*?-----END [A-Z0-9 ]*-----",
            r"|(?:(?:\s|\\[rn])*[A-Za-z0-9+/=]{16,})+)"
        ))
    });
    let keys = text.contains("PRIVATE KEY").then(|| KEY.find_iter(text.as_bytes()));
    let mut secrets =
        Vec::from_iter(keys.into_iter().flatten().map(|it| it.range()).chain(tokens(text)));
    secrets.sort_by_key(|secret| secret.start);
    let (mut clean, mut done, mut count) = (String::new(), 0, 0);
    for secret in secrets {
        if secret.start >= done {
            clean.extend([&text[done..secret.start], REDACTED]);
            count += 1;
        }
        done = done.max(secret.end);
    }
    if count > 0 {
        clean += &text[done..];
    }
    (clean, count)
}

/// Replaces the well-known forms in every string, and counts them. All other bytes stay as they are.
pub fn redact(message: &mut Json) -> Result<u64> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
    let (json, mut clean, mut done, mut count) = (message.as_str(), String::new(), 0, 0);
    for string in STRING.find_iter(json.as_bytes()).filter(|it| it.len() > 20) {
        let text: String = serde_json::from_slice(string.as_bytes()).unwrap_or_default();
        // Among the bytes of a picture or a signature, some form turns up by chance.
        if !is_encoded(&text)
            && let (text, found @ 1..) = in_text(&text)
        {
            clean.extend([&json[done..string.start()], Json::string(&text).as_str()]);
            (done, count) = (string.end(), count + found);
        }
    }
    if count > 0 {
        *message = (clean + &json[done..]).parse()?;
    }
    Ok(count)
}
