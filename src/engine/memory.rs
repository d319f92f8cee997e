use std::borrow::Cow;

use annal_actors::memory;
use tracing::instrument;

use crate::{
    Element, ElementPage, Engine, History, Import, ImportCounts, ImportSettings, ImportedMemories,
    ListElements, MemoryPack, NewElement, PackRequest, Remembered, RemoveElement, Removed, Result,
    SearchMemories, SearchResults, UpdateElement, import,
};

/// Memories and the other elements. A lookup by id tries the handle's user, then its project, then what
/// has neither.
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
    pub async fn add_element(&self, mut element: NewElement) -> Result<Element> {
        if let Ok(workspace) = self.workspace() {
            self.place_paths(&mut element.paths)?;
            element.marks.related_paths = self.paths_among(&element.related_to);
            let is_its_own = self.user().is_none() && !element.marks.shared;
            element.marks.branch = is_its_own.then(|| workspace.side_branch()).flatten();
        }
        self.for_element(&element).write_unprepared(element).await
    }

    /// Spells a memory's paths from the root of the workspace, if there is one.
    fn place_paths(&self, paths: &mut [String]) -> Result<()> {
        if self.workspace.is_some() && !paths.is_empty() {
            let site = self.site()?;
            for path in paths.iter_mut().filter(|path| !path.trim().is_empty()) {
                *path = site.resolve(path.as_ref())?;
            }
        }
        Ok(())
    }

    /// The ids that are paths of the workspace, each with its spelling from the root.
    fn paths_among(&self, ids: &[String]) -> Vec<(String, String)> {
        let placed = |id: &String| {
            let site = self.site().ok()?;
            Some((id.clone(), site.resolve(id.as_ref()).ok().filter(|path| site.has(path))?))
        };
        ids.iter().filter(|id| id.contains(['/', '.'])).filter_map(placed).collect()
    }

    /// Adds a memory as [`Engine::add_element`] does, and then searches for the current ones that are
    /// like it, so that the caller can supersede one that no longer holds.
    ///
    /// ```
    /// # use annal::{Engine, NewElement};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// engine.remember(NewElement::memory("Orders are in MySQL.")).await?;
    /// let news = NewElement::memory("Orders moved to PostgreSQL.");
    /// let outdated = &engine.remember(news.clone()).await?.similar[0];
    /// let again = engine.remember(news.supersedes(&outdated.id)).await?;
    /// assert_eq!(again.superseded[0].content, "Orders are in MySQL.");
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn remember(&self, memory: NewElement) -> Result<Remembered> {
        let (access, supersedes) = (self.for_element(&memory).access()?, memory.supersedes.clone());
        let memory = self.add_element(memory).await?;
        let written = memory.clone();
        let reply = self.blocking(move |store, actors| {
            memory::remembered(
                store,
                &actors.memory_index,
                &access,
                &written,
                supersedes.as_deref(),
            )
        });
        // The write is made, so a failed search must not make it look refused.
        Ok(reply.await.unwrap_or_else(|error| {
            tracing::warn!(%error, "the memory was added, but no similar ones could be looked for");
            Remembered::alone(memory)
        }))
    }

    /// A user is one of the project that the element names.
    fn for_element(&self, element: &NewElement) -> Cow<'_, Self> {
        let project = element.project_id.as_ref().filter(|_| self.user().is_some());
        project.map_or(Cow::Borrowed(self), |project| Cow::Owned(self.in_project(project)))
    }

    /// Makes a new revision of an element, unless the changes change nothing.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn update_element(&self, mut update: UpdateElement) -> Result<Element> {
        self.place_paths(update.paths.as_deref_mut().unwrap_or_default())?;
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
        self.look_up(move |at| memory::get(at.views, at.access, &id, at.now)).await
    }

    /// Every revision of an element, forgotten or not.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn element_history(&self, id: &str) -> Result<History> {
        let id = id.to_owned();
        self.read(move |at| memory::history(at.views, at.access, &id, at.now)).await
    }

    /// A page of the elements of the handle's project and of none. For no user, it has every user's.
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

    /// The memories in scope that best answer a query, by words, time and, with a model, meaning. It sees every write that has been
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

    /// Imports a file in any [format](crate::ImportFormat) that has memories, or a folder of notes.
    ///
    /// The whole input is checked before anything is written, and is then committed in chunks.
    /// Repeating an import changes nothing, or completes one that was interrupted.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_memories(&self, request: Import) -> Result<ImportCounts> {
        Ok(import::memories(self, request, ImportSettings::default()).await?.counts)
    }

    /// The same, with an account of every item.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_memories_with(
        &self,
        request: Import,
        settings: ImportSettings,
    ) -> Result<ImportedMemories> {
        import::memories(self, request, settings).await
    }
}

