//! How requests are read, and what is refused.

use serde_json::{Value, json};

#[cfg(unix)]
use super::samples::MARK;
use super::samples::{fill, samples};
use super::{Answer, OWNER, SHOP, Served, items};

#[tokio::test]
async fn replies_are_what_the_command_line_prints() {
    let served = Served::start("");
    let receipt = fill(&served).await.receipt;
    for (route, command) in [
        ("/v1/memories?limit=2", "memory list --limit 2"),
        ("/v1/memories/m1/history", "memory history m1"),
        ("/v1/search?query=orders&agent=a", "memory search orders --agent a"),
        ("/v1/pack?max_tokens=5", "memory pack --max-tokens 5"),
        ("/v1/elements?type=skill", "element list --type skill"),
        ("/v1/graph", "graph export"),
        ("/v1/sessions/chat", "session summary chat"),
        (&format!("/v1/receipts/{receipt}"), &format!("context show {receipt}")),
        ("/v1/frames/history?path=lib.rs", "context get --path lib.rs --include-metadata"),
        ("/v1/workspace", "status"),
        ("/v1/jobs?states=queued&states=failed", "queue list --state queued,failed"),
        ("/v1/match?text=open+orders", "command match 'open orders'"),
        ("/v1/chain/verification", "verify"),
    ] {
        assert_eq!(
            served.ok(&format!("GET {route}")).await,
            served.home.json_in("shop", command),
            "{route}"
        );
    }
}

