//! From the fields of one imported object to an element.

use std::collections::BTreeMap;

use annal_actors::memory::{Coverage, Imported};

use super::fields::Fields;
use crate::{ElementType, Error, Json, NewElement, Period, Result, Scope, Status};

/// Printed with a memory, and made anew by the store that imports it.
const DERIVED: &[&str] = &["revision", "content_hash"];

/// Reads a memory as annal prints it or as a MemoryPack holds it. `pack_project` is the project of
/// the pack around it. Gives `None` for what was printed as history only.
pub(super) fn read(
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
        new.content = content.text("summary")?.ok_or_else(|| {
            Error::invalid("`content.summary` is required")
                .with_hint("give `content` as a text, or as an object with a `summary`")
        })?;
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
        return Err(Error::invalid("`content` is required")
            .with_hint("put each memory's text in a field named `content`"));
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
    // Only where annal printed it. Other systems have fields of these names too, which are metadata.
    if fields.has("content_hash") && new.element_type == ElementType::Memory {
        new.paths = fields.take_if_it_is("paths").unwrap_or_default();
        new.branch = fields.take_if_it_is("branch");
        new.marks.shared = fields.take_if_it_is("shared").unwrap_or(false);
        new.marks.learned_from = fields.take_if_it_is("learned_from");
    }
    for name in DERIVED {
        fields.raw(name);
    }
    fields.into_metadata(&mut new.metadata)?;
    let coverage = if in_pack { Coverage::Pack } else { Coverage::Whole };
    Ok(Some(Imported { element: new, shared, coverage, ..Imported::default() }))
}
