//! Injection: adding to a coding agent's window, which the agent keeps and annal cannot see.
//!
//! What that window has had of annal is in its session's receipts since the last compaction, so
//! nothing is sent twice. A receipt here holds only references and no word of the prompt, since
//! recording may be turned off. `offers` finds what bears on an occasion, `topic` judges that for a
//! prompt, and `envelope` marks the text so that it is known when it comes back.

mod envelope;
mod offers;
mod topic;
mod turns;

use std::collections::HashSet;
use std::sync::Arc;

use annal_events::event::{Included, LeftOut, Nothing, Omission, Part, Receipt, ReceiptId, Seal};
use annal_events::{Event, EventId, Hash, Moment, Store, Views};
pub(crate) use envelope::without_contexts;
pub use envelope::without_injections;
use offers::Offers;
use serde::Serialize;
use uuid::Uuid;

use super::tokens::TokenCounter;
use super::{MAX_ATTEMPTS, Selector, layout};
use crate::command::{Decision, Write, blocking};
use crate::memory::{Audience, DEFAULT_THRESHOLD, Recall};
use crate::session::history::History;
use crate::session::view::{self, VIEW};
use crate::session::{SessionChange, query};
use crate::workspace::Site;
use crate::{Access, Error, ErrorCode, Result};

/// What the envelope and the headings take.
const FRAMING_BYTES: usize = 500;
const MAX_LEFT_OUT: usize = 50;

/// Chooses what a window lacks, and logs a receipt unless that is nothing.
#[derive(Serialize)]
pub struct Inject {
    pub session: String,
    pub occasion: Occasion,
    #[serde(skip)]
    pub site: Site,
}

#[derive(Serialize)]
pub enum Occasion {
    Start,
    Prompt(String),
    /// These files were touched.
    Files(Vec<String>),
}

impl Occasion {
    /// Clients cut an injection at 10,000 characters, or at a quarter as many tokens.
    fn max_bytes(&self) -> usize {
        match self {
            Self::Start => 9000,
            Self::Prompt(_) => 6000,
            Self::Files(_) => 4000,
        }
    }
}

pub struct Injection {
    pub text: String,
    pub receipt: String,
}

/// What annal knows of an agent's window.
#[derive(Default)]
struct Window {
    session: Option<EventId>,
    /// The session's entries from here on are in it.
    floor: u64,
    entries: u64,
    /// What has been injected, oldest first.
    parts: Vec<Part>,
    /// The session's newest receipt.
    latest: Option<EventId>,
    /// It has been compacted, and has had no injection since.
    needs_a_start: bool,
}

fn latest_receipt(views: &Views<'_>, session: EventId) -> Result<Option<EventId>> {
    let newest = views.table(&VIEW)?.scan(&view::builds(session))?.next_back();
    Ok(newest.map(|row| row?.last_event()).transpose()?)
}

impl Window {
    fn of(views: &Views<'_>, access: &Access, id: &str) -> Result<Self> {
        let Some((session, state)) = query::find_in(views, access.partition(), id)? else {
            return Ok(Self::default());
        };
        let (all, since, mut parts) = (view::builds(session), state.settings.archival, Vec::new());
        for row in views.table(&VIEW)?.between(&all.clone().event(since), &all)? {
            let receipt = views.log().payload::<Receipt>(row?.last_event()?)?;
            let included = receipt.filter(|it| it.injected).into_iter().flat_map(|it| it.included);
            parts.extend(included.map(|it| it.part));
        }
        Ok(Self {
            session: Some(session),
            floor: state.settings.floor,
            entries: state.entries,
            needs_a_start: since != EventId::default() && parts.is_empty(),
            parts,
            latest: latest_receipt(views, session)?,
        })
    }

    /// The payloads that it shows, and that have not been corrected.
    fn held(&self) -> HashSet<EventId> {
        let mut held = HashSet::new();
        for part in &self.parts {
            match (part, part.payload()) {
                (Part::Correction { .. }, Some(payload)) => drop(held.remove(&payload)),
                (_, payload) => held.extend(payload),
            }
        }
        held
    }
}

struct Chosen {
    receipt: Receipt,
    text: String,
    follows: Option<EventId>,
}

/// Under which heading a part stands, in the order that they are shown.
fn section(part: &Part) -> u8 {
    match part {
        Part::Correction { .. } => 0,
        Part::Element { .. } | Part::Passages { .. } => 1,
        Part::Turn(turn) => 3 + u8::from(turn.is_last),
        _ => 2,
    }
}

