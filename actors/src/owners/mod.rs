//! Users and projects as wholes: which there are, and what each has.

mod export;

use std::ops::AddAssign;

use annal_events::Views;
use annal_events::event::ElementType;
use derive_setters::Setters;
pub use export::{EXPORT_VERSION, Export, ExportedSession, export, messages_of};
use serde::{Deserialize, Serialize};

use crate::counts::stored_counts;
use crate::session::{query, receipt};
use crate::{
    Access, Error, Hint, Result, calls, frames, memory, partition, patterns, state, users,
};

/// What a user or a project has that is not erased. A project's includes its users'.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Counts {
    /// Users. For a user, it is 1.
    pub users: u64,
    /// Memories, also superseded, expired and forgotten ones.
    pub memories: u64,
    /// Elements of the other types.
    pub elements: u64,
    /// Sessions.
    pub sessions: u64,
    /// Their entries. One that forks share counts once.
    pub entries: u64,
    /// Receipts.
    pub receipts: u64,
    /// Stored patterns.
    pub patterns: u64,
    /// Tools.
    pub tools: u64,
    /// Frames, which only a project has.
    pub frames: u64,
    /// Calls to models.
    pub calls: u64,
    /// Namespaces of host state.
    pub namespaces: u64,
}

stored_counts!(Counts { users = 0, memories = 1, elements = 2, sessions = 3, entries = 4, receipts = 5, patterns = 6, tools = 7, frames = 8, calls = 9, namespaces = 10 });

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.users += more.users;
        self.memories += more.memories;
        self.elements += more.elements;
        self.sessions += more.sessions;
        self.entries += more.entries;
        self.receipts += more.receipts;
        self.patterns += more.patterns;
        self.tools += more.tools;
        self.frames += more.frames;
        self.calls += more.calls;
        self.namespaces += more.namespaces;
    }
}

impl Counts {
    /// Of exactly one partition.
    pub(crate) fn of(views: &Views<'_>, partition: Option<&str>) -> Result<Self> {
        let (elements, sessions) =
            (memory::all_in(views, partition)?, query::all_in(views, partition)?);
        let memories = elements.iter().filter(|(_, kind)| *kind == ElementType::Memory).count();
        let own_entries = |&session| query::state(views, session).map(|it| it.entries - it.shared);
        Ok(Self {
            users: users::id_of(views, partition)?.is_some().into(),
            memories: memories as u64,
            elements: (elements.len() - memories) as u64,
            sessions: sessions.len() as u64,
            entries: sessions.iter().map(own_entries).sum::<Result<_>>()?,
            receipts: receipt::held_in(views, partition)?.len() as u64,
            calls: calls::held_in(views, partition)?.len() as u64,
            namespaces: state::all_in(views, partition)?.len() as u64,
            patterns: patterns::patterns_in(views, partition)?.len() as u64,
            tools: patterns::tools_in(views, partition)?.len() as u64,
            frames: partition.map_or(Ok(Vec::new()), |it| frames::all_in(views, it))?.len() as u64,
        })
    }

    /// Of a partition and those within it.
    pub(crate) fn within(views: &Views<'_>, partition: &str) -> Result<Self> {
        let mut counts = Self::default();
        for partition in users::within(views, partition)? {
            counts += Self::of(views, Some(&partition))?;
        }
        Ok(counts)
    }
}

/// A user or a project, with what it has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Owner {
    /// The project, or the user's project.
    pub project_id: String,
    /// The user, unless this is the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// By kind.
    pub counts: Counts,
}

impl Owner {
    pub(crate) fn new(access: &Access, counts: Counts) -> Self {
        let project_id = access.project().unwrap_or_default().into();
        Self { project_id, user_id: access.user().map(str::to_owned), counts }
    }
}

/// Which users to list.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ListUsers {
    /// The size of the page. Defaults to 100.
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    #[setters(into)]
    pub cursor: Option<String>,
}

/// The reply to [`ListUsers`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UserPage {
    /// In the order that they came.
    pub users: Vec<Owner>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

/// The projects that a caller reaches.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProjectList {
    /// In the order of their ids.
    pub projects: Vec<Owner>,
}

fn project_of(access: &Access) -> Result<&str> {
    let none = || Error::invalid("this request is in no project").suggest(Hint::GiveUsersProject);
    access.project().ok_or_else(none)
}

/// The partition of a resolved request's user, or else of its project, if the store has that.
pub(crate) fn existing<'a>(views: &Views<'_>, access: &'a Access) -> Result<&'a str> {
    let project = project_of(access)?;
    match access.user() {
        Some(id) if access.is_for_unknown_user() => {
            Err(Error::not_found("user", id).suggest(Hint::ListUsers))
        }
        None if !users::has_project(views, project)? => {
            Err(Error::not_found("project", project).suggest(Hint::ListProjects))
        }
        _ => Ok(access.partition().unwrap_or(project)),
    }
}

/// The request's user, or else its project.
pub fn get(views: &Views<'_>, access: &Access) -> Result<Owner> {
    Ok(Owner::new(access, Counts::within(views, existing(views, access)?)?))
}

/// A request for a user finds only that user.
pub fn list_users(views: &Views<'_>, access: &Access, request: &ListUsers) -> Result<UserPage> {
    let parse = |cursor: &String| {
        let number = cursor.strip_prefix('u').and_then(|number| number.parse().ok());
        number.ok_or_else(|| Error::bad_cursor(cursor))
    };
    let first: u64 = request.cursor.as_ref().map_or(Ok(0), parse)?;
    let own = partition::user(access.partition()).map(|(_, number)| number);
    let mut page = UserPage { users: Vec::new(), next_cursor: None };
    for row in users::of_project(views, project_of(access)?, first.max(own.unwrap_or(0)))? {
        let row = row?;
        if own.is_some_and(|own| own != row.number) {
            break;
        }
        if page.users.len() >= request.limit.unwrap_or(100).max(1) {
            page.next_cursor = Some(format!("u{}", row.number));
            break;
        }
        let counts = Counts::of(views, Some(&row.partition()))?;
        page.users.push(Owner { project_id: row.project, user_id: row.id, counts });
    }
    Ok(page)
}

pub fn list_projects(views: &Views<'_>, access: &Access) -> Result<ProjectList> {
    check_for_project(access)?;
    let reached = users::projects(views)?.into_iter().filter(|it| access.may_read(Some(it)));
    let counted = |project_id: String| {
        Ok(Owner { counts: Counts::within(views, &project_id)?, project_id, user_id: None })
    };
    Ok(ProjectList { projects: reached.map(counted).collect::<Result<_>>()? })
}

/// A project's counts and its export cover every user.
pub fn check_for_project(access: &Access) -> Result<()> {
    access.check_no_user().map_err(|error| {
        Error::new(error.code(), "a request for a user cannot cover a whole project")
            .suggest(Hint::LeaveUserOut)
    })
}
