use annal::{Form, NewElement, Options};

use super::Home;
use crate::fixture;
use crate::sessions::validator::extends;
use crate::sessions::{append, built, on, said};

#[test]
fn a_session_from_its_first_entry_to_its_clearing() {
    let home = Home::new();
    home.write(
        "tools.json",
        r#"{"tools": [{"name": "fs_read", "inputSchema": {"type": "object"}}, {"name": "web"}]}"#,
    );
    insta::assert_snapshot!(home.transcript(&[
        "session tools s tools.json --allow-tools 'fs_*'",
        "session append s --role system 'Be brief.'",
        "session append s --role user 'Read it.'",
        "session goals s 'Read a.txt'",
        r#"session append s --message '{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "fs_read"}}]}'"#,
        "session append s --role error --call-id c 'no such file'",
        "context build --session s --for responses",
        "session append s --role thought 'Try again.'",
        "session compact s --keep 1",
        "context build --session s --allow-tools",
        "session restore s 2-3",
        "session restore s 9",
        "session fork s f --through 1",
        "session fork s g --at 200",
"session clear s",
        "session list",
        "session export f --dir out",
    ]));
}

#[test]
fn a_context_tree() {
    let home = Home::new();
    home.write("base.json", "\u{feff}[{\"title\": \"Region\", \"description\": \"EU\"}]\r\n");
    insta::assert_snapshot!(home.transcript(&[
        "session set s --current-task 'Ship 2.0' --preference language=Rust --user 'name=\u{1b}[2J'",
        "session record s --workflow release --step test --status running",
        "session record s --tool lint --status failed --duration 12 --detail 'unused import'",
        "session tree s --template base.json",
        "session tree s rust --prompt --max-nodes 2",
        "session set s --user name=",
        "context build --session s --tree",
        "session set s",
    ]));
}

#[test]
fn on_a_build_max_tokens_is_the_budget_and_the_tree_has_its_own_limits() {
    let home = Home::new();
    home.json("session set s --current-task Shipping --preference language=Rust");
    let build = |flags| home.json(&format!("context build --session s --dry-run {flags}"));
    let shown = |flags| {
        let request = build(flags)["request"].to_string();
        ["Shipping", "Rust"].map(|word| request.contains(word))
    };
    assert_eq!(build("--max-tokens 700")["budget"], 700);
    assert_eq!(shown("--max-tokens 700"), [false, false]);
    assert_eq!(shown("--tree"), [true, true]);
    assert_eq!(shown("--tree-max-nodes 1"), [true, false]);
    assert_eq!(shown("--tree --tree-max-tokens 1"), [false, false]);
}

#[test]
fn a_text_may_start_with_a_hyphen_and_a_misspelt_flag_is_no_text() {
    let home = Home::new();
    home.write("a.txt", "one");
    let texts = ["- item", "--force is wrong", "-5", "-v means verbose", "---"];
    for text in texts {
        home.json(&format!("session append s '{text}' --role user"));
        assert_eq!(home.json(&format!("context put --path a.txt '{text}'"))["content"], text);
        home.json(&format!("context build '{text}' --budget 500"));
        assert_eq!(home.json("context receipts")["receipts"][0]["query"], text);
    }
    home.json("session append s --role user -- --force");
    let messages = home.json("session export s")["messages"].take();
    let stored: Vec<_> = messages.as_array().unwrap().iter().map(|it| &it["content"]).collect();
    assert_eq!(stored, [&texts[..], &["--force"]].concat());
    home.json("command add '{count:integer} commits' --tool log");
    assert_eq!(home.json("command match '-5 commits'")["parameters"]["count"], -5);

    for (line, saying) in [
        ("context build --sesion s", "a similar argument exists: '--session'"),
        ("context build '- item' --dry-rn", "a similar argument exists: '--dry-run'"),
        ("context build --threshold -0 --dry-rn", "no such flag"),
        ("context build -json", "unexpected argument"),
        ("context put --path a.txt --writr=ann", "unexpected argument '--writr'"),
        ("session append s --role user --force", "unexpected argument '--force'"),
        ("command match --jsn", "unexpected argument '--jsn'"),
    ] {
        let shown = home.transcript(&[line]);
        assert!(shown.contains(saying) && shown.ends_with(": 2\n"), "{shown}");
    }
}

