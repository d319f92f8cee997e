//! mem0's JSON: `{"results": [{"memory": …}]}`, or those items by themselves.

use annal_actors::{Access, memory, users};
use annal_events::Store;

use crate::import::fields::Fields;
use crate::import::report::Tally;
use crate::{Error, Json, ListElements, Result};

/// The source of the memories that were taken to be their importer's, and where they keep their user.
const SOURCE: &str = "mem0";
const OWN_USER: &str = "mem0_user_id";

pub(in crate::import) fn is_memory(fields: &Fields) -> bool {
    !fields.has("content") && fields.has("memory")
}

pub(in crate::import) fn is_relation(fields: &Fields) -> bool {
    !fields.has("content") && fields.has("source") && fields.has("relationship")
}

/// The users that a file's memories name.
#[derive(Default)]
pub(in crate::import) struct Users(Vec<Option<String>>);

impl Users {
    pub(in crate::import) fn see(&mut self, mut fields: Fields) -> Result<()> {
        let user = fields.user()?;
        if self.0.len() < 2 && !self.0.contains(&user) {
            self.0.push(user);
        }
        Ok(())
    }

    /// Whether the file's one user is whoever imports it. mem0 wants a user even where one person
    /// has it to themselves, but a project that has end users is not one person's.
    pub(in crate::import) fn is_personal(
        &self,
        store: &Store,
        access: &Access,
        file: &str,
        tally: &Tally,
    ) -> Result<bool> {
        let ([Some(user)], None) = (&self.0[..], access.user()) else { return Ok(false) };
        let has_users =
            |project| store.read(|it| users::within(it, project)).map(|it| it.len() > 1);
        if access.project().map_or(Ok(false), has_users)? {
            return Ok(false);
        }
        let mut filter = ListElements::default();
        (filter.source, filter.limit) = (Some(SOURCE.into()), Some(1));
        let earlier = store.read(|views| memory::list(views, access, &filter, store.now()))?;
        let other = earlier.elements.first().and_then(|it| it.metadata.get(OWN_USER));
        if let Some(other) = other.filter(|other| **other != Json::string(user)) {
            return Err(Error::invalid(format!(
                "{file} is {user}'s, and the memories of mem0's user {other} were imported as everyone's"
            ))
            .with_hint("forget those, and import each file for its own user"));
        }
        tally.warn(format!(
            "{file} has only the user {user}, who is taken to be you, so the project serves these \
             memories to everyone; if {user} is an end user, import the file for that user instead"
        ));
        Ok(true)
    }
}

/// `is_personal`: its user is whoever imports it, and no end user of theirs.
pub(in crate::import) fn translate(fields: &mut Fields, is_personal: bool) {
    for (theirs, ours) in
        [("memory", "content"), ("categories", "tags"), ("expiration_date", "expires_at")]
    {
        fields.rename(theirs, ours);
    }
    if is_personal {
        fields.rename("user_id", OWN_USER);
        fields.rename("source", "mem0_source");
        fields.set("source", Json::string(SOURCE));
    }
}
