use serde_json::Value;

use super::url;
use crate::hooks::Shop;
use crate::providers::config;

/// A small model often fails to answer in the form. Either way, only what was said may be stored.
#[test]
#[ignore = "needs a model"]
fn a_real_reply_is_stored_with_its_entries_or_refused_whole() {
    let (shop, mut stored) = (Shop::new(), 0);
    let limits = "api_key_env = 'MODEL_KEY'\ntimeout_seconds = 300\nmax_output_tokens = 100\ntemperature = 0";
    shop.0.write("store/config.toml", config("openai", &url(), limits));
    let statements = ["We decided to keep invoices in PostgreSQL.", "I prefer tabs to spaces."];
    for (session, said) in statements.iter().enumerate() {
        shop.prompt(&session.to_string(), said);
        let line = format!("session learn claude-code-{session} --json");
        let output = shop.0.command_in("shop", &line).env("MODEL_KEY", "test").output().unwrap();
        let printed = if output.status.success() { &output.stdout } else { &output.stderr };
        let reply: Value = serde_json::from_slice(printed).unwrap();
        println!("{said} -> {reply}");
        match reply["created"].as_array() {
            Some(created) => stored += created.len(),
            None => assert!(reply["error"].as_str().unwrap().contains("malformed"), "{reply}"),
        }
    }
    let memories = shop.json("memory list")["memories"].take();
    assert_eq!(memories.as_array().unwrap().len(), stored);
    assert!(memories.as_array().unwrap().iter().all(|it| it["learned_from"]["entries"][0] == 0));
    assert_eq!(shop.json("verify")["ok"], true);
}
