use std::io::Cursor;

use annal::ErrorCode::*;
use annal::{Input, ListPatterns, LoadNote, LoadPatterns, Loaded, UpdatePattern};

use super::*;
use crate::fixture::*;

const MAP: &str = r#"<?xml version="1.0"?>
<CommandMap xmlns="urn:example">
  <Metadata><Author>someone</Author></Metadata>
  <PatternGroup type="files">
    <Pattern id="find" confidence="0.75">
      <Linguistic>
        <Trigger>find * in * &amp; sort by *</Trigger>
        <Variables>
          <Variable name="order" position="3" type="enum">
            <Validation><AllowedValues><Value>name</Value><Value>a|b</Value></AllowedValues></Validation>
          </Variable>
          <Variable name="text" position="1" type="string"/>
          <Variable name="folder" position="2" type="string"/>
        </Variables>
        <Examples><Example><![CDATA[find <é> in src & sort by name]]></Example></Examples>
      </Linguistic>
      <ToolMapping>
        <Tool>search</Tool>
        <Parameters>
          <Parameter name="q" value="${text}"/>
          <Parameter name="in" value="[${folder}]"/>
          <Parameter name="named" value="${order == &apos;name&#39;}"/>
          <Parameter name="top" value="5"/>
          <Parameter name="v" value="1.10" type="string"/>
        </Parameters>
      </ToolMapping>
      <UsageStats>
        <SuccessCount>2</SuccessCount><FailureCount>1</FailureCount>
        <LastUsed>2025-03-01T10:00:00Z</LastUsed><AverageLatency>1200ms</AverageLatency>
      </UsageStats>
    </Pattern>
  </PatternGroup>
</CommandMap>"#;

async fn load(engine: &Engine, bytes: impl Into<Vec<u8>>) -> annal::Result<Loaded> {
    engine.load_patterns(LoadPatterns::new(Input::stream("map", Cursor::new(bytes.into())))).await
}

/// Created, updated, skipped and failed.
async fn counts(engine: &Engine, bytes: impl Into<Vec<u8>>) -> [u64; 4] {
    let loaded = load(engine, bytes).await.unwrap();
    [loaded.created, loaded.updated, loaded.skipped, loaded.failed]
}

fn notes(notes: &[LoadNote]) -> Vec<String> {
    notes.iter().map(|note| format!("{}: {}", note.line, note.message)).collect()
}

#[tokio::test]
async fn xml_gives_slots_templates_and_past_usage() {
    let store = Store::new().await;
    let loaded = load(&store, MAP).await.unwrap();
    assert_eq!((loaded.created, loaded.errors, loaded.warnings), (1, vec![], vec![]));
    check(
        &store,
        &[
            (
                "find X in src & sort by Name",
                r#"search {"q":"X","in":["src"],"named":true,"top":5,"v":"1.10"}"#,
            ),
            (
                "find X in src & sort by a|b",
                r#"search {"q":"X","in":["src"],"named":false,"top":5,"v":"1.10"}"#,
            ),
            ("find X in src & sort by a", "no_pattern find"),
        ],
    )
    .await;
    let find = store.get_pattern("find").await.unwrap();
    assert_eq!(find.trigger, r"find {text} in {folder} & sort by {order:name|a\|b}");
    assert_eq!((find.confidence, find.successes, find.failures), (0.75, 2, 1));
    assert_eq!(
        (find.group.as_deref(), find.last_used),
        (Some("files"), Some(time("2025-03-01T10:00:00Z")))
    );
    let after = store.record_outcome(PatternOutcome::new("find", true).latency_ms(400)).await;
    assert_eq!(after.unwrap().average_latency_ms, Some(1000.0));
}

