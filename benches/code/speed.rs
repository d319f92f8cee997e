//! The time of a first answer, beside loading FTS5, and of an answer after an edit, beside `rg`.
//! Each is a new process, in a copy of the tree whose files are in the page cache.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::fts5::{self, Fts5};
use crate::{Annal, Result, git};

const QUESTIONS: [&str; 5] = [
    "how is a failed request retried",
    "where are settings loaded from the environment",
    "connection timeout",
    "parse",
    "how does the cache decide that an entry has expired",
];
/// Files that are newer than this are read again by every search.
const SETTLING: Duration = Duration::from_millis(2100);

struct Run {
    seconds: f64,
    /// As Linux last reported it.
    peak_megabytes: f64,
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

fn time(command: &mut Command) -> Result<Run> {
    let (started, mut peak) = (Instant::now(), f64::NAN);
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak_megabytes(child.id()).unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(2));
    }
    if !child.wait()?.success() {
        return Err(format!("{command:?} failed").into());
    }
    Ok(Run { seconds: started.elapsed().as_secs_f64(), peak_megabytes: peak })
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds.get(seconds.len() / 2).copied().unwrap_or(f64::NAN)
}

pub fn run(original: &Path) -> Result<()> {
    let (copy, files) = (tempfile::tempdir()?, fts5::files(original)?);
    let tree = copy.path();
    for path in &files {
        std::fs::create_dir_all(tree.join(path).parent().unwrap_or(tree))?;
        std::fs::copy(original.join(path), tree.join(path))?;
    }
    git(tree, &["init", "-q"])?;
    std::thread::sleep(SETTLING);
    let started = Instant::now();
    Fts5::load(tree)?;
    let loading = started.elapsed().as_secs_f64();
    let has_rg = Command::new("rg").arg("--version").output().is_ok();

    println!("{} files; loading FTS5 takes {loading:.2} s", files.len());
    println!("command              first, s  x FTS5  peak, MB  after an edit, ms  rg, ms  x rg");
    for arguments in
        [&["code", "search"][..], &["context", "build"], &["context", "build", "--scan"]]
    {
        let annal = Annal::new()?;
        let first = time(annal.command(tree, arguments).arg(QUESTIONS[0]))?;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for (number, question) in QUESTIONS.iter().enumerate() {
            let edited = tree.join(&files[number * files.len() / QUESTIONS.len()]);
            std::fs::File::options().append(true).open(edited)?.write_all(b"\nedited\n")?;
            ours.push(time(annal.command(tree, arguments).arg(question))?.seconds);
            if has_rg {
                // With its output discarded, `rg` would stop at the first match.
                let started = Instant::now();
                crate::output(Command::new("rg").current_dir(tree).args(["edited", "."]))?;
                theirs.push(started.elapsed().as_secs_f64());
            }
        }
        let (ours, theirs) = (median(ours), median(theirs));
        println!(
            "{:<20} {:>8.2}  {:>6.2}  {:>8.0}  {:>17.0}  {:>6.0}  {:>4.1}",
            arguments.join(" "),
            first.seconds,
            first.seconds / loading,
            first.peak_megabytes,
            ours * 1000.0,
            theirs * 1000.0,
            ours / theirs,
        );
        std::thread::sleep(SETTLING);
    }
    if !has_rg {
        println!("`rg` is not installed, so it was not timed");
    }
    Ok(())
}
