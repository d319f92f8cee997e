//! Reading host state. A request sees exactly its own project's and user's.

use annal_events::event::Bytes;
use annal_events::{EventId, Key, Row, Views};
use itertools::Either;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::view::{self, KeyRow, VIEW};
use super::{ListNamespaces, NamespacePage, ReadState, StatePage, StateValue, Values};
use crate::limits::check_name;
use crate::{Access, Result, users};

const PAGE_BYTES: usize = 16 << 20;

pub(crate) fn find(views: &Views<'_>, access: &Access, name: &str) -> Result<Option<EventId>> {
    Ok(views.table(&VIEW)?.get(&view::namespaces(access.partition()).bytes(name.as_bytes()))?)
}

/// Unless it has been erased.
pub(crate) fn name_of(views: &Views<'_>, namespace: EventId) -> Result<Option<String>> {
    Ok(views.table(&VIEW)?.get(&view::name(namespace))?)
}

pub(crate) fn all_in(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<EventId>> {
    views.table(&VIEW)?.scan(&view::namespaces(partition))?.map(|row| Ok(row?.value()?)).collect()
}

pub(crate) fn events_of(views: &Views<'_>, namespace: EventId) -> Result<Vec<EventId>> {
    Ok(views.table(&VIEW)?.events_under(&view::events(namespace))?)
}

pub(crate) fn last_write(views: &Views<'_>, namespace: EventId) -> Result<EventId> {
    let last = views.table(&VIEW)?.scan(&view::events(namespace))?.next_back();
    Ok(last.map_or(Ok(namespace), |row| row?.last_event())?)
}

/// The rows under `all` whose text starts with `prefix` and comes after `cursor`, each with that text.
fn listed<'a>(
    views: &'a Views<'_>,
    all: Key,
    prefix: &str,
    cursor: Option<&'a str>,
    reverse: bool,
) -> Result<impl Iterator<Item = Result<(String, Row<'a>)>> + use<'a>> {
    let (table, key) = (views.table(&VIEW)?, |text: &str| all.clone().bytes(text.as_bytes()));
    let rows =
        match cursor.filter(|cursor| !reverse || cursor.starts_with(prefix) || *cursor < prefix) {
            Some(cursor) if reverse => table.up_to(&key(prefix), &key(cursor))?,
            cursor => table.between(&key(cursor.unwrap_or_default().max(prefix)), &key(prefix))?,
        };
    let rows = if reverse { Either::Left(rows.rev()) } else { Either::Right(rows) };
    let named = rows.map(move |row| {
        Ok(row.map(|row| (String::from_utf8_lossy(row.key_after(&all)).into_owned(), row))?)
    });
    Ok(named.filter(move |row| !row.as_ref().is_ok_and(|(text, _)| Some(text.as_str()) == cursor)))
}

pub fn read(
    views: &Views<'_>,
    access: &Access,
    values: &Values,
    request: &ReadState,
) -> Result<StatePage> {
    let ReadState { namespace, keys, prefix, reverse, keys_only, limit, cursor } = request;
    check_name("the namespace", namespace)?;
    let (mut page, mut bytes) = (StatePage::default(), 0);
    let Some(all) = find(views, access, namespace)?.map(view::keys) else { return Ok(page) };
    let rows = if let Some(keys) = keys {
        let is_next = |key: &String| {
            cursor.as_ref().is_none_or(|it| if *reverse { key < it } else { key > it })
        };
        let keys = std::collections::BTreeSet::from_iter(
            keys.iter().filter(|it| it.starts_with(prefix) && is_next(it)),
        );
        let keys = if *reverse {
            Either::Left(keys.into_iter().rev())
        } else {
            Either::Right(keys.into_iter())
        };
        Either::Right(keys.map(move |key| {
            Ok((
                key.clone(),
                views.table(&VIEW)?.get(&all.clone().bytes(key.as_bytes()))?.unwrap_or_default(),
            ))
        }))
    } else {
        let rows = listed(views, all, prefix, cursor.as_deref(), *reverse)?;
        Either::Left(rows.map(|row| row.and_then(|(key, row)| Ok((key, row.value::<KeyRow>()?)))))
    };
    for row in rows {
        let (key, KeyRow { value: Some(event), revision, time }) = row? else { continue };
        if page.values.len() >= limit.unwrap_or(100).max(1) || bytes >= PAGE_BYTES {
            page.next_cursor = page.values.last().map(|last| last.key.clone());
            break;
        }
        let value = (!keys_only).then(|| values.get(views, event, &key)).transpose()?;
        bytes += value.as_ref().map_or(0, |value| value.0.len());
        page.values.push(StateValue {
            key,
            value,
            revision,
            updated_at: Timestamp::from_microsecond(time).unwrap_or_default(),
        });
    }
    Ok(page)
}

pub fn list_namespaces(
    views: &Views<'_>,
    access: &Access,
    request: &ListNamespaces,
) -> Result<NamespacePage> {
    let (all, limit) = (view::namespaces(access.partition()), request.limit.unwrap_or(100).max(1));
    let rows = listed(views, all, &request.prefix, request.cursor.as_deref(), false)?;
    let mut namespaces =
        rows.take(limit.saturating_add(1)).map(|row| Ok(row?.0)).collect::<Result<Vec<_>>>()?;
    let next_cursor = namespaces.get(limit).map(|_| namespaces[limit - 1].clone());
    namespaces.truncate(limit);
    Ok(NamespacePage { namespaces, next_cursor })
}

/// A present value, as an export has it.
#[derive(Serialize, Deserialize)]
pub struct ExportedValue {
    pub namespace: String,
    pub key: String,
    pub value: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
}

pub(crate) fn exported(views: &Views<'_>, partition: Option<&str>) -> Result<Vec<ExportedValue>> {
    let (values, user_id, mut all) =
        (Values::default(), users::id_of(views, partition)?, Vec::new());
    for subject in all_in(views, partition)? {
        let namespace = name_of(views, subject)?.unwrap_or_default();
        for row in listed(views, view::keys(subject), "", None, false)? {
            let (key, row) = row?;
            if let Some(event) = row.value::<KeyRow>()?.value {
                let value = values.get(views, event, &key).map_err(|error| error.at(&namespace))?;
                all.push(ExportedValue {
                    namespace: namespace.clone(),
                    key,
                    value,
                    user_id: user_id.clone(),
                });
            }
        }
    }
    Ok(all)
}
