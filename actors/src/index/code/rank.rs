//! The ranking.
//!
//! A term's worth is its weight in the question times its rarity in the workspace.
//!
//! 1. **The index scores every file.** A term counts by BM25 in the text, again in the names that
//!    the file defines, and again in its own name and its folders'.
//! 2. **The best files are read**, and gain for what only lines can show: terms close together,
//!    words in the question's order, a definition whose name is made of the question's words, and
//!    [`references`] from the others.
//! 3. **Some evidence beats any words:** a file that the question names by its path, a line that it
//!    quotes, and the definition of a bare name. These add multiples of the best score so far.
//!
//! Each score is scaled by the file's [`Role`], so that source comes first unless the question asks
//! for something else. A path that is named is wanted whatever its role.

use std::io;

use foldhash::HashMap;

use super::document::{Field, count};
use super::follow::{Corpus, File};
use super::lines::{Line, Matcher, WINDOW};
use super::places::{self, Place};
use super::question::Question;
use super::references::{self, References};
use super::role::{self, Role};
use super::shape::{Defined, Shape, shape};
use super::terms::{Vocabulary, has_word};
use super::{CodeQuery, FileMatch, Reason, parallel, passages};
use crate::workspace::source::{self, Source};
use crate::workspace::{Site, site};

/// BM25's constants.
const K1: f32 = 2.0;
const B: f32 = 0.5;
/// What a term counts for in each field, beside 1 in the text.
const NAME_PART: f32 = 0.5;
const NAME: f32 = 0.3;
const FILE_NAME: f32 = 1.0;
const FOLDER: f32 = 0.3;
/// How many files are read, beyond those that are asked for.
const SPARE: usize = 20;
/// What the evidence of lines counts for.
const CLOSE: f32 = 0.5;
const PHRASE: f32 = 0.3;
const DEFINITION: f32 = 0.3;
/// For defining a name that the question writes as code.
const MENTIONED: f32 = 0.5;
/// Multiples of the best score.
const PLACE: f32 = 1.0;
const QUOTED: f32 = 1.0;
const BARE_NAME: f32 = 2.0;
/// For `Cart::total`, in the file of `Cart`.
const OWNER: f32 = 1.0;
/// For `Cart`, in `cart.rs`.
const NAMESAKE: f32 = 0.5;
/// What files count for that are not source.
const HEADER: f32 = 0.8;
const BESIDE_SOURCE: f32 = 0.4;
const NOT_WRITTEN_HERE: f32 = 0.2;

fn role_weight(role: Role, question: &Question) -> f32 {
    match role {
        _ if question.roles.contains(&role) => 1.0,
        Role::Source => 1.0,
        Role::Header if question.is_bare_name => 1.0,
        Role::Header => HEADER,
        Role::Test | Role::Example | Role::Docs | Role::Data => BESIDE_SOURCE,
        Role::Changelog | Role::Vendored | Role::Generated => NOT_WRITTEN_HERE,
    }
}

/// Each file's score from the index, and each term's worth.
fn score_all(corpus: &Corpus, question: &Question) -> io::Result<(Vec<f32>, Vec<f32>)> {
    let words = |file: &File| file.facts.map_or(0.0, |facts| facts.words as f32);
    let total = corpus.indexed() as f32;
    let average = (corpus.files.iter().map(words).sum::<f32>() / total).max(1.0);
    let norms: Vec<_> =
        corpus.files.iter().map(|it| K1 * (1.0 - B + B * words(it) / average)).collect();
    let rarity = |files: usize| (1.0 + (total - files as f32 + 0.5) / (files as f32 + 0.5)).ln();

    let (mut scores, mut worths) = (vec![0.0; norms.len()], vec![0.0; question.terms.len()]);
    for (number, &weight) in question.weights.iter().enumerate().filter(|(_, it)| **it > 0.0) {
        let hits = corpus.hits(number, question.terms[number])?;
        let rarities =
            Field::ALL.map(|field| rarity(hits.iter().filter(|it| it.field == field).count()));
        let in_text = rarities[Field::Text as usize];
        worths[number] = weight * in_text;
        for hit in hits {
            let (norm, level) = (norms[hit.file as usize], f32::from(hit.level));
            let saturated = count(hit.level) / (count(hit.level) + norm);
            let strength = match hit.field {
                Field::Text if number >= question.first_abbreviation => 0.0,
                Field::Text => saturated,
                Field::NamePart => NAME_PART * saturated,
                Field::Name => NAME * level / Defined::Type as u8 as f32,
                Field::FileName => FILE_NAME / level.sqrt(),
                Field::Folder => FOLDER,
            };
            // A word that is everywhere, such as a framework's `Context`, is still rare as a name.
            let rarity = in_text.midpoint(rarities[hit.field as usize]);
            scores[hit.file as usize] += weight * rarity * strength;
        }
    }
    Ok((scores, worths))
}

