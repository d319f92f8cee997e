use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// The place of an event in the log: its record's position and its index in that record.
///
/// The id of the event that created something is also that thing's permanent, generated identity
/// (its *subject*), which says nothing of what a user typed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(transparent)]
pub struct EventId(u64);

impl EventId {
    /// The most events that one record can hold.
    pub const MAX_PER_RECORD: usize = u16::MAX as usize;

    pub const fn new(position: u64, index: usize) -> Self {
        Self((position << 16) + index as u64 + 1)
    }

    pub const fn position(self) -> u64 {
        self.0 >> 16
    }

    pub const fn index(self) -> usize {
        (self.0 as u16).wrapping_sub(1) as usize
    }

    /// The key of the event's payload in the log table.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.position(), self.index())
    }
}

impl fmt::Debug for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for EventId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_u64(self.0)
        }
    }
}
