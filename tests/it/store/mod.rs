//! The store as a whole: its log, its past, and copies of it.

mod backup;
mod checked;
mod cli;
mod clocks;
mod export;
#[cfg(unix)]
mod kills;
mod log;
mod past;
mod purge;
mod rebuild;
#[cfg(unix)]
mod replaced;
mod salvage;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use annal::{
    AppendEntries, Engine, Hash, LogFilter, LogRecord, Options, Progress, RemoveElement, Role,
};
use redb::{TableDefinition, WriteTransaction};

use crate::fixture::*;

const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");

/// One word, so that it is also a term of the search index.
const MARKER: &str = "zqxmarkerzqx";

async fn open(dir: impl AsRef<Path>) -> Engine {
    Engine::open_with(dir, Options::default().tokenizer(Words)).await.unwrap()
}

async fn plain_store() -> Store {
    Store::with(Options::default().tokenizer(Words)).await
}

async fn head(engine: &Engine) -> (u64, Hash) {
    let stats = engine.stats().await.unwrap();
    (stats.position, stats.hash)
}

async fn records(engine: &Engine, filter: LogFilter) -> Vec<LogRecord> {
    let (mut subscription, mut records) = (engine.subscribe(filter).unwrap(), Vec::new());
    while let Some(record) = subscription.next_committed().await.unwrap() {
        records.push(record);
    }
    records
}

async fn erase(engine: &Engine, id: &str) {
    engine.remove_element(RemoveElement::new(id).erase(true)).await.unwrap();
}

/// Appends five megabytes, so that whatever reads the log needs more than one page.
async fn pad(engine: &Engine) {
    for _ in 0..10 {
        let entry = AppendEntries::new("padding").text(Role::User, &"x".repeat(512 << 10));
        engine.append_entries(entry).await.unwrap();
    }
}

/// Adds so many records, each with one memory.
async fn add_many(engine: &Engine, count: usize) {
    let lines: String = (0..count).map(|n| format!("{{\"content\": \"fact {n}\"}}\n")).collect();
    import(engine, &lines).await;
}

/// Runs `work` at the first report, on another thread, and holds up whoever reports until it ends.
fn midway(work: impl FnOnce() + Send + 'static) -> Progress {
    let work = Mutex::new(Some(work));
    Progress::new(move |_, _| {
        if let Some(work) = work.lock().unwrap().take() {
            std::thread::spawn(work).join().unwrap();
        }
    })
}

/// Changes the file of a store that is closed.
fn tamper(dir: impl AsRef<Path>, change: impl FnOnce(&WriteTransaction)) {
    let database = redb::Database::open(dir.as_ref().join("annal.redb")).unwrap();
    let txn = database.begin_write().unwrap();
    change(&txn);
    txn.commit().unwrap();
}

const PAGE: usize = 4096;

fn file_of(dir: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(dir.as_ref().join("annal.redb")).unwrap()
}

/// Where the file has a text, old copies of its page included.
fn places_of(file: &[u8], text: &str) -> Vec<usize> {
    let finder = regex::bytes::Regex::new(&regex::escape(text)).unwrap();
    let places: Vec<_> = finder.find_iter(file).map(|found| found.start()).collect();
    assert!(!places.is_empty(), "the file lacks {text}");
    places
}

/// Changes a text to another of its length in a closed store's file, as a bad disk would.
fn corrupt(dir: impl AsRef<Path>, from: &str, to: &str) {
    let mut file = file_of(&dir);
    for at in places_of(&file, from) {
        file[at..][..to.len()].copy_from_slice(to.as_bytes());
    }
    write_file(dir, "annal.redb", file);
}

fn zero_pages_with(dir: impl AsRef<Path>, text: &str) {
    let mut file = file_of(&dir);
    places_of(&file, text).into_iter().for_each(|at| file[at / PAGE * PAGE..][..PAGE].fill(0));
    write_file(dir, "annal.redb", file);
}

fn files_in(dir: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// The files that hold the marker, by their paths in `dir`.
fn marked_files(dir: impl AsRef<Path>) -> Vec<String> {
    let marker = regex::bytes::Regex::new(MARKER).unwrap();
    let mut files = files_in(dir.as_ref());
    files.retain(|path| marker.is_match(&std::fs::read(path).unwrap()));
    files.iter().map(|path| path.strip_prefix(&dir).unwrap().display().to_string()).collect()
}

fn drafts_in(dir: impl AsRef<Path>) -> usize {
    let is_draft =
        |path: &&PathBuf| path.file_name().unwrap().to_string_lossy().starts_with(".new-");
    files_in(dir.as_ref()).iter().filter(is_draft).count()
}
