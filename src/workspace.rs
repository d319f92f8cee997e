//! A folder that someone works in, and which project it is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use annal_actors::limits::check_name;
use annal_actors::workspace::{Checkout, Site};
use serde::Deserialize;

use crate::config::agents::{self, Agent};
use crate::hint::Hint;
use crate::{Error, ErrorCode, Hash, Input, Result, Timestamp, Writer, config, team};

const FILE_NAME: &str = "annal.toml";

/// `annal.toml`. It comes with a cloned repository, so it can name no provider, key or upstream.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Settings {
    project: Option<String>,
    ignore: Vec<String>,
    writers: BTreeMap<String, Agent>,
    agents: BTreeMap<String, Agent>,
    hooks: Hooks,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Hooks {
    record: Option<bool>,
}

/// How a workspace in a git repository has come by its project.
pub(crate) struct Origins {
    pub project: String,
    /// The ids that it would have, or had in an earlier release, without an `annal.toml`.
    pub other_ids: Vec<String>,
    /// When the repository was made, if only its path names the project.
    pub unnamed_since: Option<Timestamp>,
}

impl Settings {
    fn read(path: &Path) -> Result<Self> {
        // A link to a pipe or to stdin would hang each command, or take its input.
        if path.exists() && !path.is_file() {
            let refusal = Error::invalid(format!("{} is not a regular file", path.display()));
            return Err(refusal.suggest(Hint::InitWorkspace));
        }
        config::read(path).map_err(|error| {
            let names = |key: &&str| error.to_string().contains(&format!("unknown field `{key}`"));
            match ["providers", "upstream"].into_iter().find(names) {
                Some(key) => error.suggest(Hint::MoveSetting(key.into())),
                None => error,
            }
        })
    }
}

/// A folder that someone works in. These functions block on the file system.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    private_file: Option<PathBuf>,
    /// Its callers are elsewhere, so its branch says nothing of theirs.
    is_served: bool,
}

impl Workspace {
    /// The workspace whose root is this folder.
    pub fn at(root: impl AsRef<Path>) -> Result<Self> {
        let root = root.as_ref();
        match root.canonicalize() {
            Ok(root) if root.is_dir() => Ok(Self { root, private_file: None, is_served: false }),
            _ => Err(Error::invalid(format!("the workspace {} is not a folder", root.display()))
                .with_hint("name a folder that exists")),
        }
    }

    /// The nearest folder from `dir` upwards that is a git work tree or has an `annal.toml`, else
    /// `dir` itself.
    pub fn around(dir: impl AsRef<Path>) -> Result<Self> {
        let Self { root: dir, .. } = Self::at(dir)?;
        let is_root =
            |folder: &&Path| [".git", FILE_NAME].iter().any(|name| folder.join(name).exists());
        Self::at(dir.ancestors().find(is_root).unwrap_or(&dir))
    }

    /// The same workspace, as if it did not have this file.
    #[doc(hidden)]
    #[must_use]
    pub fn without_file(self, path: &Path) -> Self {
        Self { private_file: path.canonicalize().ok(), ..self }
    }

