//! A built context, as callers see it.

use std::collections::BTreeMap;
use std::ops::Range;

use annal_events::event::{
    ElementBody, Evidence, Form, FrameBody, MemoryFields, Omission, Part, PrefixBreak, Receipt,
    SessionName, Why,
};
use annal_events::{Hash, Json, Views, words};
use itertools::Itertools;
use serde::Serialize;

use super::layout::Rendered;
use super::losses;
use crate::Result;
use crate::hint::{FrontEnd, Hint};
use crate::session::history::History;
use crate::session::query::handle;
use crate::session::view;

/// What a model should see on one call, and how it was chosen.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Context {
    /// The id under which it can be shown again. A dry run has none.
    pub receipt: Option<String>,
    /// Whether the receipt has been erased. Its form, position and counts then mean nothing, and
    /// its JSON lacks them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub erased: bool,
    /// The shape of `request`.
    #[serde(skip)]
    pub form: Form,
    /// The position in the log that it was chosen at.
    #[serde(skip)]
    pub position: u64,
    #[serde(flatten)]
    measures: Option<Measures>,
    /// The revision that its session had then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// The tokens of all of `request`. Never more than `budget`.
    #[serde(skip)]
    pub tokens: u64,
    /// The tokenizer's own count, where a reply's `usage` has corrected `tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_tokens: Option<u64>,
    /// The most tokens that were allowed.
    #[serde(skip)]
    pub budget: u64,
    /// How many tokens repeat the start of the session's request before this one, in this form.
    #[serde(skip)]
    pub reused_tokens: u64,
    /// Why this request does not extend that one.
    pub prefix_break: Option<PrefixBreak>,
    /// The session's tools that may be called, for the caller to enforce.
    pub allowed_tools: Vec<String>,
    /// The name of what counted the tokens.
    #[serde(skip)]
    pub tokenizer: String,
    /// A JSON string for the text form. Otherwise the body to send, less `model` and the like.
    pub request: Json,
    /// The hash of [`Context::prompt`], unless part of it has been erased.
    pub hash: Option<Hash>,
    /// Whether these are the bytes that were served. False once part of them has been erased.
    pub verified: bool,
    /// What it holds, in order.
    pub included: Vec<ContextItem>,
    /// The first 50 things that were in scope and are not in it.
    pub left_out: Vec<ContextItem>,
    /// How many elements, frames, files, paths and entries were left out for each reason.
    pub left_out_counts: BTreeMap<Omission, u64>,
    /// Why it is empty, or may lack something.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    text: Option<String>,
}

/// What only a receipt that is not erased can tell of its context.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Measures {
    #[serde(flatten)]
    size: Size,
    /// The position in the log that it was chosen at.
    position: u64,
    /// The name of what counted the tokens.
    tokenizer: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(super) struct Size {
    /// The shape of its request.
    form: Form,
    /// The tokens of all of its request. Never more than `budget`.
    tokens: u64,
    /// The most tokens that were allowed.
    budget: u64,
    /// How many tokens repeat the start of the session's request before this one, in this form.
    reused_tokens: u64,
}

impl Size {
    pub(super) fn of(&Receipt { form, tokens, budget, reused, .. }: &Receipt) -> Self {
        Self { form, tokens, budget, reused_tokens: reused }
    }
}

