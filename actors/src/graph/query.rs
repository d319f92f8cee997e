//! Following one element's links, in either direction.

use annal_events::event::LinkOrigin;
use annal_events::{EventId, Views};
use jiff::Timestamp;
use serde::Serialize;

use super::NewLink;
use super::view::{self, Edge, Incoming, VIEW};
use crate::memory::{self, ElementHeader, Found};
use crate::{Access, Result};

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
    let mut edges = view::edges(views.table(&VIEW)?, &view::forward(subject))?;
    edges.retain(|edge| {
        access.visible_projects().any(|project_id| project_id == edge.project_id.as_deref())
    });
    edges.sort_by(|a, b| b.strength.total_cmp(&a.strength).then(a.order.cmp(&b.order)));
    Ok(edges)
}

/// What a link points at: the element that it was made to, or for a declared one the id in the
/// link's own home, else in the request's other one. So a hop never leaves the request's project,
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
    let own = edge.project_id.as_deref();
    let mut visible_projects =
        [own].into_iter().chain(access.visible_projects().filter(|project_id| *project_id != own));
    visible_projects
        .find_map(|project_id| memory::header(views, project_id, &edge.to, now).transpose())
        .transpose()
}

/// The homes in which an element's id means that element. With [`Edge::may_mean`], this is the
/// inverse of [`resolve`].
pub(super) fn projects_linking_to<'a>(
    views: &Views<'_>,
    access: &'a Access,
    element: &Found,
) -> Result<Vec<Option<&'a str>>> {
    let mut visible_projects = Vec::new();
    for project_id in access.visible_projects() {
        let namesake = memory::header(views, project_id, &element.body.id, Timestamp::MIN)?;
        if namesake.is_none_or(|namesake| namesake.subject == element.subject) {
            visible_projects.push(project_id);
        }
    }
    Ok(visible_projects)
}

/// Whether some links to an element's id in its project were made to the global that it shadows.
pub(super) fn shadows_a_target(views: &Views<'_>, element: &Found) -> Result<bool> {
    let project = element.state.project.as_deref();
    let global = memory::header(views, None, &element.body.id, Timestamp::MIN)?;
    let Some(global) = global.filter(|_| project.is_some()) else {
        return Ok(false);
    };
    let links = view::linked_to(global.subject).optional(project);
    Ok(views.table(&VIEW)?.scan(&links)?.next().is_some())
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
    for project_id in projects_linking_to(views, access, &element)? {
        for row in views.table(&VIEW)?.scan(&view::reverse(id, project_id))? {
            let Incoming { source, links } = row?.value()?;
            let links = links.into_iter().filter(|edge| edge.may_mean(element.subject));
            incoming.extend(links.map(|edge| Link::along(&source.id, edge)));
        }
    }
    let outgoing = outgoing(views, access, element.subject)?
        .into_iter()
        .map(|edge| Link::along(id, edge))
        .collect();
    Ok(ElementLinks { outgoing, incoming })
}
