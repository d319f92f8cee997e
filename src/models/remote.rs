//! A provider's `/embeddings` as an embedder.
//!
//! These calls are no jobs of the queue, since vectors are disposable and someone is waiting. They
//! pass the provider's limiter in this process, and their errors are read as the queue reads them.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use annal_actors::Registered;
use annal_actors::limiter::backoff;
use annal_events::StoreError;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::providers::{Endpoint, is_overflow};
use crate::{Embedder, Error, ErrorCode, FailureKind, Hash, ProviderError, Result, Tokenizer};

const MAX_REPLY_BYTES: usize = 64 << 20;

/// Of one text. The hosted models read about 8,000 tokens at most, and most local ones far fewer.
const MAX_TEXT_BYTES: usize = 8000;

const QUERY_DEADLINE: Duration = Duration::from_secs(15);

/// How long a provider is left alone that has refused the key, has no quota, or kept a query waiting.
const PAUSE: Duration = Duration::from_secs(60);

/// What `config.toml` says.
pub(crate) struct Embeddings {
    pub provider: String,
    pub endpoint: Endpoint,
    pub model: String,
    pub dimensions: Option<u32>,
    pub query_prefix: String,
    pub text_prefix: String,
    pub batch_size: usize,
}

/// How long a caller can be kept waiting.
#[derive(Clone, Copy)]
struct Patience {
    attempts: u32,
    longest_delay: Duration,
    /// For all attempts, and their waits for the limiter.
    deadline: Duration,
}

struct Calls {
    embeddings: Arc<Embeddings>,
    provider: Registered,
    tokenizer: Arc<dyn Tokenizer>,
    in_flight: Semaphore,
    /// Until when no call is made, and why.
    held: Mutex<Option<(Instant, ProviderError)>>,
}

struct Remote {
    name: String,
    calls: Arc<Calls>,
    runtime: Handle,
    /// When a query last ran into its deadline, and its error.
    overdue: Mutex<Option<(Instant, Error)>>,
}

pub(super) fn embedder(
    embeddings: Arc<Embeddings>,
    provider: Registered,
    tokenizer: Arc<dyn Tokenizer>,
    runtime: Handle,
) -> Arc<dyn Embedder> {
    let Embeddings { endpoint, model, dimensions, query_prefix, text_prefix, .. } = &*embeddings;
    // Two servers may mean different models by one name.
    let (address, dimensions) = (endpoint.address(), format!("{dimensions:?}"));
    let hash = Hash::of_parts([&address, &dimensions, query_prefix, text_prefix]);
    let name = format!("{model}@{}", &hash.to_string()[..16]);
    let in_flight = Semaphore::new(provider.limits.max_concurrent.clamp(1, 1 << 16) as usize);
    let calls = Calls { embeddings, provider, tokenizer, in_flight, held: None.into() };
    Arc::new(Remote { name, calls: Arc::new(calls), runtime, overdue: None.into() })
}

impl Remote {
    fn embed(&self, prefix: &str, texts: &[&str], patience: Patience) -> Result<Vec<Vec<f32>>> {
        let (Calls { embeddings, provider, .. }, mut vectors) = (&*self.calls, Vec::new());
        // No token is under two bytes for long.
        let tokens = provider.limits.tokens_per_minute.map_or(u64::MAX, u64::from);
        let room = tokens.min(provider.limits.max_input_tokens).saturating_mul(2);
        let room = usize::try_from(room).unwrap_or(usize::MAX);
        let input = |text: &&str| {
            let input =
                [prefix, &text[..text.floor_char_boundary(MAX_TEXT_BYTES.min(room))]].concat();
            // An empty input is an error to OpenAI.
            if input.is_empty() { " ".into() } else { input }
        };
        let mut inputs = texts.iter().map(input).peekable();
        while let Some(first) = inputs.next() {
            let (mut bytes, mut batch) = (first.len(), vec![first]);
            while batch.len() < embeddings.batch_size
                && let Some(next) = inputs.next_if(|next| bytes + next.len() <= room)
            {
                bytes += next.len();
                batch.push(next);
            }
            vectors.extend(self.embed_batch(batch, patience)?);
        }
        if vectors.windows(2).any(|pair| pair[0].len() != pair[1].len()) {
            return Err(self.failure(&malformed("its vectors differ in length")));
        }
        Ok(vectors)
    }

    /// Only the server knows how much its model reads. What it finds too long is halved: first the
    /// batch, and then the text.
    fn embed_batch(&self, mut batch: Vec<String>, patience: Patience) -> Result<Vec<Vec<f32>>> {
        let error = match self.call(batch.clone(), patience)? {
            Ok(vectors) => return Ok(vectors),
            Err(error) if is_overflow(&error.message) => error,
            Err(error) => return Err(self.failure(&error)),
        };
        match &mut batch[..] {
            [text] if text.len() < 128 => Err(self.failure(&error)),
            [text] => {
                text.truncate(text.floor_char_boundary(text.len() / 2));
                self.embed_batch(batch, patience)
            }
            _ => {
                let second = batch.split_off(batch.len() / 2);
                let mut vectors = self.embed_batch(batch, patience)?;
                vectors.extend(self.embed_batch(second, patience)?);
                Ok(vectors)
            }
        }
    }

    fn call(&self, batch: Vec<String>, patience: Patience) -> Result<Answer> {
        let Calls { provider, tokenizer, .. } = &*self.calls;
        let count = |_| batch.iter().map(|text| tokenizer.count(text)).sum::<u64>();
        let tokens = provider.limits.tokens_per_minute.map_or(0, count);
        let (calls, (sender, answer)) = (self.calls.clone(), mpsc::channel());
        self.runtime.spawn(async move {
            let answer = within(patience.deadline, calls.with_retries(&batch, tokens, patience));
            let _ = sender.send(answer.await);
        });
        Ok(answer.recv().map_err(|_| StoreError::Closed)?)
    }