/// As the front ends look a memory up: they refuse another type, as an update or a removal does.
impl Engine {
    #[doc(hidden)]
    pub async fn get_memory(&self, id: &str) -> Result<Element> {
        self.get_element(id).await?.into_memory()
    }

    /// An id that was used again has the type of its newest element.
    #[doc(hidden)]
    pub async fn memory_history(&self, id: &str) -> Result<History> {
        let history = self.element_history(id).await?;
        let newest = history.revisions.iter().rev().find_map(|step| step.element.as_ref());
        newest.cloned().map(Element::into_memory).transpose().map(|_| history)
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    /// Memories, newest first.
    #[derive(Serialize, JsonSchema)]
    struct MemoryPage {
        /// This page's.
        memories: Vec<Element>,
        /// How many pass the filter.
        total: u64,
        /// The `cursor` of the next page, if there is one.
        next_cursor: Option<String>,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Remove {
        #[serde(flatten)]
        removal: RemoveElement,
        /// Also drop the text of all its revisions from the log, for good.
        #[serde(default)]
        erase: bool,
    }

    #[derive(Deserialize, JsonSchema)]
    struct ImportMemories {
        /// The scope of each memory that gives none.
        scope: Option<Scope>,
        /// The repo of each memory that names none.
        repo: Option<String>,
        /// The task of each memory that names none.
        task: Option<String>,
        /// The agent of each memory that names none.
        agent: Option<String>,
        #[serde(flatten)]
        options: ImportOptions,
        #[serde(flatten)]
        how: ImportHow,
    }

    table! {
        "memories" {
            list_memories, "GET /v1/memories", "List memories, newest first" .fixes("type", "memory")
                => |call, filter| {
                    let ElementPage { elements, total, next_cursor, .. } = call.list_elements(filter).await?;
                    Ok(MemoryPage { memories: elements, total, next_cursor })
                };
            add_memory, "POST /v1/memories", "Add one, and find those like it" .fixes("type", "memory").requires("content")
                => |call, memory| call.remember(memory).await;
            get_memory, "GET /v1/memories/{id}", "Get one"
                => |call, Id { id }| call.get_memory(&id).await;
            update_memory, "PATCH /v1/memories/{id}", "Make a new revision" .fixes("type", "memory")
                => |call, update| call.update_element(update).await;
            remove_memory, "DELETE /v1/memories/{id}", "Stop serving it, and keep its history unless it is erased"
                .fixes("type", "memory")
                => |call, Remove { removal, erase }| call.remove_element(removal.erase(erase)).await;
            get_memory_history, "GET /v1/memories/{id}/history", "Get every revision"
                => |call, Id { id }| call.memory_history(&id).await;
            search_memories, "GET /v1/search", "Find the memories in scope that best answer a query"
                .requires("query")
                => |call, request| call.search_memories(request).await;
            pack_memories, "GET /v1/pack", "Get the best memories in scope that fit a budget"
                => |call, request| call.pack_memories(request).await;
            import_memories, "POST /v1/imports/memories", "Import memories from a file"
                .takes_file()
                => |call, ImportMemories { scope, repo, task, agent, options, how }| {
                    let mut owners = Audience::default();
                    owners.repo = repo;
                    owners.task = task;
                    owners.agent = agent;
                    call.import_memories_with(Import { scope, owners, ..call.import(options) }, how.into()).await
                };
        }
        "elements" {
            list_elements, "GET /v1/elements", "List elements, newest first"
                => |call, filter| call.list_elements(filter).await;
            add_element, "POST /v1/elements", "Add one" .requires("type")
                => |call, element| call.add_element(element).await;
            get_element, "GET /v1/elements/{id}", "Get one"
                => |call, Id { id }| call.get_element(&id).await;
            update_element, "PATCH /v1/elements/{id}", "Make a new revision"
                => |call, update| call.update_element(update).await;
            remove_element, "DELETE /v1/elements/{id}", "Stop serving it, and keep its history unless it is erased"
                => |call, Remove { removal, erase }| call.remove_element(removal.erase(erase)).await;
            get_element_history, "GET /v1/elements/{id}/history", "Get every revision"
                => |call, Id { id }| call.element_history(&id).await;
        }
    }
}
