use annal_actors::state;
use annal_actors::workflows::EraseNamespace;
use tracing::instrument;

use crate::{
    Engine, Erased, ListNamespaces, NamespacePage, ReadState, Result, StatePage, StateWritten,
    WriteState,
};

/// Host state: opaque values that a framework keeps, and that no model is served. A handle has those of
/// exactly its project and user.
impl Engine {
    /// Puts and deletes values, in one commit. A value that mostly repeats its key's last one, or for a
    /// new key that of the key before it, costs only the difference.
    ///
    /// ```
    /// # use annal::{Engine, ReadState, StateWrite, WriteState};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let dir = tempfile::tempdir()?;
    /// # let engine = Engine::open(&dir).await?;
    /// let first = WriteState::new([StateWrite::put("jobs", "cursor", "17").if_revision(0)]);
    /// engine.write_state(first.clone()).await?;
    /// assert!(engine.write_state(first).await.is_err());
    /// assert_eq!(engine.read_state(ReadState::new("jobs")).await?.values[0].revision, 1);
    /// # Ok(())
    /// # }
    /// ```
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn write_state(&self, request: WriteState) -> Result<StateWritten> {
        self.write(request).await
    }

    /// A page of a namespace's values: all, those of some keys, or those under a prefix.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn read_state(&self, request: ReadState) -> Result<StatePage> {
        self.read(move |at| state::read(at.views, at.access, &at.actors.state_values, &request))
            .await
    }

    /// A page of the namespaces' names.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_namespaces(&self, request: ListNamespaces) -> Result<NamespacePage> {
        self.read(move |at| state::list_namespaces(at.views, at.access, &request)).await
    }

    /// Erases a namespace: its name, its keys, and every value that they have had.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_namespace(&self, namespace: &str) -> Result<Erased> {
        self.write(EraseNamespace(namespace.into())).await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Namespace {
        /// Its name.
        namespace: String,
    }

    /// The largest value in base64, and some more.
    const BODY_BYTES: usize = annal_actors::limits::STATE_BYTES / 2 * 3;

    table! {
        "state" {
            write_state, "POST /v1/state", "Put and delete values of host state, in one commit" .takes_up_to(BODY_BYTES)
                => |call, request| call.write_state(request).await;
            read_state, "GET /v1/state", "Get values of a namespace, by their keys or a prefix" .requires("namespace")
                => |call, request| call.read_state(request).await;
            list_namespaces, "GET /v1/state/namespaces", "List the namespaces"
                => |call, request| call.list_namespaces(request).await;
            erase_namespace, "POST /v1/state/erase", "Erase a namespace, with every value that it has had" .erases()
                => |call, Namespace { namespace }| call.erase_namespace(&namespace).await;
        }
    }
}
