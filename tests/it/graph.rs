use std::collections::BTreeSet;

use annal::ElementType::*;
use annal::ErrorCode::*;
use annal::{
    Caller, Engine, ExpandMemory, FindRelated, Link, ListElements, NewElement, NewLink, Options,
    Rebuild, RemoveElement, Status, UpdateElement,
};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::fixture::*;

fn show(links: &[Link]) -> Vec<String> {
    links
        .iter()
        .map(|link| {
            format!(
                "{} {} {} {} {}",
                link.from, link.link_type, link.to, link.strength, link.origin
            )
        })
        .collect()
}

async fn outgoing(engine: &Engine, id: &str) -> Vec<String> {
    show(&engine.element_links(id).await.unwrap().outgoing)
}

#[tokio::test]
async fn a_declared_link_may_come_before_its_target_and_an_explicit_one_may_not() {
    let store = Store::new().await;
    store.add_element(memory("a").related_to("b")).await.unwrap();
    refused(store.link(NewLink::new("a", "uses", "b")).await, NotFound, "element not found: b");
    store.add_element(memory("b")).await.unwrap();
    refused(
        store.link(NewLink::new("a", "uses", "b").strength(1.1)).await,
        InvalidInput,
        "between 0 and 1",
    );
    refused(store.link(NewLink::new("a", "uses", "a")).await, InvalidInput, "itself");
    link_all(
        &store,
        &[("a", "works_at", "b", 0.3), ("a", "works_at", "b", 0.5), ("a", "works_at", "b", 0.5)],
    )
    .await;
    assert_eq!(
        show(&store.element_links("b").await.unwrap().incoming),
        ["a related_to b 1 declared", "a works_at b 0.5 explicit"]
    );
    assert_eq!(store.position().await, 4);
}

#[tokio::test]
async fn removing_an_element_leaves_only_the_declarations_that_name_it() {
    let store = Store::new().await;
    add_all(&store, [memory("a").related_to("b"), memory("b").related_to("c"), memory("c")]).await;
    link_all(&store, &[("a", "uses", "b", 1.0), ("b", "uses", "c", 1.0)]).await;
    store.remove_element(RemoveElement::new("b")).await.unwrap();
    assert!(store.element_links("c").await.unwrap().incoming.is_empty());
    assert_eq!(show(&store.graph().await.unwrap().check().dangling), ["a related_to b 1 declared"]);
    store.add_element(memory("b")).await.unwrap();
    assert_eq!(outgoing(&store, "a").await, ["a related_to b 1 declared"]);
    assert!(store.graph().await.unwrap().check().ok);
}

