//! Scanning a workspace, beside git. Both sides run as commands.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::measure::{milliseconds, race, row};
use crate::workload::{self, Result};

pub fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}

/// `ANNAL_BINARY` names another build to measure.
pub fn annal(store: &Path) -> Command {
    let own = env!("CARGO_BIN_EXE_annal").into();
    let mut command = Command::new(std::env::var_os("ANNAL_BINARY").unwrap_or(own));
    command.arg("--store").arg(store).args(["--project", &workload::project(0)]);
    command
}

pub async fn run(files: usize) -> Result<()> {
    let (root, store, mut rng) =
        (workload::folder()?, workload::folder()?, fastrand::Rng::with_seed(9));
    let path = |n: usize| root.path().join(format!("d{}/d{}/f{n}.txt", n / 400, n / 20));
    for n in 0..files {
        std::fs::create_dir_all(path(n).parent().ok_or("a file has a folder")?)?;
        std::fs::write(path(n), workload::text(&mut rng, 4000))?;
    }
    // Both read a file again that was changed just before they looked.
    std::thread::sleep(Duration::from_secs(if workload::is_bench() { 3 } else { 0 }));
    let git = |args: &[&str]| succeed(Command::new("git").args(args).current_dir(&root));
    let scan = || succeed(annal(store.path()).arg("scan").current_dir(&root));
    git(&["init", "--quiet"])?;
    let first =
        [milliseconds(async { scan() }).await?, milliseconds(async { git(&["add", "-A"]) }).await?];
    row(&format!("first scan of {files} files, ms"), first, "git add -A");
    git(&[
        "-c",
        "user.name=bench",
        "-c",
        "user.email=bench@example.com",
        "-c",
        "gc.auto=0",
        "commit",
        "--quiet",
        "-m",
        "all",
    ])?;

    let change = |n: usize| std::fs::write(path(0), n.to_string());
    let ours = async |n| change(n).map_err(Into::into).and_then(|()| scan());
    let theirs = async |n| change(n).map_err(Into::into).and_then(|()| git(&["status"]));
    row("rescan with one changed, ms", race(20, ours, theirs).await?, "git status");
    Ok(())
}
