//! The gateway, between a plain HTTP client and a provider whose every reply the test gives.

mod erasure;
mod histories;
mod learning;
mod managing;
mod recording;
mod replaying;
mod trust;

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Answer, OWNER, READER, Served, items};
use crate::cli::Home;

const KEY: &str = "sk-provider-0123456789";
const ADA: &str = "ada-0123456789abcdef";
const CHAT: &str = "open/v1/chat/completions";
const RESPONSES: &str = "open/v1/responses";
const MESSAGES: &str = "claude/v1/messages";

struct Gateway {
    served: Served,
    /// What the provider has been sent.
    seen: Arc<Mutex<Vec<(Parts, String)>>>,
    replies: mpsc::UnboundedSender<Response>,
}

/// A reply's status, body, session and receipt.
struct Reply {
    answer: Answer,
    session: String,
    receipt: String,
}

impl Gateway {
    async fn start() -> Self {
        Self::with("", "").await
    }

    /// `settings` go into the table of the provider `open`.
    async fn with(settings: &str, flags: &str) -> Self {
        let (seen, (replies, next)) = (Arc::<Mutex<Vec<_>>>::default(), mpsc::unbounded_channel());
        let (log, next) = (seen.clone(), Arc::new(tokio::sync::Mutex::new(next)));
        let provider =
            axum::Router::new().fallback(async move |request: axum::extract::Request| {
                let (parts, body) = request.into_parts();
                let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
                log.lock().unwrap().push((parts, String::from_utf8(body.into()).unwrap()));
                next.lock().await.recv().await.unwrap_or_default()
            });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let common = format!(
            "endpoint = 'http://{}'\napi_key_env = 'PROVIDER_KEY'",
            listener.local_addr().unwrap()
        );
        tokio::spawn(axum::serve(listener, provider).into_future());
        let home = Home::new();
        home.write(
            "tokens",
            format!("{OWNER} erase\n{READER} read-only\n{ADA} project=shop user=ada\n"),
        );
        let config = format!(
            "[providers.claude]\nprovider_type = 'anthropic'\n{common}\n[providers.open]\nprovider_type = 'openai'\n{common}\n{settings}"
        );
        home.write("store/config.toml", config);
        let served = Served::with_env(
            home,
            &format!("--token-file ../tokens {flags}"),
            &[("PROVIDER_KEY", KEY)],
        );
        Self { served, seen, replies }
    }

    fn post(&self, route: &str, body: &impl ToString) -> RequestBuilder {
        self.post_as(OWNER, route, body)
    }

    fn post_as(&self, token: &str, route: &str, body: &impl ToString) -> RequestBuilder {
        self.served
            .request(&format!("POST /gateway/{route} {}", body.to_string()))
            .bearer_auth(token)
    }

    fn will(&self, reply: impl IntoResponse) {
        self.replies.send(reply.into_response()).unwrap();
    }

    /// The next reply is a stream of what is sent here, and breaks at an error.
    fn will_stream(&self) -> mpsc::UnboundedSender<std::io::Result<String>> {
        let (events, mut next) = mpsc::unbounded_channel();
        let body = Body::from_stream(futures_util::stream::poll_fn(move |cx| next.poll_recv(cx)));
        self.will(([("content-type", "text/event-stream")], body));
        events
    }

    /// A chat whose turns are the user's and the model's by turns, and whose reply is `said`.
    async fn chat(&self, turns: &[&str], said: &str, headers: &[(&str, &str)]) -> Reply {
        self.will(completion(said).to_string());
        let request = headers
            .iter()
            .fold(self.post(CHAT, &chat(turns)), |it, (name, value)| it.header(*name, *value));
        let reply = Reply::to(request).await;
        assert_eq!(reply.answer.status, 200, "{}", reply.answer.text);
        reply
    }

    fn sent(&self) -> Vec<String> {
        self.seen.lock().unwrap().iter().map(|it| it.1.clone()).collect()
    }

    async fn await_sent(&self, count: usize) {
        until(async || self.sent().len() >= count).await;
    }

    async fn calls(&self) -> Vec<Value> {
        items(&self.served.ok("GET /v1/calls").await["calls"]).cloned().collect()
    }

    /// The newest call in full, once it has ended.
    async fn last(&self) -> Value {
        until(async || self.calls().await[0]["status"] != "running").await;
        self.served
            .ok(&format!("GET /v1/calls/{}", self.calls().await[0]["id"].as_str().unwrap()))
            .await
    }

    async fn texts(&self, session: &str) -> Vec<String> {
        let count = self.served.ok(&format!("GET /v1/sessions/{session}")).await["entries"]
            .as_u64()
            .unwrap();
        let entries =
            self.served.ok(&format!("GET /v1/sessions/{session}/entries/0-{}", count - 1)).await;
        items(&entries["entries"]).map(|it| it["text"].as_str().unwrap().into()).collect()
    }

    /// The bytes that a receipt replays to, which have to match its hash.
    fn proven(&self, receipt: &str) -> String {
        let shown = self
            .served
            .home
            .command_in("shop", &format!("context show {receipt}"))
            .output()
            .unwrap();
        let notes = String::from_utf8(shown.stderr).unwrap();
        assert!(shown.status.success() && !notes.contains("unverified"), "{notes}");
        String::from_utf8(shown.stdout).unwrap()
    }

    fn verify(&self) {
        assert_eq!(self.served.home.json("verify")["ok"], true);
    }
}

impl Reply {
    async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let header =
            |name| response.headers().get(name).map_or("", |it| it.to_str().unwrap()).to_owned();
        let (session, receipt) = (header("x-annal-session"), header("x-annal-receipt"));
        let answer =
            Answer { status: response.status().as_u16(), text: response.text().await.unwrap() };
        Self { answer, session, receipt }
    }
}

async fn until(is_so: impl AsyncFn() -> bool) {
    let wait = async {
        while !is_so().await {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), wait).await.unwrap();
}

fn chat(turns: &[&str]) -> Value {
    let roles = ["user", "assistant"].into_iter().cycle();
    let turns = roles.zip(turns).map(|(role, text)| json!({"role": role, "content": text}));
    json!({"model": "small", "messages": Value::from_iter([json!({"role": "system", "content": "Be brief."})].into_iter().chain(turns))})
}

fn completion(text: &str) -> Value {
    json!({
        "id": "c1", "object": "chat.completion", "model": "small-1",
        "choices": [{"index": 0, "message": {"role": "assistant", "content": text, "refusal": null}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}},
    })
}

fn chunk(text: &str) -> String {
    format!(
        "data: {}\n\n",
        json!({"id": "c1", "choices": [{"index": 0, "delta": {"content": text}}]})
    )
}
