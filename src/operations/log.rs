use schemars::JsonSchema;
use serde::Deserialize;

use crate::LogFilter;
use crate::operations::table;

#[derive(Deserialize, JsonSchema)]
struct Page {
    #[serde(flatten)]
    filter: LogFilter,
    /// The most records. Defaults to 100.
    limit: Option<usize>,
}

table! {
    "log" {
        list_records, "GET /v1/log", "List the log's records, newest first"
            => |call, Page { filter, limit }| {
                let filter = LogFilter { project: call.named_project.clone(), ..filter };
                call.log_page(filter, limit.unwrap_or(100)).await
            };
    }
}
