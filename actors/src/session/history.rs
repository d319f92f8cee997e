//! A session's entries, its ancestors' included, each read and parsed once.

use std::cell::RefCell;
use std::collections::{HashMap, hash_map};
use std::ops::Range;
use std::rc::Rc;

use annal_events::event::{Allowed, EntryBody, ExcerptBody, Receipt, Role, Tools};
use annal_events::{EventId, Json, StoreError, Views};

use super::lineage::{Lineage, NOW};
use super::message::{Link, Message, Pairing, v1};
use super::tools;
use super::view::{Slot, VIEW, last_salvage};
use crate::Result;

/// How far a compaction looks back for a call of the provider's own whose result it would keep.
const SERVER_CALL_REACH: u64 = 200;

pub(crate) struct Entry {
    pub index: u64,
    pub is_prompt: bool,
    /// Unless it was erased.
    pub body: Option<EntryBody>,
    pub message: Message,
}

impl Entry {
    /// The message as it was given.
    pub(crate) fn given(&self) -> Json {
        self.body
            .as_ref()
            .map_or_else(|| self.message.fields.clone().into(), |body| body.message.clone())
    }
}

pub(crate) struct History<'a, 't> {
    pub views: &'a Views<'t>,
    pub lineage: Lineage,
    /// It is read for a receipt of layout 1, and so as release 0.1 read it.
    pub is_layout_1: bool,
    /// It is read for an injection, in which a note has its id and its date.
    pub dates_notes: bool,
    read: RefCell<HashMap<u64, Rc<Entry>>>,
    /// By the event that defined them. A window can have a mask for every turn.
    tool_names: RefCell<HashMap<EventId, Vec<String>>>,
    /// The excerpts that a build has cut, and that are not in the log yet.
    new_excerpts: RefCell<Vec<ExcerptBody>>,
}

impl<'a, 't> History<'a, 't> {
    /// Without a session, it has no entries.
    pub(crate) fn of(views: &'a Views<'t>, session: Option<EventId>) -> Result<Self> {
        Self::before(views, session, NOW)
    }

    /// As it was when a receipt's context was chosen, whatever has been popped since.
    pub(crate) fn of_receipt(views: &'a Views<'t>, receipt: &Receipt) -> Result<Self> {
        let history = Self::before(views, receipt.session, EventId::new(receipt.snapshot + 1, 0))?;
        Ok(Self { is_layout_1: receipt.layout == 1, dates_notes: receipt.injected, ..history })
    }

    /// As it was before an event.
    pub(crate) fn before(
        views: &'a Views<'t>,
        session: Option<EventId>,
        event: EventId,
    ) -> Result<Self> {
        let lineage = session.map(|session| Lineage::of(views.table(&VIEW)?, session, event));
        Ok(Self {
            views,
            lineage: lineage.transpose()?.unwrap_or_default(),
            is_layout_1: false,
            dates_notes: false,
            read: RefCell::default(),
            tool_names: RefCell::default(),
            new_excerpts: RefCell::default(),
        })
    }

    /// An id that stands for an excerpt until that is logged. No event has one so high.
    pub(crate) fn stage(&self, excerpt: ExcerptBody) -> EventId {
        let mut staged = self.new_excerpts.borrow_mut();
        let place = staged.iter().position(|other| other.id == excerpt.id).unwrap_or_else(|| {
            staged.push(excerpt);
            staged.len() - 1
        });
        EventId::from_bits(!(place as u64))
    }

    pub(crate) fn staged(&self, event: EventId) -> Option<ExcerptBody> {
        self.new_excerpts.borrow().get(usize::try_from(!event.to_bits()).ok()?).cloned()
    }

    /// A staged or a logged excerpt, unless it has been erased.
    pub(crate) fn excerpt(&self, event: EventId) -> Result<Option<ExcerptBody>> {
        self.staged(event).map_or_else(|| Ok(self.views.log().payload(event)?), |it| Ok(Some(it)))
    }

    /// The names of these tools, unless they have been erased.
    pub(crate) fn names_of(&self, allowed: &Allowed) -> Result<Option<Vec<String>>> {
        let mut known = self.tool_names.borrow_mut();
        let all = match known.entry(allowed.tools) {
            hash_map::Entry::Occupied(names) => names.into_mut(),
            hash_map::Entry::Vacant(place) => {
                match self.views.log().payload::<Tools>(allowed.tools)? {
                    Some(set) => place.insert(tools::names(&set.definitions)?),
                    None => return Ok(None),
                }
            }
        };
        Ok(Some(
            allowed.places.iter().filter_map(|&place| all.get(place as usize).cloned()).collect(),
        ))
    }

