//! Who is asking, for whom, and what that reaches.

use std::borrow::Cow;

use annal_events::{Event, Transaction, Views};

use crate::limits::{check_name, check_optional_name, check_project};
use crate::{Error, ErrorCode, Hint, Result, partition, users};

fn forbidden(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Forbidden, message)
}

/// On whose behalf requests are made. The name is logged with every write, and is never erased.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caller {
    name: String,
    /// Every project that the caller was bound to. Two that differ leave it with none.
    bounds: Vec<String>,
    /// The same for users.
    users: Vec<String>,
    may_erase: bool,
    read_only: bool,
    shared_writes: bool,
}

impl Caller {
    /// A caller that may do anything.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            bounds: Vec::new(),
            users: Vec::new(),
            may_erase: true,
            read_only: false,
            shared_writes: false,
        }
    }

    /// Confines the caller to one project. It can also read what has no project, and everything
    /// else is not found.
    #[must_use]
    pub fn bound_to(mut self, project: impl Into<String>) -> Self {
        self.bounds.push(project.into());
        self
    }

    /// Makes every request of the caller one for this end user of its project. Naming another is
    /// refused, and nothing shows that there are others.
    #[must_use]
    pub fn bound_to_user(mut self, user: impl Into<String>) -> Self {
        self.users.push(user.into());
        self
    }

    /// Refuses the caller every erasure. It can still forget.
    #[must_use]
    pub fn without_erasure(self) -> Self {
        Self { may_erase: false, ..self }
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
            users: [self.users, outer.users.clone()].concat(),
            may_erase: self.may_erase && outer.may_erase,
            name: self.name,
        }
    }

    /// The project that the caller is bound to.
    pub fn project(&self) -> Option<&str> {
        self.bounds.first().map(String::as_str)
    }

    /// The user that the caller is bound to.
    pub fn user(&self) -> Option<&str> {
        self.users.first().map(String::as_str)
    }

    fn writes_shared(&self) -> bool {
        self.bounds.is_empty() || self.shared_writes
    }

    fn reaches(&self, project: &str) -> bool {
        self.bounds.iter().all(|bound| bound == project)
    }
}

/// A caller, and the project and the user that its request is for. Every query and decision takes one.
///
/// A user's partition has to be looked up, by [`Access::resolved`]. Until then it is an empty one.
#[derive(Debug, Clone)]
pub struct Access {
    caller: Caller,
    project: Option<String>,
    user: Option<String>,
    partition: Option<String>,
}

impl Access {
    pub fn new(caller: Caller, project: Option<String>, user: Option<String>) -> Result<Self> {
        check_name("the caller's name", &caller.name)?;
        project.as_deref().map_or(Ok(()), check_project)?;
        let user = user.or_else(|| caller.users.first().cloned());
        check_optional_name("the user's id", &user)?;
        if caller.users.iter().any(|bound| Some(bound) != user.as_ref()) {
            return Err(forbidden("this caller is bound to another user"));
        }
        let partition = match (&project, &user) {
            (Some(project), _) if !caller.reaches(project) => {
                return Err(Error::not_found("project", project));
            }
            (None, Some(_)) => {
                return Err(Error::invalid("a user belongs to a project, and there is none")
                    .suggest(Hint::GiveUsersProject));
            }
            (Some(project), Some(_)) => Some(partition::of_user(project, 0)),
            (_, None) => project.clone(),
        };
        Ok(Self { caller, project, user, partition })
    }

    /// The same caller's request for a user of a project. A request for one user names no other.
    pub fn for_user(&self, project: Option<&str>, user: &str) -> Result<Self> {
        if self.user().is_some_and(|own| own != user || project != self.project()) {
            return Err(forbidden("this request is for another user"));
        }
        Self::new(self.caller.clone(), project.map(str::to_owned), Some(user.into()))
    }

    /// The same caller's request for whoever owns a partition.
    pub(crate) fn for_owner(&self, views: &Views<'_>, partition: Option<&str>) -> Result<Self> {
        let [project, user] = users::ids_of(views, partition)?;
        Ok(Self::new(self.caller.clone(), project, user)?.resolved(views)?.into_owned())
    }

    /// With the partition that its user has in these views.
    pub fn resolved(&self, views: &Views<'_>) -> Result<Cow<'_, Self>> {
        Ok(match self.project().zip(self.user()) {
            Some((project, user)) => {
                Cow::Owned(self.numbered(users::number_of(views, project, user)?.unwrap_or(0)))
            }
            None => Cow::Borrowed(self),
        })
    }

    /// The same, from a snapshot of its own.
    pub(crate) fn resolved_in(&self, store: &annal_events::Store) -> Result<Cow<'_, Self>> {
        match self.user {
            Some(_) => store.read(|views| self.resolved(views)),
            None => Ok(Cow::Borrowed(self)),
        }
    }

