//! Counts tokens in OpenAI's `o200k_base` byte-pair encoding.

mod encode;
mod layout;
mod split;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

const RECENT_BITS: u32 = 14;

thread_local! {
    /// Short words, each with its tokens. Most of any text is words that were just counted.
    static RECENT: RefCell<Vec<(u128, u64)>> = RefCell::new(vec![(0, 0); 1 << RECENT_BITS]);
}

/// The number of tokens in `text`.
pub fn count(text: &str) -> u64 {
    if text.is_empty() {
        return 0;
    }
    RECENT.with_borrow_mut(|recent| {
        split::pieces(text).map(|piece| remembered(recent, piece.as_bytes())).sum()
    })
}

fn remembered(recent: &mut [(u128, u64)], piece: &[u8]) -> u64 {
    let mut key = [0; 16];
    let Some(start) = key[..15].get_mut(..piece.len()) else { return encode::count(piece) };
    start.copy_from_slice(piece);
    key[15] = piece.len() as u8;
    let key = u128::from_le_bytes(key);
    let hash = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let slot = &mut recent[(hash >> (64 - RECENT_BITS)) as usize];
    if slot.0 != key {
        *slot = (key, encode::count(piece));
    }
    slot.1
}