words! {
    /// What a [`ContextItem`] is.
    #[non_exhaustive]
    pub enum ItemKind as "kind of item" {
        /// The session's system prompt.
        System = "system",
        /// A memory.
        Memory = "memory",
        /// An element of another type, which a memory links to.
        Element = "element",
        /// A note on a file or a folder.
        Frame = "frame",
        /// A run of the session's entries.
        Entries = "entries",
        /// The definitions of the session's tools.
        Tools = "tools",
        /// The start of a result that is too large.
        Preview = "preview",
        /// A pointer to archived entries.
        Archive = "archive",
        /// A summary of those.
        Summary = "summary",
        /// A line on an archived error that is unresolved.
        Error = "error",
        /// Entries that were brought back.
        Restored = "restored",
        /// A line of the context tree.
        State = "state",
        /// The session's goals.
        Goals = "goals",
        /// A line on which tools may be called.
        Mask = "mask",
        /// A line that says that an element, a frame or an excerpt holds no more.
        Correction = "correction",
        /// A user's turn, where the provider needs one and the session has none.
        Nudge = "nudge",
        /// Something that has since been erased.
        Erased = "erased",
        /// Lines of a file.
        Excerpt = "excerpt",
        /// An archived entry that the newest turn asked for.
        Recalled = "recalled",
        /// A block or a field of an entry that is in the window. It is only ever left out.
        Content = "content",
        /// Fields of a client's request besides its messages, such as its tools.
        Fields = "fields",
        /// An entry of an earlier session, which a hook has injected.
        Turn = "turn",
    }
}

/// Something that was put in a context, or left out of it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ContextItem {
    /// What it is.
    pub kind: ItemKind,
    /// The id of an element, a frame or an excerpt, or of a turn's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The type of a block, or the name of a field or a tool, that was left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The path of a frame or an excerpt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The numbers of the first and the last line of an excerpt, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<[u64; 2]>,
    /// Whether a frame's file had changed since it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<bool>,
    /// The index of the first of a run of entries, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<u64>,
    /// The index of the last of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<u64>,
    /// What restores those entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handle: Option<String>,
    /// What it cost, if it was included, without the headings and ids that its form adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Why it is in, or out.
    pub reason: String,
}

fn explain(views: &Views<'_>, memory: Option<&MemoryFields>, why: Why) -> Result<String> {
    let relevance = |hundredths| hundredths as f64 / 100.0;
    let cause = match why {
        Why::InScope => None,
        Why::Successor => Some("replaces what was corrected".into()),
        Why::Pinned => Some("pinned".into()),
        Why::Asked => Some("its path was asked for".into()),
        Why::WithExcerpt => Some("a note on a file that is served".into()),
        Why::Found(evidence) => Some(
            match evidence {
                Evidence::Trace => "the query gives this file and line",
                Evidence::Path => "the query names this file",
                Evidence::Definition => "this file defines a name in the query",
                Evidence::Phrase => "this file has text that the query quotes",
                _ => "has words of the query",
            }
            .into(),
        ),
        Why::Matched(score) => Some(format!("matches the query (relevance {})", relevance(score))),
        Why::BesideMatch(score) => {
            Some(format!("beside a match in its source (relevance {})", relevance(score)))
        }
        Why::Near(score) => {
            Some(format!("near the query in meaning (relevance {})", relevance(score)))
        }
        Why::Decision => Some("among the newest decisions".into()),
        Why::InPeriod => Some("from a period that the query names".into()),
        Why::Spare => Some("no match, and there was spare room".into()),
        Why::LinkedFrom(source) => {
            let source = views.log().payload::<ElementBody>(source)?;
            Some(format!(
                "linked from {}",
                source.as_ref().map_or("an erased memory", |source| &source.id)
            ))
        }
    };
    let scope =
        memory.map(|memory| format!("{} scope, confidence {}", memory.scope, memory.confidence));
    Ok(cause.into_iter().chain(scope).collect::<Vec<_>>().join(", "))
}

impl ContextItem {
    pub(super) fn new(kind: ItemKind, reason: &str) -> Self {
        Self {
            kind,
            id: None,
            name: None,
            path: None,
            lines: None,
            stale: None,
            first: None,
            last: None,
            handle: None,
            tokens: None,
            reason: reason.into(),
        }
    }

    pub(super) fn run(kind: ItemKind, reason: &str, range: &Range<u64>) -> Self {
        Self {
            handle: Some(handle(range)),
            first: Some(range.start),
            last: Some(range.end.saturating_sub(1)),
            ..Self::new(kind, reason)
        }
    }

