//! Idempotency keys, which every actor's commands share.

use annal_events::event::{Outcome, RequestKey, RequestOutcome};
use annal_events::{Event, EventId, Hash, Key, Record, Table, View, Views};
use uuid::Uuid;

use crate::{Access, Error, ErrorCode, Result};

pub(crate) static VIEW: View = View { name: "requests", fold };

/// A hashed key → the event that holds its outcome.
fn by_key(key: Hash) -> Key {
    Key::new(0).bytes(key.as_bytes())
}

/// A subject, then each keyed request that was about it.
fn by_subject(subject: EventId) -> Key {
    Key::new(1).event(subject)
}

fn fold(table: &mut Table<'_>, record: &Record) -> annal_events::Result<()> {
    for (id, event) in record.events() {
        match event {
            Event::RequestKeyed(request, _) => {
                table.put(&by_key(request.key), &id)?;
                for &subject in &request.about {
                    table.put(&by_subject(subject).event(id), &())?;
                }
            }
            Event::ElementErased(erased) => table.delete_all(&by_subject(erased.subject))?,
            _ => {}
        }
    }
    Ok(())
}

/// What a caller names a request by.
#[derive(Clone)]
pub struct IdempotencyKey {
    /// What it is stored under.
    pub text: String,
    /// Another spelling, under which the first request may have come.
    pub alias: Option<String>,
}

/// What tells a repeat from another request under the same key.
#[derive(Clone, Copy)]
pub(crate) struct Digests {
    /// Of what the caller asked for. This one is stored.
    pub asked: Hash,
    /// Of the whole command, with the workspace and the configuration. Release 0.1 stored this one.
    pub whole: Hash,
}

/// Keys belong to one caller in one partition.
fn hash_key(access: &Access, key: &str) -> Hash {
    Hash::of_parts([access.partition().unwrap_or_default(), access.name(), key])
}

fn salted(salt: Hash, request: Hash) -> Hash {
    Hash::of_parts([salt.as_bytes(), request.as_bytes()])
}

pub(crate) fn remember(
    access: &Access,
    key: &IdempotencyKey,
    request: Digests,
    outcome: Outcome,
    about: Vec<EventId>,
) -> Event {
    let (key, salt) = (hash_key(access, &key.text), Hash::of(Uuid::new_v4()));
    let payload = RequestOutcome { salt, digest: salted(salt, request.asked), outcome };
    Event::RequestKeyed(RequestKey { key, about }, Some(Box::new(payload)))
}

/// The outcome of the request that first used `key`, provided that it was this same request.
pub(crate) fn first_outcome(
    views: &Views<'_>,
    access: &Access,
    key: &IdempotencyKey,
    request: Digests,
) -> Result<Option<Outcome>> {
    let table = views.table(&VIEW)?;
    let stored = |text: &String| table.get::<EventId>(&by_key(hash_key(access, text))).transpose();
    let Some(event) = std::iter::once(&key.text).chain(&key.alias).find_map(stored).transpose()?
    else {
        return Ok(None);
    };
    let first: RequestOutcome = views.log().payload(event)?.ok_or_else(|| {
        Error::new(ErrorCode::Erased, "what this idempotency key wrote has since been erased")
    })?;
    if ![request.asked, request.whole].map(|it| salted(first.salt, it)).contains(&first.digest) {
        let message = "this idempotency key was already used for a different request";
        return Err(Error::new(ErrorCode::KeyReused, message));
    }
    Ok(Some(first.outcome))
}

/// The keyed requests that have to be erased with `subject`.
pub(crate) fn requests_about(views: &Views<'_>, subject: EventId) -> Result<Vec<EventId>> {
    views.table(&VIEW)?.scan(&by_subject(subject))?.map(|row| Ok(row?.last_event()?)).collect()
}
