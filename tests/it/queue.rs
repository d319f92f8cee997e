use std::sync::{Arc, Mutex};
use std::time::Duration;

use annal::{
    AppendEntries, Caller, CompactSession, Completion, Engine, ErrorCode, FailureKind,
    GenerateFrames, JobKind, JobState, LearnSession, ListJobs, Options, Priority, Progress, Prompt,
    Provider, ProviderCall, ProviderError, ProviderLimits, Rebuild, Role, Usage, WorkQueue, Worked,
};
use tokio::task::JoinHandle;

use crate::desk::*;
use crate::fixture::*;

const FILES: &[(&str, &str)] = &[("a", "1"), ("b", "2"), ("c", "3"), ("d", "4"), ("e", "5")];

fn start_worker(engine: &Engine) -> JoinHandle<Worked> {
    let engine = engine.clone();
    tokio::spawn(async move { engine.work_queue(WorkQueue::default()).await.unwrap() })
}

/// Another engine on the desk's store, whose clock stands at `now`.
async fn beside(desk: &Desk, options: Options, now: &str) -> Engine {
    let now = time(now);
    open(&desk.store.dir, options.clock(move || now)).await
}

async fn states(desk: &Desk) -> String {
    desk.jobs().await.iter().map(|job| job.state.to_string()).collect::<Vec<_>>().join(" ")
}

/// Several of a worker's turns, in which it would do whatever it is going to.
async fn a_while() {
    tokio::time::sleep(Duration::from_millis(200)).await;
}

