use annal_actors::memory;
use tracing::instrument;

use crate::{
    Element, ElementPage, Engine, History, Import, ImportCounts, ListElements, MemoryPack,
    NewElement, PackRequest, RemoveElement, Removed, Result, SearchMemories, SearchResults,
    UpdateElement, import,
};

/// Memories and the other elements. A lookup by id tries the handle's project, then what has none.
impl Engine {
    /// Adds an element.
    ///
    /// A memory without an id whose content, scope, owners and key are those of a current memory
    /// is not added again: that memory is returned, revised if the request gives other fields.
    /// Without a key or a scope, the same goes for the text of any memory that the request would
    /// be served, unless it would revise one with other owners. A memory with the key of an older
    /// one supersedes it.
    ///
    /// ```
    /// # use annal::{Engine, NewElement, Status};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// let old = engine.add_element(NewElement::memory("We use SQLite.").key("db")).await?;
    /// engine.add_element(NewElement::memory("We use PostgreSQL.").key("db")).await?;
    /// assert_eq!(engine.get_element(&old.id).await?.status, Status::Superseded);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn add_element(&self, element: NewElement) -> Result<Element> {
        self.write_unprepared(element).await
    }

    /// Makes a new revision of an element, unless the changes change nothing.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn update_element(&self, update: UpdateElement) -> Result<Element> {
        self.write(update).await
    }

    /// Forgets or erases an element.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn remove_element(&self, removal: RemoveElement) -> Result<Removed> {
        self.write(removal).await
    }

    /// The element with this id, unless it was forgotten.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn get_element(&self, id: &str) -> Result<Element> {
        let id = id.to_owned();
        self.read(move |at| memory::get(at.views, at.access, &id, at.now)).await
    }

    /// Every revision of an element, forgotten or not.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn element_history(&self, id: &str) -> Result<History> {
        let id = id.to_owned();
        self.read(move |at| memory::history(at.views, at.access, &id, at.now)).await
    }

    /// A page of the elements of the handle's project and of none.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_elements(&self, filter: ListElements) -> Result<ElementPage> {
        self.read(move |at| memory::list(at.views, at.access, &filter, at.now)).await
    }

    /// The best memories in scope that fit a budget.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn pack_memories(&self, request: PackRequest) -> Result<MemoryPack> {
        let tokenizer = self.runtime.options.tokenizer.clone();
        self.read(move |at| memory::pack(at.views, at.access, &request, &*tokenizer, at.now))
            .await
            .inspect(|pack| self.runtime.counters.pack(pack))
    }

    /// The memories in scope that best match some words. It sees every write that has been
    /// acknowledged, by any process.
    ///
    /// ```
    /// # use annal::{Engine, NewElement, SearchMemories};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.add_element(NewElement::memory("Refunds need approval.").id("refunds")).await?;
    /// engine.add_element(NewElement::memory("Parcels go by road.")).await?;
    /// let found = engine.search_memories(SearchMemories::new("a refund")).await?;
    /// assert_eq!((found.total, found.memories[0].memory.id.as_str()), (1, "refunds"));
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn search_memories(&self, request: SearchMemories) -> Result<SearchResults> {
        let access = self.access()?;
        self.blocking(move |store, actors| {
            memory::search(store, &actors.memory_index, &access, &request)
        })
        .await
    }

    /// Imports JSON Lines, a JSON array, a MemoryPack, the reference MCP memory server's file, or
    /// Markdown notes and YAML elements, singly or by the folder.
    ///
    /// The whole input is checked before anything is written, and is then committed in chunks.
    /// Repeating an import changes nothing, or completes one that was interrupted.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_memories(&self, request: Import) -> Result<ImportCounts> {
        import::memories(self, request).await
    }
}
