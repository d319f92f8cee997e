//! Which elements a query brings into a context, best first.

use std::collections::HashMap;

use annal_events::event::{Omission, Scope, Why};

use crate::index::text::{FoundBy, Hit, Searcher};
use crate::limits::{check_fraction, check_query};
use crate::memory::{
    self, Candidate, Found, MAX_PASSED, PINNED, Ranked, Recall, Recalled, Search, SearchMemories,
    weight,
};
use crate::{Result, graph};

pub(super) const MAX_PINNED: usize = 100;
/// So many matches are offered whatever the budget, and so many bring what they link to.
const MIN_MATCHES: usize = 100;
const MAX_LINKS_EACH: usize = 20;
/// What a fully strong link passes on of its memory's score.
const LINKED_SHARE: f64 = 0.5;
/// A memory matches by meaning if it is the best, or this many standard deviations nearer than the mean.
const LEAST_NEARNESS: f32 = 1.0;
/// A memory's id and date take at least this many tokens, in any tokenizer.
const LABEL_TOKENS: u64 = 3;
/// The most passages of one memory that are offered.
const MAX_PASSAGES: usize = 12;

/// A tenth more for each step of scope, so that relevance counts for most.
pub(super) fn worth(scope: Scope, confidence: f64) -> f64 {
    confidence * (0.9 + 0.1 * weight(scope))
}

pub(super) fn reason(hit: &Hit, is_best: bool) -> Why {
    let relevance = (hit.score * 100.0).round() as u64;
    match hit.found_by {
        FoundBy::Words => Why::Matched(relevance),
        FoundBy::Meaning if is_best || hit.nearness >= LEAST_NEARNESS => Why::Near(relevance),
        FoundBy::Meaning => Why::Spare,
        FoundBy::Neighbour => Why::BesideMatch(relevance),
        FoundBy::Period => Why::InPeriod,
    }
}

impl Recall<'_, '_> {
    /// Pinned memories, then matches and what they link to, and unless `matches_only` then the best of
    /// the rest: as many as `budget` could hold. A match scores its relevance × its [`worth`]. Those
    /// under the threshold get only the places that are left, to be reported.
    pub(super) fn relevant(
        &self,
        searcher: &Searcher<'_>,
        text: &str,
        budget: u64,
        matches_only: bool,
    ) -> Result<Recalled> {
        check_query(text)?;
        check_fraction("the threshold", self.threshold)?;
        let request = SearchMemories::default().audience(self.audience.clone());
        let pinned = request.clone().tags([PINNED.into()]);
        let weigh = |scope, confidence| match confidence >= self.threshold {
            true => worth(scope, confidence).max(f64::MIN_POSITIVE),
            false => 0.0,
        };
        let search = |request| Search {
            views: self.views,
            searcher,
            access: self.access,
            request,
            weigh: &weigh,
            now: self.now,
        };
        let mut offered = Vec::new();
        for ranked in search(&pinned).all()?.take(MAX_PINNED) {
            let memory = self.offer(&ranked?.found, Why::Pinned);
            offered.extend(memory.map(|memory| Candidate { score: f64::MAX, ..memory }));
        }
        let (matches, total) = search(&request).matching(text)?;
        let (mut read, mut tokens) = (0, 0);
        for ranked in matches {
            let Ranked { found, hit } = ranked?;
            if read >= MIN_MATCHES && (tokens > budget || hit.weight == 0.0) {
                break;
            }
            read += 1;
            let why = reason(&hit, read == 1);
            let (Some(memory), Some(fields)) = (self.offer(&found, why), &found.body.memory) else {
                continue;
            };
            if why == Why::Spare && matches_only {
                continue;
            }
            let score = hit.score * worth(fields.scope, fields.confidence);
            let passages = memory::best_passages(&found.body, &hit, MAX_PASSAGES);
            tokens += LABEL_TOKENS + memory.tokens(self.views, self.tokenizer)?.min(budget / 16);
            let has_links = memory.barred.is_none() && why != Why::Spare && read <= MIN_MATCHES;
            offered.push(Candidate { score, passages, ..memory });
            if has_links {
                offered.extend(self.linked(&found, score)?);
            }
        }
        let is_spare = |memory: &Candidate| memory.why == Why::Spare;
        offered.sort_by(|a, b| is_spare(a).cmp(&is_spare(b)).then(b.score.total_cmp(&a.score)));
        let mut recalled = Recalled::default();
        recalled
            .unread
            .extend((total > read).then_some((Omission::WeakMatch, (total - read) as u64)));
        let mut places = HashMap::new();
        for candidate in offered {
            match *places.entry(candidate.subject).or_insert(recalled.candidates.len()) {
                new if new == recalled.candidates.len() => recalled.candidates.push(candidate),
                earlier => recalled.candidates[earlier].passages.extend(candidate.passages),
            }
        }
        if !matches_only && tokens <= budget {
            self.add_spare(&mut recalled, budget, |it| !places.contains_key(&it.subject))?;
        }
        Ok(recalled)
    }

    /// Puts the memories about these paths first, but for the pinned ones.
    pub(super) fn add_those_about(&self, recalled: &mut Recalled, paths: &[String]) -> Result<()> {
        let all = &mut recalled.candidates;
        let mut about = self.about(paths.iter().map(String::as_str))?;
        let pinned = all.iter().take_while(|it| it.why == Why::Pinned).count();
        about.retain(|new| all[..pinned].iter().all(|it| it.subject != new.subject));
        all.retain_mut(|old| match about.iter_mut().find(|new| new.subject == old.subject) {
            Some(new) => {
                new.passages = std::mem::take(&mut old.passages);
                false
            }
            None => true,
        });
        all.splice(pinned..pinned, about);
        Ok(())
    }

    /// Adds the best of the other memories in scope, until the candidates would fill the budget.
    fn add_spare(
        &self,
        recalled: &mut Recalled,
        budget: u64,
        is_other: impl Fn(&Candidate) -> bool,
    ) -> Result<()> {
        let (mut tokens, mut passed) = (0, 0);
        for found in self.candidates()? {
            let (memory, _) = found?;
            if tokens > budget || passed > MAX_PASSED {
                return Ok(());
            }
            if is_other(&memory) {
                let size = LABEL_TOKENS + memory.tokens(self.views, self.tokenizer)?;
                if memory.barred.is_none() && size <= budget {
                    tokens += size;
                    recalled.candidates.push(Candidate { why: Why::Spare, ..memory });
                } else {
                    passed += 1;
                }
            }
        }
        recalled.is_complete = true;
        Ok(())
    }

    fn offer(&self, found: &Found, why: Why) -> Option<Candidate> {
        self.candidate(found.subject, &found.filter_row()).map(|offer| Candidate { why, ..offer })
    }

    /// The most strongly linked elements that can be served, and some that cannot, to be reported.
    fn linked(&self, memory: &Found, score: f64) -> Result<Vec<Candidate>> {
        let (mut usable, mut barred) = (Vec::new(), Vec::new());
        for target in graph::strongest_targets(self.views, self.access, memory.subject)? {
            let (subject, strength) = target?;
            let target = memory::by_subject(self.views, subject)?;
            let why = Why::LinkedFrom(memory.state.body);
            if let Some(offer) = target.and_then(|target| self.offer(&target, why)) {
                let list = if offer.barred.is_none() { &mut usable } else { &mut barred };
                list.push(Candidate { score: score * strength * LINKED_SHARE, ..offer });
            }
            if usable.len() == MAX_LINKS_EACH {
                break;
            }
        }
        usable.extend(barred.into_iter().take(MAX_LINKS_EACH));
        Ok(usable)
    }
}
