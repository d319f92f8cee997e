//! Finding code: the search that a context and `search_code` share, and cutting excerpts.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use annal_events::Hash;
use annal_events::event::{Evidence, ExcerptBody};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Selector;
use crate::index::FollowFiles;
use crate::index::code::{CodeMatches, CodeQuery, FileMatch, Passage, Reason};
use crate::limits::{ELEMENT_BYTES, check_size};
use crate::workspace::{Site, site};
use crate::{Error, ErrorCode, Progress, Result};

/// A longer line is cut, so that a minified file cannot take a whole context.
const LINE_BYTES: usize = 1000;
/// The most files that one search reads.
pub(super) const MAX_FILES: usize = 200;

/// A search of the workspace's files, as they are on disk now.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SearchCode {
    /// A question, a name, a path, an error message or a stack trace.
    #[setters(skip)]
    pub query: String,
    /// Only in these files and folders.
    #[setters(into)]
    pub paths: Vec<PathBuf>,
    /// Only lines around exactly this text. The query may then be empty.
    #[setters(into)]
    pub literal: Option<String>,
    /// Leave tests out.
    pub no_tests: bool,
    /// The most results, up to 200. Defaults to 10.
    pub limit: Option<usize>,
    /// Index every file first, however long that takes, and even in a home folder.
    #[serde(skip)]
    pub scan: bool,
    /// Follows the indexing.
    #[serde(skip)]
    pub progress: Progress,
}

impl SearchCode {
    /// The ten best places in the whole workspace.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }
}

/// The reply to [`SearchCode`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CodeResults {
    /// Best first. A file has several only if there are too few files to reach the limit.
    pub results: Vec<Excerpt>,
    /// How many files were searched.
    pub files: u64,
    /// How many were not, because they had not been indexed when the answer was due.
    pub not_indexed: u64,
    /// How many were not, because they are over 2 MiB.
    pub too_large: u64,
    /// Why there are no results, or may be better ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// Some lines of a file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Excerpt {
    /// Relative to the workspace's root.
    pub path: String,
    /// The numbers of the first and the last line, from 1.
    pub lines: [u64; 2],
    /// Those lines, with likely secrets masked.
    pub text: String,
    /// The signatures above them of the definitions that they are in, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub enclosing: Vec<String>,
    /// Why its file was found.
    pub evidence: Evidence,
}

pub(super) fn evidence(file: &FileMatch) -> Evidence {
    match file.reasons.first() {
        Some(Reason::Trace) => Evidence::Trace,
        Some(Reason::Path) => Evidence::Path,
        Some(Reason::Definition) => Evidence::Definition,
        Some(Reason::Phrase | Reason::Literal) => Evidence::Phrase,
        _ => Evidence::Words,
    }
}

pub(super) fn not_indexed(files: u64) -> String {
    format!("{files} files are not indexed yet, so better code may be missing; ask again shortly")
}

/// Characters that some readers take for the end of a line, and that are shown as a space.
const BREAKS: [char; 6] = ['\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// A line as an excerpt holds it. A long one is cut around the longest word of the query that it has.
fn shown(line: &str, query: &str) -> String {
    let mut start = 0;
    if line.len() > LINE_BYTES {
        let (line, query) = (line.to_ascii_lowercase(), query.to_ascii_lowercase());
        let words = [&*query].into_iter().chain(query.split(|c: char| !c.is_alphanumeric()));
        let found = words.filter_map(|word| Some((word.len(), line.find(word)?))).max();
        start =
            line.floor_char_boundary(found.map_or(0, |(_, at)| at.saturating_sub(LINE_BYTES / 4)));
    }
    let end = line.floor_char_boundary(start + LINE_BYTES);
    let dots = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        dots(start > 0),
        line[start..end].replace(BREAKS, " "),
        dots(end < line.len())
    )
}

/// Whether a line of an excerpt shows this line of a file.
pub(super) fn shows(served: &str, line: &str) -> bool {
    let line = line.replace(BREAKS, " ");
    line == served
        || line.len() > LINE_BYTES
            && served.contains('…')
            && line.contains(served.trim_matches('…'))
}

/// These lines of a file, numbered from 1, under those of the `enclosing` lines that are above them.
pub(super) fn cut(
    path: &str,
    text: &str,
    range: &RangeInclusive<u32>,
    enclosing: &[u32],
    query: &str,
) -> ExcerptBody {
    let mut body =
        ExcerptBody { path: path.into(), first: (*range.start()).into(), ..ExcerptBody::default() };
    for (number, line) in (1..=*range.end()).zip(text.lines()) {
        if range.contains(&number) {
            body.lines.push(shown(line, query));
        } else if enclosing.contains(&number) {
            body.enclosing.push((number.into(), shown(line, query)));
        }
    }
    ExcerptBody { id: format!("{:.24}", Hash::of(super::layout::notice::excerpt(&body))), ..body }
}

