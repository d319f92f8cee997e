//! Cutting a file into the passages that answer a question.
//!
//! The file is divided into sections. A definition that is short enough is one. A longer one is
//! divided at the definitions inside it, and the lines between definitions are sections too. A short
//! section is served whole, and a long one gives its best windows.

use std::ops::RangeInclusive;

use super::lines::{Line, Matcher};
use super::role::{self, Role};
use super::shape::{Shape, shape};
use super::terms::{Vocabulary, has_word};
use super::{CodeQuery, Passage};
use crate::syntax::{self, Definition, Kind};

/// A definition of up to this many lines is served whole.
const WHOLE: u32 = 40;
/// The most lines in a window.
const HEIGHT: u32 = 30;
/// Lines that are kept before and after a window's matches, and of a long comment before its code.
const MARGIN: u32 = 3;
const MAX_PASSAGES: usize = 12;
/// A passage is dropped if it has less than this share of the best one's score.
const WEAKEST: f32 = 0.25;
/// What a passage counts for that has only comments or imports to show, or is a test among source.
const ASIDE: f32 = 0.5;
/// What an anchor adds to its passage. All of the question's words add about 1.
const NAMED_LINE: f32 = 4.0;
const BARE_NAME: f32 = 2.0;
const MENTIONED_NAME: f32 = 0.25;
const LITERAL: f32 = 0.1;
/// Parsing a larger file would take longer than all the rest of a search, so it is cut by lines.
const MAX_PARSED: usize = 512 << 10;

pub(super) struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub matched: &'a [Line],
    /// The lines that the question gives by number.
    pub named: &'a [u32],
    pub query: &'a CodeQuery<'a>,
}

#[derive(Clone, Copy)]
struct Section {
    first: u32,
    last: u32,
    /// The innermost definition that it is, or is in.
    owner: Option<usize>,
}

struct Cutter<'a> {
    file: &'a File<'a>,
    matcher: &'a Matcher<'a>,
    lines: Vec<&'a str>,
    definitions: Vec<Definition>,
    /// Lines that must be served, each with what it adds in multiples of the question's worth.
    anchors: Vec<(u32, f32)>,
}

fn span(definition: &Definition) -> (u32, u32) {
    (*definition.lines.start() as u32, *definition.lines.end() as u32)
}

