use super::Home;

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
