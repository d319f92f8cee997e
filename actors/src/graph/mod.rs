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
mod survey;
mod view;

use annal_events::event::Outcome;
use annal_events::{Transaction, Views};

pub use cache::IndexStats;
pub(crate) use cache::RelatedCache;
pub use expand::expand;
pub use expansion::{ExpandMemory, Expansion, FetchStrategy, RelatedElement, SkippedElement};
pub use infer::{Inference, Proposal, infer};
pub(crate) use query::strongest_targets;
pub use query::{ElementLinks, Link, links_of};
pub use related::{FindRelated, RelatedMemories, RelatedMemory, SortBy, SortOrder, related};
pub use request::{ApplyInference, CleanGraph, Cleaned, NewLink, Unlink, Unlinked};
pub use survey::{Graph, GraphCheck, GraphNode, GraphStats, Hub, load};
pub(crate) use view::VIEW;

use crate::command::{Stamped, commands, unpack};
use crate::limits::{check_fraction, check_name};
use crate::{Access, Result, Services};

#[derive(Clone)]
pub(crate) struct RelationshipIndex {
    services: Services,
}

impl actix::Actor for RelationshipIndex {
    type Context = actix::Context<Self>;
}

commands!(RelationshipIndex at graph {
    NewLink => link -> Link,
    Unlink => unlink -> Unlinked,
    CleanGraph => clean_graph -> Cleaned,
    ApplyInference => apply_inference -> Inference,
});

impl RelationshipIndex {
    pub(crate) fn new(services: Services) -> Self {
        Self { services }
    }

    async fn link(self, ticket: Stamped, new: NewLink) -> Result<Link> {
        check_name("the link's type", &new.link_type)?;
        check_fraction("the link's strength", new.strength)?;
        let link = Link::explicit(new);
        let reply = link.clone();
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::link(txn.views(), access, &link, txn.moment())
        };
        self.services.commit(ticket, decide, move |_, _| Ok(reply.clone())).await
    }

    async fn unlink(self, ticket: Stamped, unlink: Unlink) -> Result<Unlinked> {
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| decide::unlink(txn, access, &unlink);
        self.services
            .commit(ticket, decide, |_, outcome| Ok(Unlinked { removed: count(outcome)? }))
            .await
    }

    /// The graph is surveyed on a snapshot, so that no writer waits for that. Each link is judged
    /// again as it is removed.
    async fn clean_graph(self, ticket: Stamped, _: CleanGraph) -> Result<Cleaned> {
        let sources = self
            .survey(&ticket, |views, access, now| Ok(load(views, access, now)?.dangling_sources()))
            .await?;
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| decide::clean(txn, access, &sources);
        self.services
            .commit(ticket, decide, |_, outcome| Ok(Cleaned { removed: count(outcome)? }))
            .await
    }

    async fn apply_inference(self, ticket: Stamped, request: ApplyInference) -> Result<Inference> {
        let found = self
            .survey(&ticket, move |views, access, now| {
                infer(views, access, request.min_strength, now)
            })
            .await?;
        let links: Vec<_> = found.proposals.iter().map(|proposal| proposal.link.clone()).collect();
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| decide::link_all(txn, access, &links);
        let reply = move |_: &Views<'_>, outcome: &Outcome| {
            Ok(Inference { applied: count(outcome)?, ..found.clone() })
        };
        self.services.commit(ticket, decide, reply).await
    }

    async fn survey<T: Send + 'static>(
        &self,
        ticket: &Stamped,
        query: impl FnOnce(&Views<'_>, &Access, jiff::Timestamp) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let access = ticket.access().clone();
        let read = move |services: &Services| {
            let store = services.journal.store();
            store.read(|views| query(views, &access, store.now()))
        };
        self.services.prepare(usize::MAX, read).await
    }
}

fn count(outcome: &Outcome) -> Result<u64> {
    unpack(&outcome.counts).map(|[count]| count)
}
