//! The fields of one imported object, however their names and values are spelled.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use crate::{Error, Json, Period, Result};

/// A typo in one of these would serve a memory to the wrong audience, or for too long.
const GUARDED: &[&str] = &[
    "project_id",
    "repo_id",
    "task_id",
    "agent_id",
    "user_id",
    "expires_at",
    "confidence",
    "is_active",
    "project",
    "expires",
    "scope",
];
/// Common words that are one letter from a guarded field.
const INNOCENT: &[&str] = &["score", "slope", "projects", "expired"];

/// An object's fields. They are found whatever their case or separators: `createdAt` is `created_at`.
pub(super) struct Fields(BTreeMap<String, (String, Json)>);

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase)
}

fn normal(name: &str) -> String {
    letters(name).collect()
}

/// Equal for all the spellings of one field.
pub(super) fn canonical(name: &str) -> String {
    let key = normal(name);
    match key.as_str() {
        "active" => normal("is_active"),
        "expiry" => normal("expires_at"),
        "agenttype" => normal("agent_id"),
        _ => key,
    }
}

pub(super) fn same_field(name: &str, other: &str) -> Error {
    let message = match name == other {
        true => format!("`{name}` is given twice"),
        false => format!("`{name}` and `{other}` are the same field"),
    };
    Error::invalid(message).with_hint("keep one of them")
}

/// Refuses the name of an unknown field of a memory that is one typo away from a guarded one.
pub(super) fn check_spelling(name: &str) -> Result<()> {
    check_against(GUARDED, name)
}

/// Whether a field says who is served or until when, or is one typo away from one that does.
pub(super) fn limits_audience(name: &str) -> bool {
    let key = canonical(name);
    let is_guarded = GUARDED.iter().any(|it| normal(it) == key) || check_spelling(name).is_err();
    is_guarded && key != "project" && strsim::osa_distance(&key, "confidence") > 1
}

fn check_against(guarded: &[&str], name: &str) -> Result<()> {
    let key = canonical(name);
    let is_near = |field: &&&str| {
        strsim::osa_distance(&key, &normal(field)) == 1 && !INNOCENT.contains(&key.as_str())
    };
    guarded.iter().find(is_near).map_or(Ok(()), |meant| {
        Err(Error::invalid(format!("unknown field `{name}`"))
            .with_hint(format!("did you mean `{meant}`?")))
    })
}

/// The end user that an object names. An empty id must not pass for none, which would share it.
pub(super) fn user_of(object: &Json) -> Result<Option<String>> {
    let mut named = object.fields()?;
    named.retain(|(name, _)| normal(name) == normal("user_id"));
    Fields::of(&Json::object(named.iter().map(|(name, value)| (&**name, value.clone()))))?.user()
}

/// For what cannot go to a user that its file names.
pub(super) fn check_user(object: &Json, own: Option<&str>) -> Result<()> {
    match user_of(object)? {
        Some(user) if Some(&*user) != own => {
            Err(Error::invalid("`user_id` names a user, and this import is not for that user")
                .with_hint("name the user with the request, or take the field out to share it"))
        }
        _ => Ok(()),
    }
}

impl Fields {
    pub(super) fn user(&mut self) -> Result<Option<String>> {
        if self.peek("user_id") == Some(r#""""#) {
            return Err(
                Error::invalid("`user_id` is empty").with_hint("give an id, or null for none")
            );
        }
        self.text("user_id")
    }

    pub(super) fn of(object: &Json) -> Result<Self> {
        let mut fields = BTreeMap::new();
        for (name, value) in object.fields()? {
            if let Some((other, _)) = fields.insert(canonical(&name), (name.clone(), value)) {
                return Err(same_field(&name, &other));
            }
        }
        Ok(Self(fields))
    }

    /// Unless the new name has a value too.
    pub(super) fn rename(&mut self, name: &str, new: &str) {
        if !self.has(new)
            && let Some(value) = self.raw(name)
        {
            self.set(new, value);
        }
    }

    pub(super) fn set(&mut self, name: &str, value: Json) {
        self.0.insert(normal(name), (name.into(), value));
    }

    pub(super) fn peek(&self, name: &str) -> Option<&str> {
        self.0.get(&normal(name)).map(|(_, value)| value.as_str())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.peek(name).is_some_and(|value| value != "null")
    }

    pub(super) fn raw(&mut self, name: &str) -> Option<Json> {
        self.0
            .remove(&normal(name))
            .map(|(_, value)| value)
            .filter(|value| value.as_str() != "null")
    }

