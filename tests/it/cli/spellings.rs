//! `--agent` and `--agent-id`, and their kin, on every command.

use regex::Regex;

use super::Home;
use super::help::PAGES;

#[test]
fn every_command_takes_the_long_spelling_of_its_flags_and_help_does_not_show_it() {
    let home = Home::new();
    let flag = r"(?m)(?:^      |alias(?:es)?:\s+)--(agent|node|project|repo|session|task)[ \]]";
    let (flag, mut tried) = (Regex::new(flag).unwrap(), 0);
    for page in PAGES.iter() {
        for found in flag.captures_iter(&page.text) {
            let other = format!("--{}-id", &found[1]);
            // The last argument is refused, so nothing runs.
            let line = format!("{} {other} {} --no-such-flag", page.command, "0".repeat(64));
            let said = String::from_utf8(home.run(&line).stderr).unwrap();
            assert!(said.contains("'--no-such-flag'"), "{line}: {said}");
            assert!(!page.text.contains(&other), "{}", page.text);
            tried += usize::from(&found[1] != "project");
        }
    }
    assert!(tried > 30, "{tried}");
}

#[test]
fn the_long_spelling_does_what_the_short_one_does() {
    let home = Home::new();
    home.json("--project-id shop memory add x --id m --agent-id bot --repo-id=api --task-id 7");
    let stored = home.json("--project shop memory get m --project-id shop");
    let owners = ["project_id", "agent_id", "repo_id", "task_id"].map(|name| &stored[name]);
    assert_eq!(owners, ["shop", "bot", "api", "7"]);
}

#[test]
fn two_values_under_two_spellings_are_refused() {
    let home = Home::new();
    for (line, words) in [
        ("memory add x --agent a --agent-id b", "'--agent <ID>' cannot be used multiple times"),
        ("--project a memory add x --project-id=b", "--project and --project-id disagree"),
        ("--project-id a memory add x --project b", "--project-id and --project disagree"),
    ] {
        let output = home.run(line);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && said.contains(words), "{line}: {said}");
    }
    assert!(!home.path("store").exists());
}
