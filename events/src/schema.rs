//! JSON Schemas for the types that have none to derive.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

/// Stands for `jiff::Timestamp`, in `#[schemars(with = "...")]`.
pub struct Time;

macro_rules! inline_schema {
    ($name:ty, $schema:tt) => {
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

inline_schema!(Time, {"type": "string", "format": "date-time"});
inline_schema!(crate::Hash, {"type": "string", "pattern": "^[0-9a-fA-F]{64}$"});
inline_schema!(crate::Json, {});
