//! The file of the reference MCP memory server: entities with observations, and relations.
//!
//! An entity becomes one memory whose id is its name, and its relations become its declared links.

use std::collections::BTreeMap;

use annal_actors::memory::{Coverage, Imported};

use super::fields::Fields;
use crate::{DeclaredLink, Error, NewElement, Result};

/// What the file says about one name.
#[derive(Default)]
struct Node {
    has_entity: bool,
    links: Vec<DeclaredLink>,
}

/// The relations of a file, which come after the entities that they belong to.
#[derive(Default)]
pub(super) struct Graph(BTreeMap<String, Node>);

fn required(fields: &mut Fields, name: &str) -> Result<String> {
    fields.text(name)?.ok_or_else(|| Error::invalid(format!("`{name}` is required")))
}

pub(super) fn is_entity(fields: &Fields) -> bool {
    !fields.has("content") && (fields.has("observations") || fields.has("entityType"))
}

pub(super) fn is_relation(fields: &Fields) -> bool {
    !fields.has("content") && fields.has("relationType")
}

impl Graph {
    pub(super) fn survey(&mut self, mut fields: Fields) -> Result<()> {
        if is_entity(&fields) {
            self.0.entry(required(&mut fields, "name")?).or_default().has_entity = true;
        } else if is_relation(&fields) {
            let link = DeclaredLink::new(
                required(&mut fields, "relationType")?,
                required(&mut fields, "to")?,
            );
            let links = &mut self.0.entry(required(&mut fields, "from")?).or_default().links;
            if !links.contains(&link) {
                links.push(link);
            }
        }
        Ok(())
    }

    fn memory(&self, name: String, content: String) -> NewElement {
        let links = self.0.get(&name).map(|node| node.links.clone()).unwrap_or_default();
        NewElement::memory(content).id(name.clone()).name(name).links(links)
    }

    pub(super) fn entity(&self, mut fields: Fields) -> Result<Imported> {
        let name = required(&mut fields, "name")?;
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
        let from = required(&mut fields, "from")?;
        let link =
            DeclaredLink::new(required(&mut fields, "relationType")?, required(&mut fields, "to")?);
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
