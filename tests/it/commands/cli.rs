use serde_json::json;

use crate::cli::Home;

#[test]
fn a_first_command_map() {
    let home = Home::new();
    home.write("map.json", "[\n{\"id\": \"s\", \"toolName\": \"status\", \"nlpPattern\": \"git status\"},\n{\"id\": \"x\"}\n]");
    home.write("schema.json", r#"{"properties": {"count": {"maximum": 100}}}"#);
    insta::assert_snapshot!(home.transcript(&[
        "command match 'show 5 commits'",
        "command add 'show {count:integer} commits' --tool git_log --id log --example 'show commits'",
        "command add again --tool t --id log",
        "command ensure 'open {file}' --tool read --id open --param 'path=${file}' --param lines=20",
        "command load map.json",
        "command tool add git_log --description 'Lists commits' --schema schema.json",
        "command tool list",
        "command match 'Please show 5 commits.'",
        "command match 'show 500 commits'",
        "command match 'show five commits'",
        "command match 'do not open a.rs'",
        "command outcome log --failure --latency-ms 120",
        "command update s --inactive",
        "command list",
        "command get log",
        "command remove s",
        "command outcome s --success",
        "command tool remove git_log",
        "rebuild patterns --check",
    ]));
}

#[test]
fn json_has_the_documented_fields() {
    let home = Home::new();
    home.json("session append s --role user hello");
    let added =
        home.json("command add 'wait {n:number}' --tool sleep --session s --confidence 0.9");
    assert_eq!((&added["lifetime"], &added["change"]), (&json!("session"), &json!("created")));
    assert_eq!(
        home.json("command match 'wait 1.5' --session s"),
        json!({"matched": true, "tool": "sleep", "parameters": {"n": 1.5}, "confidence": 0.9, "score": 0.9,
            "pattern": added["id"], "wildcards": [], "reason": null, "candidates": []})
    );
    assert_eq!(home.json("command match 'wait 1.5'")["matched"], false);
    assert_eq!(home.json("command list")["total"], 1);
    assert_eq!(home.run("command outcome x").status.code(), Some(2));
}

#[test]
fn stored_and_captured_text_cannot_drive_a_terminal() {
    let home = Home::new();
    home.json("command add 'open {x}' --tool 'a\u{1b}[2J'");
    let shown = String::from_utf8(home.run("command match 'open \u{202e}b'").stdout).unwrap();
    assert_eq!(shown.lines().next(), Some(r#"a\u{1b}[2J {"x":"\u{202e}b"}"#));
}
