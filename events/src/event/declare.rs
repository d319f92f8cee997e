//! The macros that declare what is stored.
//!
//! Each takes a stored name or number from a literal, never from Rust's name for it or from its place
//! in a list. So an item can be renamed, and a variant moved, and the bytes stay as they are. Fields
//! are read by name and written in the order declared, which the golden bytes pin.

/// Declares the kinds of event, each with its stored name and the version that is written.
///
/// An older version is read as the present one, so a new version may only add fields that have a
/// default. A newer one is refused. Kinds that share a type of payload move on together.
macro_rules! events {
    (
        with_payload { $($full:ident($skeleton:ty, $payload:ty) = $full_kind:literal version $full_version:literal,)* }
        without { $($bare:ident($bare_skeleton:ty) = $bare_kind:literal version $bare_version:literal,)* }
    ) => {
        /// Something that happened: a skeleton, then a payload that is `None` once erased.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Event {
            $($full($skeleton, Option<Box<$payload>>),)*
            $($bare($bare_skeleton),)*
        }

        impl Event {
            /// The name of every kind.
            pub const KINDS: &[&str] = &[$($full_kind,)* $($bare_kind,)*];

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$full(..) => $full_kind,)*
                    $(Self::$bare(..) => $bare_kind,)*
                }
            }

            pub(crate) fn version(&self) -> u8 {
                match self {
                    $(Self::$full(..) => $full_version,)*
                    $(Self::$bare(..) => $bare_version,)*
                }
            }

            /// The newest version of a payload that can be read as a `P`, when its kind is not at
            /// hand. A type that picks some fields out of any payload can read any known version.
            pub(crate) fn payload_version<P: 'static>() -> u8 {
                use std::any::TypeId;
                $(if TypeId::of::<P>() == TypeId::of::<$payload>() {
                    return $full_version;
                })*
                [$($full_version),*].into_iter().fold(1, u8::max)
            }

            pub fn is_erased(&self) -> bool {
                matches!(self, $(Self::$full(_, None))|*)
            }

            /// The skeleton and the payload, for people and other programs to read.
            pub fn to_json(&self) -> Result<(Json, Option<Json>), JsonError> {
                Ok(match self {
                    $(Self::$full(skeleton, payload) => {
                        (Json::encode(skeleton)?, payload.as_ref().map(Json::encode).transpose()?)
                    })*
                    $(Self::$bare(skeleton) => (Json::encode(skeleton)?, None),)*
                })
            }

            pub(crate) fn encode(&self) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
                use rmp_serde::to_vec_named;
                Ok(match self {
                    $(Self::$full(skeleton, payload) => {
                        let erased = || StoreError::Io("an erased event cannot be appended".into());
                        (to_vec_named(skeleton)?, Some(to_vec_named(payload.as_ref().ok_or_else(erased)?)?))
                    })*
                    $(Self::$bare(skeleton) => (to_vec_named(skeleton)?, None),)*
                })
            }

            pub(crate) fn decode(
                kind: &str,
                version: u8,
                skeleton: &[u8],
                payload: Option<&[u8]>,
            ) -> Result<Self> {
                Ok(match kind {
                    $($full_kind => Self::$full(
                        decode_part(version, $full_version, skeleton)?,
                        payload.map(|row| decode_payload(row, $full_version)).transpose()?,
                    ),)*
                    $($bare_kind => Self::$bare(decode_part(version, $bare_version, skeleton)?),)*
                    _ => return Err(StoreError::Newer(format!("it holds an event of kind {kind:?}"))),
                })
            }
        }
    };
}

/// Declares structs and enums, with the stored name of each field and variant. A field that is marked
/// `or default` takes no space while it has its default value.
macro_rules! stored {
    ($($(#[$meta:meta])* pub $keyword:ident $name:ident $body:tt)*) => {
        $(stored!(@$keyword $(#[$meta])* $name $body);)*
    };
    (@struct $(#[$meta:meta])* $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $type:ty = $key:literal $(or $default:tt)?,)*
    }) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            #[serde(rename = $key $(, $default, skip_serializing_if = "super::is_default")?)]
            pub $field: $type,
        )*}
    };
    (@enum $(#[$meta:meta])* $name:ident {$(
        $(#[$variant_meta:meta])*
        $variant:ident $(($inner:ty))? $({ $($field:ident: $type:ty = $key:literal),* $(,)? })? = $word:literal,
    )*}) => {
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub enum $name {$(
            $(#[$variant_meta])*
            #[serde(rename = $word)]
            $variant $(($inner))? $({ $(#[serde(rename = $key)] $field: $type),* })?,
        )*}
    };
}

/// Declares an enum whose variants are written as fixed words, in the log and everywhere else.
///
/// One whose numbers or order are stored too gives each variant its number, from 0: `A = "a" as 0`.
/// Casts, comparisons and `ALL` follow the numbers.
#[macro_export]
macro_rules! words {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident as $what:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(as $number:literal)?,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $visibility enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant $(= $number)?,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &{
                let mut all = [$(Self::$variant,)*];
                $(all[Self::$variant as usize] = Self::$variant;)*
                all
            };

            /// The word for this value.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        #[cfg(feature = "schema")]
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": [$($word),*]})
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> std::result::Result<Self, String> {
                let found = Self::ALL.iter().find(|value| value.as_str().eq_ignore_ascii_case(word.trim()));
                found.copied().ok_or_else(|| {
                    format!("invalid {}: {word} (use {})", $what, [$($word),*].join(", "))
                })
            }
        }
    };
}
