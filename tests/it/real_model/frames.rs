use serde_json::Value;

use super::url;
use crate::cli::Home;
use crate::providers::config;

fn workspace(form: &str, limits: &str) -> Home {
    let home = Home::new();
    let settings =
        format!("api_key_env = 'MODEL_KEY'\nmax_concurrent = 1\ntimeout_seconds = 300\n{limits}");
    home.write("store/config.toml", config(form, &url(), &settings));
    home.write("src/add.py", "def add(a, b):\n    return a + b\n");
    home.write("src/story.txt", "The fox ran over the hill. ".repeat(1000));
    home.json("scan");
    home
}

/// The reply, or the error.
fn generate(home: &Home, path: &str, key: &str) -> Value {
    let mut command = home.command_in("", &format!("context generate --json --path {path}"));
    let output = command.env("MODEL_KEY", key).output().unwrap();
    serde_json::from_slice(if output.status.success() { &output.stdout } else { &output.stderr })
        .unwrap()
}

fn generates_a_folder(form: &str) {
    let home = workspace(form, "max_input_tokens = 100\nmax_output_tokens = 12");
    let generated = generate(&home, "src", "test");
    assert_eq!(generated["calls"], 3, "{generated}");
    for path in ["src/add.py", "src/story.txt", "src"] {
        let frame =
            home.json(&format!("context get --include-metadata --path {path}"))["frames"][0].take();
        let tokens = |name: &str| frame["usage"][name].as_u64().unwrap();
        assert!(frame["head"] == true && frame["stale"] == false, "{frame}");
        assert!(!frame["content"].as_str().unwrap().trim().is_empty());
        assert!((20..250).contains(&tokens("input_tokens")), "{frame}");
        assert!(tokens("cached_tokens") <= tokens("input_tokens"), "{frame}");
        assert!((1..=12).contains(&tokens("output_tokens")), "{frame}");
        assert!(frame["output_cut"] == false || tokens("output_tokens") == 12, "{frame}");
        assert_eq!(frame["input_cut"], path == "src/story.txt");
    }
    assert_eq!(generate(&home, "src", "test")["skipped"], true);
}

fn reports_what_the_server_refuses(form: &str) {
    let home = workspace(form, "max_output_tokens = 1");
    assert_eq!(generate(&home, "src/add.py", "wrong")["code"], "Unauthorized");
    let overflow = generate(&home, "src/story.txt", "test");
    assert!(overflow["error"].as_str().unwrap().contains("HTTP 400"), "{overflow}");
    assert_eq!(home.json("queue list")["jobs"][0]["attempts"], 1);

    generate(&home, "src/add.py", "test");
    assert_eq!(home.json("context get --path src/add.py")["frames"][0]["output_cut"], true);
}

#[test]
#[ignore = "needs a model"]
fn in_the_openai_form() {
    generates_a_folder("openai");
    reports_what_the_server_refuses("openai");
}

#[test]
#[ignore = "needs a model"]
fn in_the_anthropic_form() {
    generates_a_folder("anthropic");
    reports_what_the_server_refuses("anthropic");
}
