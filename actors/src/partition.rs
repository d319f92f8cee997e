//! Partitions: what keeps projects, and the users of a project, apart.
//!
//! Every record, and every row and indexed term that comes of it, is in one partition: none, a
//! project's, or that of one user of a project. A request sees its own partition and those around
//! it, and a user's request writes only its own. So a user is a boundary in the way that a project
//! is, and costs the others nothing.
//!
//! A project's partition is named by the project's id. A user's is that id, a NUL, `user:` and a
//! number: the position of the user's first record. The user's own id is in a payload, where it can
//! be erased, and an id that comes back after that gets a new number. No user has the number 0.

const USER: &str = "\0user:";

pub(crate) fn of_user(project: &str, number: u64) -> String {
    format!("{project}{USER}{number}")
}

/// The project and the number of a user's partition.
pub(crate) fn user(partition: Option<&str>) -> Option<(&str, u64)> {
    let (project, number) = partition?.rsplit_once(USER)?;
    Some((project, number.parse().ok()?))
}

/// The project that a partition is, or is a part of.
pub fn project(partition: Option<&str>) -> Option<&str> {
    user(partition).map_or(partition, |(project, _)| Some(project))
}

/// A partition and those around it, nearest first.
pub(crate) fn outwards(partition: Option<&str>) -> impl Iterator<Item = Option<&str>> {
    let project = user(partition).map(|(project, _)| Some(project));
    partition.map(Some).into_iter().chain(project).chain([None])
}

/// How many partitions are around it.
pub(crate) fn depth(partition: Option<&str>) -> usize {
    outwards(partition).count() - 1
}
