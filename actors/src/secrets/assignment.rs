//! Values that are given to a name such as `password`.
//!
//! One fast search finds the words that such names end in, and only the line around each is read.
//! What follows the name is a secret if it is a literal. That depends on the file: `password: hunter`
//! is a literal in YAML and a variable in JavaScript. It also depends on the name: whatever is given
//! to a `password` is secret, but a `token` is as often a parser's, so its value has to look generated.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mask::pattern;
use super::name::{self, Format, Secrecy};
use super::value;

/// How far a line is read on either side of a name, which keeps a minified file cheap.
const REACH_BEFORE: usize = 300;
const REACH_AFTER: usize = 2000;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Where the secret values are.
pub(super) fn secrets(path: &str, text: &str) -> Vec<Range<usize>> {
    let format = Format::of(path);
    let mut secrets = Vec::<Range<usize>>::new();
    for Range { start, end } in name::endings(&text.to_ascii_lowercase()) {
        if secrets.last().is_some_and(|last| start < last.end) {
            continue;
        }
        let line = &text[text.floor_char_boundary(start.saturating_sub(REACH_BEFORE))..start];
        let line =
            memchr::memrchr2(b'\n', b'\r', line.as_bytes()).map_or(line, |end| &line[end + 1..]);
        let before =
            line.trim_end_matches(|it: char| it.is_ascii_alphanumeric() || "_-.".contains(it));
        let name = &text[start - (line.len() - before.len())..end];
        // By far the most common of the words, and never a secret's name on its own.
        if name.eq_ignore_ascii_case("key") {
            continue;
        }
        let Some(secrecy) = Secrecy::of(name, format) else { continue };
        let after = &text[end..text.floor_char_boundary(end + REACH_AFTER)];
        let mention = Mention { format, secrecy, before, name, after };
        let shifted = |value: Range<usize>| end + value.start..end + value.end;
        secrets.extend(mention.values().into_iter().map(shifted));
    }
    secrets
}

/// A name in its surroundings. Ranges are within `after`.
struct Mention<'a> {
    format: Format,
    secrecy: Secrecy,
    /// From the start of its line.
    before: &'a str,
    name: &'a str,
    /// With the next lines.
    after: &'a str,
}

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// `=`, `:`, `=>` or `:=`, perhaps after a type.
    Assignment,
    /// The name is one field and `value` is the next, as in XML and Kubernetes.
    Field,
    /// `<password>`.
    Element,
    /// `${PASSWORD:-default}`.
    Default,
    /// `setPassword("…")`, `getenv("PASSWORD", "…")` or `password == "…"`.
    Argument,
    Space,
}

fn first_line(text: &str) -> &str {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).map_or(text, |end| &text[..end])
}

