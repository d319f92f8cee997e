//! The bytes of a record. `docs/format.md` is the specification.

use std::cell::RefCell;

use std::borrow::Cow;

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::{Event, EventId, Hash, Result, StoreError};

/// The version of the record layout and of the tables that hold it.
pub const FORMAT_VERSION: u8 = 1;

/// In bytes: some fifty events.
const LARGE_HEADER: usize = 4096;
const UNACCOUNTED: &str = "it holds bytes that its header does not account for";

pub(crate) type Salt = [u8; 16];

/// The events of one command, with who wrote them and when.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub position: u64,
    pub hash: Hash,
    pub previous: Hash,
    pub time: Timestamp,
    pub by: String,
    /// Whose it is: a project's id, or the name of a part of that project.
    pub project: Option<String>,
    pub events: Vec<Event>,
}

/// A record as the log table holds it.
#[derive(Clone)]
pub struct StoredRecord {
    pub position: u64,
    /// The record's hash, then the header that it is the hash of.
    pub header: Vec<u8>,
    pub payloads: Vec<(EventId, Vec<u8>)>,
}

impl Record {
    /// The events, each with its id.
    pub fn events(&self) -> impl Iterator<Item = (EventId, &Event)> {
        let id = |index| EventId::new(self.position, index);
        self.events.iter().enumerate().map(move |(index, event)| (id(index), event))
    }

    /// Encodes the record and fills in its hash.
    pub(crate) fn seal(&mut self, mut salt: impl FnMut() -> Result<Salt>) -> Result<StoredRecord> {
        let (mut events, mut payloads) = (Vec::new(), Vec::new());
        for (id, event) in self.events() {
            let (skeleton, payload) = event.encode()?;
            let (version, mut digest) = (event.version(), None);
            if let Some(payload) = payload {
                let row = [&[version][..], &salt()?, &payload].concat();
                digest = Some(Hash::of(&row));
                payloads.push((id, row));
            }
            let (kind, skeleton) = (event.kind(), skeleton.into());
            events.push(EventHeader { kind, version, skeleton, digest });
        }
        let Self { position, previous, time, .. } = *self;
        let (by, project) = (self.by.as_str(), self.project.as_deref());
        let (hash, header) = Header { position, previous, time, by, project, events }.encode()?;
        self.hash = hash;
        Ok(StoredRecord { position, header, payloads })
    }

    /// The events whose payloads this record erases.
    pub(crate) fn erasures(&self) -> impl Iterator<Item = EventId> {
        let erased = self.events.iter().filter_map(|event| match event {
            Event::PayloadsErased(erasure) => Some(&erasure.events),
            _ => None,
        });
        erased.flatten().copied()
    }
}

/// All that a record's hash covers, with the skeletons still encoded.
pub(crate) struct Header<'a> {
    pub position: u64,
    pub previous: Hash,
    pub time: Timestamp,
    pub by: &'a str,
    pub project: Option<&'a str>,
    pub events: Vec<EventHeader<'a>>,
}

pub(crate) struct EventHeader<'a> {
    pub kind: &'a str,
    pub version: u8,
    pub skeleton: Cow<'a, [u8]>,
    pub digest: Option<Hash>,
}

impl<'a> Header<'a> {
    /// Its hash, and its row of the log table.
    pub(crate) fn encode(&self) -> Result<(Hash, Vec<u8>)> {
        let mut row = Vec::with_capacity(256);
        row.extend([0; 32]);
        row.push(FORMAT_VERSION);
        row.extend(self.position.to_be_bytes());
        row.extend(self.previous.as_bytes());
        row.extend(self.time.as_microsecond().to_be_bytes());
        put_sized::<2>(&mut row, self.by.as_bytes())?;
        put_sized::<2>(&mut row, self.project.unwrap_or_default().as_bytes())?;
        put_length::<2>(&mut row, self.events.len())?;
        for event in &self.events {
            put_sized::<1>(&mut row, event.kind.as_bytes())?;
            row.push(event.version);
            put_sized::<4>(&mut row, &event.skeleton)?;
            row.push(event.digest.is_some().into());
            row.extend(event.digest.iter().flat_map(Hash::as_bytes));
        }
        let hash = Hash::of(&row[32..]);
        row[..32].copy_from_slice(hash.as_bytes());
        Ok((hash, row))
    }

