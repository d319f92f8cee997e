//! Ctrl-C in a copy or an import.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::Home;

fn start(home: &Home, line: &str) -> Child {
    let mut command = home.command_in("", &format!("--json {line}"));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Sends SIGINT as soon as the work is under way, and returns the error. Its stdin stays open.
fn interrupt(mut child: Child, is_under_way: impl Fn() -> bool) -> Value {
    while !is_under_way() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before it could be interrupted");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    let _stdin = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    let error: Value = serde_json::from_slice(&output.stderr).unwrap();
    assert!(error["error"].as_str().unwrap().starts_with("interrupted"), "{error}");
    error
}

/// The files of a folder, less its locks.
fn files(home: &Home, dir: &str) -> Vec<String> {
    let entries = home.path(dir).read_dir().into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    names.filter(|name| !name.ends_with(".lock")).collect()
}

fn lines(count: usize, line: impl Fn(usize) -> Value) -> String {
    (0..count).map(|number| format!("{}\n", line(number))).collect()
}

#[test]
fn an_interrupted_session_import_says_what_it_wrote_and_how_to_finish() {
    let home = Home::new();
    home.write(
        "chat.jsonl",
        lines(20_000, |n| json!({"role": "user", "content": format!("n{n}")})),
    );
    let entries = || home.json("session list")["sessions"][0]["entries"].as_u64().unwrap_or(0);
    let error = interrupt(start(&home, "session import chat chat.jsonl"), || entries() > 0);
    let written = entries();
    assert!(written < 20_000);
    assert!(
        error["error"]
            .as_str()
            .unwrap()
            .ends_with(&format!("had 0 entries, and now has {written}"))
    );
    let (_, flag) = error["hint"].as_str().unwrap().split_once("the command with ").unwrap();
    assert_eq!(home.json(&format!("session import chat chat.jsonl {flag}"))["entries"], 20_000);
    assert_eq!(entries(), 20_000);
}

#[test]
fn interrupted_imports_are_finished_by_a_repeat_and_copies_leave_no_file() {
    let home = Home::new();
    home.write("notes.jsonl", lines(13_000, |n| json!({"content": format!("n{n}")})));
    let stored = || home.json("stats")["position"].as_u64().unwrap();
    let error = interrupt(start(&home, "memory import notes.jsonl"), || stored() > 0);
    let written = stored();
    assert!(error["error"].as_str().unwrap().contains(&format!(" {written} records")), "{error}");
    let counts = home.json("memory import notes.jsonl");
    assert_eq!([&counts["skipped"], &counts["created"]], [written, 13_000 - written]);

    std::fs::create_dir(home.path("out")).unwrap();
    for line in ["backup out", "replay --to 13000 --into out", "export out/log.jsonl"] {
        interrupt(start(&home, line), || !files(&home, "out").is_empty());
        assert_eq!(files(&home, "out"), [""; 0], "{line}");
    }
}

#[test]
fn an_interrupted_import_of_a_project_says_what_it_wrote_and_is_finished_by_a_repeat() {
    let home = Home::new();
    home.write("notes.jsonl", lines(13_000, |n| json!({"content": format!("n{n}")})));
    home.json("--project old memory import notes.jsonl");
    home.json("project export old --output old.json");
    let stored = || home.json("stats")["position"].as_u64().unwrap();
    let before = stored();
    let error = interrupt(start(&home, "project import new old.json"), || stored() > before);
    let written = stored() - before;
    assert!(error["error"].as_str().unwrap().contains(&format!(" {written} records")), "{error}");
    home.json("project import new old.json");
    assert_eq!(home.json("--project new memory list --limit 1")["total"], 13_000);
}

#[test]
fn an_import_that_waits_for_its_input_is_interrupted_and_leaves_no_file() {
    let home = Home::new();
    home.json("memory add one");
    home.json("export log.jsonl");
    let export = std::fs::read_to_string(home.path("log.jsonl")).unwrap();
    let mut command = home.command_in("", "--json --store new import - --partial");
    command.env_remove("ANNAL_UPSTREAM").stdin(Stdio::piped()).stderr(Stdio::piped());
    let child = command.spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(&export.as_bytes()[..export.len() - 20]).unwrap();
    interrupt(child, || !files(&home, "new").is_empty());
    assert_eq!(files(&home, "new"), [""; 0]);
}
