use serde_json::{Value, json};

use super::{Client, column, shop, tokens};

fn names(tools: &[Value]) -> Vec<String> {
    column(&tools.into(), "name")
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().map(String::as_str).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_default_tools_are_at_most_fourteen_and_under_3000_tokens() {
    let tools = Client::start(&shop(), "").tools();
    let cost = tokens(&json!({ "tools": tools }).to_string());
    println!("{} tools, {cost} tokens", tools.len());
    assert!(tools.len() <= 14 && cost < 3000, "{} tools, {cost} tokens", tools.len());
    insta::assert_snapshot!(tools.iter().map(|tool| format!("{tool}\n")).collect::<String>());
}

#[test]
fn every_schema_is_flat() {
    for tool in Client::start(&shop(), "--tools all").tools() {
        let schema = &tool["inputSchema"];
        assert!(
            ["properties type", "properties required type"].contains(&&*keys(schema)),
            "{tool}"
        );
        assert!(tool["description"].as_str().unwrap().ends_with('.'), "{tool}");
        for (name, field) in schema["properties"].as_object().unwrap() {
            let plain = if field["type"] == "array" { &field["items"] } else { field };
            let plain_types = ["string", "integer", "number", "boolean"];
            assert!(plain_types.iter().any(|it| plain["type"] == *it), "{name}: {field}");
            for keyword in [field, plain].iter().flat_map(|it| it.as_object().unwrap().keys()) {
                assert!(["type", "description", "enum", "items"].contains(&&**keyword), "{field}");
            }
            assert!(plain["enum"].as_array().into_iter().flatten().all(Value::is_string));
            for word in ["erase", "purge", "project", "secret"] {
                assert!(!name.contains(word) && !tool["name"].as_str().unwrap().contains(word));
            }
        }
    }
}

#[test]
fn read_only_keeps_exactly_the_tools_that_say_they_only_read_and_a_dry_build() {
    let home = shop();
    let all = Client::start(&home, "--tools all").tools();
    let hinted = |hint: &str| {
        let tools = all.iter().filter(|tool| tool["annotations"][hint].as_bool().unwrap());
        names(&tools.cloned().collect::<Vec<_>>())
    };
    assert_eq!(
        hinted("destructiveHint").join(" "),
        "update_memory forget review_note update_element remove_element unlink share_memory set_goals compact_session \
         cancel_job save_pattern remove_pattern"
    );

    home.json_in("shop", "memory add 'Orders are in PostgreSQL'");
    let mut reader = Client::start(&home, "--tools all --read-only");
    let offered = reader.tools();
    assert!(offered.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    let mut reading = names(&offered);
    reading.retain(|name| name != "build_context");
    assert_eq!(reading, hinted("readOnlyHint"));

    for name in names(&all).iter().filter(|name| !names(&offered).contains(name)) {
        let response = reader.request("tools/call", json!({"name": name, "arguments": {}}));
        assert_eq!(response["error"]["code"], -32602, "{response}");
    }
    let built = reader.call("build_context", json!({"query": "orders"}));
    assert!(built["receipt"].is_null() && built["context"].as_str().unwrap().contains("Postgre"));
    assert_eq!(reader.refusal("build_context", json!({"scan": true}))["code"], "Forbidden");
    assert_eq!(home.json("stats")["position"], 1);
}

#[test]
fn the_enrichment_tools_keep_their_arguments_and_fields() {
    let home = shop();
    home.json_in("shop", "element add skill --id deploy --name Deploy");
    home.json_in("shop", "memory add Friday --id m --related-to deploy");
    let mut client = Client::start(&home, "");
    let tools = client.tools();
    let arguments = |name: &str| {
        keys(&tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"]["properties"])
    };
    assert_eq!(
        arguments("expand_memory_context"),
        "cursor exclude_link_types exclude_types ignore_errors include_types link_types max_depth \
         max_elements max_tokens memory_id min_strength"
    );
    assert_eq!(
        arguments("find_related_memories"),
        "author cursor element_id exclude_tags from_date include_tags limit sort_by sort_order \
         to_date"
    );

    let expanded = client.call("expand_memory_context", json!({"memory_id": "m"}));
    assert_eq!(
        keys(&expanded),
        "fetch_duration_ms memory related_elements relationship_map tokens_saved total_elements"
    );
    assert_eq!(
        keys(&expanded["memory"]),
        "author content content_hash created_at date_created description id is_active metadata \
         name search_index tags type updated_at version"
    );
    assert_eq!(
        keys(&expanded["related_elements"][0]),
        "author created_at description id is_active name tags type updated_at version"
    );
    let from_cli = home.json_in("shop", "memory expand m");
    for name in ["relationship_map", "tokens_saved", "total_elements"] {
        assert_eq!(expanded[name], from_cli[name]);
    }

    let related = client.call("find_related_memories", json!({"element_id": "deploy"}));
    assert_eq!(
        keys(&related),
        "element_id element_name element_type index_stats memories search_duration total_memories"
    );
    assert_eq!(
        keys(&related["memories"][0]),
        "author created_at description id name tags type updated_at"
    );
    assert_eq!(
        keys(&related["index_stats"]),
        "cache_hits cache_misses cache_size forward_entries reverse_entries"
    );
}
