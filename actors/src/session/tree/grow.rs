//! From the views to a tree's nodes. Each kind is read newest first and only so far, so a tree
//! costs the same however long its session is.

use std::collections::HashSet;

use annal_events::event::{Activity, Fact, Role, RunStatus, Section, SessionValue};
use annal_events::{EventId, Key};
use jiff::Timestamp;

use super::view::{self, VIEW, Workflow};
use super::{ContextNode, NodeType};
use crate::session::history::History;
use crate::session::layout::{Pairing, fact};
use crate::session::view::State;
use crate::{Access, Result, patterns};

const VALUES: usize = 50;
const RECENT: usize = 10;
/// How many of the newest entries are searched for tool calls.
const ENTRIES: u64 = 50;

const RUNNING: u32 = 90;
const TASK: u32 = 85;
const FAILED: u32 = 80;
const VALUE: u32 = 60;
const ENDED: u32 = 40;
const LEARNED: u32 = 30;
const ENVIRONMENT: u32 = 20;

pub(super) struct Grower<'g, 'a, 't> {
    pub history: &'g History<'a, 't>,
    pub access: &'g Access,
    pub session: EventId,
    pub state: &'g State,
}

struct Call {
    entry: u64,
    number: usize,
    name: String,
    result: Option<(u64, Role)>,
}

fn priority_of(status: RunStatus) -> u32 {
    match status {
        RunStatus::Running => RUNNING,
        RunStatus::Failed => FAILED,
        _ => ENDED,
    }
}

fn group(
    id: &str,
    node_type: NodeType,
    title: &str,
    children: Vec<ContextNode>,
) -> Option<ContextNode> {
    (!children.is_empty()).then(|| ContextNode {
        id: id.into(),
        node_type,
        title: title.into(),
        children,
        ..ContextNode::default()
    })
}

