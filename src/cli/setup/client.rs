//! Where each coding agent keeps a project's MCP servers, and in what shape.

use annal::{Error, Result};

use super::json::JsonFormat;
use super::toml::TomlFormat;

/// The name of the server in every client's file.
pub const SERVER: &str = "annal";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    /// Claude Code
    ClaudeCode,
    /// Cursor
    Cursor,
    /// Codex
    Codex,
    /// Gemini CLI
    Gemini,
}

/// How a client is to start the server.
pub struct Entry {
    pub transport: Option<&'static str>,
    pub command: String,
    pub args: Vec<String>,
}

/// Edits of a file's text, which leave all but the server's entry as it is.
pub trait Format {
    /// The arguments in the server's entry, if the file has one.
    fn args(&self, text: &str) -> Result<Option<Vec<String>>>;
    fn add(&self, text: &str, entry: &Entry) -> Result<String>;
    /// Changes the arguments that differ and appends the further ones, so that comments among them stay.
    fn set_args(&self, text: &str, args: &[String]) -> Result<String>;
    /// Has the client hand these variables of its environment to the server, besides those that it does.
    fn pass_on(&self, text: &str, variables: &[String]) -> Result<String>;
    fn remove(&self, text: &str) -> Result<String>;
    /// Whether there is no setting and no comment in it.
    fn is_blank(&self, text: &str) -> bool;
}

pub fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::invalid(reason).with_hint(
        "nothing was changed; correct the file, or edit it by hand with what --print shows",
    )
}

impl Client {
    pub fn name(self) -> String {
        clap::ValueEnum::to_possible_value(&self).map(|it| it.get_name().into()).unwrap_or_default()
    }

    /// Whether it starts a server without the user's environment.
    pub fn strips_variables(self) -> bool {
        matches!(self, Self::Codex | Self::Gemini)
    }

    /// Relative to the workspace's root.
    pub fn file(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".mcp.json",
            Self::Cursor => ".cursor/mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    pub fn format(self) -> &'static dyn Format {
        match self {
            Self::ClaudeCode => &JsonFormat { has_comments: false },
            Self::Cursor | Self::Gemini => &JsonFormat { has_comments: true },
            Self::Codex => &TomlFormat,
        }
    }

    pub fn entry(self, command: String) -> Entry {
        let args: &[_] = match self {
            // Cursor does not promise to start a server in the project's folder.
            Self::Cursor => &["mcp", "--workspace", "${workspaceFolder}"],
            // With a model that it does not know, Codex cuts the middle out of a longer reply.
            Self::Codex => &["mcp", "--max-chars", "11500"],
            _ => &["mcp"],
        };
        Entry {
            transport: matches!(self, Self::ClaudeCode | Self::Cursor).then_some("stdio"),
            command,
            args: args.iter().map(|&argument| argument.into()).collect(),
        }
    }

    pub fn next_step(self) -> &'static str {
        match self {
            Self::ClaudeCode => "start Claude Code here, and approve the server when it asks",
            Self::Cursor => "open this folder in Cursor, and enable the server in its settings",
            Self::Codex => "start Codex here; it reads this file only in a project that you trust",
            Self::Gemini => {
                "start Gemini CLI here; it starts servers only in a folder that you trust"
            }
        }
    }
}