/// Takes the offers that are new, as far as they fit.
fn fit(
    history: &History<'_, '_>,
    offers: Vec<Included>,
    mut held: HashSet<EventId>,
    max_bytes: usize,
    receipt: &mut Receipt,
) -> Result<()> {
    let mut room = max_bytes - FRAMING_BYTES;
    for offer in offers {
        let is_correction = matches!(offer.part, Part::Correction { .. });
        if !is_correction && !offer.part.payload().is_some_and(|payload| held.insert(payload)) {
            continue;
        }
        match room.checked_sub(layout::notice::of(history, &offer.part)?.1.len()) {
            Some(left) => {
                room = left;
                receipt.included.push(offer);
            }
            None => {
                *receipt.left_out_counts.entry(Omission::Budget).or_default() += 1;
                receipt.left_out.push(LeftOut { part: offer.part, why: Omission::Budget });
            }
        }
    }
    receipt.left_out.truncate(MAX_LEFT_OUT);
    receipt.included.sort_by_key(|it| section(&it.part));
    Ok(())
}

impl Selector {
    fn choose_injection(
        &self,
        store: &Store,
        access: &Access,
        request: &Inject,
    ) -> Result<Option<Chosen>> {
        let access = &*access.resolved_in(store)?;
        let search = offers::Search::new(self, access, request)?;
        store.read(|views| {
            let (window, tokenizer) =
                (Window::of(views, access, &request.session)?, &*self.tokenizer);
            let recall = Recall {
                views,
                access,
                audience: &Audience::default(),
                threshold: DEFAULT_THRESHOLD,
                tokenizer,
                now: store.now(),
            };
            let offers = Offers::new(recall, &window, &request.site, store.dir())?;
            let is_start = window.needs_a_start || matches!(request.occasion, Occasion::Start);
            let max_bytes = if is_start { &Occasion::Start } else { &request.occasion }.max_bytes();
            let mut receipt = Receipt {
                snapshot: views.log().position()?,
                layout: layout::VERSION,
                threshold: DEFAULT_THRESHOLD,
                tokenizer: tokenizer.name().into(),
                injected: true,
                ..Receipt::default()
            };
            receipt.window.end = window.entries;
            let history = History::of_receipt(views, &receipt)?;
            fit(&history, offers.all(&search, is_start)?, window.held(), max_bytes, &mut receipt)?;
            if receipt.included.is_empty() {
                return Ok(None);
            }
            let counter = TokenCounter { tokenizer, counts: &self.token_counts };
            for included in &mut receipt.included {
                included.tokens = counter.part(&history, &included.part)?;
            }
            let rendered = layout::render(&history, &receipt)?;
            receipt.tokens = counter.request(&rendered);
            receipt.budget = receipt.tokens.max(max_bytes as u64 / 4);
            Ok(Some(Chosen { receipt, text: rendered.prompt().into(), follows: window.latest }))
        })
    }
}

/// Refuses if something has been erased since the choice, or if another hook has injected meanwhile.
fn record(
    views: &Views<'_>,
    access: &Access,
    (id, session): (Uuid, &str),
    chosen: &Chosen,
    moment: Moment,
) -> Result<Decision> {
    let mut change = SessionChange::open(views, access, session, moment)?;
    if latest_receipt(views, change.session)? != chosen.follows
        || query::is_erased_since(views, access.partition(), chosen.receipt.snapshot)?
    {
        return Err(Error::new(ErrorCode::Conflict, "the window changed while it was added to"));
    }
    let session = Some(change.session);
    let receipt = Box::new(Receipt { session, ..chosen.receipt.clone() });
    change.events.extend([
        Event::ContextBuilt(ReceiptId { receipt: id, session, call: None }, Some(receipt)),
        Event::ContextSealed(Nothing {}, Some(Box::new(Seal { hash: Hash::of(&chosen.text) }))),
    ]);
    change.end(moment, &[])
}

pub(super) async fn run(
    write: Write,
    selector: Arc<Selector>,
    request: Inject,
) -> Result<Option<Injection>> {
    let (request, mut attempts) = (Arc::new(request), 1..MAX_ATTEMPTS);
    loop {
        let (selector, asked, reader) = (selector.clone(), request.clone(), write.clone());
        let choose = move || selector.choose_injection(reader.store(), reader.access(), &asked);
        let Some(chosen) = blocking(choose).await? else { return Ok(None) };
        let (id, session) = (Uuid::now_v7(), request.session.clone());
        let injection =
            Injection { text: envelope::wrap(&chosen.text, id), receipt: id.to_string() };
        let recorded = write.commit(
            move |views, access, moment| record(views, access, (id, &session), &chosen, moment),
            |_, _| Ok(()),
        );
        match recorded.await {
            Err(error) if error.code() == ErrorCode::Conflict && attempts.next().is_some() => {}
            recorded => return recorded.map(|()| Some(injection)),
        }
    }
}
