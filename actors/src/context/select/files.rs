//! What the workspace offers to one context: code, and notes on files.

use std::collections::HashSet;
use std::path::Path;

use annal_events::Views;
use annal_events::event::{Node, NodeKind, Omission, Why};
use itertools::Itertools;

use super::excerpts;
use crate::context::{BuildContext, Selector, code};
use crate::frames::{Note, Notes};
use crate::index::code::{CodeMatches, CodeQuery, Passage, passages};
use crate::index::text::Searcher;
use crate::workspace::source::{self, Source};
use crate::workspace::{Site, site, walk};
use crate::{Access, Result};

/// A file whose lines a context could have.
pub(in crate::context) struct SourceFile {
    pub path: String,
    pub text: String,
    pub why: Why,
    /// Best first.
    pub passages: Vec<Passage>,
}

#[derive(Default)]
pub(in crate::context) struct Files {
    /// Those that were named, and then the best.
    pub code: Vec<SourceFile>,
    pub notes: Vec<Note>,
    /// The paths that were asked for and have nothing to give, by their places.
    pub bare_paths: Vec<(u64, Omission)>,
    /// How many files were not searched, for each reason.
    pub unsearched: Vec<(Omission, u64)>,
}

/// The text at a path where a scan would find `node`, if it may be shown.
pub(super) fn text_of(site: &Site, path: &str, node: Option<&Node>) -> Option<String> {
    node.filter(|node| node.kind == NodeKind::Text)?;
    match source::read(&site.root, path) {
        Ok(Source::Text { text, .. }) => Some(text),
        _ => None,
    }
}

/// The search of a workspace for one build. It comes before the snapshot, since it may take long.
pub(super) struct Search<'a> {
    site: &'a Site,
    request: &'a BuildContext,
    wants_code: bool,
    /// Unless there is no query, or the files are not to be searched.
    matches: Option<CodeMatches>,
    is_refused: bool,
    notes: Option<(Searcher<'a>, &'a str)>,
}

impl<'a> Search<'a> {
    pub(super) fn run(
        selector: &'a Selector,
        site: &'a Site,
        request: &'a BuildContext,
        query: Option<&'a str>,
        wants_code: bool,
    ) -> Result<Self> {
        let for_code = query.filter(|_| wants_code);
        let is_refused = for_code.is_some() && !request.scan && site.check_crawlable().is_err();
        let find = |text: &str| {
            let query = CodeQuery {
                text: text.into(),
                max_files: excerpts::files_for(request.budget),
                ..CodeQuery::default()
            };
            selector.find_code(site, query, request.scan, &request.progress)
        };
        Ok(Self {
            matches: for_code.filter(|_| !is_refused).map(find).transpose()?,
            notes: query.map(|_| selector.frame_index.searcher()).transpose()?.zip(query),
            site,
            request,
            wants_code,
            is_refused,
        })
    }

    pub(super) fn files(self, views: &Views<'_>, access: &Access, store: &Path) -> Result<Files> {
        let (notes, mut files) = (Notes::of(views, access, self.site, store)?, Files::default());
        let mut folders = Vec::new();
        for (place, given) in (0..).zip(&self.request.paths) {
            let (path, line) = code::named_line(self.site, given)?;
            let live = walk::live_node(self.site, store, &path)?;
            let own = notes.at(&path, live.as_ref(), Why::Asked)?;
            // A path alone asks for what is known of the file, and for its code only failing that.
            let wants_lines =
                self.notes.is_some() || line.is_some() || own.iter().all(|note| note.part.stale);
            let text = (self.wants_code && wants_lines)
                .then(|| text_of(self.site, &path, live.as_ref()))
                .flatten();
            if own.is_empty() && text.is_none() {
                files
                    .bare_paths
                    .push((place, live.map_or(Omission::NoSuchPath, |_| Omission::NoFrames)));
            }
            files.notes.extend(own);
            match text {
                Some(text) => files.code.push(self.named(path, line, text)),
                None => folders.push(path),
            }
        }
        if let Some((searcher, query)) = &self.notes {
            // An outline says nothing that the code does not.
            files.notes.extend(notes.matching(searcher, query, self.matches.is_none())?);
        }
        files.unsearched.push((Omission::NotSearched, self.is_refused.into()));
        if let Some(found) = self.matches {
            files.unsearched.push((Omission::NotIndexed, found.pending as u64));
            files.unsearched.push((Omission::TooLarge, found.too_large as u64));
            let is_elsewhere = |path: &str| !folders.iter().any(|it| site::is_within(path, it));
            // Copies of a file would say the same thing several times.
            let distinct = found.files.into_iter().unique_by(|file| file.content);
            for file in distinct.sorted_by_key(|file| is_elsewhere(&file.path)) {
                let live =
                    Node { content: file.content, size: file.text.len() as u64, ..Node::default() };
                let own = notes.at(&file.path, Some(&live), Why::WithExcerpt)?;
                files.notes.extend(own.into_iter().filter(|note| !note.is_outline()));
                let why = Why::Found(code::evidence(&file));
                files.code.push(SourceFile {
                    path: file.path,
                    text: file.text,
                    why,
                    passages: file.passages,
                });
            }
        }
        let (mut paths, mut frames) = (HashSet::new(), HashSet::new());
        files.code.retain(|file| paths.insert(file.path.clone()));
        files.notes.retain(|note| frames.insert(note.part.frame));
        files.unsearched.retain(|(_, count)| *count > 0);
        Ok(files)
    }

    fn named(&self, path: String, line: Option<u32>, text: String) -> SourceFile {
        let place = line.map_or(String::new(), |line| format!("{path}:{line} "));
        let query = CodeQuery {
            text: place + self.request.query.as_deref().unwrap_or_default(),
            ..CodeQuery::default()
        };
        SourceFile { passages: passages(&path, &text, &query), path, text, why: Why::Asked }
    }
}
