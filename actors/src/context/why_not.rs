//! Why a context lacks a memory or a file. A receipt lists only what came near, so the rest is
//! worked out from how things stood when it was built.

use std::path::Path;

use annal_events::event::{Omission, Receipt, Scope};
use annal_events::{EventId, Views, words};
use serde::Serialize;

use super::{Context, ContextItem, replay};
use crate::index::text::overlap_with;
use crate::memory::{self, Element, Status};
use crate::workspace::source::{self, Source};
use crate::workspace::{Site, site, walk};
use crate::{Access, Error, ErrorCode, Result, frames, partition};

words! {
    /// Why a context lacks something.
    #[non_exhaustive]
    pub enum Absence as "reason" {
        /// It does not lack it.
        Served = "served",
        /// It was written after the context was built.
        NotWrittenYet = "not_written_yet",
        /// It had been forgotten.
        Forgotten = "forgotten",
        /// A newer memory had taken its place.
        Superseded = "superseded",
        /// Its expiry had passed.
        Expired = "expired",
        /// It was switched off.
        Inactive = "inactive",
        /// The note has been retracted.
        Retracted = "retracted",
        /// It belongs to another project.
        OtherProject = "other_project",
        /// It belongs to a user that the context was not for.
        OtherUser = "other_user",
        /// It is for another repo.
        OtherRepo = "other_repo",
        /// It is for a task that the context was not for.
        OtherTask = "other_task",
        /// It is for an agent that the context was not for.
        OtherAgent = "other_agent",
        /// Its confidence is under the threshold.
        LowConfidence = "low_confidence",
        /// It is no memory, and none that was served links to it.
        NotLinked = "not_linked",
        /// It has no word of the query, or nothing asked for it.
        NoMatch = "no_match",
        /// Others ranked higher, and took the room.
        Budget = "budget",
        /// The file is ignored.
        Ignored = "ignored",
        /// The file is binary, too large, or likely to hold a credential.
        NotReadable = "not_readable",
    }
}

/// Why a context lacks a memory, a note or a file.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WhyNot {
    /// The cause.
    pub reason: Absence,
    /// The same in a sentence, with its details.
    pub explanation: String,
}

fn because(reason: Absence, explanation: impl Into<String>) -> WhyNot {
    WhyNot { reason, explanation: explanation.into() }
}

struct Inquiry<'a, 't> {
    views: &'a Views<'t>,
    access: &'a Access,
    event: EventId,
    context: Context,
    receipt: Receipt,
}

impl Inquiry<'_, '_> {
    fn served(&self, is_it: impl Fn(&ContextItem) -> bool) -> Option<WhyNot> {
        let is_served = |it: &&ContextItem| it.kind != super::ItemKind::Correction && is_it(it);
        let item = self.context.included.iter().find(is_served)?;
        Some(because(Absence::Served, format!("it was served: {}", item.reason)))
    }

    /// For what could have been served.
    fn by_rank(&self, subject: Option<EventId>, text: &str) -> WhyNot {
        let Receipt { query, left_out, budget, injected, .. } = &self.receipt;
        let came_near = left_out.iter().any(|it| {
            it.why == Omission::Budget && subject.is_some() && it.part.subject() == subject
        });
        match query {
            _ if came_near => {}
            _ if *injected => {
                let text = "it did not bear on the hook's event, or the window had it already";
                return because(Absence::NoMatch, text);
            }
            Some(query) if overlap_with(query)(text) == 0 => {
                return because(Absence::NoMatch, "it has no word of the query");
            }
            _ => {}
        }
        because(
            Absence::Budget,
            format!("others ranked higher, within a budget of {budget} tokens"),
        )
    }

    /// Why a memory was not for this context's audience.
    fn by_owners(&self, memory: &Element) -> Option<WhyNot> {
        let Receipt { repo, task, agent, .. } = &self.receipt;
        let (reason, what, own, asked) = match memory {
            it if it.scope == Some(Scope::Task) && it.task_id != *task => {
                (Absence::OtherTask, "task", &it.task_id, task)
            }
            it if it.agent_id.is_some() && it.agent_id != *agent => {
                (Absence::OtherAgent, "agent", &it.agent_id, agent)
            }
            it if it.repo_id.is_some() && repo.is_some() && it.repo_id != *repo => {
                (Absence::OtherRepo, "repo", &it.repo_id, repo)
            }
            _ => return None,
        };
        let [own, asked] = [own, asked].map(|name| name.as_deref().unwrap_or("none"));
        Some(because(
            reason,
            format!("it is for the {what} {own}, and the context was for {asked}"),
        ))
    }