    /// The inverse of [`Header::encode`]. It checks the row against its hash.
    pub(crate) fn decode(position: u64, row: &'a [u8]) -> Result<(Hash, Self)> {
        let (link, reader) = HeaderReader::start(position, row)?;
        Self::rest(link, reader)
    }

    /// The digest that a row gives for one payload. It skips the check of the row's own hash, since a
    /// damaged digest matches no payload.
    pub(crate) fn digest_in(row: &'a [u8], id: EventId) -> Result<Option<Hash>> {
        thread_local! {
            /// A record's hash and its digests. One with thousands of payloads is read that often.
            static LAST: RefCell<Option<(Hash, Vec<Option<Hash>>)>> = const { RefCell::new(None) };
        }
        let (link, reader) = HeaderReader::start_unchecked(id.position(), row)?;
        if row.len() < LARGE_HEADER {
            return Ok(Self::rest(link, reader)?.1.events.get(id.index()).and_then(|it| it.digest));
        }
        LAST.with_borrow_mut(|last| {
            if last.as_ref().is_none_or(|(hash, _)| *hash != link.hash) {
                let (hash, header) = Self::rest(link, reader)?;
                *last = Some((hash, header.events.iter().map(|event| event.digest).collect()));
            }
            Ok(last.as_ref().and_then(|(_, digests)| *digests.get(id.index())?))
        })
    }

    /// Each event that has or had a payload, with its digest.
    pub(crate) fn digests(&self) -> impl Iterator<Item = (EventId, Hash)> {
        let events = self.events.iter().enumerate();
        events
            .filter_map(|(index, event)| Some((EventId::new(self.position, index), event.digest?)))
    }

    /// The events whose payloads its record erases.
    pub(crate) fn erasures(&self) -> Vec<EventId> {
        let erased =
            |it: &EventHeader<'_>| match Event::decode(it.kind, it.version, &it.skeleton, None) {
                Ok(Event::PayloadsErased(erasure)) => erasure.events,
                _ => Vec::new(),
            };
        self.events.iter().flat_map(erased).collect()
    }

    fn rest(link: ChainLink, mut reader: HeaderReader<'a>) -> Result<(Hash, Self)> {
        let (ChainLink { hash, previous, time }, position) = (link, reader.position);
        let by = reader.text::<2>()?;
        let project = Some(reader.text::<2>()?).filter(|id| !id.is_empty());
        let mut events = Vec::new();
        for _ in 0..reader.length::<2>()? {
            let kind = reader.text::<1>()?;
            let [version] = reader.array()?;
            let skeleton = reader.sized::<4>()?.into();
            let digest = match reader.array()? {
                [0] => None,
                _ => Some(Hash::from(reader.array()?)),
            };
            events.push(EventHeader { kind, version, skeleton, digest });
        }
        if !reader.rest.is_empty() {
            return Err(reader.bad(UNACCOUNTED));
        }
        Ok((hash, Self { position, previous, time, by, project, events }))
    }
}

fn put_length<const WIDTH: usize>(out: &mut Vec<u8>, length: usize) -> Result<()> {
    let bytes = (length as u64).to_be_bytes();
    let (high, low) = bytes.split_at(8 - WIDTH);
    if high.iter().any(|&byte| byte != 0) {
        return Err(StoreError::Io(format!("a length of {length} does not fit in a record")));
    }
    out.extend(low);
    Ok(())
}

fn put_sized<const WIDTH: usize>(out: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    put_length::<WIDTH>(out, bytes.len())?;
    out.extend(bytes);
    Ok(())
}

/// The fields of a header that come before the caller's name.
pub(crate) struct ChainLink {
    pub hash: Hash,
    pub previous: Hash,
    pub time: Timestamp,
}

/// Reads a header from its start, checking it against its hash first.
pub(crate) struct HeaderReader<'a> {
    position: u64,
    rest: &'a [u8],
}

