//! No tool reaches another project, or a file outside the workspace.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Client, column, shop};
use crate::cli::Home;

const MARK: &str = "zanzibar";

/// Fills a project whose id starts like the server's, and gives a call of each tool that aims at it.
fn calls_at_another_project(home: &Home) -> Vec<(&'static str, Value)> {
    home.write("other/annal.toml", "project = 'shop2'");
    home.write("other/src/lib.rs", "pub fn refund() {}\n");
    home.write("other/zanzibar.md", "# zanzibar\n");
    let run = |line: &str| home.json_in("other", line);
    run("memory add shared --id shared --scope global");
    run("memory add 'orders zanzibar' --id theirs --related-to shared --key db");
    run("link shared uses theirs");
    run("session append chat --role user zanzibar");
    run("command add 'open orders' --tool zanzibar --id p");
    run("scan");
    let note = run("context put --path src/lib.rs zanzibar")["frame_id"].take();
    let job = run("context generate --path zanzibar.md --async")["job_id"].take();
    let receipt = run("context build orders --session chat")["receipt"].take();
    let (theirs, chat) = (json!({"id": "theirs"}), json!({"session": "chat"}));
    vec![
        ("get_element", theirs.clone()),
        ("get_history", theirs.clone()),
        ("forget", theirs.clone()),
        ("share_memory", theirs.clone()),
        ("remove_element", theirs),
        ("review_note", json!({"frame_id": note, "still_true": false})),
        ("why_not", json!({"receipt": receipt, "item": "theirs"})),
        ("update_memory", json!({"id": "theirs", "content": "x"})),
        ("update_element", json!({"id": "theirs", "content": "x"})),
        ("link", json!({"from": "shared", "to": "theirs"})),
        ("unlink", json!({"from": "theirs", "to": "shared"})),
        ("expand_memory_context", json!({"memory_id": "theirs"})),
        ("find_related_memories", json!({"element_id": "theirs"})),
        ("show_context", json!({ "receipt": receipt })),
        ("build_context", json!({"cursor": format!("p-{}", receipt.as_str().unwrap())})),
        ("build_context", chat.clone()),
        ("get_session", chat.clone()),
        ("get_context_tree", chat.clone()),
        ("compact_session", chat),
        ("restore_entries", json!({"session": "chat", "handle": "0"})),
        ("search_sessions", json!({"query": MARK, "session": "chat"})),
        ("fork_session", json!({"session": "chat", "id": "copy"})),
        ("get_job", json!({ "id": job })),
        ("retry_jobs", json!({ "id": job })),
        ("cancel_job", json!({ "id": job })),
        ("remove_pattern", json!({"id": "p"})),
        ("record_outcome", json!({"id": "p", "success": false})),
    ]
}

/// Calls that succeed, and would show or change the other project if they reached it.
fn calls_beside_it() -> Vec<(&'static str, Value)> {
    vec![
        ("search_memories", json!({"query": "orders"})),
        ("search_sessions", json!({"query": MARK})),
        ("list_elements", json!({})),
        ("list_sessions", json!({})),
        ("list_jobs", json!({})),
        ("list_patterns", json!({})),
        ("match_command", json!({"text": "open orders"})),
        ("get_element", json!({"id": "shared"})),
        ("expand_memory_context", json!({"memory_id": "shared", "max_depth": 3})),
        ("find_related_memories", json!({"element_id": "shared"})),
        ("build_context", json!({"paths": ["src/lib.rs"]})),
        ("search_code", json!({"query": "refund zanzibar"})),
        ("read_notes", json!({"path": "src/lib.rs"})),
        ("retry_jobs", json!({})),
        ("remember", json!({"content": "mine", "key": "db"})),
        ("add_element", json!({"type": "skill", "name": "Mine"})),
        ("write_note", json!({"path": "src/lib.rs", "content": "mine"})),
        ("generate_notes", json!({"path": "."})),
        ("append_entry", json!({"session": "chat", "role": "user", "text": "mine"})),
        ("set_goals", json!({"session": "chat", "goals": ["mine"]})),
        ("record_activity", json!({"session": "chat", "tool": "mine"})),
        ("save_pattern", json!({"id": "p", "trigger": "mine", "tool": "mine"})),
    ]
}

