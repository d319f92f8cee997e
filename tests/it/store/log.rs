use std::collections::BTreeSet;

use annal::ErrorCode::*;
use annal::{
    BuildContext, Caller, CompactSession, CopyStore, ExportLog, FailureKind, ForkSession,
    GenerateFrames, ImportLog, Input, NewLink, NewPattern, NewTool, PatternOutcome, PopEntries,
    Purge, PutFrame, RecordActivity, SetState, SetTools, UpdateElement, UpdatePattern, WorkQueue,
};

use super::*;
use crate::desk::Desk;
use crate::proofs::workload;

/// The positions that a filter lets through, which are the same read from either end.
async fn positions(engine: &Engine, filter: LogFilter) -> Vec<u64> {
    let forwards = records(engine, filter.clone()).await;
    let (mut backwards, mut filter) = (Vec::new(), filter);
    loop {
        let page = engine.log_page(filter.clone(), 2).await.unwrap();
        backwards.extend(page.records);
        let Some(to) = page.next_to else { break };
        filter.to = Some(to);
    }
    backwards.reverse();
    assert_eq!(forwards, backwards);
    forwards.iter().map(|record| record.position).collect()
}

fn all() -> LogFilter {
    LogFilter::default()
}

/// A log with every kind of event.
pub(super) async fn eventful() -> Desk {
    let desk = Desk::new(&[("a.rs", "fn a() {}"), ("b.rs", "fn b() {}")]).await;
    add_all(&desk, [memory("old").key("k"), memory("new").key("k"), memory("doomed")]).await;
    desk.with_idempotency_key("k")
        .update_element(UpdateElement::new("new").content("newer"))
        .await
        .unwrap();
    desk.add_element(element(annal::ElementType::Skill, "deploy")).await.unwrap();
    desk.link(NewLink::new("new", "uses", "deploy")).await.unwrap();
    desk.unlink("new", "uses", "deploy").await.unwrap();
    desk.remove_element(RemoveElement::new("deploy")).await.unwrap();

    desk.model.will_fail(FailureKind::Unauthorized);
    desk.generate_frames(GenerateFrames::default().writer("docs")).await.unwrap_err();
    desk.retry_jobs(None).await.unwrap();
    desk.work_queue(WorkQueue::default()).await.unwrap();
    desk.generate_frames(GenerateFrames::default().writer("outline").background(true))
        .await
        .unwrap();
    desk.cancel_jobs(None).await.unwrap();
    let note = desk.put_frame(PutFrame::new("a.rs", "Keep it short.")).await.unwrap();

    desk.register_tool(NewTool::new("git_log")).await.unwrap();
    desk.add_pattern(NewPattern::new("show {n} commits", "git_log").id("log")).await.unwrap();
    desk.update_pattern(UpdatePattern::new("log").trigger("list {n} commits")).await.unwrap();
    desk.record_outcome(PatternOutcome::new("log", true)).await.unwrap();
    desk.remove_pattern("log").await.unwrap();
    desk.remove_tool("git_log").await.unwrap();

    for (role, text) in [
        (Role::User, "Hi"),
        (Role::Assistant, "Hello"),
        (Role::User, "Ship it"),
        (Role::Assistant, "Done"),
    ] {
        desk.append_entries(AppendEntries::new("chat").text(role, text)).await.unwrap();
    }
    desk.set_goals("chat", ["Ship"]).await.unwrap();
    let mut tools = SetTools::new("chat");
    tools.definitions = Some(vec![json(r#"{"name": "look", "input_schema": {"type": "object"}}"#)]);
    tools.allow = Some(vec!["lo*".into()]);
    desk.set_tools(tools).await.unwrap();
    desk.set_state(SetState::new("chat").task("Release")).await.unwrap();
    desk.record_activity(RecordActivity::new("chat").tool("look")).await.unwrap();
    desk.compact_session(CompactSession::new("chat").keep(2).summary_writer("docs")).await.unwrap();
    desk.work_queue(WorkQueue::default()).await.unwrap();
    desk.restore_into_window("chat", "0-1").await.unwrap();
    desk.build_context(BuildContext::default().session("chat")).await.unwrap();
    let reply = r#"{"output": [{"type": "function_call", "call_id": "c", "name": "look"}], "usage": {"input_tokens": 900}}"#;
    desk.append_entries(AppendEntries::new("chat").message(json(reply))).await.unwrap();
    desk.pop_entries(PopEntries::new("chat")).await.unwrap();
    desk.fork_session(ForkSession::new("chat", "retry")).await.unwrap();
    desk.fork_session(ForkSession::new("chat", "gone")).await.unwrap();
    desk.append_entries(AppendEntries::new("retry").text(Role::User, "Oops")).await.unwrap();

    erase(&desk, "doomed").await;
    desk.retract_frame(&note.frame_id).await.unwrap();
    desk.model.will_answer(Ok(annal::Completion::new(r#"{"memories": []}"#)));
    desk.learn_session(annal::LearnSession::new("chat")).await.unwrap();
    desk.erase_frame(&note.frame_id).await.unwrap();
    desk.erase_entries("retry", "4").await.unwrap();
    desk.erase_session("gone").await.unwrap();
    let code = desk
        .build_context(
            BuildContext::default().query("code").paths(["b.rs:1".into()]).matches_only(true),
        )
        .await
        .unwrap();
    desk.erase_frame(code.included[0].id.as_ref().unwrap()).await.unwrap();
    desk.build_context(
        BuildContext::default().query("code").paths(["a.rs:1".into()]).matches_only(true),
    )
    .await
    .unwrap();
    desk
}

#[tokio::test]
async fn every_kind_of_event_is_told_in_words() {
    let desk = eventful().await;
    let ada = desk.for_user("ada");
    let built = ada.build_context(BuildContext::default().session("retry").no_code(true)).await;
    ada.erase_receipt(&built.unwrap().receipt.unwrap()).await.unwrap();
    ada.erase_user("ada").await.unwrap();
    desk.in_project("doomed").for_user("bob").add_element(memory("his")).await.unwrap();
    desk.erase_project("doomed").await.unwrap();
    desk.for_user("eve").add_element(memory("hers")).await.unwrap();
    let engine =
        annal::Engine::open_with(desk.store.dir.path(), workload::options()).await.unwrap();
    for (number, step) in workload::steps().iter().enumerate() {
        if ["write_state", "erase_namespace", "refused_call"]
            .iter()
            .any(|it| step.name.starts_with(it))
        {
            step.run(number, &engine, desk.store.dir.path()).await.unwrap();
        }
    }
    let events: Vec<_> = records(&desk, all()).await.into_iter().flat_map(|it| it.events).collect();
    let kinds: BTreeSet<_> = events.iter().map(|event| event.kind).collect();
    assert_eq!(kinds, loggable_kinds());

    let story: String = events.iter().map(|it| format!("{} {}\n", it.id, it.summary)).collect();
    let varying = r#"[0-9a-f]{8}-[0-9a-f-]{27}|(?<lead>tree of |frame )[^0-9\n][^ \n]*|\d+ tokens"#;
    insta::assert_snapshot!(regex::Regex::new(varying).unwrap().replace_all(&story, "${lead}…"));
}

#[tokio::test]
async fn a_subject_is_found_by_the_name_that_its_caller_knows() {
    let desk = eventful().await;
    let kinds = async |subject: &str| {
        positions(&desk, all().subject(subject)).await;
        let found = records(&desk, all().subject(subject)).await;
        found.iter().map(|record| record.events[0].kind).collect::<Vec<_>>()
    };
    assert_eq!(
        kinds("deploy").await,
        ["element.added", "link.added", "link.removed", "element.removed"]
    );
    assert_eq!(
        kinds("log").await,
        ["pattern.added", "pattern.updated", "pattern.tried", "pattern.removed"]
    );
    assert_eq!(
        kinds("git_log").await,
        ["tool.registered", "pattern.added", "pattern.updated", "tool.removed"]
    );
    assert_eq!(kinds("retry").await, ["session.started", "entry.appended", "entries.erased"]);
    assert_eq!(kinds("old").await, ["element.added", "element.added"], "one supersedes it");
    assert_eq!(kinds("new").await.last(), Some(&"context.built"));
    assert!(kinds("b.rs").await.contains(&"frame.added"));

    assert!(kinds("doomed").await.is_empty(), "an erased id is gone");
    let erasure = &records(&desk, all().kinds(vec!["element.erased".into()])).await[0].events[0];
    let subject: serde_json::Value = erasure.skeleton.decode().unwrap();
    let story = kinds(subject["subject"].as_str().unwrap()).await;
    assert_eq!(story, ["element.added", "context.built", "element.erased"]);
}

#[tokio::test]
async fn positions_times_and_authors_narrow_the_log() {
    let store = plain_store().await;
    for (day, by) in [(1, "ada"), (2, "bob"), (2, "ada"), (3, "bob"), (4, "bob")] {
        store.set_time(&format!("2026-02-0{day}T12:00:00Z"));
        let note = memory(&format!("{by}{day}")).author(if day == 4 { "ada" } else { by });
        store.as_caller(Caller::new(by)).add_element(note).await.unwrap();
    }
    let second = records(&store, all()).await[1].time;
    assert_eq!(positions(&store, all().from(2).to(4)).await, [2, 3, 4]);
    assert_eq!(positions(&store, all().since(second)).await, [2, 3, 4, 5]);
    assert_eq!(positions(&store, all().until(time("2026-02-03T00:00:00Z"))).await, [1, 2, 3]);
    assert_eq!(positions(&store, all().author("ada")).await, [1, 3, 5]);
    assert_eq!(positions(&store, all().author("bob").since(second).to(4)).await, [2, 4]);
    for none in
        [all().from(9), all().to(0), all().from(u64::MAX), all().since(annal::Timestamp::MAX)]
    {
        assert!(positions(&store, none).await.is_empty());
    }

    let mut following = store.subscribe(all().from(4).until(time("2026-02-03T23:00:00Z"))).unwrap();
    assert_eq!(following.next().await.unwrap().unwrap().position, 4);
    assert_eq!(following.next().await.unwrap(), None, "following ends with its last time");
    refused(store.log_page(all(), 0).await, InvalidInput, "limit");
    refused(store.log_page(all().subject(""), 1).await, InvalidInput, "empty");
}

#[tokio::test]
async fn a_page_looks_at_a_bounded_stretch_however_rare_its_matches() {
    let store = plain_store().await;
    store.add_element(memory("rare").author("ada")).await.unwrap();
    add_many(&store, 4200).await;
    let last = store.position().await;
    let indexed = store.log_page(all().subject("rare"), 10).await.unwrap();
    assert_eq!((indexed.records.len(), indexed.next_to), (1, None));
    let first = store.log_page(all().author("ada"), 10).await.unwrap();
    assert_eq!((first.records.len(), first.next_to), (0, Some(last - 4096)));
    let second = store.log_page(all().author("ada").to(last - 4096), 10).await.unwrap();
    assert_eq!((second.records[0].position, second.next_to), (1, None));

    pad(&store).await;
    assert_eq!(store.log_page(all(), 100).await.unwrap().records.len(), 8, "four megabytes");
}

#[tokio::test]
async fn a_bound_caller_sees_no_record_of_another_project_and_cannot_copy_the_store() {
    let store = plain_store().await;
    add_all(
        &store,
        [memory("m").project_id("api"), memory("m").project_id("api2"), memory("shared")],
    )
    .await;
    let bound = store.as_caller(Caller::new("bot").bound_to("api"));
    assert_eq!(positions(&bound, all()).await, [1, 3]);
    assert_eq!(positions(&bound, all().subject("m")).await, [1]);
    assert!(positions(&bound, all().project("api2")).await.is_empty());
    assert!(positions(&bound, all().subject("2.0")).await.is_empty());
    let past = bound.at(annal::At::Position(2), Progress::default()).await.unwrap();
    assert_eq!(positions(&past, all()).await, [1]);

    let elsewhere = tempfile::tempdir().unwrap();
    refused(bound.export_log(ExportLog::stream(Vec::new())).await, Forbidden, "bound");
    refused(bound.import_log(ImportLog::new(Input::text(""))).await, Forbidden, "bound");
    refused(bound.copy_store(CopyStore::new(elsewhere.path())).await, Forbidden, "bound");
    refused(bound.purge(Purge::default()).await, Forbidden, "bound");
}
