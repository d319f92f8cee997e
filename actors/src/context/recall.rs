//! Which elements a query brings into a context, best first.

use std::collections::HashSet;

use annal_events::EventId;
use annal_events::event::{Scope, Why};

use crate::index::text::Searcher;
use crate::limits::check_fraction;
use crate::memory::{
    self, Candidate, Found, Ranked, Recall, Recalled, Search, SearchMemories, check_query, weight,
};
use crate::{Result, graph};

/// A memory with this tag is offered to every context, whatever its query.
const PINNED: &str = "pinned";
const MAX_MATCHES: usize = 100;
const MAX_LINKS_EACH: usize = 20;
/// What a fully strong link passes on of its memory's score.
const LINKED_SHARE: f64 = 0.5;

/// A tenth more for each step of scope, so that relevance counts for most.
fn worth(scope: Scope, confidence: f64) -> f64 {
    confidence * (0.9 + 0.1 * weight(scope))
}

impl Recall<'_, '_> {
    /// Pinned memories, then matches and what they link to. A match scores its relevance × its
    /// [`worth`]. Those under the threshold get only the places that are left, to be reported.
    pub(super) fn relevant(&self, searcher: &Searcher<'_>, text: &str) -> Result<Recalled> {
        check_query(text)?;
        check_fraction("the threshold", self.threshold)?;
        let request = SearchMemories::default().audience(self.audience.clone());
        let pinned = request.clone().tags([PINNED.into()]);
        let weigh =
            |scope, confidence| (confidence >= self.threshold).then(|| worth(scope, confidence));
        let search = |request| Search {
            views: self.views,
            searcher,
            access: self.access,
            request,
            weigh: &weigh,
            now: self.now,
        };
        let (matches, total) = search(&request).best(Some(text), MAX_MATCHES)?;
        let weaker = (total - matches.len()) as u64;

        let mut offered = Vec::new();
        for Ranked { found, .. } in search(&pinned).best(None, MAX_MATCHES)?.0 {
            offered.extend(
                self.offer(&found, Why::Pinned)
                    .map(|memory| Candidate { score: f64::MAX, ..memory }),
            );
        }
        for Ranked { found, score, matched } in matches {
            let relevance = (score * 100.0).round() as u64;
            let why = if matched { Why::Matched(relevance) } else { Why::BesideMatch(relevance) };
            let (Some(memory), Some(fields)) = (self.offer(&found, why), &found.body.memory) else {
                continue;
            };
            let score = score * worth(fields.scope, fields.confidence);
            let linked =
                if memory.barred.is_none() { self.linked(&found, score)? } else { Vec::new() };
            offered.push(Candidate { score, ..memory });
            offered.extend(linked);
        }
        offered.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut seen = HashSet::<EventId>::new();
        offered.retain(|candidate| seen.insert(candidate.subject));
        Ok(Recalled { candidates: offered, weaker })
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
