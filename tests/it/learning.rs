//! Learning from sessions, with a model that the test scripts.

use annal::{
    AppendEntries, BuildContext, Completion, Element, Engine, ErrorCode, Form, LearnSession,
    Learned, ListElements, NewElement, RemoveElement, Role, Scope, Status,
};
use serde_json::{Value, json};

use crate::desk::{Desk, until};
use crate::fixture::{self, refused};
use crate::hooks::Shop;
use crate::providers::{calls, config, reply, server};

const SAID: &str = "From now on we keep invoices in PostgreSQL.";
pub const LESSON: &str = "Invoices are kept in PostgreSQL.";

pub fn lesson(entry: u64) -> String {
    json!({"memories": [{"text": LESSON, "kind": "decision", "entries": [entry]}]}).to_string()
}

async fn say(engine: &Engine, role: Role, text: &str) {
    engine.append_entries(AppendEntries::new("s").text(role, text)).await.unwrap();
}

async fn learn(desk: &Desk, engine: &Engine, reply: impl ToString) -> Learned {
    desk.model.will_answer(Ok(Completion::new(reply.to_string())));
    engine.learn_session(LearnSession::new("s")).await.unwrap()
}

async fn memories(engine: &Engine) -> Vec<Element> {
    engine.list_elements(ListElements::default()).await.unwrap().elements
}

fn shown(desk: &Desk) -> String {
    desk.model.prompts().pop().unwrap().user()
}

#[tokio::test]
async fn a_lesson_cites_its_entries_is_modest_and_is_learned_once() {
    let desk = Desk::new(&[]).await;
    say(&desk, Role::User, "Good morning").await;
    say(&desk, Role::User, SAID).await;
    let proposal = json!({
        "text": LESSON, "kind": "decision", "entries": [1], "scope": "global", "tags": ["pinned"], "confidence": 1,
    });
    let fenced = format!("```json\n{}\n```", json!({"memories": [proposal]}));
    assert_eq!(learn(&desk, &desk, fenced).await.entries, 2);

    let [memory] = &memories(&desk).await[..] else { panic!() };
    assert_eq!(json!(memory.learned_from), json!({"session": "s", "entries": [1]}));
    assert_eq!((memory.scope, memory.confidence), (Some(Scope::Project), Some(0.6)));
    assert!(memory.tags.is_empty() && memory.kind.as_deref() == Some("decision"));
    let context = desk.build_context(BuildContext::default().query("invoices")).await.unwrap();
    assert!(json!(context).to_string().contains("learned"), "{context:?}");

    assert_eq!(desk.learn_session(LearnSession::new("s")).await.unwrap(), Learned::default());
    assert_eq!(desk.model.calls().len(), 1);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn it_is_shown_similar_memories_and_supersedes_one_unless_that_is_pinned() {
    for (tags, superseded) in [(vec![], 1), (vec!["pinned".to_owned()], 0)] {
        let desk = Desk::new(&[]).await;
        let mut old = NewElement::memory("Invoices are stored by SQLite.").id("old");
        old.tags = tags;
        fixture::add_all(&desk, [old, NewElement::memory("The logo is teal.")]).await;
        say(&desk, Role::User, SAID).await;
        let reply = json!({"memories": [{"text": LESSON, "entries": [0], "supersedes": "M1"}]});
        let learned = learn(&desk, &desk, reply).await;
        assert!(shown(&desk).contains("M1: Invoices are stored by SQLite.\n\nConversation"));
        assert_eq!((learned.created.len(), learned.superseded.len()), (1, superseded));
        let status = desk.element_history("old").await.unwrap().status;
        assert_eq!(status == Status::Superseded, superseded == 1);
    }
}

#[tokio::test]
async fn what_the_entries_do_not_say_or_the_store_knows_or_has_forgotten_is_not_stored() {
    let desk = Desk::new(&[]).await;
    say(&desk, Role::User, SAID).await;
    let invented = json!({"memories": [{"text": "Deploys happen on Fridays.", "entries": [0]}]});
    assert_eq!(learn(&desk, &desk, invented).await.created, []);

    say(&desk, Role::User, SAID).await;
    let id = learn(&desk, &desk, lesson(1)).await.created.remove(0).id;
    say(&desk, Role::User, SAID).await;
    assert_eq!(learn(&desk, &desk, lesson(2)).await.created, []);
    desk.remove_element(RemoveElement::new(id)).await.unwrap();
    say(&desk, Role::User, SAID).await;
    assert_eq!(learn(&desk, &desk, lesson(3)).await.created, []);
}

#[tokio::test]
async fn a_malformed_reply_stores_nothing_and_the_entries_are_learned_from_later() {
    let good = json!({"text": LESSON, "entries": [0]});
    for bad in [
        "Invoices are kept in PostgreSQL.".to_owned(),
        lesson(0)[..40].to_owned(),
        json!({"memories": [good, {"text": "No entries"}]}).to_string(),
        json!({"memories": [good, {"text": LESSON, "entries": [7]}]}).to_string(),
        json!({"memories": [{"text": LESSON, "entries": [0], "supersedes": "M9"}]}).to_string(),
    ] {
        let desk = Desk::new(&[]).await;
        say(&desk, Role::User, SAID).await;
        (0..2).for_each(|_| desk.model.will_answer(Ok(Completion::new(&bad))));
        let outcome = desk.learn_session(LearnSession::new("s")).await;
        refused(outcome, ErrorCode::ProviderFailed, "nothing was learned");
        assert_eq!(memories(&desk).await, []);
        assert_eq!(learn(&desk, &desk, lesson(0)).await.created.len(), 1, "{bad}");
    }
}

#[tokio::test]
async fn tools_output_is_not_shown_to_the_writer() {
    let desk = Desk::new(&[]).await;
    let messages = [
        json!({"role": "system", "content": "HIDDEN"}),
        json!({"role": "user", "content": "Read the page"}),
        json!({"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": {"name": "get", "arguments": "{\"HIDDEN\": 1}"}}]}),
        json!({"role": "tool", "tool_call_id": "c", "content": format!("HIDDEN {SAID}")}),
    ];
    let messages = messages.map(|it| fixture::json(&it.to_string())).into();
    desk.append_entries(AppendEntries::new("s").messages(messages)).await.unwrap();
    assert_eq!(learn(&desk, &desk, lesson(3)).await.created, []);
    assert!(!shown(&desk).contains("HIDDEN"), "{}", shown(&desk));
}

