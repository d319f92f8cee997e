//! The whole graph of a project: what is wrong with it, and what shape it has.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use annal_events::event::{ElementType, LinkOrigin};
use annal_events::{EventId, Views};
use jiff::Timestamp;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use petgraph::unionfind::UnionFind;
use serde::Serialize;

use super::{Link, query};
use crate::memory::{self, display_name};
use crate::{Access, Result};

/// The current elements of a project and of none, and the links between them.
///
/// Its methods go by the places of its nodes and links, so take none out before calling one.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Graph {
    /// The elements.
    pub nodes: Vec<GraphNode>,
    /// The links between them.
    pub links: Vec<Link>,
    /// The declared links whose target does not exist.
    pub dangling: Vec<Link>,
    /// For each link, the indexes of its ends in `nodes`. Two nodes can share an id.
    #[serde(skip)]
    pub(super) ends: Vec<(usize, usize)>,
    /// For each dangling link, the index of its source.
    #[serde(skip)]
    pub(super) dangling_from: Vec<usize>,
}

/// An element in a [`Graph`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GraphNode {
    /// Its id.
    pub id: String,
    /// What it is.
    #[serde(rename = "type")]
    pub element_type: ElementType,
    /// Its name.
    pub name: String,
    /// Its project.
    pub project_id: Option<String>,
    #[serde(skip)]
    pub(super) subject: EventId,
}

/// What is wrong with a graph.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GraphCheck {
    /// Whether nothing is.
    pub ok: bool,
    /// The links whose target does not exist.
    pub dangling: Vec<Link>,
    /// Groups of ids that depend on one another through `depends_on` links.
    pub cycles: Vec<Vec<String>>,
}

/// The shape of a graph.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct GraphStats {
    /// How many elements it has.
    pub elements: usize,
    /// How many links join them.
    pub links: usize,
    /// How many more dangle.
    pub dangling: usize,
    /// Links by type.
    pub by_type: BTreeMap<String, usize>,
    /// Links by origin.
    pub by_origin: BTreeMap<LinkOrigin, usize>,
    /// The ten elements with the most links.
    pub hubs: Vec<Hub>,
    /// How many elements have no link.
    pub orphan_count: usize,
    /// The ids of the first 50 of them.
    pub orphans: Vec<String>,
    /// How many groups of elements have no link between them, orphans included.
    pub components: usize,
    /// The sizes of the ten largest.
    pub largest_components: Vec<usize>,
}

/// An element with many links.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hub {
    /// Its id.
    pub id: String,
    /// The links to it.
    pub incoming: usize,
    /// The links from it.
    pub outgoing: usize,
}

pub fn load(views: &Views<'_>, access: &Access, now: Timestamp) -> Result<Graph> {
    let mut graph = Graph::default();
    for subject in memory::current_in(views, access, now)? {
        graph.nodes.extend(memory::by_subject(views, subject)?.map(|found| GraphNode {
            name: display_name(&found.body),
            id: found.body.id,
            element_type: found.body.element_type,
            project_id: found.state.project,
            subject,
        }));
    }
    let index: HashMap<_, _> =
        graph.nodes.iter().enumerate().map(|(at, node)| (node.subject, at)).collect();
    for (from, node) in graph.nodes.iter().enumerate() {
        for edge in query::outgoing(views, access, node.subject)? {
            match query::resolve(views, access, &edge, now)?
                .map(|target| index.get(&target.subject))
            {
                Some(Some(&to)) => {
                    graph.ends.push((from, to));
                    graph.links.push(Link::along(&node.id, edge));
                }
                // Its target is superseded or expired: it exists, and is not part of the graph.
                Some(None) => {}
                None => {
                    graph.dangling_from.push(from);
                    graph.dangling.push(Link::along(&node.id, edge));
                }
            }
        }
    }
    Ok(graph)
}

/// The groups of nodes that can all reach one another along `edges`.
pub(super) fn cycles(
    edges: impl IntoIterator<Item = (usize, usize)>,
    id: impl Fn(usize) -> String,
) -> Vec<Vec<String>> {
    let graph = DiGraphMap::<usize, ()>::from_edges(edges);
    let mut groups = kosaraju_scc(&graph);
    groups.retain(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups.sort_unstable();
    groups.into_iter().map(|group| group.into_iter().map(&id).collect()).collect()
}

impl Graph {
    pub(super) fn dangling_sources(&self) -> Vec<EventId> {
        let mut sources: Vec<_> =
            self.dangling_from.iter().map(|&from| self.nodes[from].subject).collect();
        sources.dedup();
        sources
    }

    /// Its dangling links and its `depends_on` cycles.
    pub fn check(&self) -> GraphCheck {
        let dependencies =
            self.ends.iter().zip(&self.links).filter(|(_, link)| link.link_type == "depends_on");
        let cycles =
            cycles(dependencies.map(|(ends, _)| *ends), |node| self.nodes[node].id.clone());
        GraphCheck {
            ok: cycles.is_empty() && self.dangling.is_empty(),
            dangling: self.dangling.clone(),
            cycles,
        }
    }

    /// Its hubs, orphans and components.
    pub fn stats(&self) -> GraphStats {
        let mut nodes: Vec<_> = self
            .nodes
            .iter()
            .map(|node| Hub { id: node.id.clone(), incoming: 0, outgoing: 0 })
            .collect();
        let (mut by_type, mut by_origin) = (BTreeMap::new(), BTreeMap::new());
        let mut joined = UnionFind::new(nodes.len());
        for (&(from, to), link) in self.ends.iter().zip(&self.links) {
            nodes[from].outgoing += 1;
            nodes[to].incoming += 1;
            joined.union(from, to);
            *by_type.entry(link.link_type.clone()).or_default() += 1;
            *by_origin.entry(link.origin).or_default() += 1;
        }
        let mut sizes = vec![0; nodes.len()];
        joined.into_labeling().into_iter().for_each(|root| sizes[root] += 1);
        sizes.retain(|&size| size > 0);
        sizes.sort_unstable_by_key(|&size| Reverse(size));

        let (mut hubs, orphans): (Vec<_>, Vec<_>) =
            nodes.into_iter().partition(|node| node.incoming + node.outgoing > 0);
        hubs.sort_by_key(|hub| Reverse(hub.incoming + hub.outgoing));
        hubs.truncate(10);
        GraphStats {
            elements: self.nodes.len(),
            links: self.links.len(),
            dangling: self.dangling.len(),
            by_type,
            by_origin,
            hubs,
            orphan_count: orphans.len(),
            orphans: orphans.into_iter().take(50).map(|orphan| orphan.id).collect(),
            components: sizes.len(),
            largest_components: sizes.into_iter().take(10).collect(),
        }
    }
}
