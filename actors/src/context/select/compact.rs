//! Laying out a new window. Over budget it goes down to the low-water mark in one step, so that
//! many requests can extend it before the next compaction.

use std::ops::Range;

use annal_events::event::{Form, Included, Part, Receipt, Window};

use super::draft::Draft;
use super::recalled::RecallBudget;
use super::window::{Previews, SessionBuild, head, push_entries};
use crate::Result;
use crate::session::KEPT_ENTRIES;
use crate::session::failures::{self, Failure};
use crate::session::view::{self, VIEW};

const MAX_DIGEST: usize = 5;

/// What a new window starts from.
pub(super) struct Start<'r> {
    pub previous: Option<&'r Receipt>,
    /// It shows no entry before this.
    pub floor: u64,
    /// The window before it has outgrown the budget.
    pub is_full: bool,
}

/// All of a window but where it starts.
#[derive(Default)]
struct Plan {
    number: u64,
    previews: Previews,
    recalled: Vec<Included>,
    summary: Option<Included>,
    failures: Vec<Failure>,
    restored: Vec<Included>,
    state: Vec<Included>,
    /// The newest entry with thinking, if all thinking was signed over the conversation alone.
    /// Nothing before it may then be added or cut.
    imported_thinking: Option<u64>,
}

impl SessionBuild<'_, '_, '_> {
    fn share(&self, percent: u64) -> u64 {
        (u128::from(self.budget()) * u128::from(percent) / 100) as u64
    }

    /// 58% of the budget, unless the tools and the system prompt take most of that.
    fn low_water(&self) -> u64 {
        self.share(58).max(self.budget() - self.room + self.room / 5 * 2)
    }

    fn laid_out(&self, plan: &Plan, start: u64) -> Result<Draft> {
        let (settings, end) = (&self.state.settings, self.state.entries);
        let request = settings.request.filter(|&request| request < start);
        let first = settings.first.unwrap_or(end);
        let archived = first + u64::from(request == Some(first))..start;
        let is_uncut = |newest| plan.previews.range(..newest).next().is_none();
        let is_signed = archived.is_empty() && plan.imported_thinking.is_some_and(is_uncut);
        let mut parts = head(self.state);
        parts.extend(plan.recalled.iter().filter(|_| !is_signed).cloned());
        if !archived.is_empty() {
            parts.push(Part::Archive(archived).into());
            parts.extend(plan.summary.clone());
            let digest =
                &plan.failures[..plan.failures.partition_point(|failure| failure.index < start)];
            let digest = digest[digest.len().saturating_sub(MAX_DIGEST)..].iter();
            parts.extend(
                digest.map(|&Failure { index, call, .. }| Part::Error { index, call }.into()),
            );
        }
        request
            .into_iter()
            .for_each(|request| push_entries(&mut parts, request..request + 1, &plan.previews));
        push_entries(&mut parts, start..end, &plan.previews);
        parts.extend(
            plan.recalled
                .iter()
                .filter(|_| is_signed)
                .chain(&plan.restored)
                .chain(&plan.state)
                .cloned(),
        );
        parts.extend(self.mask(&[]));
        parts.extend(
            self.goals()?.map(|goals| Included { opens: true, ..Part::Goals(goals).into() }),
        );
        let number = plan.number.max(u64::from(start > first));
        let signed = if is_signed { 0 } else { end };
        self.inputs.draft(parts, Window { number, start, end, budget: self.budget(), signed })
    }

    /// The longest window that starts at one of `cuts` and has at most `limit` tokens.
    fn longest(&self, plan: &Plan, cuts: &[u64], limit: u64) -> Result<Option<Draft>> {
        let (mut cuts, mut best) = (cuts, None);
        while let Some(&start) = cuts.get(cuts.len() / 2) {
            let draft = self.laid_out(plan, start)?;
            if draft.tokens() <= limit {
                (cuts, best) = (&cuts[..cuts.len() / 2], Some(draft));
            } else {
                cuts = &cuts[cuts.len() / 2 + 1..];
            }
        }
        Ok(best)
    }

    /// All entries from `floor` on, if they fit. Recall gets what they leave below the low-water mark.
    fn whole(&self, plan: &mut Plan, floor: u64, limit: u64) -> Result<Option<Draft>> {
        let bare = self.laid_out(plan, floor)?.tokens();
        if bare > limit {
            return Ok(None);
        }
        plan.recalled = self.inputs.take(
            &[],
            0,
            RecallBudget {
                asked: self.room / 2,
                rest: (self.room / 4).max(self.low_water().saturating_sub(bare)),
                spare_since: 0,
            },
        )?;
        Ok(Some(self.laid_out(plan, floor)?).filter(|draft| draft.tokens() <= limit))
    }

    /// Down to the low-water mark, or above it for the sake of the newest entries if they all fit
    /// and leave room for another turn like theirs.
    fn compacted(&self, plan: &Plan, cuts: &[u64]) -> Result<Option<Draft>> {
        let tenth = self.state.entries.saturating_sub(KEPT_ENTRIES);
        let newest = cuts.get(cuts.partition_point(|&cut| cut <= tenth).saturating_sub(1));
        let low = self.longest(plan, cuts, self.low_water())?;
        if let Some(&start) = newest
            && low.as_ref().is_none_or(|low| low.receipt.window.start > start)
        {
            let draft = self.laid_out(plan, start)?;
            let turn =
                draft.tokens().saturating_sub(self.budget() - self.room) / (KEPT_ENTRIES / 2);
            if draft.tokens() <= self.share(85).min(self.budget().saturating_sub(turn)) {
                return Ok(Some(draft));
            }
        }
        match low {
            None => self.longest(plan, &cuts[cuts.len().saturating_sub(1)..], self.budget()),
            low => Ok(low),
        }
    }

    /// The newest of these entries with thinking, if that came from elsewhere. What a request of
    /// annal's own led to was signed over that request, which a new window does not repeat.
    fn imported_thinking(&self, entries: Range<u64>) -> Result<Option<u64>> {
        let history = &self.inputs.history;
        let entries = history.range(entries)?;
        let Some(newest) = entries.iter().rfind(|entry| entry.message.has_thinking()) else {
            return Ok(None);
        };
        let appended = history.slot(newest.index)?.event;
        for ancestor in &history.lineage.0 {
            let all = view::builds(ancestor.session);
            for row in history.views.table(&VIEW)?.between(&all, &all.clone().event(appended))? {
                let receipt = history.views.log().payload::<Receipt>(row?.last_event()?)?;
                if receipt.is_none_or(|receipt| receipt.form != Form::Text) {
                    return Ok(None);
                }
            }
        }
        Ok(Some(newest.index))
    }

    /// When not even the newest call and its results fit: gives up all that is optional, then more
    /// and more of the results, and at last the call as well.
    fn squeezed(&self, mut plan: Plan, newest: u64) -> Result<Draft> {
        let end = self.state.entries;
        (plan.recalled, plan.summary, plan.failures, plan.state) = Default::default();
        let mut least = self.laid_out(&plan, newest)?;
        for size in
            std::iter::successors(Some(self.room / 2), |size| (*size > 0).then_some(size / 2))
        {
            if least.fits() {
                return Ok(least);
            }
            plan.restored.clear();
            for (index, bytes) in self.previews(newest..end, (size, size))? {
                plan.previews
                    .entry(index)
                    .and_modify(|shown| *shown = bytes.min(*shown))
                    .or_insert(bytes);
            }
            least = self.laid_out(&plan, newest)?;
        }
        let none = self.laid_out(&plan, end)?;
        Ok(if least.fits() || least.tokens() < none.tokens() { least } else { none })
    }

    pub(super) fn lay_out(&self, Start { previous, floor, is_full }: Start<'_>) -> Result<Draft> {
        let (history, settings, end) =
            (&self.inputs.history, &self.state.settings, self.state.entries);
        let floor = floor.max(settings.first.unwrap_or(end));
        let reach = history.cut_before(self.reach(floor)?, floor..end)?;
        let earlier =
            previous.filter(|previous| (settings.cleared..=floor).contains(&previous.window.start));
        let held = earlier.map(|it| history.held_at(it.snapshot, it.window.start)).transpose()?;
        let earlier = earlier.filter(|earlier| held == Some(earlier.window.start));
        let digest: Vec<_> = earlier
            .iter()
            .flat_map(|earlier| &earlier.included)
            .map(|included| &included.part)
            .filter(|part| matches!(part, Part::Error { .. }))
            .collect();

        let mut plan = Plan {
            number: previous.map_or(0, |previous| previous.window.number + 1),
            previews: self.previews(reach..end, self.preview_limits())?,
            restored: self.restored(previous.map_or(0, |previous| previous.snapshot))?,
            failures: failures::unresolved(
                history,
                earlier.map_or(settings.cleared, |earlier| earlier.window.start)..end,
                &digest,
            )?,
            summary: self.summary(end)?,
            imported_thinking: match previous {
                None => self.imported_thinking(reach..end)?,
                Some(_) => None,
            },
            recalled: Vec::new(),
            state: self.state_lines(&[])?,
        };
        if reach == floor
            && let Some(draft) = self.whole(
                &mut plan,
                floor,
                if is_full { self.low_water() } else { self.budget() },
            )?
        {
            return Ok(draft);
        }
        plan.recalled = self.inputs.take(
            &[],
            0,
            RecallBudget { asked: self.room / 2, rest: self.room / 5, spare_since: 0 },
        )?;
        let mut cuts = history.cuts(reach..end)?;
        cuts.pop();
        if let Some(draft) = self.compacted(&plan, &cuts)? {
            return Ok(draft);
        }
        // A short session can cost less than the pointer to it.
        let short =
            Plan { number: plan.number, previews: plan.previews.clone(), ..Plan::default() };
        let squeezed = self.squeezed(plan, cuts.last().copied().unwrap_or(end))?;
        let short = (reach == floor && !squeezed.fits())
            .then(|| self.laid_out(&short, floor))
            .transpose()?;
        let least = short.filter(|short| short.tokens() < squeezed.tokens()).unwrap_or(squeezed);
        if least.fits() { Ok(least) } else { Err(self.inputs.cannot_fit(&least)) }
    }
}
