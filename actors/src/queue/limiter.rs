//! Pacing the calls of this process.
//!
//! A claim has reserved the call's place in the store's limits already. But calls can be held up
//! after that and then leave together, and governor spreads those out again.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use crate::Registered;

struct Limiter {
    requests: Option<DefaultDirectRateLimiter>,
    tokens: Option<DefaultDirectRateLimiter>,
}

pub(super) struct Limiters(BTreeMap<String, Limiter>);

impl Limiters {
    pub(super) fn new(providers: &BTreeMap<String, Registered>) -> Self {
        // Not the default of a minute's worth. With 1, each late timer would delay all later calls.
        const BURST: NonZeroU32 = NonZeroU32::new(2).unwrap();
        let quota = |rate: Option<u32>| rate.and_then(NonZeroU32::new).map(Quota::per_minute);
        let limiter = |Registered { limits, .. }: &Registered| Limiter {
            requests: quota(limits.requests_per_minute)
                .map(|quota| RateLimiter::direct(quota.allow_burst(BURST))),
            tokens: quota(limits.tokens_per_minute).map(RateLimiter::direct),
        };
        Self(providers.iter().map(|(name, provider)| (name.clone(), limiter(provider))).collect())
    }

    pub(super) async fn wait(&self, provider: &str, input_tokens: impl FnOnce() -> u64) {
        let Some(Limiter { requests, tokens }) = self.0.get(provider) else {
            return;
        };
        if let Some(limiter) = tokens
            && let Some(count) = u32::try_from(input_tokens()).ok().and_then(NonZeroU32::new)
        {
            // A prompt is cut to fit in a minute's tokens, so there is always capacity.
            let _ = limiter.until_n_ready(count).await;
        }
        if let Some(limiter) = requests {
            limiter.until_ready().await;
        }
    }
}
