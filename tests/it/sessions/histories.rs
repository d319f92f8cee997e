//! Every step of whole histories: seeded random ones, and recorded ones.

use annal::{
    AppendEntries, Context, Engine, ErrorCode, Form, Json, NewElement, Options, PopEntries,
    PrefixBreak, RemoveElement, SetTools,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::validator::{assert_valid, extends};
use super::*;
use crate::fixture::*;

/// One line of builds, each checked against the one before.
#[derive(Default)]
struct Line {
    last: Option<Context>,
    builds: usize,
    refusals: usize,
}

impl Line {
    async fn step(&mut self, engine: &Engine, request: annal::BuildContext) -> Option<&Context> {
        let context = match engine.build_context(request).await {
            Err(error) if error.code() == ErrorCode::CannotFit => {
                self.refusals += 1;
                return None;
            }
            built => built.unwrap(),
        };
        assert_valid(&context);
        if let Some(last) = &self.last {
            assert_eq!(
                extends(&context, last),
                context.prefix_break.is_none(),
                "{:?}\n{}\n{}",
                context.prefix_break,
                last.prompt(),
                context.prompt()
            );
        }
        self.builds += 1;
        Some(self.last.insert(context))
    }
}

fn words() -> impl Strategy<Value = String> {
    prop_oneof![4 => "[a-z #\n<>/\"部署🙂]{0,30}", 1 => (1..400usize).prop_map(|count| "many words ".repeat(count)), 1 => Just("Error: no".into())]
}

fn message() -> impl Strategy<Value = Value> {
    let id = || {
        prop::sample::select(vec![
            "call_0".to_owned(),
            "a".into(),
            "b".into(),
            "".into(),
            "fn.x:1".into(),
            "l".repeat(50),
        ])
    };
    let arguments = prop::sample::select(vec![
        json!("{}"),
        json!("{broken"),
        json!(""),
        json!("[1]"),
        json!({"an": "object"}),
    ]);
    let call = (id(), "[a-z.][a-z. ]{0,4}", arguments).prop_map(|(id, name, arguments)| json!({"id": id, "function": {"name": name, "arguments": arguments}}));
    let thinking = || json!({"type": "thinking", "thinking": "hm", "signature": "s"});
    let image = || json!({"type": "image_url", "image_url": {"url": "data:image/png;base64,AA"}});
    prop_oneof![
        4 => (prop::sample::select(vec!["user", "user", "assistant", "system", "thought", "error", "tool"]), words()).prop_map(|(role, text)| said(role, text)),
        3 => (prop::option::of(words()), prop::collection::vec(call, 0..4)).prop_map(|(text, calls)| json!({"role": "assistant", "content": text, "tool_calls": calls})),
        4 => (id(), words()).prop_map(|(id, text)| result(id, text)),
        1 => (prop::sample::select(vec!["user", "tool", "assistant"]), words(), 0..3usize).prop_map(move |(role, text, count)| json!({"role": role, "content": ([json!({"type": "text", "text": text}), image()][..count])})),
        1 => (id(), words(), 1..4usize).prop_map(move |(id, text, count)| {
            json!({"role": "assistant", "content": ([thinking(), json!({"type": "text", "text": text, "cache_control": {}}), json!({"type": "tool_use", "id": id, "name": "n", "input": {}})][..count])})
        }),
        1 => (id(), id(), words(), any::<bool>()).prop_map(|(a, b, text, failed)| {
            json!({"role": "user", "content": [{"type": "text", "text": text}, {"type": "tool_result", "tool_use_id": a, "is_error": failed}, {"type": "tool_result", "tool_use_id": b, "content": text}]})
        }),
    ]
}

/// Something that happens beside the conversation. Most numbers stand for nothing.
async fn interfere(engine: &Engine, what: usize, step: usize) {
    match what {
        0 | 1 => drop(
            engine
                .add_element(
                    NewElement::memory(format!("fact {step}"))
                        .id(format!("m{step}"))
                        .key(format!("k{}", step % 3)),
                )
                .await
                .unwrap(),
        ),
        2 => {
            for id in listed(engine, Default::default()).await.iter().take(1) {
                engine
                    .remove_element(RemoveElement::new(id).erase(step.is_multiple_of(2)))
                    .await
                    .unwrap();
            }
        }
        3 => drop(engine.set_goals("s", vec![format!("goal {step}"); step % 3]).await.unwrap()),
        4 => drop(
            engine
                .set_tools(SetTools::new("s").definitions(vec![crate::fixture::json(&format!(
                    r#"{{"name":"t{}"}}"#,
                    step % 2
                ))]))
                .await
                .unwrap(),
        ),
        5 => drop(engine.restore_into_window("s", "0").await.unwrap()),
        6 => drop(engine.compact_session(annal::CompactSession::new("s").keep(2)).await.unwrap()),
        7 if step.is_multiple_of(3) => drop(engine.clear_session("s").await.unwrap()),
        8 => drop(engine.pop_entries(PopEntries::new("s")).await.unwrap()),
        9 => {
            let entries = engine.session_summary("s").await.unwrap().entries;
            engine.pop_entries(PopEntries::new("s").through(entries / 2)).await.unwrap();
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_history_gives_valid_requests_that_extend_each_other_and_replay(
        steps in prop::collection::vec((prop::collection::vec(message(), 1..4), 0..24usize), 1..16),
        budget in prop_oneof![20..400u64, 400..4000u64],
        goals_every in 0..6u64,
    ) {
        block_on(async {
            let (store, mut receipts) = (Store::with(Options::default().tokenizer(Words)).await, Vec::new());
            let mut lines: Vec<_> = Form::ALL.iter().map(|&form| (form, Line::default())).collect();
            for (step, (messages, what)) in steps.into_iter().enumerate() {
                append(&store, messages).await;
                interfere(&store, what, step).await;
                for (form, line) in &mut lines {
                    let request = on("s", *form).budget(budget).goals_every(goals_every);
                    if let Some(context) = line.step(&store, request.clone()).await {
                        let again = store.build_context(request.dry_run(true)).await.unwrap();
                        assert_eq!(again.prompt(), context.prompt());
                        receipts.push(context.clone());
                    }
                }
            }
            for context in receipts {
                let shown = store.show_context(context.receipt.as_ref().unwrap()).await.unwrap();
                assert!(shown.request == context.request || shown.prompt().contains("[erased]") && !shown.verified);
            }
            store.assert_sound().await;
        });
    }
}

/// Returns its builds, and those that it could not make.
async fn replay_run(engine: Engine, messages: Vec<Json>, budget: u64) -> [usize; 2] {
    let mut lines = PROVIDER_FORMS.map(|form| (form, Line::default()));
    for message in &messages {
        engine.append_entries(AppendEntries::new("s").message(message.clone())).await.unwrap();
        for (form, line) in &mut lines {
            let cause = line
                .step(&engine, on("s", *form).budget(budget))
                .await
                .and_then(|context| context.prefix_break);
            assert!(matches!(
                cause,
                None | Some(PrefixBreak::Compaction | PrefixBreak::LateResult)
            ));
        }
    }
    assert_eq!(engine.export_session("s").await.unwrap().messages, messages);
    [
        lines.iter().map(|(_, line)| line.builds).sum(),
        lines.iter().map(|(_, line)| line.refusals).sum(),
    ]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs recorded runs, as JSON Lines of objects with `messages`, at ANNAL_TEST_TRANSCRIPTS"]
async fn recorded_runs_are_valid_at_every_step() {
    #[derive(serde::Deserialize)]
    struct Run {
        messages: Vec<Json>,
    }
    let runs = std::fs::read_to_string(
        std::env::var("ANNAL_TEST_TRANSCRIPTS").expect("ANNAL_TEST_TRANSCRIPTS is not set"),
    )
    .unwrap();
    let (store, mut builds) = (Store::new().await, 0);
    // The runs take turns at the budgets, unless each is to be tried at all of them.
    let is_long = std::env::var("ANNAL_PROOF").is_ok_and(|setting| setting == "long");
    for (turn, budget) in [2000, 4000, 8000, 32_000].into_iter().enumerate() {
        let mut tasks = tokio::task::JoinSet::new();
        for (n, run) in runs.lines().enumerate().filter(|(n, _)| is_long || n % 4 == turn) {
            tasks.spawn(replay_run(
                store.in_project(format!("{budget}-{n}")),
                serde_json::from_str::<Run>(run).unwrap().messages,
                budget,
            ));
        }
        for [made, refused] in tasks.join_all().await {
            assert_eq!(refused, 0);
            builds += made;
        }
    }
    println!("{builds} valid requests from {} runs", runs.lines().count());
    assert!(builds > 0);
}
