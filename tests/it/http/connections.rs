//! The bounds on bodies, connections and time, and the shutdown.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

#[cfg(unix)]
use super::events::Stream;
use super::{OWNER, Served};

impl Served {
    pub(super) fn connect(&self) -> std::io::Result<TcpStream> {
        let stream = TcpStream::connect(self.url().trim_start_matches("http://"))?;
        stream.set_read_timeout(Some(Duration::from_secs(120))).map(|()| stream)
    }

    /// A connection on which a request has been sent up to its body.
    pub(super) fn begin(&self, route: &str, headers: &str) -> TcpStream {
        self.begin_as(OWNER, route, headers)
    }

    pub(super) fn begin_as(&self, token: &str, route: &str, headers: &str) -> TcpStream {
        let mut stream = self.connect().unwrap();
        let head = format!(
            "{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n{headers}\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }
}

/// All that arrives until the server closes the connection.
pub fn rest(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[track_caller]
pub fn expect(stream: &mut TcpStream, start: &str) {
    let mut bytes = vec![0; start.len()];
    stream.read_exact(&mut bytes).unwrap();
    assert_eq!(String::from_utf8_lossy(&bytes), start);
}

pub fn eventually(mut holds: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(50));
    assert!((0..2400).any(|_| holds() || {
        pause();
        false
    }));
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_however_it_is_sent() {
    let served = Served::start("");
    let over = (16 << 20) + 1;
    for route in ["POST /v1/memories", "POST /v1/imports/memories", "POST /mcp"] {
        let declared = rest(served.begin(route, &format!("Content-Length: {over}\r\n")));
        let mut chunked = served.begin(route, "Transfer-Encoding: chunked\r\n");
        chunked.write_all(format!("{over:x}\r\n{}", " ".repeat(over)).as_bytes()).unwrap();
        for reply in [declared, rest(chunked)] {
            assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("16 MiB"), "{reply}");
        }
    }
    let headers =
        rest(served.begin("GET /healthz", &format!("X-Long: {}\r\n", "x".repeat(200 << 10))));
    assert!(headers.starts_with("HTTP/1.1 431"), "{headers}");
    assert_eq!(served.position().await, 0);
    let body = r#"{"content": "x"}"#;
    served.ok(&format!("POST /v1/memories {body}{}", " ".repeat(over - 1 - body.len()))).await;
}

#[test]
fn connections_past_the_limit_are_told_so_until_one_closes() {
    let served = Served::start("--max-connections 2");
    let mut held = [(); 2].map(|()| served.begin("GET /v1/events", ""));
    held.iter_mut().for_each(|stream| expect(stream, "HTTP/1.1 200"));
    let health = || rest(served.begin("GET /healthz", "Connection: close\r\n"));
    let refusal = health();
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("limit of 2"), "{refusal}");
    drop(held);
    eventually(|| health().starts_with("HTTP/1.1 200"));
}

#[test]
fn a_client_that_stalls_loses_its_connection() {
    let served = Served::start("--timeout 1");
    let silent = served.connect().unwrap();
    let mut slow = served.begin("POST /v1/memories", "Content-Length: 20\r\n");
    slow.write_all(b"{").unwrap();
    assert!(rest(slow).starts_with("HTTP/1.1 408"));
    assert_eq!(rest(silent), "");
}

#[test]
fn a_client_that_stops_reading_loses_its_connection() {
    let served = Served::start("--timeout 1 --max-connections 1");
    let mut deaf = served.begin("GET /openapi.json", "");
    let more = "GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(300);
    deaf.write_all(more.as_bytes()).unwrap();
    expect(&mut deaf, "HTTP/1.1 200");
    // No other connection has come, so it is the timeout that ends this one.
    eventually(|| deaf.write_all(b"\r\n").is_err());
    eventually(|| {
        rest(served.begin("GET /healthz", "Connection: close\r\n")).starts_with("HTTP/1.1 200")
    });
}

#[tokio::test]
async fn a_request_that_waits_too_long_is_answered() {
    let provider = wiremock::MockServer::start().await;
    let never = wiremock::ResponseTemplate::new(500).set_delay(Duration::from_secs(600));
    wiremock::Mock::given(wiremock::matchers::any()).respond_with(never).mount(&provider).await;
    let home = crate::cli::Home::new();
    home.write("tokens", OWNER);
    let config = format!(
        "[providers.slow]\nprovider_type = 'openai'\nendpoint = '{}'\nmodel = 'm'\n\
         [agents.w]\nprovider = 'slow'\nsystem_prompt = 's'\n\
         metadata = {{ user_prompt_file = 'f', user_prompt_directory = 'd' }}",
        provider.uri()
    );
    home.write("store/config.toml", config);
    home.write("shop/annal.toml", "project = 'shop'");
    home.json_in("shop", "scan");
    let served = Served::in_home(home, "--token-file ../tokens --timeout 1");
    served.send(OWNER, "POST /v1/frames/generate").await.refuses(504, "Idempotency-Key");
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_finishes_what_has_begun_and_ends_the_streams() {
    let mut served = Served::start("");
    let mut events = Stream::open(served.request("GET /v1/events").bearer_auth(OWNER)).await;
    let idle = served.connect().unwrap();
    let body = r#"{"id": "late", "content": "sent while the server drains"}"#;
    let headers = format!("Content-Length: {}\r\nExpect: 100-continue\r\n", body.len());
    let mut begun = served.begin("POST /v1/memories", &headers);
    expect(&mut begun, "HTTP/1.1 100 Continue\r\n\r\n");

    let kill = std::process::Command::new("kill").arg(served.process.id().to_string()).status();
    assert!(kill.unwrap().success());
    assert_eq!(events.next().await, None);
    assert_eq!(rest(idle), "");
    assert!(served.connect().is_err());
    begun.write_all(body.as_bytes()).unwrap();
    assert!(rest(begun).starts_with("HTTP/1.1 200"));
    assert!(served.process.wait().unwrap().success());
    assert_eq!(served.home.json_in("shop", "memory get late")["revision"], 1);
}
