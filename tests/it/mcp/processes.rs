use std::fs::File;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Stdio;

use serde_json::json;

use super::{Client, column, import, shop};

#[test]
fn the_revision_without_a_handshake_is_served_and_each_write_names_its_client() {
    let home = shop();
    let mut client = Client::spawn(home.command_in("shop", "mcp"));
    for name in ["first", "second"] {
        client.meta = Some(json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"},
        }));
        let versions = &client.request("server/discover", json!({}))["result"]["supportedVersions"];
        assert!(versions.as_array().unwrap().contains(&json!("2026-07-28")));
        client.call("remember", json!({ "content": name }));
    }
    for (flags, name) in [("", " "), ("", &"n".repeat(999)), ("--as chosen", "ignored")] {
        let mut client = Client::greeted(home.command_in("shop", &format!("mcp {flags}")), name);
        client.call("remember", json!({"content": format!("by {name}")}));
    }
    let log = String::from_utf8(home.run("log --json").stdout).unwrap();
    let records = log.lines().map(|line| line.parse::<serde_json::Value>().unwrap()).collect();
    let cut = format!("{}…", "n".repeat(40));
    assert_eq!(column(&records, "by"), ["first", "second", "mcp", &cut, "chosen"]);
}

#[test]
fn two_servers_and_the_command_line_all_write_and_see_each_other() {
    let home = shop();
    let mut clients = [Client::start(&home, ""), Client::start(&home, "")];
    std::thread::scope(|scope| {
        for (which, client) in clients.iter_mut().enumerate() {
            scope.spawn(move || {
                for n in 0..20 {
                    client.call("remember", json!({"content": format!("fact {which} {n}")}));
                }
            });
        }
        for n in 0..3 {
            home.json_in("shop", &format!("memory add 'fact by hand {n}'"));
        }
    });
    for client in &mut clients {
        assert_eq!(client.call("search_memories", json!({"query": "fact"}))["total"], 43);
    }
    assert_eq!(home.json_in("shop", "memory list")["total"], 43);
}

#[test]
fn what_the_command_line_forgets_is_gone_with_its_links() {
    let home = shop();
    let mut client = Client::start(&home, "");
    client.call("remember", json!({"id": "hub", "content": "hub"}));
    client.call("remember", json!({"id": "m", "content": "orders", "related_to": ["hub"]}));
    let mut counts = || {
        json!([
            client.call("search_memories", json!({"query": "orders"}))["total"],
            client.call("find_related_memories", json!({"element_id": "hub"}))["total_memories"],
            client.call("get_element", json!({"id": "hub"})).get("links_in").is_some(),
        ])
    };
    assert_eq!(counts(), json!([1, 1, true]));
    home.json_in("shop", "memory forget m");
    assert_eq!(counts(), json!([0, 0, false]));
}

#[test]
fn at_trace_level_stdout_has_only_json_rpc() {
    let home = shop();
    let mut command = home.command_in("shop", "mcp -vvv");
    command.stderr(File::create(home.path("stderr")).unwrap());
    let mut client = Client::greeted(command, "tester");
    client.call("remember", json!({"content": "fact"}));
    client.call("build_context", json!({"query": "fact", "scan": true}));
    client.refusal("get_element", json!({"id": "nothing"}));
    assert!(client.close().is_empty());
    assert!(std::fs::read_to_string(home.path("stderr")).unwrap().contains("TRACE"));
}

#[test]
fn a_line_that_is_no_request_does_not_end_the_server() {
    let home = shop();
    let mut client = Client::start(&home, "");
    for line in ["not json", "", "[1]", r#"{"jsonrpc": "2.0", "id": "x", "method": "nothing"}"#] {
        client.send(line);
    }
    client.ask("tools/call", json!({"name": "remember", "arguments": {"content": "fact"}}));
    let (served, refused): (Vec<_>, Vec<_>) =
        client.close().into_iter().partition(|it| it["id"] == 2);
    assert_eq!(served[0]["result"]["isError"], false);
    assert!(refused.iter().all(|it| it["error"].is_object()), "{refused:?}");
    assert!(refused.iter().any(|it| it["id"] == "x" && it["error"]["code"] == -32601));
}

#[test]
fn closing_stdin_100_times_leaves_no_process_and_no_lock() {
    let home = shop();
    home.json_in("shop", "memory add fact --id m");
    for round in 0..100 {
        match round % 4 {
            0 => {
                let ended = home.command_in("shop", "mcp").stdin(Stdio::null()).output().unwrap();
                assert!(ended.status.success() && ended.stdout.is_empty(), "{ended:?}");
            }
            1 => assert!(Client::start(&home, "").close().is_empty()),
            _ => {
                // It still answers a request that came just before the end.
                let mut client = Client::start(&home, "");
                let arguments = json!({"from": "m", "to": "m", "type": format!("t{round}")});
                client.ask("tools/call", json!({"name": "link", "arguments": arguments}));
                assert_eq!(client.close().len(), 1);
            }
        }
    }
    let files = walkdir::WalkDir::new(home.path("store")).into_iter().map(Result::unwrap);
    for file in files.filter(|entry| entry.file_type().is_file()) {
        File::open(file.path()).unwrap().try_lock().unwrap();
    }
    assert_eq!(home.json("verify")["ok"], true);
}

#[test]
fn a_call_that_hangs_holds_up_neither_other_calls_nor_the_end() {
    let home = shop();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "[providers.silent]\nprovider_type = 'openai'\nmodel = 'm'\nendpoint = 'http://{}/v1'\n\
         [agents.writer]\nprovider = 'silent'\nsystem_prompt = 'Be brief.'\n\
         metadata = {{ user_prompt_file = 'File', user_prompt_directory = 'Folder' }}",
        silent.local_addr().unwrap()
    );
    home.write("store/config.toml", config);
    let mut client = Client::start(&home, "--tools all");
    let generate = json!({"name": "generate_notes", "arguments": {"path": "src/lib.rs"}});
    client.ask("tools/call", generate);
    let _held = silent.accept().unwrap();
    assert_eq!(column(&client.call("list_jobs", json!({}))["jobs"], "state"), ["running"]);
    client.close();
    assert_eq!(column(&home.json_in("shop", "queue list")["jobs"], "state"), ["queued"]);
}

/// Starting does no work that grows with the store: it makes no search index and logs
/// nothing. `ANNAL_TEST_MEMORIES` sets the size.
#[test]
fn a_large_store_is_served_without_indexing_it_or_using_the_network() {
    let home = shop();
    let count = std::env::var("ANNAL_TEST_MEMORIES").map_or(2000, |it| it.parse().unwrap());
    import(
        &home,
        (0..count).map(|n: u32| json!({"id": format!("m{n}"), "content": format!("fact {n}")})),
    );
    let _ = std::fs::remove_dir_all(home.path("store/search"));
    let position = home.json("stats")["position"].take();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let mut command = home.command_in("shop", "mcp");
    command.env("ALL_PROXY", format!("http://{}", proxy.local_addr().unwrap()));

    let mut client = Client::greeted(command, "tester");
    assert!(!client.tools().is_empty());
    assert_eq!(client.call("get_element", json!({"id": "m7"}))["content"], "fact 7");
    assert!(!home.path("store/search").exists());
    assert_eq!(client.call("search_memories", json!({"query": "fact"}))["total"], count);
    client.close();
    assert_eq!(proxy.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(home.json("stats")["position"], position);
}