fn result(file: &FileMatch, passage: &Passage, query: &str) -> Excerpt {
    let body = cut(&file.path, &file.text, &passage.lines, &passage.enclosing, query);
    Excerpt {
        lines: body.span(),
        text: body.lines.join("\n"),
        enclosing: body.enclosing.into_iter().map(|(_, line)| line.trim().into()).collect(),
        path: body.path,
        evidence: evidence(file),
    }
}

impl Selector {
    /// Indexes every file of a workspace, unless it is one that is searched only if asked.
    pub fn index_code(&self, site: &Site) -> Result<()> {
        match site.check_crawlable() {
            Ok(()) => self.code_index.catch_up(site, None).map(drop),
            Err(_) => Ok(()),
        }
    }

    /// Unless it is to `wait`, it answers by the deadline, and leaves the rest to the indexer.
    pub(super) fn find_code(
        &self,
        site: &Site,
        query: CodeQuery<'_>,
        wait: bool,
        progress: &Progress,
    ) -> Result<CodeMatches> {
        let report = |done: usize, total: usize| progress.report(done as u64, Some(total as u64));
        let query = CodeQuery {
            deadline: (!wait).then_some(self.code_deadline),
            progress: Some(&report),
            ..query
        };
        let matches = self.code_index.search(site, &query)?;
        if matches.pending > 0 {
            self.indexer.do_send(FollowFiles(self.code_index.clone(), site.clone()));
        }
        Ok(matches)
    }

    /// The best places for a query, ranked as a context ranks them.
    pub fn search_code(&self, site: &Site, request: SearchCode) -> Result<CodeResults> {
        let SearchCode { query: text, paths, literal, no_tests, limit, scan, progress } = request;
        let literal = literal.filter(|literal| !literal.is_empty());
        if text.trim().is_empty() && literal.is_none() {
            return Err(Error::invalid("the query is empty")
                .with_hint("give a question, a name or a literal text"));
        }
        check_size(
            "the query",
            text.len() + literal.as_ref().map_or(0, String::len),
            ELEMENT_BYTES,
        )?;
        if literal.as_ref().is_some_and(|literal| literal.contains('\n')) {
            return Err(Error::invalid("a literal text has to be on one line")
                .with_hint("give one of its lines"));
        }
        if !scan {
            site.check_crawlable()?;
        }
        let mut under = Vec::new();
        for given in &paths {
            let (path, _) = named_line(site, given)?;
            if !site.has(&path) {
                return Err(Error::new(
                    ErrorCode::PathNotInTree,
                    format!("{path} is not in the workspace"),
                )
                .with_hint("give a file or a folder, relative to the workspace's root"));
            }
            under.push(path);
        }
        let focus = literal.clone().unwrap_or_else(|| text.clone());
        let limit = limit.unwrap_or(10).min(MAX_FILES);
        let query = CodeQuery {
            text,
            under,
            literal,
            without_tests: no_tests,
            max_files: limit,
            ..CodeQuery::default()
        };
        let found = self.find_code(site, query, scan, &progress)?;

        let mut spare = limit.saturating_sub(found.files.len());
        let mut results = Vec::new();
        for file in &found.files {
            let further =
                file.passages.iter().skip(1).filter(|it| it.score > 0.0).take(spare).count();
            spare -= further;
            results
                .extend(file.passages.iter().take(1 + further).map(|it| result(file, it, &focus)));
        }
        let [files, pending, too_large] =
            [found.indexed, found.pending, found.too_large].map(|it| it as u64);
        let nothing = (results.is_empty() && limit > 0)
            .then(|| format!("nothing matches in the {files} files that were searched"));
        let warnings =
            nothing.into_iter().chain((pending > 0).then(|| not_indexed(pending))).collect();
        Ok(CodeResults { results, files, not_indexed: pending, too_large, warnings })
    }
}

/// The tree's path for one that may end in a line, as in `a.rs:12`, `a.rs:12:5` or `a.rs:12-20`.
pub(super) fn named_line(site: &Site, given: &std::path::Path) -> Result<(String, Option<u32>)> {
    let path = site.resolve(given)?;
    if site.root.join(&path).canonicalize().is_ok_and(|real| !real.starts_with(&site.root)) {
        return Err(site.not_in_tree(&path));
    }
    let (folder, name) = site::split(&path);
    let with_line = name.split_once(':').filter(|_| !site.has(&path)).and_then(|(name, rest)| {
        Some((site::join(folder, name), Some(rest.split([':', '-']).next()?.parse().ok()?)))
    });
    Ok(with_line.unwrap_or((path, None)))
}
