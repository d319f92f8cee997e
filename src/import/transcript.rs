//! Importing messages that a session takes as they are.

mod folder;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use annal_actors::limits::{ENTRY_BYTES, LIST_ITEMS};
use annal_actors::secrets::redact;
use annal_actors::session::{ImportEntries, SetGoals, check_message, check_tools};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fields::user_of;
use super::report::{ImportReport, ImportedSession, ImportedSessions, Tally};
use crate::hint::Hint;
use crate::input::{Item, Piece, Shape, Spool, split, split_recovering, too_many};
use crate::{
    AppendEntries, CompactSession, Engine, Error, Input, Json, Progress, Result, SetTools,
};

const SHAPE: Shape = Shape {
    item: "a message",
    lists: &["messages", "entries"],
    limit: ENTRY_BYTES,
    raw_limit: 2 * ENTRY_BYTES,
};

/// What an object may hold beside its messages.
#[derive(Default, Deserialize)]
struct Envelope {
    system: Option<Json>,
    tools: Option<Vec<Json>>,
    #[serde(alias = "current_goals")]
    goals: Option<Vec<String>>,
    /// The files that hold the entries before an exported window.
    #[serde(default)]
    archives: Vec<String>,
    /// The places of the messages at which a new system prompt starts.
    #[serde(default)]
    prompt_changes: BTreeSet<usize>,
    #[serde(skip)]
    user: Option<String>,
}

impl Envelope {
    /// Of several, the last that has tools or goals decides those. `held` are the places of its messages.
    fn absorb(&mut self, json: &Json, held: Range<usize>) -> Result<()> {
        check_lengths(json)?;
        let later: Self = json.decode().map_err(|_| {
            Error::invalid("`tools` is an array of definitions, `goals` and `archives` are arrays of texts, and `prompt_changes` is one of indexes")
        })?;
        let prompt =
            |content| Json::object([("role", Json::string("system")), ("content", content)]);
        let system = later.system.map(prompt);
        if system.is_some() && self.system.is_some() && system != self.system {
            return Err(Error::invalid("this `system` differs from that of an earlier object")
                .with_hint("import each conversation into a session of its own"));
        }
        let user = user_of(json)?;
        if user.is_some() && self.user.is_some() && user != self.user {
            return Err(Error::invalid("this `user_id` differs from that of an earlier object")
                .with_hint("import each conversation into a session of its own"));
        }
        self.user = user.or(self.user.take());
        self.system = system.or(self.system.take());
        self.tools = later.tools.filter(|tools| !tools.is_empty()).or(self.tools.take());
        self.goals = later.goals.filter(|goals| !goals.is_empty()).or(self.goals.take());
        self.archives = later.archives;
        self.prompt_changes
            .extend(later.prompt_changes.iter().filter_map(|&at| held.clone().nth(at)));
        self.system.iter().try_for_each(check_message)?;
        check_tools(self.tools.as_deref().unwrap_or_default())?;
        SetGoals { session: String::new(), goals: self.goals.clone().unwrap_or_default() }.check()
    }
}

/// Counts an envelope's lists without keeping their items.
fn check_lengths(envelope: &Json) -> Result<()> {
    for (name, value) in envelope.fields()? {
        if ["tools", "goals", "current_goals", "archives"].contains(&name.as_str())
            && value.decode().is_ok_and(|items: Vec<IgnoredAny>| items.len() > LIST_ITEMS)
        {
            return Err(too_many(&format!("the {name}"), LIST_ITEMS));
        }
    }
    Ok(())
}

