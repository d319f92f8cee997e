use crate::{EventId, Hash};

stored! {
    pub struct RequestKey {
        /// The hash of the project, the caller's name and the idempotency key.
        pub key: Hash = "key",
        /// The subjects whose erasure takes the payload too: its digest could confirm a guess at them.
        pub about: Vec<EventId> = "about" or default,
    }

    /// What is needed to recognise a repeated request, and to answer it as before.
    pub struct RequestOutcome {
        pub salt: Hash = "salt",
        /// The hash of the salt and the request.
        pub digest: Hash = "digest",
        pub outcome: Outcome = "outcome",
    }

    /// What a command did, as references from which its reply can be made again. Each command gives
    /// its own meaning to the places in both lists, and a later release may only add to their ends.
    #[derive(Default)]
    #[serde(default)]
    pub struct Outcome {
        pub events: Vec<EventId> = "events" or default,
        pub counts: Vec<u64> = "counts" or default,
    }

    /// The events whose payloads were dropped in this record's transaction.
    pub struct Erasure {
        pub events: Vec<EventId> = "events",
    }

    /// What a log is a salvage of, and what it lacks.
    #[derive(Default)]
    pub struct Salvage {
        /// The last record that could be read, and its hash in the damaged store.
        pub position: u64 = "position",
        pub hash: Hash = "hash",
        /// The positions of the records that were lost.
        pub records: Vec<u64> = "records" or default,
        /// The payloads that were lost, or erased by a record that was.
        pub payloads: Vec<EventId> = "payloads" or default,
        /// The damage hides where the log ended.
        pub may_go_on: bool = "may_go_on" or default,
    }
}
