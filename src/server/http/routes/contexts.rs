//! Contexts and their receipts.

use annal::BuildContext;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::server::http::dispatch::check_workspace;
use crate::server::http::operation::{Operation, operation};

#[derive(Deserialize, JsonSchema)]
struct Receipt {
    /// The receipt that a build gave.
    receipt: String,
}

#[derive(Deserialize, JsonSchema)]
struct Receipts {
    /// The receipt to compare from.
    receipt: String,
    /// The receipt to compare it with.
    to: String,
}

pub fn operations() -> Vec<Operation> {
    vec![
        operation(
            "POST /v1/contexts",
            "build_context",
            "Build what a model should see, and log its receipt",
            async |call, request: BuildContext| {
                if request.scan || !request.paths.is_empty() {
                    check_workspace(&call)?;
                }
                call.build_context(request).await
            },
        ),
        operation(
            "GET /v1/receipts",
            "list_receipts",
            "List the contexts that were served, newest first",
            async |call, filter| call.list_receipts(filter).await,
        ),
        operation(
            "GET /v1/receipts/{receipt}",
            "show_context",
            "Get a context again, byte for byte",
            async |call, Receipt { receipt }| call.show_context(&receipt).await,
        ),
        operation(
            "GET /v1/receipts/{receipt}/diff",
            "diff_contexts",
            "Compare two contexts",
            async |call, it: Receipts| call.diff_contexts(&it.receipt, &it.to).await,
        ),
    ]
}