impl Cutter<'_> {
    fn line(&self, number: u32) -> &str {
        self.lines.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn matched(&self, first: u32, last: u32) -> &[Line] {
        let all = self.file.matched;
        let start = all.partition_point(|line| line.number < first);
        &all[start..all.partition_point(|line| line.number <= last).max(start)]
    }

    fn sections(&self) -> Vec<Section> {
        let mut owners = vec![None::<usize>; self.lines.len()];
        let mut longest_first: Vec<_> = self.definitions.iter().map(span).zip(0..).collect();
        longest_first
            .sort_by_key(|((first, last), _)| std::cmp::Reverse(last.saturating_sub(*first)));
        let is_short =
            |at: usize| span(&self.definitions[at]).1 < span(&self.definitions[at]).0 + WHOLE;
        for ((first, last), at) in longest_first {
            for owner in
                owners.iter_mut().take(last as usize).skip(first.saturating_sub(1) as usize)
            {
                *owner = owner.filter(|&outer| is_short(outer)).or(Some(at));
            }
        }
        let mut last = 0;
        let section = |run: &[Option<usize>]| {
            let first = last + 1;
            last += run.len() as u32;
            Section { first, last, owner: run[0] }
        };
        let sections = owners.chunk_by(|a, b| a == b).map(section);
        sections.filter(|&it| !(self.file.query.without_tests && self.is_test(it))).collect()
    }

    /// The definitions that a section is in, from the innermost.
    fn around(&self, section: Section) -> impl Iterator<Item = &Definition> {
        let around = std::iter::successors(section.owner, |&at| self.definitions[at].parent);
        around.map(|at| &self.definitions[at])
    }

    /// Rust keeps unit tests in the file that they test.
    fn is_test(&self, section: Section) -> bool {
        self.around(section)
            .any(|it| it.kind == Kind::Module && matches!(&*it.name, "test" | "tests"))
    }

    /// The signature's line, if the section has it.
    fn signature(&self, section: Section) -> Option<u32> {
        let line = self.definitions[section.owner?].signature_line as u32;
        (section.first..=section.last).contains(&line).then_some(line)
    }

    /// Where to cut a section so as to show the lines from `from` to `to`.
    fn window(&self, section: Section, from: u32, to: u32) -> RangeInclusive<u32> {
        let (mut first, mut last) = (section.first, section.last);
        if last - first >= WHOLE || section.owner.is_none() {
            let signature = self.signature(section);
            let from = signature
                .filter(|line| to < line + HEIGHT - MARGIN)
                .map_or(from, |it| it.min(from));
            first = first.max(from.saturating_sub(MARGIN)).max((to + 1).saturating_sub(HEIGHT));
            // Code goes on to its consequences, so a definition gets all the room that there is.
            let room = if section.owner.is_some() { HEIGHT } else { to - first + 1 + 2 * MARGIN };
            last = last.min(first + room.min(HEIGHT) - 1);
        }
        while first < last && self.line(first).trim().is_empty() {
            first += 1;
        }
        while first < last && self.line(last).trim().is_empty() {
            last -= 1;
        }
        first..=last
    }

    fn passage(
        &self,
        section: Section,
        lines: RangeInclusive<u32>,
        best_line: u32,
        score: f32,
    ) -> Passage {
        let best_line = best_line.clamp(*lines.start(), *lines.end());
        let around = self.definitions.iter().filter(|it| it.lines.contains(&(best_line as usize)));
        let signatures = self.around(section).chain(around).map(|it| it.signature_line as u32);
        let mut enclosing: Vec<_> = signatures.filter(|&line| line < best_line).collect();
        enclosing.sort_unstable();
        enclosing.dedup();
        Passage { best_line, lines, score, enclosing }
    }

    /// The best passage of a section, whose owner's name has this worth.
    fn best_in(&self, section: Section, name: f32) -> Option<Passage> {
        let matched = self.matched(section.first, section.last);
        let anchors =
            self.anchors.iter().filter(|(it, _)| (section.first..=section.last).contains(it));
        let anchor = anchors.min_by(|a, b| b.1.total_cmp(&a.1));
        let worth = |line: &Line| {
            self.matcher.coverage(std::slice::from_ref(line)) + line.phrase + line.name
        };
        let (lines, best_line) = match anchor {
            Some(&(line, _)) => {
                let is_start = self.signature(section) == Some(line);
                let from = line.saturating_sub(if is_start { MARGIN } else { 2 * MARGIN });
                (self.window(section, from, line), line)
            }
            None if self.file.query.literal.is_some() => return None,
            None => {
                let (window, _) = self.matcher.best_window(matched, HEIGHT - 2 * MARGIN);
                let best = window.iter().min_by(|a, b| worth(b).total_cmp(&worth(a)))?.number;
                let (from, to) = (window.first()?.number, window.last()?.number);
                match self.signature(section) {
                    // A long comment matched, but the code that it describes is the answer.
                    Some(line) if line > from + HEIGHT / 2 => {
                        (self.window(section, line - MARGIN, line), line)
                    }
                    _ => (self.window(section, from, to), best),
                }
            }
        };
        let shown = self.matched(*lines.start(), *lines.end());
        let phrase = shown.iter().map(|line| line.phrase).fold(0.0, f32::max);
        let coverage = self.matcher.coverage(shown) + 0.5 * self.matcher.coverage(matched);
        let is_in_code = self.around(section).any(|it| it.kind != Kind::Module);
        let shows_code = self.signature(section).is_some_and(|line| lines.contains(&line))
            && is_in_code
            || shown.iter().any(|line| line.weight >= 1.0);
        let is_aside = !shows_code
            || self.is_test(section) && !self.matcher.question.roles.contains(&Role::Test);
        let all: f32 = self.matcher.worths.iter().sum::<f32>().max(1.0);
        let score = (coverage + (phrase + name) / 2.0) / all * if is_aside { ASIDE } else { 1.0 };
        Some(self.passage(section, lines, best_line, score + anchor.map_or(0.0, |it| it.1)))
    }

    fn find_anchors(&mut self) {
        let question = self.matcher.question;
        let mut anchors: Vec<_> = self.file.named.iter().map(|&line| (line, NAMED_LINE)).collect();
        let quoted = self.file.matched.iter().filter(|line| line.quoted > 0.0);
        let most_quoted = quoted.clone().map(|line| line.quoted).fold(0.0, f32::max);
        anchors.extend(quoted.map(|line| (line.number, line.quoted / most_quoted)));
        let weight = if question.is_bare_name { BARE_NAME } else { MENTIONED_NAME };
        for definition in &self.definitions {
            let Some(name) = question.names.iter().find(|it| it.text == definition.name) else {
                continue;
            };
            let parent = definition.parent.map_or("", |at| &self.definitions[at].name);
            let line = definition.signature_line as u32;
            let is_owned =
                name.owner.as_ref().is_some_and(|it| it == parent || has_word(self.line(line), it));
            anchors.push((line, if is_owned { 2.0 * weight } else { weight }));
        }
        // These also serve where there is no grammar.
        let guessed = self.file.matched.iter().filter(|line| line.defines.is_some());
        anchors.extend(guessed.map(|line| (line.number, weight / 2.0)));
        if let Some(literal) = self.file.query.literal.as_deref() {
            anchors.retain(|&(line, _)| self.line(line).contains(literal));
            let starts = self.file.text.match_indices(literal).map(|(at, _)| at);
            let (mut line, mut counted) = (1, 0);
            for at in starts.take(1000) {
                line += self.file.text[counted..at].matches('\n').count() as u32;
                counted = at;
                anchors.push((line, LITERAL));
            }
        }
        self.anchors = anchors;
    }

    fn matching(&self, vocabulary: &mut Vocabulary) -> Vec<Passage> {
        let mut best = |section: Section| {
            let owner = self.around(section).next().filter(|it| it.kind != Kind::Module);
            let name = owner.map_or("", |it| &it.name);
            let share = if self.signature(section).is_some() { 1.0 } else { 0.25 };
            Some((
                section,
                self.best_in(section, share * self.matcher.name_worth(name, vocabulary))?,
            ))
        };
        let mut open: Vec<_> = self.sections().into_iter().filter_map(&mut best).collect();
        let mut passages = Vec::<Passage>::new();
        while passages.len() < MAX_PASSAGES {
            let scores = open.iter().map(|(_, passage)| passage.score).enumerate();
            let Some((at, score)) = scores.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
            let floor = passages.first().map_or(0.0, |first| WEAKEST * first.score.min(1.0));
            if score < floor && self.file.query.literal.is_none() {
                break;
            }
            let (section, passage) = open.remove(at);
            let before = Section { last: passage.lines.start() - 1, ..section };
            let after = Section { first: passage.lines.end() + 1, ..section };
            open.extend(
                [before, after].into_iter().filter(|it| it.first <= it.last).filter_map(&mut best),
            );
            passages.push(passage);
        }
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        passages
    }

    /// The starts of the longest definitions, or else of the file, after its licence and imports.
    fn overview(&self) -> Vec<Passage> {
        let sections = self.sections();
        let mut starts: Vec<_> =
            sections.iter().filter_map(|&it| Some((it, self.signature(it)?))).collect();
        starts.sort_by_key(|(section, _)| {
            let (first, last) = section.owner.map_or((0, 0), |at| span(&self.definitions[at]));
            std::cmp::Reverse(last.saturating_sub(first))
        });
        let start = |&(section, line): &(Section, u32)| {
            self.passage(section, self.window(section, line, line), line, 0.0)
        };
        if !starts.is_empty() || self.lines.is_empty() {
            return starts.iter().take(MAX_PASSAGES).map(start).collect();
        }
        let is_content = |line: &&str| {
            !line.trim().is_empty() && !matches!(shape(line), Shape::Comment | Shape::Import)
        };
        let is_code = role::is_code(self.file.path, self.file.text);
        let first =
            self.lines.iter().position(is_content).filter(|_| is_code).unwrap_or(0) as u32 + 1;
        let last = (self.lines.len() as u32).min(first + HEIGHT - 1);
        vec![Passage { lines: first..=last, best_line: first, score: 0.0, enclosing: Vec::new() }]
    }
}

/// Best first, and none overlaps another. The vocabulary is the question's.
pub(super) fn cut(file: &File, matcher: &Matcher, vocabulary: &mut Vocabulary) -> Vec<Passage> {
    let parsed = if file.text.len() <= MAX_PARSED { file.text } else { "" };
    let mut cutter = Cutter {
        file,
        matcher,
        lines: file.text.lines().collect(),
        definitions: syntax::definitions(file.path, parsed),
        anchors: Vec::new(),
    };
    cutter.find_anchors();
    let passages = cutter.matching(vocabulary);
    if passages.is_empty() && file.query.literal.is_none() { cutter.overview() } else { passages }
}
