//! `agent` and `agent_id`, and their kin, on every route.

use annal::operations::{self, Location, other_spelling};
use serde_json::{Value, json};

use super::{OWNER, Served, items};

#[test]
fn every_operation_reads_both_spellings_as_one_field() {
    let mut tried = 0;
    for operation in operations::all() {
        let fields = &operation.signature.request;
        for (name, _) in fields.iter() {
            let Some(other) = other_spelling(name) else {
                assert!(!name.ends_with("_id"), "{name} has no short spelling");
                continue;
            };
            let decode = |given: &[(&str, Value)]| {
                let required = fields.iter().filter(|it| it.1.is_required && it.0 != name);
                let members = required.map(|it| (it.0, Value::Null)).chain(given.iter().cloned());
                let members = members.map(|it| (it.0.into(), it.1.to_string().parse().unwrap()));
                fields.decode::<Value>(members.collect()).map_err(|error| error.to_string())
            };
            let (a, b) = (|| json!("a"), json!("b"));
            let wanted = decode(&[(name, a())]);
            assert_eq!(wanted.as_ref().unwrap()[name], "a");
            assert_eq!(decode(&[(&other, a())]), wanted);
            assert_eq!(decode(&[(&other, a()), (name, a())]), wanted);
            assert_eq!(decode(&[(&other, a()), (name, Value::Null)]), wanted);
            assert_eq!(decode(&[(name, Value::Null), (&other, a())]), wanted);
            assert!(decode(&[(name, a()), (&other, b)]).unwrap_err().ends_with("_id` disagree"));
            assert!(decode(&[(&other, a()), (&other, a())]).unwrap_err().contains("than once"));
            tried += 1;
        }
    }
    assert!(tried > 40, "{tried}");
}

#[tokio::test]
async fn every_route_takes_the_other_spelling_where_it_takes_the_field() {
    let served = Served::start("");
    for operation in operations::all() {
        let it = &operation.signature;
        let route = format!("{} {}", it.method, it.path.replace(['{', '}'], ""));
        let both = format!("{route}?project=a&project_id=b");
        served.send(OWNER, &both).await.refuses(400, "`project` and `project_id` disagree");
        for (name, field) in it.request.iter() {
            let Some(other) = other_spelling(name) else { continue };
            let (line, words) = match field.location {
                Location::Path => (format!("{route}?{other}=b"), "the path gives it"),
                Location::Query => (format!("{route}?{name}=a&{other}=b"), "disagree"),
                Location::Body => {
                    (format!("{route} {}", json!({name: "a", other: "b"})), "disagree")
                }
            };
            served.send(OWNER, &line).await.refuses(400, words);
        }
    }
}

#[tokio::test]
async fn a_memory_is_written_and_found_under_either_spelling() {
    let served = Served::start("");
    let body = json!({"id": "m", "content": "orders", "agent": "bot", "project": "depot"});
    served.ok(&format!("POST /v1/memories {body}")).await;
    let stored = served.ok("GET /v1/memories/m?project_id=depot&project=depot").await;
    assert_eq!(json!([stored["agent_id"], stored["project_id"]]), json!(["bot", "depot"]));
    for route in ["/v1/memories?", "/v1/search?query=orders&"] {
        for (query, count) in [("agent=bot", 1), ("agent_id=bot", 1), ("agent=x", 0)] {
            let found = served.ok(&format!("GET {route}project_id=depot&{query}")).await;
            assert_eq!(items(&found["memories"]).count(), count, "{route}{query}");
        }
    }
}

#[tokio::test]
async fn a_repeat_in_the_other_spelling_is_the_same_request() {
    let served = Served::start("");
    let mut replies = Vec::new();
    for name in ["agent_id", "agent"] {
        let line = format!("POST /v1/memories {}", json!({"content": "x", name: "bot"}));
        let request = served.request(&line).bearer_auth(OWNER).header("Idempotency-Key", "k");
        replies.push(super::Answer::to(request).await);
    }
    assert!(replies[0].status == 200 && replies[0] == replies[1], "{replies:?}");
    assert_eq!(served.position().await, 1);
}

#[tokio::test]
async fn the_ends_of_a_period_may_be_named_as_on_the_command_line() {
    let served = Served::start("");
    let body = json!({"content": "orders", "created_at": "2025-03-01T12:00:00Z"});
    served.ok(&format!("POST /v1/memories {body}")).await;
    for (query, count) in [
        ("from_date=2025-03-01&to_date=2025-03-01", 1),
        ("from_date=2025-03-02", 0),
        ("to_date=2025-02-28", 0),
    ] {
        let found = served.ok(&format!("GET /v1/memories?{query}")).await;
        assert_eq!(items(&found["memories"]).count(), count, "{query}");
    }
    let both = "GET /v1/memories?to=2025-03-01&to_date=2025-03-02";
    served.send(OWNER, both).await.refuses(400, "more than once");
    served.send(OWNER, "GET /v1/log?from_date=1").await.refuses(400, "unknown parameter");
}