/// The model would gladly learn each memory again, in new words.
#[tokio::test]
async fn feeding_a_context_back_a_hundred_times_adds_nothing() {
    let desk = Desk::new(&[]).await;
    say(&desk, Role::User, SAID).await;
    learn(&desk, &desk, lesson(0)).await;
    let before = memories(&desk).await;
    for round in 1..=100 {
        let form = [Form::Text, Form::OpenAi, Form::Anthropic][round % 3];
        let request = BuildContext::default().query("invoices").form(form);
        let context = json!(desk.build_context(request).await.unwrap());
        let text = context["request"].as_str().map_or(context["request"].to_string(), String::from);
        assert!(text.contains(LESSON), "{context}");
        say(&desk, [Role::User, Role::Assistant][round % 2], &format!("Recall:\n{text}")).await;
        let text = format!("PostgreSQL keeps the invoices (note {round}).");
        learn(&desk, &desk, json!({"memories": [{"text": text, "entries": [round]}]})).await;
    }
    assert_eq!(memories(&desk).await, before);
}

#[tokio::test]
async fn a_lesson_is_erased_with_its_source() {
    for whole in [false, true] {
        let desk = Desk::new(&[]).await;
        say(&desk, Role::User, "Good morning").await;
        say(&desk, Role::User, SAID).await;
        let id = learn(&desk, &desk, lesson(1)).await.created.remove(0).id;
        desk.erase_entries("s", "0").await.unwrap();
        assert_eq!(memories(&desk).await.len(), 1);
        let erased =
            if whole { desk.erase_session("s").await } else { desk.erase_entries("s", "1").await };
        erased.unwrap();
        assert_eq!(memories(&desk).await, []);
        assert!(!format!("{:?}", desk.element_history(&id).await).contains("PostgreSQL"));
        desk.store.assert_sound().await;
    }
}

