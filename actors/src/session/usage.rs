//! Correcting the estimate of a request's tokens by what its provider has counted.
//!
//! A reply's `usage` is compared with the receipt of the request that it answers. The latest such
//! measurement of a session and a form corrects its later builds.

use annal_events::event::{Form, Measurement, Receipt};
use annal_events::{EventId, Json, Views};

use super::history::History;
use super::message::{Block, Message, Object};
use super::view::{self, VIEW};
use crate::{Error, Result};

/// The most that a provider is taken to add to any request, such as its instructions for tools.
const MAX_OVERHEAD: u64 = 1000;
const SHORT_REQUEST: u64 = 100;

/// The tokens of a whole request, cached or not, and the form of the reply that told of them.
#[derive(Clone, Copy)]
pub(crate) struct Reported {
    tokens: u64,
    form: Option<Form>,
}

fn input_tokens(usage: &Object) -> Option<u64> {
    let number = |name: &str| usage.get(name)?.decode::<u64>().ok();
    // Only Anthropic counts these apart.
    let cached = ["cache_creation_input_tokens", "cache_read_input_tokens"].map(number);
    let summed =
        || Some(cached.into_iter().flatten().fold(number("input_tokens")?, u64::saturating_add));
    number("prompt_tokens").or_else(summed).or(number("inputTokens"))
}

impl Reported {
    pub fn given(usage: &Json) -> Result<Self> {
        let tokens = input_tokens(&Object::of(usage).unwrap_or_default()).ok_or_else(|| {
            Error::invalid("`usage` has no count of `input_tokens` or `prompt_tokens`")
                .with_hint("give the `usage` object of the provider's reply as it is")
        })?;
        Ok(Self { tokens, form: None })
    }

    /// A reply in which the provider ran tools has read more than the request, so it tells nothing.
    pub fn of(message: &Message) -> Option<Self> {
        let usage = message.reply.as_ref().unwrap_or(&message.fields).object("usage");
        let ran_tools = message.blocks.iter().any(|block| matches!(block, Block::Other(..)));
        let tokens = input_tokens(&usage).filter(|_| message.is_model() && !ran_tools)?;
        Some(Self { tokens, form: message.origin })
    }

    /// Compares it with the session's latest request, which has to have ended at `end` if that is given.
    pub fn measure(
        self,
        views: &Views<'_>,
        session: EventId,
        partition: Option<&str>,
        end: Option<u64>,
    ) -> Result<Option<Measurement>> {
        let mut receipts = Vec::new();
        for row in views.table(&VIEW)?.scan(&view::windows(session, partition))? {
            receipts.extend(views.log().payload::<Receipt>(row?.value()?)?);
        }
        let answered = receipts
            .into_iter()
            .filter(|receipt| end.is_none_or(|end| receipt.window.end == end))
            .max_by_key(|receipt| (Some(receipt.form) == self.form, receipt.snapshot));
        let measurement = answered.map(|receipt| Measurement {
            session,
            form: receipt.form,
            estimated: receipt.estimate.unwrap_or(receipt.tokens),
            reported: self.tokens,
        });
        // Some servers report 0, or only what their cache lacked.
        Ok(measurement.filter(|it| it.estimated > 0 && it.reported >= it.estimated.div_ceil(2)))
    }
}

/// A provider's count is `overhead + estimate * numerator / denominator`.
#[derive(Clone, Copy)]
pub(crate) struct Correction {
    overhead: u64,
    numerator: u64,
    denominator: u64,
}

impl Correction {
    /// Tokenizers seldom differ by more than half, and a very short request tells nothing of that.
    /// The rest is first put down to overhead, so that one request does not multiply all later ones.
    fn new(Measurement { estimated, reported, .. }: Measurement) -> Self {
        let by_tokenizer = if estimated < SHORT_REQUEST { 0 } else { estimated / 2 };
        let overhead =
            reported.saturating_sub(estimated.saturating_add(by_tokenizer)).min(MAX_OVERHEAD);
        let numerator = (reported - overhead).min(estimated.saturating_mul(4));
        Self { overhead, numerator: numerator.max(1), denominator: estimated.max(1) }
    }

    /// A fork has its parent's until it has one of its own.
    pub fn of(history: &History<'_, '_>, form: Form) -> Result<Option<Self>> {
        for ancestor in &history.lineage.0 {
            let key = view::measurement(ancestor.session, form);
            if let Some(measurement) = history.views.table(&VIEW)?.get(&key)? {
                return Ok(Some(Self::new(measurement)));
            }
        }
        Ok(None)
    }

    /// The provider's count of some of a request.
    pub fn part(self, estimate: u64) -> u64 {
        let scaled =
            (u128::from(estimate) * u128::from(self.numerator)).div_ceil(self.denominator.into());
        scaled.try_into().unwrap_or(u64::MAX)
    }

    /// The provider's count of a request.
    pub fn whole(self, estimate: u64) -> u64 {
        self.part(estimate).saturating_add(self.overhead)
    }

    /// The largest estimate that is within a provider's budget.
    pub fn estimate_within(self, budget: u64) -> u64 {
        let room = u128::from(budget.saturating_sub(self.overhead));
        (room * u128::from(self.denominator) / u128::from(self.numerator))
            .try_into()
            .unwrap_or(u64::MAX)
    }
}
