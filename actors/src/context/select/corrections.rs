//! Keeping what a window has recalled true, without changing what was sent.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use annal_events::EventId;
use annal_events::event::{ExcerptBody, FrameBody, FramePart, Included, Omission, Part, Why};
use similar::{Algorithm, DiffOp, DiffTag};

use super::draft::BuildInputs;
use super::files;
use crate::Result;
use crate::context::code;
use crate::context::layout::notice;
use crate::frames::{self, Notes};
use crate::memory::Validity;
use crate::workspace::walk;

pub(in crate::context) fn correction(of: &Part, why: Omission) -> Included {
    Part::Correction { of: Box::new(of.clone()), why }.into()
}

pub(in crate::context) fn successor(part: Part) -> Included {
    Included { why: Why::Successor, ..part.into() }
}

/// Whether the file still has an excerpt's lines, under the same numbers.
fn holds(served: &ExcerptBody, text: &str) -> bool {
    let lines: Vec<_> = text.lines().collect();
    let enclosing = served.enclosing.iter().map(|(number, line)| (*number, line));
    let mut all = enclosing.chain((served.first..).zip(&served.lines));
    all.all(|(number, was)| lines.get(number as usize - 1).is_some_and(|is| code::shows(was, is)))
}

/// What has become of an excerpt's lines, unless none of those with words is left.
fn excerpt_now(served: &ExcerptBody, text: &str, query: &str) -> Option<ExcerptBody> {
    let (old, lines) =
        (Vec::from_iter(served.lines.iter().map(String::as_str)), Vec::from_iter(text.lines()));
    let has_words = |line: &str| line.contains(char::is_alphanumeric);
    // Where most of them still stand in a row, and of such places the nearest.
    let kept = |start: usize| {
        old.iter().zip(&lines[start..]).filter(|(was, is)| was == is && has_words(was)).count()
    };
    let anchor = (0..lines.len())
        .max_by_key(|&at| (kept(at), Reverse((at + 1).abs_diff(served.first as usize))))?;
    // Around there, a diff finds the first and the last that is left.
    let near = anchor.saturating_sub(old.len())..(anchor + 3 * old.len()).min(lines.len());
    let diff = similar::capture_diff(Algorithm::Patience, &old, 0..old.len(), &lines, near);
    let mut equal = diff.iter().map(DiffOp::as_tag_tuple).filter(|(tag, was, _)| {
        *tag == DiffTag::Equal && old[was.clone()].iter().any(|line| has_words(line))
    });
    let (_, first_was, first_is) = equal.next()?;
    let (last_was, last_is) =
        equal.next_back().map_or((first_was.clone(), first_is.clone()), |it| (it.1, it.2));
    let start = first_is.start.saturating_sub(first_was.start);
    let end = last_is.end + old.len() - last_was.end;
    // The nearest line above that reads as each signature did.
    let signature = |(_, was): &(u64, String)| {
        Some(lines[..start].iter().rposition(|is| is == was)? as u32 + 1)
    };
    let enclosing: Vec<_> = served.enclosing.iter().filter_map(signature).collect();
    Some(code::cut(&served.path, text, &(start as u32 + 1..=end as u32), &enclosing, query))
}

impl BuildInputs<'_, '_> {
    /// The frame of the same type that would be served for its path now.
    fn present_frame(&self, served: &FramePart, body: &FrameBody) -> Result<Option<FramePart>> {
        let (views, Some(site)) = (self.history.views, self.site) else {
            return Ok(Some(served.clone()));
        };
        let path = served.renamed_to.as_ref().unwrap_or(&body.path);
        let live = walk::live_node(site, self.store, path)?;
        let notes = Notes::of(views, self.recall.access, site, self.store)?.at(
            path,
            live.as_ref(),
            Why::Asked,
        )?;
        Ok(notes
            .into_iter()
            .find(|note| {
                (&note.body.frame_type, note.body.origin()) == (&body.frame_type, body.origin())
            })
            .map(|note| note.part))
    }

