use std::collections::BTreeMap;
use std::path::PathBuf;

use annal_actors::{SCHEMA, memory, session};
use annal_events::FORMAT_VERSION;
use derive_setters::Setters;
use serde::Serialize;
use tracing::instrument;

use super::copy::no_store;
use crate::{ElementType, Engine, Error, Hash, Progress, Result, Verification};

const SEARCH: &str = "search";

/// Which views to make again from the log.
#[derive(Debug, Clone, Default, Setters)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Rebuild {
    /// One view's name. Defaults to all of them.
    pub view: Option<String>,
    /// Only compare with a fresh replay, and change nothing.
    pub check: bool,
    /// Is told how many records have been replayed.
    pub progress: Progress,
}

/// The reply to [`Rebuild`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Rebuilt {
    /// False if a check found a difference.
    pub ok: bool,
    /// The position that was replayed to.
    pub position: u64,
    /// The views that were rebuilt or checked.
    pub views: Vec<&'static str>,
    /// Those that a check found to differ from the replay.
    pub differing: Vec<&'static str>,
}

/// The end of the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ChainHead {
    /// The position of the last record, or 0.
    pub position: u64,
    /// Its hash, which covers all that came before.
    pub hash: Hash,
}

/// What a store holds.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stats {
    /// The store's folder.
    pub store: PathBuf,
    /// The version of the stored format.
    pub format: u8,
    /// The position of the last record.
    pub position: u64,
    /// Its hash.
    pub hash: Hash,
    /// The size of the store's files.
    pub bytes: u64,
    /// The project that the counts are of, unless they are of all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    /// The user that they are of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// Current elements, by type.
    pub elements: BTreeMap<ElementType, u64>,
    /// Sessions.
    pub sessions: u64,
    /// Receipts.
    pub receipts: u64,
    /// The commits that this engine has made since it was opened.
    #[serde(skip)]
    pub commits: u64,
    /// The commands that shared those commits.
    #[serde(skip)]
    pub commands: u64,
}

/// The store as a whole. A caller that is bound to a project may only verify it.
impl Engine {
    /// Checks the file's checksums, every link of the chain and every payload. With the position
    /// and hash of an earlier verification, it also detects a log that was cut or rewritten. A
    /// folder without a store is not found, so that a mistyped backup does not pass.
    #[instrument(skip_all)]
    pub async fn verify(&self, saved_head: Option<(u64, Hash)>) -> Result<Verification> {
        self.access()?;
        self.cancellable(move |store, _| match store {
            store if store.exists() => Ok(store.verify(saved_head)?),
            store => Err(no_store(store)),
        })
        .await
    }

    /// Makes views again from the log, while others go on reading and writing.
    #[instrument(skip_all)]
    pub async fn rebuild(&self, request: Rebuild) -> Result<Rebuilt> {
        let access = self.access()?;
        access.check_unbound("rebuild views")?;
        if !request.check {
            access.check_writer()?;
        }
        let mut names: Vec<_> = SCHEMA.views.iter().map(|view| view.name).collect();
        // The search index is checked against the log whenever it is opened.
        names.extend(Some(SEARCH).filter(|_| !request.check));
        if let Some(wanted) = &request.view {
            let hint = format!("the views are {}", names.join(", "));
            names.retain(|name| name == wanted);
            if names.is_empty() {
                return Err(
                    Error::invalid(format!("there is no view named {wanted}")).with_hint(hint)
                );
            }
        }
        self.blocking(move |store, actors| {
            let views: Vec<_> =
                SCHEMA.views.iter().copied().filter(|view| names.contains(&view.name)).collect();
            let progress = &|done, total| request.progress.report(done, total);
            let (position, differing) = match request.check {
                true => store.check_views(&views, progress)?,
                false if views.is_empty() => {
                    (store.read(|views| views.log().position())?, Vec::new())
                }
                false => (store.rebuild(&views, progress)?, Vec::new()),
            };
            if names.contains(&SEARCH) {
                actors.rebuild_indexes(store.dir())?;
            }
            Ok(Rebuilt { ok: differing.is_empty(), position, views: names, differing })
        })
        .await
    }

    /// The head of the chain, at the cost of one lookup. It is not verified.
    #[instrument(skip_all)]
    pub async fn head(&self) -> Result<ChainHead> {
        self.read(|at| {
            at.access.check_unbound("read the head of the chain")?;
            let head = at.views.log().head()?;
            Ok(ChainHead { position: head.position, hash: head.hash })
        })
        .await
    }

    /// Counts what the handle's user has, or else its project, or without one the whole store.
    #[instrument(skip_all)]
    pub async fn stats(&self) -> Result<Stats> {
        let activity = self.runtime.journal.stats();
        self.read(move |at| {
            at.access.check_unbound_caller("read the store's statistics")?;
            let head = at.views.log().head()?;
            let [sessions, receipts] = session::count_sessions_and_receipts(at.views, at.access)?;
            Ok(Stats {
                store: at.store.dir().to_owned(),
                format: FORMAT_VERSION,
                position: head.position,
                hash: head.hash,
                bytes: size_on_disk(at.store.dir()),
                project_id: at.access.project().map(str::to_owned),
                user_id: at.access.user().map(str::to_owned),
                elements: memory::count_by_type(at.views, at.access, at.now)?,
                sessions,
                receipts,
                commits: activity.commits,
                commands: activity.commands,
            })
        })
        .await
    }
}

/// A file that vanishes while it is counted counts as nothing.
pub(super) fn size_on_disk(dir: &std::path::Path) -> u64 {
    // On Windows, a folder's listing has an old size for a file that is open.
    let size = |entry: std::fs::DirEntry| match entry.path().symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => size_on_disk(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    dir.read_dir().into_iter().flatten().flatten().map(size).sum()
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Verify {
        /// An earlier head, as `POSITION:HASH`, to detect a log that was cut or rewritten.
        head: Option<String>,
    }

    table! {
        "log" {
            get_head, "GET /v1/chain", "Get the head of the chain" .reach(Reach::Store)
                => |call, Nothing {}| call.head().await;
            verify, "GET /v1/chain/verification", "Check the file, every link of the chain and every payload"
                .surveys()
                => |call, Verify { head }| {
                    let head = head.as_deref().map(parse_head).transpose();
                    call.verify(head.map_err(|reason| Error::invalid(reason).at("head"))?).await
                };
            get_stats, "GET /v1/stats", "Count what the store holds, or the project that is named" .reach(Reach::Store)
                => |call, Nothing {}| call.as_named().stats().await;
        }
    }

    /// A head that was saved as `POSITION:HASH`.
    pub fn parse_head(text: &str) -> Result<(u64, Hash), String> {
        let (position, hash) = text.split_once(':').ok_or("expected POSITION:HASH")?;
        Ok((position.parse().map_err(|_| "the position is not a number")?, hash.parse()?))
    }
}
