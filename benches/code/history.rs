//! A measure that needs no labels. A commit's message is asked with its parent checked out, and the
//! score is the share of the source files that it changed which are among the top ten.

use std::path::Path;

use regex::Regex;

use crate::fts5::Fts5;
use crate::{Annal, Result, git, print_scores};

const COMMITS: usize = 30;

struct Commit {
    parent: String,
    message: String,
    changed: Vec<String>,
}

/// The newest commits that change one to five source files, and say something about them.
fn commits(clone: &Path) -> Result<Vec<Commit>> {
    let source =
        Regex::new(r"\.(c|cc|cpp|cs|go|h|hpp|java|jsx?|kt|php|py|rb|rs|scala|swift|tsx?)$")?;
    let aside = Regex::new(
        r"(^|/)((deps|docs?|examples?|spec|testdata|tests?|__tests__|vendor)/|test_)|[._](spec|test)\.|Test\.java$",
    )?;
    let chore = Regex::new(r"(?i)\b(bump|merge|reformat|release|revert|typos?)\b")?;
    let trailer = Regex::new(r"(?im)^[a-z-]+-(by|id):.*$|https?://\S+")?;
    let format = "--format=%x01%P%x02%s%x02%b%x02";
    let log =
        git(clone, &["log", "-1500", "--no-merges", "--no-renames", "--name-status", format])?;
    let commit = |record: &str| {
        let [parent, subject, body, names] = record.split('\x02').collect::<Vec<_>>()[..] else {
            return None;
        };
        let modified = names.lines().filter_map(|line| line.strip_prefix("M\t"));
        let changed: Vec<_> = modified
            .filter(|it| source.is_match(it) && !aside.is_match(it))
            .map(String::from)
            .collect();
        let message = format!("{subject} {}", trailer.replace_all(body, ""));
        let words: Vec<_> = message.split_whitespace().collect();
        let is_telling = subject.split_whitespace().count() >= 4 && !chore.is_match(subject);
        (is_telling && (1..=5).contains(&changed.len())).then(|| Commit {
            parent: parent.into(),
            message: words.join(" ").chars().take(1000).collect(),
            changed,
        })
    };
    Ok(log.split('\x01').filter_map(commit).take(COMMITS).collect())
}

pub fn run(repositories: &[&Path]) -> Result<()> {
    let mut table = Vec::new();
    for repository in repositories {
        let (repository, scratch) = (repository.canonicalize()?, tempfile::tempdir()?);
        let (clone, annal, mut scores) = (scratch.path(), Annal::new()?, Vec::new());
        git(clone, &["clone", "-q", "--shared", &repository.to_string_lossy(), "."])?;
        for Commit { parent, message, changed } in commits(clone)? {
            git(clone, &["checkout", "-qf", &parent])?;
            let rankings = [annal.top_ten(clone, &message)?, Fts5::load(clone)?.top_ten(&message)?];
            let found = |top: Vec<String>| changed.iter().filter(|path| top.contains(path)).count();
            scores.push(rankings.map(|top| found(top) as f64 / changed.len() as f64));
        }
        table.push((repository.file_name().unwrap_or_default().to_string_lossy().into(), scores));
    }
    print_scores("Changed files found", &table);
    Ok(())
}
