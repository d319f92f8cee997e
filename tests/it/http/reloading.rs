//! The token file, changed while the server runs.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::connections::{eventually, expect, rest};
use super::events::Stream;
use super::mcp::rpc;
use super::{Answer, OTHER, OWNER, READER, SHOP, Served};
use crate::cli::Home;

const NEW: &str = "new-0123456789abcdef";

impl Served {
    fn hang_up(&self) {
        let kill = Command::new("kill").args(["-HUP", &self.process.id().to_string()]).status();
        assert!(kill.unwrap().success());
    }

    /// Replaces the file as an editor does.
    fn replace_tokens(&self, lines: impl AsRef<[u8]>) {
        self.home.write("draft", lines);
        fs::rename(self.home.path("draft"), self.home.path("tokens")).unwrap();
    }

    fn await_status(&self, token: &str, status: u16) {
        let ask = || rest(self.begin_as(token, "GET /v1/token", "Connection: close\r\n"));
        eventually(|| ask().starts_with(&format!("HTTP/1.1 {status}")));
    }
}

/// Points a link elsewhere in one step, as Kubernetes does.
fn relink(home: &Home, link: &str, target: &str) {
    symlink(target, home.path("new-link")).unwrap();
    fs::rename(home.path("new-link"), home.path(link)).unwrap();
}

#[tokio::test]
async fn a_file_that_is_rewritten_or_renamed_over_is_read_again() {
    let served = Served::start("--read-only");
    served.home.write("tokens", format!("{NEW} name=newcomer"));
    served.await_status(NEW, 200);
    served.send(OWNER, "GET /v1/token").await.refuses(401, "unknown");
    assert_eq!(rpc(&served, OWNER, "", "tools/list", json!({})).await["code"], "Unauthorized");
    served.send(NEW, "POST /v1/scans").await.refuses(403, "may only read");

    served.replace_tokens(OWNER);
    served.await_status(OWNER, 200);
    served.send(NEW, "GET /v1/token").await.refuses(401, "unknown");
}

#[tokio::test]
async fn a_swapped_link_is_followed_and_its_new_file_is_kept_out_of_the_workspace() {
    let home = Home::new();
    home.write("shop/one/list.txt", OWNER);
    symlink("shop/one", home.path("data")).unwrap();
    symlink("data/list.txt", home.path("tokens")).unwrap();
    let served = Served::in_home(home, "--token-file ../tokens");
    served.home.write("shop/two/list.txt", format!("{OWNER}\n{NEW} name=zanzibar"));
    served.home.write("shop/notes.txt", "zanzibar");
    relink(&served.home, "data", "shop/two");
    served.await_status(NEW, 200);
    let found = served.ok("GET /v1/code?query=zanzibar").await.to_string();
    assert!(found.contains("notes.txt") && !found.contains("list.txt"), "{found}");
}

#[tokio::test]
async fn sighup_reads_even_an_unchanged_file_again() {
    let served = Served::start("-v");
    served.hang_up();
    served.await_log("read ../tokens again tokens=4");
    served.ok("GET /v1/token").await;
}

#[tokio::test]
async fn sighup_does_not_stop_a_server_without_a_file() {
    let served = Served::in_home(Home::new(), "");
    served.hang_up();
    served.await_log("there is no --token-file");
    served.await_status(served.listening["token"].as_str().unwrap(), 200);
}

#[tokio::test]
async fn tokens_from_a_pipe_are_read_once_and_kept() {
    let home = Home::new();
    let pipe = home.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::spawn(|| fs::write(pipe, OWNER).unwrap());
    let served = Served::in_home(home, "--token-file ../pipe");
    served.hang_up();
    served.await_log("../pipe is not a regular file");
    served.ok("GET /v1/token").await;
}

