//! The `FrameLog` actor: each workspace's Merkle tree, and the frames that are notes on its nodes.

mod decide;
mod destination;
mod frame;
mod generate;
mod import;
pub(crate) mod query;
mod recall;
mod request;
mod survey;
mod view;

use annal_events::event::Outcome;
use annal_events::{Transaction, Views};

pub(crate) use decide::added;
pub(crate) use destination::scanned;
pub use destination::{Destination, destination};
pub use frame::{Frame, FrameDiff, FramePage, FrameState, NodeFrames};
pub use generate::{Enqueue, Enqueued, GenerateFrames, Generated, PlannedCall};
pub use import::{ImportFrames, ImportedFrame};
pub use query::{diff, get, list};
pub(crate) use query::{frame_id, head_for, subject_of};
pub(crate) use recall::{CORPUS, Note, Notes, notes};
pub(crate) use request::default_type;
pub use request::{
    DiffFrames, EraseFrame, FrameOrder, GetFrames, ListFrames, PlaceFrame, PutFrame, Scan,
    ScanReport, Scanned,
};
pub use survey::{Coverage, TreeStatus, status};
pub(crate) use view::VIEW;

use crate::command::{Stamped, commands, unpack};
use crate::workflows::finish::{self, FinishJob};
use crate::workspace::{last_scan, site, stamps, walk};
use crate::{Access, Command, Erased, ImportCounts, Result, Services};

#[derive(Clone)]
pub(crate) struct FrameLog {
    services: Services,
}

impl actix::Actor for FrameLog {
    type Context = actix::Context<Self>;
}

commands!(FrameLog at frames {
    Scan => scan -> ScanReport,
    PlaceFrame => put_frame -> Frame,
    ImportFrames => import_frames -> ImportCounts,
    EraseFrame => erase_frame -> Erased,
    FinishJob => finish_job -> (),
});

impl FrameLog {
    pub(crate) fn new(services: Services) -> Self {
        Self { services }
    }

    async fn scan(self, ticket: Stamped, Scan { site, then }: Scan) -> Result<ScanReport> {
        let (root, walked) = (site.name()?.to_owned(), site.clone());
        let walk = move |services: &Services| {
            walk::walk(&walked, services.journal.store().dir(), site::ROOT)
        };
        let mut listing = self.services.prepare(usize::MAX, walk).await?;
        let (mut scanned, stamps) = (Scanned::of(&mut listing), listing.stamps.take());
        let folders = std::mem::take(&mut listing.folders);
        let (workspace, tree) = (root.clone(), scanned.root);
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::scan(txn.views(), access, &root, &listing.nodes, txn.moment())
        };
        let follow_up = ticket.unkeyed();
        [scanned.changed, scanned.removed] =
            self.services.commit(ticket, decide, |_, outcome| unpack(&outcome.counts)).await?;
        // Only now is the store sure to exist.
        let save = move |services: &Services| {
            stamps.into_iter().for_each(stamps::Stamps::save);
            let store = services.journal.store();
            if store.has_upstream() {
                last_scan::save(store.dir(), &workspace, tree);
            }
            Ok(())
        };
        self.services.prepare(usize::MAX, save).await?;

        // What is pending is derived from the views, so it does no harm to ask twice, or after a crash.
        if let Some((writer, request)) = then {
            let enqueued =
                Enqueue { site, writer, request }.send(self.services.actors()?, follow_up).await?;
            scanned.queued = enqueued.jobs.len();
        }
        Ok(ScanReport { scanned, folders })
    }

    async fn put_frame(self, ticket: Stamped, put: PlaceFrame) -> Result<Frame> {
        let access = ticket.access().clone();
        let state = if put.destination.is_current { FrameState::Fresh } else { FrameState::Stale };
        let body = self
            .services
            .prepare(put.request.content.len(), move |_| put.into_body(&access))
            .await?;
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            Ok(decide::put(access, body.clone(), txn.moment()))
        };
        let reply = move |views: &Views<'_>, outcome: &Outcome| {
            let [event] = unpack(&outcome.events)?;
            Ok(Frame::new(query::body(views, event)?, state, true, None))
        };
        self.services.commit(ticket, decide, reply).await
    }

    async fn import_frames(self, ticket: Stamped, import: ImportFrames) -> Result<ImportCounts> {
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| import::apply(txn, access, &import);
        self.services.commit(ticket, decide, |_, outcome| ImportCounts::from_outcome(outcome)).await
    }

    async fn erase_frame(self, ticket: Stamped, EraseFrame(id): EraseFrame) -> Result<Erased> {
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::erase(txn.views(), access, &id)
        };
        self.services.commit(ticket, decide, |_, outcome| Erased::from_outcome(outcome)).await
    }

    async fn finish_job(self, ticket: Stamped, finish: FinishJob) -> Result<()> {
        let decide = move |txn: &mut Transaction<'_>, _: &Access| {
            finish::frame(txn.views(), &finish, txn.moment())
        };
        self.services.commit(ticket, decide, |_, _| Ok(())).await
    }
}
