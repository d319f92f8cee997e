use annal::ErrorCode::*;
use annal::{
    BuildContext, CompactSession, Completion, Engine, ForkSession, Form, ItemKind, JobState,
    LogFilter, NewElement, PackRequest, PrefixBreak, PutFrame, Rebuild, RemoveElement, Status,
    UpdateElement,
};

use crate::desk::{Desk, contents, until};
use crate::fixture::*;
use crate::sessions::{append, built, calls, on, result, said, tool_turns};

/// The log has no trace of it, and the live views are what a replay gives.
async fn assert_no_marker(engine: &Engine) {
    let mut records = engine.subscribe(LogFilter::default()).unwrap();
    while let Some(record) = records.next_committed().await.unwrap() {
        assert!(!format!("{record:?}").contains("marker"), "{record:?}");
    }
    assert_sound(engine).await;
}

#[tokio::test]
async fn an_erased_memory_leaves_a_log_that_verifies_and_replays() {
    let store = Store::new().await;
    let secret = || NewElement::memory("marker one").id("marker-id").key("k");
    store.add_element(memory("older").key("k")).await.unwrap();
    store.with_idempotency_key("first").add_element(secret()).await.unwrap();
    store.update_element(UpdateElement::new("marker-id").content("marker two")).await.unwrap();
    store.remove_element(RemoveElement::new("marker-id")).await.unwrap();
    store.remove_element(RemoveElement::new("marker-id").erase(true)).await.unwrap();

    assert_no_marker(&store).await;
    assert_eq!(store.verify(None).await.unwrap().erased, 3);
    store.assert_sound().await;
    store.rebuild(Rebuild::default()).await.unwrap();
    refused(store.element_history("marker-id").await, NotFound, "not found");
    refused(store.with_idempotency_key("first").add_element(secret()).await, Erased, "erased");
    assert_eq!(store.get_element("older").await.unwrap().status, Status::Superseded);
    assert!(packed(&store, PackRequest::default()).await.is_empty());
}

#[tokio::test]
async fn a_receipt_that_served_an_erased_memory_shows_a_gap_and_is_unverified() {
    let store = Store::new().await;
    store.add_element(memory("kept")).await.unwrap();
    let before = store.build_context(BuildContext::default()).await.unwrap();
    store.add_element(memory("doomed")).await.unwrap();
    let affected = store.in_project("p").build_context(BuildContext::default()).await.unwrap();
    store.remove_element(RemoveElement::new("doomed").erase(true)).await.unwrap();

    assert_eq!(store.show_context(before.receipt.as_ref().unwrap()).await.unwrap(), before);
    let shown = store.in_project("p").show_context(&affected.receipt.unwrap()).await.unwrap();
    assert_eq!(shown.prompt(), "## Memories\n- [erased]\n- [kept, 2026-01-01] kept\n");
    assert_eq!(
        (shown.verified, shown.hash, shown.included[0].kind),
        (false, None, ItemKind::Erased)
    );
    store.assert_sound().await;
}

#[tokio::test]
async fn a_repeated_erasure_does_not_go_on_to_a_shared_element_of_that_id() {
    let store = Store::new().await;
    add_all(&store, [memory("m"), memory("m").project_id("p")]).await;
    let erase = || RemoveElement::new("m").erase(true);
    store.in_project("p").remove_element(erase()).await.unwrap();
    refused(store.in_project("p").remove_element(erase()).await, NotFound, "in this project");
    assert_eq!(store.get_element("m").await.unwrap().project_id, None);
}

/// The receipt has a gap where the marker was, and says that it is unverified.
async fn assert_gap(engine: &Engine, served: &annal::Context) {
    let shown = engine.show_context(served.receipt.as_ref().unwrap()).await.unwrap();
    assert!(
        served.prompt().contains("marker") && !format!("{shown:?}").contains("marker"),
        "{shown:?}"
    );
    assert!(shown.prompt().contains("[erased]") && !shown.verified && shown.hash.is_none());
}

