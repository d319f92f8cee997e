//! Following the files. Every search lists them, and reads those that the index does not have as
//! they are now.
//!
//! What it reads, it matches against the question there and then. So no answer depends on writing
//! the index: the store may be read-only, or another process may be writing. A few edited files are
//! not even worth a commit, and are read again by each search until there are enough of them.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::disk::{self, Key, Lock, Row, Snapshot, Writer};
use super::document::{Analyzer, Facts, Field};
use super::stamps::{self, Content, digest};
use super::terms::{TermId, Vocabulary};
use super::{Progress, parallel};
use crate::Result;
use crate::workspace::source::{self, Source};
use crate::workspace::{Site, walk};

/// Reading this many files, or bytes, takes about as long as a commit.
const COMMIT_FILES: usize = 32;
const COMMIT_BYTES: u64 = 256 << 10;

pub(super) struct File {
    pub path: String,
    size: u64,
    /// The digest of its path and its stamp, unless it is too fresh.
    stamp: Option<u64>,
    /// `None` until it is known.
    content: Option<Content>,
    /// Only a text file that can be searched has them.
    pub facts: Option<Facts>,
}

/// A term in a file.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub file: u32,
    pub field: Field,
    pub level: u8,
}

/// A workspace's files as they are now, ready for one question.
pub(super) struct Corpus {
    pub files: Vec<File>,
    snapshot: Snapshot,
    /// For each of the snapshot's rows, the file that it is of.
    file_of_row: Vec<Option<u32>>,
    /// For each of the question's terms, its hits in the files that the snapshot lacks.
    read_hits: Vec<Vec<Hit>>,
    /// Why what was read could not be saved.
    pub unsaved: Option<crate::Error>,
}

pub(super) struct Follow<'a> {
    pub site: &'a Site,
    pub store: &'a Path,
    pub terms: &'a [&'a str],
    /// How long to wait for another writer.
    pub patience: Duration,
    /// After this time it starts on no further file.
    pub deadline: Option<Instant>,
    pub progress: Option<Progress<'a>>,
}

/// What reading a file gave.
struct Read {
    content: Content,
    /// If the snapshot lacks it: its facts, and its levels of the question's terms.
    new: Option<(Facts, Vec<(TermId, Field, u8)>)>,
}

