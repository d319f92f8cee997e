//! The Markdown files in which a team shares memories and notes. `docs/team.md` describes them.
//!
//! Anyone who can push may have written one, so nothing in it can widen whom a memory is served to.

use annal_actors::frames::ImportedFrame;
use annal_actors::memory::opening;
use serde::Serialize;

use super::fields::{Fields, limits_audience};
use super::{frames, front_matter};
use crate::input::place;
use crate::{Element, Error, Frame, Hash, Json, Period, Result, Timestamp};

/// The line between a memory's content and its details.
const DETAILS: &str = "<!-- details -->";

/// What leaves the store of a memory that is shared.
#[derive(Clone, Serialize)]
pub(crate) struct SharedMemory {
    pub id: String,
    pub name: String,
    pub content: String,
    pub details: String,
    pub description: String,
    pub kind: String,
    pub key: Option<String>,
    pub tags: Vec<String>,
    pub paths: Vec<String>,
    pub related_to: Vec<String>,
    pub confidence: f64,
    pub is_active: bool,
    pub expires: Option<Timestamp>,
    pub author: String,
    /// It never changes in a store, so it is no part of the digest.
    #[serde(skip)]
    pub created: Option<Timestamp>,
}

/// As it reads back from a file, whichever line ends git gives that.
fn as_in_a_file(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").trim().into()
}

/// Front matter in the JSON that YAML includes, and then the text. Empty fields are left out.
fn document(fields: &[(&str, serde_json::Value)], text: &str) -> String {
    let written = fields.iter().map(|(name, value)| (name, value.to_string()));
    let filled = written.filter(|(_, value)| !["null", "\"\"", "[]"].contains(&&**value));
    let lines: String = filled.map(|(name, value)| format!("{name}: {value}\n")).collect();
    format!("---\n{lines}---\n\n{text}\n")
}

/// The first line that git has put into a file that it could not merge.
fn conflict(text: &str) -> Option<u64> {
    let line_of = |mark| (1..).zip(text.lines()).find(|it| it.1.starts_with(mark)).map(|it| it.0);
    line_of("<<<<<<< ").filter(|_| line_of(">>>>>>> ").is_some())
}

/// A file's front matter and its text.
fn parts<'t>(text: &'t str, file: &str) -> Result<(Fields, &'t str)> {
    if let Some(line) = conflict(text) {
        return Err(Error::invalid("it has a merge conflict")
            .at(place(file, line))
            .with_hint("resolve it"));
    }
    let front_matter::Parts { entries, body, is_broken } = front_matter::split(text, file, false)?;
    let fields = || {
        if is_broken {
            return Err(Error::invalid("its front matter is not YAML between two lines of ---"));
        }
        let mut fields = Vec::new();
        for (name, mut value) in entries {
            value.quote();
            fields.push((name, Json::encode(&value)?));
        }
        Fields::of(&Json::object(fields.iter().map(|(name, value)| (&**name, value.clone()))))
    };
    Ok((fields().map_err(|error| error.at(file))?, body.trim()))
}

impl SharedMemory {
    pub(crate) fn of(memory: &Element) -> Self {
        let memory = memory.clone();
        Self {
            id: memory.id,
            name: if memory.name == opening(&memory.content) { String::new() } else { memory.name },
            content: as_in_a_file(&memory.content),
            details: as_in_a_file(&memory.details.unwrap_or_default()),
            description: memory.description,
            kind: memory.kind.unwrap_or_default(),
            key: memory.key,
            tags: memory.tags,
            paths: memory.paths,
            related_to: memory.related_to,
            confidence: memory.confidence.unwrap_or(1.0),
            is_active: memory.is_active,
            expires: memory.expires_at,
            author: memory.author,
            created: Some(memory.created_at),
        }
    }

    pub(crate) fn digest(&self) -> Hash {
        Hash::of(serde_json::to_vec(self).unwrap_or_default())
    }

