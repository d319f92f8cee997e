//! Each server's hints name its own routes or tools, and only those that it has.

use annal::hint::FrontEnd;
use serde_json::json;
use wiremock::ResponseTemplate;

use super::mcp::rpc;
use super::{OWNER, Served};
use crate::cli::Home;
use crate::cli::hints::{for_callers_of, found, names_the_command_line, written_in};
use crate::providers::{config, server};

#[tokio::test]
async fn no_hint_over_http_names_a_route_or_a_field_that_does_not_exist() {
    let document = Served::start("").ok("GET /openapi.json").await;
    let text = document.to_string();
    let names_only_what_exists = |hint: &str| {
        let exists = |route: &&str| match route.split_once(' ') {
            Some((method, path)) => document["paths"][path][method.to_lowercase()].is_object(),
            None => document["paths"][*route].is_object(),
        };
        found(r"(?:^|[ `])((?:[A-Z]{3,6} )?/[\w/{}.]+)", hint).iter().all(exists)
            && found("`([a-z_]+)`", hint).iter().all(|name| text.contains(&format!("\"{name}\"")))
    };
    for wrong in ["`GET /v1/queue/retry`", "the routes under /v1/element", "set `allow_secret`"] {
        assert!(!names_only_what_exists(wrong), "{wrong}");
    }
    let table = for_callers_of(FrontEnd::Http, "for whoever runs the server: ");
    assert_eq!(table.iter().find(|hint| names_the_command_line(hint)), None);
    for hint in table.into_iter().chain(written_in("src/server/http")) {
        assert!(names_only_what_exists(&hint), "{hint}");
    }
}

#[tokio::test]
async fn no_hint_over_mcp_names_a_tool_or_an_argument_that_does_not_exist() {
    let served = Served::start("--tools all");
    let tools = rpc(&served, OWNER, "", "tools/list", json!({})).await["result"].to_string();
    let names_only_what_exists = |hint: &str| {
        let mut names = found(r"\b([a-z]+_[a-z_]+)", hint);
        names.extend(found("`([a-z_]+)`", hint));
        // The one field of replies that a hint names.
        names.retain(|name| *name != "next_cursor");
        names.iter().all(|name| tools.contains(&format!("\"{name}\""))) && !hint.contains("/v1/")
    };
    for wrong in ["call retry_job", "give `repos`", "`GET /v1/jobs` shows them"] {
        assert!(!names_only_what_exists(wrong), "{wrong}");
    }
    let table = for_callers_of(FrontEnd::Mcp, "tell the user: ");
    assert_eq!(table.iter().find(|hint| names_the_command_line(hint)), None);
    for hint in table.into_iter().chain(written_in("src/server/mcp")) {
        assert!(names_only_what_exists(&hint), "{hint}");
    }
}

#[test]
fn no_hint_in_python_names_a_method_or_an_argument_that_does_not_exist() {
    let package = concat!(
        include_str!("../../../python/annal/_engine.py"),
        include_str!("../../../python/annal/_handle.py"),
        include_str!("../../../python/annal/_operations.py"),
    );
    let names_only_what_exists = |hint: &str| {
        let has = |text: String| package.contains(&text);
        found(r"(\w+)\(\)", hint).iter().all(|name| has(format!("def {name}(")))
            && found("`([a-z_]+)[`=]", hint).iter().all(|name| has(format!(" {name}: ")))
            && !hint.contains("/v1/")
            && !names_the_command_line(hint)
    };
    for wrong in ["call `retry()`", "pass `allow_secret=True`", "`GET /v1/jobs`", "pass --repo"] {
        assert!(!names_only_what_exists(wrong), "{wrong}");
    }
    for hint in for_callers_of(FrontEnd::Python, "for whoever keeps the store: ") {
        assert!(names_only_what_exists(&hint), "{hint}");
    }
}

#[tokio::test]
async fn a_server_words_its_hints_for_python_when_it_is_asked_to() {
    let (served, line) = (Served::start(""), "GET /v1/memories/absent");
    served.send(OWNER, line).await.refuses(404, "`GET /v1/elements` shows");
    let request = served.request(line).bearer_auth(OWNER).header("X-Annal-Hints", "python");
    super::Answer::to(request).await.refuses(404, "`list_elements()` shows");
}

#[tokio::test]
async fn a_refused_key_leads_each_front_end_to_its_own_way_of_retrying() {
    let (provider, home) = (server([ResponseTemplate::new(401)]).await, Home::new());
    home.write("store/config.toml", config("openai", &provider.uri(), ""));
    home.write("tokens", OWNER);
    home.write("shop/lib.rs", "pub fn refund() {}");
    let served = Served::in_home(home, "--token-file ../tokens --tools all");

    let generate = r#"POST /v1/frames/generate {"path": "lib.rs"}"#;
    served.send(OWNER, generate).await.refuses(502, "or `POST /v1/queue/retry`");
    let call = json!({"name": "generate_notes", "arguments": {"path": "lib.rs"}});
    let reply = rpc(&served, OWNER, "", "tools/call", call).await;
    let hint = reply["result"]["structuredContent"]["hint"].as_str().unwrap();
    assert!(hint.ends_with("or call retry_jobs"), "{reply}");
    let output = served.home.command_in("shop", "context generate --path lib.rs").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("or run `annal queue retry`"), "{said}");
}
