//! Which turns of another program's transcript a session has already.

use std::collections::HashSet;

use annal_events::Views;

use super::history::History;
use super::query::find_in;
use crate::{Access, Result};

/// The key in an entry's `metadata` that lists the turns which it was made of.
pub const IMPORTED_TURNS: &str = "annal_turns";

/// Those of the session that a write under this id would go to, and its revision.
pub fn imported_turns(
    views: &Views<'_>,
    access: &Access,
    id: &str,
) -> Result<(HashSet<String>, u64)> {
    let Some((session, state)) = find_in(views, access.partition(), id)? else {
        return Ok(Default::default());
    };
    let (history, mut turns) = (History::of(views, Some(session))?, HashSet::new());
    for index in 0..state.entries {
        let listed = history.pass(index)?.message.fields.object("metadata").list(IMPORTED_TURNS);
        turns.extend(listed.iter().flatten().filter_map(|key| key.decode::<String>().ok()));
    }
    Ok((turns, state.revision()))
}
