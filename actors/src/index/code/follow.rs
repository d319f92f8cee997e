//! Following the files. Every search lists them, and reads those that the index does not have as
//! they are now.
//!
//! What it reads, it matches against the question there and then. So no answer depends on writing
//! the index: the store may be read-only, or another process may be writing. A few edited files are
//! not even worth a segment, and are read again by each search until there are enough of them.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::disk::{self, Fate, Lock, Snapshot, Writer};
use super::document::{Analyzer, Facts, Field, Levels};
use super::segment::Row;
use super::stamps::{self, Content};
use super::terms::{Term, Vocabulary, digest};
use super::{Progress, parallel};
use crate::Result;
use crate::workspace::source::{self, Source};
use crate::workspace::{Site, walk};

/// So few files, with so few bytes, are quick to read again.
const FEW_FILES: usize = 32;
const FEW_BYTES: u64 = 128 << 10;

/// The number of the snapshot's row that has a key, and its facts.
type Rows = HashMap<u64, (usize, Facts)>;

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
    pub unsaved: Option<io::Error>,
}

#[derive(Clone, Copy)]
pub(super) struct Follow<'a> {
    pub site: &'a Site,
    pub store: &'a Path,
    /// The question's.
    pub terms: &'a [Term],
    /// The index is known to be damaged, and is replaced.
    pub afresh: bool,
    /// How long to wait for another writer.
    pub timeout: Duration,
    /// After this time it starts on no further file.
    pub deadline: Option<Instant>,
    pub progress: Option<Progress<'a>>,
}

/// What reading a file gave.
struct Read {
    content: Content,
    /// If the snapshot lacks it: its facts, and its levels of the question's terms.
    new: Option<(Facts, Levels)>,
}

impl Follow<'_> {
    pub(super) fn run(&self) -> Result<Corpus> {
        let listed = walk::files(self.site, self.store)?.files;
        let folder = disk::folder(self.store, &self.site.root);
        let lock = Lock::take(&folder, self.timeout);
        let snapshot = if self.afresh { Snapshot::default() } else { Snapshot::open(&folder) };
        let writer = lock.and_then(|lock| Writer::new(&folder, lock, &snapshot, stamps::FILE));
        let known = stamps::load(&folder);
        let row_of: Rows =
            snapshot.rows().enumerate().map(|(at, row)| (row.key, (at, row.facts))).collect();

        let is_ready =
            |it: &Content| !matches!(it, Content::Text(key) if !row_of.contains_key(key));
        let files = listed.into_iter().map(|file| {
            let stamp = file.stamp.map(|stamp| digest((&file.path, stamp)));
            let content = stamp.and_then(|stamp| known.get(&stamp).copied()).filter(is_ready);
            File { path: file.path, size: file.size, stamp, content, facts: None }
        });
        let mut corpus = Corpus {
            files: files.collect(),
            file_of_row: vec![None; snapshot.rows().count()],
            snapshot,
            read_hits: vec![Vec::new(); self.terms.len()],
            unsaved: None,
        };
        let unread: Vec<_> =
            (0..corpus.files.len()).filter(|&at| corpus.files[at].content.is_none()).collect();
        let bytes: u64 = unread.iter().map(|&at| corpus.files[at].size).sum();
        let is_worth_saving = row_of.is_empty() || unread.len() > FEW_FILES || bytes > FEW_BYTES;
        self.read(&mut corpus, &unread, &row_of, writer.as_ref().ok().filter(|_| is_worth_saving));
        corpus.link(&row_of);

        let saved = writer.and_then(|mut writer| {
            writer.finish(&corpus.snapshot, &corpus.fates())?;
            let stamps = || corpus.files.iter().filter_map(|file| file.stamp.zip(file.content));
            let has_news = stamps().any(|(stamp, content)| known.get(&stamp) != Some(&content));
            if has_news { stamps::save(&folder, stamps()) } else { Ok(()) }
        });
        corpus.unsaved = saved.err();
        Ok(corpus)
    }

    fn read(&self, corpus: &mut Corpus, unread: &[usize], row_of: &Rows, writer: Option<&Writer>) {
        let (total, started) = (corpus.files.len(), AtomicUsize::new(0));
        let analyzer = || Analyzer::new(Vocabulary::new(self.terms));
        let reads = parallel::map(unread, analyzer, |analyzer, &at| {
            // However late it is, a few edits are seen, and a large tree advances.
            let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if is_late && started.load(Ordering::Relaxed) >= FEW_FILES {
                return None;
            }
            let done = started.fetch_add(1, Ordering::Relaxed) + 1;
            let read = self.read_one(&corpus.files[at].path, analyzer, row_of, writer);
            self.progress.inspect(|progress| progress(total - unread.len() + done, total));
            Some(read)
        });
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
                    for (term, field, level) in levels {
                        corpus.read_hits[term as usize].push(Hit { file: at as u32, field, level });
                    }
                }
            }
        }
    }

    fn read_one(
        &self,
        path: &str,
        analyzer: &mut Analyzer,
        row_of: &Rows,
        writer: Option<&Writer>,
    ) -> io::Result<Read> {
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
            if let Some(writer) = writer {
                let terms = analyzer.vocabulary.all();
                let levels = document.levels.iter().map(|it| (terms[it.0 as usize], it.1, it.2));
                writer.add(Row { key, path: digest(path), facts: document.facts }, levels);
            }
            let asked = document.levels.iter().filter(|it| (it.0 as usize) < self.terms.len());
            (document.facts, asked.copied().collect())
        });
        Ok(Read { content: Content::Text(key), new })
    }
}

impl Corpus {
    fn link(&mut self, row_of: &Rows) {
        for (file, at) in self.files.iter_mut().zip(0..) {
            if let Some(Content::Text(key)) = file.content
                && let Some(&(row, facts)) = row_of.get(&key)
            {
                self.file_of_row[row] = Some(at);
                file.facts = Some(facts);
            }
        }
    }

    /// For each of the snapshot's rows.
    fn fates(&self) -> Vec<Fate> {
        if self.file_of_row.iter().all(Option::is_some) {
            return vec![Fate::Current; self.file_of_row.len()];
        }
        let paths = |wanted: fn(&File) -> bool| -> HashSet<u64> {
            self.files.iter().filter(|file| wanted(file)).map(|file| digest(&file.path)).collect()
        };
        let (pending, text) = (paths(|it| it.content.is_none()), paths(|it| it.facts.is_some()));
        let fate = |(row, file): (&Row, &Option<u32>)| match file {
            None if text.contains(&row.path) => Fate::Edited,
            None if !pending.contains(&row.path) => Fate::Gone,
            _ => Fate::Current,
        };
        self.snapshot.rows().zip(&self.file_of_row).map(fate).collect()
    }

    /// `term` is the question's term with this number. It fails if it meets damage.
    pub(super) fn hits(&self, number: usize, term: Term) -> io::Result<Vec<Hit>> {
        let mut hits = self.read_hits[number].clone();
        self.snapshot.postings(term, |row, posting| {
            let file = self.file_of_row.get(row).copied().flatten();
            hits.extend(file.map(|file| Hit {
                file,
                field: posting.field(),
                level: posting.level(),
            }));
        })?;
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
