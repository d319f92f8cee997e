use std::time::Duration;

use annal::ElementType::*;
use annal::ErrorCode::*;
use annal::{Engine, ExpandMemory, FetchStrategy, Omission, Options, UpdateElement};

use crate::fixture::*;

async fn planning() -> Store {
    let store = Store::new().await;
    let related = json(r#"" dev, rust ,planner,dev,,setup,team""#);
    let elements = [
        (Persona, "dev"),
        (Skill, "rust"),
        (Agent, "planner"),
        (Template, "setup"),
        (Ensemble, "team"),
    ];
    store.add_element(memory("m").metadata([("related_to".into(), related)])).await.unwrap();
    add_all(&store, elements.map(|(element_type, id)| element(element_type, id))).await;
    store
}

fn of_m() -> ExpandMemory {
    ExpandMemory::new("m")
}

async fn reached(engine: &Engine, request: ExpandMemory) -> String {
    let found = engine.expand_memory(request).await.unwrap();
    found.related_elements.iter().map(|element| &*element.id).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn an_expansion_has_the_memory_and_its_direct_links_in_declared_order() {
    let store = planning().await;
    link_all(&store, &[("m", "depends_on", "dev", 1.0)]).await;
    let mut found = store.expand_memory(of_m()).await.unwrap();
    assert_eq!(reached(&store, of_m()).await, "dev rust planner setup team");
    assert_eq!(
        (found.total_elements, found.tokens_saved, found.truncated, found.has_errors()),
        (5, 725, false, false)
    );
    assert_eq!(found.element("rust").unwrap().element_type, Skill);
    assert_eq!(found.elements_of_type(Persona).count(), 1);
    assert_eq!(
        found.tokens,
        bpe_openai::o200k_base().count(&serde_json::to_string(&found).unwrap()) as u64
    );
    found.fetch_duration_ms = 0;
    found.related_elements.truncate(1);
    insta::assert_snapshot!(serde_json::to_string_pretty(&found).unwrap());
}

#[tokio::test]
async fn filters_come_before_the_limit_and_exclude_beats_include() {
    let store = planning().await;
    assert_eq!(reached(&store, of_m().include_types([Persona, Skill])).await, "dev rust");
    assert_eq!(reached(&store, of_m().exclude_types([Template])).await, "dev rust planner team");
    assert_eq!(
        reached(&store, of_m().include_types([Persona, Skill]).exclude_types([Persona])).await,
        "rust"
    );
    assert_eq!(
        reached(&store, of_m().include_types([Template, Ensemble]).max_elements(1)).await,
        "setup"
    );
    for (limit, is_cut, saved) in [(0, true, 0), (1, true, 125), (4, true, 575), (5, false, 725)] {
        let found = store.expand_memory(of_m().max_elements(limit)).await.unwrap();
        assert_eq!(
            (found.total_elements, found.truncated, found.tokens_saved),
            (limit, is_cut, saved)
        );
    }
}

#[tokio::test]
async fn updating_related_to_changes_the_links() {
    let store = planning().await;
    store
        .update_element(
            UpdateElement::new("m").metadata_set([("related_to".into(), json(r#""team,rust""#))]),
        )
        .await
        .unwrap();
    store
        .update_element(UpdateElement::new("m").metadata_add([("related_to".into(), "dev".into())]))
        .await
        .unwrap();
    assert_eq!(reached(&store, of_m()).await, "team rust dev");
}

#[tokio::test]
async fn each_error_has_its_message() {
    let store = planning().await;
    let message = async |request| store.expand_memory(request).await.unwrap_err().to_string();
    assert_eq!(message(ExpandMemory::new("mem_xyz")).await, "memory not found: mem_xyz");
    assert_eq!(
        message(ExpandMemory::new("dev")).await,
        "element dev is not a memory (type: persona)"
    );
    assert_eq!(message(ExpandMemory::new("")).await, "memory_id is required");
    assert!(
        "invalid_type"
            .parse::<annal::ElementType>()
            .unwrap_err()
            .starts_with("invalid element type: invalid_type")
    );
    assert_eq!(message(of_m().timeout(Duration::ZERO)).await, "failed to fetch dev: timeout");
    let late =
        store.expand_memory(of_m().timeout(Duration::ZERO).ignore_errors(true)).await.unwrap();
    assert_eq!((late.errors.len(), &*late.errors[1]), (5, "failed to fetch rust: timeout"));

    store
        .update_element(
            UpdateElement::new("m").metadata_add([("related_to".into(), "gone".into())]),
        )
        .await
        .unwrap();
    assert_eq!(message(of_m()).await, "element not found: gone");
    let partial = store.expand_memory(of_m().ignore_errors(true)).await.unwrap();
    assert_eq!(
        (partial.total_elements, partial.errors),
        (5, vec!["element not found: gone".into()])
    );
}

async fn web() -> Store {
    let store = Store::new().await;
    add_all(
        &store,
        [
            memory("m"),
            element(Persona, "weak"),
            element(Persona, "strong"),
            element(Skill, "far"),
            element(Skill, "farthest"),
        ],
    )
    .await;
    let links = [
        ("m", "uses", "weak", 0.2),
        ("m", "owned_by", "strong", 0.9),
        ("weak", "uses", "far", 1.0),
        ("strong", "uses", "far", 1.0),
        ("far", "produces", "farthest", 0.5),
        ("far", "depends_on", "m", 1.0),
    ];
    link_all(&store, &links).await;
    store
}

#[tokio::test]
async fn nearer_and_stronger_come_first_and_nothing_comes_twice() {
    let store = web().await;
    assert_eq!(reached(&store, of_m()).await, "strong weak");
    assert_eq!(reached(&store, of_m().max_depth(1)).await, "strong weak far");
    assert_eq!(reached(&store, of_m().max_depth(1).include_types([Skill])).await, "far");
    assert_eq!(reached(&store, of_m().max_depth(9).min_strength(0.6)).await, "strong far");
    assert_eq!(reached(&store, of_m().max_depth(9).link_types(["uses".into()])).await, "weak far");
    assert_eq!(
        reached(&store, of_m().max_depth(9).exclude_link_types(["uses".into()])).await,
        "strong"
    );
    let all = store.expand_memory(of_m().max_depth(usize::MAX)).await.unwrap();
    assert_eq!(
        all.related_elements.iter().map(|it| (it.depth, it.strength)).collect::<Vec<_>>(),
        [(0, 0.9), (0, 0.2), (1, 0.9), (2, 0.45)]
    );
    assert_eq!(all.cycles, [["m", "strong", "weak", "far"]]);
    assert!(
        store.expand_memory(of_m().max_depth(1)).await.unwrap().cycles.is_empty(),
        "a diamond is no cycle"
    );
}

#[tokio::test]
async fn a_token_budget_prunes_the_weakest() {
    let store = web().await;
    let whole = store.expand_memory(of_m().max_depth(9)).await.unwrap().tokens;
    let pruned = store.expand_memory(of_m().max_depth(9).max_tokens(whole - 10)).await.unwrap();
    assert!(pruned.truncated && pruned.tokens <= whole - 10);
    assert_eq!(pruned.relationship_map.keys().collect::<Vec<_>>(), ["far", "farthest", "strong"]);
    refused(store.expand_memory(of_m().max_tokens(10)).await, CannotFit, "the memory alone needs");
}

#[tokio::test]
async fn what_is_no_longer_served_is_skipped_and_other_projects_are_not_reached() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let m = ["old", "off", "theirs", "shared"]
        .into_iter()
        .fold(memory("m"), annal::NewElement::related_to);
    add_all(
        &shop,
        [m, memory("old").key("k"), memory("new").key("k"), memory("off").is_active(false)],
    )
    .await;
    add_all(&store, [memory("theirs").project_id("shop2"), memory("shared").related_to("theirs")])
        .await;
    let found = shop.expand_memory(of_m().max_depth(3).ignore_errors(true)).await.unwrap();
    assert_eq!(found.relationship_map.keys().collect::<Vec<_>>(), ["shared"]);
    assert_eq!(found.errors, ["element not found: theirs"]);
    let skipped: Vec<_> = found.skipped.iter().map(|it| (&*it.id, it.reason)).collect();
    assert_eq!(skipped, [("old", Omission::Superseded), ("off", Omission::Inactive)]);
}

#[tokio::test]
async fn a_parallel_fetch_of_a_wide_frontier_equals_a_sequential_one() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    import(
        &store,
        &(0..700)
            .filter(|n| n % 100 != 7)
            .map(|n| format!(r#"{{"id": "{n}", "content": "x"}}"#))
            .collect::<String>(),
    )
    .await;
    store
        .add_element(
            (0..700).rev().map(|n| n.to_string()).fold(memory("m"), annal::NewElement::related_to),
        )
        .await
        .unwrap();
    let mut results = Vec::new();
    for &strategy in FetchStrategy::ALL {
        let found = store
            .expand_memory(of_m().fetch_strategy(strategy).max_elements(1000).ignore_errors(true))
            .await
            .unwrap();
        assert_eq!((found.total_elements, found.errors.len()), (693, 7));
        results.push((found.related_elements, found.errors));
    }
    assert_eq!(results[0], results[1]);
    assert_eq!(store.expand_memory(of_m().ignore_errors(true)).await.unwrap().total_elements, 20);
}
