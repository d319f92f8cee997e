//! One fault at a time.

use annal::{AppendEntries, Engine, ErrorCode, MinPosition, Options, Role, Upstream, WatchOptions};

use super::Replica;
use super::cluster::{Cluster, url};
use super::node::Node;
use super::proxy::{Commit, Proxy};
use crate::desk::{at, folder, until};
use crate::fixture::{Words, assert_sound, memory, refused, write_file};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_write_whose_connection_dies_at_its_commit_succeeds_and_is_logged_once() {
    let cluster = Cluster::new();
    let proxy = Proxy::before(cluster.port);
    let node = Replica::of(&url(&[proxy.port], "sslmode=disable")).await;
    node.add_element(memory("first")).await.unwrap();
    for (before, fate) in (1..).zip([Commit::Lost, Commit::Delivered, Commit::Late]) {
        proxy.cut_at_next_commit(fate);
        node.append_entries(AppendEntries::new("s").text(Role::User, "Again")).await.unwrap();
        assert!(proxy.has_cut());
        assert_eq!(node.head().await.unwrap().position, before + 1, "{fate:?}");
        assert_eq!(cluster.sql("SELECT position FROM annal_logs"), (before + 1).to_string());
    }
    assert_sound(&node).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn with_the_upstream_down_reads_show_their_lag_writes_fail_and_both_recover() {
    let cluster = Cluster::new();
    let [node, other] = [(); 2].map(|()| Node::start(&cluster.url(""), "--run-queue"));
    let add = |id: &str| format!(r#"POST /v1/memories {{"id": "{id}", "content": "{id}"}}"#);
    node.send(&add("before")).await.ok();
    cluster.kill();

    until(async || node.send("GET /v1/memories/before").await.lag_ms > Some(1000)).await;
    assert_eq!(node.send("GET /v1/search?query=before").await.ok()["total"], 1);
    node.send_at(1, "GET /healthz").await.ok();
    for refusal in [node.send(&add("during")).await, node.send_at(2, "GET /v1/memories").await] {
        assert_eq!((refusal.status, &refusal.body["code"]), (503, &"Unavailable".into()));
    }
    assert_eq!(node.send("GET /v1/upstream").await.ok()["failure"]["code"], "Unavailable");
    let one_shot = node.home.run("memory get before");
    let warning = String::from_utf8(one_shot.stderr).unwrap();
    assert!(one_shot.status.success() && warning.contains("may be stale"), "{warning}");
    let new = tempfile::tempdir().unwrap();
    let options = Options::default().upstream(Upstream::new(&cluster.url("")).unwrap());
    refused(Engine::open_with(&new, options).await, ErrorCode::Unavailable, "127.0.0.1");

    cluster.start();
    other.send(&add("after")).await.ok();
    until(async || node.send("GET /v1/memories/after").await.status == 200).await;
    until(async || node.send("GET /v1/upstream").await.ok()["failure"].is_null()).await;
    node.send(&add("last")).await.ok();
    assert_eq!(node.send("GET /v1/memories").await.ok()["total"], 3);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_server_that_says_nothing_is_given_up_on_and_the_next_host_is_tried() {
    let cluster = Cluster::new();
    let [first, second] = [cluster.port; 2].map(Proxy::before);
    let node = Replica::of(&url(&[first.port, second.port], "connect_timeout=1")).await;
    node.add_element(memory("a")).await.unwrap();
    first.silence(true);
    node.add_element(memory("b")).await.unwrap();

    second.silence(true);
    // More callers wait for the upstream than the engine has threads for reads.
    let ask = |engine: Engine| async move { engine.catch_up(MinPosition::Newest).await };
    let waiting: tokio::task::JoinSet<_> = (0..100).map(|_| ask(node.clone())).collect();
    tokio::task::yield_now().await;
    node.get_element("b").await.unwrap();
    refused(node.add_element(memory("c")).await, ErrorCode::Unavailable, "no answer within 1 s");
    for outcome in waiting.join_all().await {
        refused(outcome, ErrorCode::Unavailable, "no answer");
    }
    first.silence(false);
    second.silence(false);
    assert_eq!(node.newest().await, ["a", "b"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_writer_that_stalls_holds_up_only_its_own_log_and_is_cut_off() {
    let cluster = Cluster::new();
    let proxy = Proxy::before(cluster.port);
    let patient =
        "sslmode=disable&connect_timeout=60&options=-c%20idle_in_transaction_session_timeout%3D";
    let staller = Replica::of(&url(&[proxy.port], &format!("{patient}0"))).await;
    let hasty = Options::default().tokenizer(Words).lock_timeout(std::time::Duration::from_secs(3));
    let same = Replica::with(&cluster.url(""), hasty.clone()).await;
    let other = Replica::with(&cluster.url("log=other"), hasty).await;
    staller.add_element(memory("a")).await.unwrap();
    other.add_element(memory("x")).await.unwrap();
    same.newest().await;

    proxy.cut_at_next_commit(Commit::Held);
    let stalled = tokio::spawn({
        let engine = staller.clone();
        async move { engine.add_element(memory("b")).await }
    });
    until(async || proxy.has_cut()).await;
    other.add_element(memory("y")).await.unwrap();
    refused(same.add_element(memory("c")).await, ErrorCode::Busy, "the upstream's log");
    proxy.silence(false);
    stalled.await.unwrap().unwrap();
    assert_eq!(same.newest().await, ["a", "b"]);

    // The server ends the transaction of a node that it no longer hears from.
    let staller = Replica::of(&url(&[proxy.port], &format!("{patient}1s"))).await;
    proxy.cut_at_next_commit(Commit::Held);
    let stalled = tokio::spawn({
        let engine = staller.clone();
        async move { engine.add_element(memory("e")).await }
    });
    until(async || proxy.has_cut()).await;
    Replica::of(&cluster.url("")).await.add_element(memory("d")).await.unwrap();
    proxy.silence(false);
    stalled.await.unwrap().unwrap();
    assert_eq!(same.newest().await, ["a", "b", "d", "e"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn after_a_restored_backup_a_replica_stops_says_so_and_overwrites_nothing() {
    let cluster = Cluster::new();
    let writer = Replica::of(&cluster.url("")).await;
    writer.add_element(memory("kept")).await.unwrap();
    let restored = cluster.backup();
    writer.add_element(memory("lost")).await.unwrap();
    let both = url(&[cluster.port, restored.port], "");
    let node = Node::start(&both, "");
    let head = node.send("GET /v1/chain").await.ok();
    cluster.kill();
    restored.start();

    let is_stopped = async |how: &str| {
        let status = async || node.send("GET /v1/upstream").await.ok()["failure"].to_string();
        until(async || status().await.contains(how)).await;
        let write = node.send(r#"POST /v1/memories {"content": "new"}"#).await;
        assert_eq!(write.body["code"], "Diverged");
        assert_eq!(node.send("GET /healthz").await.status, 500);
        assert_eq!(node.send_at(2, "GET /v1/memories").await.body["code"], "Diverged");
        assert_eq!(node.send("GET /v1/chain").await.ok(), head);
    };
    is_stopped("it ends at position 1, and this store has 2").await;
    let new = Replica::of(&both).await;
    for id in ["other", "more"] {
        new.add_element(memory(id)).await.unwrap();
        is_stopped("its record 2 is not this store's").await;
    }
    assert_eq!(new.newest().await, ["kept", "other", "more"]);
    assert_eq!(node.home.run("upstream status").status.code(), Some(1));
    assert_eq!(node.home.json("upstream detach"), head);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_repeat_is_not_acknowledged_before_the_standby_has_the_write() {
    let cluster = Cluster::new();
    let standby = cluster.synchronous_standby();
    let hasty = Options::default().tokenizer(Words).lock_timeout(std::time::Duration::from_secs(1));
    let node = Replica::with(&cluster.url("connect_timeout=1"), hasty).await;
    node.add_element(memory("a")).await.unwrap();
    standby.kill();
    let write = async || node.clone().with_idempotency_key("k").add_element(memory("b")).await;
    assert_eq!(write().await.unwrap_err().code(), ErrorCode::OutcomeUnknown);

    // Its commit now shows on the primary alone.
    cluster
        .sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
    until(async || node.newest().await == ["a", "b"]).await;
    write().await.unwrap_err();
    standby.start();
    until(async || write().await.is_ok()).await;
    assert_eq!(node.head().await.unwrap().position, 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_watch_logs_a_change_that_came_while_the_upstream_was_down() {
    let (cluster, files) = (Cluster::new(), folder(&[("a.rs", "one")]));
    let node = Replica::of(&cluster.url("")).await;
    let mut watch = at(&node, &files).watch(WatchOptions::default()).unwrap();
    watch.next().await.unwrap();
    cluster.kill();
    write_file(&files, "b.rs", "two");
    // The second failure comes without an event, and so does the scan that succeeds.
    for _ in 0..2 {
        refused(watch.next().await, ErrorCode::Unavailable, "127.0.0.1");
    }
    cluster.start();
    assert_eq!(watch.next().await.unwrap().files, 2);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_does_not_open_on_the_start_of_a_log() {
    let cluster = Cluster::new();
    let writer = Replica::of(&cluster.url("")).await;
    for id in ["a", "b"] {
        writer.add_element(memory(id)).await.unwrap();
    }
    cluster.sql("UPDATE annal_rows SET log = 'aside' WHERE position = 2");
    let dir = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        let options = Options::default().upstream(Upstream::new(&cluster.url("")).unwrap());
        refused(Engine::open_with(&dir, options).await, ErrorCode::Diverged, "record 2");
    }
    cluster.sql("UPDATE annal_rows SET log = 'default'");
    let node = Replica::in_folder(dir, &cluster.url(""), Options::default()).await;
    let dir = node.offline().await;
    cluster.kill();
    let node = Replica::in_folder(dir, &cluster.url(""), Options::default()).await;
    node.get_element("b").await.unwrap();
}