    fn of(history: &History<'_, '_>, receipt: &Receipt, part: &Part, why: Why) -> Result<Self> {
        let (views, item, run) = (history.views, Self::new, Self::run);
        Ok(match part {
            Part::Prompt(range) => run(ItemKind::System, "system prompt", range),
            Part::Entries(range) => run(ItemKind::Entries, "in the window", range),
            Part::Preview { index, .. } => {
                run(ItemKind::Preview, "too large to show whole", &(*index..index + 1))
            }
            Part::Archive(range) => run(ItemKind::Archive, "older than the window", range),
            Part::Error { index, .. } => run(ItemKind::Error, "unresolved", &(*index..index + 1)),
            Part::Restored(range) => run(ItemKind::Restored, "brought back", range),
            Part::Summary { .. } => item(ItemKind::Summary, "of the archived entries"),
            Part::Tools(_) => item(ItemKind::Tools, "tool definitions"),
            Part::Fields(_) => item(ItemKind::Fields, "as the client sent them"),
            Part::Fact(_) => item(ItemKind::State, "from the context tree"),
            Part::Goals(_) => item(ItemKind::Goals, "current goals"),
            Part::Mask(_) => item(ItemKind::Mask, "the allowed tools changed"),
            Part::Nudge => item(ItemKind::Nudge, "the request has to end with a user's turn"),
            Part::Path(place) => Self {
                path: receipt.paths.get(*place as usize).cloned(),
                ..item(ItemKind::Frame, "")
            },
            Part::Correction { of, why } => Self {
                kind: ItemKind::Correction,
                reason: why.to_string(),
                ..Self::of(history, receipt, of, Why::default())?
            },
            Part::Excerpt(event) => match history.excerpt(*event)? {
                Some(excerpt) => Self {
                    lines: Some(excerpt.span()),
                    id: Some(excerpt.id),
                    path: Some(excerpt.path),
                    ..item(ItemKind::Excerpt, &explain(views, None, why)?)
                },
                None => item(ItemKind::Erased, "erased"),
            },
            Part::Frame(part) => match views.log().payload::<FrameBody>(part.frame)? {
                Some(frame) => Self {
                    id: Some(frame.id),
                    path: part.renamed_to.clone().or(Some(frame.path)),
                    stale: Some(part.stale),
                    ..item(ItemKind::Frame, &explain(views, None, why)?)
                },
                None => item(ItemKind::Erased, "erased"),
            },
            Part::Recalled { index, .. } => {
                run(ItemKind::Recalled, &explain(views, None, why)?, &(*index..index + 1))
            }
            Part::Turn(turn) => match views.log().payload::<SessionName>(turn.session)? {
                Some(name) if views.log().has_payload(turn.entry)? => {
                    let reason = match turn.is_last {
                        true => "where the last session stopped".into(),
                        false => explain(views, None, why)?,
                    };
                    Self {
                        id: Some(name.id),
                        ..run(ItemKind::Turn, &reason, &(turn.index..turn.index + 1))
                    }
                }
                _ => item(ItemKind::Erased, "erased"),
            },
            Part::Passages { subject, body, .. } => {
                let whole = Part::Element { subject: *subject, body: *body };
                let item = Self::of(history, receipt, &whole, why)?;
                Self { reason: format!("{}, its best passages", item.reason), ..item }
            }
            Part::Element { body: event, .. } => {
                match views.log().payload::<ElementBody>(*event)? {
                    Some(body) => {
                        let kind = if body.memory.is_some() {
                            ItemKind::Memory
                        } else {
                            ItemKind::Element
                        };
                        Self {
                            reason: explain(views, body.memory.as_ref(), why)?,
                            id: Some(body.id),
                            ..item(kind, "")
                        }
                    }
                    None => item(ItemKind::Erased, "erased"),
                }
            }
        })
    }
}

