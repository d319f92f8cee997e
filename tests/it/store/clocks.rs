//! One write under a clock that is ten years ahead.

use std::time::Duration;

use annal::{
    At, CopyStore, FailureKind, NewElement, ProviderError, ProviderLimits, Purge, WorkQueue,
};

use super::*;
use crate::desk::{Desk, until};

const AHEAD: &str = "2036-01-01T00:00:00Z";
const NOW: &str = "2026-01-02T00:00:00Z";

#[tokio::test]
async fn time_goes_on_and_the_past_is_found_across_the_jump() {
    let store = plain_store().await;
    store.add_element(memory("before")).await.unwrap();
    store.set_time(AHEAD);
    store.add_element(NewElement::memory("Blue").id("ahead").key("colour")).await.unwrap();
    store.set_time(NOW);
    let is_doubted =
        async || store.doctor().await.unwrap().checks.iter().any(|it| it.name == "clock" && !it.ok);
    assert!(is_doubted().await);
    let after = store.add_element(memory("after")).await.unwrap();
    assert!(after.created_at < time("2026-01-03T00:00:00Z") && !is_doubted().await);
    store.set_time("2026-01-05T00:00:00Z");
    import(
        &store,
        r#"{"id": "red", "content": "Red", "key": "colour", "created_at": "2026-01-04"}"#,
    )
    .await;
    assert_eq!(store.get_element("red").await.unwrap().status, annal::Status::Current);

    for _ in ["as it was written", "after a purge"] {
        for (moment, position) in
            [("2026-01-01T12:00:00Z", 1), ("2026-01-03T00:00:00Z", 3), ("2027-01-01T00:00:00Z", 4)]
        {
            let dir = tempfile::tempdir().unwrap();
            let request = CopyStore::new(dir.path()).to(At::Time(time(moment)));
            assert_eq!(store.copy_store(request).await.unwrap().position, position, "{moment}");
        }
        let day = LogFilter::default().since(time(NOW)).until(time("2026-01-03T00:00:00Z"));
        assert_eq!(
            records(&store, day).await.iter().map(|it| it.position).collect::<Vec<_>>(),
            [3]
        );
        store.assert_sound().await;
        store.purge(Purge::default()).await.unwrap();
    }
}

#[tokio::test]
async fn the_user_is_warned_once() {
    let home = crate::cli::Home::new();
    let options = Options::default().tokenizer(Words).clock(|| time("2099-01-01T00:00:00Z"));
    Engine::open_with(home.path("store"), options)
        .await
        .unwrap()
        .add_element(memory("m"))
        .await
        .unwrap();
    let warning = |text| String::from_utf8(home.run(&format!("memory add {text}")).stderr).unwrap();
    assert!(warning("one").contains("record 1 was written at 2099-01-01"));
    assert_eq!(warning("two"), "");
}

#[tokio::test]
async fn pacing_and_retries_go_on() {
    let limits = ProviderLimits::default().requests_per_minute(60_000).tokens_per_minute(3000);
    let desk = Desk::limited(limits, &[("a", "1"), ("b", "2"), ("c", "3")]).await;
    desk.store.set_time(AHEAD);
    let limited = ProviderError::new(FailureKind::RateLimited, "slow down");
    desk.model.will_answer(Err(limited.retry_after(Duration::from_secs(30))));
    let job = desk.enqueue("a").await;
    let engine = Engine::clone(&desk);
    let worker = tokio::spawn(async move { engine.work_queue(WorkQueue::default()).await });
    until(async || desk.get_job(&job).await.unwrap().retry_at.is_some()).await;

    desk.store.set_time(NOW);
    assert_eq!(worker.await.unwrap().unwrap().done, 1);
    assert!(desk.generate("b").await.frame_id.is_some());
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_lease_from_the_future_lasts_its_usual_time() {
    let desk = Desk::new(&[("a", "1")]).await;
    desk.store.set_time(AHEAD);
    let job = desk.enqueue("a").await;
    desk.model.hold(true);
    let work =
        |engine: Engine| tokio::spawn(async move { engine.work_queue(WorkQueue::default()).await });
    let _stalled = work(Engine::clone(&desk));
    desk.model.until_called(1).await;

    // Each reading of the successor's clock is ten seconds after the last.
    let (model, readings) = (crate::desk::Model::default(), std::sync::atomic::AtomicI64::new(0));
    let clock = move || {
        let ticks = readings.fetch_add(1, std::sync::atomic::Ordering::SeqCst);
        time(NOW) + jiff::SignedDuration::from_secs(10 * ticks)
    };
    let options = model.options(ProviderLimits::default()).clock(clock);
    let successor = Engine::open_with(&desk.store.dir, options).await.unwrap();
    let _working = work(successor);
    until(async || desk.get_job(&job).await.unwrap().attempts >= 2).await;
    let claims = records(&desk.store, LogFilter::default().kinds(vec!["job.claimed".into()])).await;
    let waited = claims[1].time.duration_since(time(NOW)).as_secs();
    assert!((60..3600).contains(&waited), "{waited}");
}

#[tokio::test]
async fn a_write_under_a_clock_that_is_behind_hides_none_of_the_past() {
    let store = plain_store().await;
    for (id, year) in [("one", 2024), ("two", 2026), ("behind", 2016), ("four", 2027)] {
        store.set_time(&format!("{year}-06-01T00:00:00Z"));
        store.add_element(memory(id)).await.unwrap();
    }
    for (year, position) in [(2020, 0), (2025, 1), (2027, 3), (2028, 4)] {
        let at = At::Time(time(&format!("{year}-01-01T00:00:00Z")));
        let past = store.at(at, Progress::default()).await.unwrap();
        assert_eq!(head(&past).await.0, position, "{year}");
    }
}
