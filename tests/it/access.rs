use annal::ErrorCode::*;
use annal::{
    AppendEntries, BuildContext, Caller, ListElements, LogFilter, PackRequest, Rebuild,
    RemoveElement, Role, Scope, UpdateElement,
};

use crate::fixture::*;

fn bound() -> Caller {
    Caller::new("bot").bound_to("shop")
}

#[tokio::test]
async fn what_lies_outside_a_bound_caller_s_project_is_not_found() {
    let store = Store::new().await;
    let blog = store.in_project("blog");
    add_all(
        &store,
        [memory("shared"), memory("mine").project_id("shop"), memory("theirs").project_id("blog")],
    )
    .await;
    blog.append_entries(AppendEntries::new("chat").text(Role::User, "hello")).await.unwrap();
    let receipt = blog.build_context(BuildContext::default()).await.unwrap().receipt.unwrap();

    let bot = store.as_caller(bound());
    assert_eq!(listed(&bot, ListElements::default()).await, ["mine", "shared"]);
    for engine in
        [bot.clone(), bot.in_project("blog"), bot.as_caller(Caller::new("x").bound_to("blog"))]
    {
        refused(engine.get_element("theirs").await, NotFound, "not found");
        refused(engine.element_history("theirs").await, NotFound, "not found");
        refused(
            engine.update_element(UpdateElement::new("theirs").content("x")).await,
            NotFound,
            "not found",
        );
        refused(engine.remove_element(RemoveElement::new("theirs")).await, NotFound, "not found");
        refused(engine.export_session("chat").await, NotFound, "not found");
        refused(engine.show_context(&receipt).await, NotFound, "not found");
    }
    refused(bot.add_element(memory("x").project_id("blog")).await, NotFound, "project");
    refused(
        import_bytes(&bot, r#"{"content": "x", "project_id": "blog"}"#).await,
        NotFound,
        "line 1",
    );

    let mut records = bot.subscribe(LogFilter::default()).unwrap();
    let mut projects = Vec::new();
    while let Some(record) = records.next_committed().await.unwrap() {
        projects.push(record.project);
    }
    assert_eq!(projects, [None, Some("shop".into())]);
}

#[tokio::test]
async fn a_bound_caller_is_refused_what_spans_projects_even_under_another_name() {
    let store = Store::new().await;
    let bot = store.as_caller(bound()).as_caller(Caller::new("root"));
    refused(
        bot.list_elements(ListElements::default().all_projects(true)).await,
        Forbidden,
        "bound",
    );
    refused(bot.stats().await, Forbidden, "bound");
    refused(bot.head().await, Forbidden, "bound");
    refused(bot.rebuild(Rebuild::default()).await, Forbidden, "bound");
}

#[tokio::test]
async fn a_bound_caller_writes_what_has_no_project_only_if_granted() {
    let store = Store::new().await;
    store.add_element(memory("shared")).await.unwrap();
    let bot = store.as_caller(bound());
    for engine in [bot.clone(), bot.as_caller(bound().with_shared_writes())] {
        refused(
            engine.add_element(memory("g").scope(Scope::Global)).await,
            Forbidden,
            "own project",
        );
        refused(
            engine.remove_element(RemoveElement::new("shared")).await,
            Forbidden,
            "own project",
        );
        refused(
            engine.without_project().append_entries(AppendEntries::new("s")).await,
            Forbidden,
            "own project",
        );
    }
    let trusted = store.as_caller(bound().with_shared_writes());
    assert_eq!(
        trusted.add_element(memory("g").scope(Scope::Global)).await.unwrap().project_id,
        None
    );
}

#[tokio::test]
async fn a_read_only_caller_reads_and_dry_runs() {
    let store = Store::new().await;
    store.add_element(memory("m")).await.unwrap();
    let reader = store.as_caller(Caller::new("auditor").read_only()).as_caller(Caller::new("root"));
    assert_eq!(packed(&reader, PackRequest::default()).await, ["m"]);
    assert_eq!(
        reader.build_context(BuildContext::default().dry_run(true)).await.unwrap().receipt,
        None
    );
    refused(reader.build_context(BuildContext::default()).await, Forbidden, "only read");
    refused(reader.add_element(memory("x")).await, Forbidden, "only read");
    refused(import_bytes(&reader, "").await, Forbidden, "only read");
    refused(reader.rebuild(Rebuild::default()).await, Forbidden, "only read");
    assert_eq!(store.position().await, 1);
}
