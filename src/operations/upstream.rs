use crate::operations::{Nothing, Reach, table};

table! {
    "server" {
        get_upstream, "GET /v1/upstream", "Get how the store stands to its upstream" .reach(Reach::Store)
            => |call, Nothing {}| call.upstream_status().await;
    }
}
