//! The README and the manual, tried on the binary. A block's language says what is done with it:
//!
//! | Language | Check |
//! |---|---|
//! | `sh` | A page's blocks run in order as one script, in a new home and repository, with only `annal` and `git` on `PATH` |
//! | `bash`, `console` | They cannot run here. Their calls of `annal` have to parse |
//! | `toml` | It loads as `config.toml`, unless it opens with `# annal.toml`, or `[dependencies]` for Cargo |
//! | `xml` | It loads as a command map |
//! | `json` | It parses |
//! | `python` | `python/tests` runs it |
//! | `text`, `rust` | Output and source, which may not call `annal` |

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::{Home, help};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// `set -e` alone would miss a failure inside a pipe or an argument.
const PRELUDE: &str = r#"set -eu
annal() { command annal "$@" || { echo "annal $*" >> "$HOME/failed"; return 1; }; }
git init --quiet
"#;

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> Vec<PathBuf> {
    let manual = files_in("docs").filter(|path| path.extension().is_some_and(|it| it == "md"));
    manual.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name))).collect()
}

/// The language and the text of each block of code.
fn blocks(page: &str) -> Vec<(String, String)> {
    let (mut events, mut blocks) = (Parser::new(page), Vec::new());
    while let Some(event) = events.next() {
        let language = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => language.to_string(),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => String::new(),
            _ => continue,
        };
        let lines = events.by_ref().map_while(|event| match event {
            Event::Text(text) => Some(text.to_string()),
            _ => None,
        });
        blocks.push((language, lines.collect()));
    }
    blocks
}

/// A home with the folder `shop`, which has the files that the pages name.
fn reader_s_home() -> Home {
    let home = Home::new();
    home.write("shop/README.md", "# Shop\n\nIt sells things.\n");
    home.write("shop/src/lib.rs", "//! Orders.\n\npub mod db;\n");
    home.write("shop/src/db.rs", "/// Opens a transaction.\npub fn begin() {}\n");
    for path in files_in("examples/data") {
        let name = path.strip_prefix(ROOT).unwrap().display();
        home.write(&format!("shop/{name}"), fs::read(&path).unwrap());
    }
    fs::create_dir(home.path("bin")).unwrap();
    symlink(env!("CARGO_BIN_EXE_annal"), home.path("bin/annal")).unwrap();
    let folders = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&folders).map(|it| it.join("git")).find(|it| it.is_file());
    symlink(git.expect("this test needs git"), home.path("bin/git")).unwrap();
    home
}

fn run(script: &str) -> Result<(), String> {
    let home = reader_s_home();
    let output = fs::File::create(home.path("output")).unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{PRELUDE}{script}")]).current_dir(home.path("shop"));
    shell.env_clear().env("HOME", home.path("")).env("PATH", home.path("bin"));
    shell.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
    let mut shell = shell.process_group(0).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(300);
    while shell.try_wait().unwrap().is_none() {
        if Instant::now() > deadline {
            let kill = format!("kill -s KILL -- -{}", shell.id());
            Command::new("/bin/sh").args(["-c", &kill]).status().unwrap();
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let status = shell.wait().unwrap();
    let read = |name| fs::read_to_string(home.path(name)).unwrap_or_default();
    match read("failed") {
        failed if failed.is_empty() && status.success() => Ok(()),
        failed => Err(format!("{status}\n{failed}{}", read("output"))),
    }
}

fn load(file: &str, text: &str, line: &str) -> Result<(), String> {
    let home = Home::new();
    home.write(file, text);
    let output = home.run(line);
    let said = String::from_utf8(output.stderr).unwrap();
    if output.status.success() && !said.contains("warning") { Ok(()) } else { Err(said) }
}

fn read_config(text: &str) -> Result<(), String> {
    let home = Home::new();
    home.write("store/config.toml", text);
    let options = annal::Options::default().read_config(home.path("store"));
    options.map(drop).map_err(|error| error.to_string())
}

fn parse_calls<'a>(lines: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let home = Home::new();
    lines.flat_map(help::calls).try_for_each(|args| help::parse(&home, &args))
}

fn check(page: &str) -> Result<(), String> {
    let mut script = String::new();
    for (language, text) in blocks(page) {
        let joined = text.replace("\\\n", "");
        let is_call = |line: &str| line.trim_start_matches(['$', ' ']).starts_with("annal ");
        match language.as_str() {
            "sh" => script += &text,
            "bash" => parse_calls(joined.lines())?,
            "console" => parse_calls(joined.lines().filter_map(|line| line.strip_prefix("$ ")))?,
            "toml" if text.starts_with("[dependencies]") => {
                text.parse::<toml::Table>().map_err(|error| error.to_string())?;
            }
            "toml" if text.starts_with("# annal.toml") => load("annal.toml", &text, "status")?,
            // A command would connect to the hosts that the page makes up.
            "toml" if text.contains("upstream") => read_config(&text)?,
            "toml" => load("store/config.toml", &text, "memory list")?,
            "xml" => load("map.xml", &text, "command load map.xml")?,
            "markdown" => load(".annal/memories/page.md", &text, "--project shop doctor")?,
            "json" => {
                let mut values =
                    serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>();
                values.try_for_each(|value| value.map(drop)).map_err(|error| error.to_string())?;
            }
            "python" => {}
            "text" | "rust" if !text.lines().any(is_call) => {}
            _ => {
                return Err(format!("{} does not allow this `{language}` block:\n{text}", file!()));
            }
        }
    }
    run(&script)
}

#[test]
fn every_page_does_what_it_shows() {
    let failure = |path: PathBuf| {
        let reason = check(&fs::read_to_string(&path).unwrap()).err()?;
        Some(format!("{}: {reason}\n", path.display()))
    };
    let failures: String = pages().into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn a_page_that_is_wrong_fails() {
    let page = |language, text| format!("# Page\n\n```{language}\n{text}\n```\n");
    let (add, get) = (page("sh", "annal memory add x --id m"), page("sh", "annal memory get m"));
    assert_eq!(check(&format!("{add}{get}")), Ok(()));
    for (page, saying) in [
        (format!("{get}{add}"), "not found: m"),
        (page("sh", "annal memory get m | annal scan"), "not found: m"),
        (page("sh", "cargo --version"), "cargo"),
        (page("bash", "annal serve --port 1"), "--port"),
        (page("console", "$ annal serve \\\n  --port 1"), "--port"),
        (page("toml", "[provider.local]"), "unknown field"),
        (page("toml", "# annal.toml\nprojet = 'shop'"), "unknown field"),
        (page("toml", "upstream = 'mysql://127.0.0.1'"), "upstream"),
        (page("xml", "<CommandMap>"), "map.xml"),
        (page("json", "{"), "EOF"),
        (page("text", "annal stats"), "does not allow"),
        (page("", "ls"), "does not allow"),
    ] {
        let reason = check(&page).expect_err(&page);
        assert!(reason.contains(saying), "{reason}");
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase();
        let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
        Some(title.replace(' ', "-").chars().filter(is_kept).collect::<String>())
    };
    for page in pages() {
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, heading) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let has_heading =
                heading.is_empty() || text.lines().filter_map(anchor).any(|it| it == heading);
            let is_good = dest_url.contains("://") || target.exists() && has_heading;
            assert!(is_good, "{}: {dest_url}", page.display());
        }
    }
}
