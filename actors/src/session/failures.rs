//! Which of a session's errors are unresolved.

use std::ops::Range;

use annal_events::Hash;
use annal_events::event::{Part, Role};

use super::history::History;
use super::message::Pairing;
use crate::Result;

/// How far back errors are looked for, when no earlier window has digested them.
const LOOK_BACK: u64 = 5000;

pub(crate) struct Failure {
    pub index: u64,
    /// The entry with its call.
    pub call: Option<u64>,
    tool: Option<String>,
    text: Hash,
}

/// The errors in `range`, and those of an `earlier` digest, after which their tool has not
/// succeeded. Of several that read the same, the latest stands for all. Oldest first.
pub(crate) fn unresolved(
    history: &History<'_, '_>,
    range: Range<u64>,
    earlier: &[&Part],
) -> Result<Vec<Failure>> {
    let mut start = range.start.max(range.end.saturating_sub(LOOK_BACK));
    let floor = start;
    while earlier.is_empty() && start < range.end && history.slot(start)?.role != Role::Error {
        start += 1;
    }
    if earlier.is_empty() && start == range.end {
        return Ok(Vec::new());
    }
    let digested = earlier.iter().flat_map(|part| match part {
        Part::Error { index, call } => call.iter().chain([index]).copied().collect(),
        _ => Vec::new(),
    });
    let (mut failures, mut pairing) = (Vec::<Failure>::new(), Pairing::default());
    for index in digested.chain(history.before_calls(start, floor)?..range.end) {
        let entry = history.pass(index)?;
        let call = pairing.see(index, &entry.message);
        let tool =
            call.as_ref().map(|call| call.name.clone()).or_else(|| entry.message.tool.clone());
        match entry.message.role {
            Role::Error if entry.body.is_some() => {
                let text = Hash::of(entry.message.text());
                failures.retain(|failure| (&failure.tool, failure.text) != (&tool, text));
                failures.push(Failure { index, call: call.map(|call| call.entry), tool, text });
            }
            Role::Tool if tool.is_some() => failures.retain(|failure| failure.tool != tool),
            _ => {}
        }
    }
    Ok(failures)
}
