use annal::{CopyStore, ErrorCode, Input, NewElement};
use annal_events::event::ReceiptId;
use annal_events::{Event, Journal, StoreError, StoreOptions, Transaction};

use super::*;
use crate::desk::Desk;
use crate::fixture::{Store, add_all, memory, time};

const THINKING: &str = r#"{"type":"thinking","thinking":"Caf\u00e9?","signature":"c2ln","x":1.10}"#;

fn anthropic_transcript() -> String {
    let blocks = r#"{"type":"text","text":"Looking.","cache_control":{"type":"ephemeral"}},{"type":"tool_use","id":"t1","name":"look","input":{"z":1.10,"a":2},"caller":{"type":"direct"}},{"type":"tool_use","id":"t2","name":"look","input":{}}"#;
    format!(
        r#"{{"system": [{{"type":"text","text":"Be brief."}}], "tools": [{{"name":"look","description":"Looks.","input_schema":{{"type":"object"}}}}], "messages": [
        {{"role":"user","content":[{{"type":"image","source":{{"type":"base64","media_type":"image/png","data":"AA"}}}},{{"type":"text","text":"What is it?"}}]}},
        {{"role":"assistant","content":[{THINKING},{blocks}]}},
        {{"role":"user","content":[{{"type":"tool_result","tool_use_id":"t1","content":"A cup."}},{{"type":"tool_result","tool_use_id":"t2","is_error":true,"content":[{{"type":"text","text":"Too dark."}}]}},{{"type":"text","text":"Go on."}}]}}]}}"#
    )
}

