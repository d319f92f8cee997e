//! The whole tree of `--help`: its examples, and its flags.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::Home;

pub struct Page {
    /// Such as `memory add`.
    pub command: String,
    pub text: String,
}

impl Page {
    /// The indented lines under a heading.
    fn section(&self, heading: &str) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().skip_while(move |line| *line != heading).skip(1);
        lines.take_while(|line| line.starts_with("  "))
    }

    pub fn subcommands(&self) -> Vec<&str> {
        let names = self.section("Commands:").filter_map(|line| line[2..].split(' ').next());
        names.filter(|name| !["", "help"].contains(name)).collect()
    }
}

pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let (home, mut unread, mut pages) = (Home::new(), vec![String::new()], Vec::new());
    while let Some(command) = unread.pop() {
        let text = String::from_utf8(home.run(&format!("{command} --help")).stdout).unwrap();
        let page = Page { command, text };
        let within = |name: &&str| format!("{} {name}", page.command).trim().to_owned();
        unread.extend(page.subcommands().iter().map(within));
        pages.push(page);
    }
    assert!(pages.iter().any(|page| page.command == "command tool add"));
    pages
});

/// The arguments of each call of `annal` in a line of shell.
pub fn calls(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is not closed: {line}"));
    let redirects = |word: &&String| word.trim_start_matches('2').starts_with(['<', '>']);
    let call = |command: &[String]| {
        let start = command.iter().position(|it| !it.contains('=') || it.contains("$("))?;
        let args = command[start + 1..].iter().take_while(|word| !redirects(word));
        let is_captured = command[start].ends_with("$(annal");
        let unwrapped = |word: &String| word.trim_end_matches(|c| is_captured && c == ')').into();
        (is_captured || command[start] == "annal").then(|| args.map(unwrapped).collect())
    };
    words
        .split(|word| ["|", "&", "&&", "||", ";"].contains(&word.as_str()))
        .filter_map(call)
        .collect()
}

/// Parses a call without running it. Two flags that conflict go before it: the parser checks a
/// command in full before the flags that precede it, so it gets to them only if the rest is right.
pub fn parse(home: &Home, args: &[String]) -> Result<(), String> {
    let mut command = home.command_in("", "--no-project --project conflicting");
    let output = command.args(args).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    let is_help = args.iter().any(|it| ["--help", "--version"].contains(&it.as_str()));
    match said.contains("the argument '--no-project' cannot be used with '--project") {
        false if !(is_help && output.status.success()) => {
            Err(format!("annal {}: {said}", args.join(" ")))
        }
        _ => Ok(()),
    }
}

#[test]
fn a_wrong_example_does_not_parse() {
    let home = Home::new();
    let outcome =
        |line| calls(line).iter().map(|args| parse(&home, args).is_ok()).collect::<Vec<_>>();
    assert_eq!(
        outcome("echo annal | A=1 annal memory add - > id && x=$(annal stats)"),
        [true, true]
    );
    for line in [
        "annal memory add",
        "annal memory add x --kynd fact",
        "annal memory add x --scope everywhere",
        "annal context generate --path src --sync --async",
        "annal memory remember x",
    ] {
        assert_eq!(outcome(line), [false], "{line}");
    }
    assert!(!home.path("store").exists());
}

#[test]
fn every_command_has_an_example_of_itself_and_every_example_parses() {
    let home = Home::new();
    for page in PAGES.iter() {
        let examples: Vec<_> = page.section("Example:").flat_map(calls).collect();
        examples.iter().for_each(|args| parse(&home, args).unwrap());
        let own: Vec<_> = page.command.split_whitespace().collect();
        let shows_it = |args: &Vec<String>| {
            own.is_empty() || args.windows(own.len()).any(|words| words == own)
        };
        assert!(examples.iter().any(shows_it), "{} has no example", page.command);
    }
}

#[test]
fn a_flag_takes_the_same_kind_of_value_on_every_command() {
    let flag = Regex::new(r"(?m)^  (?:-\w, |    )(--[\w-]+)(?: \[?<(\S+)>)?").unwrap();
    let mut values = BTreeMap::<_, BTreeSet<_>>::new();
    for found in PAGES.iter().flat_map(|page| flag.captures_iter(&page.text)) {
        let value = found.get(2).map_or("", |value| value.as_str());
        values.entry(found[1].to_owned()).or_default().insert(value);
    }
    values.retain(|_, values| values.len() > 1);
    // The ends of a range are those of what is compared, and `annal --version` is the program's.
    assert_eq!(Vec::from_iter(values.keys()), ["--from", "--to", "--version"], "{values:?}");
}

#[test]
fn a_wrong_call_shows_a_right_one() {
    let home = Home::new();
    home.write("monday/annal.redb", "");
    insta::assert_snapshot!(home.transcript(&[
        "memory update m1 'Orders are in SQLite'",
        "context generate src",
        "context generate src --json",
        "search orders",
        "forget m1 --json",
        "import monday",
        "restore monday",
        "memory add x --expires 7d",
    ]));
}

#[test]
fn help_that_speaks_of_a_writer_says_where_writers_are_configured() {
    let flag = Regex::new(r"(?m)^      --(summary-)?writer ").unwrap();
    for page in PAGES.iter().filter(|page| flag.is_match(&page.text)) {
        assert!(page.text.contains("[writers.ID]"), "{}", page.text);
    }
}

#[test]
fn a_command_for_frames_says_once_that_they_are_notes() {
    let note = Regex::new(r"\bnotes?\b").unwrap();
    let pages = PAGES.iter().filter(|page| page.command.starts_with("context "));
    for page in pages.filter(|page| page.text.contains("frame")) {
        assert_eq!(note.find_iter(&page.text).count(), 1, "{}", page.text);
    }
}
