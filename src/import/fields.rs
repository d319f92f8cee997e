//! From the fields of one imported object to an element.

use std::collections::BTreeMap;

use annal_actors::memory::{Coverage, Imported};
use serde::de::DeserializeOwned;

use crate::{ElementType, Error, Json, NewElement, Period, Result, Scope, Status};

/// Printed with a memory, and made anew by the store that imports it.
const DERIVED: &[&str] = &["revision", "content_hash"];

/// A slip in one of these would serve a memory to the wrong audience, or for too long.
const GUARDED: &[&str] = &[
    "project_id",
    "repo_id",
    "task_id",
    "agent_id",
    "expires_at",
    "confidence",
    "is_active",
    "project",
    "expires",
    "scope",
];
/// Common words that are one letter from a guarded field.
const INNOCENT: &[&str] = &["score", "slope", "projects", "expired"];

/// An object's fields. They are found whatever their case or separators: `createdAt` is `created_at`.
pub(super) struct Fields(BTreeMap<String, (String, Json)>);

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase)
}

fn normal(name: &str) -> String {
    letters(name).collect()
}

/// Equal for all the spellings of one field.
pub(super) fn canonical(name: &str) -> String {
    let key = normal(name);
    match key.as_str() {
        "active" => normal("is_active"),
        "expiry" => normal("expires_at"),
        "agenttype" => normal("agent_id"),
        _ => key,
    }
}

pub(super) fn same_field(name: &str, other: &str) -> Error {
    let message = match name == other {
        true => format!("`{name}` is given twice"),
        false => format!("`{name}` and `{other}` are the same field"),
    };
    Error::invalid(message).with_hint("keep one of them")
}

/// Refuses the name of an unknown field that is one slip away from a guarded one.
pub(super) fn check_spelling(name: &str) -> Result<()> {
    let key = canonical(name);
    let is_near = |field: &&&str| {
        strsim::osa_distance(&key, &normal(field)) == 1 && !INNOCENT.contains(&key.as_str())
    };
    GUARDED.iter().find(is_near).map_or(Ok(()), |meant| {
        Err(Error::invalid(format!("unknown field `{name}`"))
            .with_hint(format!("did you mean `{meant}`?")))
    })
}

impl Fields {
    pub(super) fn of(object: &Json) -> Result<Self> {
        let mut fields = BTreeMap::new();
        for (name, value) in object.fields()? {
            if let Some((other, _)) = fields.insert(canonical(&name), (name.clone(), value)) {
                return Err(same_field(&name, &other));
            }
        }
        Ok(Self(fields))
    }

    fn peek(&self, name: &str) -> Option<&str> {
        self.0.get(&normal(name)).map(|(_, value)| value.as_str())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.peek(name).is_some_and(|value| value != "null")
    }

    pub(super) fn raw(&mut self, name: &str) -> Option<Json> {
        self.0
            .remove(&normal(name))
            .map(|(_, value)| value)
            .filter(|value| value.as_str() != "null")
    }

    pub(super) fn typed<T: DeserializeOwned>(
        &mut self,
        name: &str,
        what: &str,
    ) -> Result<Option<T>> {
        let wrong = |_| Error::invalid(format!("`{name}` must be {what}"));
        self.raw(name).map(|value| value.decode().map_err(wrong)).transpose()
    }

    /// An empty text counts as absent, as an empty cell of a table would.
    pub(super) fn text(&mut self, name: &str) -> Result<Option<String>> {
        let text = self.raw(name).map(|value| {
            scalar(&value).ok_or_else(|| Error::invalid(format!("`{name}` must be a text")))
        });
        Ok(text.transpose()?.filter(|text| !text.is_empty()))
    }

    /// A field that is also known by a shorter name.
    fn either(&mut self, name: &str, short: &str) -> Result<Option<String>> {
        match (self.text(name)?, self.text(short)?) {
            (Some(one), Some(other)) if one != other => {
                Err(Error::invalid(format!("`{name}` and `{short}` disagree")))
            }
            (one, other) => Ok(one.or(other)),
        }
    }

    /// An array, or a comma list.
    pub(super) fn list(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(value) = self.raw(name) else {
            return Ok(Vec::new());
        };
        let items: Option<Vec<_>> = match value.decode::<Vec<Json>>() {
            Ok(items) => items.iter().map(scalar).collect(),
            Err(_) => {
                scalar(&value).map(|list| list.split(',').map(|item| item.trim().into()).collect())
            }
        };
        let items =
            items.ok_or_else(|| Error::invalid(format!("`{name}` must be a list of texts")))?;
        Ok(items.into_iter().filter(|item| !item.trim().is_empty()).collect())
    }

    fn word<T: std::str::FromStr<Err = String>>(&mut self, name: &str) -> Result<Option<T>> {
        self.text(name)?.map(|word| word.parse().map_err(Error::invalid)).transpose()
    }

    pub(super) fn period(&mut self, name: &str, short: &str) -> Result<Option<Period>> {
        self.either(name, short)?
            .map(|text| text.parse().map_err(|error: Error| error.at(format!("`{name}`"))))
            .transpose()
    }

