//! Finding the session that a request's history belongs to.
//!
//! Each step is indexed by a hash of the meaning of all messages up to it. So the longest start of a history
//! that the store has is found from the end, and only the messages after it have to be read. A session that
//! ends there, and is not waiting for a reply, is continued. Otherwise one that has that start is forked.
//!
//! Many conversations open alike. So without a session's name, a start counts for a fork only if it has a reply
//! that was recorded, and what comes before that is stored again for each. Under another system
//! prompt, it counts only if it has such a reply and no other conversation has it too.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use annal_events::event::{Role, StepBody, StepLinks};
use annal_events::{EventId, Hash, Json, Key, Views};
use uuid::Uuid;

use super::view::{self, Lookup, StepRow, VIEW};
use super::{StartCall, meaning, query};
use crate::limits::check_optional_name;
use crate::session::history::History;
use crate::session::message::{Message, Object};
use crate::session::{self, NewEntry};
use crate::{Access, Error, Result, Tokenizer};

/// Of the sessions that have one start, so many of the newest are considered.
const MAX_ALIKE: usize = 32;

/// The most bytes of the user's newest turn that memories are searched by.
const MAX_QUESTION: usize = 4000;

/// What stands in a session for a message that is kept only as it was sent.
const UNREADABLE: &str = "[a message that annal cannot read]";

/// A request, with what is worked out of its messages as it is needed.
pub(super) struct Asked {
    pub call: StartCall,
    pub tokenizer: Arc<dyn Tokenizer>,
    /// The call whose reply it goes on from, by that reply's id.
    previous: Option<EventId>,
    /// It leaves its earlier history to the provider, and that is not recorded.
    lacks_its_start: bool,
    /// For each number of messages from 0, the hash of their bytes.
    pub bytes: Vec<Hash>,
    atoms: Vec<OnceLock<Vec<Hash>>>,
    entries: Vec<OnceLock<Result<Vec<NewEntry>>>>,
    pub tools: Vec<Json>,
    pub seal: Hash,
    /// The hash of its system prompt's bytes.
    pub prompt: Hash,
}

/// A step, and how many of the request's messages lead up to its end.
pub(super) struct Reached {
    pub step: EventId,
    pub links: StepLinks,
    pub count: usize,
    pub meaning: Hash,
}

/// How much of a request the store has.
#[derive(Default)]
pub(super) struct Place {
    pub session: Option<EventId>,
    /// So many of its entries are so many of the request's messages.
    pub end: u64,
    pub count: usize,
    /// Whether that session can go on with the rest.
    pub is_free: bool,
}

impl Place {
    fn has_reply(&self, views: &Views<'_>) -> Result<bool> {
        self.session.map_or(Ok(false), |session| has_reply_within(views, session, self.end))
    }
}

/// The steps under a key of [`view::by_hash`], newest first.
fn steps_under<'a>(
    views: &'a Views<'_>,
    key: &Key,
) -> Result<impl Iterator<Item = Result<(EventId, StepLinks)>> + use<'a>> {
    let table = views.table(&VIEW)?;
    let step = move |row: annal_events::Result<annal_events::Row<'_>>| {
        let step = row?.last_event()?;
        Ok(table.get::<StepRow>(&view::step(step))?.map(|row| (step, row.links)))
    };
    Ok(table.scan(key)?.rev().take(MAX_ALIKE).map(step).filter_map(Result::transpose))
}

/// Whether a session has the entries up to a step.
fn holds(views: &Views<'_>, session: EventId, step: &StepLinks) -> Result<bool> {
    Ok(session::query::state(views, session)?.entries >= step.end
        && step.end > 0
        && History::of(views, Some(session))?.slot(step.end - 1)?.event == step.last)
}

/// Whether nothing but a system prompt follows so many of a session's entries.
pub(super) fn ends_at(views: &Views<'_>, session: EventId, end: u64) -> Result<bool> {
    let entries = session::query::state(views, session)?.entries;
    if entries > end {
        let history = History::of(views, Some(session))?;
        for index in (end..entries).rev() {
            if !history.slot(index)?.is_prompt {
                return Ok(false);
            }
        }
    }
    Ok(entries >= end)
}

