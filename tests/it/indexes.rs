//! Answers that come from counts and indexes, beside the same answers from reading everything.

use annal::{
    At, BuildContext, Element, ElementType, FindRelated, ListElements, LogFilter, NewElement,
    Omission, Options, PackRequest, Progress, RemoveElement, Scope, Status, Timestamp,
    UpdateElement,
};
use fastrand::Rng;
use serde_json::json;

use crate::fixture::*;

fn day(number: i64) -> Timestamp {
    Timestamp::from_second(number * 86_400).unwrap()
}

/// With every element, read one by one and newest first. Some are superseded, expired or inactive.
async fn varied_store(size: usize) -> (Store, Vec<Element>) {
    let (store, mut rng) =
        (Store::with(Options::default().tokenizer(Words)).await, Rng::with_seed(1));
    let line = |n: usize| {
        let tags = (0..if n == 7 { 9 } else { 3 }).filter(|_| n == 7 || rng.bool());
        let tags: Vec<_> = tags.map(|tag| format!("t{tag}")).collect();
        let line = json!({
            "id": format!("m{n}"),
            "content": format!("memory number {n}"),
            "kind": if rng.bool() { "fact" } else { "note" },
            "scope": if rng.u8(..4) == 0 { "agent" } else { "project" },
            "created_at": day(rng.i64(0..100)),
            "confidence": rng.f64(),
            "key": (rng.u8(..8) == 0).then(|| format!("k{}", rng.u8(..20))),
            "source": format!("s{}", rng.u8(..3)),
            "author": format!("a{}", rng.u8(..3)),
            "tags": tags,
            "is_active": rng.u8(..10) > 0,
            "expires_at": (rng.u8(..5) == 0).then(|| day(if rng.bool() { 200 } else { 30_000 })),
            "related_to": [if n == 7 || rng.bool() { "hub" } else { "spoke" }],
        });
        line.to_string()
    };
    let shop = store.in_project("shop");
    import(&shop, &(0..size).map(line).collect::<String>()).await;
    add_all(&shop, ["hub", "spoke"].map(|id| element(ElementType::Skill, id))).await;
    shop.remove_element(RemoveElement::new("m1").erase(true)).await.unwrap();
    shop.remove_element(RemoveElement::new("m2")).await.unwrap();
    let mut all = Vec::new();
    for id in (3..size).chain([0]).map(|n| format!("m{n}")).chain(["hub".into(), "spoke".into()]) {
        let position = shop.element_history(&id).await.unwrap().revisions[0].position;
        all.push((shop.get_element(&id).await.unwrap(), position));
    }
    all.sort_by_key(|(element, position)| std::cmp::Reverse((element.created_at, *position)));
    (store, all.into_iter().map(|(element, _)| element).collect())
}

fn passes(filter: &ListElements, it: &Element) -> bool {
    fn is<T: PartialEq>(wanted: &Option<T>, own: &Option<T>) -> bool {
        wanted.is_none() || wanted == own
    }
    filter.statuses.contains(&it.status)
        && is(&filter.element_type, &Some(it.element_type))
        && is(&filter.is_active, &Some(it.is_active))
        && is(&filter.author, &Some(it.author.clone()))
        && is(&filter.scope, &it.scope)
        && is(&filter.kind, &it.kind)
        && is(&filter.key, &it.key)
        && is(&filter.source, &it.source)
        && filter.tags.iter().all(|tag| it.tags.contains(tag))
        && filter.from.is_none_or(|from| it.created_at >= from)
        && filter.to.is_none_or(|to| it.created_at <= to)
}

