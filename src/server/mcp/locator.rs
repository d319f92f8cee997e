//! Which project a coding agent's own server works in. It lives as long as the agent, and meanwhile a
//! pull may bring another `annal.toml`, or teammates' memories.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use annal::{Engine, Result, Workspace};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio::sync::{Mutex, OnceCell};

const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Locator {
    started_in: Workspace,
    /// Nobody has named the workspace, so the client may know better.
    may_ask: bool,
    /// The project was named, and is not the workspace's.
    is_fixed: bool,
    workspace: OnceCell<Workspace>,
    /// The project of the first call.
    first: OnceCell<Option<String>>,
    /// What has been warned of. It is locked during a sync, so that no call overtakes one.
    warned: Mutex<HashSet<String>>,
}

fn folder_of(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://")?.trim_start_matches("localhost");
    let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    Some(if cfg!(windows) { path.trim_start_matches('/') } else { &path }.into())
}

/// The workspaces of the client's roots that have a project.
#[expect(deprecated, reason = "clients of the revisions before 2026 still offer roots")]
async fn offered(context: &RequestContext<RoleServer>) -> Option<Vec<Workspace>> {
    context.client_capabilities()?.roots?;
    let listed = tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await.ok()?.ok()?;
    let all = listed.roots.iter().filter_map(|root| Workspace::around(folder_of(&root.uri)?).ok());
    Some(all.filter(|workspace| matches!(workspace.project(), Ok(Some(_)))).collect())
}

impl Locator {
    pub fn new(started_in: Workspace, may_ask: bool, is_fixed: bool) -> Self {
        let (workspace, first, warned) = Default::default();
        Self { started_in, may_ask, is_fixed, workspace, first, warned }
    }

    async fn workspace(&self, context: &RequestContext<RoleServer>) -> &Workspace {
        let find = async || {
            let roots =
                if self.may_ask { offered(context).await } else { None }.unwrap_or_default();
            let is_among = roots.iter().any(|root| self.started_in.root().starts_with(root.root()));
            roots
                .into_iter()
                .next()
                .filter(|_| !is_among)
                .unwrap_or_else(|| self.started_in.clone())
        };
        self.workspace.get_or_init(find).await
    }

    /// The handle for a call, and the warnings that no reply has had yet.
    pub(super) async fn locate(
        &self,
        engine: &Engine,
        context: &RequestContext<RoleServer>,
        read_only: bool,
    ) -> Result<(Engine, Vec<String>)> {
        let workspace = self.workspace(context).await;
        let project =
            if self.is_fixed { engine.project().map(String::from) } else { workspace.project()? };
        let engine = engine.in_workspace(workspace.clone()).without_project();
        let engine = project.iter().fold(engine, |engine, project| engine.in_project(project));
        let first = self.first.get_or_init(async || project).await;
        let mut warned = self.warned.lock().await;
        let mut warnings = engine.project_warnings(first.as_deref()).await.unwrap_or_default();
        if !read_only {
            let followed = engine.follow_shared_files().await;
            warnings.extend(
                followed.unwrap_or_else(|error| {
                    vec![format!("shared files were not taken in: {error}")]
                }),
            );
        }
        warnings.retain(|warning| warned.insert(warning.clone()));
        Ok((engine, warnings))
    }
}
