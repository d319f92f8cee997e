//! The `users` view: which projects and users there are, and which of them are being erased.
//!
//! | Key | Value |
//! |---|---|
//! | 0, project, a user's id | The user's number |
//! | 1, project, number | Its `UserRow` |
//! | 2, project, number, the position of each of its records | That position |
//! | 3, project | Its id |
//! | 4, project, number (0 for the project itself) | Its `Pending` erasure |
//! | 5, project | The position at which it was last erased |

use annal_events::event::{Nothing, Stage, UserName};
use annal_events::{Event, EventId, Key, Record, Table, Transaction, View, Views};
use serde::{Deserialize, Serialize};

use crate::{Access, Result, partition};

pub(crate) static VIEW: View = View { name: "users", fold };

fn ids(project: &str) -> Key {
    Key::new(0).text(project)
}

fn all_users() -> Key {
    Key::new(1)
}

fn users(project: &str) -> Key {
    all_users().text(project)
}

fn records(project: &str) -> Key {
    Key::new(2).text(project)
}

fn all_projects() -> Key {
    Key::new(3)
}

fn all_pending() -> Key {
    Key::new(4)
}

fn pending_key(partition: &str) -> Key {
    let (project, number) = partition::user(Some(partition)).unwrap_or((partition, 0));
    all_pending().text(project).number(number)
}

fn erased_at(project: &str) -> Key {
    Key::new(5).text(project)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct UserRow {
    pub project: String,
    pub number: u64,
    /// None in a copy of a log that has since erased it.
    pub id: Option<String>,
    /// The event that has the id.
    added: Option<EventId>,
}

impl UserRow {
    pub(crate) fn partition(&self) -> String {
        partition::of_user(&self.project, self.number)
    }

    fn name(self, table: &mut Table<'_>, id: String) -> annal_events::Result<()> {
        table.put(&ids(&self.project).text(&id), &self.number)?;
        table.put(&users(&self.project).number(self.number), &Self { id: Some(id), ..self })
    }
}

/// An erasure that has been started, and is not complete.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pending {
    pub partition: String,
    /// The records up to here are done.
    pub through: u64,
    /// The position that it was started at.
    pub start: u64,
    /// The event with a user's id. It goes last, so that a repeat can tell whose erasure this is.
    pub name: Option<EventId>,
}

fn fold(table: &mut Table<'_>, record: &Record) -> annal_events::Result<()> {
    if let Some(Event::LogSalvaged(_)) = record.events.last() {
        return name_the_nameless(table);
    }
    let own = record.project.as_deref();
    let Some((own, project)) = own.zip(partition::project(own)) else { return Ok(()) };
    let number = partition::user(Some(own)).map(|(_, number)| number);
    match (record.events.first(), number) {
        (Some(Event::ProjectErased(it)), _) => {
            if it.stage == Stage::Started {
                let rows = [ids, users, records, |project: &str| all_pending().text(project)];
                rows.iter().try_for_each(|rows| table.delete_all(&rows(project)))?;
                table.delete(&all_projects().text(project))?;
                table.put(&erased_at(project), &record.position)?;
            }
            advance(table, project, it.stage, record.position, None)
        }
        (Some(Event::UserErased(it)), Some(number)) => {
            let row = table.get::<UserRow>(&users(project).number(number))?;
            if let Some(UserRow { id: Some(id), .. }) = &row {
                table.delete(&ids(project).text(id))?;
            }
            table.delete(&users(project).number(number))?;
            let all = records(project).number(number);
            match it.stage {
                Stage::Started => {}
                Stage::Through(last) => table.delete_between(&all, &all.clone().number(last))?,
                Stage::Complete => table.delete_all(&all)?,
            }
            advance(table, own, it.stage, record.position, row.and_then(|row| row.added))
        }
        (first, number) => {
            if table.get::<String>(&all_projects().text(project))?.is_none() {
                table.put(&all_projects().text(project), &project)?;
            }
            let Some(number) = number else { return Ok(()) };
            table
                .put(&records(project).number(number).number(record.position), &record.position)?;
            let (key, row) = (
                users(project).number(number),
                UserRow { project: project.into(), number, id: None, added: None },
            );
            match first {
                Some(Event::UserAdded(_, name)) => {
                    let row = UserRow { added: Some(EventId::new(record.position, 0)), ..row };
                    match name {
                        Some(name) => row.name(table, name.id.clone()),
                        None => table.put(&key, &row),
                    }
                }
                _ if table.get::<UserRow>(&key)?.is_none() => table.put(&key, &row),
                _ => Ok(()),
            }
        }
    }
}

fn advance(
    table: &mut Table<'_>,
    partition: &str,
    stage: Stage,
    position: u64,
    name: Option<EventId>,
) -> annal_events::Result<()> {
    let key = pending_key(partition);
    let started = Pending { partition: partition.into(), through: 0, start: position, name };
    match stage {
        Stage::Started => table.put(&key, &started),
        Stage::Through(through) => {
            table.put(&key, &Pending { through, ..table.get(&key)?.unwrap_or(started) })
        }
        Stage::Complete => table.delete(&key),
    }
}

