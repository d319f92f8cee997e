//! What calls have cost.

use std::collections::BTreeMap;
use std::sync::Arc;

use annal_events::event::Usage;
use annal_events::{Store, Views, words};
use derive_setters::Setters;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Call, ListCalls, query};
use crate::{Access, Result};

/// For a million tokens.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// Both default to `input`.
    pub cached_input: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Price {
    pub(super) fn of(self, usage: Usage, written: u64) -> f64 {
        let fresh = usage.input_tokens.saturating_sub(usage.cached_tokens).saturating_sub(written);
        let parts = [
            (fresh, self.input),
            (usage.cached_tokens, self.cached_input.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens, self.output),
        ];
        parts.iter().map(|&(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// By provider, and by model or `*` for any.
#[derive(Debug, Clone, Default)]
pub struct Prices(pub Arc<BTreeMap<String, BTreeMap<String, Price>>>);

impl Prices {
    pub fn of(&self, provider: Option<&str>, model: Option<&str>) -> Option<Price> {
        let prices = self.0.get(provider?)?;
        model.and_then(|model| prices.get(model)).or(prices.get("*")).copied()
    }
}

words! {
    /// What calls are added up by.
    #[non_exhaustive]
    pub enum Grouping as "grouping" {
        /// Their session.
        Session = "session",
        /// Their end user.
        User = "user",
        /// Their model.
        Model = "model",
        /// Their UTC day.
        Day = "day",
    }
}

/// Which calls to add up. For no user, those are every user's of the project.
#[derive(Debug, Clone, Default, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct CallUsage {
    /// The groupings to give. Defaults to all.
    pub by: Vec<Grouping>,
    /// Only those of this session.
    #[serde(alias = "session_id")]
    pub session: Option<String>,
    /// Only those to this model.
    pub model: Option<String>,
    /// Those of every project. Refused to a caller that is bound to one.
    pub all_projects: bool,
    /// Only those made at or after this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub from: Option<Timestamp>,
    /// Only those made at or before this time.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub to: Option<Timestamp>,
    /// The most groups of each grouping. Defaults to 100.
    #[setters(into = false)]
    pub limit: Option<usize>,
}

/// The sum of some calls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Totals {
    /// How many they are.
    pub calls: u64,
    /// Cached or not.
    pub input_tokens: u64,
    /// Of the input, those that the provider's cache had.
    pub cached_tokens: u64,
    /// What the models wrote.
    pub output_tokens: u64,
    /// Of those that have a price, if any has.
    pub cost: Option<f64>,
    /// How many have no usage, because the provider gave none.
    pub calls_without_usage: u64,
    /// How many have usage and no price.
    pub calls_without_price: u64,
}

impl Totals {
    fn add(&mut self, call: &Call) {
        let usage = call.usage.unwrap_or_default();
        self.calls += 1;
        self.input_tokens = self.input_tokens.saturating_add(usage.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(usage.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(usage.output_tokens);
        self.cost = call.cost.map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost);
        self.calls_without_usage += u64::from(call.usage.is_none());
        self.calls_without_price += u64::from(call.usage.is_some() && call.cost.is_none());
    }
}

/// The calls of one session, user, model or day.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UsageGroup {
    /// Which of those it is.
    pub by: Grouping,
    /// Its id or its date. Calls that have none, or whose own was erased, are one group.
    pub key: Option<String>,
    /// For a session, the end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// Its sum.
    #[serde(flatten)]
    pub totals: Totals,
}

/// The reply to [`CallUsage`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UsageReport {
    /// The sum of all.
    #[serde(flatten)]
    pub totals: Totals,
    /// For each grouping, the days newest first, and others with the most tokens first.
    pub groups: Vec<UsageGroup>,
}

pub fn usage(
    store: &Store,
    views: &Views<'_>,
    access: &Access,
    prices: &Prices,
    request: CallUsage,
) -> Result<UsageReport> {
    let CallUsage { by, session, model, all_projects, from, to, limit } = request;
    let filter = ListCalls { session, model, all_projects, from, to, ..ListCalls::default() };
    let wanted = Grouping::ALL.iter().filter(|it| by.is_empty() || by.contains(it));
    let mut sums = Vec::from_iter(wanted.map(|&by| (by, BTreeMap::<_, Totals>::new())));
    let mut report = UsageReport { totals: Totals::default(), groups: Vec::new() };
    query::each_call(store, views, access, prices, &filter, |call| {
        report.totals.add(&call);
        for (by, groups) in &mut sums {
            let key = match by {
                Grouping::Session => call.session.clone(),
                Grouping::User => call.user_id.clone(),
                Grouping::Model => call.model.clone(),
                Grouping::Day => Some(call.time.strftime("%Y-%m-%d").to_string()),
            };
            groups
                .entry((key, call.user_id.clone().filter(|_| *by == Grouping::Session)))
                .or_default()
                .add(&call);
        }
        true
    })?;
    for (by, groups) in sums {
        let mut groups =
            Vec::from_iter(groups.into_iter().map(|((key, user_id), totals)| UsageGroup {
                by,
                key,
                user_id,
                totals,
            }));
        match by {
            Grouping::Day => groups.reverse(),
            _ => groups
                .sort_by_key(|it| !it.totals.input_tokens.saturating_add(it.totals.output_tokens)),
        }
        report.groups.extend(groups.into_iter().take(limit.unwrap_or(100)));
    }
    Ok(report)
}
