//! What has become of an element since it was served.

use annal_events::EventId;
use annal_events::event::{ElementBody, Omission};

use super::Recall;
use super::history;
use super::query::{self, Found};
use super::scope::Candidate;
use super::view::{self, Life, VIEW};
use crate::Result;

pub(crate) enum Standing {
    Holds,
    /// It was forgotten or erased, or is no longer for this audience.
    Gone,
    /// With the subject and the body of what could be served in its place.
    Outdated(Omission, Option<(EventId, EventId)>),
}

impl Recall<'_, '_> {
    /// `served` is a revision of `subject`. A later one that `shows` the same is no change.
    pub(crate) fn standing(
        &self,
        subject: EventId,
        served: EventId,
        shows: fn(&ElementBody) -> String,
    ) -> Result<Standing> {
        let judge = |found: &Found| self.candidate(found.subject, &found.card());
        let found = query::by_subject(self.views, subject)?
            .filter(|found| found.state.life != Life::Forgotten);
        let Some((Candidate { barred, .. }, found)) = found.as_ref().and_then(judge).zip(found)
        else {
            return Ok(Standing::Gone);
        };
        let is_revised = found.state.body != served;
        if is_revised {
            // Only a removal has no payload: its id was forgotten, and then used again.
            for event in history::events_of(self.views, subject)? {
                if event > served && !self.views.log().has_payload(event)? {
                    return Ok(Standing::Gone);
                }
            }
        }
        Ok(match barred {
            Some(Omission::Superseded) => {
                let slot = view::slot(found.state.project.as_deref(), &found.body);
                let holder = slot
                    .map(|slot| self.views.table(&VIEW)?.get(&view::by_slot(slot)))
                    .transpose()?
                    .flatten();
                let holder = holder
                    .map(|holder| query::by_subject(self.views, holder))
                    .transpose()?
                    .flatten();
                let holder =
                    holder.as_ref().and_then(judge).filter(|holder| holder.barred.is_none());
                Standing::Outdated(
                    Omission::Superseded,
                    holder.map(|holder| (holder.subject, holder.body)),
                )
            }
            Some(why) => Standing::Outdated(why, None),
            None if is_revised
                && shows(&query::body(self.views, served)?) != shows(&found.body) =>
            {
                Standing::Outdated(Omission::Superseded, Some((subject, found.state.body)))
            }
            None => Standing::Holds,
        })
    }
}
