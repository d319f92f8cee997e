//! Which jobs may start, and when. It reads only the views, so the limits hold for the whole store.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};

use annal_events::{EventId, Views};
use uuid::Uuid;

use super::query;
use super::view::{self, Lease, MINUTE, ProviderState, Row, VIEW};
use crate::{Access, ProviderLimits, Providers, Registered, Result};

/// A place is reserved this many microseconds ahead, so that the claim's commit costs no rate.
pub(super) const LOOKAHEAD: i64 = 200_000;

/// What one worker can take on.
pub(super) struct WorkerCapacity {
    pub access: Access,
    pub providers: Providers,
    pub only: Option<Arc<BTreeSet<EventId>>>,
    /// Workers whose processes have ended.
    pub dead: BTreeSet<Uuid>,
    pub first_seen: FirstSeen,
}

/// When a worker first saw each lease that a clock ahead of its own had given.
#[derive(Clone, Default)]
pub(super) struct FirstSeen(Arc<Mutex<BTreeMap<EventId, i64>>>);

impl FirstSeen {
    /// Such a lease lasts as long as it was meant to, from then on.
    fn end_of(&self, lease: Lease, now: i64) -> i64 {
        if lease.start <= now + LOOKAHEAD {
            return lease.until;
        }
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let seen = all.entry(lease.claim).and_modify(|seen| *seen = now.min(*seen)).or_insert(now);
        seen.saturating_add(lease.until - lease.start)
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    /// Running jobs whose workers are dead or overdue.
    pub abandoned: Vec<Row>,
    /// Jobs to claim, each with its start.
    pub starts: Vec<(Row, i64)>,
    /// Whether a job that this worker wants could come to run, given time.
    pub is_pending: bool,
}

impl WorkerCapacity {
    pub(super) fn wants(&self, job: &Row) -> bool {
        self.may_want(job.id) && self.access.check_write(job.partition.as_deref()).is_ok()
    }

    /// As much as can be told without reading the job.
    fn may_want(&self, job: EventId) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&job))
    }
}

/// What a provider's limits allow from now on.
struct RateWindow<'a> {
    limits: &'a ProviderLimits,
    earliest: i64,
    /// Each recent call's start and tokens, oldest first.
    spent: Vec<(i64, u64)>,
}

impl RateWindow<'_> {
    fn gap(&self) -> i64 {
        self.limits
            .requests_per_minute
            .map_or(0, |rate| (MINUTE as u64).div_ceil(rate.max(1).into()) as i64)
    }

    fn first_start_for(&self, tokens: u64) -> i64 {
        let Some(limit) = self.limits.tokens_per_minute else {
            return self.earliest;
        };
        // The newest calls that leave room may stay in the window. The one before has to leave it.
        let mut room = u64::from(limit).saturating_sub(tokens);
        let in_the_way = self
            .spent
            .iter()
            .rev()
            .find(|(_, used)| room.checked_sub(*used).map(|left| room = left).is_none());
        in_the_way.map_or(self.earliest, |(start, _)| self.earliest.max(start + MINUTE))
    }
}

pub(super) fn schedule(views: &Views<'_>, capacity: &WorkerCapacity, now: i64) -> Result<Schedule> {
    let (table, mut schedule) = (views.table(&VIEW)?, Schedule::default());
    // No call is given a start after this, so a later one was given by a clock that was ahead.
    let latest = now + LOOKAHEAD;
    for (name, Registered { limits, .. }) in capacity.providers.iter() {
        let mut free = limits.max_concurrent.max(1);
        for row in table.scan(&view::running(name))? {
            let job = query::row(views, row?.last_event()?)?;
            let is_abandoned = job.lease.is_none_or(|lease| {
                capacity.first_seen.end_of(lease, now) <= now
                    || capacity.dead.contains(&lease.worker)
            });
            schedule.is_pending |= capacity.wants(&job);
            if !is_abandoned {
                free = free.saturating_sub(1);
            } else if capacity.wants(&job) {
                schedule.abandoned.push(job);
            }
        }
        let provider_state: ProviderState =
            table.get(&view::providers().text(name))?.unwrap_or_default();
        if provider_state.paused.is_some() {
            continue;
        }
        let mut window = RateWindow {
            limits,
            earliest: now.max(provider_state.held.end(now)),
            spent: Vec::new(),
        };
        window.earliest = window.earliest.max(
            provider_state
                .last_start
                .filter(|&last| last <= latest)
                .map_or(now, |last| last + window.gap()),
        );
        if limits.tokens_per_minute.is_some() {
            window.spent = table
                .scan(&view::spent(name))?
                .map(|row| row?.value())
                .collect::<annal_events::Result<_>>()?;
            window.spent.retain(|&(start, _)| start <= latest);
        }
        for row in table.scan(&view::queued(name))? {
            let id = Some(row?.last_event()?).filter(|&id| capacity.may_want(id));
            let job = id.map(|id| query::row(views, id)).transpose()?;
            let Some(job) = job.filter(|job| capacity.wants(job)) else { continue };
            schedule.is_pending = true;
            if free > 0 && (job.not_before.end(now) > now || is_blocked(views, &job)?) {
                continue;
            }
            // No later job goes round one that is waiting for room, or a large one would starve.
            let start = window.first_start_for(job.tokens);
            if free == 0 || start > latest {
                break;
            }
            free -= 1;
            window.earliest = start + window.gap();
            window.spent.push((start, job.tokens));
            schedule.starts.push((job, start));
        }
    }
    Ok(schedule)
}

fn is_blocked(views: &Views<'_>, job: &Row) -> Result<bool> {
    // The last is the likeliest to be open.
    for &earlier in job.after.iter().rev() {
        // A salvage may have lost it.
        let earlier = views.table(&VIEW)?.get::<Row>(&view::jobs().event(earlier))?;
        if earlier.is_some_and(|earlier| earlier.state.is_open()) {
            return Ok(true);
        }
    }
    Ok(false)
}
