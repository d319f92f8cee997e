use std::io::{Cursor, Read};

use annal::ErrorCode::*;
use annal::{
    AppendEntries, DeclaredLink, ElementType, Engine, ExportLog, Import, ImportLog, Input, Json,
    ListElements, NewElement, Options, PackRequest, RemoveElement, Role, Scope, Status,
    UpdateElement,
};

use crate::fixture::*;

const LINES: &str = r#"{"id": "m1", "content": "Café 数据库", "project_id": "p", "tags": ["a"], "created_at": "2020-03-15T14:30:00Z"}
{"id": "m2", "content": "two", "related_to": ["m1"], "created_at": "2020-03-16T00:00:00Z", "room": 7}
"#;

fn everything() -> ListElements {
    ListElements::default().all_projects(true)
}

#[tokio::test]
async fn an_import_keeps_ids_and_dates_and_a_repeat_changes_nothing() {
    let store = Store::new().await;
    assert_eq!(import(&store.in_project("q"), LINES).await, [2, 0, 0]);
    let [two, one] = &store.list_elements(everything()).await.unwrap().elements[..] else {
        panic!()
    };
    assert_eq!(
        (one.project_id.as_deref(), one.created_at),
        (Some("p"), time("2020-03-15T14:30:00Z"))
    );
    assert_eq!((two.project_id.as_deref(), &two.related_to[..]), (Some("q"), &["m1".into()][..]));
    assert_eq!(two.metadata["room"], json("7"));
    assert_eq!(import(&store.in_project("q"), LINES).await, [0, 0, 2]);
    assert_eq!(store.position().await, 2);
    assert_eq!(import(&store.in_project("q"), &LINES.replace("two", "three")).await, [0, 1, 1]);
}