#[tokio::test]
async fn a_faulty_or_missing_file_leaves_the_tokens_as_they_were_and_says_why() {
    let served = Served::start("");
    let mut stream = Stream::open(served.request("GET /v1/events").bearer_auth(READER)).await;
    served.replace_tokens(format!("{NEW}\n{OWNER} {SHOP}"));
    served.await_log("the tokens stay as they were: ../tokens: line 2: word 2 is unknown");
    served.replace_tokens(b"not \xff text");
    served.await_log("neither UTF-8 nor UTF-16");
    fs::remove_file(served.home.path("tokens")).unwrap();
    served.await_log("cannot read ../tokens");

    served.send(NEW, "GET /v1/token").await.refuses(401, "unknown");
    served.ok(r#"POST /v1/memories {"content": "x"}"#).await;
    assert!(stream.next().await.is_some() && !served.home.path("tokens").exists());
    served.replace_tokens(NEW);
    served.await_status(NEW, 200);
    assert_eq!(served.log().matches("stay as they were").count(), 3);
    assert!(!served.log().contains("0123456789abcdef"));
}

#[tokio::test]
async fn a_file_without_tokens_revokes_all_and_lets_nobody_in() {
    let served = Served::start("");
    served.replace_tokens("# nobody\n");
    served.await_log("all tokens are revoked");
    for token in [OWNER, READER, ""] {
        served.send(token, "GET /v1/memories").await.refuses(401, "Unauthorized");
    }
    for route in ["GET /v1/memories", "GET /metrics", "POST /mcp"] {
        Answer::to(served.request(route)).await.refuses(401, "no token was sent");
    }
    assert_eq!(Answer::to(served.request("GET /healthz")).await.status, 200);
    served.replace_tokens(OWNER);
    served.await_status(OWNER, 200);
}

#[tokio::test]
async fn a_stream_ends_when_its_token_is_revoked_or_changed_and_not_otherwise() {
    let lines = |words: [&str; 4]| -> String {
        words.iter().enumerate().map(|(index, it)| format!("{NEW}{index} {it}\n")).collect()
    };
    let home = Home::new();
    home.write(
        "tokens",
        format!("{OWNER}\n{OTHER}\n{}", lines(["", "", "project=a", "read-only"])),
    );
    let served = Served::in_home(home, "--token-file ../tokens");
    let follow = |token: &str| served.request("GET /v1/events").bearer_auth(token);
    let mut kept = Stream::open(follow(OWNER)).await;
    let mut ending = vec![follow(OTHER).send().await.unwrap()];
    for index in 0..4 {
        ending.push(follow(&format!("{NEW}{index}")).send().await.unwrap());
    }

    let changed = lines(["read-only", "name=renamed", "project=b", ""]);
    served.replace_tokens(format!("{changed}{OWNER} name=http # the same rights"));
    for stream in ending {
        let text = stream.text().await.unwrap();
        assert!(text.contains("event: error\n") && text.contains("Unauthorized"), "{text}");
    }
    let mut reopened = Stream::open(follow(&format!("{NEW}0"))).await;
    served.ok(r#"POST /v1/memories {"content": "x"}"#).await;
    assert!(kept.next().await.is_some() && reopened.next().await.is_some());
}

#[tokio::test]
async fn a_request_whose_body_arrives_after_the_revocation_is_refused() {
    let served = Served::start("");
    let body = r#"{"content": "late"}"#;
    let headers = format!("Content-Length: {}\r\nExpect: 100-continue\r\n", body.len());
    let begun = ["POST /v1/memories", "POST /mcp"].map(|route| {
        let mut stream = served.begin_as(SHOP, route, &headers);
        expect(&mut stream, "HTTP/1.1 100 Continue\r\n\r\n");
        stream
    });
    served.replace_tokens(OWNER);
    served.await_status(SHOP, 401);
    for mut stream in begun {
        stream.write_all(body.as_bytes()).unwrap();
        expect(&mut stream, "HTTP/1.1 401");
    }
    assert_eq!(served.position().await, 0);
}

#[test]
fn a_token_that_stays_keeps_its_share() {
    let served = Served::start("--timeout 8");
    let follow = |token| served.begin_as(token, "GET /v1/events", "");
    let mut streams: Vec<_> = (0..64).map(|_| follow(READER)).collect();
    streams.iter_mut().for_each(|stream| expect(stream, "HTTP/1.1 200"));
    served.replace_tokens(format!("{NEW}\n{READER} read-only"));
    served.await_status(NEW, 200);
    expect(&mut follow(READER), "HTTP/1.1 429");
    expect(&mut follow(NEW), "HTTP/1.1 200");
}

#[cfg(target_os = "linux")]
#[test]
fn a_revoked_token_s_thread_ends() {
    let served = Served::start("");
    let threads = || {
        let tasks = fs::read_dir(format!("/proc/{}/task", served.process.id())).unwrap();
        let names =
            tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
        names.filter(|name| name.trim() == "annal-token").count()
    };
    served.await_status(OWNER, 200);
    let mut stream = served.begin_as(READER, "GET /v1/events", "");
    expect(&mut stream, "HTTP/1.1 200");
    // A thread that one of them starts has its name too, until it has set its own.
    eventually(|| threads() == 2);
    served.replace_tokens(OWNER);
    eventually(|| threads() == 1);
}
