use annal::{
    ContextNode, ErrorCode, NodeType, Rebuild, RecordActivity, RunStatus, SetState, TreeOptions,
};

use super::validator::extends;
use super::*;
use crate::fixture::{self, Store, refused};

async fn record(engine: &Engine, activity: RecordActivity) {
    engine.record_activity(activity).await.unwrap();
}

fn tool(name: &str, status: RunStatus) -> RecordActivity {
    RecordActivity::new("s").tool(name).status(status)
}

fn step(workflow: &str, step: &str, status: RunStatus) -> RecordActivity {
    RecordActivity::new("s").workflow(workflow).step(step).status(status)
}

async fn busy() -> Store {
    let store = Store::new().await;
    let state = SetState::new("s")
        .task("Ship 2.0")
        .preference("language", Json::string("Rust"))
        .user_data("seats", fixture::json("[1.10]"));
    store.set_state(state).await.unwrap();
    record(&store, step("backup", "copy", RunStatus::Succeeded).duration_ms(40)).await;
    record(&store, step("release", "build", RunStatus::Succeeded).duration_ms(1200)).await;
    record(&store, step("release", "test", RunStatus::Running)).await;
    record(&store, tool("lint", RunStatus::Running)).await;
    record(&store, tool("lint", RunStatus::Failed).duration_ms(7).detail("unused\nimport")).await;
    append(&store, [said("user", "Go."), calls(["a", "b"]), result("a", "a cup")]).await;
    store
}

async fn prompt(engine: &Engine, options: TreeOptions) -> String {
    engine.context_tree("s", options).await.unwrap().prompt
}

