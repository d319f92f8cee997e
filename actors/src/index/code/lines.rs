//! How each line of one file matches a question.

use std::sync::LazyLock;

use regex::Regex;

use super::question::Question;
use super::role;
use super::shape::{Defined, Shape, shapes};
use super::terms::{TermId, Vocabulary, each_word, parts_of};

/// What a term counts for in these lines, beside 1 in code.
const COMMENT: f32 = 0.7;
const IMPORT: f32 = 0.3;
/// The lines within which terms are close together.
pub(super) const WINDOW: u32 = 20;
/// So many words in a row are no accident, nor are half as many that make up half the question.
const QUOTATION: usize = 8;

/// The fewest words in a string that can be known for a message.
const MESSAGE: usize = 3;

/// What a program fills in, or does not print as it is: `%s`, `{name}`, `$name` and `\n`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%[-+#.0-9]*[a-zA-Z]+|\{[^}]*\}|\$[a-zA-Z_]+|\\[a-z]")
        .expect("the pattern is valid")
});

/// A question, with what each of its terms is worth in this workspace.
pub(super) struct Matcher<'a> {
    pub question: &'a Question,
    pub worths: Vec<f32>,
    /// For each term, its places in the question's sequence.
    places: Vec<Vec<usize>>,
}

/// A line that has some of the question's terms.
pub(super) struct Line {
    /// From 1.
    pub number: u32,
    pub terms: Vec<TermId>,
    pub weight: f32,
    /// The worth of the best run of words that it shares with the question.
    pub phrase: f32,
    /// The worth of the words that the question quotes from it, or 0.
    pub quoted: f32,
    /// The worth of the name that it defines.
    pub name: f32,
    /// Which of the question's names it defines, as it is spelt there.
    pub defines: Option<(usize, Defined)>,
}

/// Words that follow each other both in a line and in the question.
#[derive(Clone, Copy)]
struct Run {
    /// Its last word's place in the question.
    end: usize,
    words: usize,
    worth: f32,
    /// Of its rarest word, which needs no phrase to be found.
    rarest: f32,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(question: &'a Question, worths: Vec<f32>) -> Self {
        let mut places = vec![Vec::new(); worths.len()];
        for (place, &term) in question.sequence.iter().enumerate() {
            places[term as usize].push(place);
        }
        Self { question, worths, places }
    }

    fn worth(&self, term: TermId) -> f32 {
        self.worths.get(term as usize).copied().unwrap_or(0.0)
    }

    /// The worth of a name's terms, by the share of its parts that the question has.
    pub(super) fn name_worth(&self, name: &str, vocabulary: &mut Vocabulary) -> f32 {
        let (mut worth, mut asked, mut parts) = (0.0, 0, 0);
        each_word(name, |word| {
            let terms = vocabulary.terms(word);
            worth += terms.iter().map(|&term| self.worth(term)).sum::<f32>();
            asked += parts_of(terms).iter().filter(|&&term| self.worth(term) > 0.0).count();
            parts += parts_of(terms).len();
        });
        worth * asked as f32 / parts.max(1) as f32
    }

    fn best_run(&self, sequence: &[TermId]) -> Option<Run> {
        let (mut best, mut runs) = (None::<Run>, Vec::<Run>::new());
        for &term in sequence {
            let (worth, before) = (self.worth(term), std::mem::take(&mut runs));
            for &end in self.places.get(term as usize).into_iter().flatten() {
                let run = match before.iter().find(|run| run.end + 1 == end) {
                    Some(run) => Run {
                        end,
                        words: run.words + 1,
                        worth: run.worth + worth,
                        rarest: run.rarest.max(worth),
                    },
                    None => Run { end, words: 1, worth, rarest: worth },
                };
                if run.words > 1 && best.is_none_or(|best| run.worth >= best.worth) {
                    best = Some(run);
                }
                runs.push(run);
            }
        }
        best
    }

