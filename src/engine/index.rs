//! Bringing the disposable indexes up to date.

use derive_setters::Setters;
use serde::Serialize;
use tracing::instrument;

use crate::{Engine, Progress, Result};

/// A request to bring every index up to date.
#[derive(Debug, Clone, Default, Setters)]
#[non_exhaustive]
pub struct UpdateIndexes {
    /// Is told how many memories and entries have got their vectors.
    pub progress: Progress,
}

/// The reply to [`UpdateIndexes`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Indexed {
    /// The indexes have all that the log had at this position.
    pub position: u64,
    /// The name of the embedding model, if there is one.
    pub model: Option<String>,
    /// How many memories and entries lacked a vector, and have one now.
    pub embedded: u64,
}

impl Engine {
    /// Returns once every index has caught up: the words and vectors of all projects, and the code
    /// of the handle's workspace. No search needs this, but one ranks by words alone what has no
    /// vector yet. What is done is kept if it is interrupted.
    #[instrument(skip_all)]
    pub async fn update_indexes(&self, request: UpdateIndexes) -> Result<Indexed> {
        self.check_owner("update the indexes")?;
        let site = self.workspace.as_ref().map(|_| self.site()).transpose()?;
        self.blocking(move |store, actors| {
            let position = store.read(|views| views.log().position())?;
            site.iter().try_for_each(|site| actors.selector.index_code(site))?;
            let embedder = (actors.embedder)()?;
            Ok(Indexed {
                position,
                embedded: actors.update_indexes(embedder.as_deref(), &request.progress)?,
                model: embedder.map(|embedder| embedder.name().into()),
            })
        })
        .await
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "log" {
            update_indexes, "POST /v1/index", "Return once every index, vectors included, has caught up"
                .reach(Reach::Store)
                => |call, Nothing {}| call.update_indexes(UpdateIndexes::default()).await;
        }
    }
}
