//! How well and how fast the binary finds code, beside SQLite's FTS5 and ripgrep.
//!
//! ```text
//! cargo bench --bench code -- questions QUESTIONS.jsonl CHECKOUTS
//! cargo bench --bench code -- history REPOSITORY...
//! cargo bench --bench code -- speed TREE
//! ```
//!
//! The data is not in this repository, and is only read. Without arguments each part runs on a few
//! files of our own, which only shows that it runs.

mod fts5;
mod history;
mod questions;
mod speed;

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    output(Command::new("git").current_dir(folder).args(arguments))
}

/// The binary, with a new store and no settings.
struct Annal {
    home: TempDir,
}

impl Annal {
    fn new() -> Result<Self> {
        Ok(Self { home: tempfile::tempdir()? })
    }

    fn command(&self, tree: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_annal"));
        command.current_dir(tree).env_clear().env("HOME", self.home.path());
        command.arg("--store").arg(self.home.path().join("store")).arg("--json").args(arguments);
        command
    }

    /// The first ten files of a context, each at its first place.
    fn top_ten(&self, tree: &Path, question: &str) -> Result<Vec<String>> {
        let mut build = self.command(tree, &["context", "build", "--scan", "--", question]);
        let context: Value = serde_json::from_str(&output(&mut build)?)?;
        let included = context["included"].as_array().ok_or("a context has no `included`")?;
        let mut files = Vec::new();
        for path in included.iter().filter_map(|item| item["path"].as_str()) {
            if files.len() < 10 && tree.join(path).is_file() && !files.iter().any(|it| it == path) {
                files.push(path.to_owned());
            }
        }
        Ok(files)
    }
}

/// Prints a table of annal's and FTS5's scores, with their means for each repository and for all.
fn print_scores(measure: &str, repositories: &[(String, Vec<[f64; 2]>)]) {
    let all = repositories.iter().flat_map(|(_, scores)| scores.clone()).collect();
    println!("{measure:<24} questions  annal   FTS5");
    for (name, scores) in repositories.iter().chain([&("all".into(), all)]) {
        let mean = |at: usize| scores.iter().map(|it| it[at]).sum::<f64>() / scores.len() as f64;
        println!("{name:<24} {:>9}  {:.3}  {:.3}", scores.len(), mean(0), mean(1));
    }
}

fn toy() -> Result<()> {
    let checkouts = tempfile::tempdir()?;
    let shop = checkouts.path().join("shop");
    std::fs::create_dir(&shop)?;
    std::fs::write(shop.join("mail.py"), "def send_receipt(order):\n    pass\n")?;
    git(&shop, &["init", "-q"])?;
    for (body, message) in
        [("sum(prices)", "Start"), ("round(sum(prices))", "Round a cart's total")]
    {
        std::fs::write(shop.join("cart.py"), format!("def total(prices):\n    return {body}\n"))?;
        git(&shop, &["add", "."])?;
        let author = ["-c", "user.name=A", "-c", "user.email=a@example.com"];
        git(&shop, &[&author[..], &["commit", "--no-gpg-sign", "-qm", message]].concat())?;
    }
    let questions = checkouts.path().join("questions.jsonl");
    let question = json!({"repository": "a/shop", "query": "sum of prices", "files": ["cart.py"]});
    std::fs::write(&questions, question.to_string())?;
    questions::run(&questions, checkouts.path())?;
    history::run(&[&shop])?;
    speed::run(&shop)
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with("--")).collect();
    let paths: Vec<_> = arguments.iter().skip(1).map(Path::new).collect();
    match (arguments.first().map(String::as_str), &paths[..]) {
        (None, _) => toy(),
        (Some("questions"), [questions, checkouts]) => questions::run(questions, checkouts),
        (Some("history"), [_, ..]) => history::run(&paths),
        (Some("speed"), [tree]) => speed::run(tree),
        _ => Err("give `questions FILE CHECKOUTS`, `history REPOSITORY...` or `speed TREE`".into()),
    }
}
