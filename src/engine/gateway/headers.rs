//! Which headers pass between a client and its provider, and annal's own.

use reqwest::header::{CONNECTION, HeaderMap, HeaderName, HeaderValue};

use crate::{Error, Result};

const SESSION: &str = "x-annal-session";
const RECEIPT: &str = "x-annal-receipt";

/// They are about one connection, or about a body's encoding on it.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "content-length",
    "expect",
    "proxy-authorization",
    "proxy-authenticate",
];

/// They are about the client's way to annal. Without `accept-encoding`, a reply comes as text that can be recorded.
const FOR_ANNAL: [&str; 10] = [
    "host",
    "authorization",
    "x-api-key",
    "api-key",
    "cookie",
    "origin",
    "referer",
    "forwarded",
    "accept-encoding",
    "x-real-ip",
];

/// They are about the provider's site. A client would follow `location`, with annal's token.
const FOR_THE_SITE: [&str; 5] =
    ["location", "set-cookie", "alt-svc", "strict-transport-security", "www-authenticate"];

/// What a request's `X-Annal` headers ask for.
#[derive(Default)]
pub(super) struct Wishes {
    pub session: Option<String>,
    pub user: Option<String>,
    pub budget: Option<u64>,
    pub replay: Option<String>,
}

impl Wishes {
    pub(super) fn of(headers: &HeaderMap) -> Result<Self> {
        let text = |name: &str| match Vec::from_iter(headers.get_all(name))[..] {
            [] => Ok(None),
            [value] => match str::from_utf8(value.as_bytes()).map(str::trim) {
                Ok("") => Err(Error::invalid(format!("{name} is empty"))
                    .with_hint("give it a value, or leave it out")),
                text => text
                    .map(|it| Some(it.to_owned()))
                    .map_err(|_| Error::invalid(format!("{name} is not UTF-8"))),
            },
            _ => Err(Error::invalid(format!("{name} is given more than once"))),
        };
        let tokens = |text: String| {
            let budget = text.parse().ok().filter(|&budget: &u64| budget > 0);
            budget.ok_or_else(|| {
                Error::invalid("X-Annal-Budget is not a number of tokens")
                    .with_hint("give one such as 8000")
            })
        };
        Ok(Self {
            session: text("X-Annal-Session")?,
            user: text("X-Annal-User")?,
            budget: text("X-Annal-Budget")?.map(tokens).transpose()?,
            replay: text("X-Annal-Replay")?,
        })
    }
}

/// A short secret could be any part of an honest text, and so is only looked for whole.
pub(super) const MIN_SECRET: usize = 8;

fn passing(headers: &HeaderMap, stay: &[&str], secret: &str) -> HeaderMap {
    let named = headers
        .get_all(CONNECTION)
        .iter()
        .flat_map(|it| it.to_str().unwrap_or_default().split(','));
    let named: Vec<_> = named.map(|name| name.trim().to_ascii_lowercase()).collect();
    let passes = |(name, value): &(&HeaderName, &HeaderValue)| {
        let (name, value) = (name.as_str(), String::from_utf8_lossy(value.as_bytes()));
        let tells =
            if secret.len() < MIN_SECRET { value == secret } else { value.contains(secret) };
        let is_listed =
            HOP_BY_HOP.contains(&name) || stay.contains(&name) || named.iter().any(|it| it == name);
        !(tells
            || is_listed
            || ["x-annal-", "x-forwarded-", "access-control-"]
                .iter()
                .any(|it| name.starts_with(it)))
    };
    headers.iter().filter(passes).map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub(super) fn for_provider(headers: &HeaderMap, token: &str) -> HeaderMap {
    passing(headers, &FOR_ANNAL, token)
}

pub(super) fn for_client(headers: &HeaderMap, key: &str) -> HeaderMap {
    passing(headers, &FOR_THE_SITE, key)
}

/// An id that no header can hold is left out.
pub(super) fn add_own(headers: &mut HeaderMap, session: Option<&str>, receipt: Option<&str>) {
    for (name, value) in [(SESSION, session), (RECEIPT, receipt)] {
        let value = value.and_then(|it| HeaderValue::from_bytes(it.as_bytes()).ok());
        headers.extend(value.map(|value| (HeaderName::from_static(name), value)));
    }
}
