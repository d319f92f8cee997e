//! A coding agent's hook on a prompt, beside a search from the shell.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::files::{annal, succeed};
use crate::measure::{race, row};
use crate::workload::{self, Result, query};

/// Each prompt is recorded, and looks for what bears on it. A session has ten prompts.
pub async fn run(size: usize) -> Result<()> {
    let (store, root, file) = (workload::folder()?, workload::folder()?, workload::file(size, 1)?);
    let command = || {
        let mut command = annal(store.path());
        command.current_dir(&root);
        command
    };
    succeed(command().args(["memory", "import"]).arg(file.path()))?;
    let (mut prompts, mut injections) = (0, 0);
    let prompt = async |n: usize| {
        let (session, name) = ((n / 10).to_string(), "UserPromptSubmit");
        let event = json!({"hook_event_name": name, "session_id": session, "prompt": query(n)});
        let mut hook = command();
        hook.args(["hook", "codex", "--timeout", "100"]);
        let mut child = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        child.stdin.take().ok_or("no stdin")?.write_all(event.to_string().as_bytes())?;
        prompts += 1;
        injections += usize::from(child.wait_with_output()?.stdout != b"{}\n");
        Ok(())
    };
    let search = async |n| succeed(command().args(["memory", "search", &query(n)]));
    let times = race(100, prompt, search).await?;
    if let Ok(failures) = std::fs::read_to_string(store.path().join("hook-failures.log")) {
        return Err(failures.into());
    }
    let what = format!("a prompt's hook, ms ({injections} of {prompts} injected)");
    row(&what, times, "a one-shot search");
    Ok(())
}
