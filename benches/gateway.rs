//! What the gateway adds to a call, beside LiteLLM's proxy on the same mock.
//!
//! `cargo bench --bench gateway -- PATH_TO_LITELLM`, in a network namespace that has only loopback. Without the
//! path it measures annal alone, and under `cargo test` it only shows that it runs.

#[path = "workload/mod.rs"]
#[allow(dead_code)]
mod workload;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use workload::{Result, is_bench};

const TOKEN: &str = "sk-bench-0123456789";

/// It answers at once, or with a stream of twenty events a second that never ends.
async fn mock(answer: String) -> Result<String> {
    let choice = json!({"index": 0, "message": {"role": "assistant", "content": answer}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 200});
    let reply = json!({"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}).to_string();
    let chunk = json!({"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [{"index": 0, "delta": {"content": "word "}}]});
    let router = axum::Router::new().fallback(async move |request: Bytes| {
        if request.len() > 4096 || !String::from_utf8_lossy(&request).contains("\"stream\":true") {
            return ([("content-type", "application/json")], reply).into_response();
        }
        let events = stream::repeat(chunk).enumerate().then(async |(n, mut chunk)| {
            tokio::time::sleep(Duration::from_millis(50)).await;
            chunk["choices"][0]["delta"]["content"] = format!("word{n} ").into();
            Ok::<_, String>(format!("data: {chunk}\n\n"))
        });
        ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
    });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}

#[derive(Clone)]
struct Caller {
    client: reqwest::Client,
    url: String,
}

impl Caller {
    async fn send(&self, body: String) -> Result<reqwest::Response> {
        let request = self.client.post(format!("{}/chat/completions", self.url)).bearer_auth(TOKEN);
        Ok(request
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await?
            .error_for_status()?)
    }

    /// Adds a turn to a conversation, and gives the milliseconds that its call took.
    async fn turn(&self, messages: &mut Vec<Value>) -> Result<f64> {
        messages.push(
            json!({"role": "user", "content": workload::text(&mut fastrand::Rng::new(), 500)}),
        );
        let (body, start) =
            (json!({"model": "m", "messages": messages}).to_string(), Instant::now());
        let reply = self.send(body).await?.bytes().await?;
        let time = start.elapsed().as_secs_f64() * 1e3;
        let reply: Value = serde_json::from_slice(&reply)?;
        messages.push(
            json!({"role": "assistant", "content": reply["choices"][0]["message"]["content"]}),
        );
        Ok(time)
    }

    /// Requests a second from 64 callers, in conversations of ten turns.
    async fn rate(&self, duration: Duration) -> Result<f64> {
        let (start, mut callers) = (Instant::now(), JoinSet::new());
        for caller in std::iter::repeat_n(self.clone(), 64) {
            callers.spawn(async move {
                let (mut messages, mut count) = (Vec::new(), 0);
                while start.elapsed() < duration {
                    messages.truncate(messages.len() % 20);
                    caller.turn(&mut messages).await?;
                    count += 1;
                }
                Ok(count)
            });
        }
        Ok(callers.join_all().await.into_iter().sum::<Result<u32>>()? as f64
            / start.elapsed().as_secs_f64())
    }

    /// The server's resident megabytes, once so many streams have each had a hundred events.
    async fn streams(&self, count: usize, server: u32) -> Result<f64> {
        let mut streams = JoinSet::new();
        for caller in std::iter::repeat_n(self.clone(), count) {
            streams.spawn(async move {
                let turn = json!({"role": "user", "content": workload::text(&mut fastrand::Rng::new(), 2000)});
                let mut response = caller.send(json!({"model": "m", "stream": true, "messages": [turn]}).to_string()).await?;
                let mut events = 0;
                while events < if is_bench() { 100 } else { 2 } {
                    events += String::from_utf8_lossy(&response.chunk().await?.ok_or("a stream ended")?).matches("word").count();
                }
                Ok(response)
            });
        }
        let _open = streams.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(workload::memory_of(server, "VmRSS").unwrap_or(f64::NAN))
    }
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn print(what: &str, values: impl IntoIterator<Item = f64>) {
    println!(
        "{what:<36}{}",
        values.into_iter().map(|it| format!("{it:>12.2}")).collect::<String>()
    );
}

fn quantile(times: &[f64], share: f64) -> f64 {
    let mut times = times.to_vec();
    times.sort_by(f64::total_cmp);
    times[((times.len() - 1) as f64 * share) as usize]
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (home, mock) =
        (workload::folder()?, mock(workload::text(&mut fastrand::Rng::new(), 500)).await?);
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
    let free_port = || std::net::TcpListener::bind("127.0.0.1:0")?.local_addr().map(|it| it.port());
    let model = json!({"model_name": "m", "litellm_params": {"model": "openai/m", "api_base": mock, "api_key": "none"}});
    std::fs::write(home.path().join("litellm.yaml"), json!({"model_list": [model]}).to_string())?;
    std::fs::write(
        home.path().join("config.toml"),
        format!("[providers.mock]\nprovider_type = 'openai'\nendpoint = '{mock}'"),
    )?;
    std::fs::write(home.path().join("tokens"), TOKEN)?;
    let annal = (
        env!("CARGO_BIN_EXE_annal").to_owned(),
        "serve --store . --project p --token-file tokens --listen 127.0.0.1:PORT",
        "/gateway/mock",
    );
    let litellm = std::env::args().skip(1).find(|it| !it.starts_with('-') && is_bench());
    let litellm =
        litellm.map(|path| (path, "--config litellm.yaml --host 127.0.0.1 --port PORT", ""));
    let (mut callers, mut servers) =
        (vec![Caller { client: client.clone(), url: mock }], Vec::new());
    for (program, arguments, path) in [annal].into_iter().chain(litellm) {
        let (port, mut command) = (free_port()?.to_string(), Command::new(program));
        command
            .args(arguments.replace("PORT", &port).split(' '))
            .current_dir(&home)
            .env_clear()
            .env("HOME", home.path());
        command.envs([
            ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
            ("LITELLM_LOG", "ERROR"),
            ("LITELLM_MASTER_KEY", TOKEN),
        ]);
        let mut server = Server(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        while tokio::net::TcpStream::connect(format!("127.0.0.1:{port}")).await.is_err() {
            server
                .0
                .try_wait()?
                .map_or(Ok(()), |status| Err(format!("a server ended: {status}")))?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        callers.push(Caller {
            client: client.clone(),
            url: format!("http://127.0.0.1:{port}{path}/v1"),
        });
        servers.push(server);
    }

    println!("{:<36}{:>12}{:>12}{:>12}", "", "the mock", "annal", "LiteLLM");
    let (calls, turns, seconds, streams) =
        if is_bench() { (2000, 510, 15.0, 200) } else { (4, 21, 0.01, 2) };
    // The callers take turns, so that a noisy moment falls on all.
    let race = async |calls: usize, turns: usize| -> Result<Vec<Vec<f64>>> {
        let mut all = vec![(Vec::new(), Vec::new()); callers.len()];
        for _ in 0..calls {
            for (caller, (messages, times)) in callers.iter().zip(&mut all) {
                messages.truncate(messages.len() % (2 * turns));
                times.push(caller.turn(messages).await?);
            }
        }
        Ok(all.into_iter().map(|(_, times)| times).collect())
    };
    race(calls / 20, 10).await?;
    let short = race(calls, 10).await?;
    print("a call, median, ms", short.iter().map(|it| quantile(it, 0.5)));
    print("a call, p99, ms", short.iter().map(|it| quantile(it, 0.99)));
    let long = race(turns, turns).await?;
    print("around turn 10, ms", long.iter().map(|it| quantile(&it[..20], 0.5)));
    print(
        &format!("around turn {}, ms", turns - 10),
        long.iter().map(|it| quantile(&it[turns - 20..], 0.5)),
    );
    let (mut rates, mut sizes) = (Vec::new(), vec![f64::NAN]);
    for caller in &callers {
        rates.push(caller.rate(Duration::from_secs_f64(seconds)).await?);
    }
    print("64 callers, requests a second", rates);
    for (caller, server) in callers[1..].iter().zip(&servers) {
        sizes.push(caller.streams(streams, server.0.id()).await?);
    }
    print(&format!("{streams} open streams, MB resident"), sizes);
    Ok(())
}
