use crate::operations::{Id, Nothing, table};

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
