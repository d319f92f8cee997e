//! Making links, and following them in either direction.

use annal::{ElementType, ExpandMemory, FindRelated, NewLink, Result, SortBy, SortOrder};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shape;
use crate::server::mcp::paging::{PageRange, Reply, cost, page_size};
use crate::server::mcp::schema::{Parsed, all_parsed, parsed};
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Link two elements, so that recalling the first brings the second.
#[derive(Deserialize, JsonSchema)]
pub struct Link {
    from: String,
    to: String,
    /// related_to (default), depends_on, uses, produces, member_of, owned_by or any other
    #[serde(rename = "type")]
    link_type: Option<String>,
    /// 0 to 1. Default: 1
    strength: Option<f64>,
}

impl Call for Link {
    const NAME: &str = "link";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let link_type = self.link_type.as_deref().unwrap_or("related_to");
        let link = NewLink::new(self.from, link_type, self.to);
        Reply::of(cx.engine.link(link.strength(self.strength.unwrap_or(1.0))).await?)
    }
}

/// Remove a link.
#[derive(Deserialize, JsonSchema)]
pub struct Unlink {
    from: String,
    to: String,
    /// Default: related_to
    #[serde(rename = "type")]
    link_type: Option<String>,
}

impl Call for Unlink {
    const NAME: &str = "unlink";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let link_type = self.link_type.as_deref().unwrap_or("related_to");
        Reply::of(cx.engine.unlink(&self.from, link_type, &self.to).await?)
    }
}

const MEMORY: &str = "id type name description version author tags is_active created_at updated_at \
    content date_created content_hash search_index metadata";
const RELATED: &str =
    "id type name description version author tags is_active created_at updated_at";
/// A page of an expansion ends here, so that its elements and their map come in one reply.
const RELATED_TOKENS: usize = 6500;

/// Get a memory and the elements that it links to, in one call.
#[derive(Deserialize, JsonSchema)]
pub struct Expand {
    memory_id: String,
    #[serde(default)]
    include_types: Vec<Parsed<ElementType>>,
    #[serde(default)]
    exclude_types: Vec<Parsed<ElementType>>,
    /// Follow only links of these types
    #[serde(default)]
    link_types: Vec<String>,
    #[serde(default)]
    exclude_link_types: Vec<String>,
    /// Follow only links at least this strong, 0 to 1
    min_strength: Option<f64>,
    /// Drop the weakest elements to fit this many tokens
    max_tokens: Option<u64>,
    /// Hops beyond the direct links. Default: 0
    max_depth: Option<usize>,
    /// Default: 20
    max_elements: Option<usize>,
    /// List missing elements in `errors` instead of failing. Default: false
    ignore_errors: Option<bool>,
}

impl Call for Expand {
    const NAME: &str = "expand_memory_context";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = ExpandMemory::new(self.memory_id)
            .link_types(self.link_types)
            .exclude_link_types(self.exclude_link_types)
            .min_strength(self.min_strength.unwrap_or(0.0))
            .include_types(all_parsed(self.include_types))
            .exclude_types(all_parsed(self.exclude_types))
            .max_depth(self.max_depth.unwrap_or(0))
            .ignore_errors(self.ignore_errors.unwrap_or(false));
        let range = cx.range(self.max_elements.unwrap_or(request.max_elements))?;
        // A longer walk would drop other elements, so under a limit on tokens all pages share one.
        let is_bounded = self.max_tokens.is_some();
        request.max_tokens = self.max_tokens;
        request.max_elements = if is_bounded { range.size } else { range.end() };
        let found = cx.engine.expand_memory(request).await?;

        let (mut elements, mut map, mut room) = (Vec::new(), json!({}), RELATED_TOKENS);
        for element in range.of(&found.related_elements) {
            let (id, shown) = (&element.id, shape::only(element, RELATED)?);
            let types = json!(found.relationship_map.get(id));
            room = match cost(&format!("{shown},{id:?}:{types}"), room) {
                Some(tokens) => room - tokens,
                None if elements.is_empty() => 0,
                None => break,
            };
            map[id] = types;
            elements.push(shown);
        }
        let (count, is_first) = (elements.len(), range.skip == 0);
        let mut reply = json!({
            "memory": shape::only(&found.memory, if is_first { MEMORY } else { "id" })?,
            "related_elements": Value::from(elements),
            "relationship_map": map,
            "total_elements": count,
            "tokens_saved": (count * 150).saturating_sub(25),
            "fetch_duration_ms": found.fetch_duration_ms,
        });
        if found.has_errors() {
            reply["errors"] = json!(found.errors);
        }
        if is_bounded && found.truncated {
            reply["truncated"] = true.into();
        }
        let at_least = found.total_elements + usize::from(found.truncated && !is_bounded);
        Ok(Reply::of(reply)?.followed_by(PageRange { size: count, ..range }.next(at_least)))
    }
}

/// Find the memories that link to an element.
#[derive(Deserialize, JsonSchema)]
pub struct Related {
    element_id: String,
    /// Only with all of these
    #[serde(default)]
    include_tags: Vec<String>,
    /// None with any of these
    #[serde(default)]
    exclude_tags: Vec<String>,
    author: Option<String>,
    /// Created on or after, YYYY-MM-DD
    from_date: Option<String>,
    /// Created on or before, YYYY-MM-DD
    to_date: Option<String>,
    /// Default: updated_at
    sort_by: Option<Parsed<SortBy>>,
    /// Default: desc
    sort_order: Option<Parsed<SortOrder>>,
    /// Default: 50
    limit: Option<usize>,
}

impl Call for Related {
    const NAME: &str = "find_related_memories";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut request = FindRelated::new(self.element_id)
            .include_tags(self.include_tags)
            .exclude_tags(self.exclude_tags)
            .sort_by(parsed(self.sort_by).unwrap_or_default())
            .sort_order(parsed(self.sort_order).unwrap_or_default());
        (request.from_date, request.to_date) = (self.from_date, self.to_date);
        (request.author, request.cursor) = (self.author, cx.page_id);
        request.limit = self.limit.map(page_size);
        let found = cx.engine.related_memories(request).await?;
        let names = "element_id element_type element_name total_memories memories index_stats \
            search_duration";
        Ok(Reply::of(shape::only(&found, names)?)?.followed_by(found.next_cursor))
    }
}
