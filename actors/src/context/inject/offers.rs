//! What bears on an occasion, most wanted first.
//!
//! The best few are chosen before it is asked which of them the window has. So a prompt that comes
//! again brings nothing, and not the next best.

use std::collections::BTreeMap;
use std::path::Path;

use annal_events::event::{Included, Omission, Part, Why};
use itertools::Itertools;

use super::topic::{Topic, bare};
use super::{Inject, Occasion, Window, turns};
use crate::context::Selector;
use crate::context::layout::notice;
use crate::context::recall::{MAX_PINNED, reason, worth};
use crate::context::select::{correction, successor};
use crate::frames::{Note, Notes};
use crate::index::text::{Searcher, passages, spans_of};
use crate::memory::{
    self, Candidate, Facet, Field, PINNED, Ranked, Recall, SearchMemories, Validity,
};
use crate::workspace::{Site, site, walk};
use crate::{Access, Result};

const MAX_DECISIONS: usize = 20;
const MAX_MEMORIES: usize = 8;
const MAX_NOTES: usize = 3;
const MAX_PATHS: usize = 8;
/// How far down a ranking they are looked for, and the share of the best score that they need.
pub(super) const MAX_TRIED: usize = 30;
pub(super) const LEAST_SHARE: f64 = 0.5;
/// Of a longer memory or note, only a part is offered.
const WHOLE_BYTES: usize = 3000;

