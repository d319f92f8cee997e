use annal::ErrorCode::*;
use annal::{DeclaredLink, ImportFormat};

use super::*;
use crate::fixture::*;

#[tokio::test]
async fn front_matter_that_is_not_ours_is_text_or_metadata() {
    let cases = [
        ("confidence: HIGH", "confidence", r#""HIGH""#),
        ("confidence: 85", "confidence", "85"),
        ("type: ['[[Soup]]']", "type", r#"["[[Soup]]"]"#),
        ("date: someday", "date", r#""someday""#),
        ("Tags: b", "Tags", r#""b""#),
        ("id: [a]", "id", r#"["a"]"#),
        ("related: {a: b}", "related", r#"{"a":"b"}"#),
    ];
    for (matter, name, value) in cases {
        let store = Store::new().await;
        files(&store, "", &[("n.md", &format!("---\ntags: a\n{matter}\n---\nBody"))])
            .await
            .unwrap();
        let note = store.get_element("n").await.unwrap();
        assert_eq!((&*note.content, &note.metadata[name]), ("Body", &json(value)));
        assert_eq!(note.tags, ["a"]);
    }
    for text in ["---\ntitle: a: b\n---\nBody", "---\ndate: {{date}}\n---\nBody", "---\ntitle: a"] {
        let store = Store::new().await;
        assert_eq!(files(&store, "", &[("n.md", text)]).await.unwrap().warnings.len(), 1);
        assert_eq!(contents(&store).await, [text]);
    }
}

#[tokio::test]
async fn a_field_that_limits_who_is_served_is_never_guessed_at() {
    let store = Store::new().await;
    for (matter, saying) in [
        ("user_id: ada\ntitle: a: b\n---", "n.md, line 3: invalid YAML"),
        ("user_id: ada", "n.md, line 1: the front matter that starts here is never closed"),
        ("scope: team\n---", "invalid scope"),
        ("expires: soon\n---", "invalid date"),
        ("usr_id: ada\n---", "unknown field `usr_id`"),
    ] {
        refused(
            files(&store, "", &[("n.md", &format!("---\n{matter}\nBody"))]).await,
            InvalidInput,
            saying,
        );
    }
}

#[tokio::test]
async fn basic_memory_keeps_its_links_types_and_permalinks() {
    let store = Store::new().await;
    let login = "---\npermalink: design/login\n---\n- requires [[design/tokens]] (for now)\n\
        - pairs well with [[Tokens]]\n- [idea] Ask [[Ops]]\n";
    let notes = [
        ("Login.md", login),
        ("Tokens.md", "---\npermalink: design/tokens\n---\n"),
        ("Plain.md", "- See [[Login]]\n- part_of [[Tokens]]"),
    ];
    files(&store, "", &notes).await.unwrap();
    let (login, plain) =
        (store.get_element("Login").await.unwrap(), store.get_element("Plain").await.unwrap());
    assert_eq!(
        login.links,
        ["requires", "pairs well with"].map(|it| DeclaredLink::new(it, "Tokens"))
    );
    assert_eq!(plain.links, [DeclaredLink::new("part_of", "Tokens")]);
    assert_eq!([login.related_to, plain.related_to], [["Ops"], ["Login"]]);
}

#[tokio::test]
async fn rules_keep_their_globs_and_instructions_are_cut_into_sections() {
    let store = Store::new().await;
    let rule = "---\ndescription: Style: ours\nglobs: **/*.ts,*.tsx\nalwaysApply: false\n---\nReturn early.";
    let agents = "# Shop\n## Build\nmake\n```\n# no heading\n```\n## Test\nall\n### Slow\nsome\n## Test\nmore";
    files(&store, "", &[("style.mdc", rule), ("AGENTS.md", agents)]).await.unwrap();
    let rule = store.get_element("style").await.unwrap();
    assert_eq!(
        [rule.content, rule.description, rule.kind.unwrap()],
        ["Return early.", "Style: ours", "rule"]
    );
    assert_eq!(rule.metadata["globs"], json(r#""**/*.ts,*.tsx""#));
    let mut sections = Vec::new();
    for id in ["AGENTS", "AGENTS/test", "AGENTS/test.2"] {
        sections.push(store.get_element(id).await.unwrap().content);
    }
    assert_eq!(sections.join("\n"), agents);
}

#[tokio::test]
async fn an_entity_on_several_lines_is_merged() {
    let store = Store::new().await;
    let file = r#"{"name": "Plotter", "entityType": "tool", "observations": ["Draws"]}
{"name": "Plotter", "entityType": "library", "observations": ["Draws", "Is mirrored"]}"#;
    assert_eq!(counts(&memories(&store, file).await), [2, 1, 1, 0]);
    let plotter = store.get_element("Plotter").await.unwrap();
    assert_eq!((&*plotter.content, plotter.tags), ("Draws\nIs mirrored", vec!["library".into()]));
    assert_eq!(counts(&memories(&store, file).await), [2, 0, 2, 0]);

    let shop = store.in_project("blog");
    let line =
        |user| format!(r#"{{"name": "Me", "observations": ["{user}"], "user_id": "{user}"}}"#);
    memories(&shop, &(line("ada") + &line("bo"))).await;
    assert_eq!(shop.for_user("bo").get_element("Me").await.unwrap().content, "bo");
}

#[tokio::test]
async fn mem0_s_memories_keep_their_users_and_dates() {
    let item = |user| {
        format!(
            r#"{{"id": "{user}1", "memory": "{user} swims", "user_id": "{user}", "agent_id": null, "run_id": "r",
            "categories": ["sport"], "metadata": null, "created_at": "2025-03-01T08:00:00-07:00"}}"#
        )
    };
    let store = Store::new().await;
    let store = store.in_project("shop");
    let report =
        memories(&store, &format!(r#"{{"results": [{}, {}]}}"#, item("ada"), item("bo"))).await;
    assert_eq!((counts(&report), report.formats), ([2, 2, 0, 0], vec![ImportFormat::Mem0]));
    assert_eq!(contents(&store.for_user("bo")).await, ["bo swims"]);
    let ada = store.for_user("ada").get_element("ada1").await.unwrap();
    assert_eq!((ada.created_at, &*ada.tags[0]), (time("2025-03-01T15:00:00Z"), "sport"));
    assert_eq!(ada.metadata["run_id"], json(r#""r""#));

    // One user alone is an end user only in a project that has such.
    assert!(memories(&store, &item("cy")).await.warnings.is_empty());
    refused(store.get_element("cy1").await, NotFound, "cy1");
    let personal = Store::new().await;
    assert!(memories(&personal, &item("cy")).await.warnings[0].contains("taken to be you"));
    assert_eq!(
        personal.get_element("cy1").await.unwrap().metadata["mem0_user_id"],
        json(r#""cy""#)
    );
    let second = memories_with(&personal, &item("di"), Default::default()).await;
    refused(second, InvalidInput, "imported as everyone's");
}

#[tokio::test]
async fn mem0_s_markdown_has_a_memory_for_each_block() {
    let block = |id, confidence, text| {
        format!(
            "---\nid: {id}\ncreated_at: 2026-03-01\ntype: decision\nconfidence: {confidence}\nbranch: \ncategories: a, b\n---\n{text}\n\n"
        )
    };
    let file = block("m1", "0.9", "Above\n---\nbelow")
        + &block("m2", "high", "Tabs")
        + &block("m3", "", "Rust");
    for (path, text) in
        [("export.md", &file), ("", &file.replace('\n', "\r\n")), ("", &file.replace('\n', "\r"))]
    {
        let store = Store::new().await;
        files(&store, path, &[("export.md", text)]).await.unwrap();
        assert_eq!(contents(&store).await, ["Above\n---\nbelow", "Rust", "Tabs"]);
        let first = store.get_element("m1").await.unwrap();
        assert_eq!((first.confidence, first.kind.as_deref()), (Some(0.9), Some("decision")));
        assert_eq!(first.tags, ["a", "b"]);
    }
}

#[tokio::test]
async fn letta_s_blocks_are_memories_of_their_agent() {
    let store = Store::new().await;
    let file = r#"{"agents": [{"name": "helper", "block_ids": ["b0", "b1"], "messages": []}], "blocks": [
        {"id": "b0", "label": "human", "value": "Keeps bees", "limit": 50}, {"id": "b1", "label": "x", "value": ""}]}"#;
    assert_eq!(counts(&memories(&store, file).await), [2, 1, 0, 1]);
    assert_eq!(store.get_element("helper/human").await.unwrap().metadata["limit"], json("50"));
    let quoted = serde_json::to_string(file).unwrap();
    assert_eq!(counts(&memories(&store, &quoted).await), [2, 0, 1, 1]);
}

#[tokio::test]
async fn tables_as_spreadsheets_save_them_read_alike() {
    let tables = [
        ("t.csv", "id,Content,confidence,Mood\n1,\"Kites, mostly\",0.5,calm\n2,\"Two\nlines\",,\n"),
        (
            "t.csv",
            "\u{feff}sep=;\r\nMy facts;;;\r\n\r\nid;text;confidence;Mood\r\n1;Kites, mostly;0,5;calm\r\n;;;\r\n2;\"Two\r\nlines\";;\r\n",
        ),
        ("t.tsv", "id\tmemory\tconfidence\tMood\n1\tKites, mostly\t0.5\tcalm\n2\t\"Two\nlines\"\n"),
        ("t.txt", "id;content;confidence;Mood\n1;Kites, mostly;0.5;calm\n2;\"Two\nlines\"\n"),
    ];
    for (name, text) in tables {
        let store = Store::new().await;
        files(&store, name, &[(name, text)]).await.unwrap();
        assert_eq!(contents(&store).await, ["Kites, mostly", "Two\nlines"], "{text}");
        let first = store.get_element("1").await.unwrap();
        assert_eq!((first.confidence, &first.metadata["Mood"]), (Some(0.5), &json(r#""calm""#)));
    }
    for text in
        ["hobby,kites\nname,Sam", "hobby;kites\nname;Sam", "Key,Value\nhobby,kites\nname,Sam"]
    {
        let store = Store::new().await;
        files(&store, "t.csv", &[("t.csv", text)]).await.unwrap();
        assert_eq!(contents(&store).await, ["hobby: kites", "name: Sam"]);
    }
    for (text, saying) in [
        ("```csv\na,b\n```", "expected a table"),
        ("a,b,c\n1,2,3", "line 1: no header says which column"),
        ("id,content\n\n1,one,two", "line 3: this row has more cells"),
        ("id,content\n1,\"one\n2,two", "line 2: a quote in this row is never closed"),
        ("content,user_id\none,", "`user_id` is empty"),
        ("content,user_id\none", "`user_id` is empty"),
        ("user_id,likes\nada,tea", "line 1: no header says which column"),
    ] {
        refused(
            files(&*Store::new().await, "t.csv", &[("t.csv", text)]).await,
            InvalidInput,
            saying,
        );
    }
}
