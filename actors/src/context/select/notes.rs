//! Which lines of a note to serve.

use std::cmp::Reverse;
use std::ops::Range;

use annal_events::event::{ExcerptBody, FramePart, Why};
use itertools::Itertools;

use crate::frames::{self, Note};
use crate::index::text;

/// A note that was not asked for is cut if it has more lines than this.
const WHOLE: usize = 40;
/// This many of a note's first lines say what it is about.
const OPENING: u64 = 6;

/// The numbers, from 0, of the lines that are worth serving: those that match first, then the others.
pub(super) fn best_lines(note: &Note, query: Option<&str>, excerpts: &[&ExcerptBody]) -> Vec<u64> {
    let (content, overlap) = (&note.body.content, text::overlap_with(query.unwrap_or_default()));
    let mut lines: Vec<_> = (0..).zip(content.lines()).collect();
    if note.is_outline() {
        let shown = excerpts.iter().filter(|it| it.path == note.path).flat_map(|it| &it.lines);
        let shown: Vec<_> = shown.map(|line| line.trim()).collect();
        let masked = frames::masked(&note.body);
        let mut masked = masked.lines();
        lines.retain(|(_, line)| {
            let signature = line.split(" — ").next().unwrap_or(line).trim();
            masked.next() == Some(line) && !shown.iter().any(|it| it.starts_with(signature))
        });
    }
    let is_cut = note.why != Why::Asked && lines.len() > WHOLE;
    let scored = lines.into_iter().map(|(number, line)| (Reverse(overlap(line)), number)).sorted();
    let is_kept = |&(place, (Reverse(score), number)): &(usize, (Reverse<usize>, u64))| {
        !is_cut || number < OPENING || score > 0 && place < WHOLE / 2
    };
    scored.enumerate().filter(is_kept).map(|(_, (_, number))| number).collect()
}

/// The note, with only these lines.
pub(super) fn part_with(note: &Note, lines: &[u64]) -> FramePart {
    let runs = lines.iter().sorted().map(|&number| number..number + 1);
    let runs =
        runs.coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) });
    let is_whole = lines.len() == note.body.content.lines().count();
    let lines: Vec<Range<u64>> = runs.filter(|_| !is_whole).collect();
    FramePart { lines, ..note.part.clone() }
}