    /// The worth of a line's first string, if the question could be that message filled in.
    fn message_worth(&self, line: &str, vocabulary: &mut Vocabulary) -> Option<f32> {
        let (quote, rest) = line[line.find(['"', '`', '\''])?..].split_at(1);
        let (mut terms, mut words) = (Vec::new(), 0);
        each_word(&PLACEHOLDER.replace_all(rest.split(quote).next()?, " "), |word| {
            terms.extend_from_slice(parts_of(vocabulary.terms(word)));
            words += 1;
        });
        let mut asked = self.question.sequence.iter();
        let is_in_order = terms.iter().all(|term| asked.any(|asked| asked == term));
        // In a long question, a few words come in order by chance.
        let is_long_enough = words >= MESSAGE && 4 * terms.len() >= self.question.sequence.len();
        (is_in_order && is_long_enough).then(|| terms.iter().map(|&term| self.worth(term)).sum())
    }

    /// The lines that match, in order. The vocabulary is the question's.
    pub(super) fn lines(&self, path: &str, text: &str, vocabulary: &mut Vocabulary) -> Vec<Line> {
        vocabulary.trim();
        let is_code = role::is_code(path, text);
        let (mut lines, mut sequence) = (Vec::new(), Vec::new());
        for ((line, shape), number) in shapes(text).zip(1..) {
            let (mut terms, mut words) = (Vec::new(), 0);
            sequence.clear();
            each_word(line, |word| {
                let all = vocabulary.terms(word);
                terms.extend(all.iter().filter(|&&term| self.worth(term) > 0.0));
                sequence.extend_from_slice(parts_of(all));
                words += 1;
            });
            if terms.is_empty() {
                continue;
            }
            terms.sort_unstable();
            terms.dedup();
            let run = self.best_run(&sequence);
            // One long identifier is no quotation.
            let quotation = run.filter(|run| {
                let least = QUOTATION.max(self.question.sequence.len()).div_ceil(2).min(QUOTATION);
                run.words >= least && words >= QUOTATION / 2
            });
            let message = (is_code && shape == Shape::Other && run.is_some())
                .then(|| self.message_worth(line, vocabulary));
            let quoted =
                quotation.map_or(0.0, |run| run.worth).max(message.flatten().unwrap_or(0.0));
            let mut matched = Line {
                number,
                terms,
                weight: 1.0,
                phrase: run.map_or(0.0, |run| run.worth - run.rarest),
                quoted: if self.question.is_bare_name { 0.0 } else { quoted },
                name: 0.0,
                defines: None,
            };
            match if is_code { shape } else { Shape::Other } {
                Shape::Comment => matched.weight = COMMENT,
                Shape::Import => matched.weight = IMPORT,
                Shape::Definition(name, kind) => {
                    matched.name = self.name_worth(name, vocabulary);
                    let asked = self.question.names.iter().position(|asked| asked.text == name);
                    matched.defines = asked.map(|asked| (asked, kind));
                }
                Shape::Other => {}
            }
            matched.quoted *= matched.weight;
            lines.push(matched);
        }
        lines
    }

    /// The worth of the terms in some lines. A term that is repeated soon adds no more.
    pub(super) fn coverage(&self, lines: &[Line]) -> f32 {
        let mut found: Vec<_> = lines
            .iter()
            .flat_map(|line| line.terms.iter().map(|&term| (term, line.weight)))
            .collect();
        found.sort_unstable_by_key(|(term, _)| *term);
        let worth = |same: &[(TermId, f32)]| {
            let count: f32 = same.iter().map(|(_, weight)| weight).sum();
            self.worth(same[0].0) * count / (count + 0.5)
        };
        found.chunk_by(|a, b| a.0 == b.0).map(worth).sum()
    }

    /// The best of the runs of lines that span at most `height`, and its coverage.
    pub(super) fn best_window<'l>(&self, lines: &'l [Line], height: u32) -> (&'l [Line], f32) {
        let (mut best, mut next) = ((&lines[..0], 0.0), 0);
        for (at, first) in lines.iter().enumerate() {
            // Windows that nearly coincide are not worth comparing.
            if first.number >= next {
                next = first.number + height / 4;
                let rest = &lines[at..];
                let window = &rest[..rest.partition_point(|it| it.number < first.number + height)];
                let coverage = self.coverage(window);
                best = if coverage > best.1 { (window, coverage) } else { best };
            }
        }
        best
    }
}