/// A user whose id a salvage has lost can still be exported and erased.
fn name_the_nameless(table: &mut Table<'_>) -> annal_events::Result<()> {
    let rows = table.scan(&all_users())?.map(|row| row?.value());
    for row in rows.collect::<annal_events::Result<Vec<UserRow>>>()? {
        if row.id.is_none() {
            let id = format!("salvaged-{}", row.number);
            row.name(table, id)?;
        }
    }
    Ok(())
}

pub(crate) fn number_of(views: &Views<'_>, project: &str, id: &str) -> Result<Option<u64>> {
    Ok(views.table(&VIEW)?.get(&ids(project).text(id))?)
}

fn row(views: &Views<'_>, partition: Option<&str>) -> Result<Option<UserRow>> {
    let Some((project, number)) = partition::user(partition) else { return Ok(None) };
    Ok(views.table(&VIEW)?.get(&users(project).number(number))?)
}

/// The id of the user whose partition this is, unless it is no user's or has been erased.
pub fn id_of(views: &Views<'_>, partition: Option<&str>) -> Result<Option<String>> {
    Ok(row(views, partition)?.and_then(|row| row.id))
}

/// The ids of a partition's project and user, as replies give them.
pub(crate) fn ids_of(views: &Views<'_>, partition: Option<&str>) -> Result<[Option<String>; 2]> {
    Ok([partition::project(partition).map(str::to_owned), id_of(views, partition)?])
}

/// A project's users from a number on, oldest first.
pub(crate) fn of_project<'a>(
    views: &'a Views<'_>,
    project: &str,
    first: u64,
) -> Result<impl Iterator<Item = Result<UserRow>> + 'a> {
    let rows = views.table(&VIEW)?.between(&users(project).number(first), &users(project))?;
    let rows = rows.map(|row| Ok(row?.value()?));
    Ok(rows.filter(|row| !matches!(row, Ok(UserRow { id: None, .. }))))
}

/// A partition, and those of its users if it is a project's.
pub fn within(views: &Views<'_>, partition: &str) -> Result<Vec<String>> {
    let users = of_project(views, partition, 0)?.map(|row| Ok(row?.partition()));
    [Ok(partition.into())].into_iter().chain(users).collect()
}

pub(crate) fn projects(views: &Views<'_>) -> Result<Vec<String>> {
    let rows = views.table(&VIEW)?.scan(&all_projects())?.map(|row| Ok(row?.value()?));
    let mut projects = rows.collect::<Result<Vec<String>>>()?;
    projects.sort_unstable();
    Ok(projects)
}

/// Those of every project and user, and the one of none.
pub(crate) fn all_partitions(views: &Views<'_>) -> Result<Vec<Option<String>>> {
    let mut partitions = vec![None];
    for project in projects(views)? {
        partitions.extend(within(views, &project)?.into_iter().map(Some));
    }
    Ok(partitions)
}

pub(crate) fn has_project(views: &Views<'_>, project: &str) -> Result<bool> {
    Ok(views.table(&VIEW)?.get::<String>(&all_projects().text(project))?.is_some())
}

/// The positions of a user's records, less those that an erasure is done with.
pub(crate) fn records_of<'a>(
    views: &'a Views<'_>,
    (project, number): (&str, u64),
) -> Result<impl Iterator<Item = Result<u64>> + 'a> {
    Ok(views.table(&VIEW)?.scan(&records(project).number(number))?.map(|row| Ok(row?.value()?)))
}

pub(crate) fn pending(views: &Views<'_>, partition: &str) -> Result<Option<Pending>> {
    Ok(views.table(&VIEW)?.get(&pending_key(partition))?)
}

/// The partitions whose erasure is not complete.
pub fn pending_erasures(views: &Views<'_>) -> Result<Vec<String>> {
    let rows = views.table(&VIEW)?.scan(&all_pending())?;
    rows.map(|row| Ok(row?.value::<Pending>()?.partition)).collect()
}

/// Whether what was written to a partition at this position has gone with its user or its project.
pub(crate) fn is_erased(views: &Views<'_>, partition: Option<&str>, position: u64) -> Result<bool> {
    Ok(match partition {
        Some(_) if partition::user(partition).is_some() => id_of(views, partition)?.is_none(),
        Some(project) => views.table(&VIEW)?.get(&erased_at(project))? > Some(position),
        None => false,
    })
}

/// Logs the id of the request's user, unless the store has it.
pub(crate) fn add(txn: &mut Transaction<'_>, access: &Access) -> Result<()> {
    match access.user() {
        Some(id) if id_of(txn.views(), access.partition())?.is_none() => {
            let event = Event::UserAdded(Nothing {}, Some(Box::new(UserName { id: id.into() })));
            access.append(txn, access.partition(), vec![event])
        }
        _ => Ok(()),
    }
}

/// Runs a write in the partition of the request's user. A new user is added only if the write has
/// logged something, and after that, so that the write's own events are where it expects them.
pub(crate) fn writing<T>(
    txn: &mut Transaction<'_>,
    access: &Access,
    write: impl FnOnce(&mut Transaction<'_>, &Access) -> Result<T>,
) -> Result<T> {
    let access = access.resolved(txn.views())?;
    if !access.is_for_unknown_user() {
        return write(txn, &access);
    }
    let access = access.numbered(txn.moment().position);
    let outcome = write(txn, &access)?;
    if row(txn.views(), access.partition())?.is_some() {
        add(txn, &access)?;
    }
    Ok(outcome)
}