impl Grower<'_, '_, '_> {
    fn time_of(&self, event: EventId) -> Result<Option<Timestamp>> {
        Ok(self.history.views.log().head_at(event.position())?.map(|head| head.time))
    }

    fn node(
        &self,
        id: String,
        node_type: NodeType,
        source: Fact,
        priority: u32,
        time: Option<Timestamp>,
    ) -> Result<ContextNode> {
        let (title, description) = fact::words(self.history, &source)?;
        Ok(ContextNode {
            id,
            node_type,
            title,
            description,
            time,
            priority,
            says: Some((source, 0)),
            ..ContextNode::default()
        })
    }

    fn newest(&self, prefix: &Key, limit: usize) -> Result<Vec<EventId>> {
        self.history
            .views
            .table(&VIEW)?
            .scan(prefix)?
            .rev()
            .take(limit)
            .map(|row| Ok(row?.last_event()?))
            .collect()
    }

    fn values(&self, section: Section) -> Result<Vec<ContextNode>> {
        let (node_type, priority) = if section == Section::Task {
            (NodeType::Task, TASK)
        } else {
            (NodeType::UserData, VALUE)
        };
        let node = |event| {
            let SessionValue { key, .. } =
                self.history.views.log().payload(event)?.unwrap_or_default();
            let id = if section == Section::Task {
                section.to_string()
            } else {
                format!("{section}.{key}")
            };
            self.node(id, node_type, Fact::Value(event), priority, self.time_of(event)?)
        };
        self.newest(&view::values(self.session, section, true), VALUES)?
            .into_iter()
            .map(node)
            .collect()
    }

    fn activity(
        &self,
        id: String,
        node_type: NodeType,
        event: EventId,
        status: RunStatus,
    ) -> Result<ContextNode> {
        Ok(ContextNode {
            status: Some(status),
            ..self.node(
                id,
                node_type,
                Fact::Activity(event),
                priority_of(status),
                self.time_of(event)?,
            )?
        })
    }

    fn workflow(
        &self,
        Workflow { name, status, latest, own, steps }: Workflow,
    ) -> Result<ContextNode> {
        let id = format!("workflow.{name}");
        let step = |(step, event, own_status): (String, EventId, RunStatus)| {
            let node =
                self.activity(format!("{id}.{step}"), NodeType::Workflow, event, own_status)?;
            Ok(ContextNode { priority: node.priority.min(priority_of(status)), ..node })
        };
        let children = steps.into_iter().rev().map(step).collect::<Result<_>>()?;
        let source = match own {
            Some((event, own_status)) if own_status == status => Fact::Activity(event),
            _ => Fact::Words(format!("Workflow {name}"), status.to_string()),
        };
        Ok(ContextNode {
            status: Some(status),
            children,
            ..self.node(
                id,
                NodeType::Workflow,
                source,
                priority_of(status),
                self.time_of(latest)?,
            )?
        })
    }

    fn workflows(&self) -> Result<Vec<ContextNode>> {
        let mut nodes = Vec::new();
        for is_running in [true, false] {
            for row in self
                .history
                .views
                .table(&VIEW)?
                .scan(&view::workflows(self.session, is_running))?
                .rev()
                .take(RECENT)
            {
                nodes.push(self.workflow(row?.value()?)?);
            }
        }
        Ok(nodes)
    }

    /// Recorded executions, each with its event and its tool's name.
    fn executions(&self) -> Result<Vec<(EventId, String, ContextNode)>> {
        let mut found = Vec::new();
        for event in [
            self.newest(&view::executions(self.session, true), RECENT)?,
            self.newest(&view::executions(self.session, false), RECENT)?,
        ]
        .concat()
        {
            let Activity { tool, status, .. } =
                self.history.views.log().payload(event)?.unwrap_or_default();
            found.push((
                event,
                tool.unwrap_or_default(),
                self.activity(format!("tool.{event}"), NodeType::Tool, event, status)?,
            ));
        }
        Ok(found)
    }

    /// The same for the calls among the newest entries.
    fn calls(&self) -> Result<Vec<(EventId, String, ContextNode)>> {
        let (floor, end) = (self.state.settings.cleared, self.state.entries);
        let (mut calls, mut pairing) = (Vec::<Call>::new(), Pairing::default());
        for entry in self.history.range(end.saturating_sub(ENTRIES).max(floor)..end)? {
            if let Some(answered) = pairing.see(entry.index, &entry.message) {
                let call = calls
                    .iter_mut()
                    .find(|call| (call.entry, call.number) == (answered.entry, answered.number));
                call.into_iter()
                    .for_each(|call| call.result = Some((entry.index, entry.message.role)));
            }
            calls.extend(entry.message.calls().enumerate().map(|(number, call)| Call {
                entry: entry.index,
                number,
                name: call.name.clone(),
                result: None,
            }));
        }
        let node = |Call { entry, number, name, result }| {
            let status = result.map(|(_, role)| {
                if role == Role::Error { RunStatus::Failed } else { RunStatus::Succeeded }
            });
            let event = self.history.slot(result.map_or(entry, |(index, _)| index))?.event;
            let source =
                Fact::Call { entry, number: number as u64, result: result.map(|(index, _)| index) };
            let node = self.node(
                format!("call.{entry}.{number}"),
                NodeType::Tool,
                source,
                status.map_or(ENDED, priority_of),
                self.time_of(event)?,
            )?;
            Ok((event, name, ContextNode { status, ..node }))
        };
        calls.into_iter().rev().take(ENTRIES as usize).map(node).collect()
    }

    /// A start that a later record ends is left out, and a failure that a success follows is no longer urgent.
    fn tools(&self) -> Result<Vec<ContextNode>> {
        let mut uses = self.executions()?;
        uses.extend(self.calls()?);
        uses.sort_by_key(|(event, ..)| std::cmp::Reverse(*event));
        let (mut seen, mut succeeded, mut failures, mut others) =
            (HashSet::new(), HashSet::new(), Vec::new(), Vec::new());
        for (_, tool, mut node) in uses {
            let is_latest = seen.insert(tool.clone());
            match node.status {
                Some(RunStatus::Running) if !is_latest => {}
                Some(RunStatus::Failed) if !succeeded.contains(&tool) => failures.push(node),
                status => {
                    succeeded.extend((status == Some(RunStatus::Succeeded)).then_some(tool));
                    node.priority = if status == Some(RunStatus::Running) { FAILED } else { ENDED };
                    others.push(node);
                }
            }
        }
        Ok(failures.into_iter().take(RECENT).chain(others.into_iter().take(RECENT)).collect())
    }

    fn learning(&self) -> Result<Vec<ContextNode>> {
        let node = |it: patterns::Learned| {
            let moved = format!(
                "confidence {:.2}, from {:.2}, after {} successes and {} failures",
                it.confidence, it.declared, it.successes, it.failures
            );
            self.node(
                format!("learning.{}", it.id),
                NodeType::Learning,
                Fact::Words(format!("Pattern \"{}\" for {}", it.trigger, it.tool), moved),
                LEARNED,
                Some(it.time),
            )
        };
        patterns::learned(self.history.views, self.access, self.session, RECENT)?
            .into_iter()
            .map(node)
            .collect()
    }

    fn environment(&self, id: &str) -> Result<Vec<ContextNode>> {
        let time = self.time_of(self.session)?;
        let facts =
            [("session", "Session", Some(id)), ("project", "Project", self.access.project())];
        let node = |(name, title, value): (&str, &str, Option<&str>)| {
            Some(self.node(
                format!("environment.{name}"),
                NodeType::Environment,
                Fact::Words(title.into(), value?.into()),
                ENVIRONMENT,
                time,
            ))
        };
        facts.into_iter().filter_map(node).collect()
    }

    pub(super) fn nodes(&self, id: &str) -> Result<Vec<ContextNode>> {
        let groups = [
            group("tools", NodeType::Tool, "Tools", self.tools()?),
            group(
                "preferences",
                NodeType::UserData,
                "Preferences",
                self.values(Section::Preferences)?,
            ),
            group("user_data", NodeType::UserData, "User", self.values(Section::UserData)?),
            group("learning", NodeType::Learning, "Learned", self.learning()?),
            group("environment", NodeType::Environment, "Environment", self.environment(id)?),
        ];
        Ok(self
            .workflows()?
            .into_iter()
            .chain(self.values(Section::Task)?)
            .chain(groups.into_iter().flatten())
            .collect())
    }

    /// The values that were unset after this position.
    pub(super) fn unset_since(&self, position: u64) -> Result<Vec<Fact>> {
        let mut facts = Vec::new();
        for &section in Section::ALL {
            let events = self.newest(&view::values(self.session, section, false), VALUES)?;
            facts.extend(
                events.into_iter().filter(|event| event.position() > position).map(Fact::Value),
            );
        }
        Ok(facts)
    }
}
