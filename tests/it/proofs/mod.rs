//! What `docs/guarantees.md` promises, tried against failing disks, dying processes and damaged
//! input. Each harness also has a test in which it finds a fault that was put in on purpose.
//!
//! All are seeded. `ANNAL_PROOF=long` tries every case where the default takes a sample.

mod damage;
pub mod disk;
mod faults;
mod feed;
mod keys;
#[cfg(unix)]
mod kills;
mod overload;
mod parsers;
mod power;
mod release;
#[cfg(unix)]
mod stopped;
mod tails;
pub mod workload;

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use annal::{Engine, LogFilter, LogRecord, Rebuild};
use tempfile::TempDir;

/// What a harness counted, or the broken promise that it found.
type Finding<T = ()> = Result<T, Box<dyn std::error::Error>>;

const FILE: &str = "annal.redb";
/// This only turns a hang into a failure.
const HANG: Duration = Duration::from_secs(120);

fn sized<T>(quick: T, long: T) -> T {
    if std::env::var("ANNAL_PROOF").is_ok_and(|setting| setting == "long") { long } else { quick }
}

fn require(holds: bool, otherwise: impl Into<String>) -> Finding {
    if holds { Ok(()) } else { Err(otherwise.into().into()) }
}

async fn within<T>(limit: Duration, work: impl Future<Output = Finding<T>>) -> Finding<T> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err("it hangs".into()))
}

/// The log verifies, and the views are what a replay of it gives.
async fn check_sound(engine: &Engine) -> Finding {
    let verification = engine.verify(None).await?;
    require(verification.ok, format!("{verification:?}"))?;
    let replay = engine.rebuild(Rebuild::default().check(true)).await?;
    require(replay.ok, format!("{replay:?}"))
}

async fn whole_log(engine: &Engine) -> annal::Result<Vec<LogRecord>> {
    let (mut log, mut records) = (engine.subscribe(LogFilter::default())?, Vec::new());
    while let Some(record) = log.next_committed().await? {
        records.push(record);
    }
    Ok(records)
}

/// A store whose file has these bytes.
fn store_of(file: &[u8]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join(FILE), file).unwrap();
    dir
}

fn file_of(store: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(store.as_ref().join(FILE)).unwrap()
}

/// Random numbers that are the same on every run.
struct Dice(blake3::OutputReader);

impl Dice {
    fn new(seed: &str) -> Self {
        Self(blake3::Hasher::new().update(seed.as_bytes()).finalize_xof())
    }

    fn below(&mut self, bound: usize) -> usize {
        let mut bytes = [0; 4];
        self.0.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % bound
    }

    /// At most `most` of the items, in their order.
    fn sample<T>(&mut self, items: impl IntoIterator<Item = T>, most: usize) -> Vec<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        while items.len() > most {
            items.remove(self.below(items.len()));
        }
        items
    }
}

/// Another process, in which one test of this binary plays a part. Dropping it kills it.
#[cfg_attr(not(unix), allow(dead_code))]
struct Player {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

#[cfg_attr(not(unix), allow(dead_code))]
impl Player {
    fn start(test: &str, store: &Path, part: &str) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", test])
            .env("PLAYER_STORE", store)
            .env("PLAYER_PART", part)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    /// In the other process, its store and its part.
    fn cast() -> Option<(String, String)> {
        std::env::var("PLAYER_STORE").ok().zip(std::env::var("PLAYER_PART").ok())
    }

    fn say(line: impl std::fmt::Display) {
        use std::io::Write;
        std::io::stdout().write_all(format!("\n> {line}\n").as_bytes()).unwrap();
    }

    /// The next thing that it says, unless it has ended.
    fn hear(&mut self) -> Option<String> {
        self.lines.find_map(|line| line.unwrap().strip_prefix("> ").map(str::to_owned))
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
