//! End users on a server: through every route and every tool, and who may erase.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::connections::eventually;
use super::events::Stream;
use super::mcp::{CALLS, rpc, succeeded};
use super::samples::{FILLING, MARK, Sample, samples};
use super::{OWNER, SHOP, Served};
use crate::cli::Home;
use crate::fixture::seeded;
use crate::users::holds;

/// Each is also that user's marker, and with [`token`] a token that is bound to the user.
const USERS: [&str; 3] = ["adamark", "bobmark", "evemark"];
const WRITER: &str = "writer-0123456789abcdef";

fn token(user: &str) -> String {
    format!("0123456789abcdef-{}", USERS.iter().position(|it| *it == user).unwrap())
}

fn start(flags: &str) -> Served {
    let home = Home::new();
    let bound = USERS.map(|user| format!("{} project=shop user={user} erase\n", token(user)));
    let unbound = format!("{OWNER} erase\n{SHOP} project=shop erase\n{WRITER}\n");
    home.write("tokens", unbound + &bound.concat());
    Served::in_home(home, &format!("--token-file ../tokens --tools all {flags}"))
}

/// Gives a user all that a user can have, under the ids that the samples name. Returns a receipt.
async fn fill(served: &Served, user: &str) -> String {
    let mut written = 0;
    for line in FILLING.replace(MARK, user).trim().lines() {
        written += usize::from(served.send(&token(user), line).await.status == 200);
    }
    assert_eq!(written, 11);
    let line = format!(r#"POST /v1/contexts {{"session": "chat", "query": "orders {user}"}}"#);
    let receipt = served.send(&token(user), &line).await.json()["receipt"].take();
    let call =
        json!({"receipt": receipt, "reply": {"role": "assistant", "content": user}, "model": user});
    assert_eq!(served.send(&token(user), &format!("POST /v1/calls {call}")).await.status, 200);
    receipt.as_str().unwrap().into()
}

/// How a request says whom it is for.
#[derive(Debug, Clone, Copy)]
enum Way {
    BoundToken,
    Parameter,
    /// A bound token that names another user.
    Forged,
    NoUser,
}

/// For no user, these show everyone's on purpose.
const LISTS: &[&str] = &[
    "list_memories",
    "list_elements",
    "list_sessions",
    "list_receipts",
    "list_calls",
    "call_usage",
    "list_commands",
    "list_patterns",
    "list_records",
    "follow_log",
    "list_users",
    "export_user",
    "export_project",
];

struct Scene {
    served: Served,
    routes: Vec<Sample>,
    receipts: Vec<String>,
}

impl Scene {
    /// The operation's name and its reply. `pick` chooses among the users' receipts and ids.
    async fn ask(&self, step: usize, user: &str, way: Way, pick: usize) -> (String, String) {
        let other = USERS.iter().cycle().skip_while(|it| **it != user).nth(1).unwrap();
        let (token, query) = match way {
            Way::BoundToken => (token(user), "no_project=false".into()),
            Way::Parameter => (SHOP.into(), format!("user_id={user}")),
            Way::Forged => (token(user), format!("user_id={other}")),
            Way::NoUser => (SHOP.into(), "no_project=false".into()),
        };
        let own = if matches!(way, Way::NoUser) { "new" } else { user };
        let receipt = regex::Regex::new("RECEIPT|[0-9a-f]{8}-[0-9a-f-]{27}").unwrap();
        let aimed = |line: &str| {
            let line = receipt.replace_all(line, &self.receipts[pick]);
            line.replace("\"new", &format!("\"{own}")).replace("\"imported", &format!("\"{own}"))
        };
        let Some(sample) = self.routes.get(step) else {
            let line = aimed(CALLS.trim().lines().nth(step - self.routes.len()).unwrap());
            let (name, arguments) = line.split_once(' ').unwrap();
            let call = json!({"name": name, "arguments": arguments.parse::<Value>().unwrap()});
            let reply = rpc(&self.served, &token, &query, "tools/call", call).await;
            assert!(!matches!(way, Way::Forged) || reply["code"] == "Forbidden", "{reply}");
            return (name.into(), reply.to_string());
        };
        let mut line = aimed(&sample.with(&query));
        if !matches!(way, Way::NoUser) {
            line = line.replace("/users/c1", &format!("/users/{}", USERS[pick]));
        }
        if line.starts_with("GET /v1/events") {
            line = format!("GET /v1/events?{query}&to={}", self.served.position().await);
        }
        let answer = self.served.send(&token, &line).await;
        assert!(answer.status < 500, "{line}: {answer:?}");
        if matches!(way, Way::Forged) && sample.reach() != "public" {
            answer.refuses(403, "another user");
        }
        (sample.operation["operationId"].as_str().unwrap().into(), answer.text)
    }
}

/// Takes every step for every user, in the order and in the ways that the seed gives.
async fn assert_no_leak(seed: u64) {
    let (served, mut rng) = (start(""), fastrand::Rng::with_seed(seed));
    let (routes, mut receipts) = (samples(&served).await, Vec::new());
    for user in USERS {
        receipts.push(fill(&served, user).await);
    }
    let steps = 0..routes.len() + CALLS.trim().lines().count();
    let mut plan: Vec<_> = steps.flat_map(|step| USERS.map(|user| (step, user))).collect();
    rng.shuffle(&mut plan);
    // An owner's erasure would leave little to leak for the rest.
    let is_last = |step: usize| {
        routes.get(step).is_some_and(|it| {
            it.route.starts_with("DELETE /v1/users") || it.route.starts_with("DELETE /v1/projects")
        })
    };
    plan.sort_by_key(|&(step, _)| is_last(step));
    let (scene, mut own_seen) = (Scene { served, routes, receipts }, 0);
    for (step, user) in plan {
        let way = [Way::BoundToken, Way::BoundToken, Way::Parameter, Way::Forged, Way::NoUser]
            [rng.usize(..5)];
        let (name, reply) = scene.ask(step, user, way, rng.usize(..USERS.len())).await;
        own_seen += usize::from(reply.contains(user));
        let is_allowed = |mark: &str| match way {
            Way::NoUser => LISTS.contains(&&*name),
            _ => mark == user,
        };
        let leaks = USERS.iter().filter(|mark| reply.contains(*mark) && !is_allowed(mark));
        assert_eq!(leaks.count(), 0, "{name} for {user} by {way:?}: {reply}");
    }
    assert!(own_seen > 60, "{own_seen}");
    assert_eq!(scene.served.ok("GET /v1/chain/verification").await["ok"], true);
    assert_eq!(scene.served.home.json("rebuild --check")["ok"], true);
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { max_shrink_iters: 0, ..seeded(3) })]
    #[test]
    fn no_route_and_no_tool_shows_a_caller_another_users_marker(seed: u64) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(assert_no_leak(seed));
    }
}

