//! Printing. Results go to stdout and all else to stderr, and stored text cannot drive a terminal.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use annal::{Error, Freshness, Json, Result};
use serde::Serialize;

use crate::server::text::escape;
pub use crate::server::text::{brief, line};

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// Prints a reply as JSON, or as the lines that `text` makes of it.
    pub fn reply<T: Serialize>(
        self,
        reply: &T,
        text: impl FnOnce(&T) -> Vec<String>,
    ) -> Result<()> {
        if self.json {
            return self.print_json(reply);
        }
        let lines: String =
            text(reply).iter().map(|line| escape(line, &['\n', '\t']) + "\n").collect();
        write(&lines)
    }

    pub fn print_json(self, reply: &impl Serialize) -> Result<()> {
        self.exact(&format!("{}\n", Json::encode(reply)?))
    }

    /// Prints text byte for byte, unless it would reach a terminal.
    pub fn exact(self, text: &str) -> Result<()> {
        if !io::stdout().is_terminal() {
            return write(text);
        }
        write(&(escape(text.trim_end_matches('\n'), &['\n', '\t']) + "\n"))
    }

    /// Tells a person something that is not the result.
    pub fn note(self, text: impl AsRef<str>) {
        if !self.json {
            let _ = writeln!(io::stderr(), "{}", line(text.as_ref()));
        }
    }

    /// Tells a person or a program of something that is amiss, but stops nothing.
    pub fn warn(self, text: &str) {
        match self.json {
            true => drop(writeln!(io::stderr(), "{}", serde_json::json!({"warning": text}))),
            false => self.note(format!("warning: {text}")),
        }
    }

    /// It goes to stderr, so that a result is the same bytes on every node.
    pub fn freshness(self, freshness: Freshness) {
        match Json::encode(&freshness) {
            Ok(json) if self.json => drop(writeln!(io::stderr(), "{json}")),
            _ => self.note(format!(
                "at position {}, lag at most {} ms",
                freshness.position, freshness.lag_ms
            )),
        }
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        match Json::encode(error) {
            Ok(json) if self.json => drop(writeln!(io::stderr(), "{json}")),
            _ => {
                for message in [&error.to_string()].into_iter().chain(error.other_errors()) {
                    self.note(format!("error: {}", brief(message, 1000)));
                }
                self.note(format!("hint: {}", error.hint()));
            }
        }
        ExitCode::from(if error.code().is_bad_input() { 2 } else { 1 })
    }
}

fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        // Whoever was reading has had enough, and all that was acknowledged is on disk.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
        written => Ok(written?),
    }
}
