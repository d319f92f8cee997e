//! `Client::outcome` checks each reply's size. These check that the cursors lose nothing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Client, column, import, shop};

fn ids(pages: &[Value], list: &str, name: &str) -> Vec<String> {
    pages.iter().filter_map(|page| page.get(list)).flat_map(|list| column(list, name)).collect()
}

fn joined(pages: &[Value], pointer: &str) -> String {
    pages.iter().filter_map(|page| page.pointer(pointer)?.as_str()).collect()
}

#[track_caller]
fn assert_each_once(ids: &[String], count: usize) {
    assert_eq!((ids.len(), ids.iter().collect::<BTreeSet<_>>().len()), (count, count));
}

#[test]
fn an_element_with_10000_links_comes_in_bounded_replies() {
    let home = shop();
    let spoke =
        |n| json!({"id": format!("m{n}"), "content": format!("spoke {n}"), "related_to": ["hub"]});
    import(
        &home,
        [json!({"id": "hub", "content": "hub"})].into_iter().chain((0..10_000).map(spoke)),
    );
    let mut client = Client::start(&home, "");

    let pages = client.pages("get_element", json!({"id": "hub"}));
    assert_each_once(&ids(&pages, "links_in", "from"), 10_000);
    assert!(pages.iter().all(|page| page["id"] == "hub"));
    let pages =
        client.pages("find_related_memories", json!({"element_id": "hub", "limit": 10_000}));
    assert_each_once(&ids(&pages, "memories", "id"), 10_000);

    let usual = client.call("find_related_memories", json!({"element_id": "hub"}));
    assert_eq!(
        (column(&usual["memories"], "id").len(), &usual["total_memories"]),
        (50, &json!(10_000))
    );
}

#[test]
fn each_page_of_an_expansion_has_the_map_of_its_elements() {
    let home = shop();
    let names: Vec<_> = (0..300).map(|n| format!("m{n}")).collect();
    let spokes = names.iter().map(|id| json!({"id": id, "content": id}));
    import(&home, spokes.chain([json!({"id": "hub", "content": "hub", "related_to": names})]));
    let mut client = Client::start(&home, "");
    for size in [json!(null), json!(u64::MAX)] {
        let pages = client
            .pages("expand_memory_context", json!({"memory_id": "hub", "max_elements": size}));
        assert_eq!(ids(&pages, "related_elements", "id"), names);
        for page in &pages {
            let map = page["relationship_map"].as_object().unwrap();
            let own: BTreeSet<_> = column(&page["related_elements"], "id").into_iter().collect();
            assert!(map.keys().eq(&own) && page["total_elements"] == own.len());
        }
        assert!(size.is_number() || pages.len() == 15);
    }
}

#[test]
fn a_long_text_is_cut_between_characters_and_joins_up_again() {
    let home = shop();
    let mut client = Client::start(&home, "--tools all");
    let text: String = (0..3000).map(|n| format!("backup {n} 部署前先备份🧑‍🚀\"\\\u{1}\n")).collect();
    client.call("remember", json!({"id": "long", "content": text}));
    client.call("write_note", json!({"path": "src", "content": text}));
    client.call("append_entry", json!({"session": "s", "role": "user", "text": text}));
    for (tool, arguments, pointer) in [
        ("get_element", json!({"id": "long"}), "/content"),
        ("expand_memory_context", json!({"memory_id": "long"}), "/memory/content"),
        ("get_history", json!({"id": "long"}), "/revisions/0/element/content"),
        ("read_notes", json!({"path": "src"}), "/notes/0/content"),
        ("restore_entries", json!({"session": "s", "handle": "0"}), "/entries/0/message/content"),
    ] {
        let pages = client.pages(tool, arguments);
        assert!(pages.len() > 5 && joined(&pages, pointer) == text, "{tool}");
    }
    let found = client.call("search_memories", json!({"query": "backup"}));
    assert_eq!(found["memories"][0]["truncated"], true);
    assert_eq!(client.refusal("get_element", json!({ "id": text }))["code"], "NotFound");
}