    /// The names of the tools of `defined` that may be called.
    pub(crate) fn callable(
        &self,
        defined: Option<EventId>,
        allowed: Option<&Allowed>,
    ) -> Result<Vec<String>> {
        match allowed {
            Some(allowed) => Ok(self.names_of(allowed)?.unwrap_or_default()),
            None => tools::names(&tools::defined_by(self.views, defined)?.definitions),
        }
    }

    /// An index at or beyond the session's end may give an entry that was popped.
    pub(crate) fn slot(&self, index: u64) -> Result<Slot> {
        let table = self.views.table(&VIEW)?;
        match self.lineage.slot(table, index)? {
            Some((_, slot)) => Ok(slot),
            // One that a salvage has lost reads as erased.
            None if table.get::<u64>(&last_salvage())?.is_some() => Ok(Slot {
                event: EventId::default(),
                role: Role::User,
                is_prompt: false,
                is_request: false,
            }),
            None => Err(StoreError::Damaged(format!("a session lacks entry {index}")).into()),
        }
    }

    /// How many of its first `entries` entries it had at this position already.
    pub(crate) fn held_at(&self, position: u64, entries: u64) -> Result<u64> {
        let (mut low, mut high, mut next) = (0, entries, entries.saturating_sub(1));
        while low < high {
            if self.slot(next)?.event.position() <= position {
                low = next + 1;
            } else {
                high = next;
            }
            next = low.midpoint(high);
        }
        Ok(low)
    }

    /// Reads an entry without keeping it, for walks over more than a window.
    pub(crate) fn pass(&self, index: u64) -> Result<Rc<Entry>> {
        if let Some(entry) = self.read.borrow().get(&index) {
            return Ok(entry.clone());
        }
        let slot = self.slot(index)?;
        let body: Option<EntryBody> = self.views.log().payload(slot.event)?;
        let read = if self.is_layout_1 { v1::read } else { Message::read };
        let message =
            body.as_ref().map_or(Ok(Message::erased(slot.role)), |body| read(&body.message))?;
        Ok(Rc::new(Entry { index, is_prompt: slot.is_prompt, body, message }))
    }

    pub(crate) fn get(&self, index: u64) -> Result<Rc<Entry>> {
        let entry = self.pass(index)?;
        self.read.borrow_mut().insert(index, entry.clone());
        Ok(entry)
    }

    pub(crate) fn range(&self, range: Range<u64>) -> Result<Vec<Rc<Entry>>> {
        range.map(|index| self.get(index)).collect()
    }

    /// The indexes in `range`, and its end, at which a window can start without parting what belongs
    /// together: a call and its results, whoever runs it, or reasoning and what it led to.
    pub(crate) fn cuts(&self, range: Range<u64>) -> Result<Vec<u64>> {
        let (mut cuts, mut pairing, mut opened) = (Vec::new(), Pairing::default(), HashMap::new());
        let mut previous = None::<Rc<Entry>>;
        for entry in self.range(range.clone())? {
            let mut needs =
                Vec::from_iter(pairing.see(entry.index, &entry.message).map(|it| it.entry));
            needs.extend(
                previous.filter(|it| it.message.leads_to(&entry.message)).map(|it| it.index),
            );
            for link in entry.message.links() {
                match link {
                    Link::Opens(id) => opened.extend([(id, entry.index)]),
                    Link::Continues(id) | Link::Closes(id) => needs.extend(opened.get(&id)),
                }
            }
            match needs.into_iter().min().filter(|&first| first < entry.index) {
                Some(first) => cuts.truncate(cuts.partition_point(|&cut| cut <= first)),
                None => cuts.push(entry.index),
            }
            previous = Some(entry);
        }
        cuts.push(range.end);
        Ok(cuts)
    }

    /// The nearest of those from `index` back, within the session's entries `range`.
    pub(crate) fn cut_before(&self, index: u64, range: Range<u64>) -> Result<u64> {
        if index <= range.start {
            return Ok(range.start);
        }
        let start = index.saturating_sub(SERVER_CALL_REACH).max(range.start);
        let start = self.before_calls(start, range.start)?;
        Ok(self.cuts(start..range.end)?.into_iter().rfind(|&cut| cut <= index).unwrap_or(start))
    }

    /// The nearest index from `index` back to `floor` that no open call reaches over.
    pub(crate) fn before_calls(&self, index: u64, floor: u64) -> Result<u64> {
        const LOOK_BACK: u64 = 2000;
        let is_model = |index| {
            Ok::<_, crate::Error>(matches!(self.slot(index)?.role, Role::Assistant | Role::Thought))
        };
        for start in (floor.max(index.saturating_sub(LOOK_BACK))..index).rev() {
            if is_model(start)? && (start == floor || !is_model(start - 1)?) {
                return Ok(start);
            }
        }
        Ok(index)
    }
}