    /// The same workspace, as a server has it.
    #[doc(hidden)]
    #[must_use]
    pub fn served(self) -> Self {
        Self { is_served: true, ..self }
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The project that its `annal.toml` names, else one derived from its git repository, which
    /// all that repository's worktrees share, else none.
    pub fn project(&self) -> Result<Option<String>> {
        match named_project(&self.root)? {
            None => Ok(self.origins()?.map(|origins| origins.project)),
            named => Ok(named),
        }
    }

    pub(crate) fn origins(&self) -> Result<Option<Origins>> {
        let Some((work_tree, own_git_dir)) = repository(&self.root) else {
            return Ok(named_project(&self.root)?.map(|project| Origins {
                project,
                other_ids: Vec::new(),
                unnamed_since: None,
            }));
        };
        let git_dir = as_in_the_main_worktree(&own_git_dir);
        // An `annal.toml` that is not committed yet still speaks for the other worktrees.
        let main_tree = main_tree(&git_dir);
        let mut named = None;
        for folder in self.folders_with_settings(Some(work_tree), main_tree) {
            named = named.map_or_else(|| named_project(folder), |named| Ok(Some(named)))?;
        }
        let id = |dir: &Path| {
            project_id(main_tree.unwrap_or(dir), Hash::of(dir.as_os_str().as_encoded_bytes()))
        };
        let made = git_dir.metadata().and_then(|it| it.created()).ok().filter(|_| named.is_none());
        let (project, mut other_ids) =
            (named.unwrap_or_else(|| id(&git_dir)), vec![id(&git_dir), id(&own_git_dir)]);
        other_ids.dedup();
        // A folder with a project of its own was never its repository's.
        other_ids.retain(|other| *other != project && work_tree == self.root);
        let unnamed_since = made.and_then(|time| time.try_into().ok());
        Ok(Some(Origins { project, other_ids, unnamed_since }))
    }

    /// Where an `annal.toml` bears on this workspace, nearest first.
    fn folders_with_settings<'a>(
        &'a self,
        work_tree: Option<&'a Path>,
        main_tree: Option<&'a Path>,
    ) -> Vec<&'a Path> {
        let mut folders: Vec<_> =
            [Some(&*self.root), work_tree, main_tree].into_iter().flatten().collect();
        folders.dedup();
        folders
    }

    pub(crate) fn branch(&self) -> Option<String> {
        Checkout::around(&self.root)?.branch()
    }

    /// The branch that a new memory is labelled with.
    pub(crate) fn side_branch(&self) -> Option<String> {
        Checkout::around(&self.root).filter(|_| !self.is_served)?.side_branch()
    }

    /// Whether hooks may record what is said here. The main work tree can forbid it for all.
    #[doc(hidden)]
    pub fn is_recorded(&self) -> Result<bool> {
        let (work_tree, git_dir) = repository(&self.root).unzip();
        let git_dir = git_dir.map(|own| as_in_the_main_worktree(&own));
        let main_tree = git_dir.as_deref().and_then(main_tree);
        for folder in self.folders_with_settings(work_tree, main_tree) {
            if Settings::read(&folder.join(FILE_NAME))?.hooks.record == Some(false) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn site(&self) -> Result<Site> {
        let mut ignore = Settings::read(&self.root.join(FILE_NAME))?.ignore;
        // What is shared there is served as memories and notes, and not as code too.
        ignore.extend(self.root.join(team::FOLDER).exists().then(|| format!("/{}/", team::FOLDER)));
        Ok(Site {
            root: self.root.clone(),
            private_file: self.private_file.clone(),
            code_on_request: false,
            ignore,
        })
    }

    pub(crate) fn writers(&self) -> Result<Vec<Writer>> {
        let path = self.root.join(FILE_NAME);
        let settings = Settings::read(&path)?;
        agents::writers(settings.writers, settings.agents, &path)
    }

    /// Writes the project's id to `annal.toml`, so that it survives a move or a clone, and returns
    /// it. The id is `project`, else the one that the workspace already has, else a new one.
    pub fn init(&self, project: Option<&str>) -> Result<String> {
        let path = self.root.join(FILE_NAME);
        match (named_project(&self.root)?, project) {
            (Some(named), Some(asked)) if named != asked => {
                let message = format!("{} already names the project {named}", path.display());
                return Err(Error::new(ErrorCode::AlreadyExists, message)
                    .with_hint("edit that file to change it"));
            }
            (Some(named), _) => return Ok(named),
            (None, _) => {}
        }
        let project = match project {
            Some(project) => project.to_owned(),
            None => self
                .project()?
                .unwrap_or_else(|| project_id(&self.root, Hash::of(uuid::Uuid::new_v4()))),
        };
        check_name("the project's id", &project)?;
        // At the top, because below a table's heading it would belong to that table.
        let text = format!(
            "project = {}\n{}",
            toml::Value::from(project.as_str()),
            config::read_text(&path)?
        );
        let draft = self.root.join(format!(".{FILE_NAME}.{}", std::process::id()));
        fs_err::write(&draft, text).and_then(|()| fs_err::rename(&draft, &path))?;
        Ok(project)
    }
}

fn named_project(folder: &Path) -> Result<Option<String>> {
    let path = folder.join(FILE_NAME);
    let project = Settings::read(&path)?.project;
    let checked = project.as_deref().map_or(Ok(()), |project| check_name("`project`", project));
    checked.map(|()| project).map_err(|error| error.at(path.display()))
}

/// The work tree around `dir`, and the git folder that it shares with its other worktrees.
fn repository(dir: &Path) -> Option<(&Path, PathBuf)> {
    let work_tree = dir.ancestors().find(|folder| folder.join(".git").exists())?;
    let read_pointer = |file: &Path| Input::path(file).read_to_string(64 << 10);
    let mut git_dir = work_tree.join(".git");
    if let Ok(pointer) = read_pointer(&git_dir) {
        git_dir = work_tree.join(pointer.strip_prefix("gitdir:")?.trim());
    }
    if let Ok(common) = read_pointer(&git_dir.join("commondir")) {
        git_dir = git_dir.join(common.trim());
    }
    Some((work_tree, git_dir.canonicalize().ok()?))
}

/// None for a submodule or a bare repository.
fn main_tree(git_dir: &Path) -> Option<&Path> {
    git_dir.parent().filter(|_| git_dir.ends_with(".git"))
}

/// A submodule has a git folder in each worktree, `.git/worktrees/NAME/modules/…`, and is one project.
fn as_in_the_main_worktree(git_dir: &Path) -> PathBuf {
    let parts: Vec<_> = git_dir.iter().collect();
    let at = parts.windows(3).position(|it| it[0] == "worktrees" && it[2] == "modules");
    at.map_or(git_dir.into(), |at| parts[..at].iter().chain(&parts[at + 2..]).collect())
}

/// The folder's name for people, and a hash to tell it from others of that name.
fn project_id(folder: &Path, hash: Hash) -> String {
    format!("{}-{hash:.12}", folder.file_name().unwrap_or("root".as_ref()).to_string_lossy())
}
