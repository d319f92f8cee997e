//! One token cannot take the server from another.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use futures_util::future::join_all;
use serde_json::json;

use super::connections::{expect, rest};
use super::events::Stream;
use super::{OTHER, OWNER, READER, Served};

const CONTINUE: &str = "HTTP/1.1 100 Continue\r\n\r\n";

/// The status line and the headers of the next reply.
fn head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

fn is_told_to_wait(head: &str) -> bool {
    head.starts_with("HTTP/1.1 429") && head.contains("retry-after: 1")
}

impl Served {
    /// A request that asks before it sends its body.
    fn offer(&self, route: &str, bytes: usize) -> TcpStream {
        self.begin(route, &format!("Content-Length: {bytes}\r\nExpect: 100-continue\r\n"))
    }

    fn assert_others_are_served(&self) {
        for route in ["GET /v1/memories", "GET /healthz"] {
            let reply = rest(self.begin_as(OTHER, route, "Connection: close\r\n"));
            assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
        }
    }
}

#[test]
fn a_token_has_only_so_many_streams() {
    let served = Served::start("--timeout 12");
    let streams: Vec<_> = (0..256).map(|_| served.begin_as(READER, "GET /v1/events", "")).collect();
    let heads: Vec<_> = streams.iter().map(head).collect();
    assert_eq!(heads.iter().filter(|head| head.starts_with("HTTP/1.1 200")).count(), 64);
    assert_eq!(heads.iter().filter(|head| is_told_to_wait(head)).count(), 192);
    served.assert_others_are_served();
    expect(&mut served.begin_as(OTHER, "GET /v1/events", ""), "HTTP/1.1 200");
    drop(streams);
    expect(&mut served.begin_as(READER, "GET /v1/events", ""), "HTTP/1.1 200");
}

#[test]
fn silent_connections_give_way_and_busy_ones_do_not() {
    let served = Served::start("--max-connections 256 --timeout 600");
    let body = r#"{"content": "x"}"#;
    let mut busy = served.offer("POST /v1/memories", body.len());
    expect(&mut busy, CONTINUE);
    let mut silent: Vec<_> = (0..300).map(|_| served.connect().unwrap()).collect();
    served.assert_others_are_served();
    assert_eq!(rest(silent.remove(0)), "");
    busy.write_all(body.as_bytes()).unwrap();
    expect(&mut busy, "HTTP/1.1 200");
}

#[test]
fn a_tokens_requests_leave_connections_for_the_others() {
    let served = Served::start("--max-connections 8 --timeout 600");
    let begun = [(); 6].map(|()| {
        let mut stream = served.offer("POST /v1/memories", 20);
        expect(&mut stream, CONTINUE);
        stream
    });
    let waiting = ["POST /mcp", "POST /v1/memories"].map(|route| served.offer(route, 20));
    served.assert_others_are_served();
    let refusal = head(&waiting[0]);
    assert!(is_told_to_wait(&refusal) || refusal.starts_with("HTTP/1.1 503"), "{refusal}");
    drop((begun, waiting));
    expect(&mut served.offer("POST /v1/memories", 20), CONTINUE);
}

