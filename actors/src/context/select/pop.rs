//! Going on from a request whose newest entries have since been popped.

use annal_events::event::{Part, Receipt, Window};

use super::window::SessionBuild;
use crate::Result;
use crate::session::view::{self, VIEW};

impl SessionBuild<'_, '_, '_> {
    /// Whether one of these parts is a summary that covers an entry from `index` on.
    fn summarises_from(&self, receipt: &Receipt, index: u64) -> Result<bool> {
        let history = &self.inputs.history;
        for ancestor in &history.lineage.0 {
            let all = view::summaries(ancestor.session);
            for row in history.views.table(&VIEW)?.between(&all.clone().number(index + 1), &all)? {
                let summary = Some(row?.last_event()?);
                if receipt.included.iter().any(|included| included.part.payload() == summary) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The request as it was before the entries from `kept` on came, which the provider still has
    /// in its cache. None if too little of it is left.
    pub(super) fn before_pop(&self, previous: &Receipt, kept: u64) -> Result<Option<Receipt>> {
        let window = previous.window;
        let is_cut = previous.included.iter().any(|it| matches!(it.part, Part::Archive(_)));
        if kept < window.start
            || kept == window.start && is_cut
            || self.summarises_from(previous, kept)?
        {
            return Ok(None);
        }
        let mut included = Vec::new();
        for mut next in previous.included.iter().cloned() {
            let is_popped = next.part.entries().any(|shown| shown.end > kept);
            match &mut next.part {
                // The present one takes its place.
                Part::Prompt(_) => {}
                Part::Entries(run) if is_popped && run.start < kept => {
                    run.end = kept;
                    included.push(next);
                    break;
                }
                _ if is_popped => break,
                _ => {}
            }
            included.push(next);
        }
        let signed = if window.signed > kept { self.state.entries } else { window.signed };
        Ok(Some(Receipt {
            included,
            window: Window { end: kept, signed, ..window },
            ..previous.clone()
        }))
    }
}
