//! The tables that `build.rs` writes and the library reads in place. A token is its rank.
//!
//! | Table | A row for each | Holds |
//! |---|---|---|
//! | `edges` | Node of the trie of tokens, breadth first | The byte that leads to it |
//! | `nodes` | Node, and one more | Its first child, and its token or [`NONE`]: two `u32` |
//! | `tokens` | Token | An [`Entry`]: a `u64` |
//! | `merges` | Slot of a hash table with linear probing | A token, by its halves, or [`NONE`]: a `u32` |
//!
//! Numbers are little-endian.

const TOKEN_BITS: u32 = 18;
/// No token.
pub const NONE: u32 = (1 << TOKEN_BITS) - 1;
/// The tokens below this are single bytes.
pub const BYTES: u32 = 256;
pub const SLOTS: usize = 1 << 19;

#[derive(Clone, Copy)]
pub struct Entry {
    /// In bytes.
    pub length: usize,
    /// The longest other token that it starts with.
    pub prefix: u32,
    /// The two tokens whose merge makes it.
    pub halves: (u32, u32),
}

impl From<Entry> for u64 {
    fn from(entry: Entry) -> Self {
        [entry.prefix, entry.halves.0, entry.halves.1]
            .into_iter()
            .fold(entry.length as u64, |row, token| row << TOKEN_BITS | u64::from(token))
    }
}

impl From<u64> for Entry {
    fn from(row: u64) -> Self {
        let field = |index: u32| (row >> (index * TOKEN_BITS)) as u32 & NONE;
        Self { length: field(3) as usize, prefix: field(2), halves: (field(1), field(0)) }
    }
}

/// The slots in which the token with these halves may be, in order and without end.
pub fn slots((left, right): (u32, u32)) -> impl Iterator<Item = usize> {
    let hash = (u64::from(left) << 32 | u64::from(right)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash >> (64 - SLOTS.ilog2())) as usize..).map(|slot| slot % SLOTS)
}