#[tokio::test]
async fn files_as_people_save_them_read_like_clean_ones() {
    let read = async |bytes: Vec<u8>| {
        let store = Store::new().await;
        import_bytes(&store, bytes).await.unwrap();
        store.list_elements(everything()).await.unwrap()
    };
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{LINES}");
    let array = format!("[\n{}]", LINES.trim_end().replace('\n', ",\n").replace(", \"", ",\n  \""));
    let variants = [
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(LINES, u16::to_le_bytes),
        LINES.replace('\n', "\r\n\r\n  ").into(),
        LINES.trim_end().into(),
        format!("{{\"memories\": {array}, \"total\": 2}}").into(),
        array.into(),
        LINES
            .replace("2020-03-15T14:30:00Z", "15 March 2020, 2:30 pm")
            .replace("2020-03-16T00:00:00Z", "2020/03/16")
            .into(),
        LINES.replace("created_at", "createdAt").replace(r#"["a"]"#, r#""a, ""#).into(),
    ];
    let clean = read(LINES.into()).await;
    for variant in variants {
        assert_eq!(read(variant.clone()).await, clean, "{}", String::from_utf8_lossy(&variant));
    }
}

#[tokio::test]
async fn a_bad_line_is_named_and_nothing_is_written() {
    let store = Store::new().await;
    let deep = format!(r#"{{"content": "x", "data": {}"#, "[".repeat(200));
    let huge = format!(r#"{{"content": "{}"}}"#, "x".repeat(9 << 20));
    let cases: [(&[u8], _, _); 16] = [
        (br#"{"content": "x""#, InvalidInput, "invalid JSON"),
        (b"plain words", InvalidInput, "expected a memory"),
        (br#"{"text": "x"}"#, InvalidInput, "`content` is required"),
        (b"{\"content\": \"caf\xe9\"}", InvalidInput, "neither UTF-8"),
        (
            br#"{"content": "x", "confidence": "high"}"#,
            InvalidInput,
            "`confidence` must be a number",
        ),
        (br#"{"content": "x", "scope": "world"}"#, InvalidInput, "invalid scope"),
        (
            br#"{"content": "x", "scope": "global", "project_id": "p"}"#,
            InvalidInput,
            "global memory",
        ),
        (br#"{"content": "x", "projct_id": "p"}"#, InvalidInput, "unknown field `projct_id`"),
        (br#"{"content": "x", "created_at": "01/02/2024"}"#, InvalidInput, "ambiguous date"),
        (br#"{"content": "x", "id": "m2"}"#, InvalidInput, "this id is also on line 2"),
        (br#"[{"content": "x"}"#, InvalidInput, "the array that starts here is never closed"),
        (br#"{"content": "x", "scop": "global"}"#, InvalidInput, "unknown field `scop`"),
        (br#"{"content": "x", "content": "y"}"#, InvalidInput, "`content` is given twice"),
        (br#"{"content": "x", "project": "p", "project_id": "q"}"#, InvalidInput, "disagree"),
        (deep.as_bytes(), LimitExceeded, "nesting is over the limit of 100"),
        (huge.as_bytes(), LimitExceeded, "a memory is over the limit of 1 MiB"),
    ];
    for (line, code, saying) in cases {
        let file = [LINES.as_bytes(), b"\n", line, b"\n{\"content\": \"last\"}\n"].concat();
        let error = import_bytes(&store, file).await.unwrap_err();
        let message = error.to_string();
        assert!(
            error.code() == code
                && message.starts_with("file, line 4: ")
                && message.contains(saying),
            "{message}"
        );
    }
    assert_eq!(store.position().await, 0);
}

#[tokio::test]
async fn a_repeat_completes_an_interrupted_import() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    let lines: Vec<_> = (0..4200).map(|n| format!("{{\"content\": \"fact {n}\"}}\n")).collect();
    assert_eq!(import(&store, &lines[..50].concat()).await, [50, 0, 0]);
    assert_eq!(import(&store, &lines.concat()).await, [4150, 0, 50]);
    assert_eq!(store.stats().await.unwrap().commits, 3);
}

#[tokio::test]
async fn a_repeat_brings_back_nothing_that_was_superseded_or_forgotten() {
    let store = Store::new().await;
    let moves = ["a", "a", "b", "a", "c", "a"]
        .map(|city| format!(r#"{{"content": "{city}", "key": "city"}}"#));
    let file = moves.join("\n") + r#"{"content": "x"} {"id": "y", "content": "y"}"#;
    assert_eq!(import(&store, &file).await, [7, 0, 1]);
    let current = store.list_elements(everything()).await.unwrap().elements;
    assert_eq!(current.iter().map(|memory| &*memory.content).collect::<Vec<_>>(), ["y", "x", "a"]);
    for memory in current {
        store.remove_element(RemoveElement::new(memory.id)).await.unwrap();
    }
    assert_eq!(import(&store, &file).await, [0, 0, 8]);
}

#[tokio::test]
async fn an_old_export_does_not_undo_newer_facts() {
    let store = Store::new().await;
    add_all(&store, [memory("now").key("city"), memory("edited")]).await;
    let old = r#"{"id": "then", "content": "then", "key": "city", "created_at": "2020-01-01"}
        {"id": "edited", "content": "before the edit", "updated_at": "2020-01-01"}"#;
    assert_eq!(import(&store, old).await, [1, 0, 1]);
    assert_eq!(store.get_element("then").await.unwrap().status, Status::Superseded);
    assert_eq!(packed(&store, PackRequest::default()).await, ["edited", "now"]);
    store.assert_sound().await;
}

#[tokio::test]
async fn what_annal_prints_imports_as_the_same_elements() {
    let store = Store::new().await;
    let rich = memory("rich")
        .name("Rich")
        .details("more")
        .related_to("a,b")
        .related_to("c")
        .project_id("p");
    let rich = rich
        .scope(Scope::Task)
        .task_id("t")
        .confidence(0.7)
        .expires_at(time("2030-01-01T00:00:00.123456789Z"));
    let skill = NewElement::new(ElementType::Skill, "Deploy")
        .data(json(r#"{"b":1,"a":2}"#))
        .is_active(false);
    add_all(
        &store,
        [
            rich,
            skill.links([DeclaredLink::new("uses", "x")]),
            NewElement::memory("plain").kind("skill"),
        ],
    )
    .await;
    let page = store.list_elements(everything()).await.unwrap();
    let printed = Json::encode(&page).unwrap();
    assert_eq!(import(&store, printed.as_str()).await, [0, 0, 3]);
    let other = Store::new().await;
    assert_eq!(import(&other.in_project("elsewhere"), printed.as_str()).await, [3, 0, 0]);
    assert_eq!(other.list_elements(everything()).await.unwrap(), page);

    let audience = annal::Audience::default().task("t");
    let pack = store
        .in_project("p")
        .pack_memories(PackRequest::default().audience(audience))
        .await
        .unwrap();
    assert_eq!(import(&store, Json::encode(&pack).unwrap().as_str()).await, [0, 0, 2]);
}

#[tokio::test]
async fn a_pack_s_items_belong_to_its_project_unless_they_say_otherwise() {
    let store = Store::new().await;
    let pack = r#"{"schema_version": "1.0.0", "memories": [
        {"id": "a", "scope": "project", "type": "skill", "content": {"summary": "s", "details": "d"}, "confidence": 0.85},
        {"id": "b", "scope": "global", "type": "user_preference", "content": {"summary": "s"}},
        {"id": "c", "scope": "repo", "content": {"summary": "s"}, "project_id": null}
    ], "project_id": "p"}"#;
    assert_eq!(import(&store.in_project("q"), pack).await, [3, 0, 0]);
    let a = store.in_project("p").get_element("a").await.unwrap();
    assert_eq!(
        (a.kind.as_deref(), &*a.content, a.details.as_deref()),
        (Some("skill"), "s", Some("d"))
    );
    assert_eq!(packed(&store.in_project("q"), PackRequest::default()).await, ["c", "b"]);
}

#[tokio::test]
async fn the_reference_server_s_relations_become_declared_links() {
    let store = Store::new().await;
    let file = r#"{"type":"entity","name":"Web shop","entityType":"service","observations":["Runs on Rust","Has a cart"]}
{"type":"entity","name":"Orders","entityType":"database","observations":[]}
{"type":"relation","from":"Web shop","to":"Orders","relationType":"writes_to"}
{"type":"relation","from":"Backup","to":"Orders","relationType":"reads"}"#;
    assert_eq!(import(&store, file).await, [3, 0, 0]);
    let shop = store.get_element("Web shop").await.unwrap();
    assert_eq!(
        (&*shop.content, shop.kind.as_deref()),
        ("Runs on Rust\nHas a cart", Some("service"))
    );
    assert_eq!(shop.links, [DeclaredLink::new("writes_to", "Orders")]);
    assert_eq!(
        store.get_element("Backup").await.unwrap().links,
        [DeclaredLink::new("reads", "Orders")]
    );
    assert_eq!(import(&store, file).await, [0, 0, 3]);

    assert_eq!(
        import(
            &store,
            r#"{"type":"relation","from":"Web shop","to":"Backup","relationType":"needs"}"#
        )
        .await,
        [0, 1, 0]
    );
    let after = store.get_element("Web shop").await.unwrap();
    assert_eq!((after.content, after.links.len()), (shop.content, 2));
}

#[tokio::test]
async fn a_repeat_undoes_no_correction_and_a_changed_line_does_apply() {
    let store = Store::new().await;
    let file = r#"{"id": "a", "content": "old", "created_at": "2024-01-01"} {"id": "b", "content": "b"} {"content": "MySQL", "key": "db"}"#;
    import(&store, file).await;
    let keyed = listed(&store, ListElements::default().key("db")).await.remove(0);
    for id in ["a", "b", &keyed] {
        store.update_element(UpdateElement::new(id).content("corrected")).await.unwrap();
    }
    store.remove_element(RemoveElement::new("b")).await.unwrap();
    assert_eq!(import(&store, file).await, [0, 0, 3]);
    assert_eq!(import(&store, &file.replace("old", "new")).await, [0, 1, 2]);
    assert_eq!(import(&store, file).await, [0, 1, 2]);
    assert_eq!(store.get_element("a").await.unwrap().content, "old");
    store.assert_sound().await;
}

#[tokio::test]
async fn under_a_key_the_fact_that_was_stated_last_wins_in_any_order() {
    let line = |fields: &str, content: &str, year: u32| {
        format!(r#"{{{fields}"content": "{content}", "key": "k", "created_at": "{year}-01-01"}}"#)
    };
    let (a, b) = (r#""id": "a", "#, r#""id": "b", "#);
    let cases = [
        (vec![line("", "A", 2020) + &line("", "B", 2022), line("", "A", 2024)], "A"),
        (vec![line("", "A", 2020) + &line("", "A", 2024) + &line("", "B", 2022)], "A"),
        (
            vec![
                line(a, "A", 2020) + &line(b, "B", 2024),
                line(r#""id": "a", "tags": "t", "#, "A", 2020),
            ],
            "B",
        ),
        (
            vec![
                line(a, "A", 2020),
                line(r#""id": "a", "tags": "t", "#, "A", 2020),
                line(b, "B", 2025),
            ],
            "B",
        ),
    ];
    for (files, current) in cases {
        let store = Store::new().await;
        for file in &files {
            import(&store, file).await;
            assert_eq!(import(&store, file).await[..2], [0, 0], "{file}");
        }
        let page = store.list_elements(everything()).await.unwrap();
        assert_eq!(
            page.elements.iter().map(|memory| &*memory.content).collect::<Vec<_>>(),
            [current],
            "{files:?}"
        );
    }
}

#[tokio::test]
async fn json_with_a_common_slip_is_refused_with_its_line_and_its_cure() {
    let store = Store::new().await;
    let listed = "{\"memories\": [\n{\"content\": \"a\"},\n{\"content\": \"b\"}\n],\n";
    for (text, saying, hint) in [
        (r#"{"content": "x",}"#, "line 1: invalid JSON", "remove the comma"),
        (r#"{"content": "x", "tags": ["a", ]}"#, "line 1: invalid JSON", "remove the comma"),
        ("{\"content\": \"x\",\n\"confidence\": NaN}", "on line 2", "no NaN"),
        (r#"{"content": "x", "confidence": -Infinity}"#, "line 1", "no NaN or Infinity"),
        (r#"{"content": "x", "is_active": True}"#, "line 1", "null, true and false"),
        ("{'content': 'x'}", "line 1", "double quotes"),
        ("{“content”: “x”}", "line 1", "curly quotes"),
        ("{\"content\":\u{a0}\"x\"}", "line 1", "no-break space"),
        (r#"{"content": "C:\Users"}"#, "invalid escape", "backslash twice"),
        (
            "\n// mine\n{}",
            "line 2: expected a memory as a JSON object, but found `// mine`",
            "no comments",
        ),
        ("```json\n{}\n```", "line 1", "remove the ```"),
        ("one,two\r\n1,x", "found `one,two`", "one a line or in an array"),
        (&format!("{listed}\"total\": NaN}}"), "on line 5", "no NaN"),
        (&format!("{{\n\"total\": NaN, {}\"more\": 1}}", &listed[1..]), "on line 2", "no NaN"),
    ] {
        let error = import_bytes(&store, text).await.unwrap_err();
        assert!(
            error.to_string().contains(saying) && error.hint().contains(hint),
            "{text}: {error:?}"
        );
    }
    assert_eq!(store.position().await, 0);
}

/// `start` and then `filler` without end. Reading over `most` bytes of it is an I/O error.
fn endless(start: &str, filler: &'static str, most: usize) -> Input {
    struct Tripwire;
    impl Read for Tripwire {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::Error::other("too much was read"))
        }
    }
    let text = format!("{start}{}", filler.repeat(most / filler.len()));
    Input::stream("file", Cursor::new(text).chain(Tripwire))
}

#[tokio::test]
async fn a_flood_of_small_values_is_refused_before_they_are_all_read() {
    let store = Store::new().await;
    let tags = endless(r#"{"content": "x", "tags": ["#, "1,", 2 << 20);
    refused(store.import_memories(Import::new(tags)).await, LimitExceeded, "limit of 1 MiB");

    let relation =
        |to| format!("{{\"from\": \"a\", \"to\": \"n{to}\", \"relationType\": \"r\"}}\n");
    let relations = endless(&(0..1001).map(relation).collect::<String>(), "\n", 1 << 20);
    let saying = "line 1001: the relations from one entity are over the limit of 1000";
    refused(store.import_memories(Import::new(relations)).await, LimitExceeded, saying);

    let goals = format!(r#"{{"messages": [], "goals": [{}"a"]}}"#, r#""a","#.repeat(1000));
    let saying = "the goals are over the limit of 1000";
    refused(store.import_session("s", Input::text(goals)).await, LimitExceeded, saying);
    assert_eq!(store.position().await, 0);
}

#[tokio::test]
async fn yaml_past_a_limit_names_the_limit() {
    let store = Store::new().await;
    let level = |n| format!("  a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
    let wide = format!("  a: &a {}\n  b: [{}*a]", "x".repeat(600_000), "*a,".repeat(90));
    let dir = tempfile::tempdir().unwrap();
    let read = async |data: &str| {
        let file = dir.path().join("a.yaml");
        std::fs::write(&file, format!("metadata: {{type: memory, name: n}}\ndata:\n{data}"))
            .unwrap();
        store.import_memories(Import::new(Input::path(file))).await
    };
    for (data, saying) in [
        (format!("  a0: &a0 [x]\n{}", (1..10).map(level).collect::<String>()), "of 250000 values"),
        (format!("  a: {}{}", "[".repeat(150), "]".repeat(150)), "a.yaml, line 3: nesting is over"),
        (wide, "with its aliases written out, the YAML is over the limit of 4 MiB"),
        (format!("  a: {}", "[".repeat(1000)), "nesting is over the limit of 100 levels"),
        (format!("  a:\n    {}x", "- ".repeat(200)), "nesting is over the limit of 100 levels"),
    ] {
        refused(read(&data).await, LimitExceeded, saying);
    }
    let pasted = read("  content:\u{a0}x\n  kind: y").await.unwrap_err();
    assert!(pasted.hint().contains("no-break space"), "{pasted:?}");
}

#[tokio::test]
async fn a_long_line_of_a_log_is_read_only_while_it_can_be_a_record() {
    let (store, dir) = (Store::new().await, tempfile::tempdir().unwrap());
    let entry = AppendEntries::new("s").text(Role::User, &"word ".repeat(500_000));
    store.append_entries(entry).await.unwrap();
    let file = dir.path().join("log");
    let exported = store.export_log(ExportLog::path(&file)).await.unwrap();
    let log = std::fs::read_to_string(&file).unwrap();
    assert!(log.lines().any(|line| line.len() > 2 << 20));
    let read = async |input| {
        let folder = tempfile::tempdir().unwrap();
        let engine =
            Engine::open_with(folder.path().join("new"), Options::default()).await.unwrap();
        engine.import_log(ImportLog::new(input)).await
    };
    assert_eq!(read(Input::path(&file)).await.unwrap().hash, exported.hash);

    let opening = log.split_inclusive('\n').next().unwrap();
    for (start, filler, saying) in [
        ("", "x", "line 2: expected value"),
        (r#"{"position": 1, "by": ""#, "x", "line 2: the line has no events in its first 1 MiB"),
        (r#"{"events": [{"kind": ""#, "\0", "line 2: control character"),
    ] {
        refused(
            read(endless(&format!("{opening}{start}"), filler, 2 << 20)).await,
            InvalidInput,
            saying,
        );
    }
}

#[test]
fn a_text_can_be_read_without_a_limit() {
    assert_eq!(Input::text("all").read_to_string(usize::MAX).unwrap(), "all");
}
