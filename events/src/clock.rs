//! The times of records. They follow the writer's clock, and order comes from positions alone.
//!
//! Clocks differ a little between processes, so a record is not older than the one before it by a
//! little. A larger step back is a *jump*: one of the two clocks was wrong, and time goes on from the
//! writer's. Jumps are listed in a table, so that a time can still be found by bisection.

use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};
use redb::{ReadableTable, TableDefinition, TableError, WriteTransaction};

use crate::log::missing;
use crate::{Head, Result, Views};

/// The position of each record that is older than the one before it.
const JUMPS: TableDefinition<u64, ()> = TableDefinition::new("jumps");

const MAX_SKEW: SignedDuration = SignedDuration::from_mins(1);
/// A longer gap between two records is more likely a wrong clock than an idle store.
const MAX_IDLE: SignedDuration = SignedDuration::from_hours(5 * 365 * 24);

impl Head {
    /// The time of a record that follows this one, when the clock says `now`.
    pub fn next_time(&self, now: Timestamp) -> Timestamp {
        if self.time.duration_since(now) > MAX_SKEW { now } else { now.max(self.time) }
    }

    /// Why `now` cannot well be the time of the next record.
    pub fn doubt(&self, now: Timestamp) -> Option<String> {
        let Self { position, time, .. } = *self;
        let is_doubtful = self.next_time(now) < time || now.duration_since(time) > MAX_IDLE;
        (position > 0 && is_doubtful).then(|| {
            format!("the clock says {now:.0}, and record {position} was written at {time:.0}")
        })
    }
}

pub(crate) fn note_jump(txn: &WriteTransaction, position: u64) -> Result<()> {
    txn.open_table(JUMPS)?.insert(position, ())?;
    Ok(())
}

impl Views<'_> {
    /// The stretches of a snapshot's log within which time does not run backwards.
    fn stretches(&self) -> Result<Vec<RangeInclusive<u64>>> {
        let mut firsts = vec![1];
        match self.snapshot.as_ref().map(|source| source.txn.open_table(JUMPS)) {
            None | Some(Err(TableError::TableDoesNotExist(_))) => {}
            Some(jumps) => {
                jumps?.iter()?.try_for_each(|row| row.map(|it| firsts.push(it.0.value())))?
            }
        }
        firsts.push(self.log.position()? + 1);
        Ok(firsts.windows(2).map(|pair| pair[0]..=pair[1] - 1).collect())
    }

    /// The position of the stretch's last record that is no later than `time`, or the one before it.
    fn bisect(&self, stretch: &RangeInclusive<u64>, time: Timestamp) -> Result<u64> {
        let (mut low, mut high) = (stretch.start() - 1, *stretch.end());
        while low < high {
            let middle = high - (high - low) / 2;
            match self.log.head_at(middle)?.ok_or_else(|| missing(middle))?.time <= time {
                true => low = middle,
                false => high = middle - 1,
            }
        }
        Ok(low)
    }

    /// Whether `time` was before the stretch's jump, and the clock is back there after `position`.
    /// Then it was the records since the jump that had the wrong clock.
    fn is_in_dip(
        &self,
        stretch: &RangeInclusive<u64>,
        position: u64,
        time: Timestamp,
    ) -> Result<bool> {
        let heads = self.log.head_at(stretch.start() - 1)?.zip(self.log.head_at(position + 1)?);
        Ok(heads.is_some_and(|(before, next)| time < before.time && before.time <= next.time))
    }

    /// The position of the last record that is no later than `time`, or 0.
    pub fn position_at(&self, time: Timestamp) -> Result<u64> {
        for stretch in self.stretches()?.iter().rev() {
            let position = self.bisect(stretch, time)?;
            if stretch.contains(&position) && !self.is_in_dip(stretch, position, time)? {
                return Ok(position);
            }
        }
        Ok(0)
    }

    /// The position of the first record that is later than `time`, or else of the next one.
    pub fn position_after(&self, time: Timestamp) -> Result<u64> {
        for stretch in self.stretches()? {
            let position = self.bisect(&stretch, time)? + 1;
            if stretch.contains(&position) {
                return Ok(position);
            }
        }
        Ok(self.log.position()? + 1)
    }
}
