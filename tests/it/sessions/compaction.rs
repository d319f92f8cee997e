use annal::{
    CompactSession, Completion, ErrorCode, FailureKind, Input, ItemKind, JobState, Options,
    PrefixBreak, Prompt, Provider, ProviderCall, ProviderError, ProviderLimits, Writer,
};

use super::validator::extends;
use super::*;
use crate::fixture::{Store, refused};

fn handles(context: &Context, kind: ItemKind) -> Vec<String> {
    context
        .included
        .iter()
        .filter(|item| item.kind == kind)
        .map(|item| item.handle.clone().unwrap())
        .collect()
}

async fn started(store: Store) -> Store {
    append(&store, [said("system", "Be brief."), said("user", "Seek the needle.")]).await;
    store
}

#[tokio::test]
async fn over_budget_it_compacts_in_one_step_and_keeps_the_task() {
    let store = started(Store::new().await).await;
    store.set_goals("s", ["Report back"]).await.unwrap();
    let request = || on("s", Form::OpenAi).budget(2000);
    let (mut last, mut compactions) = (built(&store, request()).await, 0);
    for n in 0..200 {
        append(&store, tool_turns(n..n + 1)).await;
        let context = built(&store, request()).await;
        if !extends(&context, &last) {
            compactions += 1;
            assert_eq!(context.prefix_break, Some(PrefixBreak::Compaction));
            assert!(
                last.tokens > 1900 && (1100..=1200).contains(&context.tokens),
                "{} to {}",
                last.tokens,
                context.tokens
            );
        }
        let kept = [
            "Be brief.".into(),
            "Seek the needle.".into(),
            "Report back".into(),
            format!("finding {}:", n.saturating_sub(4)),
        ];
        assert!(kept.iter().all(|text: &String| context.prompt().contains(text)));
        last = context;
    }
    assert!((5..15).contains(&compactions), "{compactions}");
    assert_eq!(
        store.session_summary("s").await.unwrap().last_build.unwrap().compactions,
        compactions
    );

    let [handle] = &handles(&last, ItemKind::Archive)[..] else { panic!("{last:?}") };
    assert!(last.prompt().contains(&format!("handle {handle} ")));
    let restored = store.restore_entries("s", handle).await.unwrap().entries;
    let history = store.export_session("s").await.unwrap().messages;
    assert_eq!(
        restored.into_iter().map(|entry| entry.message).collect::<Vec<_>>(),
        history[2..store.session_summary("s").await.unwrap().window_start as usize]
    );
    assert_eq!(history.len(), 402);
    store.assert_sound().await;
}

#[tokio::test]
async fn the_newest_ten_entries_stay_above_the_low_water_mark_where_they_fit() {
    let store = Store::new().await;
    append(&store, (0..30).map(|n| said(["user", "assistant"][n % 2], "word ".repeat(68)))).await;
    assert_eq!(
        handles(&built(&store, on("s", Form::OpenAi).budget(1000)).await, ItemKind::Entries),
        ["20-29"]
    );
}

#[tokio::test]
async fn sixteen_huge_results_fit_as_previews_whose_handles_restore_their_bytes() {
    let output = |n: usize| format!("output {n}\r\n{}", "é line\n".repeat(12_500));
    let ids: Vec<_> = (0..16).map(|n| format!("c{n}")).collect();
    let results = || ids.iter().enumerate().map(|(n, id)| result(id, output(n)));
    let parallel: Vec<_> = [calls(&ids)].into_iter().chain(results()).collect();
    for messages in [
        parallel,
        ids.iter().zip(results()).flat_map(|(id, result)| [calls([id]), result]).collect(),
    ] {
        let store = started(Store::new().await).await;
        append(&store, messages).await;
        for &form in Form::ALL {
            let context = built(&store, on("s", form)).await;
            let handles = handles(&context, ItemKind::Preview);
            assert_eq!(handles.len(), 16);
            for (n, handle) in handles.iter().enumerate() {
                assert!(
                    context.prompt().contains(&format!("output {n}"))
                        && context.prompt().contains(&format!("handle {handle} "))
                );
                assert_eq!(
                    store.restore_entries("s", handle).await.unwrap().entries[0].text,
                    output(n)
                );
            }
        }
    }
}

