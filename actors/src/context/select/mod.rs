//! Choosing what goes into a context, from one snapshot.
//!
//! A session's window is the list of parts in its last receipt: `extend` adds to it, and `compact`
//! lays out a new one.

mod archive;
mod compact;
mod corrections;
mod draft;
mod excerpts;
mod extend;
mod files;
mod memories;
mod notes;
mod pop;
mod recalled;
mod window;

use std::collections::BTreeSet;

use annal_events::event::{ExcerptBody, Fact, Omission, Part, PrefixBreak, Receipt, Window};
use annal_events::{EventId, Hash, Store, Views};
use itertools::Itertools;

use super::tokens::TokenCounter;
use super::{BuildContext, BuildRequest, Context, Selector, layout};
use crate::limits::{check_query, check_revision};
use crate::memory::Recall;
use crate::session::history::History;
use crate::session::message::ERASED;
use crate::session::usage::Correction;
use crate::session::view::{self, State, VIEW};
use crate::session::{query, receipt, tools};
use crate::{Access, Error, Hint, Result};
use compact::Start;
pub(super) use corrections::{correction, successor};
use draft::{BuildInputs, Draft};
use extend::Changes;
use recalled::{Candidates, RecallBudget};
pub(super) use window::SessionBuild;
use window::head;

/// The most damaged payloads that a receipt names.
const MAX_DAMAGED: usize = 20;

#[derive(Clone)]
pub(super) struct BuiltContext {
    pub receipt: Receipt,
    /// The excerpts that have to be logged with it, by the ids that stand for them there.
    pub new_excerpts: Vec<(EventId, ExcerptBody)>,
    /// As it will be served, but for its receipt's id.
    pub context: Context,
    /// The receipt of its own session that it goes on from.
    pub follows: Option<EventId>,
    /// It has archived entries that the request before showed.
    pub has_compacted: bool,
    /// Whose things it was chosen from.
    pub partition: Option<String>,
}

/// Without a session, recall has the whole budget.
fn standalone(inputs: &BuildInputs<'_, '_>) -> Result<Draft> {
    let budget = inputs.request.budget;
    let mut taken =
        inputs.take(&[], 0, RecallBudget { asked: budget, rest: budget, spare_since: 0 })?;
    loop {
        let draft = inputs.draft(taken.clone(), Window::default())?;
        if draft.fits() {
            return Ok(draft);
        }
        taken.pop().ok_or_else(|| inputs.cannot_fit(&draft))?;
    }
}

/// A fork that has not been built yet goes on from its parent's request, whose cache it then shares.
fn inherited(
    inputs: &BuildInputs<'_, '_>,
    session: EventId,
    state: &State,
) -> Result<Option<EventId>> {
    let (views, Some(fork)) = (inputs.history.views, state.fork) else {
        return Ok(None);
    };
    let event: Option<EventId> = views.table(&VIEW)?.get(&view::window_of(
        fork.session,
        inputs.recall.access.partition(),
        &inputs.base_receipt,
    ))?;
    let receipt = event
        .filter(|&event| event < session)
        .map(|event| views.log().payload::<Receipt>(event))
        .transpose()?
        .flatten();
    Ok(receipt.filter(|receipt| receipt.window.end <= fork.entries).and(event))
}

/// A fork refers to the words of its parent's receipt, so that they go when the parent does.
fn refer_to_words(parents: &mut Receipt, receipt: EventId) {
    for (part, included) in (0..).zip(&mut parents.included) {
        if included.part.is_from_template() {
            included.part = Part::Fact(Fact::Inherited { receipt, part });
        }
    }
}

fn next_window(
    build: SessionBuild<'_, '_, '_>,
    previous: &Receipt,
    changes: Changes,
) -> Result<(Draft, Option<PrefixBreak>)> {
    let (settings, window) = (&build.state.settings, previous.window);
    let anew = |floor, is_full, cause| {
        let draft = build.lay_out(Start { previous: Some(previous), floor, is_full })?;
        Ok((build.recall_archived(draft, None)?.0, Some(cause)))
    };
    let is_archived = settings.archival.position() > previous.snapshot;
    if is_archived && settings.cleared == settings.floor {
        return anew(settings.floor, false, PrefixBreak::Cleared);
    }
    if settings.floor > window.start {
        return anew(settings.floor, false, PrefixBreak::Compaction);
    }
    // A budget that only wavers must not cost the cache at every call.
    let is_cut = window.start > settings.floor.max(settings.first.unwrap_or(window.start))
        || previous.included.iter().any(|it| matches!(it.part, Part::Preview { .. }))
        || previous.left_out_counts.contains_key(&Omission::Budget);
    if is_cut && build.budget().saturating_sub(window.budget) > window.budget / 4 {
        return anew(settings.floor, false, PrefixBreak::LargerBudget);
    }
    if let Some((draft, broke)) = build.extend(previous, changes)?.filter(|it| it.0.fits())
        && let (draft, true) = build.recall_archived(draft, Some(previous))?
    {
        return Ok((draft, broke.or(changes.is_popped.then_some(PrefixBreak::Pop))));
    }
    anew(window.start, true, PrefixBreak::Compaction)
}

