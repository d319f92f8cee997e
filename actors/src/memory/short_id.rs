//! Short ids: the last eight digits of a generated id, which a context shows in its place.
//!
//! The start of such an id is its time, which many share. Its end is random.

use annal_events::event::ElementBody;
use annal_events::{EventId, Views};

use super::view::{self, State, VIEW};
use super::{RELATED_TO, prepare, related_ids};
use crate::{Access, Error, Result};

const DIGITS: usize = 8;

/// The short id of an id that is a UUID.
pub(crate) fn short_id(id: &str) -> Option<&str> {
    (id.len() == 36 && uuid::Uuid::try_parse(id).is_ok()).then(|| &id[id.len() - DIGITS..])
}

/// The id that a short one stands for. Any other id, and one that an element has, stays as it is.
pub(crate) fn full_id(views: &Views<'_>, access: &Access, id: &str) -> Result<String> {
    full_id_at(views, access, id, u64::MAX)
}

/// The same among the elements that had been added by a position.
pub(super) fn full_id_at(
    views: &Views<'_>,
    access: &Access,
    id: &str,
    position: u64,
) -> Result<String> {
    if id.len() != DIGITS || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(id.into());
    }
    let (table, mut ids) = (views.table(&VIEW)?, Vec::new());
    for partition in access.visible_partitions() {
        if table
            .get::<EventId>(&view::by_id(partition, id))?
            .is_some_and(|it| it.position() <= position)
        {
            return Ok(id.into());
        }
        let subjects = table.events_under(&view::by_short_id(partition, id))?;
        for subject in subjects.into_iter().filter(|it| it.position() <= position) {
            let state = table.get::<State>(&view::by_subject(subject))?;
            ids.extend(state.map(|state| state.id).filter(|id| !ids.contains(id)));
        }
    }
    if ids.len() > 1 {
        return Err(Error::invalid(format!("{id} is the end of several ids"))
            .with_hint(format!("give one of them whole: {}", ids.join(", "))));
    }
    Ok(ids.pop().unwrap_or_else(|| id.into()))
}

/// Makes the links that an element declares point at full ids.
pub(super) fn spell_out_links(
    views: &Views<'_>,
    access: &Access,
    body: &mut ElementBody,
) -> Result<()> {
    for link in &mut body.links {
        link.to = full_id(views, access, &link.to)?;
    }
    let given = related_ids(&body.metadata);
    let full = given.iter().map(|id| full_id(views, access, id)).collect::<Result<Vec<_>>>()?;
    if full != given {
        body.metadata.remove(RELATED_TO);
        prepare::add_to_list(&mut body.metadata, RELATED_TO, full)?;
    }
    Ok(())
}
