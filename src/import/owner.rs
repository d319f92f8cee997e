//! Importing the export of a user or a project, by the imports and commands of each kind of thing.

use std::collections::BTreeMap;
use std::io::Cursor;

use annal_actors::owners::{EXPORT_VERSION, ExportedSession, messages_of};
use annal_actors::patterns::{EnsurePatterns, LoadedPattern};
use annal_actors::session::{check_message, check_tools};
use annal_actors::state::ExportedValue;
use annal_events::event::{Activity, PastUsage};
use serde::{Deserialize, Serialize};

use crate::{
    CompactSession, Engine, Error, ErrorCode, Import, ImportCounts, Input, Json, NewLink,
    NewPattern, NewTool, PatternChange, RecordActivity, Result, SetState, SetTools, StateWrite,
    Timestamp, WriteState,
};

const MAX_BYTES: usize = 1 << 30;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Document {
    annal_export: u32,
    user_id: Option<String>,
    memories: Vec<Json>,
    elements: Vec<Json>,
    links: Vec<Link>,
    sessions: Vec<ExportedSession>,
    patterns: Vec<Pattern>,
    tools: Vec<Tool>,
    frames: Vec<Json>,
    state: Vec<ExportedValue>,
}

#[derive(Deserialize)]
struct Link {
    from: String,
    #[serde(rename = "type")]
    link_type: String,
    to: String,
    strength: f64,
    user_id: Option<String>,
}

#[derive(Deserialize)]
struct Pattern {
    id: String,
    trigger: String,
    tool: String,
    parameters: Option<Json>,
    confidence: f64,
    active: bool,
    origin: String,
    session: Option<String>,
    user_id: Option<String>,
    group: Option<String>,
    version: Option<String>,
    examples: Vec<String>,
    successes: u64,
    failures: u64,
    average_latency_ms: Option<f64>,
    last_used: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    description: String,
    schema: Option<Json>,
    user_id: Option<String>,
}

impl Pattern {
    /// Its learning starts again from the confidence that it had reached.
    fn loaded(self, allow_secrets: bool) -> LoadedPattern {
        let mut pattern = NewPattern::new(self.trigger, self.tool)
            .id(self.id)
            .confidence(self.confidence)
            .active(self.active)
            .origin(self.origin)
            .examples(self.examples)
            .allow_secrets(allow_secrets);
        pattern.parameters = self.parameters;
        pattern.session = self.session;
        pattern.group = self.group;
        pattern.version = self.version;
        let Self { successes, failures, average_latency_ms, last_used, .. } = self;
        LoadedPattern {
            pattern,
            past: PastUsage { successes, failures, average_latency_ms, last_used },
        }
    }
}

impl Document {
    fn read(input: Input, is_for_user: bool) -> Result<Self> {
        let name = input.name().to_owned();
        let refusal = |reason: String| {
            Error::invalid(reason).at(&name).with_hint("import a user's export as a user, and a project's as a project, as they were written")
        };
        let text = input.read_to_string(MAX_BYTES)?;
        let document: Self = serde_json::from_str(&text).map_err(|it| refusal(it.to_string()))?;
        match (document.annal_export, document.user_id.is_some()) {
            (0, _) => return Err(refusal("this is not the export of a user or a project".into())),
            (newer, _) if newer > EXPORT_VERSION => {
                return Err(refusal("a newer release wrote it".into()).with_hint("upgrade annal"));
            }
            (_, true) if !is_for_user => return Err(refusal("this is a user's export".into())),
            (_, false) if is_for_user => return Err(refusal("this is a project's export".into())),
            _ => {}
        }
        for session in &document.sessions {
            let checked = session.messages.iter().try_for_each(check_message);
            let checked = checked.and_then(|()| check_tools(&session.tools));
            checked.map_err(|error| error.at(format!("{name}, session {}", session.id)))?;
        }
        Ok(document)
    }
}

