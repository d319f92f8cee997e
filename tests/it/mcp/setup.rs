use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Client;
use crate::cli::Home;

const FILES: [(&str, &str); 4] = [
    ("claude-code", ".mcp.json"),
    ("cursor", ".cursor/mcp.json"),
    ("codex", ".codex/config.toml"),
    ("gemini", ".gemini/settings.json"),
];

/// As a user who has installed annal and uses its default store.
fn setup(home: &Home, line: &str) -> std::process::Output {
    let installed = Path::new(env!("CARGO_BIN_EXE_annal")).parent().unwrap();
    let mut command = home.command_in("", &format!("setup {line}"));
    command.env("PATH", installed).env_remove("ANNAL_STORE").output().unwrap()
}

#[track_caller]
fn edited(home: &Home, line: &str, file: &str) -> String {
    let output = setup(home, line);
    assert!(output.status.success(), "{line}: {output:?}");
    fs::read_to_string(home.path(file)).unwrap_or("no file".into())
}

fn server(client: &str, text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    match client {
        "codex" => toml::from_str::<Value>(text).unwrap()["mcp_servers"]["annal"].take(),
        _ => text.parse::<Value>().unwrap()["mcpServers"]["annal"].take(),
    }
}

#[test]
fn each_client_gets_its_own_shape_which_print_shows_without_writing() {
    let written = FILES.map(|(client, file)| {
        let home = Home::new();
        let printed = setup(&home, &format!("{client} --print")).stdout;
        assert!(setup(&home, &format!("{client} --remove")).status.success());
        assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
        let text = edited(&home, &format!("{client} --project shop"), file);
        assert_eq!(text.as_bytes(), printed);
        assert_eq!(home.json("memory pack")["project_id"], "shop");
        format!("{file}\n{text}")
    });
    insta::assert_snapshot!(written.join("\n"));
}

#[test]
fn what_it_writes_starts_a_server_on_the_same_project_and_store() {
    for (client, file) in FILES {
        let home = Home::new();
        home.write("repo/.git/HEAD", "");
        home.write("repo/src/lib.rs", "");
        home.json_in("repo", "memory add 'before setup' --id m");
        let mut command = home.command_in("repo/src", &format!("setup {client} --read-only"));
        assert!(command.env("PATH", "").output().unwrap().status.success());

        let entry = server(client, &fs::read_to_string(home.path("repo").join(file)).unwrap());
        let root = home.path("repo").display().to_string();
        let args = entry["args"].as_array().unwrap().iter();
        let mut command = std::process::Command::new(entry["command"].as_str().unwrap());
        command.args(args.map(|it| it.as_str().unwrap().replace("${workspaceFolder}", &root)));
        command.env_clear().env("HOME", home.path(""));
        command.current_dir(home.path(if client == "cursor" { "" } else { "repo" }));
        let mut started = Client::greeted(command, client);
        assert_eq!(started.call("get_element", json!({"id": "m"}))["content"], "before setup");
        assert!(started.tools().iter().all(|tool| tool["name"] != "remember"));
    }
}

#[test]
fn adding_and_removing_keeps_every_other_byte() {
    let json = "{\n\t\"z\": 1.10,\n\t\"mcpServers\": {\n\t\t\"db\": {\"command\": \"\\u00e9\"}\n\t},\n\t\"a\": []\n}\n";
    let commented = "// ours\n{\n  /* theme */\n  \"mcpServers\": {\n    // the database\n    \"db\": {} // keep\n  }\n}";
    let toml = "# ours\nmodel = 'o'  # why\n\n[mcp_servers.db]\ncommand = \"db\"\n\n[tui]\nx = nan\n# y = 2\n";
    for (client, file, text) in [
        ("claude-code", ".mcp.json", json),
        ("gemini", ".gemini/settings.json", commented),
        ("codex", ".codex/config.toml", toml),
        ("codex", ".codex/config.toml", "# only a comment\n"),
        ("codex", ".codex/config.toml", "mcp_servers.db.command = 'db'\n"),
        ("codex", ".codex/config.toml", "mcp_servers = { db = { command = 'db' } } # inline\n"),
    ] {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let home = Home::new();
            home.write(file, &text);
            let added = edited(&home, client, file);
            let mut rest = added.chars();
            assert!(text.chars().all(|wanted| rest.any(|it| it == wanted)), "{added}");
            let args =
                if client == "codex" { r#"["mcp", "--max-chars", "11500"]"# } else { r#"["mcp"]"# };
            assert!(added.contains("\"annal\"") && added.contains(args), "{added}");
            assert!(!text.contains('\r') || !added.replace("\r\n", "").contains('\n'), "{added:?}");
            assert_eq!(edited(&home, client, file), added);
            assert_eq!(edited(&home, &format!("{client} --remove"), file), text);
        }
    }
}

