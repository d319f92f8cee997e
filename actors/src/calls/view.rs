//! The `calls` view, and how an event changes it.
//!
//! | Key | Value |
//! |---|---|
//! | 0, a call | Its [`CallRow`] |
//! | 1, a call's id | The call |
//! | 2, a project, a call; 3, a partition, a call; 4, a session, a call; 5, a receipt, a call | |
//! | 6, a step | Its [`StepRow`] |
//! | 7, a [`Lookup`], a partition, a hash, a root or a session, an event | |
//! | 8, an event | Its keys under 7, which go when its payload is erased |
//! | 9, a session, an event with a text | The entries that it is erased with |
//! | 10, a session | The fewest entries that it has had with a reply |

use annal_events::event::{Basis, CallEnd, CallStart, ReceiptLink, StepLinks};
use annal_events::{Event, EventId, Hash, Key, Record, Result, Table, View};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::meaning;
use crate::partition;

pub(crate) static VIEW: View = View { name: "calls", fold };

pub(super) fn call(call: EventId) -> Key {
    calls().event(call)
}

pub(super) fn calls() -> Key {
    Key::new(0)
}

pub(super) fn by_id(id: Uuid) -> Key {
    Key::new(1).bytes(id.as_bytes())
}

pub(super) fn of_project(project: Option<&str>) -> Key {
    Key::new(2).optional(project)
}

pub(super) fn of_partition(partition: Option<&str>) -> Key {
    Key::new(3).optional(partition)
}

pub(super) fn of_session(session: EventId) -> Key {
    Key::new(4).event(session)
}

pub(super) fn of_receipt(receipt: EventId) -> Key {
    Key::new(5).event(receipt)
}

pub(super) fn step(step: EventId) -> Key {
    Key::new(6).event(step)
}

/// What an event can be found by a hash of.
#[derive(Clone, Copy)]
pub(super) enum Lookup {
    /// A step, by the bytes or the meaning of the messages up to it, under its root. The meaning is there with
    /// the system prompt too.
    Bytes = 0,
    Meaning = 1,
    /// A shared text, under its session.
    Text = 2,
    /// A call, by a provider's id for its reply.
    Handle = 3,
}

pub(super) fn by_hash(lookup: Lookup, partition: Option<&str>, hash: Hash) -> Key {
    Key::new(7).bytes(&hash_key(lookup as u8, partition, hash))
}

/// Half a hash, of the partition too.
fn hash_key(lookup: u8, partition: Option<&str>, hash: Hash) -> [u8; 16] {
    let hash =
        Hash::of_parts([&[lookup][..], partition.unwrap_or_default().as_bytes(), hash.as_bytes()]);
    std::array::from_fn(|at| hash.as_bytes()[at])
}

fn hashes_of(event: EventId) -> Key {
    Key::new(8).event(event)
}

pub(super) fn texts(session: EventId) -> Key {
    Key::new(9).event(session)
}

pub(super) fn first_reply(session: EventId) -> Key {
    Key::new(10).event(session)
}

#[derive(Serialize, Deserialize)]
pub(super) struct CallRow {
    /// With the receipt and the session that it has come to have.
    #[serde(with = "named")]
    pub start: CallStart,
    pub partition: Option<String>,
    /// In microseconds.
    pub time: i64,
    /// The events with its request and its reply.
    pub request: Option<EventId>,
    pub reply: Option<EventId>,
    #[serde(with = "named")]
    pub end: Option<CallEnd>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StepRow {
    #[serde(with = "named")]
    pub links: StepLinks,
}

/// A stored type leaves out the fields that have their default, so it cannot be read by position.
mod named {
    use serde::de::{DeserializeOwned, Error as _};
    use serde::ser::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(
        value: &impl Serialize,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&rmp_serde::to_vec_named(value).map_err(S::Error::custom)?)
    }

    pub(super) fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
        from: D,
    ) -> Result<T, D::Error> {
        rmp_serde::from_slice(&serde_bytes::ByteBuf::deserialize(from)?).map_err(D::Error::custom)
    }
}

