//! Bearer tokens, and what each may do.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::{Arc, PoisonError, RwLock};

use annal::{Caller, Error, ErrorCode, Result};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use tokio::sync::watch;
use uuid::Uuid;

use super::failure::Failure;
use super::share::Share;

/// The rights of one token, and its share of the server.
#[derive(Clone)]
pub struct Grant {
    pub name: String,
    pub project: Option<String>,
    pub user: Option<String>,
    pub read_only: bool,
    pub may_erase: bool,
    pub(super) share: Arc<Share>,
    /// True once the token is gone, or has other rights.
    revoked: watch::Sender<bool>,
}

impl Grant {
    pub fn new(name: &str, read_only: bool) -> Self {
        Self {
            name: name.into(),
            project: None,
            user: None,
            may_erase: false,
            read_only,
            share: Arc::default(),
            revoked: watch::Sender::new(false),
        }
    }

    /// Two grants have the same rights if their callers are equal, so every word of a token's line
    /// has to show here.
    pub fn caller(&self) -> Caller {
        let caller = self.project.iter().fold(Caller::new(&self.name), Caller::bound_to);
        let caller = self.user.iter().fold(caller, Caller::bound_to_user);
        let caller = if self.may_erase { caller } else { caller.without_erasure() };
        if self.read_only { caller.read_only() } else { caller }
    }

    /// Waits until these rights have ended, and gives what to tell their holder.
    pub async fn revoked(&self) -> Error {
        let _ = self.revoked.subscribe().wait_for(|revoked| *revoked).await;
        revocation()
    }

    /// For a request that has had to wait since its token was looked up.
    pub fn check_not_revoked(&self) -> Result<(), Failure> {
        match *self.revoked.borrow() {
            true => Err(Failure(StatusCode::UNAUTHORIZED, revocation())),
            false => Ok(()),
        }
    }

    /// This grant, changed by the words that follow a token. No error quotes a word, since it
    /// may be a token.
    fn with_words(&self, words: &[String]) -> Result<Self> {
        let (mut name, mut project, mut user) = (None, None, None);
        let (mut read_only, mut may_erase) = (self.read_only, false);
        for (index, word) in words.iter().enumerate() {
            let fault = |what| Error::invalid(format!("word {} {what}", index + 2));
            let (setting, value) = match word.split_once('=') {
                Some(("name", value)) => (&mut name, value),
                Some(("project", value)) => (&mut project, value),
                Some(("user", value)) => (&mut user, value),
                None if word == "erase" => {
                    may_erase = true;
                    continue;
                }
                None if word == "read-only" => {
                    read_only = true;
                    continue;
                }
                _ => return Err(fault("is unknown")),
            };
            if value.trim().is_empty() || value.len() > 512 {
                return Err(fault("needs a value of 1 to 512 bytes"));
            }
            if setting.replace(value.to_owned()).is_some() {
                return Err(fault("repeats a setting"));
            }
        }
        if user.is_some() && project.is_none() {
            return Err(Error::invalid("user= needs project=, since a user belongs to a project"));
        }
        let may_erase = may_erase && !read_only;
        Ok(Self {
            project,
            user,
            may_erase,
            ..Self::new(name.as_ref().unwrap_or(&self.name), read_only)
        })
    }
}

fn revocation() -> Error {
    Error::new(ErrorCode::Unauthorized, "the token was revoked, or its rights have changed")
        .with_hint("ask again, with a token that is in the server's --token-file")
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// What may be a token at the gateway, where Anthropic's clients send theirs in a header of its own.
pub fn keys(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    bearer(headers).into_iter().chain(headers.get("x-api-key").and_then(|it| it.to_str().ok()))
}

/// A new token, of 244 random bits.
pub fn generate() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

/// Tokens are compared by their hashes, whose equality takes constant time.
pub struct Tokens {
    first: String,
    grants: Vec<(blake3::Hash, Grant)>,
}

impl Tokens {
    /// One new token.
    pub fn generated(grant: Grant) -> Self {
        let first = generate();
        Self { grants: vec![(blake3::hash(first.as_bytes()), grant)], first }
    }

    /// The tokens of a file's text, which may be none. None has more than `most` allows.
    pub(super) fn parse(text: &str, most: &Grant) -> Result<Self> {
        let mut tokens = Self { first: String::new(), grants: Vec::new() };
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            tokens.add(line, most).map_err(|error| error.at(format!("line {}", index + 1)))?;
        }
        Ok(tokens)
    }

    fn add(&mut self, line: &str, most: &Grant) -> Result<()> {
        let words = shlex::split(line).ok_or_else(|| Error::invalid("a quote is not closed"))?;
        let Some((token, words)) = words.split_first() else { return Ok(()) };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~+/".contains(c);
        let unpadded = token.trim_end_matches('=');
        if unpadded.is_empty()
            || ["read-only", "erase"].contains(&&**token)
            || !unpadded.chars().all(is_allowed)
        {
            return Err(Error::invalid("a line starts with a token: letters, digits and -._~+/"));
        }
        if self.find(token.as_bytes()).is_some() {
            return Err(Error::invalid("an earlier line has the same token"));
        }
        if token.len() < 16 {
            tracing::warn!("a token of under 16 characters is easy to guess");
        }
        if self.grants.is_empty() {
            self.first.clone_from(token);
        }
        self.grants.push((blake3::hash(token.as_bytes()), most.with_words(words)?));
        Ok(())
    }

    pub fn first(&self) -> &str {
        &self.first
    }

    pub(super) fn count(&self) -> usize {
        self.grants.len()
    }

    fn find(&self, token: &[u8]) -> Option<&Grant> {
        let hash = blake3::hash(token);
        self.grants
            .iter()
            .fold(None, |found, (own, grant)| (*own == hash).then_some(grant).or(found))
    }
}

/// The tokens that a server accepts now. With none, it refuses every request that needs one.
pub struct ActiveTokens(RwLock<Tokens>);

impl ActiveTokens {
    pub fn new(tokens: Tokens) -> Self {
        Self(RwLock::new(tokens))
    }

    /// A token that stays keeps its share. A grant that does not stay as it was is revoked.
    pub(super) fn replace(&self, mut new: Tokens) {
        let mut active = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let mut old: HashMap<_, _> = active.grants.drain(..).collect();
        for (hash, grant) in &mut new.grants {
            let Entry::Occupied(before) = old.entry(*hash) else { continue };
            if before.get().caller() == grant.caller() {
                *grant = before.remove();
            } else {
                grant.share = before.get().share.clone();
            }
        }
        *active = new;
        for grant in old.values() {
            grant.revoked.send_replace(true);
        }
    }

    /// The rights of the token that a request carries.
    pub fn grant(&self, headers: &HeaderMap) -> Result<Grant, Failure> {
        self.grant_of(bearer(headers))
    }

    pub fn grant_of(&self, token: Option<&str>) -> Result<Grant, Failure> {
        let active = self.0.read().unwrap_or_else(PoisonError::into_inner);
        token.and_then(|token| active.find(token.as_bytes()).cloned()).ok_or_else(|| {
            let message = if token.is_some() { "the token is unknown" } else { "no token was sent" };
            let error = Error::new(ErrorCode::Unauthorized, message).with_hint(
                "send `Authorization: Bearer TOKEN`, with the token that `annal serve` printed or one from its --token-file",
            );
            Failure(StatusCode::UNAUTHORIZED, error)
        })
    }
}
