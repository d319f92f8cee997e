//! mem0's JSON: `{"results": [{"memory": …}]}`, or those items by themselves.

use crate::Result;
use crate::import::fields::Fields;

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

    /// mem0 wants a user even where one person has it to themselves.
    pub(in crate::import) fn only(&self) -> Option<&str> {
        if let [user] = &self.0[..] { user.as_deref() } else { None }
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
        fields.rename("user_id", "mem0_user_id");
    }
}