/// Whether a file is the module of this name, or has the type or its methods.
fn owns(path: &str, text: &str, owner: &str) -> bool {
    let (folder, stem, _) = role::split_path(path);
    let is_home =
        |line: &str| line.starts_with("impl") || matches!(shape(line), Shape::Definition(..));
    let mut homes = text.lines().filter(|line| !line.starts_with([' ', '\t']) && is_home(line));
    stem == owner || folder.rsplit('/').next() == Some(owner) || homes.any(|it| has_word(it, owner))
}

/// A file that has been read.
struct Candidate<'a> {
    found: FileMatch,
    lines: Vec<Line>,
    place: Option<&'a Place>,
    weight: f32,
    /// In multiples of the best score.
    bonus: f32,
    /// The worth of its best quoted line.
    quoted: f32,
    references: References,
}

struct Ranker<'a> {
    site: &'a Site,
    query: &'a CodeQuery<'a>,
    corpus: &'a Corpus,
    matcher: Matcher<'a>,
    scores: Vec<f32>,
    places: HashMap<usize, Place>,
}

impl Ranker<'_> {
    fn weight(&self, file: usize) -> f32 {
        let role = self.corpus.files[file].facts.map(|facts| facts.role);
        role.map_or(0.0, |role| role_weight(role, self.matcher.question))
    }

    /// The files that may match, the likeliest first.
    fn order(&self) -> Vec<usize> {
        let CodeQuery { under, literal, without_tests, .. } = self.query;
        let is_wanted = |&at: &usize| {
            let file = &self.corpus.files[at];
            (self.scores[at] > 0.0 || literal.is_some() || self.places.contains_key(&at))
                && file.facts.is_some_and(|facts| !(*without_tests && facts.role == Role::Test))
                && (under.is_empty() || under.iter().any(|it| site::is_within(&file.path, it)))
        };
        let best = self.scores.iter().copied().fold(1.0, f32::max);
        let score = |at: usize| {
            let named = self.places.get(&at).map_or(0.0, |place| place.certainty);
            (self.scores[at] * self.weight(at) + PLACE * best * named, at)
        };
        let mut order: Vec<_> = (0..self.scores.len()).filter(is_wanted).map(score).collect();
        let path = |at: usize| &self.corpus.files[at].path;
        order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then_with(|| path(a.1).cmp(path(b.1))));
        order.into_iter().map(|(_, at)| at).collect()
    }

    fn read(&self, file: usize, vocabulary: &mut Vocabulary) -> Option<Candidate<'_>> {
        let path = &self.corpus.files[file].path;
        let Source::Text { text, content } = source::read(&self.site.root, path).ok()? else {
            return None;
        };
        if self.query.literal.as_ref().is_some_and(|literal| !text.contains(literal)) {
            return None;
        }
        let (matcher, question) = (&self.matcher, self.matcher.question);
        let lines = matcher.lines(path, &text, vocabulary);
        let best = |of: fn(&Line) -> f32| lines.iter().map(of).fold(0.0, f32::max);
        let mut score = self.scores[file]
            + CLOSE * matcher.best_window(&lines, WINDOW).1
            + PHRASE * best(|line| line.phrase)
            + DEFINITION * best(|line| line.name);
        let (mut reasons, mut bonus) = (Vec::new(), 0.0);

        let place = self.places.get(&file);
        reasons
            .extend(place.map(|it| if it.lines.is_empty() { Reason::Path } else { Reason::Trace }));
        for (number, name) in question.names.iter().enumerate() {
            let defined = lines.iter().filter_map(|line| line.defines).filter(|it| it.0 == number);
            let Some(kind) = defined.map(|(_, kind)| kind).max() else { continue };
            score += MENTIONED * matcher.worths[name.term as usize];
            if question.is_bare_name {
                bonus += BARE_NAME * if kind == Defined::Type { 1.0 } else { 0.8 };
                let is_owned = name.owner.as_ref().is_some_and(|it| owns(path, &text, it));
                bonus += if is_owned { OWNER } else { 0.0 };
                let is_named =
                    vocabulary.terms(role::split_path(path).1).first() == Some(&name.term);
                bonus += if is_named { NAMESAKE } else { 0.0 };
            }
            if !reasons.contains(&Reason::Definition) {
                reasons.push(Reason::Definition);
            }
        }
        let quoted = best(|line| line.quoted);
        reasons.extend((quoted > 0.0).then_some(Reason::Phrase));
        reasons.extend(self.query.literal.as_ref().map(|_| Reason::Literal));
        reasons.extend((self.scores[file] > 0.0).then_some(Reason::Words));
        let references = References::of(&text, &lines, matcher);
        let found =
            FileMatch { path: path.clone(), content, text, score, reasons, passages: Vec::new() };
        Some(Candidate {
            found,
            lines,
            place,
            weight: self.weight(file),
            bonus,
            quoted,
            references,
        })
    }

    fn candidates(&self) -> Vec<Candidate<'_>> {
        let (order, wanted) = (self.order(), self.query.max_files.saturating_add(SPARE));
        let (mut candidates, mut rest, mut batch) = (Vec::new(), &order[..], wanted);
        // The index cannot tell which files have a literal, so that may take reading them all.
        while candidates.len() < wanted && !rest.is_empty() {
            let now = rest.split_off(..batch.min(rest.len())).unwrap_or_default();
            let vocabulary = || self.matcher.question.vocabulary();
            let read = parallel::map(now, vocabulary, |memo, &file| self.read(file, memo));
            candidates.extend(read.into_iter().flatten().take(wanted - candidates.len()));
            batch = batch.saturating_mul(2).min(wanted.max(1000));
        }
        candidates
    }
}

