//! The commands and queries of host state, and their replies.

use annal_events::event::Bytes;
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Writes that are made in one commit: all, or none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WriteState {
    /// At most one for each key.
    pub writes: Vec<StateWrite>,
}

impl WriteState {
    /// These writes.
    pub fn new(writes: impl IntoIterator<Item = StateWrite>) -> Self {
        Self { writes: writes.into_iter().collect() }
    }
}

/// A value to put, or a key to delete.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[setters(strip_option, generate = false)]
#[non_exhaustive]
pub struct StateWrite {
    /// It starts with its first value.
    pub namespace: String,
    /// Unique within the namespace.
    pub key: String,
    /// Null deletes the key.
    #[serde(deserialize_with = "Option::deserialize")]
    pub value: Option<Bytes>,
    /// Refuse unless the key is at this revision. 0 means that it must have no value.
    #[setters(generate)]
    pub if_revision: Option<u64>,
}

impl StateWrite {
    /// Puts a value.
    pub fn put(
        namespace: impl Into<String>,
        key: impl Into<String>,
        value: impl Into<Vec<u8>>,
    ) -> Self {
        Self { value: Some(Bytes(value.into())), ..Self::delete(namespace, key) }
    }

    /// Deletes a key. Its earlier values stay in the log until the namespace is erased.
    pub fn delete(namespace: impl Into<String>, key: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), key: key.into(), value: None, if_revision: None }
    }
}

/// The reply to [`WriteState`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StateWritten {
    /// For each write, the revision that its key now has, or 0 if it has no value.
    pub revisions: Vec<u64>,
}

/// Which values of a namespace to read.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ReadState {
    /// One that does not exist has no values.
    #[setters(skip)]
    pub namespace: String,
    /// Only these keys, as far as they have a value.
    pub keys: Option<Vec<String>>,
    /// Only the keys that start with this.
    pub prefix: String,
    /// The greatest key first.
    pub reverse: bool,
    /// Leave the values out.
    pub keys_only: bool,
    /// The size of the page. Defaults to 100. A page also ends once it has 16 MiB.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// Go on after this key: the `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl ReadState {
    /// All of this namespace.
    pub fn new(namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), ..Self::default() }
    }
}

/// A key's present value.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StateValue {
    /// Its key.
    pub key: String,
    /// Absent if only keys were asked for.
    pub value: Option<Bytes>,
    /// It counts the key's writes and deletions, so it never repeats.
    pub revision: u64,
    /// When it was written.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub updated_at: Timestamp,
}

/// The reply to [`ReadState`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StatePage {
    /// In the order of their keys' bytes.
    pub values: Vec<StateValue>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}

/// Which namespaces to list.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ListNamespaces {
    /// Only those that start with this.
    pub prefix: String,
    /// The size of the page. Defaults to 100.
    #[setters(into = false)]
    pub limit: Option<usize>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

/// The reply to [`ListNamespaces`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NamespacePage {
    /// In the order of their bytes.
    pub namespaces: Vec<String>,
    /// Leads to the next page, if there is one.
    pub next_cursor: Option<String>,
}
