//! A session's entries, its ancestors' included, each read and parsed once.

use std::cell::RefCell;
use std::collections::{HashMap, hash_map};
use std::ops::Range;
use std::rc::Rc;

use annal_events::event::{Allowed, EntryBody, ExcerptBody, Role, Tools};
use annal_events::{EventId, Json, StoreError, Views};

use super::message::{Message, Pairing};
use super::tools;
use super::view::{self, Slot, VIEW};
use crate::Result;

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
    pub lineage: Vec<(EventId, Range<u64>)>,
    pub is_layout_1: bool,
    read: RefCell<HashMap<u64, Rc<Entry>>>,
    /// By the event that defined them. A window can have a mask for every turn.
    tool_names: RefCell<HashMap<EventId, Vec<String>>>,
    /// The excerpts that a build has cut, and that are not in the log yet.
    new_excerpts: RefCell<Vec<ExcerptBody>>,
}

impl<'a, 't> History<'a, 't> {
    /// Without a session, it has no entries.
    pub(crate) fn of(views: &'a Views<'t>, session: Option<EventId>) -> Result<Self> {
        let lineage = session.map(|session| view::lineage(views.table(&VIEW)?, session, u64::MAX));
        Ok(Self {
            views,
            lineage: lineage.transpose()?.unwrap_or_default(),
            is_layout_1: false,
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

    pub(crate) fn slot(&self, index: u64) -> Result<Slot> {
        let holder = self.lineage.iter().find(|(_, held)| held.contains(&index));
        let slot = holder.map(|(session, _)| {
            self.views.table(&VIEW)?.get(&view::entries(*session).number(index))
        });
        Ok(slot
            .transpose()?
            .flatten()
            .ok_or_else(|| StoreError::Damaged(format!("a session lacks entry {index}")))?)
    }

    /// Reads an entry without keeping it, for walks over more than a window.
    pub(crate) fn pass(&self, index: u64) -> Result<Rc<Entry>> {
        if let Some(entry) = self.read.borrow().get(&index) {
            return Ok(entry.clone());
        }
        let slot = self.slot(index)?;
        let body: Option<EntryBody> = self.views.log().payload(slot.event)?;
        let message = body
            .as_ref()
            .map_or(Ok(Message::erased(slot.role)), |body| Message::read(&body.message))?;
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

    /// The indexes in `range`, and its end, at which a window can start without parting a call
    /// from its result.
    pub(crate) fn cuts(&self, range: Range<u64>) -> Result<Vec<u64>> {
        let (mut cuts, mut pairing) = (Vec::new(), Pairing::default());
        for entry in self.range(range.clone())? {
            match pairing.see(entry.index, &entry.message) {
                Some(call) => cuts.truncate(cuts.partition_point(|&cut| cut <= call.entry)),
                None => cuts.push(entry.index),
            }
        }
        cuts.push(range.end);
        Ok(cuts)
    }

    /// The nearest index from `index` back to `floor` that no open call reaches over.
    pub(crate) fn before_calls(&self, index: u64, floor: u64) -> Result<u64> {
        const LOOK_BACK: u64 = 2000;
        let is_model =
            |index| Ok::<_, crate::Error>(matches!(self.slot(index)?.role, Role::Assistant));
        for start in (floor.max(index.saturating_sub(LOOK_BACK))..index).rev() {
            if is_model(start)? && (start == floor || !is_model(start - 1)?) {
                return Ok(start);
            }
        }
        Ok(index)
    }
}
