use serde_json::json;

use super::{Client, column, shop};

#[test]
fn a_memory_is_stored_corrected_linked_served_and_forgotten() {
    let home = shop();
    let mut client = Client::start(&home, "");
    client.call("remember", json!({"id": "old", "content": "Orders are in MySQL", "key": "db"}));
    let new = json!({"id": "new", "content": "Orders are in SQLite", "key": "db", "details": "v3"});
    assert_eq!(client.call("remember", new)["project_id"], "shop");
    let style = json!({"id": "style", "content": "Use tabs", "scope": "global"});
    assert!(client.call("remember", style)["project_id"].is_null());

    let change = json!({
        "id": "new", "content": "Orders are in PostgreSQL", "add_tags": ["db"],
        "clear": ["details"], "if_revision": 1,
    });
    assert_eq!(client.call("update_memory", change)["revision"], 2);
    client.call("link", json!({"from": "new", "to": "style", "type": "uses", "strength": 0.8}));
    let element = client.call("get_element", json!({"id": "new"}));
    assert_eq!(element["links_out"], json!([{"to": "style", "type": "uses", "strength": 0.8}]));
    assert!(element["details"].is_null() && element["key"] == "db", "{element}");

    let found = client.call("search_memories", json!({"query": "orders"}));
    assert_eq!(column(&found["memories"], "content"), ["Orders are in PostgreSQL"]);
    let built = client.call("build_context", json!({"query": "Where are orders?"}));
    assert_eq!(column(&built["included"], "id"), ["new", "style"]);
    let shown = home.run(&format!("--project shop context show {}", built["receipt"]));
    assert_eq!(built["context"], String::from_utf8(shown.stdout).unwrap());

    client.call("forget", json!({"id": "new"}));
    assert_eq!(client.call("search_memories", json!({"query": "orders"}))["total"], 0);
    let history = home.json_in("shop", "memory history new");
    assert_eq!(column(&history["revisions"], "by"), ["tester"; 3]);
}

#[test]
fn a_memory_for_an_agent_or_a_task_is_found_with_them() {
    let home = shop();
    let mut client = Client::start(&home, "");
    client.call("remember", json!({"content": "deploy slowly", "agent": "ops"}));
    client.call("remember", json!({"content": "deploy twice", "scope": "task", "task": "t1"}));
    assert_eq!(client.call("search_memories", json!({"query": "deploy"}))["total"], 0);
    let owners = json!({"query": "deploy", "agent": "ops", "task": "t1"});
    assert_eq!(client.call("search_memories", owners.clone())["total"], 2);
    assert_eq!(column(&client.call("build_context", owners)["included"], "id").len(), 2);
}

#[test]
fn a_note_needs_no_scan_and_goes_stale_with_its_file() {
    let home = shop();
    let mut client = Client::start(&home, "");
    let path = json!({"path": "src/lib.rs"});
    assert_eq!(client.call("read_notes", path.clone())["notes"], json!([]));
    assert!(!home.path("store").exists());

    client.call("write_note", json!({"path": "src/lib.rs", "content": "Keep it free of I/O."}));
    assert_eq!(column(&client.call("read_notes", path.clone())["notes"], "state"), ["fresh"]);
    home.write("shop/src/lib.rs", "pub fn pay() {}\n");
    assert_eq!(column(&client.call("read_notes", path)["notes"], "state"), ["stale"]);

    home.write("shop/src/new.rs", "pub fn ship() {}\n");
    let absolute = home.path("shop/src/new.rs");
    let written = client.call("write_note", json!({"path": absolute, "content": "Ships."}));
    assert_eq!(written["path"], "src/new.rs");
    let built = client.call("build_context", json!({"paths": ["src/lib.rs"], "scan": true}));
    assert!(built["context"].as_str().unwrap().contains("pub fn pay"), "{built}");
}

#[test]
fn elements_of_other_types() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let skill = json!({"type": "skill", "id": "s", "name": "Deploy", "data": {"steps": 2}});
    client.call("add_element", skill);
    client.call("remember", json!({"id": "m", "content": "Friday", "related_to": ["s"]}));
    client.call("update_element", json!({"id": "s", "content": "make deploy", "is_active": false}));
    let listed = client.call("list_elements", json!({"type": "skill"}));
    assert_eq!(column(&listed["elements"], "content"), ["make deploy"]);
    assert_eq!(listed["elements"][0]["is_active"], false);
    assert_eq!(client.call("get_element", json!({"id": "s"}))["data"], json!({"steps": 2}));

    assert_eq!(client.call("unlink", json!({"from": "m", "to": "s"}))["removed"], 1);
    client.call("remove_element", json!({"id": "s"}));
    let history = client.call("get_history", json!({"id": "s"}));
    assert_eq!(column(&history["revisions"], "change"), ["added", "updated", "removed"]);
}

