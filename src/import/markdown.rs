//! A Markdown note as a memory: its front matter gives fields, and its `[[links]]` declared links.

use std::path::Path;

use annal_actors::memory::FILE_MARK;
use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use super::fields::{canonical, limits_audience};
use super::front_matter::{self, Entries};
use super::wikilinks::{self, Targets};
use super::yaml_map::YamlMap;
use super::{ImportFormat, basic_memory, instructions};
use crate::input::yaml::Yaml;
use crate::{Error, Hash, Json, Result};

/// In a note these say what it is about. They name an owner only beside a `scope` of that word.
const TOPICS: [&str; 4] = ["project", "repo", "task", "agent"];

/// Where a note comes from.
pub(super) struct Source<'a> {
    /// What errors call it.
    pub name: &'a str,
    /// None for a stream.
    pub file: Option<&'a Path>,
    /// The folder that is imported.
    pub folder: &'a Path,
    pub format: ImportFormat,
    /// Whether an import would take this line.
    pub is_valid: &'a dyn Fn(&Json) -> bool,
}

pub(super) struct Note {
    pub format: ImportFormat,
    pub has_broken_matter: bool,
    /// Its front matter, with `name` and `content` filled in.
    fields: YamlMap,
    id: String,
    /// Its path in the folder, without the extension.
    path: String,
    /// Its name, then its aliases.
    names: Vec<String>,
    links: Vec<Link>,
}

/// Its type, if it has one, and its target as it was written.
type Link = (Option<String>, String);

/// The items of a list or of a comma list, without the brackets of those that are links.
fn texts(name: &str, list: Option<&Yaml>) -> Result<Vec<String>> {
    let items = match list {
        None | Some(Yaml::Null) => return Ok(Vec::new()),
        Some(Yaml::Text(text) | Yaml::Plain { written: text, .. }) => {
            return Ok(wikilinks::split(text));
        }
        Some(Yaml::Map(_)) => {
            return Err(Error::invalid(format!("`{name}` must be a list of texts")));
        }
        Some(Yaml::List(items)) => items,
    };
    // Unquoted, `[[Smith, John]]` is a list in a list.
    if let [Yaml::List(parts)] = &items[..]
        && let Some(parts) = parts.iter().map(Yaml::as_text).collect::<Option<Vec<_>>>()
    {
        return Ok(vec![parts.join(", ")]);
    }
    let mut found = Vec::new();
    for item in items {
        match item.as_text() {
            Some(text) if !text.contains("[[") => found.push(text.into()),
            _ => found.extend(texts(name, Some(item))?),
        }
    }
    Ok(found)
}

/// The links to notes that the front matter has. Typed links stay in `links`, and URLs are metadata.
fn take_links(fields: &mut YamlMap) -> Result<Vec<String>> {
    let mut links = Vec::new();
    for name in ["related_to", "related"] {
        links.extend(texts(name, fields.take(name).as_ref())?);
    }
    let plain = match fields.take("links") {
        Some(Yaml::List(items)) => {
            let (typed, plain) = items.into_iter().partition(|item| matches!(item, Yaml::Map(_)));
            fields.set("links", Yaml::List(typed));
            Some(Yaml::List(plain))
        }
        other => other,
    };
    let (urls, notes): (Vec<_>, Vec<_>) =
        texts("links", plain.as_ref())?.into_iter().partition(|link| link.contains("://"));
    if !urls.is_empty() {
        fields.add_metadata("links".into(), Yaml::texts(urls))?;
    }
    Ok([links, notes].concat())
}

/// The first top-level heading, and the links.
fn outline(body: &str, is_basic_memory: bool) -> (Option<String>, Vec<Link>) {
    let (mut heading, mut in_heading, mut links) = (None::<String>, false, Vec::new());
    for (event, range) in Parser::new_ext(body, Options::ENABLE_WIKILINKS).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { link_type: LinkType::WikiLink { .. }, dest_url, .. }) => {
                let before = body[..range.start].rsplit('\n').next().unwrap_or_default();
                let after = body[range.end..].lines().next().unwrap_or_default();
                let kind =
                    basic_memory::link_type(before, after.trim_start_matches(']'), is_basic_memory);
                links.push((kind.map(String::from), dest_url.into_string()))
            }
            Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }) => {
                in_heading = heading.is_none()
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Text(text) | Event::Code(text) if in_heading => {
                *heading.get_or_insert_default() += &text
            }
            _ => {}
        }
    }
    (heading, links)
}

/// Tells a file from any other, by whichever path it is reached, without saying where it is.
fn mark(file: &Path) -> Result<String> {
    let file = std::path::absolute(file)?;
    let folder = file.parent().unwrap_or(&file).canonicalize()?;
    let place = folder.join(file.file_name().unwrap_or_default());
    Ok(format!("{:.16}", Hash::of(place.as_os_str().as_encoded_bytes())))
}

/// Parts the front matter into annal's fields, and those that only share a name with one. A field
/// that limits who is served stays annal's, so that a value which makes no sense is an error.
fn sort_out(matter: Entries, body: &str, source: &Source<'_>) -> (Entries, Entries) {
    let works = |ours: &Entries| {
        let json =
            Note::new(ours, &[], body, source).and_then(|it| it.into_json(&Targets::default()));
        json.is_ok_and(|json| (source.is_valid)(&json))
    };
    if matter.is_empty() || works(&matter) {
        return (matter, Vec::new());
    }
    let is_fixed = |name: &str| limits_audience(name) || TOPICS.contains(&&*canonical(name));
    let (mut ours, others): (Entries, Entries) = matter.into_iter().partition(|it| is_fixed(&it.0));
    let mut theirs = Vec::new();
    for entry in others {
        ours.push(entry);
        if !works(&ours) {
            theirs.extend(ours.pop());
        }
    }
    (ours, theirs)
}