/// Whether this process is waiting for a reply to the session. Another may have died, so its calls do not count.
fn is_waiting(views: &Views<'_>, session: EventId, worker: Uuid) -> Result<bool> {
    let Some(last) = views.table(&VIEW)?.scan(&view::of_session(session))?.next_back() else {
        return Ok(false);
    };
    let row = query::row(views, last?.last_event()?)?;
    Ok(row.end.is_none() && row.start.worker == Some(worker))
}

fn has_reply_within(views: &Views<'_>, session: EventId, end: u64) -> Result<bool> {
    for ancestor in &History::of(views, Some(session))?.lineage.0 {
        let first = views.table(&VIEW)?.get::<u64>(&view::first_reply(ancestor.session))?;
        if first.is_some_and(|first| first <= end.min(ancestor.end)) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn root_of(history: &History<'_, '_>) -> EventId {
    history.lineage.0.last().map(|ancestor| ancestor.session).unwrap_or_default()
}

impl Asked {
    /// Reads the messages that look new, so that the transaction need not.
    pub(super) fn prepare(
        views: &Views<'_>,
        access: &Access,
        call: StartCall,
        tokenizer: Arc<dyn Tokenizer>,
    ) -> Result<Self> {
        check_optional_name("the session's id", &call.session)?;
        let (request, partition) = (&call.request, access.partition());
        let handle = request.handle().map(Hash::of);
        let mut previous = None;
        if let Some(handle) = handle {
            let mut calls =
                views.table(&VIEW)?.scan(&view::by_hash(Lookup::Handle, partition, handle))?;
            previous = calls.next_back().map(|row| row?.last_event()).transpose()?;
        }
        let seed = previous.map(|call| Hash::of(call.to_bits().to_be_bytes())).or(handle);
        let mut bytes = vec![seed.unwrap_or_default()];
        for message in &request.messages {
            bytes.push(meaning::chain(bytes[bytes.len() - 1], &[Hash::of(request.text(message))]));
        }
        let asked = Self {
            tokenizer,
            previous,
            lacks_its_start: previous.is_none()
                && request.field::<String>("previous_response_id").is_some(),
            bytes,
            atoms: request.messages.iter().map(|_| OnceLock::new()).collect(),
            entries: request.messages.iter().map(|_| OnceLock::new()).collect(),
            tools: request.field("tools").unwrap_or_default(),
            seal: request.seal(),
            prompt: Hash::of_parts(request.prompt.iter().map(|it| request.text(it))),
            call,
        };
        let known = asked.last_spelled(views, partition, asked.len(), None)?;
        for index in known.map_or(0, |known| known.count)..asked.len() {
            asked.atoms(index);
            asked.entries(index)?;
        }
        if asked.lacks_its_start && asked.call.budget.is_some() {
            return Err(Error::invalid("the reply of `previous_response_id` was not recorded here, so its context cannot be managed")
                .with_hint("send the whole history, or leave the budget out"));
        }
        Ok(asked)
    }

    pub(super) fn len(&self) -> usize {
        self.atoms.len()
    }

    /// How many entries come before its first message, if it goes on from a reply by that one's id.
    pub(super) fn start(&self, views: &Views<'_>) -> Result<u64> {
        Ok(self.previous_end(views)?.map_or(0, |(_, end)| end))
    }

    fn previous_end(&self, views: &Views<'_>) -> Result<Option<(EventId, u64)>> {
        let row = self.previous.map(|call| query::row(views, call)).transpose()?;
        Ok(row.and_then(|row| row.end?.appended.or(Some((row.start.session?, row.start.entries)))))
    }

    fn message(&self, index: usize) -> Result<Json> {
        self.call.request.message(&self.call.request.messages[index])
    }

    pub(super) fn atoms(&self, index: usize) -> &[Hash] {
        self.atoms[index].get_or_init(|| {
            self.message(index).map_or(vec![self.bytes[index + 1]], meaning::atoms_of_json)
        })
    }

    /// A message that cannot be read is refused only where a build would have to send it.
    pub(super) fn entries(&self, index: usize) -> Result<&[NewEntry]> {
        let read = || match self.message(index).and_then(|it| self.read(it)) {
            Err(_) if self.call.budget.is_none() => {
                self.read(Object::by("user").with_text("content", UNREADABLE).into())
            }
            read => read.map_err(|error| {
                error.at(format!("message {}", self.call.request.prompt.len() + index + 1))
            }),
        };
        self.entries[index].get_or_init(read).as_deref().map_err(Clone::clone)
    }

    pub(super) fn read(&self, message: Json) -> Result<Vec<NewEntry>> {
        let entries = session::prepare_all(vec![message], &[], &*self.tokenizer)?;
        Ok(entries.into_iter().map(|entry| NewEntry { reported: None, ..entry }).collect())
    }

    /// The end of the text of the user's newest turn, if the context is to be built.
    pub(super) fn question(&self) -> Option<String> {
        let turn =
            (0..self.len()).rev().take_while(|_| self.call.budget.is_some()).find_map(|index| {
                let entries = self.entries(index).ok()?;
                entries.iter().rfind(|entry| entry.role == Role::User && !entry.aside)
            });
        let text = Message::read(&turn?.body.message).ok()?.text();
        Some(text[text.ceil_char_boundary(text.len().saturating_sub(MAX_QUESTION))..].into())
    }

    /// The last of the first `count` messages that was sent before with the same bytes, and all before it too:
    /// in a session's own history, or anywhere.
    pub(super) fn last_spelled(
        &self,
        views: &Views<'_>,
        partition: Option<&str>,
        count: usize,
        within: Option<&History<'_, '_>>,
    ) -> Result<Option<Reached>> {
        for count in (1..=count).rev() {
            let key = view::by_hash(Lookup::Bytes, partition, self.bytes[count]);
            for found in steps_under(views, &within.map(root_of).into_iter().fold(key, Key::event))?
            {
                let (step, links) = found?;
                if let Some(lineage) = within.map(|history| &history.lineage.0)
                    && !(lineage.iter().any(|it| it.session == links.session)
                        && holds(views, lineage[0].session, &links)?)
                {
                    continue;
                }
                if let Some(StepBody { meaning: Some(meaning), .. }) = views.log().payload(step)? {
                    return Ok(Some(Reached { step, links, count, meaning }));
                }
            }
        }
        Ok(None)
    }

    /// Where some of a session's entries and the messages after the first `count` end together, for as long as
    /// they say the same: each time, the number of messages and the number of entries.
    pub(super) fn align(
        &self,
        history: &History<'_, '_>,
        entries: Range<u64>,
        count: usize,
    ) -> Result<Vec<(usize, u64)>> {
        let mut wanted = (count..self.len()).flat_map(|index| {
            let atoms = self.atoms(index);
            (1..)
                .zip(atoms)
                .map(move |(number, atom)| (*atom, (number == atoms.len()).then_some(index + 1)))
        });
        let mut ends = Vec::new();
        for index in entries {
            let (entry, mut end) = (history.pass(index)?, None);
            for atom in meaning::atoms(&entry.message).into_iter().filter(|_| !entry.is_prompt) {
                match wanted.next() {
                    Some((own, count)) if own == atom => end = count,
                    _ => return Ok(ends),
                }
            }
            ends.extend(end.map(|count| (count, index + 1)));
        }
        Ok(ends)
    }

    /// `named` is the session of the request's header, if that exists.
    pub(super) fn place(
        &self,
        views: &Views<'_>,
        partition: Option<&str>,
        named: Option<EventId>,
        worker: Uuid,
    ) -> Result<Place> {
        let search = Search { asked: self, views, partition, named, worker };
        let by_steps = match (&self.call.session, named) {
            (Some(_), None) => None,
            _ => search.by_steps()?,
        };
        if let Some(place) = by_steps.as_ref().filter(|it| it.is_free || it.session != named) {
            let is_new = !place.is_free && named.is_none() && !place.has_reply(views)?;
            return Ok(if is_new { Place::default() } else { Place { ..*place } });
        }
        if by_steps.is_none()
            && let Some((session, end)) = self.previous_end(views)?
            && session::query::state(views, session)?.entries >= end
        {
            let is_named = self.call.session.is_none() || named.is_some();
            let is_free = is_named && search.is_free(session, end)?;
            return Ok(Place { session: Some(session), end, count: 0, is_free });
        }
        let Some(session) = named else { return Ok(Place::default()) };
        // It may have entries that did not come through the gateway.
        let (mut count, mut end) = by_steps.map_or((0, 0), |place| (place.count, place.end));
        let entries = session::query::state(views, session)?.entries;
        if self.lacks_its_start && count == 0 {
            end = entries;
        }
        let aligned = self.align(&History::of(views, named)?, end..entries, count)?;
        (count, end) = aligned.last().copied().unwrap_or((count, end));
        Ok(Place { session: named, end, count, is_free: search.is_free(session, end)? })
    }
}

struct Search<'a, 't> {
    asked: &'a Asked,
    views: &'a Views<'t>,
    partition: Option<&'a str>,
    named: Option<EventId>,
    worker: Uuid,
}

impl Search<'_, '_> {
    fn is_free(&self, session: EventId, end: u64) -> Result<bool> {
        Ok(ends_at(self.views, session, end)? && !is_waiting(self.views, session, self.worker)?)
    }

    fn by_steps(&self) -> Result<Option<Place>> {
        let Self { asked, views, partition, .. } = *self;
        let root =
            self.named.map(|_| History::of(views, self.named)).transpose()?.as_ref().map(root_of);
        // The meaning of what has the same bytes is known, so the messages before that are read only if need be.
        let known = asked.last_spelled(views, partition, asked.len(), None)?;
        let (mut last, mut fork) = (asked.len(), None);
        for (first, seed) in
            known.map(|it| (it.count, it.meaning)).into_iter().chain([(0, asked.bytes[0])])
        {
            let mut meanings = vec![seed];
            for index in first..last {
                meanings.push(meaning::chain(meanings[index - first], asked.atoms(index)));
            }
            for count in (first.max(1)..=last).rev() {
                if count > first && asked.atoms(count - 1).is_empty() {
                    continue;
                }
                let steps = |meaning| {
                    let key = view::by_hash(Lookup::Meaning, partition, meaning);
                    steps_under(views, &root.into_iter().fold(key, Key::event))?
                        .collect::<Result<Vec<_>>>()
                };
                let all = steps(meanings[count - first])?;
                if all.is_empty() {
                    continue;
                }
                let same = steps(meaning::chain(meanings[count - first], &[asked.prompt]))?;
                match (self.choose(same, count)?, &fork) {
                    // A second run of one conversation repeats the first's request, and has a session of its own.
                    (Some(own), Some(_)) if own.is_free && own.has_reply(views)? => {
                        return Ok(Some(own));
                    }
                    (_, Some(_)) => return Ok(fork),
                    (Some(own), None) if own.is_free || self.named.is_some() => {
                        return Ok(Some(own));
                    }
                    (Some(own), None) => {
                        fork = Some(own);
                        continue;
                    }
                    (None, None) => {}
                }
                let is_one = all.iter().all(|it| it.1.root == all[0].1.root);
                if let Some(place) = self.choose(all, count)? {
                    let is_sure = self.named.is_some()
                        || asked.previous.is_some()
                        || is_one
                            && !asked.call.request.prompt.is_empty()
                            && place.has_reply(views)?;
                    return Ok(is_sure.then_some(place));
                }
            }
            last = first.saturating_sub(1);
        }
        Ok(fork)
    }

    /// Of the sessions that have one of these steps: one that can go on, and the named one before others.
    /// A request without a name prefers those that had none, and takes no other for its opening alone.
    fn choose(&self, mut steps: Vec<(EventId, StepLinks)>, count: usize) -> Result<Option<Place>> {
        let is_foreign = |step: &StepLinks| step.is_named && self.named.is_none();
        steps.sort_by_key(|it| is_foreign(&it.1));
        let named =
            self.named.into_iter().flat_map(|named| steps.iter().map(move |it| (named, &it.1)));
        let candidates = named.chain(steps.iter().map(|it| (it.1.session, &it.1)));
        for is_free in [true, false] {
            for (session, step) in candidates.clone() {
                if (!is_free || self.is_free(session, step.end)?)
                    && holds(self.views, session, step)?
                    && (!is_foreign(step) || has_reply_within(self.views, session, step.end)?)
                {
                    return Ok(Some(Place {
                        session: Some(session),
                        end: step.end,
                        count,
                        is_free,
                    }));
                }
            }
        }
        Ok(None)
    }
}