    fn failure(&self, error: &ProviderError) -> Error {
        let (code, hint) = match error.kind {
            FailureKind::Unauthorized => (ErrorCode::Unauthorized, "check the provider's key"),
            FailureKind::OutOfQuota => (ErrorCode::RateLimited, "check the account's quota"),
            FailureKind::RateLimited => {
                (ErrorCode::RateLimited, "wait, or lower the provider's limits")
            }
            _ => (ErrorCode::ProviderFailed, "check the provider, and [embeddings] in config.toml"),
        };
        let why = &error.message[..error.message.floor_char_boundary(1000)];
        let provider = &self.calls.embeddings.provider;
        Error::new(code, format!("no embeddings from {provider}: {why}")).with_hint(hint)
    }
}

impl Embedder for Remote {
    fn name(&self) -> &str {
        &self.name
    }

    fn embed_texts(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let attempts = self.calls.provider.limits.max_attempts;
        let patience = Patience { attempts, longest_delay: PAUSE, deadline: Duration::MAX };
        self.embed(&self.calls.embeddings.text_prefix, texts, patience)
    }

    /// A search would rather go by words than wait.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        let overdue = || self.overdue.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, error)) = overdue().as_ref().filter(|(when, _)| when.elapsed() < PAUSE) {
            return Err(error.clone());
        }
        let (limits, start) = (&self.calls.provider.limits, Instant::now());
        let patience = Patience {
            attempts: limits.max_attempts.min(2),
            longest_delay: Duration::from_secs(2),
            deadline: limits.timeout.min(QUERY_DEADLINE),
        };
        match self.embed(&self.calls.embeddings.query_prefix, &[query], patience) {
            Ok(mut vectors) => Ok(vectors.pop().unwrap_or_default()),
            Err(error) if start.elapsed() < patience.deadline => Err(error),
            Err(error) => Err(overdue().insert((Instant::now(), error)).1.clone()),
        }
    }
}

type Answer = Result<Vec<Vec<f32>>, ProviderError>;

impl Calls {
    async fn with_retries(&self, batch: &[String], tokens: u64, patience: Patience) -> Answer {
        let held = || self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempts = 0;
        loop {
            let hold = held().clone();
            if let Some((until, why)) = hold {
                let left = until.saturating_duration_since(Instant::now());
                let is_paused = why.kind != FailureKind::RateLimited && !left.is_zero();
                if is_paused || left > patience.longest_delay {
                    return Err(why);
                }
                tokio::time::sleep(left).await;
            }
            attempts += 1;
            let error = match self.attempt(batch, tokens).await {
                Ok(vectors) => return Ok(vectors),
                Err(error) => error,
            };
            let delay = backoff(&error, attempts);
            let hold = |time: Duration| *held() = Some((Instant::now() + time, error.clone()));
            match error.kind {
                FailureKind::Unauthorized | FailureKind::OutOfQuota => hold(PAUSE),
                FailureKind::RateLimited => hold(delay),
                _ => {}
            }
            let may_pass = matches!(error.kind, FailureKind::Transient | FailureKind::RateLimited);
            if !may_pass || attempts >= patience.attempts || delay > patience.longest_delay {
                return Err(error);
            }
            tokio::time::sleep(delay).await;
        }
    }

    async fn attempt(&self, batch: &[String], tokens: u64) -> Answer {
        let Embeddings { endpoint, model, dimensions, .. } = &*self.embeddings;
        let mut body = json!({"model": model, "input": batch});
        if let Some(dimensions) = dimensions {
            body["dimensions"] = (*dimensions).into();
        }
        let _place = self.in_flight.acquire().await;
        self.provider.limiter.wait(tokens).await;
        let reply = within(self.provider.limits.timeout, endpoint.post(&body, MAX_REPLY_BYTES));
        vectors(reply.await?, batch.len())
    }
}

async fn within<T>(
    time: Duration,
    work: impl Future<Output = Result<T, ProviderError>>,
) -> Result<T, ProviderError> {
    let silence =
        |_| ProviderError::new(FailureKind::Transient, format!("no reply within {time:?}"));
    tokio::time::timeout(time, work).await.map_err(silence)?
}

/// A server that answers in another shape will do so again.
fn malformed(why: impl std::fmt::Display) -> ProviderError {
    ProviderError::new(FailureKind::Permanent, format!("the reply is malformed: {why}"))
}

/// In the order of the inputs, and each of length 1.
fn vectors(reply: Value, count: usize) -> Answer {
    #[derive(Deserialize)]
    struct Reply {
        data: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Item {
        /// Gemini leaves a 0 out.
        #[serde(default)]
        index: usize,
        embedding: Vec<f32>,
    }
    let Reply { mut data } = Reply::deserialize(reply).map_err(malformed)?;
    if data.len() != count {
        return Err(malformed(format!("it has {} vectors for {count} texts", data.len())));
    }
    data.sort_by_key(|item| item.index);
    let scaled = |Item { embedding, .. }: Item| {
        let length = embedding.iter().map(|value| value * value).sum::<f32>().sqrt();
        if embedding.is_empty() || !length.is_finite() {
            return Err(malformed("a vector is empty, or out of range"));
        }
        Ok(embedding.into_iter().map(|value| value / length.max(1e-12)).collect())
    };
    data.into_iter().map(scaled).collect()
}