/// They follow from the receipt, so that a replay has the same.
fn warnings(receipt: &Receipt) -> Vec<String> {
    let count = |why| receipt.left_out_counts.get(&why).copied();
    let missing = receipt.left_out.iter().filter_map(|left_out| match left_out.part {
        Part::Path(place) if left_out.why == Omission::NoSuchPath => {
            receipt.paths.get(place as usize)
        }
        _ => None,
    });
    let empty = receipt.included.is_empty().then(|| match (count(Omission::Budget), &receipt.query) {
        (Some(_), _) => "the context is empty, because nothing that bears on it fits the budget",
        _ if count(Omission::NoFrames).is_some() => "the context is empty, because its paths have no notes, and no lines that may be shown",
        (_, Some(_)) => "the context is empty, because nothing in scope matches the query; try other words",
        _ => "the context is empty, because there is no query and no memory in scope; a query also finds code",
    });
    let refused = count(Omission::NotSearched).map(|_| {
        "no code was searched, because the workspace is a home folder or a file system's root; work in a project's folder"
    });
    let by_words = receipt.lacks_vectors.then_some(
        "some memories were ranked by words alone, because the embedding model failed or has not caught up; a search says which",
    );
    let damaged = count(Omission::Damaged).map(|_| {
        let positions = receipt.damaged.iter().map(|id| id.position()).dedup().join(", ");
        let records = if positions.contains(',') { "records" } else { "record" };
        let hint = Hint::Salvage.wording(FrontEnd::Cli);
        format!(
            "the store is damaged, and what it could not read of {records} {positions} was left out; {hint}"
        )
    });
    let empty = empty.filter(|_| damaged.is_none());
    missing
        .map(|path| format!("{path} is not in the workspace, or is ignored"))
        .chain(empty.into_iter().chain(refused).chain(by_words).map(String::from))
        .chain(damaged)
        .chain(count(Omission::NotIndexed).map(super::code::not_indexed))
        .collect()
}

impl Context {
    /// A build and a later `show` both end here, which is why they agree.
    pub(super) fn new(
        history: &History<'_, '_>,
        receipt: &Receipt,
        rendered: Rendered,
        hash: Option<Hash>,
    ) -> Result<Self> {
        let defined = receipt
            .included
            .first()
            .and_then(|first| if let Part::Tools(event) = first.part { Some(event) } else { None });
        let included = receipt.included.iter().map(|included| {
            Ok(ContextItem {
                tokens: Some(included.tokens),
                ..ContextItem::of(history, receipt, &included.part, included.why)?
            })
        });
        let left_out = receipt.left_out.iter().map(|left_out| {
            Ok(ContextItem {
                reason: left_out.why.to_string(),
                ..ContextItem::of(history, receipt, &left_out.part, Why::default())?
            })
        });
        let mut context = Self {
            receipt: None,
            erased: false,
            measures: Some(Measures {
                size: Size::of(receipt),
                position: receipt.snapshot,
                tokenizer: receipt.tokenizer.clone(),
            }),
            form: receipt.form,
            position: receipt.snapshot,
            revision: receipt.session.map(|_| view::revision(receipt.window.end, receipt.popped)),
            tokens: receipt.tokens,
            estimated_tokens: receipt.estimate,
            budget: receipt.budget,
            reused_tokens: receipt.reused,
            prefix_break: receipt.broke,
            allowed_tools: history.callable(defined, receipt.allowed.as_ref())?,
            hash,
            verified: hash == Some(Hash::of(rendered.prompt())),
            request: rendered.request,
            included: included.collect::<Result<_>>()?,
            left_out: left_out.collect::<Result<_>>()?,
            left_out_counts: receipt.left_out_counts.clone(),
            tokenizer: receipt.tokenizer.clone(),
            warnings: warnings(receipt),
            text: rendered.text,
        };
        losses::report(&mut context, &rendered.losses, rendered.has_waiting_notices);
        Ok(context)
    }

    /// A gap, as the context of an erased receipt.
    pub(super) fn erased(mut self, receipt: uuid::Uuid) -> Self {
        self.included.iter_mut().for_each(|item| item.tokens = None);
        Self { receipt: Some(receipt.to_string()), erased: true, measures: None, ..self }
    }

    /// The bytes to send: the text itself, or the JSON of a provider's request.
    pub fn prompt(&self) -> &str {
        self.text.as_deref().unwrap_or(self.request.as_str())
    }
}