#[test]
fn no_tool_reaches_another_project() {
    for flags in ["", "--no-project"] {
        let home = shop();
        let aimed = calls_at_another_project(&home);
        let their_log = || home.run("log --project shop2 --json").stdout;
        let before = their_log();
        let mut client = Client::start(&home, &format!("--tools all {flags}"));
        let mut untried: BTreeSet<_> = column(&client.tools().into(), "name").into_iter().collect();

        for (tool, arguments) in aimed {
            let refusal = client.refusal(tool, arguments);
            // Without a project there is nothing to share in.
            let code = if tool == "share_memory" && !flags.is_empty() {
                "InvalidInput"
            } else {
                "NotFound"
            };
            assert_eq!(refusal["code"], code, "{flags} {tool}: {refusal}");
            untried.remove(tool);
        }
        for (tool, arguments) in calls_beside_it() {
            let reply = client.call(tool, arguments).to_string();
            for theirs in [MARK, "theirs", "shop2", "queued"] {
                assert!(!reply.contains(theirs), "{flags} {tool}: {reply}");
            }
            untried.remove(tool);
        }
        let named = client.refusal("search_memories", json!({"query": "x", "project": "shop2"}));
        assert_eq!(named["error"], "unknown argument: project");
        assert_eq!(untried, BTreeSet::new());
        assert!(!before.is_empty() && their_log() == before);
    }
}

#[cfg(unix)]
#[test]
fn no_tool_reaches_a_file_outside_the_workspace() {
    let home = shop();
    home.write("outside/private.md", format!("# {MARK}\n"));
    std::os::unix::fs::symlink(home.path("outside"), home.path("shop/door")).unwrap();
    std::os::unix::fs::symlink(home.path("outside/private.md"), home.path("shop/link.md")).unwrap();
    let mut client = Client::start(&home, "--tools all");
    let takes_paths = |tool: &&Value| {
        tool["inputSchema"]["properties"].as_object().unwrap().keys().any(|it| it.contains("path"))
    };
    let with_paths: Vec<_> = client.tools().iter().filter(takes_paths).cloned().collect();
    assert_eq!(
        column(&with_paths.into(), "name").join(" "),
        "remember update_memory build_context search_code read_notes write_note generate_notes"
    );

    let absolute = home.path("outside/private.md").display().to_string();
    let escaping = ["../outside/private.md", "src/../../outside", &absolute];
    let id = client.call("remember", json!({"content": "Mine"}))["id"].take();
    for path in escaping {
        client.refusal("remember", json!({"content": "x", "paths": [path]}));
        client.refusal("update_memory", json!({"id": id, "paths": [path]}));
    }
    for path in escaping.into_iter().chain(["door/private.md", "door", "link.md"]) {
        for (tool, arguments) in [
            ("write_note", json!({"path": path, "content": "x"})),
            ("generate_notes", json!({ "path": path })),
            ("search_code", json!({"query": MARK, "paths": [path]})),
            ("build_context", json!({"paths": [path], "scan": true})),
        ] {
            assert_eq!(client.refusal(tool, arguments)["code"], "PathNotInTree", "{tool} {path}");
        }
        match client.outcome("read_notes", json!({ "path": path })) {
            Ok(reply) => assert!(reply["in_tree"] == false && !escaping.contains(&path)),
            Err(refusal) => assert_eq!(refusal["code"], "PathNotInTree"),
        }
    }
    let log = String::from_utf8(home.run("log --json").stdout).unwrap();
    assert!(log.contains("refund") && !log.contains(MARK) && !log.contains("private.md"), "{log}");
}
