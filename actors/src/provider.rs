//! What generates frames.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use annal_events::EventId;
use annal_events::event::{FailureKind, Usage};
use derive_setters::Setters;
use serde::Serialize;

use crate::limiter::Limiter;
use crate::{Error, ErrorCode};

/// The future that a [`Provider`] returns.
pub type ProviderCall<'a> =
    Pin<Box<dyn Future<Output = Result<Completion, ProviderError>> + Send + 'a>>;

/// Something that answers prompts, such as a model behind an HTTP API.
///
/// The queue does the pacing, the timeout and the retries, so one call here is one attempt. It is
/// polled on a tokio runtime that the whole engine shares, and must not block.
pub trait Provider: Send + Sync + 'static {
    /// The model's name, which is recorded with each frame.
    fn model(&self) -> &str;

    /// Answers one prompt.
    fn complete<'a>(&'a self, prompt: &'a Prompt) -> ProviderCall<'a>;
}

/// One request to a [`Provider`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Prompt {
    /// The system prompt.
    pub system: String,
    /// What to do with the material.
    pub instruction: String,
    /// A file's text, or the notes on a folder's children, within the provider's input limit.
    pub material: String,
    /// The path in its workspace of what the material is from.
    pub path: String,
    /// For a folder, the name of each child and the first line of its note.
    pub children: Option<Vec<(String, String)>>,
    /// The most tokens to reply with.
    pub max_output_tokens: u64,
}

impl Prompt {
    /// The user's message: the instruction, then the material.
    pub fn user(&self) -> String {
        format!("{}\n\n{}", self.instruction, self.material)
    }
}

/// A [`Provider`]'s answer. Reasoning in `<think>` tags is left out, and an empty one is a failure.
#[derive(Debug, Clone, Default, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Completion {
    /// The text.
    #[setters(skip)]
    pub text: String,
    /// What it cost.
    pub usage: Option<Usage>,
    /// It stopped at the output limit.
    pub is_cut: bool,
}

impl Completion {
    /// A whole answer.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Why a [`Provider`] gave no answer.
#[derive(Debug, Clone, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ProviderError {
    /// Decides whether the job is retried, fails, or pauses the provider.
    #[setters(skip)]
    pub kind: FailureKind,
    /// It is logged, so it must hold no key.
    #[setters(skip)]
    pub message: String,
    /// How long the provider asks to be left alone.
    pub retry_after: Option<Duration>,
}

impl ProviderError {
    /// A failure of this kind.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }
}

/// How hard a provider may be used. The rates and the concurrency hold for the store as a whole.
#[derive(Debug, Clone, Setters)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ProviderLimits {
    /// Calls are spaced evenly to stay within it.
    pub requests_per_minute: Option<u32>,
    /// Input and output, in any 60 seconds.
    pub tokens_per_minute: Option<u32>,
    /// Calls in flight. Defaults to 4.
    pub max_concurrent: u32,
    /// For one job, across restarts. Defaults to 5.
    pub max_attempts: u32,
    /// A longer prompt is cut, and its frame says so. Defaults to 16,000.
    pub max_input_tokens: u64,
    /// Defaults to 1,024.
    pub max_output_tokens: u64,
    /// For one call. Defaults to 2 minutes.
    pub timeout: Duration,
}

impl Default for ProviderLimits {
    fn default() -> Self {
        Self {
            requests_per_minute: None,
            tokens_per_minute: None,
            max_concurrent: 4,
            max_attempts: 5,
            max_input_tokens: 16_000,
            max_output_tokens: 1024,
            timeout: Duration::from_secs(120),
        }
    }
}

impl ProviderLimits {
    /// The most input and output of one call. A call has to fit in a minute's tokens, or it would
    /// never get its turn.
    pub(crate) fn per_call(&self) -> (u64, u64) {
        let minute = self.tokens_per_minute.map_or(u64::MAX, u64::from);
        let output = self.max_output_tokens.min(minute / 2).max(1);
        (self.max_input_tokens.min(minute.saturating_sub(output)), output)
    }
}

/// What a job has for its provider to work on.
pub(crate) enum Material {
    Ready {
        text: String,
        children: Option<Vec<(String, String)>>,
        sources: Vec<EventId>,
        is_cut: bool,
    },
    /// The content has changed, or has its frame already.
    Needless,
    Unavailable(String),
}

/// A provider as an engine has it.
#[derive(Clone)]
pub struct Registered {
    pub provider: Arc<dyn Provider>,
    pub limits: ProviderLimits,
    /// It calls no model, so there are no tokens to count or to limit.
    pub is_local: bool,
    pub limiter: Arc<Limiter>,
}

impl Registered {
    pub fn new(provider: impl Provider, limits: ProviderLimits) -> Self {
        let limiter = Arc::new(Limiter::new(&limits));
        Self { provider: Arc::new(provider), limits, is_local: false, limiter }
    }
}

/// An engine's providers, by name.
pub type Providers = Arc<BTreeMap<String, Registered>>;

/// An agent that generates frames: a provider, and what to ask it.
///
/// In the prompts, `{path}`, `{node_type}` and `{file_size}` are filled in.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Setters)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Writer {
    /// Its name. Its frames have the type `context-ID` unless another is asked for.
    #[setters(skip)]
    pub id: String,
    /// The name of its provider.
    pub provider: Option<String>,
    /// The system prompt.
    pub system_prompt: Option<String>,
    /// The instruction for a file.
    pub user_prompt_file: Option<String>,
    /// The instruction for a folder.
    pub user_prompt_directory: Option<String>,
}

impl Writer {
    /// A writer with no provider or prompts yet.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), ..Self::default() }
    }

    /// Its provider, with its name.
    pub(crate) fn provider_among<'a>(
        &self,
        providers: &'a Providers,
    ) -> crate::Result<(&'a str, &'a Registered)> {
        let found = self.provider.as_ref().and_then(|name| providers.get_key_value(name));
        found.map(|(name, provider)| (name.as_str(), provider)).ok_or_else(|| {
            let problem = self.provider.as_ref().map_or("has no provider".into(), |name| {
                format!("names the provider {name}, which is not configured")
            });
            Error::new(
                ErrorCode::ProviderNotConfigured,
                format!("the writer {} {problem}", self.id),
            )
        })
    }
}
