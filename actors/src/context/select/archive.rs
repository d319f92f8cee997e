//! Bringing back the archived entries that a session's newest turn asks for.
//!
//! They go at the end of the window, so the prefix stays, and they stay there until the next compaction.

use std::collections::HashSet;
use std::ops::Range;

use annal_events::event::{Included, Part, Receipt, Why};

use super::draft::Draft;
use super::window::SessionBuild;
use crate::Result;
use crate::index::text::{FoundBy, Hit, overlap_beyond, passages, spans_of};
use crate::session::search::{EntrySearch, searched_text};

const MAX_ENTRIES: usize = 6;
/// How far down the ranking they are looked for.
const MAX_TRIED: usize = 30;
/// An entry has to score this share of the best, which may be one that the window shows.
const LEAST_SHARE: f64 = 0.6;
/// A turn matches an entry that has a rare word of it, or this share of its words, or that is this
/// many standard deviations nearer to it in meaning than the mean.
const LEAST_OVERLAP: f32 = 0.4;
const LEAST_NEARNESS: f32 = 2.5;
/// Less is enough for the best of all entries, if the turn is a question.
const LEAST_NEARNESS_OF_BEST: f32 = 1.8;
/// The most bytes of a turn that are searched for.
const MAX_QUESTION: usize = 4000;

fn is_match(hit: &Hit) -> bool {
    hit.has_rare_word || hit.overlap >= LEAST_OVERLAP || hit.nearness >= LEAST_NEARNESS
}

/// Whether an entry adds enough, by how many of the turn's words the window lacks and it has, and
/// by their share of the turn. One such word is mostly chance, unless it is much of the turn.
fn is_news(hit: &Hit, (words, share): (usize, f32)) -> bool {
    match words {
        2.. => share >= 0.25,
        _ if hit.has_rare_word => share >= 0.5,
        _ => share >= 1.0,
    }
}