#[test]
fn results_name_their_tools_and_a_tree_shows_as_many_as_asked() {
    let home = Home::new();
    insta::assert_snapshot!(home.transcript(&[
        r#"session append s --message '{"role": "assistant", "tool_calls": [{"id": "a", "name": "read"}, {"id": "b", "name": "list"}]}'"#,
        "session append s --role tool --tool list 'two files'",
        "session append s --role tool --tool read --call-id a 'a cup'",
        "session append s --role error --tool fetch 'timed out'",
        "session append s --role user --tool fetch Hello",
        "session tree s --prompt",
        "session tree s --prompt --max-executions 1",
        "session tree s --limit 1001",
        "context build --session s",
        "session compact s --keep 1",
        "session export s --dir out",
        "session import whole out",
        "session import part out/session_context.json",
    ]));
    for tool in ["one", "two"] {
        home.json(&format!("session record t --tool {tool}"));
    }
    let request =
        home.json("context build --session t --tree-max-executions 1")["request"].to_string();
    assert!(request.contains("Tool two") && !request.contains("Tool one"), "{request}");
}

#[tokio::test]
async fn the_command_builds_the_bytes_that_another_process_built_a_day_before() {
    let home = Home::new();
    let yesterday = annal::Timestamp::now() - std::time::Duration::from_secs(86_400);
    let engine =
        fixture::open(home.path("store"), Options::default().clock(move || yesterday)).await;
    fixture::add_all(&engine, (0..40).map(|n| NewElement::memory(format!("fact {n}")))).await;
    append(&engine, [said("system", "Be brief."), said("user", "Hello.")]).await;
    for &form in Form::ALL {
        let printed = |flags| {
            let output = home.run(&format!("context build --session s --for {form} {flags}"));
            String::from_utf8(output.stdout).unwrap()
        };
        // A dry run leaves no window to go on from, so each process lays out its own.
        let expected = built(&engine, on("s", form).dry_run(true)).await;
        assert!(expected.prompt().contains("fact 39"));
        assert_eq!([printed("--dry-run"), printed("")], [expected.prompt(); 2]);

        home.json(&format!("memory add 'news for {form}'"));
        let next = home.json(&format!("context build --session s --for {form}"));
        let reader = fixture::open(home.path("store"), Options::default()).await;
        let next = reader.show_context(next["receipt"].as_str().unwrap()).await.unwrap();
        assert!(extends(&next, &expected) && next.prompt().contains(&format!("news for {form}")));
    }
}

#[test]
fn a_turn_is_taken_back_and_made_again() {
    let home = Home::new();
    let reply = r#"{"choices": [{"message": {"role": "assistant", "content": "Green."}}], "usage": {"prompt_tokens": 20}}"#;
    insta::assert_snapshot!(home.transcript(&[
        "session append s --role user 'Name a colour.'",
        "context build --session s --for openai --if-revision 1",
        &format!("session append s --message '{reply}'"),
        "session pop s",
        r#"session append s --role assistant Blue. --usage '{"input_tokens": 24}'"#,
        "session append s --role user Thanks. --if-revision 2",
        "context build --session s --if-revision 2",
        "session summary s",
        "session append s --role user Thanks. --if-revision 4",
        "context build --session s --for openai",
        "session pop s --through 7",
        "session pop s --through 0 --json",
        "context build --session s --for openai",
        "session append s --role assistant Red. --usage {}",
        "session pop none",
    ]));
}

#[test]
fn what_a_form_cannot_carry_is_named() {
    let home = Home::new();
    let search = r#"{"type": "web_search_call", "id": "ws", "action": {"query": "tides"}}"#;
    home.write("reply.json", format!("{{\n  \"output\": [\n    {search}\n  ]\n}}\n"));
    home.write("tools.json", r#"[{"type": "web_search"}]"#);
    insta::assert_snapshot!(home.transcript(&[
        "session tools s tools.json",
        "session append s --role user 'When is high water?'",
        "session import s reply.json",
        "context build --session s --for responses",
        "context build --session s --for anthropic",
        "context explain last",
    ]));
}
