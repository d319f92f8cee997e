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
    /// The lines that the request gives by number.
    pub named_lines: Vec<u32>,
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
    /// The request's, as the tree spells them, each with the line that it ends in.
    paths: Vec<(String, Option<u32>)>,
    wants_code: bool,
    /// Unless there is no query, or the files are not to be searched.
    matches: Option<CodeMatches>,
    is_refused: bool,
    notes: Option<(Searcher<'a>, &'a str)>,
}

impl<'a> Search<'a> {
    pub(super) fn run(
        selector: &'a Selector,
        access: &Access,
        site: &'a Site,
        request: &'a BuildContext,
        query: Option<&'a str>,
        wants_code: bool,
    ) -> Result<Self> {
        let for_code = query.filter(|_| wants_code);
        let is_refused = for_code.is_some() && !request.scan && site.check_crawlable().is_err();
        let paths: Vec<_> =
            request.paths.iter().map(|given| code::named_line(site, given)).try_collect()?;
        let search = |text: &str, under| {
            let max_files = excerpts::files_for(request.budget);
            let query = CodeQuery { text: text.into(), under, max_files, ..CodeQuery::default() };
            selector.find_code(site, query, request.scan, &request.progress)
        };
        // The matches in named folders come before all others.
        let find = |text: &str| -> Result<_> {
            let named = paths.iter().map(|(path, _)| path.clone());
            let folders: Vec<_> = named
                .filter(|it| it != site::ROOT && site::on_disk(&site.root, it).is_dir())
                .collect();
            let mut found = search(text, Vec::new())?;
            if !folders.is_empty() {
                found.files.splice(..0, search(text, folders)?.files);
            }
            Ok(found)
        };
        Ok(Self {
            matches: for_code.filter(|_| !is_refused).map(find).transpose()?,
            notes: query
                .map(|_| selector.frame_index.searcher([access.project()]))
                .transpose()?
                .zip(query),
            site,
            request,
            paths,
            wants_code,
            is_refused,
        })
    }

    /// The request's, as the tree spells them.
    pub(super) fn paths(&self) -> Vec<String> {
        self.paths.iter().map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn files(self, views: &Views<'_>, access: &Access, store: &Path) -> Result<Files> {
        let (notes, mut files) = (Notes::of(views, access, self.site, store)?, Files::default());
        let named_lines = |path: &str| {
            self.paths.iter().filter(|it| it.0 == path).filter_map(|it| it.1).collect::<Vec<_>>()
        };
        let matches = self.matches.iter().flat_map(|found| &found.files);
        for (place, (path, _)) in (0..).zip(&self.paths) {
            let live = walk::live_node(self.site, store, path)?;
            let mut own = notes.at(path, live.as_ref(), Why::Asked)?;
            // An outdated outline may show what has since been removed or ignored.
            own.retain(|note| !(note.is_outline() && note.part.stale));
            // A path alone asks for what is known of the file, and for its code only failing that.
            let lines = named_lines(path);
            let wants_lines = self.notes.is_some() || !lines.is_empty() || own.is_empty();
            let text =
                (self.wants_code && wants_lines).then(|| text_of(self.site, path, live.as_ref()));
            let file = text
                .flatten()
                .map(|text| self.named(path, lines, text))
                .filter(|it| !it.passages.is_empty());
            if own.is_empty()
                && file.is_none()
                && !matches.clone().any(|it| site::is_within(&it.path, path))
            {
                files
                    .bare_paths
                    .push((place, live.map_or(Omission::NoSuchPath, |_| Omission::NoFrames)));
            }
            files.notes.extend(own);
            files.code.extend(file);
        }
        if let Some((searcher, query)) = &self.notes {
            // An outline says nothing that the code does not.
            files.notes.extend(notes.matching(searcher, query, self.matches.is_none())?);
        }
        files.unsearched.push((Omission::NotSearched, self.is_refused.into()));
        if let Some(found) = self.matches {
            files.unsearched.push((Omission::NotIndexed, found.pending as u64));
            files.unsearched.push((Omission::TooLarge, found.too_large as u64));
            // Copies of a file would say the same thing several times.
            for file in found
                .files
                .into_iter()
                .filter(|it| !it.passages.is_empty())
                .unique_by(|file| file.content)
            {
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
                    named_lines: Vec::new(),
                });
            }
        }
        let (mut paths, mut frames) = (HashSet::new(), HashSet::new());
        files.code.retain(|file| paths.insert(file.path.clone()));
        files.notes.retain(|note| frames.insert(note.part.frame));
        files.unsearched.retain(|(_, count)| *count > 0);
        Ok(files)
    }

    fn named(&self, path: &str, mut named_lines: Vec<u32>, text: String) -> SourceFile {
        let last = text.lines().count() as u32;
        named_lines.retain(|line| (1..=last).contains(line));
        let places: String = named_lines.iter().map(|line| format!("{path}:{line} ")).collect();
        let query = CodeQuery {
            text: places + self.request.query.as_deref().unwrap_or_default(),
            ..CodeQuery::default()
        };
        let passages = passages(path, &text, &query);
        SourceFile { path: path.into(), text, why: Why::Asked, passages, named_lines }
    }
}
