use annal_actors::queue::public_id;
use annal_actors::workflows::{self, IdleSession};
use derive_setters::Setters;
use jiff::SignedDuration;
use serde::Deserialize;
use tracing::instrument;

use crate::{Engine, Error, ErrorCode, Learned, Progress, Result, WorkQueue, Writer};

/// A session that has been idle for longer is left alone, so that turning the setting on does not
/// send a store's whole past to a provider.
const MAX_IDLE: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A session to learn from.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct LearnSession {
    /// The session's id.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// Defaults to the one that `[learning]` in config.toml names, else to the only one.
    pub writer: Option<String>,
    /// Follows the jobs.
    #[serde(skip)]
    pub progress: Progress,
}

impl LearnSession {
    /// Learns from this session, with the default writer.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }
}

/// Learning from sessions.
impl Engine {
    /// Has a writer distil a session's new entries into a few memories of the session's project and
    /// user. Each cites its entries, and is erased with them.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn learn_session(&self, request: LearnSession) -> Result<Learned> {
        let writer = request.writer.or(self.policies().await?.learning.writer.clone());
        self.learn(&request.session, &self.writer(writer.as_deref())?, Some(request.progress)).await
    }

    /// Learns from each session that has been idle for as long as `[learning]` in config.toml says:
    /// in the handle's project, or without one in all. One that fails stops no other.
    #[doc(hidden)]
    pub async fn learn_idle_sessions(&self) -> Result<Learned> {
        let (now, mut all, mut failure) = (self.store().now(), Learned::default(), None);
        let cutoff = self.policies().await?.learning.cutoff(now);
        let (Some(writer), Some(cutoff)) = (self.idle_writer()?, cutoff) else {
            return Ok(all);
        };
        let times = cutoff.checked_sub(MAX_IDLE).unwrap_or(cutoff)..cutoff;
        let idle = self.read(move |at| workflows::idle_sessions(at.views, at.access, times));
        for IdleSession { project, user, id } in idle.await? {
            let engine =
                user.into_iter().fold(self.in_project(project), |it, user| it.for_user(user));
            match engine.learn(&id, &writer, None).await {
                Ok(learned) => {
                    all.entries += learned.entries;
                    all.created.extend(learned.created);
                    all.superseded.extend(learned.superseded);
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(all), Err)
    }

    /// The writer that learns unasked, if config.toml has that set. A process that lacks its key is
    /// refused, since one call would pause the provider for all.
    #[doc(hidden)]
    pub fn idle_writer(&self) -> Result<Option<Writer>> {
        let policies = self.runtime.policies.read(self.store().dir())?;
        let setting = &policies.learning;
        if setting.cutoff(self.store().now()).is_none() {
            return Ok(None);
        }
        let writer = self.without_workspace().writer(setting.writer.as_deref())?;
        let own = format!("provider {}:", writer.provider.as_deref().unwrap_or_default());
        match self.runtime.options.missing_keys.iter().find(|fault| fault.starts_with(&own)) {
            Some(fault) => {
                Err(Error::new(ErrorCode::Unauthorized, format!("cannot learn: {fault}"))
                    .with_hint("set it where annal runs, or correct `api_key_env`"))
            }
            None => Ok(Some(writer)),
        }
    }

    /// One lesson after another. Without `progress` nobody waits, and one that has failed before is left so.
    async fn learn(
        &self,
        session: &str,
        writer: &Writer,
        progress: Option<Progress>,
    ) -> Result<Learned> {
        let (engine, mut learned, is_awaited) =
            (self.unkeyed(), Learned::default(), progress.is_some());
        let worker = engine.without_user();
        engine.access()?.check_writer()?;
        loop {
            engine.follow_now().await?;
            let (access, session, writer) = (engine.access()?, session.to_owned(), writer.clone());
            let plan = engine.blocking(move |store, actors| {
                actors.planning.lesson(
                    (store, &actors.memory_index),
                    &access,
                    &session,
                    &writer,
                    is_awaited,
                )
            });
            let Some(lesson) = plan.await? else { return Ok(learned) };
            let entries = lesson.entries();
            if let Some(job) = engine.write(lesson).await? {
                if worker.user().is_some() {
                    learned.job_id = Some(public_id(job));
                    return Ok(learned);
                }
                let request = WorkQueue::default().progress(progress.clone().unwrap_or_default());
                let worked = worker.work(request, Some(vec![job])).await?;
                if !is_awaited && worked.done + worked.failed == 0 {
                    return Ok(learned);
                }
                let outcome = worker
                    .read(move |at| workflows::add_outcome(at.views, at.access, job, learned));
                learned = outcome.await?;
            }
            learned.entries += entries;
        }
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "sessions" {
            learn_session, "POST /v1/sessions/{session}/learn", "Distil a session's new entries into memories"
                => |call, request| call.learn_session(request).await;
        }
    }
}
