use annal::ErrorCode::*;
use annal::{
    Element, ElementType, Engine, ExpandMemory, Import, ImportCounts, ImportFormat, ImportSettings,
    Input, RemoveElement, Scope, UpdateElement,
};

use crate::fixture::*;

async fn import_files(engine: &Engine, files: &[(&str, &str)]) -> annal::Result<ImportCounts> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write_file(&folder, name, text));
    engine.import_memories(Import::new(Input::path(folder.path()))).await
}

const NOTE: &str = "---
title: Release plan
tags: [work, no, '#ops']
date: 2024-03-15
version: 1.10
mood: calm
related: [[Team]]
---

See [[runbook#Steps|the steps]], [[DB]], [[Later]] and [[Plan#Top]]. ![[chart.png]]

`[[not a link]]`
";

#[tokio::test]
async fn notes_become_memories_and_their_links_name_ids() {
    for note in [NOTE.into(), format!("\u{feff}\n{}", NOTE.replace('\n', "\r\n"))] {
        let store = Store::new().await;
        let files = [
            ("Plan.md", &*note),
            ("ops/Runbook.MD", "# How to *deploy*\n\n---\nSteps"),
            ("storage.md", "---\nid: 007\naliases: [db]\n---\n"),
            (".trash/old.md", "old"),
            ("chart.png", "not text"),
        ];
        assert_eq!(import_files(&store, &files).await.unwrap().created, 3);
        let plan = store.get_element("Plan").await.unwrap();
        assert_eq!(
            (&*plan.name, &*plan.version, &*plan.date_created),
            ("Release plan", "1.10", "2024-03-15")
        );
        assert_eq!(plan.tags, ["work", "no", "ops"]);
        assert_eq!(plan.related_to, ["Team", "ops/Runbook", "007", "Later"]);
        assert!(plan.content.starts_with("See [[") && plan.metadata["mood"] == json("\"calm\""));
        assert_eq!(store.get_element("ops/Runbook").await.unwrap().name, "How to deploy");
        assert_eq!(import_files(&store, &files).await.unwrap().skipped, 3);
    }
}

#[tokio::test]
async fn a_note_replaces_only_what_came_from_its_own_file() {
    let (store, root) = (Store::new().await, tempfile::tempdir().unwrap());
    let import = async |path: &str| {
        let counts = store.import_memories(Import::new(Input::path(root.path().join(path)))).await;
        counts.map(|counts| [counts.created, counts.updated, counts.skipped])
    };
    write_file(&root, "x/README.md", "---\nupdated: 2025-01-01\n---\nOf x");
    write_file(&root, "y/A.md", "Comes first");
    write_file(&root, "y/README.md", "---\nupdated: 2024-01-01\n---\nOf y");
    assert_eq!(import("x/README.md").await.unwrap(), [1, 0, 0]);
    for path in ["y/README.md", "y"] {
        refused(import(path).await, AlreadyExists, "README.md: the id README belongs to");
    }
    assert_eq!(store.position().await, 1);

    let bare = UpdateElement::new("README").metadata_remove(["annal_file".into()]);
    store.update_element(bare).await.unwrap();
    write_file(&root, "x/README.md", "Of x, edited");
    assert_eq!(import("y/../x").await.unwrap(), [0, 1, 0]);
    let stored = store.get_element("README").await.unwrap();
    assert_eq!(stored.content, "Of x, edited");
    assert!(!stored.metadata["annal_file"].as_str().contains(['/', '\\']));
    assert_eq!(import("").await.unwrap(), [3, 0, 0], "the folder above keeps both");

    store.remove_element(RemoveElement::new("README")).await.unwrap();
    assert_eq!(import("y/README.md").await.unwrap(), [0, 1, 0]);
    store.add_element(memory("A")).await.unwrap();
    refused(import("y/A.md").await, AlreadyExists, "the id A belongs to");
    write_file(&root, "y/A.md", "---\nid: A\n---\nChosen");
    assert_eq!(import("y/A.md").await.unwrap(), [0, 1, 0]);
}

/// The element `n` that a file becomes in the project `shop`.
async fn imported(name: &str, text: &str) -> Element {
    let store = Store::new().await;
    import_files(&store.in_project("shop"), &[(name, text)]).await.unwrap();
    store.in_project("shop").get_element("n").await.unwrap()
}

async fn with_matter(matter: &str) -> Element {
    imported("n.md", &format!("---\n{matter}\n---\nBody")).await
}

#[tokio::test]
async fn front_matter_names_an_owner_only_on_purpose() {
    let note = with_matter("Project: Apollo\nagent: Smith\ntask: [a]\nrepo: r").await;
    assert_eq!(note.project_id.as_deref(), Some("shop"));
    assert_eq!([note.agent_id, note.task_id, note.repo_id], [None, None, None]);
    assert_eq!(note.metadata["Project"], json(r#""Apollo""#));
    for matter in ["agent_id: bot", "scope: agent\nagent: bot"] {
        assert_eq!(with_matter(matter).await.agent_id.as_deref(), Some("bot"));
    }
}

#[tokio::test]
async fn front_matter_keeps_its_values_in_any_spelling() {
    let matter = "ID: n\nTitle: 1e999\nTags: [1.10, 0x1F, True]\ncreatedAt: 2024-01-02\n\
        date: 2020-01-01\nauthor: [Ann, Bo]\ncontent: teaser\nrate: [1.10, .5]\nkey: +1";
    let note = imported("other.md", &format!("---\n{matter}\n---\nBody")).await;
    assert_eq!(note.tags, ["1.10", "0x1F", "True"]);
    assert_eq!(
        [note.name, note.date_created, note.author, note.content, note.key.unwrap()],
        ["1e999", "2024-01-02", "Ann, Bo", "Body", "+1"]
    );
    assert_eq!(
        serde_json::to_string(&note.metadata).unwrap(),
        r#"{"content":"teaser","date":"2020-01-01","rate":[1.10,0.5]}"#
    );
    assert_eq!(imported("n.md", "---\nContent: 1.50\n---\n").await.content, "1.50");
    let merged = with_matter("base: &base {tags: [1.0], none: ~}\n<<: *base\n1.10: x").await;
    assert_eq!((&*merged.tags[0], &merged.metadata["1.10"]), ("1.0", &json(r#""x""#)));
}

#[tokio::test]
async fn front_matter_links_in_each_of_its_forms() {
    let cases: &[(&str, &[&str])] = &[
        (r#"related: "[[Smith, John]]""#, &["Smith, John"]),
        ("related: [[Smith, John]]", &["Smith, John"]),
        ("Related:\n- [[Smith, John]]\n- Doe, Jane", &["Smith, John", "Doe, Jane"]),
        (r#"relatedTo: "[[a, b|c]] [[d]], e""#, &["a, b", "d", "e"]),
        ("related: [1.10]", &["1.10"]),
        ("metadata: {relatedTo: [1.10]}", &["1.10"]),
        (r#"links: ["[[x]]", y]"#, &["x", "y"]),
        ("links: [[x]]", &["x"]),
    ];
    for (matter, ids) in cases {
        assert_eq!(with_matter(matter).await.related_to, *ids, "{matter}");
    }
    let mixed = with_matter("links: [x, {type: uses, to: 1.10}, 'https://example.com']").await;
    assert_eq!((mixed.related_to, &*mixed.links[0].to), (vec!["x".into()], "1.10"));
    assert_eq!(mixed.metadata["links"], json(r#"["https://example.com"]"#));
}

#[tokio::test]
async fn a_link_tries_its_note_s_folder_first() {
    let store = Store::new().await;
    let links = "[[Index]] [[./sub/deep.MD]] [[../a/index]] [[/index]] [[far]] [[./far]] [[../../out]] [[#Top]]";
    let files = [
        ("b/n.md", links),
        ("index.md", "root"),
        ("a/index.md", "a"),
        ("a/far.md", "far"),
        ("b/index.md", "b"),
        ("b/sub/deep.md", "---\nid: d\n---\n"),
    ];
    import_files(&store, &files).await.unwrap();
    assert_eq!(
        store.get_element("b/n").await.unwrap().related_to,
        ["b/index", "d", "a/index", "index", "a/far", "b/far", "../../out"]
    );
}

#[tokio::test]
async fn a_memory_s_data_gives_its_fields_in_any_spelling() {
    let data = "{Content: 1.10, Metadata: {relatedTo: a}, relatedTo: [2.0], scope: agent, \
        agentId: bot, expires_at: '2030-01-01T00:00:00Z', mood: calm}";
    let file = |kind| format!("Metadata: {{ID: n, Type: {kind}, name: N}}\nData: {data}");
    let memory = imported("n.yaml", &file("memory")).await;
    assert_eq!((&*memory.content, memory.related_to), ("1.10", vec!["a".into(), "2.0".into()]));
    assert_eq!(
        (memory.scope, memory.agent_id.as_deref(), memory.expires_at),
        (Some(Scope::Agent), Some("bot"), Some(time("2030-01-01T00:00:00Z")))
    );
    assert_eq!(memory.data, Some(json(r#"{"mood":"calm"}"#)));
    let skill = imported("n.yaml", &file("skill")).await;
    assert!(skill.scope.is_none() && skill.data.unwrap().as_str().contains("agentId"));
}

const MEMORY: &str = "metadata:
  id: m1
  type: memory
  name: Planning
  version: 1.0
  tags: [work]
  isactive: true
  createdat: 2024-03-15T14:30:00.123456789-03:00
data:
  content: |-
    We discussed the roadmap.
  date_created: 2024-03-15
  content_hash: abc
  search_index: [sprint]
  metadata:
    related_to: dev, gone
";

#[tokio::test]
async fn yaml_elements_keep_their_types_dates_data_and_links() {
    let store = Store::new().await;
    let persona = "metadata: {id: dev, type: persona, name: Developer, created_at: 2024-01-01}\ndata: {tone: dry}";
    assert_eq!(
        import_files(&store, &[("memory/m1.yaml", MEMORY), ("persona/dev.yml", persona)])
            .await
            .unwrap()
            .created,
        2
    );
    let found = store.expand_memory(ExpandMemory::new("m1").ignore_errors(true)).await.unwrap();
    let memory = found.memory;
    assert_eq!((&*memory.content, &*memory.version), ("We discussed the roadmap.", "1.0"));
    assert_eq!(
        (memory.created_at, memory.search_index),
        (time("2024-03-15T17:30:00.123456Z"), vec!["sprint".into()])
    );
    assert_eq!(found.related_elements[0].element_type, ElementType::Persona);
    assert_eq!(store.get_element("dev").await.unwrap().data, Some(json(r#"{"tone":"dry"}"#)));
}

#[tokio::test]
async fn a_bad_file_is_named_and_nothing_of_its_folder_is_written() {
    let store = Store::new().await;
    let cases = [
        ("b.md", "---\nscope: task\ntags: [b\n---\n", "b.md, line 3: invalid YAML"),
        (
            "b.yaml",
            "metadata: {type: memory, name: a}\ndata: {content: [b]}",
            "`content` must be a text",
        ),
        ("b.yaml", "metadata: {type: memory, key: a}\ndata: {key: b}", "`key` is given twice"),
        ("b.yaml", "metadata: {type: memory}\ndata: {agnt_id: b}", "unknown field `agnt_id`"),
        ("b.yaml", "metadata: {type: skill, name: a, scope: task}", "only a memory has a scope"),
        ("b.yaml", "metadata: {type: wizard}", "b.yaml: invalid element type: wizard"),
        (
            "b.yaml",
            &MEMORY.replace("roadmap", "other"),
            "b.yaml: this id is also in an earlier file",
        ),
    ];
    for (name, text, saying) in cases {
        refused(
            import_files(&store, &[("a.yaml", MEMORY), (name, text)]).await,
            InvalidInput,
            saying,
        );
    }
    refused(
        import_files(&store, &[("a.txt", "")]).await,
        InvalidInput,
        "holds no Markdown or YAML files",
    );
    let other = store.import_memories_with(
        Import::new(Input::text("services: {}")),
        ImportSettings::default().format(ImportFormat::Yaml),
    );
    refused(other.await, InvalidInput, "an element is a map");
    assert_eq!(store.position().await, 0);
}
