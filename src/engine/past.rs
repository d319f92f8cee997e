//! Reading the store as it was.

use std::str::FromStr;
use std::sync::Arc;

use annal_actors::{context, memory};
use annal_events::Views;
use jiff::Timestamp;
use tracing::instrument;

use super::runtime::Runtime;
use crate::{Context, Element, Engine, Error, ErrorCode, Period, Progress, Result};

/// A moment in a store's history.
///
/// As text, a number is a position, and anything else is a [`Period`]. A bare date is its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum At {
    /// Just after the record at this position, at that record's time. 0 is before the first.
    Position(u64),
    /// After every record that is no later than this.
    Time(Timestamp),
}

impl FromStr for At {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().parse() {
            Ok(position) => Ok(Self::Position(position)),
            Err(_) => Ok(Self::Time(text.parse::<Period>()?.end())),
        }
    }
}

impl At {
    pub(super) fn resolve(self, views: &Views<'_>) -> Result<(u64, Timestamp)> {
        let (log, last) = (views.log(), views.log().position()?);
        match self {
            Self::Time(time) => Ok((views.position_at(time)?, time)),
            Self::Position(position) => match log.head_at(position)?.filter(|_| position <= last) {
                Some(head) => Ok((position, head.time)),
                None => Err(Error::new(
                    ErrorCode::NotFound,
                    format!("the log has no position {position}"),
                )
                .with_hint(format!("it ends at {last}; write a time as 2026-03-15T14:30:00Z"))),
            },
        }
    }
}

impl Engine {
    /// A read-only engine on the store as it was, less what has been erased since. Expiry is judged
    /// at that moment. It has this handle's caller, project and workspace.
    ///
    /// The log is replayed into a temporary file, which takes as long as a rebuild, and `progress`
    /// is told how far that is. The file has no name, and goes when the new engine is closed or
    /// dropped. Until then, no later erasure reaches it.
    #[instrument(skip_all)]
    pub async fn at(&self, at: At, progress: Progress) -> Result<Self> {
        let (position, time) = self.read(move |now| at.resolve(now.views)).await?;
        let store = self.store().clone();
        let runtime = Runtime::start(self.runtime.options.clone(), move |_| {
            Ok(store.as_of(position, time, &|done, total| progress.report(done, total))?)
        });
        let caller = self.caller.clone().read_only();
        Ok(Self { runtime: Arc::new(runtime.await?), caller, ..self.clone() })
    }

    /// What [`Engine::get_element`] gives on the engine of [`Engine::at`], without the replay.
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn get_element_at(&self, id: &str, at: At) -> Result<Element> {
        let id = id.to_owned();
        self.read(move |now| memory::get_at(now.views, now.access, &id, at.resolve(now.views)?))
            .await
    }

    /// The same for [`Engine::show_context`].
    #[instrument(skip_all, fields(project = self.project()))]
    pub async fn show_context_at(&self, receipt: &str, at: At) -> Result<Context> {
        let id = receipt.to_owned();
        self.read(move |now| context::show_at(now.views, now.access, &id, at.resolve(now.views)?.0))
            .await
    }
}