/// Half a hash, the root or session that it is under, and what it finds.
#[derive(Serialize, Deserialize)]
struct Hashed(#[serde(with = "serde_bytes")] [u8; 16], EventId, EventId);

impl Hashed {
    fn key(&self) -> Key {
        Key::new(7).bytes(&self.0).event(self.1).event(self.2)
    }
}

fn change(table: &mut Table<'_>, id: EventId, edit: impl FnOnce(&mut CallRow)) -> Result<()> {
    let Some(mut row) = table.get::<CallRow>(&call(id))? else { return Ok(()) };
    edit(&mut row);
    table.put(&call(id), &row)
}

fn note_text(table: &mut Table<'_>, id: EventId, Basis { session, entries }: &Basis) -> Result<()> {
    session.map_or(Ok(()), |session| table.put(&texts(session).event(id), entries))
}

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    let partition = record.project.as_deref();
    for (id, event) in record.events() {
        let mut hashes = Vec::new();
        let mut index = |lookup: Lookup, hash, under, found| {
            hashes.push(Hashed(hash_key(lookup as u8, partition, hash), under, found));
        };
        match event {
            Event::MessageSent(links, body) => {
                table.put(&step(id), &StepRow { links: links.clone() })?;
                note_text(
                    table,
                    id,
                    &Basis { session: Some(links.session), entries: 0..links.end },
                )?;
                if let Some(body) = body {
                    body.bytes.into_iter().for_each(|it| index(Lookup::Bytes, it, links.root, id));
                    body.meaning
                        .into_iter()
                        .for_each(|it| index(Lookup::Meaning, it, links.root, id));
                    if let Some((it, prompt)) = body.meaning.zip(body.prompt) {
                        index(Lookup::Meaning, meaning::chain(it, &[prompt]), links.root, id);
                    }
                }
            }
            Event::TextShared(basis, body) => {
                note_text(table, id, basis)?;
                if let Some((session, body)) = basis.session.zip(body.as_ref()) {
                    index(Lookup::Text, Hash::of(&body.text), session, id);
                }
            }
            Event::CallStarted(start, _) => started(table, record, id, start)?,
            Event::CallAsked(of, _) => {
                note_text(table, id, &of.basis)?;
                change(table, of.call, |row| row.request = Some(id))?;
            }
            Event::CallAnswered(of, reply) => {
                note_text(table, id, &of.basis)?;
                change(table, of.call, |row| row.reply = Some(id))?;
                for &handle in reply.iter().flat_map(|reply| &reply.handles) {
                    index(Lookup::Handle, handle, EventId::default(), of.call);
                }
            }
            Event::CallEnded(end) => ended(table, end)?,
            Event::ContextBuilt(built, _) => {
                if let Some(call) = built.call {
                    table.put(&of_receipt(id).event(call), &())?;
                    let link = ReceiptLink { event: id, receipt: built.receipt };
                    let mut question = None;
                    change(table, call, |row| {
                        (question, row.start.receipt) = (row.start.question, Some(link))
                    })?;
                    if let Some(at) = question {
                        note_text(
                            table,
                            id,
                            &Basis { session: built.session, entries: at..at + 1 },
                        )?;
                    }
                }
            }
            Event::PayloadsErased(erasure) => {
                for &erased in &erasure.events {
                    if let Some(hashes) = table.get::<Vec<Hashed>>(&hashes_of(erased))? {
                        hashes.iter().try_for_each(|hashed| table.delete(&hashed.key()))?;
                        table.delete(&hashes_of(erased))?;
                    }
                }
            }
            _ => {}
        }
        if !hashes.is_empty() {
            hashes.iter().try_for_each(|hashed| table.put(&hashed.key(), &()))?;
            table.put(&hashes_of(id), &hashes)?;
        }
    }
    Ok(())
}

fn started(table: &mut Table<'_>, record: &Record, id: EventId, start: &CallStart) -> Result<()> {
    let partition = record.project.as_deref();
    table.put(&by_id(start.call), &id)?;
    let lists = [
        Some(of_project(partition::project(partition))),
        Some(of_partition(partition)),
        start.session.map(of_session),
        start.receipt.map(|receipt| of_receipt(receipt.event)),
    ];
    lists.into_iter().flatten().try_for_each(|list| table.put(&list.event(id), &()))?;
    let row = CallRow {
        start: start.clone(),
        partition: record.project.clone(),
        time: record.time.as_microsecond(),
        request: None,
        reply: None,
        end: None,
    };
    table.put(&call(id), &row)
}

fn ended(table: &mut Table<'_>, end: &CallEnd) -> Result<()> {
    let Some(mut row) = table.get::<CallRow>(&call(end.call))? else { return Ok(()) };
    if let Some((session, entries)) = end.appended {
        if let Some(earlier) = row.start.session.replace(session).filter(|&it| it != session) {
            table.delete(&of_session(earlier).event(end.call))?;
            table.put(&of_session(session).event(end.call), &())?;
        }
        if table.get::<u64>(&first_reply(session))?.is_none_or(|first| entries < first) {
            table.put(&first_reply(session), &entries)?;
        }
    }
    table.put(&call(end.call), &CallRow { end: Some(end.clone()), ..row })
}