/// The draft, the receipt that it follows, and whether it has compacted.
fn in_session(
    inputs: &BuildInputs<'_, '_>,
    session: EventId,
    state: &State,
) -> Result<(Draft, Option<EventId>, bool)> {
    let views = inputs.history.views;
    let fixed = inputs.draft(head(state), Window::default())?.tokens();
    let build =
        SessionBuild { inputs, session, state, room: inputs.request.budget.saturating_sub(fixed) };
    let follows = views.table(&VIEW)?.get(&view::window_of(
        session,
        inputs.recall.access.partition(),
        &inputs.base_receipt,
    ))?;
    let event =
        follows.map_or_else(|| inherited(inputs, session, state), |event| Ok(Some(event)))?;
    let previous = event.map(|event| views.log().payload::<Receipt>(event)).transpose()?.flatten();
    let Some((event, mut previous)) = event.zip(previous) else {
        let start = Start { previous: None, floor: state.settings.floor, is_full: false };
        let (mut draft, _) = build.recall_archived(build.lay_out(start)?, None)?;
        build.note_unrestored(&mut draft.receipt, 0)?;
        let has_compacted = draft.receipt.window.number > 0;
        return Ok((draft, follows, has_compacted));
    };
    if follows.is_none() {
        refer_to_words(&mut previous, event);
    }
    let kept = inputs.history.held_at(previous.snapshot, previous.window.end.min(state.entries))?;
    let (is_popped, is_older) = (kept < previous.window.end, previous.layout != layout::VERSION);
    let before = match is_popped || is_older {
        true => layout::render(&History::of_receipt(views, &previous)?, &previous)?.units,
        false => layout::render(&inputs.history, &previous)?.units,
    };
    let relaid = || {
        layout::render(&inputs.history, &Receipt { layout: layout::VERSION, ..previous.clone() })
    };
    let is_erased = !views.log().has_payload(receipt::seal_of(event))?;
    let is_relaid = is_older && (is_popped || relaid()?.units != before);
    let changes = Changes { is_erased, is_popped, is_relaid };
    let (mut draft, cause) = match is_popped
        .then(|| build.before_pop(&previous, kept))
        .transpose()?
    {
        None => next_window(build, &previous, changes)?,
        Some(Some(shorter)) => next_window(build, &shorter, changes)?,
        Some(None) => {
            let start =
                Start { previous: Some(&previous), floor: state.settings.floor, is_full: false };
            (build.lay_out(start)?, Some(PrefixBreak::Pop))
        }
    };
    build.note_unrestored(&mut draft.receipt, previous.snapshot)?;

    // What is reported is measured on the two requests, whatever was meant to happen.
    let is_repeat = |(before, now): &(&layout::Unit, &layout::Unit)| {
        before == now && !(is_erased && before.as_str().contains(ERASED))
    };
    let repeated = before.iter().zip(&draft.rendered.units).take_while(is_repeat).count();
    draft.receipt.reused =
        inputs.counter.prefix(previous.form, &before[..repeated]).min(draft.tokens());
    // Besides those causes, only a layout moves what was sent: a system message, or a call's result.
    draft.receipt.broke = before.get(repeated).map(|first| match cause {
        Some(cause) => cause,
        None if first.is_system_message() => PrefixBreak::SystemPrompt,
        None => PrefixBreak::LateResult,
    });
    let has_compacted = draft.receipt.window.start > previous.window.start
        && cause == Some(PrefixBreak::Compaction);
    Ok((draft, follows, has_compacted))
}

fn base_receipt(
    views: &Views<'_>,
    request: &BuildContext,
    tokenizer: &str,
    session: Option<&(EventId, State)>,
) -> Result<Receipt> {
    if session.is_none() && (request.allow_tools.is_some() || request.tree.is_some()) {
        return Err(Error::invalid("tools and the context tree belong to a session")
            .suggest(Hint::GiveSession));
    }
    match (session, &request.session) {
        (Some((_, state)), Some(id)) => {
            check_revision("session", id, request.if_revision, state.revision())?
        }
        _ if request.if_revision.is_some() => {
            return Err(
                Error::invalid("a revision belongs to a session").suggest(Hint::GiveSession)
            );
        }
        _ => {}
    }
    let allowed = session
        .map(|(_, state)| tools::allowed(views, &state.settings, request.allow_tools.as_deref()))
        .transpose()?
        .flatten();
    Ok(Receipt {
        snapshot: views.log().position()?,
        form: request.form,
        layout: layout::VERSION,
        query: request.query.clone(),
        repo: request.audience.repo.clone(),
        task: request.audience.task.clone(),
        agent: request.audience.agent.clone(),
        paths: request.paths.iter().map(|path| path.to_string_lossy().into()).collect(),
        threshold: request.threshold,
        budget: request.budget,
        tokenizer: tokenizer.into(),
        session: session.map(|(subject, _)| *subject),
        popped: session.map_or(0, |(_, state)| state.popped),
        allowed,
        ..Receipt::default()
    })
}