impl SessionBuild<'_, '_, '_> {
    /// The user's newest turn and the request's query, unless the request before has answered both.
    fn question(&self, previous: Option<&Receipt>) -> Result<Option<String>> {
        let (inputs, turn) = (self.inputs, self.state.settings.request);
        let query = &inputs.base_receipt.query;
        let is_new = |previous: &Receipt| {
            turn >= Some(previous.window.end) || query.is_some() && *query != previous.query
        };
        if !previous.is_none_or(is_new) {
            return Ok(None);
        }
        let turn = self.newest_turn()?;
        // A long turn is mostly what was pasted, with the question after it.
        let turn = turn[turn.ceil_char_boundary(turn.len().saturating_sub(MAX_QUESTION))..].trim();
        let query = self.own_query()?.unwrap_or_default();
        Ok(Some(format!("{query}\n{turn}").trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn newest_turn(&self) -> Result<String> {
        let turn = self.state.settings.request.map(|index| self.inputs.history.get(index));
        Ok(turn.transpose()?.map_or(String::new(), |entry| entry.message.text()))
    }

    /// The request's query, if that is more than the user's newest turn again.
    fn own_query(&self) -> Result<Option<&str>> {
        let Some(query) = self.inputs.base_receipt.query.as_deref() else { return Ok(None) };
        Ok((query.trim() != self.newest_turn()?.trim()).then_some(query))
    }

    /// Which of these entries a question asks for. Most turns resemble some earlier one, and all that
    /// is recalled is paid for in full. So unless there is a query, an entry that was found by its
    /// words also has to have some that the window lacks.
    fn asked_for(
        &self,
        question: &str,
        found: &[(u64, &Hit)],
        window_start: u64,
    ) -> Result<HashSet<u64>> {
        let (history, settings) = (&self.inputs.history, &self.state.settings);
        let matches: Vec<_> = found.iter().filter(|it| is_match(it.1)).collect();
        if matches.is_empty() || self.own_query()?.is_some() {
            return Ok(matches.iter().map(|it| it.0).collect());
        }
        let mut shown = String::new();
        for index in settings.prompt.clone().chain(window_start..self.state.entries) {
            if Some(index) != settings.request {
                shown += &(searched_text(&history.get(index)?.message) + "\n");
            }
        }
        let (news, mut asked) = (overlap_beyond(question, &shown), HashSet::new());
        for &(index, hit) in matches {
            let text = searched_text(&history.get(index)?.message);
            if hit.nearness >= LEAST_NEARNESS || is_news(hit, news(&text)) {
                asked.insert(index);
            }
        }
        Ok(asked)
    }

    /// The archived entries that bear on a question, best first, each with its best passages.
    fn found(
        &self,
        question: &str,
        archived: Range<u64>,
        window_start: u64,
    ) -> Result<Vec<Included>> {
        let (inputs, turn) = (self.inputs, self.state.settings.request);
        let searcher = inputs.entry_index.searcher(inputs.recall.access.visible_partitions())?;
        let searcher = searcher.with_meaning(question, |_| true);
        searcher.warning.iter().for_each(|warning| tracing::warn!("{warning}"));
        let search = EntrySearch {
            views: inputs.history.views,
            searcher: &searcher,
            session: Some(self.session),
            times: i64::MIN..i64::MAX,
            places: &|_, index| index >= archived.start && Some(index) != turn,
        };
        let hits: Vec<_> = search.rank(question, inputs.recall.now)?.take(MAX_TRIED).collect();
        let least = hits.first().map_or(0.0, |best| best.score * LEAST_SHARE);
        let mut found = Vec::new();
        for hit in hits.iter().take_while(|hit| hit.score >= least) {
            found.extend(search.index_of(hit)?.filter(|it| archived.contains(it)).zip(Some(hit)));
        }
        // The answer to a match, or what led to it, comes with it.
        let mut asked = self.asked_for(question, &found, window_start)?;
        let is_answer = |(_, hit): &&(u64, &Hit)| {
            hit.subject == hits[0].subject
                && hit.nearness >= LEAST_NEARNESS_OF_BEST
                && question.contains(['?', '？', '؟'])
        };
        asked.extend(found.first().filter(is_answer).map(|it| it.0));
        found.retain(|(index, _)| {
            (index.saturating_sub(1)..=index + 1).any(|it| asked.contains(&it))
        });
        let part = |(index, hit): (u64, &Hit)| {
            let text = searched_text(&inputs.history.get(index)?.message);
            let (all, relevance) = (passages(&text), (hit.score * 100.0).round() as u64);
            let spans = spans_of(all.get(hit.best_passage as usize));
            let why = match hit.found_by {
                FoundBy::Words => Why::Matched(relevance),
                FoundBy::Meaning => Why::Near(relevance),
                _ => Why::BesideMatch(relevance),
            };
            Ok(Included { why, ..Part::Recalled { index, spans }.into() })
        };
        found.into_iter().take(MAX_ENTRIES).map(part).collect()
    }

    /// The draft with what its newest turn asks for of the archive, within the share for recall, and
    /// whether the budget had room for all of that. `previous` is the request that it extends.
    pub(super) fn recall_archived(
        &self,
        draft: Draft,
        previous: Option<&Receipt>,
    ) -> Result<(Draft, bool)> {
        let (inputs, settings, window) = (self.inputs, &self.state.settings, draft.receipt.window);
        let mut archived =
            settings.cleared.max(settings.first.unwrap_or(window.start))..window.start;
        if self.own_query()?.is_none() {
            // A turn cannot ask for the work that followed it.
            archived.end = archived.end.min(settings.request.unwrap_or_default());
        }
        let question = (!archived.is_empty()).then(|| self.question(previous)).transpose()?;
        let Some(question) = question.flatten() else { return Ok((draft, true)) };
        let is_shown = |part: &Part| {
            draft.receipt.included.iter().any(|shown| match (&shown.part, part) {
                (Part::Restored(run), Part::Recalled { index, .. }) => run.contains(index),
                (shown, part) => shown == part,
            })
        };
        let (mut taken, mut room) = (Vec::new(), self.room / 5);
        for found in self.found(&question, archived, window.start)? {
            let tokens = inputs.counter.part(&inputs.history, &found.part)?;
            if let Some(left) = room.checked_sub(tokens) {
                room = left;
                taken.extend(Some(found).filter(|found| !is_shown(&found.part)));
            }
        }
        let (wanted, sent) = (taken.len(), previous.map_or(0, |it| it.included.len()));
        while !taken.is_empty() {
            let (mut parts, mut added) = (draft.receipt.included.clone(), taken.clone());
            added.sort_by_key(|it| it.part.entries().next().map(|run| run.start));
            added[0].opens = true;
            // Goals that are new, or always last, stay last.
            let is_movable = parts.len() > sent || inputs.request.goals_every == 0;
            let ends_with_goals = parts.last().is_some_and(|it| matches!(it.part, Part::Goals(_)));
            let at = parts.len() - usize::from(ends_with_goals && is_movable);
            parts.splice(at..at, added);
            let longer = inputs.draft(parts, window)?;
            if longer.fits() {
                return Ok((longer, taken.len() == wanted));
            }
            taken.pop();
        }
        Ok((draft, wanted == 0))
    }
}
