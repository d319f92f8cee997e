//! Workers as processes: side by side, killed and interrupted.

use std::collections::BTreeSet;
use std::io::BufRead;
#[cfg(unix)]
use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use annal::Timestamp;
use serde_json::Value;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::Home;
use crate::desk::until;
use crate::providers::{calls, config, reply, server};

/// A child process that does not outlive its test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Running {
    fn start(home: &Home, line: &str) -> Self {
        Self(
            home.command_in("", line)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    #[cfg(unix)]
    fn interrupt(&mut self) -> std::process::ExitStatus {
        let signal = format!("kill -INT {}", self.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
        self.0.wait().unwrap()
    }
}

/// Two folders of three files, scanned.
fn workspace(server: &MockServer, limits: &str) -> Home {
    let home = Home::new();
    home.write("store/config.toml", config("openai", &server.uri(), limits));
    for path in ["x/a", "x/b", "x/c", "y/a", "y/b", "y/c"] {
        home.write(path, path);
    }
    home.json("scan");
    home
}

fn note() -> ResponseTemplate {
    reply("openai", "A note.", None)
}

fn never() -> ResponseTemplate {
    note().set_delay(Duration::from_secs(600))
}

/// The skeleton of each event of a kind.
fn events(home: &Home, kind: &str) -> Vec<Value> {
    let log = home.run(&format!("log --json --kind {kind}")).stdout;
    let skeleton = |line: std::io::Result<String>| {
        serde_json::from_str::<Value>(&line.unwrap()).unwrap()["events"][0]["skeleton"].take()
    };
    log.lines().map(skeleton).collect()
}

#[tokio::test]
async fn two_worker_processes_share_one_rate_limit() {
    let (server, arrivals) = (MockServer::start().await, Arc::new(Mutex::new(Vec::new())));
    let heard = arrivals.clone();
    let respond = move |_: &wiremock::Request| {
        heard.lock().unwrap().push(Timestamp::now());
        note()
    };
    Mock::given(wiremock::matchers::any()).respond_with(respond).mount(&server).await;
    let home = workspace(&server, "requests_per_minute = 200");
    // Each works on its own folder, so both are sure to take part.
    for mut worker in
        ["x", "y"].map(|path| Running::start(&home, &format!("context generate --path {path}")))
    {
        assert!(worker.0.wait().unwrap().success());
    }

    let claims = events(&home, "job.claimed");
    let workers: BTreeSet<_> = claims.iter().map(|claim| claim["worker"].to_string()).collect();
    let starts: Vec<Timestamp> =
        claims.iter().map(|claim| claim["start"].as_str().unwrap().parse().unwrap()).collect();
    let arrivals = arrivals.lock().unwrap();
    assert_eq!((workers.len(), starts.len(), arrivals.len()), (2, 8, 8));
    assert!(
        starts.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_millis() >= 300),
        "{starts:?}"
    );
    assert!(
        starts.iter().zip(&*arrivals).all(|(start, arrival)| start <= arrival),
        "{starts:?} {arrivals:?}"
    );
}

#[tokio::test]
async fn a_worker_killed_in_mid_queue_loses_no_job_and_doubles_no_frame() {
    let server = server([note(), note(), note(), never(), never(), note()]).await;
    let home = workspace(&server, "max_concurrent = 2");
    home.json("context generate --path . --async");
    let doomed = Running::start(&home, "queue run");
    until(async || calls(&server).await == 5).await;
    drop(doomed);
    assert_eq!(
        home.json("queue list")["counts"],
        serde_json::json!({"done": 3, "running": 2, "queued": 4})
    );

    for mut worker in [(); 2].map(|()| Running::start(&home, "queue run")) {
        assert!(worker.0.wait().unwrap().success());
    }
    assert_eq!(home.json("queue list")["counts"], serde_json::json!({"done": 9}));
    let frames = events(&home, "frame.added");
    let jobs: BTreeSet<_> = frames.iter().map(|frame| frame["job"].to_string()).collect();
    assert_eq!((frames.len(), jobs.len()), (9, 9));
    home.json("rebuild");
    assert_eq!([&home.json("verify")["ok"], &home.json("rebuild --check")["ok"]], [true, true]);
    assert_eq!(calls(&server).await, 11);
}

#[tokio::test]
async fn throttling_garbage_and_crashes_draw_on_one_budget() {
    let throttled = ResponseTemplate::new(429).insert_header("retry-after", "0");
    let garbage = ResponseTemplate::new(200).set_body_string("<html>");
    let server = server([throttled, never(), garbage]).await;
    let home = workspace(&server, "max_attempts = 3");
    let id = home.json("context generate --path x/a --async")["job_id"].take();
    let doomed = Running::start(&home, "queue run");
    until(async || calls(&server).await == 2).await;
    drop(doomed);
    assert_eq!([(); 2].map(|()| home.run("queue run").status.code()), [Some(1), Some(0)]);
    let job = home.json(&format!("queue show {id}"));
    assert!(job["state"] == "failed" && job["attempts"] == 3, "{job}");
    assert!(home.transcript(&["queue list --state failed"]).contains("the reply is not JSON"));
    assert_eq!(calls(&server).await, 3);
}

#[tokio::test]
async fn a_refused_key_pauses_its_provider_across_restarts_until_a_retry() {
    let server = server([ResponseTemplate::new(401), note()]).await;
    let home = workspace(&server, "max_concurrent = 1");
    for path in ["x/a", "x/b"] {
        home.json(&format!("context generate --path {path} --async"));
    }
    assert_eq!(home.run("queue run").status.code(), Some(1));
    for _ in 0..2 {
        home.run("queue run");
        let queue = home.json("queue list");
        assert_eq!(queue["counts"], serde_json::json!({"failed": 1, "queued": 1}));
        assert_eq!((&queue["paused"][0]["provider"], calls(&server).await), (&"remote".into(), 1));
    }
    let failed = home.json("queue list --state failed")["jobs"][0].take();
    assert!(failed["attempts"] == 1 && failed.to_string().contains("HTTP 401"), "{failed}");
    home.json(&format!("queue retry {}", failed["id"]));
    assert_eq!((home.json("queue run")["done"].take(), calls(&server).await), (2.into(), 3));
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_leaves_everything_resumable_and_costs_no_attempt() {
    let server = server([note(), never(), note()]).await;
    let home = workspace(&server, "max_concurrent = 1\nmax_attempts = 1");
    let mut waiting = Running::start(&home, "context generate --path x");
    until(async || calls(&server).await == 2).await;
    assert_eq!(waiting.interrupt().code(), Some(1));
    assert!(
        std::io::read_to_string(waiting.0.stderr.take().unwrap())
            .unwrap()
            .contains("nothing is lost")
    );
    assert_eq!(home.json("queue list")["counts"], serde_json::json!({"done": 1, "queued": 3}));
    assert_eq!(home.json("queue run")["done"], 3);
    assert_eq!(home.json("context generate --path x")["skipped"], true);
}

#[cfg(unix)]
#[tokio::test]
async fn watch_keeps_frames_fresh_and_works_for_others_until_ctrl_c() {
    let server = server([note()]).await;
    let home = workspace(&server, "");
    let mut watch = Running::start(&home, "watch --generate --agent outline --debounce 10 --json");
    let mut reports = BufReader::new(watch.0.stdout.take().unwrap()).lines();
    let mut errors = BufReader::new(watch.0.stderr.take().unwrap()).lines();
    assert!(reports.next().unwrap().unwrap().contains(r#""files":6"#));
    home.write("annal.toml", "ignore = [");
    assert!(errors.next().unwrap().unwrap().contains("annal.toml"));
    home.write("annal.toml", "ignore = ['y']");
    home.write("x/a", "edited");
    let fresh = serde_json::json!({"fresh": 2, "stale": 0, "none": 0});
    until(async || home.json("status")["folder_coverage"] == fresh).await;
    assert_eq!(home.json("context get --path x/a")["frames"][0]["content"], "edited");

    let queued = home.json("context generate --path x/b --async");
    assert_eq!(queued["worker_running"], true);
    until(async || home.json(&format!("queue show {}", queued["job_id"]))["state"] == "done").await;
    assert!(watch.interrupt().success());
    assert_eq!(home.json("queue list")["worker_running"], false);
}
