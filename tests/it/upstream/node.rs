//! `annal serve` on a replica.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::Mutex;

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

use crate::cli::Home;

const TOKEN: &str = "node-0123456789abcdef";

pub struct Node {
    pub home: Home,
    flags: &'static str,
    /// The server, and its URL.
    running: Mutex<(Child, String)>,
    client: Client,
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
    pub position: Option<u64>,
    pub lag_ms: Option<u64>,
}

/// A home whose store's `config.toml` names the upstream.
pub fn home_on(url: &str) -> Home {
    let home = Home::new();
    home.write("store/config.toml", format!("upstream = '{url}'\n"));
    home
}

fn serve(home: &Home, flags: &str) -> (Child, String) {
    let line = format!("serve --json --listen 127.0.0.1:0 --token-file tokens {flags}");
    let log = std::fs::File::options().append(true).create(true).open(home.path("stderr"));
    let mut command = home.command_in("", &line);
    let mut process = command.stdout(Stdio::piped()).stderr(log.unwrap()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
    let listening: Value = line
        .parse()
        .unwrap_or_else(|_| panic!("{}", std::fs::read_to_string(home.path("stderr")).unwrap()));
    (process, listening["url"].as_str().unwrap().into())
}

impl Node {
    pub fn start(url: &str, flags: &'static str) -> Self {
        let home = home_on(url);
        home.write("tokens", TOKEN);
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { running: Mutex::new(serve(&home, flags)), home, flags, client }
    }

    pub fn kill(&self) {
        let process = &mut self.running.lock().unwrap().0;
        assert!(process.try_wait().unwrap().is_none() || std::thread::panicking(), "it has ended");
        let _ = process.kill();
        process.wait().unwrap();
    }

    pub fn restart(&self) {
        let running = serve(&self.home, self.flags);
        *self.running.lock().unwrap() = running;
    }

    /// A request such as `POST /v1/links {"from": ...}`.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let mut words = line.splitn(3, ' ');
        let method = words.next().unwrap().parse().unwrap();
        let url = format!("{}{}", self.running.lock().unwrap().1, words.next().unwrap());
        let body = words.next().unwrap_or_default().to_owned();
        self.client.request(method, url).bearer_auth(TOKEN).body(body)
    }

    pub async fn send(&self, line: &str) -> Answer {
        Answer::to(self.request(line)).await.unwrap()
    }

    pub async fn send_at(&self, position: impl ToString, line: &str) -> Answer {
        let request = self.request(line).header("Annal-Min-Position", position.to_string());
        Answer::to(request).await.unwrap()
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let process = &mut self.running.lock().unwrap_or_else(|it| it.into_inner()).0;
        let _ = process.kill();
        let _ = process.wait();
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let number = |name| response.headers().get(name)?.to_str().ok()?.parse().ok();
        let (position, lag_ms) = (number("annal-position"), number("annal-lag-ms"));
        let status = response.status().as_u16();
        Ok(Self { status, body: response.text().await?.parse().unwrap(), position, lag_ms })
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }
}
