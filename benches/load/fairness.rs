//! One token against another: how `annal serve` answers a quiet token while a greedy one takes all
//! that it can. Each latency is set against the quiet token's own, in the same run.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use annal::{Engine, NewElement};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::{JoinSet, spawn_blocking};

use crate::workload::{self, Result};

const GREEDY: &str = "greedy-0123456789abcdef";
const QUIET: &str = "quiet-0123456789abcdef";

/// How many replies had each status.
type Statuses = Arc<Mutex<BTreeMap<String, u64>>>;

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn request(token: &str, route: &str, body: &str) -> Vec<u8> {
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\nConnection: close");
    format!("{route} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into()
}

/// Each load's name, its connections, and what each of them sends.
fn loads() -> [(&'static str, usize, Vec<u8>); 6] {
    let mut unfinished = request(GREEDY, "POST /v1/memories", &" ".repeat(16_000_000));
    unfinished.pop();
    let text = workload::text(&mut fastrand::Rng::with_seed(1), 15_000_000);
    let entry = json!({"messages": [{"role": "user", "content": text}]}).to_string();
    [
        ("nothing", 0, Vec::new()),
        ("256 event streams", 256, request(GREEDY, "GET /v1/events?from=1000000000", "")),
        ("256 silent connections", 256, Vec::new()),
        ("40 graph stats", 40, request(GREEDY, "GET /v1/graph/stats", "")),
        ("64 unfinished bodies", 64, unfinished),
        ("8 appends of 15 MB", 8, request(GREEDY, "POST /v1/sessions/s/entries", &entry)),
    ]
}

/// Sends the same again whenever the server has closed the connection.
async fn press(address: String, bytes: Arc<Vec<u8>>, statuses: Statuses) {
    let once = async || {
        let mut stream = tokio::net::TcpStream::connect(&address).await?;
        let (mut reader, mut writer) = stream.split();
        let read = async {
            let mut start = [0; "HTTP/1.1 200".len()];
            reader.read_exact(&mut start).await?;
            let status = String::from_utf8_lossy(&start[9..]).into_owned();
            *statuses.lock().unwrap_or_else(PoisonError::into_inner).entry(status).or_default() +=
                1;
            tokio::io::copy(&mut reader, &mut tokio::io::sink()).await
        };
        tokio::join!(read, writer.write_all(&bytes)).0
    };
    loop {
        let _ = once().await;
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// The milliseconds of each request, in ascending order. Each has a new connection, and has to succeed.
fn probe(address: &str, bytes: &[u8], pause: Duration, until: Instant) -> Result<Vec<f64>> {
    let mut times = Vec::new();
    while times.is_empty() || Instant::now() < until {
        std::thread::sleep(pause);
        let (start, mut reply) = (Instant::now(), String::new());
        let mut stream = std::net::TcpStream::connect(address)?;
        stream.write_all(bytes)?;
        stream.read_to_string(&mut reply)?;
        if !reply.starts_with("HTTP/1.1 200") {
            return Err(format!("the quiet token was refused: {reply}").into());
        }
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    Ok(times)
}

/// The milliseconds of processor time that a process has had, on Linux.
fn processor_time(process: u32) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    ticks.map(|ticks| Some(10 * ticks.parse::<u64>().ok()?)).sum()
}

pub async fn run(size: usize, seconds: u32) -> Result<()> {
    let folder = workload::folder()?;
    let engine = Engine::open(folder.path().join("store")).await?;
    workload::fill(&engine, workload::file(size, 1)?.path()).await?;
    engine.in_project("quiet").add_element(NewElement::memory("Be brief.").id("own")).await?;
    engine.close().await;
    let tokens = format!("{GREEDY} project={}\n{QUIET} project=quiet\n", workload::project(0));
    annal::create_private_file(&folder.path().join("tokens"))?.write_all(tokens.as_bytes())?;

    let mut command = Command::new(env!("CARGO_BIN_EXE_annal"));
    command.args("serve --store store --token-file tokens --listen 127.0.0.1:0".split(' '));
    command.args(["--max-connections", "256"]);
    let mut server =
        Server(command.current_dir(&folder).env_clear().stdout(Stdio::piped()).spawn()?);
    let mut link = String::new();
    BufReader::new(server.0.stdout.take().ok_or("no stdout")?).read_line(&mut link)?;
    let (address, process) = (link.split('/').nth(2).ok_or("no link")?.to_owned(), server.0.id());

    let read = request(QUIET, "GET /v1/memories/own", "");
    let entry = r#"{"messages": [{"role": "user", "content": "Hello."}]}"#;
    let write = request(QUIET, "POST /v1/sessions/s/entries", entry);
    for warming in [&read, &write] {
        probe(&address, warming, Duration::ZERO, Instant::now())?;
    }
    println!(
        "load | read p50 ms | p99 ms | slowest ms | slowest write ms | peak MB | CPU ms in the second after | its replies"
    );
    let mut usual = None;
    for (name, connections, bytes) in loads() {
        let (bytes, statuses, mut callers) = (Arc::new(bytes), Statuses::default(), JoinSet::new());
        for _ in 0..connections {
            callers.spawn(press(address.clone(), bytes.clone(), statuses.clone()));
        }
        let until = Instant::now() + Duration::from_secs(seconds.into());
        let start = |bytes: &[u8], pause| {
            let (address, bytes) = (address.clone(), bytes.to_vec());
            spawn_blocking(move || probe(&address, &bytes, Duration::from_millis(pause), until))
        };
        let (reads, writes) = (start(&read, 10), start(&write, 200));
        let (reads, writes) = (reads.await??, writes.await??);
        callers.shutdown().await;
        let before = processor_time(process);
        tokio::time::sleep(Duration::from_secs(1)).await;
        let after = processor_time(process).zip(before).map_or(0, |(now, before)| now - before);

        let [p50, p99, slowest] = [50, 99, 100].map(|share| reads[(reads.len() - 1) * share / 100]);
        let (usual_p50, usual_p99) = *usual.get_or_insert((p50, p99));
        println!(
            "{name} | {p50:.2} ({:.1}x) | {p99:.2} ({:.1}x) | {slowest:.0} | {:.0} | {:.0} | {after} | {:?}",
            p50 / usual_p50,
            p99 / usual_p99,
            writes[writes.len() - 1],
            workload::memory_of(process, "VmHWM").unwrap_or(f64::NAN),
            statuses.lock().unwrap_or_else(PoisonError::into_inner),
        );
    }
    Ok(())
}