#[tokio::test]
async fn unlinking_and_cleaning_take_declarations_out_of_their_elements() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    add_all(
        &shop,
        [memory("a").related_to("b").related_to("c").related_to("gone"), memory("b"), memory("c")],
    )
    .await;
    add_all(
        &store,
        [
            memory("shared").related_to("theirs").related_to("gone"),
            memory("theirs").project_id("blog"),
        ],
    )
    .await;
    link_all(&shop, &[("a", "related_to", "b", 0.5)]).await;
    assert_eq!(shop.unlink("a", "related_to", "b").await.unwrap().removed, 2);
    refused(shop.unlink("a", "related_to", "b").await, NotFound, "link not found");

    assert_eq!(
        store.as_caller(Caller::new("bot").bound_to("shop")).clean_graph().await.unwrap().removed,
        1
    );
    assert_eq!(shop.get_element("a").await.unwrap().metadata["related_to"], json(r#""c""#));
    assert_eq!(shop.clean_graph().await.unwrap().removed, 1);
    assert_eq!(store.get_element("shared").await.unwrap().related_to, ["theirs"]);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_link_from_a_shared_element_into_a_project_is_that_project_s_alone() {
    let store = Store::new().await;
    add_all(
        &store,
        [memory("shared"), memory("x").project_id("api"), memory("x").project_id("api2")],
    )
    .await;
    link_all(&store.as_caller(Caller::new("bot").bound_to("api")), &[("shared", "uses", "x", 1.0)])
        .await;
    assert_eq!(outgoing(&store.in_project("api"), "shared").await.len(), 1);
    let other = store.in_project("api2");
    assert!(
        outgoing(&other, "shared").await.is_empty()
            && other.graph().await.unwrap().links.is_empty()
    );
    let reply = other.related_memories(FindRelated::new("x")).await.unwrap();
    assert_eq!((reply.total_memories, reply.index_stats.forward_entries), (0, 0));
}

#[tokio::test]
async fn an_explicit_link_keeps_its_target_when_a_project_shadows_the_id() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    store.add_element(memory("x").name("global")).await.unwrap();
    add_all(&shop, [memory("a"), memory("b").related_to("x"), memory("c").related_to("x")]).await;
    link_all(&shop, &[("a", "uses", "x", 1.0), ("b", "uses", "x", 1.0)]).await;
    add_all(&shop, [memory("x").name("own"), memory("e").related_to("x")]).await;

    let expand = async |id| shop.expand_memory(ExpandMemory::new(id)).await.unwrap();
    assert_eq!(expand("a").await.related_elements[0].name, "global");
    let both = expand("b").await;
    let names: Vec<_> = both.related_elements.iter().map(|element| &element.name).collect();
    assert_eq!(names, ["own", "global"]);
    assert_eq!(both.relationship_map["x"], ["related_to", "uses"]);
    assert_eq!(
        show(&shop.element_links("x").await.unwrap().incoming),
        ["e", "c", "b"].map(|id| format!("{id} related_to x 1 declared"))
    );
    let total = async || {
        shop.related_memories(FindRelated::new("x").limit(0)).await.unwrap().total_memories
    };
    assert_eq!(total().await, 3);
    shop.remove_element(RemoveElement::new("x")).await.unwrap();
    assert_eq!(total().await, 4);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_survey_finds_cycles_hubs_orphans_and_components() {
    let store = Store::new().await;
    add_all(&store, ["a", "b", "c", "d", "e", "alone"].map(memory)).await;
    let depends = [("a", "b"), ("b", "c"), ("c", "a"), ("d", "e")]
        .map(|(from, to)| (from, "depends_on", to, 1.0));
    link_all(&store, &depends).await;
    link_all(&store, &[("e", "uses", "d", 1.0), ("b", "uses", "a", 1.0), ("c", "uses", "a", 1.0)])
        .await;
    let graph = store.graph().await.unwrap();
    assert_eq!(graph.check().cycles, [["a", "b", "c"]]);
    let stats = graph.stats();
    assert_eq!((&*stats.hubs[0].id, stats.hubs[0].incoming, stats.links), ("a", 3, 7));
    assert_eq!((stats.orphans, stats.largest_components), (vec!["alone".into()], vec![3, 2, 1]));
}

#[tokio::test]
async fn a_drawing_keeps_text_as_text() {
    let store = Store::new().await;
    add_all(
        &store,
        [NewElement::new(Skill, "x\"]; <b>\\").id("s"), memory("m").related_to("gone")],
    )
    .await;
    link_all(&store, &[("m", "a|\"b", "s", 0.5)]).await;
    let graph = store.graph().await.unwrap();
    insta::assert_snapshot!(graph.to_dot() + &graph.to_mermaid());
}

#[tokio::test]
async fn mentions_are_proposed_with_evidence_and_written_only_when_applied() {
    let store = Store::new().await;
    let elements = [
        element(Skill, "db-main"),
        element(Skill, "db"),
        NewElement::new(Agent, "Release Bot").id("r1"),
        NewElement::new(Agent, "Release").id("r2"),
        element(Template, "known"),
        NewElement::memory(
            "Checkout depends on db-main, and is owned by the release bot. See known.",
        )
        .id("m1")
        .related_to("known"),
        NewElement::memory("We released db-main2. It does not use Release Bot.").id("m2"),
    ];
    add_all(&store, elements).await;
    let found = store.infer_links(0.0).await.unwrap();
    let links: Vec<_> = found.proposals.iter().map(|proposal| proposal.link.clone()).collect();
    assert_eq!(
        show(&links),
        [
            "m1 depends_on db-main 0.9 inferred",
            "m1 owned_by r1 0.7 inferred",
            "m2 related_to r1 0.7 inferred"
        ]
    );
    assert!(found.proposals[0].evidence.starts_with("Checkout depends on db-main"));
    assert_eq!(outgoing(&store, "m1").await.len(), 1);
    assert_eq!(store.apply_inferred_links(0.8).await.unwrap().applied, 1);
    assert_eq!(outgoing(&store, "m1").await[1], "m1 depends_on db-main 0.9 inferred");
    assert_eq!(store.infer_links(0.0).await.unwrap().proposals.len(), 2);
}

const IDS: &[&str] = &["a", "b", "c", "d"];

#[derive(Debug, Clone)]
enum Write {
    Add(Vec<&'static str>, bool),
    Declare(Vec<&'static str>),
    Link(&'static str, &'static str, f64),
    Unlink(&'static str, &'static str),
    Remove(bool),
    Clean,
}

fn writes() -> impl Strategy<Value = Vec<(Option<&'static str>, &'static str, Write)>> {
    let (some, kind) = (|| subsequence(IDS, 0..3), || select(&["related_to", "uses"][..]));
    let write = prop_oneof![
        5 => (some(), prop::bool::weighted(0.3)).prop_map(|(to, keyed)| Write::Add(to, keyed)),
        2 => some().prop_map(Write::Declare),
        6 => (kind(), select(IDS), select(&[0.5, 1.0][..])).prop_map(|(kind, to, strength)| Write::Link(kind, to, strength)),
        2 => (kind(), select(IDS)).prop_map(|(kind, to)| Write::Unlink(kind, to)),
        2 => any::<bool>().prop_map(Write::Remove),
        1 => Just(Write::Clean),
    ];
    prop::collection::vec(
        (select(&[None, Some("p"), Some("p"), Some("q")][..]), select(IDS), write),
        1..70,
    )
}

/// The graph is read from the forward index, and incoming links from the reverse one.
async fn assert_inverse(engine: &Engine) {
    assert_inverse_among_namesakes(engine).await;
    let graph = engine.graph().await.unwrap();
    for element in engine.list_elements(ListElements::default()).await.unwrap().elements {
        // Two elements can share an id, and the links into those are told apart by no public field.
        let namesakes = ListElements::default().statuses([Status::Current, Status::Superseded]);
        if listed(engine, namesakes).await.iter().filter(|id| **id == element.id).count() > 1 {
            continue;
        }
        let forward: Vec<_> =
            graph.links.iter().filter(|link| link.to == element.id).cloned().collect();
        let sorted = |links: &[Link]| {
            let mut shown = show(links);
            shown.sort();
            shown
        };
        assert_eq!(
            sorted(&engine.element_links(&element.id).await.unwrap().incoming),
            sorted(&forward)
        );
        let related = engine.related_memories(FindRelated::new(&element.id)).await.unwrap();
        let sources: BTreeSet<_> = related.memories.iter().map(|memory| &memory.id).collect();
        assert_eq!(sources, forward.iter().map(|link| &link.from).collect());
        let counted =
            engine.related_memories(FindRelated::new(&element.id).limit(0)).await.unwrap();
        assert_eq!(counted.total_memories, related.memories.len() as u64);
    }
}

/// Walks the forward index instead, and tells namesakes apart by when they were made.
async fn assert_inverse_among_namesakes(engine: &Engine) {
    let mut elements = Vec::new();
    for id in IDS {
        elements
            .extend(engine.get_element(id).await.ok().filter(|it| it.status == Status::Current));
    }
    let (mut forward, mut reverse) = (BTreeSet::new(), BTreeSet::new());
    for element in &elements {
        let walk = ExpandMemory::new(&element.id).ignore_errors(true);
        let targets = engine.expand_memory(walk).await.unwrap().related_elements;
        forward.extend(targets.iter().map(|to| (element.created_at, to.created_at)));
        let related = async |limit| {
            engine.related_memories(FindRelated::new(&element.id).limit(limit)).await.unwrap()
        };
        let sources = related(50).await.memories;
        assert_eq!(related(0).await.total_memories, sources.len() as u64);
        reverse.extend(sources.iter().map(|from| (from.created_at, element.created_at)));
    }
    let has_an_id = |made| elements.iter().any(|element| element.created_at == made);
    for links in [&mut forward, &mut reverse] {
        links.retain(|&(from, to)| from != to && has_an_id(from) && has_an_id(to));
    }
    assert_eq!(forward, reverse);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_reverse_index_is_the_inverse_of_the_forward_one(writes in writes()) {
        block_on(async {
            let store = Store::with(Options::default().tokenizer(Words)).await;
            let within = |project: Option<&str>| project.map_or(store.clone(), |project| store.in_project(project));
            for (project, id, write) in writes {
                let engine = within(project);
                let outcome = match write {
                    Write::Add(to, keyed) => {
                        let new = to.into_iter().fold(memory(id), NewElement::related_to);
                        engine.add_element(if keyed { new.key("k") } else { new }).await.map(drop)
                    }
                    Write::Declare(to) => {
                        let list = [("related_to".into(), annal::Json::string(&to.join(",")))];
                        engine.update_element(UpdateElement::new(id).metadata_set(list)).await.map(drop)
                    }
                    Write::Link(kind, to, strength) => engine.link(NewLink::new(id, kind, to).strength(strength)).await.map(drop),
                    Write::Unlink(kind, to) => engine.unlink(id, kind, to).await.map(drop),
                    Write::Remove(erase) => engine.remove_element(RemoveElement::new(id).erase(erase)).await.map(drop),
                    Write::Clean => engine.clean_graph().await.map(drop),
                };
                assert!(outcome.err().is_none_or(|error| matches!(error.code(), NotFound | AlreadyExists | Conflict | InvalidInput)));
                assert_inverse(&engine).await;
            }
            store.assert_sound().await;
            store.rebuild(Rebuild::default().view("links")).await.unwrap();
            for project in [None, Some("p"), Some("q")] {
                assert_inverse(&within(project)).await;
            }
        });
    }
}

#[tokio::test]
async fn a_graph_is_measured_as_it_is_after_nodes_and_links_are_taken_out() {
    let store = Store::new().await;
    add_all(&store, [memory("a").related_to("gone"), memory("b"), memory("c"), memory("d")]).await;
    let links = [("a", "b"), ("b", "a"), ("b", "c"), ("c", "d")];
    link_all(&store, &links.map(|(from, to)| (from, "depends_on", to, 1.0))).await;
    let mut graph = store.graph().await.unwrap();
    assert!(!graph.check().ok);
    graph.nodes.remove(0);
    graph.links.retain(|link| link.to != "c");
    let stats = graph.stats();
    assert_eq!((stats.elements, stats.links, stats.dangling), (3, 1, 0));
    assert_eq!((stats.orphans, stats.largest_components), (vec!["b".into()], vec![2, 1]));
    assert!(graph.check().ok);
    let drawn = graph.to_mermaid();
    assert!(drawn.ends_with("]\n  n1 -->|\"depends_on\"| n2\n"), "{drawn}");
    graph.nodes.clear();
    assert_eq!((graph.stats().links, graph.stats().components), (0, 0));
}
