//! The `FrameLog` actor: each workspace's Merkle tree, and the frames that are notes on its nodes.

pub(crate) mod asked;
mod decide;
mod destination;
pub(crate) mod excerpt;
mod frame;
mod generate;
mod import;
mod moves;
pub(crate) mod query;
mod recall;
mod request;
mod survey;
mod view;

use annal_events::Journal;

pub(crate) use decide::{added, to_erase};
pub(crate) use destination::scanned;
pub use destination::{Destination, destination};
pub(crate) use frame::masked;
pub use frame::{Frame, FrameDiff, FramePage, FrameState, NodeFrames};
pub use generate::{Enqueue, Enqueued, GenerateFrames, Generated, PlannedCall};
pub use import::{ImportFrames, ImportedFrame};
pub(crate) use query::{all_in, exported};
pub use query::{by_id, diff, get, list};
pub(crate) use query::{frame_id, head_for, is_retracted, subject_of};
pub use recall::OUTLINE;
pub(crate) use recall::{CORPUS, Note, Notes};
pub(crate) use request::default_type;
pub use request::{
    ConfirmFrame, DiffFrames, EraseFrame, FrameOrder, GetFrames, ListFrames, PlaceFrame, PutFrame,
    RetractFrame, Retracted, Scan, ScanReport, Scanned,
};
pub use survey::{Coverage, TreeStatus, status};
pub(crate) use view::VIEW;

use crate::ImportCounts;
use crate::command::{Mailbox, Reply, Write, blocking, commands, first, prepare};
use crate::workspace::{last_scan, site, stamps, walk};

pub struct FrameLog {
    pub(crate) journal: Journal,
    /// Where a scan asks for the frames that it has left lacking.
    pub(crate) generation: Mailbox<Enqueue>,
}

commands!(FrameLog {
    "scan": Scan => ScanReport = Self::scan; asked::scan,
    "put_frame": PlaceFrame => Frame = Self::put; asked::put,
    "confirm_frame": ConfirmFrame => Frame = Self::confirm,
    "retract_frame": RetractFrame => Retracted = Self::retract,
    "import_frames": ImportFrames => ImportCounts = Self::import; asked::import,
});

impl FrameLog {
    fn scan(&mut self, write: Write, Scan { site, then }: Scan) -> Reply<ScanReport> {
        let generation = self.generation.clone();
        Box::pin(async move {
            let (root, walked, store) =
                (site.name()?.to_owned(), site.clone(), write.store().clone());
            let mut listing =
                blocking(move || walk::walk(&walked, store.dir(), site::ROOT)).await?;
            let (mut scanned, stamps) = (Scanned::of(&mut listing), listing.stamps.take());
            let folders = std::mem::take(&mut listing.folders);
            let (workspace, tree, store) = (root.clone(), scanned.root, write.store().clone());
            let outcome = write
                .commit(
                    move |views, access, moment| {
                        decide::scan(views, access, &root, &listing, moment)
                    },
                    |_, outcome| Ok(outcome.clone()),
                )
                .await?;
            decide::read_scan(&outcome, &mut scanned)?;
            // A repeat answers with the first scan's tree, and has not logged the one that it found.
            let is_logged = scanned.root == tree;
            // Only now is the store sure to exist.
            let save = move || {
                stamps.into_iter().for_each(stamps::Stamps::save);
                if store.has_upstream() && is_logged {
                    last_scan::save(store.dir(), &workspace, tree);
                }
                Ok(())
            };
            blocking(save).await?;

            // What is pending is derived from the views, so it does no harm to ask twice.
            if let Some((writer, request)) = then {
                let enqueued = write.send(&generation, Enqueue { site, writer, request }).await?;
                scanned.queued = enqueued.jobs.len();
            }
            Ok(ScanReport { scanned, folders })
        })
    }

    fn put(&mut self, write: Write, put: PlaceFrame) -> Reply<Frame> {
        let access = write.access().clone();
        let state = if put.destination.is_current { FrameState::Fresh } else { FrameState::Stale };
        Box::pin(async move {
            let body = prepare(put.request.content.len(), move || put.into_body(&access)).await?;
            let stored = write.commit(
                move |_, access, moment| Ok(decide::put(access, body.clone(), moment)),
                |views, outcome| query::body(views, first(&outcome.events)?),
            );
            Ok(Frame::new(stored.await?, state, true, None))
        })
    }

    fn confirm(&mut self, write: Write, confirm: ConfirmFrame) -> Reply<Frame> {
        write.commit(
            move |views, access, moment| decide::confirm(views, access, &confirm, moment),
            |views, outcome| {
                let body = query::body(views, first(&outcome.events)?)?;
                Ok(Frame::new(body, FrameState::Fresh, true, None))
            },
        )
    }

    fn retract(&mut self, write: Write, RetractFrame(id): RetractFrame) -> Reply<Retracted> {
        write.commit(
            move |views, access, _| decide::retract(views, access, &id),
            |views, outcome| {
                let body = query::body(views, first(&outcome.events)?)?;
                Ok(Retracted { frame_id: body.id, path: body.path })
            },
        )
    }

    fn import(&mut self, write: Write, import: ImportFrames) -> Reply<ImportCounts> {
        write.transact(
            move |txn, access| import::apply(txn, access, &import),
            |_, outcome| ImportCounts::from_counts(&outcome.counts),
        )
    }
}
