//! Outlines of what is not code.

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

pub(super) fn opening(text: &str) -> Vec<String> {
    let lines: Vec<_> = text
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .take(12)
        .map(String::from)
        .collect();
    if lines.is_empty() { vec!["(empty)".into()] } else { lines }
}