#[test]
fn a_large_context_is_built_once_however_many_parts_it_has() {
    let home = shop();
    import(
        &home,
        (0..600).map(|n| json!({"content": format!("fact {n}: {}", "so it is ".repeat(10))})),
    );
    let mut client = Client::start(&home, "");
    let pages = client.pages("build_context", json!({"budget": 50_000}));
    assert!(pages.len() > 2 && home.json("stats")["receipts"] == 1);
    let shown = home.run(&format!("--project shop context show {}", pages[0]["receipt"]));
    assert_eq!(joined(&pages, "/context"), String::from_utf8(shown.stdout).unwrap());
    assert_each_once(&ids(&pages, "included", "id"), 600);

    let dry = Client::start(&home, "--read-only").pages("build_context", json!({"budget": 50_000}));
    assert_eq!(joined(&dry, "/context"), joined(&pages, "/context"));
}

#[test]
fn lists_go_on_where_they_stopped() {
    let home = shop();
    import(&home, (0..230).map(|n| json!({"content": format!("fact {n} {}", "é ".repeat(n))})));
    let mut client = Client::start(&home, "--tools all");
    let found = client.pages("search_memories", json!({"query": "fact", "limit": 1000}));
    assert_each_once(&ids(&found, "memories", "id"), 230);
    assert_each_once(&ids(&client.pages("list_elements", json!({})), "elements", "id"), 230);

    for n in 0..3 {
        let name = format!("n{n}");
        home.write(&format!("shop/{name}.md"), &name);
        client.call("generate_notes", json!({"path": format!("{name}.md"), "background": true}));
        client.call("write_note", json!({"path": "src", "content": name}));
        client.call("set_goals", json!({"session": name, "goals": ["win"]}));
        client.call("save_pattern", json!({"trigger": name, "tool": "t"}));
    }
    for (tool, list) in
        [("list_jobs", "jobs"), ("list_sessions", "sessions"), ("list_patterns", "patterns")]
    {
        assert_each_once(&ids(&client.pages(tool, json!({"limit": 2})), list, "id"), 3);
    }
    let notes = client.pages("read_notes", json!({"path": "src", "limit": 2}));
    assert_eq!(ids(&notes, "notes", "content"), ["n2", "n1", "n0"]);
}

#[test]
fn odd_shapes_are_bounded_too() {
    let home = shop();
    let noise = |n: usize| (n..n + 150).map(|n| char::from_u32(0x3400 + n as u32).unwrap());
    let tags: Vec<String> = (0..60).map(|n| noise(n).collect()).collect();
    let wide: Value = (0..4000).map(|n| (format!("key{n}"), json!(n))).collect();
    let deep = (0..90).fold(json!(tags), |inner, _| json!({ "in": inner }));
    let long_key = json!({ tags.concat(): 1 });
    import(
        &home,
        [("wide", &wide), ("deep", &deep), ("key", &long_key)]
            .map(|(id, data)| json!({"id": id, "content": id, "tags": tags, "data": data})),
    );
    let mut client = Client::start(&home, "");

    let pages = client.pages("get_element", json!({"id": "wide"}));
    let all = |name| pages.iter().filter_map(move |page| page.get(name));
    assert_eq!(all("data").flat_map(|it| it.as_object().unwrap().clone()).collect::<Value>(), wide);
    assert_eq!(
        all("tags").flat_map(|it| it.as_array().unwrap().clone()).collect::<Value>(),
        json!(tags)
    );
    for (id, pointer, data) in [("deep", "/in/in/in", deep), ("key", "", long_key)] {
        let text =
            joined(&client.pages("get_element", json!({ "id": id })), &format!("/data{pointer}"));
        assert_eq!(Some(&text.parse().unwrap()), data.pointer(pointer));
    }
}
