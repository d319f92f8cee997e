//! The shape of a graph, from a few numbers for each node. No link is kept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use annal_events::Views;
use annal_events::event::LinkOrigin;
use jiff::Timestamp;
use petgraph::unionfind::UnionFind;

use super::{Graph, GraphStats, Hub, query};
use crate::{Access, Result, memory};

/// Nodes are known by their places.
struct Tally {
    /// Each node's incoming and outgoing links.
    degrees: Vec<(usize, usize)>,
    components: UnionFind<usize>,
    by_type: BTreeMap<String, usize>,
    by_origin: BTreeMap<LinkOrigin, usize>,
    dangling: usize,
}

impl Tally {
    fn new(nodes: usize) -> Self {
        Self {
            degrees: vec![(0, 0); nodes],
            components: UnionFind::new(nodes),
            by_type: BTreeMap::new(),
            by_origin: BTreeMap::new(),
            dangling: 0,
        }
    }

    fn add(&mut self, (from, to): (usize, usize), link_type: String, origin: LinkOrigin) {
        self.degrees[to].0 += 1;
        self.degrees[from].1 += 1;
        self.components.union(from, to);
        *self.by_type.entry(link_type).or_default() += 1;
        *self.by_origin.entry(origin).or_default() += 1;
    }

    /// Asks for the ids only of the nodes that it names.
    fn finish<E>(self, id: impl Fn(usize) -> Result<String, E>) -> Result<GraphStats, E> {
        let Self { degrees, components, by_type, by_origin, dangling } = self;
        let mut sizes = vec![0; degrees.len()];
        components.into_labeling().into_iter().for_each(|root| sizes[root] += 1);
        sizes.retain(|&size| size > 0);
        sizes.sort_unstable_by_key(|&size| Reverse(size));

        let links_at = |node: usize| degrees[node].0 + degrees[node].1;
        let (mut hubs, orphans): (Vec<_>, Vec<_>) =
            (0..degrees.len()).partition(|&node| links_at(node) > 0);
        hubs.sort_by_key(|&node| Reverse(links_at(node)));
        let hub = |node: usize| {
            let (incoming, outgoing) = degrees[node];
            id(node).map(|id| Hub { id, incoming, outgoing })
        };
        Ok(GraphStats {
            elements: degrees.len(),
            links: by_origin.values().sum(),
            dangling,
            by_type,
            by_origin,
            hubs: hubs.into_iter().take(10).map(hub).collect::<Result<_, E>>()?,
            orphan_count: orphans.len(),
            orphans: orphans.into_iter().take(50).map(&id).collect::<Result<_, E>>()?,
            components: sizes.len(),
            largest_components: sizes.into_iter().take(10).collect(),
        })
    }
}

impl Graph {
    /// Its hubs, orphans and components.
    pub fn stats(&self) -> GraphStats {
        let mut tally = Tally { dangling: self.loose().len(), ..Tally::new(self.nodes.len()) };
        for (ends, link) in self.joined() {
            tally.add(ends, link.link_type.clone(), link.origin);
        }
        let id = |node: usize| Ok::<_, std::convert::Infallible>(self.nodes[node].id.clone());
        let Ok(stats) = tally.finish(id);
        stats
    }
}

/// What [`Graph::stats`] gives, without loading the graph.
pub fn measure(views: &Views<'_>, access: &Access, now: Timestamp) -> Result<GraphStats> {
    let subjects = memory::current_in(views, access, now)?;
    let places: HashMap<_, _> = subjects.iter().copied().zip(0_usize..).collect();
    let mut tally = Tally::new(subjects.len());
    for (from, &subject) in subjects.iter().enumerate() {
        for edge in query::outgoing(views, access, subject)? {
            match query::resolve(views, access, &edge, now)?.map(|to| places.get(&to.subject)) {
                Some(Some(&to)) => tally.add((from, to), edge.link_type, edge.origin),
                // Its target is superseded or expired: it exists, and is not part of the graph.
                Some(None) => {}
                None => tally.dangling += 1,
            }
        }
    }
    tally.finish(|node| {
        let found = memory::by_subject(views, subjects[node]);
        found.map(|found| found.map(|it| it.body.id).unwrap_or_default())
    })
}
