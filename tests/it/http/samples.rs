//! A project with something of every kind in it, and a request that succeeds for each operation.

use serde_json::{Value, json};

use super::Served;
use crate::cli::Home;
use crate::providers::config;

/// In every text of the project, and in no request that is aimed at it.
pub const MARK: &str = "zanzibar";

pub const FILLING: &str = r#"
POST /v1/memories {"id": "shared", "content": "for all", "scope": "global"}
POST /v1/elements {"id": "s1", "type": "skill", "name": "zanzibar"}
POST /v1/elements {"id": "s2", "type": "skill", "name": "zanzibar too"}
POST /v1/memories {"id": "m1", "content": "orders zanzibar s2", "related_to": ["s1", "shared"]}
POST /v1/memories {"id": "m2", "content": "refunds zanzibar", "related_to": ["gone"]}
POST /v1/sessions/chat/entries {"messages": [{"role": "user", "content": "orders zanzibar"}]}
PATCH /v1/sessions/chat/state {"task": "zanzibar"}
POST /v1/scans
POST /v1/frames {"path": "lib.rs", "content": "zanzibar"}
POST /v1/frames {"path": "lib.rs", "content": "zanzibar again"}
POST /v1/commands {"id": "p1", "trigger": "open orders", "tool": "zanzibar"}
POST /v1/commands {"id": "p2", "trigger": "close orders", "tool": "zanzibar", "runtime": true}
POST /v1/tools {"name": "t1", "description": "zanzibar"}
POST /v1/imports/frames {"frame_id": "f1", "path": "notes.md", "content": "zanzibar"}
POST /v1/memories?project=old {"content": "left behind"}
POST /v1/sessions/silent/entries {"messages": [{"role": "system", "content": "zanzibar"}]}
POST /v1/state {"writes": [{"namespace": "n", "key": "zanzibar", "value": "AA=="}]}
POST /v1/sessions/own/entries {"user_id": "c1", "messages": [{"role": "user", "content": "zanzibar"}]}
"#;

/// What a path's placeholder stands for, by the word before it.
const IDS: &[(&str, &str)] = &[
    ("memories", "m1"),
    ("elements", "s1"),
    ("sessions", "chat"),
    ("entries", "0"),
    ("receipts", "RECEIPT"),
    ("calls", "CALL"),
    ("jobs", "JOB"),
    ("commands", "p1"),
    ("users", "c1"),
    ("projects", "shop"),
];

/// In an order in which each succeeds. An operation that is not here is called with nothing but
/// [`IDS`], before these if it reads and after them if it writes.
const SAMPLES: &str = r#"
GET /v1/events?to=LAST
GET /v1/memories/shared/links
GET /v1/search?query=orders
GET /v1/search/sessions?query=orders
GET /v1/elements/shared/memories
GET /v1/graph/drawing?format=mermaid
GET /v1/receipts?served=shared
GET /v1/receipts/RECEIPT/diff?to=RECEIPT
GET /v1/receipts/RECEIPT/why-not?item=shared
GET /v1/sessions/chat/tree?template=%5B%7B%22title%22:%22Base%22%7D%5D
GET /v1/frames/history?path=lib.rs
GET /v1/frames/diff?path=lib.rs
GET /v1/code?query=lib.rs
GET /v1/state?namespace=n
GET /v1/match?text=open+orders
POST /v1/memories {"content": "new"}
PATCH /v1/memories/m1 {"add_tags": ["new"]}
POST /v1/memories/m1/share
POST /v1/sync
POST /v1/memories/m1/unshare
POST /v1/frames/f1/share
POST /v1/frames/f1/unshare
POST /v1/frames/f1/confirm
POST /v1/frames/f1/retract
POST /v1/sessions/silent/learn
POST /v1/projects/old/merge {"into": "shop"}
POST /v1/imports/memories {"id": "m3", "content": "imported"}
POST /v1/elements {"type": "persona", "name": "New"}
PATCH /v1/elements/s1 {"description": "new"}
POST /v1/links {"from": "m1", "type": "uses", "to": "m2"}
DELETE /v1/links?from=m1&type=uses&to=m2
POST /v1/graph/infer
POST /v1/graph/clean
DELETE /v1/memories/m2
DELETE /v1/elements/s2
POST /v1/contexts {"query": "orders", "session": "chat", "tree": {"max_nodes": 5}}
POST /v1/calls {"receipt": "RECEIPT", "reply": {"role": "assistant", "content": "new"}, "no_append": true}
POST /v1/sessions/chat/entries {"messages": [{"role": "assistant", "content": "new"}]}
POST /v1/sessions/chat/pop {"through": 0}
POST /v1/imports/sessions?session=chat [{"role": "user", "content": "with an account"}]
POST /v1/sessions/chat/transcript [{"role": "user", "content": "imported"}]
PUT /v1/sessions/chat/goals {"goals": ["new"]}
PUT /v1/sessions/chat/tools {"definitions": [{"name": "look", "input_schema": {"type": "object"}}]}
PATCH /v1/sessions/chat/state {"preferences": {"language": "Rust"}}
POST /v1/sessions/chat/activities {"tool": "look"}
POST /v1/sessions/chat/forks {"id": "copy"}
POST /v1/sessions/chat/compact {"keep": 1}
POST /v1/sessions/chat/clear
POST /v1/sessions/chat/entries/0/restore
POST /v1/jobs/JOB/cancel
POST /v1/jobs/JOB/retry
POST /v1/queue/cancel
POST /v1/queue/retry
POST /v1/scans
POST /v1/frames {"path": "lib.rs", "content": "new"}
POST /v1/frames/generate {"path": "lib.rs", "writer": "outline"}
POST /v1/imports/frames {"path": "lib.rs", "content": "imported"}
POST /v1/commands {"trigger": "new one", "tool": "new"}
PUT /v1/commands {"trigger": "new two", "tool": "new"}
PATCH /v1/commands/p1 {"confidence": 0.5}
POST /v1/commands/p1/outcomes {"success": true}
POST /v1/commands/p2/persist
POST /v1/imports/commands [{"id": "p3", "toolName": "new", "nlpPattern": "new three"}]
POST /v1/state {"writes": [{"namespace": "n", "key": "new", "value": ""}]}
POST /v1/tools {"name": "t2"}
DELETE /v1/tools/t1
POST /v1/users/c2/import {"annal_export": 1, "user_id": "c9", "memories": [{"content": "imported"}]}
POST /v1/projects/shop/import {"annal_export": 1, "memories": [{"content": "imported too"}]}
"#;

