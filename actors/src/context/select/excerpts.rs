//! Which lines of some files to serve, for a number of tokens.
//!
//! The right file is often not the first, and a reader can open one that it has been shown. So
//! breadth comes first: each file gets its best passage, cut to an even share. What is left then
//! goes to whole passages, those of the best files first.

use std::ops::RangeInclusive;

use annal_events::event::{ExcerptBody, Why};
use itertools::Itertools;

use super::files::SourceFile;
use crate::context::code::{self, MAX_FILES};
use crate::context::layout::notice;
use crate::context::tokens::TokenCounter;
use crate::index::code::Passage;

/// The share of the room, in percent, that is spread evenly.
const SPREAD: u64 = 60;
/// Fewer tokens than this show too little of a file.
const LEAST_TOKENS: u64 = 100;
/// Lines that are this near each other make one excerpt, which costs less than two.
const NEAR: u32 = 3;

/// How many files so many tokens are spread over: a dozen where they fit, and more with more room.
pub(super) fn files_for(tokens: u64) -> usize {
    ((tokens / 600).max(12).min(tokens / (2 * LEAST_TOKENS)).max(1) as usize).min(MAX_FILES)
}

#[derive(Clone)]
struct Cut {
    lines: RangeInclusive<u32>,
    enclosing: Vec<u32>,
}

/// As much of a passage, around its best line, as is about so many tokens and is not shown yet.
fn shortened(text: &str, passage: &Passage, tokens: u64, is_shown: impl Fn(u32) -> bool) -> Cut {
    let best = passage.best_line;
    let start =
        (*passage.lines.start()..best).rev().take_while(|&it| !is_shown(it)).last().unwrap_or(best);
    let end = (best..=*passage.lines.end()).take_while(|&it| !is_shown(it)).last().unwrap_or(best);
    let costs: Vec<_> =
        text.lines().take(end as usize).map(|line| 4 + line.trim().len() as u64 / 4).collect();
    let cost = |line: u32| costs.get(line as usize - 1).copied().unwrap_or(0);
    let (mut lines, mut used) = (best..=best, cost(best));
    // What follows a line usually says more than what comes before it.
    for line in (start..=end)
        .filter(|&line| line != best)
        .sorted_by_key(|&line| line.abs_diff(best) * if line < best { 2 } else { 1 })
    {
        used += cost(line);
        if used > tokens {
            break;
        }
        lines = line.min(*lines.start())..=line.max(*lines.end());
    }
    Cut { lines, enclosing: passage.enclosing.clone() }
}

/// One file's cuts with another, which takes in those that it overlaps or is near.
fn merged(cuts: &[Cut], mut new: Cut) -> Vec<Cut> {
    let wanted = new.lines.clone();
    let is_near = |cut: &Cut| {
        *cut.lines.start() <= wanted.end() + NEAR && *wanted.start() <= cut.lines.end() + NEAR
    };
    let place = cuts.iter().position(is_near).unwrap_or(cuts.len());
    let (near, mut rest): (Vec<_>, Vec<_>) = cuts.iter().cloned().partition(is_near);
    for Cut { lines, enclosing } in near {
        new.lines = *lines.start().min(new.lines.start())..=*lines.end().max(new.lines.end());
        new.enclosing.extend(enclosing);
    }
    rest.insert(place, new);
    rest
}

fn bodies(file: &SourceFile, cuts: &[Cut], query: &str) -> Vec<ExcerptBody> {
    cuts.iter()
        .map(|cut| code::cut(&file.path, &file.text, &cut.lines, &cut.enclosing, query))
        .collect()
}

/// The excerpts that fit `room`, best first, without passages whose best line `is_shown` already.
pub(super) fn choose(
    files: &[&SourceFile],
    is_shown: impl Fn(&str, u32) -> bool,
    query: &str,
    room: u64,
    counter: TokenCounter<'_>,
) -> Vec<(ExcerptBody, Why)> {
    let files = &files[..files_for(room)
        .max(files.iter().filter(|it| it.why == Why::Asked).count())
        .min(files.len())];
    let (mut chosen, mut left) = (vec![(Vec::new(), 0); files.len()], room);
    let mut add = |rank: usize, passage: &Passage, most: u64| {
        let (file, (cuts, tokens)) = (files[rank], &mut chosen[rank]);
        let most = most.min(left + *tokens);
        if is_shown(&file.path, passage.best_line)
            || left < LEAST_TOKENS && (!cuts.is_empty() || rank > 0)
        {
            return;
        }
        for size in [most, most * 3 / 4, most / 2, most / 4] {
            let more = merged(
                cuts,
                shortened(&file.text, passage, size, |line| is_shown(&file.path, line)),
            );
            let cost: u64 = bodies(file, &more, query)
                .iter()
                .map(|it| counter.text(&notice::excerpt(it)))
                .sum();
            if cost <= left + *tokens {
                left = left + *tokens - cost;
                *tokens = cost;
                *cuts = more;
                return;
            }
        }
    };
    let share = (room / 100 * SPREAD / files.len().max(1) as u64).max(LEAST_TOKENS);
    for (rank, file) in files.iter().enumerate() {
        file.passages
            .iter()
            .take(file.named_lines.len().max(1))
            .for_each(|best| add(rank, best, share));
    }
    let all = files.iter().enumerate().flat_map(|(rank, file)| {
        let is_wanted = |it: &&Passage| it.score > 0.0 || file.why == Why::Asked;
        file.passages.iter().filter(is_wanted).map(move |passage| (rank, passage))
    });
    let worth = |(rank, passage): &(usize, &Passage)| passage.score / (1 + rank) as f32;
    for (rank, passage) in all.sorted_by(|a, b| worth(b).total_cmp(&worth(a))) {
        add(rank, passage, room);
    }
    let excerpts = files.iter().zip(&chosen).flat_map(|(file, (cuts, _))| {
        bodies(file, cuts, query).into_iter().map(|body| (body, file.why))
    });
    excerpts.collect()
}
