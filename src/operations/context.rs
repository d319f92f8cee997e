use schemars::JsonSchema;
use serde::Deserialize;

use crate::BuildContext;
use crate::operations::table;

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

table! {
    "contexts" {
        build_context, "POST /v1/contexts", "Build what a model should see, and log its receipt"
            => |call, request| {
                let BuildContext { scan, paths, .. } = &request;
                if *scan || !paths.is_empty() {
                    call.check_workspace()?;
                }
                call.build_context(request).await
            };
        list_receipts, "GET /v1/receipts", "List the contexts that were served, newest first"
            => |call, filter| call.list_receipts(filter).await;
        show_context, "GET /v1/receipts/{receipt}", "Get a context again, byte for byte"
            => |call, Receipt { receipt }| call.show_context(&receipt).await;
        diff_contexts, "GET /v1/receipts/{receipt}/diff", "Compare two contexts"
            => |call, Receipts { receipt, to }| call.diff_contexts(&receipt, &to).await;
    }
}
