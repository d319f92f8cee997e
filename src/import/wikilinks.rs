//! Which note of a folder a `[[link]]` means.

use std::collections::HashMap;

/// The items of a comma list. A link in brackets is one item, whatever commas it has.
pub(super) fn split(text: &str) -> Vec<String> {
    let (mut items, mut rest) = (Vec::new(), text);
    while let Some((before, opened)) = rest.split_once("[[")
        && let Some((link, after)) = opened.split_once("]]")
    {
        items.extend(before.split(',').chain([link]));
        rest = after;
    }
    items.extend(rest.split(','));
    items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
}

/// The note that a link names, without its heading, its alias or its extension.
fn target(link: &str) -> &str {
    let link = link.strip_prefix("memory://").unwrap_or(link);
    let name = link.split(['|', '#']).next().unwrap_or_default().trim_end_matches('\\').trim();
    match name.rsplit_once('.') {
        Some((stem, end)) if ["md", "markdown"].contains(&&*end.to_ascii_lowercase()) => stem,
        _ => name,
    }
}

/// Where `name` leads from the note at `from`, unless that is outside the imported folder.
fn beside(from: &str, name: &str) -> Option<String> {
    let mut parts: Vec<_> = from.split('/').filter(|_| !name.starts_with('/')).collect();
    parts.pop();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The ids of a folder's notes, by what a link can call them in any case.
#[derive(Default)]
pub(super) struct Targets {
    by_path: HashMap<String, String>,
    /// With the rank of the note's claim to the name.
    by_name: HashMap<String, (usize, String)>,
}

impl Targets {
    /// `names` are the note's title and aliases. Of two notes with one name, the one that has the
    /// better claim to it, or came first, keeps it.
    pub(super) fn register(&mut self, id: &str, path: &str, names: &[String]) {
        self.by_path.entry(path.to_lowercase()).or_insert_with(|| id.into());
        let stem = path.rsplit('/').next().unwrap_or_default();
        let names = [id, path, stem].into_iter().chain(names.iter().map(String::as_str));
        for (claim, name) in names.enumerate() {
            let holder = self.by_name.entry(name.to_lowercase());
            let holder = holder.or_insert((usize::MAX, String::new()));
            if claim < holder.0 {
                *holder = (claim, id.into());
            }
        }
    }

    /// The id that a link in the note at `from` means, or none for a link to one of its own
    /// headings. A link to no note of the folder is kept as an id, which may come to exist.
    pub(super) fn id_of(&self, link: &str, from: &str) -> Option<String> {
        let name = Some(target(link)).filter(|name| !name.is_empty())?;
        let path = beside(from, name);
        let near = path.as_ref().and_then(|path| self.by_path.get(&path.to_lowercase()));
        let is_path = ["./", "../", "/"].iter().any(|start| name.starts_with(start));
        let id = match near {
            Some(id) => Some(id.clone()),
            None if is_path => path,
            None => self.by_name.get(&name.to_lowercase()).map(|(_, id)| id.clone()),
        };
        Some(id.unwrap_or_else(|| name.into()))
    }
}
