//! From the views to a tree's nodes. Each kind is read newest first and only so far, so a tree
//! costs the same however long its session is.

use std::collections::HashSet;

use annal_events::event::{Activity, Fact, Role, RunStatus, Section, SessionValue};
use annal_events::{EventId, Key};
use jiff::Timestamp;

use super::{ContextNode, NodeType};
use crate::context::layout::fact;
use crate::session::history::History;
use crate::session::message::Pairing;
use crate::session::state::view::{self, ExecutionState, VIEW};
use crate::session::state::workflow::{Step, Workflow};
use crate::session::view::State;
use crate::{Access, Result, patterns};

const VALUES: usize = 50;
const RECENT: usize = 10;
/// How many of the newest entries are searched for tool calls.
const ENTRIES: u64 = 50;
/// How many more are, if those start among the results of parallel calls.
const RESULTS: u64 = 200;

const RUNNING: u32 = 90;
const TASK: u32 = 85;
const FAILED: u32 = 80;
const VALUE: u32 = 60;
const ENDED: u32 = 40;
const LEARNED: u32 = 30;
const ENVIRONMENT: u32 = 20;

pub(super) struct TreeBuilder<'g, 'a, 't> {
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

impl TreeBuilder<'_, '_, '_> {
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
        self.newest(&view::values(self.session, section), VALUES)?.into_iter().map(node).collect()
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

    fn workflow(&self, workflow: Workflow) -> Result<ContextNode> {
        // Or the workflow `a.b` would have the id of step `b` of the workflow `a`.
        let name = workflow.name.replace('\\', "\\\\").replace('.', "\\.");
        let (id, priority) = (format!("workflow.{name}"), priority_of(workflow.status));
        let step = |Step { name, event, status }: &Step| {
            let node =
                self.activity(format!("{id}.{name}"), NodeType::Workflow, *event, *status)?;
            Ok(ContextNode { priority: node.priority.min(priority), ..node })
        };
        let children = workflow.steps.iter().rev().map(step).collect::<Result<_>>()?;
        let node = self.node(
            id,
            NodeType::Workflow,
            workflow.fact(),
            priority,
            self.time_of(workflow.latest)?,
        )?;
        Ok(ContextNode { status: Some(workflow.status), children, ..node })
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

    /// The newest recorded executions that stand so, each with its event.
    fn executions(
        &self,
        state: ExecutionState,
        limit: usize,
    ) -> Result<Vec<(EventId, ContextNode)>> {
        let node = |event| {
            let Activity { status, .. } =
                self.history.views.log().payload(event)?.unwrap_or_default();
            Ok((event, self.activity(format!("tool.{event}"), NodeType::Tool, event, status)?))
        };
        self.newest(&view::executions(self.session, state), limit)?.into_iter().map(node).collect()
    }

    /// The calls among the newest entries, newest first, each with its last event and its tool's name.
    fn calls(&self) -> Result<Vec<(EventId, String, ContextNode)>> {
        let (floor, end) = (self.state.settings.cleared, self.state.entries);
        let mut start = end.saturating_sub(ENTRIES).max(floor);
        let reach = start.saturating_sub(RESULTS).max(floor);
        while start > reach && matches!(self.history.slot(start)?.role, Role::Tool | Role::Error) {
            start -= 1;
        }
        let (mut calls, mut pairing) = (Vec::<Call>::new(), Pairing::default());
        for entry in self.history.range(start..end)? {
            if let Some(answered) = pairing.see(entry.index, &entry.message) {
                let call = calls
                    .iter_mut()
                    .find(|call| (call.entry, call.number) == (answered.entry, answered.number));
                call.into_iter()
                    .for_each(|call| call.result = Some((entry.index, entry.message.role)));
            } else if let Some(name) =
                entry.message.tool.clone().filter(|_| entry.message.is_result())
            {
                // A result that names its tool stands for the call that it lacks.
                let result = Some((entry.index, entry.message.role));
                calls.push(Call { entry: entry.index, number: 0, name, result });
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
        calls.sort_by_key(|call| call.result.map_or(call.entry, |(index, _)| index));
        calls.into_iter().rev().take((ENTRIES + RESULTS) as usize).map(node).collect()
    }

    /// A failure that a success follows is no longer urgent. Calls pass out of reach, so they do
    /// not settle a record, which would then come back.
    fn tools(&self, limit: usize) -> Result<Vec<ContextNode>> {
        let (mut failures, mut past) = (
            self.executions(ExecutionState::Unresolved, limit)?,
            self.executions(ExecutionState::Past, limit)?,
        );
        let (table, mut succeeded) = (self.history.views.table(&VIEW)?, HashSet::new());
        for (event, tool, node) in self.calls()? {
            let is_unresolved = node.status == Some(RunStatus::Failed)
                && !succeeded.contains(&tool)
                && table
                    .get::<view::Tool>(&view::tool(self.session, &tool))?
                    .and_then(|row| row.succeeded)
                    < Some(event);
            succeeded.extend((node.status == Some(RunStatus::Succeeded)).then_some(tool));
            if is_unresolved { &mut failures } else { &mut past }.push((event, node));
        }
        let newest = |(mut uses, priority): (Vec<(EventId, ContextNode)>, u32)| {
            uses.sort_by_key(|(event, _)| std::cmp::Reverse(*event));
            uses.into_iter().take(limit).map(move |(_, node)| ContextNode { priority, ..node })
        };
        let running = self.executions(ExecutionState::Running, limit)?;
        Ok([(running, FAILED), (failures, FAILED), (past, ENDED)]
            .into_iter()
            .flat_map(newest)
            .collect())
    }

    fn learning(&self) -> Result<Vec<ContextNode>> {
        let node = |patterns::Learned { id, fact, time }| {
            self.node(format!("learning.{id}"), NodeType::Learning, fact, LEARNED, Some(time))
        };
        patterns::learned(self.history.views, self.access, self.session, RECENT)?
            .into_iter()
            .map(node)
            .collect()
    }

    fn environment(&self) -> Result<Vec<ContextNode>> {
        let time = self.time_of(self.session)?;
        let project = self.access.project().map(|id| ("project", Fact::Project(id.into())));
        let node = |(name, fact)| {
            self.node(format!("environment.{name}"), NodeType::Environment, fact, ENVIRONMENT, time)
        };
        [("session", Fact::Session(self.session))].into_iter().chain(project).map(node).collect()
    }

    pub(super) fn nodes(&self, max_executions: usize) -> Result<Vec<ContextNode>> {
        let groups = [
            group("tools", NodeType::Tool, "Tools", self.tools(max_executions)?),
            group(
                "preferences",
                NodeType::UserData,
                "Preferences",
                self.values(Section::Preferences)?,
            ),
            group("user_data", NodeType::UserData, "User", self.values(Section::UserData)?),
            group("learning", NodeType::Learning, "Learned", self.learning()?),
            group("environment", NodeType::Environment, "Environment", self.environment()?),
        ];
        Ok(self
            .workflows()?
            .into_iter()
            .chain(self.values(Section::Task)?)
            .chain(groups.into_iter().flatten())
            .collect())
    }
}
