//! The handle through which everything is done.

mod admin;
mod admission;
mod allowance;
mod calls;
mod context;
mod copy;
mod describe;
mod doctor;
mod erasure;
mod export;
mod frames;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod gateway;
mod graph;
mod holders;
mod index;
mod learning;
mod log;
mod maintenance;
mod memory;
mod merge;
mod metrics;
#[cfg(feature = "model")]
mod model;
mod names;
mod options;
mod owners;
mod past;
mod patterns;
mod queue;
mod runtime;
mod salvage;
mod session;
mod state;
mod subscription;
mod team;
mod upstream;
mod watch;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use actix::Addr;
use annal_actors::limits::check_name;
use annal_actors::{Access, Actors, Command, IdempotencyKey, SCHEMA, Ticket};
use annal_events::{Store, StoreError, Views};
use jiff::Timestamp;

#[cfg(feature = "schema")]
pub use admin::operations::parse_head;
pub use admin::{ChainHead, Rebuild, Rebuilt, Stats};
use allowance::Allowance;
pub use copy::{Copied, CopyStore, Purge, Purged};
pub use doctor::{Check, Diagnosis};
pub use export::{ExportLog, ImportLog};
use holders::naming_holders;
pub use index::{Indexed, UpdateIndexes};
pub use learning::LearnSession;
pub use log::{LogFilter, LogPage, LogRecord, LoggedEvent};
pub use maintenance::Maintain;
pub use merge::Merged;
pub use metrics::{BudgetCounts, CacheCounts, Metrics};
#[cfg(feature = "model")]
pub use model::{EmbedderSource, ModelStatus, RemovedModel};
pub use options::Options;
pub use past::At;
use runtime::Runtime;
pub use salvage::{Lost, Salvage, Salvaged};
pub use subscription::Subscription;
pub use upstream::{Freshness, MinPosition, Pushed, Upstream, UpstreamStatus};
pub use watch::{Watch, WatchOptions};

use crate::{Caller, Embedder, Result, Workspace};

/// The rows of every area.
#[cfg(feature = "schema")]
pub(crate) fn operations() -> Vec<crate::operations::Operation> {
    let areas = [
        memory::operations::rows,
        graph::operations::rows,
        context::operations::rows,
        session::operations::rows,
        learning::operations::rows,
        calls::operations::rows,
        state::operations::rows,
        frames::operations::rows,
        team::operations::rows,
        queue::operations::rows,
        patterns::operations::rows,
        owners::operations::rows,
        erasure::operations::rows,
        log::operations::rows,
        admin::operations::rows,
        index::operations::rows,
        doctor::operations::rows,
        upstream::operations::rows,
    ];
    areas.iter().flat_map(|rows| rows()).collect()
}

/// A handle on a store. It is cheap to clone, and works inside any async runtime.
///
/// A handle makes its requests as one [`Caller`], in one project or in none, and for one end user of
/// that project or for none. [`Engine::in_project`], [`Engine::for_user`] and [`Engine::as_caller`]
/// give further handles on the same engine. Any number of engines, in
/// any number of processes, can share a store.
///
/// A write returns once it is on disk. When too many are in flight, further ones wait. If its
/// future is dropped, a write happens either wholly or not at all, and a scan of the store stops.
///
/// ```
/// # use annal::{Engine, NewElement};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let dir = tempfile::tempdir()?;
/// let engine = Engine::open(&dir).await?;
/// let (shop, blog) = (engine.in_project("shop"), engine.in_project("blog"));
/// let memory = shop.add_element(NewElement::memory("Refunds take a week.")).await?;
/// assert!(shop.get_element(&memory.id).await.is_ok());
/// assert!(blog.get_element(&memory.id).await.is_err());
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Engine {
    runtime: Arc<Runtime>,
    caller: Caller,
    project: Option<String>,
    user: Option<String>,
    workspace: Option<Arc<Workspace>>,
    code_on_request: bool,
    idempotency_key: Option<IdempotencyKey>,
    allowance: Allowance,
}

/// What a query has to work with.
pub(crate) struct QueryInputs<'a, 't> {
    pub views: &'a Views<'t>,
    pub access: &'a Access,
    pub store: &'a Store,
    pub actors: &'a Actors,
    pub now: Timestamp,
}

