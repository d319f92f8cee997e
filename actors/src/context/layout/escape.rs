//! Keeping stored text from passing for annal's own words.
//!
//! Those words are the `<context>` tags around a notice, a few lines in brackets, and the headings
//! of notices and of the text form. A lookalike gets a backslash. That depends on nothing but the
//! text itself, so a message reads the same in every request, and the prefix stays stable.

use std::borrow::Cow;
use std::sync::LazyLock;

use annal_events::Json;
use regex::{Captures, Regex};

use super::{Object, VERSION, notice};
use crate::session::message::part::is_opaque;

/// What a model may take for the end of a line.
const BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
/// The headings that only the text form has.
const SECTIONS: &str = "tools|conversation|system|developer|user|assistant|thought|tool|error";

/// In a pattern, `~` is a space or an invisible character.
fn pattern(pattern: &str) -> Regex {
    Regex::new(&pattern.replace('~', r"[\s\p{Cf}]")).expect("the pattern is valid")
}

static TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)<(?:(?:~*/~*|\p{Cf}*)context(?:~|[/>]|$)|~+context~*>)"));
static BRACKETS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^~*\[(?:Continue\.\]|interrupted: this|cut: |The conversation starts|(?:Tool result|Error)(?: from [-_0-9A-Za-z]+)?\]~*$)",
    )
});
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    let own = notice::headings(VERSION).join("|");
    pattern(&format!(r"(?i)^~*#+(?:~|[*_])*(?:{SECTIONS}|{own})~*(?:$|[[:punct:]：])"))
});

/// Puts a backslash before the first `mark` of each line that matches.
fn lines<'t>(text: Cow<'t, str>, mark: char, own: &LazyLock<Regex>) -> Cow<'t, str> {
    let is_own = |line: &str| line.contains(mark) && own.is_match(line);
    if !text.contains(mark) || !text.split(BREAKS).any(is_own) {
        return text;
    }
    let escaped = text.split_inclusive(BREAKS).map(|line| match is_own(line) {
        true => line.replacen(mark, &format!("\\{mark}"), 1),
        false => line.into(),
    });
    Cow::Owned(escaped.collect())
}

fn tags(text: &str) -> Cow<'_, str> {
    if !text.contains('<') {
        return text.into();
    }
    TAG.replace_all(text, |found: &Captures<'_>| {
        let (tag, before) = (&found[0], &text[..found.get_match().start()]);
        // Code such as `Arc<Context>` has to reach the model as it is.
        let is_type = tag.starts_with("<Context")
            && (before.ends_with(char::is_alphanumeric) || before.ends_with("::"));
        if is_type { tag.into() } else { tag.replacen('<', "<\\", 1) }
    })
}

/// A text in a provider's message.
pub(super) fn turn(text: &str) -> Cow<'_, str> {
    lines(tags(text), '[', &BRACKETS)
}

/// A text under a heading of the text form.
pub(super) fn headings(text: &str) -> Cow<'_, str> {
    lines(text.into(), '#', &HEADING)
}

/// The list items of a notice, with all the stored text in them. Every kind of line break
/// becomes one that is indented, so that what follows it cannot pose as another item.
pub(in crate::context) fn notice(items: &str) -> String {
    let items = items.replace("\r\n", "\n").replace(&BREAKS[1..], "\n  ");
    headings(&turn(&items)).into_owned()
}

/// A line of a file or its path, which has to stay one line.
pub(super) fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(BREAKS) {
        return text.into();
    }
    let spelled =
        |c: char| if BREAKS.contains(&c) { c.escape_default().collect() } else { c.to_string() };
    Cow::Owned(text.chars().map(spelled).collect())
}

/// None if it needs no change, and so keeps its bytes.
fn value(json: &Json) -> Option<Json> {
    let raw = json.as_str();
    match raw.as_bytes().first()? {
        _ if !raw.contains(['<', '[']) && !raw.contains("\\u00") => None,
        b'"' => {
            let text: String = json.decode().ok()?;
            Some(turn(&text)).filter(|escaped| *escaped != text).map(|it| Json::string(&it))
        }
        b'[' => {
            let items = json.decode::<Vec<Json>>().ok()?.into_iter();
            Some(Json::array(items.map(|item| value(&item).unwrap_or(item))))
        }
        b'{' => Some(object(Object::of(json)?).into()),
        _ => None,
    }
}

/// Every text in a block, an item or a message. What the model gave a tool is not said to it by anyone.
pub(super) fn object(fields: Object) -> Object {
    let kind = fields.kind();
    fields.map(|name, field| {
        let is_kept = is_opaque(&kind, name)
            || matches!(name, "arguments" | "input" | "tool_calls" | "thinking_blocks");
        if is_kept { None } else { value(field) }
    })
}