#[tokio::test]
async fn a_token_has_room_for_one_body_of_the_largest_size() {
    let served = Served::start("--timeout 20");
    let mut first = served.offer("POST /v1/memories", 16 << 20);
    expect(&mut first, CONTINUE);
    let mut chunked = served.begin("POST /v1/memories", "Transfer-Encoding: chunked\r\n");
    chunked.write_all(format!("{:x}\r\n{}", 70_000, " ".repeat(70_000)).as_bytes()).unwrap();
    let declared = ["POST /v1/memories", "POST /mcp"].map(|route| served.offer(route, 100_000));

    served.ok(r#"POST /v1/memories {"content": "small"}"#).await;
    let large = format!(r#"POST /v1/memories {{"content": "large"}}{}"#, " ".repeat(100_000));
    assert_eq!(served.send(OTHER, &large).await.status, 200);
    for refusal in declared.iter().chain([&chunked]).map(head) {
        assert!(is_told_to_wait(&refusal), "{refusal}");
    }
    drop(first);
    served.ok(&large).await;
    assert_eq!(served.position().await, 3);

    let anonymous = head(&served.offer("GET /healthz", 100_000));
    assert!(anonymous.starts_with("HTTP/1.1 413"), "{anonymous}");
}

#[tokio::test]
async fn replies_that_a_token_does_not_read_hold_back_only_its_own_work() {
    let served = Served::start("--timeout 20");
    for number in 0..10 {
        let memory = json!({"content": number.to_string(), "data": {"x": ". ".repeat(450_000)}});
        served.ok(&format!("POST /v1/memories {memory}")).await;
    }
    let mut events =
        Stream::open(served.request("GET /v1/events?from=11").bearer_auth(READER)).await;
    // Eight replies of 9 MB are over the 64 MiB.
    let unread = [(); 8].map(|()| {
        let mut stream = served.begin_as(READER, "GET /v1/memories", "Connection: close\r\n");
        expect(&mut stream, "HTTP/1.1 200");
        stream
    });
    let large = json!({"content": "late", "data": {"x": ". ".repeat(50_000)}});
    served.ok(&format!("POST /v1/memories {large}")).await;
    served.send(READER, "GET /v1/token").await.refuses(429, "has not read");
    served.assert_others_are_served();
    for mut stream in unread {
        assert!(stream.read_to_end(&mut Vec::new()).unwrap() > 9_000_000);
    }
    assert_eq!(served.send(READER, "GET /v1/token").await.status, 200);
    assert_eq!(events.next().await.unwrap()["position"], 11);
}

#[tokio::test]
async fn parallel_requests_past_a_share_wait_their_turn() {
    let served = Served::start("--timeout 600");
    let write = |number: usize, padding: usize| {
        format!(r#"POST /v1/memories {{"content": "n{number}"}}{}"#, " ".repeat(padding))
    };
    let mut lines: Vec<_> = (0..200).map(|number| write(number, 0)).collect();
    lines.extend((200..204).map(|number| write(number, 6 << 20)));
    lines.extend((0..40).map(|_| "GET /v1/graph/stats".to_owned()));
    join_all(lines.iter().map(|line| served.ok(line))).await;
    assert_eq!(served.position().await, 204);
}

#[tokio::test]
async fn surveys_of_a_token_take_turns_and_one_whose_caller_has_left_ends() {
    let served = Served::start("--timeout 12");
    let mut first = served.offer("GET /v1/graph/stats", 2);
    expect(&mut first, CONTINUE);
    assert_eq!(served.send(OTHER, "GET /v1/graph/stats").await.status, 200);
    served.ok("GET /v1/memories").await;
    served.send(OWNER, "GET /v1/graph/check").await.refuses(429, "a whole project");
    drop(first);
    served.ok("GET /v1/graph/check").await;
}

#[tokio::test]
async fn the_stats_that_are_served_are_those_of_the_loaded_graph() {
    let served = Served::start("");
    for memory in [
        json!({"id": "hub", "content": "a", "related_to": ["old", "leaf", "nowhere"]}),
        json!({"id": "leaf", "content": "b", "links": [{"type": "uses", "to": "hub"}]}),
        json!({"id": "old", "content": "c", "related_to": ["hub"]}),
        json!({"id": "new", "content": "d", "supersedes": "old"}),
    ] {
        served.ok(&format!("POST /v1/memories {memory}")).await;
    }
    let stats = served.ok("GET /v1/graph/stats").await;
    assert_eq!(stats, served.home.json_in("shop", "graph stats"));
    assert_eq!([&stats["links"], &stats["dangling"]], [2, 1]);
    assert_eq!(stats["orphans"], json!(["new"]));
}
