//! Memories about files and folders.

use annal_events::Views;
use annal_events::event::{ElementBody, Why};
use itertools::Itertools;

use super::facet::{Facet, Field};
use super::prepare::{self, Draft};
use super::view::Lifecycle;
use super::{Candidate, RELATED_TO, Recall, list, query, related_ids};
use crate::limits::{LIST_ITEMS, check_count, check_name};
use crate::workspace::site::{self, ROOT};
use crate::{Access, Error, Result};

/// The most memories that one path brings in, for each way of being about it.
const MAX_EACH: usize = 50;

/// As a tree spells them, each once.
pub(super) fn checked(paths: &[String]) -> Result<Vec<String>> {
    check_count("paths", paths.len(), LIST_ITEMS)?;
    let spelled = |path: &String| {
        check_name("a path", path)?;
        site::normalise(path.replace('\\', "/").as_ref()).ok_or_else(|| {
            Error::invalid(format!("{path} is not a path within the workspace"))
                .with_hint("give a path relative to the workspace's root, such as src/lib.rs")
        })
    };
    paths.iter().map(spelled).process_results(|paths| paths.unique().collect())
}

/// A related id that names a file, and no element, becomes one of the memory's paths.
pub(super) fn take_paths_from_links(
    views: &Views<'_>,
    access: &Access,
    draft: &mut Draft,
) -> Result<()> {
    for (id, path) in std::mem::take(&mut draft.related_paths) {
        if query::find(views, access, &id, false)?.is_none() {
            prepare::drop_related(&mut draft.body, |related| related == id)?;
            draft.body.memory.iter_mut().for_each(|memory| memory.paths.push(path.clone()));
        }
    }
    prepare::settle(&mut draft.body)
}

/// The folders above a path, but for the root.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end])
}

/// A related id that looks like a path counts too, as imports and older stores have those.
pub(super) fn facets(body: &ElementBody) -> Vec<Facet> {
    let Some(memory) = &body.memory else { return Vec::new() };
    let is_like_a_path = |text: &str| text.contains(['/', '.']);
    let related = match body.metadata.get(RELATED_TO) {
        Some(list) if is_like_a_path(list.as_str()) => related_ids(&body.metadata),
        _ => Vec::new(),
    };
    let paths = memory.paths.iter().chain(related.iter().filter(|id| is_like_a_path(id)));
    let facets = paths.flat_map(|path| {
        let within = folders(path).map(|folder| Facet::new(Field::Within, folder));
        within.chain([Facet::new(Field::Path, path)])
    });
    facets.sorted_unstable().dedup().collect()
}

impl Recall<'_, '_> {
    /// The memories about these paths, then those about what is in them, then those about the
    /// folders around them.
    pub(crate) fn about<'p>(
        &self,
        paths: impl Iterator<Item = &'p str> + Clone,
    ) -> Result<Vec<Candidate>> {
        let own = paths.clone().map(|path| Facet::new(Field::Path, path));
        let inner = paths.clone().filter(|it| *it != ROOT).map(|it| Facet::new(Field::Within, it));
        let outer = paths.flat_map(folders).map(|folder| Facet::new(Field::Path, folder));
        self.with_facets(own.chain(inner).chain(outer).unique_by(|it| it.0), MAX_EACH, Why::Asked)
    }

    /// For each facet, the newest `limit` memories in scope that have it.
    pub(crate) fn with_facets(
        &self,
        facets: impl IntoIterator<Item = Facet>,
        limit: usize,
        why: Why,
    ) -> Result<Vec<Candidate>> {
        let (mut subjects, mut found) = (Vec::new(), Vec::new());
        for facet in facets {
            for partition in self.access.visible_partitions() {
                let live = &[Lifecycle::Live];
                subjects.extend(list::with_facet(self.views, partition, facet, live, limit)?);
            }
        }
        for subject in subjects.into_iter().unique() {
            let offer =
                query::with_filter_row(self.views, subject, |_, row| self.candidate(subject, row));
            found.extend(offer?.flatten().map(|memory| Candidate { why, ..memory }));
        }
        Ok(found)
    }
}
