use annal::ErrorCode::*;
use annal::{ElementType, Engine, ExpandMemory, Import, ImportCounts, Input};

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
    let deep = format!("metadata: {{type: skill}}\ndata: {}{}", "[".repeat(150), "]".repeat(150));
    let cases = [
        ("b.md", "---\ntitle: a\ntags: [b\n---\n", "b.md, line 3: invalid YAML"),
        (
            "b.md",
            "---\ntitle: a\n",
            "b.md, line 1: the front matter that starts here is never closed",
        ),
        ("b.md", "---\ndate: someday\n---\n", "b.md: `created_at`: invalid date"),
        ("b.yaml", "services: {}", "b.yaml: an element is a map"),
        ("b.yaml", "metadata: {type: wizard}", "b.yaml: invalid element type: wizard"),
        (
            "b.yaml",
            &MEMORY.replace("roadmap", "other"),
            "b.yaml: this id is also in an earlier file",
        ),
        ("b.yaml", &deep, "b.yaml, line 2: invalid YAML"),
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
    assert_eq!(store.position().await, 0);
}
