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
use crate::session::usage::Correction;
use crate::workspace::Site;
use crate::{Error, ErrorCode, Result};

/// All that one build works with.
pub(in crate::context) struct BuildInputs<'a, 't> {
    /// Its budget is in estimated tokens, as is all that is counted while a context is chosen.
    pub request: &'a BuildContext,
    /// The budget as it was asked for, in the provider's tokens.
    pub asked_budget: u64,
    pub correction: Option<Correction>,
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
}

impl BuildInputs<'_, '_> {
    /// The refusal, if this is the least that could be sent.
    pub(super) fn cannot_fit(&self, least: &Draft) -> Error {
        let tokens = self.correction.map_or(least.tokens(), |it| it.whole(least.tokens()));
        let (budget, own) = (self.asked_budget, least.tokens());
        let by_usage = self.correction.map_or(String::new(), |_| {
            format!(" ({own} before the correction by the provider's usage)")
        });
        Error::new(
            ErrorCode::CannotFit,
            format!(
                "the system prompt, tools, goals and the user's request need {tokens} tokens{by_usage}, and the budget is {budget}"
            ),
        )
    }

    /// Turns a finished receipt's estimates into the provider's tokens.
    pub(super) fn correct_counts(&self, receipt: &mut Receipt) {
        let Some(correction) = self.correction else { return };
        receipt.budget = self.asked_budget;
        receipt.estimate = Some(receipt.tokens);
        receipt.tokens = correction.whole(receipt.tokens).min(receipt.budget);
        receipt.reused = correction.part(receipt.reused);
        receipt.included.iter_mut().for_each(|it| it.tokens = correction.part(it.tokens));
    }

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
