//! A tree as a list of lines, within limits.

use std::collections::{HashMap, HashSet};

use annal_events::EventId;
use annal_events::event::Fact;

use super::{ContextNode, TreeOptions};
use crate::Tokenizer;
use crate::context::layout::{escape, fact, notice};
use crate::tokenizer::cut;

/// A description that would be cut to fewer tokens is left out instead.
const LEAST_TOKENS: u64 = 20;

#[derive(Clone)]
pub(super) struct Line {
    pub source: Fact,
    pub title: String,
    pub description: String,
}

impl Line {
    /// The nodes that say something, highest priority first.
    pub(super) fn all(nodes: &[ContextNode]) -> Vec<Self> {
        let line = |(source, node): (&Fact, &ContextNode)| Self {
            source: source.clone(),
            title: node.title.clone(),
            description: node.description.clone(),
        };
        ContextNode::flatten(nodes).into_iter().map(line).collect()
    }

    /// Orders the lines of one title by when they were logged.
    pub(super) fn sequence(&self) -> (Option<EventId>, u64, u64) {
        match self.source {
            Fact::Value(event) | Fact::Activity(event) => (Some(event), 0, 0),
            Fact::Call { entry, number, .. } => (None, entry, number),
            _ => (None, 0, 0),
        }
    }

    /// Whether it has the words of `other`, or was cut from them.
    pub(super) fn says(&self, other: &Self) -> bool {
        let may_be_cut = matches!(
            self.source,
            Fact::Cut { .. } | Fact::Template { .. } | Fact::Inherited { .. }
        );
        let start = self.description.strip_suffix('…').filter(|_| may_be_cut);
        self.title == other.title
            && (self.description == other.description
                || start.is_some_and(|start| other.description.starts_with(start)))
    }

    fn text(&self) -> String {
        escape::notice(&fact::line(&self.title, &self.description))
    }

    fn cut_to(&self, tokens: u64, tokenizer: &dyn Tokenizer) -> Self {
        let start = cut(tokenizer, &self.description, tokens);
        let (title, description) = (self.title.clone(), format!("{start}…"));
        let source = match &self.source {
            // A receipt holds no more of a template than it shows.
            Fact::Template { .. } => {
                Fact::Template { title: title.clone(), description: description.clone() }
            }
            whole => Fact::Cut { of: Box::new(whole.clone()), bytes: start.len() as u64 },
        };
        Self { source, title, description }
    }
}

pub(super) fn text(lines: &[Line]) -> String {
    match lines {
        [] => String::new(),
        _ => lines.iter().fold(format!("## {}\n", notice::STATE), |text, line| text + &line.text()),
    }
}

/// The first of these lines that fit the limits together, without repeats. One that is too long
/// gets half of what is left. Those of one title stand together, oldest first, so the last one holds.
pub(super) fn within(
    lines: &[Line],
    options: &TreeOptions,
    room: u64,
    tokenizer: &dyn Tokenizer,
) -> Vec<Line> {
    let limit = options.max_tokens.min(room);
    let mut left = limit.saturating_sub(tokenizer.count(&format!("## {}\n", notice::STATE)));
    let (mut chosen, mut seen) = (Vec::new(), HashSet::new());
    for line in lines.iter().filter(|line| seen.insert((&line.title, &line.description))) {
        if chosen.len() >= options.max_nodes {
            break;
        }
        let priced = |line: Line| (tokenizer.count(&line.text()), line);
        let (mut tokens, mut fitted) = priced(line.clone());
        if tokens > left && left / 2 >= LEAST_TOKENS {
            (tokens, fitted) = priced(line.cut_to(left / 2, tokenizer));
        }
        if tokens <= left {
            left -= tokens;
            chosen.push((line, fitted));
        }
    }
    // A tokenizer may count the whole as more than its lines.
    loop {
        let mut places = HashMap::new();
        for (place, (line, _)) in chosen.iter().enumerate() {
            places.entry(&line.title).or_insert(place);
        }
        let mut ordered = Vec::from_iter(&chosen);
        ordered.sort_by_key(|(line, _)| (places[&line.title], line.sequence()));
        let ordered: Vec<_> = ordered.into_iter().map(|(_, fitted)| fitted.clone()).collect();
        if tokenizer.count(&text(&ordered)) <= limit || chosen.pop().is_none() {
            return ordered;
        }
    }
}