/// One import, into the user or else the project of its engine.
struct Importer<'a> {
    engine: &'a Engine,
    name: String,
    allow_secrets: bool,
}

impl Importer<'_> {
    /// The handle for something that the export gives to this user.
    fn engine(&self, user: &Option<String>) -> Engine {
        let user = user.as_ref().filter(|_| self.engine.user().is_none());
        user.map_or_else(|| self.engine.clone(), |user| self.engine.for_user(user))
    }

    /// An input of items, a line each, without the owners that the import replaces.
    fn items(&self, what: &str, items: impl IntoIterator<Item = Json>) -> Result<Import> {
        let mut text = String::new();
        for item in items {
            let fields = item.fields()?;
            let is_replaced =
                |name| name == "project_id" || name == "user_id" && self.engine.user().is_some();
            let kept = fields.iter().filter(|(name, _)| !is_replaced(name));
            text +=
                &format!("{}\n", Json::object(kept.map(|(name, value)| (&**name, value.clone()))));
        }
        let input = Input::stream(format!("the {what} of {}", self.name), Cursor::new(text));
        Ok(Import::new(input).allow_secrets(self.allow_secrets))
    }

    /// Whether the store has the session already. Refuses one that it has with other entries.
    async fn has(&self, session: &ExportedSession) -> Result<bool> {
        let id = session.id.clone();
        let engine = self.engine(&session.user_id);
        match engine.read(move |at| messages_of(at.views, at.access, &id)).await? {
            Some(messages) if messages.is_empty() => Ok(session.messages.is_empty()),
            Some(messages) if messages != session.messages => {
                let message = format!("session {} exists, with other entries", session.id);
                Err(Error::new(ErrorCode::AlreadyExists, message)
                    .with_hint("erase that session first, or import under another id"))
            }
            messages => Ok(messages.is_some()),
        }
    }

    async fn session(&self, session: ExportedSession) -> Result<()> {
        #[derive(Serialize)]
        struct Transcript<'a> {
            messages: &'a [Json],
            prompt_changes: &'a [u64],
        }
        let (engine, id) = (self.engine(&session.user_id), &*session.id);
        let (messages, prompt_changes) = (&session.messages, &session.prompt_changes);
        engine.set_goals(id, session.goals).await?;
        if let count @ 1.. = session.tools.len() {
            let mut tools = SetTools::new(id).definitions(session.tools);
            tools.allow = Some(session.allowed_tools).filter(|allowed| allowed.len() < count);
            engine.set_tools(tools).await?;
        }
        let mut state = SetState::new(id);
        state.task = session.task.map(|task| task.decode()).transpose()?;
        state.preferences = session.preferences;
        state.user_data = session.user_data;
        if state.task.is_some() || state.preferences.len() + state.user_data.len() > 0 {
            engine.set_state(state).await?;
        }
        for Activity { tool, workflow, step, status, duration_ms, detail } in session.activities {
            let mut activity = RecordActivity::new(id).status(status);
            activity.tool = tool;
            activity.workflow = workflow;
            activity.step = step;
            activity.duration_ms = duration_ms;
            activity.detail = detail;
            engine.record_activity(activity).await?;
        }
        // Last, since they are what tells a repeat that the session is there.
        if !messages.is_empty() {
            let text = Json::encode(&Transcript { messages, prompt_changes })?.to_string();
            let request =
                Import::new(Input::stream(&self.name, Cursor::new(text))).allow_secrets(true);
            let settings = super::ImportSettings::default().format(super::ImportFormat::Messages);
            engine.import_sessions(id, request, settings).await?;
        }
        if session.archived > 0 {
            let keep = (messages.len() as u64).saturating_sub(session.archived);
            engine.compact_session(CompactSession::new(id).keep(keep)).await?;
        }
        Ok(())
    }

    /// Whether it is new. One whose end was not imported, or is not shared here, is left out.
    async fn link(&self, link: Link) -> Result<bool> {
        let engine = self.engine(&link.user_id);
        let is_same = |it: &crate::Link| (&it.link_type, &it.to) == (&link.link_type, &link.to);
        let linked = async {
            if engine.element_links(&link.from).await?.outgoing.iter().any(is_same) {
                return Ok(false);
            }
            let new = NewLink::new(&link.from, &link.link_type, &link.to).strength(link.strength);
            engine.link(new).await.map(|_| true)
        };
        linked.await.or_else(|error: Error| match error.code() {
            ErrorCode::NotFound | ErrorCode::Conflict => Ok(false),
            _ => Err(error),
        })
    }

    /// Whether it is new. A key that has a value keeps that.
    async fn value(
        &self,
        ExportedValue { namespace, key, value, user_id }: ExportedValue,
    ) -> Result<bool> {
        let write = WriteState::new([StateWrite::put(namespace, key, value.0).if_revision(0)]);
        match self.engine(&user_id).write_state(write).await {
            Err(error) if error.code() == ErrorCode::Conflict => Ok(false),
            written => written.map(|_| true),
        }
    }

    /// Whether it is new.
    async fn tool(&self, Tool { name, description, schema, user_id }: Tool) -> Result<bool> {
        let engine = self.engine(&user_id);
        let before = engine.list_tools().await?.tools;
        let mut tool =
            NewTool::new(name).description(description).allow_secrets(self.allow_secrets);
        tool.schema = schema;
        Ok(!before.contains(&engine.register_tool(tool).await?))
    }
}

