//! Turns the vocabulary that `bpe-openai` has into the tables of `src/layout.rs`.

#[path = "src/layout.rs"]
mod layout;

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use layout::{BYTES, Entry, NONE, SLOTS, slots};

type Ranks<'a> = HashMap<&'a [u8], u32>;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let vocabulary = &bpe_openai::o200k_base().bpe;
    let tokens = (0..vocabulary.num_tokens() as u32).map(|token| vocabulary.token_bytes(token));
    let tokens = Vec::from_iter(tokens);
    let ranks: Ranks = tokens.iter().copied().zip(0..).collect();
    let entries: Vec<_> = tokens.iter().map(|token| entry(token, &ranks)).collect();
    let (edges, nodes) = trie(&ranks);

    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let bytes = |numbers: Vec<u32>| Vec::from_iter(numbers.into_iter().flat_map(u32::to_le_bytes));
    let rows = entries.iter().flat_map(|&entry| u64::from(entry).to_le_bytes());
    fs::write(folder.join("edges"), edges)?;
    fs::write(folder.join("nodes"), bytes(nodes))?;
    fs::write(folder.join("tokens"), Vec::from_iter(rows))?;
    fs::write(folder.join("merges"), bytes(merges(&entries)))?;
    Ok(())
}

fn entry(token: &[u8], ranks: &Ranks) -> Entry {
    let prefix = (1..token.len()).rev().find_map(|end| ranks.get(&token[..end]).copied());
    Entry { length: token.len(), prefix: prefix.unwrap_or(NONE), halves: halves(token, ranks) }
}

/// Encodes a token's bytes by the definition, up to the last merge.
fn halves(token: &[u8], ranks: &Ranks) -> (u32, u32) {
    let mut cuts: Vec<_> = (0..=token.len()).collect();
    while cuts.len() > 3 {
        let rank = |at: &usize| *ranks.get(&token[cuts[at - 1]..cuts[at + 1]]).unwrap_or(&NONE);
        let first = (1..cuts.len() - 1).min_by_key(rank).expect("there is a cut within");
        cuts.remove(first);
    }
    match cuts[..] {
        [_, cut, _] => (ranks[&token[..cut]], ranks[&token[cut..]]),
        _ => (NONE, NONE),
    }
}

fn merges(entries: &[Entry]) -> Vec<u32> {
    let mut table = vec![NONE; SLOTS];
    for (token, entry) in (0..).zip(entries).skip(BYTES as usize) {
        assert!(entry.halves.0.max(entry.halves.1) < token, "{token} ranks before a half of it");
        let free = slots(entry.halves).find(|&slot| table[slot] == NONE);
        table[free.expect("the slots have no end")] = token;
    }
    table
}

fn trie(ranks: &Ranks) -> (Vec<u8>, Vec<u32>) {
    let mut sorted = Vec::from_iter(ranks);
    sorted.sort_unstable();
    let (mut edges, mut nodes) = (vec![0], Vec::new());
    // Each node's depth, and the tokens that start with its bytes.
    let mut queue = VecDeque::from([(0, &sorted[..])]);
    while let Some((depth, below)) = queue.pop_front() {
        let (token, longer) = match below {
            [(bytes, token), longer @ ..] if bytes.len() == depth => (**token, longer),
            _ => (NONE, below),
        };
        nodes.extend([edges.len() as u32, token]);
        for child in longer.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
            edges.push(child[0].0[depth]);
            queue.push_back((depth + 1, child));
        }
    }
    nodes.extend([edges.len() as u32, NONE]);
    (edges, nodes)
}
