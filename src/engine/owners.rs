use annal_actors::owners;
use annal_actors::workflows::EraseOwner;
use tracing::instrument;

use crate::{
    Engine, Export, Import, ImportCounts, ListUsers, Owner, ProjectList, Result, UserPage, import,
};

/// The end users of the handle's project, and projects, each as a whole.
impl Engine {
    /// A page of the project's users, with what each has.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn list_users(&self, request: ListUsers) -> Result<UserPage> {
        self.read(move |at| owners::list_users(at.views, at.access, &request)).await
    }

    /// What a user has, which is what [`Engine::erase_user`] would erase.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn get_user(&self, id: &str) -> Result<Owner> {
        self.as_user(id)?.read(|at| owners::get(at.views, at.access)).await
    }

    /// All that a user has, as JSON.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn export_user(&self, id: &str) -> Result<Export> {
        self.as_user(id)?.export_owner().await
    }

    /// Gives a user what an exported user had, less its history and its receipts. Repeating it
    /// changes nothing.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn import_user(&self, id: &str, request: Import) -> Result<ImportCounts> {
        import::owner(&self.as_user(id)?.unkeyed(), request).await
    }

    /// Erases all that a user has, and the user's id, in steps between which others can write. The
    /// id names nobody from the first step on, so a later write under it starts a new user.
    ///
    /// If the process dies, another erasure in the project, a [purge](Engine::purge) or
    /// [`Engine::maintain`] completes it.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn erase_user(&self, id: &str) -> Result<Owner> {
        self.as_user(id)?.without_user().write(EraseOwner { is_user: true, user: id.into() }).await
    }

    /// The projects that the caller reaches, with what each has.
    #[instrument(skip_all)]
    pub async fn list_projects(&self) -> Result<ProjectList> {
        self.read(|at| owners::list_projects(at.views, at.access)).await
    }

    /// What a project and its users have, which is what [`Engine::erase_project`] would erase.
    #[instrument(skip_all)]
    pub async fn get_project(&self, id: &str) -> Result<Owner> {
        self.for_project(id)?.read(|at| owners::get(at.views, at.access)).await
    }

    /// All that a project and its users have, as JSON.
    #[instrument(skip_all)]
    pub async fn export_project(&self, id: &str) -> Result<Export> {
        self.for_project(id)?.export_owner().await
    }

    async fn export_owner(&self) -> Result<Export> {
        let prices = self.prices();
        self.read(move |at| owners::export(at.store, at.views, at.access, &prices)).await
    }

    /// As [`Engine::import_user`], for a project. Its frames need the handle to have a workspace.
    #[instrument(skip_all)]
    pub async fn import_project(&self, id: &str, request: Import) -> Result<ImportCounts> {
        import::owner(&self.for_project(id)?.unkeyed(), request).await
    }

    /// As [`Engine::erase_user`], for a project with all its users. The project takes no write until
    /// that is complete, and its id stays in the log.
    #[instrument(skip_all)]
    pub async fn erase_project(&self, id: &str) -> Result<Owner> {
        self.for_project(id)?.write(EraseOwner { is_user: false, user: String::new() }).await
    }

    fn for_project(&self, id: &str) -> Result<Self> {
        let engine = self.in_project(id);
        owners::check_for_project(&engine.access()?).map(|()| engine)
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    #[derive(Deserialize, JsonSchema)]
    struct Erase {
        /// Its id.
        id: String,
        /// Only count what would be erased.
        #[serde(default)]
        dry_run: bool,
    }

    #[derive(Deserialize, JsonSchema)]
    struct ImportOwner {
        /// Its id, which need not be the one that was exported.
        id: String,
        #[serde(flatten)]
        options: ImportOptions,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Merge {
        /// The project to take from.
        id: String,
        /// The project to give to.
        into: String,
    }

    table! {
        "users" {
            list_users, "GET /v1/users", "List the project's users, with what each has" .surveys()
                => |call, request| call.list_users(request).await;
            export_user, "GET /v1/users/{id}/export", "Get all that a user has"
                => |call, Id { id }| Ok(call.export_user(&id).await?.json.parse::<Json>()?);
            import_user, "POST /v1/users/{id}/import", "Give a user what an exported one had" .takes_file()
                => |call, ImportOwner { id, options }| call.import_user(&id, call.import(options)).await;
            erase_user, "DELETE /v1/users/{id}", "Erase all that a user has" .erases()
                => |call, Erase { id, dry_run }| {
                    if dry_run { call.get_user(&id).await } else { call.erase_user(&id).await }
                };
        }
        "projects" {
            list_projects, "GET /v1/projects", "List projects, with what each has" .surveys()
                => |call, Nothing {}| call.list_projects().await;
            export_project, "GET /v1/projects/{id}/export", "Get all that a project and its users have" .surveys()
                => |call, Id { id }| Ok(call.export_project(&id).await?.json.parse::<Json>()?);
            import_project, "POST /v1/projects/{id}/import", "Give a project what an exported one had" .takes_file()
                => |call, ImportOwner { id, options }| call.import_project(&id, call.import(options)).await;
            merge_projects, "POST /v1/projects/{id}/merge", "Give another project what this one has"
                .reach(Reach::Store).surveys()
                => |call, Merge { id, into }| call.merge_projects(&id, &into).await;
            erase_project, "DELETE /v1/projects/{id}", "Erase all that a project and its users have" .erases()
                => |call, Erase { id, dry_run }| {
                    if dry_run { call.get_project(&id).await } else { call.erase_project(&id).await }
                };
        }
    }
}
