use crate::{EventId, Json};

words! {
    /// Which part of a session's state a value belongs to.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Section as "section" {
        /// What is being worked on.
        #[default]
        Task = "task" as 0,
        /// How the user likes things done.
        Preferences = "preferences" as 1,
        /// Facts about the user.
        UserData = "user_data" as 2,
    }
}

words! {
    /// How a tool's execution, a workflow or one of its steps stands.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum RunStatus as "status" {
        /// It has started.
        Running = "running" as 0,
        /// It ended well.
        #[default]
        Succeeded = "succeeded" as 1,
        /// It ended badly.
        Failed = "failed" as 2,
        /// It was given up.
        Cancelled = "cancelled" as 3,
    }
}

stored! {
    #[derive(Default)]
    #[serde(default)]
    pub struct SessionValue {
        pub section: Section = "section",
        /// The task has none.
        pub key: String = "key" or default,
        /// None unsets it.
        pub value: Option<Json> = "value" or default,
    }

    /// A tool's execution, or without a `tool` a workflow or one of its steps.
    #[derive(Default)]
    #[serde(default)]
    pub struct Activity {
        pub tool: Option<String> = "tool" or default,
        pub workflow: Option<String> = "workflow" or default,
        pub step: Option<String> = "step" or default,
        pub status: RunStatus = "status",
        pub duration_ms: Option<u64> = "duration_ms" or default,
        pub detail: Option<String> = "detail" or default,
    }

    /// Where the words of one node of a context tree come from. Whatever the log has is referred to
    /// and not copied, so that erasing it there erases it from every receipt.
    pub enum Fact {
        Value(EventId) = "value",
        Activity(EventId) = "activity",
        /// An entry, which of its calls, and the entry that answers that.
        Call {
            entry: u64 = "entry",
            number: u64 = "number",
            result: Option<u64> = "result",
        } = "call",
        /// The workflow that this record is of, as its steps leave it.
        Workflow { record: EventId = "record", status: RunStatus = "status" } = "workflow",
        /// One revision of a pattern, and what its outcomes had made of it.
        Learned {
            pattern: EventId = "pattern",
            confidence: f64 = "confidence",
            successes: u64 = "successes",
            failures: u64 = "failures",
        } = "learned",
        /// The event that started the session.
        Session(EventId) = "session",
        /// The project's id, which is never erased.
        Project(String) = "project",
        /// A node of the request's template. Like its query, the log has it nowhere else.
        Template { title: String = "title", description: String = "description" } = "template",
        /// A template's line in the receipt of a fork's ancestor, by its place among the parts.
        Inherited { receipt: EventId = "receipt", part: u64 = "part" } = "inherited",
        /// The start of a description.
        Cut { of: Box<Fact> = "of", bytes: u64 = "bytes" } = "cut",
        /// Says that a step is no longer current.
        Lapsed(Box<Fact>) = "lapsed",
    }
}

impl Fact {
    /// The fact that it has its title from.
    pub fn origin(&self) -> &Self {
        match self {
            Self::Cut { of, .. } | Self::Lapsed(of) => of.origin(),
            fact => fact,
        }
    }

    /// The event whose payload has its words, unless entries or the receipt itself have.
    pub fn payload(&self) -> Option<EventId> {
        match *self.origin() {
            Self::Value(event)
            | Self::Activity(event)
            | Self::Session(event)
            | Self::Workflow { record: event, .. }
            | Self::Learned { pattern: event, .. }
            | Self::Inherited { receipt: event, .. } => Some(event),
            _ => None,
        }
    }
}
