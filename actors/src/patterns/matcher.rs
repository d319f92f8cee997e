//! From a request to the one call that it stands for, or to the reason why there is none.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use annal_events::{EventId, Json, Store, words};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Patterns;
use super::align::{Captures, capture, misfit};
use super::pattern::{Entry, Lifetime};
use super::phrase::Phrase;
use super::query::{self, VisiblePatterns};
use super::source::PatternSource;
use super::template::Template;
use super::tools;
use super::tools::Validators;
use super::trigger::{Specificity, Trigger};
use crate::limits::{ELEMENT_BYTES, check_fraction, check_size};
use crate::{Access, Result};

const DEFAULT_MIN_SCORE: f64 = 0.4;
const CANDIDATES: usize = 5;
/// The nearest patterns are sought through this many of the request's words, and through this many
/// patterns for each, so that the search does not grow with the map.
const NEAR_WORDS: usize = 32;
const NEAR_PATTERNS: usize = 16;

/// A request in a user's words.
#[derive(Debug, Clone, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct MatchCommand {
    /// The words.
    #[setters(skip)]
    pub text: String,
    /// The session whose own patterns take part too.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// A lower score is no match. Defaults to 0.4.
    pub min_score: f64,
}

impl Default for MatchCommand {
    fn default() -> Self {
        Self::new("")
    }
}

impl MatchCommand {
    /// A request outside any session.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), session: None, min_score: DEFAULT_MIN_SCORE }
    }
}

words! {
    /// Why a request gave no call.
    #[non_exhaustive]
    pub enum NoMatch as "reason" {
        /// No trigger fits it.
        NoPattern = "no_pattern",
        /// It says not to.
        Negated = "negated",
        /// The best patterns are equally good, and propose different calls.
        Tie = "tie",
        /// The best pattern's score is under the least that was asked for.
        Weak = "weak",
        /// The tool's schema refuses the parameters.
        InvalidParameters = "invalid_parameters",
    }
}

/// A pattern that came near.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Candidate {
    /// Its id.
    pub pattern: String,
    /// Its trigger.
    pub trigger: String,
    /// Its tool.
    pub tool: String,
    /// Its confidence.
    pub confidence: f64,
    /// What kept it from matching, for people to read.
    pub why: String,
}

/// The call that a request stands for. It is only proposed: nothing runs it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CommandMatch {
    /// Whether there is a call.
    pub matched: bool,
    /// The tool to call.
    pub tool: Option<String>,
    /// The object to call it with.
    pub parameters: Option<Json>,
    /// The pattern's confidence, or 0 without a match.
    pub confidence: f64,
    /// The confidence, lowered if the command lies amid other words.
    pub score: f64,
    /// The pattern's id, under which to record the outcome.
    pub pattern: Option<String>,
    /// What each `*` took.
    pub wildcards: Vec<String>,
    /// Why there is no call.
    pub reason: Option<NoMatch>,
    /// Without a match, the nearest patterns, the nearest first.
    pub candidates: Vec<Candidate>,
}

/// A pattern whose trigger fits the request.
struct Fit {
    entry: Entry,
    trigger: Trigger,
    captures: Captures,
    /// The more specific wins, and then the nearer.
    rank: (Specificity, bool, usize, bool),
    score: f64,
}

impl Fit {
    fn new(entry: Entry, trigger: Trigger, captures: Captures) -> Self {
        let is = |lifetime| entry.lifetime() == lifetime;
        let rank = (
            trigger.specificity(),
            is(Lifetime::Session),
            crate::partition::depth(entry.partition.as_deref()),
            is(Lifetime::Runtime),
        );
        Self { score: entry.confidence() * captures.fit, rank, entry, trigger, captures }
    }

    /// The best first. The id only settles which of two equal calls is named.
    fn order(&self, other: &Self) -> Ordering {
        let by_merit = other.rank.cmp(&self.rank).then(other.score.total_cmp(&self.score));
        by_merit.then_with(|| self.entry.body.id.cmp(&other.entry.body.id))
    }
}

