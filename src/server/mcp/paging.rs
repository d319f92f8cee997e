//! Keeping every reply under a limit, and leading on to the rest.
//!
//! A tool gives a page, and the id of the next. A page that is too long is cut into parts here.
//! A cursor holds both the page's id and a path into it, so nothing is kept between calls.

use std::fmt;
use std::str::FromStr;

use annal::{Error, Json, O200kBase, Result, Tokenizer};
use rmcp::model::JsonObject;
use serde::Serialize;
use serde_json::Value;

/// The promise is 8,000. The rest allows for the cursor's path, and for counting piece by piece.
const MAX_TOKENS: usize = 7500;
/// Clients cut a longer reply, most of them at this many characters or more.
pub const MAX_CHARS: usize = 40_000;
/// Past these, a value that does not fit is cut as JSON text, so what surrounds a cut stays small.
const MAX_DEPTH: usize = 4;
const MAX_KEY_BYTES: usize = 600;
/// Each part of an object repeats its short plain fields, such as its id, within these sizes.
const LABEL_BYTES: usize = 300;
const ALL_LABELS_BYTES: usize = 1200;

/// One page of a tool's answer.
pub struct Reply {
    pub value: Value,
    /// The id that gives this page again, if not the one that it was asked with.
    pub again: Option<String>,
    /// The id of the next page.
    pub next: Option<String>,
}

impl Reply {
    pub fn of(value: impl Serialize) -> Result<Self> {
        Ok(Self { value: to_value(&value)?, again: None, next: None })
    }

    pub fn followed_by(self, next: Option<String>) -> Self {
        Self { next, ..self }
    }
}

/// Unlike `json!`, it does not panic on stored JSON that has a number out of range.
pub fn to_value(value: &impl Serialize) -> Result<Value> {
    Json::encode(value)?.decode().map_err(|error| {
        Error::invalid(format!("what is stored cannot be sent over MCP: {error}"))
            .with_hint("the user can read it on the command line")
    })
}

/// A page of a list that the library gives only from its start.
#[derive(Clone, Copy)]
pub struct PageRange {
    pub skip: usize,
    pub size: usize,
}

impl PageRange {
    pub fn new(page_id: Option<&str>, size: usize) -> Result<Self> {
        let skip = page_id.map_or(Ok(0), str::parse::<u32>).map_err(|_| bad_cursor())?;
        Ok(Self { skip: skip as usize, size: page_size(size) })
    }

    pub fn end(self) -> usize {
        self.skip + self.size
    }

    pub fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.skip.min(items.len())..self.end().min(items.len())]
    }

    pub fn next(self, total: usize) -> Option<String> {
        (self.size > 0 && total > self.end()).then(|| self.end().to_string())
    }
}

/// No reply holds more items than this, so reading more would only be done again for each part.
pub fn page_size(asked: usize) -> usize {
    asked.min(200)
}

#[derive(Default)]
pub struct Cursor {
    pub page_id: Option<String>,
    /// Indexes of fields and items, and last maybe of a byte of a text.
    path: Vec<usize>,
}

fn bad_cursor() -> Error {
    Error::invalid("the cursor is not valid for this call").with_hint(
        "repeat the earlier call with its next_cursor as `cursor`, or start again without one",
    )
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.strip_prefix('p').and_then(|rest| rest.split_once('-'));
        let (path, page_id) = parts.filter(|_| text.len() <= 16 << 10).ok_or_else(bad_cursor)?;
        let path = path.split_terminator('.').map(|index| index.parse().map_err(|_| bad_cursor()));
        let page_id = (!page_id.is_empty()).then(|| page_id.into());
        Ok(Self { page_id, path: path.collect::<Result<_>>()? })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: Vec<_> = self.path.iter().map(usize::to_string).collect();
        write!(f, "p{}-{}", path.join("."), self.page_id.as_deref().unwrap_or_default())
    }
}

/// The part of a page that a cursor names, with `next_cursor` if anything follows.
pub fn part(reply: Reply, cursor: Cursor, max_chars: usize) -> Result<Value> {
    let Reply { value, again, next } = reply;
    let page_id = again.or(cursor.page_id);
    let longest = [&page_id, &next].into_iter().flatten().map(String::len).max().unwrap_or(0);
    let mut room = MAX_TOKENS - longest.min(MAX_TOKENS / 2);
    loop {
        // A token is at least a byte, so most replies need not load the tokenizer.
        let is_short = cursor.path.is_empty() && value.to_string().len() <= room;
        let (mut part, rest) =
            if is_short { (value.clone(), None) } else { take(&value, &cursor.path, room, 0)? };
        let next = match rest {
            Some(path) => Some(Cursor { page_id: page_id.clone(), path }),
            None => next.clone().map(|id| Cursor { page_id: Some(id), path: Vec::new() }),
        };
        if let Some((fields, next)) = part.as_object_mut().zip(next) {
            fields.insert("next_cursor".into(), next.to_string().into());
        }
        // A cursor holds a place and no size, so each part may have a room of its own.
        let chars = part.to_string().len();
        if chars <= max_chars || room == 0 {
            return Ok(part);
        }
        room = room * max_chars / chars * 19 / 20;
    }
}

