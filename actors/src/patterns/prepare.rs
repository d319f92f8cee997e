//! From a request to a pattern's body, and the checks that every body passes.

use annal_events::event::PatternBody;
use annal_events::{Hash, Json};
use uuid::Uuid;

use super::align::capture;
use super::phrase::Phrase;
use super::template::Template;
use super::trigger::Trigger;
use super::{LoadedPattern, NewPattern, UpdatePattern};
use crate::limits::{check_fraction, check_name, check_optional_name, check_size};
use crate::{Error, Result, secrets};

const DEFAULT_CONFIDENCE: f64 = 0.8;
const PATTERN_BYTES: usize = 64 << 10;

/// Equal for patterns that send the same phrase to the same tool.
fn call_of(trigger: &Trigger, tool: &str) -> Hash {
    Hash::of_parts([tool, &trigger.canonical()])
}

/// A new pattern that has passed its checks.
pub struct Checked {
    request: NewPattern,
    /// What it comes to if it is not there yet.
    pub(super) body: PatternBody,
    pub(super) words: Vec<u64>,
    /// What it is known by if it has no id.
    pub call: Hash,
}

impl Checked {
    pub fn new(pattern: NewPattern) -> Result<Self> {
        Self::loaded(LoadedPattern { pattern, ..LoadedPattern::default() })
    }

    pub(super) fn loaded(LoadedPattern { pattern: request, past }: LoadedPattern) -> Result<Self> {
        if request.runtime && request.session.is_some() {
            return Err(Error::invalid("a runtime pattern cannot be bound to a session")
                .with_hint("leave the session out, or store the pattern"));
        }
        let new = request.clone();
        let body = PatternBody {
            id: new.id.unwrap_or_else(|| Uuid::now_v7().to_string()),
            trigger: new.trigger,
            tool: new.tool,
            parameters: new.parameters,
            confidence: new.confidence.unwrap_or(DEFAULT_CONFIDENCE),
            origin: new.origin.unwrap_or_else(|| "user".into()),
            inactive: new.active == Some(false),
            session: new.session,
            group: new.group,
            version: new.version,
            examples: new.examples,
            past,
        };
        let trigger = check(&body)?;
        if !request.allow_secrets {
            let names =
                [Some(&body.id), Some(&body.origin), body.group.as_ref(), body.version.as_ref()];
            secrets::check(names.into_iter().flatten().map(String::as_str))?;
            secrets::check(
                [&body.trigger, &body.tool].into_iter().chain(&body.examples).map(String::as_str),
            )?;
            secrets::check(body.parameters.iter().map(Json::as_str))?;
        }
        Ok(Self { words: trigger.words(), call: call_of(&trigger, &body.tool), request, body })
    }

    pub fn warnings(&self) -> Result<Vec<String>> {
        warnings(&self.body)
    }

    /// The id that the caller chose.
    pub(super) fn id(&self) -> Option<&str> {
        self.request.id.as_deref()
    }

    pub(super) fn is_runtime(&self) -> bool {
        self.request.runtime
    }

    pub(super) fn is_same_call(&self, other: &PatternBody) -> bool {
        Trigger::parse(&other.trigger).is_ok_and(|it| call_of(&it, &other.tool) == self.call)
    }

    /// What it comes to in place of `present`, whose confidence and state it keeps unless it states its own.
    pub(super) fn over(&self, present: &PatternBody) -> PatternBody {
        PatternBody {
            id: present.id.clone(),
            confidence: self.request.confidence.unwrap_or(present.confidence),
            inactive: self.request.active.map_or(present.inactive, |active| !active),
            origin: self.request.origin.as_ref().unwrap_or(&present.origin).clone(),
            ..self.body.clone()
        }
    }
}

fn check(body: &PatternBody) -> Result<Trigger> {
    check_name("the pattern's id", &body.id)?;
    check_name("the tool's name", &body.tool)?;
    check_name("the origin", &body.origin)?;
    check_optional_name("the session's id", &body.session)?;
    check_optional_name("the group", &body.group)?;
    check_optional_name("the version", &body.version)?;
    check_fraction("the confidence", body.confidence)?;
    let examples: usize = body.examples.iter().map(|example| example.len() + 1).sum();
    let parameters = body.parameters.as_ref().map_or(0, |json| json.as_str().len());
    check_size("the pattern", body.trigger.len() + parameters + examples, PATTERN_BYTES)?;
    let trigger = Trigger::parse(&body.trigger)?;
    Template::of(body.parameters.as_ref(), &trigger)?;
    Ok(trigger)
}

pub(super) fn updated(present: &PatternBody, update: &UpdatePattern) -> Result<PatternBody> {
    if !update.allow_secrets {
        let texts =
            update.trigger.iter().chain(&update.tool).chain(update.examples.iter().flatten());
        secrets::check(
            texts.map(String::as_str).chain(update.parameters.iter().map(Json::as_str)),
        )?;
    }
    let (update, present) = (update.clone(), present.clone());
    let body = PatternBody {
        trigger: update.trigger.unwrap_or(present.trigger),
        tool: update.tool.unwrap_or(present.tool),
        parameters: update.parameters.or(present.parameters).filter(|json| json.as_str() != "null"),
        confidence: update.confidence.unwrap_or(present.confidence),
        inactive: update.active.map_or(present.inactive, |active| !active),
        examples: update.examples.unwrap_or(present.examples),
        ..present
    };
    check(&body)?;
    Ok(body)
}

pub(super) fn warnings(body: &PatternBody) -> Result<Vec<String>> {
    let trigger = Trigger::parse(&body.trigger)?;
    let misses =
        |example: &&String| capture(&trigger, &Phrase::new(example)).is_none_or(|it| it.is_negated);
    let warning = |example| format!("the trigger does not match its example \"{example}\"");
    Ok(body.examples.iter().filter(misses).map(warning).collect())
}
