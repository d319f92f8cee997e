//! The tantivy index of a corpus: opening it, reading its postings, and bringing it up to date.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use annal_events::{EventId, Hash, Store, catch_panic};
use tantivy::columnar::ColumnValues;
use tantivy::postings::Postings;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{DocSet, IndexMeta, IndexWriter, SegmentReader, TERMINATED, TantivyDocument, Term};

use super::catalog::Row;
use super::document::{Document, EVERYTHING};
use super::{Corpus, Facts, Item, directory, end_of};
use crate::{Error, ErrorCode, Hint, Result};

/// Of the fields and the analysis. It is in the folder's name, so releases never share an index.
const VERSION: u32 = 5;

const TERMS: Field = Field::from_field_id(0);
const SUBJECT: Field = Field::from_field_id(1);

/// The columns after the subject's. That of the passage has `has_question` as its lowest bit.
const LENGTH: usize = 1;
const PASSAGE: usize = 2;
const VECTOR: usize = 3;
const FIRST_FACT: usize = 4;

fn column_names() -> impl Iterator<Item = String> {
    (0..FIRST_FACT + Facts::FIELDS).map(|index| format!("n{index}"))
}

fn schema() -> Schema {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_index_option(IndexRecordOption::WithFreqs)
        .set_fieldnorms(false);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
    for (index, name) in column_names().enumerate() {
        match index {
            0 => schema.add_u64_field(&name, FAST | INDEXED),
            _ => schema.add_u64_field(&name, FAST),
        };
    }
    schema.build()
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Io, format!("the search index failed: {error}"))
        .suggest(Hint::RebuildSearch)
}

fn folder(store: &Store, corpus: &Corpus) -> PathBuf {
    store.dir().join("search").join(format!("{}.{VERSION}", corpus.name))
}

/// The index of another release may hold the terms of what has since been erased.
fn remove_every_version(store: &Store, corpus: &Corpus) -> std::io::Result<()> {
    let indexes = store.dir().join("search");
    fs_err::create_dir_all(&indexes)?;
    for entry in fs_err::read_dir(&indexes)? {
        let path = entry?.path();
        let version = path.extension().and_then(|it| it.to_str()?.parse::<u32>().ok());
        if version.is_some() && path.file_stem().is_some_and(|name| name == corpus.name) {
            fs_err::remove_dir_all(path)?;
        }
    }
    Ok(())
}

/// A document's place: its segment, and its number there.
pub(super) type Address = (u32, u32);

struct Segment {
    reader: SegmentReader,
    /// Every document has one value in each.
    columns: Vec<Arc<dyn ColumnValues>>,
    /// The facts of its first document, and those of their fields that differ in others.
    usual: Facts,
    varying: Vec<usize>,
}

/// One commit of the index.
pub(super) struct Disk {
    /// The position in the log up to which it has every change.
    pub position: u64,
    index: tantivy::Index,
    segments: Vec<Segment>,
    /// By prefix.
    rows: Mutex<HashMap<String, Arc<[Row]>>>,
}

impl Disk {
    /// `None` if it is missing, damaged, or not of this log.
    pub(super) fn open(store: &Store, corpus: &Corpus) -> Option<Self> {
        let folder = folder(store, corpus);
        // A writer may delete a merged segment between our reading the list and opening the file.
        let mut attempts = (0..2)
            .filter(|_| !store.is_temporary() && folder.exists())
            .map(|_| catch_panic(|| Self::try_open(store, &folder)));
        attempts.find_map(|attempt| {
            attempt.inspect_err(|error| tracing::info!(%error, "no usable search index")).ok()
        })
    }

    fn try_open(store: &Store, folder: &std::path::Path) -> Result<Self> {
        let index = directory::open(folder).and_then(tantivy::Index::open).map_err(failed)?;
        let meta = index.load_metas().map_err(failed)?;
        let (position, hash): (u64, Hash) =
            serde_json::from_str(meta.payload.as_deref().unwrap_or_default()).map_err(failed)?;
        if store.read(|views| views.log().head_at(position))?.is_none_or(|head| head.hash != hash)
            || index.schema() != schema()
        {
            return Err(failed("it belongs to another log"));
        }
        // Reads trust the files, so a flipped bit would lose matches without a sign.
        if !index.validate_checksum().map_err(failed)?.is_empty() {
            return Err(failed("a checksum does not match"));
        }
        Self::of(index, meta, position)
    }

