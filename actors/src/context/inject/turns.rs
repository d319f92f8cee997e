//! What was said in other sessions, or before this one's window.

use annal_events::event::{Included, Part, Role, TurnPart, Why};
use annal_events::{EventId, Views};
use itertools::Itertools;

use super::Window;
use super::offers::{LEAST_SHARE, MAX_TRIED};
use super::topic::Topic;
use crate::Result;
use crate::context::recall::reason;
use crate::index::text::{Searcher, passages, spans_of};
use crate::memory::Recall;
use crate::session::history::History;
use crate::session::query;
use crate::session::search::{self, EntrySearch, searched_text};

/// The most prompts, each with its answer, that one prompt brings back.
const MAX_EXCHANGES: usize = 3;
/// How much is shown of an entry that has no passage that matches.
const OPENING_BYTES: usize = 900;
/// How many entries may lie between a prompt and its final answer.
const MAX_TURN_ENTRIES: u64 = 200;

/// An entry that a user or a model said, and that calls no tool.
struct Said {
    turn: TurnPart,
    text: String,
    role: Role,
}

impl Said {
    /// It shows its opening.
    fn at(history: &History<'_, '_>, index: u64) -> Result<Option<Self>> {
        let slot = history.slot(index)?;
        if !slot.is_request && slot.role != Role::Assistant {
            return Ok(None);
        }
        let message = &history.pass(index)?.message;
        let text = searched_text(message);
        let turn = search::turn(history.views, slot.event)?;
        let turn = turn.filter(|_| message.calls().next().is_none() && !text.trim().is_empty());
        let opening = 0..text.floor_char_boundary(OPENING_BYTES) as u64;
        Ok(turn.map(|turn| Self {
            turn: TurnPart { spans: vec![opening], ..turn },
            text,
            role: slot.role,
        }))
    }

    fn offer(self, why: Why) -> Included {
        Included { why, ..Part::Turn(self.turn).into() }
    }
}

/// The last thing that the model said before the user's next request.
fn answer(history: &History<'_, '_>, request: u64, end: u64) -> Result<Option<Said>> {
    let mut last = None;
    for index in request + 1..end.min(request + MAX_TURN_ENTRIES) {
        match history.slot(index)? {
            slot if slot.is_request => break,
            slot if slot.role == Role::Assistant => last = Some(index),
            _ => {}
        }
    }
    last.map_or(Ok(None), |index| Said::at(history, index))
}

/// The session in which a user last spoke, apart from the window's own.
fn last_session(
    views: &Views<'_>,
    recall: &Recall<'_, '_>,
    window: &Window,
) -> Result<Option<EventId>> {
    let mut newest = None;
    for session in query::all_in(views, recall.access.partition())? {
        let state = query::state(views, session)?;
        if Some(session) != window.session && state.settings.request.is_some() {
            newest = newest.max(Some((state.updated, session)));
        }
    }
    Ok(newest.map(|(_, session)| session))
}

/// Its last request, and the answer to that.
pub(super) fn of_last_session(recall: &Recall<'_, '_>, window: &Window) -> Result<Vec<Included>> {
    let views = recall.views;
    let Some(session) = last_session(views, recall, window)? else { return Ok(Vec::new()) };
    let (state, history) = (query::state(views, session)?, History::of(views, Some(session))?);
    let request = state.settings.request.unwrap_or_default();
    let both = [Said::at(&history, request)?, answer(&history, request, state.entries)?];
    let offer = |said: Said| Part::Turn(TurnPart { is_last: true, ..said.turn }).into();
    Ok(both.into_iter().flatten().map(offer).collect())
}

/// The exchanges that bear on a topic, oldest first, so that a later word reads as the last.
pub(super) fn on(
    topic: &Topic,
    searcher: &Searcher<'_>,
    recall: &Recall<'_, '_>,
    window: &Window,
) -> Result<Vec<Included>> {
    let views = recall.views;
    let search = EntrySearch {
        views,
        searcher,
        session: None,
        times: i64::MIN..i64::MAX,
        places: &|session, index| Some(session) != window.session || index < window.floor,
    };
    let (mut offers, mut exchanges, mut least) = (Vec::<Included>::new(), 0, None);
    for hit in search.rank(&topic.words, recall.now)?.take(MAX_TRIED) {
        let is_new = offers.iter().all(|offer| offer.part.subject() != Some(hit.subject));
        let turn = search::turn(views, hit.subject)?;
        let Some(turn) = turn.filter(|_| is_new && exchanges < MAX_EXCHANGES) else { continue };
        let history = History::of(views, Some(turn.session))?;
        let Some(mut said) = Said::at(&history, turn.index)? else { continue };
        let Some(best) = passages(&said.text).into_iter().nth(hit.best_passage as usize) else {
            continue;
        };
        if !topic.is_in(&best.text(&said.text), Some(&hit))
            || hit.score < *least.get_or_insert(hit.score * LEAST_SHARE)
        {
            continue;
        }
        said.turn.spans = spans_of([&best]);
        if said.role == Role::User {
            let answer = answer(&history, turn.index, query::state(views, turn.session)?.entries)?;
            offers.extend(answer.map(|it| it.offer(Why::BesideMatch((hit.score * 100.0) as u64))));
        }
        offers.push(said.offer(reason(&hit, true)));
        exchanges += 1;
    }
    let order = |offer: &Included| match &offer.part {
        Part::Turn(turn) => Some((turn.said, turn.entry)),
        _ => None,
    };
    Ok(offers.into_iter().sorted_by_key(order).collect())
}
