//! Replacing the credentials in a message.

use std::borrow::Cow;
use std::sync::LazyLock;

use annal_events::Json;
use regex::bytes::Regex;

use super::mask::{mask, pattern, tokens, url_passwords};
use crate::Result;

const REDACTED: &str = "[redacted]";

/// Bytes that were encoded as text.
pub(crate) fn is_encoded(text: &str) -> bool {
    text.starts_with("data:") && text.contains(";base64,")
        || text.len() > 200
            && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"+/=-_".contains(&it))
}

/// The text less its credentials, and their count. `name` is that of the field whose value it is,
/// which is part of one form.
fn in_text<'t>(name: &str, text: &'t str) -> (Cow<'t, str>, u64) {
    // A key may have been cut off, so its last line is not needed.
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----",
            r"(?:(?s:.){0,200}?[A-Za-z0-9+/]{32}(?s:.)*?-----END [A-Z0-9 ]*-----",
            r"|(?:[^A-Za-z+/-]{0,16}?[A-Za-z0-9+/=]{32,})+)"
        ))
    });
    // In JSON within a text, the letter of an escape would hide the start of a word. No byte moves.
    let plain = [r"\n", r"\r", r"\t"]
        .iter()
        .fold(format!("{name}={text}"), |it, escape| it.replace(escape, "  "));
    let keys = plain.contains("PRIVATE KEY").then(|| KEY.find_iter(plain.as_bytes()));
    let found = keys
        .into_iter()
        .flatten()
        .map(|it| it.range())
        .chain(tokens(&plain))
        .chain(url_passwords(&plain));
    let within = |at: usize| at.checked_sub(name.len() + 1);
    let mut secrets =
        Vec::from_iter(found.filter_map(|it| Some(within(it.start)?..within(it.end)?)));
    secrets.sort_by_key(|secret| secret.start);
    let (mut clean, mut done, mut count) = (String::new(), 0, 0);
    for secret in secrets {
        if secret.start >= done {
            clean.extend([&text[done..secret.start], REDACTED]);
            count += 1;
        }
        done = done.max(secret.end);
    }
    let clean = if count == 0 { Cow::Borrowed(text) } else { Cow::Owned(clean + &text[done..]) };
    (clean, count)
}

/// A prompt or an answer, less the well-known forms and the values of names such as `DB_PASSWORD`.
/// In a sentence, such a value is a word of letters and digits that follows its name.
pub(crate) fn redact_typed(text: &str) -> String {
    static TOLD: LazyLock<regex::Regex> = LazyLock::new(|| {
        let name = r#"(?i-u:pass(?:word|wd|phrase)|secret|api[ _-]?key|token)["'`]?"#;
        regex::Regex::new(&format!(
            r#"({name}(?: ?[=:] ?| is | to | )["'`]?)([!#-&*+./0-9=-Z^_a-z~-]{{6,}}[(<]?)"#
        ))
        .expect("the pattern is valid")
    });
    let (clean, _) = in_text("", text);
    let masked = mask("", &clean);
    let redacted = TOLD.replace_all(&masked, |told: &regex::Captures<'_>| {
        let word = told[2].trim_end_matches('.');
        let is_a_value = word.contains(|it: char| it.is_ascii_digit())
            && word.contains(|it: char| it.is_ascii_alphabetic())
            && !word.ends_with(['(', '<'])
            && !word.starts_with('$');
        if is_a_value {
            format!("{}{REDACTED}{}", &told[1], &told[2][word.len()..])
        } else {
            told[0].into()
        }
    });
    redacted.into()
}

/// Replaces the well-known forms in every string, and counts them. All other bytes stay as they are.
pub fn redact(message: &mut Json) -> Result<u64> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
    let (json, mut clean, mut done, mut count) = (message.as_str(), String::new(), 0, 0);
    let mut previous = 0..0;
    for string in STRING.find_iter(json.as_bytes()) {
        let before = std::mem::replace(&mut previous, string.range());
        if string.len() < 16 {
            continue;
        }
        let name = if &json[before.end..string.start()] == ":" { &json[before] } else { "" };
        let text: String = serde_json::from_slice(string.as_bytes()).unwrap_or_default();
        // Among the bytes of a picture or a signature, some form turns up by chance.
        if !is_encoded(&text)
            && let (text, found @ 1..) = in_text(name, &text)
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