    fn number(&mut self, name: &str) -> Result<Option<f64>> {
        let wrong =
            |text| Error::invalid(format!("`{name}` must be a number such as 0.8, not {text}"));
        self.text(name)?.map(|text| text.trim().parse().map_err(|_| wrong(text))).transpose()
    }

    fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        let read = |text: String| match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(Error::invalid(format!("`{name}` must be true or false, not {text}"))),
        };
        self.text(name)?.map(read).transpose()
    }

    /// Keeps the fields that nothing has asked for.
    pub(super) fn into_metadata(self, metadata: &mut BTreeMap<String, Json>) -> Result<()> {
        for (name, value) in self.0.into_values() {
            check_spelling(&name)?;
            if metadata.get(&name).is_some_and(|other| *other != value) {
                return Err(Error::invalid(format!(
                    "`{name}` is both a field and a key of `metadata`"
                )));
            }
            metadata.insert(name, value);
        }
        Ok(())
    }
}

/// A string's text, or a number or a boolean as it was written.
fn scalar(value: &Json) -> Option<String> {
    match value.as_str().as_bytes().first()? {
        b'"' => value.decode().ok(),
        b'[' | b'{' | b'n' => None,
        _ => Some(value.as_str().into()),
    }
}

/// Reads a memory as annal prints it or as a MemoryPack holds it. `pack_project` is the project of
/// the pack around it. Gives `None` for what was printed as history only.
pub(super) fn element(
    mut fields: Fields,
    pack_project: Option<&Option<String>>,
) -> Result<Option<Imported>> {
    // Another system's `status` is its own business, and is kept as metadata.
    if let Some(status) =
        fields.peek("status").and_then(|word| word.trim_matches('"').parse::<Status>().ok())
    {
        fields.raw("status");
        if status != Status::Current && (status != Status::Expired || !fields.has("expires_at")) {
            return Ok(None);
        }
    }
    let mut new = NewElement::default();
    let in_pack = fields.peek("content").is_some_and(|content| content.starts_with('{'));
    if in_pack && let Some(content) = fields.raw("content") {
        let mut content = Fields::of(&content)?;
        new.content = content
            .text("summary")?
            .ok_or_else(|| Error::invalid("`content.summary` is required"))?;
        new.details = content.text("details")?;
        content.into_metadata(&mut new.metadata)?;
    } else {
        new.content = fields.text("content")?.unwrap_or_default();
        new.details = fields.text("details")?;
    }

    // In a pack, and in most other systems' files, `type` is what annal calls the kind.
    let is_element = !in_pack && fields.has("name") && !fields.has("scope");
    match fields.peek("type").and_then(|word| word.trim_matches('"').parse().ok()) {
        Some(element_type) if is_element || !in_pack && element_type == ElementType::Memory => {
            new.element_type = element_type;
            fields.raw("type");
            new.kind = fields.text("kind")?;
        }
        _ if fields.has("kind") => new.kind = fields.text("kind")?,
        _ => new.kind = fields.text("type")?,
    }
    if new.content.is_empty() && new.element_type == ElementType::Memory {
        return Err(Error::invalid("`content` is required"));
    }

    let mut shared = fields.peek("project_id") == Some("null");
    new.scope = fields.word("scope")?;
    new.project_id = fields.either("project_id", "project")?;
    if let Some(project) = pack_project
        .filter(|_| !shared && new.project_id.is_none() && new.scope != Some(Scope::Global))
    {
        new.project_id.clone_from(project);
        shared = project.is_none();
    }
    new.id = fields.text("id")?;
    new.name = fields.text("name")?;
    new.description = fields.text("description")?.unwrap_or_default();
    new.version = fields.text("version")?.unwrap_or_default();
    new.author = match fields.peek("author").is_some_and(|author| author.starts_with('[')) {
        true => Some(fields.list("author")?.join(", ")).filter(|names| !names.is_empty()),
        false => fields.text("author")?,
    };
    new.tags = fields.list("tags")?;
    new.is_active = fields.flag("is_active")?;
    let day = fields.period("date_created", "date_created")?;
    new.created_at = fields.period("created_at", "created")?.or(day).map(Period::start);
    new.updated_at = fields.period("updated_at", "updated")?.map(Period::start);
    new.expires_at = fields.period("expires_at", "expires")?.map(Period::end);
    new.search_index = fields.list("search_index")?;
    new.metadata.extend(
        fields.typed::<BTreeMap<String, Json>>("metadata", "an object")?.unwrap_or_default(),
    );
    new.data = fields.raw("data");
    new.related_to = fields.list("related_to")?;
    new.links =
        fields.typed("links", "an array of objects with `type` and `to`")?.unwrap_or_default();
    new.repo_id = fields.either("repo_id", "repo")?;
    new.task_id = fields.either("task_id", "task")?;
    new.agent_id = fields.either("agent_id", "agent")?;
    new.confidence = fields.number("confidence")?;
    new.key = fields.text("key")?;
    new.source = fields.text("source")?;
    for name in DERIVED {
        fields.raw(name);
    }
    fields.into_metadata(&mut new.metadata)?;
    let coverage = if in_pack { Coverage::Pack } else { Coverage::Whole };
    Ok(Some(Imported { element: new, shared, coverage, ..Imported::default() }))
}
