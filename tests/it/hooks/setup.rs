use serde_json::Value;

use super::Shop;

const FILES: [(&str, &str); 4] = [
    ("claude-code", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("cursor", ".cursor/hooks.json"),
];

fn read(shop: &Shop, file: &str) -> String {
    std::fs::read_to_string(shop.0.path("shop").join(file)).unwrap()
}

#[test]
fn setup_says_what_is_recorded_and_what_to_trust_and_leaves_no_trace() {
    for (client, file) in FILES {
        let shop = Shop::new();
        let told = shop.0.text_in("shop", &format!("setup {client} --hooks"));
        assert!(told.contains("is recorded in") && told.contains("trust"), "{told}");
        let settings: Value = read(&shop, file).parse().unwrap();
        for (event, hooks) in settings["hooks"].as_object().unwrap() {
            let hook = if client == "cursor" { &hooks[0] } else { &hooks[0]["hooks"][0] };
            assert!(hook["command"].as_str().unwrap().contains(&format!(" hook {client}")));
            let seconds =
                hook["timeout"].as_u64().unwrap() / if client == "gemini" { 1000 } else { 1 };
            assert!((3..=10).contains(&seconds), "{client} {event}");
        }
        assert_eq!(shop.json(&format!("setup {client} --hooks"))["change"], "unchanged");

        shop.json(&format!("setup {client}"));
        shop.json(&format!("setup {client} --remove"));
        let left = std::fs::read_dir(shop.0.path("shop")).unwrap();
        let mut left = Vec::from_iter(left.map(|it| it.unwrap().file_name()));
        left.sort();
        assert_eq!(left, [".git", "annal.toml", "src"], "{client}");
    }
}

#[test]
fn removing_the_hooks_takes_out_exactly_those() {
    let theirs = "{\r\n  \"model\": \"big\",\r\n  \"hooks\": {\r\n    \"Stop\": [\r\n      {\"hooks\": [{\"type\": \"command\", \"command\": \"annal hook codex && lint\"}]}\r\n    ]\r\n  }\r\n}\r\n";
    for (client, file) in &FILES[..3] {
        let shop = Shop::new();
        shop.0.write(&format!("shop/{file}"), theirs);
        shop.json(&format!("setup {client} --hooks"));
        assert!(read(&shop, file).contains("SessionStart"));
        assert_eq!(shop.json(&format!("setup {client} --hooks --remove"))["change"], "removed");
        assert_eq!(read(&shop, file), theirs);
    }
}

#[test]
fn an_entry_that_names_another_store_is_warned_of() {
    for part in ["", "--hooks"] {
        let shop = Shop::new();
        shop.json(&format!("setup codex {part} --store /home/other/store"));
        let told = shop.0.text_in("shop", &format!("setup codex {part}"));
        assert!(told.contains("warning") && told.contains("other"), "{told}");
    }
}

#[test]
fn an_upstream_s_variables_are_passed_on_by_name() {
    let shop = Shop::new();
    shop.0.write("store/config.toml", "upstream = 'postgres://app@127.0.0.1:1/shop'\n");
    for (client, file, wanted) in [
        ("codex", ".codex/config.toml", r#"env_vars = ["PGPASSWORD"]"#),
        ("gemini", ".gemini/settings.json", r#""PGPASSWORD": "$PGPASSWORD""#),
    ] {
        let mut setup = shop.0.command_in("shop", &format!("setup {client}"));
        assert!(setup.env("PGPASSWORD", "hunter2").output().unwrap().status.success());
        let text = read(&shop, file);
        assert!(text.contains(wanted) && !text.contains("hunter2"), "{text}");
    }
}