pub(super) fn best_files(
    site: &Site,
    query: &CodeQuery,
    question: &Question,
    corpus: &Corpus,
) -> io::Result<Vec<FileMatch>> {
    let (scores, worths) = score_all(corpus, question)?;
    let places = places::find(&query.text, corpus.files.iter().map(|file| file.path.as_str()));
    let ranker =
        Ranker { site, query, corpus, matcher: Matcher::new(question, worths), scores, places };
    let mut candidates = ranker.candidates();

    let best =
        candidates.iter().map(|it| it.found.score * it.weight).fold(f32::MIN_POSITIVE, f32::max);
    let lenders: Vec<_> =
        candidates.iter().map(|it| (&it.references, it.found.score / best * it.weight)).collect();
    let lent = references::lent(&lenders);
    let most_quoted = candidates.iter().map(|it| it.quoted).fold(f32::MIN_POSITIVE, f32::max);
    for (Candidate { found, place, weight, bonus, quoted, .. }, lent) in
        candidates.iter_mut().zip(lent)
    {
        // `main.rs` is a file before it is a qualified name.
        let for_path = if question.is_bare_name { PLACE + BARE_NAME } else { PLACE };
        let named = place.map_or(0.0, |place| for_path * place.certainty);
        let quoted = QUOTED * *quoted / most_quoted;
        found.score = (found.score / best + lent + quoted + *bonus) * *weight + named;
        found.reasons.extend((lent > 0.0).then_some(Reason::Referenced));
        found.reasons.sort();
    }
    candidates.sort_by(|a, b| b.found.score.total_cmp(&a.found.score));
    candidates.truncate(query.max_files);

    let cut = parallel::map(
        &candidates,
        || question.vocabulary(),
        |vocabulary, candidate| {
            let Candidate { found, lines, place, .. } = candidate;
            let file = passages::File {
                path: &found.path,
                text: &found.text,
                matched: lines,
                named: place.map_or(&[], |place| &place.lines),
                query,
            };
            passages::cut(&file, &ranker.matcher, vocabulary)
        },
    );
    Ok(candidates
        .into_iter()
        .zip(cut)
        .filter(|(_, passages)| query.literal.is_none() || !passages.is_empty())
        .map(|(it, passages)| FileMatch { passages, ..it.found })
        .collect())
}
