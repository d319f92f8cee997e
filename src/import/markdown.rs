//! A Markdown note as a memory: its front matter gives fields, and its `[[links]]` declared links.

use std::collections::HashMap;
use std::path::Path;

use pulldown_cmark::{Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::folder::{Object, Verbatim};
use crate::input::{place, yaml};
use crate::{Error, Result};

pub(super) struct Note {
    /// Its front matter, with `id`, `name` and `content` filled in.
    fields: Object,
    id: String,
    /// Its path in the folder, without the extension.
    path: String,
    links: Vec<String>,
}

fn texts(list: Option<&Value>) -> Vec<String> {
    match list {
        // Unquoted, `[[Note]]` is a list in a list.
        Some(Value::Array(items)) => items
            .iter()
            .flat_map(|item| match item {
                Value::String(text) => vec![text.clone()],
                other => texts(Some(other)),
            })
            .collect(),
        Some(Value::String(list)) => list.split(',').map(|item| item.trim().into()).collect(),
        Some(scalar @ (Value::Number(_) | Value::Bool(_))) => vec![scalar.to_string()],
        _ => Vec::new(),
    }
}

/// The note that a link names, without its heading, its alias or its extension.
fn target(link: &str) -> &str {
    let name = link
        .trim()
        .trim_start_matches("[[")
        .trim_end_matches("]]")
        .split(['|', '#'])
        .next()
        .unwrap_or_default();
    name.trim_end_matches('\\').trim().trim_end_matches(".md")
}

fn front_matter<'a>(text: &'a str, file: &str) -> Result<(Object, &'a str)> {
    let start = text.len() - text.trim_start().len();
    let mut lines = text[start..].split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
        return Ok((Object::new(), text));
    };
    let (first_line, from) =
        (2 + text[..start].matches('\n').count() as u64, start + opening.len());
    let mut end = from;
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            let (matter, body) = (&text[from..end], &text[end + line.len()..]);
            return match yaml::parse(matter, file, first_line)? {
                Value::Object(mut fields) => {
                    yaml::parse::<Verbatim>(matter, file, first_line)?.restore(&mut fields);
                    Ok((fields, body))
                }
                Value::Null => Ok((Object::new(), body)),
                // They were two horizontal rules.
                _ => Ok((Object::new(), text)),
            };
        }
        end += line.len();
    }
    Err(Error::invalid("the front matter that starts here is never closed")
        .at(place(file, first_line - 1))
        .with_hint("end it with a line of ---"))
}

impl Note {
    pub(super) fn parse(text: &str, file: &Path, folder: &Path) -> Result<Self> {
        let (mut fields, body) = front_matter(text, &file.display().to_string())?;
        let relative = file.strip_prefix(folder).unwrap_or(file).with_extension("");
        let path = relative.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");

        let mut links: Vec<_> = ["related_to", "related"]
            .iter()
            .flat_map(|name| texts(fields.remove(*name).as_ref()))
            .collect();
        let (mut heading, mut in_heading) = (None::<String>, false);
        for event in Parser::new_ext(body, Options::ENABLE_WIKILINKS) {
            match event {
                Event::Start(Tag::Link {
                    link_type: LinkType::WikiLink { .. }, dest_url, ..
                }) => links.push(dest_url.into_string()),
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

        let stem = path.rsplit('/').next().unwrap_or_default();
        let mut take = |name: &str| fields.remove(name).filter(|value| !value.is_null());
        let id = take("id").as_ref().and_then(Value::as_str).unwrap_or(&path).to_owned();
        let name = take("name").or_else(|| take("title")).unwrap_or_else(|| {
            heading.filter(|text| text.len() <= 512).unwrap_or(stem.into()).into()
        });
        let content = Some(body.trim_start_matches('\n').trim_end())
            .filter(|text| !text.is_empty())
            .map_or(name.clone(), Value::from);
        if !["created_at", "created"].iter().any(|name| fields.contains_key(*name))
            && let Some(date) = fields.remove("date")
        {
            fields.insert("created_at".into(), date);
        }
        let tags: Vec<_> = texts(fields.get("tags"))
            .iter()
            .map(|tag| tag.trim_start_matches('#').to_owned())
            .collect();
        fields.extend(
            [
                ("id", id.clone().into()),
                ("name", name),
                ("content", content),
                ("tags", tags.into()),
            ]
            .map(|(name, value)| (name.into(), value)),
        );
        Ok(Self { fields, id, path, links })
    }
}

/// The names that a link can call the notes of a folder by.
#[derive(Default)]
pub(super) struct Notes(HashMap<String, (usize, String)>);

impl Notes {
    /// Of two notes with one name, the one that has the better claim to it, or came first, keeps it.
    pub(super) fn register(&mut self, note: &Note) {
        let stem = note.path.rsplit('/').next().unwrap_or_default();
        let names = [&note.id, &note.path, stem, note.fields["name"].as_str().unwrap_or(stem)]
            .map(str::to_owned);
        for (claim, name) in names.into_iter().chain(texts(note.fields.get("aliases"))).enumerate()
        {
            let holder = self.0.entry(name.to_lowercase()).or_insert((usize::MAX, String::new()));
            if claim < holder.0 {
                *holder = (claim, note.id.clone());
            }
        }
    }

    /// A link to no note of the folder is kept as an id, which may come to exist.
    pub(super) fn element(&self, mut note: Note) -> Object {
        let id_of =
            |name: &str| self.0.get(&name.to_lowercase()).map_or(name, |(_, id)| id).to_owned();
        let related: Vec<_> =
            note.links.iter().map(|link| id_of(target(link))).filter(|id| *id != note.id).collect();
        note.fields.insert("related_to".into(), related.into());
        note.fields
    }
}