    fn of(index: tantivy::Index, meta: IndexMeta, position: u64) -> Result<Self> {
        let open = |meta| -> tantivy::Result<_> {
            let reader = SegmentReader::open(&index.segment(meta))?;
            let columns: Vec<_> = column_names()
                .map(|name| Ok(reader.fast_fields().u64(&name)?.values))
                .collect::<tantivy::Result<_>>()?;
            let field = |index: usize| &columns[FIRST_FACT + index];
            let usual = Facts {
                fields: std::array::from_fn(|index| field(index).get_val(0)),
                ..Facts::default()
            };
            let varying = (0..Facts::FIELDS)
                .filter(|&index| index != Facts::SOURCE)
                .filter(|&index| field(index).min_value() != field(index).max_value())
                .collect();
            Ok(Segment { reader, columns, usual, varying })
        };
        let segments =
            meta.segments.into_iter().map(open).collect::<tantivy::Result<_>>().map_err(failed)?;
        Ok(Self { position, index, segments, rows: Mutex::default() })
    }

    fn column(&self, (segment, document): Address, column: usize) -> u64 {
        self.segments[segment as usize].columns[column].get_val(document)
    }

    pub(super) fn time(&self, address: Address) -> u64 {
        self.column(address, FIRST_FACT + Facts::TIME)
    }

    pub(super) fn vector(&self, address: Address) -> u64 {
        self.column(address, VECTOR)
    }

    /// Its `unread` fields may be anything.
    pub(super) fn facts(&self, row: &Row, unread: &[usize]) -> Facts {
        let Segment { usual, varying, .. } = &self.segments[row.address.0 as usize];
        let mut facts = Facts { subject: row.subject, ..*usual };
        facts.fields[Facts::SOURCE] = row.source;
        for &index in varying.iter().filter(|index| !unread.contains(index)) {
            facts.fields[index] = self.column(row.address, FIRST_FACT + index);
        }
        facts
    }

    /// Calls `each` with every document that has the term, and how often, in the order of their addresses.
    pub(super) fn postings(
        &self,
        prefix: &str,
        term: &str,
        mut each: impl FnMut(Address, u32),
    ) -> Result<()> {
        let term = Term::from_field_text(TERMS, &format!("{prefix}{term}"));
        for (number, Segment { reader, .. }) in (0..).zip(&self.segments) {
            let terms = reader.inverted_index(TERMS).map_err(failed)?;
            let postings = terms.read_postings(&term, IndexRecordOption::WithFreqs);
            let Some(mut postings) = postings.map_err(failed)? else {
                continue;
            };
            while postings.doc() != TERMINATED {
                if !reader.is_deleted(postings.doc()) {
                    each((number, postings.doc()), postings.term_freq());
                }
                postings.advance();
            }
        }
        Ok(())
    }

    /// About how many documents have the term. It reads no posting, and so counts deleted ones.
    pub(super) fn frequency(&self, prefix: &str, term: &str) -> Result<usize> {
        let term = Term::from_field_text(TERMS, &format!("{prefix}{term}"));
        let count = |it: &Segment| {
            Ok(it.reader.inverted_index(TERMS).map_err(failed)?.doc_freq(&term)? as usize)
        };
        self.segments.iter().map(count).sum()
    }

    /// The first `limit` terms of each segment that start so.
    pub(super) fn completions(
        &self,
        prefix: &str,
        start: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        let (first, mut found) = (format!("{prefix}{start}"), Vec::new());
        let end = [first.as_bytes(), &[u8::MAX]].concat();
        for Segment { reader, .. } in &self.segments {
            let index = reader.inverted_index(TERMS).map_err(failed)?;
            let mut terms = index.terms().range().ge(&first).lt(&end).into_stream()?;
            let next = || Some(String::from_utf8_lossy(&terms.next()?.0[prefix.len()..]).into());
            found.extend(std::iter::from_fn(next).take(limit));
        }
        Ok(found)
    }

