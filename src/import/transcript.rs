//! Importing a transcript into a session.

use annal_actors::limits::{ENTRY_BYTES, LIST_ITEMS};
use annal_actors::session::{SetGoals, check_message, check_tools};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::input::{Item, Piece, Shape, Spool, split, too_many};
use crate::{AppendEntries, Engine, Error, Input, Json, Result, Session, SetTools};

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
}

impl Envelope {
    /// Of several, the last that has tools or goals decides those.
    fn absorb(&mut self, json: &Json) -> Result<()> {
        check_lengths(json)?;
        let later: Self = json.decode().map_err(|_| {
            Error::invalid("`tools` is an array of definitions, and `goals` an array of texts")
        })?;
        let prompt =
            |content| Json::object([("role", Json::string("system")), ("content", content)]);
        let system = later.system.map(prompt);
        if system.is_some() && self.system.is_some() && system != self.system {
            return Err(Error::invalid("this `system` differs from that of an earlier object")
                .with_hint("import each conversation into a session of its own"));
        }
        self.system = system.or(self.system.take());
        self.tools = later.tools.filter(|tools| !tools.is_empty()).or(self.tools.take());
        self.goals = later.goals.filter(|goals| !goals.is_empty()).or(self.goals.take());
        self.system.iter().try_for_each(check_message)?;
        check_tools(self.tools.as_deref().unwrap_or_default())?;
        SetGoals { session: String::new(), goals: self.goals.clone().unwrap_or_default() }.check()
    }
}

/// Counts an envelope's lists without keeping their items.
fn check_lengths(envelope: &Json) -> Result<()> {
    for (name, value) in envelope.fields()? {
        if ["tools", "goals", "current_goals"].contains(&name.as_str())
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
        let (name, mut tools) = (self.name().to_owned(), Vec::new());
        split(self, &Shape { item: "a tool", lists: &["tools"], ..SHAPE }, &mut |piece| {
            let Piece::Item(item) = piece else { return Ok(()) };
            tools.push(item.json.clone());
            check_tools(&tools[tools.len() - 1..]).map_err(|error| error.at(item.place(&name)))?;
            if tools.len() > LIST_ITEMS { check_tools(&tools) } else { Ok(()) }
        })?;
        if tools.is_empty() {
            return Err(Error::invalid(format!("{name} holds no tools")).with_hint(
                "to mask all of a session's tools, pass --allow-tools without a value",
            ));
        }
        Ok(tools)
    }
}

/// An entry of an exported `session_context.json` carries the message that it stands for.
fn message(item: &Item) -> Json {
    #[derive(Deserialize)]
    struct Exported {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(rename = "index")]
        _index: u64,
        message: Json,
    }
    item.json.decode().map_or_else(|_| item.json.clone(), |entry: Exported| entry.metadata.message)
}

pub(crate) async fn transcript(engine: &Engine, id: &str, input: Input) -> Result<Session> {
    engine.access()?.check_writer()?;
    let fill = move |_: &_| {
        let mut envelope = Envelope::default();
        let check = |piece: Piece<'_>| match piece {
            Piece::Item(item) => check_message(&message(item)),
            Piece::Envelope(item) => envelope.absorb(&item.json),
        };
        Ok((Spool::fill(input, |input, emit| split(input, &SHAPE, emit), check)?, envelope))
    };
    let (mut spool, mut envelope) = engine.blocking(fill).await?;
    let (mut session, mut part) = (None, 0);
    loop {
        let chunk;
        (chunk, spool) = engine.blocking(move |_| Ok((spool.next_chunk()?, spool))).await?;
        let messages: Vec<_> =
            envelope.system.take().into_iter().chain(chunk.iter().map(message)).collect();
        if messages.is_empty() {
            break;
        }
        let mut entries = AppendEntries::new(id).messages(messages);
        entries.part_of = Some((spool.hash, part));
        session = Some(engine.for_part(part).write(entries).await?);
        part += 1;
    }
    let mut session =
        session.ok_or_else(|| Error::invalid(format!("{} holds no messages", spool.name)))?;
    if let Some(tools) = envelope.tools {
        session = engine.for_part(part).set_tools(SetTools::new(id).definitions(tools)).await?;
    }
    if let Some(goals) = envelope.goals {
        session = engine.for_part(part + 1).set_goals(id, goals).await?;
    }
    Ok(session)
}
