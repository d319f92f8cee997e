use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::{EventId, Hash};

stored! {
    pub struct NamespaceName {
        pub name: String = "name",
    }

    pub struct InNamespace {
        /// The event that started it.
        pub namespace: EventId = "namespace",
    }

    /// A revision of a value of host state, or its deletion.
    pub struct StateChange {
        pub key: String = "key",
        pub revision: u64 = "revision",
        pub value: Option<Delta> = "value" or default,
    }

    /// Bytes, as their difference from an earlier value of the same namespace.
    pub struct Delta {
        pub size: u64 = "size",
        pub hash: Hash = "hash",
        pub base: Option<EventId> = "base" or default,
        /// How many values lie below it, and how many bytes of `data` all have together.
        pub depth: u64 = "depth" or default,
        pub chain_bytes: u64 = "chain_bytes",
        /// In order, each run that the base has: where it is here, where it is there, and its length.
        pub copies: Vec<[u64; 3]> = "copies" or default,
        /// What lies between those.
        pub data: Bytes = "data",
    }
}

/// Any bytes. In JSON they are base64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bytes(
    /// The bytes.
    pub Vec<u8>,
);

impl serde::Serialize for Bytes {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match to.is_human_readable() {
            true => to.serialize_str(&STANDARD.encode(&self.0)),
            false => to.serialize_bytes(&self.0),
        }
    }
}

impl<'de> serde::Deserialize<'de> for Bytes {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return serde_bytes::deserialize(from).map(Self);
        }
        let bytes = STANDARD.decode(String::deserialize(from)?);
        bytes
            .map(Self)
            .map_err(|error| serde::de::Error::custom(format!("expected base64: {error}")))
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Bytes {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Bytes".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "contentEncoding": "base64", "pattern": "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$"})
    }
}
