//! A Markdown note as a memory: its front matter gives fields, and its `[[links]]` declared links.

use std::path::Path;

use annal_actors::memory::FILE_MARK;
use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use super::wikilinks::{self, Targets};
use super::yaml_map::YamlMap;
use crate::input::place;
use crate::input::yaml::Yaml;
use crate::{Error, Hash, Json, Result};

/// In a note these say what it is about. They name an owner only beside a `scope` of that word.
const TOPICS: [&str; 4] = ["project", "repo", "task", "agent"];

pub(super) struct Note {
    /// Its front matter, with `id`, `name` and `content` filled in.
    fields: YamlMap,
    id: String,
    /// Its path in the folder, without the extension.
    path: String,
    /// Its name, then its aliases.
    names: Vec<String>,
    links: Vec<String>,
}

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

fn front_matter<'a>(text: &'a str, file: &str) -> Result<(Vec<(String, Yaml)>, &'a str)> {
    let start = text.len() - text.trim_start().len();
    let mut lines = text[start..].split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok((Vec::new(), text));
    };
    let (first_line, from) =
        (2 + text[..start].matches('\n').count() as u64, start + opening.len());
    let mut end = from;
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            let (matter, body) = (&text[from..end], &text[end + line.len()..]);
            return Ok(match Yaml::parse(matter, file, first_line)? {
                Yaml::Map(entries) => (entries, body),
                Yaml::Null => (Vec::new(), body),
                // They were two horizontal rules.
                _ => (Vec::new(), text),
            });
        }
        end += line.len();
    }
    Err(Error::invalid("the front matter that starts here is never closed")
        .at(place(file, first_line - 1))
        .with_hint("end it with a line of ---"))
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
fn outline(body: &str) -> (Option<String>, Vec<String>) {
    let (mut heading, mut in_heading, mut links) = (None::<String>, false, Vec::new());
    for event in Parser::new_ext(body, Options::ENABLE_WIKILINKS) {
        match event {
            Event::Start(Tag::Link { link_type: LinkType::WikiLink { .. }, dest_url, .. }) => {
                links.push(dest_url.into_string())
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

impl Note {
    pub(super) fn parse(text: &str, file: &Path, folder: &Path) -> Result<Self> {
        let (matter, body) = front_matter(text, &file.display().to_string())?;
        Self::new(matter, body, file, folder).map_err(|error| error.at(file.display()))
    }

    fn new(matter: Vec<(String, Yaml)>, body: &str, file: &Path, folder: &Path) -> Result<Self> {
        let mut fields = YamlMap::of(matter)?;
        let relative = file.strip_prefix(folder).unwrap_or(file).with_extension("");
        let path = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let (heading, in_body) = outline(body);
        let links = [take_links(&mut fields)?, in_body].concat();

        let id = match fields.text("id")? {
            Some(id) => id.to_owned(),
            None => {
                fields.add_metadata(FILE_MARK.into(), Yaml::Text(mark(file)?))?;
                path.clone()
            }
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
        let names = [vec![name.clone()], texts("aliases", fields.get("aliases"))?].concat();
        for (field, text) in [("id", id.clone()), ("name", name), ("content", content)] {
            fields.set(field, Yaml::Text(text));
        }
        Ok(Self { fields, id, path, names, links })
    }

    pub(super) fn register(&self, targets: &mut Targets) {
        targets.register(&self.id, &self.path, &self.names);
    }

    pub(super) fn into_json(mut self, targets: &Targets) -> Result<Json> {
        let ids = self.links.iter().filter_map(|link| targets.id_of(link, &self.path));
        self.fields.set("related_to", Yaml::texts(ids.filter(|id| *id != self.id)));
        self.fields.into_json()
    }
}
