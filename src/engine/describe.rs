//! An event in a few words, which follow its caller's name: "cli added memory m1".

use std::fmt::Display;
use std::ops::Range;

use annal_events::event::{
    Activity, ElementBody, ExcerptBody, LinkEnds, Move, PatternBody, PatternOutcomes, Receipt,
    Revision, Section, SessionValue, Stage, Task, TreeChanges,
};
use annal_events::{Event, EventId};
use serde_json::Value;

use super::names::Names;
use crate::Json;

/// The start of a text in quotes, which it cannot close.
fn quote(text: &str) -> String {
    let cut = text.char_indices().nth(60).map_or(text.len(), |(at, _)| at);
    let start = text[..cut].replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{start}{}\"", if cut < text.len() { "…" } else { "" })
}

/// A name, in quotes if it could be taken for more of the sentence.
fn word(name: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:@*+#".contains(c);
    if !name.is_empty() && name.chars().all(is_plain) { name.into() } else { quote(name) }
}

fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(3).collect::<Vec<_>>().join(", ");
    match items.count() {
        _ if first.is_empty() => "none".into(),
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

fn entries(range: &Range<u64>) -> String {
    match range.end.saturating_sub(1) {
        last if last <= range.start => format!("entry {}", range.start),
        last => format!("entries {}-{last}", range.start),
    }
}

/// `lead` and the value, if there is one.
fn clause(lead: &str, value: Option<impl Display>) -> String {
    value.map_or(String::new(), |value| format!("{lead}{value}"))
}

/// What `say` makes of a payload that has not been erased.
fn detail<T>(payload: &Option<Box<T>>, say: impl FnOnce(&T) -> String) -> String {
    payload.as_deref().map(say).unwrap_or_default()
}

/// A message's text and the tools that it calls.
fn message(message: &Json) -> String {
    let (text, calls) = annal_actors::session::gist(message);
    let text = clause(": ", Some(&text).filter(|text| !text.is_empty()).map(|text| quote(text)));
    text + &clause(", calling ", (!calls.is_empty()).then(|| list(calls.iter().map(|it| word(it)))))
}

fn tool_name(tool: &Value) -> Option<String> {
    tool["name"]
        .as_str()
        .or(tool["function"]["name"].as_str())
        .or(tool["custom"]["name"].as_str())
        .or(tool["type"].as_str())
        .map(word)
}

fn changes(tree: &TreeChanges) -> String {
    list(
        tree.changes
            .iter()
            .map(|(path, node)| word(path) + if node.is_none() { " (gone)" } else { "" }),
    )
}

fn pattern(body: &PatternBody) -> String {
    format!(": {} calls {}", quote(&body.trigger), word(&body.tool))
}

fn value(set: &SessionValue) -> String {
    let key = match set.section {
        Section::Task => "the task".into(),
        section => format!("{section} {}", word(&set.key)),
    };
    match &set.value {
        Some(json) => {
            format!("set {key} to {}", quote(&json.decode().unwrap_or_else(|_| json.to_string())))
        }
        None => format!("unset {key}"),
    }
}

fn activity(it: &Activity) -> String {
    let parts = [(" tool ", &it.tool), (" workflow ", &it.workflow), (" step ", &it.step)];
    let what: String =
        parts.iter().map(|(lead, name)| clause(lead, name.as_deref().map(word))).collect();
    format!(":{what} {}{}", it.status, clause(" ", it.detail.as_deref().map(quote)))
}

fn erasure(owner: &str, stage: Stage) -> String {
    match stage {
        Stage::Started => format!("started to erase {owner}"),
        Stage::Through(_) => format!("went on erasing {owner}"),
        Stage::Complete => format!("erased {owner}"),
    }
}

impl Names<'_, '_> {
    /// A subject that has lost its name goes by the id of its event.
    fn name(&self, subject: EventId) -> String {
        let name = self.of(subject);
        name.id.or(name.path).map_or(subject.to_string(), |name| word(&name))
    }

    fn element(&self, subject: EventId) -> String {
        let kind = self.of(subject).element_type.map_or("element", |kind| kind.as_str());
        format!("{kind} {}", self.name(subject))
    }

    fn revision(&self, it: &Revision, body: &Option<Box<ElementBody>>) -> String {
        let text = detail(body, |body| {
            let text = [&body.content, &body.name].into_iter().find(|text| !text.is_empty());
            clause(" ", text.map(|text| quote(text)))
        });
        format!(
            "{}{text}{}{}",
            self.element(it.subject),
            clause(", superseding ", it.supersedes.map(|older| self.name(older))),
            clause(", superseded by ", it.superseded_by.map(|newer| self.name(newer))),
        )
    }

    fn link(&self, ends: &LinkEnds, link_type: Option<&str>) -> String {
        let link_type = link_type.map_or("to".into(), word);
        format!("{} {link_type} {}", self.name(ends.from), self.name(ends.to))
    }

    fn context(&self, receipt: &Receipt) -> String {
        format!(
            " of {}{}{}",
            count(receipt.tokens, "token", "tokens"),
            clause(" for session ", receipt.session.map(|session| self.name(session))),
            clause(" on ", receipt.query.as_deref().map(quote)),
        )
    }

    fn outcomes(&self, it: &PatternOutcomes) -> String {
        let counts = [(it.successes, "success", "successes"), (it.failures, "failure", "failures")];
        let counts =
            counts.into_iter().filter(|(n, ..)| *n > 0).map(|(n, one, many)| count(n, one, many));
        format!("recorded {} of pattern {}", list(counts), self.name(it.subject))
    }

    pub(super) fn tell(&self, id: EventId, event: &Event) -> String {
        let name = |subject| self.name(subject);
        let told = match event {
            Event::ElementAdded(it, body) if it.imported => {
                format!("imported {}", self.revision(it, body))
            }
            Event::ElementAdded(it, body) => format!("added {}", self.revision(it, body)),
            Event::ElementUpdated(it, body) => {
                format!("wrote revision {} of {}", it.revision, self.revision(it, body))
            }
            Event::ElementRemoved(it) => format!("forgot {}", self.element(it.subject)),
            Event::ElementErased(it) => format!("erased {}", self.element(it.subject)),
            Event::LinkAdded(ends, it) => {
                format!("linked {}", self.link(ends, it.as_ref().map(|it| &*it.link_type)))
            }
            Event::LinkRemoved(ends, it) => {
                format!("unlinked {}", self.link(ends, it.as_ref().map(|it| &*it.link_type)))
            }
            Event::TreeStarted(..) => format!("started the tree of {}", name(id)),
            Event::TreeChanged(_, it) => {
                format!("scanned changes{}", detail(it, |it| format!(" to {}", changes(it))))
            }
            Event::FrameAdded(links, it) => {
                let frame = detail(it, |it| {
                    format!(" on {} by {} {}", word(&it.path), word(&it.writer), quote(&it.content))
                });
                format!(
                    "added frame {}{frame}{}",
                    name(id),
                    clause(", completing job j", links.job)
                )
            }
            Event::FrameRetracted(it) => format!("retracted frame {}", name(it.frame)),
            Event::Learned(it) => format!(
                "learned {} from {} of session {}",
                count(it.created.len() as u64, "memory", "memories"),
                entries(&it.span.entries),
                name(it.span.session)
            ),
            Event::JobQueued(_, spec) => {
                let task = detail(spec, |spec| {
                    let task = match &spec.task {
                        Task::Frame(task) => format!("describe {}", word(&task.path)),
                        Task::Summary(it) => format!(
                            "summarise {} of session {}",
                            entries(&it.entries),
                            name(it.session)
                        ),
                        Task::Learn(it) => format!(
                            "learn from {} of session {}",
                            entries(&it.span.entries),
                            name(it.span.session)
                        ),
                    };
                    format!(" for {} to {task}", word(&spec.writer))
                });
                format!("queued job j{id}{task}")
            }
            Event::JobClaimed(it) => format!("claimed job j{}", it.job),
            Event::JobFailed(it, why) => {
                let why = detail(why, |why| format!(" {}", quote(&why.message)));
                let retry = clause(", to be retried at ", it.retry.map(|at| format!("{at:.0}")));
                format!("failed at job j{} ({}){why}{retry}", it.job, it.kind)
            }
            Event::JobMoved(it) => match it.how {
                Move::Raised(priority) => format!("raised job j{} to {priority} priority", it.job),
                Move::Released => format!("released job j{}", it.job),
                Move::Retried => format!("queued job j{} again", it.job),
                Move::Cancelled => format!("cancelled job j{}", it.job),
                Move::Dropped => format!("dropped job j{}", it.job),
            },
            Event::ProviderResumed(it) => {
                format!("resumed the provider that job j{} paused", it.paused_by)
            }
            Event::PatternAdded(it, body) => {
                format!("added pattern {}{}", name(it.subject), detail(body, pattern))
            }
            Event::PatternUpdated(it, body) => {
                format!("updated pattern {}{}", name(it.subject), detail(body, pattern))
            }
            Event::PatternTried(it) => self.outcomes(it),
            Event::PatternRemoved(it) => format!("removed pattern {}", name(it.subject)),
            Event::ToolRegistered(it, _) if it.replaces.is_some() => {
                format!("redefined tool {}", name(id))
            }
            Event::ToolRegistered(..) => format!("registered tool {}", name(id)),
            Event::ToolRemoved(it) => format!("removed tool {}", name(it.subject)),
            Event::SessionStarted(it, _) => {
                let fork = it.fork.map(|fork| {
                    format!("{} of {}", count(fork.entries, "entry", "entries"), name(fork.session))
                });
                format!("started session {}{}", name(id), clause(" from ", fork))
            }
            Event::GoalsSet(of, it) => {
                let goals =
                    detail(it, |it| format!(": {}", list(it.goals.iter().map(|goal| quote(goal)))));
                format!("set the goals of session {}{goals}", name(of.session))
            }
            Event::ToolsSet(of, it) => {
                let tools = detail(it, |it| {
                    let retired: Vec<_> = it.retired.iter().map(|name| word(name)).collect();
                    let names =
                        it.definitions.iter().filter_map(|tool| tool_name(&tool.decode().ok()?));
                    format!(": {}", list(names.filter(|name| !retired.contains(name))))
                });
                format!("set the tools of session {}{tools}", name(of.session))
            }
            Event::MaskSet(of, it) => {
                let allowed = detail(it, |it| match &it.allow {
                    Some(names) => {
                        format!(", allowing {}", list(names.iter().map(|name| word(name))))
                    }
                    None => ", allowing all".into(),
                });
                format!("masked the tools of session {}{allowed}", name(of.session))
            }
            Event::ValueSet(of, it) => format!(
                "{} in session {}",
                it.as_deref().map_or("set a value".into(), value),
                name(of.session)
            ),
            Event::ActivityRecorded(of, it) => {
                format!("recorded in session {}{}", name(of.session), detail(it, activity))
            }
            Event::EntryAppended(it, body) => {
                let said = detail(body, |body| message(&body.message));
                format!(
                    "appended {} entry {} to session {}{said}",
                    it.role,
                    it.index,
                    name(it.session)
                )
            }
            Event::EntriesArchived(it) if it.clear => {
                format!("cleared session {}", name(it.session))
            }
            Event::EntriesArchived(it) => {
                format!("archived session {} before entry {}", name(it.session), it.before)
            }
            Event::EntriesRestored(it) => {
                format!("restored {} of session {}", entries(&it.entries), name(it.session))
            }
            Event::EntriesPopped(it) => {
                format!("popped {} of session {}", entries(&it.entries), name(it.session))
            }
            Event::UsageMeasured(it) => format!(
                "noted that the provider counted {} tokens, not {}, in the {} request of session {}",
                it.reported,
                it.estimated,
                it.form,
                name(it.session)
            ),
            Event::Summarised(it, body) => {
                let text = detail(body, |body| format!(": {}", quote(&body.content)));
                format!(
                    "summarised {} of session {}{text}",
                    entries(&it.span.entries),
                    name(it.span.session)
                )
            }
            Event::ContextBuilt(it, receipt) => {
                format!("built context {}{}", it.receipt, detail(receipt, |it| self.context(it)))
            }
            Event::ExcerptAdded(_, body) => {
                let lines = |it: &ExcerptBody| {
                    format!(" {}, of {}:{}-{}", it.id, word(&it.path), it.span()[0], it.span()[1])
                };
                format!("logged an excerpt{}", detail(body, lines))
            }
            Event::ExcerptsErased(it) => {
                format!("erased {}", count(it.excerpts.len() as u64, "excerpt", "excerpts"))
            }
            Event::FramesErased(it) => {
                let frames = if it.frames.len() == 1 { "frame" } else { "frames" };
                format!("erased {frames} {}", list(it.frames.iter().map(EventId::to_string)))
            }
            Event::EntriesErased(it) => {
                format!("erased {} of session {}", entries(&it.entries), name(it.session))
            }
            Event::SessionErased(it) => format!("erased session {}", name(it.session)),
            Event::UserAdded(..) => format!("added user {}", name(id)),
            Event::UserErased(it) => erasure("a user", it.stage),
            Event::ProjectErased(it) => erasure("the project", it.stage),
            Event::WindowsDropped(it) => {
                format!(
                    "dropped the window of session {}",
                    list(it.sessions.iter().copied().map(name))
                )
            }
            Event::MessageSent(it, _) => format!("noted a message of session {}", name(it.session)),
            Event::TextShared(..) => "stored a field that calls repeat".into(),
            Event::CallStarted(it, target) => format!(
                "started call {}{}{}",
                it.call,
                detail(target, |it| clause(" to ", it.model.as_deref().map(word))),
                clause(" in session ", it.session.map(name)),
            ),
            Event::CallAsked(..) => "recorded its request".into(),
            Event::CallAnswered(it, _) => {
                format!("recorded the reply to call {}", self.of_call(it.call))
            }
            Event::CallEnded(it) => {
                let usage = it.usage.map(|it| {
                    format!("{} tokens in and {} out", it.input_tokens, it.output_tokens)
                });
                let call = self.of_call(it.call);
                format!("ended call {call} as {}{}", it.status, clause(", with ", usage))
            }
            Event::NamespaceStarted(_, it) => format!(
                "started namespace {id}{}",
                detail(it, |it| format!(" {}", quote(&it.name)))
            ),
            Event::StateChanged(of, it) => {
                let verb = if it.as_ref().is_some_and(|it| it.value.is_none()) {
                    "deleted"
                } else {
                    "put"
                };
                format!(
                    "{verb} a value{} in namespace {}",
                    detail(it, |it| format!(" under {}", quote(&it.key))),
                    of.namespace
                )
            }
            Event::NamespaceErased(of) => format!("erased namespace {}", of.namespace),
            Event::RecordLost(_) => "stood in for a record that was lost".into(),
            Event::LogSalvaged(it) => format!(
                "salvaged the log up to {}:{}, less {} and {}",
                it.position,
                it.hash,
                count(it.records.len() as u64, "record", "records"),
                count(it.payloads.len() as u64, "payload", "payloads"),
            ),
            Event::ContextSealed(..) => "sealed it".into(),
            Event::RequestKeyed(..) => "used an idempotency key".into(),
            Event::PayloadsErased(it) => {
                let payloads = if it.events.len() == 1 { "payload" } else { "payloads" };
                format!(
                    "dropped the {payloads} of {}",
                    list(it.events.iter().map(EventId::to_string))
                )
            }
        };
        if event.is_erased() { told + " [erased]" } else { told }
    }
}
