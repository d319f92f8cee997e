//! Ctrl-C and SIGTERM in work that was meant to finish: stopping it, and saying what has become of it.
//!
//! The first signal cancels the work, and closing the engine waits for it to clear up. A second
//! signal ends that wait.

use std::time::Duration;

use annal::{Engine, Error, ErrorCode, Import, ImportSettings, ImportedSessions, Result};
use uuid::Uuid;

use crate::App;
use crate::output::Output;
use crate::progress::{self, until_stopped};

/// How long the engine gets to close after an interrupted build.
const CLOSING: Duration = Duration::from_secs(3);

/// Closes the engine, unless a signal ends the process first. Once a command has listened for
/// signals they no longer end the process by themselves, so something has to listen to the last.
pub async fn close(engine: &Engine, outcome: &Result<()>, out: Output) {
    tokio::select! {
        () = progress::waiting("closing the store (Ctrl-C stops at once)", engine.close()) => {}
        Ok(()) = progress::signal() => {
            if let Err(error) = outcome {
                out.fail(error);
            }
            std::process::exit(i32::from(outcome.is_err()));
        }
    }
}

/// For work whose jobs stay in the queue.
pub async fn resumable<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    until_stopped(work).await?.ok_or_else(|| {
        Error::new(ErrorCode::Closed, "interrupted")
            .with_hint("nothing is lost; repeat the command, or run `annal queue run`")
    })
}

/// For a build. An index may still be catching up for it, and that is not worth waiting for.
pub async fn build<T>(out: Output, work: impl Future<Output = Result<T>>) -> Result<T> {
    let error = || {
        Error::new(ErrorCode::Closed, "interrupted")
            .with_hint("nothing is lost; repeat the command, after `annal index` if it was slow")
    };
    until_stopped(work).await?.ok_or_else(|| {
        let late = error();
        tokio::spawn(async move {
            tokio::time::sleep(CLOSING).await;
            out.fail(&late);
            std::process::exit(1);
        });
        error()
    })
}

fn interrupted(state: &str) -> Error {
    Error::new(ErrorCode::Closed, format!("interrupted: {state}"))
}

/// Waits for the commit that an interrupted import had under way.
async fn settle(app: &App) -> Result<()> {
    while app.engine.without_user().metrics()?.writes_in_flight > 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Ok(())
}

/// For work whose file appears whole or not at all.
pub async fn whole_or_nothing<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    until_stopped(work).await?.ok_or_else(|| {
        interrupted("no partly written file is kept").with_hint("repeat the command")
    })
}

/// For an import that commits in chunks, and skips what the store has.
pub async fn repeatable_import<T>(app: &App, import: impl Future<Output = Result<T>>) -> Result<T> {
    let before = app.engine.without_user().head().await?.position;
    if let Some(reply) = until_stopped(import).await? {
        return Ok(reply);
    }
    settle(app).await?;
    let records = app.engine.without_user().head().await?.position.saturating_sub(before);
    Err(interrupted(&format!("{records} records were written meanwhile, and are kept"))
        .with_hint("repeat the command to finish; it skips what the store has"))
}

/// A session may hold one message twice, so only a key tells a repeat from a second import. An
/// import that was given none gets one, which is shown if it does not finish.
pub async fn import_session(
    app: &App,
    session: &str,
    request: Import,
    settings: ImportSettings,
) -> Result<ImportedSessions> {
    let entries = async || match app.engine.session_summary(session).await {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(0),
        summary => summary.map(|it| it.entries),
    };
    let key = app.global.idempotency_key.clone();
    let key = key.unwrap_or_else(|| format!("import-{}", Uuid::new_v4().simple()));
    let (keyed, before) = (app.engine.with_idempotency_key(&key), entries().await?);
    let failure = match until_stopped(keyed.import_sessions(session, request, settings)).await {
        Ok(Some(imported)) => return Ok(imported),
        Ok(None) => None,
        Err(error) => Some(error),
    };
    settle(app).await?;
    let finish =
        format!("to finish without doubles, repeat the command with --idempotency-key {key}");
    let after = entries().await;
    let state = |after| format!("the session {session} had {before} entries, and now has {after}");
    Err(match (failure, after) {
        (None, Ok(after)) => interrupted(&state(after)).with_hint(finish),
        (None, Err(error)) => interrupted(&error.to_string()).with_hint(finish),
        (Some(error), Ok(after))
            if after == before && error.code() != ErrorCode::OutcomeUnknown =>
        {
            error
        }
        (Some(error), after) => {
            let hint = format!("{}; {finish}", error.hint());
            after.into_iter().fold(error, |error, after| error.at(state(after))).with_hint(hint)
        }
    })
}
