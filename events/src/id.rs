use std::fmt;
use std::str::FromStr;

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

    /// Whether it is no event's, but the key of a record's header in the log table.
    pub(crate) const fn is_header(self) -> bool {
        self.0 as u16 == 0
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

impl FromStr for EventId {
    type Err = String;

    /// Reads exactly what [`fmt::Display`] writes.
    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(position, index): (&str, &str)| {
            let position = position.parse().ok().filter(|&position| position <= u64::MAX >> 16)?;
            let index = index.parse().ok().filter(|&index| index < Self::MAX_PER_RECORD)?;
            Some(Self::new(position, index))
        };
        text.split_once('.')
            .and_then(parse)
            .filter(|id| id.to_string() == text)
            .ok_or_else(|| format!("invalid event id: {text} (write it as 12.0)"))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_read_only_as_it_is_written() {
        assert_eq!("12.300".parse(), Ok(EventId::new(12, 300)));
        assert_eq!("281474976710655.65534".parse(), Ok(EventId::from_bits(u64::MAX)));
        for text in ["", "12", "12.", "+12.0", "012.0", "1.2.3", "1.65535", "281474976710656.0"] {
            assert!(text.parse::<EventId>().is_err(), "{text}");
        }
    }
}
