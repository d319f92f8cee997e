//! Facets: the values that a list can be filtered by. The view has an index for each.

use annal_events::Hash;
use annal_events::event::{ElementBody, Scope};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// Every element has one. That of one which is no memory is empty.
    Kind = 0,
    Key = 1,
    Source = 2,
    Author = 3,
    Tag = 4,
    Repo = 5,
    Task = 6,
    Agent = 7,
    Scope = 8,
    /// A file or a folder that a memory is about.
    Path = 9,
    /// A folder above one of those.
    Within = 10,
    /// The session that a memory was learned from.
    LearnedFrom = 11,
    /// A shared memory has an empty one.
    Shared = 12,
}

/// A field in its first byte, and a hash of that field's value in the rest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Facet(pub u64);

impl Facet {
    pub(crate) fn new(field: Field, value: &str) -> Self {
        let hash = Hash::of(value);
        let byte = |at: usize| if at == 0 { field as u8 } else { hash.as_bytes()[at] };
        Self(u64::from_be_bytes(std::array::from_fn(byte)))
    }

    /// Nearly every memory of a partition has one of the other two scopes, so those have no index.
    pub(super) fn of_scope(scope: Scope) -> Option<Self> {
        (!matches!(scope, Scope::Global | Scope::Project))
            .then(|| Self::new(Field::Scope, scope.as_str()))
    }

    /// Those of the fields that have a value, and of the tags, each once.
    pub(super) fn of_values<const N: usize>(
        fields: [(Field, Option<&String>); N],
        tags: &[String],
    ) -> Vec<Self> {
        let values = fields.into_iter().filter_map(|(field, value)| Some((field, value?)));
        let values = values.chain(tags.iter().map(|tag| (Field::Tag, tag)));
        let mut facets: Vec<_> = values.map(|(field, value)| Self::new(field, value)).collect();
        facets.sort_unstable();
        facets.dedup();
        facets
    }

    pub(super) fn of_element(body: &ElementBody) -> Vec<Self> {
        let (memory, none) = (body.memory.as_ref(), String::new());
        let fields = [
            (Field::Kind, Some(memory.map_or(&none, |it| &it.kind))),
            (Field::Key, memory.and_then(|it| it.key.as_ref())),
            (Field::Source, memory.and_then(|it| it.source.as_ref())),
            (Field::Author, Some(&body.author)),
            (Field::Repo, memory.and_then(|it| it.repo.as_ref())),
            (Field::Task, memory.and_then(|it| it.task.as_ref())),
            (Field::Agent, memory.and_then(|it| it.agent.as_ref())),
            (Field::Shared, memory.filter(|it| it.shared).map(|_| &none)),
            (Field::LearnedFrom, memory.and_then(|it| Some(&it.learned_from.as_ref()?.session))),
        ];
        let mut facets = Self::of_values(fields, &body.tags);
        facets.extend(memory.and_then(|it| Self::of_scope(it.scope)));
        facets.extend(super::about::facets(body));
        facets
    }
}
