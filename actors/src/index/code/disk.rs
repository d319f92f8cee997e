//! A workspace's index on disk: a tantivy index with one document for each version of a file.
//!
//! It holds no path. A document has a [`Key`], and counts only while a file on disk has that key.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use annal_events::Hash;
use tantivy::directory::Directory;
use tantivy::indexer::LogMergePolicy;
use tantivy::postings::Postings;
use tantivy::schema::{self, FAST, INDEXED, IndexRecordOption, TextFieldIndexing, TextOptions};
use tantivy::{DocSet, Index, IndexWriter, SegmentReader, TERMINATED, TantivyDocument, Term};

use super::document::{Document, Facts, Field};
use super::parallel;
use super::role::Role;
use super::terms::Vocabulary;
use crate::{Error, ErrorCode, Result};

/// Of all that decides a document: terms, shapes, roles, and how a file is read and masked.
const VERSION: u32 = 1;
const FOLDER: &str = "code";
/// How many digits of the hash of a workspace's path name its index.
const DIGITS: usize = 32;
/// For each of tantivy's threads. It is the least that tantivy takes.
const WRITER_MEMORY: usize = 15_000_000;
/// Segments stay about this small, since one is rewritten whenever a file in it goes.
const SEGMENT_FILES: usize = 1000;

const TERMS: schema::Field = schema::Field::from_field_id(0);
const KEY: schema::Field = schema::Field::from_field_id(1);
const COLUMNS: [&str; 4] = ["key", "path", "role", "words"];

/// The hash of a file's path and content.
pub(super) type Key = u64;

fn schema() -> schema::Schema {
    let mut schema = schema::Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_index_option(IndexRecordOption::WithFreqs)
        .set_fieldnorms(false);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
    schema.add_u64_field(COLUMNS[0], FAST | INDEXED);
    for name in &COLUMNS[1..] {
        schema.add_u64_field(name, FAST);
    }
    schema.build()
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("the code index failed: {error}"))
}

fn prefix(field: Field) -> char {
    char::from(b'0' + field as u8)
}

pub(super) fn folder(store: &Path, root: &Path) -> PathBuf {
    let hash = Hash::of(root.as_os_str().as_encoded_bytes());
    store.join(FOLDER).join(format!("{hash:.DIGITS$}.{VERSION}"))
}

/// Removes the indexes of every workspace and release. A store may share its folder, so it removes
/// nothing else. The empty lock files stay, since one may be held.
pub(super) fn remove_all(store: &Path) -> io::Result<()> {
    let folder = store.join(FOLDER);
    if !folder.is_dir() {
        return Ok(());
    }
    for entry in folder.read_dir()? {
        let name = entry?.file_name();
        let is_ours =
            name.to_str().and_then(|name| name.split_once('.')).is_some_and(|(hash, it)| {
                let is_hash = hash.len() == DIGITS && hash.bytes().all(|it| it.is_ascii_hexdigit());
                is_hash && it.parse::<u32>().is_ok()
            });
        if is_ours {
            std::fs::remove_dir_all(folder.join(name))?;
        }
    }
    Ok(())
}

/// The right to change an index.
pub(super) struct Lock {
    _file: File,
}

impl Lock {
    pub(super) fn take(folder: &Path, patience: Duration) -> Result<Self> {
        let mut private = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(folder)?;
        let file = File::options().append(true).create(true).open(folder.with_extension("lock"))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self { _file: file }),
                Err(TryLockError::WouldBlock) if started.elapsed() < patience => {
                    std::thread::sleep(Duration::from_millis(5))
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(failed("another process is writing it"));
                }
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }
}

pub(super) struct Row {
    pub key: Key,
    /// The hash of its path.
    pub path: u64,
    pub facts: Facts,
}

/// One commit of the index.
#[derive(Default)]
pub(super) struct Snapshot {
    /// Each with the number of its first row.
    segments: Vec<(SegmentReader, usize)>,
    /// `None` where a document was deleted.
    pub rows: Vec<Option<Row>>,
}

impl Snapshot {
    /// `None` if it is missing or damaged.
    pub(super) fn open(folder: &Path) -> Option<Self> {
        // A writer may delete a merged segment between our reading the list and opening the file.
        let attempts = (0..2).filter(|_| folder.join("meta.json").exists());
        attempts.map(|_| annal_events::catch_panic(|| Self::try_open(folder))).find_map(|attempt| {
            attempt.inspect_err(|error: &Error| tracing::info!(%error, "no usable code index")).ok()
        })
    }

