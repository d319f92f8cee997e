//! Pacing the calls of this process.
//!
//! A claim has reserved a job's place in the store's limits already. But calls can be held up
//! after that and then leave together, and governor spreads those out again. Calls for embeddings
//! and those of the gateway are no jobs, and are paced only here.

use std::num::NonZeroU32;
use std::time::Duration;

use annal_events::event::FailureKind;
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

use crate::{ProviderError, ProviderLimits};

pub struct Limiter {
    requests: Option<DefaultDirectRateLimiter>,
    /// With a minute's tokens.
    tokens: Option<(DefaultDirectRateLimiter, NonZeroU32)>,
}

impl Limiter {
    pub(crate) fn new(limits: &ProviderLimits) -> Self {
        // Not the default of a minute's worth. With 1, each late timer would delay all later calls.
        const BURST: NonZeroU32 = NonZeroU32::new(2).unwrap();
        let rate = |rate: Option<u32>| rate.and_then(NonZeroU32::new);
        Self {
            requests: rate(limits.requests_per_minute)
                .map(|rate| RateLimiter::direct(Quota::per_minute(rate).allow_burst(BURST))),
            tokens: rate(limits.tokens_per_minute)
                .map(|rate| (RateLimiter::direct(Quota::per_minute(rate)), rate)),
        }
    }

    /// Returns when a call may start.
    pub async fn wait(&self, input_tokens: u64) {
        if let Some((limiter, capacity)) = &self.tokens
            && let Some(count) = NonZeroU32::new(input_tokens.try_into().unwrap_or(u32::MAX))
        {
            let _ = limiter.until_n_ready(count.min(*capacity)).await;
        }
        if let Some(limiter) = &self.requests {
            limiter.until_ready().await;
        }
    }

    /// The same, unless that takes longer than `most`. Then it gives the time after which to try again.
    pub async fn wait_at_most(&self, input_tokens: u64, most: Duration) -> Result<(), Duration> {
        let started = std::time::Instant::now();
        let tokens = NonZeroU32::new(input_tokens.try_into().unwrap_or(u32::MAX));
        let tokens =
            self.tokens.as_ref().zip(tokens).map(|((it, all), count)| (it, count.min(*all)));
        for (limiter, count) in self.requests.iter().map(|it| (it, NonZeroU32::MIN)).chain(tokens) {
            while let Ok(Err(until)) = limiter.check_n(count) {
                let wait = until.wait_time_from(limiter.clock().now());
                if started.elapsed() + wait > most {
                    return Err(wait);
                }
                tokio::time::sleep(wait).await;
            }
        }
        Ok(())
    }
}

/// The delay after so many attempts: the provider's, up to an hour, or else one that grows to a minute.
pub fn backoff(error: &ProviderError, attempts: u32) -> Duration {
    const MINUTE: Duration = Duration::from_secs(60);
    let earlier = attempts.clamp(1, 8) - 1;
    match (error.retry_after, error.kind) {
        (Some(asked), _) => asked.min(MINUTE * 60),
        // Most limits are by the minute, which the usual five attempts have to outlast.
        (None, FailureKind::RateLimited) => Duration::from_secs(4_u64.pow(earlier)).min(MINUTE),
        (None, _) => {
            let jitter = f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 255.0;
            Duration::from_millis(500 << earlier).min(MINUTE).mul_f64(1.0 - jitter / 2.0)
        }
    }
}
