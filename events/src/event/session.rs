use std::ops::Range;

use super::{Form, Usage};
use crate::{EventId, Json};

words! {
    /// Who an entry of a session comes from.
    #[non_exhaustive]
    pub enum Role as "role" {
        /// Instructions for the model.
        System = "system" as 0,
        /// The user.
        User = "user" as 1,
        /// The model.
        Assistant = "assistant" as 2,
        /// The model's reasoning, as text of its own.
        Thought = "thought" as 3,
        /// The result of a tool call.
        Tool = "tool" as 4,
        /// A tool call that failed, or any other failure.
        Error = "error" as 5,
    }
}

stored! {
    #[derive(Default)]
    pub struct Origin {
        pub fork: Option<Fork> = "fork" or default,
        /// The gateway made it for a request that named its parent, so it is erased with that.
        pub is_branch: bool = "branch" or default,
    }

    /// The session whose first entries another one shares.
    #[derive(Copy)]
    pub struct Fork {
        pub session: EventId = "session",
        pub entries: u64 = "entries",
    }

    /// The id that the caller chose for a session. Its project is its record's.
    pub struct SessionName {
        pub id: String = "id",
    }

    pub struct EntryHeader {
        /// The event that started the session.
        pub session: EventId = "session",
        /// The entry's place in the session, from 0.
        pub index: u64 = "index",
        pub role: Role = "role",
        /// When set, the entries from this index to this entry become the system prompt.
        pub prompt_from: Option<u64> = "prompt_from" or default,
        /// It came in one message with tool results, as a runtime's reminders do.
        pub aside: bool = "aside" or default,
        /// When it was said, if it was imported with a time of its own.
        pub said: Option<jiff::Timestamp> = "said" or default,
    }

    pub struct EntryBody {
        /// A message, a Responses item or a whole reply, as the caller gave it.
        pub message: Json = "message",
        pub tokens: u64 = "tokens",
        pub tokenizer: String = "tokenizer",
    }

    pub struct OfSession {
        pub session: EventId = "session",
    }

    #[derive(Default)]
    pub struct Goals {
        pub goals: Vec<String> = "goals",
    }

    /// Every tool that a session has had, in the order that they came.
    #[derive(Default)]
    pub struct Tools {
        pub definitions: Vec<Json> = "definitions",
        /// Those that the latest set left out.
        pub retired: Vec<String> = "retired" or default,
    }

    #[derive(Default)]
    pub struct Mask {
        /// Names, or prefixes that end in `*`. None allows all.
        pub allow: Option<Vec<String>> = "allow" or default,
    }

    pub struct Archival {
        pub session: EventId = "session",
        /// No window starts before this entry any more.
        pub before: u64 = "before",
        /// The goals, the user's request and the errors go too.
        pub clear: bool = "clear" or default,
    }

    pub struct Span {
        pub session: EventId = "session",
        pub entries: Range<u64> = "entries",
    }

    /// The tokens of one request, by annal's estimate and by its provider's count.
    #[derive(Copy)]
    pub struct Measurement {
        pub session: EventId = "session",
        pub form: Form = "form",
        pub estimated: u64 = "estimated",
        pub reported: u64 = "reported",
    }

    pub struct SummaryLinks {
        pub span: Span = "span",
        /// The job that it completes.
        pub job: EventId = "job",
        /// The tokens that the call used.
        pub used: Option<u64> = "used" or default,
    }

    /// Entries have been learned from. The memories are in the records just before.
    pub struct Lesson {
        pub span: Span = "span",
        /// The job that it completes. Entries that hold nothing to read need none.
        pub job: Option<EventId> = "job" or default,
        /// The tokens that the call used.
        pub used: Option<u64> = "used" or default,
        pub created: Vec<EventId> = "created" or default,
        pub superseded: Vec<EventId> = "superseded" or default,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct SummaryBody {
        pub content: String = "content",
        pub writer: String = "writer",
        pub provider: String = "provider",
        pub model: String = "model",
        pub usage: Option<Usage> = "usage" or default,
    }
}

impl EntryHeader {
    /// Whether it becomes the request that is being worked on.
    pub fn is_request(&self) -> bool {
        self.role == Role::User && !self.aside
    }
}
