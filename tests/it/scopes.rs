use annal::ErrorCode::*;
use annal::{Audience, Engine, ListElements, NewElement, Options, PackRequest, Scope};

use crate::fixture::*;

async fn one_of_each() -> Store {
    let store = Store::new().await;
    let in_shop = [
        memory("global").scope(Scope::Global),
        memory("project"),
        memory("repo").scope(Scope::Repo).repo_id("web"),
        memory("task").scope(Scope::Task).task_id("t1"),
        memory("agent").scope(Scope::Agent).agent_id("chat"),
        memory("any-agent").scope(Scope::Agent),
    ];
    add_all(&store.in_project("shop"), in_shop).await;
    add_all(&store, [memory("shared-agent").scope(Scope::Agent).agent_id("chat")]).await;
    import(&store, r#"{"id": "legacy", "content": "x", "scope": "project", "project_id": null}"#)
        .await;
    store
}

async fn served(engine: &Engine, audience: Audience) -> String {
    let mut ids = packed(engine, PackRequest::default().audience(audience)).await;
    ids.sort();
    ids.join(" ")
}

#[tokio::test]
async fn no_project_means_global_and_project_less_agent_memories() {
    let store = one_of_each().await;
    assert_eq!(served(&store, Audience::default()).await, "global");
    assert_eq!(
        served(&store, Audience::default().agent("chat").task("t1")).await,
        "global shared-agent"
    );
}

#[tokio::test]
async fn a_project_adds_its_own_memories_and_imported_ones_without_a_project() {
    let store = one_of_each().await;
    let (shop, anyone) = (store.in_project("shop"), Audience::default);
    assert_eq!(served(&shop, anyone()).await, "any-agent global legacy project repo");
    assert_eq!(
        served(&shop, anyone().agent("chat")).await,
        "agent any-agent global legacy project repo shared-agent"
    );
    assert_eq!(
        served(&shop, anyone().repo("web").agent("Chat")).await,
        "any-agent global legacy project repo"
    );
    assert_eq!(served(&shop, anyone().repo("api")).await, "any-agent global legacy project");
}

#[tokio::test]
async fn a_task_memory_stays_out_of_other_tasks() {
    let store = one_of_each().await;
    let (shop, task) = (store.in_project("shop"), |id| Audience::default().task(id));
    assert_eq!(served(&shop, task("t1")).await, "any-agent global legacy project repo task");
    assert_eq!(served(&shop, task("t10")).await, "any-agent global legacy project repo");
    assert_eq!(served(&store.in_project("blog"), task("t1")).await, "global legacy");
}

#[tokio::test]
async fn lists_and_lookups_are_bounded_by_the_project_alone() {
    let store = one_of_each().await;
    assert_eq!(listed(&store.in_project("shop"), ListElements::default()).await.len(), 8);
    assert_eq!(listed(&store, ListElements::default()).await, ["legacy", "shared-agent", "global"]);
    assert_eq!(listed(&store, ListElements::default().all_projects(true)).await.len(), 8);
    assert_eq!(
        store.in_project("shop").get_element("task").await.unwrap().scope,
        Some(Scope::Task)
    );
}

#[tokio::test]
async fn projects_whose_ids_look_alike_do_not_meet() {
    let store = Store::new().await;
    let projects = ["api", "api2", "API", "api ", "api/", "ap%", "api\0", "apí", "null"];
    for project in projects {
        store
            .in_project(project)
            .add_element(NewElement::memory("same words").key("k").id(project))
            .await
            .unwrap();
    }
    for project in projects {
        let engine = store.in_project(project);
        assert_eq!(listed(&engine, ListElements::default()).await, [project]);
        assert_eq!(packed(&engine, PackRequest::default()).await, [project]);
        let context =
            engine.build_context(annal::BuildContext::default().query("same words")).await.unwrap();
        assert_eq!(
            context.included.iter().map(|item| item.id.as_deref()).collect::<Vec<_>>(),
            [Some(project)]
        );
    }
}

#[tokio::test]
async fn a_new_memory_needs_the_owner_of_its_scope() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let scoped = |scope| memory("m").scope(scope);
    refused(
        store.add_element(scoped(Scope::Global).project_id("shop")).await,
        InvalidInput,
        "cannot have a project",
    );
    refused(store.add_element(scoped(Scope::Project)).await, InvalidInput, "needs a project");
    refused(
        store.add_element(scoped(Scope::Repo).repo_id("r")).await,
        InvalidInput,
        "needs a project",
    );
    refused(shop.add_element(scoped(Scope::Repo)).await, InvalidInput, "needs a repo");
    refused(shop.add_element(scoped(Scope::Task)).await, InvalidInput, "needs a task");
    assert_eq!(store.add_element(memory("g")).await.unwrap().scope, Some(Scope::Global));
    assert_eq!(shop.add_element(memory("p")).await.unwrap().scope, Some(Scope::Project));
}

