//! Proposing links from the ids and names that elements mention.

use std::collections::{BTreeMap, HashSet};

use aho_corasick::AhoCorasick;
use annal_events::Views;
use annal_events::event::LinkOrigin;
use jiff::Timestamp;
use serde::Serialize;

use super::{Graph, Link, load};
use crate::index::text::is_stop_word;
use crate::limits::check_fraction;
use crate::memory::{self, RELATED_TO};
use crate::{Access, Error, Result};

/// The words just before a mention that tell the link's type.
const CUES: &[(&str, &[&str])] = &[
    ("depends_on", &["depends on", "depend on", "requires", "needs"]),
    ("uses", &["uses", "use", "using"]),
    ("produces", &["produces", "generates"]),
    ("member_of", &["member of", "part of"]),
    ("owned_by", &["owned by", "belongs to"]),
];

/// Links that the elements' own words suggest.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Inference {
    /// Between elements that are not linked yet.
    pub proposals: Vec<Proposal>,
    /// How many were written.
    pub applied: u64,
}

/// A link, and why it is proposed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Proposal {
    /// Its strength says how unlikely the mention is to be chance.
    #[serde(flatten)]
    pub link: Link,
    /// The mention, with the words around it.
    pub evidence: String,
}

/// How surely a text that holds `label` means the element, if it can be told from chance at all.
fn strength(label: &str, is_id: bool) -> Option<f64> {
    if label.chars().count() < 3 || !label.contains(char::is_alphabetic) || is_stop_word(label) {
        return None;
    }
    Some(match label.chars().all(char::is_alphabetic) {
        true => 0.5,
        false if is_id && !label.contains(' ') => 0.9,
        false => 0.7,
    })
}

/// Each label that stands for one node only, with that node and the strength of a mention.
fn labels(views: &Views<'_>, graph: &Graph) -> Result<Vec<(String, usize, f64)>> {
    let mut labels = BTreeMap::<String, Option<(usize, f64)>>::new();
    for (index, node) in graph.nodes.iter().enumerate() {
        let name = memory::by_subject(views, node.subject)?
            .map(|found| found.body.name)
            .unwrap_or_default();
        for (label, is_id) in [(&node.id, true), (&name, false)] {
            let label = label.trim().to_ascii_lowercase();
            if let Some(strength) = strength(&label, is_id) {
                labels
                    .entry(label)
                    .or_insert(Some((index, strength)))
                    .take_if(|(owner, _)| *owner != index);
            }
        }
    }
    Ok(labels
        .into_iter()
        .filter_map(|(label, owner)| owner.map(|(node, strength)| (label, node, strength)))
        .collect())
}

/// Whether what is beside a mention would make it part of a longer word or identifier.
fn continues(mut beside: impl Iterator<Item = char>) -> bool {
    let is_wordy = |c: char| c.is_alphanumeric() && c < '\u{2e80}' || c == '_';
    match beside.next() {
        Some('-' | '/') => beside.next().is_some_and(is_wordy),
        next => next.is_some_and(is_wordy),
    }
}

fn link_type(before: &str) -> &'static str {
    let before =
        before[before.floor_char_boundary(before.len().saturating_sub(40))..].to_ascii_lowercase();
    let words: Vec<_> = before
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !["", "the", "a", "an"].contains(word))
        .collect();
    let is_negated =
        words.iter().rev().take(4).any(|word| ["not", "never", "no", "t"].contains(word));
    let follows = |cue: &&str| words.ends_with(&cue.split(' ').collect::<Vec<_>>());
    CUES.iter()
        .find(|(_, cues)| !is_negated && cues.iter().any(follows))
        .map_or(RELATED_TO, |(name, _)| name)
}

pub fn infer(
    views: &Views<'_>,
    access: &Access,
    min_strength: f64,
    now: Timestamp,
) -> Result<Inference> {
    check_fraction("the least strength", min_strength)?;
    let graph = load(views, access, now)?;
    let labels = labels(views, &graph)?;
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(labels.iter().map(|(label, ..)| label))
        .map_err(|error| {
            Error::invalid(error)
                .with_hint("there are too many names to look for at once; make the links by hand")
        })?;
    let mut linked: HashSet<_> = graph.joined().into_iter().map(|(ends, _)| ends).collect();
    let mut proposals = Vec::new();
    for (from, node) in graph.nodes.iter().enumerate() {
        let Some(body) = memory::by_subject(views, node.subject)?.map(|found| found.body) else {
            continue;
        };
        let text = [
            body.content,
            body.description,
            body.memory.map(|memory| memory.details).unwrap_or_default(),
        ]
        .join("\n");
        let mut mentions: Vec<_> = finder.find_overlapping_iter(&text).collect();
        mentions.retain(|at| {
            !continues(text[..at.start()].chars().rev()) && !continues(text[at.end()..].chars())
        });
        // The longest at each place wins: `Web shop admin` does not also mention `Web shop`.
        mentions.sort_by_key(|at| (at.start(), std::cmp::Reverse(at.end())));
        let mut covered = 0;
        mentions.retain(|at| {
            at.end() > covered && std::mem::replace(&mut covered, at.end()) <= at.start()
        });
        mentions.sort_by(|a, b| labels[b.pattern()].2.total_cmp(&labels[a.pattern()].2));
        for mention in mentions {
            let (_, to, strength) = labels[mention.pattern()];
            if to != from && strength >= min_strength && linked.insert((from, to)) {
                let around = text.floor_char_boundary(mention.start().saturating_sub(40))
                    ..text.ceil_char_boundary(mention.end() + 40);
                let (from, to, link_type) = (
                    node.id.clone(),
                    graph.nodes[to].id.clone(),
                    link_type(&text[..mention.start()]).into(),
                );
                let link = Link { from, link_type, to, strength, origin: LinkOrigin::Inferred };
                proposals.push(Proposal {
                    link,
                    evidence: text[around].split_whitespace().collect::<Vec<_>>().join(" "),
                });
            }
        }
    }
    Ok(Inference { proposals, applied: 0 })
}