/// The tokens of some JSON and a comma, if they are within `room`.
pub fn cost(json: &str, room: usize) -> Option<usize> {
    // Few tokens are this long, so a huge text is not counted.
    let tokens = (json.len() <= room * 16).then(|| O200kBase.count(json) as usize + 1);
    tokens.filter(|tokens| *tokens <= room)
}

/// What was taken of a value, and the path of the rest.
type Taken = (Value, Option<Vec<usize>>);

fn take(value: &Value, from: &[usize], room: usize, depth: usize) -> Result<Taken> {
    if from.is_empty() && cost(&value.to_string(), room).is_some() {
        return Ok((value.clone(), None));
    }
    let is_short = |key: &String| Json::string(key).as_str().len() <= MAX_KEY_BYTES;
    match value {
        Value::String(text) => take_text(text, from, room),
        Value::Array(items) if depth < MAX_DEPTH => {
            let items = items.iter().map(|item| ("", item)).enumerate();
            let (items, rest) = take_members(items, from, room, depth)?;
            Ok((items.into_iter().map(|(_, item)| item).collect(), rest))
        }
        Value::Object(fields) if depth < MAX_DEPTH && fields.keys().all(is_short) => {
            let labels = labels(fields);
            let room = cost(&Value::from(labels.clone()).to_string(), room).map(|it| room - it);
            let others = fields.iter().map(|(key, field)| (key.as_str(), field)).enumerate();
            let others = others.filter(|(_, (key, _))| !labels.contains_key(*key));
            let (others, rest) = take_members(others, from, room.unwrap_or(0), depth)?;
            Ok((labels.into_iter().chain(others).collect(), rest))
        }
        _ => take_text(&value.to_string(), from, room),
    }
}

fn labels(fields: &JsonObject) -> JsonObject {
    let mut used = 0;
    let is_label = |(key, field): &(&String, &Value)| {
        let bytes = match field {
            Value::Array(_) | Value::Object(_) => return false,
            Value::String(text) if text.len() > LABEL_BYTES => return false,
            plain => key.len() + plain.to_string().len() + 4,
        };
        let fits = used + bytes <= ALL_LABELS_BYTES;
        used += if fits { bytes } else { 0 };
        fits
    };
    fields.iter().filter(is_label).map(|(key, field)| (key.clone(), field.clone())).collect()
}

type Members = (Vec<(String, Value)>, Option<Vec<usize>>);

/// Whole members while they fit. A list's item is cut only if it would not fit a part of its own.
fn take_members<'a>(
    members: impl Iterator<Item = (usize, (&'a str, &'a Value))>,
    from: &[usize],
    mut room: usize,
    depth: usize,
) -> Result<Members> {
    let (first, mut within) = from.split_first().map_or((0, from), |(first, rest)| (*first, rest));
    let mut taken = Vec::new();
    for (index, (key, member)) in members.skip_while(|(index, _)| *index < first) {
        let name = if key.is_empty() { String::new() } else { format!("{}:", Json::string(key)) };
        if within.is_empty()
            && let Some(tokens) = cost(&format!("{name}{member}"), room)
        {
            room -= tokens;
            taken.push((key.into(), member.clone()));
            continue;
        }
        if !taken.is_empty() && (key.is_empty() || room < MAX_TOKENS / 2) {
            return Ok((taken, Some(vec![index])));
        }
        let left = room.saturating_sub(name.len());
        let (piece, rest) = take(member, std::mem::take(&mut within), left, depth + 1)?;
        room = cost(&piece.to_string(), left).map_or(0, |tokens| left - tokens);
        taken.push((key.into(), piece));
        if let Some(rest) = rest {
            return Ok((taken, Some([vec![index], rest].concat())));
        }
    }
    if taken.is_empty() && !from.is_empty() { Err(bad_cursor()) } else { Ok((taken, None)) }
}

/// At least one character, so that a reader always comes to the end.
fn take_text(text: &str, from: &[usize], room: usize) -> Result<Taken> {
    let start = from.first().copied().unwrap_or(0);
    let rest = text.get(start..).filter(|_| from.len() <= 1).ok_or_else(bad_cursor)?;
    let least = rest.ceil_char_boundary(1);
    let mut length = rest.floor_char_boundary(room * 8).max(least);
    while length > least {
        let tokens = O200kBase.count(Json::string(&rest[..length]).as_str()) as usize + 1;
        if tokens <= room {
            break;
        }
        length = rest.floor_char_boundary(length * room / tokens * 49 / 50).max(least);
    }
    Ok((rest[..length].into(), (length < rest.len()).then(|| vec![start + length])))
}