impl Follow<'_> {
    pub(super) fn run(&self) -> Result<Corpus> {
        let listed = walk::files(self.site, self.store)?.files;
        let folder = disk::folder(self.store, &self.site.root);
        let lock = Lock::take(&folder, self.patience);
        let (known, snapshot) = (stamps::load(&folder), Snapshot::open(&folder));
        let afresh = snapshot.is_none();
        let snapshot = snapshot.unwrap_or_default();
        let rows = snapshot.rows.iter().enumerate();
        let row_of: HashMap<Key, usize> =
            rows.filter_map(|(index, row)| Some((row.as_ref()?.key, index))).collect();

        let is_ready =
            |it: &Content| !matches!(it, Content::Text(key) if !row_of.contains_key(key));
        let files = listed.into_iter().map(|file| {
            let stamp = file.stamp.map(|stamp| digest((&file.path, stamp)));
            let content = stamp.and_then(|stamp| known.get(&stamp).copied()).filter(is_ready);
            File { path: file.path, size: file.size, stamp, content, facts: None }
        });
        let mut corpus = Corpus {
            files: files.collect(),
            file_of_row: vec![None; snapshot.rows.len()],
            snapshot,
            read_hits: vec![Vec::new(); self.terms.len()],
            unsaved: None,
        };
        let unread: Vec<_> =
            (0..corpus.files.len()).filter(|&at| corpus.files[at].content.is_none()).collect();
        let bytes: u64 = unread.iter().map(|&at| corpus.files[at].size).sum();
        let open = || Writer::open(&folder, lock.as_ref().map_err(Clone::clone)?, afresh);
        let writer = (afresh || unread.len() > COMMIT_FILES || bytes > COMMIT_BYTES).then(open);
        let added = self.read(&mut corpus, &unread, &row_of, writer.iter().flatten().next());
        corpus.link(&row_of);

        let save = || -> Result<()> {
            let (outdated, purge) = corpus.outdated();
            if purge || added > 0 && writer.is_some() {
                writer.unwrap_or_else(open)?.commit(&outdated, purge)?;
            }
            let stamps = || corpus.files.iter().filter_map(|file| file.stamp.zip(file.content));
            if lock.is_ok() && (afresh || stamps().any(|(it, _)| !known.contains_key(&it))) {
                stamps::save(&folder, stamps())?;
            }
            Ok(())
        };
        corpus.unsaved = save().err();
        Ok(corpus)
    }

    /// Gives the number of files that the snapshot lacked.
    fn read(
        &self,
        corpus: &mut Corpus,
        unread: &[usize],
        row_of: &HashMap<Key, usize>,
        writer: Option<&Writer>,
    ) -> usize {
        let (total, started) = (corpus.files.len(), AtomicUsize::new(0));
        let analyzer = || Analyzer::new(Vocabulary::new(self.terms.iter().copied()));
        let reads = parallel::map(unread, analyzer, |analyzer, &at| {
            // However late it is, a few edits are seen, and a large tree advances.
            let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if is_late && started.load(Ordering::Relaxed) >= COMMIT_FILES {
                return None;
            }
            let done = started.fetch_add(1, Ordering::Relaxed) + 1;
            let read = self.read_one(&corpus.files[at].path, analyzer, row_of, writer);
            self.progress.inspect(|progress| progress(total - unread.len() + done, total));
            Some(read)
        });
        let mut added = 0;
        for (&at, read) in unread.iter().zip(reads) {
            let file = &mut corpus.files[at];
            match read {
                None => {}
                // It may be readable next time, though its stamp is the same.
                Some(Err(error)) => {
                    tracing::debug!(%error, file.path, "a file is left out of the code index");
                    file.stamp = None;
                    file.content = Some(Content::Other);
                }
                Some(Ok(Read { content, new })) => {
                    file.content = Some(content);
                    let Some((facts, levels)) = new else { continue };
                    file.facts = Some(facts);
                    added += 1;
                    for (term, field, level) in levels {
                        corpus.read_hits[term as usize].push(Hit { file: at as u32, field, level });
                    }
                }
            }
        }
        added
    }

    fn read_one(
        &self,
        path: &str,
        analyzer: &mut Analyzer,
        row_of: &HashMap<Key, usize>,
        writer: Option<&Writer>,
    ) -> std::io::Result<Read> {
        let (text, content) = match source::read(&self.site.root, path)? {
            Source::Text { text, content } => (text, content),
            Source::TooLarge => return Ok(Read { content: Content::TooLarge, new: None }),
            Source::Binary | Source::Secret => {
                return Ok(Read { content: Content::Other, new: None });
            }
        };
        let key = digest((path, content.as_bytes()));
        let new = (!row_of.contains_key(&key)).then(|| {
            let document = analyzer.document(path, &text);
            let row = Row { key, path: digest(path), facts: document.facts };
            // A writer that fails here also fails to commit, which is reported.
            let _ = writer.map(|writer| writer.add(&row, &document, &analyzer.vocabulary));
            let asked = document.levels.iter().filter(|it| (it.0 as usize) < self.terms.len());
            (document.facts, asked.copied().collect())
        });
        Ok(Read { content: Content::Text(key), new })
    }
}

impl Corpus {
    fn link(&mut self, row_of: &HashMap<Key, usize>) {
        for (file, at) in self.files.iter_mut().zip(0..) {
            if let Some(Content::Text(key)) = file.content
                && let Some(&row) = row_of.get(&key)
            {
                self.file_of_row[row] = Some(at);
                file.facts = self.snapshot.rows[row].as_ref().map(|row| row.facts);
            }
        }
    }

    /// The documents of no file, and whether any is of a path that is now deleted, ignored or
    /// secret. Those must leave no trace.
    fn outdated(&self) -> (Vec<Key>, bool) {
        let rows = self.snapshot.rows.iter().zip(&self.file_of_row);
        let mut outdated: Vec<_> =
            rows.filter_map(|(row, file)| row.as_ref().filter(|_| file.is_none())).collect();
        if outdated.is_empty() {
            return (Vec::new(), false);
        }
        let paths = |wanted: fn(&File) -> bool| -> HashSet<u64> {
            self.files.iter().filter(|file| wanted(file)).map(|file| digest(&file.path)).collect()
        };
        let (pending, live) =
            (paths(|file| file.content.is_none()), paths(|it| it.facts.is_some()));
        outdated.retain(|row| !pending.contains(&row.path));
        let purge = outdated.iter().any(|row| !live.contains(&row.path));
        (outdated.iter().map(|row| row.key).collect(), purge)
    }

    /// `term` is the question's term with this number.
    pub(super) fn hits(&self, number: usize, term: &str) -> Result<Vec<Hit>> {
        let mut hits = self.read_hits[number].clone();
        for field in Field::ALL {
            self.snapshot.postings(field, term, |row, level| {
                let file = self.file_of_row.get(row).copied().flatten();
                hits.extend(file.map(|file| Hit { file, field, level }));
            })?;
        }
        Ok(hits)
    }

    pub(super) fn indexed(&self) -> usize {
        self.files.iter().filter(|file| file.facts.is_some()).count()
    }

    pub(super) fn pending(&self) -> usize {
        self.files.iter().filter(|file| file.content.is_none()).count()
    }

    pub(super) fn too_large(&self) -> usize {
        self.files.iter().filter(|file| file.content == Some(Content::TooLarge)).count()
    }
}
