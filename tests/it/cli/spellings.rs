//! Flags and commands that have two names, such as `--agent` and `--agent-id`.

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

#[test]
fn a_budget_has_both_its_names_wherever_it_has_one() {
    let flag = Regex::new(r"(?m)^      --(budget|max-tokens) ").unwrap();
    let pages: Vec<_> = PAGES.iter().filter(|page| flag.is_match(&page.text)).collect();
    assert!(pages.len() >= 4);
    for page in pages {
        let has_both = page.text.contains("--budget") && page.text.contains("--max-tokens");
        assert!(has_both, "{}", page.text);
    }
    let pack = Home::new().json("memory pack --budget 70");
    assert!(pack["metadata"]["budget"].as_object().unwrap().values().any(|it| *it == 70), "{pack}");
}

#[test]
fn the_usual_verbs_stand_for_each_other() {
    let home = Home::new();
    for page in PAGES.iter() {
        let verbs = page.subcommands();
        for [one, other] in [["get", "show"], ["forget", "remove"]] {
            // A model is not a record that could be forgotten.
            if page.command != "model" && (verbs.contains(&one) || verbs.contains(&other)) {
                for verb in [one, other] {
                    let line = format!("{} {verb} --help", page.command);
                    assert!(home.run(&line).status.success(), "{line}");
                }
            }
        }
    }
    assert_eq!(home.json("queue list --status failed"), home.json("queue list --state failed"));
}
