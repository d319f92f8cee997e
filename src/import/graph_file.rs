//! The file of the reference MCP memory server: entities with observations, and relations.
//!
//! An entity becomes one memory whose id is its name, and its relations become its declared links.

use std::collections::BTreeMap;

use annal_actors::limits::LIST_ITEMS;
use annal_actors::memory::{Coverage, Imported};

use super::fields::Fields;
use crate::input::too_many;
use crate::{DeclaredLink, NewElement, Result};

/// What the file says about one name.
#[derive(Default)]
struct Node {
    has_entity: bool,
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
            self.0.entry(fields.required("name")?).or_default().has_entity = true;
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

    pub(super) fn entity(&self, mut fields: Fields) -> Result<Imported> {
        let name = fields.required("name")?;
        let observations: Vec<String> =
            fields.typed("observations", "an array of texts")?.unwrap_or_default();
        let content = Some(observations.join("\n")).filter(|text| !text.trim().is_empty());
        let mut element = self.memory(name.clone(), content.unwrap_or(name));
        element.kind = fields.text("entityType")?;
        fields.raw("type");
        fields.into_metadata(&mut element.metadata)?;
        Ok(Imported { element, ..Imported::default() })
    }

    /// The first relation from a name that has no entity brings a memory to hold its links.
    pub(super) fn relation(&self, mut fields: Fields) -> Result<Option<Imported>> {
        let from = fields.required("from")?;
        let link = DeclaredLink::new(fields.required("relationType")?, fields.required("to")?);
        let is_first = self
            .0
            .get(&from)
            .is_some_and(|node| !node.has_entity && node.links.first() == Some(&link));
        let holder = || Imported {
            element: self.memory(from.clone(), from),
            coverage: Coverage::Links,
            ..Imported::default()
        };
        Ok(is_first.then(holder))
    }
}
