//! What a file's path and a setting's name say about its value.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mask::pattern;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    /// A word without quotes is a literal.
    Settings,
    /// A word without quotes is a variable.
    Code,
    /// Documents, scripts and whatever is unknown, which may hold either.
    Mixed,
    /// Translations, where `password` is given the word for it.
    Messages,
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

impl Format {
    pub(super) fn of(path: &str) -> Self {
        const SETTINGS: &str = "yml yaml ini cfg cnf conf config properties toml json service";
        const CODE: &str = "rs py pyi ipynb js jsx mjs cjs ts tsx mts cts go java c h cc cpp cxx \
            hh hpp cs rb rake php kt kts swift scala dart lua ex exs erl hs ml fs vb m mm pl pm r \
            jl zig nim clj groovy gradle vue svelte html erb css scss sql proto graphql tf hcl nix";
        const MESSAGES: &str = "locale locales i18n l10n lang langs languages translations";
        let extension = path.rsplit_once('.').map_or("", |(_, it)| it).to_ascii_lowercase();
        // The last few are how such files are written for PHP and for browsers.
        let may_be_messages = !lists(CODE, &extension) || lists("php js ts", &extension);
        if may_be_messages && path.split('/').any(|folder| lists(MESSAGES, folder)) {
            Self::Messages
        } else if lists(SETTINGS, &extension) {
            Self::Settings
        } else if lists(CODE, &extension) {
            Self::Code
        } else {
            Self::Mixed
        }
    }
}

/// The words that the names of secrets end in, in a text that is in lower case.
pub(super) fn endings(lower_case: &str) -> impl Iterator<Item = Range<usize>> {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?:pass(?:word|wd|phrase)?|pwd|secret(?:_key_base)?|token|credentials?|bearer|basic",
            r"|key|identified by)(?:_?\d{1,2}|_(?:prod|production|staging|dev|test))?\b"
        ))
    });
    WORDS.find_iter(lower_case.as_bytes()).map(|found| found.range())
}

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrecy {
    Certain,
    IfGenerated,
}

impl Secrecy {
    pub(super) fn of(name: &str, format: Format) -> Option<Self> {
        const CERTAIN: &str = "password passwd passphrase secret identifiedby \
            dbpass sqlpass smtppass mailpass ftppass adminpass rootpass userpass authpass \
            redispass requirepass secretkey secretkeybase secretaccesskey apikey accountkey \
            encryptionkey signingkey masterkey apitoken accesstoken authtoken refreshtoken \
            bottoken privatetoken secrettoken";
        const POSSIBLE: &str =
            "token credential credentials pass pwd accesskey privatekey appkey authkey licensekey";
        let lower = name.to_ascii_lowercase();
        let stem = match lower.rsplit_once('_') {
            Some((stem, stage)) if lists("prod production staging dev test", stage) => stem,
            _ => &lower,
        };
        let letters = stem.replace(|it: char| !it.is_ascii_alphabetic(), "");
        let ends_in = |words: &str| words.split(' ').any(|word| letters.ends_with(word));
        let is_certain = ends_in(CERTAIN)
            || ends_in("pwd") && !lists("PWD OLDPWD", name)
            || format == Format::Settings && letters == "pass"
            || name.ends_with("_PASS");
        if is_certain && format != Format::Messages {
            Some(Self::Certain)
        } else {
            let is_possible = is_certain || ends_in(POSSIBLE) || lists("bearer basic", &letters);
            is_possible.then_some(Self::IfGenerated)
        }
    }
}
