use std::sync::Arc;

use annal_actors::Ticket;
use annal_actors::queue::{self, ChangeJobs, Work};
use annal_events::EventId;
use tokio::sync::oneshot;
use tracing::instrument;

use crate::{Engine, Job, JobPage, JobsChanged, ListJobs, Result, WorkQueue, Worked};

/// The queue of calls to providers.
impl Engine {
    /// Works on the jobs of every project that the caller may write, beside any other processes,
    /// until none is left that could run. Dropping the future, or closing the engine, stops it and
    /// leaves its jobs to be resumed.
    ///
    /// ```
    /// # use annal::{Engine, GenerateFrames, WorkQueue, Workspace};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// # let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("orders.rs"), "pub fn refund() {}")?;
    /// let engine = engine.in_project("shop").in_workspace(Workspace::at(&folder)?);
    /// engine.scan().await?;
    /// engine.generate_frames(GenerateFrames::new("orders.rs").background(true)).await?;
    ///
    /// // Later, in this process or another.
    /// let worked = engine.work_queue(WorkQueue::default()).await?;
    /// assert_eq!((worked.done, worked.remaining), (1, 0));
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all)]
    pub async fn work_queue(&self, request: WorkQueue) -> Result<Worked> {
        if !request.follow {
            self.follow_now().await?;
        }
        self.work(request, None).await
    }

    /// The newest jobs of the handle's project.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_jobs(&self, request: ListJobs) -> Result<JobPage> {
        self.read(move |at| queue::list(at.views, at.access, at.store.dir(), &request)).await
    }

    /// One job.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn get_job(&self, id: &str) -> Result<Job> {
        let id = id.to_owned();
        self.read(move |at| queue::show(at.views, at.access, &id)).await
    }

    /// Queues a failed or cancelled job again with a new budget of attempts, or without an id all
    /// of the project's failed ones, and resumes their providers.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn retry_jobs(&self, id: Option<&str>) -> Result<JobsChanged> {
        self.write(ChangeJobs { id: id.map(str::to_owned), cancel: false }).await
    }

    /// Cancels an open job, or without an id all of the project's. A call in flight is discarded.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn cancel_jobs(&self, id: Option<&str>) -> Result<JobsChanged> {
        self.write(ChangeJobs { id: id.map(str::to_owned), cancel: true }).await
    }

    /// A worker takes no place among the admitted writes, since it may run for ever. It bounds its
    /// own commands, and `close` waits for it separately.
    pub(super) async fn work(
        &self,
        request: WorkQueue,
        only: Option<Vec<EventId>>,
    ) -> Result<Worked> {
        let access = self.access()?;
        access.check_writer().and_then(|()| access.check_no_user())?;
        let (_running, stop) = oneshot::channel();
        let ticket = Ticket { access, idempotency_key: None, admission: Arc::new(()) };
        self.runtime.actors.send(Work { request, only, stop }, ticket).await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "jobs" {
            list_jobs, "GET /v1/jobs", "List jobs, newest first"
                => |call, filter| call.list_jobs(filter).await;
            get_job, "GET /v1/jobs/{id}", "Get a job"
                => |call, Id { id }| call.get_job(&id).await;
            retry_job, "POST /v1/jobs/{id}/retry", "Queue a failed or cancelled job again"
                => |call, Id { id }| call.retry_jobs(Some(&id)).await;
            cancel_job, "POST /v1/jobs/{id}/cancel", "Cancel an open job"
                => |call, Id { id }| call.cancel_jobs(Some(&id)).await;
            retry_jobs, "POST /v1/queue/retry", "Queue all of the project's failed jobs again"
                => |call, Nothing {}| call.retry_jobs(None).await;
            cancel_jobs, "POST /v1/queue/cancel", "Cancel all of the project's open jobs"
                => |call, Nothing {}| call.cancel_jobs(None).await;
        }
    }
}
