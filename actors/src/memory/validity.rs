//! What has become of an element since it was served.

use annal_events::EventId;
use annal_events::event::{ElementBody, Omission};

use super::Recall;
use super::history;
use super::query::{self, Found};
use super::scope::Candidate;
use super::view::{self, Lifecycle, VIEW};
use crate::Result;

pub(crate) enum Validity {
    Holds,
    /// It was forgotten or erased, or is no longer for this audience.
    Gone,
    /// With the subject and the body of what could be served in its place.
    Outdated(Omission, Option<(EventId, EventId)>),
}

impl Recall<'_, '_> {
    /// The memory that has a superseded one's key, or else the last of those that took its place.
    fn successor(&self, found: &Found) -> Result<Option<Found>> {
        const MAX_STEPS: usize = 1000;
        let slot = view::slot(found.state.partition.as_deref(), &found.body);
        let holder = slot.map(|slot| self.views.table(&VIEW)?.get(&view::by_slot(slot)));
        let mut next = holder.transpose()?.flatten().or(found.state.successor);
        for _ in 0..MAX_STEPS {
            match next.map(|it| query::by_subject(self.views, it)).transpose()?.flatten() {
                Some(it) if it.state.life == Lifecycle::Superseded => next = it.state.successor,
                last => return Ok(last),
            }
        }
        Ok(None)
    }

    /// `served` is a revision of `subject`. A later one that `shows` the same is no change.
    pub(crate) fn validity(
        &self,
        subject: EventId,
        served: EventId,
        shows: fn(&ElementBody) -> String,
    ) -> Result<Validity> {
        let judge = |found: &Found| self.candidate(found.subject, &found.filter_row());
        let found = query::by_subject(self.views, subject)?
            .filter(|found| found.state.life != Lifecycle::Forgotten);
        let Some((Candidate { barred, .. }, found)) = found.as_ref().and_then(judge).zip(found)
        else {
            return Ok(Validity::Gone);
        };
        let is_revised = found.state.body != served;
        if is_revised {
            // Only a removal has no payload: its id was forgotten, and then used again.
            for event in history::events_of(self.views, subject)? {
                if event > served && !self.views.log().has_payload(event)? {
                    return Ok(Validity::Gone);
                }
            }
        }
        Ok(match barred {
            Some(Omission::Superseded) => {
                let holder = self.successor(&found)?;
                let holder =
                    holder.as_ref().and_then(judge).filter(|holder| holder.barred.is_none());
                Validity::Outdated(
                    Omission::Superseded,
                    holder.map(|holder| (holder.subject, holder.body)),
                )
            }
            Some(why) => Validity::Outdated(why, None),
            None if is_revised
                && shows(&query::body(self.views, served)?) != shows(&found.body) =>
            {
                Validity::Outdated(Omission::Superseded, Some((subject, found.state.body)))
            }
            None => Validity::Holds,
        })
    }
}
