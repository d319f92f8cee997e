//! A memory and context engine for AI agents. It decides what a model should see on each call,
//! and can prove afterwards what it served.
//!
//! Everything goes through an [`Engine`]:
//!
//! ```
//! use annal::{AppendEntries, BuildContext, Engine, NewElement, Role};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! let engine = Engine::open(&dir).await?.in_project("shop");
//! engine.add_element(NewElement::memory("Orders are stored in PostgreSQL.")).await?;
//! engine.append_entries(AppendEntries::new("chat").text(Role::User, "Where are orders stored?")).await?;
//!
//! let context = engine.build_context(BuildContext::default().session("chat")).await?;
//! assert!(context.prompt().contains("PostgreSQL"));
//!
//! let receipt = context.receipt.clone().ok_or("only a dry run has no receipt")?;
//! assert_eq!(engine.show_context(&receipt).await?, context);
//! engine.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! The library prints nothing. It reads keys from the environment, and opens connections, only
//! for an [`Upstream`], for providers that [`Options::read_config`] has added, and to download a
//! model that it is asked to install.
#![warn(missing_docs)]

mod config;
mod engine;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod hooks;
mod import;
mod input;
mod models;
#[cfg(feature = "schema")]
#[doc(hidden)]
#[allow(missing_docs)]
pub mod operations;
mod private;
mod providers;
mod session_files;
mod team;
mod workspace;

pub use annal_actors::calls::{
    Call, CallDetail, CallPage, CallUsage, Grouping, ListCalls, RecordCall, Totals, UsageGroup,
    UsageReport,
};
pub use annal_actors::context::{
    Absence, BuildContext, CodeResults, Context, ContextDiff, ContextItem, ContextNode,
    ContextTree, Excerpt, ItemKind, ListReceipts, NodeType, ReceiptPage, ReceiptSummary,
    SearchCode, Transcript, TreeOptions, WhyNot,
};
pub use annal_actors::frames::{
    Coverage, DiffFrames, Frame, FrameDiff, FrameOrder, FramePage, FrameState, GenerateFrames,
    Generated, GetFrames, ListFrames, NodeFrames, PlannedCall, PutFrame, Retracted, Scanned,
    TreeStatus,
};
pub use annal_actors::graph::{
    Cleaned, ElementLinks, ExpandMemory, Expansion, FetchStrategy, FindRelated, Graph, GraphCheck,
    GraphNode, GraphStats, Hub, IndexStats, Inference, Link, NewLink, Proposal, RelatedElement,
    RelatedMemories, RelatedMemory, SkippedElement, SortBy, SortOrder, Unlinked,
};
#[doc(hidden)]
pub use annal_actors::hint;
pub use annal_actors::index::FoundBy;
pub use annal_actors::memory::{
    Audience, Change, Element, ElementPage, History, HistoryEntry, ListElements, MemoryPack,
    NewElement, OtherMemory, PackBudget, PackContent, PackItem, PackMetadata, PackRequest,
    PackSummary, Remembered, RemoveElement, Removed, SearchHit, SearchMemories, SearchResults,
    Status, Undoing, Undone, UpdateElement,
};
pub use annal_actors::owners::{Counts, Export, ListUsers, Owner, ProjectList, UserPage};
pub use annal_actors::patterns::{
    Candidate, CommandMatch, Lifetime, ListPatterns, MatchCommand, NewPattern, NewTool, NoMatch,
    Pattern, PatternChange, PatternOutcome, PatternPage, SavedPattern, Tool, ToolList,
    UpdatePattern,
};
pub use annal_actors::queue::{
    Job, JobKind, JobPage, JobState, JobsChanged, ListJobs, PausedProvider, WorkQueue, Worked,
};
pub use annal_actors::session::search::{EntryHit, SearchSessions, SessionResults};
pub use annal_actors::session::{
    AppendEntries, Build, CompactSession, ForkSession, ListSessions, PopEntries, Popped,
    RecordActivity, Restored, Session, SessionEntry, SessionPage, SessionSummary, SetState,
    SetTools,
};
pub use annal_actors::state::{
    ListNamespaces, NamespacePage, ReadState, StatePage, StateValue, StateWrite, StateWritten,
    WriteState,
};
pub use annal_actors::workflows::{Expired, Learned};
pub use annal_actors::workspace::Target;
pub use annal_actors::{
    Caller, Completion, Embedder, Erased, Error, ErrorCode, ImportCounts, O200kBase, Progress,
    Prompt, Provider, ProviderCall, ProviderError, ProviderLimits, Result, Tokenizer, Writer,
};
pub use annal_events::event::{
    Bytes, CallStatus, DeclaredLink, ElementType, Evidence, FailureKind, Form, LearnedFrom,
    LinkOrigin, NodeKind, Omission, PrefixBreak, Priority, Role, RunStatus, Scope, Usage,
};
pub use annal_events::{Damage, Hash, Histogram, Json, JsonError, Verification};
pub use jiff::Timestamp;

#[doc(hidden)]
pub use engine::gateway;
pub use engine::{
    At, BudgetCounts, CacheCounts, ChainHead, Check, Copied, CopyStore, Diagnosis, Engine,
    ExportLog, Freshness, ImportLog, Indexed, LearnSession, LogFilter, LogPage, LogRecord,
    LoggedEvent, Lost, Maintain, Merged, Metrics, MinPosition, Options, Purge, Purged, Pushed,
    Rebuild, Rebuilt, Salvage, Salvaged, Stats, Subscription, UpdateIndexes, Upstream,
    UpstreamStatus, Watch, WatchOptions,
};
#[cfg(feature = "model")]
pub use engine::{EmbedderSource, ModelStatus, RemovedModel};
pub use import::{
    Import, ImportFormat, ImportReport, ImportSettings, ImportedMemories, ImportedSession,
    ImportedSessions, LoadNote, LoadPatterns, Loaded, PassedOver,
};
pub use input::{Input, Period};
#[cfg(feature = "model")]
pub use models::{InstallModel, InstalledModel};
#[doc(hidden)]
pub use private::create_private_file;
pub use team::{FileProblem, SharedFile, SyncFiles, Synced};
pub use workspace::Workspace;
