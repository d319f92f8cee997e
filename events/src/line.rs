//! The lines of an exported log. `docs/format.md` is the specification.
//!
//! A record's line has the fields of its header and nothing else, so no part of it can be changed
//! without its hash showing it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::record::{EventHeader, Header, StoredRecord};
use crate::{EventId, Hash, Result, StoreError};

/// What the first line's `annal` field says.
pub(crate) const MARK: &str = "log";

#[derive(Serialize, Deserialize)]
pub(crate) struct Opening {
    pub annal: String,
    pub format: u8,
    pub store_id: Hash,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Closing {
    /// The position of the last record in the file.
    pub end: u64,
    pub hash: Hash,
    /// Why the file is not the whole log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a record")]
pub(crate) struct RecordLine {
    pub position: u64,
    hash: Hash,
    previous: Hash,
    time: Timestamp,
    by: String,
    project: Option<String>,
    events: Vec<EventLine>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an event")]
struct EventLine {
    kind: String,
    version: u8,
    skeleton: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    digest: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<String>,
}

impl RecordLine {
    pub(crate) fn of(stored: &StoredRecord) -> Result<Self> {
        let (hash, header) = Header::decode(stored.position, &stored.header)?;
        let Header { position, previous, time, by, project, events } = header;
        let mut payloads = stored.payloads.iter().peekable();
        let events = events.into_iter().enumerate().map(|(index, event)| EventLine {
            kind: event.kind.into(),
            version: event.version,
            skeleton: STANDARD.encode(event.skeleton),
            digest: event.digest,
            payload: payloads
                .next_if(|(id, _)| id.index() == index)
                .map(|(_, row)| STANDARD.encode(row)),
        });
        let (by, project) = (by.to_owned(), project.map(str::to_owned));
        Ok(Self { position, hash, previous, time, by, project, events: events.collect() })
    }

    /// The bytes that it stands for, if they have its hash.
    pub(crate) fn stored(&self) -> Result<StoredRecord> {
        let Self { position, previous, time, .. } = *self;
        let bad = |reason| StoreError::BadRecord { position, reason };
        let (mut events, mut payloads) = (Vec::new(), Vec::new());
        for (index, event) in self.events.iter().enumerate() {
            let id = EventId::new(position, index);
            let decode = |part, text: &str| {
                STANDARD
                    .decode(text)
                    .map_err(|_| bad(format!("the {part} of event {id} is not base64")))
            };
            let skeleton = decode("skeleton", &event.skeleton)?.into();
            let EventLine { version, digest, .. } = *event;
            events.push(EventHeader { kind: &event.kind, version, skeleton, digest });
            if let Some(payload) = &event.payload {
                payloads.push((id, decode("payload", payload)?));
            }
        }
        let (by, project) = (self.by.as_str(), self.project.as_deref());
        match (Header { position, previous, time, by, project, events }).encode() {
            Ok((hash, header)) if hash == self.hash => {
                Ok(StoredRecord { position, header, payloads })
            }
            _ => Err(bad("its fields do not match its hash".into())),
        }
    }
}
