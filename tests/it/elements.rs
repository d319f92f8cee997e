use annal::ErrorCode::*;
use annal::{
    Change, ElementType, ListElements, NewElement, PackRequest, RemoveElement, Scope, Status,
    UpdateElement,
};

use crate::fixture::*;

#[tokio::test]
async fn every_type_of_element_keeps_its_fields() {
    let store = Store::new().await;
    for &element_type in ElementType::ALL {
        let new = NewElement::new(element_type, "Reviewer")
            .id(element_type.as_str())
            .content("Reads code")
            .description("For reviews")
            .version("1.2")
            .tag("work")
            .tag("work")
            .metadata([("related_to".into(), json(r#"" a, b ,a,""#))])
            .data(json(r#"{"z": 1.10, "a": null}"#));
        let added = store.add_element(new).await.unwrap();
        assert_eq!(store.get_element(element_type.as_str()).await.unwrap(), added);
        assert_eq!(
            (added.element_type, added.revision, &*added.author),
            (element_type, 1, "library")
        );
        assert_eq!(
            (added.tags, added.related_to),
            (vec!["work".into()], vec!["a".into(), "b".into()])
        );
        assert_eq!(added.data.unwrap().as_str(), r#"{"z":1.10,"a":null}"#);
        assert_eq!(added.date_created, "2026-01-01");
    }
    assert_eq!(
        listed(&store, ListElements::default().element_type(ElementType::Skill)).await,
        ["skill"]
    );
    assert_eq!(packed(&store, PackRequest::default()).await, ["memory"]);
}

#[tokio::test]
async fn an_id_is_opaque_and_unique_within_its_project() {
    let store = Store::new().await;
    let (shop, blog) = (store.in_project("shop"), store.in_project("blog"));
    for id in ["a", "A", "a ", "../a/\0,é"] {
        shop.add_element(NewElement::memory("in shop").id(id)).await.unwrap();
        assert_eq!(shop.get_element(id).await.unwrap().id, id);
    }
    refused(shop.add_element(NewElement::memory("other").id("a")).await, AlreadyExists, "a");
    refused(blog.get_element("a").await, NotFound, "element not found: a");
    store.add_element(NewElement::memory("shared").id("a")).await.unwrap();
    assert_eq!(blog.get_element("a").await.unwrap().content, "shared");
    assert_eq!(shop.get_element("a").await.unwrap().content, "in shop");

    shop.remove_element(RemoveElement::new("a")).await.unwrap();
    refused(shop.remove_element(RemoveElement::new("a")).await, NotFound, "a");
    assert_eq!(shop.get_element("a").await.unwrap().content, "shared");
}

#[tokio::test]
async fn sixteen_callers_adding_one_sentence_make_one_memory() {
    let store = Store::new().await;
    let adds = (0..16).map(|_| {
        let engine = store.clone();
        tokio::spawn(
            async move { engine.add_element(NewElement::memory("Use tabs")).await.unwrap() },
        )
    });
    let mut added = Vec::new();
    for add in adds.collect::<Vec<_>>() {
        added.push(add.await.unwrap());
    }
    assert!(added.iter().all(|memory| *memory == added[0]));
    assert_eq!(added[0].id.parse::<uuid::Uuid>().unwrap().get_version_num(), 7);
    assert_eq!(store.position().await, 1);
}

#[tokio::test]
async fn the_same_text_is_a_new_memory_for_other_owners_or_once_the_old_one_is_gone() {
    let store = Store::new().await;
    let text = || NewElement::memory("Use tabs");
    let first = store.add_element(text().expires_at(time("2026-02-01T00:00:00Z"))).await.unwrap();
    for _ in 0..100 {
        assert_eq!(store.add_element(text()).await.unwrap().id, first.id);
    }
    for other in [
        text().agent_id("a").scope(Scope::Agent),
        text().key("k"),
        text().project_id("p").scope(Scope::Project),
    ] {
        assert_ne!(store.add_element(other).await.unwrap().id, first.id);
    }
    store.set_time("2026-02-01T00:00:00Z");
    assert_eq!(store.get_element(&first.id).await.unwrap().status, Status::Expired);
    assert_ne!(store.add_element(text()).await.unwrap().id, first.id);
    assert_ne!(store.add_element(text().scope(Scope::Global)).await.unwrap().id, first.id);
}

#[tokio::test]
async fn only_the_newest_memory_under_a_key_is_served() {
    let store = Store::new().await;
    add_all(&store, ["a", "b", "c"].map(|id| memory(id).key("employer"))).await;
    assert_eq!(packed(&store, PackRequest::default()).await, ["c"]);
    assert_eq!(
        listed(&store, ListElements::default().statuses([Status::Superseded])).await,
        ["b", "a"]
    );
    assert_eq!(
        store.element_history("c").await.unwrap().revisions[0].supersedes.as_deref(),
        Some("b")
    );
    refused(
        store.update_element(UpdateElement::new("a").content("x")).await,
        Conflict,
        "superseded",
    );
    store.remove_element(RemoveElement::new("c")).await.unwrap();
    assert!(packed(&store, PackRequest::default()).await.is_empty());
    store.assert_sound().await;
}

#[tokio::test]
async fn history_keeps_every_revision_and_who_made_it() {
    let store = Store::new().await;
    store.add_element(memory("m").related_to("a").tag("old")).await.unwrap();
    let editor = store.as_caller(annal::Caller::new("editor"));
    let update = UpdateElement::new("m")
        .content("new")
        .remove_tags(["old".into()])
        .metadata_add([("related_to".into(), "b, a".into())]);
    let updated = editor.update_element(update.clone().if_revision(1)).await.unwrap();
    assert_eq!((updated.revision, updated.tags.len()), (2, 0));
    assert_eq!(updated.metadata["related_to"], json(r#""a,b""#));
    refused(
        editor.update_element(update.clone().if_revision(1)).await,
        Conflict,
        "at revision 2, not 1",
    );
    assert_eq!(editor.update_element(update).await.unwrap(), updated);
    store.remove_element(RemoveElement::new("m")).await.unwrap();
    refused(store.get_element("m").await, NotFound, "m");
    store.add_element(memory("m").if_revision(0)).await.unwrap();

    let history = store.element_history("m").await.unwrap();
    let steps: Vec<_> = history
        .revisions
        .iter()
        .map(|step| {
            (step.revision, step.change, &*step.by, step.element.as_ref().map(|it| &*it.content))
        })
        .collect();
    let expected = [
        (1, Change::Added, "library", Some("m")),
        (2, Change::Updated, "editor", Some("new")),
        (3, Change::Removed, "library", None),
        (4, Change::Added, "library", Some("m")),
    ];
    assert_eq!(steps, expected);
}

#[tokio::test]
async fn pages_neither_repeat_nor_skip_while_others_write() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    for n in 0..7 {
        let engine = if n % 2 == 0 { &shop } else { &*store };
        engine
            .add_element(memory(&n.to_string()).created_at(time("2020-01-01T00:00:00Z")))
            .await
            .unwrap();
    }
    let (mut filter, mut seen) = (ListElements::default().limit(3), Vec::new());
    loop {
        let page = shop.list_elements(filter.clone()).await.unwrap();
        assert_eq!(page.total, 7 + seen.len() as u64 / 3);
        seen.extend(page.elements.into_iter().map(|element| element.id));
        shop.add_element(NewElement::memory(format!("new {}", seen.len()))).await.unwrap();
        let Some(cursor) = page.next_cursor else { break };
        filter = filter.cursor(cursor);
    }
    assert_eq!(seen, ["6", "5", "4", "3", "2", "1", "0"]);
    refused(shop.list_elements(filter.cursor("x")).await, InvalidInput, "cursor");
}

#[tokio::test]
async fn each_filter_narrows_a_list() {
    let store = Store::new().await;
    let old = time("2020-01-01T00:00:00Z");
    let marked = memory("marked").kind("k").key("y").source("s").author("w").tag("t").tag("u");
    add_all(
        &store,
        [marked.agent_id("a").is_active(false).created_at(old), memory("plain").tag("t")],
    )
    .await;
    let all = ListElements::default;
    let filters = [
        all().kind("k"),
        all().key("y"),
        all().source("s"),
        all().author("w"),
        all().tags(["t".into(), "u".into()]),
        all().agent_id("a"),
        all().is_active(false),
        all().from(old).to(old),
    ];
    for filter in filters {
        assert_eq!(listed(&store, filter.clone()).await, ["marked"], "{filter:?}");
    }
}

#[tokio::test]
async fn a_credential_is_refused_in_any_field_unless_allowed() {
    let store = Store::new().await;
    let key = format!("AKIA{}", "Z7".repeat(8));
    let nested = json(&format!(r#"{{"deep": ["{key}"]}}"#));
    for new in [
        NewElement::memory(&key),
        memory("m").details(&key),
        memory("m").data(nested),
        memory("m").tag(&key),
    ] {
        let error = store.add_element(new).await.unwrap_err();
        assert_eq!(
            (error.code(), &*error.to_string()),
            (SecretDetected, "the text holds what looks like an AWS access key")
        );
    }
    store.add_element(NewElement::memory(&key).id("m").allow_secrets(true)).await.unwrap();
    store.update_element(UpdateElement::new("m").confidence(0.5)).await.unwrap();
    refused(
        store.update_element(UpdateElement::new("m").details(&key)).await,
        SecretDetected,
        "AWS",
    );
}

#[tokio::test]
async fn bad_input_is_named_and_writes_nothing() {
    let store = Store::with(annal::Options::default().tokenizer(Words)).await;
    let many = |count| (0..count).map(|n: u32| n.to_string());
    let cases = [
        (NewElement::memory(" \n"), InvalidInput, "content is empty"),
        (memory("m").id(""), InvalidInput, "id is empty"),
        (memory("m").confidence(1.5), InvalidInput, "between 0 and 1"),
        (memory("m").confidence(f64::NAN), InvalidInput, "between 0 and 1"),
        (memory("m").metadata([("related_to".into(), json("{}"))]), InvalidInput, "related_to"),
        (NewElement::new(ElementType::Skill, ""), InvalidInput, "name is empty"),
        (NewElement::new(ElementType::Skill, "s").key("k"), InvalidInput, "only a memory"),
        (NewElement::memory("x".repeat((1 << 20) + 1)), LimitExceeded, "1 MiB"),
        (memory("m").id("x".repeat(513)), LimitExceeded, "512 bytes"),
        (memory("m").tag("x".repeat(513)), LimitExceeded, "512 bytes"),
        (many(1001).fold(memory("m"), NewElement::tag), LimitExceeded, "1001 tags"),
        (
            many(1001).fold(memory("m"), NewElement::related_to),
            LimitExceeded,
            "1001 declared links",
        ),
    ];
    for (new, code, saying) in cases {
        refused(store.add_element(new).await, code, saying);
    }
    assert_eq!(store.dir.path().read_dir().unwrap().count(), 0);
    let at_the_limits =
        [NewElement::memory("x".repeat(1 << 20)), many(1000).fold(memory("m"), NewElement::tag)];
    add_all(&store, at_the_limits).await;
}

#[tokio::test]
async fn pages_without_filters_agree_with_those_that_read_every_memory() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    for number in 0..40u8 {
        let mut new = memory(&format!("m{number}"))
            .confidence(f64::from(number % 4) / 4.0)
            .scope(if number % 3 == 0 { Scope::Global } else { Scope::Project })
            .created_at(time(&format!("2020-01-0{}T00:00:00Z", number % 7 + 1)));
        new.expires_at = (number % 10 == 0).then(|| time("2021-01-01T00:00:00Z"));
        new.key = (number > 36).then(|| "k".into());
        add_all(&shop, [new]).await;
    }
    add_all(&store.in_project("blog"), [memory("other")]).await;
    add_all(&shop, [element(ElementType::Skill, "skill")]).await;
    let memories = || ListElements::default().element_type(ElementType::Memory).limit(6);
    let (mut cursor, mut seen) = (None, 0);
    loop {
        let [mut plain, mut filtered] = [memories(), memories().kind("fact")];
        (plain.cursor, filtered.cursor) = (cursor.clone(), cursor);
        let page = shop.list_elements(plain).await.unwrap();
        assert_eq!(page, shop.list_elements(filtered).await.unwrap());
        assert_eq!(page.total, 35);
        (seen, cursor) = (seen + page.elements.len(), page.next_cursor);
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(seen, 35);
}
