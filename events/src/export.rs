//! Writing the log as JSON Lines.

use std::io::Write;

use serde::Serialize;

use crate::chain::{Chain, PAGE, Records};
use crate::line::{Closing, MARK, Opening, RecordLine};
use crate::log::missing;
use crate::{FORMAT_VERSION, Head, Report, Result, Store, StoreError};

fn write_line(out: &mut dyn Write, line: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, line).map_err(std::io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}

impl Store {
    /// Returns the head of what was written, and the damage if that is not the whole log. It reads
    /// no view.
    pub fn export(
        &self,
        out: &mut dyn Write,
        report: Report<'_>,
    ) -> Result<(Head, Option<StoreError>)> {
        let store_id = self.id()?;
        write_line(out, &Opening { annal: MARK.into(), format: FORMAT_VERSION, store_id })?;
        // The end of the log may be just what is damaged.
        let last = self.position();
        let (mut records, mut chain) = (Records::of(self), Chain::new(store_id));
        let damage = loop {
            let is_through = last.as_ref().is_ok_and(|&last| records.position >= last);
            if is_through && chain.missing.is_empty() {
                break None;
            }
            let stored = match records.read() {
                Ok(Some((stored, record))) => match chain.extend(&record) {
                    Ok(()) => stored,
                    Err(damage) => break Some(damage),
                },
                Ok(None) if is_through => break chain.check_end().err(),
                Ok(None) => break last.err().or(Some(missing(records.position + 1))),
                Err(damage) => break Some(damage),
            };
            write_line(out, &RecordLine::of(&stored)?)?;
            if stored.position.is_multiple_of(PAGE as u64) {
                report(stored.position, last.as_ref().ok().copied());
            }
        };
        let Head { position: end, hash, .. } = chain.head;
        write_line(
            out,
            &Closing { end, hash, damage: damage.as_ref().map(StoreError::to_string) },
        )?;
        out.flush()?;
        Ok((chain.head, damage))
    }
}
