//! Looking for what goes wrong around a store in practice.

mod folder;

use std::path::Path;

use annal_actors::Actors;
use annal_events::Store;
use serde::Serialize;
use tracing::instrument;

use crate::hint::{FrontEnd, Hint};
use crate::hooks::failures;
use crate::team::{Direction, Exchange};
use crate::{Engine, Error, ListJobs, MinPosition, Result};

/// A search makes this many missing vectors itself.
const FEW_VECTORS: usize = 64;

/// The reply to [`Engine::doctor`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diagnosis {
    /// Whether every check passed.
    pub ok: bool,
    /// What was looked at.
    pub checks: Vec<Check>,
}

/// One thing that was looked at.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// `permissions`, `file_system`, `space`, `locks`, `store`, `clock`, `indexes`, `erased`, `model`,
    /// `providers`, `upstream`, `hooks` or `workspace`.
    pub name: &'static str,
    /// Whether it needs nothing done.
    pub ok: bool,
    /// What was found.
    pub message: String,
    /// What to do. Every check that fails has one.
    pub hint: Option<String>,
}

/// What a check says if it passes, or else the fault and its hint.
type Finding = Result<String>;

fn fault(message: impl std::fmt::Display, hint: impl Into<Hint>) -> Finding {
    Err(Error::invalid(message).suggest(hint.into()))
}

impl Diagnosis {
    fn of(findings: impl IntoIterator<Item = (&'static str, Finding)>) -> Self {
        let check = |(name, finding): (_, Finding)| match finding {
            Ok(message) => Check { name, ok: true, message, hint: None },
            Err(it) => {
                Check { name, ok: false, message: it.to_string(), hint: Some(it.hint().into()) }
            }
        };
        let checks: Vec<_> = findings.into_iter().map(check).collect();
        Self { ok: checks.iter().all(|check| check.ok), checks }
    }

    /// As much as can be told of a store that does not open.
    #[doc(hidden)]
    pub fn unopened(dir: &Path, why: Error) -> Self {
        Self::of(
            folder::findings(dir).into_iter().chain([("store", Err(why)), ("hooks", hooks(dir))]),
        )
    }
}

fn head(store: &Store) -> Finding {
    store.check_identity()?;
    let (dir, head) = (store.dir().display(), store.read(|views| views.log().head())?);
    Ok(match store.exists() {
        true => format!("{dir} opens, and its head is {}:{}", head.position, head.hash),
        false => format!("there is none in {dir} yet; the first write creates it"),
    })
}

fn clock(store: &Store) -> Finding {
    let now = store.now();
    match store.read(|views| views.log().head())?.doubt(now) {
        None => Ok(format!("it says {now:.0}")),
        Some(doubt) => {
            fault(doubt, "set the clock if it is wrong; time goes on from it at the next write")
        }
    }
}

fn indexes(actors: &Actors) -> Finding {
    let lag = actors.index_lag((actors.embedder)().ok().flatten().as_deref())?;
    match lag.missing_vectors {
        _ if lag.is_far_behind => {
            fault("a search index is missing or far behind", Hint::CatchUpIndexes)
        }
        missing if missing > FEW_VECTORS => {
            fault(format!("{missing} memories and entries have no vector"), Hint::CatchUpIndexes)
        }
        _ => Ok("no search has to wait for them".into()),
    }
}

fn erased(store: &Store) -> Finding {
    if !store.read(annal_actors::users::pending_erasures)?.is_empty() {
        return fault("the erasure of a user or a project is not complete", Hint::FinishErasure);
    }
    match store.read(annal_actors::session::last_erasure)? {
        Some(position) if position > store.purged_through()? => {
            fault(format!("the files still have bytes that record {position} erased"), Hint::Purge)
        }
        _ => Ok("no erased bytes await a purge".into()),
    }
}

fn hooks(store: &Path) -> Finding {
    let (recent, file) = (failures::recent(store), failures::path(store));
    match recent.last() {
        None => Ok("none has failed in the last day".into()),
        Some(last) => fault(
            format!("{} failed in the last day, the last at {last}", recent.len()),
            &*format!("mend the cause, and delete {}, which lists them", file.display()),
        ),
    }
}

impl Engine {
    async fn check_workspace(&self) -> Finding {
        if let Some(warning) = self.project_warnings(None).await?.first() {
            let (message, hint) = warning.rsplit_once("; ").unwrap_or((warning, warning));
            return fault(message, hint);
        }
        let Ok(mut exchange) = Exchange::start(self, true) else {
            return Ok("there is no project to look at".into());
        };
        match &exchange.sync(Direction::In).await?.problems[..] {
            [] => Ok("it has left nothing behind, and its shared files can be read".into()),
            all => {
                let errors: Vec<_> = all.iter().map(|it| it.error.as_str()).collect();
                fault(errors.join("; "), Hint::MendSharedFiles)
            }
        }
    }

    /// Checks permissions, the file system, free space, locks, the clock, the indexes, erased bytes,
    /// the model, providers' keys, the upstream, hooks and the workspace. It calls no provider, and does not
    /// [verify](Engine::verify) the log.
    #[instrument(skip_all)]
    pub async fn doctor(&self) -> Result<Diagnosis> {
        self.access()?.check_unbound("examine the store")?;
        let of_store = self.blocking(|store, actors| {
            let mut findings = Vec::from(folder::findings(store.dir()));
            findings.extend([("store", head(store)), ("clock", clock(store))]);
            findings.extend([("indexes", indexes(actors)), ("erased", erased(store))]);
            Ok(findings)
        });
        Ok(Diagnosis::of(of_store.await?.into_iter().chain([
            ("model", self.check_model().await),
            ("providers", self.check_providers().await),
            ("upstream", self.check_upstream().await),
            ("hooks", hooks(self.store().dir())),
            ("workspace", self.check_workspace().await),
        ])))
    }

    async fn check_model(&self) -> Finding {
        #[cfg(feature = "model")]
        self.model_status().await?.failure.map_or(Ok(()), Err)?;
        Ok(match self.embedder()? {
            Some(embedder) => format!("searches go by meaning, with {}", embedder.name()),
            None if cfg!(feature = "model") => {
                format!("there is none; {}", Hint::InstallModel.wording(FrontEnd::Cli))
            }
            None => "there is none".into(),
        })
    }

    async fn check_providers(&self) -> Finding {
        let missing = &self.runtime.options.missing_keys;
        if !missing.is_empty() {
            return fault(missing.join("; "), "set it where annal runs, or correct `api_key_env`");
        }
        match self.list_jobs(ListJobs::default().limit(1)).await?.paused.first() {
            Some(it) => {
                fault(format!("provider {} is paused", it.provider), Hint::CheckKeyAndRetry)
            }
            None => Ok("none lacks its key, and none is paused".into()),
        }
    }

    async fn check_upstream(&self) -> Finding {
        if self.store().has_upstream() {
            self.catch_up(MinPosition::Newest).await?;
        }
        let status = self.upstream_status().await?;
        status.failure.map_or(Ok(()), Err)?;
        Ok(status.log.zip(status.address).map_or("there is none".into(), |(log, address)| {
            format!("the store follows log {log} at {address}")
        }))
    }
}

#[cfg(feature = "schema")]
pub(super) mod operations {
    use crate::operations::prelude::*;

    table! {
        "log" {
            doctor, "GET /v1/doctor", "Look for what goes wrong around the store, and say what to do"
                .reach(Reach::Store)
                => |call, Nothing {}| call.doctor().await;
        }
    }
}
