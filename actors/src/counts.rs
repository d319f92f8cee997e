//! Counts in stored outcomes, and the replies of that kind that several aggregates share.

use std::ops::AddAssign;

use serde::Serialize;

/// Gives each field of a struct its place among an outcome's counts. Idempotency keys store those,
/// so a place never changes.
macro_rules! stored_counts {
    ($name:ident { $($field:ident = $place:literal),* $(,)? }) => {
        impl $name {
            pub(crate) fn as_counts(&self) -> Vec<u64> {
                let mut counts = vec![0; [$($place),*].into_iter().fold(0, usize::max) + 1];
                $(counts[$place] = self.$field;)*
                counts
            }

            pub(crate) fn from_counts(counts: &[u64]) -> $crate::Result<Self> {
                let at = |place| $crate::command::first(counts.get(place..).unwrap_or_default());
                Ok(Self { $($field: at($place)?,)* })
            }
        }
    };
}
pub(crate) use stored_counts;

/// What an erasure has dropped.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Erased {
    /// How many payloads, those of whatever was made from it included.
    pub payloads: u64,
    /// How many receipts have lost their hash.
    pub receipts: u64,
    /// The same owner's receipts whose queries share a word with what was erased, and so may repeat
    /// it. Those that share the most come first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub receipts_to_check: Vec<String>,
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

stored_counts!(ImportCounts { created = 0, updated = 1, skipped = 2 });

impl AddAssign for ImportCounts {
    fn add_assign(&mut self, more: Self) {
        self.created += more.created;
        self.updated += more.updated;
        self.skipped += more.skipped;
    }
}
