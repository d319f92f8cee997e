//! Users, projects and retention at the command line.

use crate::cli::Home;

#[test]
fn a_customer_is_served_exported_and_erased() {
    let home = Home::new();
    home.write("annal.toml", "project = 'shop'");
    let transcript = home.transcript(&[
        "memory add 'Refunds take a week' --id refunds",
        "memory add 'Lives at 12 Elm Street' --id old --key address --user-id ada",
        "memory add 'Lives at 3 Oak Road' --id new --key address --user-id ada",
        "memory add 'Lives at 9 Ash Lane' --id his --key address --user-id bob",
        "session append chat --role user 'Where is my parcel?' --user-id ada",
        "context build 'is it Oak Road?' --no-code --session chat --user-id ada",
        "context build --no-code",
        "memory list",
        "memory list --user-id bob",
        "session list",
        "memory forget refunds --user-id ada",
        "memory list --user-id ada --no-project",
        "memory forget new --erase --user-id ada",
        "context forget --receipt last --erase --user-id ada",
        "context show last --user-id ada",
        "context receipts --from-date 2020-01-01",
        "user list",
        "user export ada --output ada.json",
        "user forget ada --erase --dry-run",
        "user forget ada",
        "user forget ada --erase",
        "user forget ada --erase",
        "user import eve ada.json",
        "import ada.json --store other",
        "project list",
        "retention run",
        "backup copy --user-id bob",
        "project forget shop --erase",
        "project list",
    ]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn copying_the_store_under_a_project_warns_that_it_has_them_all() {
    let home = Home::new();
    home.json("memory add one --project shop");
    for line in ["export log.jsonl", "backup copy"] {
        let said = home.run(&format!("--json --project shop {line}")).stderr;
        assert!(String::from_utf8(said).unwrap().contains("`annal project export`"));
    }
    assert!(home.run("--json export log.jsonl").stderr.is_empty());
}

#[test]
fn stats_count_a_project_only_if_it_is_named() {
    let home = Home::new();
    home.write("annal.toml", "project = 'shop'");
    home.json("memory add one --user-id ada");
    home.json("memory add two");
    home.json("memory add three --project blog");
    let count = |flags: &str| home.json(&format!("stats {flags}"))["elements"]["memory"].clone();
    assert_eq!([count(""), count("--project shop"), count("--user-id ada")], [3, 2, 1]);
}

#[test]
fn files_are_imported_for_a_user() {
    let home = Home::new();
    home.write("annal.toml", "project = 'shop'");
    home.write("memories.jsonl", r#"{"content": "one"}"#);
    home.write("patterns.json", r#"{"trigger": "go", "tool": "t"}"#);
    home.write("chat.json", r#"[{"role": "user", "content": "one"}]"#);
    for line in [
        "memory import memories.jsonl",
        "command load patterns.json",
        "session import chat chat.json",
    ] {
        home.json(&format!("{line} --user-id ada"));
    }
    let counts = &home.json("user list")["users"][0]["counts"];
    assert_eq!([&counts["memories"], &counts["patterns"], &counts["entries"]], [1; 3]);
}