#[tokio::test]
async fn every_filter_gives_the_total_and_the_pages_that_reading_all_gives() {
    use Status::{Current, Expired, Superseded};
    let ((store, all), mut rng) = (varied_store(700).await, Rng::with_seed(2));
    let shop = store.in_project("shop");
    for _ in 0..200 {
        let mut filter = ListElements::default().limit(9);
        let statuses = [&[Current][..], &[Expired], &[Current, Superseded], &[Current, Expired]];
        filter.statuses = statuses[rng.usize(..4)].into();
        for _ in 0..rng.u8(..4) {
            filter = match rng.u8(..10) {
                0 => filter.kind("fact"),
                1 => filter.key(format!("k{}", rng.u8(..20))),
                2 => filter.source("s1"),
                3 => filter.author("a2"),
                4 => filter.tags(Vec::from_iter((0..=rng.u8(..2)).map(|tag| format!("t{tag}")))),
                5 => filter.from(day(rng.i64(0..50))),
                6 => filter.to(day(rng.i64(50..100))),
                7 => filter.is_active(rng.bool()),
                8 => filter.scope(if rng.bool() { Scope::Agent } else { Scope::Project }),
                _ => filter.element_type(ElementType::ALL[rng.usize(..3)]),
            };
        }
        let expected: Vec<_> = all.iter().filter(|it| passes(&filter, it)).cloned().collect();
        let first = shop.list_elements(filter.clone()).await.unwrap();
        let mut found = first.elements;
        if let Some(cursor) = first.next_cursor {
            found.extend(shop.list_elements(filter.clone().cursor(cursor)).await.unwrap().elements);
        }
        assert_eq!(first.total, expected.len() as u64, "{filter:?}");
        assert_eq!(ids(&found), ids(&expected[..expected.len().min(18)]), "{filter:?}");
    }

    // The hub has a memory with too many tags to index.
    for (target, tags) in ["hub", "spoke"].into_iter().flat_map(|it| [1, 2].map(|tags| (it, tags)))
    {
        let tags = Vec::from_iter((0..tags).map(|tag| format!("t{tag}")));
        let filter = ListElements::default().tags(tags.clone()).statuses([Current]);
        let linked = all.iter().filter(|it| passes(&filter, it) && it.related_to == [target]);
        let reply = shop.related_memories(FindRelated::new(target).include_tags(tags).limit(5));
        let reply = reply.await.unwrap();
        assert_eq!(reply.total_memories, linked.clone().count() as u64);
        assert_eq!(Some(reply.memories[0].updated_at), linked.map(|it| it.updated_at).max());
    }
    store.assert_sound().await;
}

#[tokio::test]
async fn packs_contexts_and_stats_count_exactly_what_they_do_not_read() {
    let (store, all) = varied_store(1500).await;
    let shop = store.in_project("shop");
    let memories = || all.iter().filter(|it| it.element_type == ElementType::Memory);
    let with = |status| memories().filter(move |it| it.status == status);
    let current = with(Status::Current).count() as u64;
    assert_eq!(shop.stats().await.unwrap().elements[&ElementType::Memory], current);
    assert_eq!(store.stats().await.unwrap().elements[&ElementType::Memory], current);
    for threshold in [0.0, 0.29, 0.3, 0.305, 0.5049, 1.0] {
        let active = || with(Status::Current).filter(|it| it.is_active);
        let usable = active().filter(|it| it.confidence >= Some(threshold)).count();
        let pack = shop.pack_memories(PackRequest::default().threshold(threshold)).await.unwrap();
        assert_eq!(pack.memories.len() + pack.metadata.budget.removed_count, usable, "{threshold}");

        let request = BuildContext::default().threshold(threshold).budget(100);
        let context = shop.build_context(request).await.unwrap();
        let left_out = |why| context.left_out_counts.get(&why).map_or(0, |&count| count as usize);
        assert_eq!(context.included.len() + left_out(Omission::Budget), usable, "{threshold}");
        assert_eq!(left_out(Omission::LowConfidence), active().count() - usable);
        assert_eq!(left_out(Omission::Expired), with(Status::Expired).count());
    }
}

