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
