use super::Home;
use crate::providers::{config, reply, server};

/// The store is in the workspace, which is the home folder.
fn shop() -> Home {
    let home = Home::new();
    home.write("README.md", "# Shop\n\nIt sells things.\n");
    home.write("src/billing.rs", "//! Payments.\n\n/// Refunds a payment.\npub fn refund() {}\n");
    home.write(".env", "TOKEN=1");
    home
}

#[test]
fn frames_from_the_first_scan_to_a_stale_note() {
    let home = shop();
    let before = home.transcript(&[
        "status",
        "scan",
        "context get --path src/billing.rs",
        "context generate --path src --dry-run",
        "context generate --path src --sync",
        "context generate --path src",
        "context put --path src/billing.rs 'Never refund twice.' --writer ann",
        "context get --path src/billing.rs",
        "context get --path src/billing.rs --agent outline --include-metadata",
        "context get --path src/billing.rs --frame-type risks",
        "context get --path src/billing.rs --combine",
        "context get --path src/billing.rs --combine --separator ' | ' --ordering deterministic",
        "context get --path src/billing.rs --max-frames 1 --format json",
        "context generate --path README.md --async",
        "queue list",
        "queue run",
    ]);
    home.write("src/billing.rs", "//! Payments.\npub fn charge() {}\n");
    let after = home.transcript(&[
        "status",
        "context build --path src/billing.rs",
        "context generate --path src/billing.rs",
        "context diff --path src/billing.rs",
        "context list --path src --limit 3",
        "context build --scan 'Who may charge?'",
    ]);
    insta::assert_snapshot!(before + &after);
}

#[test]
fn wrong_calls_say_what_to_do() {
    let home = shop();
    home.json("scan");
    home.write("new.rs", "");
    insta::assert_snapshot!(home.transcript(&[
        "context get --path new.rs",
        "context get --path ../other.rs --json",
        &format!("context get --node 0x{} --json", "0".repeat(64)),
        "context get --node abc --json",
        "context get --json",
        &format!("context get --path src --node {} --json", "0".repeat(64)),
        "context get --path src --ordering oldest --json",
        "context generate --path src --sync --async --json",
        "context generate --path src --agent nobody",
        "context generate --path .env",
        "queue show j9.9",
        "queue cancel --json",
    ]));
}

#[test]
fn a_node_id_and_the_flags_for_type_force_and_metadata_work_in_json() {
    let home = shop();
    home.json("scan");
    let first = home
        .json_in("src", "--workspace .. context generate --path src/billing.rs --frame-type api");
    let node = first["node_id"].as_str().unwrap();
    let forced = home.json(&format!("context generate --node 0x{node} --frame-type api --force"));
    let got = home
        .json(&format!("context get --node {node} --include-metadata --combine --separator --"));
    let frames = got["frames"].as_array().unwrap();
    assert_eq!(
        [&frames[0]["frame_id"], &frames[1]["frame_id"]],
        [&forced["frame_id"], &first["frame_id"]]
    );
    assert_eq!([&frames[0]["head"], &frames[1]["head"], &frames[0]["stale"]], [true, false, false]);
    assert_eq!(
        [&got["node_id"], &frames[0]["frame_type"], &frames[0]["provider"]],
        [node, "api", "outline"]
    );
    assert!(got["combined"].as_str().unwrap().contains("payment.--Payments."));
}

#[test]
fn an_export_is_imported_elsewhere_and_a_refused_one_spares_the_file() {
    let (home, other) = (shop(), shop());
    home.json("context build --scan");
    let file = other.path("frames.jsonl");
    assert_eq!(home.json(&format!("context export {}", file.display()))["exported"], 4);
    assert!(!home.run(&format!("context export {} --path ..", file.display())).status.success());
    assert_eq!(std::fs::read(&file).unwrap(), home.run("context export").stdout);
    assert_eq!(other.json("context import frames.jsonl")["created"], 4);
    assert_eq!(other.json("context list --path src"), home.json("context list --path src"));
}

#[tokio::test]
async fn a_key_comes_from_the_environment_and_is_never_shown_or_stored() {
    const KEY: &str = "made-up-key-of-this-test";
    for (form, header, value) in [
        ("openai", "authorization", format!("Bearer {KEY}")),
        ("anthropic", "x-api-key", KEY.into()),
    ] {
        let quoted = wiremock::ResponseTemplate::new(401).set_body_string(format!("bad key {KEY}"));
        let (home, server) = (shop(), server([quoted, reply(form, "A note.", None)]).await);
        home.write("store/config.toml", config(form, &server.uri(), "api_key_env = 'SHOP_KEY'"));
        home.json("scan");
        let line = "context generate --path README.md --json";
        assert!(home.transcript(&[line]).contains(r#"SHOP_KEY is not set","code":"Unauthorized""#));

        let generate =
            || home.command_in("", line).arg("-vvv").env("SHOP_KEY", KEY).output().unwrap();
        let (refused, accepted) = (generate(), generate());
        let said = String::from_utf8(
            [refused.stderr, accepted.stderr, home.run("log --json").stdout].concat(),
        )
        .unwrap();
        assert!(said.contains("bad key [key]") && !said.contains(KEY));
        assert!(accepted.status.success());
        assert_eq!(server.received_requests().await.unwrap()[1].headers[header], value);
    }
}

#[test]
fn combined_frames_take_escapes_in_the_separator_and_can_have_their_metadata() {
    let home = shop();
    home.json("context put --path README.md One. --writer ann");
    home.json("context put --path README.md Two. --writer bob");
    let printed = |flags| {
        let line = format!("context get --path README.md --combine {flags}");
        home.transcript(&[&line]).split_once('\n').unwrap().1.to_owned()
    };
    assert_eq!(printed(r"--separator '\n=\t\\n\d\n'"), "Two.\n=\t\\n\\d\nOne.\n");
    let noted = |by| format!("…  context-{by}  …  (fresh, head)\nby {by}, node …");
    let expected = format!("{}\nTwo.\n\n---\n\n{}\nOne.\n", noted("bob"), noted("ann"));
    assert_eq!(printed("--include-metadata"), expected);
}
