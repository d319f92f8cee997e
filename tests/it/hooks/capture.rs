use serde_json::json;

use super::{DECISION, Shop};

#[test]
fn a_turn_is_stored_with_its_branch_and_files_and_without_credentials_or_output() {
    let shop = Shop::new();
    shop.0.check_out("shop", "refunds");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    shop.prompt("1", &format!("Push with {token}, and connect to postgres://app:s3cr3tpw@db/shop"));
    shop.read("1", "src/money.rs");
    shop.read("1", "../store/../elsewhere.txt");
    shop.answer("1", "Done. I set password=hunter2hunter2 in the config.");

    assert!(shop.has_stored("Push with"));
    for secret in [&token, "s3cr3tpw", "hunter2", "OUTPUT"] {
        assert!(!shop.has_stored(secret), "{secret}");
    }
    let answer = shop.json("session restore claude-code-1 1")["entries"][0].take();
    assert_eq!(
        answer["message"]["metadata"],
        json!({"branch": "refunds", "files": ["src/money.rs"]})
    );
}

#[test]
fn a_credential_in_a_sentence_is_redacted_and_talk_of_one_is_kept() {
    let (shop, kept) =
        (Shop::new(), "The password is required. token = sha256(x), secret: $SECRET_1");
    shop.prompt("1", "The password is hunter2x. Use token 9f8e7d6c5b, and API key: 'abc123def'");
    shop.prompt("1", kept);
    let redacted = "The password is [redacted]. Use token [redacted], and API key: '[redacted]'";
    assert_eq!(shop.said("claude-code-1"), [redacted, kept]);
}

#[test]
fn an_event_that_comes_twice_is_stored_once_but_a_prompt_that_is_typed_twice_is_not() {
    let shop = Shop::new();
    for turn in ["a", "a", "b", "b"] {
        shop.event("1", "UserPromptSubmit", json!({"prompt": "Again", "prompt_id": turn}));
        shop.event("1", "Stop", json!({"last_assistant_message": "Done", "prompt_id": turn}));
    }
    assert_eq!(shop.said("claude-code-1"), ["Again", "Done", "Again", "Done"]);
}

#[test]
fn with_recording_off_nothing_said_is_stored_and_memories_are_still_served() {
    let shop = Shop::new();
    shop.json("memory add 'Invoices are numbered by year.'");
    let mut event = json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "1", "cwd": shop.0.path("shop"), "prompt": DECISION,
    });
    let reply = shop.raw("codex --no-record", event.to_string().as_bytes());
    assert!(reply.to_string().contains("by year"), "{reply}");

    shop.0.write("shop/annal.toml", "project = 'shop'\n[hooks]\nrecord = false\n");
    assert!(shop.prompt("2", DECISION).contains("by year"));
    shop.read("2", "src/money.rs");
    shop.answer("2", DECISION);

    shop.0.write("shop/.git/worktrees/fix/commondir", "../..\n");
    let git_dir = shop.0.path("shop/.git/worktrees/fix");
    shop.0.write("fix/.git", format!("gitdir: {}\n", git_dir.display()));
    event["cwd"] = shop.0.path("fix").to_str().into();
    assert!(shop.raw("gemini", event.to_string().as_bytes()).to_string().contains("by year"));
    assert!(!shop.has_stored("transactions") && !shop.has_stored("money.rs"));
}

#[test]
fn outside_a_project_a_hook_does_nothing() {
    let shop = Shop::new();
    shop.json("memory add 'Invoices are global.' --scope global");
    let event =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "1", "prompt": DECISION});
    assert_eq!(shop.raw("codex", event.to_string().as_bytes()), json!({}));
    assert!(!shop.has_stored("transactions") && shop.failures().is_empty());
}

#[test]
fn an_erased_turn_is_not_injected_or_replayed() {
    let shop = Shop::new();
    shop.prompt("1", DECISION);
    assert!(shop.prompt("2", "invoices").contains(DECISION));
    shop.json("session forget claude-code-1 --erase");
    assert!(!shop.prompt("3", "invoices").contains(DECISION));
    shop.json("purge");
    assert!(!shop.has_stored("transactions"));
    assert_eq!(shop.json("verify")["ok"], true);
}