#[tokio::test]
async fn a_lesson_that_someone_vouches_for_is_theirs_and_outlives_its_source() {
    let desk = Desk::new(&[]).await;
    say(&desk, Role::User, SAID).await;
    let id = learn(&desk, &desk, lesson(0)).await.created.remove(0).id;
    let echo = desk.add_element(NewElement::memory(LESSON)).await.unwrap();
    assert!(echo.learned_from.is_some());
    desk.update_element(annal::UpdateElement::new(id).confidence(1.0)).await.unwrap();
    desk.erase_session("s").await.unwrap();
    assert_eq!(memories(&desk).await[0].learned_from, None);
}

#[tokio::test]
async fn unasked_neither_an_old_transcript_nor_a_failed_lesson_costs_a_call() {
    let desk = Desk::new(&[]).await;
    fixture::write_file(&desk.store.dir, "config.toml", "[learning]\nafter_idle = '1 hour'");
    let old = json!([{"role": "user", "content": SAID, "timestamp": "2025-01-01T00:00:00Z"}]);
    desk.import_session("old", annal::Input::text(old.to_string())).await.unwrap();
    say(&desk, Role::User, SAID).await;
    desk.store.set_time("2026-01-02T00:00:00Z");
    assert!(desk.learn_idle_sessions().await.is_err());
    let calls = desk.model.calls().len();
    desk.add_element(NewElement::memory("Invoices are numbered.")).await.unwrap();
    let _ = desk.learn_idle_sessions().await;
    assert_eq!((calls, desk.model.calls().len()), (2, 2));
}

#[tokio::test]
async fn a_source_that_is_erased_during_the_call_leaves_no_lesson() {
    let desk = Desk::new(&[]).await;
    say(&desk, Role::User, SAID).await;
    desk.model.will_answer(Ok(Completion::new(lesson(0))));
    desk.model.hold(true);
    let erase = async {
        desk.model.until_called(1).await;
        desk.erase_entries("s", "0").await.unwrap();
        desk.model.hold(false);
    };
    let _ = tokio::join!(desk.learn_session(LearnSession::new("s")), erase);
    assert_eq!(memories(&desk).await, []);
}

#[tokio::test]
async fn a_user_s_lesson_is_that_user_s_alone() {
    let desk = Desk::new(&[]).await;
    let (ada, bob) = (desk.for_user("ada"), desk.for_user("bob"));
    bob.add_element(NewElement::memory("Bob's invoices are late.")).await.unwrap();
    say(&ada, Role::User, SAID).await;
    learn(&desk, &ada, lesson(0)).await;
    assert!(!shown(&desk).contains("Bob"));
    assert_eq!(memories(&ada).await[0].user_id.as_deref(), Some("ada"));
    assert!(memories(&bob).await.iter().all(|it| it.learned_from.is_none()));
    desk.erase_user("ada").await.unwrap();
    assert!(memories(&desk).await.iter().all(|it| it.learned_from.is_none()));
}

#[tokio::test]
async fn with_the_setting_a_hook_s_session_is_learned_from_when_it_ends() {
    let (shop, model) = (Shop::new(), server([reply("openai", &lesson(0), None)]).await);
    let writer = config("openai", &model.uri(), "");
    shop.0.write("store/config.toml", &writer);
    shop.0.check_out("shop", "billing");
    shop.prompt("1", SAID);
    let refusal = shop.0.command_in("shop", "session learn --idle").output().unwrap();
    assert!(String::from_utf8(refusal.stderr).unwrap().contains("after_idle"));

    shop.0.write("store/config.toml", format!("{writer}[learning]\nafter_idle = '1 hour'\n"));
    assert_eq!(shop.json("session learn --idle")["entries"], 0);
    assert_eq!(calls(&model).await, 0);
    shop.event("1", "SessionEnd", json!({}));
    let learned = || shop.json("memory list --learned-from claude-code-1")["memories"][0].clone();
    until(async || learned() != Value::Null).await;
    assert_eq!(learned()["branch"], "billing");
    assert!(shop.start("2", "startup").contains(LESSON));
}