#[tokio::test]
async fn only_a_token_with_the_word_erases_and_no_tool_does() {
    let served = start("");
    let (samples, position) = (samples(&served).await, served.position().await);
    let erasures = samples.iter().filter(|it| it.operation["x-erases"] == true);
    let lines: Vec<_> =
        erasures.map(|it| &*it.line).chain(["DELETE /v1/memories/m1?erase=true"]).collect();
    assert_eq!(lines.len(), 13);
    for line in lines {
        served.send(WRITER, line).await.refuses(403, "may not erase");
    }
    let counted = served.send(WRITER, "DELETE /v1/users/c1?dry_run=true").await.json();
    assert_eq!(counted["counts"]["sessions"], 1);
    let call = json!({"name": "forget", "arguments": {"id": "m1", "erase": true}});
    assert!(!succeeded(&rpc(&served, OWNER, "", "tools/call", call).await));
    assert_eq!(served.position().await, position);
    assert_eq!(served.send(SHOP, "DELETE /v1/memories/m1?erase=true").await.json()["erased"], true);
}

#[tokio::test]
async fn a_user_is_named_in_the_query_a_body_or_an_argument() {
    let served = start("");
    served.ok(r#"POST /v1/memories {"content": "one", "user_id": "ada"}"#).await;
    served.ok(r#"POST /v1/memories?user_id=ada {"content": "two"}"#).await;
    let call = json!({"name": "remember", "arguments": {"content": "three", "user_id": "ada"}});
    assert!(succeeded(&rpc(&served, OWNER, "", "tools/call", call.clone()).await));
    assert_eq!(served.ok("GET /v1/users").await["users"][0]["counts"]["memories"], 3);
    assert_eq!(served.ok("GET /v1/stats?user_id=bob").await["elements"]["memory"], 0);

    let forged = rpc(&served, &token(USERS[0]), "", "tools/call", call).await;
    assert_eq!(forged["result"]["structuredContent"]["code"], "Forbidden");
    let both = r#"POST /v1/memories?user_id=bob {"content": "x", "user_id": "ada"}"#;
    served.send(OWNER, both).await.refuses(403, "another user");
    served
        .send(OWNER, "GET /v1/memories?user_id=ada&no_project=true")
        .await
        .refuses(400, "belongs to a project");
    let rights = served.send(&token(USERS[0]), "GET /v1/token").await.json();
    assert_eq!(json!([rights["bound_to_user"], rights["erase"]]), json!([USERS[0], true]));
}

#[tokio::test]
async fn a_users_stream_skips_the_other_users() {
    let served = start("");
    let mut stream =
        Stream::open(served.request("GET /v1/events").bearer_auth(token(USERS[0]))).await;
    for user in [USERS[1], USERS[0]] {
        served.send(&token(user), r#"POST /v1/memories {"content": "one"}"#).await;
    }
    assert_eq!(stream.next().await.unwrap()["user_id"], USERS[0]);
}

#[tokio::test]
async fn a_server_purges_after_an_erasure_and_runs_the_retention_policy() {
    let served = start("--purge-after 0");
    let store = served.home.path("store");
    for user in &USERS[..2] {
        fill(&served, user).await;
    }
    let erased = served.send(SHOP, &format!("DELETE /v1/users/{}", USERS[0])).await.json();
    assert_eq!(erased["counts"]["memories"], 2);
    eventually(|| !holds(&store, USERS[0]));
    assert!(holds(&store, USERS[1]));
    assert_eq!(served.send(SHOP, "GET /v1/chain/verification").await.json()["ok"], true);

    served.ok(r#"POST /v1/memories {"content": "fleeting"}"#).await;
    served.home.write("store/config.toml", "[retention]\nmemories = '1 second'");
    eventually(|| !holds(&store, "fleeting"));
}