    pub(crate) fn to_text(&self) -> String {
        let fields = [
            ("id", self.id.clone().into()),
            ("name", self.name.clone().into()),
            ("description", self.description.clone().into()),
            ("kind", self.kind.clone().into()),
            ("key", self.key.clone().into()),
            ("tags", self.tags.clone().into()),
            ("paths", self.paths.clone().into()),
            ("related_to", self.related_to.clone().into()),
            ("confidence", Some(self.confidence).filter(|it| *it < 1.0).into()),
            ("is_active", (!self.is_active).then_some(false).into()),
            ("expires", self.expires.map(|time| time.to_string()).into()),
            ("author", self.author.clone().into()),
            ("created", self.created.map(|time| format!("{time:.0}")).into()),
        ];
        match self.details.as_str() {
            "" => document(&fields, &self.content),
            details => document(&fields, &format!("{}\n\n{DETAILS}\n\n{details}", self.content)),
        }
    }

    /// Its id is `stem` unless it gives one. Also gives the fields that were passed over.
    pub(crate) fn read(text: &str, file: &str, stem: &str) -> Result<(Self, Vec<String>)> {
        let (fields, body) = parts(text, file)?;
        Self::from_parts(fields, body, stem).map_err(|error| error.at(file))
    }

    fn from_parts(mut fields: Fields, body: &str, stem: &str) -> Result<(Self, Vec<String>)> {
        let is_a_line = |&at: &usize| {
            let rest = body[at + DETAILS.len()..].lines().next().unwrap_or_default();
            body[..at].ends_with('\n') && rest.trim().is_empty()
        };
        let parting = body.match_indices(DETAILS).map(|it| it.0).find(is_a_line);
        let (content, details) =
            parting.map_or((body, ""), |at| (&body[..at], &body[at + DETAILS.len()..]));
        let memory = Self {
            id: fields.text("id")?.unwrap_or_else(|| stem.into()),
            name: fields.text("name")?.unwrap_or_default(),
            content: content.trim().into(),
            details: details.trim().into(),
            description: fields.text("description")?.unwrap_or_default(),
            kind: fields.text("kind")?.unwrap_or_else(|| "fact".into()),
            key: fields.text("key")?,
            tags: fields.list("tags")?,
            paths: fields.list("paths")?,
            related_to: fields.list("related_to")?,
            confidence: fields.number("confidence")?.unwrap_or(1.0),
            is_active: fields.flag("is_active")?.unwrap_or(true),
            expires: fields.period("expires_at", "expires")?.map(Period::end),
            author: fields.text("author")?.unwrap_or_default(),
            created: fields.period("created_at", "created")?.map(Period::start),
        };
        let passed_over: Vec<String> = fields.unread().map(String::from).collect();
        // To pass over a field that narrows its audience would serve it to more than was meant.
        fields.raw("project_id");
        if matches!(fields.peek("scope"), Some(r#""global""# | r#""project""#)) {
            fields.raw("scope");
        }
        let is_limit =
            |name: &&str| limits_audience(name) || ["task", "agent", "repo", "user"].contains(name);
        match fields.unread().find(is_limit) {
            Some(name) => Err(Error::invalid(format!("a shared memory cannot have `{name}`"))
                .with_hint("take it out or correct it; a shared memory is for its whole project")),
            None => Ok((memory, passed_over)),
        }
    }
}

/// The file for a note, whose `path` is where its file is now.
pub(crate) fn note_text(note: &Frame, author: &str) -> String {
    let fields = [
        ("frame_id", note.frame_id.clone().into()),
        ("path", note.path.clone().into()),
        ("author", author.into()),
        ("writer", note.writer.clone().into()),
        ("frame_type", note.frame_type.clone().into()),
        ("created", format!("{:.0}", note.created_at).into()),
        ("node_kind", note.node_kind.as_str().into()),
        ("node_id", note.node_id.to_string().into()),
        ("content_hash", note.content_hash.to_string().into()),
    ];
    document(&fields, &as_in_a_file(&note.content))
}

pub(crate) fn has_text(note: &Frame, text: &str) -> bool {
    as_in_a_file(&note.content) == text
}

/// It cannot pass for one that a provider made, or for one's own.
pub(crate) fn read_note(text: &str, file: &str) -> Result<ImportedFrame> {
    let (mut fields, body) = parts(text, file)?;
    if fields.user().map_err(|error| error.at(file))?.is_some() {
        return Err(Error::invalid("a shared note cannot have `user_id`")
            .at(file)
            .with_hint("take it out; a shared note is for its whole project"));
    }
    fields.set("content", Json::string(body));
    let note = frames::from_fields(fields).map_err(|error| error.at(file))?;
    Ok(ImportedFrame { provider: None, model: None, usage: None, retracted: false, ..note })
}
