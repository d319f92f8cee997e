use annal::{
    Audience, ItemKind, NewElement, Options, PrefixBreak, PutFrame, RemoveElement, UpdateElement,
    Workspace,
};

use super::validator::extends;
use super::*;
use crate::fixture::{Store, add_all, memory, open, time, write_file};

async fn chat() -> Store {
    let store = Store::new().await;
    append(&store, [said("system", "Be brief."), said("user", "Hello.")]).await;
    store
}

/// Adds a turn, and returns what the text has gained, which is all that may have changed.
async fn gained(engine: &Engine, last: &mut Context, request: BuildContext) -> String {
    say(engine, Role::User, "More.").await;
    let context = built(engine, request).await;
    let gain =
        context.prompt().strip_prefix(last.prompt()).unwrap().replace("\n### user\nMore.\n", "");
    assert_eq!(context.prefix_break, None);
    assert_eq!(context.reused_tokens, last.tokens);
    *last = context;
    gain
}

fn text() -> BuildContext {
    on("s", Form::Text)
}

#[tokio::test]
async fn another_process_a_day_later_builds_the_same_bytes_and_a_new_memory_goes_last() {
    let store = chat().await;
    add_all(&store, (0..60).map(|n| NewElement::memory(format!("an early fact, number {n}"))))
        .await;
    let later = open(&store.dir, Options::default().clock(|| time("2026-01-02T00:00:00Z"))).await;
    for &form in Form::ALL {
        let first = built(&store, on("s", form).budget(500)).await;
        assert!(!first.left_out.is_empty());
        assert_eq!(built(&later, on("s", form).budget(500)).await.prompt(), first.prompt());
        later.add_element(NewElement::memory(format!("news for {form}"))).await.unwrap();
        let next = built(&later, on("s", form).budget(500)).await;
        assert!(extends(&next, &first) && next.included.last().unwrap().kind == ItemKind::Memory);
    }
}

#[tokio::test]
async fn a_memory_is_recalled_once_per_window() {
    let store = chat().await;
    add_all(&store, [memory("cats purr"), memory("dogs bark")]).await;
    let mut last = built(&store, text().query("cats").matches_only(true)).await;
    assert_eq!(
        gained(&store, &mut last, text().query("dogs and cats")).await,
        "\n## Memories\n- [dogs bark, 2026-01-01] dogs bark\n"
    );
    assert_eq!(gained(&store, &mut last, text().query("dogs")).await, "");
}

#[tokio::test]
async fn what_no_longer_holds_is_corrected_once_at_the_end() {
    let store = chat().await;
    add_all(
        &store,
        [
            memory("works at A").key("job"),
            memory("on call").expires_at(time("2026-01-05T00:00:00Z")),
            memory("likes tea"),
        ],
    )
    .await;
    let mut last = built(&store, text()).await;
    let other_topic = || text().query("weather");

    store.add_element(memory("works at B").key("job")).await.unwrap();
    assert_eq!(
        gained(&store, &mut last, other_topic()).await,
        "\n## Corrections\n- No longer holds (was superseded): [works at A, 2026-01-01] works at A\n\n## Memories\n- [works at B, 2026-01-01] works at B\n"
    );
    store.set_time("2026-01-06T00:00:00Z");
    assert_eq!(
        gained(&store, &mut last, other_topic()).await,
        "\n## Corrections\n- No longer holds (has expired): [on call, 2026-01-01] on call\n"
    );
    store.update_element(UpdateElement::new("likes tea").confidence(0.9)).await.unwrap();
    assert_eq!(gained(&store, &mut last, text()).await, "");
    store.update_element(UpdateElement::new("likes tea").content("likes coffee")).await.unwrap();
    assert_eq!(
        gained(&store, &mut last, text()).await,
        "\n## Corrections\n- No longer holds (was superseded): [likes tea, 2026-01-01] likes tea\n\n## Memories\n- [likes tea, 2026-01-01, updated 2026-01-06] likes coffee\n"
    );
    assert_eq!(gained(&store, &mut last, text()).await, "");
}

#[tokio::test]
async fn a_frame_is_corrected_when_its_file_or_its_head_changes() {
    let (store, root) = (chat().await, tempfile::tempdir().unwrap());
    let engine = store.in_workspace(Workspace::at(&root).unwrap());
    write_file(&root, "a.txt", "one");
    engine.scan().await.unwrap();
    engine.put_frame(PutFrame::new("a.txt", "Says one.")).await.unwrap();
    let asked = || text().paths(vec!["a.txt".into()]);
    let mut last = built(&engine, asked()).await;
    assert_eq!(gained(&engine, &mut last, asked()).await, "");
    write_file(&root, "a.txt", "two");
    assert_eq!(
        gained(&engine, &mut last, asked()).await,
        "\n## Corrections\n- No longer holds (its file has changed): the note on a.txt\n"
    );
    assert_eq!(gained(&engine, &mut last, text()).await, "");
    write_file(&root, "a.txt", "one");
    assert_eq!(
        gained(&engine, &mut last, text()).await,
        "\n## Notes on files\n- a.txt\n  Says one.\n"
    );
    engine.put_frame(PutFrame::new("a.txt", "A number.")).await.unwrap();
    assert!(
        gained(&engine, &mut last, text()).await.ends_with(
            "superseded): the note on a.txt\n\n## Notes on files\n- a.txt\n  A number.\n"
        )
    );
}

