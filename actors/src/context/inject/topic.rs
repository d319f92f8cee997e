//! Whether a text bears on a prompt.
//!
//! A search ranks, and always has a best result. An injection has to be able to say nothing, so it
//! also asks how much a text has in common with the prompt's *topic*: its words, less the stop words
//! and those that any request to a coding agent might have.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::index::text::{Hit, is_stop_word, overlap_beyond};

const OF_ANY_REQUEST: &str = "\
    actually add added adding agreed ahead already always another anything back better bit bug \
    change changed changes check code continue create decide decided decision done else error \
    everything explain fast faster file files find fine first fix fixed function get give go going \
    good got great hello help here hey hi implement instead issue keep know last let lets like \
    look make many maybe mean much need needs never new next now ok okay one out please problem \
    proceed project quick really refactor remember right run say see set show slow something \
    sounds start still stuff sure take tell test tests thank thanks thing things think today try \
    up update use used uses using want way well work working works write wrong yeah yep yes";
/// Of a long prompt, this much of its start and of its end is read. What lies between was pasted.
const END_BYTES: usize = 1000;
/// A topic of more words than this shares one with almost anything.
const FEW_WORDS: f32 = 30.0;
/// In standard deviations from the mean: what is enough beside one shared word, and by itself.
const NEAR: f32 = 2.5;
const VERY_NEAR: f32 = 4.5;

/// A word without the punctuation around it.
pub(super) fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric() && !"./_".contains(c)).trim_end_matches('.')
}

fn topic_of(text: &str) -> String {
    static COMMON: LazyLock<HashSet<&str>> = LazyLock::new(|| OF_ANY_REQUEST.split(' ').collect());
    let is_telling = |word: &&str| {
        let word = bare(word).to_lowercase();
        let is_common = |part: &str| part.is_empty() || is_stop_word(part) || COMMON.contains(part);
        !word.split(['\'', '’']).all(is_common)
    };
    text.split_whitespace().filter(is_telling).collect::<Vec<_>>().join(" ")
}

/// How many of its words a text has, and their share of all.
type Overlap = dyn Fn(&str) -> (usize, f32);

pub(super) struct Topic {
    /// The prompt, or the ends of a long one.
    pub prompt: String,
    pub words: String,
    in_common: Box<Overlap>,
}

impl Topic {
    /// None for a prompt such as "yes, go ahead".
    pub(super) fn of(prompt: &str) -> Option<Self> {
        let start = prompt.floor_char_boundary(END_BYTES);
        let end = prompt.ceil_char_boundary(prompt.len().saturating_sub(END_BYTES)).max(start);
        let prompt = [&prompt[..start], &prompt[end..]].join(if end > start { " " } else { "" });
        let words = Some(topic_of(&prompt)).filter(|words| !words.is_empty())?;
        Some(Self { in_common: Box::new(overlap_beyond(&words, "")), prompt, words })
    }

    /// `hit` is what a search says of the text.
    pub(super) fn is_in(&self, text: &str, hit: Option<&Hit>) -> bool {
        let (words, share) = (self.in_common)(text);
        let (is_rare, nearness) = hit.map_or((true, 0.0), |it| (it.has_rare_word, it.nearness));
        let is_much_of_the_text = || {
            share >= 1.0 / FEW_WORDS && overlap_beyond(&topic_of(text), "")(&self.words).1 >= 0.25
        };
        match words {
            _ if share >= 0.5 || nearness >= VERY_NEAR => true,
            0 => false,
            _ if nearness >= NEAR => true,
            1 => is_rare && (share >= 0.25 || is_much_of_the_text()),
            _ => share >= 0.25 || is_much_of_the_text(),
        }
    }
}
