//! `AGENTS.md` and its like. A file has many subjects, so each of its sections is a memory.

use std::collections::HashMap;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

pub(super) struct Section<'a> {
    /// Unique within the file. The first section has none.
    pub slug: Option<String>,
    pub heading: Option<&'a str>,
    pub text: &'a str,
}

/// Cuts before headings of the first two levels. A heading with no text goes with the next.
pub(super) fn sections(body: &str) -> Vec<Section<'_>> {
    let (mut starts, mut has_text, mut depth) = (vec![(0, None)], false, 0);
    for (event, range) in Parser::new(body).into_offset_iter() {
        match &event {
            Event::Start(Tag::Heading { level, .. })
                if depth == 0 && *level <= HeadingLevel::H2 =>
            {
                let line = body[range.clone()].lines().next().unwrap_or_default();
                if std::mem::take(&mut has_text) {
                    starts.push((range.start, Some(line.trim_matches(['#', ' ']))));
                }
            }
            Event::Start(_) if depth == 0 => has_text = true,
            _ => {}
        }
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    let (mut sections, mut repeats) = (Vec::new(), HashMap::new());
    for (at, &(start, heading)) in starts.iter().enumerate() {
        let slug = heading.map(|heading| {
            let words = heading.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            let slug = format!("{:.60}", Vec::from_iter(words).join("-").to_lowercase());
            match *repeats.entry(slug.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => slug,
                count => format!("{slug}.{count}"),
            }
        });
        let end = starts.get(at + 1).map_or(body.len(), |next| next.0);
        sections.push(Section { slug, heading, text: &body[start..end] });
    }
    sections
}
