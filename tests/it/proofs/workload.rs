//! One workload that uses every actor and logs every kind of event. The sweeps of a failing
//! disk run it, and each release's store is made by it.

use std::path::Path;
use std::pin::Pin;

use annal::{
    AppendEntries, BuildContext, CompactSession, Completion, Engine, FailureKind, ForkSession,
    Form, GenerateFrames, Import, Input, LearnSession, NewElement, NewLink, NewPattern, NewTool,
    Options, PatternOutcome, PopEntries, Prompt, Provider, ProviderCall, ProviderError,
    ProviderLimits, PutFrame, RecordActivity, RemoveElement, Role, SetState, SetTools, StateWrite,
    TreeOptions, UpdateElement, UpdatePattern, WorkQueue, WriteState,
};
use tempfile::TempDir;

use crate::desk::{at, folder, writer};
use crate::fixture::{Words, json, memory};
use crate::sessions::{MESSAGES, on};

pub const PROJECT: &str = "shop";

type Running = Pin<Box<dyn Future<Output = annal::Result<()>>>>;

pub struct Step {
    pub name: &'static str,
    /// All that it logs has to commit together.
    pub is_one_command: bool,
    run: fn(Engine) -> Running,
}

macro_rules! steps {
    ($($size:ident $method:ident($($argument:expr),*);)*) => {
        vec![$(Step {
            name: stringify!($method($($argument),*)),
            is_one_command: stringify!($size) == "one",
            run: |engine| Box::pin(async move { engine.$method($($argument),*).await.map(drop) }),
        }),*]
    };
}

