//! A YAML map on its way to being a line of annal's own import format.

use std::collections::BTreeMap;

use super::fields::{canonical, same_field};
use crate::input::yaml::Yaml;
use crate::{Error, Json, Result};

/// The fields that hold texts, even where those look like numbers.
const TEXTS: &str = "id name content details description version author tags search_index \
    related_to kind type key source project project_id repo repo_id task task_id agent agent_id";

/// Its keys are found whatever their case or separators, and keep their spelling.
#[derive(Default)]
pub(super) struct YamlMap(BTreeMap<String, (String, Yaml)>);

impl YamlMap {
    pub(super) fn of(entries: Vec<(String, Yaml)>) -> Result<Self> {
        let mut map = Self::default();
        entries.into_iter().try_for_each(|(name, value)| map.add(&name, value))?;
        Ok(map)
    }

    fn get_mut(&mut self, name: &str) -> Option<&mut Yaml> {
        self.0.get_mut(&canonical(name)).map(|(_, value)| value)
    }

    /// A key without a value counts as absent.
    pub(super) fn get(&self, name: &str) -> Option<&Yaml> {
        self.0.get(&canonical(name)).map(|(_, value)| value).filter(|value| **value != Yaml::Null)
    }

    pub(super) fn take_entry(&mut self, name: &str) -> Option<(String, Yaml)> {
        self.0.remove(&canonical(name)).filter(|(_, value)| *value != Yaml::Null)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Yaml> {
        self.take_entry(name).map(|(_, value)| value)
    }

    /// A blank text counts as absent.
    pub(super) fn text(&self, name: &str) -> Result<Option<&str>> {
        let wrong = || Error::invalid(format!("`{name}` must be a text"));
        let text = self.get(name).map(|value| value.as_text().ok_or_else(wrong)).transpose()?;
        Ok(text.filter(|text| !text.trim().is_empty()))
    }

    pub(super) fn take_map(&mut self, name: &str) -> Result<Vec<(String, Yaml)>> {
        match self.take(name) {
            Some(Yaml::Map(entries)) => Ok(entries),
            None => Ok(Vec::new()),
            Some(_) => Err(Error::invalid(format!("`{name}` must be a map"))),
        }
    }

    pub(super) fn set(&mut self, name: &str, value: Yaml) {
        self.0.insert(canonical(name), (name.into(), value));
    }

    /// Refuses a second value for one field.
    pub(super) fn add(&mut self, name: &str, value: Yaml) -> Result<()> {
        match self.0.get(&canonical(name)) {
            None | Some((_, Yaml::Null)) => self.set(name, value),
            Some((_, known)) if *known == value || value == Yaml::Null => {}
            Some((other, _)) => return Err(same_field(name, other)),
        }
        Ok(())
    }

    /// Keeps a value as free metadata, whatever field its name would stand for.
    pub(super) fn add_metadata(&mut self, name: String, value: Yaml) -> Result<()> {
        let mut metadata = self.take_map("metadata")?;
        match metadata.iter().find(|(key, _)| *key == name) {
            None => metadata.push((name, value)),
            Some((_, known)) if *known == value => {}
            Some(_) => {
                let message = format!("`{name}` is both a field and a key of `metadata`");
                return Err(Error::invalid(message).with_hint("keep one of them, or rename one"));
            }
        }
        self.set("metadata", Yaml::Map(metadata));
        Ok(())
    }

    pub(super) fn into_json(mut self) -> Result<Json> {
        let mut metadata = Vec::new();
        for (name, mut value) in self.take_map("metadata")? {
            if canonical(&name) != canonical("related_to") {
                metadata.push((name, value));
            } else if let Some((other, _)) = metadata.iter().find(|(key, _)| key == "related_to") {
                return Err(same_field(&name, other));
            } else {
                value.quote();
                metadata.push(("related_to".into(), value));
            }
        }
        self.set("metadata", Yaml::Map(metadata));
        for name in TEXTS.split(' ') {
            if let Some(value) = self.get_mut(name) {
                value.quote();
            }
        }
        if let Some(Yaml::List(links)) = self.get_mut("links") {
            for link in links {
                if let Yaml::Map(link) = link {
                    link.iter_mut()
                        .filter(|(key, _)| key != "strength")
                        .for_each(|it| it.1.quote());
                }
            }
        }
        Ok(Json::encode(&Yaml::Map(self.0.into_values().collect()))?)
    }
}