    /// What to say of an excerpt, or `None` if it was erased. `texts` are the files read so far.
    fn correct_excerpt(
        &self,
        event: EventId,
        texts: &mut HashMap<String, Option<String>>,
    ) -> Result<Option<Vec<Included>>> {
        let Some(served) = self.history.excerpt(event)? else { return Ok(None) };
        let Some(site) = self.site else { return Ok(Some(Vec::new())) };
        let text = match texts.entry(served.path.clone()) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(unread) => {
                let live = walk::live_node(site, self.store, &served.path)?;
                unread.insert(files::text_of(site, &served.path, live.as_ref()))
            }
        };
        if text.as_deref().is_some_and(|text| holds(&served, text)) {
            return Ok(Some(Vec::new()));
        }
        let query = self.request.query.as_deref().unwrap_or_default();
        let now = text.as_deref().and_then(|text| excerpt_now(&served, text, query));
        let now = now.map(|body| self.excerpt_part(body).map(successor)).transpose()?;
        Ok(Some(
            [correction(&Part::Excerpt(event), Omission::Stale)].into_iter().chain(now).collect(),
        ))
    }

    /// What to say of a frame, or `None` if it was erased. `was_stale` is what the window says last.
    fn correct_frame(&self, served: &FramePart, was_stale: bool) -> Result<Option<Vec<Included>>> {
        let Some(body) = self.history.views.log().payload(served.frame)? else {
            return Ok(None);
        };
        let part = Part::Frame(served.clone());
        if frames::is_retracted(self.history.views, self.recall.access.project(), served.frame)? {
            return Ok(Some(vec![correction(&part, Omission::Inactive)]));
        }
        Ok(Some(match self.present_frame(served, &body)? {
            Some(now) if now.frame != served.frame => {
                vec![correction(&part, Omission::Superseded), successor(Part::Frame(now))]
            }
            Some(now) if !now.stale && was_stale => {
                vec![successor(Part::Frame(FramePart { lines: served.lines.clone(), ..now }))]
            }
            now if !was_stale && now.as_ref().is_none_or(|now| now.stale) => {
                vec![correction(&part, Omission::Stale)]
            }
            _ => Vec::new(),
        }))
    }

    /// Takes what was forgotten or erased out of the window, and returns the corrections that the rest needs.
    pub(super) fn correct(&self, window: &mut Vec<Included>) -> Result<Vec<Included>> {
        // For each element, frame and excerpt, its latest part, and the correction since then if there is one.
        let mut latest = BTreeMap::new();
        for Included { part, .. } in window.iter() {
            match part {
                Part::Correction { of, why } => {
                    latest.extend(of.subject().map(|id| (id, (&**of, Some(*why)))))
                }
                part => latest.extend(part.subject().map(|id| (id, (part, None)))),
            }
        }
        let (mut corrections, mut gone) = (Vec::<Included>::new(), HashSet::new());
        let mut texts = HashMap::new();
        for (&id, &(part, corrected)) in &latest {
            let updates = match part {
                Part::Element { subject, body } | Part::Passages { subject, body, .. } => {
                    match self.recall.validity(*subject, *body, notice::element_text)? {
                        Validity::Gone => None,
                        Validity::Outdated(why, next) if corrected.is_none() => {
                            // Recall brings the passages of the new text, if they still match.
                            let next = next
                                .filter(|_| matches!(part, Part::Element { .. }))
                                .map(|(subject, body)| successor(Part::Element { subject, body }));
                            Some([correction(part, why)].into_iter().chain(next).collect())
                        }
                        _ => Some(Vec::new()),
                    }
                }
                Part::Frame(frame)
                    if matches!(corrected, Some(Omission::Superseded | Omission::Inactive)) =>
                {
                    self.history.views.log().has_payload(frame.frame)?.then(Vec::new)
                }
                Part::Frame(frame) => {
                    self.correct_frame(frame, frame.stale || corrected.is_some())?
                }
                Part::Excerpt(event) if corrected.is_some() => {
                    self.history.views.log().has_payload(*event)?.then(Vec::new)
                }
                Part::Excerpt(event) => self.correct_excerpt(*event, &mut texts)?,
                _ => Some(Vec::new()),
            };
            let Some(updates) = updates else {
                gone.insert(id);
                continue;
            };
            for updates in updates {
                let is_shown = updates.part.subject().is_some_and(|other| {
                    other != id
                        && latest.get(&other).is_some_and(|(_, corrected)| corrected.is_none())
                });
                if !is_shown && !corrections.contains(&updates) {
                    corrections.push(updates);
                }
            }
        }
        window.retain(|Included { part, .. }| {
            let about = if let Part::Correction { of, .. } = part { of } else { part };
            about.subject().is_none_or(|id| !gone.contains(&id))
        });
        corrections.sort_by_key(|updates| !matches!(updates.part, Part::Correction { .. }));
        Ok(corrections)
    }
}
