//! An idempotency key that a release stored still gives its first result.
//!
//! A key is stored with a digest of its command's name and request, so a renamed, reordered or added
//! field would refuse a valid repeat. Each release leaves a store in which it ran [`calls`], and the
//! replies. Scans, generating or importing frames, and contexts with a workspace are not among them:
//! their digests hold the workspace's path. The unit test of the digests covers those.

use std::pin::Pin;

use annal::{
    AppendEntries, BuildContext, CompactSession, ForkSession, GenerateFrames, Import, Input,
    LoadPatterns, NewElement, NewLink, NewPattern, NewTool, PatternOutcome, PutFrame,
    RecordActivity, RemoveElement, Role, SetState, SetTools, UpdateElement, UpdatePattern,
};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::release::{self, RELEASED};
use super::*;
use crate::desk::at;
use crate::fixture::{Store, add_all, memory};

type Call = fn(Engine) -> Pin<Box<dyn Future<Output = annal::Result<Value>>>>;

macro_rules! calls {
    ($($key:literal $method:ident($($argument:expr),*);)*) => {
        vec![$(($key, |engine: Engine| Box::pin(async move {
            Ok(serde_json::to_value(engine.$method($($argument),*).await?).unwrap())
        }))),*]
    };
}

/// Each key with its call, in which every field that can be is set. A line that a release has run
/// never changes: a new command or field gets a new line.
fn calls() -> Vec<(&'static str, Call)> {
    calls! {
        "add" add_element(parse::<NewElement>(ELEMENT));
        "add a skill" add_element(parse(r#"{"type": "skill", "name": "Deploy"}"#));
        "update" update_element(parse::<UpdateElement>(UPDATE));
        "never expire" update_element(UpdateElement::new("b").never_expires(true));
        "remove" remove_element(parse(r#"{"id": "removed", "type": "memory", "if_revision": 1}"#));
        "erase" remove_element(RemoveElement::new("erased").erase(true));
        "import" import_memories(Import::new(Input::text(MEMORIES)).allow_secrets(true));
        "link" link(NewLink::new("a", "needs", "b").strength(0.5));
        "unlink" unlink("b", "needs", "a");
        "clean" clean_graph();
        "infer" apply_inferred_links(0.25);

        "put a frame" put_frame(PutFrame::new("README.md", "A note.").writer("w").frame_type("t").allow_secrets(true));
        "erase a frame" erase_frame("0190a000-0000-7000-8000-000000000001");
        "cancel" cancel_jobs(None);
        "retry" retry_jobs(Some("j2.0"));

        "register" register_tool(parse::<NewTool>(TOOL));
        "remove a tool" remove_tool("removed");
        "add a pattern" add_pattern(parse::<NewPattern>(PATTERN));
        "ensure" ensure_pattern(NewPattern::new("close {path}", "read").id("ensured"));
        "load" load_patterns(LoadPatterns::new(Input::text(PATTERNS)).session("s").allow_secrets(true));
        "update a pattern" update_pattern(parse::<UpdatePattern>(PATTERN_UPDATE));
        "persist" persist_pattern("persisted");
        "remove a pattern" remove_pattern("removed");
        "outcome" record_outcome(PatternOutcome::new("tried", true).latency_ms(12));

        "append" append_entries(AppendEntries::new("s").text(Role::User, "Où?").if_revision(4));
        "import a session" import_session("imported", Input::text(TRANSCRIPT));
        "goals" set_goals("s", ["Find the order"]);
        "tools" set_tools(parse::<SetTools>(r#"{"session": "s", "definitions": [{"name": "read"}], "allow": ["re*"]}"#));
        "state" set_state(parse::<SetState>(r#"{"session": "s", "task": "t", "preferences": {"p": 1}, "user_data": {"u": "x"}}"#));
        "execution" record_activity(RecordActivity::new("s").tool("read").duration_ms(3).detail("d"));
        "step" record_activity(parse(r#"{"session": "s", "workflow": "w", "step": "st", "status": "failed"}"#));
        "fork" fork_session(ForkSession::new("s", "fork").through(1));
        "compact" compact_session(CompactSession::new("s").keep(1).summary_writer("docs"));
        "restore" restore_into_window("s", "1");
        "clear" clear_session("fork");
        "build" build_context(parse::<BuildContext>(CONTEXT));
        "erase entries" erase_entries("cut", "0");
        "erase a session" erase_session("erased");
        "pop" pop_entries(annal::PopEntries::new("s").through(3).if_revision(5));
        "usage" append_entries(AppendEntries::new("s").text(Role::Assistant, "Là.").usage(parse(r#"{"input_tokens": 200}"#)));
        "build at a revision" build_context(BuildContext::default().session("s").if_revision(7).say_mask(true));
        "add with paths" add_element(parse(r#"{"content": "About a file", "paths": ["README.md"], "branch": "b"}"#));
        "update paths" update_element(parse(r#"{"id": "b", "paths": ["src"], "branch": "b"}"#));
        "keep repeats" append_entries(AppendEntries::new("fork").text(Role::System, "Be brief.").keep_repeats(true));
        "write state" write_state(annal::WriteState::new([annal::StateWrite::put("n", "k", "v").if_revision(0)]));
    }
}

const ELEMENT: &str = r#"{"id": "e", "name": "n", "content": "c", "description": "d", "version": "2",
    "author": "au", "tags": ["t"], "is_active": false, "created_at": "2025-01-02T03:04:05Z",
    "updated_at": "2025-02-03T04:05:06Z", "search_index": ["si"], "metadata": {"m": 1.10},
    "data": {"z": [1]}, "related_to": ["a"], "links": [{"type": "uses", "to": "b", "strength": 0.5}],
    "project_id": "shop", "scope": "task", "repo_id": "re", "task_id": "ta", "agent_id": "ag",
    "kind": "k", "details": "de", "confidence": 0.75, "key": "ke", "source": "so",
    "expires_at": "2200-01-01T00:00:00Z", "allow_secrets": true, "if_revision": 0}"#;
const UPDATE: &str = r#"{"id": "updated", "type": "memory", "if_revision": 1, "name": "n",
    "content": "u", "description": "d", "version": "2", "author": "au", "tags": ["t"], "add_tags": ["x"],
    "remove_tags": ["y"], "is_active": false, "search_index": ["si"], "metadata_set": {"m": 1.10},
    "metadata_add": [["l", "i"]], "metadata_remove": ["w"], "related_to": ["a"], "data": {"z": [1]},
    "links": [{"type": "uses", "to": "b", "strength": 0.5}], "kind": "k", "details": "de",
    "confidence": 0.75, "key": "other", "source": "so", "expires_at": "2200-01-01T00:00:00Z",
    "allow_secrets": true}"#;
const MEMORIES: &str = r#"
    {"id": "tone", "content": "Be plain.", "tags": ["style"], "related_to": ["gone"], "project_id": null}
    {"content": "By road.", "key": "carrier", "created_at": "2025-01-01"}
    {"content": "By rail.", "key": "carrier", "created_at": "2025-02-01"}
    {"content": "By road.", "key": "carrier", "created_at": "2025-03-01"}"#;
const TOOL: &str = r#"{"name": "read", "description": "d", "schema": {"type": "object"},
    "nlp": "read {path}", "allow_secrets": true}"#;
const PATTERN: &str = r#"{"trigger": "open {path}", "tool": "read", "id": "added", "confidence": 0.75,
    "parameters": {"file": "${path}"}, "active": false, "origin": "o", "session": "s", "group": "g",
    "version": "2", "examples": ["open a"], "allow_secrets": true}"#;
const PATTERNS: &str = r#"[{"id": "loaded", "toolName": "read", "nlpPattern": "load {path}",
    "version": "1.0", "source": "team", "confidence": 0.9, "isActive": false}]"#;
const PATTERN_UPDATE: &str = r#"{"id": "updated", "trigger": "show {path}", "tool": "read",
    "parameters": {"file": "${path}"}, "confidence": 0.75, "active": false, "examples": ["show a"],
    "if_revision": 1, "allow_secrets": true}"#;
const TRANSCRIPT: &str = r#"{"goals": ["Ship"], "tools": [{"name": "read"}], "prompt_changes": [1],
    "messages": [{"role": "user", "content": "Hi"}, {"role": "system", "content": "Be brief."}]}"#;
const CONTEXT: &str = r#"{"query": "road", "session": "s", "budget": 900, "form": "openai",
    "repo": "re", "task": "ta", "agent": "ag", "threshold": 0.5, "allow_tools": ["re*"],
    "tree": {"query": "tq", "template": [{"title": "T"}], "max_nodes": 5, "max_tokens": 60,
    "max_executions": 2}, "goals_every": 3, "summary_writer": "docs"}"#;

fn parse<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).unwrap()
}

/// What the calls work on.
async fn prepare(engine: &Engine) -> annal::Result<()> {
    engine.generate_frames(GenerateFrames::new("README.md").background(true)).await?;
    let frame =
        r#"{"frame_id": "0190a000-0000-7000-8000-000000000001", "path": "src", "content": "x"}"#;
    engine.import_frames(Import::new(Input::text(frame))).await?;
    add_all(engine, ["a", "b", "updated", "removed", "erased"].map(memory)).await;
    engine.link(NewLink::new("b", "needs", "a")).await?;
    engine.register_tool(NewTool::new("removed")).await?;
    for id in ["updated", "persisted", "removed", "tried"] {
        engine.add_pattern(NewPattern::new(format!("{id} {{path}}"), "read").id(id)).await?;
    }
    for session in ["s", "s", "cut", "erased"] {
        let turn = AppendEntries::new(session).text(Role::User, "One").text(Role::Assistant, "Two");
        engine.append_entries(turn).await?;
    }
    Ok(())
}

async fn run(engine: &Engine, key: &str, call: Call) -> Finding<Value> {
    let engine = engine.with_idempotency_key(key);
    let engine = if key.starts_with("build") { engine.without_workspace() } else { engine };
    Ok(call(engine).await.map_err(|error| format!("{key}: {error}"))?)
}

/// The file of a store in which each call was made under its key, and the replies by key.
pub async fn record() -> (Vec<u8>, Value) {
    let (store, workspace) = (Store::with(workload::options()).await, workload::workspace());
    let (engine, mut replies) = (at(&store.in_project(workload::PROJECT), &workspace), Map::new());
    prepare(&engine).await.unwrap();
    for (key, call) in calls() {
        replies.insert(key.into(), run(&engine, key, call).await.unwrap());
    }
    store.close().await;
    let file = file_of(&store.dir);
    repeat(&file, &replies, &calls()).await.unwrap();
    (file, replies.into())
}

/// Repeats each call that has a reply, and requires that reply and an unchanged log.
async fn repeat(file: &[u8], replies: &Map<String, Value>, calls: &[(&str, Call)]) -> Finding {
    let (store, workspace) = (store_of(file), workload::workspace());
    let engine = Engine::open_with(&store, workload::options()).await?;
    let engine = at(&engine.in_project(workload::PROJECT), &workspace);
    engine.scan().await?;
    let position = engine.stats().await?.position;
    for (key, first) in replies {
        let (_, call) = calls.iter().find(|call| call.0 == key).ok_or(format!("{key} is gone"))?;
        let again = run(&engine, key, *call).await?;
        require(holds(&again, first), format!("{key} gave {again}, not {first}"))?;
        require(engine.stats().await?.position == position, format!("{key} was logged again"))?;
    }
    Ok(())
}

/// Whether `now` is `first`, apart from fields that were added.
fn holds(now: &Value, first: &Value) -> bool {
    match (now, first) {
        (Value::Object(now), Value::Object(first)) => {
            first.iter().all(|(name, first)| now.get(name).is_some_and(|now| holds(now, first)))
        }
        (Value::Array(now), Value::Array(first)) => {
            now.len() == first.len() && now.iter().zip(first).all(|(now, first)| holds(now, first))
        }
        _ => now == first,
    }
}

fn recorded(folder: &Path) -> (Vec<u8>, Map<String, Value>) {
    let replies = std::fs::read_to_string(folder.join("keys.json")).unwrap();
    (release::unpack(&folder.join("keys.redb.gz")), parse(&replies))
}

#[tokio::test]
async fn a_key_that_a_release_stored_gives_its_first_result_and_logs_nothing() {
    for folder in release::folders(RELEASED) {
        let (file, replies) = recorded(&folder);
        repeat(&file, &replies, &calls()).await.unwrap();
    }
}

#[tokio::test]
async fn a_changed_request_a_changed_reply_and_a_forgotten_key_are_noticed() {
    let (file, replies) = recorded(&Path::new(RELEASED).join("0.1"));
    let finding = async |key: &str, reply: Value, calls: Vec<(&str, Call)>| {
        let replies = Map::from_iter([(key.to_owned(), reply)]);
        repeat(&file, &replies, &calls).await.unwrap_err().to_string()
    };
    let changed: Vec<(_, Call)> = calls! { "infer" apply_inferred_links(0.5); };
    let found = finding("infer", replies["infer"].clone(), changed).await;
    assert!(found.contains("a different request"), "{found}");
    let found = finding("unlink", json!({"removed": 7}), calls()).await;
    assert!(found.contains(r#"not {"removed":7}"#), "{found}");
    let found = finding("unknown", json!({}), calls! { "unknown" clean_graph(); }).await;
    assert!(found.contains("logged again"), "{found}");
}
