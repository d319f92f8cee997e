//! Memories that a workspace has left behind under another project's id, and bringing them over.

use std::io::Cursor;

use annal_actors::{memory, session};
use serde::Serialize;
use tracing::instrument;

use crate::hint::{FrontEnd, Hint};
use crate::{
    Counts, Engine, Error, Import, ImportCounts, Input, ListElements, RemoveElement, Result, Status,
};

/// How many elements are forgotten at a time, so that they share commits.
const AT_ONCE: usize = 256;

/// The reply to [`Engine::merge_projects`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Merged {
    /// The project that was merged.
    pub from: String,
    /// The one that it was merged into.
    pub project_id: String,
    /// What the first had, by kind.
    pub counts: Counts,
    /// What that changed in the second.
    #[serde(flatten)]
    pub imported: ImportCounts,
}

/// Merging projects.
impl Engine {
    /// Gives the project `into` what `from` has, as an export and an import would, and then forgets
    /// the elements of `from`. That keeps its history and its receipts until it is erased.
    #[instrument(skip_all)]
    pub async fn merge_projects(&self, from: &str, into: &str) -> Result<Merged> {
        if from == into {
            return Err(Error::invalid("a project cannot be merged into itself")
                .with_hint("name two projects"));
        }
        let (old, export) = (self.unkeyed().in_project(from), self.export_project(from).await?);
        let input = Input::stream(format!("project {from}"), Cursor::new(export.json));
        let imported = self.import_project(into, Import::new(input).allow_secrets(true)).await?;
        let statuses = [Status::Current, Status::Expired];
        let mut request = ListElements::default().statuses(statuses).limit(AT_ONCE);
        loop {
            let (page, mut removals) = (old.list_elements(request.clone()).await?, Vec::new());
            for element in page.elements.into_iter().filter(|it| it.project_id.is_some()) {
                let owner = element.user_id.iter().fold(old.clone(), |it, user| it.for_user(user));
                let removal =
                    async move { owner.remove_element(RemoveElement::new(element.id)).await };
                removals.push(self.runtime.tokio.spawn(removal));
            }
            for removal in removals {
                removal.await.map_err(|_| annal_events::StoreError::Closed)??;
            }
            let Some(cursor) = page.next_cursor else { break };
            request.cursor = Some(cursor);
        }
        Ok(Merged {
            from: from.into(),
            project_id: into.into(),
            counts: export.owner.counts,
            imported,
        })
    }

    /// What a user should know about the memories of the workspace's project, if that is the
    /// handle's. `former` is an id that the caller has seen it have.
    #[doc(hidden)]
    pub async fn project_warnings(&self, former: Option<&str>) -> Result<Vec<String>> {
        let (Ok(workspace), Some(project)) = (self.workspace(), self.project()) else {
            return Ok(Vec::new());
        };
        let Some(origins) = workspace.origins()?.filter(|it| it.project == project) else {
            return Ok(Vec::new());
        };
        let mut others = origins.other_ids;
        others.extend(former.map(String::from).filter(|id| id != project && !others.contains(id)));
        self.look_up(move |at| {
            let (own, mut warnings) = (&origins.project, Vec::new());
            for other in others.iter().filter(|other| at.access.may_read(Some(other))) {
                if memory::an_early_write(at.views, other)?.is_some() || session::has_a_session_beyond(at.views, other, own)? {
                    let hint = Hint::MergeProject(format!("{} {}", quoted(other), quoted(own))).wording(FrontEnd::Cli);
                    warnings.push(format!("this workspace is now the project {own}, and has left memories or sessions in {other}; {hint}"));
                }
            }
            let written = memory::an_early_write(at.views, own)?;
            if written.zip(origins.unnamed_since).is_some_and(|(written, made)| written < made) {
                let hint = Hint::KeepOrRenameProject.wording(FrontEnd::Cli);
                warnings.push(format!("the project {own} has memories from an earlier repository at this path; {hint}"));
            }
            Ok(warnings)
        })
        .await
    }
}

/// An id as one word of a command. It may have come with a repository.
fn quoted(id: &str) -> String {
    match id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        true => id.into(),
        false => format!("'{}'", id.replace('\'', r"'\''")),
    }
}