#[tokio::test]
async fn a_frame_goes_with_the_folders_frames_that_were_made_from_it() {
    let desk = Desk::new(&[("a/b/one.txt", "1"), ("c/two.txt", "2")]).await;
    for text in ["marker in one", "marker in b", "marker in a"] {
        desk.model.will_answer(Ok(Completion::new(text)));
    }
    desk.generate("a").await;
    desk.generate("c").await;
    let served = desk.build_context(BuildContext::default().query("marker")).await.unwrap();
    let erased = desk.erase_frame(&desk.frames("a/b/one.txt").await[0].frame_id).await.unwrap();
    assert_eq!((erased.payloads, erased.receipts), (4, 1));

    let shown = desk.show_context(&served.receipt.unwrap()).await.unwrap();
    assert_eq!((shown.prompt().matches("[erased]").count(), shown.verified), (3, false));
    let found = desk.build_context(BuildContext::default().query("marker")).await.unwrap();
    assert!(found.included.is_empty() && desk.frames("a").await.is_empty());
    assert_eq!(desk.frames("c").await.len(), 1);
    assert_eq!(desk.jobs().await.iter().filter(|job| job.frame_id.is_some()).count(), 2);
    assert_eq!(desk.generate("a").await.calls, 3);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn erasing_any_frame_of_a_history_leaves_the_newest_of_the_rest_to_be_found() {
    for doomed in 0..3 {
        let (desk, mut texts) =
            (Desk::new(&[("f.txt", "1")]).await, vec!["note one", "note two", "note three"]);
        texts[doomed] = "note marker";
        let mut frames = Vec::new();
        for text in &texts {
            frames.push(
                desk.with_idempotency_key(*text)
                    .put_frame(PutFrame::new("f.txt", *text))
                    .await
                    .unwrap(),
            );
        }
        let search =
            async || desk.build_context(BuildContext::default().query("note")).await.unwrap();
        search().await;
        refused(
            desk.store.in_project("q").erase_frame(&frames[doomed].frame_id).await,
            NotFound,
            "frame",
        );
        desk.erase_frame(&frames[doomed].frame_id).await.unwrap();
        texts.remove(doomed);
        assert_eq!(
            search().await.prompt(),
            format!("## Notes on files\n- f.txt\n  {}\n", texts[1])
        );
        assert_eq!(contents(&desk.frames("f.txt").await), [texts[1], texts[0]]);
        assert_no_marker(&desk.store).await;
    }
}

#[tokio::test]
async fn what_is_being_made_from_an_erased_text_is_discarded() {
    for is_frame in [true, false] {
        let desk = Desk::new(&[("a/one.txt", "1")]).await;
        let frame = desk.generate("a/one.txt").await.frame_id.unwrap();
        append(&desk, [said("user", "marker")].into_iter().chain(tool_turns(0..2))).await;
        match is_frame {
            true => drop(desk.enqueue("a").await),
            false => drop(
                desk.compact_session(CompactSession::new("s").keep(2).summary_writer("docs"))
                    .await
                    .unwrap(),
            ),
        }
        desk.model.will_answer(Ok(Completion::new("made from the marker")));
        desk.model.hold(true);
        tokio::join!(desk.work(), async {
            desk.model.until_called(2).await;
            desk.erase_frame(&frame).await.unwrap();
            desk.erase_entries("s", "0").await.unwrap();
            desk.model.hold(false);
        });
        let ending = if is_frame { JobState::Failed } else { JobState::Done };
        until(async || desk.jobs().await[1].state == ending).await;
        assert_no_marker(&desk.store).await;
    }
}

#[tokio::test]
async fn an_entry_goes_from_every_fork_with_its_summaries_and_sessions_go_on() {
    let desk = Desk::new(&[]).await;
    append(&desk, [said("user", "Go.")]).await;
    let before = built(&desk, on("s", Form::OpenAi)).await;
    append(&desk, [calls(["a", "b"])]).await;
    let keyed = desk.with_idempotency_key("k");
    append(&keyed, [result("a", "marker"), result("b", "harmless")]).await;
    append(&desk, tool_turns(0..2)).await;
    desk.fork_session(ForkSession::new("s", "f")).await.unwrap();
    let served = built(&desk, on("s", Form::OpenAi)).await;
    desk.model.will_answer(Ok(Completion::new("It found a marker.")));
    desk.compact_session(CompactSession::new("f").keep(2).summary_writer("docs")).await.unwrap();
    desk.work().await;
    let summarised = built(&desk, on("f", Form::Anthropic)).await;

    let erased = desk.erase_entries("f", "2").await.unwrap();
    // The entry, its keyed request, the summary and two hashes.
    assert_eq!((erased.payloads, erased.receipts), (5, 2));
    assert_no_marker(&desk.store).await;
    assert_gap(&desk, &served).await;
    assert_gap(&desk, &summarised).await;
    assert_eq!(desk.show_context(before.receipt.as_ref().unwrap()).await.unwrap(), before);
    let next = built(&desk, on("s", Form::OpenAi)).await;
    assert!(
        next.prompt().contains("harmless") && next.prefix_break == Some(PrefixBreak::Forgotten)
    );
    assert!(!built(&desk, on("f", Form::Anthropic)).await.prompt().contains("Summary"));
    assert_eq!(desk.erase_entries("s", "2").await.unwrap().payloads, 0);
    desk.erase_entries("s", "1").await.unwrap();
    for &form in Form::ALL {
        built(&desk, on("s", form)).await;
    }
}

#[tokio::test]
async fn a_session_goes_whole_and_its_fork_keeps_what_is_its_own() {
    let (store, id) = (Store::new().await, "marker-chat");
    let transcript = r#"{"system": "marker prompt", "tools": [{"name": "marker_a"}, {"name": "marker_b"}],
        "goals": ["marker goal"], "messages": [{"role": "user", "content": "marker text"}]}"#;
    store
        .with_idempotency_key("k")
        .import_session(id, annal::Input::text(transcript))
        .await
        .unwrap();
    store.set_goals(id, ["marker goal two"]).await.unwrap();
    store.fork_session(ForkSession::new(id, "s")).await.unwrap();
    append(&store, [said("user", "own")]).await;
    let (plain, forked) =
        (built(&store, on(id, Form::Text)).await, built(&store, on("s", Form::OpenAi)).await);
    store.set_tools(annal::SetTools::new(id).allow(vec!["marker_a".into()])).await.unwrap();
    store.set_state(annal::SetState::new(id).task("marker task")).await.unwrap();
    store
        .record_activity(annal::RecordActivity::new(id).workflow("marker flow").step("one"))
        .await
        .unwrap();
    store.add_pattern(annal::NewPattern::new("marker *", "marker_a").session(id)).await.unwrap();
    let worded =
        built(&store, on(id, Form::Anthropic).query("marker query").tree(Default::default())).await;

    store.fork_session(ForkSession::new(id, "heir")).await.unwrap();
    let inherited = built(&store, on("heir", Form::Anthropic)).await;

    refused(store.in_project("p").erase_session(id).await, NotFound, "session");
    assert_eq!(store.erase_session(id).await.unwrap().receipts, 4);
    assert_no_marker(&store).await;
    for served in [plain, forked, worded, inherited] {
        assert_gap(&store, &served).await;
    }
    refused(store.export_session(id).await, NotFound, "session");
    assert_eq!(store.list_receipts(Default::default()).await.unwrap().receipts.len(), 4);
    for &form in Form::ALL {
        assert!(built(&store, on("s", form)).await.prompt().contains("own"));
    }
    let again = annal::AppendEntries::new(id).text(annal::Role::User, "anew");
    assert_eq!(store.append_entries(again).await.unwrap().entries, 1);
    store.assert_sound().await;
}

