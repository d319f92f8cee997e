use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use redb::{ReadableTable, TableDefinition};

use super::Home;

#[test]
fn a_first_visit() {
    insta::assert_snapshot!(Home::new().transcript(&[
        "memory list",
        "init --project shop",
        "memory add 'Orders are in MySQL' --id m1 --key orders --tag db",
        "memory add 'Orders are in PostgreSQL' --id m2 --key orders --as planner",
        "memory add 'Ring \u{7}the\nbell \u{1b}[2J' --id m3 --scope global",
        "memory update m2 --metadata-add related_to=deploy --confidence 0.9",
        "element add skill --id deploy --name Deploy --data '{\"steps\": 2}'",
        "element list",
        "memory get m2",
        "memory history m2",
        "memory pack",
        "memory forget m3",
        "session append chat --role user 'Where are orders?'",
        "session export chat",
        "context build --session chat",
        "log",
        "rebuild --check",
        "verify",
    ]));
}

#[test]
fn errors_say_what_to_do_and_exit_by_their_kind() {
    let home = Home::new();
    insta::assert_snapshot!(home.transcript(&[
        "memory add x --confidence 7",
        "memory add x --scope global --project p --json",
        "memory add x --expires 01/02/2027",
        "--json memory list --kynd fact",
        "memory import missing.jsonl",
        "memory get nothing",
        "context build --session nothing --format json",
        "rebuild nothing",
    ]));
    assert!(!home.path("store").exists());
}

#[test]
fn show_prints_what_build_printed_after_changes_and_a_rebuild() {
    let home = Home::new();
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data");
    home.json(&format!("memory import '{sample}/memories.jsonl'"));
    home.json(&format!("session import s '{sample}/transcript.json'"));
    let builds = ["", "--for openai", "--json"]
        .map(|flags| home.run(&format!("context build --session s {flags}")));
    home.json("memory update refunds --content changed");
    home.json("memory forget tone");
    home.json("rebuild");
    let receipts = regex::Regex::new("[0-9a-f-]{36}").unwrap();
    for (built, flags) in builds.iter().zip(["", "", "--json"]) {
        let printed = String::from_utf8([&built.stderr[..], &built.stdout].concat()).unwrap();
        assert!(printed.contains("Refunds over 200"), "{printed}");
        let receipt = receipts.find(&printed).unwrap().as_str();
        assert_eq!(&home.run(&format!("context show {receipt} {flags}")), built);
    }
}