    fn try_open(folder: &Path) -> Result<Self> {
        let index = Index::open_in_dir(folder).map_err(failed)?;
        let (meta, directory) = (index.load_metas().map_err(failed)?, index.directory());
        if index.schema() != schema() {
            return Err(failed("it has other fields"));
        }
        // Reads trust the files, so a flipped bit would lose matches without a sign.
        for file in meta.list_segment_files() {
            let exists = directory.exists(&file).map_err(failed)?;
            if exists && !directory.validate_checksum(&file).map_err(failed)? {
                return Err(failed("a checksum does not match"));
            }
        }
        let mut snapshot = Self::default();
        for segment in meta.segments {
            snapshot.add(SegmentReader::open(&index.segment(segment)).map_err(failed)?)?;
        }
        Ok(snapshot)
    }

    fn add(&mut self, reader: SegmentReader) -> Result<()> {
        let column = |name| reader.fast_fields().u64(name).map(|it| it.values).map_err(failed);
        let [keys, paths, roles, words] = COLUMNS.map(column);
        let (keys, paths, roles, words) = (keys?, paths?, roles?, words?);
        if keys.num_vals() != reader.max_doc() {
            return Err(failed("a segment has another size"));
        }
        let row = |document| {
            let role = *Role::ALL.get(roles.get_val(document) as usize)?;
            (!reader.is_deleted(document)).then(|| Row {
                key: keys.get_val(document),
                path: paths.get_val(document),
                facts: Facts { role, words: words.get_val(document) as u32 },
            })
        };
        let first = self.rows.len();
        self.rows.extend((0..reader.max_doc()).map(row));
        self.segments.push((reader, first));
        Ok(())
    }

    /// Calls `each` with every row that has the term in the field, and with its level there.
    pub(super) fn postings(
        &self,
        field: Field,
        term: &str,
        mut each: impl FnMut(usize, u8),
    ) -> Result<()> {
        let term = Term::from_field_text(TERMS, &format!("{}{term}", prefix(field)));
        for (reader, first) in &self.segments {
            let terms = reader.inverted_index(TERMS).map_err(failed)?;
            let postings = terms.read_postings(&term, IndexRecordOption::WithFreqs);
            let Some(mut postings) = postings.map_err(failed)? else { continue };
            while postings.doc() != TERMINATED {
                each(first + postings.doc() as usize, postings.term_freq() as u8);
                postings.advance();
            }
        }
        Ok(())
    }
}

pub(super) struct Writer(IndexWriter);

impl Writer {
    /// With `afresh`, whatever is in the folder goes first.
    pub(super) fn open(folder: &Path, _: &Lock, afresh: bool) -> Result<Self> {
        let index = if afresh {
            std::fs::remove_dir_all(folder)?;
            std::fs::create_dir(folder)?;
            Index::create_in_dir(folder, schema())
        } else {
            Index::open_in_dir(folder)
        };
        let threads = parallel::threads().div_ceil(2);
        let writer = index
            .and_then(|index| index.writer_with_num_threads(threads, threads * WRITER_MEMORY))
            .map_err(failed)?;
        let mut policy = LogMergePolicy::default();
        policy.set_max_docs_before_merge(SEGMENT_FILES);
        policy.set_del_docs_ratio_before_merge(0.5);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self(writer))
    }

    pub(super) fn add(
        &self,
        row: &Row,
        document: &Document,
        vocabulary: &Vocabulary,
    ) -> Result<()> {
        let mut terms = String::new();
        for &(term, field, level) in &document.levels {
            for _ in 0..level {
                terms.push(prefix(field));
                terms.push_str(vocabulary.text(term));
                terms.push(' ');
            }
        }
        let mut stored = TantivyDocument::with_capacity(terms.len() + 64);
        stored.add_text(TERMS, terms);
        let values = [row.key, row.path, row.facts.role as u64, row.facts.words.into()];
        for (field, value) in (1..).zip(values) {
            stored.add_u64(schema::Field::from_field_id(field), value);
        }
        self.0.add_document(stored).map(drop).map_err(failed)
    }

    /// A deleted document's terms stay in its segment's files. `purge` rewrites those segments.
    pub(super) fn commit(mut self, deleted: &[Key], purge: bool) -> Result<()> {
        for &key in deleted {
            self.0.delete_term(Term::from_field_u64(KEY, key));
        }
        self.0.commit().map_err(failed)?;
        let index = self.0.index().clone();
        self.0.wait_merging_threads().map_err(failed)?;
        if purge {
            let mut writer: IndexWriter =
                index.writer_with_num_threads(1, WRITER_MEMORY).map_err(failed)?;
            writer.set_merge_policy(Box::new(tantivy::indexer::NoMergePolicy));
            let segments = index.searchable_segment_metas().map_err(failed)?;
            let ids: Vec<_> =
                segments.into_iter().filter(|it| it.has_deletes()).map(|it| it.id()).collect();
            for id in ids {
                writer.merge(&[id]).wait().map_err(failed)?;
            }
            writer.garbage_collect_files().wait().map_err(failed)?;
        }
        Ok(())
    }
}
