//! The file of the reference MCP memory server: entities with observations, and relations.
//!
//! An entity becomes one memory whose id is its name, and its relations become its declared links.

use std::collections::{BTreeMap, HashSet};

use annal_actors::limits::LIST_ITEMS;
use annal_actors::memory::{Coverage, Imported};

use super::fields::Fields;
use crate::input::too_many;
use crate::{DeclaredLink, NewElement, Result};

/// What the file says about one name.
#[derive(Default)]
struct Node {
    entities: u64,
    /// For a name that stands on several lines, what those of each user say together.
    merged: BTreeMap<Option<String>, NewElement>,
    links: Vec<DeclaredLink>,
}

/// The relations of a file, which come after the entities that they belong to.
#[derive(Default)]
pub(super) struct Graph(BTreeMap<String, Node>);

pub(super) fn is_entity(fields: &Fields) -> bool {
    !fields.has("content") && (fields.has("observations") || fields.has("entityType"))
}

pub(super) fn is_relation(fields: &Fields) -> bool {
    !fields.has("content") && fields.has("relationType")
}

impl Graph {
    pub(super) fn survey(&mut self, mut fields: Fields) -> Result<()> {
        if is_entity(&fields) {
            self.0.entry(fields.required("name")?).or_default().entities += 1;
        } else if is_relation(&fields) {
            let link = DeclaredLink::new(fields.required("relationType")?, fields.required("to")?);
            let links = &mut self.0.entry(fields.required("from")?).or_default().links;
            if !links.contains(&link) {
                links.push(link);
            }
            if links.len() > LIST_ITEMS {
                return Err(too_many("the relations from one entity", LIST_ITEMS));
            }
        }
        Ok(())
    }

    fn memory(&self, name: String, content: String) -> NewElement {
        let links = self.0.get(&name).map(|node| node.links.clone()).unwrap_or_default();
        NewElement::memory(content).id(name.clone()).name(name).links(links)
    }

    pub(super) fn has_repeats(&self) -> bool {
        self.0.values().any(|node| node.entities > 1)
    }

    /// Adds a line to the others of its entity. Where they disagree on its type, the later is a tag.
    pub(super) fn merge(&mut self, fields: Fields, user: Option<String>) -> Result<()> {
        let new = self.line(fields)?;
        let node = new.id.as_ref().and_then(|name| self.0.get_mut(name));
        let Some(node) = node.filter(|node| node.entities > 1) else { return Ok(()) };
        let all = node.merged.entry(user).or_insert_with(|| new.clone());
        let known: HashSet<_> = all.content.lines().collect();
        let more = new.content.lines().filter(|line| !known.contains(line));
        all.content = Vec::from_iter(all.content.lines().chain(more)).join("\n");
        all.kind = all.kind.take().or(new.kind.clone());
        all.tags.extend(new.kind.filter(|kind| Some(kind) != all.kind.as_ref()));
        all.metadata.extend(new.metadata);
        Ok(())
    }

    fn line(&self, mut fields: Fields) -> Result<NewElement> {
        let observations: Vec<String> =
            fields.typed("observations", "an array of texts")?.unwrap_or_default();
        let mut element = self.memory(fields.required("name")?, observations.join("\n"));
        element.kind = fields.text("entityType")?;
        fields.raw("type");
        fields.into_metadata(&mut element.metadata)?;
        Ok(element)
    }

    /// Every line of one entity gives the same.
    pub(super) fn entity(&self, fields: Fields, user: &Option<String>) -> Result<Imported> {
        let own = self.line(fields)?;
        let name = own.id.clone().unwrap_or_default();
        let mut element =
            self.0.get(&name).and_then(|node| node.merged.get(user).cloned()).unwrap_or(own);
        if element.content.trim().is_empty() {
            element.content = name;
        }
        Ok(Imported { element, ..Imported::default() })
    }

    /// The first relation from a name that has no entity brings a memory to hold its links.
    pub(super) fn relation(&self, mut fields: Fields) -> Result<Option<Imported>> {
        let from = fields.required("from")?;
        let link = DeclaredLink::new(fields.required("relationType")?, fields.required("to")?);
        let is_first = self
            .0
            .get(&from)
            .is_some_and(|node| node.entities == 0 && node.links.first() == Some(&link));
        let holder = || Imported {
            element: self.memory(from.clone(), from),
            coverage: Coverage::Links,
            ..Imported::default()
        };
        Ok(is_first.then(holder))
    }
}
