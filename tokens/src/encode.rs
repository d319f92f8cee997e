//! Counting the tokens of one piece, in linear time.
//!
//! Byte-pair encoding starts from bytes, and merges the neighbours that make the token of the lowest
//! rank, leftmost first, until none make a token. Its result is the only way to spell the piece in
//! which each two neighbours, encoded alone, would stay those two. So the count takes the longest
//! token that may follow the last, and goes back to try a shorter one when none may. Each start of
//! the piece has one such spelling too, so no position is reached twice.
//!
//! The method is that of GitHub's `bpe` crate. The tables here are a quarter of the size of its
//! own, which serve other methods too, and need no loading.

use crate::layout::{BYTES, Entry, NONE, slots};

macro_rules! table {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

static EDGES: &[u8] = table!("edges");
static NODES: &[[u8; 4]] = table!("nodes").as_chunks().0;
static TOKENS: &[[u8; 8]] = table!("tokens").as_chunks().0;
static MERGES: &[[u8; 4]] = table!("merges").as_chunks().0;

fn entry(token: u32) -> Entry {
    u64::from_le_bytes(TOKENS[token as usize]).into()
}

/// The longest token that the bytes start with.
fn longest(bytes: &[u8]) -> u32 {
    let first_child = |node: usize| u32::from_le_bytes(NODES[2 * node]) as usize;
    let (mut node, mut found) = (0, NONE);
    for &byte in bytes {
        let children = first_child(node)..first_child(node + 1);
        let Some(index) = memchr::memchr(byte, &EDGES[children.clone()]) else { break };
        node = children.start + index;
        match u32::from_le_bytes(NODES[2 * node + 1]) {
            NONE => {}
            token => found = token,
        }
    }
    found
}

fn merged(halves: (u32, u32)) -> u32 {
    let mut tokens = slots(halves).map(|slot| u32::from_le_bytes(MERGES[slot]));
    tokens.find(|&token| token == NONE || entry(token).halves == halves).unwrap_or(NONE)
}

/// Undoes the merges on both sides of the border, latest first, and looks for one across it that
/// would have come earlier.
fn stay_apart(mut left: u32, mut right: u32) -> bool {
    let mut undone = NONE;
    while merged((left, right)) >= undone {
        if left.max(right) < BYTES {
            return true;
        } else if left > right {
            undone = left;
            left = entry(left).halves.1;
        } else {
            // Of two merges of one rank, that across the border is further left.
            undone = right + 1;
            right = entry(right).halves.0;
        }
    }
    false
}

pub(crate) fn count(piece: &[u8]) -> u64 {
    let (mut taken, mut position) = (Vec::new(), 0);
    let mut next = longest(piece);
    loop {
        if next == NONE {
            // Every byte is a token, so only an empty piece has no spelling.
            let Some(last) = taken.pop().map(entry) else { return 0 };
            position -= last.length;
            next = last.prefix;
        } else if taken.last().is_none_or(|&last| stay_apart(last, next)) {
            position += entry(next).length;
            if position == piece.len() {
                return taken.len() as u64 + 1;
            }
            taken.push(next);
            next = longest(&piece[position..]);
        } else {
            next = entry(next).prefix;
        }
    }
}
