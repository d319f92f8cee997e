//! Command + views → events, or a refusal.
//!
//! A declared link is part of its element, so removing one is a revision, which `memory` decides.

use annal_events::event::{LinkBody, LinkEnds, LinkOrigin, LinkType, Outcome};
use annal_events::{Event, EventId, Moment, Transaction, Views};

use super::view::{self, VIEW};
use super::{Link, Unlink, query};
use crate::command::Decision;
use crate::memory::{self, Status};
use crate::{Access, Error, ErrorCode, Hint, Result, partition};

/// A link belongs to the narrower of the partitions of its ends.
pub(super) fn link(
    views: &Views<'_>,
    access: &Access,
    link: &Link,
    moment: Moment,
) -> Result<Decision> {
    let (from, to) =
        (query::element(views, access, &link.from)?, query::element(views, access, &link.to)?);
    if from.subject == to.subject {
        return Err(Error::invalid(format!("element {} cannot be linked to itself", link.from))
            .with_hint("give the ids of two different elements"));
    }
    if from.status(moment.now) == Status::Superseded {
        return Err(Error::new(
            ErrorCode::Conflict,
            format!("memory {} has been superseded", link.from),
        )
        .with_hint("link the memory that took its place"));
    }
    let partition = std::cmp::max_by_key(from.state.partition, to.state.partition, |it| {
        partition::depth(it.as_deref())
    });
    let present = view::made_edges(
        views.table(&VIEW)?,
        &view::made_to(from.subject, &to.body.id, partition.as_deref()),
    )?;
    let is_there = present.iter().any(|edge| {
        (edge.target, &edge.link_type, edge.strength, edge.origin)
            == (Some(to.subject), &link.link_type, link.strength, link.origin)
    });
    let body = LinkBody {
        link_type: link.link_type.clone(),
        strength: link.strength,
        origin: link.origin,
    };
    let event =
        Event::LinkAdded(LinkEnds { from: from.subject, to: to.subject }, Some(Box::new(body)));
    let events = if is_there { Vec::new() } else { vec![event] };
    Ok(Decision {
        partition,
        events,
        outcome: Outcome::default(),
        about: vec![from.subject, to.subject],
    })
}

fn append(txn: &mut Transaction<'_>, access: &Access, decision: Decision) -> Result<()> {
    access.check_write(decision.partition.as_deref())?;
    access.append(txn, decision.partition.as_deref(), decision.events)
}

/// Writes the links that can still be written: an end may have gone since they were proposed.
pub(super) fn link_all(
    txn: &mut Transaction<'_>,
    access: &Access,
    links: &[Link],
) -> Result<Decision> {
    let mut written = 0;
    for proposed in links {
        let moment = txn.moment();
        match link(txn.views(), access, proposed, moment) {
            Ok(decision) if access.check_write(decision.partition.as_deref()).is_ok() => {
                written += decision.events.len();
                append(txn, access, decision)?;
            }
            Err(error)
                if !matches!(
                    error.code(),
                    ErrorCode::NotFound | ErrorCode::Conflict | ErrorCode::InvalidInput
                ) =>
            {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(Decision::counted(access, vec![written as u64], Vec::new()))
}

pub(super) fn unlink(
    txn: &mut Transaction<'_>,
    access: &Access,
    unlink: &Unlink,
) -> Result<Decision> {
    let Unlink { from: id, link_type, to } = unlink;
    let from = query::element(txn.views(), access, id)?;
    let to = &memory::full_id(txn.views(), access, to)?;
    let mut edges = view::edges(txn.views().table(&VIEW)?, from.subject, Some(to))?;
    edges.retain(|edge| edge.link_type == *link_type && access.sees(edge.partition.as_deref()));
    if edges.is_empty() {
        return Err(
            Error::not_found("link", &format!("{id} {link_type} {to}")).suggest(Hint::ListLinks)
        );
    }
    for edge in &edges {
        let decision = match edge.target {
            None => memory::without_links(
                txn.views(),
                &from,
                |kind, target| (kind, target) == (link_type, to),
                txn.moment(),
            )?,
            Some(to) => {
                let payload = Some(Box::new(LinkType { link_type: link_type.clone() }));
                let events = vec![Event::LinkRemoved(LinkEnds { from: from.subject, to }, payload)];
                Decision { partition: edge.partition.clone(), events, ..Decision::default() }
            }
        };
        append(txn, access, decision)?;
    }
    Ok(Decision::counted(access, vec![edges.len() as u64], vec![from.subject]))
}

/// A global element's declaration may name an element of some other project. It is removed only by
/// a caller that can see that it does not. A request for a user cleans only that user's.
pub(super) fn clean(
    txn: &mut Transaction<'_>,
    access: &Access,
    sources: &[EventId],
) -> Result<Decision> {
    let mut removed = 0;
    for &subject in sources {
        let (views, moment) = (txn.views(), txn.moment());
        let mut dangling = Vec::new();
        for edge in query::outgoing(views, access, subject)? {
            if edge.origin == LinkOrigin::Declared
                && (access.user().is_none() || edge.partition.as_deref() == access.partition())
                && query::resolve(views, access, &edge, moment.now)?.is_none()
                && (edge.partition.is_some()
                    || access.check_unbound("clean").is_ok()
                        && !memory::is_used_anywhere(views, &edge.to)?)
            {
                dangling.push(edge.to);
            }
        }
        if let Some(source) = memory::by_subject(views, subject)?.filter(|_| !dangling.is_empty()) {
            removed += dangling.len();
            let decision = memory::without_links(
                views,
                &source,
                |_, to| dangling.iter().any(|id| id == to),
                moment,
            )?;
            append(txn, access, decision)?;
        }
    }
    Ok(Decision::counted(access, vec![removed as u64], Vec::new()))
}
