//! The binary, run as a user would run it.

mod basics;
mod code;
#[cfg(unix)]
mod docs;
#[cfg(target_os = "linux")]
mod doctor;
mod frames;
mod help;
pub mod hints;
#[cfg(unix)]
mod interrupts;
#[cfg(unix)]
mod modes;
mod projects;
mod queue;
mod receipts;
mod repository;
mod sessions;
mod spellings;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::fixture::upstream_of;

/// An empty home folder, with a store and a folder to work in.
pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        crate::fixture::write_file(&self.0, relative, content);
    }

    pub fn isolated(&self, program: impl AsRef<Path>, dir: &str, line: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(shlex::split(line).unwrap()).current_dir(self.path(dir));
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.path(""));
        if cfg!(windows) {
            // Without its own folder's name, Windows opens no socket.
            command.env("SYSTEMROOT", std::env::var_os("SYSTEMROOT").unwrap());
            command.envs(["USERPROFILE", "APPDATA", "TMP"].map(|name| (name, self.path(""))));
        }
        command.env("ANNAL_STORE", self.path("store"));
        // `setup` opens no store, and refuses an upstream that the server would not be given.
        let upstream = upstream_of(&self.path("store")).filter(|_| !line.contains("setup "));
        command.envs(upstream.map(|url| ("ANNAL_UPSTREAM", url)));
        command
    }

    pub fn command_in(&self, dir: &str, line: &str) -> Command {
        self.isolated(env!("CARGO_BIN_EXE_annal"), dir, line)
    }

    pub fn run(&self, line: &str) -> Output {
        let mut output = self.command_in("", line).output().unwrap();
        // A run with `ANNAL_TEST_UPSTREAM` adds this line, and may differ in nothing else.
        if upstream_of(self.0.path()).is_some() {
            let position =
                regex::bytes::Regex::new(r#"(at position|\{"position":).*lag.*\n$"#).unwrap();
            output.stderr = position.replace(&output.stderr, b"").into();
        }
        output
    }

    #[track_caller]
    pub fn json_in(&self, dir: &str, line: &str) -> Value {
        let output = self.command_in(dir, &format!("--json {line}")).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.json_in("", line)
    }

    /// Its stdout and then its stderr.
    #[track_caller]
    pub fn text_in(&self, dir: &str, line: &str) -> String {
        let Output { status, stdout, stderr } = self.command_in(dir, line).output().unwrap();
        let text = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(status.success(), "{line}: {text}");
        text
    }

    /// Makes a folder a repository on this branch, by the one file that says so. It needs no git.
    pub fn check_out(&self, dir: &str, branch: &str) {
        self.write(&format!("{dir}/.git/HEAD"), format!("ref: refs/heads/{branch}\n"));
        self.write(&format!("{dir}/.git/refs/heads/{branch}"), "");
    }

    /// What a terminal would show of these commands, stderr marked with `!`.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let show = |line: &&str| {
            let Output { status, stdout, stderr } = self.run(line);
            let errors: String = String::from_utf8(stderr)
                .unwrap()
                .lines()
                .map(|line| format!("! {line}\n"))
                .collect();
            let status = if status.success() { String::new() } else { format!("{status}\n") };
            format!("$ annal {line}\n{}{errors}{status}", String::from_utf8(stdout).unwrap())
        };
        let text = lines
            .iter()
            .map(show)
            .collect::<String>()
            .replace(self.0.path().to_str().unwrap(), "HOME");
        let varying = r"[0-9a-f]{64}|[0-9a-f]{8}-[0-9a-f-]{27}|20[2-9]\d-\d\d-\d\dT[\d:.]+Z";
        let text = regex::Regex::new(varying).unwrap().replace_all(&text, "…");
        let day_of_a_label = regex::Regex::new(r", 20[2-9]\d-\d\d-\d\d\]").unwrap();
        day_of_a_label.replace_all(&text, ", …]").into()
    }
}