#[tokio::test]
async fn jobs_run_by_priority_then_in_order_and_equal_requests_share_one() {
    let desk = Desk::new(FILES).await;
    let ask = async |path, priority: Priority| {
        let request = GenerateFrames::new(path).background(true).priority(priority);
        desk.generate_frames(request).await.unwrap()
    };
    ask("a", Priority::Low).await;
    ask("c", Priority::Normal).await;
    ask("b", Priority::Normal).await;
    let first = ask("d", Priority::Low).await;
    assert_eq!((&first.frame_id, first.worker_running), (&None, Some(false)));
    assert_eq!(ask("d", Priority::High).await.job_id, first.job_id);
    assert_eq!(ask("d", Priority::Low).await.job_id, first.job_id);
    let urgent = desk.enqueue("e").await;
    assert_eq!(desk.get_job(&urgent).await.unwrap().priority, Priority::Urgent);
    assert_eq!(desk.get_job(&urgent).await.unwrap().kind, JobKind::Frame);
    assert!(desk.model.calls().is_empty());

    assert_eq!(desk.work().await.done, 5);
    assert_eq!(desk.model.calls(), ["e", "d", "c", "b", "a"]);
    assert_eq!(
        desk.get_job(&urgent).await.unwrap().frame_id,
        Some(desk.frames("e").await.remove(0).frame_id)
    );
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn callers_that_wait_share_a_call_and_leave_other_jobs_alone() {
    let desk = Desk::new(FILES).await;
    desk.enqueue("b").await;
    let (one, two) = tokio::join!(desk.generate("a"), desk.generate("a"));
    assert!(one.frame_id.is_some() && one.frame_id == two.frame_id);
    assert_eq!(desk.model.calls(), ["a"]);

    let reports = Arc::new(Mutex::new(Vec::new()));
    let heard = reports.clone();
    let progress = Progress::new(move |done, total| heard.lock().unwrap().push((done, total)));
    desk.generate_frames(GenerateFrames::default().progress(progress)).await.unwrap();
    assert!(reports.lock().unwrap().contains(&(4, Some(5))));
}

#[tokio::test]
async fn a_job_for_changed_content_is_dropped_with_its_folder() {
    let desk = Desk::new(&FILES[..3]).await;
    desk.enqueue(".").await;
    desk.write("a", "edited");
    desk.remove("b");
    let worked = desk.work().await;
    assert_eq!((worked.done, worked.dropped, worked.failed), (1, 3, 0));
    assert_eq!(states(&desk).await, "dropped dropped done dropped");
    assert_eq!(desk.model.calls(), ["c"]);
}

#[tokio::test]
async fn a_folder_waits_for_a_child_that_was_dropped_and_is_wanted_again() {
    let desk = Desk::limited(ProviderLimits::default(), &FILES[..2]).await;
    desk.enqueue(".").await;
    desk.write("a", "edited");
    desk.model.hold(true);
    let worker = start_worker(&desk);
    until(async || states(&desk).await == "dropped running queued").await;
    desk.write("a", "1");
    desk.enqueue(".").await;
    desk.model.hold(false);
    worker.await.unwrap();
    assert_eq!(states(&desk).await, "done done done");
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_failed_child_fails_its_folder_until_it_is_retried_or_asked_for_again() {
    for asks_again in [false, true] {
        let desk = Desk::new(&FILES[..2]).await;
        desk.model.will_fail(FailureKind::Permanent);
        refused(
            desk.generate_frames(GenerateFrames::default()).await,
            ErrorCode::ProviderFailed,
            "no frame for a from model: it went wrong",
        );
        assert_eq!(states(&desk).await, "failed done failed");
        assert_eq!(desk.jobs().await[2].error.as_deref(), Some("a, which is in it, has no frame"));
        if asks_again {
            desk.generate(".").await;
        } else {
            assert_eq!(desk.retry_jobs(None).await.unwrap().jobs, 2);
            desk.work().await;
        }
        assert_eq!(states(&desk).await, "done done done");
        assert_eq!(desk.model.calls(), ["a", "b", "a", "."]);
    }
}

#[tokio::test]
async fn retries_back_off_against_one_budget_across_restarts() {
    let limits = ProviderLimits::default().max_attempts(3);
    let desk = Desk::limited(limits.clone(), FILES).await;
    let id = desk.enqueue("a").await;
    (0..9).for_each(|_| {
        desk.model.will_answer(Err(ProviderError::new(FailureKind::Transient, "down")))
    });
    for (attempt, now, longest) in
        [(1, "2026-02-01T00:00:00Z", 500), (2, "2026-03-01T00:00:00Z", 1000)]
    {
        let engine = beside(&desk, desk.model.options(limits.clone()), now).await;
        let worker = start_worker(&engine);
        until(async || desk.get_job(&id).await.unwrap().retry_at > Some(time(now))).await;
        engine.close().await;
        worker.await.unwrap();
        let job = desk.get_job(&id).await.unwrap();
        let delay = job.retry_at.unwrap().duration_since(time(now)).as_millis();
        assert!(job.attempts == attempt && (longest / 2..=longest).contains(&delay), "{job:?}");
    }
    desk.store.set_time("2026-04-01T00:00:00Z");
    assert_eq!((desk.work().await.failed, desk.work().await.failed), (1, 0));
    let job = desk.get_job(&id).await.unwrap();
    assert_eq!(
        (job.state, job.attempts, job.error.as_deref()),
        (JobState::Failed, 3, Some("down"))
    );
    desk.rebuild(Rebuild::default()).await.unwrap();
    assert_eq!((desk.get_job(&id).await.unwrap(), desk.model.calls().len()), (job, 3));
}

#[tokio::test]
async fn a_provider_that_asks_for_a_rest_gets_no_call_for_any_job() {
    let desk = Desk::new(&FILES[..2]).await;
    let throttled = ProviderError::new(FailureKind::RateLimited, "slow down");
    desk.model.will_answer(Err(throttled.retry_after(Duration::from_secs(30))));
    desk.enqueue(".").await;
    let worker = start_worker(&desk);
    until(async || desk.jobs().await[0].retry_at.is_some()).await;
    desk.store.set_time("2026-01-01T00:00:29Z");
    a_while().await;
    assert_eq!(desk.model.calls(), ["a"]);
    desk.store.set_time("2026-01-01T00:00:31Z");
    assert_eq!(worker.await.unwrap().done, 3);
}

#[tokio::test]
async fn a_pause_lasts_until_someone_retries_or_waits_for_a_frame() {
    let desk = Desk::new(FILES).await;
    desk.model.will_fail(FailureKind::Unauthorized);
    desk.model.will_fail(FailureKind::OutOfQuota);
    desk.enqueue("a").await;
    desk.work().await;
    desk.enqueue("b").await;
    let worked = desk.work().await;
    assert_eq!((worked.remaining, worked.paused[0].kind), (1, FailureKind::Unauthorized));
    let elsewhere = desk.as_caller(Caller::new("bot").bound_to("p2"));
    assert_eq!(
        elsewhere.list_jobs(ListJobs::default()).await.unwrap().paused[0].error,
        "unauthorized"
    );

    desk.retry_jobs(None).await.unwrap();
    assert_eq!(desk.work().await.paused[0].kind, FailureKind::OutOfQuota);
    desk.generate("c").await;
    assert_eq!(desk.work().await.done, 1);
    assert_eq!(desk.model.calls(), ["a", "a", "c", "b"]);
}

#[tokio::test]
async fn concurrency_is_capped_across_engines() {
    let limits = ProviderLimits::default().max_concurrent(2);
    let desk = Desk::limited(limits.clone(), FILES).await;
    let other = beside(&desk, desk.model.options(limits), "2026-01-01T00:00:00Z").await;
    desk.enqueue(".").await;
    desk.model.hold(true);
    let workers = [start_worker(&desk), start_worker(&other)];
    desk.model.until_called(2).await;
    a_while().await;
    assert_eq!(desk.model.calls().len(), 2);
    assert!(desk.list_jobs(ListJobs::default()).await.unwrap().worker_running);
    desk.model.hold(false);
    let mut done = 0;
    for worker in workers {
        done += worker.await.unwrap().done;
    }
    assert_eq!((done, desk.model.calls().len()), (6, 6));
}

#[tokio::test]
async fn tokens_per_minute_count_what_calls_really_used() {
    let limits =
        ProviderLimits::default().max_concurrent(1).tokens_per_minute(1000).max_output_tokens(300);
    let desk = Desk::limited(limits, &FILES[..3]).await;
    for used in [100, 700] {
        desk.model.will_answer(Ok(Completion::new("note").usage(Usage::new(used, 0, 0))));
    }
    desk.enqueue(".").await;
    let worker = start_worker(&desk);
    until(async || states(&desk).await.starts_with("done done")).await;
    desk.store.set_time("2026-01-01T00:00:59Z");
    a_while().await;
    assert_eq!(desk.model.calls(), ["a", "b"]);
    desk.store.set_time("2026-01-01T00:01:01Z");
    desk.model.until_called(3).await;
    desk.store.set_time("2026-01-01T00:02:02Z");
    assert_eq!(worker.await.unwrap().done, 4);
}

#[tokio::test]
async fn a_stalled_worker_s_job_is_taken_over_and_its_late_result_fenced_off() {
    let (desk, quick) = (Desk::new(FILES).await, Model::default());
    desk.enqueue("a").await;
    desk.model.hold(true);
    let stalled = start_worker(&desk);
    desk.model.until_called(1).await;

    quick.will_answer(Ok(Completion::new("from the second worker")));
    quick.hold(true);
    let later =
        beside(&desk, quick.options(ProviderLimits::default()), "2026-01-01T01:00:00Z").await;
    let successor = start_worker(&later);
    quick.until_called(1).await;
    desk.model.hold(false);
    a_while().await;
    assert!(desk.frames("a").await.is_empty());
    quick.hold(false);
    assert_eq!((stalled.await.unwrap().done, successor.await.unwrap().done), (0, 1));
    assert_eq!(contents(&desk.frames("a").await), ["from the second worker"]);
    assert_eq!(desk.jobs().await[0].attempts, 2);
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_cancelled_job_s_result_is_discarded() {
    let desk = Desk::new(FILES).await;
    let (id, _) = (desk.enqueue("a").await, desk.enqueue("b").await);
    desk.model.hold(true);
    let worker = start_worker(&desk);
    desk.model.until_called(1).await;
    refused(
        desk.retry_jobs(Some(&id)).await,
        ErrorCode::Conflict,
        "is running, and cannot be retried",
    );
    assert_eq!(desk.cancel_jobs(None).await.unwrap().jobs, 2);
    desk.model.hold(false);
    assert_eq!(worker.await.unwrap().done, 0);
    assert!(desk.frames("a").await.is_empty());
    refused(desk.cancel_jobs(Some(&id)).await, ErrorCode::Conflict, "is cancelled");

    assert_eq!(desk.retry_jobs(None).await.unwrap().jobs, 0);
    desk.retry_jobs(Some(&id)).await.unwrap();
    desk.work().await;
    assert_eq!(states(&desk).await, "done cancelled");
    for unknown in ["", "j", "j1.0", "j99999999999999999999.0", "12"] {
        refused(desk.get_job(unknown).await, ErrorCode::NotFound, "job not found");
    }
}

#[tokio::test]
async fn a_caller_that_stops_waiting_leaves_its_job_to_be_resumed() {
    let desk = Desk::new(FILES).await;
    desk.model.hold(true);
    tokio::select! {
        _ = desk.generate("a") => panic!("the call is held"),
        () = desk.model.until_called(1) => {}
    }
    until(async || states(&desk).await == "queued").await;
    assert_eq!(desk.jobs().await[0].attempts, 0);
    desk.model.hold(false);
    assert_eq!(desk.work().await.done, 1);
}

#[tokio::test]
async fn jobs_stay_within_their_project() {
    let desk = Desk::new(FILES).await;
    let id = desk.enqueue("a").await;
    let bound = desk.as_caller(Caller::new("bot").bound_to("p2"));
    assert!(bound.list_jobs(ListJobs::default()).await.unwrap().jobs.is_empty());
    refused(
        bound.list_jobs(ListJobs::default().all_projects(true)).await,
        ErrorCode::Forbidden,
        "bound",
    );
    refused(bound.get_job(&id).await, ErrorCode::NotFound, &id);
    refused(bound.cancel_jobs(Some(&id)).await, ErrorCode::NotFound, &id);
    assert_eq!(bound.cancel_jobs(None).await.unwrap().jobs, 0);
    assert_eq!(bound.work_queue(WorkQueue::default()).await.unwrap(), Worked::default());
    let reader = desk.as_caller(Caller::new("bot").read_only());
    refused(reader.work_queue(WorkQueue::default()).await, ErrorCode::Forbidden, "only read");

    assert_eq!(desk.in_project("p2").work_queue(WorkQueue::default()).await.unwrap().done, 1);
    assert_eq!(desk.frames("a").await.len(), 1);
}

#[tokio::test]
async fn a_worker_leaves_the_jobs_of_a_provider_that_it_lacks() {
    let desk = Desk::new(FILES).await;
    desk.enqueue("a").await;
    let bare = beside(&desk, Options::default(), "2026-01-01T00:00:00Z").await;
    assert_eq!(bare.work_queue(WorkQueue::default()).await.unwrap().remaining, 1);
    assert_eq!(states(&desk).await, "queued");
}

#[tokio::test]
async fn a_clock_that_was_set_back_holds_no_job_up() {
    let desk = Desk::new(FILES).await;
    desk.generate("a").await;
    desk.store.set_time("2025-01-01T00:00:00Z");
    assert!(desk.generate("b").await.frame_id.is_some());
}

#[tokio::test]
async fn a_provider_s_panic_fails_only_its_job() {
    struct Panics;

    impl Provider for Panics {
        fn model(&self) -> &str {
            "panics"
        }

        fn complete<'a>(&'a self, _: &'a Prompt) -> ProviderCall<'a> {
            panic!("a bug")
        }
    }

    let options =
        Options::default().tokenizer(Words).provider("model", Panics, ProviderLimits::default());
    let desk = Desk::with(options.writer(writer("docs")), FILES).await;
    refused(
        desk.generate_frames(GenerateFrames::new("a")).await,
        ErrorCode::ProviderFailed,
        "panicked",
    );
    desk.generate_frames(GenerateFrames::new("a").writer("outline")).await.unwrap();
}

#[tokio::test]
async fn a_job_of_a_session_says_whether_it_summarises_or_learns() {
    let desk = Desk::new(&[]).await;
    let said = "From now on we keep invoices in PostgreSQL.";
    let entries = AppendEntries::new("s").text(Role::User, said).text(Role::Assistant, "Noted.");
    desk.append_entries(entries.text(Role::User, "Thank you.")).await.unwrap();
    desk.model.will_answer(Ok(Completion::new(crate::learning::lesson(0))));
    desk.learn_session(LearnSession::new("s")).await.unwrap();
    desk.compact_session(CompactSession::new("s").keep(1).summary_writer("docs")).await.unwrap();
    let kinds: Vec<_> = desk.jobs().await.iter().map(|job| job.kind).collect();
    assert_eq!(kinds, [JobKind::Lesson, JobKind::Summary]);
}
