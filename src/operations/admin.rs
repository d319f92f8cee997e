use schemars::JsonSchema;
use serde::Deserialize;

use crate::operations::Reach::Store;
use crate::operations::{Nothing, table};
use crate::{Error, Hash};

#[derive(Deserialize, JsonSchema)]
struct Verify {
    /// An earlier head, as `POSITION:HASH`, to detect a log that was cut or rewritten.
    head: Option<String>,
}

table! {
    "log" {
        get_head, "GET /v1/chain", "Get the head of the chain" .reach(Store)
            => |call, Nothing {}| call.head().await;
        verify, "GET /v1/chain/verification", "Check the file, every link of the chain and every payload"
            .reach(Store)
            => |call, Verify { head }| {
                let head = head.as_deref().map(parse_head).transpose();
                call.verify(head.map_err(|reason| Error::invalid(reason).at("head"))?).await
            };
        get_stats, "GET /v1/stats", "Count what the store holds" .reach(Store)
            => |call, Nothing {}| call.stats().await;
    }
}

/// A head that was saved as `POSITION:HASH`.
pub fn parse_head(text: &str) -> Result<(u64, Hash), String> {
    let (position, hash) = text.split_once(':').ok_or("expected POSITION:HASH")?;
    Ok((position.parse().map_err(|_| "the position is not a number")?, hash.parse()?))
}
