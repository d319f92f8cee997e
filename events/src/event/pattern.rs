use jiff::Timestamp;

use crate::{EventId, Json};

stored! {
    /// Which pattern an event defines. Its project is its record's.
    pub struct PatternRevision {
        pub subject: EventId = "subject",
        pub revision: u64 = "revision",
        /// The event that started the session that it is bound to.
        pub session: Option<EventId> = "session" or default,
    }

    /// A whole revision of a pattern.
    pub struct PatternBody {
        pub id: String = "id",
        pub trigger: String = "trigger",
        pub tool: String = "tool",
        /// An object of templates. Without it, each slot is the parameter of its name.
        pub parameters: Option<Json> = "parameters" or default,
        /// The declared confidence, from which learning starts.
        pub confidence: f64 = "confidence",
        pub origin: String = "origin",
        pub inactive: bool = "inactive" or default,
        /// The caller's id for the session in the skeleton.
        pub session: Option<String> = "session" or default,
        pub group: Option<String> = "group" or default,
        pub version: Option<String> = "version" or default,
        pub examples: Vec<String> = "examples" or default,
        pub past: PastUsage = "past" or default,
    }

    /// The use that a file reports for a pattern, from before this store knew it.
    #[derive(Default)]
    #[serde(default)]
    pub struct PastUsage {
        pub successes: u64 = "successes" or default,
        pub failures: u64 = "failures" or default,
        pub average_latency_ms: Option<f64> = "average_latency_ms" or default,
        #[serde(with = "crate::time::optional")]
        pub last_used: Option<Timestamp> = "last_used" or default,
    }

    /// Outcomes of a pattern's calls: one, or all that it had gathered when it was persisted.
    #[derive(Copy)]
    pub struct PatternOutcomes {
        pub subject: EventId = "subject",
        pub successes: u64 = "successes" or default,
        pub failures: u64 = "failures" or default,
        /// How many of them have a latency.
        pub timed: u64 = "timed" or default,
        /// The sum of those latencies.
        pub latency_ms: u64 = "latency_ms" or default,
    }

    pub struct ToolRevision {
        /// The earlier registration of the same name.
        pub replaces: Option<EventId> = "replaces" or default,
    }

    /// A tool. Its project is its record's.
    pub struct ToolBody {
        pub name: String = "name",
        pub description: String = "description" or default,
        /// The JSON Schema of its parameters.
        pub schema: Option<Json> = "schema" or default,
    }
}