/// Each line is a call of the engine that makes `one` command, or `several`. A new kind of event
/// needs a line here.
pub fn steps() -> Vec<Step> {
    steps! {
        one add_element(NewElement::memory("Orders are kept in SQLite.").id("old").key("db"));
        one add_element(NewElement::memory("Orders are kept in PostgreSQL.").id("db").key("db"));
        one import_memories(Import::new(Input::text(IMPORT)));
        one update_element(UpdateElement::new("refunds").content("Refunds take a week. ".repeat(500)));
        one link(NewLink::new("refunds", "needs", "db"));
        one link(NewLink::new("tone", "needs", "db"));
        one unlink("tone", "needs", "db");
        one remove_element(RemoveElement::new("tone"));

        one scan();
        several put_frame(PutFrame::new("README.md", "How to run the shop."));
        several generate_frames(GenerateFrames::new("src").background(true));
        several work_queue(WorkQueue::default());

        one register_tool(NewTool::new("look").schema(json(r#"{"type": "object"}"#)));
        one add_pattern(NewPattern::new("look at {path}", "look").id("look"));
        one update_pattern(UpdatePattern::new("look").confidence(0.9));
        one record_outcome(PatternOutcome::new("look", true).latency_ms(12));

        one append_entries(AppendEntries::new("s").messages(MESSAGES.map(json).into()));
        one set_goals("s", ["Find the order"]);
        one set_tools(SetTools::new("s").definitions(vec![json(TOOL)]).allow(vec!["lo*".into()]));
        one set_state(SetState::new("s").task("Refund order 7").preference("units", json("\"metric\"")));
        one record_activity(RecordActivity::new("s").tool("look").duration_ms(3));
        several build_context(on("s", Form::OpenAi).query("orders").tree(TreeOptions::default()));
        one append_entries(AppendEntries::new("s").text(Role::User, "Où est ma commande? 订单"));
        several build_context(on("s", Form::Anthropic));
        one fork_session(ForkSession::new("s", "fork"));
        several build_context(on("fork", Form::Responses));
        one append_entries(AppendEntries::new("fork").message(json(REPLY)));
        several build_context(on("fork", Form::Responses));
        one pop_entries(PopEntries::new("fork"));
        several compact_session(CompactSession::new("s").keep(1).summary_writer("docs"));
        several work_queue(WorkQueue::default());
        one restore_into_window("s", "1");
        several build_context(on("s", Form::Text).paths(vec!["src".into()]));

        several learn_session(LearnSession::new("s"));

        several generate_frames(GenerateFrames::new(REFUSED).background(true));
        several work_queue(WorkQueue::default());
        one retry_jobs(None);
        one cancel_jobs(None);

        one remove_pattern("look");
        one remove_tool("look");
        one add_element(memory("doomed"));
        several build_context(BuildContext::default().query("doomed"));
        one remove_element(RemoveElement::new("doomed").erase(true));
        one import_frames(Import::new(Input::text(format!(r#"{{"frame_id": "{FRAME}", "path": "README.md", "content": "Doomed."}}"#))));
        one confirm_frame(FRAME);
        one retract_frame(FRAME);
        one erase_frame(FRAME);
        several build_context(BuildContext::default().paths(vec![REFUSED.into()]));
        one erase_frame(&format!("{:.24}", annal::Hash::of(format!("- {REFUSED}:1-1\n  1: No.\n"))));
        one append_entries(AppendEntries::new("doomed").text(Role::User, "One").text(Role::Assistant, "Two"));
        one erase_entries("doomed", "0");
        one erase_session("doomed");
        several build_context(on("fork", Form::Text));
        one write_state(WriteState::new([StateWrite::put("kept", "1", IMPORT), StateWrite::put("doomed", "1", "")]));
        one write_state(WriteState::new([StateWrite::put("kept", "2", [IMPORT, TOOL].concat())]));
        one erase_namespace("doomed");
        several refused_call();
        one answer_newest_receipt();
        one erase_newest_receipt();
        one import_memories(Import::new(Input::text(OWNERS)));
        several erase_user("ada");
        several erase_project("doomed");
    }
}

/// For a step whose argument has to be looked up.
trait Steps {
    async fn erase_newest_receipt(&self) -> annal::Result<annal::Erased>;
    async fn answer_newest_receipt(&self) -> annal::Result<annal::Call>;
    async fn refused_call(&self) -> annal::Result<()>;
}

impl Steps for Engine {
    async fn erase_newest_receipt(&self) -> annal::Result<annal::Erased> {
        self.erase_receipt(&self.list_receipts(Default::default()).await?.receipts[0].receipt).await
    }

    async fn answer_newest_receipt(&self) -> annal::Result<annal::Call> {
        let receipt = self.list_receipts(Default::default()).await?.receipts.remove(0).receipt;
        self.record_call(annal::RecordCall::new(receipt, json(REPLY))).await
    }

    /// It is recorded, and then has too small a budget to be sent anywhere.
    async fn refused_call(&self) -> annal::Result<()> {
        let headers = [("x-annal-session", "call"), ("x-annal-budget", "1")];
        let body =
            format!(r#"{{"tools": "{}", "messages": [{}]}}"#, "end ".repeat(80), MESSAGES[1]);
        let incoming = annal::gateway::Incoming {
            provider: "gateway".into(),
            method: reqwest::Method::POST,
            route: "chat/completions".into(),
            query: Vec::new(),
            headers: headers
                .iter()
                .map(|it| (it.0.parse().unwrap(), it.1.parse().unwrap()))
                .collect(),
            body: body.into(),
            token: String::new(),
            body_room: Box::new(()),
        };
        let error = self.forward(incoming).await.err().unwrap().error;
        if error.code() == annal::ErrorCode::CannotFit { Ok(()) } else { Err(error) }
    }
}

const OWNERS: &str = r#"
    {"id": "city", "content": "Lives in Ghent.", "user_id": "ada"}
    {"id": "city", "content": "Lives in Lille.", "user_id": "bob"}
    {"id": "city", "content": "Lives in Oslo.", "user_id": "ada", "project_id": "doomed"}"#;
const IMPORT: &str = r#"
    {"id": "tone", "content": "Answer in plain words."}
    {"id": "refunds", "content": "Refunds need approval.", "tags": ["billing"], "related_to": ["db"]}
    {"id": "carrier", "content": "Parcels go by road.", "created_at": "2025-03-01"}"#;
const TOOL: &str =
    r#"{"name": "look", "description": "Reads a file", "input_schema": {"type": "object"}}"#;
const REPLY: &str = r#"{"object": "response", "usage": {"input_tokens": 2500}, "output": [
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"},
    {"type": "function_call", "call_id": "c2", "name": "look", "arguments": "{}"}]}"#;
const LESSON: &str = r#"{"memories": [{"text": "Où est ma commande", "entries": [1]}]}"#;
const FRAME: &str = "0190a000-0000-7000-8000-000000000001";
/// The file on which the model refuses its key.
const REFUSED: &str = "refused.txt";

impl Step {
    /// It runs under an idempotency key, so it can be repeated after an error.
    pub async fn run(&self, number: usize, engine: &Engine, workspace: &Path) -> annal::Result<()> {
        (self.run)(
            at(&engine.in_project(PROJECT), workspace).with_idempotency_key(number.to_string()),
        )
        .await
    }
}

/// Its answer depends only on the prompt, so a repeated call gets the same one.
struct Model;

impl Provider for Model {
    fn model(&self) -> &str {
        "fixed"
    }

    fn complete<'a>(&'a self, prompt: &'a Prompt) -> ProviderCall<'a> {
        Box::pin(async move {
            match prompt.path.as_str() {
                REFUSED => Err(ProviderError::new(FailureKind::Unauthorized, "the key is wrong")),
                _ if prompt.user().contains("Known memories:") => Ok(Completion::new(LESSON)),
                path => Ok(Completion::new(format!("A note on {path}."))),
            }
        })
    }
}

pub fn options() -> Options {
    let limits = ProviderLimits::default().max_concurrent(1);
    let options = Options::default().tokenizer(Words).provider("model", Model, limits);
    let config = "[providers.gateway]\nprovider_type = 'openai'\nendpoint = 'http://127.0.0.1:0'";
    let options = options.read_config(folder(&[("config.toml", config)])).unwrap();
    // Short, so that faults strike both commits that make a checkpoint and those that do not.
    options.writer(writer("docs")).max_tail(4)
}

pub fn workspace() -> TempDir {
    folder(&[("README.md", "# Shop\n"), ("src/orders.rs", "fn order() {}\n"), (REFUSED, "No.\n")])
}