impl Input {
    /// Reads the definitions of tools: an array, an object with `tools`, or JSON Lines. This blocks.
    pub fn read_tools(self) -> Result<Vec<Json>> {
        let (name, mut tools, mut listed) = (self.name().to_owned(), Vec::<Json>::new(), 0);
        split(self, &Shape { item: "a tool", lists: &["tools"], ..SHAPE }, &mut |piece| {
            let item = match piece {
                Piece::Item(item) => {
                    listed += usize::from(item.envelope.is_some());
                    tools.push(item.json.clone());
                    item
                }
                Piece::Envelope(item) => {
                    let first = tools.len() - std::mem::take(&mut listed);
                    if item.json.decode::<serde_json::Value>()?["type"] != "namespace" {
                        return Ok(());
                    }
                    // A namespace is one tool, so it gets its list back.
                    let list = format!(r#""tools":{}"#, Json::encode(&tools.split_off(first))?);
                    tools.push(item.json.as_str().replacen(r#""tools":[]"#, &list, 1).parse()?);
                    item
                }
            };
            check_tools(&tools[tools.len() - 1..]).map_err(|error| error.at(item.place(&name)))?;
            if tools.len() > LIST_ITEMS { check_tools(&tools) } else { Ok(()) }
        })?;
        if tools.is_empty() {
            return Err(
                Error::invalid(format!("{name} holds no tools")).suggest(Hint::MaskAllTools)
            );
        }
        Ok(tools)
    }
}

/// What an entry of an exported file says of itself.
#[derive(Deserialize)]
struct Exported {
    index: u64,
    #[serde(default)]
    changes_prompt: bool,
    message: Json,
}

impl Exported {
    fn of(item: &Item) -> Option<Self> {
        #[derive(Deserialize)]
        struct Entry {
            metadata: Exported,
        }
        item.json.decode().ok().map(|entry: Entry| entry.metadata)
    }
}

/// The fields of an envelope that an import has a use for.
const KNOWN: &str =
    "messages entries system tools goals current_goals archives prompt_changes user_id";

/// A whole input that has passed its checks.
pub(super) struct Transcript {
    spool: Spool,
    envelope: Envelope,
    /// For a folder with archives, how many of the last entries are in none of them.
    window: Option<u64>,
    /// The places of the messages that have a fault.
    invalid: HashSet<usize>,
    allow_secrets: bool,
}

/// An item's message as it is stored, whether a new prompt starts with it, and its credentials' count.
fn message(item: &Item, allow_secrets: bool) -> Result<(Json, bool, u64)> {
    let exported = Exported::of(item).map(|it| (it.message, it.changes_prompt));
    let (mut message, changes_prompt) = exported.unwrap_or_else(|| (item.json.clone(), false));
    let redacted = if allow_secrets { 0 } else { redact(&mut message)? };
    Ok((message, changes_prompt, redacted))
}

impl Transcript {
    pub(super) fn checked(input: Input, allow_secrets: bool, tally: &Tally) -> Result<Self> {
        let (mut envelope, mut held, mut window) = (Envelope::default(), 0..0, None);
        let (name, mut invalid, mut unknown) =
            (input.name().to_owned(), HashSet::new(), BTreeSet::new());
        let survey = |piece: Piece<'_>| match piece {
            Piece::Item(item) => {
                held.end += 1;
                if item.envelope.is_none() {
                    held.start = held.end;
                }
                let placed = |error: Error| error.at(item.place(&name));
                let (message, _, redacted) = message(item, allow_secrets).map_err(placed)?;
                match tally.sift(check_message(&message).map_err(placed))? {
                    Some(()) => {
                        tally.report().redacted += redacted;
                        tally.accept(1);
                    }
                    None => drop(invalid.insert(held.end - 1)),
                }
                Ok(())
            }
            Piece::Envelope(item) => {
                let own = held.clone();
                held.start = held.end;
                let placed = |error: Error| error.at(item.place(&name));
                let fields = item.json.fields().map_err(|error| placed(error.into()))?;
                let names = Vec::from_iter(fields.into_iter().map(|(name, _)| name));
                if names.iter().any(|name| name == "messages") {
                    unknown.extend(
                        names.into_iter().filter(|it| KNOWN.split(' ').all(|own| own != it)),
                    );
                }
                envelope.absorb(&item.json, own).map_err(placed)
            }
        };
        let read = |input: Input, emit: &mut dyn FnMut(Piece<'_>) -> Result<()>| match input
            .as_path()
            .filter(|path| path.is_dir())
        {
            Some(dir) => folder::read(dir, emit).map(|entries| window = entries),
            None => split_recovering(input, &SHAPE, tally, emit),
        };
        let spool = Spool::fill(input, read, survey)?;
        for field in unknown {
            tally
                .pass_over("a field that a session has no place for", format!("{name}, `{field}`"));
        }
        for system in envelope.system.iter_mut().filter(|_| !allow_secrets) {
            tally.report().redacted += redact(system)?;
        }
        Ok(Self { spool, envelope, window, invalid, allow_secrets })
    }

    pub(super) async fn commit(
        self,
        engine: &Engine,
        id: &str,
        progress: &Progress,
        mut report: ImportReport,
    ) -> Result<ImportedSessions> {
        let Self { mut spool, mut envelope, window, invalid, allow_secrets } = self;
        let engine = &envelope.user.iter().try_fold(engine.clone(), |it, user| it.as_user(user))?;
        let left_out = (window.is_none() && !envelope.archives.is_empty()).then(|| {
            let archives = envelope.archives.join(", ");
            format!(
                "{} lacks the entries in {archives}; import its folder to get them all",
                spool.name
            )
        });
        let stored = spool.items - invalid.len() as u64 + u64::from(envelope.system.is_some());
        if stored == 0 {
            let forms = "give an array of messages, an object with `messages`, or a message a line";
            return Err(Error::invalid(format!("{} holds no messages", spool.name))
                .with_hint(left_out.as_deref().unwrap_or(forms)));
        }
        report.count(stored, 0);
        report.warnings.extend(left_out);
        let sessions = vec![ImportedSession { id: id.into(), title: None, stored }];
        if report.dry_run {
            return Ok(ImportedSessions { session: None, sessions, report });
        }
        let (mut session, mut part, mut done) = (None, 0, 0);
        loop {
            let chunk: Vec<_>;
            (chunk, spool) = engine
                .blocking(move |_, _| {
                    let chunk = spool.next_chunk()?;
                    Ok((
                        chunk.iter().map(|it| message(it, allow_secrets)).collect::<Result<_>>()?,
                        spool,
                    ))
                })
                .await?;
            let (mut messages, mut prompt_changes) =
                (Vec::from_iter(envelope.system.take()), Vec::new());
            if chunk.is_empty() && messages.is_empty() {
                break;
            }
            for (message, changes_prompt, _) in chunk {
                if !invalid.contains(&done) {
                    if changes_prompt || envelope.prompt_changes.contains(&done) {
                        prompt_changes.push(messages.len());
                    }
                    messages.push(message);
                }
                done += 1;
            }
            let (request, file) = (AppendEntries::new(id).messages(messages), spool.hash);
            let entries = ImportEntries {
                request,
                file,
                continues: part > 0,
                prompt_changes,
                keeps_times: true,
            };
            session = Some(engine.for_part(part).write(entries).await?);
            progress.report(done as u64, Some(spool.items));
            part += 1;
        }
        if let Some(tools) = envelope.tools {
            session =
                Some(engine.for_part(part).set_tools(SetTools::new(id).definitions(tools)).await?);
        }
        if let Some(goals) = envelope.goals {
            session = Some(engine.for_part(part + 1).set_goals(id, goals).await?);
        }
        if let Some(keep) = window {
            let archive = CompactSession::new(id).keep(keep);
            session = Some(engine.for_part(part + 2).compact_session(archive).await?);
        }
        Ok(ImportedSessions { session, sessions, report })
    }
}