    /// Every document under a prefix, in the order of their addresses.
    pub(super) fn rows(&self, prefix: &str) -> Result<Arc<[Row]>> {
        let mut known = self.rows.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(rows) = known.get(prefix) {
            return Ok(rows.clone());
        }
        let mut rows = Vec::new();
        self.postings(prefix, EVERYTHING, |address, _| {
            let passage = self.column(address, PASSAGE);
            rows.push(Row {
                address,
                subject: EventId::from_bits(self.column(address, 0)),
                source: self.column(address, FIRST_FACT + Facts::SOURCE),
                passage: (passage >> 1) as u32,
                length: self.column(address, LENGTH) as u32,
                has_question: passage & 1 == 1,
            });
        })?;
        Ok(known.entry(prefix.into()).or_insert(rows.into()).clone())
    }
}

fn stored(document: Document) -> TantivyDocument {
    let Document { prefix, facts, terms, length, vector, .. } = document;
    let passage = u64::from(document.passage) << 1 | u64::from(document.has_question);
    let mut stored = TantivyDocument::new();
    stored.add_text(
        TERMS,
        terms.split(' ').flat_map(|term| [&prefix, term, " "]).collect::<String>(),
    );
    for (field, value) in (1..).zip(
        [facts.subject.to_bits(), length.into(), passage, vector].into_iter().chain(facts.fields),
    ) {
        stored.add_u64(Field::from_field_id(field), value);
    }
    stored
}

/// Folds every change into the index, which is made anew if it is unusable or `afresh` is set.
/// Gives `None` if another process is still at it after `timeout`.
pub(super) fn catch_up(
    store: &Store,
    corpus: &Corpus,
    timeout: Duration,
    afresh: bool,
) -> Result<Option<Disk>> {
    let Some(_alone) = store.lock(&format!("search-{}", corpus.name), timeout)? else {
        return Ok(None);
    };
    let (index, mut after) = match Disk::open(store, corpus).filter(|_| !afresh) {
        Some(disk)
            if store
                .read(|views| (corpus.changes)(views, end_of(disk.position), 1))?
                .is_empty() =>
        {
            return Ok(Some(disk));
        }
        Some(disk) => (disk.index, end_of(disk.position)),
        None => {
            let folder = folder(store, corpus);
            if afresh {
                remove_every_version(store, corpus)?;
            } else if folder.exists() {
                fs_err::remove_dir_all(&folder)?;
            }
            fs_err::create_dir_all(&folder)?;
            let create = |files| tantivy::Index::builder().schema(schema()).open_or_create(files);
            (directory::open(&folder).and_then(create).map_err(failed)?, EventId::default())
        }
    };
    let mut writer: IndexWriter = index.writer_with_num_threads(1, 64 << 20).map_err(failed)?;
    const PAGE: usize = 2048;
    let head = loop {
        let reached = store.read(|views| -> Result<_> {
            let changes = (corpus.changes)(views, after, PAGE)?;
            for &(event, subject) in &changes {
                // A subject that is only now being created cannot be in the index yet.
                if event != subject {
                    writer.delete_term(Term::from_field_u64(SUBJECT, subject.to_bits()));
                }
                for document in (corpus.item)(views, subject)?.iter().flat_map(Item::documents) {
                    writer.add_document(stored(document)).map_err(failed)?;
                }
                after = event;
            }
            Ok((changes.len() < PAGE).then_some(views.log().head()?))
        })?;
        if let Some(head) = reached {
            break head;
        }
    };
    let mut commit = writer.prepare_commit().map_err(failed)?;
    commit.set_payload(&serde_json::json!([head.position, head.hash]).to_string());
    commit.commit().map_err(failed)?;
    writer.wait_merging_threads().map_err(failed)?;
    // Each file was either checked when the index was opened, or has just been written.
    let meta = index.load_metas().map_err(failed)?;
    Disk::of(index, meta, head.position).map(Some)
}