#[tokio::test]
async fn the_same_map_saved_another_way_is_the_same_map() {
    let store = Store::new().await;
    load(&store, MAP).await.unwrap();
    let utf16 =
        format!("\u{feff}{MAP}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let from_zero = MAP
        .replace("n=\"1\"", "n=\"0\"")
        .replace("n=\"2\"", "n=\"1\"")
        .replace("n=\"3\"", "n=\"2\"");
    let others = [
        format!("\u{feff}{}", MAP.replace('\n', "\r\n")),
        MAP.replace("1200ms", "1.2 s"),
        from_zero,
    ];
    for bytes in others.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(counts(&store, bytes).await, [0, 0, 1, 0]);
    }
    assert_eq!(store.position().await, 1);
}

#[tokio::test]
async fn reloading_a_changed_file_keeps_what_was_learned() {
    let store = Store::new().await;
    load(&store, MAP).await.unwrap();
    let learned = record(&store, "find", false, 4).await;
    store.update_pattern(UpdatePattern::new("find").active(false)).await.unwrap();
    assert_eq!(counts(&store, MAP.replace("find * in", "seek * in")).await, [0, 1, 0, 0]);
    let find = store.get_pattern("find").await.unwrap();
    assert_eq!((find.confidence, find.failures, find.active), (learned, 5, false));
    store.assert_sound().await;
}

