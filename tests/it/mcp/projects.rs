//! Which project an agent's server works in, and what it takes from the repository meanwhile.

use serde_json::json;

use super::{Client, column, shop};

#[test]
fn a_server_that_is_started_elsewhere_works_in_the_client_s_project_or_says_that_it_has_none() {
    let home = shop();
    let remember = |mut client: Client| client.call("remember", json!({"content": "In this repo"}));
    let mut command = home.command_in("", "mcp");
    command.env("CLAUDE_PROJECT_DIR", home.path("shop"));
    assert_eq!(remember(Client::greeted(command, "claude-code"))["project_id"], "shop");

    let reply = remember(Client::greeted(home.command_in("", "mcp"), "tester"));
    assert!(reply["warnings"][0].as_str().unwrap().contains("is global"), "{reply}");
}

#[cfg(unix)]
#[test]
fn a_client_s_roots_name_the_project() {
    let home = shop();
    let mut client = Client::spawn(home.command_in("", "mcp"));
    let hello = json!({
        "protocolVersion": "2025-11-25", "capabilities": {"roots": {}}, "clientInfo": {"name": "t", "version": "1"},
    });
    client.request("initialize", hello);
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
    client.ask("tools/call", json!({"name": "remember", "arguments": {"content": "In this repo"}}));
    let asked = client.receive();
    assert_eq!(asked["method"], "roots/list");
    let roots = json!({"roots": [{"uri": format!("file://{}", home.path("sh%6Fp").display())}]});
    client.send(&json!({"jsonrpc": "2.0", "id": asked["id"], "result": roots}).to_string());
    assert_eq!(client.receive()["result"]["structuredContent"]["project_id"], "shop");
}

#[test]
fn a_running_server_follows_a_new_annal_toml_and_shared_files() {
    let home = shop();
    let mut client = Client::start(&home, "");
    client.call("remember", json!({"content": "Before"}));
    home.write("shop/annal.toml", "project = 'team'");
    home.write("shop/.annal/memories/db.md", "---\nkind: decision\n---\nUse PostgreSQL.\n");
    let reply = client.call("remember", json!({"content": "After"}));
    assert_eq!(reply["project_id"], "team");
    assert!(reply["warnings"][0].as_str().unwrap().contains("project merge shop team"), "{reply}");

    let decisions = client.call("search_memories", json!({"kind": "decision"}));
    assert_eq!(column(&decisions["memories"], "id"), ["db"]);
}

#[test]
fn a_model_can_review_a_note_share_a_memory_and_ask_why_not() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let note = client.call("write_note", json!({"path": "src/lib.rs", "content": "Refunds"}));
    home.write("shop/src/lib.rs", "pub fn refund() { todo!() }\n");
    let mut review = |id, still_true| {
        client.call("review_note", json!({"frame_id": id, "still_true": still_true}))
    };
    let confirmed = review(&note["frame_id"], true);
    assert_eq!(confirmed["state"], "fresh");
    assert_eq!(review(&confirmed["frame_id"], false)["state"], "retracted");

    let receipt = client.call("build_context", json!({"query": "refunds"}))["receipt"].take();
    let why = client.call("why_not", json!({"receipt": receipt, "item": confirmed["frame_id"]}));
    assert_eq!(why["reason"], "retracted");

    let id = client.call("remember", json!({"content": "Use PostgreSQL."}))["id"].take();
    let shared = client.call("share_memory", json!({"id": id}));
    assert!(home.path("shop").join(shared["file"].as_str().unwrap()).is_file());
}
