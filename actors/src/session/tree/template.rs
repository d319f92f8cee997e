//! A caller's base for a context tree.

use annal_events::Json;
use annal_events::event::Fact;
use serde::Deserialize;

use super::{ContextNode, NodeType};
use crate::limits::{ELEMENT_BYTES, LIST_ITEMS, check_count, check_size};
use crate::{Error, Result};

const USUAL_PRIORITY: u32 = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Given {
    id: Option<String>,
    #[serde(default, rename = "type")]
    node_type: Option<NodeType>,
    title: Option<String>,
    description: Option<Json>,
    priority: Option<u16>,
    #[serde(default, alias = "nodes")]
    children: Vec<Given>,
    /// A template has no time of its own, but people copy nodes that have one.
    #[serde(default, rename = "time", alias = "timestamp")]
    _time: serde::de::IgnoredAny,
}

fn node(
    given: Given,
    parent: &ContextNode,
    number: usize,
    count: &mut usize,
) -> Result<ContextNode> {
    *count += 1;
    check_count("nodes in a template", *count, LIST_ITEMS)?;
    let title = given.title.or(given.id.clone()).ok_or_else(|| {
        Error::invalid("a node of the template has neither a `title` nor an `id`")
    })?;
    let description = given
        .description
        .map_or(String::new(), |value| value.decode().unwrap_or_else(|_| value.to_string()));
    let says_something = !description.is_empty()
        || given.children.is_empty() && title != given.id.as_deref().unwrap_or_default();
    let mut made = ContextNode {
        id: given.id.unwrap_or_else(|| format!("{}.{number}", parent.id)),
        node_type: given.node_type.unwrap_or(parent.node_type),
        priority: given.priority.map_or(parent.priority, u32::from),
        says: says_something.then(|| (Fact::Words(title.clone(), description.clone()), 0)),
        title,
        description,
        ..ContextNode::default()
    };
    made.children = nodes(given.children, &made, count)?;
    Ok(made)
}

fn nodes(given: Vec<Given>, parent: &ContextNode, count: &mut usize) -> Result<Vec<ContextNode>> {
    given
        .into_iter()
        .enumerate()
        .map(|(number, given)| node(given, parent, number, count))
        .collect()
}

/// An array of nodes, an object with `nodes`, or one node.
pub(super) fn read(template: &Json) -> Result<Vec<ContextNode>> {
    check_size("the template", template.as_str().len(), ELEMENT_BYTES)?;
    let given = match template.as_str().starts_with('[') {
        true => template.decode(),
        false => template.decode().map(|root: Given| {
            if root.title.is_none() && root.id.is_none() { root.children } else { vec![root] }
        }),
    };
    let invalid = |error: annal_events::JsonError| {
        Error::invalid(format!(
            "invalid template: {}",
            error.to_string().split(" at line ").next().unwrap_or_default()
        ))
    };
    let root =
        ContextNode { id: "template".into(), priority: USUAL_PRIORITY, ..ContextNode::default() };
    nodes(given.map_err(invalid)?, &root, &mut 0)
}

/// A node that has the id of one of the base's gives it its children, and its words if it has any.
pub(super) fn merge(mut base: Vec<ContextNode>, built: Vec<ContextNode>) -> Vec<ContextNode> {
    for mut node in built {
        match base.iter_mut().find(|given| given.id == node.id) {
            Some(given) if node.says.is_some() => {
                node.children.append(&mut given.children);
                *given = node;
            }
            Some(given) => given.children.append(&mut node.children),
            None => base.push(node),
        }
    }
    base
}
