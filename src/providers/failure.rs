//! What an HTTP error means for a job.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{FailureKind, ProviderError};

/// A 429 with one of these in its body will not pass by waiting.
const SPENT_QUOTA: &[&str] = &["insufficient_quota", "enforced_spend_limit_reached", "PerDay"];

fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    let until = |text| {
        Some(
            DateTimeParser::new()
                .parse_timestamp(text)
                .ok()?
                .duration_since(now)
                .try_into()
                .unwrap_or_default(),
        )
    };
    let precise = header("retry-after-ms").and_then(|text| seconds(text, 1000.0));
    precise.or_else(|| {
        header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text)))
    })
}

pub(super) fn of_response(
    status: StatusCode,
    headers: &HeaderMap,
    body: &str,
    now: Timestamp,
) -> ProviderError {
    let should_retry =
        headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse::<bool>().ok());
    let kind = match (status.as_u16(), should_retry) {
        (429, Some(true)) => FailureKind::RateLimited,
        (_, Some(true)) => FailureKind::Transient,
        (401 | 403, _) => FailureKind::Unauthorized,
        (402, _) => FailureKind::OutOfQuota,
        (429, _) if SPENT_QUOTA.iter().any(|sign| body.contains(sign)) => FailureKind::OutOfQuota,
        (429, None) => FailureKind::RateLimited,
        (408 | 409 | 500.., None) => FailureKind::Transient,
        _ => FailureKind::Permanent,
    };
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let said = [&json["error"]["message"], &json["error"], &json["message"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or(body.trim());
    let mut error = ProviderError::new(kind, format!("HTTP {}: {said}", status.as_u16()));
    error.retry_after = retry_after(headers, now);
    error
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    #[test]
    fn each_response_has_its_kind_and_its_delay() {
        let cases = [
            (500, "", "", Transient, None),
            (529, "retry-after: 1.5", "", Transient, Some(1500)),
            (408, "retry-after: -1", "", Transient, None),
            (409, "retry-after: NaN", "", Transient, None),
            (429, "retry-after: 9|retry-after-ms: 250", "", RateLimited, Some(250)),
            (429, "retry-after: Thu, 01 Jan 1970 00:00:07 GMT", "", RateLimited, Some(7000)),
            (429, "", r#"{"error": {"type": "insufficient_quota"}}"#, OutOfQuota, None),
            (429, "", "enforced_spend_limit_reached", OutOfQuota, None),
            (429, "", "GenerateRequestsPerDayPerProjectPerModel", OutOfQuota, None),
            (401, "", "", Unauthorized, None),
            (402, "", "", OutOfQuota, None),
            (403, "", "", Unauthorized, None),
            (400, "", "", Permanent, None),
            (302, "", "", Permanent, None),
            (400, "x-should-retry: true", "", Transient, None),
            (503, "x-should-retry: false", "", Permanent, None),
        ];
        for (status, lines, body, kind, milliseconds) in cases {
            let headers = lines.split('|').filter_map(|line| line.split_once(": "));
            let headers = headers
                .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                .collect();
            let error =
                of_response(status.try_into().unwrap(), &headers, body, Timestamp::UNIX_EPOCH);
            assert_eq!(
                (error.kind, error.retry_after),
                (kind, milliseconds.map(Duration::from_millis)),
                "{status} {lines}"
            );
        }
    }
}
