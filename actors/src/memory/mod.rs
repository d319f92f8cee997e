//! The `MemoryStore` actor: memories, and the other elements.

mod about;
mod corpus;
mod decide;
mod element;
mod facet;
mod history;
mod import;
mod learned;
mod list;
mod names;
mod pack;
mod past;
mod prepare;
mod query;
mod recall;
mod repeat;
mod request;
mod scope;
mod search;
mod short_id;
mod similar;
mod tally;
mod undone;
mod validity;
mod view;

use std::sync::Arc;

use annal_events::Journal;

pub(crate) use corpus::{CORPUS, best_passages, searched_text};
pub(crate) use decide::{forget, removable, without_links};
pub use element::{Element, Status, opening};
pub(crate) use element::{PINNED, RELATED_TO, display_name, related_ids};
pub(crate) use facet::{Facet, Field};
pub use history::{Change, History, HistoryEntry, history};
pub(crate) use history::{events_of, history_of};
pub use import::{
    Claim, Coverage, FILE_MARK, ImportChunk, Imported, check_file, check_import, preview_import,
};
pub(crate) use learned::{add_learned, learned_from, may_be_superseded_by_a_writer};
pub use list::{ElementPage, ListElements, list};
pub use pack::{
    MemoryPack, PackBudget, PackContent, PackItem, PackMetadata, PackRequest, PackSummary, pack,
};
pub(crate) use past::element_at;
pub use past::get_at;
pub(crate) use query::{
    ElementHeader, Found, all_in, body, by_subject, current_in, exists, find, header, header_at,
    is_used_anywhere, not_found, subjects_with_id,
};
pub use query::{an_early_write, count_by_type, get};
pub(crate) use recall::{Recall, Recalled};
pub use request::{Marks, NewElement, RemoveElement, Removed, UpdateElement};
pub use scope::Audience;
pub(crate) use scope::{Candidate, DEFAULT_THRESHOLD, MAX_PASSED, log_served, weight};
pub(crate) use search::{Ranked, Search};
pub use search::{SearchHit, SearchMemories, SearchResults, search};
pub(crate) use short_id::{full_id, short_id};
pub use similar::{OtherMemory, Remembered, remembered};
pub use undone::{Undoing, Undone, undone};
pub(crate) use validity::Validity;
pub(crate) use view::VIEW;

use crate::command::{Reply, Write, blocking, commands, prepare};
use crate::index::Index;
use crate::{ImportCounts, Tokenizer};

/// An import has this many chunks indexed at a time, while its next ones are written.
const CHUNKS_TO_INDEX: usize = 4;

pub struct MemoryStore {
    journal: Journal,
    tokenizer: Arc<dyn Tokenizer>,
    index: Arc<Index>,
    /// How many chunks of imports it has taken.
    chunks: usize,
}

commands!(MemoryStore {
    "add_element": NewElement => Element = Self::add,
    "update_element": UpdateElement => Element = Self::update,
    "import_elements": ImportChunk => ImportCounts = Self::import,
});

impl MemoryStore {
    pub(crate) fn new(journal: Journal, tokenizer: Arc<dyn Tokenizer>, index: Arc<Index>) -> Self {
        Self { journal, tokenizer, index, chunks: 0 }
    }

    fn add(&mut self, write: Write, new: NewElement) -> Reply<Element> {
        let (access, tokenizer) = (write.access().clone(), self.tokenizer.clone());
        let prepared = prepare(new.size(), move || {
            Ok((
                prepare::draft(new, None, &access, prepare::Origin::New)?.counted(&*tokenizer),
                tokenizer,
            ))
        });
        Box::pin(async move {
            let (draft, tokenizer) = prepared.await?;
            write
                .commit(
                    move |views, access, moment| {
                        decide::add(views, access, &draft, &*tokenizer, moment)
                    },
                    history::written,
                )
                .await
        })
    }

    fn update(&mut self, write: Write, update: UpdateElement) -> Reply<Element> {
        let tokenizer = self.tokenizer.clone();
        let prepared = prepare(update.size(), move || {
            prepare::check_update(&update)?;
            // The new revision is counted inside the transaction, which is no place to load tables.
            tokenizer.count("warm");
            Ok((update, tokenizer))
        });
        Box::pin(async move {
            let (update, tokenizer) = prepared.await?;
            write
                .commit(
                    move |views, access, moment| {
                        decide::update(views, access, &update, &*tokenizer, moment)
                    },
                    history::written,
                )
                .await
        })
    }

    fn import(&mut self, write: Write, chunk: ImportChunk) -> Reply<ImportCounts> {
        let (access, tokenizer) = (write.access().clone(), self.tokenizer.clone());
        self.chunks += 1;
        let due = self.chunks.is_multiple_of(CHUNKS_TO_INDEX).then(|| self.index.clone());
        Box::pin(async move {
            let items = blocking(move || import::prepare(chunk, &access, &*tokenizer)).await?;
            let counts = write
                .transact(
                    move |txn, access| import::apply(txn, access, &items),
                    |_, outcome| ImportCounts::from_counts(&outcome.counts),
                )
                .await?;
            due.iter().for_each(Index::catch_up_in_background);
            Ok(counts)
        })
    }
}
