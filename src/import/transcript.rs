//! Importing a transcript into a session.

mod folder;

use std::collections::BTreeSet;
use std::ops::Range;

use annal_actors::limits::{ENTRY_BYTES, LIST_ITEMS};
use annal_actors::session::{ImportEntries, SetGoals, check_message, check_tools};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fields::user_of;
use crate::hint::Hint;
use crate::input::{Item, Piece, Shape, Spool, split, too_many};
use crate::{AppendEntries, CompactSession, Engine, Error, Input, Json, Result, Session, SetTools};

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

/// A whole input that has passed its checks.
struct Checked {
    spool: Spool,
    envelope: Envelope,
    /// For a folder with archives, how many of the last entries are in none of them.
    window: Option<u64>,
}

fn check(input: Input) -> Result<Checked> {
    let (mut envelope, mut held, mut window) = (Envelope::default(), 0..0, None);
    let survey = |piece: Piece<'_>| match piece {
        Piece::Item(item) => {
            held.end += 1;
            if item.envelope.is_none() {
                held.start = held.end;
            }
            check_message(Exported::of(item).as_ref().map_or(&item.json, |it| &it.message))
        }
        Piece::Envelope(item) => {
            let own = held.clone();
            held.start = held.end;
            envelope.absorb(&item.json, own)
        }
    };
    let read = |input: Input, emit: &mut dyn FnMut(Piece<'_>) -> Result<()>| match input
        .as_path()
        .filter(|path| path.is_dir())
    {
        Some(dir) => folder::read(dir, emit).map(|entries| window = entries),
        None => split(input, &SHAPE, emit),
    };
    let spool = Spool::fill(input, read, survey)?;
    Ok(Checked { spool, envelope, window })
}

pub(crate) async fn transcript(engine: &Engine, id: &str, input: Input) -> Result<Session> {
    engine.access()?.check_writer()?;
    let Checked { mut spool, mut envelope, window } =
        engine.cancellable(|_, _| check(input)).await?;
    let engine = &envelope.user.iter().try_fold(engine.clone(), |it, user| it.as_user(user))?;
    let (mut session, mut part, mut done) = (None, 0, 0);
    loop {
        let chunk;
        (chunk, spool) = engine.blocking(move |_, _| Ok((spool.next_chunk()?, spool))).await?;
        let (mut messages, mut prompt_changes) =
            (Vec::from_iter(envelope.system.take()), Vec::new());
        for item in chunk {
            let exported = Exported::of(&item);
            let is_marked = exported.as_ref().is_some_and(|it| it.changes_prompt);
            if is_marked || envelope.prompt_changes.contains(&done) {
                prompt_changes.push(messages.len());
            }
            messages.push(exported.map_or(item.json, |it| it.message));
            done += 1;
        }
        if messages.is_empty() {
            break;
        }
        let request = AppendEntries::new(id).messages(messages);
        let entries =
            ImportEntries { request, file: spool.hash, continues: part > 0, prompt_changes };
        session = Some(engine.for_part(part).write(entries).await?);
        part += 1;
    }
    let left_out = (window.is_none() && !envelope.archives.is_empty()).then(|| {
        let archives = envelope.archives.join(", ");
        format!("{} lacks the entries in {archives}; import its folder to get them all", spool.name)
    });
    let mut session = session.ok_or_else(|| {
        let forms = "give an array of messages, an object with `messages`, or a message a line";
        Error::invalid(format!("{} holds no messages", spool.name))
            .with_hint(left_out.as_deref().unwrap_or(forms))
    })?;
    if let Some(tools) = envelope.tools {
        session = engine.for_part(part).set_tools(SetTools::new(id).definitions(tools)).await?;
    }
    if let Some(goals) = envelope.goals {
        session = engine.for_part(part + 1).set_goals(id, goals).await?;
    }
    if let Some(keep) = window {
        session =
            engine.for_part(part + 2).compact_session(CompactSession::new(id).keep(keep)).await?;
    }
    session.warnings.extend(left_out);
    Ok(session)
}
