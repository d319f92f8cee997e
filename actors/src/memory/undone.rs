//! What a salvage has undone, as far as the damaged store's views can tell.

use annal_events::{EventId, Views, words};
use serde::Serialize;

use super::view::{self, Lifecycle, State, VIEW};
use crate::{Result, users};

words! {
    /// What had been done to an element.
    #[non_exhaustive]
    pub enum Undoing as "undoing" {
        /// It had been forgotten.
        Forgetting = "forgetting",
        /// It had been revised, or superseded.
        Correction = "correction",
    }
}

/// An element that is current in a salvage, though the damaged store had moved on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Undone {
    /// Its id.
    pub id: String,
    /// Its project, if it has one.
    pub project: Option<String>,
    /// The end user whose it is, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// What has to be done again.
    pub undone: Undoing,
}

pub fn undone(original: &Views<'_>, salvaged: &Views<'_>) -> Result<Vec<Undone>> {
    let (mut all, original) = (Vec::new(), original.table_before_damage(&VIEW)?);
    for row in salvaged.table(&VIEW)?.scan(&view::subjects())? {
        let row = row?;
        let (subject, now): (EventId, State) = (row.last_event()?, row.value()?);
        let then = annal_events::catch_panic(|| original.get::<State>(&view::by_subject(subject)));
        let undone = match then {
            _ if now.life != Lifecycle::Live => continue,
            Ok(Some(then)) if then.body < now.body => continue,
            Ok(Some(then)) if then.life == Lifecycle::Forgotten => Undoing::Forgetting,
            Ok(Some(then)) if then.life != now.life || then.body != now.body => Undoing::Correction,
            _ => continue,
        };
        let [project, user_id] = users::ids_of(salvaged, now.partition.as_deref())?;
        all.push(Undone { id: now.id, project, user_id, undone });
    }
    Ok(all)
}