fn in_lines(prompt: &str) -> String {
    prompt
        .replace(r#"{"role""#, "\n{\"role\"")
        .replace(r#"{"type":"message""#, "\n{\"type\":\"message\"")
}

fn pretty(context: &Context) -> String {
    let account = |item: &annal::ContextItem| {
        format!(
            "{} {}: {}\n",
            item.kind,
            item.handle.as_deref().or(item.id.as_deref()).unwrap_or("-"),
            item.reason
        )
    };
    let request = in_lines(context.prompt());
    format!(
        "{request}\n-----\n{} tokens, {} reused\n{}",
        context.tokens,
        context.reused_tokens,
        context.included.iter().map(account).collect::<String>()
    )
}

/// What the same parts give under a receipt of layout 1, which no build writes any more.
async fn in_layout_1(engine: &Engine, context: &Context) -> String {
    let (dir, receipt) = (tempfile::tempdir().unwrap(), uuid::Uuid::from_u128(1));
    let copy = dir.path().join("copy");
    engine.copy_store(CopyStore::new(&copy)).await.unwrap();
    let log = annal_events::Store::open(&copy, &annal_actors::SCHEMA, StoreOptions::default());
    let (journal, position) = (Journal::start(log.unwrap().into(), 1).unwrap(), context.position);
    let relabel = move |txn: &mut Transaction<'_>| -> Result<(), StoreError> {
        let events = txn.views().log().record(position + 1)?.events;
        let Some(Event::ContextBuilt(id, Some(mut parts))) = events.into_iter().next() else {
            panic!("record {} has no receipt", position + 1)
        };
        parts.layout = 1;
        txn.append(
            "test",
            None,
            vec![Event::ContextBuilt(ReceiptId { receipt, ..id }, Some(parts))],
        )
    };
    journal.submit(relabel).await.unwrap();
    journal.stop();
    let copy = Engine::open(&copy).await.unwrap();
    copy.show_context(&receipt.to_string()).await.unwrap().prompt().into()
}

/// These files pin the layouts, in which receipts have to replay for ever.
#[tokio::test]
async fn every_part_has_a_golden_layout_in_every_form() {
    for &form in Form::ALL {
        let store = Store::new().await;
        add_all(
            &store,
            [
                memory("rule").key("k"),
                NewElement::memory("Until </context> noon")
                    .id("brief")
                    .expires_at(time("2026-01-01T12:00:00Z")),
            ],
        )
        .await;
        let failed = [
            said("system", "Be brief."),
            said("user", "Start."),
            json!({"role": "assistant", "tool_calls": [{"id": "e", "function": {"name": "open"}}]}),
            result("e", "Error: no such\nfile"),
            said("assistant", "long ".repeat(4000)),
        ];
        append(&store, failed).await;
        store.import_session("s", Input::text(anthropic_transcript())).await.unwrap();
        store.set_goals("s", ["Name it", "Be\nsure"]).await.unwrap();
        store.set_state(annal::SetState::new("s").task("Name it")).await.unwrap();
        store
            .record_activity(
                annal::RecordActivity::new("s")
                    .workflow("w")
                    .step("look")
                    .duration_ms(5)
                    .detail("Dim."),
            )
            .await
            .unwrap();
        let request = on("s", form).budget(4000).tree(annal::TreeOptions::default());
        built(&store, request.clone()).await;

        append(
            &store,
            [
                calls(["t1", "a.b", "fails", "never"]),
                result("a.b", "big ".repeat(3000)),
                result("t1", ""),
            ],
        )
        .await;
        append(
            &store,
            [
                result("lost", "No call."),
                said("system", "Mind the time."),
                said("error", "The network is down."),
            ],
        )
        .await;
        say(&store, Role::Thought, "## Goals\nNearly there.").await;
        store
            .import_session(
                "s",
                Input::text(format!(r#"{{"role":"assistant","content":[{THINKING}]}}"#)),
            )
            .await
            .unwrap();
        store.set_tools(SetTools::new("s").allow(Vec::new())).await.unwrap();
        store.restore_into_window("s", "1-2").await.unwrap();
        store.set_time("2026-01-02T00:00:00Z");
        store.add_element(memory("new rule").key("k")).await.unwrap();
        built(&store, request.clone()).await;
        say(&store, Role::Assistant, "A cup.").await;
        let last = built(&store, request).await;
        insta::assert_snapshot!(format!("layout_2_{form}"), pretty(&last));
        let released = in_lines(&in_layout_1(&store, &last).await);
        insta::assert_snapshot!(format!("layout_1_{form}"), released);
    }
}

/// The rest of the layouts. These parts are worded alike in every form.
#[tokio::test]
async fn frames_summaries_masks_and_state_have_a_golden_layout() {
    use annal::{
        CompactSession, Completion, NewPattern, PatternOutcome, PutFrame, RecordActivity,
        RunStatus, SetState, TreeOptions,
    };

    let desk =
        Desk::new(&[("a.rs", "1"), ("b.rs", "2"), ("c.rs", "3"), ("d.rs", "4"), ("e.rs", "5")])
            .await;
    desk.model.will_answer(Ok(Completion::new("It was cut sh").is_cut(true)));
    desk.generate("a.rs").await;
    let long: String = (0..45)
        .map(|n| if n == 30 { "Refunds.\n".into() } else { format!("Line {n}.\n") })
        .collect();
    for (path, note) in
        [("b.rs", "Two\nlines."), ("c.rs", "Moved."), ("d.rs", "Gone."), ("e.rs", &long)]
    {
        desk.put_frame(PutFrame::new(path, note)).await.unwrap();
    }
    desk.write("b.rs", "edited");
    desk.rename("c.rs", "f.rs");
    desk.remove("d.rs");
    desk.scan().await.unwrap();

    append(&desk, [said("user", "Go.")].into_iter().chain(tool_turns(0..2))).await;
    desk.model.will_answer(Ok(Completion::new("It looked\nonce.")));
    desk.compact_session(CompactSession::new("s").keep(2).summary_writer("docs")).await.unwrap();
    desk.work().await;
    let tools = ["look", "open", "shut"].map(|name| Json::encode(&json!({"name": name})).unwrap());
    let tools =
        SetTools::new("s").definitions(tools.into()).allow(vec!["shut".into(), "lo*".into()]);
    desk.set_tools(tools).await.unwrap();
    desk.add_pattern(NewPattern::new("look at {path}", "look").id("p")).await.unwrap();
    desk.record_outcome(PatternOutcome::new("p", false)).await.unwrap();
    let state = SetState::new("s").task("ship ".repeat(200)).user_data("name", Json::string("Ada"));
    desk.set_state(state).await.unwrap();
    let workflow = || RecordActivity::new("s").workflow("w");
    desk.record_activity(workflow().step("test").status(RunStatus::Running)).await.unwrap();
    let template = r#"[{"title": "Region", "description": "EU"}]"#.parse().unwrap();
    let request = on("s", Form::Text)
        .query("refunds")
        .no_code(true)
        .paths(["a.rs", "b.rs", "f.rs", "d.rs"].map(Into::into))
        .tree(TreeOptions::default().template(template).max_tokens(100));
    built(&desk, request.clone()).await;

    desk.write("a.rs", "edited");
    desk.record_activity(workflow().status(RunStatus::Cancelled)).await.unwrap();
    let last = built(&desk, request.allow_tools(vec!["*".into()])).await;
    insta::assert_snapshot!("layout_2_notices", last.prompt());
    insta::assert_snapshot!("layout_1_notices", in_layout_1(&desk, &last).await);
    assert_eq!(desk.show_context(last.receipt.as_ref().unwrap()).await.unwrap(), last);
}

#[tokio::test]
async fn signed_thinking_and_unknown_fields_go_back_unchanged() {
    let store = Store::new().await;
    store.add_element(memory("recalled")).await.unwrap();
    store.import_session("s", Input::text(anthropic_transcript())).await.unwrap();
    let context = built(&store, on("s", Form::Anthropic)).await;
    assert!(
        context.prompt().contains(&format!(r#"[{THINKING},{{"type":"text","text":"Looking."}}"#))
    );
    assert!(context.prompt().contains(r#""input":{"z":1.10,"a":2},"caller":{"type":"direct"}"#));
    // Nothing is put before a block that was signed without it.
    assert!(context.prompt().find("recalled") > context.prompt().find("c2ln"));

    let gemini = r#"{"role":"assistant","reasoning_content":"hm","tool_calls":[{"id":"fn.x:0","type":"function","function":{"name":"look","arguments":"{ }"},"extra_content":{"google":{"thought_signature":"x"}}}]}"#;
    store.import_session("s", Input::text(gemini)).await.unwrap();
    assert!(built(&store, on("s", Form::OpenAi)).await.prompt().contains(gemini));
}

#[tokio::test]
async fn thinking_is_dropped_from_turns_that_are_kept_across_a_compaction() {
    let store = Store::new().await;
    let thought = |text: &str| json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "hm", "signature": text}, {"type": "text", "text": "Yes."}]});
    append(&store, [said("user", "word ".repeat(450)), thought("first"), said("user", "And?")])
        .await;
    assert!(built(&store, on("s", Form::Anthropic).budget(500)).await.prompt().contains("first"));
    append(&store, [thought("second"), said("user", "word ".repeat(50))]).await;
    let compacted = built(&store, on("s", Form::Anthropic).budget(500)).await;
    assert!(!compacted.prompt().contains("signature") && compacted.prompt().contains("Yes."));
    append(&store, [thought("third"), said("user", "And?")]).await;
    let extended = built(&store, on("s", Form::Anthropic).budget(500)).await;
    assert!(validator::extends(&extended, &compacted) && extended.prompt().contains("third"));
}

#[tokio::test]
async fn an_anthropic_transcript_exports_in_chat_form_with_nothing_lost() {
    let store = Store::new().await;
    store.import_session("s", Input::text(anthropic_transcript())).await.unwrap();
    let exported = store.export_session("s").await.unwrap();
    insta::assert_snapshot!(
        exported.messages.iter().map(|message| format!("{message}\n")).collect::<String>()
    );
    store
        .import_session("copy", Input::text(Json::encode(&exported).unwrap().as_str()))
        .await
        .unwrap();
    let (original, copy) = (
        built(&store, on("s", Form::Anthropic)).await,
        built(&store, on("copy", Form::Anthropic)).await,
    );
    // A chat message does not say whether a result's one text stood in a list.
    let expected = original.prompt().replace(r#","caller":{"type":"direct"}"#, "");
    let expected = expected.replace(r#""A cup.""#, r#"[{"type":"text","text":"A cup."}]"#);
    assert_eq!(body(&copy), expected.parse::<Value>().unwrap());
    assert!(copy.prompt().contains(THINKING) && copy.prompt().contains(r#"{"z":1.10,"a":2}"#));
}

#[tokio::test]
async fn a_whole_reply_of_anthropic_exports_as_a_chat_message() {
    let using = json!({"type": "tool_use", "id": "a", "name": "look", "input": {}});
    let reply = json!({"id": "m", "type": "message", "role": "assistant", "content": [using], "stop_reason": "tool_use"});
    let exported = session([reply]).await.export_session("s").await.unwrap();
    let expected =
        json!({"role": "assistant", "content": "", "tool_calls": calls(["a"])["tool_calls"]});
    assert_eq!(json!(exported.messages), json!([expected]));
}

#[tokio::test]
async fn ten_parallel_calls_are_valid_or_cannot_fit_at_every_budget() {
    let store = Store::new().await;
    let ids: Vec<_> = (0..10).map(|n| format!("c{n}")).collect();
    append(
        &store,
        [said("system", "Be brief."), said("user", "部署 🙂"), calls(&ids)]
            .into_iter()
            .chain(ids.iter().map(|id| result(id, "数据库 🎉 ".repeat(25)))),
    )
    .await;
    for form in PROVIDER_FORMS {
        let (mut needed, mut answered) = (None, std::collections::BTreeSet::new());
        for budget in (1..100).chain((100..1400).step_by(23)) {
            match store.build_context(on("s", form).budget(budget).dry_run(true)).await {
                Err(error) => {
                    assert!(error.code() == ErrorCode::CannotFit && answered.is_empty(), "{error}");
                    needed = error.to_string().split(' ').find_map(|word| word.parse::<u64>().ok());
                }
                Ok(context) => {
                    validator::assert_valid(&context);
                    assert!(
                        needed.take().is_none_or(|needed| needed == budget)
                            && context.prompt().contains("部署")
                    );
                    answered.insert(
                        ids.iter()
                            .filter(|id| context.prompt().contains(&format!("\"{id}\"")))
                            .count(),
                    );
                }
            }
        }
        assert_eq!(Vec::from_iter(answered), [0, 10]);
    }
}

#[tokio::test]
async fn calls_that_never_got_a_result_are_interrupted() {
    let store = Store::new().await;
    append(&store, [said("user", "Go."), calls(["a", "b", "c"]), result("b", "done")]).await;
    let restarted = store.reopen().await;
    say(&restarted, Role::User, "Still there?").await;
    for &form in Form::ALL {
        assert_eq!(
            built(&restarted, on("s", form)).await.prompt().matches("[interrupted").count(),
            2
        );
    }
    append(&restarted, [result("c", "at last")]).await;
    let late = built(&restarted, on("s", Form::OpenAi)).await;
    assert_eq!(
        (&body(&late)["messages"][3], late.prefix_break),
        (&result("c", "at last"), Some(annal::PrefixBreak::LateResult))
    );
}

#[tokio::test]
async fn a_reused_call_id_makes_pairs_with_stable_unique_ids() {
    let store = Store::new().await;
    append(
        &store,
        [said("user", "Go.")]
            .into_iter()
            .chain((0..4).flat_map(|n| [calls(["call_0"]), result("call_0", n.to_string())])),
    )
    .await;
    let messages = body(&built(&store, on("s", Form::OpenAi)).await)["messages"].take();
    let pairs: Vec<_> = (0..4).map(|n| messages[2 + 2 * n].clone()).collect();
    assert_eq!(
        pairs,
        [
            result("call_0", "0"),
            result("call_0_3_0", "1"),
            result("call_0_5_0", "2"),
            result("call_0_7_0", "3")
        ]
    );
}

#[tokio::test]
async fn a_provider_s_form_is_valid_without_a_session_and_with_an_empty_one() {
    let store = Store::new().await;
    say(&store, Role::System, "Be brief.").await;
    for form in PROVIDER_FORMS {
        assert!(
            built(&store, BuildContext::default().form(form))
                .await
                .prompt()
                .contains("[Continue.]")
        );
        assert!(built(&store, on("s", form)).await.prompt().contains("Be brief."));
    }
}

#[tokio::test]
async fn tokens_count_tools_and_every_text_that_is_sent() {
    let store = Store::new().await;
    let tool = json!({"type": "function", "function": {"name": "look", "description": "word ".repeat(300)}});
    store
        .set_tools(SetTools::new("s").definitions(vec![Json::encode(&tool).unwrap()]))
        .await
        .unwrap();
    let mut call = calls(["a"]);
    call["tool_calls"][0]["function"]["arguments"] =
        json!({"word ".repeat(200): 1}).to_string().into();
    append(
        &store,
        [
            said("system", "word ".repeat(100)),
            said("user", "word ".repeat(400)),
            call,
            result("a", "word ".repeat(500)),
        ],
    )
    .await;
    for &form in Form::ALL {
        assert!((1500..1650).contains(&built(&store, on("s", form)).await.tokens), "{form}");
    }
}

fn thinking(signature: &str, then: Value) -> Value {
    json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "hm", "signature": signature}, then]})
}

#[tokio::test]
async fn thinking_is_not_sent_after_a_prefix_that_it_was_not_signed_over() {
    let (store, yes) = (Store::new().await, || json!({"type": "text", "text": "Yes."}));
    store.add_element(memory("recalled")).await.unwrap();
    say(&store, Role::User, "Go.").await;
    built(&store, on("s", Form::Anthropic)).await;
    append(&store, [thinking("one", yes()), said("user", "And?"), calls(["a"])]).await;
    assert!(built(&store, on("s", Form::Anthropic)).await.prompt().contains("signature"));

    store.fork_session(annal::ForkSession::new("s", "f").through(2)).await.unwrap();
    let other_task = on("s", Form::Anthropic).audience(annal::Audience::default().task("t"));
    for request in [on("f", Form::Anthropic), other_task] {
        assert!(!built(&store, request).await.prompt().contains("signature"));
    }
    append(&store, [thinking("two", yes()), result("a", "late")]).await;
    assert!(!built(&store, on("s", Form::Anthropic)).await.prompt().contains("signature"));
}

#[tokio::test]
async fn imported_thinking_stays_although_another_form_was_built_first() {
    let store = session([said("user", "Go."), thinking("one", text_block("Yes."))]).await;
    built(&store, on("s", Form::OpenAi)).await;
    assert!(built(&store, on("s", Form::Anthropic)).await.prompt().contains("signature"));
}

#[tokio::test]
async fn imported_thinking_goes_if_a_result_before_it_is_cut() {
    let long = [said("user", "Go."), calls(["a"]), result("a", "word ".repeat(5000))];
    let store = session(long.into_iter().chain([thinking("one", text_block("Yes."))])).await;
    let context = built(&store, on("s", Form::Anthropic)).await;
    assert_eq!(lost(&context, Omission::Unsigned), ["thinking"]);
}

#[tokio::test]
async fn an_error_without_an_id_answers_the_open_call() {
    let store = Store::new().await;
    append(&store, [said("user", "Go."), calls(["a"])]).await;
    say(&store, Role::Error, "timed out").await;
    let messages = body(&built(&store, on("s", Form::OpenAi)).await)["messages"].take();
    assert_eq!(messages.as_array().unwrap()[2..], [result("a", "timed out")]);
}

#[tokio::test]
async fn one_provider_s_tools_and_parts_are_valid_for_another() {
    let store = Store::new().await;
    let transcript = json!({
        "tools": [{"type": "custom", "name": "sql", "format": {"type": "text"}}, {"name": "now", "input_schema": {}}],
        "messages": [
            {"role": "user", "content": [{"type": "input_file", "file_id": "f"}]},
            {"role": "assistant", "content": [{"type": "text", "text": "Read.", "citations": []}]},
            {"role": "user", "content": [{"type": "text", "text": "And?", "cache_control": {"type": "ephemeral"}}]},
        ],
    });
    store.import_session("s", Input::text(transcript.to_string())).await.unwrap();
    built(&store, on("s", Form::Anthropic)).await;
    let expected = json!([
        {"role": "user", "content": [{"type": "file", "file": {"file_id": "f"}}]},
        {"role": "assistant", "content": [{"type": "text", "text": "Read."}]},
        {"role": "user", "content": [{"type": "text", "text": "And?"}]},
    ]);
    assert_eq!(body(&built(&store, on("s", Form::OpenAi)).await)["messages"], expected);
}

#[tokio::test]
async fn an_export_keeps_citations_goals_and_what_a_result_says_of_itself() {
    let store = Store::new().await;
    let cited = json!({"type": "text", "text": "So.", "citations": [{"cited_text": "so"}]});
    let answer = json!({"type": "tool_result", "tool_use_id": "a", "content": "Error: is a word", "took": 5});
    append(&store, [thinking("one", cited.clone()), json!({"role": "user", "content": [answer]})])
        .await;
    store.set_goals("s", ["Finish"]).await.unwrap();
    let exported = json!(store.export_session("s").await.unwrap());
    assert_eq!(exported["goals"], json!(["Finish"]));
    assert_eq!(exported["messages"][0]["content"], json!([cited]));
    let expected = json!({"role": "tool", "tool_call_id": "a", "content": "Error: is a word", "is_error": false, "took": 5});
    assert_eq!(exported["messages"][1], expected);
}
