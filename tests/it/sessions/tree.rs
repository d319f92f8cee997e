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
    let rebuilt = Engine::open(&store.dir)
        .await
        .unwrap()
        .context_tree("s", TreeOptions::default())
        .await
        .unwrap();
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
    let other = Engine::open(&store.dir).await.unwrap();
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