#[test]
fn sessions() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let call = json!({"role": "assistant", "tool_calls": [
        {"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}},
    ]});
    for mut entry in [
        json!({"role": "user", "text": "Find order 7"}),
        json!({"message": call.to_string()}),
        json!({"role": "tool", "call_id": "c", "text": "shipped"}),
        json!({"role": "user", "text": "Refund it", "if_revision": 3}),
    ] {
        entry["session"] = "chat".into();
        client.call("append_entry", entry);
    }
    client.call("set_goals", json!({"session": "chat", "goals": "Find it, then refund it"}));
    let compacted = client.call("compact_session", json!({"session": "chat", "keep": 1}));
    let handle = json!({"session": "chat", "handle": compacted["archived"]});
    assert_eq!(client.call("restore_entries", handle)["entries"][1]["message"], call);
    let summary = client.call("get_session", json!({"session": "chat"}));
    assert_eq!(summary["goals"], json!(["Find it, then refund it"]));

    let built = client.call("build_context", json!({"session": "chat"}));
    assert!(built["context"].as_str().unwrap().contains("Refund it"));
    let shown = client.call("show_context", json!({"receipt": built["receipt"]}));
    assert!(shown["context"] == built["context"] && shown["verified"] == true);

    let failure = json!({"session": "chat", "tool": "refund", "status": "failed", "detail": "402"});
    client.call("record_activity", failure);
    let tree = client.call("get_context_tree", json!({"session": "chat"}));
    assert!(tree["prompt"].as_str().unwrap().contains("refund"), "{tree}");
    let fork = client.call("fork_session", json!({"session": "chat", "id": "retry", "through": 0}));
    assert_eq!(fork["entries"], 1);
    assert_eq!(
        column(&client.call("list_sessions", json!({}))["sessions"], "id"),
        ["retry", "chat"]
    );
}

#[test]
fn the_queue() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let queued = client.call("generate_notes", json!({"path": "src/lib.rs", "background": true}));
    let job = json!({"id": queued["job_id"]});
    assert_eq!(client.call("cancel_job", job.clone())["jobs"], 1);
    assert_eq!(column(&client.call("list_jobs", json!({}))["jobs"], "state"), ["cancelled"]);
    assert_eq!(column(&client.call("list_jobs", json!({}))["jobs"], "kind"), ["frame"]);
    client.call("retry_jobs", job.clone());
    assert_eq!(client.call("get_job", job)["state"], "queued");

    client.call("generate_notes", json!({"path": "src"}));
    let notes = client.call("read_notes", json!({"path": "src/lib.rs"}));
    assert!(column(&notes["notes"], "content")[0].contains("refund"), "{notes}");
}

#[test]
fn the_command_map() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let pattern =
        json!({"id": "log", "trigger": "show {count:integer} commits", "tool": "git_log"});
    assert_eq!(client.call("save_pattern", pattern)["change"], "created");
    let request = json!({"text": "Please show 5 commits"});
    assert_eq!(client.call("match_command", request.clone())["parameters"], json!({"count": 5}));
    client.call("record_outcome", json!({"id": "log", "success": "false"}));
    assert_eq!(client.call("list_patterns", json!({}))["patterns"][0]["failures"], 1);
    client.call("remove_pattern", json!({"id": "log"}));
    assert_eq!(client.call("match_command", request)["matched"], false);
}

#[test]
fn a_memory_is_described_related_and_expanded_along_chosen_links() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    for id in ["near", "weak", "used,too"] {
        client.call("add_element", json!({"type": "skill", "id": id, "name": id}));
    }
    let new = json!({
        "id": "m", "content": "Ship on Monday", "name": "Releases", "description": "When to ship",
        "metadata": {"related_to": "near", "room": 7},
    });
    client.call("remember", new);
    let found = client.call("find_related_memories", json!({"element_id": "near"}));
    assert_eq!(column(&found["memories"], "name"), ["Releases"]);
    let element = client.call("get_element", json!({"id": "m"}));
    assert!(element["description"] == "When to ship" && element["metadata"]["room"] == 7);
    let refusal = client.refusal("remember", json!({"content": "x", "metadata": "[1]"}));
    assert_eq!(refusal["error"], "metadata must be a JSON object");

    client.call("update_memory", json!({"id": "m", "related_to": ["used,too"]}));
    client.call("update_element", json!({"id": "near", "related_to": ["weak"]}));
    assert_eq!(
        column(&client.call("get_element", json!({"id": "near"}))["links_out"], "to"),
        ["weak"]
    );
    client.call("link", json!({"from": "m", "to": "weak", "type": "uses", "strength": 0.2}));
    for (mut arguments, expected) in [
        (json!({"link_types": ["uses"]}), &["weak"][..]),
        (json!({"exclude_link_types": ["uses"]}), &["near", "used,too"]),
        (json!({"min_strength": 0.5}), &["near", "used,too"]),
        (json!({"max_tokens": 5000}), &["near", "used,too", "weak"]),
    ] {
        arguments["memory_id"] = "m".into();
        let expansion = client.call("expand_memory_context", arguments);
        assert_eq!(column(&expansion["related_elements"], "id"), expected);
    }
    let whole = home.json_in("shop", "memory expand m")["tokens"].as_u64().unwrap();
    let cut =
        client.call("expand_memory_context", json!({"memory_id": "m", "max_tokens": whole - 30}));
    assert_eq!(column(&cut["related_elements"], "id"), ["near", "used,too"]);
    assert!(cut["truncated"] == true && cut["next_cursor"].is_null(), "{cut}");
}
