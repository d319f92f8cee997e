//! What editors, chats and scripts leave in a file, where a parser only says that it is invalid.

use crate::Error;

/// What pasting leaves in any format, and what to do about it.
const PASTED: &[(&[&str], &str)] = &[
    (&["```"], "remove the ``` lines around the text"),
    (&["\u{a0}", "\u{202f}"], "there is a no-break space here or just above; type a plain space"),
    (&["“", "”", "‘", "’"], "there are curly quotes here or just above; type straight ones"),
];

/// What other languages allow and JSON does not.
const NOT_JSON: &[(&[&str], &str)] = &[
    (&["//", "/*", "#"], "JSON has no comments; remove this one"),
    (&["NaN", "Infinity"], "JSON has no NaN or Infinity; write a number, or null"),
    (&["None", "True", "False"], "JSON spells these null, true and false"),
    (&["'"], "JSON puts texts and keys in double quotes"),
];

fn hinted<'a>(
    error: Error,
    mistakes: impl IntoIterator<Item = &'a (&'a [&'a str], &'a str)>,
    shows: impl Fn(&str) -> bool,
) -> Error {
    match mistakes.into_iter().find(|(signs, _)| signs.iter().any(|sign| shows(sign))) {
        Some((_, hint)) => error.with_hint(*hint),
        None => error,
    }
}

/// Adds the likely cause to a syntax error on a line of `text`, counted from 1. A parser may
/// notice a mistake only on the line after it.
pub(crate) fn on_line(error: Error, text: &str, line: u64) -> Error {
    let near = || text.lines().take(line as usize).skip(line.saturating_sub(2) as usize);
    hinted(error, PASTED, |sign| near().any(|line| line.contains(sign)))
}

/// Adds the likely cause to an error between `before` and `rest` in JSON.
pub(super) fn in_json(error: Error, before: &[u8], rest: &[u8]) -> Error {
    match (before.trim_ascii_end().last(), rest.first()) {
        (Some(b','), Some(b'}' | b']')) => error.with_hint("remove the comma after the last item"),
        (Some(b'\\'), _) => error.with_hint(r"write a backslash twice, as in C:\\notes"),
        _ => hinted(error, PASTED.iter().chain(NOT_JSON), |sign| rest.starts_with(sign.as_bytes())),
    }
}
