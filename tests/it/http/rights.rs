//! Each token's limits, on every route of the OpenAPI document.

use serde_json::json;

use super::samples::{MARK, samples, server};
use super::{Answer, OTHER, OWNER, READER, SHOP, Served, items};

#[tokio::test]
async fn the_owner_may_do_everything_and_repeat_each_write_under_its_key() {
    let served = server("");
    for (key, sample) in samples(&served).await.iter().enumerate() {
        let request =
            || served.request(&sample.line).bearer_auth(OWNER).header("Idempotency-Key", key);
        let before = served.position().await;
        let first = Answer::to(request()).await;
        assert_eq!(first.status, 200, "{}: {}", sample.line, first.text);
        let after = served.position().await;
        let of_files =
            ["index", "purge", "retention", "sync", "frames/f1/share", "frames/f1/unshare"];
        let is_logged = sample.writes() && !of_files.contains(&&sample.line["POST /v1/".len()..]);
        assert_eq!(after > before, is_logged, "{}", sample.line);
        if sample.writes() {
            // These tell of the work that was done, and a repeat does none.
            let of_work = match sample.route.rsplit('/').next() {
                Some("import") => &["created", "skipped"][..],
                Some("merge") => &["counts", "created", "skipped"],
                Some("learn") => &["entries"],
                Some("unshare") => &["file", "author"],
                Some("purge") => &["bytes_before", "bytes_after"],
                _ => &["hashed", "proposals"],
            };
            let lasting = |answer: Answer| {
                let mut reply = answer.json();
                reply.as_object_mut().unwrap().retain(|name, _| !of_work.contains(&name.as_str()));
                reply
            };
            assert_eq!(lasting(Answer::to(request()).await), lasting(first), "{}", sample.line);
            assert_eq!(served.position().await, after, "{}", sample.line);
        }
    }
    assert_eq!(served.ok("GET /v1/chain/verification").await["ok"], true);
}

#[tokio::test]
async fn nothing_with_data_answers_without_a_token() {
    let served = server("");
    let (samples, position) = (samples(&served).await, served.position().await);
    let (public, guarded): (Vec<_>, Vec<_>) = samples.iter().partition(|it| it.reach() == "public");
    for sample in &public {
        let answer = Answer::to(served.request(&sample.line)).await;
        assert!(answer.status == 200 && !answer.text.contains(MARK));
    }
    assert_eq!(
        public.iter().map(|it| &it.route).collect::<Vec<_>>(),
        ["GET /healthz", "GET /openapi.json"]
    );
    assert!(Answer::to(served.request("GET /")).await.text.contains("<html"));
    for line in guarded.iter().map(|it| it.line.as_str()).chain(["POST /mcp {}", "GET /mcp"]) {
        Answer::to(served.request(line)).await.refuses(401, "no token");
        let basic = served.request(line).header("Authorization", format!("Basic {OWNER}"));
        Answer::to(basic).await.refuses(401, "no token");
        for wrong in [&OWNER[1..], &OWNER[..OWNER.len() - 1], &OWNER.to_uppercase()] {
            served.send(wrong, line).await.refuses(401, "unknown");
        }
    }
    assert_eq!(served.position().await, position);
}

#[tokio::test]
async fn no_route_answers_another_host_or_origin() {
    let served = server("--allow-host Annal.Example");
    let (samples, position) = (samples(&served).await, served.position().await);
    let with = |line: &str, name: &str, value: &str| {
        Answer::to(served.request(line).bearer_auth(OWNER).header(name, value))
    };
    for line in samples.iter().map(|it| it.line.as_str()).chain(["POST /mcp {}", "GET /"]) {
        for host in ["other.example", "localhost.example", "127.0.0.1.example:80", "a@localhost"] {
            with(line, "Host", host).await.refuses(403, "--allow-host");
        }
        for origin in ["null", "http://other.example", "http://127.0.0.1:1"] {
            with(line, "Origin", origin).await.refuses(403, "may not call");
        }
    }
    assert_eq!(served.position().await, position);
    for host in ["localhost:1", "[::1]:1", "annal.example:443"] {
        assert_eq!(with("GET /v1/token", "Host", host).await.status, 200);
    }
    assert_eq!(with("GET /v1/token", "Origin", served.url()).await.status, 200);
}

