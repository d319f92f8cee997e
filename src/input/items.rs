//! Splitting a stream of JSON into its objects, in bounded memory and with their line numbers.
//!
//! The objects may stand one after another, in arrays, or in the list of an *envelope* such as
//! `{"messages": [...]}`. This only finds where each one ends: serde_json judges the rest.

use std::io::BufRead;

use annal_actors::limits::too_large;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Input, place, unreadable, utf8};
use crate::{Error, ErrorCode, Json, Result};

/// What a kind of file holds.
pub(crate) struct Shape {
    /// What one object is called.
    pub item: &'static str,
    /// The fields under which an envelope may list the objects.
    pub lists: &'static [&'static str],
    /// The limit on what an object stands for.
    pub limit: usize,
    /// The most bytes of JSON that can still be within `limit` once escapes and spaces are gone.
    pub raw_limit: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Item {
    /// Its file, if the input is a folder.
    pub file: Option<String>,
    pub line: u64,
    /// Which envelope it is in, counted from 0.
    pub envelope: Option<usize>,
    pub json: Json,
}

impl Item {
    /// How errors name it, given the name of the whole input.
    pub(crate) fn place(&self, input: &str) -> String {
        self.file.clone().unwrap_or_else(|| place(input, self.line))
    }
}

pub(crate) enum Piece<'a> {
    Item(&'a Item),
    /// An envelope with its list emptied. It comes after its items.
    Envelope(&'a Item),
}

pub(crate) fn split(
    input: Input,
    shape: &Shape,
    emit: &mut dyn FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    let name = input.name().to_owned();
    let mut splitter = Splitter { text: input.open()?, name, shape, emit, line: 1, envelopes: 0 };
    splitter.sequence(None, None)
}

struct Splitter<'a, R> {
    text: R,
    name: String,
    shape: &'a Shape,
    emit: &'a mut dyn FnMut(Piece<'_>) -> Result<()>,
    line: u64,
    envelopes: usize,
}

impl<R: BufRead> Splitter<'_, R> {
    fn next(&mut self) -> Result<Option<u8>> {
        let buffer = self.text.fill_buf().map_err(|error| unreadable(&self.name, &error))?;
        let byte = buffer.first().copied();
        if let Some(byte) = byte {
            self.text.consume(1);
            self.line += u64::from(byte == b'\n');
        }
        Ok(byte)
    }

    fn invalid(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Error::invalid(message).at(place(&self.name, line))
    }

    /// Reads objects to the end of the input, or of the array that was opened on a line.
    fn sequence(&mut self, opened: Option<u64>, envelope: Option<usize>) -> Result<()> {
        loop {
            match (self.next()?, opened) {
                (None, None) | (Some(b']'), Some(_)) => return Ok(()),
                (None, Some(line)) => {
                    return Err(self.invalid(line, "the array that starts here is never closed"));
                }
                (Some(b'{'), _) => self.object(envelope)?,
                (Some(b'['), None) => self.sequence(Some(self.line), None)?,
                // Files that were joined have byte order marks in the middle, and DOS ends with ^Z.
                (Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1a | 0xef | 0xbb | 0xbf), _) => {}
                (Some(other), _) => {
                    let (item, found) = (self.shape.item, other.escape_ascii());
                    return Err(self.invalid(
                        self.line,
                        format!("expected {item} as a JSON object, but found `{found}`"),
                    ));
                }
            }
        }
    }

    /// Reads the rest of an object whose `{` has been read.
    fn object(&mut self, envelope: Option<usize>) -> Result<()> {
        let line = self.line;
        let mut bytes = vec![b'{'];
        let (mut depth, mut in_string, mut escaped, mut is_envelope) = (1, false, false, false);
        while depth > 0 {
            let Some(byte) = self.next()? else {
                return Err(self.syntax_error(&bytes, line).unwrap_or_else(|| {
                    self.invalid(line, "the object that starts here is never closed")
                }));
            };
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'[' if depth == 1 && envelope.is_none() && self.names_a_list(&bytes) => {
                    let opened = self.line;
                    self.sequence(Some(opened), Some(self.envelopes))?;
                    is_envelope = true;
                    bytes.extend(b"[]");
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            bytes.push(byte);
            if bytes.len() > self.shape.raw_limit || depth > Json::MAX_DEPTH {
                // One missing brace makes all that follows look like one huge object.
                return Err(self
                    .syntax_error(&bytes, line)
                    .unwrap_or_else(|| self.over_limit(depth).at(place(&self.name, line))));
            }
        }
        let text = utf8(bytes, &self.name, line)?;
        let json = text.parse().map_err(|error| {
            self.syntax_error(text.as_bytes(), line).unwrap_or_else(|| self.invalid(line, error))
        })?;
        let item = Item { file: None, line, envelope, json };
        self.envelopes += usize::from(is_envelope);
        (self.emit)(if is_envelope { Piece::Envelope(&item) } else { Piece::Item(&item) })
    }

    fn over_limit(&self, depth: usize) -> Error {
        if depth > Json::MAX_DEPTH {
            Error::new(
                ErrorCode::LimitExceeded,
                format!("nesting is over the limit of {} levels", Json::MAX_DEPTH),
            )
        } else {
            too_large(self.shape.item, self.shape.limit)
        }
    }

    /// Whether `bytes` end with one of the list fields and its colon.
    fn names_a_list(&self, bytes: &[u8]) -> bool {
        let name = bytes
            .trim_ascii_end()
            .strip_suffix(b":")
            .and_then(|key| key.trim_ascii_end().strip_suffix(b"\""));
        let is_list = |list: &&str| {
            name.and_then(|name| name.strip_suffix(list.as_bytes()))
                .is_some_and(|before| before.ends_with(b"\""))
        };
        self.shape.lists.iter().any(is_list)
    }

    /// What is wrong with the object that starts on `line`, other than that it ends too soon.
    fn syntax_error(&self, bytes: &[u8], line: u64) -> Option<Error> {
        let error =
            serde_json::from_slice::<IgnoredAny>(bytes).err().filter(|error| !error.is_eof())?;
        let text = error.to_string();
        let cause = text.split(" at line ").next().unwrap_or_default();
        let later = match error.line() as u64 {
            0 | 1 => String::new(),
            within => format!(" on line {}", line + within - 1),
        };
        Some(self.invalid(line, format!("invalid JSON: {cause}{later}")))
    }
}
