//! What an expansion is asked for, and what it gives.

use std::collections::BTreeMap;
use std::time::Duration;

use annal_events::event::{ElementType, Omission};
use annal_events::{Json, words};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::memory::Element;
use crate::{Error, ErrorCode, Result, Tokenizer};

words! {
    /// How the elements of one level are fetched. Both give the same result.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum FetchStrategy as "fetch strategy" {
        /// On several threads, when there are enough elements to gain by it.
        #[default]
        Parallel = "parallel",
        /// One after another.
        Sequential = "sequential",
    }
}

/// Which memory to expand, and how far.
#[derive(Debug, Clone, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ExpandMemory {
    /// The memory's id.
    #[setters(skip)]
    #[serde(rename = "id")]
    pub memory_id: String,
    /// Only elements of these types. The walk still passes through others.
    #[setters(into)]
    pub include_types: Vec<ElementType>,
    /// No elements of these types, whatever `include_types` says.
    #[setters(into)]
    pub exclude_types: Vec<ElementType>,
    /// Follow only links of these types.
    #[setters(into)]
    pub link_types: Vec<String>,
    /// Follow no links of these types, whatever `link_types` says.
    #[setters(into)]
    pub exclude_link_types: Vec<String>,
    /// Follow only links that are at least this strong.
    pub min_strength: f64,
    /// How many hops to go beyond the direct links. Defaults to 0.
    pub max_depth: usize,
    /// The most elements. Defaults to 20.
    pub max_elements: usize,
    /// Drop the weakest elements until the reply has at most this many tokens.
    pub max_tokens: Option<u64>,
    /// Report elements that cannot be fetched in `errors`, instead of failing.
    pub ignore_errors: bool,
    /// How to fetch.
    pub fetch_strategy: FetchStrategy,
    /// How long the walk may take. Defaults to 5 seconds.
    #[serde(skip_deserializing)]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub timeout: Duration,
}

impl Default for ExpandMemory {
    fn default() -> Self {
        Self::new("")
    }
}

impl ExpandMemory {
    /// The memory's direct links.
    pub fn new(memory_id: impl Into<String>) -> Self {
        Self {
            memory_id: memory_id.into(),
            include_types: Vec::new(),
            exclude_types: Vec::new(),
            link_types: Vec::new(),
            exclude_link_types: Vec::new(),
            min_strength: 0.0,
            max_depth: 0,
            max_elements: 20,
            max_tokens: None,
            ignore_errors: false,
            fetch_strategy: FetchStrategy::Parallel,
            timeout: Duration::from_secs(5),
        }
    }
}

/// A memory with the elements around it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Expansion {
    /// The memory itself.
    pub memory: Element,
    /// Nearer first, then stronger, then in declared order.
    pub related_elements: Vec<RelatedElement>,
    /// For each of them, the types of the links that the walk reached it by.
    pub relationship_map: BTreeMap<String, Vec<String>>,
    /// How many there are.
    pub total_elements: usize,
    /// An estimate, 150 × elements − 25, of what fetching them one by one would have cost more.
    pub tokens_saved: u64,
    /// The counted size of this reply as JSON.
    pub tokens: u64,
    /// How long the walk took.
    pub fetch_duration_ms: u64,
    /// Whether `max_elements` or `max_tokens` left something out.
    pub truncated: bool,
    /// Groups of ids whose links, as far as they were walked, lead round in a circle.
    pub cycles: Vec<Vec<String>>,
    /// Linked elements that are no longer served.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<SkippedElement>,
    /// What could not be fetched.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
}

/// An element that an expansion reached. Get it by its id for its content.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelatedElement {
    /// Its id.
    pub id: String,
    /// What it is.
    #[serde(rename = "type")]
    pub element_type: ElementType,
    /// Its name.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The caller's own version label.
    pub version: String,
    /// Who wrote it.
    pub author: String,
    /// Its labels.
    pub tags: Vec<String>,
    /// Whether it is switched on.
    pub is_active: bool,
    /// When it was made.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub created_at: Timestamp,
    /// When it last changed.
    #[cfg_attr(feature = "schema", schemars(with = "annal_events::schema::Time"))]
    pub updated_at: Timestamp,
    /// 0 for a direct link.
    pub depth: usize,
    /// The product of the strengths of the links that led to it.
    pub strength: f64,
}

/// A linked element that an expansion passed over.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SkippedElement {
    /// Its id.
    pub id: String,
    /// Why it is not served.
    pub reason: Omission,
}

impl Expansion {
    /// The related element with this id.
    pub fn element(&self, id: &str) -> Option<&RelatedElement> {
        self.related_elements.iter().find(|element| element.id == id)
    }

    /// The related elements of one type.
    pub fn elements_of_type(
        &self,
        element_type: ElementType,
    ) -> impl Iterator<Item = &RelatedElement> {
        self.related_elements.iter().filter(move |element| element.element_type == element_type)
    }

    /// Whether anything could not be fetched.
    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    pub(super) fn recount(&mut self, tokenizer: &dyn Tokenizer) -> Result<()> {
        self.total_elements = self.related_elements.len();
        self.tokens_saved = (self.total_elements as u64 * 150).saturating_sub(25);
        // The count is part of what it counts.
        self.tokens = 0;
        let with_zero = tokenizer.count(Json::encode(self)?.as_str());
        self.tokens = with_zero
            + tokenizer.count(&with_zero.to_string()).saturating_sub(tokenizer.count("0"));
        Ok(())
    }

    pub(super) fn prune(&mut self, budget: u64, tokenizer: &dyn Tokenizer) -> Result<()> {
        while self.tokens > budget {
            if self.related_elements.is_empty() {
                let message = format!(
                    "the memory alone needs {} tokens, and the budget is {budget}",
                    self.tokens
                );
                return Err(Error::new(ErrorCode::CannotFit, message));
            }
            // Each element's own size is a fair guess at what it frees, and saves counting the whole.
            let mut excess = self.tokens - budget;
            while excess > 0
                && let Some((at, _)) = self
                    .related_elements
                    .iter()
                    .enumerate()
                    .rev()
                    .min_by(|a, b| a.1.strength.total_cmp(&b.1.strength))
            {
                let weakest = self.related_elements.remove(at);
                let types = self.relationship_map.remove_entry(&weakest.id);
                excess = excess
                    .saturating_sub(tokenizer.count(Json::encode(&(weakest, types))?.as_str()) + 4);
            }
            self.truncated = true;
            self.recount(tokenizer)?;
        }
        Ok(())
    }
}