    pub(crate) fn numbered(&self, number: u64) -> Self {
        let partition = self.project().map(|project| partition::of_user(project, number));
        Self { partition, ..self.clone() }
    }

    pub(crate) fn is_for_unknown_user(&self) -> bool {
        matches!(partition::user(self.partition()), Some((_, 0)))
    }

    pub fn name(&self) -> &str {
        &self.caller.name
    }

    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// Where the request writes.
    pub(crate) fn partition(&self) -> Option<&str> {
        self.partition.as_deref()
    }

    /// Where the request looks, in order: at its user, at its project, and at what has neither.
    pub(crate) fn visible_partitions(&self) -> impl Iterator<Item = Option<&str>> {
        partition::outwards(self.partition())
    }

    pub(crate) fn sees(&self, partition: Option<&str>) -> bool {
        self.visible_partitions().any(|visible| visible == partition)
    }

    /// What a list shows: for no user, also the things of every user of the project.
    pub(crate) fn listed_partitions(&self, views: &Views<'_>) -> Result<Vec<Option<String>>> {
        let own = self.partition().map(|own| users::within(views, own)).transpose()?;
        let around = self.visible_partitions().skip(usize::from(own.is_some()));
        let around = around.map(|partition| partition.map(str::to_owned));
        Ok(own.into_iter().flatten().map(Some).chain(around).collect())
    }

    /// Whether [`Access::listed_partitions`] has it, or had it before it was erased.
    pub(crate) fn lists(&self, partition: Option<&str>) -> bool {
        self.sees(partition)
            || self.user.is_none() && partition::project(partition) == self.project()
    }

    /// Whether the caller may know of what is in a partition, in whichever project it asks.
    pub fn may_read(&self, partition: Option<&str>) -> bool {
        match self.user {
            Some(_) => self.sees(partition),
            None => partition::project(partition).is_none_or(|it| self.caller.reaches(it)),
        }
    }

    pub fn check_writer(&self) -> Result<()> {
        if self.caller.read_only { Err(forbidden("this caller may only read")) } else { Ok(()) }
    }

    pub fn check_eraser(&self) -> Result<()> {
        self.check_writer()?;
        match self.caller.may_erase {
            true => Ok(()),
            false => Err(forbidden("this caller may not erase").suggest(Hint::LacksErase)),
        }
    }

    /// For a change to what all users of a project share.
    pub fn check_no_user(&self) -> Result<()> {
        match self.user {
            Some(_) => Err(forbidden("a request for a user cannot change what others share")
                .suggest(Hint::LeaveUserOut)),
            None => Ok(()),
        }
    }

    pub(crate) fn check_write(&self, partition: Option<&str>) -> Result<()> {
        self.check_writer()?;
        if partition != self.partition() {
            self.check_no_user()?;
        }
        match partition::project(partition) {
            Some(project) if !self.caller.reaches(project) => {
                Err(Error::not_found("project", project))
            }
            None if !self.caller.writes_shared() => {
                Err(forbidden("this caller may write only in its own project"))
            }
            _ => Ok(()),
        }
    }

    /// Appends a record, if the request may write in its partition.
    pub(crate) fn append(
        &self,
        txn: &mut Transaction<'_>,
        partition: Option<&str>,
        events: Vec<Event>,
    ) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        self.check_write(partition)?;
        if let Some(project) = partition::project(partition)
            && users::pending(txn.views(), project)?.is_some()
        {
            let message = format!("project {project} is being erased");
            return Err(Error::new(ErrorCode::Busy, message).suggest(Hint::FinishErasure));
        }
        Ok(txn.append(self.name(), partition, events)?)
    }

    /// For what spans all projects.
    pub fn check_unbound(&self, what: &str) -> Result<()> {
        if !self.caller.bounds.is_empty() {
            return Err(forbidden(format!("a caller that is bound to a project cannot {what}")));
        }
        if self.user.is_some() {
            let error = forbidden(format!("a request for a user cannot {what}"));
            return Err(error.suggest(Hint::LeaveUserOut));
        }
        Ok(())
    }

    /// The same, for what a request can narrow to its project or its user.
    pub fn check_unbound_caller(&self, what: &str) -> Result<()> {
        Self::new(self.caller.clone(), self.project.clone(), None)?.check_unbound(what)
    }
}
