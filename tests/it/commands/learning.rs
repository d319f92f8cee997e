use annal::{Rebuild, UpdatePattern};

use super::*;
use crate::fixture::*;

#[tokio::test]
async fn confidence_starts_as_declared_and_falls_and_rises_and_replays() {
    let store = Store::new().await;
    add(&store, [pattern("go", "go").confidence(0.5), pattern("go *", "freer")]).await;
    assert_eq!(store.match_command(MatchCommand::new("go")).await.unwrap().confidence, 0.5);
    assert_eq!(record(&store, "go", false, 6).await, 5.0 / 16.0);
    check(&store, &[("go", "weak go")]).await;
    assert_eq!(record(&store, "go", true, 16).await, 21.0 / 32.0);
    check(&store, &[("go", "go {}")]).await;

    let live = store.get_pattern("go").await.unwrap();
    assert_eq!((live.successes, live.failures, live.revision), (16, 6, 1));
    store.assert_sound().await;
    store.rebuild(Rebuild::default()).await.unwrap();
    assert_eq!(store.get_pattern("go").await.unwrap(), live);
}

#[tokio::test]
async fn latency_is_the_mean_of_the_timed_outcomes() {
    let store = Store::new().await;
    add(&store, [pattern("go", "go")]).await;
    store.record_outcome(PatternOutcome::new("go", true).latency_ms(100)).await.unwrap();
    record(&store, "go", true, 1).await;
    store.set_time("2026-02-01T00:00:00Z");
    let go = store.record_outcome(PatternOutcome::new("go", false).latency_ms(300)).await.unwrap();
    assert_eq!(go.average_latency_ms, Some(200.0));
    assert!(go.last_used >= Some(time("2026-02-01T00:00:00Z")));
}

#[tokio::test]
async fn an_update_keeps_the_outcomes_and_a_removal_does_not() {
    let store = Store::new().await;
    add(&store, [pattern("go", "go")]).await;
    record(&store, "go", true, 10).await;
    let saved =
        store.update_pattern(UpdatePattern::new("go").trigger("leave").confidence(0.5)).await;
    assert_eq!(saved.unwrap().pattern.confidence, 0.75);
    store.remove_pattern("go").await.unwrap();
    assert_eq!(store.add_pattern(pattern("go", "go")).await.unwrap().pattern.successes, 0);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_repeated_outcome_counts_once_and_gets_the_first_reply() {
    let store = Store::new().await;
    add(&store, [pattern("go", "go")]).await;
    let keyed = store.with_idempotency_key("k");
    let first = keyed.record_outcome(PatternOutcome::new("go", true)).await.unwrap();
    record(&store, "go", false, 1).await;
    store.update_pattern(UpdatePattern::new("go").tool("other")).await.unwrap();
    assert_eq!(keyed.record_outcome(PatternOutcome::new("go", true)).await.unwrap(), first);
    assert_eq!(store.get_pattern("go").await.unwrap().successes, 1);
}

#[tokio::test]
async fn no_outcome_is_lost_while_a_runtime_pattern_is_persisted() {
    let store = Store::new().await;
    add(&store, [pattern("go", "go").runtime(true)]).await;
    let mut tasks = tokio::task::JoinSet::new();
    for n in 0..41 {
        let engine = Engine::clone(&store);
        tasks.spawn(async move {
            match n {
                20 => engine.persist_pattern("go").await,
                _ => engine.record_outcome(PatternOutcome::new("go", true)).await,
            }
        });
    }
    assert!(tasks.join_all().await.iter().all(Result::is_ok));
    assert_eq!(store.reopen().await.get_pattern("go").await.unwrap().successes, 40);
}