#[tokio::test]
async fn a_call_that_can_never_fit_is_archived_and_a_request_that_cannot_is_refused() {
    let store = started(Store::new().await).await;
    append(&store, [said("assistant", "word ".repeat(5000))]).await;
    assert_eq!(
        handles(&built(&store, on("s", Form::OpenAi).budget(1000)).await, ItemKind::Archive),
        ["2"]
    );
    say(&store, Role::User, &"word ".repeat(5000)).await;
    refused(
        store.build_context(on("s", Form::OpenAi).budget(1000)).await,
        ErrorCode::CannotFit,
        "need 50",
    );
}

#[tokio::test]
async fn unresolved_errors_are_digested_through_any_number_of_compactions() {
    let store = started(Store::new().await).await;
    let failure = |tool: &str, text: &str| {
        [
            json!({"role": "assistant", "tool_calls": [{"id": "e", "function": {"name": tool}}]}),
            result("e", text),
        ]
    };
    append(&store, (0..9).flat_map(|n| failure("old", &format!("Error: old {n}")))).await;
    append(
        &store,
        [
            failure("look", "Error: mended later"),
            failure("deploy", "Error: denied"),
            failure("deploy", "Error: denied"),
        ]
        .concat(),
    )
    .await;
    let request = || on("s", Form::Text).budget(1000);
    for round in 0..3 {
        append(&store, tool_turns(round * 40..round * 40 + 40)).await;
        let context = built(&store, request()).await;
        assert_eq!(handles(&context, ItemKind::Error), ["13", "15", "17", "19", "25"]);
        assert!(context.prompt().contains("- Entry 25, deploy: Error: denied\n"));
    }
    append(&store, failure("old", "fine").into_iter().chain(tool_turns(0..40))).await;
    assert_eq!(handles(&built(&store, request()).await, ItemKind::Error), ["25"]);
    assert_eq!(store.session_summary("s").await.unwrap().unresolved_errors.len(), 1);
}

#[tokio::test]
async fn restored_entries_go_to_the_end_of_the_window() {
    let store = started(Store::new().await).await;
    append(&store, tool_turns(0..60)).await;
    let before = built(&store, on("s", Form::Anthropic).budget(1000)).await;
    assert!(!before.prompt().contains("finding 0:"));
    store.restore_into_window("s", "2-3").await.unwrap();
    let after = built(&store, on("s", Form::Anthropic).budget(1000)).await;
    assert!(extends(&after, &before) && after.prompt().contains("Entry 3, tool: finding 0:"));
    refused(store.restore_entries("s", "5-500").await, ErrorCode::NotFound, "no entry 500");
    refused(store.restore_into_window("s", "9-2").await, ErrorCode::InvalidInput, "invalid handle");
}

#[tokio::test]
async fn a_much_larger_budget_brings_archived_entries_back_and_a_wavering_one_does_not() {
    let store = started(Store::new().await).await;
    append(&store, tool_turns(0..60)).await;
    let small = built(&store, on("s", Form::OpenAi).budget(1000)).await;
    assert_eq!(built(&store, on("s", Form::OpenAi).budget(1100)).await.request, small.request);
    let large = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(
        (large.prefix_break, handles(&large, ItemKind::Entries)),
        (Some(PrefixBreak::LargerBudget), vec!["1-121".to_owned()])
    );
}

