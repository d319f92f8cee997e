//! Following a log, and demanding a position.

use std::sync::{Arc, Mutex};

use annal::{Engine, LogFilter, MinPosition, NewElement, Options, Progress, RemoveElement};
use serde_json::json;

use super::Replica;
use super::cluster::Cluster;
use super::node::{Answer, Node};
use super::proxy::Proxy;
use crate::desk::until;
use crate::fixture::{Words, assert_sound, memory};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_client_reads_its_own_write_from_another_node() {
    let cluster = Cluster::new();
    let [a, b] = [(); 2].map(|()| Node::start(&cluster.url(""), ""));
    for number in 1..=20 {
        let line = format!(r#"POST /v1/memories {{"id": "m{number}", "content": "{number}"}}"#);
        assert_eq!(a.send(&line).await.position, Some(number));
        let wanted = if number % 2 == 0 { number.to_string() } else { "newest".into() };
        let read = b.send_at(wanted, &format!("GET /v1/memories/m{number}")).await;
        assert_eq!((read.status, read.position), (200, Some(number)));
    }
    assert_eq!(b.send("GET /v1/memories/none").await.position, Some(20));
    assert_eq!(b.send_at(21, "GET /v1/memories").await.status, 409);
    assert_eq!(b.send_at("soon", "GET /v1/memories").await.status, 400);

    let call = async |wanted: u64| {
        let params = json!({"name": "search_memories", "arguments": {"query": "20"}, "_meta": {"annal/min_position": wanted}});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let request =
            b.request(&format!("POST /mcp {call}")).header("content-type", "application/json");
        let request = request.header("accept", "application/json, text/event-stream");
        Answer::to(request).await.unwrap().ok()["result"].take()
    };
    let found = call(20).await;
    assert_eq!(
        (&found["structuredContent"]["total"], &found["_meta"]["annal/position"]),
        (&1.into(), &20.into())
    );
    assert_eq!(call(21).await["structuredContent"]["code"], "Conflict");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_node_follows_unasked_even_when_no_notification_is_sent() {
    let cluster = Cluster::new();
    let (writer, reader) =
        (Replica::of(&cluster.url("")).await, Replica::of(&cluster.url("")).await);
    let mut records = reader.subscribe(LogFilter::default()).unwrap();
    writer.add_element(memory("a")).await.unwrap();
    assert_eq!(records.next().await.unwrap().unwrap().position, 1);

    cluster.sql("CREATE ROLE mute LOGIN; GRANT SELECT, INSERT, UPDATE, DELETE ON annal_logs, annal_rows TO mute");
    cluster.sql("REVOKE EXECUTE ON FUNCTION pg_notify FROM PUBLIC");
    let mute = Replica::of(&cluster.url("").replace("annal@", "mute@")).await;
    mute.add_element(memory("b")).await.unwrap();
    until(async || reader.get_element("b").await.is_ok()).await;
    until(async || cluster.log().contains("permission denied for function pg_notify")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn logs_whose_names_look_alike_or_like_sql_do_not_meet() {
    let cluster = Cluster::new();
    let names =
        ["shop", "Shop", "shop%25", "sho_", "'%3B%20DROP%20TABLE%20annal_rows%3B--", "商店"];
    for name in names {
        let node = Replica::of(&cluster.url(&format!("log={name}"))).await;
        node.add_element(memory(name)).await.unwrap();
    }
    for name in names {
        assert_eq!(Replica::of(&cluster.url(&format!("log={name}"))).await.newest().await, [name]);
    }
}

async fn add_many(engine: &Engine, numbers: std::ops::Range<u32>, padding: &str) {
    let add = |number| {
        let (engine, new) = (engine.clone(), NewElement::memory(format!("{number}{padding}")));
        async move { engine.add_element(new.id(format!("m{number}"))).await.unwrap() }
    };
    numbers.map(add).collect::<tokio::task::JoinSet<_>>().join_all().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_long_log_is_pushed_and_taken_in_pages_past_an_erasure_with_progress() {
    let cluster = Cluster::new();
    let (url, proxy) = (cluster.url(""), Proxy::before(cluster.port));
    let (dir, options) = (tempfile::tempdir().unwrap(), Options::default().tokenizer(Words));
    let own = Engine::open_with(&dir, options.clone()).await.unwrap();
    add_many(&own, 0..12, &"x".repeat(900_000)).await;
    add_many(&own, 12..4200, "").await;
    own.remove_element(RemoveElement::new("m11").erase(true)).await.unwrap();
    let pushed = own.push_upstream(annal::Upstream::new(&url).unwrap(), Progress::default());
    assert_eq!(pushed.await.unwrap().records, 4201);

    let reports = Arc::new(Mutex::new(Vec::new()));
    let progress = Progress::new({
        let reports = reports.clone();
        move |done, total| reports.lock().unwrap().push((done, total))
    });
    let new =
        Replica::with(&super::cluster::url(&[proxy.port], ""), options.progress(progress)).await;
    let reports = reports.lock().unwrap().clone();
    assert!(reports.len() >= 4 && reports[0].0 < 100 && reports.is_sorted(), "{reports:?}");
    assert_eq!(reports.last(), Some(&(4201, Some(4201))));
    assert_eq!(new.head().await.unwrap(), own.head().await.unwrap());

    // It falls more than a page behind, and then writes.
    proxy.silence(true);
    let writer = Replica::of(&url).await;
    add_many(&writer, 4200..8400, "").await;
    proxy.cut_all();
    proxy.silence(false);
    new.add_element(memory("last")).await.unwrap();
    assert_eq!(writer.catch_up(MinPosition::Newest).await.unwrap(), 8402);
    assert_sound(&new).await;
}
