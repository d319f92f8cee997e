//! `annal mcp` and `annal setup`: the real binary, spoken to in raw JSON-RPC.

mod arguments;
mod boundary;
mod code;
mod definitions;
mod paging;
mod processes;
mod projects;
mod setup;
mod spellings;
mod tools;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::cli::Home;

fn tokens(text: &str) -> usize {
    bpe_openai::o200k_base().count(text)
}

/// A home whose folder `shop` is the project of that name.
fn shop() -> Home {
    let home = Home::new();
    home.write("shop/annal.toml", "project = 'shop'");
    home.write("shop/src/lib.rs", "pub fn refund() {}\n");
    home
}

fn import(home: &Home, memories: impl IntoIterator<Item = Value>) {
    home.write(
        "import.jsonl",
        memories.into_iter().map(|it| format!("{it}\n")).collect::<String>(),
    );
    home.json("--project shop memory import import.jsonl");
}

/// One field of each item of a list.
fn column(list: &Value, name: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[name].as_str().unwrap().into()).collect()
}

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    /// What each request carries in the revision that has no handshake.
    meta: Option<Value>,
    sent: u64,
}

impl Client {
    fn spawn(mut command: Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        Self { server, replies, meta: None, sent: 0 }
    }

    pub fn greeted(command: Command, name: &str) -> Self {
        let mut client = Self::spawn(command);
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": name, "version": "1"},
        });
        assert_eq!(client.request("initialize", hello)["result"]["serverInfo"]["name"], "annal");
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    fn start(home: &Home, flags: &str) -> Self {
        Self::greeted(home.command_in("shop", &format!("mcp {flags}")), "tester")
    }

    fn send(&mut self, line: &str) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let message: Value = line.parse().unwrap_or_else(|_| panic!("not JSON: {line:?}"));
        assert_eq!(message["jsonrpc"], "2.0");
        message
    }

    fn ask(&mut self, method: &str, mut params: Value) {
        self.sent += 1;
        self.meta.iter().for_each(|meta| params["_meta"] = meta.clone());
        let request =
            json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params});
        self.send(&request.to_string());
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.ask(method, params);
        let response = self.receive();
        assert_eq!(response["id"], self.sent);
        response
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    /// Every reply of every test is checked for its size, and for saying the same in both forms.
    #[track_caller]
    pub fn outcome(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let response = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let result = &response["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
        assert!(text.len() < 8000 || tokens(text) < 8000, "{tool}: {} tokens", tokens(text));
        let reply: Value = text.parse().unwrap();
        assert_eq!(reply, result["structuredContent"]);
        if result["isError"] == true { Err(reply) } else { Ok(reply) }
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.outcome(tool, arguments).unwrap()
    }

    #[track_caller]
    fn refusal(&mut self, tool: &str, arguments: Value) -> Value {
        self.outcome(tool, arguments).unwrap_err()
    }

    /// All the replies that the cursors lead to.
    #[track_caller]
    fn pages(&mut self, tool: &str, mut arguments: Value) -> Vec<Value> {
        let mut pages = Vec::new();
        loop {
            let page = self.call(tool, arguments.clone());
            arguments["cursor"] = page["next_cursor"].clone();
            pages.push(page);
            if arguments["cursor"].is_null() {
                return pages;
            }
            assert!(pages.len() < 1000, "{tool} does not come to an end");
        }
    }

    /// Closes stdin, and returns what the server still wrote before it ended well.
    fn close(mut self) -> Vec<Value> {
        drop(self.server.stdin.take());
        let rest = (&mut self.replies).lines().map(|line| line.unwrap().parse().unwrap()).collect();
        assert!(self.server.wait().unwrap().success());
        rest
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
