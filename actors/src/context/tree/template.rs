//! A caller's base for a context tree.

use std::collections::HashSet;

use annal_events::Json;
use annal_events::event::Fact;

use super::{ContextNode, NodeType};
use crate::limits::{ELEMENT_BYTES, LIST_ITEMS, check_count, check_size};
use crate::{Error, Result};

const USUAL_PRIORITY: u16 = 50;

#[derive(Default)]
struct Given {
    id: Option<String>,
    node_type: Option<NodeType>,
    title: Option<String>,
    description: String,
    priority: Option<u16>,
    children: Vec<Json>,
}

fn text(value: &Json) -> String {
    value.decode().unwrap_or_else(|_| value.to_string())
}

impl Given {
    fn read(node: &Json) -> Result<Self> {
        if !node.as_str().starts_with('{') {
            return Err(Error::invalid("it must be an object"));
        }
        let (mut given, mut seen) = (Self::default(), HashSet::new());
        for (name, value) in node.fields()? {
            let wrong = |what| Error::invalid(format!("`{name}` must be {what}"));
            let word = || Some(text(&value).trim().to_owned()).filter(|word| !word.is_empty());
            if !seen.insert(name.replace("nodes", "children")) {
                return Err(Error::invalid(format!("`{name}` is given twice"))
                    .with_hint("keep one; `nodes` is another name for `children`"));
            }
            match name.as_str() {
                _ if value.as_str() == "null" => {}
                "id" => given.id = word(),
                "title" => given.title = word(),
                "description" => given.description = text(&value),
                "type" => {
                    let node_type = word().map(|word| word.parse::<NodeType>()).transpose();
                    given.node_type =
                        node_type.map_err(|error| Error::invalid(error.to_string()))?;
                }
                "priority" => {
                    let priority =
                        word().map(|word| word.trim_end_matches(".0").parse()).transpose();
                    given.priority =
                        priority.map_err(|_| wrong("a whole number from 0 to 65535"))?;
                }
                "children" | "nodes" => {
                    given.children = value.decode().map_err(|_| wrong("an array of nodes"))?
                }
                // People start from a tree that was printed.
                "time" | "timestamp" | "status" | "session" | "prompt" | "cached" => {}
                _ => {
                    return Err(Error::invalid(format!("unknown field `{name}`")).with_hint(
                        "a node has id, type, title, description, priority and children",
                    ));
                }
            }
        }
        Ok(given)
    }
}

struct Merger {
    /// The session's nodes that no node of the template has claimed.
    built: Vec<ContextNode>,
    ids: HashSet<String>,
}

impl Merger {
    /// A node with the id of a built one gets its children, and its words if it has any.
    fn node(
        &mut self,
        given: Given,
        place: &str,
        parent: &ContextNode,
    ) -> Result<(ContextNode, Vec<Json>)> {
        let Given { id, node_type, title, description, priority, children } = given;
        let at = self.built.iter().position(|built| Some(&built.id) == id.as_ref());
        let built = at.map(|at| self.built.remove(at));
        let has_children = !children.is_empty() || built.is_some();
        let says_something = !description.is_empty() || title.is_some() && !has_children;
        let title = title.or(built.as_ref().map(|built| built.title.clone())).or(id.clone());
        let title = title.ok_or_else(|| {
            Error::invalid("it has neither a `title` nor an `id`")
                .with_hint("give the node a `title`")
        })?;
        let id = id.unwrap_or_else(|| format!("template.{place}"));
        if !self.ids.insert(id.clone()) {
            return Err(Error::invalid(format!("an earlier node has the id `{id}`"))
                .with_hint("give each node an id of its own, or none"));
        }
        check_count("nodes", self.ids.len(), LIST_ITEMS)?;
        let node = match built {
            Some(built) if built.says.is_some() => built,
            built => ContextNode {
                id,
                node_type: node_type.unwrap_or(built.as_ref().unwrap_or(parent).node_type),
                priority: priority.map_or(parent.priority, u32::from),
                says: says_something.then(|| {
                    (Fact::Template { title: title.clone(), description: description.clone() }, 0)
                }),
                title,
                description,
                children: built.map(|built| built.children).unwrap_or_default(),
                ..ContextNode::default()
            },
        };
        Ok((node, children))
    }

    /// `path` is the place of their parent, as in `2.1.`, or empty.
    fn nodes(
        &mut self,
        given: &[Json],
        path: &str,
        parent: &ContextNode,
    ) -> Result<Vec<ContextNode>> {
        let mut nodes = Vec::new();
        for (at, given) in given.iter().enumerate() {
            let place = format!("{path}{}", at + 1);
            let (mut node, children) = Given::read(given)
                .and_then(|given| self.node(given, &place, parent))
                .map_err(|error| error.at(format!("node {place} of the template")))?;
            let children = self.nodes(&children, &format!("{place}."), &node)?;
            node.children.extend(children);
            nodes.push(node);
        }
        Ok(nodes)
    }
}

/// The session's nodes on a template: an array of nodes, an object with `nodes`, or one node.
pub(super) fn under(template: &Json, built: Vec<ContextNode>) -> Result<Vec<ContextNode>> {
    check_size("the template", template.as_str().len(), ELEMENT_BYTES)?;
    let mut root = Given::default();
    if template.as_str().starts_with('[') {
        root.children = template.decode()?;
    } else if template.as_str().starts_with('{') {
        root = Given::read(template).map_err(|error| error.at("the template"))?;
        if root.id.is_some() || root.title.is_some() || !root.description.is_empty() {
            root = Given { children: vec![template.clone()], ..Given::default() };
        }
    } else {
        return Err(Error::invalid("the template must be an array of nodes"));
    }
    let parent = ContextNode {
        node_type: root.node_type.unwrap_or_default(),
        priority: root.priority.unwrap_or(USUAL_PRIORITY).into(),
        ..ContextNode::default()
    };
    let mut merger = Merger { built, ids: HashSet::new() };
    let mut nodes = merger.nodes(&root.children, "", &parent)?;
    nodes.append(&mut merger.built);
    nodes.iter_mut().for_each(drop_copies);
    Ok(nodes)
}

/// A built child replaces a given one of its id, as a preference does its default. It comes first.
fn drop_copies(node: &mut ContextNode) {
    let mut ids = HashSet::new();
    node.children.retain(|child| ids.insert(child.id.clone()));
    node.children.iter_mut().for_each(drop_copies);
}