#[tokio::test]
async fn compact_and_clear_archive_for_every_later_build_and_lose_nothing() {
    let store = started(Store::new().await).await;
    append(&store, tool_turns(0..20)).await;
    store.set_goals("s", ["Report back"]).await.unwrap();
    built(&store, on("s", Form::OpenAi)).await;
    store.compact_session(CompactSession::new("s").keep(3)).await.unwrap();
    let compacted = built(&store, on("s", Form::OpenAi)).await;
    assert_eq!(
        (compacted.prefix_break, handles(&compacted, ItemKind::Entries)),
        (Some(PrefixBreak::Compaction), vec!["1".to_owned(), "38-41".into()])
    );

    store.clear_session("s").await.unwrap();
    assert_eq!(built(&store, on("s", Form::OpenAi)).await.prefix_break, Some(PrefixBreak::Cleared));
    assert_eq!(
        built(&store, on("s", Form::Text)).await.prompt(),
        "Be brief.\n\n## Archive\n- Earlier entries are archived; restore handle 1-41 for all, or any part of it.\n"
    );
    assert_eq!(store.export_session("s").await.unwrap().messages.len(), 42);
    refused(store.clear_session("other").await, ErrorCode::NotFound, "session not found");
    store.assert_sound().await;
}

/// Answers with the first and the last line that it was shown, unless that tells it to fail.
struct Ends;

impl Provider for Ends {
    fn model(&self) -> &str {
        "ends"
    }

    fn complete<'a>(&'a self, prompt: &'a Prompt) -> ProviderCall<'a> {
        let [first, last] = [prompt.material.lines().next(), prompt.material.lines().last()]
            .map(|line| line.unwrap().split(':').next().unwrap());
        let failure = prompt
            .material
            .contains("fail now")
            .then(|| ProviderError::new(FailureKind::Permanent, "no"));
        Box::pin(async move {
            failure.map_or(Ok(Completion::new(format!("From {first} to {last}"))), Err)
        })
    }
}

#[tokio::test]
async fn a_summary_comes_through_the_queue_and_nothing_waits_for_it() {
    let options = Options::default()
        .provider("ends", Ends, ProviderLimits::default())
        .writer(Writer::new("scribe").provider("ends"))
        .writer(Writer::new("broken"));
    let store = started(Store::with(options).await).await;
    let request = || on("s", Form::Text).budget(1000).summary_writer("scribe");
    append(&store, tool_turns(0..60)).await;
    let before = built(&store, request()).await;
    let jobs = store.list_jobs(Default::default()).await.unwrap().jobs;
    assert_eq!(
        (jobs.len(), jobs[0].state, jobs[0].session.as_deref()),
        (1, JobState::Queued, Some("s"))
    );
    assert_eq!(store.work_queue(Default::default()).await.unwrap().done, 1);
    let after = built(&store, request()).await;
    assert!(
        after
            .prompt()
            .strip_prefix(before.prompt())
            .unwrap()
            .starts_with("\n## Summary of archived entries\n- From Entry 1, user to Entry ")
    );

    append(&store, tool_turns(60..120)).await;
    built(&store, request()).await;
    store.work_queue(Default::default()).await.unwrap();
    append(&store, [said("assistant", "fail now")].into_iter().chain(tool_turns(120..180))).await;
    assert!(built(&store, request()).await.prompt().contains("From Summary so far to"));
    assert_eq!(store.work_queue(Default::default()).await.unwrap().failed, 1);
    append(&store, tool_turns(180..240)).await;
    assert!(
        built(&store, request().summary_writer("broken"))
            .await
            .prompt()
            .contains("From Summary so far to")
    );
    store.assert_sound().await;
}