fn candidate(entry: &Entry, why: impl Into<String>) -> Candidate {
    Candidate {
        pattern: entry.body.id.clone(),
        trigger: entry.body.trigger.clone(),
        tool: entry.body.tool.clone(),
        confidence: entry.confidence(),
        why: why.into(),
    }
}

fn refusal(reason: NoMatch, candidates: impl IntoIterator<Item = Candidate>) -> CommandMatch {
    let candidates = candidates.into_iter().take(CANDIDATES).collect();
    CommandMatch { reason: Some(reason), candidates, ..CommandMatch::default() }
}

fn is_same_value(one: &Json, other: &Json) -> bool {
    let value = |json: &Json| json.decode::<serde_json::Value>().ok();
    one == other || value(one).is_some_and(|one| Some(one) == value(other))
}

struct Matcher<'a, 't> {
    validators: &'a Validators,
    visible: &'a VisiblePatterns<'a, 't>,
    session: Option<EventId>,
    sources: Vec<Box<dyn PatternSource + 'a>>,
    phrase: Phrase<'a>,
    /// The request's words: sorted, and each once.
    words: Vec<u64>,
}

impl Matcher<'_, '_> {
    fn takes_part(&self, entry: &Entry) -> Result<bool> {
        Ok(!entry.body.inactive && !self.visible.is_hidden(entry, self.session)?)
    }

    fn run(&self, min_score: f64) -> Result<CommandMatch> {
        let (mut fits, mut covered) = (Vec::new(), Vec::new());
        for (index, source) in self.sources.iter().enumerate() {
            for set in source.subsets_of(&self.words)? {
                for entry in source.entries(&set, usize::MAX)? {
                    let trigger = Trigger::parse(&entry.body.trigger)?;
                    if let Some(captures) = capture(&trigger, &self.phrase)
                        && self.takes_part(&entry)?
                    {
                        fits.push(Fit::new(entry, trigger, captures));
                    }
                }
                covered.push((set, index));
            }
        }
        fits.sort_by(Fit::order);
        match fits.first() {
            Some(best) if best.captures.is_negated => {
                Ok(refusal(NoMatch::Negated, [candidate(&best.entry, "the request says not to")]))
            }
            Some(best) => {
                self.choose(fits.iter().take_while(|fit| fit.rank == best.rank), min_score)
            }
            None => self.nearest(covered),
        }
    }

