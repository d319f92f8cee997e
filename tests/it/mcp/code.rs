//! Code and notes, as a coding agent gets them.

use super::*;

#[test]
fn the_first_call_of_a_read_only_server_finds_code_and_the_next_sees_an_edit() {
    let home = shop();
    let mut client = Client::start(&home, "--read-only");
    let built = client.call("build_context", json!({"query": "refund"}));
    assert_eq!(built["context"], "## Code\n- src/lib.rs:1-1\n  1: pub fn refund() {}\n");
    home.write("shop/src/new.rs", "fn ship_parcel() {}");
    let found = client.call("search_code", json!({"query": "parcel"}));
    assert_eq!(column(&found["results"], "text"), ["fn ship_parcel() {}"]);
    let empty = client.call("build_context", json!({"query": "zebra", "paths": ["gone.rs"]}));
    assert!(empty["warnings"].to_string().contains("nothing in scope matches"), "{empty}");
}

#[test]
fn no_reply_is_over_the_limit_in_characters_and_the_default_context_fits_one() {
    let home = shop();
    for file in 0..30 {
        let function = |n| {
            format!(
                "fn settle_{n}(invoice: Invoice) {{\n        ledger.post(\"{file}\", invoice.total());\n}}\n"
            )
        };
        home.write(&format!("shop/src/m{file}.rs"), (0..20).map(function).collect::<String>());
    }
    let mut client = Client::start(&home, "--max-chars 11500");
    assert_eq!(client.pages("build_context", json!({"query": "settle an invoice"})).len(), 1);
    let pages =
        client.pages("build_context", json!({"query": "settle an invoice", "budget": 7000}));
    assert!(pages.len() > 1 && pages.iter().all(|page| page.to_string().len() <= 11_500));
    let whole: String = pages.iter().filter_map(|page| page["context"].as_str()).collect();
    assert_eq!(home.json_in("shop", "context show last")["request"], whole);
}

#[test]
fn notes_come_before_the_one_outline() {
    let home = shop();
    let mut client = Client::start(&home, "");
    client.call("write_note", json!({"path": "src/lib.rs", "content": "Keep it pure."}));
    for edit in 0..3 {
        home.write("shop/src/lib.rs", format!("fn edit{edit}() {{}}"));
        home.json_in("shop", "context build --scan");
    }
    let notes = client.call("read_notes", json!({"path": "src/lib.rs"}));
    assert_eq!(column(&notes["notes"], "writer"), ["tester", "outline"]);
    assert_eq!(notes["notes"][1]["state"], "fresh");
}