impl Mention<'_> {
    /// The link, and where it ends.
    fn link(&self) -> Option<(Link, usize)> {
        static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r#"^(?:["']?(?:[ \t]*[\r\n]+[ \t]*|,\s*|[ \t]+)["']?[Vv]alue["']?[ \t]*[:=]"#,
                r#"|(?:: ?&?(?:'static )?[A-Za-z][\w.\[\]<>?| ]*|\[\d*\]| string)[ \t]*= ?["']"#,
                r#"|(?:\\?["'])?\]?[ \t]*(?:=>|:=|\?=|[=!]==?|[:=]))"#
            ))
        });
        let after = self.after;
        let opening = self.before.trim_end_matches(QUOTES);
        if self.before.ends_with("${") {
            let rest = after.strip_prefix(':').filter(|rest| !rest.starts_with(['?', '+']))?;
            return Some((Link::Default, 1 + usize::from(rest.starts_with(['-', '=']))));
        }
        if let Some(found) = ASSIGNMENT.find(after.as_bytes()) {
            let link = after[..found.end()].trim_end_matches(QUOTES);
            let is_comparison = link.ends_with("==") || link.ends_with("!=");
            // In `a ? "password" : "text"` and in `password::check`, nothing is assigned.
            let is_other = opening.trim_end().ends_with(" ?") || after.starts_with("::");
            let kind = if is_comparison {
                Link::Argument
            } else if link.contains("alue") && !link.starts_with(':') {
                Link::Field
            } else {
                Link::Assignment
            };
            return (!is_other).then_some((kind, link.len()));
        }
        match after.as_bytes() {
            [b'>', ..] if !self.before.ends_with('/') => Some((Link::Element, 1)),
            [b'"' | b'\'', b'>', ..]
                if opening.ends_with(" name=") || opening.ends_with(" key=") =>
            {
                Some((Link::Element, 2))
            }
            [b'(', ..] => Some((Link::Argument, 1)),
            [b'"' | b'\'', b',', ..] if opening.trim_end().ends_with('(') => {
                Some((Link::Argument, 2))
            }
            [b' ' | b'\t', ..] => Some((Link::Space, 0)),
            _ => None,
        }
    }

    fn values(&self) -> Vec<Range<usize>> {
        let Some((link, end)) = self.link() else { return Vec::new() };
        let mut rest = self.after[end..].trim_start_matches([' ', '\t', '\u{a0}']);
        if link == Link::Assignment {
            if matches!(first_line(rest).trim_end(), "|" | "|-" | "|+" | ">" | ">-") {
                return self.block(end);
            }
            // A YAML anchor names the value that follows it.
            if self.format == Format::Settings
                && rest.starts_with('&')
                && !self.after.starts_with('=')
            {
                rest = &rest[first_line(rest).find(' ').map_or(0, |space| space + 1)..];
            }
            // A formatter puts a long literal on the next line.
            if self.format == Format::Code && self.after[..end].ends_with('=') {
                rest = rest.trim_start();
            }
        }
        let start = self.after.len() - rest.len();
        let line = first_line(rest);
        let value = match link {
            Link::Element => element(line)
                .filter(|it| self.is_secret(&line[it.clone()], self.format != Format::Code)),
            Link::Default => {
                line.find('}').filter(|&end| self.is_secret(&line[..end], true)).map(|end| 0..end)
            }
            _ => match string(line) {
                Some(inside) => self.is_secret_string(link, line, &inside).then_some(inside),
                None => self.bare(link, line, start == 1).map(|length| 0..length),
            },
        };
        value.map(|value| start + value.start..start + value.end).into_iter().collect()
    }

    /// The lines of a YAML block.
    fn block(&self, link_end: usize) -> Vec<Range<usize>> {
        let mut start = link_end + first_line(&self.after[link_end..]).len();
        let mut values = Vec::new();
        for line in self.after[start..].split_inclusive(['\n', '\r']) {
            let value = line.trim();
            let indent = line.len() - line.trim_start().len();
            if !value.is_empty() && indent <= self.before.len() {
                break;
            }
            if self.is_secret(value, true) {
                values.push(start + indent..start + indent + value.len());
            }
            start += line.len();
        }
        values
    }

    /// The quote of the string that the name is in, if that goes on after it.
    fn open_quote(&self) -> Option<char> {
        let mut open = None;
        let mut previous = ' ';
        for next in self.before.chars() {
            match open {
                _ if previous == '\\' => {}
                Some(quote) if quote == next => open = None,
                None if QUOTES.contains(&next) => open = Some(next),
                _ => {}
            }
            previous = next;
        }
        open.filter(|&quote| !self.after.starts_with(quote))
    }

    /// `is_setting`: a program reads it, so a lazy password such as `password` is still one.
    fn is_secret(&self, value: &str, is_setting: bool) -> bool {
        let is_likely = match self.secrecy {
            Secrecy::Certain if is_setting && !self.before.contains('#') => true,
            Secrecy::Certain => !value::is_prose(value),
            Secrecy::IfGenerated => value::looks_generated(value),
        };
        is_likely
            && !value::is_placeholder(value)
            && (is_setting || !value::repeats(self.name, value))
    }

    fn is_secret_string(&self, link: Link, line: &str, inside: &Range<usize>) -> bool {
        let value = &line[inside.clone()];
        // In `"password=" + given + ";"`, the quote ends a string.
        if self.open_quote().is_some_and(|quote| line.starts_with(quote)) {
            return false;
        }
        let is_named_literal = match link {
            Link::Assignment | Link::Field => true,
            // As in SQL, or after `#define`.
            Link::Space if !self.name.contains(char::is_lowercase) => true,
            Link::Argument
                if self.name.contains("setPassword") || self.before.contains("define(") =>
            {
                true
            }
            _ => {
                value::looks_generated(value)
                    || self.name == "identified by" && line.starts_with('\'')
            }
        };
        is_named_literal && self.is_secret(value, self.format == Format::Settings)
    }

    /// The length of the secret at the start of `line`, which has no quotes. `is_tight`: only one
    /// sign is between it and the name.
    fn bare(&self, link: Link, line: &str, is_tight: bool) -> Option<usize> {
        let quote = self.open_quote();
        let until = |text: &'_ str, ends: &str| {
            text.find(|it: char| it.is_whitespace() || Some(it) == quote || ends.contains(it))
                .unwrap_or(text.len())
        };
        let uncommented = line.find(" #").map_or(line, |comment| &line[..comment]).trim_end();
        let word = &line[..until(line, "")];
        let is_last = word.len() == uncommented.trim_end_matches([' ', '\\']).len();
        let margin =
            self.before.trim_matches(|it: char| it.is_whitespace() || "-#;\"'".contains(it));
        let starts_line = quote.is_none() && matches!(margin, "" | "export" | "ENV" | "ARG");
        let is_pair = is_tight && self.after.starts_with('=');
        let is_variable = !self.name.contains(char::is_lowercase);
        let is_expression = word.contains(['(', '[', '.']) && !value::looks_generated(word)
            || word.ends_with([',', ';', '{', ')']);

        let value = match link {
            _ if line.starts_with(QUOTES) => return None,
            Link::Field if self.format != Format::Code && is_last => word,
            Link::Assignment if starts_line && self.format == Format::Settings => {
                // YAML's tags, aliases and collections, and JSON's constants.
                let is_structure = line.starts_with(['{', '[', '#'])
                    || self.after.starts_with(':') && line.starts_with(['!', '*', '&']);
                (!is_structure).then_some(uncommented.trim_end_matches([',', ';']))?
            }
            Link::Assignment
                if is_pair && starts_line && is_variable && self.format != Format::Code =>
            {
                word
            }
            // In a connection string, a query or a command line.
            Link::Assignment
                if is_pair && (quote.is_some() || self.is_in_settings_line(is_variable)) =>
            {
                &line[..until(line, ";&\"'`\\<")]
            }
            Link::Assignment
                if self.format == Format::Settings
                    && quote.is_none()
                    && margin.ends_with(['{', ',']) =>
            {
                (!line.starts_with(['{', '[', '!', '*'])).then(|| &line[..until(line, ",}")])?
            }
            Link::Assignment if self.format != Format::Code && is_last && !is_expression => {
                (starts_line || value::looks_generated(word)).then_some(word)?
            }
            Link::Space
                if starts_line
                    && is_last
                    && (self.format == Format::Settings && !self.before.contains(['#', '-'])
                        || margin == "ENV") =>
            {
                word
            }
            Link::Space
                if self.name.starts_with("--")
                    || self.before.to_lowercase().contains("authorization") =>
            {
                Some(&line[..until(line, "\"'`\\")]).filter(|word| value::looks_generated(word))?
            }
            _ => return None,
        };
        self.is_secret(value, self.format == Format::Settings).then_some(value.len())
    }

    /// Whether a `name=value` outside any string is a setting, and not a keyword argument.
    fn is_in_settings_line(&self, is_variable: bool) -> bool {
        match self.format {
            Format::Settings => true,
            Format::Code => false,
            Format::Mixed | Format::Messages => {
                is_variable || self.name.starts_with('-') || self.before.ends_with([';', '?', '&'])
            }
        }
    }
}

/// What is within the string literal at the start of `line`, which may itself be within a string.
fn string(line: &str) -> Option<Range<usize>> {
    let unprefixed = line.trim_start_matches(['b', 'r', 'u', 'L', '@']);
    let quote = ["\"\"\"", "'''", "\\\"", "\"", "'", "`"]
        .into_iter()
        .find(|quote| line.len() - unprefixed.len() <= 2 && unprefixed.starts_with(quote))?;
    let start = line.len() - unprefixed.len() + quote.len();
    let is_escaped =
        |end: usize| line[..end].bytes().rev().take_while(|&it| it == b'\\').count() % 2 == 1;
    let mut ends = line[start..].match_indices(quote).map(|(end, _)| start + end);
    Some(start..ends.find(|&end| !is_escaped(end))?)
}

/// The text of the XML element whose start tag has just ended.
fn element(line: &str) -> Option<Range<usize>> {
    const CDATA: &str = "<![CDATA[";
    match line.starts_with(CDATA) {
        true => Some(CDATA.len()..line.find("]]>")?),
        false => line.find('<').filter(|&end| line[end..].starts_with("</")).map(|end| 0..end),
    }
}
