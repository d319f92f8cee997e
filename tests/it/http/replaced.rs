//! A server whose store changes under it.

use super::*;

#[tokio::test]
async fn a_deleted_store_takes_no_write_and_fails_the_health_check() {
    let served = Served::start("");
    served.ok(r#"POST /v1/memories {"content": "first"}"#).await;
    std::fs::remove_dir_all(served.home.path("store")).unwrap();
    let write = served.send(OWNER, r#"POST /v1/memories {"content": "second"}"#).await;
    write.refuses(500, "moved or deleted");
    let health = Answer::to(served.request("GET /healthz")).await;
    health.refuses(500, "cannot be used");
    assert!(!health.text.contains(served.home.path("").to_str().unwrap()));
}

#[tokio::test]
async fn an_idle_server_lets_go_of_the_file_that_a_purge_replaces() {
    let served = Served::start("");
    served.ok(r#"POST /v1/memories {"content": "first", "id": "m"}"#).await;
    served.home.json_in("shop", "memory forget m --erase");
    served.home.json("purge");
    let holders = annal_events::Holder::all(&served.home.path("store"));
    assert!(holders.iter().all(|holder| !holder.has_old_file), "{holders:?}");
    served.ok(r#"POST /v1/memories {"content": "second", "id": "n"}"#).await;
    assert_eq!(served.home.json_in("shop", "memory get n")["content"], "second");
}
