//! What is set and recorded in a session beside its entries. It feeds the context tree.

mod request;
pub(crate) mod view;
pub(crate) mod workflow;

use annal_events::event::SessionValue;
use annal_events::{EventId, Views};
pub use request::{RecordActivity, SetState};
use view::VIEW;

use crate::Result;

/// Whether a key has this value already.
pub(crate) fn holds(views: &Views<'_>, session: EventId, wanted: &SessionValue) -> Result<bool> {
    let event = views.table(&VIEW)?.get(&view::value(session, wanted.section, &wanted.key))?;
    let present =
        event.map(|event| views.log().payload::<SessionValue>(event)).transpose()?.flatten();
    Ok(present.and_then(|present| present.value) == wanted.value)
}
