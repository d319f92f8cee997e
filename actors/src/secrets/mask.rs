//! Hiding the secrets in a file's text, and keeping the rest of it as it is.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{ANY_FORM, assignment, is_stand_in, value};

/// What stands in a secret's place.
const MASK: &str = "[masked]";

pub(super) fn pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

/// The text of the file at `path`, or an outline of it, with its secrets masked. No line is added
/// or lost, and masking again changes nothing.
pub(crate) fn mask<'a>(path: &str, text: &'a str) -> Cow<'a, str> {
    let mut secrets = assignment::secrets(path, text);
    secrets.extend(tokens(text).chain(url_passwords(text)));
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_by_key(|secret| secret.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            masked.extend([&text[done..secret.start], MASK]);
        }
        done = done.max(secret.end);
    }
    Cow::Owned(masked + &text[done..])
}

/// Whether a key follows a private key's first line. Code that only looks for that line has none.
pub(crate) fn holds_private_key(text: &str) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"PRIVATE KEY(?: BLOCK)?-----",
            r"(?:[ \t]*[\r\n]+[ \t]*\w|(?:\\[rn]|\W)*(?:[A-Za-z0-9+/]{32}|Proc-Type|Version:))"
        ))
    });
    memchr::memmem::find(text.as_bytes(), b"PRIVATE KEY").is_some() && KEY.is_match(text.as_bytes())
}

/// The well-known forms. Their patterns match only as much as it takes to know them.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut done = 0;
    std::iter::from_fn(move || {
        let found = ANY_FORM.find_at(bytes, done)?;
        let is_more = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        done = found.end() + bytes[found.end()..].iter().take_while(is_more).count();
        // One form starts with its setting's name, which is no secret.
        let name = found.as_bytes().iter().rposition(|byte| b"=:\"' ".contains(byte));
        Some((found, found.start() + name.map_or(0, |end| end + 1)..done))
    })
    .filter(|(found, _)| !found.as_bytes().starts_with(b"-----") && !is_stand_in(found.as_bytes()))
    .map(|(_, token)| token)
}

/// In `scheme://user:PASSWORD@host`, and in Go's `user:PASSWORD@tcp(host)`.
pub(super) fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^:\\?/\\?/[^\s/:"'`<>]*:([^\s"'`<>]+)@[\w\[$%{/<]"#));
    static GO: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\w:([^\s"'`:]+)$"#));
    const REACH: usize = 300;
    let bytes = text.as_bytes();
    let places = |mark: &'static str| memchr::memmem::find_iter(bytes, mark);
    let password = move |form: &Regex, within: Range<usize>| {
        let found = form.captures(&bytes[within.clone()])?.get(1)?;
        Some(within.start + found.start()..within.start + found.end())
    };
    let in_urls = places("://").chain(places(r":\/\/")).filter_map(move |start| {
        let end = bytes.len().min(start + REACH);
        memchr::memchr(b'@', &bytes[start..end])?;
        let mut found = password(&URL, start..end)?;
        // An `@` in the path, or in a further URL, is not the one before the host.
        let whole = &text[found.clone()];
        let first = whole.find('@').unwrap_or(whole.len());
        let is_host = |&end: &usize| whole[first..=end].contains(['.', ':', '?', ',']);
        let host_end = whole[first..].find(['/', '?', ',']).map(|end| first + end).filter(is_host);
        if let Some(at) = host_end.and_then(|end| whole[..end].rfind('@')) {
            found.end = found.start + at;
        }
        let after_port = text[found.clone()].trim_start_matches(|it: char| it.is_ascii_digit());
        let is_port = after_port.starts_with(['/', '?', '\\']) || bytes[start + 3] == b'[';
        (!is_port && !after_port.contains("://")).then_some(found)
    });
    let in_go =
        places("@tcp(").filter_map(move |end| password(&GO, end.saturating_sub(REACH)..end));
    in_urls.chain(in_go).filter(|found| !value::is_placeholder(&text[found.clone()]))
}