#[test]
fn an_entry_that_is_there_gets_only_the_options_that_are_given() {
    let json = r#"{"mcpServers": {"annal": {"command": "/bin/a", "args": ["mcp", "-v", "--tools", "core"], "env": {"A": "1"}}}}"#;
    let toml = "# top\n[mcp_servers.annal]\ncommand = '/bin/a'\nargs = [\n  'mcp', '-v',\n  '--tools', 'core',\n]\n\n# about db\n[mcp_servers.db]\ncommand = 'db'\n\n[mcp_servers.annal.env]\nA = '1'\n";
    for (client, file, text, removed) in [
        ("claude-code", ".mcp.json", json, "no file"),
        (
            "codex",
            ".codex/config.toml",
            toml,
            "# top\n\n# about db\n[mcp_servers.db]\ncommand = 'db'\n",
        ),
    ] {
        let home = Home::new();
        home.write(file, text);
        assert_eq!(edited(&home, client, file), text);
        let changed = edited(&home, &format!("{client} --tools all --read-only"), file);
        let args = ["mcp", "-v", "--tools", "all", "--read-only"];
        assert_eq!(
            server(client, &changed),
            json!({"command": "/bin/a", "args": args, "env": {"A": "1"}})
        );
        assert_eq!(edited(&home, &format!("{client} --remove"), file), removed);
    }
}

#[test]
fn comments_among_the_arguments_stay() {
    let json = "{\n  \"mcpServers\": {\n    \"annal\": {\n      \"args\": [\n        // first\n        \"mcp\", /* why */\n        \"--tools\",\n        \"core\" // last\n      ]\n    }\n  }\n}\n";
    let toml = "[mcp_servers.annal]\nargs = [\n  # first\n  'mcp', # why\n  '--tools', 'core', # last\n]\n";
    for (client, file, text, old, new) in [
        (
            "gemini",
            ".gemini/settings.json",
            json,
            "\"core\" // last",
            "\"all\", // last\n        \"--read-only\"",
        ),
        ("codex", ".codex/config.toml", toml, "'core'", "\"all\", \"--read-only\""),
    ] {
        let home = Home::new();
        home.write(file, text);
        let changed = edited(&home, &format!("{client} --tools all --read-only"), file);
        assert_eq!(changed, text.replace(old, new));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_refused_and_nothing_is_written() {
    let files: [(usize, &[u8], &str); 9] = [
        (0, b"{\n\"mcpServers\": {\n", "line"),
        (0, b"{\"a\": 1,}", "line 1"),
        (0, b"// Claude Code reads no comments\n{}", "line 1"),
        (1, b"[]", "not a JSON object"),
        (1, b"\xff\xfe{\0}\0", "not UTF-8"),
        (2, b"a = 1\n[b\n", "line 2"),
        (2, b"mcp_servers = 1", "not a table"),
        (3, b"{\"mcpServers\": []}", "not an object"),
        (3, b"{} {}", "line 1"),
    ];
    for (which, bytes, saying) in files {
        let (home, (client, file)) = (Home::new(), FILES[which]);
        home.write(file, bytes);
        for flag in ["", "--remove"] {
            let output = setup(&home, &format!("{client} {flag}"));
            let said = String::from_utf8(output.stderr).unwrap();
            assert!(said.contains(file) && said.contains(saying), "{said}");
            assert_eq!(output.status.code(), Some(2));
        }
        assert_eq!(fs::read(home.path(file)).unwrap(), bytes);
        assert!(!home.path("annal.toml").exists());
    }
}

#[cfg(unix)]
#[test]
fn a_symlink_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let home = Home::new();
    home.write("real.json", "{}");
    fs::set_permissions(home.path("real.json"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", home.path(".mcp.json")).unwrap();
    assert_eq!(server("claude-code", &edited(&home, "claude-code", "real.json"))["args"][0], "mcp");
    assert!(home.path(".mcp.json").is_symlink());
    assert_eq!(home.path("real.json").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
