use serde_json::{Value, json};

use super::{DECISION, Shop};

fn prompt(shop: &Shop) -> Vec<u8> {
    let event = json!({
        "hook_event_name": "UserPromptSubmit", "session_id": "1", "cwd": shop.0.path("shop"), "prompt": DECISION,
    });
    event.to_string().into()
}

/// What `doctor` says of the hooks. It fails if any check does.
fn diagnosis(shop: &Shop) -> Value {
    let output = shop.0.command_in("shop", "doctor --json").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "hooks").unwrap().clone()
}

#[test]
fn a_wrong_call_or_message_gets_an_empty_reply_and_doctor_shows_it() {
    let shop = Shop::new();
    shop.json("memory add One");
    assert_eq!(diagnosis(&shop)["ok"], true);
    let good = prompt(&shop);
    let calls: [(&str, &[u8]); 8] = [
        ("", &good),
        ("vim", &good),
        ("codex --unknown", &good),
        ("codex", b""),
        ("codex", b"\xff\xfe{"),
        ("codex", b"[]"),
        ("codex", &good[..good.len() - 5]),
        ("codex", br#"{"hook_event_name": "UserPromptSubmit", "prompt": "transactions"}"#),
    ];
    for (count, (words, input)) in (1..).zip(calls) {
        assert_eq!(shop.raw(words, input), json!({}));
        assert_eq!(shop.failures().lines().count(), count, "{words}");
    }
    assert!(!shop.failures().contains("transactions"));
    let check = diagnosis(&shop);
    assert!(check["ok"] == false && check.to_string().contains("8 failed"), "{check}");
}

#[test]
fn an_event_that_annal_has_no_use_for_is_no_failure() {
    let shop = Shop::new();
    assert_eq!(shop.event("1", "Notification", json!({})), json!({}));
    assert_eq!(shop.event("1", "Stop", json!({"last_assistant_message": null})), json!({}));
}

#[test]
fn a_message_is_read_as_clients_really_write_it() {
    let shop = Shop::new();
    let text = String::from_utf8(prompt(&shop)).unwrap().replace("We decided", r"\ud83d We");
    shop.raw("codex", format!("\u{feff}{text}\r\n").as_bytes());
    assert!(shop.said("codex-1")[0].ends_with("need transactions."));
    assert_eq!(shop.failures(), "");
}

#[test]
fn a_locked_or_damaged_store_gets_an_empty_reply_and_doctor_shows_it() {
    let shop = Shop::new();
    shop.json("memory add Invoices");
    let lock = std::fs::File::open(shop.0.path("store/open.lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(shop.raw("codex", &prompt(&shop)), json!({}));
    drop(lock);
    assert!(diagnosis(&shop).to_string().contains("codex UserPromptSubmit"), "{}", shop.failures());

    std::fs::remove_file(shop.0.path("store/hook-failures.log")).unwrap();
    shop.0.write("store/annal.redb", "not a store");
    assert_eq!(shop.raw("codex", &prompt(&shop)), json!({}));
    assert_eq!(diagnosis(&shop)["ok"], false);
}

#[test]
fn a_client_that_never_closes_stdin_gets_a_reply() {
    let shop = Shop::new();
    let mut command = shop.0.command_in("shop", "hook codex --timeout 1");
    let piped = std::process::Stdio::piped;
    let mut child = command.stdin(piped()).stdout(piped()).spawn().unwrap();
    let _open = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"{}\n"[..]));
    assert!(shop.failures().contains("not done within"));
}