#[tokio::test]
async fn a_forgotten_memory_leaves_the_window_with_its_corrections() {
    for (erase, added_again) in [(false, false), (false, true), (true, false)] {
        let store = chat().await;
        add_all(&store, [memory("kept"), NewElement::memory("secret one").id("m")]).await;
        let mut last = built(&store, text()).await;
        store.update_element(UpdateElement::new("m").content("secret two")).await.unwrap();
        gained(&store, &mut last, text()).await;
        store.remove_element(RemoveElement::new("m").erase(erase)).await.unwrap();
        if added_again {
            store.add_element(NewElement::memory("harmless").id("m")).await.unwrap();
        }
        let context = built(&store, text()).await;
        assert!(
            !context.prompt().contains("secret")
                && !context.prompt().contains("erased")
                && context.prompt().contains("kept")
        );
        assert_eq!(context.prefix_break, Some(PrefixBreak::Forgotten));
    }
}

#[tokio::test]
async fn what_one_agent_or_project_recalled_stays_out_of_another_s_window() {
    let store = chat().await;
    add_all(&store, [memory("for ann").agent_id("ann"), memory("for p").project_id("p")]).await;
    assert!(
        built(&store, text().audience(Audience::default().agent("ann")))
            .await
            .prompt()
            .contains("for ann")
    );
    assert!(built(&store.in_project("p"), text()).await.prompt().contains("for p"));
    assert!(!built(&store.in_project("q"), text()).await.prompt().contains("for "));
    assert!(!built(&store, text()).await.prompt().contains("for "));
}

#[tokio::test]
async fn goals_are_appended_when_they_change_or_fall_behind() {
    let store = chat().await;
    let request = || text().goals_every(2);
    let mut last = built(&store, request()).await;
    store.set_goals("s", ["Win"]).await.unwrap();
    let mut gains = Vec::new();
    for _ in 0..5 {
        gains.push(gained(&store, &mut last, request()).await);
        store.set_goals("s", ["Win"]).await.unwrap();
    }
    assert_eq!(gains, ["\n## Goals\n- Win\n", "", "", "\n## Goals\n- Win\n", ""]);
    store.set_goals("s", [""; 0]).await.unwrap();
    assert_eq!(gained(&store, &mut last, request()).await, "\n## Goals\nThere are none now.\n");

    store.set_goals("s", ["Rest"]).await.unwrap();
    for _ in 0..2 {
        say(&store, Role::User, "More.").await;
        let context = built(&store, text().goals_every(0)).await;
        assert!(
            context.prompt().ends_with("- Rest\n")
                && context.prompt().matches("## Goals").count() == 1
        );
        assert_eq!(context.prefix_break, Some(PrefixBreak::Goals));
    }
}

#[tokio::test]
async fn the_same_system_prompt_changes_nothing_and_another_says_that_it_broke_the_prefix() {
    let store = chat().await;
    let (mut last, position) = (built(&store, text()).await, store.position().await);
    say(&store, Role::System, "Be brief.").await;
    assert_eq!(store.position().await, position);
    append(&store, [said("user", "More."), said("system", "Be brief.")]).await;
    assert_eq!(gained(&store, &mut last, text()).await, "");
    say(&store, Role::System, "Be long.").await;
    let context = built(&store, text()).await;
    assert_eq!((context.prefix_break, context.reused_tokens), (Some(PrefixBreak::SystemPrompt), 0));
    assert_eq!(context.prompt(), last.prompt().replace("brief", "long"));
}

#[tokio::test]
async fn builds_that_race_form_one_line() {
    let store = chat().await;
    let mut tasks = tokio::task::JoinSet::new();
    for n in 0..8 {
        store.add_element(memory(&"x".repeat(n + 3))).await.unwrap();
        let engine = store.clone();
        tasks.spawn(async move { built(&engine, text().query("x".repeat(n + 3))).await });
    }
    let mut contexts = tasks.join_all().await;
    contexts.sort_by_key(|context| context.tokens);
    assert!(contexts.windows(2).all(|pair| extends(&pair[1], &pair[0])));
}

#[tokio::test]
async fn the_archive_is_not_recalled_for_words_that_the_window_has_unless_a_query_asks() {
    let store = chat().await;
    let turns =
        ["Please cancel booking 17.", "My locker code is 4711.", "Please cancel booking 18."];
    append(&store, turns.into_iter().flat_map(|it| [said("user", it), said("assistant", "Done.")]))
        .await;
    store.compact_session(annal::CompactSession::new("s").keep(2)).await.unwrap();
    let ask = async |question, request| {
        say(&store, Role::User, question).await;
        built(&store, request).await.prompt().to_owned()
    };
    assert!(!ask("Please cancel another booking.", text()).await.contains("booking 17"));
    let question = "By the way, can you remind me of the locker code that I gave earlier?";
    assert!(ask(question, text()).await.contains("4711"));
    assert!(ask("Booking?", text().query("cancel booking")).await.contains("booking 17"));
}
