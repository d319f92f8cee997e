//! Cutting a long text into the passages by which it is ranked and served.
//!
//! A change here changes the index: raise `disk::VERSION`. Receipts hold byte ranges, so they stay valid.

use std::ops::Range;

/// A text of up to this many bytes is one passage.
const SHORT_TEXT: usize = 1500;
/// A passage of a longer text has at most this many, which is about 250 tokens.
const MAX_BYTES: usize = 1000;
/// A passage does not end before this many, so that a heading stays with its text.
const MIN_BYTES: usize = 120;
/// A longer line that starts with `#` is not taken for a heading.
const MAX_HEADING: usize = 200;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Passage {
    pub bytes: Range<usize>,
    /// The Markdown heading that it stands under, unless it starts with one.
    pub heading: Option<Range<usize>>,
}

impl Passage {
    /// Its heading, and then itself.
    pub(crate) fn spans(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        self.heading.clone().into_iter().chain([self.bytes.clone()])
    }

    pub(crate) fn text(&self, whole: &str) -> String {
        self.spans().map(|span| whole[span].trim_end()).collect::<Vec<_>>().join("\n")
    }
}

/// The lines that are Markdown headings, outside fenced code.
fn headings(text: &str) -> Vec<Range<usize>> {
    let (mut headings, mut start, mut is_code) = (Vec::new(), 0, false);
    for line in text.split_inclusive('\n') {
        is_code ^= line.trim_start().starts_with("```");
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        if is_heading && !is_code && line.len() <= MAX_HEADING {
            headings.push(start..start + line.len());
        }
        start += line.len();
    }
    headings
}

/// How many of a text's bytes make its first passage: up to a paragraph's end if there is one,
/// and else a line's, a sentence's or a word's.
fn first_cut(text: &str) -> usize {
    if text.len() <= MAX_BYTES {
        return text.len();
    }
    let start = &text[..text.floor_char_boundary(MAX_BYTES)];
    let ends: [&[&str]; 4] =
        [&["\n\n", "\n\r\n"], &["\n", "\r"], &[". ", "? ", "! ", "。"], &[" "]];
    let last = |ends: &[&str]| {
        let after = ends.iter().filter_map(|end| Some(start.rfind(end)? + end.len()));
        after.max().filter(|&at| at >= MAX_BYTES / 3)
    };
    ends.into_iter().find_map(last).unwrap_or(start.len())
}

/// The passages of a text, which cover all of it in order. There is always one.
pub(crate) fn passages(text: &str) -> Vec<Passage> {
    if text.len() <= SHORT_TEXT {
        return vec![Passage { bytes: 0..text.len(), heading: None }];
    }
    let (headings, mut passages, mut start) = (headings(text), Vec::new(), 0);
    while start < text.len() {
        let from = |at| headings.partition_point(|heading| heading.start < at);
        let next = headings.get(from(start + MIN_BYTES)).map_or(text.len(), |next| next.start);
        let end = start + first_cut(&text[start..next]);
        let heading = headings[..from(start + 1)].last().filter(|it| it.end <= start).cloned();
        passages.push(Passage { bytes: start..end, heading });
        start = end;
    }
    passages
}

/// The spans that show these passages: in order, each heading once, and neighbours joined.
pub(crate) fn spans_of<'a>(passages: impl IntoIterator<Item = &'a Passage>) -> Vec<Range<u64>> {
    let mut all: Vec<_> = passages.into_iter().flat_map(Passage::spans).collect();
    all.sort_by_key(|span| span.start);
    let mut spans = Vec::<Range<u64>>::new();
    for span in all.into_iter().map(|span| span.start as u64..span.end as u64) {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_cover_a_text_and_keep_their_headings() {
        let sentences = "A sentence of a few words. ".repeat(70);
        let text = format!("# Top\n\n## One\n{sentences}\n```sh\n# a comment\n```\n## Two\nShort.");
        for text in [text.clone(), text.replace('\n', "\r\n")] {
            let cut = passages(&text);
            assert_eq!(cut.iter().map(|it| &text[it.bytes.clone()]).collect::<String>(), text);
            let first_lines =
                cut.iter().map(|it| it.text(&text).lines().next().unwrap().to_owned());
            assert_eq!(first_lines.collect::<Vec<_>>(), ["# Top", "## One", "## Two"]);
            assert!(text[cut[0].bytes.clone()].ends_with("words. "));
        }
    }

    #[test]
    fn a_text_without_a_break_is_cut_between_characters() {
        let text = "語".repeat(1000);
        let sizes: Vec<_> = passages(&text).iter().map(|it| it.bytes.len()).collect();
        assert_eq!(sizes, [999, 999, 999, 3]);
    }
}
