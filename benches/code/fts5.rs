//! The baseline: each text file's path and content in FTS5, with Porter stemming and BM25.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use walkdir::WalkDir;

use crate::Result;

const STOP_WORDS: &str = "a an and are as at be but by for from has have how if in into is it its no not \
    of on or that the this to was were what when which will with";

/// Every file outside `.git`, relative to the tree, in order.
pub fn files(tree: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let entries = WalkDir::new(tree).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(tree)?.to_owned());
        }
    }
    Ok(files)
}

pub struct Fts5(Connection);

impl Fts5 {
    /// In memory, and in one transaction.
    pub fn load(tree: &Path) -> Result<Self> {
        let sqlite = Connection::open_in_memory()?;
        sqlite.execute_batch(
            "CREATE VIRTUAL TABLE files USING fts5(path, body, tokenize = 'porter unicode61'); BEGIN",
        )?;
        for path in files(tree)? {
            let bytes = std::fs::read(tree.join(&path))?;
            if bytes.len() <= 2 << 20 && !bytes[..bytes.len().min(8000)].contains(&0) {
                let row = [path.to_string_lossy(), String::from_utf8_lossy(&bytes)];
                sqlite.prepare_cached("INSERT INTO files VALUES (?, ?)")?.execute(row)?;
            }
        }
        sqlite.execute_batch("COMMIT")?;
        Ok(Self(sqlite))
    }

    pub fn top_ten(&self, question: &str) -> Result<Vec<String>> {
        let words = question.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        let mut words: Vec<_> = words
            .filter(|word| !word.is_empty() && !STOP_WORDS.split(' ').any(|stop| stop == word))
            .collect();
        words.sort();
        words.dedup();
        let mut select = self
            .0
            .prepare_cached("SELECT path FROM files WHERE files MATCH ? ORDER BY rank LIMIT 10")?;
        let paths =
            select.query_map([format!("\"{}\"", words.join("\" OR \""))], |row| row.get(0))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }
}
