//! A build brings back the archived entries that the newest turn asks for.

use annal::{CompactSession, Form, ItemKind, Role};

use super::*;
use crate::sessions::validator::extends;
use crate::sessions::{PROVIDER_FORMS, append, built, calls, on, result, said, say, tool_turns};

const BUDGET: u64 = 2000;

fn recalled(context: &Context) -> Vec<&annal::ContextItem> {
    context.included.iter().filter(|item| item.kind == ItemKind::Recalled).collect()
}

/// Gives the session an archive with these turns in it, and builds it once.
async fn archived(store: &Store, form: Form, turns: &[&str]) -> Context {
    append(store, [said("system", "Be brief."), said("user", "Plan my week.")]).await;
    for turn in turns {
        append(store, [said("assistant", "Go on."), said("user", turn)]).await;
    }
    for n in 0..25 {
        append(store, [said("assistant", "Go on."), said("user", format!("Next, step {n}."))])
            .await;
        append(store, tool_turns(2 * n..2 * n + 2)).await;
    }
    say(store, Role::Assistant, "Done.").await;
    say(store, Role::User, "Thanks.").await;
    let context = built(store, on("s", form).budget(BUDGET)).await;
    assert!(turns.iter().all(|turn| !context.prompt().contains(turn)));
    assert!(recalled(&context).is_empty(), "{}", context.prompt());
    context
}

async fn ask(store: &Store, form: Form, question: &str) -> Context {
    say(store, Role::Assistant, "Anything else?").await;
    say(store, Role::User, question).await;
    built(store, on("s", form).budget(BUDGET)).await
}

#[tokio::test]
async fn they_come_once_at_the_end_of_the_window_and_the_prefix_stays() {
    for form in PROVIDER_FORMS.into_iter().chain([Form::Text]) {
        let store = Store::new().await;
        let before = archived(&store, form, &["My locker code is 4711."]).await;
        let context = ask(&store, form, "What was my locker code?").await;
        let prompt = context.prompt();
        assert!(prompt.find("4711") > prompt.find("What was my locker code?"), "{prompt}");
        assert!(extends(&context, &before) && context.prefix_break.is_none());
        assert!(recalled(&context).iter().any(|item| item.handle.as_deref() == Some("3")));

        let again = ask(&store, form, "Say the locker code again.").await;
        assert!(extends(&again, &context));
        assert_eq!(again.prompt().matches("4711").count(), 1);
        assert_replays(&store, &context).await;
    }
}

#[tokio::test]
async fn they_keep_to_the_share_for_recall() {
    let store = Store::new().await;
    let turns: Vec<_> =
        (0..8).map(|n| format!("Locker {n}: {}", "left right ".repeat(60))).collect();
    archived(&store, Form::OpenAi, &turns.iter().map(|turn| &**turn).collect::<Vec<_>>()).await;
    let context = ask(&store, Form::OpenAi, "Which lockers?").await;
    let tokens: u64 = recalled(&context).iter().filter_map(|item| item.tokens).sum();
    assert!((200..=BUDGET / 5).contains(&tokens), "{tokens}");
}

#[tokio::test]
async fn an_erased_entry_leaves_the_window_and_the_receipt() {
    let store = Store::new().await;
    archived(&store, Form::OpenAi, &["My locker code is 4711."]).await;
    let context = ask(&store, Form::OpenAi, "What was my locker code?").await;
    store.erase_entries("s", "3").await.unwrap();
    let shown = store.show_context(context.receipt.as_ref().unwrap()).await.unwrap();
    assert!(
        context.prompt().contains("4711") && !shown.prompt().contains("4711") && !shown.verified
    );
    assert!(!ask(&store, Form::OpenAi, "The locker code, please").await.prompt().contains("4711"));
    store.assert_sound().await;
}

#[tokio::test]
async fn a_model_brings_back_what_shares_no_word() {
    let store = Store::with(Options::default().embedder(Topics::default())).await;
    archived(&store, Form::Anthropic, &["I cannot digest lactose."]).await;
    let context = ask(&store, Form::Anthropic, "Suggest a dessert").await;
    assert!(context.prompt().contains("lactose"), "{}", context.prompt());
}

#[tokio::test]
async fn a_turn_does_not_bring_back_its_own_archived_work_but_a_query_does() {
    let store = Store::new().await;
    append(&store, [said("user", "Find the locker."), calls(["c"]), result("c", "Locker 4711")])
        .await;
    append(&store, tool_turns(0..3)).await;
    store.compact_session(CompactSession::new("s").keep(2)).await.unwrap();
    assert!(!built(&store, on("s", Form::OpenAi)).await.prompt().contains("4711"));
    assert!(built(&store, on("s", Form::OpenAi).query("locker")).await.prompt().contains("4711"));
}