impl Engine {
    /// Opens the store in `dir`. The first write creates it, and it reads as empty until then.
    pub async fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(dir, Options::default()).await
    }

    /// Opens a store with options.
    pub async fn open_with(dir: impl AsRef<Path>, options: Options) -> Result<Self> {
        let dir = dir.as_ref().to_owned();
        let open = move |options: &Options| {
            let store = Store::open(&dir, &SCHEMA, options.store.clone());
            let store = store.map_err(|error| naming_holders(&dir, error.into()))?;
            upstream::catch_up_at_open(&store, &options.progress).map(|()| store)
        };
        let runtime = Arc::new(Runtime::start(options, open).await?);
        Ok(Self {
            runtime,
            caller: Caller::new("library"),
            project: None,
            user: None,
            workspace: None,
            code_on_request: false,
            idempotency_key: None,
            allowance: Allowance::default(),
        })
    }

    /// A handle whose requests are made in this project.
    #[must_use]
    pub fn in_project(&self, project: impl Into<String>) -> Self {
        Self { project: Some(project.into()), ..self.clone() }
    }

    /// A handle whose requests are made in no project.
    #[must_use]
    pub fn without_project(&self) -> Self {
        Self { project: None, ..self.clone() }
    }

    /// A handle whose requests are for this end user of its project. They see that user's things and
    /// the shared ones, and write only that user's.
    ///
    /// ```
    /// # use annal::{Engine, NewElement, SearchMemories};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// let shop = Engine::open(&dir).await?.in_project("shop");
    /// shop.for_user("c17").add_element(NewElement::memory("Lives in Ghent.")).await?;
    /// let search = SearchMemories::new("Ghent");
    /// assert_eq!(shop.for_user("c17").search_memories(search.clone()).await?.total, 1);
    /// assert_eq!(shop.for_user("c18").search_memories(search.clone()).await?.total, 0);
    /// assert_eq!(shop.search_memories(search).await?.total, 0);
    /// assert_eq!(shop.erase_user("c17").await?.counts.memories, 1);
    /// # Ok(())
    /// # }
    /// ```
    #[must_use]
    pub fn for_user(&self, user: impl Into<String>) -> Self {
        Self { user: Some(user.into()), ..self.clone() }
    }

    /// The same for a user that a request names, unless the handle is for another already.
    #[doc(hidden)]
    pub fn as_user(&self, user: &str) -> Result<Self> {
        if self.user().is_some_and(|own| own != user) {
            let message = "this caller or this request is for another user";
            return Err(crate::Error::new(crate::ErrorCode::Forbidden, message));
        }
        Ok(self.for_user(user))
    }

    /// Whether its requests cannot be made in no project.
    #[cfg(feature = "schema")]
    pub(crate) fn is_confined(&self) -> bool {
        self.caller.project().or(self.user()).is_some()
    }

    /// A handle whose requests are for no user, unless its caller is bound to one.
    #[must_use]
    pub fn without_user(&self) -> Self {
        Self { user: None, ..self.clone() }
    }

    /// A handle whose trees and frames are this workspace's. Its project is not changed: see
    /// [`Workspace::project`].
    #[must_use]
    pub fn in_workspace(&self, workspace: Workspace) -> Self {
        Self { workspace: Some(Arc::new(workspace)), ..self.clone() }
    }

    /// A handle that can read no workspace's files.
    #[must_use]
    pub fn without_workspace(&self) -> Self {
        Self { workspace: None, ..self.clone() }
    }

    /// A handle whose contexts have code only if their request asks for a scan or for paths.
    #[doc(hidden)]
    #[must_use]
    pub fn with_code_on_request(&self) -> Self {
        Self { code_on_request: true, ..self.clone() }
    }

    /// A handle for another caller, in that caller's project if it is bound to one. It has no
    /// right that this handle lacks, so a confined handle can be given away.
    #[must_use]
    pub fn as_caller(&self, caller: Caller) -> Self {
        let project = caller.project().map(str::to_owned).or_else(|| self.project.clone());
        Self { caller: caller.within(&self.caller), project, ..self.clone() }
    }

    /// A handle for one write that may be repeated. A repeat writes nothing and returns the first
    /// result, and another request under the same key is refused. Keys belong to the caller's name,
    /// the project and the user, and do not expire.
    #[must_use]
    pub fn with_idempotency_key(&self, key: impl Into<String>) -> Self {
        let key = IdempotencyKey { text: key.into(), alias: None };
        Self { idempotency_key: Some(key), ..self.clone() }
    }

    /// The same, for a key that has a second spelling. It is checked at once, since some writes keep none.
    #[doc(hidden)]
    pub fn with_aliased_key(&self, text: String, alias: String) -> Result<Self> {
        check_name("the idempotency key", &text)?;
        let key = IdempotencyKey { text, alias: Some(alias) };
        Ok(Self { idempotency_key: Some(key), ..self.clone() })
    }

    /// The project that this handle's requests are made in.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// The end user that this handle's requests are for.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref().or(self.caller.user())
    }

    /// Gives the refusal that every request would get, if the handle's project or user is malformed or out
    /// of its caller's reach.
    pub fn check_project(&self) -> Result<()> {
        self.access().map(drop)
    }

    /// What embeds just now. Its methods block, so they are not for an async runtime's own threads.
    #[doc(hidden)]
    pub fn embedder(&self) -> Result<Option<Arc<dyn Embedder>>> {
        self.access()?.check_unbound("use the embedder")?;
        (self.runtime.actors.embedder)()
    }

    /// Stops its workers, finishes the writes that were admitted, and lets go of the store. Every handle on this
    /// engine then answers [`ErrorCode::Closed`](crate::ErrorCode::Closed).
    ///
    /// Dropping the last handle also lets go of the store, but blocks its thread to do so.
    pub async fn close(&self) {
        self.runtime.close().await;
    }

    pub(crate) fn access(&self) -> Result<Access> {
        Access::new(self.caller.clone(), self.project.clone(), self.user.clone())
    }

    /// Refuses a caller that may not change the store as a whole.
    fn check_owner(&self, what: &str) -> Result<Access> {
        let access = self.access()?;
        access.check_unbound(what).and_then(|()| access.check_writer()).map(|()| access)
    }

    pub(crate) fn workspace(&self) -> Result<&Workspace> {
        let none = || crate::Error::invalid("this handle has no workspace");
        self.workspace.as_deref().ok_or_else(|| none().suggest(crate::hint::Hint::GiveWorkspace))
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        self.runtime.journal.store()
    }

    /// The handle for a write that only prepares for the request.
    pub(crate) fn unkeyed(&self) -> Self {
        Self { idempotency_key: None, ..self.clone() }
    }

    /// The handle for one of the several commands that make up a request.
    pub(crate) fn for_part(&self, part: usize) -> Self {
        let spelling = |key: &String| {
            if part == 0 {
                key.clone()
            } else {
                annal_events::Hash::of_parts([key, &part.to_string()]).to_string()
            }
        };
        let key = |key: &IdempotencyKey| IdempotencyKey {
            text: spelling(&key.text),
            alias: key.alias.as_ref().map(spelling),
        };
        Self { idempotency_key: self.idempotency_key.as_ref().map(key), ..self.clone() }
    }

    /// A command may be prepared from a snapshot, which then has to show other nodes' writes.
    pub(crate) async fn write<C: Command>(&self, command: C) -> Result<C::Reply>
    where
        Actors: AsRef<Addr<C::Actor>>,
    {
        self.access()?.check_writer()?;
        self.follow_now().await?;
        self.write_unprepared(command).await
    }

    /// For a command that reads only inside its transaction, which catches up by itself.
    async fn write_unprepared<C: Command>(&self, command: C) -> Result<C::Reply>
    where
        Actors: AsRef<Addr<C::Actor>>,
    {
        let access = self.access()?;
        access.check_writer()?;
        let idempotency_key = self.idempotency_key.clone();
        idempotency_key.iter().try_for_each(|key| check_name("the idempotency key", &key.text))?;
        let permits = self.runtime.admission.admit(admission::weigh(&command)).await?;
        let admission = Arc::new((permits, self.allowance.held.clone()));
        let reply =
            self.runtime.actors.send(command, Ticket { access, idempotency_key, admission });
        reply.await.map_err(|error| naming_holders(self.store().dir(), error))
    }

    /// Runs a query on one snapshot, off the caller's thread and through no mailbox.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(QueryInputs<'_, '_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let access = self.access()?;
        self.cancellable(move |store, actors| {
            store.read(|views| run_query(query, views, &access, store, actors))
        })
        .await
    }

    /// [`Engine::read`] for a query of a few rows, which takes less time than a hop to another thread.
    /// It runs on the caller's if that needs no lock, so it can wait for the disk but for no process.
    pub(crate) async fn look_up<T: Send + 'static>(
        &self,
        query: impl FnOnce(QueryInputs<'_, '_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        tokio::task::coop::consume_budget().await;
        let (access, store) = (self.access()?, self.store());
        if let Some(snapshot) = store.current_snapshot() {
            let actors = &self.runtime.actors;
            return store.read_in(snapshot, |it| run_query(query, it, &access, store, actors));
        }
        self.read(query).await
    }

    pub(crate) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store, &Actors) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (store, actors) = (self.store().clone(), self.runtime.actors.clone());
        let (span, thread) = (tracing::Span::current(), self.take_thread().await?);
        let work = move || {
            let _thread = thread;
            span.in_scope(|| annal_events::catch_panic(|| work(&store, &actors)))
        };
        let reply =
            self.runtime.tokio.spawn_blocking(work).await.map_err(|_| StoreError::Closed)?;
        reply.map_err(|error| naming_holders(self.store().dir(), error))
    }
}

fn run_query<T>(
    query: impl FnOnce(QueryInputs<'_, '_>) -> Result<T>,
    views: &Views<'_>,
    access: &Access,
    store: &Store,
    actors: &Actors,
) -> Result<T> {
    let access = &*access.resolved(views)?;
    query(QueryInputs { views, access, store, actors, now: store.now() })
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine")
            .field("dir", &self.store().dir())
            .field("caller", &self.caller)
            .field("project", &self.project)
            .finish_non_exhaustive()
    }
}
