//! `annal hook`: one event of a coding agent, from stdin.
//!
//! A hook must never get in the way. So whatever happens it prints one valid reply and exits with 0,
//! by a deadline that a thread of its own keeps. To stop in the middle of a write is as safe as any
//! crash. What went wrong goes to a file that `doctor` reads.

mod files;
mod message;

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use annal::hooks::{self, Event, Reaction, failures};
use annal::{Engine, Error, ErrorCode, Input, Options, Result};
use message::Message;
use serde_json::Value;

use crate::global::{self, Global, Needs};
use crate::output::brief;
use crate::setup::Client;

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// Handle one event of a coding agent, from stdin; `setup CLIENT --hooks` installs this
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal hook claude-code < event.json")]
pub struct Args {
    /// The coding agent
    client: Client,
    /// Store no prompt, answer or touched file
    #[arg(long)]
    no_record: bool,
    /// Give up after this long; keep it under the agent's own timeout, which `setup` sets to 10
    #[arg(long, value_name = "SECONDS", default_value_t = 3)]
    timeout: u64,
}

/// What the work tells the thread that keeps the deadline.
enum Step {
    /// The event's name, and the reply if no other comes.
    Read(String, Value),
    /// The flags for a further process.
    Placed(Vec<OsString>),
    Failed(Error),
    Reply(Value),
}

fn print(reply: &Value) {
    let _ = writeln!(std::io::stdout(), "{reply}");
}

/// Some clients take the usual status for that as an order to refuse the user's prompt.
pub fn wrong_call() -> ExitCode {
    let error = Error::invalid("its command is not valid")
        .with_hint("run `annal setup CLIENT --hooks` again");
    let _ = global::store(None).map(|store| failures::add(&store, "a hook", &error));
    print(&serde_json::json!({}));
    ExitCode::SUCCESS
}

pub fn run(args: Args, global: Global) -> ExitCode {
    let (started, store, (steps, received)) = (Instant::now(), global.store(), mpsc::channel());
    let (mut name, mut reply, mut flags) =
        (args.client.name(), Some(serde_json::json!({})), Vec::new());
    let deadline = Duration::from_secs(args.timeout);
    let fail = |name: &str, error: &Error| {
        tracing::info!("the hook failed: {error}");
        store.iter().for_each(|store| drop(failures::add(store, name, error)));
    };
    let worker = std::thread::Builder::new().spawn(move || {
        if let Err(error) = crate::block_on(work(&args, global, &steps)) {
            let _ = steps.send(Step::Failed(error));
        }
    });
    loop {
        match received.recv_timeout(deadline.saturating_sub(started.elapsed())) {
            Ok(Step::Read(event, usual)) => {
                (name, reply) = (format!("{name} {event}"), Some(usual))
            }
            Ok(Step::Placed(own)) => flags = own,
            Ok(Step::Failed(error)) => fail(&name, &error),
            Ok(Step::Reply(own)) => reply.take().iter().for_each(|_| print(&own)),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                // Work that no hook has time for, such as a new index, would otherwise never be done.
                if !flags.is_empty()
                    && store.as_ref().is_ok_and(|it| !failures::has_just_failed(it))
                {
                    let _ = in_background(&["index"], &flags);
                }
                let late =
                    Error::new(ErrorCode::Busy, format!("it was not done within {deadline:?}"));
                if let Some(usual) = reply {
                    fail(&name, &late.with_hint("`annal index` does what may have held it up"));
                    print(&usual);
                }
                std::process::exit(0);
            }
        }
    }
    if !worker.is_ok_and(|worker| worker.join().is_ok()) {
        fail(
            &name,
            &Error::new(ErrorCode::Io, "it stopped unexpectedly").with_hint("run `annal verify`"),
        );
    }
    reply.iter().for_each(print);
    ExitCode::SUCCESS
}

/// Runs annal in a process that the client neither waits for nor ends.
fn in_background(words: &[&str], flags: &[OsString]) -> Result<()> {
    let mut command = Command::new(crate::program()?);
    command
        .args(words)
        .args(flags)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    Ok(command.spawn().map(drop)?)
}

/// Those that lead another process to the same store and project.
fn flags(global: &Global) -> Result<Vec<OsString>> {
    let mut flags = vec!["--store".into(), global.store()?.into()];
    flags.extend(["--workspace".into(), global.workspace()?.root().into()]);
    flags.extend(global.project.iter().map(|id| format!("--project={id}").into()));
    Ok(flags)
}

/// A session that has ended is learned from now. One that never said so is at a later start.
fn learn_if_set(engine: &Engine, session: Option<&str>, flags: &[OsString]) -> Result<()> {
    if engine.project().is_none() || engine.idle_writer()?.is_none() {
        return Ok(());
    }
    let user = engine.user().map(|id| format!("--user-id={id}")).filter(|_| session.is_some());
    let words =
        ["session", "learn", session.unwrap_or("--idle")].into_iter().chain(user.as_deref());
    in_background(&words.collect::<Vec<_>>(), flags)
}

async fn work(args: &Args, mut global: Global, steps: &Sender<Step>) -> Result<()> {
    let send = |step| drop(steps.send(step));
    let message =
        Message::new(args.client, hooks::read(Input::stream("the event", std::io::stdin()))?)?;
    send(Step::Read(brief(message.name(), 40), message.reply(None, &[])));
    let Some(event) = message.event() else { return Ok(()) };
    if global.workspace.is_none() {
        global.workspace = Some(message.workspace()?.root().into());
    }
    if global.caller == "cli" {
        global.caller = message.client.name();
    }
    let (session, flags) = (message.session()?, flags(&global)?);
    send(Step::Placed(flags.clone()));
    let options = Options::default().tokenizer(hooks::Estimate).lock_timeout(LOCK_TIMEOUT);
    let engine = global.open_with(Needs::Project, options).await?;
    let learned = match event {
        Event::Started { is_afresh: false } => learn_if_set(&engine, None, &flags),
        Event::Ended => learn_if_set(&engine, Some(&session), &flags),
        _ => Ok(()),
    };
    let Reaction { injection, warnings, failures } =
        hooks::react(&engine, &session, event, !args.no_record).await?;
    failures.into_iter().chain(learned.err()).for_each(|error| send(Step::Failed(error)));
    send(Step::Reply(message.reply(injection.map(|it| it.text), &warnings)));
    engine.close().await;
    Ok(())
}