#[tokio::test]
async fn a_folder_export_has_the_window_the_archives_the_goals_and_the_errors() {
    let (store, dir) = (started(Store::new().await).await, tempfile::tempdir().unwrap());
    append(&store, [said("error", "disk\n# full")].into_iter().chain(tool_turns(0..10))).await;
    store.set_goals("s", ["Report <b>back"]).await.unwrap();
    store.compact_session(CompactSession::new("s").keep(2)).await.unwrap();
    let files = store.export_session_files("s", dir.path().join("new")).await.unwrap();
    let names: Vec<_> = files.iter().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(names, ["archive_000000.json", "session_context.json", "goals.md", "errors.md"]);
    let read = |at: usize| std::fs::read_to_string(&files[at]).unwrap();
    assert_eq!(
        (&*read(2), &*read(3)),
        ("# Goals\n\n- Report \\<b>back\n", "# Errors\n\n## Entry 2\n\n    disk\n    # full\n")
    );

    let history = store.export_session("s").await.unwrap().messages;
    for (at, expected) in
        [(0, history[1..21].to_vec()), (1, [&history[..1], &history[21..]].concat())]
    {
        store.import_session(&at.to_string(), Input::path(&files[at])).await.unwrap();
        assert_eq!(store.export_session(&at.to_string()).await.unwrap().messages, expected);
    }
    assert_eq!(store.session_summary("1").await.unwrap().goals, ["Report <b>back"]);
}

#[tokio::test]
async fn large_results_never_compact_at_two_turns_in_a_row() {
    for words in [1300, 1340, 1650, 2100, 3000] {
        let (store, mut has_compacted) = (started(Store::new().await).await, false);
        for n in 0..12 {
            let id = format!("c{n}");
            append(&store, [calls([&id]), result(&id, "word ".repeat(words))]).await;
            let compacts = built(&store, on("s", Form::OpenAi)).await.prefix_break.is_some();
            assert!(!(compacts && has_compacted), "{words} words, turn {n}");
            has_compacted = compacts;
        }
    }
}

#[tokio::test]
async fn a_reminder_beside_a_result_does_not_replace_the_user_s_request() {
    let store = started(Store::new().await).await;
    let blocks =
        json!([{"type": "tool_result", "tool_use_id": "a"}, {"type": "text", "text": "Be quick."}]);
    append(&store, [calls(["a"]), json!({"role": "user", "content": blocks})]).await;
    append(&store, tool_turns(0..60)).await;
    store.fork_session(annal::ForkSession::new("s", "f")).await.unwrap();
    for session in ["s", "f"] {
        let context = built(&store, on(session, Form::Anthropic).budget(1000)).await;
        assert!(
            context.prompt().contains("Seek the needle.")
                && !context.prompt().contains("Be quick.")
        );
    }
}

#[tokio::test]
async fn entries_that_are_asked_back_and_do_not_fit_are_listed_as_left_out() {
    let store = started(Store::new().await).await;
    append(&store, tool_turns(0..60)).await;
    built(&store, on("s", Form::Text).budget(1000)).await;
    store.restore_into_window("s", "2-90").await.unwrap();
    let left_out = built(&store, on("s", Form::Text).budget(1000)).await.left_out;
    let item = left_out.iter().find(|item| item.kind == ItemKind::Restored).unwrap();
    assert_eq!((item.handle.as_deref(), &*item.reason), (Some("2-90"), "budget"));
}

#[tokio::test]
async fn a_folder_export_has_the_tools_and_replaces_earlier_archives() {
    let (store, dir) = (started(Store::new().await).await, tempfile::tempdir().unwrap());
    let tools = vec![crate::fixture::json(r#"{"name":"look"}"#)];
    store.set_tools(annal::SetTools::new("s").definitions(tools.clone())).await.unwrap();
    let [earlier, foreign] =
        ["archive_001000.json", "archive_2000.json"].map(|name| dir.path().join(name));
    [&earlier, &foreign].into_iter().for_each(|path| std::fs::write(path, "{}").unwrap());
    let files = store.export_session_files("s", &dir).await.unwrap();
    assert!(!earlier.exists() && foreign.exists());
    store.import_session("copy", Input::path(&files[0])).await.unwrap();
    assert_eq!(store.export_session("copy").await.unwrap().tools, tools);
}
