//! A context tree as callers see it.

use annal_events::event::{Fact, RunStatus};
use annal_events::words;
use jiff::Timestamp;
use serde::Serialize;

words! {
    /// What a [`ContextNode`] is about.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum NodeType as "node type" {
        /// Where the session runs.
        #[default]
        Environment = "environment",
        /// A workflow, or one of its steps.
        Workflow = "workflow",
        /// The use of tools.
        Tool = "tool",
        /// The user's data and preferences.
        UserData = "user_data",
        /// What is being worked on.
        Task = "task",
        /// Patterns whose confidence has moved.
        Learning = "learning",
    }
}

/// One node of a [`ContextTree`].
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ContextNode {
    /// The same from one build to the next.
    pub id: String,
    /// What it is about.
    #[serde(rename = "type")]
    pub node_type: NodeType,
    /// What it is called.
    pub title: String,
    /// Its value.
    pub description: String,
    /// How an execution, a workflow or a step stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    /// When it, or the newest node below it, was logged.
    #[cfg_attr(feature = "schema", schemars(with = "Option<annal_events::schema::Time>"))]
    pub time: Option<Timestamp>,
    /// Higher comes first. It is at least that of its children.
    pub priority: u32,
    /// Highest priority first, and then newest first.
    pub children: Vec<ContextNode>,
    /// What it says by itself, with the priority of that. A node that only groups others says nothing.
    #[serde(skip)]
    pub(super) says: Option<(Fact, u32)>,
}

/// What a session's events say of its present state.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ContextTree {
    /// The session's id.
    pub session: String,
    /// Highest priority first.
    pub nodes: Vec<ContextNode>,
    /// The nodes of highest priority as a list for a model, within the request's limits.
    pub prompt: String,
    /// Whether the nodes came from the engine's cache, which is never stale.
    pub cached: bool,
}

impl ContextNode {
    /// Raises what a query matches, lifts each node to its children, and sorts them.
    pub(super) fn rank(nodes: &mut [Self], raise: &impl Fn(&Self) -> u32) {
        for node in nodes.iter_mut() {
            Self::rank(&mut node.children, raise);
            let own = node.priority + raise(node);
            node.says.iter_mut().for_each(|(_, priority)| *priority = own);
            node.priority = node.children.iter().map(|child| child.priority).fold(own, u32::max);
            node.time = node.children.iter().map(|child| child.time).fold(node.time, Option::max);
        }
        nodes.sort_by_key(|node| std::cmp::Reverse((node.priority, node.time)));
    }

    /// The nodes that say something, highest priority first.
    pub(super) fn flatten(nodes: &[Self]) -> Vec<(&Fact, &Self)> {
        let (mut found, mut waiting) = (Vec::new(), Vec::from_iter(nodes.iter().rev()));
        while let Some(node) = waiting.pop() {
            found.extend(node.says.iter().map(|(fact, priority)| (*priority, fact, node)));
            waiting.extend(node.children.iter().rev());
        }
        found.sort_by_key(|(priority, ..)| std::cmp::Reverse(*priority));
        found.into_iter().map(|(_, fact, node)| (fact, node)).collect()
    }
}
