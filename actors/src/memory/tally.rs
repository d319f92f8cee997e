//! Counting a partition's live elements without reading them.
//!
//! The view counts those that are alike: of one type, scope and owners, and with the same confidence to a
//! hundredth. It has no clock, so it cannot count what has expired. Those rows are read, and corrected for.

use annal_events::event::Scope;
use annal_events::{Key, Rows, Views};
use jiff::Timestamp;

use super::Status;
use super::view::{self, FilterRow, VIEW, hundredths, rank};
use crate::Result;

/// The live memories that have expired, each with its [`FilterRow`].
pub(super) fn expired<'a>(
    views: &'a Views<'_>,
    partition: Option<&str>,
    now: Timestamp,
) -> Result<Rows<'a>> {
    let all = view::expiring().optional(partition);
    Ok(views.table(&VIEW)?.between(&all, &all.clone().signed(now.as_microsecond()))?)
}

/// Calls `count` with rows and numbers, some of them negative. For any test of a row's type, scope, owners,
/// activity, status and whether its confidence reaches `threshold`, the numbers of the rows that pass add up
/// to how many live elements do.
pub(super) fn tally(
    views: &Views<'_>,
    partition: Option<&str>,
    threshold: f64,
    now: Timestamp,
    mut count: impl FnMut(&FilterRow<'_>, i64),
) -> Result<()> {
    let (table, tallies) = (views.table(&VIEW)?, view::tallies().optional(partition));
    for row in table.scan(&tallies)? {
        let row = row?;
        count(&row.rest_of_key(&tallies)?, row.value()?);
    }
    let mut correct = |row: &FilterRow<'_>| {
        count(&row.likeness(), -1);
        count(row, 1);
    };
    for row in expired(views, partition, now)? {
        correct(&row?.value()?);
    }
    // A threshold between two hundredths divides those that are tallied under the lower.
    let lower = hundredths(threshold);
    for &scope in Scope::ALL.iter().filter(|_| lower != threshold) {
        let at = |confidence| -> Key {
            view::by_rank(false).optional(partition).number(rank(scope, confidence))
        };
        for row in table.between(&at(threshold), &at(lower + 0.01))? {
            let row = row?;
            let row: FilterRow<'_> = row.value()?;
            let memory = row.memory.as_ref().filter(|_| row.status(now) == Status::Current);
            if memory.is_some_and(|it| it.scope == scope && hundredths(it.confidence) == lower) {
                correct(&row);
            }
        }
    }
    Ok(())
}
