//! Telling what a file is, from its name and its first bytes.

use std::path::Path;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::facts::{mem0_markdown, table};
use crate::hint::Hint;
use crate::{Error, Input, Result};

annal_events::words! {
    /// A kind of file that can be imported.
    #[non_exhaustive]
    pub enum ImportFormat as "format" {
        /// Memories as annal prints them, a MemoryPack, or the reference MCP memory server's file.
        Json = "json",
        /// Notes with front matter.
        Markdown = "markdown",
        /// An element in YAML.
        Yaml = "yaml",
        /// mem0's JSON.
        Mem0 = "mem0",
        /// The Markdown export of mem0's plugin.
        Mem0Markdown = "mem0-markdown",
        /// Notes with typed links.
        BasicMemory = "basic-memory",
        /// Cursor's `.mdc` files.
        CursorRules = "cursor-rules",
        /// `AGENTS.md`, `CLAUDE.md` and their like.
        Instructions = "instructions",
        /// A table with commas, semicolons or tabs.
        Csv = "csv",
        /// A table with tabs.
        Tsv = "tsv",
        /// A Letta agent file, which has both memories and messages.
        Letta = "letta",
        /// Messages in a provider's form, or what annal has exported.
        Messages = "messages",
        /// A transcript of Claude Code.
        ClaudeCode = "claude-code",
        /// A rollout of Codex.
        Codex = "codex",
        /// A chat of Gemini CLI.
        Gemini = "gemini",
        /// A transcript of Cursor.
        Cursor = "cursor",
        /// ChatGPT's `conversations.json`.
        ChatGpt = "chatgpt",
        /// LangChain's messages.
        LangChain = "langchain",
        /// A trajectory of SWE-agent.
        SweAgent = "swe-agent",
    }
}

use ImportFormat::*;

impl ImportFormat {
    pub(super) fn has_memories(self) -> bool {
        self <= Letta
    }

    pub(super) fn has_messages(self) -> bool {
        self >= Letta
    }

    pub(super) fn is_markdown(self) -> bool {
        matches!(self, Markdown | BasicMemory | CursorRules | Instructions)
    }

    /// The refusal of a file that is for the other command.
    pub(super) fn misplaced(self, name: &str) -> Error {
        let (holds, hint) = match self.has_messages() {
            true => ("a conversation", Hint::ImportAsSession),
            false => ("memories", Hint::ImportAsMemories),
        };
        Error::invalid(format!("{name} holds {holds}, in the format `{self}`")).suggest(hint)
    }

    pub(super) fn by_name(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        if ["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"].contains(&name) {
            return Some(Instructions);
        }
        Some(match name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "md" | "markdown" => Markdown,
            "mdc" | "cursorrules" => CursorRules,
            "yaml" | "yml" => Yaml,
            "csv" => Csv,
            "tsv" => Tsv,
            _ => return None,
        })
    }

    /// What an input is, if that shows, and the input from its start.
    pub(super) fn of(input: Input) -> Result<(Option<Self>, Input)> {
        let named = input.as_path().and_then(Self::by_name);
        let (head, input) = input.peek()?;
        // Some agent files are JSON within a JSON string.
        if head.starts_with(r#""{"#) && ["agents", "agent_type"].iter().any(|it| head.contains(it))
        {
            return Self::of(input.unquoted()?);
        }
        let is_json = head.lines().any(|line| line.trim_start().starts_with(['{', '[']));
        let format = match named {
            None | Some(Markdown) if mem0_markdown::is_export(&head) => Some(Mem0Markdown),
            Some(named) => Some(named),
            None if head.trim_start().starts_with("---") => Some(Markdown),
            None if is_json => of_json(&head),
            None if head.trim_start().starts_with("# ") => Some(Markdown),
            None => table::has_header(&head).then_some(Csv),
        };
        Ok((format, input))
    }
}

/// The first object that shows a format decides. One that is cut off shows the keys before the cut.
fn of_json(head: &str) -> Option<ImportFormat> {
    let starts = head.find('{').into_iter().chain(head.match_indices("\n{").map(|(at, _)| at + 1));
    starts.take(100).find_map(|start| {
        let mut keys = Keys::default();
        let _ = (&mut keys).deserialize(&mut serde_json::Deserializer::from_str(&head[start..]));
        let within = keys.first_message.as_ref().and_then(|message| message.format());
        let is_transcript = keys.has("messages") || keys.has("entries");
        keys.format()
            .or(within.filter(|it| it.has_messages()))
            .or(is_transcript.then_some(Messages))
    })
}

/// The keys of an object, and of the first of its `messages`.
#[derive(Default)]
struct Keys {
    own: Vec<String>,
    /// Its `role` is that of someone in a chat.
    is_turn: bool,
    first_message: Option<Box<Keys>>,
}

impl Keys {
    fn has(&self, key: &str) -> bool {
        self.own.iter().any(|own| own == key)
    }

    fn format(&self) -> Option<ImportFormat> {
        let any = |keys: &str| keys.split(' ').any(|key| self.has(key));
        let all = |keys: &str| keys.split(' ').all(|key| self.has(key));
        Some(match () {
            _ if all("type content additional_kwargs") || all("lc kwargs") => LangChain,
            _ if all("type data") && self.own.len() == 2 => LangChain,
            _ if all("operation sessionId") || all("messageId snapshot") => ClaudeCode,
            _ if self.is_turn
                && any("content")
                && !any("tags kind scope project_id confidence") =>
            {
                Messages
            }
            _ if any("content memories elements entities entityType") => Json,
            _ if any("memory results") => Mem0,
            _ if any("projectHash") => Gemini,
            _ if any("core_memory") => Letta,
            _ if any("messages entries") => return None,
            _ if any("parentUuid leafUuid") || all("uuid sessionId") => ClaudeCode,
            _ if all("type payload") || any("record_type") || all("id timestamp instructions") => {
                Codex
            }
            _ if all("role message") => Cursor,
            _ if any("mapping") => ChatGpt,
            _ if any("agents blocks") => Letta,
            _ if any("trajectory history") => SweAgent,
            _ if all("label value") => Letta,
            _ => return None,
        })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Keys {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Keys {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object, or a list of them")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            self.own.push(key.clone());
            match key.as_str() {
                "messages" => {
                    object.next_value_seed(&mut **self.first_message.get_or_insert_default())?
                }
                "role" => {
                    let role: serde_json::Value = object.next_value()?;
                    self.is_turn = ["user", "assistant", "system", "developer", "tool"]
                        .iter()
                        .any(|it| role == *it);
                }
                _ => drop(object.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        list.next_element_seed(self)?;
        while list.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}