#[tokio::test]
async fn one_element_or_receipt_of_the_past_is_what_a_replay_has() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    let shop = store.in_project("shop");
    store.add_element(NewElement::memory("shared").id("a")).await.unwrap();
    add_all(&shop, [memory("a").key("k").expires_at(time("2026-02-01T00:00:00Z")), memory("c")])
        .await;
    let receipt = shop.build_context(BuildContext::default()).await.unwrap().receipt.unwrap();
    store.set_time("2026-03-01T00:00:00Z");
    shop.update_element(UpdateElement::new("a").content("changed")).await.unwrap();
    shop.add_element(memory("b").key("k")).await.unwrap();
    shop.remove_element(RemoveElement::new("a")).await.unwrap();
    shop.add_element(memory("a").key("k")).await.unwrap();
    shop.remove_element(RemoveElement::new("c").erase(true)).await.unwrap();
    let mut statuses = std::collections::BTreeSet::new();
    for at in (0..=store.position().await).map(At::Position) {
        let past = shop.at(at, Progress::default()).await.unwrap();
        for id in ["a", "b", "c"] {
            let found = shop.get_element_at(id, at).await.map_err(|it| it.to_string());
            assert_eq!(
                found,
                past.get_element(id).await.map_err(|it| it.to_string()),
                "{id} {at:?}"
            );
            statuses.extend(found.map(|it| it.status));
        }
        let shown = shop.show_context_at(&receipt, at).await.map_err(|it| it.to_string());
        assert_eq!(shown, past.show_context(&receipt).await.map_err(|it| it.to_string()), "{at:?}");
    }
    assert_eq!(statuses.len(), 3);
}

#[tokio::test]
async fn one_page_of_the_log_finds_a_kind_or_a_subject_however_old() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    add_all(&store, [memory("old")]).await;
    store.build_context(BuildContext::default()).await.unwrap();
    import(&store, &String::from_iter((0..4200).map(|n| format!("{{\"content\": \"{n}\"}}"))))
        .await;
    for (filter, positions) in [
        (LogFilter::default().subject("old"), &[2, 1][..]),
        (LogFilter::default().kinds(vec!["context".into()]), &[2]),
    ] {
        let page = store.log_page(filter, 10).await.unwrap();
        assert_eq!(Vec::from_iter(page.records.iter().map(|it| it.position)), positions);
        assert_eq!(page.next_to, None);
    }
}

#[tokio::test]
async fn no_shortcut_changes_an_answer_or_tells_of_another_project() {
    let dir = tempfile::tempdir().unwrap();
    let engine = annal::Engine::open_with(&dir, Options::default().tokenizer(Words)).await.unwrap();
    let shop = engine.as_caller(annal::Caller::new("shop").bound_to("shop"));
    engine.in_project("blog").add_element(memory("plan")).await.unwrap();
    shop.add_element(NewElement::memory("door code pin4821").id("plan").confidence(0.5))
        .await
        .unwrap();
    assert_eq!(shop.log_page(LogFilter::default().subject("plan"), 1).await.unwrap().next_to, None);

    let large = (0..1100).map(|n| json!({"content": format!("large{n} ").repeat(70)}).to_string());
    shop.import_memories(annal::Import::new(annal::Input::text(String::from_iter(large))))
        .await
        .unwrap();
    let context = shop.build_context(BuildContext::default().budget(60)).await.unwrap();
    assert!(context.prompt().contains("pin4821"));

    let asked = shop.build_context(BuildContext::default().query("4821")).await.unwrap();
    let erased = shop.remove_element(RemoveElement::new("plan").erase(true)).await.unwrap();
    assert_eq!(erased.receipts_to_check, [asked.receipt.unwrap()]);

    let id = |first: u8| format!("{first}0000000-0000-7000-8000-0000deadbeef");
    shop.add_element(memory(&id(0))).await.unwrap();
    let then = At::Position(engine.head().await.unwrap().position);
    shop.add_element(memory(&id(1))).await.unwrap();
    assert_eq!(shop.get_element_at("deadbeef", then).await.unwrap().id, id(0));
}
