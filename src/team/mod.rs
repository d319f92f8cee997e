//! Sharing memories and notes through files in the repository.
//!
//! A shared memory and its file are two copies of one thing, and either can change. `record` keeps
//! what each branch of a checkout last had, so that a sync can tell which did, and can tell a file
//! that was removed from one that this branch never had. `folder` is the files, and `memories` and
//! `notes` each bring one kind into step.

mod folder;
mod memories;
mod notes;
mod record;

use std::collections::BTreeSet;

use annal_actors::workspace::Checkout;
use derive_setters::Setters;
use folder::Folder;
use record::Record;
use serde::{Deserialize, Serialize};

use crate::hint::Hint;
use crate::{Caller, Engine, Error, ErrorCode, Result};

pub(crate) use folder::FOLDER;

/// The name that what comes from a file is logged under. A change under any other is a local one.
const SYNC: &str = "sync";

/// How to bring a project's shared memories and notes into step with their files.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SyncFiles {
    /// Say what would change, and change nothing.
    pub dry_run: bool,
}

/// What a sync has changed, or would.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Synced {
    /// The memories and notes that were taken in.
    pub added: Vec<SharedFile>,
    /// The memories that took their file's correction.
    pub updated: Vec<SharedFile>,
    /// The ids of those that were forgotten or retracted, because their file is gone.
    pub removed: Vec<String>,
    /// The files that took their memory's correction.
    pub written: Vec<SharedFile>,
    /// The files that were deleted, because their memory was forgotten or their note retracted.
    pub deleted: Vec<SharedFile>,
    /// The files that were passed over, in whole or in part.
    pub problems: Vec<FileProblem>,
}

/// A memory or a note, and its file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SharedFile {
    /// The id of the memory or the frame.
    pub id: String,
    /// The file, relative to the workspace's root. It is empty if there was none to delete.
    pub file: String,
    /// Who wrote it.
    pub author: String,
}

impl SharedFile {
    fn none(id: &str) -> Self {
        Self { id: id.into(), file: String::new(), author: String::new() }
    }
}

/// What is wrong with one shared file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileProblem {
    /// The file, relative to the workspace's root.
    pub file: String,
    /// The fault, which names the file too.
    pub error: String,
    /// What to do.
    pub hint: String,
}

/// How far a sync goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    /// Nobody asked for it, so it changes no file.
    In,
    Both,
}

/// One exchange between a project and its workspace's files.
pub(crate) struct Exchange {
    /// The caller's handle, and the one for what comes from files.
    engine: Engine,
    importer: Engine,
    folder: Folder,
    checkout: Option<Checkout>,
    record: Record,
    dry_run: bool,
    synced: Synced,
}

impl Exchange {
    pub(crate) fn start(engine: &Engine, dry_run: bool) -> Result<Self> {
        let (access, workspace) = (engine.access()?, engine.workspace()?);
        access.check_no_user()?;
        if !dry_run {
            access.check_writer()?;
        }
        let Some(project) = engine.project() else {
            return Err(Error::invalid("what is shared belongs to a project, and there is none")
                .suggest(Hint::WorkInAProject));
        };
        if let Some(own) = workspace.project()?.filter(|own| own != project) {
            return Err(Error::invalid(format!(
                "the workspace is of the project {own}, not {project}"
            ))
            .with_hint("share and sync in that project's own workspace"));
        }
        let (root, engine) = (workspace.root(), engine.unkeyed());
        let checkout = Checkout::around(root);
        Ok(Self {
            importer: engine.as_caller(Caller::new(SYNC).bound_to(project)),
            folder: Folder::of(root),
            record: Record::read(engine.store().dir(), project, root, checkout.as_ref()),
            engine,
            checkout,
            dry_run,
            synced: Synced::default(),
        })
    }

    /// Whether a file or the branch has changed since the last sync.
    pub(crate) fn is_due(&self) -> bool {
        !self.record.has_seen(self.folder.fingerprint())
    }

    pub(crate) async fn sync(&mut self, direction: Direction) -> Result<Synced> {
        let fingerprint = self.folder.fingerprint();
        self.sync_memories(direction).await?;
        self.sync_notes(direction).await?;
        self.record.note_fingerprint(fingerprint);
        self.save()?;
        Ok(std::mem::take(&mut self.synced))
    }

    /// With a detached head, as in a rebase or a bisect, files come and go. Unasked, none is missed then.
    fn expected(&self, direction: Direction) -> BTreeSet<String> {
        match &self.checkout {
            Some(it) if direction == Direction::In && it.branch().is_none() => BTreeSet::new(),
            checkout => self.record.expected(checkout.as_ref()),
        }
    }

    fn save(&self) -> Result<()> {
        if self.dry_run { Ok(()) } else { self.record.save() }
    }

    fn report(&mut self, file: &str, error: &Error) {
        let (message, hint) = (error.to_string(), error.hint().into());
        let error = if message.contains(file) { message } else { format!("{file}: {message}") };
        self.synced.problems.push(FileProblem { file: file.into(), error, hint });
    }

    /// A refusal is one file's problem. A store that fails ends the sync, which is then still due.
    fn passing<T>(&mut self, file: &str, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.code().is_bad_input() || is_a_clash(&error) => {
                self.report(file, &error);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The name that git gives the user, if `name` is only a program's.
    fn person_for(&self, name: &str) -> String {
        let is_a_program = ["", "cli", "library", "http", "mcp", "python"].contains(&name)
            || ["claude-", "codex", "gemini", "cursor"].iter().any(|it| name.starts_with(it));
        let person = self.checkout.as_ref().filter(|_| is_a_program).and_then(Checkout::user_name);
        person.unwrap_or_else(|| name.into())
    }
}

fn is_a_clash(error: &Error) -> bool {
    use ErrorCode::{
        AlreadyExists, Conflict, NodeNotFound, NotFound, PathNotInTree, SecretDetected,
    };
    matches!(
        error.code(),
        AlreadyExists | Conflict | NodeNotFound | NotFound | PathNotInTree | SecretDetected
    )
}

/// None for what is not there.
fn found<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