/// These come after all others.
const ERASURES: &str = r#"
POST /v1/sessions/copy/erase
POST /v1/state/erase {"namespace": "n"}
POST /v1/calls/CALL/erase
POST /v1/receipts/RECEIPT/erase
POST /v1/frames/f1/erase
POST /v1/commands/p1/erase
POST /v1/tools/t1/erase
POST /v1/jobs/JOB/erase
DELETE /v1/users/c1
DELETE /v1/projects/shop
"#;

/// The ids that the filling generated.
pub struct Filled {
    pub receipt: String,
    pub job: String,
    pub call: String,
}

/// With a writer, whose provider no sample calls.
pub fn server(flags: &str) -> Served {
    let home = Home::new();
    home.write("store/config.toml", config("openai", "http://127.0.0.1:0", ""));
    Served::with_tokens(home, flags)
}

pub async fn fill(served: &Served) -> Filled {
    served.home.write("shop/lib.rs", "pub fn zanzibar() {}\n");
    served.home.write("shop/notes.md", "# zanzibar\n");
    for line in FILLING.trim().lines() {
        served.ok(line).await;
    }
    let job =
        served.ok(r#"POST /v1/frames/generate {"path": "notes.md", "background": true}"#).await;
    let context = served.ok(r#"POST /v1/contexts {"session": "chat"}"#).await;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let reply = json!({"role": "assistant", "content": MARK});
    let call = json!({"receipt": context["receipt"], "reply": reply, "no_append": true});
    let call = served.ok(&format!("POST /v1/calls {call}")).await;
    Filled {
        receipt: text(&context["receipt"]),
        job: text(&job["job_id"]),
        call: text(&call["id"]),
    }
}

pub struct Sample {
    pub line: String,
    /// Its method and path, as the document spells them.
    pub route: String,
    /// What the document says of it.
    pub operation: Value,
}

impl Sample {
    pub fn reach(&self) -> &str {
        self.operation["x-reach"].as_str().unwrap()
    }

    pub fn writes(&self) -> bool {
        !self.line.starts_with("GET ")
    }

    /// Its line with one more parameter.
    pub fn with(&self, parameter: &str) -> String {
        let mut words: Vec<_> = self.line.splitn(3, ' ').map(String::from).collect();
        let joint = if words[1].contains('?') { '&' } else { '?' };
        words[1] += &format!("{joint}{parameter}");
        words.join(" ")
    }
}

/// Fills the project, and gives exactly one sample for each operation of the server's document.
pub async fn samples(served: &Served) -> Vec<Sample> {
    let Filled { receipt, job, call } = fill(served).await;
    let last = served.position().await.to_string();
    let mut untried = Vec::new();
    for (path, methods) in served.ok("GET /openapi.json").await["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            untried.push((format!("{} {path}", method.to_uppercase()), operation.clone()));
        }
    }
    let placeholder = regex::Regex::new(r"\{\w+\}").unwrap();
    let with_ids = |line: &str| {
        line.replace("RECEIPT", &receipt)
            .replace("JOB", &job)
            .replace("CALL", &call)
            .replace("LAST", &last)
    };
    let sample = |line: &str| {
        let asked = line.splitn(3, ' ').take(2).collect::<Vec<_>>().join(" ");
        let asked: Vec<_> = asked.split('?').next().unwrap().split('/').collect();
        let fits = |(route, _): &(String, Value)| {
            route.split('/').count() == asked.len()
                && route
                    .split('/')
                    .zip(&asked)
                    .all(|(part, own)| part == *own || placeholder.is_match(part))
        };
        let found = untried.iter().position(fits).unwrap_or_else(|| panic!("no route for {line}"));
        let (route, operation) = untried.swap_remove(found);
        Sample { line: with_ids(line), route, operation }
    };
    let mut listed: Vec<_> =
        SAMPLES.trim().lines().chain(ERASURES.trim().lines()).map(sample).collect();
    let erasures = listed.split_off(SAMPLES.trim().lines().count());
    let bare = |(route, operation): (String, Value)| {
        let line = IDS.iter().fold(route.clone(), |line, (word, id)| {
            let named = regex::Regex::new(&format!(r"/{word}/\{{\w+\}}")).unwrap();
            named.replace(&line, format!("/{word}/{id}")).into()
        });
        assert!(!placeholder.is_match(&line), "{route} needs a sample");
        Sample { line: with_ids(&line), route, operation }
    };
    let (writes, reads): (Vec<_>, Vec<_>) = untried.into_iter().map(bare).partition(Sample::writes);
    reads.into_iter().chain(listed).chain(writes).chain(erasures).collect()
}
