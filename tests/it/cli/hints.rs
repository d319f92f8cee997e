//! What hints name exists, and the library names the command line only in its table of hints.

use std::path::{Path, PathBuf};

use annal::hint::{FrontEnd, Hint};
use regex::Regex;

use super::help::PAGES;

/// The Rust files under a folder of the repository, without their comments.
fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let paths = walkdir::WalkDir::new(root.join(folder)).into_iter();
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        (path.strip_prefix(root).unwrap().into(), code.collect::<Vec<_>>().join("\n"))
    };
    let paths = paths.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(read).collect()
}

/// The first group of each match.
pub fn found<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|it| it.get(1).unwrap().as_str()).collect()
}

/// The hints that are written out in a folder's source.
pub fn written_in(folder: &str) -> Vec<String> {
    let written = |(_, code): &(PathBuf, String)| {
        let hints = found(r#"with_hint\(\s*(?:format!\(\s*)?"((?:[^"\\]|\\.)*)""#, code);
        hints.into_iter().map(String::from).collect::<Vec<_>>()
    };
    let hints: Vec<_> = sources(folder).iter().flat_map(written).collect();
    assert!(!hints.is_empty(), "{folder}");
    hints
}

/// The table's hints for a server's caller. Those to pass on have the command line's wording.
pub fn for_callers_of(front_end: FrontEnd, lead: &str) -> Vec<String> {
    let own = |hint: &Hint| {
        let is_passed_on =
            hint.wording(front_end) == format!("{lead}{}", hint.wording(FrontEnd::Cli));
        (!is_passed_on).then(|| hint.wording(front_end))
    };
    Hint::all().iter().filter_map(own).collect()
}

pub fn names_the_command_line(text: &str) -> bool {
    !found(r"(`annal [a-z-]|[ `]--[a-z]{2})", text).is_empty()
}

fn names_only_what_exists(hint: &str) -> bool {
    let page = |command: &str| PAGES.iter().find(|page| page.command == command.trim());
    let flags = |text| found(r"(?:^|[ `])(--[a-z][a-z-]*)", text);
    let has = |text: &str, flag: &str| text.split([' ', ',', '\n', '.']).any(|word| word == flag);
    let call_exists = |call| {
        let mut words = found(r"(?:^| )([a-z]\S*)", call).into_iter();
        let last =
            words.try_fold(page("").unwrap(), |at, word| match at.subcommands().is_empty() {
                true => Some(at),
                false => page(&format!("{} {word}", at.command)),
            });
        last.is_some_and(|page| flags(call).iter().all(|flag| has(&page.text, flag)))
    };
    found("`annal ([^`]*)`", hint).into_iter().all(call_exists)
        && flags(hint).iter().all(|flag| PAGES.iter().any(|page| has(&page.text, flag)))
}

#[test]
fn no_hint_names_a_command_or_a_flag_that_does_not_exist() {
    for wrong in ["run `annal queue redo`", "`annal scan --partial`", "pass --ignore"] {
        assert!(!names_only_what_exists(wrong), "{wrong}");
    }
    let table = Hint::all().into_iter().map(|hint| hint.wording(FrontEnd::Cli));
    for hint in table.chain(written_in("src")) {
        assert!(names_only_what_exists(&hint), "{hint}");
    }
}

#[test]
fn the_library_names_commands_and_flags_only_in_its_table_of_hints() {
    let files = ["src", "actors/src", "events/src", "postgres/src"].into_iter().flat_map(sources);
    let naming: Vec<_> = files
        .filter(|(path, _)| !path.starts_with("src/cli") && !path.starts_with("src/server"))
        .filter(|(path, _)| !path.ends_with("tests.rs"))
        .filter_map(|(path, code)| names_the_command_line(&code).then_some(path))
        .collect();
    assert_eq!(naming, [Path::new("actors/src/hint.rs")]);
}