#[tokio::test]
async fn an_import_gives_its_scope_to_memories_that_have_none() {
    let served = Served::start("");
    served.ok(r#"POST /v1/imports/memories?scope=task&task=t1 {"id": "m", "content": "x"}"#).await;
    let memory = served.ok("GET /v1/memories/m").await;
    assert_eq!((&memory["scope"], &memory["task_id"]), (&json!("task"), &json!("t1")));
}

#[tokio::test]
async fn text_and_json_stay_as_they_were_given() {
    let served = Served::start("");
    let body = r#"{"id": "a/b ü?%", "content": "<script>", "tags": ["x,y", "5"], "data": {"z": 1.10, "a": 1e400}}"#;
    assert_eq!(served.send(OWNER, &format!("POST /v1/memories {body}")).await.status, 200);
    for route in ["/a%2Fb%20%C3%BC%3F%25", "?tags=x,y&tags=5"] {
        let text = served.send(OWNER, &format!("GET /v1/memories{route}")).await.text;
        assert!(
            text.contains(r#""data":{"z":1.10,"a":1e400}"#) && text.contains("<script>"),
            "{text}"
        );
    }
    assert_eq!(served.ok("GET /v1/memories?tags=x").await["total"], 0);
}

#[tokio::test]
async fn a_request_chooses_its_project() {
    let served = Served::start("");
    for (query, project) in
        [("", json!("shop")), ("project=a%26b", json!("a&b")), ("no_project=true", Value::Null)]
    {
        let added = served.ok(&format!(r#"POST /v1/memories?{query} {{"content": "x"}}"#)).await;
        assert_eq!(added["project_id"], project);
        assert_eq!(served.ok(&format!("GET /v1/token?{query}")).await["project"], project);
    }
    assert_eq!(served.ok("GET /v1/token?no_project=true").await["workspace"], Value::Null);
    assert_eq!(served.ok("GET /v1/memories").await["total"], 2);
    assert_eq!(served.ok("GET /v1/memories?all_projects=true").await["total"], 3);
}

#[tokio::test]
async fn a_bare_date_is_a_whole_day() {
    let served = Served::start("");
    served.ok(r#"POST /v1/memories {"content": "x", "created_at": "2024-03-15T23:30:00Z"}"#).await;
    for (query, total) in
        [("from=2024-03-15&to=2024-03-15", 1), ("to=2024-03-14", 0), ("from=2024-03-16", 0)]
    {
        assert_eq!(served.ok(&format!("GET /v1/memories?{query}")).await["total"], total);
    }
}

#[tokio::test]
async fn null_parameters_make_each_slot_a_parameter_again() {
    let served = Served::start("");
    served.ok(r#"POST /v1/commands {"id": "p", "trigger": "open {file}", "tool": "t", "parameters": {"a": 1}}"#).await;
    assert_eq!(served.ok("PATCH /v1/commands/p {}").await["parameters"], json!({"a": 1}));
    served.ok(r#"PATCH /v1/commands/p {"parameters": null}"#).await;
    assert_eq!(served.ok("GET /v1/match?text=open+x").await["parameters"], json!({"file": "x"}));
}

#[tokio::test]
async fn wrong_requests_say_what_is_wrong_and_write_nothing() {
    let served = Served::start("");
    fill(&served).await;
    let position = served.position().await;
    let deep = format!(
        r#"POST /v1/memories {{"content": "x", "data": {}}}"#,
        "[".repeat(200) + &"]".repeat(200)
    );
    let large = format!(r#"POST /v1/memories {{"content": "{}"}}"#, "x ".repeat(1 << 20));
    let secret = format!(r#"POST /v1/memories {{"content": "AKIA{}"}}"#, "Q7ZR2M4XK9PL3VTB");
    for (line, status, words) in [
        ("POST /v1/memories", 400, "content is required"),
        ("POST /v1/memories {", 400, "invalid JSON"),
        ("POST /v1/memories []", 400, "not a JSON object"),
        (r#"POST /v1/memories {"content": "x", "content": "y"}"#, 400, "more than once"),
        (r#"POST /v1/memories {"content": "x", "tag": "y"}"#, 400, "the fields are"),
        (r#"POST /v1/memories {"content": "x", "type": "skill"}"#, 400, "unknown field: type"),
        (r#"POST /v1/contexts {"project": "p"}"#, 400, "belongs in the query"),
        (r#"POST /v1/memories {"content": "x", "scope": "all"}"#, 400, "scope: unknown variant"),
        (r#"POST /v1/memories {"content": "x", "expires_at": "soon"}"#, 400, "expires_at"),
        (
            r#"POST /v1/memories {"content": "x", "links": [{"type": "uses", "to": "m1", "weight": 1}]}"#,
            400,
            "links: unknown field: weight",
        ),
        (r#"POST /v1/memories {"content": "x", "id": "m1"}"#, 409, "AlreadyExists"),
        (r#"PATCH /v1/memories/m1 {"id": "m2"}"#, 400, "the path gives it"),
        (r#"PATCH /v1/memories/m1 {"content": "x", "if_revision": 9}"#, 409, "Conflict"),
        (r#"POST /v1/contexts {"budget": "9"}"#, 400, "budget: invalid type"),
        (r#"POST /v1/contexts {"agent": 1}"#, 400, "agent: expected a string"),
        (r#"POST /v1/contexts {"tree": []}"#, 400, "tree: expected an object"),
        (r#"POST /v1/contexts {"session": "chat", "budget": 1}"#, 422, "CannotFit"),
        ("POST /v1/contexts?budget=9", 400, "belongs in the JSON body"),
        ("POST /v1/imports/memories {\"content\": \"x\"}\n{", 400, "the body, line 2"),
        (&deep, 400, "100 levels"),
        (&large, 413, "1 MiB"),
        (&secret, 422, "set `allow_secrets`"),
        ("DELETE /v1/memories/s1", 400, "skill"),
        ("GET /v1/memories/s1", 400, "not a memory"),
        ("GET /v1/memories/s1/history", 400, "not a memory"),
        ("GET /v1/memories/s1/links", 400, "not a memory"),
        ("GET /v1/memories?limit=-1", 400, "limit: expected a whole number"),
        ("GET /v1/memories?limit=1&limit=2", 400, "more than once"),
        ("GET /v1/memories?kind=%ff", 400, "not UTF-8"),
        ("GET /v1/memories/%ff", 400, "UTF-8"),
        ("GET /v1/memories?project=a&no_project=true", 400, "cannot be used with"),
        ("GET /v1/events?project=", 400, "id is empty"),
        ("GET /v1/memories/none", 404, "not found: none"),
        ("GET /v1/pack?threshold=NaN", 400, "expected a number"),
        (&format!("GET /v1/frames/history?path=a&node={}", "0".repeat(64)), 400, "not both"),
        ("GET /v1/chain/verification?head=1", 400, "POSITION:HASH"),
        ("GET /v1/memory", 404, "/openapi.json"),
        ("PUT /v1/memories", 405, "does not take PUT"),
    ] {
        served.send(OWNER, line).await.refuses(status, words);
    }
    assert_eq!(served.position().await, position);
}

#[tokio::test]
async fn a_hint_names_routes_and_fields_or_says_whom_it_is_for() {
    let served = Served::start("");
    fill(&served).await;
    served.home.write("shop/new.rs", "");
    for (line, words) in [
        ("GET /v1/memories/none", "`GET /v1/elements`"),
        ("GET /v1/memories/s1", "/v1/elements"),
        ("DELETE /v1/memories/s1", "/v1/elements"),
        ("GET /v1/memories/m2/expansion", "`ignore_errors`"),
        (r#"POST /v1/memories {"content": "x", "scope": "task"}"#, "`task_id`"),
        (r#"POST /v1/memories {"content": "x", "scope": "repo"}"#, "`repo_id`"),
        (r#"POST /v1/memories?no_project=true {"content": "x", "scope": "project"}"#, "`project`"),
        ("DELETE /v1/links?from=m1&type=uses&to=m2", "/links`"),
        ("GET /v1/sessions/none", "`GET /v1/sessions`"),
        (r#"PUT /v1/sessions/chat/tools {"allow": ["none"]}"#, "`GET /v1/sessions/{session}`"),
        (r#"POST /v1/contexts {"tree": {}}"#, "`session`"),
        ("GET /v1/receipts/none", "`GET /v1/receipts`"),
        ("GET /v1/frames/history?path=new.rs", "`POST /v1/scans`"),
        ("GET /v1/frames/diff?path=notes.md", "`GET /v1/frames/history`"),
        ("GET /v1/jobs/none", "`GET /v1/jobs`"),
        ("GET /v1/commands/none", "`GET /v1/commands`"),
        (r#"POST /v1/commands {"id": "p1", "trigger": "a b", "tool": "t"}"#, "`PUT /v1/commands`"),
        ("DELETE /v1/tools/none", "`GET /v1/tools`"),
    ] {
        let hint = served.send(OWNER, line).await.json()["hint"].to_string();
        let is_for_a_shell = hint.contains("`annal ") || hint.contains(" --");
        assert!(hint.contains(words) && !is_for_a_shell, "{line}: {hint}");
    }
    served.home.write("shop/annal.toml", "project = 'shop'\n[agents.lone]");
    let line = r#"POST /v1/frames/generate {"path": "lib.rs", "writer": "lone"}"#;
    served.send(OWNER, line).await.refuses(422, "for whoever runs the server: add it under");
}

#[tokio::test]
async fn no_route_takes_a_hidden_field() {
    let served = Served::start("");
    let (samples, position) = (samples(&served).await, served.position().await);
    let hidden =
        ["erase", "site", "destination", "summariser", "clear", "part_of", "past", "progress"];
    for sample in samples {
        // The removal of an element offers `erase`, and checks the token's right to it.
        let is_offered =
            |name| super::items(&sample.operation["parameters"]).any(|it| it["name"] == name);
        for name in hidden.into_iter().filter(|&name| name != "erase" || !is_offered(name)) {
            let words = format!("unknown parameter: {name}");
            served.send(OWNER, &sample.with(&format!("{name}=true"))).await.refuses(400, &words);
            if sample.operation["requestBody"]["content"]["application/octet-stream"].is_null() {
                let route: Vec<_> = sample.line.splitn(3, ' ').take(2).collect();
                let line = format!("{} {}", route.join(" "), json!({name: true}));
                served.send(OWNER, &line).await.refuses(400, &format!("unknown field: {name}"));
            }
        }
    }
    assert_eq!(served.position().await, position);
}

#[tokio::test]
async fn a_key_belongs_to_one_request_of_one_name() {
    let served = Served::start("");
    let append = |token, text: &str| {
        let body = json!({"messages": [{"role": "user", "content": text}]});
        let request = served.request(&format!("POST /v1/sessions/chat/entries {body}"));
        Answer::to(request.bearer_auth(token).header("Idempotency-Key", "k"))
    };
    let (first, second) = tokio::join!(append(OWNER, "a"), append(OWNER, "a"));
    assert_eq!((&first.json()["entries"], &first), (&json!(1), &second));
    append(OWNER, "b").await.refuses(422, "KeyReused");
    assert_eq!(append(SHOP, "b").await.json()["entries"], 2);
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_outside_the_workspace_is_read() {
    let served = Served::start("");
    served.home.write("outside/file.md", format!("# {MARK}\n"));
    served.home.write("outside/list.jsonl", json!({"content": MARK}).to_string());
    std::os::unix::fs::symlink("../outside", served.home.path("shop/link")).unwrap();
    let absolute = served.home.path("outside/file.md");
    for path in ["../outside/file.md", "link/file.md", "link", absolute.to_str().unwrap()] {
        for line in [
            format!("POST /v1/frames/generate {}", json!({ "path": path })),
            format!("POST /v1/frames {}", json!({"path": path, "content": "x"})),
            format!("POST /v1/contexts {}", json!({"paths": [path], "scan": true})),
            format!("GET /v1/frames/history?path={path}"),
        ] {
            served.send(OWNER, &line).await.refuses(404, "PathNotInTree");
        }
    }
    served
        .send(OWNER, "POST /v1/imports/memories ../outside/list.jsonl")
        .await
        .refuses(400, "the body");
    assert!(!served.send(OWNER, "GET /v1/log").await.text.contains(MARK));
}

#[tokio::test]
async fn metrics_count_what_was_done() {
    let served = Served::start("");
    for line in [
        r#"POST /v1/memories {"id": "m", "content": "Orders are stored in PostgreSQL, in two tables"}"#,
        "POST /v1/scans",
        r#"POST /v1/frames/generate {"background": true, "path": "annal.toml"}"#,
        "GET /v1/elements/m/memories",
        "GET /v1/elements/m/memories",
        "GET /v1/pack?max_tokens=1",
        "GET /v1/pack",
        r#"POST /v1/contexts {"budget": 5}"#,
    ] {
        served.ok(line).await;
    }
    let (commits, text) = (served.position().await, served.send(OWNER, "GET /metrics").await.text);
    let jobs = items(&served.ok("GET /v1/jobs").await["jobs"]).count();
    assert_eq!(jobs, 1);
    for sample in [
        &format!("commit_duration_seconds_count {commits}"),
        &format!("commit_batch_size_bucket{{le=\"1\"}} {commits}"),
        "write_queue_depth 0",
        "queue_jobs{state=\"queued\"} 1",
        "cache_hits_total{cache=\"related\"} 1",
        "cache_misses_total{cache=\"related\"} 1",
        "budgets_total{kind=\"pack\"} 2",
        "budgets_trimmed_total{kind=\"pack\"} 1",
        "budgets_trimmed_total{kind=\"context\"} 1",
        "http_requests_total{operation=\"pack_memories\",status=\"200\"} 2",
    ] {
        assert!(text.contains(&format!("\nannal_{sample}\n")), "{sample} is not in {text}");
    }
}

#[tokio::test]
async fn an_id_that_no_path_can_hold_goes_in_the_query() {
    let served = Served::start("");
    served.ok(r#"POST /v1/memories {"id": "..", "content": "Dots"}"#).await;
    served.ok(r#"POST /v1/memories {"id": "-", "content": "A dash"}"#).await;
    assert_eq!(served.ok("GET /v1/memories/-?id=..").await["content"], "Dots");
    assert_eq!(served.ok("GET /v1/memories/-").await["content"], "A dash");
    assert_eq!(served.send(OWNER, "GET /v1/memories/other?id=..").await.status, 400);
}
