//! `annal serve`: the real binary, on loopback.

mod access_log;
mod connections;
mod events;
mod fairness;
mod gateway;
mod hints;
mod keys;
mod manual;
mod mcp;
#[cfg(unix)]
mod reloading;
#[cfg(unix)]
mod replaced;
mod requests;
mod rights;
mod samples;
mod sessions;
mod spellings;
mod table;
mod tokens;
mod users;

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::cli::Home;

const OWNER: &str = "owner-0123456789abcdef";
const READER: &str = "reader-0123456789abcdef";
/// Bound to the server's own project.
const SHOP: &str = "shop-0123456789abcdef";
/// Bound to a project whose id starts like the server's.
const OTHER: &str = "other-0123456789abcdef";

/// A server in the folder `shop`, which is the project of that name.
struct Served {
    home: Home,
    process: Child,
    /// What it printed.
    listening: Value,
    client: Client,
}

impl Served {
    fn start(flags: &str) -> Self {
        Self::with_tokens(Home::new(), flags)
    }

    fn with_tokens(home: Home, flags: &str) -> Self {
        let lines = format!(
            "# Four tokens\n{OWNER} erase\n\n{READER} read-only\n{SHOP} name='shop bot' project=shop erase\n{OTHER} project=shop2 erase\n"
        );
        home.write("tokens", lines);
        Self::in_home(home, &format!("--token-file ../tokens {flags}"))
    }

    fn in_home(home: Home, flags: &str) -> Self {
        Self::with_env(home, flags, &[])
    }

    fn with_env(home: Home, flags: &str, env: &[(&str, &str)]) -> Self {
        home.write("shop/annal.toml", "project = 'shop'");
        let mut command =
            home.command_in("shop", &format!("serve --json --listen 127.0.0.1:0 {flags}"));
        let log = std::fs::File::create(home.path("stderr")).unwrap();
        let mut process =
            command.envs(env.iter().copied()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let listening = line.parse().unwrap_or_else(|_| {
            panic!("{}", std::fs::read_to_string(home.path("stderr")).unwrap())
        });
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { home, process, listening, client }
    }

    fn url(&self) -> &str {
        self.listening["url"].as_str().unwrap()
    }

    /// What it has written to stderr.
    fn log(&self) -> String {
        std::fs::read_to_string(self.home.path("stderr")).unwrap()
    }

    /// Waits until the log has these words.
    fn await_log(&self, words: &str) {
        connections::eventually(|| self.log().contains(words));
    }

    /// A request such as `POST /v1/links {"from": ...}`, with no token.
    fn request(&self, line: &str) -> RequestBuilder {
        let mut words = line.splitn(3, ' ');
        let (method, path) = (words.next().unwrap().parse().unwrap(), words.next().unwrap());
        let request = self.client.request(method, format!("{}{path}", self.url()));
        request.body(words.next().unwrap_or_default().to_owned())
    }

    async fn send(&self, token: &str, line: &str) -> Answer {
        Answer::to(self.request(line).bearer_auth(token)).await
    }

    /// The reply to the owner, which has to be a success.
    async fn ok(&self, line: &str) -> Value {
        let answer = self.send(OWNER, line).await;
        assert_eq!(answer.status, 200, "{line}: {}", answer.text);
        answer.json()
    }

    async fn position(&self) -> u64 {
        self.ok("GET /v1/chain").await["position"].as_u64().unwrap()
    }

    /// The projects of the records after a position.
    async fn projects_written_after(&self, position: u64) -> Vec<Value> {
        let page = self.ok(&format!("GET /v1/log?from={}&limit=4000", position + 1)).await;
        let mut projects: Vec<_> =
            items(&page["records"]).map(|it| it["project"].clone()).collect();
        projects.dedup();
        projects
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[derive(Debug, PartialEq)]
struct Answer {
    status: u16,
    text: String,
}

impl Answer {
    async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        Self { status: response.status().as_u16(), text: response.text().await.unwrap() }
    }

    #[track_caller]
    fn json(&self) -> Value {
        self.text.parse().unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    fn refuses(&self, status: u16, words: &str) {
        assert!(self.status == status && self.text.contains(words), "{self:?}");
        assert!(["error", "code", "hint"].iter().all(|name| self.json()[name].is_string()));
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}
