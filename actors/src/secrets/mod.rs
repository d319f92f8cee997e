//! Credentials: finding the well-known forms, and masking them and passwords in a file's text.
//! This catches accidents, and is no guarantee.

mod assignment;
mod mask;
mod name;
mod redact;
#[cfg(test)]
mod tests;
mod value;

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

pub(crate) use mask::{holds_private_key, mask};
pub(crate) use redact::is_encoded;
pub use redact::redact;
pub(crate) use redact::redact_typed;

use crate::{Error, ErrorCode, Result};

const FORMS: &[(&str, &str)] = &[
    ("an AWS access key", r"(?:AKIA|ASIA)[0-9A-Z]{16}\b"),
    ("an AWS secret key", r#"(?i:aws_secret_access_key)[\\"' ]*[=:][\\"' ]*[A-Za-z0-9/+]{40}"#),
    ("a private key", r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36}|github_pat_[A-Za-z0-9_]{22}"),
    ("a GitLab token", r"glpat-[A-Za-z0-9_-]{20}"),
    ("an Anthropic key", r"sk-ant-[a-z]+[0-9]*-[A-Za-z0-9_-]{20}"),
    ("an OpenAI key", r"sk-(?:proj|svcacct|admin)-[A-Za-z0-9_-]{20}|\bsk-[A-Za-z0-9]{32}"),
    ("a Google API key", r"AIza[0-9A-Za-z_-]{35}"),
    ("a Slack token", r"xox[abeprs]-[0-9]+-[A-Za-z0-9-]{10}"),
    ("a Stripe key", r"[sr]k_live_[A-Za-z0-9]{20}"),
    ("a Hugging Face token", r"\bhf_[A-Za-z0-9]{34}\b"),
    ("an npm token", r"\bnpm_[A-Za-z0-9]{36}\b"),
    ("a JSON web token", r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{16}"),
];

static ANY_FORM: LazyLock<Regex> = LazyLock::new(|| {
    let groups: Vec<_> = FORMS.iter().map(|(_, pattern)| format!("({pattern})")).collect();
    RegexBuilder::new(&groups.join("|")).unicode(false).build().expect("the patterns are valid")
});

/// Whether a match only shows where a key would go, as `sk-xxxxxxxx…` and `sk-proj-your-key-here` do.
fn is_stand_in(token: &[u8]) -> bool {
    static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
        mask::pattern(
            r"(?i)x{12}|0{16}|your.{0,12}(?:key|token|secret)|example|placeholder|redacted|replace.?me",
        )
    });
    SIGNS.is_match(token)
}

/// What the first credential in `text` looks like.
pub(crate) fn find(text: impl AsRef<[u8]>) -> Option<&'static str> {
    let text = text.as_ref();
    let found = ANY_FORM.find_iter(text).find(|found| !is_stand_in(found.as_bytes()))?;
    let groups = ANY_FORM.captures_at(text, found.start())?;
    groups.iter().skip(1).position(|group| group.is_some()).map(|index| FORMS[index].0)
}

/// The error names the form, and never repeats the credential.
pub fn check<'a>(mut texts: impl Iterator<Item = &'a str>) -> Result<()> {
    texts.find_map(find).map_or(Ok(()), |form| {
        Err(Error::new(ErrorCode::SecretDetected, format!("the text holds what looks like {form}")))
    })
}