#[tokio::test]
async fn running_workflows_the_task_and_failures_rank_first_with_their_values() {
    let store = busy().await;
    store
        .add_pattern(annal::NewPattern::new("run the tests", "test").id("p").confidence(0.8))
        .await
        .unwrap();
    assert!(!prompt(&store, TreeOptions::default()).await.contains("Pattern"));
    store.record_outcome(annal::PatternOutcome::new("p", false)).await.unwrap();
    let tree = store.context_tree("s", TreeOptions::default()).await.unwrap();
    insta::assert_snapshot!(tree.prompt);
    let types: std::collections::BTreeSet<_> =
        tree.nodes.iter().map(|node| node.node_type).collect();
    assert_eq!(Vec::from_iter(types), NodeType::ALL);
    assert!(tree.nodes.iter().all(|node| node.time.is_some()
        && node.children.iter().all(|child| child.priority <= node.priority)));

    store.rebuild(Rebuild::default()).await.unwrap();
    let rebuilt = store.reopen().await.context_tree("s", TreeOptions::default()).await.unwrap();
    assert_eq!(rebuilt, tree);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_query_raises_what_matches_and_the_limits_hold() {
    let store = busy().await;
    assert_eq!(
        prompt(&store, TreeOptions::default().query("Which languages?").max_nodes(1)).await,
        "## Session state\n- Preference language: Rust\n"
    );
    for max_tokens in 0..100 {
        let text = prompt(&store, TreeOptions::default().max_tokens(max_tokens)).await;
        assert!(
            bpe_openai::o200k_base().count(text.as_str()) as u64 <= max_tokens
                && (max_tokens < 20 || !text.is_empty())
        );
    }
}

#[tokio::test]
async fn a_workflow_follows_its_steps_until_it_is_ended() {
    let store = Store::new().await;
    let own = |status| RecordActivity::new("s").workflow("w").status(status);
    let records = [
        (own(RunStatus::Running), RunStatus::Running),
        (step("w", "a", RunStatus::Succeeded), RunStatus::Running),
        (step("w", "b", RunStatus::Failed), RunStatus::Failed),
        (step("w", "b", RunStatus::Running), RunStatus::Running),
        (own(RunStatus::Cancelled), RunStatus::Cancelled),
    ];
    for (activity, status) in records {
        record(&store, activity).await;
        assert_eq!(
            store.context_tree("s", TreeOptions::default()).await.unwrap().nodes[0].status,
            Some(status)
        );
    }
    refused(
        store.record_activity(RecordActivity::new("s")).await,
        ErrorCode::InvalidInput,
        "of a tool, or of a workflow",
    );
}

#[tokio::test]
async fn repeats_come_from_a_cache_that_no_process_can_leave_stale() {
    let store = busy().await;
    let other = store.reopen().await;
    let look =
        async || store.context_tree("s", TreeOptions::default().max_nodes(99)).await.unwrap();
    assert_eq!((look().await.cached, look().await.cached), (false, true));
    other.set_state(SetState::new("s").task("Ship 2.0")).await.unwrap();
    other.append_entries(AppendEntries::new("another").text(Role::User, "Hi.")).await.unwrap();
    assert!(look().await.cached);
    other
        .set_state(SetState::new("s").task("Rest").user_data("seats", fixture::json("null")))
        .await
        .unwrap();
    assert!(look().await.prompt.contains("Task: Rest") && !look().await.prompt.contains("seats"));
    append(&other, [result("b", "Error: dark")]).await;
    assert!(look().await.prompt.contains("failed: Error: dark"));
    for n in 0..64 {
        store.context_tree("s", TreeOptions::default().query(n.to_string())).await.unwrap();
    }
    assert!(!look().await.cached);
}

#[tokio::test]
async fn a_tree_stays_small_and_keeps_what_still_runs_however_much_follows() {
    fn count(nodes: &[ContextNode]) -> usize {
        nodes.iter().map(|node| 1 + count(&node.children)).sum()
    }
    let (store, mut sizes) = (busy().await, Vec::new());
    for round in [0..60, 60..120] {
        for n in round {
            record(&store, tool("fmt", RunStatus::Succeeded)).await;
            record(&store, step(&format!("w{n}"), "only", RunStatus::Succeeded)).await;
            store
                .set_state(SetState::new("s").user_data(format!("k{n}"), Json::string("v")))
                .await
                .unwrap();
        }
        let tree = store.context_tree("s", TreeOptions::default().max_nodes(4)).await.unwrap();
        assert!(tree.prompt.contains("step test: running") && tree.prompt.contains("lint: failed"));
        sizes.push(count(&tree.nodes));
    }
    assert_eq!(sizes[0], sizes[1]);
}

#[tokio::test]
async fn a_template_supplies_the_base() {
    let store = busy().await;
    let with = |template: &str| TreeOptions::default().template(fixture::json(template));
    let template = r#"{"nodes": [{"id": "environment", "children": [{"title": "Region", "description": "EU", "priority": 99}]}, {"id": "task", "description": "Idle"}]}"#;
    let tree = store.context_tree("s", with(template)).await.unwrap();
    assert_eq!(
        tree.nodes[0].children.iter().map(|node| &node.title).collect::<Vec<_>>(),
        ["Region", "Session"]
    );
    assert!(
        tree.prompt.starts_with("## Session state\n- Region: EU\n")
            && !tree.prompt.contains("Idle")
    );
    refused(
        store.context_tree("s", with(r#"[{"titel": "x"}]"#)).await,
        ErrorCode::InvalidInput,
        "unknown field `titel`",
    );
    refused(
        store.in_project("p").context_tree("other", TreeOptions::default()).await,
        ErrorCode::NotFound,
        "session not found",
    );
}

#[tokio::test]
async fn a_context_gets_each_line_once_and_keeps_its_prefix() {
    for &form in Form::ALL {
        let store = busy().await;
        let request = || on("s", form).tree(TreeOptions::default());
        let first = built(&store, request()).await;
        assert!(first.prompt().contains("Task: Ship 2.0"));
        assert_eq!(built(&store, request()).await.prompt(), first.prompt());
        store
            .set_state(
                SetState::new("s").task("Rest").preference("language", fixture::json("null")),
            )
            .await
            .unwrap();
        let second = built(&store, request()).await;
        assert!(
            extends(&second, &first)
                && second.prompt().contains("Task: Rest")
                && second.prompt().contains("language: (no longer set)")
        );
        assert_eq!(second.included.len(), first.included.len() + 2);
        assert_eq!(store.show_context(first.receipt.as_ref().unwrap()).await.unwrap(), first);
    }
}

/// The lines of priority 80 and over.
async fn urgent(engine: &Engine) -> Vec<String> {
    let (mut waiting, mut found) =
        (engine.context_tree("s", TreeOptions::default()).await.unwrap().nodes, Vec::new());
    while let Some(node) = waiting.pop() {
        if node.priority >= 80 && !node.description.is_empty() {
            found.push(format!("{}: {}", node.title, node.description));
        }
        waiting.extend(node.children);
    }
    found.sort();
    found
}

#[tokio::test]
async fn other_executions_neither_bury_what_is_open_nor_bring_back_what_ended() {
    let store = Store::new().await;
    record(&store, tool("server", RunStatus::Running)).await;
    record(&store, tool("deploy", RunStatus::Failed)).await;
    record(&store, tool("lint", RunStatus::Running)).await;
    for _ in 0..12 {
        record(&store, tool("lint", RunStatus::Failed)).await;
    }
    record(&store, tool("lint", RunStatus::Succeeded)).await;
    for n in 0..12 {
        assert_eq!(urgent(&store).await, ["Tool deploy: failed", "Tool server: running"]);
        record(&store, tool(&format!("t{n}"), RunStatus::Succeeded)).await;
    }
    store.assert_sound().await;
}

#[tokio::test]
async fn a_failure_among_many_parallel_calls_is_urgent_until_its_tool_succeeds() {
    let store = Store::new().await;
    let ids = || (0..60).map(|n| format!("c{n}"));
    append(&store, [said("user", "Go."), calls(ids())]).await;
    append(&store, ids().skip(1).map(|id| result(id, "fine"))).await;
    append(&store, [result("c0", "Error: dark")]).await;
    assert_eq!(urgent(&store).await, ["Tool look({}): failed: Error: dark"]);
    record(&store, tool("look", RunStatus::Succeeded)).await;
    assert!(urgent(&store).await.is_empty());
}

#[tokio::test]
async fn later_steps_do_not_hide_one_that_runs_or_has_failed() {
    for status in [RunStatus::Running, RunStatus::Failed] {
        let store = Store::new().await;
        record(&store, step("w", "first", status)).await;
        for n in 0..12 {
            record(&store, step("w", &n.to_string(), RunStatus::Succeeded)).await;
        }
        assert_eq!(
            urgent(&store).await,
            [format!("Workflow w, step first: {status}"), format!("Workflow w: {status}")]
        );
        for own in [RunStatus::Cancelled, RunStatus::Running] {
            record(&store, RecordActivity::new("s").workflow("w").status(own)).await;
        }
        assert_eq!(urgent(&store).await, ["Workflow w: running"]);
    }
}

#[tokio::test]
async fn a_prompt_repeats_nothing_and_ends_each_title_with_what_holds() {
    let store = Store::new().await;
    for status in [RunStatus::Failed, RunStatus::Failed, RunStatus::Succeeded, RunStatus::Succeeded]
    {
        record(&store, tool("lint", status)).await;
    }
    assert_eq!(
        prompt(&store, TreeOptions::default()).await,
        "## Session state\n- Tool lint: failed\n- Tool lint: succeeded\n- Session: s\n"
    );
}

#[tokio::test]
async fn a_long_task_is_cut_and_not_left_out() {
    let store = Store::new().await;
    store.set_state(SetState::new("s").task("部署 🦀 ".repeat(200))).await.unwrap();
    for max_tokens in 50..120 {
        let text = prompt(&store, TreeOptions::default().max_tokens(max_tokens)).await;
        assert!(text.contains("- Task: 部署") && text.contains("…\n- Session: s"), "{text}");
        assert!(bpe_openai::o200k_base().count(text.as_str()) as u64 <= max_tokens);
    }
    let with = |tokens| on("s", Form::Text).tree(TreeOptions::default().max_tokens(tokens));
    let first = built(&store, with(80)).await;
    assert!(first.prompt().contains("- Task: 部署"));
    for tokens in [80, 60, 120] {
        assert_eq!(built(&store, with(tokens)).await.prompt(), first.prompt());
    }
}

#[tokio::test]
async fn a_window_s_last_line_of_each_title_is_true_whatever_the_limits() {
    let store = Store::new().await;
    say(&store, Role::User, "Go.").await;
    let request = |nodes| on("s", Form::Text).tree(TreeOptions::default().max_nodes(nodes));
    let own = |status| RecordActivity::new("s").workflow("w").status(status);
    let prefer = async |key: &str, value: &str| {
        store.set_state(SetState::new("s").preference(key, fixture::json(value))).await.unwrap();
    };
    let mut before = built(&store, request(0)).await;
    let mut news = async |nodes| {
        let now = built(&store, request(nodes)).await;
        assert_eq!(built(&store, request(nodes)).await.prompt(), now.prompt());
        let added = now.prompt().strip_prefix(before.prompt()).unwrap();
        let mut lines: Vec<_> = added.lines().filter_map(|line| line.strip_prefix("- ")).collect();
        lines.sort_unstable();
        let lines = lines.join("; ");
        before = now;
        lines
    };

    record(&store, own(RunStatus::Running)).await;
    record(&store, tool("lint", RunStatus::Running)).await;
    prefer("tabs", "4").await;
    assert_eq!(news(3).await, "Preference tabs: 4; Tool lint: running; Workflow w: running");
    record(&store, step("w", "a", RunStatus::Failed)).await;
    assert_eq!(news(0).await, "Workflow w: failed");
    record(&store, step("w", "a", RunStatus::Running)).await;
    assert_eq!(news(2).await, "Workflow w, step a: running; Workflow w: running");

    // All of it leaves the tree, and a build without the tree comes between.
    record(&store, own(RunStatus::Cancelled)).await;
    record(&store, tool("lint", RunStatus::Succeeded)).await;
    for (key, value) in [("tabs", "null"), ("unsaid", "1"), ("unsaid", "null")] {
        prefer(key, value).await;
    }
    for n in 0..10 {
        record(&store, tool("fmt", RunStatus::Succeeded)).await;
        record(&store, step(&n.to_string(), "only", RunStatus::Succeeded)).await;
    }
    built(&store, on("s", Form::Text)).await;
    assert_eq!(
        news(0).await,
        "Preference tabs: (no longer set); Tool lint: succeeded; Workflow w, step a: (no longer current); Workflow w: cancelled"
    );
}

#[tokio::test]
async fn a_template_merges_at_any_depth_and_its_faults_are_named_by_place() {
    let store = busy().await;
    let with = |template: &str| TreeOptions::default().template(fixture::json(template));
    let template = r#"{"id": "root", "children": [{"id": "task", "description": "Idle"}, {"id": "preferences", "children": [
        {"id": "preferences.language", "title": "Preference language", "description": "Go"},
        {"title": "Tone", "description": "dry", "priority": "55"}]}]}"#;
    let tree = store.context_tree("s", with(template)).await.unwrap();
    let root = tree.nodes.iter().find(|node| node.id == "root").unwrap();
    let [task, preferences] = &root.children[..] else { panic!("{root:?}") };
    assert_eq!(
        (task.description.as_str(), preferences.title.as_str()),
        ("Ship 2.0", "Preferences")
    );
    let children = preferences
        .children
        .iter()
        .map(|node| (node.description.as_str(), node.node_type, node.priority));
    assert_eq!(
        Vec::from_iter(children),
        [("Rust", NodeType::UserData, 60), ("dry", NodeType::UserData, 55)]
    );

    let plain = store.context_tree("s", TreeOptions::default()).await.unwrap();
    let copied =
        store.context_tree("s", with(&serde_json::to_string(&plain).unwrap())).await.unwrap();
    let sizes = |nodes: &[ContextNode]| -> std::collections::BTreeMap<_, _> {
        nodes.iter().map(|node| (node.id.clone(), node.children.len())).collect()
    };
    assert_eq!(sizes(&copied.nodes), sizes(&plain.nodes));

    for (template, saying) in [
        ("5", "must be an array of nodes"),
        (
            r#"[{"id": "a"}, {"id": "b", "children": ["x"]}]"#,
            "node 2.1 of the template: it must be an object",
        ),
        (r#"[{"id": "a", "priority": 0.8}]"#, "`priority` must be a whole number"),
        (r#"[{"id": "a", "type": "tasks"}]"#, "node type"),
        (r#"[{"id": "a"}, {"id": "a"}]"#, "an earlier node has the id `a`"),
        (r#"[{"id": "a", "id": "b"}]"#, "`id` is given twice"),
        (r#"{"description": "lost"}"#, "neither a `title` nor an `id`"),
    ] {
        refused(store.context_tree("s", with(template)).await, ErrorCode::InvalidInput, saying);
    }
}

#[tokio::test]
async fn an_erased_session_leaves_nothing_to_the_next_of_its_name() {
    let store = busy().await;
    assert!(prompt(&store, TreeOptions::default()).await.contains("Ship 2.0"));
    store.erase_session("s").await.unwrap();
    say(&store, Role::User, "Again.").await;
    assert_eq!(prompt(&store, TreeOptions::default()).await, "## Session state\n- Session: s\n");
    store.assert_sound().await;
}

#[test]
fn the_binary_keeps_each_project_s_and_session_s_state_apart() {
    let home = crate::cli::Home::new();
    home.json("session set s --project api --task 'Ship 2.0' --preference language=Rust");
    home.json(
        "session record s --project api --tool test --status failed --detail '--- FAIL: TestParse'",
    );
    home.json("session set s --project api2 --task Rest");
    home.json("session set t --project api --user name=Ada");
    assert_eq!(
        home.json("session tree s --project api")["prompt"],
        "## Session state\n- Task: Ship 2.0\n- Tool test: failed: --- FAIL: TestParse\n- Preference language: Rust\n- Session: s\n- Project: api\n"
    );
    assert_eq!(
        home.json("session tree s --project api2")["prompt"],
        "## Session state\n- Task: Rest\n- Session: s\n- Project: api2\n"
    );
}

#[tokio::test]
async fn a_dot_in_a_workflow_s_name_does_not_give_it_the_id_of_a_step() {
    let store = Store::new().await;
    for (workflow, name) in [("a", "b"), ("a.b", "c"), ("a\\", "b")] {
        record(&store, step(workflow, name, RunStatus::Running)).await;
    }
    let nodes = store.context_tree("s", TreeOptions::default()).await.unwrap().nodes;
    let ids = nodes[..3].iter().map(|node| [&node.id, &node.children[0].id]);
    assert_eq!(
        Vec::from_iter(ids),
        [
            [r"workflow.a\\", r"workflow.a\\.b"],
            [r"workflow.a\.b", r"workflow.a\.b.c"],
            ["workflow.a", "workflow.a.b"]
        ]
    );
}
