//! Links, and the graph as a whole.

use annal::{Error, ErrorCode, Graph, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Nothing;
use crate::server::http::operation::{Call, Operation, operation};

#[derive(Deserialize, JsonSchema)]
struct Ends {
    /// The id that it starts from.
    from: String,
    /// Its type.
    #[serde(rename = "type")]
    link_type: String,
    /// The id that it points at.
    to: String,
}

#[derive(Deserialize, JsonSchema)]
struct Infer {
    /// 0.9 for an id such as `db-main`, 0.7 for a name of several words, 0.5 for a plain word.
    #[serde(default)]
    min_strength: f64,
}

#[derive(Deserialize, JsonSchema)]
struct Draw {
    /// The drawing's language.
    #[serde(default)]
    format: Language,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Language {
    #[default]
    Dot,
    Mermaid,
}

/// The graph in DOT or Mermaid.
#[derive(Serialize, JsonSchema)]
struct Drawing {
    /// Its source.
    text: String,
}

pub fn operations() -> Vec<Operation> {
    vec![
        operation("POST /v1/links", "link", "Link two elements", async |call, link| {
            call.link(link).await
        }),
        operation("DELETE /v1/links", "unlink", "Remove a link", async |call, it: Ends| {
            call.unlink(&it.from, &it.link_type, &it.to).await
        }),
        operation(
            "GET /v1/graph",
            "get_graph",
            "Get all nodes and links",
            async |call, Nothing {}| call.graph().await,
        ),
        operation(
            "GET /v1/graph/drawing",
            "draw_graph",
            "Draw the graph",
            async |call, Draw { format }| {
                let draw = match format {
                    Language::Dot => Graph::to_dot,
                    Language::Mermaid => Graph::to_mermaid,
                };
                Ok(Drawing { text: survey(&call, draw).await? })
            },
        ),
        operation(
            "GET /v1/graph/check",
            "check_graph",
            "List dangling links and depends_on cycles",
            async |call, Nothing {}| survey(&call, Graph::check).await,
        ),
        operation(
            "GET /v1/graph/stats",
            "measure_graph",
            "Get hubs, orphans and components",
            async |call, Nothing {}| survey(&call, Graph::stats).await,
        ),
        operation(
            "GET /v1/graph/proposals",
            "propose_links",
            "Propose links from the ids and names that elements mention",
            async |call, it: Infer| call.infer_links(it.min_strength).await,
        ),
        operation(
            "POST /v1/graph/infer",
            "infer_links",
            "Write the proposed links",
            async |call, it: Infer| call.apply_inferred_links(it.min_strength).await,
        ),
        operation(
            "POST /v1/graph/clean",
            "clean_graph",
            "Remove dangling links",
            async |call, Nothing {}| call.clean_graph().await,
        ),
    ]
}

/// Works through the whole graph where that holds up no other request.
async fn survey<T: Send + 'static>(call: &Call, work: fn(&Graph) -> T) -> Result<T> {
    let graph = call.graph().await?;
    let done = tokio::task::spawn_blocking(move || work(&graph)).await;
    done.map_err(|error| Error::new(ErrorCode::Closed, error))
}