#[tokio::test]
async fn json_reports_each_faulty_pattern_by_its_line_and_loads_the_rest() {
    let store = Store::new().await;
    add(&store, [NewPattern::new("go {x}", "a").runtime(true)]).await;
    let file = r#"[
        {"toolName": "a", "nlpPattern": "go {x}", "version": 2, "source": "team"},
        {"toolName": "b", "nlpPattern": "stay", "id": "b", "isActive": false},
        {"toolName": "b", "nlpPattern": "stay", "id": "b", "isActive": false},
        {"toolName": "c", "nlpPattern": "other", "id": "b"},
        {"nlpPattern": "toolless"},
        {"toolName": "d", "nlpPattern": "go {"},
        {"toolName": "e", "nlpPattern": "wait", "isActve": false, "examples": ["wait", "hold"]}
    ]"#;
    let loaded = load(&store, file).await.unwrap();
    assert_eq!([loaded.created, loaded.updated, loaded.skipped, loaded.failed], [2, 1, 1, 3]);
    assert_eq!(
        notes(&loaded.errors),
        [
            "5: the pattern on line 3 has the same id",
            "6: `toolName` is missing",
            "7: the trigger has a `{` that is never closed",
        ]
    );
    assert_eq!(
        notes(&loaded.warnings),
        ["8: the field `isActve` is ignored", "8: the trigger does not match its example \"hold\"",]
    );
    check(&store, &[("go on", r#"a {"x":"on"}"#), ("stay", "no_pattern")]).await;
    let a = store.list_patterns(ListPatterns::default().tool("a")).await.unwrap().patterns;
    assert_eq!((a.len(), a[0].origin.as_str(), a[0].version.as_deref()), (1, "team", Some("2")));
    assert_eq!(
        counts(&store, file.replace("\"version\": 2", "\"version\": 3")).await,
        [0, 1, 3, 3]
    );
}

#[tokio::test]
async fn a_faulty_xml_pattern_fails_with_its_cause() {
    let store = Store::new().await;
    for (from, to, saying) in [
        ("0.75", "0,75", "such as 0.8"),
        ("position=\"3\"", "position=\"4\"", "no `*` at position 4"),
        ("<Tool>search</Tool>", "", "no <Tool>"),
        ("<Variables>", "<Trigger>b</Trigger><Variables>", "second <Trigger> on line 8"),
        ("${text}", "${txt}", "does not capture"),
        ("1200ms", "soon", "such as 1200ms"),
        (">2<", ">-2<", "<SuccessCount>"),
    ] {
        let errors = load(&store, MAP.replace(from, to)).await.unwrap().errors;
        assert_eq!((errors[0].line, errors[0].id.as_deref()), (5, Some("find")));
        assert!(errors[0].message.contains(saying), "{errors:?}");
    }
    assert_eq!(store.position().await, 0);
}

#[tokio::test]
async fn a_malformed_file_writes_nothing() {
    let store = Store::new().await;
    let nested =
        |depth| format!("<CommandMap>{}{}</CommandMap>", "<a>".repeat(depth), "</a>".repeat(depth));
    assert_eq!(counts(&store, nested(99)).await, [0; 4]);
    let good = r#"{"toolName": "a", "nlpPattern": "go"}"#;
    for (text, code, saying) in [
        (
            MAP.replace("</CommandMap>", ""),
            InvalidInput,
            "map, line 2: invalid XML: <CommandMap> is never closed",
        ),
        (MAP.replace("</PatternGroup>", "</Group>"), InvalidInput, "map, line 32: invalid XML"),
        (format!("{MAP}<CommandMap/>"), InvalidInput, "second root"),
        ("<html/>".into(), InvalidInput, "not <CommandMap>"),
        (nested(100), LimitExceeded, "100 levels"),
        (format!("[{good},\n{{\"a\": }}]"), InvalidInput, "map, line 2"),
        (format!("[{good}, {{\"a\": {}", "[".repeat(101)), LimitExceeded, "100 levels"),
        (" \n".into(), InvalidInput, "empty"),
        (
            format!("{good}\n{}", "{}\n".repeat(1001)),
            InvalidInput,
            "line 1002: `nlpPattern` is missing, and 1000 patterns before it",
        ),
        (
            format!("<CommandMap>{}", "<a/>".repeat(2_000_000)),
            LimitExceeded,
            "the elements are over the limit of 2000000",
        ),
    ] {
        refused(load(&store, text).await, code, saying);
    }
    assert_eq!(store.position().await, 0);
}

#[tokio::test]
async fn entities_are_not_expanded_and_what_is_passed_over_is_named() {
    let store = Store::new().await;
    let file = r#"<!DOCTYPE CommandMap [<!ENTITY big "expanded">]>
        <CommandMap><Retired><Pattern id="old"/></Retired>
        <Pattern id="p"><Linguistic><Trigger>say &big; *</Trigger>
        <Variables><Variable name="x" type="path"/></Variables></Linguistic>
        <ToolMapping><Tool>t</Tool><Parameters><Parameter name="v" value="&big;"/></Parameters></ToolMapping>
        </Pattern></CommandMap>"#;
    assert_eq!(
        notes(&load(&store, file).await.unwrap().warnings),
        [
            "2: <Retired> is unknown, so the patterns in it are ignored",
            "3: &big; is left as it is written: entities are not expanded",
            "3: `x` has the unknown type `path`, and takes any text",
        ]
    );
    check(&store, &[("say &big; now", r#"t {"v":"&big;"}"#)]).await;
}

#[tokio::test]
async fn a_long_keyed_load_can_be_repeated() {
    let store = Store::new().await;
    let file: String =
        (0..520).map(|n| format!(r#"{{"tool": "t{n}", "trigger": "go {n}"}}"#)).collect();
    for _ in 0..2 {
        assert_eq!(counts(&store.with_idempotency_key("k"), file.clone()).await, [520, 0, 0, 0]);
    }
    check(&store, &[("go 519", "t519 {}")]).await;
}

#[tokio::test]
async fn each_example_of_the_example_map_reaches_its_own_pattern() {
    let store = Store::new().await;
    let loaded = load(&store, include_str!("../../../examples/data/commands.xml")).await.unwrap();
    assert!(loaded.created >= 20 && loaded.failed == 0 && loaded.warnings.is_empty(), "{loaded:?}");
    for pattern in store.list_patterns(ListPatterns::default()).await.unwrap().patterns {
        assert!(!pattern.examples.is_empty());
        for example in pattern.examples {
            let found = store.match_command(MatchCommand::new(&example)).await.unwrap();
            assert_eq!(found.pattern.as_ref(), Some(&pattern.id), "{example}");
        }
    }
    assert_eq!(
        counts(&store, include_str!("../../../examples/data/commands.json")).await,
        [3, 0, 0, 0]
    );
}
