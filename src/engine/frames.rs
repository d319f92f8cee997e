use annal_actors::frames::{
    self, ConfirmFrame, Destination, Enqueue, EraseFrame, PlaceFrame, RetractFrame, Scan,
};
use annal_actors::workspace::Site;
use annal_actors::{Writer, workflows};
use tracing::instrument;

use crate::providers::OUTLINE;
use crate::{
    DiffFrames, Engine, Erased, Error, ErrorCode, Frame, FrameDiff, FramePage, GenerateFrames,
    Generated, GetFrames, Import, ImportCounts, ListFrames, NodeFrames, PutFrame, Result,
    Retracted, Scanned, Target, TreeStatus, WorkQueue, import,
};

/// The tree of the handle's [workspace](Engine::in_workspace), and frames on it. Frames belong to
/// the handle's project, so its worktrees and clones share them.
impl Engine {
    /// Brings the tree up to date. It reads only files that may have changed, and logs the difference.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn scan(&self) -> Result<Scanned> {
        let scan = Scan { site: self.site()?, then: None };
        Ok(self.with_thread().await?.write(scan).await?.scanned)
    }

    /// How the workspace stands to its last scan, and how much of it has frames.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn tree_status(&self) -> Result<TreeStatus> {
        let site = self.site()?;
        self.read(move |at| frames::status(at.views, at.access, &site, at.store.dir())).await
    }

    /// The frames of a file or a folder, each judged against the disk as it is now.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn get_frames(&self, request: GetFrames) -> Result<NodeFrames> {
        let site = self.site()?;
        self.read(move |at| frames::get(at.views, at.access, &site, at.store.dir(), &request)).await
    }

    /// A page of the project's frames.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_frames(&self, request: ListFrames) -> Result<FramePage> {
        let site = self.site()?;
        self.read(move |at| frames::list(at.views, at.access, &site, at.store.dir(), &request))
            .await
    }

    /// How two frames of a file or a folder differ.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn diff_frames(&self, request: DiffFrames) -> Result<FrameDiff> {
        let site = self.site()?;
        self.read(move |at| frames::diff(at.views, at.access, &site, at.store.dir(), &request))
            .await
    }

    /// Stores a note that the caller has written, as the new head of its type.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn put_frame(&self, request: PutFrame) -> Result<Frame> {
        let destination = self.destination(&request.target).await?;
        self.write(PlaceFrame { request, destination }).await
    }

    /// Stops listing and serving a frame that is wrong. The log and its receipts keep it, and the
    /// frame that it replaced is the head again.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn retract_frame(&self, id: &str) -> Result<Retracted> {
        self.access()?.check_no_user()?;
        self.write(RetractFrame(id.into())).await
    }

    /// Says that a note is still true, by writing it again for its file as that is now.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn confirm_frame(&self, id: &str) -> Result<Frame> {
        self.access()?.check_no_user()?;
        let Frame { path, state, .. } = self.frame(id).await?;
        if state == crate::FrameState::Missing {
            return Err(Error::new(
                ErrorCode::PathNotInTree,
                format!("{path} is gone, or is ignored"),
            )
            .with_hint("retract the note, or write it for another path"));
        }
        self.unkeyed().scan().await?;
        let destination = self.destination(&path.as_str().into()).await?;
        self.write(ConfirmFrame { id: id.into(), destination }).await
    }

    /// Its `path` is where its file is now.
    pub(crate) async fn frame(&self, id: &str) -> Result<Frame> {
        let (site, id) = (self.site()?, id.to_owned());
        self.read(move |at| frames::by_id(at.views, at.access, &site, at.store.dir(), &id)).await
    }

    /// Erases a frame of the handle's project, and the frames of folders that were made from it. Given
    /// an excerpt's id, it erases that, and the excerpts of its file that share a line with it.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_frame(&self, id: &str) -> Result<Erased> {
        self.write(EraseFrame(id.into())).await
    }

    /// Imports frames as JSON Lines or a JSON array. Those that the project has already are skipped.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_frames(&self, request: Import) -> Result<ImportCounts> {
        self.access()?.check_no_user()?;
        import::frames(self, request, false).await
    }

    /// Generates the frames that a file or a folder lacks, children first. The jobs are logged
    /// before any call is made, so dropping the future, or a crash, leaves them to be resumed.
    ///
    /// ```
    /// # use annal::{Engine, GenerateFrames, GetFrames, Workspace};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// # let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("orders.rs"), "pub fn refund() {}")?;
    /// let engine = engine.in_project("shop").in_workspace(Workspace::at(&folder)?);
    /// engine.scan().await?;
    ///
    /// // With no writer configured, frames are outlines, which need no model.
    /// engine.generate_frames(GenerateFrames::default()).await?;
    /// let notes = engine.get_frames(GetFrames::new("orders.rs")).await?;
    /// assert!(notes.frames[0].content.contains("pub fn refund()") && !notes.frames[0].stale);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn generate_frames(&self, request: GenerateFrames) -> Result<Generated> {
        let (background, progress) = (request.background, request.progress.clone());
        let enqueue = Enqueue {
            site: self.site()?,
            writer: self.writer(request.writer.as_deref())?,
            request,
        };
        if enqueue.request.dry_run {
            return self
                .read(move |at| {
                    at.actors.planning.preview(at.views, at.access, at.store.dir(), &enqueue)
                })
                .await;
        }
        self.access()?.check_no_user()?;
        self.destination(&enqueue.request.target).await?;
        let enqueued = self.with_thread().await?.write(enqueue).await?;
        if !background && !enqueued.jobs.is_empty() {
            self.work(WorkQueue::default().progress(progress), Some(enqueued.jobs.clone())).await?;
        }
        self.read(move |at| {
            workflows::conclude(at.views, at.access, at.store.dir(), &enqueued, background)
        })
        .await
    }

    pub(crate) fn site(&self) -> Result<Site> {
        Ok(Site { code_on_request: self.code_on_request, ..self.workspace()?.site()? })
    }

    /// A path that has changed since the last scan is scanned first, so that a new frame is about
    /// what is there now. So is a workspace that has had no scan.
    async fn destination(&self, target: &Target) -> Result<Destination> {
        let look = async || {
            let (site, target) = (self.site()?, target.clone());
            self.read(move |at| {
                frames::destination(at.views, at.access, &site, at.store.dir(), &target)
            })
            .await
        };
        let destination = look().await?;
        if destination.is_current || matches!(target, Target::Node(_)) {
            return Ok(destination);
        }
        self.unkeyed().scan().await?;
        look().await
    }

    /// The user's own writers come before a workspace's of the same name.
    pub(super) fn writer(&self, id: Option<&str>) -> Result<Writer> {
        let outline = Writer::new(OUTLINE).provider(OUTLINE);
        // Nothing can take this name: a cloned `annal.toml` could turn outlining into sending.
        if id == Some(OUTLINE) {
            return Ok(outline);
        }
        let mut writers = self.runtime.options.writers.clone();
        for writer in self
            .workspace
            .as_ref()
            .map(|workspace| workspace.writers())
            .transpose()?
            .into_iter()
            .flatten()
        {
            writers.entry(writer.id.clone()).or_insert(writer);
        }
        let names = || {
            format!(
                "the writers are {}",
                writers.keys().map(String::as_str).chain([OUTLINE]).collect::<Vec<_>>().join(", ")
            )
        };
        let id = match (id, writers.len()) {
            (Some(id), _) => id,
            (None, 0 | 1) => writers.keys().next().map_or(OUTLINE, String::as_str),
            (None, _) => {
                return Err(Error::invalid("there are several writers, so one has to be named")
                    .with_hint(names()));
            }
        };
        match writers.get(id) {
            Some(writer) => Ok(writer.clone()),
            None if id == OUTLINE => Ok(outline),
            None => Err(Error::new(ErrorCode::NotFound, format!("writer not found: {id}"))
                .with_hint(names())),
        }
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "frames" {
            get_tree_status, "GET /v1/workspace", "Get what has changed, and how much has fresh frames"
                .reach(Reach::Workspace)
                => |call, Nothing {}| call.tree_status().await;
            scan, "POST /v1/scans", "Record the workspace's files as a tree of hashes" .reach(Reach::Workspace)
                => |call, Nothing {}| call.scan().await;
            list_frames, "GET /v1/frames", "List frames, by path" .reach(Reach::Workspace)
                => |call, filter| call.list_frames(filter).await;
            put_frame, "POST /v1/frames", "Store a note on a file or a folder"
                .reach(Reach::Workspace).requires("content")
                => |call, note| call.put_frame(note).await;
            get_frames, "GET /v1/frames/history", "Get the frames of a file or a folder" .reach(Reach::Workspace)
                => |call, request| call.get_frames(request).await;
            diff_frames, "GET /v1/frames/diff", "Compare two frames: by default the newest two"
                .reach(Reach::Workspace)
                => |call, request| call.diff_frames(request).await;
            retract_frame, "POST /v1/frames/{id}/retract", "Stop serving a frame that is wrong"
                => |call, Id { id }| call.retract_frame(&id).await;
            confirm_frame, "POST /v1/frames/{id}/confirm", "Say that a note is still true of its file"
                .reach(Reach::Workspace)
                => |call, Id { id }| call.confirm_frame(&id).await;
            generate_frames, "POST /v1/frames/generate", "Generate the frames that a file or a folder lacks"
                .reach(Reach::Workspace)
                => |call, request| call.generate_frames(request).await;
            import_frames, "POST /v1/imports/frames", "Import frames from JSON Lines"
                .reach(Reach::Workspace).takes_file()
                => |call, options| call.import_frames(call.import(options)).await;
        }
    }
}
