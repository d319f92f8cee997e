//! Adding a memory that the store has already.

use annal::{
    Audience, BuildContext, Caller, DeclaredLink, Engine, NewElement, RemoveElement, Scope,
    UpdateElement,
};

use crate::fixture::*;

fn text() -> NewElement {
    NewElement::memory("Use tabs")
}

async fn id_of(engine: &Engine, new: NewElement) -> String {
    engine.add_element(new).await.unwrap().id
}

async fn served(engine: &Engine) -> Vec<String> {
    let audience = Audience::default().agent("ops").task("t1");
    let request = BuildContext::default().audience(audience).dry_run(true);
    let context = engine.build_context(request).await.unwrap();
    context.prompt().lines().filter_map(|line| line.strip_prefix("- ")).map(Into::into).collect()
}

#[tokio::test]
async fn what_a_context_served_is_added_back_100_times_and_nothing_is_written() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let memories = [
        memory("keyed").key("db"),
        memory("global").scope(Scope::Global),
        memory("repo").scope(Scope::Repo).repo_id("web"),
        memory("task").task_id("t1"),
        memory("agent").scope(Scope::Agent).agent_id("ops"),
        NewElement::memory("padded \n").id("padded"),
    ];
    add_all(&shop, memories).await;
    let lines = served(&shop).await;
    assert_eq!(lines.len(), 6);
    for _ in 0..100 {
        for line in &lines {
            let (_, text) = line.split_once("] ").unwrap();
            for echo in [line, text] {
                let echo = NewElement::memory(format!(" {echo}")).agent_id("ops").task_id("t1");
                assert_eq!(id_of(&shop, echo).await, text);
            }
        }
    }
    assert_eq!(id_of(&shop, NewElement::memory("keyed")).await, "keyed");
    assert_eq!(store.position().await, 6);

    add_all(&shop, [memory("corrected").key("db")]).await;
    let lines = served(&shop).await;
    let has = |text| lines.iter().any(|line| line.ends_with(text));
    assert!(has("corrected") && !has("keyed"), "{lines:?}");
    assert_ne!(id_of(&shop, NewElement::memory("[done, mostly] corrected")).await, "corrected");
    store.assert_sound().await;
}

#[tokio::test]
async fn a_memory_that_the_request_would_not_be_served_is_not_echoed() {
    let hidden = [
        text().project_id("blog"),
        text().agent_id("other"),
        text().task_id("other"),
        text().repo_id("other"),
        text().key("k").is_active(false),
        text().key("k").confidence(0.1),
        text().key("k").expires_at(time("2025-01-01T00:00:00Z")),
    ];
    let store = Store::new().await;
    for (number, hidden) in hidden.into_iter().enumerate() {
        let shop = store.in_project(format!("shop{number}"));
        add_all(&shop, [hidden.id("hidden")]).await;
        let added = shop.add_element(text().repo_id("web").agent_id("ops").task_id("t1")).await;
        assert_ne!(added.unwrap().id, "hidden", "case {number}");
    }
    import(&store, r#"{"id": "legacy", "content": "Use tabs", "scope": "project"}"#).await;
    assert_eq!(id_of(&store.in_project("new"), text()).await, "legacy");
    assert_ne!(id_of(&store, text()).await, "legacy");
}

#[tokio::test]
async fn an_echo_follows_corrections_and_erasure() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    add_all(&store, [text().id("g").key("style")]).await;
    store.update_element(UpdateElement::new("g").content("Use spaces")).await.unwrap();
    assert_eq!(id_of(&shop, NewElement::memory("Use spaces")).await, "g");
    let old_words = id_of(&shop, text()).await;
    assert_ne!(old_words, "g");

    for (engine, id) in [(&*store, "g"), (&shop, &*old_words)] {
        engine.remove_element(RemoveElement::new(id).erase(true)).await.unwrap();
    }
    // A replay sees no erased text, so equal views hold no hash of it.
    store.assert_sound().await;
    let again = shop.add_element(NewElement::memory("Use spaces")).await.unwrap();
    assert_eq!((again.project_id.as_deref(), again.revision), (Some("shop"), 1));
}

#[tokio::test]
async fn a_repeat_applies_the_fields_that_it_gives_and_keeps_the_rest() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let first = text().id("m").key("k").kind("rule").tag("style").related_to("a").author("ann");
    add_all(&shop, [first.confidence(0.9)]).await;
    let repeat = || {
        text()
            .tag("pinned")
            .related_to("b")
            .links([DeclaredLink::new("uses", "c")])
            .details("In Makefiles")
            .source("chat")
            .search_index(["indent".into()])
            .metadata([("room".into(), json("7"))])
            .expires_at(time("2030-01-01T00:00:00Z"))
    };
    let adds: Vec<_> = (0..16)
        .map(|_| {
            let (shop, new) = (shop.clone(), repeat());
            tokio::spawn(async move { shop.add_element(new).await.unwrap().revision })
        })
        .collect();
    for add in adds {
        assert_eq!(add.await.unwrap(), 2);
    }
    let it = shop.add_element(text()).await.unwrap();
    assert_eq!((&*it.id, it.revision, store.position().await), ("m", 2, 2));
    assert_eq!((it.tags.join(" "), it.related_to.join(" ")), ("style pinned".into(), "a b".into()));
    assert_eq!(
        [it.key, it.kind, it.details, it.source].map(Option::unwrap),
        ["k", "rule", "In Makefiles", "chat"]
    );
    assert_eq!((&*it.author, it.confidence), ("ann", Some(0.9)));
    assert_eq!((it.links, it.search_index), (repeat().links, repeat().search_index));
    assert_eq!((&it.metadata["room"], it.expires_at), (&json("7"), repeat().expires_at));

    let defaults = text().key("k").kind("fact").confidence(1.0).author("bob");
    let it = shop.add_element(defaults).await.unwrap();
    assert_eq!((&*it.id, &*it.author, it.confidence), ("m", "bob", Some(1.0)));
    assert_eq!((it.kind.as_deref(), it.revision), (Some("fact"), 3));
    store.assert_sound().await;
}

#[tokio::test]
async fn a_repeat_never_revises_a_memory_with_other_owners() {
    let store = Store::new().await;
    let shop = store.in_project("shop").as_caller(Caller::new("shop").bound_to("shop"));
    add_all(&store, [text().id("global").tag("style")]).await;
    assert_eq!(id_of(&shop, text().tag("style")).await, "global");
    let own = shop.add_element(text().tag("pinned")).await.unwrap();
    assert_eq!((own.project_id.as_deref(), own.tags.join(" ")), (Some("shop"), "pinned".into()));
    let agents = shop.add_element(text().agent_id("ops").confidence(0.5)).await.unwrap();
    assert_eq!((agents.agent_id.as_deref(), agents.revision), (Some("ops"), 1));
    for id in ["global", &own.id] {
        assert_eq!(shop.get_element(id).await.unwrap().revision, 1);
    }
}
