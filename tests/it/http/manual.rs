//! The manual's list of routes, which is made from the OpenAPI document.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Served, items};

const START: &str =
    "<!-- From the OpenAPI document. Running the tests with INSTA_UPDATE=always rewrites it. -->\n";
const END: &str = "<!-- End of the routes. -->\n";

fn row(method: &str, path: &str, operation: &Value) -> String {
    let reach = match operation["x-reach"].as_str().unwrap() {
        reach @ ("store" | "workspace") => format!(" (*{reach}*)"),
        _ => String::new(),
    };
    let in_query = items(&operation["parameters"]).filter(|it| it["in"] == "query");
    let in_query = in_query.map(|it| (it["name"].as_str().unwrap(), it["required"] == true));
    let body = &operation["requestBody"]["content"]["application/json"]["schema"];
    let in_body = body["properties"].as_object().into_iter().flatten();
    let in_body = in_body.map(|(name, _)| (&**name, items(&body["required"]).any(|it| it == name)));
    let mut fields: Vec<_> = in_query.chain(in_body).collect();
    fields.sort_by_key(|&(name, is_required)| (!is_required, name));
    let spell = |&(name, is_required): &(&str, bool)| match is_required {
        true => format!("**`{name}`**"),
        false => format!("`{name}`"),
    };
    let fields = fields.iter().map(spell).collect::<Vec<_>>().join(", ");
    let (method, summary) = (method.to_uppercase(), operation["summary"].as_str().unwrap());
    format!("| `{method} {path}` | {summary}{reach} | {fields} |\n")
}

#[tokio::test]
async fn the_manual_lists_exactly_the_routes_with_their_reach() {
    let document = Served::start("").ok("GET /openapi.json").await;
    let mut rows = BTreeMap::<_, String>::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let tag = operation["tags"][0].as_str().unwrap();
            *rows.entry(tag).or_default() += &row(method, path, operation);
        }
    }
    let table = |(tag, rows): (&&str, &String)| {
        let title = tag[..1].to_uppercase() + &tag[1..];
        format!("\n### {title}\n\n| Route | Does | Fields |\n|---|---|---|\n{rows}")
    };
    let tables = rows.iter().map(table).collect::<String>() + "\n";

    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/http.md");
    let manual = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let (before, rest) = manual.split_once(START).unwrap();
    let (listed, after) = rest.split_once(END).unwrap();
    if listed != tables && std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(path, [before, START, &tables, END, after].concat()).unwrap();
    } else {
        assert_eq!(listed, tables, "docs/http.md is out of date");
    }
}
