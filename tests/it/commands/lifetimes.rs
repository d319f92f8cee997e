use annal::ErrorCode::*;
use annal::{
    AppendEntries, Caller, Lifetime, ListPatterns, LogFilter, NewTool, PatternChange, Role,
    UpdatePattern,
};
use annal_events::event::Erasure;
use annal_events::{Event, EventId, Journal, StoreError, StoreOptions, Transaction};

use super::*;
use crate::fixture::*;

async fn ids(engine: &Engine, filter: ListPatterns) -> Vec<String> {
    engine.list_patterns(filter).await.unwrap().patterns.into_iter().map(|it| it.id).collect()
}

async fn start(engine: &Engine, session: &str) {
    engine.append_entries(AppendEntries::new(session).text(Role::User, "hello")).await.unwrap();
}

#[tokio::test]
async fn every_change_reaches_another_engine_at_once() {
    let store = Store::new().await;
    add(&store, [pattern("go", "a")]).await;
    let other = store.reopen().await;
    check(&other, &[("go", "a {}")]).await;
    store.update_pattern(UpdatePattern::new("a").trigger("leave")).await.unwrap();
    check(&other, &[("go", "no_pattern"), ("leave", "a {}")]).await;
    store.update_pattern(UpdatePattern::new("a").active(false)).await.unwrap();
    check(&other, &[("leave", "no_pattern")]).await;
    assert_eq!(ids(&other, ListPatterns::default().active(false)).await, ["a"]);
    store.update_pattern(UpdatePattern::new("a").active(true)).await.unwrap();
    check(&other, &[("leave", "a {}")]).await;
    refused(
        store.update_pattern(UpdatePattern::new("a").if_revision(1_u64)).await,
        Conflict,
        "revision 4",
    );
    store.remove_pattern("a").await.unwrap();
    check(&other, &[("leave", "no_pattern")]).await;
    refused(other.remove_pattern("a").await, NotFound, "pattern not found: a");
    store.assert_sound().await;
}

#[tokio::test]
async fn adding_twice_is_refused_and_ensuring_twice_writes_once() {
    let store = Store::new().await;
    let first =
        store.ensure_pattern(NewPattern::new("open {x}", "t").confidence(0.6)).await.unwrap();
    assert_eq!(first.change, PatternChange::Created);
    let again = store.ensure_pattern(NewPattern::new("open {x}", "t")).await.unwrap();
    assert_eq!((again.change, &again.pattern), (PatternChange::Unchanged, &first.pattern));
    refused(
        store.add_pattern(NewPattern::new("Please OPEN  {x}.", "t")).await,
        AlreadyExists,
        &first.pattern.id,
    );
    assert_eq!(store.position().await, 1);
    let changed =
        store.ensure_pattern(NewPattern::new("shut {x}", "t").id(&first.pattern.id)).await.unwrap();
    assert_eq!((changed.change, changed.pattern.revision), (PatternChange::Updated, 2));
}