impl Note {
    /// One note, or one for each section of a file of instructions.
    pub(super) fn parse(text: &str, source: &Source<'_>) -> Result<Vec<Self>> {
        let parts =
            front_matter::split(text, source.name, source.format == ImportFormat::CursorRules)?;
        let (ours, theirs) = sort_out(parts.entries, parts.body, source);
        let sections = match source.format {
            ImportFormat::Instructions => instructions::sections(parts.body),
            _ => vec![instructions::Section { slug: None, heading: None, text: parts.body }],
        };
        let section = |section: instructions::Section<'_>| {
            let mut note =
                Self::new(&ours, &theirs, section.text, source).map_err(|it| it.at(source.name))?;
            note.has_broken_matter = parts.is_broken;
            if let (Some(slug), Some(heading)) = (section.slug, section.heading) {
                note.fields.set("name", Yaml::Text(format!("{heading:.100}")));
                note.names.clear();
                if !note.id.is_empty() {
                    note.id = format!("{}/{slug}", note.id);
                }
            }
            Ok(note)
        };
        sections.into_iter().map(section).collect()
    }

    /// `theirs` are the entries of its front matter that are only metadata.
    fn new(
        ours: &Entries,
        theirs: &[(String, Yaml)],
        body: &str,
        source: &Source<'_>,
    ) -> Result<Self> {
        let mut fields = YamlMap::of(ours.clone())?;
        theirs.iter().cloned().try_for_each(|(name, value)| fields.add_metadata(name, value))?;
        let file = source.file.unwrap_or(Path::new(""));
        let relative = file.strip_prefix(source.folder).unwrap_or(file).with_extension("");
        let path = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let permalink = fields.get("permalink").and_then(Yaml::as_text).map(String::from);
        let has_relations =
            permalink.is_some() || body.lines().any(|it| it.trim() == "## Relations");
        let format = match source.format {
            ImportFormat::Markdown if has_relations => ImportFormat::BasicMemory,
            format => format,
        };
        let (heading, in_body) = outline(body, format == ImportFormat::BasicMemory);
        let links =
            take_links(&mut fields)?.into_iter().map(|to| (None, to)).chain(in_body).collect();
        match format {
            _ if fields.get("kind").or(fields.get("type")).is_some() => {}
            ImportFormat::CursorRules => fields.set("kind", Yaml::Text("rule".into())),
            ImportFormat::Instructions => fields.set("kind", Yaml::Text("instruction".into())),
            _ => {}
        }

        let id = match (fields.text("id")?, source.file) {
            (Some(id), _) => id.to_owned(),
            (None, Some(file)) => {
                fields.add_metadata(FILE_MARK.into(), Yaml::Text(mark(file)?))?;
                path.clone()
            }
            (None, None) => String::new(),
        };
        let naming = if fields.text("name")?.is_some() { "name" } else { "title" };
        let stem = path.rsplit('/').next().unwrap_or_default();
        let heading = heading.as_deref().filter(|text| text.len() <= 512);
        let name = fields.text(naming)?.or(heading).unwrap_or(stem).to_owned();
        fields.take(naming);

        let mut content = body.trim_start_matches('\n').trim_end().to_owned();
        if let Some((key, value)) = fields.take_entry("content") {
            match value.as_text().filter(|_| content.is_empty()) {
                Some(text) => content = text.into(),
                None => fields.add_metadata(key, value)?,
            }
        }
        if content.trim().is_empty() {
            content.clone_from(&name);
        }
        for topic in TOPICS {
            if fields.text("scope")?.is_none_or(|scope| !scope.eq_ignore_ascii_case(topic))
                && let Some((key, value)) = fields.take_entry(topic)
            {
                fields.add_metadata(key, value)?;
            }
        }
        if ["created_at", "created", "date_created"].iter().all(|name| fields.get(name).is_none())
            && let Some(date) = fields.take("date")
        {
            fields.set("created_at", date);
        }
        let tags = texts("tags", fields.get("tags"))?;
        fields.set("tags", Yaml::texts(tags.iter().map(|tag| tag.trim_start_matches('#').into())));
        let aliases = texts("aliases", fields.get("aliases")).unwrap_or_default();
        let names = [name.clone()].into_iter().chain(permalink).chain(aliases).collect();
        for (field, text) in [("name", name), ("content", content)] {
            fields.set(field, Yaml::Text(text));
        }
        Ok(Self { format, has_broken_matter: false, fields, id, path, names, links })
    }

    pub(super) fn register(&self, targets: &mut Targets) {
        targets.register(&self.id, &self.path, &self.names);
    }

    pub(super) fn into_json(mut self, targets: &Targets) -> Result<Json> {
        let mut typed = match self.fields.take("links") {
            Some(Yaml::List(typed)) => typed,
            _ => Vec::new(),
        };
        let mut related = Vec::new();
        for (kind, target) in self.links {
            let Some(to) = targets.id_of(&target, &self.path).filter(|to| *to != self.id) else {
                continue;
            };
            let Some(kind) = kind else {
                related.push(to);
                continue;
            };
            let link =
                Yaml::Map(vec![("type".into(), Yaml::Text(kind)), ("to".into(), Yaml::Text(to))]);
            if !typed.contains(&link) {
                typed.push(link);
            }
        }
        self.fields.set("id", Yaml::Text(self.id));
        self.fields.set("links", Yaml::List(typed));
        self.fields.set("related_to", Yaml::texts(related));
        self.fields.into_json()
    }
}
