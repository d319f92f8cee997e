//! The `RelationshipIndex` actor: typed links between elements, and walks along them.

mod cache;
mod decide;
mod draw;
mod expand;
mod expansion;
mod infer;
mod query;
mod related;
mod request;
mod source;
mod stats;
mod survey;
mod view;

use std::sync::Arc;

use annal_events::Journal;

pub use cache::{IndexStats, RelatedCache};
pub use expand::expand;
pub use expansion::{ExpandMemory, Expansion, FetchStrategy, RelatedElement, SkippedElement};
pub use infer::{Inference, Proposal, infer};
pub use query::{ElementLinks, Link, links_of};
pub(crate) use query::{made_links, strongest_targets};
pub use related::{FindRelated, RelatedMemories, RelatedMemory, SortBy, SortOrder, related};
pub use request::{ApplyInference, CleanGraph, Cleaned, NewLink, Unlink, Unlinked};
pub use stats::measure;
pub use survey::{Graph, GraphCheck, GraphNode, GraphStats, Hub, load};
pub(crate) use view::VIEW;

use crate::command::{Reply, Write, commands, first};
use crate::limits::{check_fraction, check_name};

pub struct RelationshipIndex {
    journal: Journal,
    /// Reverse lookups read it, and fill it.
    pub(crate) cache: Arc<RelatedCache>,
}

commands!(RelationshipIndex {
    "link": NewLink => Link = Self::link,
    "unlink": Unlink => Unlinked = Self::unlink,
    "clean_graph": CleanGraph => Cleaned = Self::clean,
    "apply_inference": ApplyInference => Inference = Self::apply_inference,
});

impl RelationshipIndex {
    pub(crate) fn new(journal: Journal) -> Self {
        Self { journal, cache: Arc::default() }
    }

    fn link(&mut self, write: Write, new: NewLink) -> Reply<Link> {
        Box::pin(async move {
            check_name("the link's type", &new.link_type)?;
            check_fraction("the link's strength", new.strength)?;
            let link = Link::explicit(new);
            let reply = link.clone();
            write
                .commit(
                    move |views, access, moment| decide::link(views, access, &link, moment),
                    |_, _| Ok(()),
                )
                .await?;
            Ok(reply)
        })
    }

    fn unlink(&mut self, write: Write, unlink: Unlink) -> Reply<Unlinked> {
        write.transact(
            move |txn, access| decide::unlink(txn, access, &unlink),
            |_, outcome| Ok(Unlinked { removed: first(&outcome.counts)? }),
        )
    }

    /// The graph is surveyed on a snapshot, and each link is judged again as it is removed.
    fn clean(&mut self, write: Write, _: CleanGraph) -> Reply<Cleaned> {
        Box::pin(async move {
            let sources = write
                .read(|store, views, access| {
                    Ok(load(views, access, store.now())?.dangling_sources())
                })
                .await?;
            write
                .transact(
                    move |txn, access| decide::clean(txn, access, &sources),
                    |_, outcome| Ok(Cleaned { removed: first(&outcome.counts)? }),
                )
                .await
        })
    }

    fn apply_inference(&mut self, write: Write, request: ApplyInference) -> Reply<Inference> {
        Box::pin(async move {
            let found = write
                .read(move |store, views, access| {
                    infer(views, access, request.min_strength, store.now())
                })
                .await?;
            let links: Vec<_> = found.proposals.iter().map(|it| it.link.clone()).collect();
            let applied = write.transact(
                move |txn, access| decide::link_all(txn, access, &links),
                |_, outcome| first(&outcome.counts),
            );
            Ok(Inference { applied: applied.await?, ..found })
        })
    }
}
