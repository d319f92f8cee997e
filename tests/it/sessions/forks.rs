use annal::{Caller, ErrorCode, ForkSession, ListSessions, LogFilter};

use super::validator::extends;
use super::*;
use crate::fixture::{Store, refused};

async fn texts(engine: &Engine, session: &str) -> Vec<String> {
    let messages = engine.export_session(session).await.unwrap().messages;
    messages
        .iter()
        .map(|message| message.decode::<Value>().unwrap()["content"].as_str().unwrap().into())
        .collect()
}

#[tokio::test]
async fn a_fork_shares_its_parent_as_that_was_at_the_entry() {
    let store = Store::new().await;
    append(&store, [said("system", "old prompt"), said("user", "one")]).await;
    store.set_goals("s", ["early"]).await.unwrap();
    append(&store, [said("assistant", "two"), said("user", "three")]).await;
    store.set_goals("s", ["late"]).await.unwrap();
    say(&store, Role::System, "new prompt").await;

    let position = store.position().await;
    assert_eq!(store.fork_session(ForkSession::new("s", "f").through(2)).await.unwrap().entries, 3);
    let record = store
        .subscribe(LogFilter::default().from(position + 1))
        .unwrap()
        .next_committed()
        .await
        .unwrap()
        .unwrap();
    assert_eq!(record.events.len(), 1);
    store.append_entries(AppendEntries::new("f").text(Role::Assistant, "other")).await.unwrap();
    store.fork_session(ForkSession::new("f", "g")).await.unwrap();
    store.fork_session(ForkSession::new("f", "h").through(0)).await.unwrap();
    say(&store, Role::User, "five").await;

    assert_eq!(texts(&store, "g").await, ["old prompt", "one", "two", "other"]);
    assert_eq!(built(&store, on("h", Form::Text)).await.prompt(), "old prompt\n");
    store.compact_session(annal::CompactSession::new("g").keep(1)).await.unwrap();
    let prompt = built(&store, on("g", Form::Text)).await.prompt().to_owned();
    assert!(
        prompt.starts_with("old prompt")
            && prompt.contains("### user\none\n")
            && prompt.ends_with("## Goals\n- early\n"),
        "{prompt}"
    );
    assert_eq!(store.session_summary("g").await.unwrap().forked_from.as_deref(), Some("f"));
    refused(
        store.fork_session(ForkSession::new("s", "f")).await,
        ErrorCode::AlreadyExists,
        "session f",
    );
    refused(
        store.fork_session(ForkSession::new("s", "x").through(6)).await,
        ErrorCode::NotFound,
        "no entry 6",
    );
    store.assert_sound().await;
}

#[tokio::test]
async fn a_fork_at_the_end_shares_its_parent_s_cache() {
    let store = Store::new().await;
    append(&store, [said("user", "Go.")].into_iter().chain(tool_turns(0..40))).await;
    built(&store, on("s", Form::OpenAi).budget(1000)).await;
    append(&store, tool_turns(40..45)).await;
    let parent = built(&store, on("s", Form::OpenAi).budget(1000)).await;
    store.fork_session(ForkSession::new("s", "f")).await.unwrap();
    store.append_entries(AppendEntries::new("f").text(Role::User, "Another way?")).await.unwrap();
    let fork = built(&store, on("f", Form::OpenAi).budget(1000)).await;
    assert!(extends(&fork, &parent) && fork.reused_tokens > 700);
}

#[tokio::test]
async fn sessions_are_listed_forked_and_changed_within_their_project() {
    let store = Store::new().await;
    say(&store.in_project("p"), Role::User, "private").await;
    store.append_entries(AppendEntries::new("shared").text(Role::User, "hi")).await.unwrap();
    let ids = async |engine: &Engine, request| {
        engine
            .list_sessions(request)
            .await
            .unwrap()
            .sessions
            .into_iter()
            .map(|session| session.id)
            .collect::<Vec<_>>()
    };
    let outsider = store.as_caller(Caller::new("q").bound_to("q"));
    assert_eq!(ids(&store.in_project("p"), ListSessions::default()).await, ["shared", "s"]);
    assert_eq!(ids(&outsider, ListSessions::default()).await, ["shared"]);
    refused(
        outsider.list_sessions(ListSessions::default().all_projects(true)).await,
        ErrorCode::Forbidden,
        "all projects",
    );
    refused(
        outsider.fork_session(ForkSession::new("s", "f")).await,
        ErrorCode::NotFound,
        "not found",
    );
    refused(outsider.restore_entries("s", "0").await, ErrorCode::NotFound, "not found");
    refused(outsider.session_summary("s").await, ErrorCode::NotFound, "not found");
    refused(outsider.clear_session("shared").await, ErrorCode::NotFound, "not found");
}
