//! Taking entries back.

use annal::ErrorCode::{Conflict, InvalidInput, NotFound};
use annal::{CompactSession, Completion, ForkSession, PopEntries, Popped, PrefixBreak};

use super::*;
use crate::desk::Desk;
use crate::fixture::{Store, memory, refused};

async fn chat() -> Store {
    let turns = [("user", "one"), ("assistant", "two"), ("user", "three"), ("assistant", "four")];
    session(turns.map(|(role, text)| said(role, text))).await
}

fn newest() -> PopEntries {
    PopEntries::new("s")
}

async fn pop(engine: &Engine, request: PopEntries) -> (Vec<String>, u64) {
    let Popped { entries, revision, .. } = engine.pop_entries(request).await.unwrap();
    (entries.into_iter().map(|entry| entry.text).collect(), revision)
}

async fn texts(engine: &Engine, session: &str) -> String {
    let messages = json!(engine.export_session(session).await.unwrap().messages);
    let texts = messages.as_array().unwrap().iter().map(|it| it["content"].as_str().unwrap());
    texts.collect::<Vec<_>>().join(" ")
}

async fn replay(engine: &Engine, context: &Context) -> Context {
    engine.show_context(context.receipt.as_ref().unwrap()).await.unwrap()
}

#[tokio::test]
async fn a_pop_takes_back_the_newest_entry_or_all_after_a_given_one() {
    let store = chat().await;
    assert_eq!(pop(&store, newest()).await, (vec!["four".into()], 5));
    assert_eq!(pop(&store, newest().through(0)).await, (vec!["two".into(), "three".into()], 7));
    let position = store.position().await;
    assert_eq!(pop(&store, newest().through(0)).await, (vec![], 7));
    refused(store.pop_entries(newest().through(1)).await, NotFound, "no entry 1");
    refused(store.restore_entries("s", "1").await, NotFound, "no entry 1");
    refused(store.in_project("p").pop_entries(newest()).await, NotFound, "session not found");
    assert_eq!(store.position().await, position);

    assert_eq!(pop(&store, newest()).await, (vec!["one".into()], 8));
    assert_eq!(pop(&store, newest()).await, (vec![], 8));
    say(&store, Role::User, "again").await;
    assert_eq!(texts(&store, "s").await, "again");
    store.assert_sound().await;
}

#[tokio::test]
async fn a_stale_writer_is_refused_after_a_pop_and_an_append() {
    let store = chat().await;
    let seen = built(&store, on("s", Form::OpenAi)).await.revision.unwrap();
    pop(&store, newest().if_revision(seen)).await;
    let answer = || AppendEntries::new("s").text(Role::Assistant, "other");
    let session = store.append_entries(answer()).await.unwrap();
    assert_eq!((seen, session.entries, session.revision), (4, 4, 6));

    let stale = "at revision 6, not 4";
    refused(store.append_entries(answer().if_revision(seen)).await, Conflict, stale);
    refused(store.pop_entries(newest().if_revision(seen)).await, Conflict, stale);
    refused(store.build_context(on("s", Form::OpenAi).if_revision(seen)).await, Conflict, stale);
    assert_eq!(built(&store, on("s", Form::OpenAi).if_revision(6)).await.revision, Some(6));
    assert_eq!(store.session_summary("s").await.unwrap().revision, 6);
    let without = BuildContext::default().if_revision(0);
    refused(store.build_context(without).await, InvalidInput, "belongs to a session");
}

#[tokio::test]
async fn a_repeated_pop_takes_nothing_more_and_gives_its_first_reply() {
    let store = chat().await;
    let keyed = store.with_idempotency_key("k");
    let first = pop(&keyed, newest()).await;
    say(&store, Role::Assistant, "other").await;
    assert_eq!(pop(&keyed, newest()).await, first);
    assert_eq!(texts(&store, "s").await, "one two three other");
}

#[tokio::test]
async fn a_turn_is_made_again_from_the_same_request_and_old_receipts_replay() {
    for &form in Form::ALL {
        let store = session([said("system", "Be brief."), said("user", "one")]).await;
        store.add_element(memory("recalled")).await.unwrap();
        let asked = built(&store, on("s", form)).await;
        say(&store, Role::Assistant, "two").await;
        pop(&store, newest()).await;
        let again = built(&store, on("s", form)).await;
        assert_eq!((again.prompt(), again.prefix_break), (asked.prompt(), None));

        append(&store, [said("assistant", "other"), said("user", "three")]).await;
        store.set_goals("s", ["Finish"]).await.unwrap();
        let longer = built(&store, on("s", form)).await;
        pop(&store, newest().through(1)).await;
        append(&store, [said("assistant", "third"), said("user", "four")]).await;
        let last = built(&store, on("s", form)).await;
        assert_eq!(last.prefix_break, Some(PrefixBreak::Pop));
        assert_eq!(
            last.prompt(),
            longer.prompt().replace("other", "third").replace("three", "four")
        );
        assert!(last.reused_tokens + 4 >= asked.tokens);
        for context in [asked, again, longer, last] {
            assert_eq!(replay(&store, &context).await, context);
        }
    }
}