#[test]
fn a_dash_reads_stdin_and_counts_by_scope_are_logged_at_info() {
    let home = Home::new();
    for (line, input) in [
        ("memory add - --id a", "piped\n"),
        ("memory import -", r#"{"content": "b", "scope": "agent"}"#),
    ] {
        let mut child =
            home.command_in("", line).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(home.json("memory get a")["content"], "piped");
    let log = String::from_utf8(home.run("memory pack -v").stderr).unwrap();
    assert!(
        log.contains("INFO pack_memories")
            && log.contains("global=1 project=0 repo=0 task=0 agent=1"),
        "{log}"
    );
}

#[test]
fn follow_sees_another_process_and_a_closed_pipe_ends_it_quietly() {
    let home = Home::new();
    let mut follower = home
        .command_in("", "log --follow --json")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    home.json("memory add first");
    let line = BufReader::new(follower.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(line.starts_with(r#"{"position":1,"hash":""#), "{line}");
    home.json("memory add second");
    let ended = follower.wait_with_output().unwrap();
    assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
}

#[test]
fn a_changed_record_fails_verify() {
    let home = Home::new();
    for text in ["one", "pay 100", "three"] {
        home.json(&format!("memory add '{text}'"));
    }
    let database = redb::Database::open(home.path("store/annal.redb")).unwrap();
    let txn = database.begin_write().unwrap();
    let mut log = txn.open_table(TableDefinition::<u64, &[u8]>::new("log")).unwrap();
    let mut payload = log.get((2 << 16) + 1).unwrap().unwrap().value().to_vec();
    let at = payload.windows(7).position(|bytes| bytes == b"pay 100").unwrap();
    payload[at + 4] = b'9';
    log.insert((2 << 16) + 1, payload.as_slice()).unwrap();
    drop(log);
    txn.commit().unwrap();
    drop(database);

    let output = home.run("verify --json");
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!((&report["ok"], &report["damage"]["position"]), (&false.into(), &2.into()));
}

#[test]
fn links_and_search() {
    insta::assert_snapshot!(Home::new().transcript(&[
        "element add skill --id db-main --name 'Main database'",
        "memory add 'Backups need db-main; never rm -rf it' --id m1 --related-to gone",
        "memory add 'Restore from backups' --id m2 --tag ops",
        "link m2 depends_on m1 --strength 0.8",
        "graph infer --apply",
        "memory search backup --tag ops",
        "memory search -- -rf",
        "memory expand m2 --max-depth 1",
        "memory expand m2 --max-depth 1 --ignore-errors",
        "memory expand m2 --include-types invalid_type --json",
        "memory related m1",
        "element links m1",
        "graph check",
        "graph clean",
        "unlink m2 depends_on m1",
        "graph stats",
        "graph export --format mermaid",
        "stats --format dot",
    ]));
}

#[test]
fn memory_commands_refuse_other_types_and_answer_to_the_usual_verbs() {
    insta::assert_snapshot!(Home::new().transcript(&[
        "element add skill --id s",
        "element add skill --id s --name Deploy",
        "memory show s",
        "element forget s",
        "memory history s",
        "memory add 'The code is 4711' --id s",
        "memory history s",
        "memory remove s --erase",
        "memory search code --project shop",
    ]));
}

#[test]
fn a_text_may_start_with_a_hyphen_and_a_misspelt_flag_is_an_error() {
    let home = Home::new();
    for (line, text) in [
        ("'- Use tabs' --kind rule", "- Use tabs"),
        ("--kind rule -- -rf", "-rf"),
        ("'--force is banned'", "--force is banned"),
        ("-- --force", "--force"),
    ] {
        assert_eq!(home.json(&format!("memory add {line}"))["content"], text);
        assert_eq!(home.json(&format!("memory search {line}"))["memories"][0]["content"], text);
    }
    for verb in ["add", "search"] {
        for line in ["--kynd", "--kynd rule x", "--kynd=rule x", "x --kynd rule"] {
            let output = home.run(&format!("memory {verb} {line}"));
            let said = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(2), "{line}");
            assert!(said.contains("argument '--kynd") && said.contains("'--kind'"), "{said}");
        }
        assert_eq!(home.run(&format!("memory {verb} two words")).status.code(), Some(2));
    }
    assert_eq!(home.json("memory list")["total"], 4);
}

#[test]
fn an_empty_result_names_its_filters_and_a_reversed_range_is_refused() {
    insta::assert_snapshot!(Home::new().transcript(&[
        "memory add Orders --id m --kind decision --search-index sales,baskets",
        "memory search basket",
        "memory update m --search-index carts",
        "memory search basket",
        "memory search cart --kind decison --project shop",
        "memory list --agent opz --tag a,b --inactive",
        "element list --type skill --author anne",
        "memory expand m --link-types relatd_to",
        "memory related m --author anne",
        "memory list --from-date 2020-05-01 --to-date 2020-01-01 --json",
        "memory search x --from-date 2020-05-01 --to-date 2020-01-01",
        "memory related m --from-date 2020-05-01 --to-date 2020-04-30",
    ]));
}

#[test]
fn every_empty_list_says_where_it_looked() {
    let home = Home::new();
    home.json("memory add x");
    for (line, note) in [
        ("session list", "none in project shop"),
        ("session list --all-projects", "none"),
        ("context list --writer anne", r#"none in project shop with --writer "anne""#),
        ("context receipts", "none in project shop"),
        ("call list --status failed", r#"none in project shop with --status "failed""#),
        ("queue list --state done,failed", r#"none in project shop with --state "done,failed""#),
        ("command list --inactive", "none in project shop with --inactive"),
        ("command tool list", "none in project shop"),
        ("user list", "none in project shop"),
        ("project list", "none"),
        ("memory list --all-projects --kind k", r#"none with --kind "k""#),
        ("graph infer", "no links to propose"),
    ] {
        let output = home.run(&format!("--project shop {line}"));
        assert!(output.status.success() && output.stdout.is_empty(), "{line}: {output:?}");
        assert_eq!(String::from_utf8(output.stderr).unwrap(), format!("{note}\n"), "{line}");
    }
}

#[test]
fn an_import_takes_scope_flags_for_the_lines_that_lack_them() {
    let home = Home::new();
    let lines = r#"{"id": "bare", "content": "a"}
        {"id": "own", "content": "b", "scope": "project", "agent_id": "chat"}
        {"id": "skill", "type": "skill", "name": "Deploy"}"#;
    home.write("in.jsonl", lines);
    let import = "memory import in.jsonl --project shop --scope repo --repo web --agent ops";
    assert_eq!(home.json(import)["created"], 3);
    assert_eq!(home.json(import)["skipped"], 3);
    for (id, expected) in
        [("bare", ["repo", "web", "ops"]), ("own", ["project", "web", "chat"]), ("skill", [""; 3])]
    {
        let it = home.json(&format!("element get {id} --project shop"));
        let fields = ["scope", "repo_id", "agent_id"].map(|name| it[name].as_str().unwrap_or(""));
        assert_eq!(fields, expected);
    }
    home.json("memory import in.jsonl --project blog --task t1");
    assert_eq!(home.json("memory get bare --project blog")["scope"], "task");
}

#[test]
fn imports_and_date_filters_are_the_same_in_every_time_zone() {
    let lines = r#"{"id": "before", "content": "x", "created_at": "2024-03-14 23:59", "related_to": "first"}
        {"id": "first", "content": "x", "created_at": "2024-03-15"}
        {"id": "last", "content": "x", "created_at": "2024-03-16T08:30:00+09:00", "related_to": "first"}
        {"id": "after", "content": "x", "created_at": "2024-03-16 00:00", "related_to": "first"}"#;
    // Rules in POSIX's form need no database of zones.
    for zone in ["UTC0", "LINT-14", "PST8PDT,M3.2.0,M11.1.0"] {
        let home = Home::new();
        home.write("in.jsonl", lines);
        let run = |line: &str| {
            let output = home.command_in("", &format!("--json {line}")).env("TZ", zone).output();
            serde_json::from_slice::<serde_json::Value>(&output.unwrap().stdout).unwrap()
        };
        assert_eq!(run("memory import in.jsonl")["created"], 4);
        let day = ["2024-03-15T23:30:00Z", "2024-03-15T00:00:00Z"];
        for (verb, expected) in
            [("list", &day[..]), ("search x", &day), ("related first", &day[..1])]
        {
            let found = run(&format!("memory {verb} --from-date 2024-03-15 --to-date 2024-03-15"));
            let memories = found["memories"].as_array().unwrap().iter();
            let times: Vec<_> = memories.map(|it| it["created_at"].as_str().unwrap()).collect();
            assert_eq!(times, expected, "{verb} in {zone}");
        }
    }
}

#[test]
fn a_likely_slip_is_pointed_out() {
    let home = Home::new();
    home.write("responses.json", r#"{"input": [{"role": "user", "content": "Hi"}]}"#);
    home.write(
        "wrapped.jsonl",
        r#"{"type": "user", "message": {"role": "user", "content": "Hi"}}"#,
    );
    home.write("sharegpt.json", r#"[{"from": "human", "value": "Hi"}]"#);
    home.write("near.json", r#"[{"message": "Hi", "input": "Hi", "from": "human"}]"#);
    home.write("other/notes.txt", "Not a store");
    insta::assert_snapshot!(home.transcript(&[
        // First, since with an upstream any folder is a replica of what has been written.
        "--store typo memory list",
        "--store other memory list",
        "memory add 'The code is 1' --key code --id first",
        "memory add 'The code is 2' --key code --id second",
        "memory get code",
        "session import s responses.json",
        "session import s wrapped.jsonl",
        "session import s sharegpt.json",
        "session import s near.json",
    ]));
}

#[test]
fn an_erasure_names_all_that_its_key_still_holds() {
    let home = Home::new();
    let late = |n| {
        format!(
            r#"{{"id": "late{n}", "key": "pin", "content": "PIN {n}", "created_at": "200{n}-01-01"}}"#
        )
    };
    home.write("late.jsonl", (0..10).map(late).collect::<Vec<_>>().join("\n"));
    insta::assert_snapshot!(home.transcript(&[
        "memory add 'PIN A' --key pin --id a",
        "memory add 'PIN B' --key pin --id b",
        "memory add 'PIN C' --key pin --id c",
        "memory add 'PIN D' --key pin --id d",
        "memory add 'PIN E' --key pin --id e",
        "memory add 'Door 1' --key door --id other",
        "memory forget a",
        "memory forget c --erase",
        "memory forget d --erase",
        "memory list --key pin --status current,expired,superseded,forgotten",
        "memory import late.jsonl",
        "memory forget e --erase",
        "memory forget other --erase",
    ]));
}