impl<'a> HeaderReader<'a> {
    pub(crate) fn start(position: u64, header: &'a [u8]) -> Result<(ChainLink, Self)> {
        match header.split_first_chunk() {
            Some((hash, rest)) if Hash::of(rest) != Hash::from(*hash) => {
                Err(Self { position, rest }.bad("its header does not match its hash"))
            }
            _ => Self::start_unchecked(position, header),
        }
    }

    fn start_unchecked(position: u64, header: &'a [u8]) -> Result<(ChainLink, Self)> {
        let mut reader = Self { position, rest: header };
        let hash = Hash::from(reader.array()?);
        let [format] = reader.array()?;
        if format != FORMAT_VERSION {
            return Err(StoreError::Newer(format!("record {position} has format {format}")));
        }
        if u64::from_be_bytes(reader.array()?) != position {
            return Err(reader.bad("its header names another position"));
        }
        let previous = Hash::from(reader.array()?);
        let time = Timestamp::from_microsecond(i64::from_be_bytes(reader.array()?))
            .map_err(|_| reader.bad("its time is out of range"))?;
        Ok((ChainLink { hash, previous, time }, reader))
    }

    fn bad(&self, reason: impl Into<String>) -> StoreError {
        StoreError::BadRecord { position: self.position, reason: reason.into() }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| self.bad("its header is cut short"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    fn length<const WIDTH: usize>(&mut self) -> Result<usize> {
        Ok(self.take(WIDTH)?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
    }

    fn sized<const WIDTH: usize>(&mut self) -> Result<&'a [u8]> {
        let length = self.length::<WIDTH>()?;
        self.take(length)
    }

    fn text<const WIDTH: usize>(&mut self) -> Result<&'a str> {
        str::from_utf8(self.sized::<WIDTH>()?).map_err(|_| self.bad("a name is not UTF-8"))
    }
}

impl StoredRecord {
    /// Decodes the record, checking the header against its hash and each payload that is present
    /// against its digest.
    pub(crate) fn open(&self) -> Result<Record> {
        let (hash, header) = Header::decode(self.position, &self.header)?;
        let Header { position, previous, time, by, project, .. } = header;
        let bad = |reason| StoreError::BadRecord { position, reason };
        let mut payloads = self.payloads.iter().peekable();
        let mut events = Vec::new();
        for (index, event) in header.events.iter().enumerate() {
            let id = EventId::new(position, index);
            let payload = payloads.next_if(|(at, _)| *at == id).map(|(_, row)| row.as_slice());
            if payload.is_some_and(|row| Some(Hash::of(row)) != event.digest) {
                return Err(crate::log::bad_payload(id));
            }
            let event = Event::decode(event.kind, event.version, &event.skeleton, payload);
            events.push(event.map_err(|error| match error {
                StoreError::Damaged(reason) => bad(reason),
                other => other,
            })?);
        }
        if payloads.next().is_some() {
            return Err(bad(UNACCOUNTED.into()));
        }
        let (by, project) = (by.to_owned(), project.map(str::to_owned));
        Ok(Record { position, hash, previous, time, by, project, events })
    }

    /// The hash that its header starts with, unchecked.
    pub fn hash(&self) -> Hash {
        self.header.first_chunk().copied().map(Hash::from).unwrap_or_default()
    }

    pub fn size(&self) -> usize {
        self.header.len() + self.payloads.iter().map(|(_, row)| row.len()).sum::<usize>()
    }
}

/// Decodes a skeleton, or the body of a payload, of a kind whose versions end at `newest`.
pub(crate) fn decode_part<T: DeserializeOwned>(version: u8, newest: u8, bytes: &[u8]) -> Result<T> {
    if !(1..=newest).contains(&version) {
        return Err(StoreError::Newer(format!("it holds an event of version {version}")));
    }
    Ok(rmp_serde::from_slice(bytes)?)
}

/// Decodes a payload's row. The row repeats the version so that it can be read without its header.
pub(crate) fn decode_payload<T: DeserializeOwned>(row: &[u8], newest: u8) -> Result<T> {
    match row.split_at_checked(1 + size_of::<Salt>()) {
        Some((prefix, body)) => decode_part(prefix[0], newest, body),
        None => Err(StoreError::Damaged("a payload is cut short".into())),
    }
}

#[cfg(test)]
mod tests;