    /// Chooses among patterns of the best rank. A less specific one never stands in for them.
    fn choose<'f>(
        &self,
        fits: impl Iterator<Item = &'f Fit>,
        min_score: f64,
    ) -> Result<CommandMatch> {
        let (mut best, mut refused) = (Vec::<(&Fit, Json)>::new(), Vec::new());
        for fit in fits.filter(|fit| !fit.captures.is_negated) {
            if best.first().is_some_and(|(first, _)| first.score - fit.score > 1e-9) {
                break;
            }
            let body = &fit.entry.body;
            let parameters =
                Template::of(body.parameters.as_ref(), &fit.trigger)?.fill(&fit.captures)?;
            let tool = tools::find(self.visible.views, self.visible.access, &body.tool)?;
            let objection = match tool.and_then(|(_, tool)| tool.schema) {
                Some(schema) => self.validators.objection(&schema, &parameters)?,
                None => None,
            };
            match objection {
                Some(objection) => refused.push(candidate(&fit.entry, objection)),
                None => best.push((fit, parameters)),
            }
        }
        let Some((winner, parameters)) = best.first() else {
            return Ok(refusal(NoMatch::InvalidParameters, refused));
        };
        let all = |why: String| best.iter().map(move |(fit, _)| candidate(&fit.entry, &why));
        if winner.score < min_score {
            let why = format!("its score of {:.2} is under {min_score}", winner.score);
            return Ok(refusal(NoMatch::Weak, all(why)));
        }
        let tool = &winner.entry.body.tool;
        if best
            .iter()
            .any(|(fit, other)| fit.entry.body.tool != *tool || !is_same_value(parameters, other))
        {
            return Ok(refusal(NoMatch::Tie, all("another pattern fits just as well".into())));
        }
        Ok(CommandMatch {
            matched: true,
            tool: Some(tool.clone()),
            parameters: Some(parameters.clone()),
            confidence: winner.entry.confidence(),
            score: winner.score,
            pattern: Some(winner.entry.body.id.clone()),
            wildcards: winner.captures.wildcards.clone(),
            ..CommandMatch::default()
        })
    }

    /// The patterns with the greatest share of their words in the request, and at least half.
    /// `covered` has the sets whose every word is, each with its source.
    fn nearest(&self, covered: Vec<(Vec<u64>, usize)>) -> Result<CommandMatch> {
        let mut sets = BTreeSet::from_iter(covered);
        for word in BTreeSet::from_iter(self.phrase.words().take(NEAR_WORDS)) {
            for (index, source) in self.sources.iter().enumerate() {
                sets.extend(
                    source.sets_with(word, NEAR_PATTERNS)?.into_iter().map(|set| (set, index)),
                );
            }
        }
        let shared =
            |set: &[u64]| set.iter().filter(|word| self.words.binary_search(word).is_ok()).count();
        let mut sets: Vec<_> =
            sets.into_iter().map(|(set, source)| (shared(&set), set, source)).collect();
        sets.retain(|(shared, set, _)| shared * 2 >= set.len());
        sets.sort_by_key(|(shared, set, _)| {
            std::cmp::Reverse((shared * 1000 / set.len().max(1), *shared))
        });
        let mut candidates = Vec::new();
        for (shared, set, source) in sets {
            for entry in self.sources[source].entries(&set, CANDIDATES)? {
                if self.takes_part(&entry)? {
                    candidates.extend(self.explain(&entry, shared, set.len())?);
                }
            }
            if candidates.len() >= CANDIDATES {
                break;
            }
        }
        // As in "never ...", "do not ..." and "I do not ...".
        let start = self.phrase.start();
        let opening = start..self.phrase.tokens.len().min(start + 3);
        let is_negated = !candidates.is_empty() && self.phrase.negates(opening, false);
        Ok(refusal(if is_negated { NoMatch::Negated } else { NoMatch::NoPattern }, candidates))
    }

    fn explain(&self, entry: &Entry, shared: usize, words: usize) -> Result<Option<Candidate>> {
        if shared < words {
            return Ok(Some(candidate(
                entry,
                format!("the request has {shared} of its {words} words"),
            )));
        }
        let trigger = Trigger::parse(&entry.body.trigger)?;
        Ok(match misfit(&trigger, &self.phrase) {
            _ if words == 0 => None,
            Some((slot, text)) => {
                let text: String = text.chars().take(80).collect();
                Some(candidate(entry, format!("\"{text}\" does not fit {slot}")))
            }
            None => Some(candidate(entry, "the request has its words, but not its form")),
        })
    }
}

pub fn match_command(
    patterns: &Patterns,
    store: &Store,
    access: &Access,
    request: &MatchCommand,
) -> Result<CommandMatch> {
    check_size("the request", request.text.len(), ELEMENT_BYTES)?;
    check_fraction("the least score", request.min_score)?;
    let phrase = Phrase::new(&request.text);
    let words = BTreeSet::from_iter(phrase.words()).into_iter().collect();
    query::read(patterns, store, access, |visible| {
        let session = visible.session(patterns.find_session, request.session.as_deref())?;
        let sources = visible.sources(session);
        Matcher { validators: &patterns.validators, visible, session, sources, phrase, words }
            .run(request.min_score)
    })
}