    pub(super) fn typed<T: DeserializeOwned>(
        &mut self,
        name: &str,
        what: &str,
    ) -> Result<Option<T>> {
        let wrong = |_| Error::invalid(format!("`{name}` must be {what}"));
        self.raw(name).map(|value| value.decode().map_err(wrong)).transpose()
    }

    /// A value of another type stays unread.
    pub(super) fn take_if_it_is<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        let value = self.0.get(&normal(name))?.1.decode().ok()?;
        self.raw(name).and(Some(value))
    }

    /// An empty text counts as absent, as an empty cell of a table would.
    pub(super) fn text(&mut self, name: &str) -> Result<Option<String>> {
        let text = self.raw(name).map(|value| {
            scalar(&value).ok_or_else(|| Error::invalid(format!("`{name}` must be a text")))
        });
        Ok(text.transpose()?.filter(|text| !text.is_empty()))
    }

    pub(super) fn required(&mut self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| {
            Error::invalid(format!("`{name}` is required"))
                .with_hint(format!("add a field `{name}` that is not empty"))
        })
    }

    /// A field that is also known by a shorter name.
    pub(super) fn either(&mut self, name: &str, short: &str) -> Result<Option<String>> {
        match (self.text(name)?, self.text(short)?) {
            (Some(one), Some(other)) if one != other => {
                Err(Error::invalid(format!("`{name}` and `{short}` disagree"))
                    .with_hint("keep one of them"))
            }
            (one, other) => Ok(one.or(other)),
        }
    }

    /// An array, or a comma list.
    pub(super) fn list(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(value) = self.raw(name) else {
            return Ok(Vec::new());
        };
        let items: Option<Vec<_>> = match value.decode::<Vec<Json>>() {
            Ok(items) => items.iter().map(scalar).collect(),
            Err(_) => {
                scalar(&value).map(|list| list.split(',').map(|item| item.trim().into()).collect())
            }
        };
        let items =
            items.ok_or_else(|| Error::invalid(format!("`{name}` must be a list of texts")))?;
        Ok(items.into_iter().filter(|item| !item.trim().is_empty()).collect())
    }

    pub(super) fn word<T: std::str::FromStr<Err = String>>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>> {
        self.text(name)?.map(|word| word.parse().map_err(Error::invalid)).transpose()
    }

    pub(super) fn period(&mut self, name: &str, short: &str) -> Result<Option<Period>> {
        self.either(name, short)?
            .map(|text| text.parse().map_err(|error: Error| error.at(format!("`{name}`"))))
            .transpose()
    }

    pub(super) fn number(&mut self, name: &str) -> Result<Option<f64>> {
        let wrong =
            |text| Error::invalid(format!("`{name}` must be a number such as 0.8, not {text}"));
        self.text(name)?.map(|text| text.trim().parse().map_err(|_| wrong(text))).transpose()
    }

    /// Spreadsheets and data frames write 1200 as `1200.0`.
    pub(super) fn count(&mut self, name: &str) -> Result<Option<u64>> {
        let read = |text: String| {
            let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
            let count = whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'));
            count.ok_or_else(|| {
                Error::invalid(format!("`{name}` must be a whole number, not {text}"))
            })
        };
        self.text(name)?.map(read).transpose()
    }

    pub(super) fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        let read = |text: String| match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "1" => Ok(true),
            "false" | "no" | "0" => Ok(false),
            _ => Err(Error::invalid(format!("`{name}` must be true or false, not {text}"))),
        };
        self.text(name)?.map(read).transpose()
    }

    /// The fields that nothing has asked for, as they were spelled.
    pub(super) fn unread(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter(|(_, value)| value.as_str() != "null").map(|(name, _)| name.as_str())
    }

    /// Drops the fields that nothing has asked for, unless one is a typo away from a guarded one.
    pub(super) fn ignore_rest(self, guarded: &[&str]) -> Result<()> {
        self.unread().try_for_each(|name| check_against(guarded, name))
    }

    /// Keeps the fields that nothing has asked for.
    pub(super) fn into_metadata(self, metadata: &mut BTreeMap<String, Json>) -> Result<()> {
        for (name, value) in self.0.into_values() {
            check_spelling(&name)?;
            if metadata.get(&name).is_some_and(|other| *other != value) {
                return Err(Error::invalid(format!(
                    "`{name}` is both a field and a key of `metadata`"
                ))
                .with_hint("keep one of them, or rename one"));
            }
            metadata.insert(name, value);
        }
        Ok(())
    }
}

/// A string's text, or a number or a boolean as it was written.
fn scalar(value: &Json) -> Option<String> {
    match value.as_str().as_bytes().first()? {
        b'"' => value.decode().ok(),
        b'[' | b'{' | b'n' => None,
        _ => Some(value.as_str().into()),
    }
}
