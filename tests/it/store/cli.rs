use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::cli::Home;

#[test]
fn an_audit_from_the_log_to_a_restored_store() {
    let transcript = Home::new().transcript(&[
        "export log.jsonl",
        "memory add 'Ada works at A' --id a --key employer --as planner",
        "memory add 'Ada works at B' --id b --key employer",
        "memory add '\u{1b}[2J\"; erased all\n9  forged' --id 'x; y' --as 'eve  forgot'",
        "log",
        "log --subject a --author planner",
        "log -n 1 --kind element --to 2",
        "log --at 1 --from 2000-01-01",
        "log --from yesterday",
        "memory list --at 1",
        "memory search Ada --at 1",
        "memory list --at 9",
        "memory add late --at 1",
        "purge --at 1",
        "memory forget b --erase",
        "replay --to 2 --into then",
        "--store then log",
        "--store then verify",
        "backup then",
        "backup copy --json",
        "export log.jsonl",
        "import log.jsonl",
        "--store restored import copy/annal.redb",
        "--store restored import log.jsonl",
        "purge",
    ]);
    let transcript = transcript.replacen('\u{1b}', "ESC", 1);
    let sizes = regex::Regex::new(r"\d+ bytes are now \d+").unwrap();
    insta::assert_snapshot!(sizes.replace(&transcript, "… bytes are now …"));
}

#[test]
fn an_export_can_be_piped_into_an_import() {
    let home = Home::new();
    home.json("memory add one");
    let mut export = home.command_in("", "export - --json").stdout(Stdio::piped()).spawn().unwrap();
    let import =
        home.command_in("", "--store new import -").stdin(export.stdout.take().unwrap()).output();
    assert!(import.unwrap().status.success() && export.wait().unwrap().success());
    assert_eq!(home.json("--store new verify"), home.json("verify"));
}

#[test]
fn a_follower_goes_on_through_a_purge() {
    let home = Home::new();
    home.json("memory add one");
    let mut follower = home.command_in("", "log --follow").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    lines.next().unwrap().unwrap();
    let purged = home.run("purge");
    home.json("memory add two");
    let next = lines.next().unwrap().unwrap();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert!(purged.status.success() && purged.stderr.is_empty(), "{purged:?}");
    assert!(next.contains("two"), "{next}");
}