fn count(counts: &mut ImportCounts, is_new: bool) {
    *if is_new { &mut counts.created } else { &mut counts.skipped } += 1;
}

pub(crate) async fn owner(engine: &Engine, request: Import) -> Result<ImportCounts> {
    engine.access()?.check_writer()?;
    let Import { input, allow_secrets, .. } = request;
    let (importer, is_for_user) =
        (Importer { engine, name: input.name().into(), allow_secrets }, engine.user().is_some());
    let document = engine.cancellable(move |_, _| Document::read(input, is_for_user)).await?;
    let Document { memories, elements, links, sessions, patterns, tools, frames, state, .. } =
        document;
    if !frames.is_empty() {
        engine.site()?;
    }
    let (mut counts, mut new_sessions) = (ImportCounts::default(), Vec::new());
    for session in sessions {
        let is_new = !importer.has(&session).await?;
        count(&mut counts, is_new);
        new_sessions.extend(is_new.then_some(session));
    }
    if memories.len() + elements.len() > 0 {
        let all = importer.items("elements", memories.into_iter().chain(elements))?;
        counts += engine.import_memories(all).await?;
    }
    if !frames.is_empty() {
        counts += super::frames(engine, importer.items("frames", frames)?, true).await?;
    }
    for link in links {
        count(&mut counts, importer.link(link).await?);
    }
    for session in new_sessions {
        importer.session(session).await?;
    }
    for value in state {
        count(&mut counts, importer.value(value).await?);
    }
    for tool in tools {
        count(&mut counts, importer.tool(tool).await?);
    }
    let mut by_user = BTreeMap::<_, Vec<_>>::new();
    for pattern in patterns {
        // It may be bound to a shared session, which is not in a user's export.
        if let Some(session) = &pattern.session
            && let Err(error) = importer.engine(&pattern.user_id).session_summary(session).await
        {
            if error.code() != ErrorCode::NotFound {
                return Err(error);
            }
            counts.skipped += 1;
            continue;
        }
        by_user.entry(pattern.user_id.clone()).or_default().push(pattern.loaded(allow_secrets));
    }
    for (user, all) in by_user {
        for change in importer.engine(&user).write(EnsurePatterns(all)).await? {
            match change {
                Some(PatternChange::Updated) => counts.updated += 1,
                change => count(&mut counts, change == Some(PatternChange::Created)),
            }
        }
    }
    Ok(counts)
}