#[tokio::test]
async fn a_fork_and_its_parent_pop_without_the_other() {
    let store = chat().await;
    store.fork_session(ForkSession::new("s", "f")).await.unwrap();
    pop(&store, newest().through(1)).await;
    say(&store, Role::User, "parent").await;
    store.fork_session(ForkSession::new("s", "g")).await.unwrap();
    assert_eq!(texts(&store, "f").await, "one two three four");

    pop(&store, PopEntries::new("f").through(0)).await;
    store.append_entries(AppendEntries::new("f").text(Role::Assistant, "fork")).await.unwrap();
    store.fork_session(ForkSession::new("f", "h")).await.unwrap();
    for (session, expected) in
        [("s", "one two parent"), ("g", "one two parent"), ("f", "one fork"), ("h", "one fork")]
    {
        assert_eq!(texts(&store, session).await, expected);
    }
    store.assert_sound().await;
}

#[tokio::test]
async fn a_popped_prompt_gives_way_to_the_one_before_and_the_goals_stay() {
    let store = session([said("system", "old prompt"), said("user", "one")]).await;
    append(&store, [said("system", "new prompt"), said("user", "two")]).await;
    store.set_goals("s", ["Finish"]).await.unwrap();
    built(&store, on("s", Form::Text)).await;
    pop(&store, newest().through(1)).await;
    let expected = "old prompt\n\n## Conversation\n\n### user\none\n\n## Goals\n- Finish\n";
    assert_eq!(built(&store, on("s", Form::Text)).await.prompt(), expected);
}

#[tokio::test]
async fn no_summary_restoration_tree_or_search_brings_a_popped_entry_back() {
    let desk = Desk::new(&[]).await;
    let doomed = [calls(["a"]), result("a", "Error: zanzibar"), said("user", "And?")];
    append(&desk, [said("user", "Go.")].into_iter().chain(doomed)).await;
    desk.model.will_answer(Ok(Completion::new("It failed at zanzibar.")));
    desk.compact_session(CompactSession::new("s").keep(1).summary_writer("docs")).await.unwrap();
    desk.work().await;
    desk.restore_into_window("s", "2").await.unwrap();
    let request = || on("s", Form::Text).tree(Default::default());
    let found =
        async || desk.search_sessions(annal::SearchSessions::new("zanzibar")).await.unwrap();
    let prompt = built(&desk, request()).await.prompt().to_owned();
    for shown in ["at zanzibar.", "look: Error: zanzibar", "Entry 2, error: Error: zanzibar"] {
        assert!(prompt.contains(shown), "{prompt}");
    }
    let tree = async || desk.context_tree("s", Default::default()).await.unwrap().prompt;
    assert!(tree().await.contains("zanzibar"));
    assert_eq!(found().await.entries[0].index, 2);

    pop(&desk, newest().through(0)).await;
    append(&desk, [calls(["a"]), result("a", "A cup."), said("user", "And?")]).await;
    let prompt = built(&desk, request()).await.prompt().to_owned();
    assert!(!prompt.contains("zanzibar") && prompt.contains("### tool\nA cup."), "{prompt}");
    desk.compact_session(CompactSession::new("s").keep(1)).await.unwrap();
    assert!(!built(&desk, request()).await.prompt().contains("zanzibar"));
    assert!(!tree().await.contains("zanzibar"));
    assert_eq!(found().await.total, 0);
}

#[tokio::test]
async fn a_popped_entry_is_erased_with_its_index_or_with_its_session() {
    for (is_replaced, whole_session) in [(false, false), (true, false), (true, true)] {
        let store = chat().await;
        let served = built(&store, on("s", Form::Text)).await;
        pop(&store, newest()).await;
        if is_replaced {
            say(&store, Role::Assistant, "other").await;
        }
        match whole_session {
            true => store.erase_session("s").await.unwrap(),
            false => store.erase_entries("s", "3").await.unwrap(),
        };
        let shown = replay(&store, &served).await;
        assert!(!shown.verified && !shown.prompt().contains("four"), "{}", shown.prompt());
        assert_eq!(shown.prompt().contains("three"), !whole_session);
        store.assert_sound().await;
    }
}

#[tokio::test]
async fn erasing_an_index_spares_the_popped_entry_that_a_fork_still_has() {
    let store = chat().await;
    let served = built(&store, on("s", Form::Text)).await;
    store.fork_session(ForkSession::new("s", "f")).await.unwrap();
    pop(&store, newest()).await;
    say(&store, Role::Assistant, "other").await;
    store.erase_entries("s", "3").await.unwrap();
    assert_eq!(texts(&store, "s").await, "one two three [erased]");
    assert_eq!(texts(&store, "f").await, "one two three four");
    assert_eq!(replay(&store, &served).await, served);
}