/// The searches of one occasion. They are set up before its snapshot is taken.
#[derive(Default)]
pub(super) struct Search<'a> {
    /// The files that were touched, or that the prompt names.
    paths: Vec<String>,
    memories: Option<Searcher<'a>>,
    /// For a prompt, with the searchers of notes and of entries.
    topic: Option<(Topic, [Searcher<'a>; 2])>,
}

impl<'a> Search<'a> {
    pub(super) fn new(selector: &'a Selector, access: &Access, request: &Inject) -> Result<Self> {
        let memories = || selector.memory_index.searcher(access.visible_partitions());
        Ok(match &request.occasion {
            Occasion::Files(paths) => {
                let paths = paths.iter().take(MAX_PATHS).cloned().collect();
                Self { paths, memories: Some(memories()?), topic: None }
            }
            Occasion::Prompt(prompt) if let Some(topic) = Topic::of(prompt) => {
                let (site, prompt) = (&request.site, &topic.prompt);
                let words =
                    prompt.split_whitespace().map(bare).filter(|it| it.contains(['/', '.']));
                let paths = words.filter_map(|word| site.resolve(word.as_ref()).ok());
                let paths = paths.filter(|path| path != site::ROOT && site.has(path));
                let entries = selector.entry_index.searcher([access.partition()])?;
                let notes = selector.frame_index.searcher([access.project()])?;
                let others = [notes, entries.with_meaning(prompt, |it| it.is_in_process())];
                Self {
                    paths: paths.unique().take(MAX_PATHS).collect(),
                    memories: Some(memories()?.with_meaning(prompt, |it| it.is_in_process())),
                    topic: Some((topic, others)),
                }
            }
            _ => Self::default(),
        })
    }
}

pub(super) struct Offers<'a, 't> {
    recall: Recall<'a, 't>,
    window: &'a Window,
    notes: Notes<'a, 't>,
    site: &'a Site,
    store: &'a Path,
}

/// Its first lines, if it is long.
fn note_offer(Note { mut part, why, body, .. }: Note) -> Included {
    let mut bytes = 0;
    let fitting = body.content.lines().take_while(|line| {
        bytes += line.len();
        bytes <= WHOLE_BYTES
    });
    let lines = fitting.count().max(1);
    part.lines.extend((lines < body.content.lines().count()).then_some(0..lines as u64));
    Included { why, ..Part::Frame(part).into() }
}

impl<'a, 't> Offers<'a, 't> {
    pub(super) fn new(
        recall: Recall<'a, 't>,
        window: &'a Window,
        site: &'a Site,
        store: &'a Path,
    ) -> Result<Self> {
        let notes = Notes::of(recall.views, recall.access, site, store)?;
        Ok(Self { recall, window, notes, site, store })
    }

    pub(super) fn all(&self, search: &Search<'_>, is_start: bool) -> Result<Vec<Included>> {
        let (recall, mut all) = (&self.recall, self.corrections()?);
        let facet =
            |field, value, limit, why| recall.with_facets([Facet::new(field, value)], limit, why);
        if is_start {
            all.extend(turns::of_last_session(recall, self.window)?);
            all.extend(self.offered(facet(Field::Tag, PINNED, MAX_PINNED, Why::Pinned)?)?);
        }
        all.extend(self.offered(recall.about(search.paths.iter().map(String::as_str))?)?);
        for path in &search.paths {
            let live = walk::live_node(self.site, self.store, path)?;
            let notes = self.notes.at(path, live.as_ref(), Why::Asked)?.into_iter();
            all.extend(notes.filter(|note| !note.is_outline()).map(note_offer));
        }
        match (&search.memories, &search.topic) {
            (Some(memories), Some((topic, [notes, entries]))) => {
                let bears = |it: &Ranked, text: &str| topic.is_in(text, Some(&it.hit));
                all.extend(self.matching(memories, &topic.words, bears)?);
                all.extend(turns::on(topic, entries, recall, self.window)?);
                let notes = self.notes.matching(notes, &topic.words, false)?.into_iter();
                let bears =
                    |it: &Note| topic.is_in(&format!("{} {}", it.path, it.body.content), None);
                all.extend(notes.filter(bears).take(MAX_NOTES).map(note_offer));
            }
            (Some(memories), None) => all.extend(self.naming(memories, &search.paths)?),
            (None, _) => {}
        }
        if is_start {
            all.extend(self.offered(facet(
                Field::Kind,
                "decision",
                MAX_DECISIONS,
                Why::Decision,
            )?)?);
        }
        Ok(all)
    }

    /// For each memory in the window that holds no more, a line that says so, and its successor.
    fn corrections(&self) -> Result<Vec<Included>> {
        let (held, mut all) = (self.window.held(), Vec::new());
        let shown = self.window.parts.iter().filter_map(|part| match part {
            Part::Element { subject, body } | Part::Passages { subject, body, .. } => {
                held.contains(body).then_some((*subject, (*body, part)))
            }
            _ => None,
        });
        for (subject, (body, part)) in BTreeMap::from_iter(shown) {
            match self.recall.validity(subject, body, notice::element_text)? {
                Validity::Outdated(why, next) => {
                    all.push(correction(part, why));
                    all.extend(
                        next.map(|(subject, body)| successor(Part::Element { subject, body })),
                    );
                }
                Validity::Gone if self.recall.views.log().has_payload(body)? => {
                    all.push(correction(part, Omission::Inactive));
                }
                _ => {}
            }
        }
        Ok(all)
    }

    /// Those that may be served: each whole, or a long one by its best passage, or else its first.
    fn offered(&self, memories: Vec<Candidate>) -> Result<Vec<Included>> {
        let offer = |Candidate { subject, body, why, passages: best, .. }| {
            let text = memory::searched_text(&memory::body(self.recall.views, body)?);
            let part = match best.into_iter().chain(passages(&text)).next() {
                Some(passage) if text.len() > WHOLE_BYTES => {
                    Part::Passages { subject, body, spans: spans_of([&passage]) }
                }
                _ => Part::Element { subject, body },
            };
            Ok(Included { why, ..part.into() })
        };
        memories.into_iter().filter(|memory| memory.barred.is_none()).map(offer).collect()
    }

    /// The best of the memories that a query finds, and of which `bears` says so, given their text.
    fn matching(
        &self,
        searcher: &Searcher<'_>,
        query: &str,
        bears: impl Fn(&Ranked, &str) -> bool,
    ) -> Result<Vec<Included>> {
        let Recall { views, access, now, threshold, .. } = self.recall;
        let weigh =
            |scope, confidence| if confidence < threshold { 0.0 } else { worth(scope, confidence) };
        let request = &SearchMemories::default();
        let search = memory::Search { views, searcher, access, request, weigh: &weigh, now };
        let (mut found, mut least) = (Vec::new(), None);
        for ranked in search.matching(query)?.0.take(MAX_TRIED) {
            let ranked = ranked?;
            let (Ranked { found: memory, hit }, body) = (&ranked, &ranked.found.body);
            let (whole, passages) =
                (memory::searched_text(body), memory::best_passages(body, hit, 1));
            let text = passages.first().map_or(whole.clone(), |passage| passage.text(&whole));
            let key = body.memory.iter().flat_map(|it| &it.key);
            let text = [&body.name, &text].into_iter().chain(&body.tags).chain(key).join(" ");
            if found.len() < MAX_MEMORIES
                && bears(&ranked, &text)
                && hit.score >= *least.get_or_insert(hit.score * LEAST_SHARE)
            {
                let (why, offer) = (
                    reason(hit, true),
                    self.recall.candidate(memory.subject, &memory.filter_row()),
                );
                found.extend(offer.map(|offer| Candidate { why, passages, ..offer }));
            }
        }
        self.offered(found)
    }

    /// The memories whose text names one of these files.
    fn naming(&self, searcher: &Searcher<'_>, paths: &[String]) -> Result<Vec<Included>> {
        let is_named = |word: &str| {
            let word = word.trim_start_matches("./");
            word.contains(['.', '/']) && paths.iter().any(|it| Path::new(it).ends_with(word))
        };
        self.matching(searcher, &paths.join(" "), |_, text| {
            text.split([' ', '\n', ':']).map(bare).any(is_named)
        })
    }
}
