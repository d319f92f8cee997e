//! What the search index holds of each entry, and how it learns of changes.

use annal_events::event::{EntryBody, Role};
use annal_events::{EventId, Views};

use super::view::{self, EntryRow, VIEW};
use crate::Result;
use crate::index::text::{Change, Corpus, Facts, Item, merged_changes};
use crate::session::message::Message;

pub(crate) static CORPUS: Corpus = Corpus { name: "entries", changes, item };

/// An entry's own fields in the index. Its source is its session.
pub(super) const INDEX: usize = 2;
pub(super) const IS_POPPED: usize = 3;

fn changes(views: &Views<'_>, after: EventId, limit: usize) -> Result<Vec<Change>> {
    merged_changes(views.table(&VIEW)?, [view::entries(), view::changes()], after, limit)
}

/// What an entry says, and the calls that it makes. Receipts hold ranges of it.
pub(crate) fn searched_text(message: &Message) -> String {
    let calls = message.calls().map(|call| format!("call {}({})", call.name, call.arguments));
    let text = Some(message.text()).filter(|text| !text.is_empty());
    text.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
}

fn item(views: &Views<'_>, subject: EventId) -> Result<Option<Item>> {
    let row = views.table(&VIEW)?.get::<EntryRow>(&view::entries().event(subject))?;
    let Some((row, body)) = row.zip(views.log().payload::<EntryBody>(subject)?) else {
        return Ok(None);
    };
    let (message, mut facts) =
        (Message::read(&body.message)?, Facts { subject, ..Facts::default() });
    facts.fields[Facts::TIME] = row.time.cast_unsigned();
    facts.fields[Facts::SOURCE] = row.session.to_bits();
    facts.fields[INDEX] = row.index;
    facts.fields[IS_POPPED] = row.is_popped.into();
    Ok(Some(Item {
        partition: row.partition,
        facts,
        text: searched_text(&message),
        // Tools' output is most of a session's text, and is looked for by the words in it.
        is_embedded: matches!(message.role, Role::User | Role::Assistant)
            && !message.text().is_empty(),
        ..Item::default()
    }))
}
