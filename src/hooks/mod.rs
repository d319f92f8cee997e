//! What a coding agent's hooks do, whichever agent it is.
//!
//! This is for annal's own command, and promises nothing to other crates.

pub mod failures;

use std::path::PathBuf;

pub use annal_actors::context::Injection;
use annal_actors::context::{Inject, Occasion, without_injections};
use annal_actors::session::{Capture, Happening};

use crate::{Engine, Error, Input, Result, Role, Tokenizer};

/// The most that a client sends for one event. It includes a tool's whole output.
const MAX_INPUT: usize = 64 << 20;

pub enum Event {
    /// `is_afresh` if the window has lost what it had.
    Started {
        is_afresh: bool,
    },
    /// The client cannot be given anything now, so the next event brings what a start would.
    Compacting,
    Prompted {
        text: String,
        turn: Option<String>,
    },
    /// What is known of them is injected only `in_own_window`, and not in a subagent's.
    Touched {
        tool: String,
        files: Vec<PathBuf>,
        in_own_window: bool,
    },
    Answered {
        text: String,
        turn: Option<String>,
    },
    Ended,
}

#[derive(Default)]
pub struct Reaction {
    /// For the model.
    pub injection: Option<Injection>,
    /// For the user.
    pub warnings: Vec<String>,
    /// One step's failure stops no other.
    pub failures: Vec<Error>,
}

impl Reaction {
    fn unless_failed<T: Default>(&mut self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            self.failures.push(error);
            T::default()
        })
    }
}

/// Four bytes to a token. A real tokenizer's tables take longer to load than a whole hook may, and
/// whoever needs an exact count makes it again.
pub struct Estimate;

impl Tokenizer for Estimate {
    fn name(&self) -> &str {
        "bytes/4"
    }

    fn count(&self, text: &str) -> u64 {
        text.len().div_ceil(4) as u64
    }
}

/// A client's message. An error quotes none of it.
pub fn read(input: Input) -> Result<serde_json::Value> {
    let mut text = input.read_to_string(MAX_INPUT)?.into_bytes();
    crate::input::surrogates::replace_halves(&mut text);
    serde_json::from_slice(&text)
        .map_err(|error| Error::invalid(format!("the event is not JSON: {error}")))
}

/// Records an event in a session of the handle's project, if `records` and annal.toml allow it, and
/// gives what the agent's window should get. Outside a project it does nothing.
pub async fn react(
    engine: &Engine,
    session: &str,
    event: Event,
    records: bool,
) -> Result<Reaction> {
    let (workspace, mut reaction) = (engine.workspace()?, Reaction::default());
    if engine.project().is_none() {
        return Ok(reaction);
    }
    let (site, records) = (engine.site()?, records && workspace.is_recorded()?);
    let capture = async |happening: Option<Happening>| match happening {
        Some(happening) => engine.write(Capture { session: session.into(), happening }).await,
        None => Ok(()),
    };
    let said = |role, text: &str, turn| {
        let (text, branch) = (text.to_owned(), workspace.branch());
        (records && !text.is_empty()).then_some(Happening::Said { role, text, turn, branch })
    };
    if matches!(event, Event::Started { .. } | Event::Prompted { .. }) {
        let followed = engine.follow_shared_files().await;
        reaction.warnings = reaction.unless_failed(followed);
    }
    let (happening, occasion) = match event {
        Event::Started { is_afresh } => {
            capture(is_afresh.then_some(Happening::Compacted)).await?;
            let warnings = reaction.unless_failed(engine.project_warnings(None).await);
            reaction.warnings.extend(warnings);
            (None, Some(Occasion::Start))
        }
        Event::Compacting => (Some(Happening::Compacted), None),
        Event::Prompted { text, turn } => {
            let text = without_injections(&text);
            (said(Role::User, &text, turn), Some(Occasion::Prompt(text)))
        }
        Event::Touched { tool, files, in_own_window } => {
            let paths: Vec<_> = files.iter().filter_map(|file| site.resolve(file).ok()).collect();
            let (is_any, occasion) = (!paths.is_empty(), Occasion::Files(paths.clone()));
            (
                (is_any && records).then_some(Happening::Touched { tool, paths }),
                (is_any && in_own_window).then_some(occasion),
            )
        }
        Event::Answered { text, turn } => {
            (said(Role::Assistant, &without_injections(&text), turn), None)
        }
        Event::Ended => (None, None),
    };
    let inject = async {
        match occasion {
            Some(occasion) => {
                engine.write(Inject { session: session.into(), occasion, site }).await
            }
            None => Ok(None),
        }
    };
    let (captured, injected) = tokio::join!(capture(happening), inject);
    reaction.unless_failed(captured);
    reaction.injection = reaction.unless_failed(injected);
    Ok(reaction)
}
