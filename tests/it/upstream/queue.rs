//! One queue, worked on by several nodes.

use annal::{
    GenerateFrames, JobState, ListJobs, MinPosition, Options, ProviderLimits, Timestamp, WorkQueue,
};
use tokio::task::JoinHandle;

use super::Replica;
use super::cluster::Cluster;
use crate::desk::{Model, at, folder, until};
use crate::fixture::{Words, write_file};

fn start_worker(node: &Replica, follow: bool) -> JoinHandle<annal::Result<annal::Worked>> {
    let engine = node.engine.clone();
    tokio::spawn(async move { engine.work_queue(WorkQueue::default().follow(follow)).await })
}

async fn states(node: &Replica) -> Vec<(JobState, u32)> {
    node.catch_up(MinPosition::Newest).await.unwrap();
    let jobs = node.list_jobs(ListJobs::default()).await.unwrap().jobs;
    jobs.into_iter().rev().map(|job| (job.state, job.attempts)).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_job_waits_for_a_node_that_has_its_files_and_its_provider() {
    use JobState::{Done, Dropped, Queued};
    let (cluster, model) = (Cluster::new(), Model::default());
    let (url, files) =
        (cluster.url(""), folder(&[("a.rs", "one"), ("b.rs", "two"), ("c.rs", "six")]));
    let node = Replica::with(&url, model.options(ProviderLimits::default())).await;
    let scanner = Replica::with(&url, model.options(ProviderLimits::default())).await;
    at(&scanner, &files).generate_frames(GenerateFrames::new(".").background(true)).await.unwrap();

    let without_provider = Replica::with(&url, Options::default().tokenizer(Words)).await;
    assert_eq!(start_worker(&without_provider, false).await.unwrap().unwrap().remaining, 4);
    // As another machine might have them: one is missing, and one differs at the same size.
    std::fs::remove_file(files.path().join("b.rs")).unwrap();
    write_file(&files, "c.rs", "ten");
    assert_eq!(start_worker(&node, false).await.unwrap().unwrap().remaining, 3);
    assert_eq!(states(&node).await, [(Done, 1), (Queued, 0), (Queued, 0), (Queued, 0)]);

    let _worker = start_worker(&node, true);
    write_file(&files, "b.rs", "two");
    until(async || states(&node).await[1].0 == Done).await;
    at(&scanner, &files).scan().await.unwrap();
    until(async || states(&node).await[2..] == [(Dropped, 1), (Dropped, 1)]).await;
    assert_eq!(model.calls(), ["a.rs", "b.rs"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn another_nodes_lease_holds_until_it_ends_and_a_late_result_is_discarded() {
    let (cluster, files) = (Cluster::new(), folder(&[("a.rs", "one"), ("b.rs", "two")]));
    let (url, limits) = (cluster.url(""), ProviderLimits::default().max_concurrent(1));
    let (slow, quick) = (Model::default(), Model::default());
    let first = Replica::with(&url, slow.options(limits.clone())).await;
    for path in ["a.rs", "b.rs"] {
        at(&first, &files)
            .generate_frames(GenerateFrames::new(path).background(true))
            .await
            .unwrap();
    }
    slow.hold(true);
    let stalled = start_worker(&first, false);
    slow.until_called(1).await;

    // It may neither take the job over, nor start the other beside it.
    let second = Replica::with(&url, quick.options(limits.clone())).await;
    let waiting = start_worker(&second, false);
    tokio::time::sleep(std::time::Duration::from_millis(600)).await;
    assert_eq!(states(&second).await, [(JobState::Running, 1), (JobState::Queued, 0)]);
    waiting.abort();
    second.close().await;

    let later = || Timestamp::now() + std::time::Duration::from_secs(3600);
    let third = Replica::with(&url, quick.options(limits).clock(later)).await;
    assert_eq!(start_worker(&third, false).await.unwrap().unwrap().done, 2);
    slow.hold(false);
    assert_eq!(stalled.await.unwrap().unwrap().done, 0);
    assert_eq!(states(&first).await, [(JobState::Done, 2), (JobState::Done, 1)]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nodes_share_a_providers_rate_and_outlast_a_restart_of_the_upstream() {
    let (cluster, model) = (Cluster::new(), Model::default());
    let names: Vec<_> = (0..11).map(|number| format!("{number}.rs")).collect();
    let files =
        folder(&names.iter().map(|name| (name.as_str(), name.as_str())).collect::<Vec<_>>());
    let (url, limits) = (cluster.url(""), ProviderLimits::default().requests_per_minute(600_u32));
    let mut nodes = Vec::new();
    for _ in 0..3 {
        nodes.push(Replica::with(&url, model.options(limits.clone())).await);
    }
    let enqueue = async |path: &str| {
        at(&nodes[0], &files)
            .generate_frames(GenerateFrames::new(path).background(true))
            .await
            .unwrap()
    };
    enqueue("0.rs").await;
    for node in &nodes {
        node.catch_up(MinPosition::Newest).await.unwrap();
    }
    // The workers find a job that they cannot claim.
    cluster.kill();
    let workers: Vec<_> = nodes.iter().map(|node| start_worker(node, true)).collect();
    tokio::time::sleep(std::time::Duration::from_millis(600)).await;
    cluster.start();
    enqueue(".").await;
    until(async || states(&nodes[1]).await == [(JobState::Done, 1); 12]).await;
    assert!(model.calls().len() == 12 && !workers.iter().any(JoinHandle::is_finished));

    let mut claims = nodes[1].subscribe(annal::LogFilter::default()).unwrap();
    let mut starts = Vec::new();
    while let Some(record) = claims.next_committed().await.unwrap() {
        for event in record.events.iter().filter(|event| event.kind == "job.claimed") {
            starts.push(serde_json::to_value(event).unwrap()["skeleton"]["start"].clone());
        }
    }
    let start = |value: &serde_json::Value| value.as_str().unwrap().parse::<Timestamp>().unwrap();
    let starts: Vec<_> = starts.iter().map(start).collect();
    assert_eq!(starts.len(), 12);
    assert!(starts.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_millis() >= 100));
}