#[tokio::test]
async fn an_imported_folder_s_frame_goes_with_a_frame_below_it() {
    let desk = Desk::new(&[("a/one.txt", "1"), ("b/two.txt", "2")]).await;
    desk.generate(".").await;
    let frames = desk.list_frames(Default::default()).await.unwrap().frames;
    let (copy, file) = (desk.in_project("q"), annal::Json::encode(&frames).unwrap());
    copy.scan().await.unwrap();
    copy.import_frames(annal::Import::new(annal::Input::text(file.as_str()))).await.unwrap();
    copy.erase_frame(&desk.frames("a/one.txt").await[0].frame_id).await.unwrap();
    let left = copy.list_frames(Default::default()).await.unwrap().frames;
    assert_eq!(left.iter().map(|frame| &frame.path).collect::<Vec<_>>(), ["b/two.txt", "b"]);
    assert_eq!(desk.list_frames(Default::default()).await.unwrap().frames, frames);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_fork_s_own_receipts_outlive_its_parent_and_those_of_an_erased_memory_can_be_found() {
    let store = Store::new().await;
    let (engine, tree) = (store.in_project("p"), annal::TreeOptions::default);
    engine.add_element(memory("m")).await.unwrap();
    append(&engine, [said("user", "Go.")]).await;
    built(&engine, on("s", Form::Text).tree(tree())).await;
    engine.fork_session(ForkSession::new("s", "f")).await.unwrap();
    engine.clear_session("f").await.unwrap();
    let own = built(&engine, on("f", Form::Text).tree(tree())).await;
    engine.erase_session("s").await.unwrap();
    assert_eq!(engine.show_context(own.receipt.as_ref().unwrap()).await.unwrap(), own);

    engine.remove_element(RemoveElement::new("m").erase(true)).await.unwrap();
    let served = engine.list_receipts(annal::ListReceipts::default().served("1.0")).await.unwrap();
    assert_eq!(Some(&served.receipts[0].receipt), own.receipt.as_ref());
}

#[tokio::test]
async fn a_fork_s_receipts_lose_only_the_lines_that_were_its_parent_s() {
    use annal::{
        NewPattern, PatternOutcome, RecordActivity, RunStatus, SetState, SetTools, TreeOptions,
    };

    let (store, id) = (Store::new().await, "marker-chat");
    let tools = vec![json(r#"{"name": "marker_a"}"#), json(r#"{"name": "marker_b"}"#)];
    store
        .set_tools(SetTools::new(id).definitions(tools).allow(vec!["marker_b".into()]))
        .await
        .unwrap();
    store.set_state(SetState::new(id).task("marker ".repeat(280))).await.unwrap();
    store.add_pattern(NewPattern::new("marker *", "look").id("p").session(id)).await.unwrap();
    store.record_outcome(PatternOutcome::new("p", false)).await.unwrap();
    let step = RecordActivity::new(id).workflow("w").step("marker").status(RunStatus::Running);
    store.record_activity(step).await.unwrap();
    let tree = TreeOptions::default().max_tokens(200);
    let template = json(r#"[{"title": "marker", "description": "marker"}]"#);
    let parents = built(&store, on(id, Form::Text).tree(tree.clone().template(template))).await;

    store.fork_session(ForkSession::new(id, "s")).await.unwrap();
    append(&store, [said("user", "Mine.")]).await;
    store.record_activity(RecordActivity::new("s").workflow("w")).await.unwrap();
    let forked = built(&store, on("s", Form::Text).query("mine").tree(tree.clone())).await;
    assert!(forked.prompt().starts_with(parents.prompt()));
    for line in [
        "marker…",
        "- marker: marker",
        "Pattern",
        "step marker: (no longer current)",
        "these: marker_b",
    ] {
        assert!(forked.prompt().contains(line), "{line} in {}", forked.prompt());
    }
    assert_eq!(store.show_context(forked.receipt.as_ref().unwrap()).await.unwrap(), forked);

    store.erase_session(id).await.unwrap();
    assert_no_marker(&store).await;
    assert_gap(&store, &parents).await;
    assert_gap(&store, &forked).await;
    let shown = store.show_context(forked.receipt.as_ref().unwrap()).await.unwrap();
    assert!(shown.prompt().contains("Mine.") && shown.prompt().contains("- Session: s\n"));
    let next = built(&store, on("s", Form::Text).tree(tree)).await;
    assert!(
        next.verified && next.prompt().contains("Mine.") && !next.prompt().contains("[erased]")
    );
    assert_eq!(next.prefix_break, Some(PrefixBreak::Forgotten));
}