    fn element(&self, subject: EventId) -> Result<WhyNot> {
        let (log, snapshot) = (self.views.log(), self.receipt.snapshot);
        let record = log.record(self.event.position())?;
        let home = log.project_at(subject.position())?;
        if !partition::outwards(record.project.as_deref()).any(|seen| seen == home.as_deref()) {
            let project = partition::project(home.as_deref());
            return Ok(match project == partition::project(record.project.as_deref()) {
                true => {
                    because(Absence::OtherUser, "it belongs to a user that the context was not for")
                }
                false => {
                    let text = format!("it belongs to the project {}", project.unwrap_or_default());
                    because(Absence::OtherProject, text)
                }
            });
        }
        let Some(element) = memory::element_at(self.views, subject, snapshot, record.time)? else {
            return Ok(match subject.position() > snapshot {
                true => {
                    because(Absence::NotWrittenYet, "it was written after the context was built")
                }
                false => because(Absence::Forgotten, "it had been forgotten"),
            });
        };
        let threshold = self.receipt.threshold;
        let served = self.served(|item| item.id.as_ref() == Some(&element.id));
        Ok(served.or(self.by_owners(&element)).unwrap_or_else(|| match &element {
            it if it.status == Status::Superseded => {
                because(Absence::Superseded, "a newer memory had taken its place")
            }
            Element { status: Status::Expired, expires_at: Some(at), .. } => {
                because(Absence::Expired, format!("it had expired, at {at:.0}"))
            }
            it if !it.is_active => because(Absence::Inactive, "it was switched off"),
            Element { confidence: Some(own), .. } if *own < threshold => {
                let text = format!("its confidence of {own} is under the threshold of {threshold}");
                because(Absence::LowConfidence, text)
            }
            Element { scope: None, .. } => {
                because(Absence::NotLinked, "it is no memory, and none that was served links to it")
            }
            it => {
                let texts = [&it.name, &it.content, &it.description].into_iter().chain(&it.details);
                let texts = texts.chain(&it.tags).chain(&it.key).chain(&it.search_index);
                self.by_rank(Some(subject), &Vec::from_iter(texts.cloned()).join(" "))
            }
        }))
    }

    fn frame(&self, subject: EventId) -> Result<WhyNot> {
        let frame = frames::query::body(self.views, subject)?;
        Ok(match self.served(|item| item.id.as_ref() == Some(&frame.id)) {
            Some(served) => served,
            None if subject.position() > self.receipt.snapshot => {
                because(Absence::NotWrittenYet, "it was written after the context was built")
            }
            None if frames::is_retracted(self.views, self.access.project(), subject)? => {
                because(Absence::Retracted, "it has been retracted")
            }
            None if self
                .served(|it| it.stale.is_some() && it.path.as_ref() == Some(&frame.path))
                .is_some() =>
            {
                because(Absence::Superseded, format!("another note on {} was served", frame.path))
            }
            None => self.by_rank(Some(subject), &format!("{} {}", frame.path, frame.content)),
        })
    }

    /// The log has no file's past, so this goes by the file as it is now.
    fn file(&self, site: &Site, store: &Path, path: &str) -> Result<Option<WhyNot>> {
        let served = self.served(|it| it.path.as_ref().is_some_and(|it| site::is_within(it, path)));
        if served.is_some() || !site.has(path) {
            return Ok(served);
        }
        let unreadable = |why: &str| because(Absence::NotReadable, format!("{path} {why}"));
        let is_asked =
            self.receipt.query.is_some() || self.receipt.paths.iter().any(|it| it == path);
        Ok(Some(match source::read(&site.root, path) {
            _ if walk::live_node(site, store, path)?.is_none() => because(
                Absence::Ignored,
                format!("{path} is ignored by git or by annal.toml, or is a link"),
            ),
            Ok(Source::Binary) => unreadable("is binary"),
            Ok(Source::Secret) => unreadable("probably holds a credential"),
            Ok(Source::TooLarge) => unreadable("is too large to index"),
            _ if !is_asked => {
                because(Absence::NoMatch, "there was no query, and it was not asked for")
            }
            Ok(Source::Text { text, .. }) => self.by_rank(None, &format!("{path} {text}")),
            Err(_) => because(Absence::NoMatch, format!("no file in {path} ranked high enough")),
        }))
    }
}

/// `wanted` is the id of an element or a frame, or a path.
pub fn why_not(
    views: &Views<'_>,
    access: &Access,
    (site, store): (Option<&Site>, &Path),
    receipt: &str,
    wanted: &str,
) -> Result<WhyNot> {
    let event = replay::find(views, access, receipt)?;
    let (context, receipt) = replay::replay_with_receipt(views, event)?;
    if context.erased {
        return Err(Error::new(ErrorCode::Erased, "the receipt has been erased"));
    }
    let inquiry = Inquiry { views, access, event, context, receipt };
    let mut subjects =
        Vec::from_iter(memory::find(views, access, wanted, true)?.map(|it| it.subject));
    subjects.extend(memory::subjects_with_id(views, wanted)?);
    for subject in subjects {
        if access.may_read(views.log().project_at(subject.position())?.as_deref()) {
            return inquiry.element(subject);
        }
    }
    if let Some(frame) = frames::subject_of(views, access, wanted)? {
        return inquiry.frame(frame);
    }
    let place = site.and_then(|site| Some((site, site.resolve(wanted.as_ref()).ok()?)));
    place.map_or(Ok(None), |(site, path)| inquiry.file(site, store, &path))?.ok_or_else(|| {
        Error::not_found("element, frame or file", wanted)
            .with_hint("give an id, or a path relative to the workspace's root")
    })
}
