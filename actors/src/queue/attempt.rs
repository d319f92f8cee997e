//! One attempt at a job: make the prompt, wait for its place, call the provider, hand in the result.

use std::sync::Arc;
use std::time::Duration;

use annal_events::event::{FailureKind, JobSpec, Move};
use annal_events::{EventId, Store, Views};
use tokio::sync::watch;

use super::decide::{self, Ending};
use super::reply::{self, Checked};
use super::schedule::LOOKAHEAD;
use super::view::Row;
use super::{Answer, Calls};
use crate::command::{Write, first};
use crate::limiter::backoff;
use crate::{Access, Completion, ErrorCode, Material, Prompt, ProviderError, Registered, Result};

pub(super) struct Attempt {
    pub calls: Arc<Calls>,
    pub write: Write,
    pub job: Row,
    pub spec: JobSpec,
}

/// How a job stands after an attempt.
pub(super) enum AttemptOutcome {
    Done,
    Failed,
    Dropped,
    /// To be retried, released, or now another worker's.
    Open,
}

/// Aborts a task that nobody waits for any more.
struct Call(tokio::task::JoinHandle<Result<Completion, ProviderError>>);

impl Drop for Call {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Attempt {
    pub(super) async fn run(self, mut stopping: watch::Receiver<bool>) -> Result<AttemptOutcome> {
        let Some(provider) = self.calls.providers.get(&self.spec.provider) else {
            return Ok(AttemptOutcome::Open);
        };
        let ended = match self.material(provider).await? {
            Material::Needless => {
                self.end(Ending::Moved(Move::Dropped)).await.map(|_| AttemptOutcome::Dropped)
            }
            Material::Unavailable(why) => {
                self.fail(provider, ProviderError::new(FailureKind::Permanent, why)).await
            }
            Material::Ready { text, children, sources, is_cut } => {
                let prompt = Arc::new(Prompt {
                    system: self.spec.system.clone(),
                    instruction: self.spec.instruction.clone(),
                    material: text,
                    path: self.spec.task.path().into(),
                    children,
                    max_output_tokens: provider.limits.per_call().1,
                });
                let answer = tokio::select! {
                    answer = self.call(provider, prompt.clone()) => Some(answer),
                    _ = stopping.wait_for(|stopping| *stopping) => None,
                };
                match answer {
                    Some(Ok(Checked { completion, .. }))
                        if let Err(fault) =
                            (self.calls.runner.check)(&self.spec.task, &completion.text) =>
                    {
                        self.fail(provider, reply::malformed(&fault, self.job.attempts)).await
                    }
                    Some(Ok(Checked { completion, is_input_cut })) => {
                        let answer = Answer {
                            job: self.job.id,
                            claim: self.claim(),
                            partition: self.job.partition.clone(),
                            spec: self.spec.clone(),
                            model: provider.provider.model().into(),
                            prompt,
                            completion,
                            sources,
                            is_input_cut: is_input_cut || is_cut,
                        };
                        match (self.calls.runner.finish)(self.write.clone(), answer).await {
                            // What it was made from may have been erased meanwhile.
                            Err(error) if error.code() == ErrorCode::Conflict => {
                                self.end(Ending::Moved(Move::Released)).await
                            }
                            finished => finished.map(|()| AttemptOutcome::Done),
                        }
                    }
                    Some(Err(error)) => self.fail(provider, error).await,
                    None => self.end(Ending::Moved(Move::Released)).await,
                }
            }
        };
        // A lost claim fences this attempt off, and is no fault of the worker's.
        ended.or_else(|error| {
            if error.code() == ErrorCode::Conflict { Ok(AttemptOutcome::Open) } else { Err(error) }
        })
    }

    fn claim(&self) -> EventId {
        self.job.lease.map(|lease| lease.claim).unwrap_or_default()
    }

    async fn material(&self, provider: &Registered) -> Result<Material> {
        let (partition, spec) = (self.job.partition.clone(), self.spec.clone());
        let limit = (!provider.is_local).then(|| provider.limits.per_call().0);
        let calls = self.calls.clone();
        let gather = move |_: &Store, views: &Views<'_>, _: &Access| {
            let tokenizer = &*calls.tokenizer;
            let room = limit.map(|limit| {
                limit.saturating_sub(
                    tokenizer.count(&spec.system) + tokenizer.count(&spec.instruction) + 2,
                )
            });
            if room == Some(0) {
                return Ok(Material::Unavailable(
                    "the writer's prompts alone are over the provider's input limit".into(),
                ));
            }
            (calls.runner.gather)(views, partition.as_deref(), &spec.task, tokenizer, room)
        };
        self.write.read(gather).await
    }

    async fn call(
        &self,
        provider: &Registered,
        prompt: Arc<Prompt>,
    ) -> Result<Checked, ProviderError> {
        let now = self.write.store().now().as_microsecond();
        // Any more than the lookahead means that the clock has been set back.
        let early = self.job.lease.map_or(0, |lease| lease.start - now).min(LOOKAHEAD);
        if let Ok(early @ 1..) = u64::try_from(early) {
            tokio::time::sleep(Duration::from_micros(early)).await;
        }
        provider.limiter.wait(self.job.tokens.saturating_sub(prompt.max_output_tokens)).await;

        let transient = |message: &str| ProviderError::new(FailureKind::Transient, message);
        let (callee, sent) = (provider.provider.clone(), prompt.clone());
        // A task of its own, so that a provider's panic is one job's failure.
        let mut call = Call(tokio::spawn(async move { callee.complete(&sent).await }));
        let completion = match tokio::time::timeout(provider.limits.timeout, &mut call.0).await {
            Ok(Ok(answer)) => answer?,
            Ok(Err(_)) => {
                return Err(ProviderError::new(FailureKind::Permanent, "the provider panicked"));
            }
            Err(_) => {
                return Err(transient(&format!("no reply within {:?}", provider.limits.timeout)));
            }
        };
        if provider.is_local && !completion.text.trim().is_empty() {
            return Ok(Checked { completion, is_input_cut: false });
        }
        let (tokenizer, attempts) = (self.calls.tokenizer.clone(), self.job.attempts);
        let check = move || reply::check(completion, &prompt, attempts, &*tokenizer);
        let checked = tokio::task::spawn_blocking(check).await;
        let checked = checked.map_err(|_| transient("the reply could not be checked"))??;
        if checked.is_input_cut {
            let provider = &self.spec.provider;
            tracing::warn!(
                "{provider} read only part of a prompt; widen the model's window, or lower `max_input_tokens`"
            );
        }
        Ok(checked)
    }

    async fn fail(&self, provider: &Registered, error: ProviderError) -> Result<AttemptOutcome> {
        tracing::info!(job = %self.job.id, attempt = self.job.attempts, kind = %error.kind, "an attempt failed");
        let delay = backoff(&error, self.job.attempts);
        self.end(Ending::Failed { error, limits: provider.limits.clone(), delay }).await
    }

    async fn end(&self, ending: Ending) -> Result<AttemptOutcome> {
        let (job, claim) = (self.job.id, self.claim());
        let failed = self
            .write
            .commit(
                move |views, _, moment| decide::end(views, job, claim, &ending, moment),
                |_, outcome| first(&outcome.counts),
            )
            .await?;
        Ok(if failed == 1 { AttemptOutcome::Failed } else { AttemptOutcome::Open })
    }
}