impl Selector {
    /// Builds a context without logging a receipt.
    pub fn preview(&self, store: &Store, access: &Access, build: &BuildRequest) -> Result<Context> {
        Ok(self.choose(store, access, build)?.context)
    }

    /// Chooses again without each damaged payload that it meets.
    pub(super) fn choose(
        &self,
        store: &Store,
        access: &Access,
        build: &BuildRequest,
    ) -> Result<BuiltContext> {
        let mut damaged = BTreeSet::new();
        loop {
            let known = damaged.len();
            let built = self.choose_without(&mut damaged, store, access, build);
            if damaged.len() == known {
                return built;
            }
        }
    }

    fn choose_without(
        &self,
        damaged: &mut BTreeSet<EventId>,
        store: &Store,
        access: &Access,
        build: &BuildRequest,
    ) -> Result<BuiltContext> {
        let (request, site) = (&build.request, build.site.as_ref());
        let tokenizer = &*self.tokenizer;
        let query = request.query.as_deref().filter(|query| !query.trim().is_empty());
        query.map(check_query).transpose()?;
        let access = &*access.resolved_in(store)?;
        let searcher = |query| -> Result<_> {
            Ok(self
                .memory_index
                .searcher(access.visible_partitions())?
                .with_meaning(query, |_| true))
        };
        let searcher = query.map(searcher).transpose()?;
        let warning = searcher.as_ref().and_then(|searcher| searcher.warning.as_ref());
        warning.iter().for_each(|warning| tracing::info!("{warning}"));
        // The past has no files of its own.
        let is_asked = request.scan || !request.paths.is_empty();
        let wants_code = !request.no_code
            && !store.is_temporary()
            && (is_asked || site.is_some_and(|site| !site.code_on_request));
        let search = site
            .map(|site| files::Search::run(self, access, site, request, query, wants_code))
            .transpose()?;
        let left_out = damaged.clone();
        let select = |views: &Views<'_>| -> Result<_> {
            // The user may have been erased meanwhile.
            let access = &*access.resolved(views)?;
            let session =
                request.session.as_deref().map(|id| query::find(views, access, id)).transpose()?;
            let recall = Recall {
                views,
                access,
                audience: &request.audience,
                threshold: request.threshold,
                tokenizer,
                now: store.now(),
            };
            let mut memories = match searcher.as_ref().zip(query) {
                Some((searcher, query)) => {
                    recall.relevant(searcher, query, request.budget, request.matches_only)?
                }
                None => recall.best(request.budget)?,
            };
            if let Some(search) = &search {
                recall.add_those_about(&mut memories, &search.paths())?;
            }
            memories.candidates.retain(|memory| !left_out.contains(&memory.body));
            let files = search.map(|search| search.files(views, access, store.dir()));
            let history = History::of(views, session.as_ref().map(|(subject, _)| *subject))?;
            let (correction, asked_budget) =
                (Correction::of(&history, request.form)?, request.budget);
            let corrected =
                correction.map(|it| request.clone().budget(it.estimate_within(asked_budget)));
            let request = corrected.as_ref().unwrap_or(request);
            let base_receipt = base_receipt(views, request, tokenizer.name(), session.as_ref())?;
            let inputs = BuildInputs {
                request,
                asked_budget,
                correction,
                site,
                history,
                counter: TokenCounter { tokenizer, counts: &self.token_counts },
                recall,
                candidates: Candidates { memories, files: files.transpose()?.unwrap_or_default() },
                store: store.dir(),
                entry_index: &self.entry_index,
                trees: &self.trees,
                base_receipt: Receipt { lacks_vectors: warning.is_some(), ..base_receipt },
            };
            let (Draft { mut receipt, rendered }, follows, has_compacted) = match &session {
                Some((session, state)) => in_session(&inputs, *session, state)?,
                None => (standalone(&inputs)?, None, false),
            };
            for included in &mut receipt.included {
                included.tokens = inputs.counter.part(&inputs.history, &included.part)?;
            }
            inputs.note_left_out(&mut receipt);
            inputs.correct_counts(&mut receipt);
            let count = left_out.len() as u64;
            receipt.left_out_counts.extend((count > 0).then_some((Omission::Damaged, count)));
            receipt.damaged = left_out.iter().copied().take(MAX_DAMAGED).collect();
            let hash = Hash::of(rendered.prompt());
            let context = Context::new(&inputs.history, &receipt, rendered, Some(hash))?;
            let staged = |event| Some((event, inputs.history.staged(event)?));
            let new_excerpts = receipt
                .included
                .iter()
                .filter_map(|it| staged(it.part.payload()?))
                .unique_by(|it| it.0)
                .collect();
            let partition = access.partition().map(str::to_owned);
            Ok(BuiltContext { new_excerpts, receipt, context, follows, has_compacted, partition })
        };
        store.read(|views| views.log().leaving_out(damaged, || select(views)))
    }
}
