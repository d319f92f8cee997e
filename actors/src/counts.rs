//! The replies that several aggregates share.

use std::ops::AddAssign;

use annal_events::Views;
use annal_events::event::Outcome;
use serde::Serialize;

use crate::Result;
use crate::command::unpack;

/// What an erasure has dropped.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Erased {
    /// How many payloads, those of whatever was made from it included.
    pub payloads: u64,
    /// How many receipts have lost their hash.
    pub receipts: u64,
}

impl Erased {
    pub(crate) fn from_outcome(_: &Views<'_>, outcome: &Outcome) -> Result<Self> {
        let [payloads, receipts] = unpack(&outcome.counts)?;
        Ok(Self { payloads, receipts })
    }
}

/// What an import did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImportCounts {
    /// New ones.
    pub created: u64,
    /// Those that the store had in another form.
    pub updated: u64,
    /// Those that the store had already, or had in a newer form.
    pub skipped: u64,
}

impl ImportCounts {
    pub(crate) fn from_outcome(_: &Views<'_>, outcome: &Outcome) -> Result<Self> {
        let [created, updated, skipped] = unpack(&outcome.counts)?;
        Ok(Self { created, updated, skipped })
    }
}

impl AddAssign for ImportCounts {
    fn add_assign(&mut self, more: Self) {
        self.created += more.created;
        self.updated += more.updated;
        self.skipped += more.skipped;
    }
}
