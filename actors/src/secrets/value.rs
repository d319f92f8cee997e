//! Telling a secret from what only stands where one would.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mask::pattern;

/// Nothing at all, a reference to a value that is kept elsewhere, or a blank to fill in.
pub(super) fn is_placeholder(value: &str) -> bool {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            // Templates and format strings.
            r"[$#]\{|\$\(|\{\{|\{%|<%|<\?|%[({]|\\\(",
            r"^\$+(?:[A-Z_][A-Z0-9_]*|[A-Za-z_:>.-]+|\d)$|^%[-+.\d]*[a-z@]$|^%[\w.]+%$|^@[\w.]+@$",
            r"^\{[^}]*(?:\}|$)|^<[^>]*(?:>|$)|^\[[^\]]*\]$|^__\w+__$",
            // Blanks, versions, and words that are settings.
            r"^(?:[^\w\x80-\xff]|[xX_]|\\[nrt0])*$|^[\^~<>=]*\d+\.[\d.x*]+$|^-?\d$",
            r"(?i)^(?:null|nil|none|undefined|true|false|yes|no|on|off|required|optional)$",
            r"(?i)^(?:str|string|text|bool|boolean|int|integer|number|bytes|any|object)$",
            r"(?i)^your[^\d]*$|^(?:env|enc|file|classpath|vault|secret)[(:]|^~?\.{0,2}/[\w.-]+/[a-z_./-]*$",
        ];
        pattern(&forms.map(|form| format!("(?:{form})")).join("|"))
    });
    FORMS.is_match(value.as_bytes())
}

/// One long word with letters and digits, as tokens are and names seldom are.
pub(super) fn looks_generated(value: &str) -> bool {
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    value.len() >= 8
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && value.bytes().all(|byte| byte.is_ascii_graphic() && !b"()[]{}\\".contains(&byte))
        && !value.contains("://")
}

/// A sentence for people, such as a field's label.
pub(super) fn is_prose(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_word = |word: &str| word.chars().all(|it| !it.is_ascii_digit());
    value.contains(' ')
        && value.split(' ').take(2).all(is_word)
        && (!value.starts_with(|first: char| first.is_ascii_lowercase())
            || ["password", "secret", "token", "key"].iter().any(|word| lower.contains(word)))
}

/// Only the setting's name again, as in `PASSWORD = "password"` or `PASSWORD = "db.password"`.
pub(super) fn repeats(name: &str, value: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "");
    let is_name = value.contains('.') || !value.contains(char::is_lowercase);
    let name = letters(name);
    let value = letters(value);
    name.ends_with(&value) || is_name && value.ends_with(&name)
}
