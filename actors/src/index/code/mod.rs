//! Finding the code that answers a question, in the files as they are on disk now.
//!
//! | File | Job |
//! |---|---|
//! | `terms`, `shape`, `role`, `document` | From a file to what the index knows of it |
//! | `segment`, `disk`, `stamps`, `follow` | Keeping the index, and making up for what it lacks |
//! | `question`, `places` | What a question asks for |
//! | `rank`, `lines`, `references`, `passages` | The best files, and the best lines in them |

mod disk;
mod document;
mod follow;
mod lines;
mod parallel;
mod passages;
mod places;
mod question;
mod rank;
mod references;
mod role;
mod segment;
mod shape;
mod stamps;
mod terms;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use annal_events::Hash;
use follow::Follow;
use lines::Matcher;
use question::Question;

use crate::workspace::Site;
use crate::{Error, Result};

/// How long a catch-up waits for another writer.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Is told how many of a workspace's files are done, and how many there are, from several threads.
pub(crate) type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Clone, Default)]
pub(crate) struct CodeQuery<'a> {
    pub text: String,
    /// Files or folders of the tree to keep to. With none, all of it.
    pub under: Vec<String>,
    /// Keeps to passages that have exactly this text.
    pub literal: Option<String>,
    pub without_tests: bool,
    pub max_files: usize,
    /// How long to go on indexing, before answering from what is ready.
    pub deadline: Option<Duration>,
    pub progress: Option<Progress<'a>>,
}

pub(crate) struct CodeMatches {
    /// Best first.
    pub files: Vec<FileMatch>,
    /// How many files were searched.
    pub indexed: usize,
    /// How many the deadline left unread.
    pub pending: usize,
    pub too_large: usize,
}

pub(crate) struct FileMatch {
    pub path: String,
    pub content: Hash,
    /// As it was just read from disk, with likely secrets masked.
    pub text: String,
    /// 1 for the best match by words alone. Stronger evidence gives more.
    pub score: f32,
    /// The strongest first.
    pub reasons: Vec<Reason>,
    /// Best first. None overlaps another.
    pub passages: Vec<Passage>,
}

/// Why a file matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reason {
    /// The question gives its path and a line, as a stack trace does.
    Trace,
    /// The question gives its path or its name.
    Path,
    /// It defines a name in the question.
    Definition,
    /// The question quotes one of its lines.
    Phrase,
    /// It has the literal text.
    Literal,
    /// It has words of the question.
    Words,
    /// The best matches use something that it defines.
    Referenced,
}

/// Lines are numbered from 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Passage {
    pub lines: RangeInclusive<u32>,
    /// The line to keep if the passage must be shortened.
    pub best_line: u32,
    /// Comparable with those of other files for the same question. 0 if nothing in it matches.
    pub score: f32,
    /// The signatures, above the best line, of the definitions around that. The outermost is first.
    pub enclosing: Vec<u32>,
}

/// The code indexes in a store's folder, one for each workspace. Opening one is cheap, so nothing
/// is kept between searches.
#[derive(Clone)]
pub(crate) struct CodeIndex {
    store: PathBuf,
}

impl CodeIndex {
    pub(crate) fn new(store: PathBuf) -> Self {
        Self { store }
    }

    /// Blocks. It never waits for another writer, and answers even if the store cannot be written.
    pub(crate) fn search(&self, site: &Site, query: &CodeQuery) -> Result<CodeMatches> {
        let deadline = query.deadline.and_then(|deadline| Instant::now().checked_add(deadline));
        let question = question(query);
        let follow = Follow {
            site,
            store: &self.store,
            terms: &question.terms,
            afresh: false,
            timeout: Duration::ZERO,
            deadline,
            progress: query.progress,
        };
        let mut corpus = follow.run()?;
        let files = match rank::best_files(site, query, &question, &corpus) {
            Ok(files) => files,
            Err(error) => {
                tracing::info!(%error, "the code index is made again");
                corpus = Follow { afresh: true, ..follow }.run()?;
                rank::best_files(site, query, &question, &corpus)?
            }
        };
        if let Some(error) = &corpus.unsaved {
            tracing::info!(%error, "the next search will read these files again");
        }
        Ok(CodeMatches {
            files,
            indexed: corpus.indexed(),
            pending: corpus.pending(),
            too_large: corpus.too_large(),
        })
    }

    /// Indexes files for so long, or all of them. Returns how many are left, or fails if the index
    /// cannot be written.
    pub(crate) fn catch_up(&self, site: &Site, time: Option<Duration>) -> Result<usize> {
        let follow = Follow {
            site,
            store: &self.store,
            terms: &[],
            afresh: false,
            timeout: LOCK_TIMEOUT,
            deadline: time.map(|time| Instant::now() + time),
            progress: None,
        };
        let corpus = follow.run()?;
        match corpus.unsaved {
            Some(error) => Err(Error::from(error).at("the code index")),
            None => Ok(corpus.pending()),
        }
    }

    /// Removes every workspace's index, and nothing else in the store's folder.
    pub(crate) fn remove_all(store: &Path) -> std::io::Result<()> {
        disk::remove_all(store)
    }
}

fn question(query: &CodeQuery) -> Question {
    Question::new(
        query.literal.as_ref().filter(|_| query.text.trim().is_empty()).unwrap_or(&query.text),
    )
}

/// The best passages of one file, or its main definitions if nothing in it matches.
pub(crate) fn passages(path: &str, text: &str, query: &CodeQuery) -> Vec<Passage> {
    let question = question(query);
    let matcher = Matcher::new(&question, question.weights.clone());
    let mut vocabulary = question.vocabulary();
    let places = places::find(&query.text, [path].into_iter());
    let file = passages::File {
        path,
        text,
        matched: &matcher.lines(path, text, &mut vocabulary),
        named: places.get(&0).map_or(&[], |place| &place.lines),
        query,
    };
    passages::cut(&file, &matcher, &mut vocabulary)
}
