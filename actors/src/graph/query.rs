//! Following one element's links, in either direction.

use annal_events::event::LinkOrigin;
use annal_events::{EventId, Views};
use jiff::Timestamp;
use serde::Serialize;

use super::NewLink;
use super::view::{self, Edge, Incoming, VIEW};
use crate::memory::{self, ElementHeader, Found};
use crate::{Access, Result, partition};

/// A typed link from one element to another.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Link {
    /// The id that it starts from.
    pub from: String,
    /// Such as `depends_on`.
    #[serde(rename = "type")]
    pub link_type: String,
    /// The id that it points at.
    pub to: String,
    /// From 0 to 1.
    pub strength: f64,
    /// How it came to be.
    pub origin: LinkOrigin,
}

impl Link {
    pub(super) fn explicit(NewLink { from, link_type, to, strength }: NewLink) -> Self {
        Self { from, link_type, to, strength, origin: LinkOrigin::Explicit }
    }
    pub(super) fn along(from: &str, edge: Edge) -> Self {
        Self {
            from: from.into(),
            link_type: edge.link_type,
            to: edge.to,
            strength: edge.strength,
            origin: edge.origin,
        }
    }
}

/// The links at one element.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ElementLinks {
    /// Those from it, strongest first.
    pub outgoing: Vec<Link>,
    /// Those to it.
    pub incoming: Vec<Link>,
}

/// The links from a subject that the request can see: strongest first, then in declared order.
pub(super) fn outgoing(views: &Views<'_>, access: &Access, subject: EventId) -> Result<Vec<Edge>> {
    let mut edges = view::edges(views.table(&VIEW)?, subject, None)?;
    edges.retain(|edge| access.sees(edge.partition.as_deref()));
    edges.sort_by(|a, b| b.strength.total_cmp(&a.strength).then(a.order.cmp(&b.order)));
    Ok(edges)
}

/// What a link points at: the element that it was made to, or for a declared one the id in the
/// link's own home, else in the request's others. So a hop never leaves what the request sees,
/// and a project cannot redirect a link between globals.
pub(super) fn resolve(
    views: &Views<'_>,
    access: &Access,
    edge: &Edge,
    now: Timestamp,
) -> Result<Option<ElementHeader>> {
    if let Some(target) = edge.target {
        return memory::header_at(views, target, now);
    }
    declared_target(views, access, edge.partition.as_deref(), &edge.to, now)
}

/// What an id means in a home: the nearest from there outwards, else one of the request's own.
fn declared_target(
    views: &Views<'_>,
    access: &Access,
    home: Option<&str>,
    id: &str,
    now: Timestamp,
) -> Result<Option<ElementHeader>> {
    let narrower = Vec::from_iter(access.visible_partitions().take_while(|it| *it != home));
    partition::outwards(home)
        .chain(narrower.into_iter().rev())
        .find_map(|partition| memory::header(views, partition, id, now).transpose())
        .transpose()
}

/// The homes in which an element's id means that element. With [`Incoming::may_mean`], this is the
/// inverse of [`resolve`].
pub(super) fn partitions_linking_to<'a>(
    views: &Views<'_>,
    access: &'a Access,
    element: &Found,
) -> Result<Vec<Option<&'a str>>> {
    let mut homes = Vec::new();
    for home in access.visible_partitions() {
        let namesake = declared_target(views, access, home, &element.body.id, Timestamp::MIN)?;
        if namesake.is_none_or(|namesake| namesake.subject == element.subject) {
            homes.push(home);
        }
    }
    Ok(homes)
}

/// Whether some links to an element's id were made to one of a wider partition, which it shadows.
pub(super) fn shadows_a_target(
    views: &Views<'_>,
    access: &Access,
    element: &Found,
) -> Result<bool> {
    for wider in partition::outwards(element.state.partition.as_deref()).skip(1) {
        let Some(shadowed) = memory::header(views, wider, &element.body.id, Timestamp::MIN)? else {
            continue;
        };
        for home in access.visible_partitions().take_while(|home| *home != wider) {
            let links = view::linked_to(shadowed.subject).optional(home);
            if views.table(&VIEW)?.scan(&links)?.next().is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The links of a partition that were made from or to one of its elements, and that no element
/// declares. Each is given for its source if that is in the partition.
pub(crate) fn made_links(views: &Views<'_>, element: &Found) -> Result<Vec<Link>> {
    let (table, home) = (views.table(&VIEW)?, &element.state.partition);
    let is_made = |edge: &Edge| edge.target.is_some() && edge.partition == *home;
    let outgoing =
        view::made_edges(table, &view::made(element.subject))?.into_iter().filter(is_made);
    let mut links: Vec<_> = outgoing.map(|edge| Link::along(&element.body.id, edge)).collect();
    for incoming in Incoming::all(table, &element.body.id, home.as_deref())? {
        let incoming = incoming?;
        let source = &incoming.source;
        if usize::from(source.depth) < partition::depth(home.as_deref()) {
            let edges = incoming.edges(&element.body.id, home.as_deref())?;
            links.extend(edges.into_iter().filter(is_made).map(|it| Link::along(&source.id, it)));
        }
    }
    Ok(links)
}

pub(super) fn element(views: &Views<'_>, access: &Access, id: &str) -> Result<Found> {
    memory::find(views, access, id, false)?.ok_or_else(|| memory::not_found(None, id))
}

/// The subjects at the end of an element's links, strongest first, each with the strength.
pub(crate) fn strongest_targets(
    views: &Views<'_>,
    access: &Access,
    subject: EventId,
) -> Result<impl Iterator<Item = Result<(EventId, f64)>>> {
    let target = |edge: Edge| {
        Ok(resolve(views, access, &edge, Timestamp::MIN)?
            .map(|target| (target.subject, edge.strength)))
    };
    let edges = outgoing(views, access, subject)?;
    Ok(edges.into_iter().filter_map(move |edge| target(edge).transpose()))
}

pub fn links_of(views: &Views<'_>, access: &Access, id: &str) -> Result<ElementLinks> {
    let element = element(views, access, id)?;
    let id = &element.body.id;
    let mut incoming = Vec::new();
    for partition in partitions_linking_to(views, access, &element)? {
        for from in Incoming::all(views.table(&VIEW)?, id, partition)? {
            let from = from?;
            let mut edges = from.edges(id, partition)?;
            edges.retain(|edge| edge.target.is_none_or(|target| target == element.subject));
            incoming.extend(edges.into_iter().map(|edge| Link::along(&from.source.id, edge)));
        }
    }
    let outgoing = outgoing(views, access, element.subject)?
        .into_iter()
        .map(|edge| Link::along(id, edge))
        .collect();
    Ok(ElementLinks { outgoing, incoming })
}
