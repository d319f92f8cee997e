//! The queue of calls to providers.

use super::{Id, Nothing};
use crate::server::http::operation::{Operation, operation};

pub fn operations() -> Vec<Operation> {
    vec![
        operation("GET /v1/jobs", "list_jobs", "List jobs, newest first", async |call, filter| {
            call.list_jobs(filter).await
        }),
        operation("GET /v1/jobs/{id}", "get_job", "Get a job", async |call, Id { id }| {
            call.get_job(&id).await
        }),
        operation(
            "POST /v1/jobs/{id}/retry",
            "retry_job",
            "Queue a failed or cancelled job again",
            async |call, Id { id }| call.retry_jobs(Some(&id)).await,
        ),
        operation(
            "POST /v1/jobs/{id}/cancel",
            "cancel_job",
            "Cancel an open job",
            async |call, Id { id }| call.cancel_jobs(Some(&id)).await,
        ),
        operation(
            "POST /v1/queue/retry",
            "retry_jobs",
            "Queue all of the project's failed jobs again",
            async |call, Nothing {}| call.retry_jobs(None).await,
        ),
        operation(
            "POST /v1/queue/cancel",
            "cancel_jobs",
            "Cancel all of the project's open jobs",
            async |call, Nothing {}| call.cancel_jobs(None).await,
        ),
    ]
}
