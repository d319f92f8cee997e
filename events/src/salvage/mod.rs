//! Saving what a damaged store still holds into a new one.
//!
//! Events refer to each other by position, so every record keeps its own. A lost one leaves a
//! `record.lost` in its place, a lost payload counts as erased, and the chain is hashed anew from the
//! first change on. A last record says that the log is a salvage, and of which head.

mod remains;

use std::path::Path;

use jiff::Timestamp;
use remains::Remains;

use crate::chain::PAGE;
use crate::connection::{Connection, FILE_NAME};
use crate::draft::Draft;
use crate::event::{Erasure, Nothing, Salvage};
use crate::folder::LockedFolder;
use crate::record::{Header, StoredRecord};
use crate::{
    Copied, Event, Hash, Record, Report, Result, Schema, Store, StoreError, StoreOptions,
    catch_panic,
};

/// The record at a position, made to follow `previous`, and the hash that it had.
fn recover(
    remains: &Remains,
    position: u64,
    previous: Hash,
) -> Result<Option<(StoredRecord, Record, Hash)>> {
    let Some(row) = remains.header(position) else { return Ok(None) };
    let recovered = Header::decode(position, &row).and_then(|(hash, header)| {
        let payload = |(id, digest)| Some((id, remains.payload(id, digest)?));
        let payloads = header.digests().filter_map(payload).collect();
        let stored =
            StoredRecord { position, header: Header { previous, ..header }.encode()?.1, payloads };
        stored.open().map(|record| (stored, record, hash))
    });
    match recovered {
        Err(StoreError::BadRecord { .. }) => Ok(None),
        recovered => recovered.map(Some),
    }
}

impl Store {
    /// The store in `dir` as it is, for reading, unless it needs a repair or an upgrade first.
    pub fn open_untouched(
        dir: &Path,
        schema: &'static Schema,
        options: StoreOptions,
    ) -> Option<Self> {
        let store = Self::unopened(dir, schema, options).ok()?;
        let connection = catch_panic(|| Connection::for_reading(dir, &store.options, false));
        Some(store.pinned_to(connection.ok()??))
    }

    /// Makes a store in `into` of all that can be read of the one in `from`, which is only read.
    /// Gives `None`, and writes nothing, if `into` has a store already.
    pub fn salvage(
        [from, into]: [&Path; 2],
        schema: &'static Schema,
        by: &str,
        report: Report<'_>,
    ) -> Result<Option<(Copied, Salvage)>> {
        if Self::exists_in(into) {
            return Ok(None);
        }
        // While a snapshot is open, no writer uses the tree's pages again.
        let original = || Connection::for_reading(from, &StoreOptions::default(), false);
        let original = catch_panic(original).ok().flatten();
        let _snapshot = original.as_ref().map(|it| catch_panic(|| it.begin_read()));
        let remains = Remains::of(&from.join(FILE_NAME))?;
        if remains.records.is_empty() {
            return Err(StoreError::Damaged(format!("no record can be read in {FILE_NAME}")));
        }
        let store_id = remains.records.get(&1).map(|first| first.previous);
        let store_id = store_id.or(original.as_ref().map(|it| it.store_id)).unwrap_or_default();
        let store = Self::unopened(into, schema, StoreOptions::default())?;
        let folder = LockedFolder::take(into, &store.options)?;
        if folder.has_store()? {
            return Ok(None);
        }
        let salvaged = folder.install(|file| {
            let mut draft = Draft::new(file, store_id, &store)?;
            let salvage = refill(&mut draft, &remains, by, report)?;
            let erasure = Some(Erasure { events: salvage.payloads.clone() });
            let erasure = erasure.filter(|it| !it.events.is_empty()).map(Event::PayloadsErased);
            let events = erasure.into_iter().chain([Event::LogSalvaged(salvage.clone())]);
            draft.add_own(events.collect(), draft.chain.head.next_time(store.now()), by, None)?;
            draft.finish(report).map(|(database, copied)| (database, (copied, salvage)))
        });
        salvaged.map(Some)
    }
}

fn refill(draft: &mut Draft, remains: &Remains, by: &str, report: Report<'_>) -> Result<Salvage> {
    let mut salvage = Salvage { may_go_on: remains.may_go_on, ..Salvage::default() };
    for position in 1..=remains.last {
        crate::cancel::check()?;
        let head = draft.chain.head;
        match recover(remains, position, head.hash)? {
            Some((stored, record, hash)) => {
                draft.push(stored, &record)?;
                (salvage.position, salvage.hash) = (position, hash);
            }
            None => {
                let time = head.time.max(Timestamp::UNIX_EPOCH);
                draft.add_own(vec![Event::RecordLost(Nothing {})], time, by, None)?;
                salvage.records.push(position);
            }
        }
        if position.is_multiple_of(PAGE as u64) {
            report(position, Some(remains.last));
        }
    }
    salvage.payloads = draft.chain.missing.iter().copied().collect();
    Ok(salvage)
}