#[tokio::test]
async fn a_read_only_token_reads_everything_and_writes_nothing() {
    let served = server("");
    let (samples, position) = (samples(&served).await, served.position().await);
    served.home.write("shop/lib.rs", "pub fn changed() {}\n");
    for sample in samples {
        let answer = served.send(READER, &sample.line).await;
        match sample.writes() {
            true => answer.refuses(403, "may only read"),
            false => assert_eq!(answer.status, 200, "{}: {}", sample.line, answer.text),
        }
    }
    let dry = served.send(READER, r#"POST /v1/contexts {"dry_run": true}"#).await;
    assert!(dry.text.contains(MARK) && dry.json()["receipt"].is_null());
    let plan = served.send(READER, r#"POST /v1/frames/generate {"dry_run": true}"#).await;
    assert!(plan.json()["plan"].is_array(), "{plan:?}");
    let scan = served.send(READER, r#"POST /v1/contexts {"dry_run": true, "scan": true}"#).await;
    scan.refuses(403, "may only read");
    assert_eq!(served.position().await, position);
}

#[tokio::test]
async fn a_token_of_the_project_may_do_all_but_what_covers_the_store() {
    let served = server("");
    let (samples, position) = (samples(&served).await, served.position().await);
    for sample in samples {
        let answer = served.send(SHOP, &sample.line).await;
        match sample.reach() {
            "store" => answer.refuses(403, "whole store"),
            _ => assert_eq!(answer.status, 200, "{}: {}", sample.line, answer.text),
        }
        if sample.writes() {
            let unowned = served.send(SHOP, &sample.with("no_project=true")).await;
            assert!(unowned.status < 500, "{}: {unowned:?}", sample.line);
        }
        if items(&sample.operation["parameters"]).any(|it| it["name"] == "all_projects") {
            served.send(SHOP, &sample.with("all_projects=true")).await.refuses(403, "bound");
        }
    }
    for line in [
        r#"POST /v1/memories {"content": "for all too", "scope": "global"}"#,
        r#"PATCH /v1/memories/shared {"content": "changed"}"#,
        "DELETE /v1/memories/shared",
    ] {
        served.send(SHOP, line).await.refuses(403, "only in its own project");
    }
    assert_eq!(served.projects_written_after(position).await, ["shop"]);
    assert_eq!(served.ok("GET /v1/log?limit=1").await["records"][0]["by"], "shop bot");
}

#[tokio::test]
async fn a_token_of_another_project_neither_sees_nor_changes_this_one() {
    let served = server("");
    let (samples, position) = (samples(&served).await, served.position().await);
    let commands = served.ok("GET /v1/commands").await;
    for sample in samples {
        let ways = ["no_project=false", "project=shop", "no_project=true", "all_projects=true"];
        for way in ways {
            let answer = served.send(OTHER, &sample.with(way)).await;
            assert!(
                answer.status < 500 && !answer.text.contains(MARK),
                "{}: {answer:?}",
                sample.with(way)
            );
            if way == "project=shop" && sample.reach() != "public" {
                answer.refuses(404, "project not found");
            } else if ["store", "workspace"].contains(&sample.reach()) {
                answer.refuses(403, "token");
            }
        }
    }
    for line in
        [r#"POST /v1/contexts {"scan": true}"#, r#"POST /v1/contexts {"paths": ["lib.rs"]}"#]
    {
        served.send(OTHER, line).await.refuses(403, "workspace");
    }
    for line in [
        r#"POST /v1/memories {"content": "planted", "project_id": "shop"}"#,
        r#"POST /v1/imports/memories {"content": "planted", "project_id": "shop"}"#,
    ] {
        served.send(OTHER, line).await.refuses(404, "project not found");
    }
    assert_eq!(served.projects_written_after(position).await, ["shop2"]);
    assert_eq!(served.ok("GET /v1/commands").await, commands);

    let rights = served.send(OTHER, "GET /v1/token").await.json();
    assert_eq!(
        json!([rights["bound_to"], rights["project"], rights["workspace"], rights["read_only"]]),
        json!(["shop2", "shop2", null, false])
    );
}

#[tokio::test]
async fn code_is_served_unasked_only_in_the_server_s_own_project() {
    let served = Served::start("");
    served.home.write("shop/lib.rs", "fn refund() {}");
    let build = async |way: &str, more: &str| {
        let line = format!(r#"POST /v1/contexts?{way} {{"query": "lib.rs"{more}}}"#);
        served.ok(&line).await["included"][0]["kind"] == "excerpt"
    };
    assert!(build("project=shop", "").await);
    assert!(!build("project=shop2", "").await && !build("no_project=true", "").await);
    assert!(build("project=shop2", r#", "paths": ["lib.rs"]"#).await);
}