#[tokio::test]
async fn a_runtime_pattern_is_in_one_engine_until_it_is_persisted() {
    let store = Store::new().await;
    add(&store, [pattern("go", "a").runtime(true), pattern("stay", "b").runtime(true)]).await;
    store.update_pattern(UpdatePattern::new("a").trigger("leave")).await.unwrap();
    let learned = record(&store, "a", false, 3).await;
    let other = store.reopen().await;
    check(&store, &[("go", "no_pattern"), ("leave", "a {}")]).await;
    check(&store.in_project("p"), &[("leave", "a {}")]).await;
    check(&other, &[("leave", "no_pattern")]).await;
    refused(store.add_pattern(pattern("x", "a")).await, AlreadyExists, "runtime pattern a");
    refused(
        store.with_idempotency_key("k").remove_pattern("a").await,
        InvalidInput,
        "idempotency key",
    );
    assert_eq!(store.position().await, 0);

    let stored = store.persist_pattern("a").await.unwrap();
    assert_eq!((stored.lifetime, stored.confidence), (Lifetime::Persistent, learned));
    assert_eq!(other.get_pattern("a").await.unwrap(), stored);
    assert_eq!(store.persist_pattern("a").await.unwrap(), stored);
    store.ensure_pattern(pattern("stay", "b")).await.unwrap();
    check(&other, &[("stay", "b {}")]).await;
    assert_eq!(ids(&store, ListPatterns::default()).await, ["a", "b"]);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_session_s_pattern_serves_only_it_and_comes_first_there() {
    let store = Store::new().await;
    refused(store.add_pattern(pattern("go", "own").session("s")).await, NotFound, "session");
    start(&store, "s").await;
    start(&store, "t").await;
    add(&store, [pattern("go", "own").session("s"), pattern("go", "all")]).await;
    assert_eq!(answer(&store, MatchCommand::new("go").session("s")).await, "own {}");
    assert_eq!(answer(&store, MatchCommand::new("go").session("t")).await, "all {}");
    check(&store, &[("go", "all {}")]).await;
    assert_eq!(ids(&store, ListPatterns::default().session("t")).await, ["all"]);
    assert_eq!(ids(&store, ListPatterns::default()).await, ["all", "own"]);
    refused(
        store.ensure_pattern(pattern("go", "own").session("t")).await,
        AlreadyExists,
        "session pattern",
    );
    refused(store.match_command(MatchCommand::new("go").session("u")).await, NotFound, "session");
}

#[tokio::test]
async fn the_project_is_the_boundary() {
    let store = Store::new().await;
    let bound = |project| store.as_caller(Caller::new("c").bound_to(project));
    let (api, api2) = (bound("api"), bound("api2"));
    add(&store, [pattern("help", "shared"), pattern("rest", "idle").runtime(true)]).await;
    add(&api, [pattern("go", "stored"), pattern("run", "runtime").runtime(true)]).await;
    api.register_tool(NewTool::new("stored")).await.unwrap();

    check(&api2, &[("go", "no_pattern"), ("run", "no_pattern"), ("help", "shared {}")]).await;
    assert_eq!(ids(&api2, ListPatterns::default()).await, ["idle", "shared"]);
    assert!(api2.list_tools().await.unwrap().tools.is_empty());
    for id in ["stored", "runtime"] {
        refused(api2.record_outcome(PatternOutcome::new(id, true)).await, NotFound, id);
        refused(api2.persist_pattern(id).await, NotFound, id);
    }
    for id in ["shared", "idle"] {
        refused(api2.remove_pattern(id).await, Forbidden, "own project");
    }
    let everywhere = || ListPatterns::default().all_projects(true);
    refused(api2.list_patterns(everywhere()).await, Forbidden, "all projects");
    assert_eq!(store.list_patterns(everywhere().limit(1)).await.unwrap().total, 4);
    let reader = store.as_caller(Caller::new("r").read_only());
    refused(reader.add_pattern(pattern("x", "x").runtime(true)).await, Forbidden, "only read");

    add(&api, [pattern("help", "shared").active(false)]).await;
    check(&api, &[("help", "no_pattern")]).await;
    check(&api2, &[("help", "shared {}")]).await;
}

#[tokio::test]
async fn erased_payloads_leave_no_text_and_the_views_of_a_replay() {
    let store = Store::new().await;
    start(&store, "s").await;
    let marked = pattern("marker {x}", "marker-id").session("s").origin("marker");
    add(&store, [marked, pattern("old marker", "kept")]).await;
    store.update_pattern(UpdatePattern::new("marker-id").trigger("marker two")).await.unwrap();
    store.update_pattern(UpdatePattern::new("kept").trigger("new")).await.unwrap();
    store.register_tool(NewTool::new("marker-tool")).await.unwrap();
    record(&store, "marker-id", false, 2).await;
    record(&store, "kept", true, 1).await;

    let log =
        annal_events::Store::open(store.dir.path(), &annal_actors::SCHEMA, StoreOptions::default());
    let journal = Journal::start(log.unwrap().into(), 1).unwrap();
    let erase = |txn: &mut Transaction<'_>| -> Result<(), StoreError> {
        let events = [2, 3, 4, 6].map(|position| EventId::new(position, 0)).into();
        txn.append("test", None, vec![Event::PayloadsErased(Erasure { events })])
    };
    journal.submit(erase).await.unwrap();
    journal.stop();

    let mut records = store.subscribe(LogFilter::default()).unwrap();
    while let Some(record) = records.next_committed().await.unwrap() {
        assert!(!format!("{record:?}").contains("marker"), "{record:?}");
    }
    assert_eq!(ids(&store, ListPatterns::default()).await, ["kept"]);
    assert_eq!(answer(&store, MatchCommand::new("marker two").session("s")).await, "no_pattern");
    assert!(store.list_tools().await.unwrap().tools.is_empty());
    store.assert_sound().await;
}
