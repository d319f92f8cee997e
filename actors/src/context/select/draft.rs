//! A context that is being put together, and its exact price.

use std::path::Path;
use std::sync::Arc;

use annal_events::event::{Included, Part, Receipt, Window};

use super::recalled::Candidates;
use crate::context::BuildContext;
use crate::context::layout::{self, Rendered};
use crate::context::tokens::TokenCounter;
use crate::context::tree::TreeCache;
use crate::index::Index;
use crate::memory::Recall;
use crate::session::history::History;
use crate::workspace::Site;
use crate::{Error, ErrorCode, Result};

/// All that one build works with.
pub(in crate::context) struct BuildInputs<'a, 't> {
    pub request: &'a BuildContext,
    pub site: Option<&'a Site>,
    pub history: History<'a, 't>,
    pub counter: TokenCounter<'a>,
    pub recall: Recall<'a, 't>,
    pub candidates: Candidates,
    pub entry_index: &'a Arc<Index>,
    pub store: &'a Path,
    pub trees: &'a TreeCache,
    /// The receipt, but for what is chosen.
    pub base_receipt: Receipt,
}

pub(super) struct Draft {
    pub receipt: Receipt,
    pub rendered: Rendered,
}

impl Draft {
    pub(super) fn tokens(&self) -> u64 {
        self.receipt.tokens
    }

    pub(super) fn fits(&self) -> bool {
        self.receipt.tokens <= self.receipt.budget
    }

    /// The refusal, if this is the least that could be sent.
    pub(super) fn cannot_fit(&self) -> Error {
        let Receipt { tokens, budget, .. } = self.receipt;
        Error::new(
            ErrorCode::CannotFit,
            format!(
                "the system prompt, tools, goals and the user's request need {tokens} tokens, and the budget is {budget}"
            ),
        )
    }
}

impl BuildInputs<'_, '_> {
    pub(super) fn draft(&self, included: Vec<Included>, window: Window) -> Result<Draft> {
        let mut receipt = Receipt { included, window, ..self.base_receipt.clone() };
        let mut rendered = layout::render(&self.history, &receipt)?;
        // It is a part like any other, so that it stays and the next request extends this one.
        if rendered.needs_nudge {
            receipt.included.push(Part::Nudge.into());
            rendered = layout::render(&self.history, &receipt)?;
        }
        receipt.tokens = self.counter.request(&rendered);
        Ok(Draft { receipt, rendered })
    }
}
