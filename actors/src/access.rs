//! Who is asking, and the project boundary.

use crate::limits::{check_name, check_optional_name};
use crate::{Error, ErrorCode, Result};

/// On whose behalf requests are made. The name is logged with every write, and is never erased.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    name: String,
    /// Every project that the caller was bound to. Two that differ leave it with none.
    bounds: Vec<String>,
    read_only: bool,
    shared_writes: bool,
}

impl Caller {
    /// A caller that may do anything.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), bounds: Vec::new(), read_only: false, shared_writes: false }
    }

    /// Confines the caller to one project. It can also read what has no project, and everything
    /// else is not found.
    #[must_use]
    pub fn bound_to(mut self, project: impl Into<String>) -> Self {
        self.bounds.push(project.into());
        self
    }

    /// Lets a bound caller also write what has no project, such as global memories.
    #[must_use]
    pub fn with_shared_writes(self) -> Self {
        Self { shared_writes: true, ..self }
    }

    /// Refuses the caller every write.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// This caller, with no right that `outer` lacks.
    #[doc(hidden)]
    #[must_use]
    pub fn within(self, outer: &Self) -> Self {
        Self {
            shared_writes: self.writes_shared() && outer.writes_shared(),
            read_only: self.read_only || outer.read_only,
            bounds: [self.bounds, outer.bounds.clone()].concat(),
            name: self.name,
        }
    }

    /// The project that the caller is bound to.
    pub fn project(&self) -> Option<&str> {
        self.bounds.first().map(String::as_str)
    }

    fn writes_shared(&self) -> bool {
        self.bounds.is_empty() || self.shared_writes
    }

    fn reaches(&self, project: &str) -> bool {
        self.bounds.iter().all(|bound| bound == project)
    }
}

/// A caller, and the project that its request is made in. Every query and decision takes one.
#[derive(Debug, Clone)]
pub struct Access {
    caller: Caller,
    project: Option<String>,
}

impl Access {
    pub fn new(caller: Caller, project: Option<String>) -> Result<Self> {
        check_name("the caller's name", &caller.name)?;
        check_optional_name("the project's id", &project)?;
        match project {
            Some(project) if !caller.reaches(&project) => {
                Err(Error::not_found("project", &project))
            }
            project => Ok(Self { caller, project }),
        }
    }

    pub fn name(&self) -> &str {
        &self.caller.name
    }

    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// Where the request looks, in order: its project, then what has none.
    pub(crate) fn visible_projects(&self) -> impl Iterator<Item = Option<&str>> {
        self.project().map(Some).into_iter().chain([None])
    }

    /// Whether the caller may know of what belongs to `project`, in whichever project it asks.
    pub fn may_read(&self, project: Option<&str>) -> bool {
        project.is_none_or(|project| self.caller.reaches(project))
    }

    pub fn check_writer(&self) -> Result<()> {
        if self.caller.read_only {
            return Err(Error::new(ErrorCode::Forbidden, "this caller may only read"));
        }
        Ok(())
    }

    pub(crate) fn check_write(&self, project: Option<&str>) -> Result<()> {
        self.check_writer()?;
        match project {
            Some(project) if !self.caller.reaches(project) => {
                Err(Error::not_found("project", project))
            }
            None if !self.caller.writes_shared() => Err(Error::new(
                ErrorCode::Forbidden,
                "this caller may write only in its own project",
            )),
            _ => Ok(()),
        }
    }

    /// For what spans all projects.
    pub fn check_unbound(&self, what: &str) -> Result<()> {
        if !self.caller.bounds.is_empty() {
            let message = format!("a caller that is bound to a project cannot {what}");
            return Err(Error::new(ErrorCode::Forbidden, message));
        }
        Ok(())
    }
}
