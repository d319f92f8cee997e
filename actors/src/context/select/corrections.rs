//! Keeping what a window has recalled true, without changing what was sent.

use std::collections::{BTreeMap, HashSet};

use annal_events::event::{FrameBody, FramePart, Included, Omission, Part, Why};

use super::draft::BuildInputs;
use crate::context::layout::notice;
use crate::frames;
use crate::memory::Validity;
use crate::{ErrorCode, Result};

fn correction(of: &Part, why: Omission) -> Included {
    Part::Correction { of: Box::new(of.clone()), why }.into()
}

fn successor(part: Part) -> Included {
    Included { why: Why::Successor, ..part.into() }
}

impl BuildInputs<'_, '_> {
    /// The frame of the same type that would be served for its path now.
    fn present_frame(&self, served: &FramePart, body: &FrameBody) -> Result<Option<FramePart>> {
        let (views, Some(site)) = (self.history.views, self.site) else {
            return Ok(Some(served.clone()));
        };
        let path = served.renamed_to.as_ref().unwrap_or(&body.path);
        let notes = match frames::notes(
            views,
            self.recall.access,
            site,
            self.store,
            &[path.into()],
            None,
        ) {
            Err(error) if error.code() == ErrorCode::PathNotInTree => return Ok(None),
            found => found?.notes,
        };
        for note in notes {
            if views
                .log()
                .payload::<FrameBody>(note.part.frame)?
                .is_some_and(|other| other.frame_type == body.frame_type)
            {
                return Ok(Some(note.part));
            }
        }
        Ok(None)
    }

    /// What to say of a frame, or `None` if it was erased. `was_stale` is what the window says last.
    fn correct_frame(&self, served: &FramePart, was_stale: bool) -> Result<Option<Vec<Included>>> {
        let Some(body) = self.history.views.log().payload(served.frame)? else {
            return Ok(None);
        };
        let part = Part::Frame(served.clone());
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
        // For each element and frame, its latest part, and the correction since then if there is one.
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
        for (&id, &(part, corrected)) in &latest {
            let updates = match part {
                Part::Element { subject, body } => {
                    match self.recall.validity(*subject, *body, notice::element_text)? {
                        Validity::Gone => None,
                        Validity::Outdated(why, next) if corrected.is_none() => {
                            let next = next
                                .map(|(subject, body)| successor(Part::Element { subject, body }));
                            Some([correction(part, why)].into_iter().chain(next).collect())
                        }
                        _ => Some(Vec::new()),
                    }
                }
                Part::Frame(frame) if corrected == Some(Omission::Superseded) => {
                    self.history.views.log().has_payload(frame.frame)?.then(Vec::new)
                }
                Part::Frame(frame) => {
                    self.correct_frame(frame, frame.stale || corrected.is_some())?
                }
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
