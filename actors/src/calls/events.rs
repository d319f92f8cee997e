//! Putting the events of a call's record together.

use std::ops::Range;

use annal_events::event::{Basis, Outcome, Piece, SharedText, StepBody, StepLinks};
use annal_events::{Event, EventId, Hash, Json, Moment, Transaction};

use super::place::root_of;
use super::text::push_text;
use super::view::{self, Lookup, VIEW};
use crate::command::Decision;
use crate::session::history::History;
use crate::{Access, Result};

/// These fields of a request or a reply are stored once for their session, if they are so long. Others
/// are their call's own, so that they are erased with it.
pub(super) const SHARED: [&str; 2] = ["instructions", "tools"];
const MIN_SHARED: usize = 256;

/// The events of one record about a session.
pub(super) struct Events<'a, 't> {
    pub history: History<'a, 't>,
    pub partition: Option<&'a str>,
    pub moment: Moment,
    pub all: Vec<Event>,
}

impl<'a, 't> Events<'a, 't> {
    pub(super) fn new(
        txn: &'a Transaction<'t>,
        access: &'a Access,
        session: Option<EventId>,
    ) -> Result<Self> {
        let history = History::of(txn.views(), session)?;
        Ok(Self { history, partition: access.partition(), moment: txn.moment(), all: Vec::new() })
    }

    fn session(&self) -> Option<EventId> {
        self.history.lineage.0.first().map(|own| own.session)
    }

    pub(super) fn push(&mut self, event: Event) -> EventId {
        self.all.push(event);
        self.moment.event(self.all.len() - 1)
    }

    pub(super) fn basis(&self, entries: Range<u64>) -> Basis {
        Basis { session: self.session(), entries }
    }

    /// The messages of those entries that have not been erased.
    pub(super) fn messages(&self, entries: Range<u64>) -> Result<Vec<(EventId, Json)>> {
        let mut messages = Vec::new();
        for index in entries {
            let event = self.history.slot(index)?.event;
            let body = self.history.views.log().payload::<annal_events::event::EntryBody>(event)?;
            messages.extend(body.map(|body| (event, body.message)));
        }
        Ok(messages)
    }

    /// The event that has a text, which is a new one unless the session or an ancestor has it.
    fn shared(&mut self, text: &str, prompt: &Range<u64>) -> Result<EventId> {
        let key = view::by_hash(Lookup::Text, self.partition, Hash::of(text));
        for ancestor in &self.history.lineage.0 {
            if let Some(row) =
                self.history.views.table(&VIEW)?.scan(&key.clone().event(ancestor.session))?.next()
            {
                return Ok(row?.last_event()?);
            }
        }
        let body = Some(Box::new(SharedText { text: text.into() }));
        Ok(self.push(Event::TextShared(self.basis(prompt.clone()), body)))
    }

    /// A JSON object as pieces. `own` gives those of the fields that are neither short nor to be shared.
    pub(super) fn pieces(
        &mut self,
        text: &str,
        members: &[(String, Range<usize>)],
        prompt: &Range<u64>,
        own: impl Fn(&mut Vec<Piece>, &str, Range<usize>) -> bool,
    ) -> Result<Vec<Piece>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (name, bytes) in members {
            push_text(&mut pieces, &text[done..bytes.start]);
            done = match own(&mut pieces, name, bytes.clone()) {
                true => bytes.end,
                false
                    if bytes.len() < MIN_SHARED
                        || !SHARED.contains(&&**name)
                        || self.session().is_none() =>
                {
                    bytes.start
                }
                false => {
                    pieces.push(Piece::Shared(self.shared(&text[bytes.clone()], prompt)?));
                    bytes.end
                }
            };
        }
        push_text(&mut pieces, &text[done..]);
        Ok(pieces)
    }

    pub(super) fn step(
        &mut self,
        parent: Option<EventId>,
        end: u64,
        (tokens, is_named): (u64, bool),
        body: StepBody,
    ) -> Result<EventId> {
        let links = StepLinks {
            session: self.session().unwrap_or_default(),
            root: root_of(&self.history),
            parent,
            end,
            last: self.history.slot(end - 1)?.event,
            tokens,
            is_named,
        };
        Ok(self.push(Event::MessageSent(links, Some(Box::new(body)))))
    }

    pub(super) fn decision(self, call: EventId) -> Decision {
        Decision {
            partition: self.partition.map(str::to_owned),
            about: self.session().into_iter().chain([call]).collect(),
            events: self.all,
            outcome: Outcome { events: vec![call], counts: Vec::new() },
        }
    }
}
