//! Three servers take writes while everything around them fails.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::cluster::{Cluster, url};
use super::node::{Answer, Node};
use super::proxy::{Commit, Proxy};
use crate::desk::until;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    Written,
    NotWritten,
    Nothing,
}

struct Run {
    nodes: [Node; 3],
    is_over: AtomicBool,
    /// Each write's text, which no other has.
    writes: Mutex<BTreeMap<String, Told>>,
    contexts: Mutex<Vec<Value>>,
}

fn told(answer: &reqwest::Result<Answer>) -> Told {
    match answer {
        Ok(answer) if answer.status == 200 => Told::Written,
        Ok(answer) if answer.status == 503 => Told::NotWritten,
        Ok(answer) if answer.body["code"] != "OutcomeUnknown" => panic!("{}", answer.body),
        _ => Told::Nothing,
    }
}

impl Run {
    /// An entry is sent once and without a key, so that nothing but the node keeps it from being
    /// doubled. A memory is repeated under its key on one node after another, as a client would.
    async fn client(self: Arc<Self>, number: usize) {
        for turn in (0..).take_while(|_| !self.is_over.load(SeqCst)) {
            let node = |offset: usize| &self.nodes[(number + turn + offset) % 3];
            let text = format!("entry {number}.{turn}");
            let body = json!({"messages": [{"role": "user", "content": text}]});
            let append = node(0).request(&format!("POST /v1/sessions/s{number}/entries {body}"));
            let outcome = told(&Answer::to(append).await);
            self.writes.lock().unwrap().insert(text, outcome);

            let text = format!("memory {number}.{turn}");
            let line = format!("POST /v1/memories {}", json!({"content": text, "key": "shared"}));
            for offset in 1.. {
                let request = node(offset).request(&line).header("Idempotency-Key", &text);
                if told(&Answer::to(request).await) == Told::Written {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            self.writes.lock().unwrap().insert(text, Told::Written);

            if outcome == Told::Written && turn % 3 == 0 {
                let build = format!(r#"POST /v1/contexts {{"session": "s{number}"}}"#);
                let answer = Answer::to(node(2).request(&build)).await;
                if told(&answer) == Told::Written {
                    let context = answer.unwrap().body;
                    let latest = format!("entry {number}.{turn}");
                    assert!(context["request"].to_string().contains(&latest), "{context}");
                    self.contexts.lock().unwrap().push(context);
                }
            }
        }
    }

    async fn until_more_is_written(&self) {
        let count =
            || self.writes.lock().unwrap().values().filter(|it| **it == Told::Written).count();
        let before = count();
        until(async || count() >= before + 20).await;
    }

    /// How often each text is in a node's log.
    fn logged(node: &Node) -> BTreeMap<String, usize> {
        let log = String::from_utf8(node.home.run("log --json --from 1").stdout).unwrap();
        let text = regex::Regex::new(r"(entry|memory) \d+\.\d+").unwrap();
        let mut counts = BTreeMap::new();
        for record in log.lines().map(|line| line.parse::<Value>().unwrap()) {
            for event in record["events"].as_array().unwrap() {
                if event["kind"] == "entry.appended" || event["kind"] == "element.added" {
                    let found = text.find(&event.to_string()).unwrap().as_str().to_owned();
                    *counts.entry(found).or_default() += 1;
                }
            }
        }
        counts
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL"]
async fn three_nodes_lose_and_double_nothing_through_kills_cuts_and_a_failover() {
    let primary = Cluster::new();
    let standby = primary.synchronous_standby();
    let proxies = [standby.port, primary.port].map(Proxy::before);
    let url = url(&proxies.each_ref().map(|proxy| proxy.port), "sslmode=disable");
    let run = Arc::new(Run {
        nodes: [(); 3].map(|()| Node::start(&url, "")),
        is_over: AtomicBool::new(false),
        writes: Mutex::default(),
        contexts: Mutex::default(),
    });
    let clients: JoinSet<_> = (0..6).map(|number| run.clone().client(number)).collect();

    let trouble = async |proxy: &Proxy| {
        for (node, fate) in run.nodes.iter().zip([Commit::Lost, Commit::Delivered, Commit::Late]) {
            run.until_more_is_written().await;
            proxy.cut_at_next_commit(fate);
            until(async || proxy.has_cut()).await;
            run.until_more_is_written().await;
            node.kill();
            run.until_more_is_written().await;
            node.restart();
            proxy.cut_all();
        }
        run.until_more_is_written().await;
    };
    let faults = async {
        trouble(&proxies[1]).await;
        primary.kill();
        tokio::time::sleep(Duration::from_millis(500)).await;
        standby.promote();
        trouble(&proxies[0]).await;
        run.is_over.store(true, SeqCst);
    };
    tokio::join!(faults, clients.join_all());

    let head = run.nodes[0].send_at("newest", "GET /v1/chain").await.ok();
    let (writes, contexts) =
        (run.writes.lock().unwrap().clone(), run.contexts.lock().unwrap().clone());
    assert!(contexts.len() >= 6);
    for node in &run.nodes {
        until(async || node.send("GET /v1/chain").await.ok() == head).await;
        assert_eq!(node.send("GET /v1/memories").await.ok()["total"], 1);
        for context in &contexts {
            let receipt = format!("GET /v1/receipts/{}", context["receipt"].as_str().unwrap());
            assert_eq!(node.send(&receipt).await.ok(), *context);
        }
        node.home.json("verify");
        node.home.json("rebuild --check");
    }
    let logged = Run::logged(&run.nodes[0]);
    let mut tally = BTreeMap::<_, usize>::new();
    for (text, told) in &writes {
        let times = logged.get(text).copied().unwrap_or(0);
        let allowed = match told {
            Told::Written => 1..=1,
            Told::NotWritten => 0..=0,
            Told::Nothing => 0..=1,
        };
        assert!(allowed.contains(&times), "{text}: told {told:?}, logged {times} times");
        *tally.entry((*told, times)).or_default() += 1;
    }
    println!("writes by what was told and times logged: {tally:?}; receipts: {}", contexts.len());
}
