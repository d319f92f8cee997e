use annal_actors::graph::{self, ApplyInference, CleanGraph, Unlink};
use tracing::instrument;

use crate::{
    Cleaned, ElementLinks, Engine, ExpandMemory, Expansion, FindRelated, Graph, Inference, Link,
    NewLink, RelatedMemories, Result, Unlinked,
};

/// Links between elements. None of these leaves the handle's project and what has no project.
impl Engine {
    /// Links two elements.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn link(&self, link: NewLink) -> Result<Link> {
        self.write(link).await
    }

    /// Removes a link. If the element declares it, that makes a new revision of the element.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn unlink(&self, from: &str, link_type: &str, to: &str) -> Result<Unlinked> {
        self.write(Unlink { from: from.into(), link_type: link_type.into(), to: to.into() }).await
    }

    /// The links from an element, and to it.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn element_links(&self, id: &str) -> Result<ElementLinks> {
        let id = id.to_owned();
        self.read(move |at| graph::links_of(at.views, at.access, &id)).await
    }

    /// A memory with the elements that it links to, found breadth first.
    ///
    /// ```
    /// # use annal::{ElementType, Engine, ExpandMemory, NewElement, NewLink};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.add_element(NewElement::memory("Releases go out on Monday.").id("release")).await?;
    /// engine.add_element(NewElement::new(ElementType::Skill, "Deploying").id("deploy")).await?;
    /// engine.link(NewLink::new("release", "uses", "deploy")).await?;
    ///
    /// let expansion = engine.expand_memory(ExpandMemory::new("release")).await?;
    /// assert_eq!(expansion.related_elements[0].name, "Deploying");
    /// assert_eq!(expansion.relationship_map["deploy"], ["uses"]);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn expand_memory(&self, request: ExpandMemory) -> Result<Expansion> {
        let tokenizer = self.runtime.options.tokenizer.clone();
        self.read(move |at| graph::expand(at.views, at.access, &request, &*tokenizer, at.now)).await
    }

    /// The memories that link to an element.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn related_memories(&self, request: FindRelated) -> Result<RelatedMemories> {
        self.read(move |at| {
            graph::related(&at.actors.related_cache, at.views, at.access, &request, at.now)
        })
        .await
    }

    /// The whole graph, to check, measure or draw.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn graph(&self) -> Result<Graph> {
        self.read(|at| graph::load(at.views, at.access, at.now)).await
    }

    /// Removes dangling links from the elements that declare them.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn clean_graph(&self) -> Result<Cleaned> {
        self.write(CleanGraph).await
    }

    /// Proposes links of at least this strength, from the ids and names that elements mention.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn infer_links(&self, min_strength: f64) -> Result<Inference> {
        self.read(move |at| graph::infer(at.views, at.access, min_strength, at.now)).await
    }

    /// Writes the links that [`Engine::infer_links`] proposes.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn apply_inferred_links(&self, min_strength: f64) -> Result<Inference> {
        self.write(ApplyInference { min_strength }).await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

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

    table! {
        "memories" {
            get_memory_links, "GET /v1/memories/{id}/links", "Get the links from it and to it"
                => |call, Id { id }| call.element_links(&call.get_memory(&id).await?.id).await;
            expand_memory, "GET /v1/memories/{id}/expansion", "Get a memory with the elements that it links to"
                => |call, request| call.expand_memory(request).await;
        }
        "elements" {
            get_element_links, "GET /v1/elements/{id}/links", "Get the links from it and to it"
                => |call, Id { id }| call.element_links(&id).await;
            find_related_memories, "GET /v1/elements/{id}/memories", "Find the memories that link to an element"
                => |call, request| call.related_memories(request).await;
        }
        "graph" {
            link, "POST /v1/links", "Link two elements"
                => |call, link| call.link(link).await;
            unlink, "DELETE /v1/links", "Remove a link"
                => |call, Ends { from, link_type, to }| call.unlink(&from, &link_type, &to).await;
            get_graph, "GET /v1/graph", "Get all nodes and links" .surveys()
                => |call, Nothing {}| call.graph().await;
            draw_graph, "GET /v1/graph/drawing", "Draw the graph" .surveys()
                => |call, Draw { format }| {
                    let draw = match format {
                        Language::Dot => Graph::to_dot,
                        Language::Mermaid => Graph::to_mermaid,
                    };
                    Ok(Drawing { text: with_graph(&call, draw).await? })
                };
            check_graph, "GET /v1/graph/check", "List dangling links and depends_on cycles" .surveys()
                => |call, Nothing {}| with_graph(&call, Graph::check).await;
            measure_graph, "GET /v1/graph/stats", "Get hubs, orphans and components" .surveys()
                => |call, Nothing {}| call.read(|at| annal_actors::graph::measure(at.views, at.access, at.now)).await;
            propose_links, "GET /v1/graph/proposals", "Propose links from the ids and names that elements mention" .surveys()
                => |call, Infer { min_strength }| call.infer_links(min_strength).await;
            infer_links, "POST /v1/graph/infer", "Write the proposed links" .surveys()
                => |call, Infer { min_strength }| call.apply_inferred_links(min_strength).await;
            clean_graph, "POST /v1/graph/clean", "Remove dangling links" .surveys()
                => |call, Nothing {}| call.clean_graph().await;
        }
    }

    /// Works through the whole graph where that holds up no other request.
    async fn with_graph<T: Send + 'static>(engine: &Engine, work: fn(&Graph) -> T) -> Result<T> {
        let graph = engine.graph().await?;
        engine.cancellable(move |_, _| Ok(work(&graph))).await
    }
}
