//! The `MemoryStore` actor: memories, and the other elements.

mod corpus;
mod decide;
mod element;
mod history;
mod import;
mod list;
mod pack;
mod prepare;
mod query;
mod recall;
mod repeat;
mod request;
mod scope;
mod search;
mod standing;
mod view;

use annal_events::event::Outcome;
use annal_events::{Transaction, Views};

pub(crate) use corpus::CORPUS;
pub(crate) use decide::without_links;
pub use element::{Element, Status};
pub(crate) use element::{RELATED_TO, display_name, related_ids};
pub use history::{Change, History, HistoryEntry, history};
pub use import::{Claim, Coverage, FILE_MARK, ImportChunk, Imported, check_file, check_import};
pub(crate) use list::check_range;
pub use list::{ElementPage, ListElements, list};
pub use pack::{
    MemoryPack, PackBudget, PackContent, PackItem, PackMetadata, PackRequest, PackSummary, pack,
};
pub(crate) use query::{
    Found, Glance, body, by_subject, current_in, find, glance, glance_at, is_used_anywhere,
    not_found,
};
pub use query::{count_by_type, get};
pub(crate) use recall::{Recall, Recalled};
pub use request::{NewElement, RemoveElement, Removed, UpdateElement};
pub use scope::Audience;
pub(crate) use scope::{Candidate, DEFAULT_THRESHOLD, log_served, weight};
pub(crate) use search::{Ranked, Search, check_query};
pub use search::{SearchHit, SearchMemories, SearchResults, search};
pub(crate) use standing::Standing;
pub(crate) use view::VIEW;

use crate::command::{Stamped, commands, unpack};
use crate::{Access, ImportCounts, Result, Services};

#[derive(Clone)]
pub(crate) struct MemoryStore {
    services: Services,
}

impl actix::Actor for MemoryStore {
    type Context = actix::Context<Self>;
}

commands!(MemoryStore at memory {
    NewElement => add_element -> Element,
    UpdateElement => update_element -> Element,
    RemoveElement => remove_element -> Removed,
    ImportChunk => import_elements -> ImportCounts,
});

impl MemoryStore {
    pub(crate) fn new(services: Services) -> Self {
        Self { services }
    }

    async fn add_element(self, ticket: Stamped, new: NewElement) -> Result<Element> {
        let access = ticket.access().clone();
        let size = new.size();
        let prepare = move |services: &Services| {
            Ok(prepare::draft(new, &access, prepare::Origin::New)?.counted(&*services.tokenizer))
        };
        let draft = self.services.prepare(size, prepare).await?;
        let tokenizer = self.services.tokenizer.clone();
        let decide = move |txn: &mut Transaction<'_>, _: &Access| {
            decide::add(txn.views(), &draft, &*tokenizer, txn.moment())
        };
        self.services.commit(ticket, decide, history::written).await
    }

    async fn update_element(self, ticket: Stamped, update: UpdateElement) -> Result<Element> {
        let size = update.size();
        let prepare = move |services: &Services| {
            prepare::check_update(&update)?;
            // The new revision is counted inside the transaction, which is no place to load tables.
            services.tokenizer.count("warm");
            Ok(update)
        };
        let update = self.services.prepare(size, prepare).await?;
        let tokenizer = self.services.tokenizer.clone();
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::update(txn.views(), access, &update, &*tokenizer, txn.moment())
        };
        self.services.commit(ticket, decide, history::written).await
    }

    async fn remove_element(self, ticket: Stamped, removal: RemoveElement) -> Result<Removed> {
        let (id, erased) = (removal.id.clone(), removal.erase);
        let decide = move |txn: &mut Transaction<'_>, access: &Access| {
            decide::remove(txn.views(), access, &removal)
        };
        let reply = move |_: &Views<'_>, outcome: &Outcome| {
            let [revision] = unpack(&outcome.counts)?;
            Ok(Removed { id: id.clone(), revision, erased })
        };
        self.services.commit(ticket, decide, reply).await
    }

    async fn import_elements(self, ticket: Stamped, chunk: ImportChunk) -> Result<ImportCounts> {
        let access = ticket.access().clone();
        let prepare =
            move |services: &Services| import::prepare(chunk, &access, &*services.tokenizer);
        let items = self.services.prepare(usize::MAX, prepare).await?;
        let decide =
            move |txn: &mut Transaction<'_>, access: &Access| import::apply(txn, access, &items);
        self.services.commit(ticket, decide, |_, outcome| ImportCounts::from_outcome(outcome)).await
    }
}
