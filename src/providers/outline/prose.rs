//! Outlines of what is not code.

use annal_actors::syntax::is_licence;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The headings of Markdown, and the paragraph that introduces it.
pub(super) fn headings(text: &str) -> Vec<String> {
    let (mut lines, mut open) = (Vec::new(), None::<String>);
    for event in
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TABLES)
    {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                open = Some(format!("{} ", "#".repeat(level as usize)))
            }
            Event::Start(Tag::Paragraph) if lines.len() == 1 => open = Some(String::new()),
            Event::Text(words) | Event::Code(words) => {
                open.iter_mut().for_each(|line| *line += &words)
            }
            Event::SoftBreak | Event::HardBreak => open.iter_mut().for_each(|line| line.push(' ')),
            Event::End(TagEnd::Heading(_) | TagEnd::Paragraph) => lines.extend(open.take()),
            _ => {}
        }
    }
    lines
}

/// The comment at the start of a text, in any of the usual syntaxes. It may be empty.
fn first_comment(text: &str) -> &str {
    const BLOCKS: &[(&str, &str)] =
        &[("/*", "*/"), ("<!--", "-->"), ("(*", "*)"), ("{-", "-}"), ("<#", "#>"), ("--[[", "]]")];
    const MARGINS: &[&str] = &["//", "#", "--", ";", "%", "'", "!", "REM", "@rem", ".."];
    let length = match BLOCKS.iter().find(|(start, _)| text.starts_with(start)) {
        Some((_, end)) => text.find(end).map_or(0, |length| length + end.len()),
        None => MARGINS.iter().find(|margin| text.starts_with(*margin)).map_or(0, |margin| {
            text.split_inclusive('\n')
                .take_while(|line| line.starts_with(margin))
                .map(str::len)
                .sum()
        }),
    };
    &text[..length]
}

/// What follows the licence, if the text has one at its top and is more than that.
fn after_licence(text: &str) -> &str {
    let mut rest = text.trim_start();
    if rest.starts_with("#!") || rest.starts_with("<?") {
        rest = rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
    }
    let mut kept = text;
    // The terms may be a comment apart from the copyright, or come after another.
    for _ in 0..3 {
        let comment = first_comment(rest);
        rest = rest[comment.len()..].trim_start();
        if is_licence(comment) && !rest.is_empty() {
            kept = rest;
        }
    }
    kept
}

pub(super) fn opening(text: &str) -> Vec<String> {
    let lines: Vec<_> = after_licence(text)
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .take(12)
        .map(String::from)
        .collect();
    if lines.is_empty() { vec!["(empty)".into()] } else { lines }
}
