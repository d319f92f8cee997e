//! What a provider's error means: pause, wait, retry or fail.
//!
//! The status alone does not tell. Anthropic answers an empty account, and Gemini a wrong key, with a
//! 400; some 429s never pass; and gateways put any of them in a 200. So the body's codes are read
//! first. An error may quote the request, so a word counts only in a code or at the message's start.

use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{FailureKind, ProviderError};

/// The account cannot pay, and waiting a little will not help.
const SPENT_QUOTA: Signs = Signs {
    codes: &[
        "insufficient_quota",
        "spend_limit_reached",
        "billing_error",
        "billing_hard_limit",
        "billing_not_active",
        "PerDay",
    ],
    openings: &["your credit balance is too low", "you have reached your specified"],
};

/// The key cannot be used, or not from here.
const REFUSED_KEY: Signs = Signs {
    codes: &["API_KEY_", "invalid_api_key", "authentication_error"],
    openings: &[
        "api key not valid",
        "api key expired",
        "please pass a valid api key",
        "incorrect api key",
        "user location is not supported",
    ],
};

/// The request is too long, whether that comes as a 400, a 429 or a 500.
const OVERFLOW: &[&str] = &[
    "http 413",
    "request too large",
    "too large to process",
    "prompt is too long",
    "maximum context length",
    "maximum input length",
    "tokens per request",
    "exceeds the context length",
    "exceeds the available context size",
    "larger than the max context size",
];

struct Signs {
    /// Parts of a code.
    codes: &'static [&'static str],
    /// Starts of a message, in lower case.
    openings: &'static [&'static str],
}

/// An error's body, whichever way it is wrapped.
struct Body {
    error: Value,
    message: String,
}

impl Body {
    /// A gateway passes the body of the provider behind it on as a string.
    fn parse(text: &str) -> Self {
        let outer = Self::parse_plain(text);
        let inner = [outer.error["metadata"]["raw"].as_str(), Some(&outer.message)];
        let inner =
            inner.into_iter().flatten().map(Self::parse_plain).find(|it| it.error.is_object());
        inner.unwrap_or(outer)
    }

    fn parse_plain(text: &str) -> Self {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").filter(|error| error.is_object()).unwrap_or(json);
        let said = [&error["message"], &error["error"], &error["detail"]];
        let message = said.into_iter().find_map(Value::as_str).unwrap_or(text);
        Self { message: message.trim().into(), error: error.clone() }
    }

    /// Google has a list of them, and Anthropic one.
    fn details(&self) -> &[Value] {
        let details = &self.error["details"];
        details.as_array().map_or(std::slice::from_ref(details), Vec::as_slice)
    }

    fn shows(&self, signs: &Signs) -> bool {
        let quotas = self.details().iter().filter_map(|it| it["violations"].as_array()).flatten();
        let objects = [&self.error].into_iter().chain(self.details()).chain(quotas);
        let fields = ["type", "code", "error_code", "reason", "quotaId"];
        let mut codes = objects.flat_map(|it| fields.map(|field| it[field].as_str())).flatten();
        let message = self.message.to_lowercase();
        codes.any(|code| signs.codes.iter().any(|sign| code.contains(sign)))
            || signs.openings.iter().any(|sign| message.starts_with(sign))
    }

    /// What it means whatever its status.
    fn kind(&self) -> Option<FailureKind> {
        match self {
            _ if self.shows(&SPENT_QUOTA) => Some(FailureKind::OutOfQuota),
            _ if self.shows(&REFUSED_KEY) => Some(FailureKind::Unauthorized),
            _ => is_overflow(&self.message).then_some(FailureKind::Permanent),
        }
    }

    /// Google's `"retryDelay": "17s"`, or a message's "try again in 1m2.5s".
    fn delay(&self) -> Option<Duration> {
        let said = ["try again in ", "retry in "].into_iter().filter_map(|lead| {
            Some(self.message.split_once(lead)?.1.split_whitespace().next()?.trim_end_matches('.'))
        });
        let given = self.details().iter().filter_map(|it| it["retryDelay"].as_str()).chain(said);
        given.filter_map(|text| text.parse::<SignedDuration>().ok()?.try_into().ok()).max()
    }
}

/// Whether a failure's message says that a shorter request might pass.
pub(crate) fn is_overflow(message: &str) -> bool {
    let message = message.to_lowercase();
    OVERFLOW.iter().any(|sign| message.contains(sign))
}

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
    text: &str,
    now: Timestamp,
) -> ProviderError {
    let (status, body) = (status.as_u16(), Body::parse(text));
    let should_retry =
        headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse::<bool>().ok());
    let kind = match (status, should_retry) {
        // A 429 does not quote the request, so its code may be anywhere.
        (429, _) if SPENT_QUOTA.codes.iter().any(|it| text.contains(it)) => FailureKind::OutOfQuota,
        (429, Some(true)) => FailureKind::RateLimited,
        (_, Some(true)) => FailureKind::Transient,
        // OpenRouter's moderation refuses one input, and not the key.
        (403, _) if body.error["metadata"].get("flagged_input").is_some() => FailureKind::Permanent,
        (401 | 403, _) => FailureKind::Unauthorized,
        (402, _) => FailureKind::OutOfQuota,
        (429, None) => FailureKind::RateLimited,
        (408 | 409 | 500.., None) => FailureKind::Transient,
        _ => FailureKind::Permanent,
    };
    let kind = body.kind().unwrap_or(kind);
    let mut error = ProviderError::new(kind, format!("HTTP {status}: {}", body.message));
    error.retry_after = retry_after(headers, now).or_else(|| body.delay());
    error
}

/// The error in a reply with the status 200. A gateway gives the status that it means as its code.
pub(super) fn in_reply(
    reply: &Value,
    headers: &HeaderMap,
    now: Timestamp,
) -> Option<ProviderError> {
    let errors = [&reply["error"], &reply[0]["error"], &reply["choices"][0]["error"]];
    let why = |error: &&Value| {
        error["message"].as_str().or(error.as_str()).is_some_and(|it| !it.is_empty())
    };
    let error = errors.into_iter().find(why)?;
    let text = error.as_str().map_or_else(|| error.to_string(), String::from);
    let status = error["code"].as_u64().filter(|code| (400..600).contains(code));
    if let Some(status) = status.and_then(|code| StatusCode::from_u16(code as u16).ok()) {
        return Some(of_response(status, headers, &text, now));
    }
    let body = Body::parse(&text);
    let kind = body.kind().unwrap_or(FailureKind::Transient);
    Some(ProviderError::new(kind, format!("the reply is an error: {}", body.message)))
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
