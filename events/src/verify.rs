//! Checking the file, the chain and every payload.

mod overlay;

use serde::Serialize;

use crate::chain::{Chain, PAGE};
use crate::connection::{Connection, FILE_NAME};
use crate::record::StoredRecord;
use crate::{EventId, Hash, Head, Log, Record, Result, Store, StoreError, catch_panic};

/// What `verify` found.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Verification {
    /// Whether everything checked out.
    pub ok: bool,
    /// The last position up to which the chain holds.
    pub position: u64,
    /// The hash of the record at `position`. Keep the two elsewhere to detect a cut log later.
    pub hash: Hash,
    /// How many payloads were erased, each with a record that says so.
    pub erased: u64,
    /// The first thing that is wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<Damage>,
}

/// A fault in a store.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Damage {
    /// The first bad record, unless the fault lies outside the log.
    pub position: Option<u64>,
    /// What is wrong.
    pub reason: String,
}

/// A walk along the chain.
struct Walk {
    chain: Chain,
    erased: u64,
}

impl Walk {
    fn step(&mut self, log: &Log<'_>, record: &Record) -> Result<()> {
        for id in record.erasures() {
            if log.has_payload(id)? {
                let reason = format!("the payload of event {id}, which it erases, is present");
                return Err(StoreError::BadRecord { position: record.position, reason });
            }
        }
        self.chain.extend(record)?;
        self.erased += record.events.iter().filter(|event| event.is_erased()).count() as u64;
        Ok(())
    }

    /// Walks one page. Returns whether there may be more.
    fn advance(&mut self, log: &Log<'_>, limit: usize) -> Result<bool> {
        let page = log.page(self.chain.head.position + 1, limit)?;
        page.iter().try_for_each(|record| self.step(log, record))?;
        // Keys that are out of order can end the rows before the last one.
        if page.is_empty() && self.chain.head.position != log.position()? {
            return Err(StoreError::Damaged("it is missing".into()));
        }
        Ok(self.chain.head.position != log.position()?)
    }
}

impl Store {
    /// Checks redb's checksums, each link of the chain and each payload, without blocking writers.
    /// With a `saved` position and hash, it also checks that the log still passes through them.
    pub fn verify(&self, saved: Option<(u64, Hash)>) -> Result<Verification> {
        let mut walk = Walk { chain: Chain::new(self.id()?), erased: 0 };
        let checked = self
            .walk_chain(&mut walk)
            .and_then(|()| saved.map_or(Ok(()), |saved| self.check_saved_head(saved)))
            .and_then(|()| self.check_pages());
        let damage = match checked {
            Ok(()) => None,
            Err(StoreError::BadRecord { position, reason }) => {
                Some(Damage { position: Some(position), reason })
            }
            Err(StoreError::Damaged(reason) | StoreError::Panicked(reason)) => {
                Some(Damage { position: None, reason })
            }
            Err(other) => return Err(other),
        };
        let Head { position, hash, .. } = walk.chain.head;
        Ok(Verification {
            ok: damage.is_none(),
            position,
            hash,
            erased: walk.erased - walk.chain.missing.len() as u64,
            damage,
        })
    }

    fn walk_chain(&self, walk: &mut Walk) -> Result<()> {
        // The last page ends at its own snapshot's head, so it has seen every erasure that an
        // earlier page saw the effect of.
        let mut limit = PAGE;
        loop {
            match self.read(|views| walk.advance(views.log(), limit)) {
                Ok(true) => {}
                Ok(false) => break,
                // The file fails somewhere in this page. Single steps find where.
                Err(StoreError::Damaged(_) | StoreError::Panicked(_)) if limit > 1 => limit = 1,
                Err(StoreError::Damaged(reason) | StoreError::Panicked(reason)) => {
                    return Err(StoreError::BadRecord {
                        position: walk.chain.head.position + 1,
                        reason,
                    });
                }
                Err(other) => return Err(other),
            }
        }
        walk.chain.check_end()
    }

    fn check_saved_head(&self, (position, hash): (u64, Hash)) -> Result<()> {
        let reason = match self.read(|views| views.log().head_at(position))? {
            Some(head) if head.hash == hash => return Ok(()),
            Some(_) => {
                "its hash is not the saved one: the log was rewritten, or is another store's"
            }
            None => "the log ends before the saved head: it was cut",
        };
        Err(StoreError::BadRecord { position, reason: reason.into() })
    }

    fn check_pages(&self) -> Result<()> {
        if !self.exists() || overlay::check_every_page(&self.dir().join(FILE_NAME), &self.options)?
        {
            return Ok(());
        }
        // Others are committing. A snapshot keeps the tables still, so those can be checked.
        let check = || catch_panic(|| Connection::for_reading(self.dir(), &self.options, true));
        if check()?.is_none() {
            // A writer has crashed since this process opened the store, and recovery comes first.
            let _recovered = self.writer()?;
            check()?.ok_or_else(|| StoreError::Damaged("the file needs repair".into()))?;
        }
        Ok(())
    }
}

/// Decodes a record from its rows in the log table, checking them as a read does. It is the way
/// in for fuzzers.
pub fn open_rows(
    position: u64,
    header: Vec<u8>,
    payloads: Vec<(EventId, Vec<u8>)>,
) -> Result<Record> {
    StoredRecord { position, header, payloads }.open()
}
