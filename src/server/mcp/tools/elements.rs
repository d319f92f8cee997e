//! Elements of any type.

use annal::{
    ElementType, Json, ListElements, NewElement, RemoveElement, Result, Status, UpdateElement,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shape;
use crate::server::mcp::paging::{Reply, page_size, to_value};
use crate::server::mcp::schema::{Parsed, all_parsed, parsed};
use crate::server::mcp::tool::{Call, Effect, ToolContext};

/// Get a memory, persona, skill, agent, template or ensemble in full, with its links.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    id: String,
}

impl Call for Get {
    const NAME: &str = "get_element";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut element = cx.engine.get_element(&self.id).await?;
        let links = cx.engine.element_links(&self.id).await?;
        // The outgoing links include the declared ones.
        (element.links, element.related_to) = Default::default();
        let mut shown = to_value(&element)?;
        let (outgoing, incoming) = (&links.outgoing, &links.incoming);
        shown["links_out"] =
            shape::each(outgoing, |it| shape::only(it, "to type strength"))?.into();
        shown["links_in"] =
            shape::each(incoming, |it| shape::only(it, "from type strength"))?.into();
        (shown["content_hash"], shown["date_created"]) = (Value::Null, Value::Null);
        Reply::of(shape::filled(shown))
    }
}

fn data(text: Option<String>) -> Result<Option<Json>> {
    text.map(|text| {
        text.parse().map_err(|error| {
            annal::Error::from(error)
                .at("data")
                .with_hint(r#"give JSON text, such as {"steps": 2}"#)
        })
    })
    .transpose()
}

/// Add a persona, skill, agent, template or ensemble. For a memory, use remember.
#[derive(Deserialize, JsonSchema)]
pub struct Add {
    #[serde(rename = "type")]
    element_type: Parsed<ElementType>,
    name: String,
    /// Default: generated
    id: Option<String>,
    content: Option<String>,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    /// Ids of related elements
    #[serde(default)]
    related_to: Vec<String>,
    /// Fields specific to its type, as JSON text
    data: Option<String>,
}

impl Call for Add {
    const NAME: &str = "add_element";
    const EFFECT: Effect = Effect::Adds;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut new = NewElement::new(self.element_type.0, self.name)
            .content(self.content.unwrap_or_default())
            .description(self.description.unwrap_or_default());
        (new.id, new.data) = (self.id, data(self.data)?);
        (new.tags, new.related_to) = (self.tags, self.related_to);
        shape::written(&cx.engine.add_element(new).await?)
    }
}

/// Make a new revision of an element. What is not given stays as it is.
#[derive(Deserialize, JsonSchema)]
pub struct Update {
    id: String,
    name: Option<String>,
    content: Option<String>,
    description: Option<String>,
    #[serde(default)]
    add_tags: Vec<String>,
    #[serde(default)]
    remove_tags: Vec<String>,
    /// Ids of related elements to add
    #[serde(default)]
    related_to: Vec<String>,
    /// Fields specific to its type, as JSON text
    data: Option<String>,
    /// An inactive element is listed, but never served
    is_active: Option<bool>,
    /// Refuse unless it is still at this revision
    if_revision: Option<u64>,
}

impl Call for Update {
    const NAME: &str = "update_element";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut update =
            UpdateElement::new(self.id).add_tags(self.add_tags).remove_tags(self.remove_tags);
        (update.name, update.content, update.related_to) =
            (self.name, self.content, self.related_to);
        (update.description, update.data) = (self.description, data(self.data)?);
        (update.is_active, update.if_revision) = (self.is_active, self.if_revision);
        shape::written(&cx.engine.update_element(update).await?)
    }
}

/// Remove an element of any type. Its history is kept.
#[derive(Deserialize, JsonSchema)]
pub struct Remove {
    id: String,
}

impl Call for Remove {
    const NAME: &str = "remove_element";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let removed = cx.engine.remove_element(RemoveElement::new(self.id)).await?;
        Reply::of(json!({"id": removed.id, "revision": removed.revision, "status": "forgotten"}))
    }
}

/// List this project's and global elements, newest first.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    #[serde(rename = "type")]
    element_type: Option<Parsed<ElementType>>,
    /// Default: current
    #[serde(default)]
    statuses: Vec<Parsed<Status>>,
    /// Only with all of these
    #[serde(default)]
    tags: Vec<String>,
    kind: Option<String>,
    author: Option<String>,
    /// Default: 20
    limit: Option<usize>,
}

impl Call for List {
    const NAME: &str = "list_elements";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let mut filter = ListElements::default()
            .statuses(all_parsed(self.statuses))
            .tags(self.tags)
            .limit(page_size(self.limit.unwrap_or(20)));
        (filter.element_type, filter.cursor) = (parsed(self.element_type), cx.page_id);
        (filter.kind, filter.author) = (self.kind, self.author);
        let page = cx.engine.list_elements(filter).await?;
        let elements = shape::each(&page.elements, |element| {
            let mut shown = shape::preview(element)?;
            (shown["status"], shown["is_active"]) =
                (json!(element.status), json!(element.is_active));
            Ok(shown)
        })?;
        let reply = Reply::of(json!({"elements": elements, "total": page.total}))?;
        Ok(reply.followed_by(page.next_cursor))
    }
}

/// Every revision of an element, even a forgotten one, oldest first, with who made it.
#[derive(Deserialize, JsonSchema)]
pub struct History {
    id: String,
}

impl Call for History {
    const NAME: &str = "get_history";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, cx: ToolContext) -> Result<Reply> {
        let history = cx.engine.element_history(&self.id).await?;
        let revisions = shape::each(&history.revisions, |step| {
            let mut shown = shape::only(step, "revision change time by supersedes")?;
            let names = "name content description details tags kind key confidence is_active data";
            shown["element"] = shape::filled(shape::only(&step.element, names)?);
            Ok(shape::filled(shown))
        })?;
        Reply::of(json!({"id": history.id, "status": history.status, "revisions": revisions}))
    }
}