#[tokio::test]
async fn a_pack_ranks_by_weight_times_confidence_and_then_newest_first() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let memories = [
        memory("repo-0.6").scope(Scope::Repo).repo_id("r").confidence(0.2),
        memory("project-0.6").confidence(0.3),
        memory("global-1.0").scope(Scope::Global).kind("preference").details("more"),
        memory("agent-2.5").scope(Scope::Agent).confidence(0.5),
        memory("inactive").is_active(false),
        memory("expired").expires_at(time("2025-01-01T00:00:00Z")),
    ];
    add_all(&shop, memories).await;
    assert_eq!(
        packed(&shop, PackRequest::default()).await,
        ["agent-2.5", "global-1.0", "project-0.6"]
    );
    let all = ["agent-2.5", "global-1.0", "project-0.6", "repo-0.6"];
    assert_eq!(packed(&shop, PackRequest::default().threshold(0.2)).await, all);
    refused(
        shop.pack_memories(PackRequest::default().threshold(2.0)).await,
        InvalidInput,
        "threshold",
    );
    let pack = shop
        .pack_memories(
            PackRequest::default().max_memories(2).audience(Audience::default().agent("chat")),
        )
        .await;
    insta::assert_snapshot!(serde_json::to_string_pretty(&pack.unwrap()).unwrap());
}

#[tokio::test]
async fn a_pack_fits_its_tokens_in_whichever_tokenizer_is_asking() {
    let store = Store::new().await;
    let sized = |id, text, confidence| NewElement::memory(text).id(id).confidence(confidence);
    add_all(
        &store,
        [
            sized("long", "antidisestablishmentarianism floccinaucinihilipilification", 1.0),
            sized("short", "a b c", 0.5),
        ],
    )
    .await;
    let pack = store.pack_memories(PackRequest::default().max_tokens(4)).await.unwrap();
    let budget = &pack.metadata.budget;
    assert_eq!(
        (&*pack.memories[0].id, budget.used_tokens, budget.trimmed, budget.removed_count),
        ("short", 3, true, 1)
    );

    let by_words = open(&store.dir, Options::default().tokenizer(Words)).await;
    assert_eq!(packed(&by_words, PackRequest::default().max_tokens(4)).await, ["long"]);
}

#[tokio::test]
async fn naming_a_task_without_a_scope_makes_a_task_memory() {
    let store = Store::new().await;
    let (shop, task) = (store.in_project("shop"), |id| Audience::default().task(id));
    add_all(&shop, [memory("added").task_id("t1")]).await;
    let lines = r#"{"id": "imported", "content": "x", "task_id": "t1"}
        {"id": "wide", "content": "y", "task_id": "t1", "scope": "project"}"#;
    import(&shop, lines).await;
    assert_eq!(served(&shop, task("t1")).await, "added imported wide");
    assert_eq!(served(&shop, task("t2")).await, "wide");
    let homeless = store.add_element(memory("x").task_id("t1")).await;
    refused(homeless, InvalidInput, "a task memory needs a project");
}
