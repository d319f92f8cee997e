use serde::{Deserialize, Serialize};

use super::is_default;
use crate::{EventId, Json, words};

words! {
    /// Who an entry of a session comes from.
    #[non_exhaustive]
    pub enum Role as "role" {
        /// Instructions for the model.
        System = "system",
        /// The user.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// The result of a tool call.
        Tool = "tool",
    }
}

/// The id that the caller chose for a session. Its project is its record's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionName {
    pub id: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntryPlace {
    /// The event that started the session.
    pub session: EventId,
    /// The entry's place in the session, from 0.
    pub index: u64,
    pub role: Role,
    /// When set, the entries from this index to this entry become the system prompt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prompt_from: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EntryBody {
    /// A message in OpenAI chat form, as the caller gave it.
    pub message: Json,
    pub tokens: u64,
    pub tokenizer: String,
}
