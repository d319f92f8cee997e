//! Loading a file of patterns, in either form.

use std::collections::HashMap;

use annal_actors::patterns::{Checked, EnsurePatterns, LoadedPattern};
use derive_setters::Setters;
use serde::Serialize;

use super::{pattern_json, pattern_xml};
use crate::input::place;
use crate::{Engine, Error, Hash, Input, PatternChange, Result};

const FILE_BYTES: usize = 64 << 20;
/// The patterns of one commit.
const CHUNK: usize = 500;
const MAX_UNREADABLE: usize = 1000;

/// A file of patterns to load: JSON, or XML if it starts with `<`.
#[derive(Debug, Setters)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct LoadPatterns {
    /// The file.
    #[setters(skip)]
    pub input: Input,
    /// Binds its patterns to this session, which must exist.
    pub session: Option<String>,
    /// Load a pattern even if it holds what looks like a credential.
    pub allow_secrets: bool,
}

impl LoadPatterns {
    /// Loads `input` as persistent patterns.
    pub fn new(input: Input) -> Self {
        Self { input, session: None, allow_secrets: false }
    }
}

/// What loading a file did.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Loaded {
    /// Patterns that are new.
    pub created: u64,
    /// Those that have changed.
    pub updated: u64,
    /// Those that were there already, as the file has them.
    pub skipped: u64,
    /// Those that could not be loaded.
    pub failed: u64,
    /// One for each that failed.
    pub errors: Vec<LoadNote>,
    /// What was loaded, or passed over, and may not be what was meant.
    pub warnings: Vec<LoadNote>,
}

/// Something about one place in a file of patterns.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoadNote {
    /// The line that it starts on.
    pub line: u64,
    /// The id that the file gives the pattern.
    pub id: Option<String>,
    /// What is wrong.
    pub message: String,
}

/// One pattern of a file, or why it cannot be read.
pub(super) struct Found {
    pub line: u64,
    pub id: Option<String>,
    pub pattern: Result<LoadedPattern>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
pub(super) struct MapFile {
    patterns: Vec<Found>,
    pub warnings: Vec<LoadNote>,
    unreadable: usize,
}

impl MapFile {
    /// Gives up on a file that is plainly something else, before the report outgrows it.
    pub(super) fn add(&mut self, name: &str, found: Found) -> Result<()> {
        if let Err(error) = &found.pattern {
            self.unreadable += 1;
            if self.unreadable > MAX_UNREADABLE {
                let message = format!(
                    "{error}, and {MAX_UNREADABLE} patterns before it cannot be read either"
                );
                let refusal = Error::invalid(message).at(place(name, found.line));
                return Err(
                    refusal.with_hint("nothing was loaded; check that this is a file of patterns")
                );
            }
        }
        self.patterns.push(found);
        Ok(())
    }
}

/// What a pattern is known by.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Id(String),
    Call(Hash),
}

/// The patterns to write, each with its line, and the report on the others.
fn read(request: LoadPatterns, user: Option<&str>) -> Result<(Vec<(u64, LoadedPattern)>, Loaded)> {
    let LoadPatterns { input, session, allow_secrets } = request;
    let name = input.name().to_owned();
    let text = input.read_lines(FILE_BYTES)?;
    let file = match text.trim_start().chars().next() {
        None => {
            return Err(Error::invalid(format!("{name} is empty"))
                .with_hint("give patterns as JSON objects, or in an XML <CommandMap>"));
        }
        Some('<') => pattern_xml::read(&name, &text)?,
        Some(_) => pattern_json::read(&name, text, user)?,
    };
    let mut loaded = Loaded { warnings: file.warnings, ..Loaded::default() };
    let (mut sound, mut seen) = (Vec::<(u64, LoadedPattern)>::new(), HashMap::<_, usize>::new());
    for Found { line, id, pattern, mut warnings } in file.patterns {
        let note = |message| LoadNote { line, id: id.clone(), message };
        let checked = pattern.and_then(|LoadedPattern { mut pattern, past }| {
            (pattern.id, pattern.session) = (id.clone(), session.clone());
            pattern.origin.get_or_insert_with(|| "file".into());
            pattern.allow_secrets = allow_secrets;
            let checked = Checked::new(pattern.clone())?;
            warnings.extend(checked.warnings()?);
            Ok((LoadedPattern { pattern, past }, checked.call))
        });
        let (pattern, call) = match checked {
            Ok(checked) => checked,
            Err(error) => {
                loaded.errors.push(note(error.to_string()));
                continue;
            }
        };
        let identity = id.clone().map_or(Identity::Call(call), Identity::Id);
        match seen.get(&identity).map(|&index| &sound[index]) {
            Some((_, first)) if *first == pattern => loaded.skipped += 1,
            Some((first, _)) => {
                let what = if id.is_some() { "id" } else { "trigger and tool" };
                loaded
                    .errors
                    .push(note(format!("the pattern on line {first} has the same {what}")));
            }
            None => {
                seen.insert(identity, sound.len());
                seen.entry(Identity::Call(call)).or_insert(sound.len());
                loaded.warnings.extend(warnings.into_iter().map(note));
                sound.push((line, pattern));
            }
        }
    }
    Ok((sound, loaded))
}

pub(crate) async fn patterns(engine: &Engine, request: LoadPatterns) -> Result<Loaded> {
    engine.access()?.check_writer()?;
    let user = engine.user().map(str::to_owned);
    let (sound, mut loaded) =
        engine.cancellable(move |_, _| read(request, user.as_deref())).await?;
    for (part, chunk) in sound.chunks(CHUNK).enumerate() {
        let patterns = chunk.iter().map(|(_, pattern)| pattern.clone()).collect();
        let changes = engine.for_part(part).write(EnsurePatterns(patterns)).await?;
        for ((line, LoadedPattern { pattern, .. }), change) in chunk.iter().zip(changes) {
            match change {
                Some(PatternChange::Created) => loaded.created += 1,
                Some(PatternChange::Updated) => loaded.updated += 1,
                Some(_) => loaded.skipped += 1,
                None => loaded.errors.push(LoadNote {
                    line: *line,
                    id: pattern.id.clone(),
                    message: "the pattern that has this id is bound to another session, or to none"
                        .into(),
                }),
            }
        }
    }
    loaded.errors.sort_by_key(|note| note.line);
    loaded.warnings.sort_by_key(|note| note.line);
    loaded.failed = loaded.errors.len() as u64;
    Ok(loaded)
}
