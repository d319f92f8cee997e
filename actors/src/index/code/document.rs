//! What the index knows of one file: how strongly each term is in each of its fields.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::role::{self, Role};
use super::shape::{Shape, shapes};
use super::terms::{TermId, Vocabulary, each_word, parts_of};

/// Each says what a term's level is there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    /// The term's [`count`] in the text.
    Text,
    /// Its [`count`] in the names that the file defines.
    NamePart,
    /// It is a whole name that the file defines: the greatest [`Defined`](super::shape::Defined).
    Name,
    /// It is one of this many parts of the file's name.
    FileName,
    /// It is in the name of a folder above the file: 1.
    Folder,
}

impl Field {
    pub(super) const ALL: [Self; 5] =
        [Self::Text, Self::NamePart, Self::Name, Self::FileName, Self::Folder];
}

/// Counts are kept as logarithms, which take four bits.
fn level(count: u32) -> u8 {
    if count == 0 { 0 } else { count.min(128).next_power_of_two().ilog2() as u8 + 1 }
}

pub(super) fn count(level: u8) -> f32 {
    if level <= 2 { level.into() } else { 0.8 * 2f32.powi(i32::from(level) - 1) }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Facts {
    pub role: Role,
    pub words: u32,
}

/// Each term of a document, in each field that has it, with its level there.
pub(super) type Levels = Vec<(TermId, Field, u8)>;

pub(super) struct Document {
    pub facts: Facts,
    pub levels: Levels,
}

/// Makes documents. Their terms' numbers hold until it makes the next.
pub(super) struct Analyzer {
    pub vocabulary: Vocabulary,
    /// By term and field. All are 0 between documents.
    tallies: Vec<[u32; 5]>,
    touched: Vec<TermId>,
}

impl Analyzer {
    pub(super) fn new(vocabulary: Vocabulary) -> Self {
        Self { vocabulary, tallies: Vec::new(), touched: Vec::new() }
    }

    /// Calls `tally` for each of a word's terms, and says whether that is the whole word's.
    fn add(&mut self, word: &str, tally: impl Fn(&mut [u32; 5], bool)) {
        for (index, &term) in self.vocabulary.terms(word).iter().enumerate() {
            if self.tallies.len() <= term as usize {
                self.tallies.resize(term as usize + 1, [0; 5]);
            }
            let tallies = &mut self.tallies[term as usize];
            if *tallies == [0; 5] {
                self.touched.push(term);
            }
            tally(tallies, index == 0);
        }
    }

    pub(super) fn document(&mut self, path: &str, text: &str) -> Document {
        self.vocabulary.trim();
        // Most words repeat, and this small table is faster than the vocabulary.
        let mut counts = HashMap::<&str, u32>::default();
        counts.reserve(text.len() / 64);
        each_word(text, |word| *counts.entry(word).or_default() += 1);
        let facts = Facts { role: Role::of(path, text), words: counts.values().sum() };
        for (word, count) in counts {
            self.add(word, |tallies, _| tallies[Field::Text as usize] += count);
        }
        let code = if role::is_code(path, text) { text } else { "" };
        for (_, shape) in shapes(code) {
            let Shape::Definition(name, kind) = shape else { continue };
            each_word(name, |name| {
                self.add(name, |tallies, is_whole| {
                    tallies[Field::NamePart as usize] += 1;
                    let best = &mut tallies[Field::Name as usize];
                    *best = if is_whole { (*best).max(kind as u32) } else { *best };
                })
            });
        }
        self.add_path(path);
        let mut levels = Vec::with_capacity(self.touched.len() * 2);
        for term in self.touched.drain(..) {
            let tallies = std::mem::take(&mut self.tallies[term as usize]);
            for (field, tally) in Field::ALL.into_iter().zip(tallies).filter(|(_, it)| *it > 0) {
                let is_count = matches!(field, Field::Text | Field::NamePart);
                levels.push((term, field, if is_count { level(tally) } else { tally as u8 }));
            }
        }
        Document { facts, levels }
    }

    fn add_path(&mut self, path: &str) {
        let (folder, stem, _) = role::split_path(path);
        each_word(folder, |word| self.add(word, |tallies, _| tallies[Field::Folder as usize] = 1));
        // Such a file stands for its folder.
        let stem = match stem {
            "mod" | "index" | "__init__" => folder.rsplit('/').next().unwrap_or(stem),
            _ => stem,
        };
        let name = stem.replace(['-', '.', ' '], "_");
        let mut parts = 0;
        each_word(&name, |word| parts += parts_of(self.vocabulary.terms(word)).len() as u32);
        each_word(&name, |word| {
            self.add(word, |tallies, is_whole| {
                let is_all = is_whole && word == name;
                tallies[Field::FileName as usize] = if is_all { 1 } else { parts.min(8) };
            })
        });
    }
}
