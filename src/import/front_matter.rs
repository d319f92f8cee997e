//! The block between `---` lines that a note may open with.

use super::fields::limits_audience;
use crate::input::place;
use crate::input::yaml::Yaml;
use crate::{Error, ErrorCode, Result};

pub(super) type Entries = Vec<(String, Yaml)>;

pub(super) struct Parts<'a> {
    pub entries: Entries,
    pub body: &'a str,
    /// The body opens with what may have been meant as front matter.
    pub is_broken: bool,
}

/// Cursor writes each value as it was typed, so `globs: **/*` is not YAML.
fn line_by_line(matter: &str) -> Option<Entries> {
    let entry = |line: &str| match Yaml::parse(line, "", 1) {
        Ok(Yaml::Map(mut entries)) => entries.pop(),
        _ => line.split_once(':').map(|(name, text)| (name.into(), Yaml::Text(text.trim().into()))),
    };
    matter.lines().filter(|line| !line.trim().is_empty()).map(entry).collect()
}

/// A block that is not YAML is text, unless that would drop a limit on who is served.
pub(super) fn split<'a>(text: &'a str, file: &str, is_loose: bool) -> Result<Parts<'a>> {
    let whole = |is_broken| Parts { entries: Vec::new(), body: text, is_broken };
    let start = text.len() - text.trim_start().len();
    let mut lines = text[start..].split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok(whole(false));
    };
    let (first_line, from) =
        (2 + text[..start].matches('\n').count() as u64, start + opening.len());
    let is_end = |line: &&str| matches!(line.trim_end(), "---" | "...");
    let end = from + lines.clone().take_while(|line| !is_end(line)).map(str::len).sum::<usize>();
    let matter = &text[from..end];
    let error = match lines.find(is_end).map(|closing| &text[end + closing.len()..]) {
        None => Error::invalid("the front matter that starts here is never closed")
            .at(place(file, first_line - 1))
            .with_hint("end it with a line of ---"),
        Some(body) => match (Yaml::parse(matter, file, first_line), is_loose) {
            (Ok(Yaml::Map(entries)), _) => return Ok(Parts { entries, body, is_broken: false }),
            (Ok(Yaml::Null), _) => return Ok(Parts { body, ..whole(false) }),
            // They were two horizontal rules.
            (Ok(_), _) => return Ok(whole(false)),
            (Err(_), true) if let Some(entries) = line_by_line(matter) => {
                return Ok(Parts { entries, body, is_broken: false });
            }
            (Err(error), _) => error,
        },
    };
    let mut names = matter.lines().filter_map(|line| line.split_once(':')).map(|it| it.0);
    let has_limit = names.any(|name| limits_audience(name.trim_matches([' ', '\t', '"', '\''])));
    if has_limit || error.code() == ErrorCode::LimitExceeded { Err(error) } else { Ok(whole(true)) }
}
