use jiff::Timestamp;
use uuid::Uuid;

use super::{Node, Span};
use crate::{EventId, time};

words! {
    /// How soon a job runs. Within one priority, jobs run in the order that they came.
    #[derive(Default)]
    pub enum Priority as "priority" {
        /// After all else.
        Low = "low" as 0,
        /// The default.
        #[default]
        Normal = "normal" as 1,
        /// Someone is waiting.
        High = "high" as 2,
        /// Before all else.
        Urgent = "urgent" as 3,
    }
}

words! {
    /// Why a call to a provider failed.
    #[non_exhaustive]
    pub enum FailureKind as "failure" {
        /// It may pass: a timeout, a server's error, an empty or malformed reply.
        Transient = "transient" as 0,
        /// The provider asks for fewer calls.
        RateLimited = "rate_limited" as 1,
        /// This request will never succeed.
        Permanent = "permanent" as 2,
        /// The key was refused, so no request will. The provider is paused.
        Unauthorized = "unauthorized" as 3,
        /// The account's quota is spent. The provider is paused.
        OutOfQuota = "out_of_quota" as 4,
    }
}

stored! {
    pub struct JobSchedule {
        pub priority: Priority = "priority",
        /// An estimate of the call's input and output.
        pub tokens: u64 = "tokens",
        /// The jobs that have to end first.
        pub after: Vec<EventId> = "after" or default,
    }

    /// All that a worker in another process needs, apart from the provider itself.
    pub struct JobSpec {
        pub writer: String = "writer",
        pub provider: String = "provider",
        pub system: String = "system" or default,
        /// With its placeholders filled.
        pub instruction: String = "instruction" or default,
        pub task: Task = "task",
    }

    pub enum Task {
        Frame(FrameTask) = "frame",
        Summary(Span) = "summary",
        Learn(LearnTask) = "learn",
    }

    pub struct LearnTask {
        pub span: Span = "span",
        /// The memories that are like those entries, and that the writer is shown.
        pub known: Vec<EventId> = "known" or default,
    }

    pub struct FrameTask {
        pub root: String = "root",
        pub path: String = "path",
        pub node: Node = "node",
        pub frame_type: String = "type",
        /// Generate even if the node has a head by then.
        pub force: bool = "force" or default,
    }

    /// One attempt at a job. The event's id is its fencing token.
    pub struct Claim {
        pub job: EventId = "job",
        pub worker: Uuid = "worker",
        /// The place that it reserves in its provider's limits: the call starts no sooner.
        #[serde(with = "time")]
        pub start: Timestamp = "start",
        /// When another worker may take the job over, even from one that is alive.
        #[serde(with = "time")]
        pub until: Timestamp = "until",
    }

    pub struct Failure {
        pub job: EventId = "job",
        pub kind: FailureKind = "kind",
        /// When to try again. Without it, the job has failed.
        #[serde(with = "time::optional")]
        pub retry: Option<Timestamp> = "retry" or default,
    }

    pub struct FailureMessage {
        pub message: String = "message",
    }

    pub struct JobMove {
        pub job: EventId = "job",
        pub how: Move = "how",
    }

    #[derive(Copy)]
    pub enum Move {
        /// An equal request came with this higher priority.
        Raised(Priority) = "raised",
        /// Its worker stopped in good order, so the attempt does not count.
        Released = "released",
        /// It is queued again with a new budget of attempts.
        Retried = "retried",
        Cancelled = "cancelled",
        /// Its content has changed, or its result is there already.
        Dropped = "dropped",
    }

    pub struct Resumption {
        /// The job whose failure paused the provider.
        pub paused_by: EventId = "paused_by",
    }
}

impl Task {
    /// The path that a frame is for. Other tasks have an empty one.
    pub fn path(&self) -> &str {
        match self {
            Self::Frame(task) => &task.path,
            Self::Summary(_) | Self::Learn(_) => "",
        }
    }

    /// The entries that it reads, unless it is for a frame.
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Frame(_) => None,
            Self::Summary(span) | Self::Learn(LearnTask { span, .. }) => Some(span),
        }
    }
}
