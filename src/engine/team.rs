use tracing::instrument;

use crate::team::{Direction, Exchange};
use crate::{Engine, Result, SharedFile, SyncFiles, Synced};

/// Sharing with a team, through Markdown files under `.annal/` in the handle's workspace. These
/// methods block on those files.
impl Engine {
    /// Writes a memory of the project to its file, and deletes the file of one that it has superseded.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn share_memory(&self, id: &str) -> Result<SharedFile> {
        Exchange::start(self, false)?.share_memory(id).await
    }

    /// Deletes a memory's file, so that teammates forget it. It stays in this store.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn unshare_memory(&self, id: &str) -> Result<SharedFile> {
        Exchange::start(self, false)?.unshare_memory(id).await
    }

    /// Writes a note to its file.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn share_frame(&self, id: &str) -> Result<SharedFile> {
        Exchange::start(self, false)?.share_note(id).await
    }

    /// Deletes a note's file, so that teammates retract it. It stays in this store.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn unshare_frame(&self, id: &str) -> Result<SharedFile> {
        Exchange::start(self, false)?.unshare_note(id).await
    }

    /// Takes in what teammates have added, corrected and removed, and gives the files what has become
    /// of their memories here. A file that cannot be read is reported, and stops no other.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn sync(&self, request: SyncFiles) -> Result<Synced> {
        Exchange::start(self, request.dry_run)?.sync(Direction::Both).await
    }

    /// Takes teammates' changes in if the files have changed, and if this handle is one that can. It
    /// changes no file, and returns what the user should hear of.
    #[doc(hidden)]
    pub async fn follow_shared_files(&self) -> Result<Vec<String>> {
        let exchange = Exchange::start(&self.without_user(), false).ok().filter(Exchange::is_due);
        let Some(mut exchange) = exchange else { return Ok(Vec::new()) };
        let problems = exchange.sync(Direction::In).await?.problems.into_iter();
        Ok(problems.map(|it| format!("{}; {}", it.error, it.hint)).collect())
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "team" {
            share_memory, "POST /v1/memories/{id}/share", "Write a memory to a file in the repository"
                .reach(Reach::Workspace)
                => |call, Id { id }| call.share_memory(&id).await;
            unshare_memory, "POST /v1/memories/{id}/unshare", "Delete a memory's file" .reach(Reach::Workspace)
                => |call, Id { id }| call.unshare_memory(&id).await;
            share_frame, "POST /v1/frames/{id}/share", "Write a note to a file in the repository"
                .reach(Reach::Workspace)
                => |call, Id { id }| call.share_frame(&id).await;
            unshare_frame, "POST /v1/frames/{id}/unshare", "Delete a note's file" .reach(Reach::Workspace)
                => |call, Id { id }| call.unshare_frame(&id).await;
            sync, "POST /v1/sync", "Bring shared memories and notes into step with their files"
                .reach(Reach::Workspace)
                => |call, request| call.sync(request).await;
        }
    }
}
