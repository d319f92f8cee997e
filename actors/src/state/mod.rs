//! The `HostState` actor: opaque values that a framework keeps, under a namespace and a key.
//!
//! Nothing here is indexed or served to a model. A value is stored as its difference from its key's last
//! one, or for a new key from that of the key before it. So values depend on others of their namespace,
//! and a namespace is erased as a whole.

mod decide;
mod delta;
mod query;
mod request;
mod view;

use std::sync::Arc;

use annal_events::Journal;
pub use delta::Values;
pub use query::{ExportedValue, list_namespaces, read};
pub(crate) use query::{all_in, events_of, exported, find, last_write, name_of};
pub use request::{
    ListNamespaces, NamespacePage, ReadState, StatePage, StateValue, StateWrite, StateWritten,
    WriteState,
};
pub(crate) use view::VIEW;

use crate::command::{Reply, Write, commands};

pub struct HostState {
    pub(crate) journal: Journal,
    pub(crate) values: Arc<Values>,
}

commands!(HostState {
    "write_state": WriteState => StateWritten = Self::write,
});

impl HostState {
    fn write(&mut self, write: Write, request: WriteState) -> Reply<StateWritten> {
        let values = self.values.clone();
        Box::pin(async move {
            let changes = write
                .read(move |_, views, access| decide::prepare(views, access, &values, request));
            let changes = changes.await?;
            let written = write.commit(
                move |views, access, moment| decide::write(views, access, &changes, moment),
                |_, outcome| Ok(StateWritten { revisions: outcome.counts.clone() }),
            );
            written.await
        })
    }
}
