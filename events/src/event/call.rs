use std::ops::Range;

use uuid::Uuid;

use super::{Form, Usage};
use crate::{EventId, Hash};

words! {
    /// How a call to a model stands.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum CallStatus as "status" {
        /// The model has answered in full.
        #[default]
        Completed = "completed" as 0,
        /// The provider answered with an error.
        Failed = "failed" as 1,
        /// The client hung up before the end.
        Cancelled = "cancelled" as 2,
        /// The provider could not be reached, or its reply broke off.
        Broken = "broken" as 3,
        /// Its context could not be built, so it was not sent.
        Refused = "refused" as 4,
        /// It is under way.
        Running = "running" as 5,
        /// The server that made it stopped before the end.
        Interrupted = "interrupted" as 6,
    }
}

stored! {
    /// A piece of a request's or a reply's text.
    pub enum Piece {
        Text(String) = "text",
        /// Bytes of the message of an entry.
        Copy { entry: EventId = "entry", bytes: Range<u64> = "bytes" } = "copy",
        /// The text of this event.
        Shared(EventId) = "shared",
        /// The request's messages, with this between each two.
        Messages(String) = "messages",
    }

    /// The entries of a session that a payload may show, or lets one guess at. It is erased with any of them.
    pub struct Basis {
        pub session: Option<EventId> = "session" or default,
        pub entries: Range<u64> = "entries",
    }

    /// A long field that a session's calls repeat, such as their tools.
    pub struct SharedText {
        pub text: String = "text",
    }

    /// Where a message of a request, or a reply, stands in its session.
    pub struct StepLinks {
        pub session: EventId = "session",
        /// The session that its own descends from, and that is no fork.
        pub root: EventId = "root",
        /// The message before it in its request.
        pub parent: Option<EventId> = "parent" or default,
        /// How many entries lead up to its end, and the last of them.
        pub end: u64 = "end",
        pub last: EventId = "last",
        /// Those of its request's messages, up to its end.
        pub tokens: u64 = "tokens" or default,
        /// Its request named its session.
        pub is_named: bool = "named" or default,
    }

    pub struct StepBody {
        /// The message as it was sent. A reply has none.
        pub text: Vec<Piece> = "text" or default,
        /// A hash of the bytes of the messages up to its end, and one of what they say.
        pub bytes: Option<Hash> = "bytes" or default,
        pub meaning: Option<Hash> = "meaning" or default,
        /// One of its request's system prompt.
        pub prompt: Option<Hash> = "prompt" or default,
    }

    pub struct CallStart {
        pub call: Uuid = "call",
        pub form: Form = "form",
        pub session: Option<EventId> = "session" or default,
        /// How many entries its session had with its request.
        pub entries: u64 = "entries" or default,
        /// A receipt that came before it. A later one names the call instead.
        pub receipt: Option<ReceiptLink> = "receipt" or default,
        /// The gateway's process.
        pub worker: Option<Uuid> = "worker" or default,
        pub streamed: bool = "streamed" or default,
        /// Its request named its session.
        pub is_named: bool = "named" or default,
        pub budget: Option<u64> = "budget" or default,
        /// How many messages its request had after the system prompt, and the last of them.
        pub messages: u64 = "messages" or default,
        pub step: Option<EventId> = "step" or default,
        /// The entry whose text a build takes for its query.
        pub question: Option<u64> = "question" or default,
    }

    #[derive(Copy)]
    pub struct ReceiptLink {
        pub event: EventId = "event",
        pub receipt: Uuid = "receipt",
    }

    /// It outlasts the rest of its call, so that the tokens can still be told apart and priced.
    #[derive(Default)]
    pub struct CallTarget {
        pub provider: Option<String> = "provider" or default,
        pub model: Option<String> = "model" or default,
    }

    pub struct OfCall {
        pub call: EventId = "call",
        pub basis: Basis = "basis",
    }

    /// A client's request, or a provider's reply.
    #[derive(Default)]
    pub struct CallText {
        pub text: Vec<Piece> = "text" or default,
        /// What went wrong, if the provider did not say so itself.
        pub error: Option<String> = "error" or default,
        /// Hashes of the provider's ids by which a later request can go on from this reply.
        pub handles: Vec<Hash> = "handles" or default,
    }

    #[derive(Default)]
    pub struct CallEnd {
        pub call: EventId = "call",
        pub status: CallStatus = "status",
        pub http_status: Option<u16> = "http_status" or default,
        pub usage: Option<Usage> = "usage" or default,
        /// Of the input, those that were written to the provider's cache.
        pub cache_write_tokens: u64 = "cache_write_tokens" or default,
        /// By the prices of its time.
        pub cost: Option<f64> = "cost" or default,
        pub latency_ms: Option<u64> = "latency_ms" or default,
        pub first_byte_ms: Option<u64> = "first_byte_ms" or default,
        /// The session that has its reply, and how many entries it has with that.
        pub appended: Option<(EventId, u64)> = "appended" or default,
    }
}
