//! The whole graph of a project: what is wrong with it, and what shape it has.

use std::collections::{BTreeMap, HashMap, HashSet};

use annal_events::event::{ElementType, LinkOrigin};
use annal_events::{EventId, Views};
use jiff::Timestamp;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use serde::Serialize;

use super::{Link, query};
use crate::memory::{self, display_name};
use crate::{Access, Result};

/// The current elements of a project and of none, and the links between them.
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
    #[serde(skip)]
    ends: Ends,
    #[serde(skip)]
    dangling_ends: Ends,
}

/// The subjects at the ends of the links that have each name, in order. Two nodes can share an id,
/// and a caller can take nodes and links out or move them, so neither ids nor places would do.
type Ends = HashMap<[String; 3], Vec<(EventId, Option<EventId>)>>;

fn name_of(link: &Link) -> [String; 3] {
    [&link.from, &link.link_type, &link.to].map(String::clone)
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
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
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
            project_id:
                crate::partition::project(found.state.partition.as_deref()).map(str::to_owned),
            user_id: found.user,
            subject,
        }));
    }
    let subjects: HashSet<_> = graph.nodes.iter().map(|node| node.subject).collect();
    for node in &graph.nodes {
        for edge in query::outgoing(views, access, node.subject)? {
            let to = query::resolve(views, access, &edge, now)?.map(|target| target.subject);
            let (links, ends) = match to {
                Some(to) if subjects.contains(&to) => (&mut graph.links, &mut graph.ends),
                // Its target is superseded or expired: it exists, and is not part of the graph.
                Some(_) => continue,
                None => (&mut graph.dangling, &mut graph.dangling_ends),
            };
            let link = Link::along(&node.id, edge);
            ends.entry(name_of(&link)).or_default().push((node.subject, to));
            links.push(link);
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
    /// Each link whose source is among the nodes, with the places of its ends there.
    fn placed<'a>(&self, links: &'a [Link], ends: &Ends) -> Vec<(usize, Option<usize>, &'a Link)> {
        let places: HashMap<_, _> =
            self.nodes.iter().enumerate().map(|(at, node)| (node.subject, at)).collect();
        let mut unused: HashMap<_, _> =
            ends.iter().map(|(name, ends)| (name, ends.iter())).collect();
        let place = |link: &'a Link| {
            let (from, to) = unused.get_mut(ends.get_key_value(&name_of(link))?.0)?.next()?;
            Some((*places.get(from)?, to.and_then(|to| places.get(&to).copied()), link))
        };
        links.iter().filter_map(place).collect()
    }

    /// The links between its nodes, with the places of their ends.
    pub(super) fn joined(&self) -> Vec<((usize, usize), &Link)> {
        let links = self.placed(&self.links, &self.ends).into_iter();
        links.filter_map(|(from, to, link)| Some(((from, to?), link))).collect()
    }

    /// The dangling links from its nodes, with the places of their sources.
    pub(super) fn loose(&self) -> Vec<(usize, &Link)> {
        let links = self.placed(&self.dangling, &self.dangling_ends).into_iter();
        links.map(|(from, _, link)| (from, link)).collect()
    }

    pub(super) fn dangling_sources(&self) -> Vec<EventId> {
        let mut sources: Vec<_> =
            self.loose().into_iter().map(|(from, _)| self.nodes[from].subject).collect();
        sources.dedup();
        sources
    }

    /// Its dangling links and its `depends_on` cycles.
    pub fn check(&self) -> GraphCheck {
        let dependencies =
            self.joined().into_iter().filter(|(_, link)| link.link_type == "depends_on");
        let cycles = cycles(dependencies.map(|(ends, _)| ends), |node| self.nodes[node].id.clone());
        let dangling: Vec<_> = self.loose().into_iter().map(|(_, link)| link.clone()).collect();
        GraphCheck { ok: cycles.is_empty() && dangling.is_empty(), dangling, cycles }
    }
}
