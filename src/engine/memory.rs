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
    /// is not added again: that memory is returned. A memory with the key of an older one
    /// supersedes it.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn add_element(&self, element: NewElement) -> Result<Element> {
        self.write(element).await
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
        self.read(move |at| {
            memory::pack(at.views, at.access, &request, &*at.services.tokenizer, at.now)
        })
        .await
        .inspect(|pack| self.runtime.tally.pack(pack))
    }

    /// The memories in scope that best match some words. It sees every write that has been
    /// acknowledged, by any process.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn search_memories(&self, request: SearchMemories) -> Result<SearchResults> {
        let access = self.access()?;
        self.blocking(move |services| memory::search(services, &access, &request)).await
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
