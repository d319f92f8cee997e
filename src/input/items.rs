//! Splitting a stream of JSON into its objects, in bounded memory and with their line numbers.
//!
//! The objects may stand one after another, in arrays, or in the list of an *envelope* such as
//! `{"messages": [...]}`. This only finds where each one ends: serde_json judges the rest.

use std::io::{BufRead, Read};

use annal_actors::limits::too_large;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Input, mistakes, place, too_deep, unreadable, utf8};
use crate::{Error, Json, Result};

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

/// The text of an object, without the items of its lists if it is an envelope.
struct Object {
    line: u64,
    bytes: Vec<u8>,
    /// Where in `bytes` each list was, and how many line breaks went with it.
    lists: Vec<(usize, u64)>,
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
                (Some(other), _) => return Err(self.not_an_object(other)),
            }
        }
    }

    fn not_an_object(&mut self, first: u8) -> Error {
        let mut rest = vec![first];
        // If no more can be read, the first byte has to do.
        self.text.by_ref().take(20).read_until(b'\n', &mut rest).ok();
        let text = String::from_utf8_lossy(&rest);
        let found = text.split(char::is_control).next().filter(|found| !found.is_empty());
        let found = found.map_or_else(|| first.escape_ascii().to_string(), Into::into);
        let message = format!("expected {} as a JSON object, but found `{found}`", self.shape.item);
        let error = self.invalid(self.line, message);
        mistakes::in_json(
            error.with_hint("give JSON objects, one a line or in an array"),
            &[],
            &rest,
        )
    }

    /// Reads the rest of an object whose `{` has been read.
    fn object(&mut self, envelope: Option<usize>) -> Result<()> {
        let line = self.line;
        let mut object = Object { line, bytes: vec![b'{'], lists: Vec::new() };
        let (mut depth, mut commas, mut in_string, mut escaped) = (1, 0, false, false);
        while depth > 0 {
            let Some(byte) = self.next()? else {
                return Err(self.syntax_error(&object).unwrap_or_else(|| {
                    self.invalid(line, "the object that starts here is never closed")
                }));
            };
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'[' if depth == 1 && envelope.is_none() && self.names_a_list(&object.bytes) => {
                    let opened = self.line;
                    self.sequence(Some(opened), Some(self.envelopes))?;
                    object.bytes.extend(b"[]");
                    object.lists.push((object.bytes.len(), self.line - opened));
                    continue;
                }
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b',' => commas += 1,
                _ => {}
            }
            object.bytes.push(byte);
            // A value and its comma take two bytes of the limit at least, and far more once parsed.
            let is_large =
                object.bytes.len() > self.shape.raw_limit || commas > self.shape.limit / 2;
            if is_large || depth > Json::MAX_DEPTH {
                let over = if is_large {
                    too_large(self.shape.item, self.shape.limit)
                } else {
                    too_deep()
                };
                // One missing brace makes all that follows look like one huge object.
                return Err(self.syntax_error(&object).unwrap_or(over.at(place(&self.name, line))));
            }
        }
        let text = utf8(object.bytes, &self.name, line)?;
        let is_envelope = !object.lists.is_empty();
        let json = text.parse().map_err(|error| {
            self.syntax_error(&Object { line, bytes: text.into_bytes(), lists: object.lists })
                .unwrap_or_else(|| self.invalid(line, error))
        })?;
        let item = Item { file: None, line, envelope, json };
        self.envelopes += usize::from(is_envelope);
        (self.emit)(if is_envelope { Piece::Envelope(&item) } else { Piece::Item(&item) })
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

    /// What is wrong with an object, other than that it ends too soon.
    fn syntax_error(&self, Object { line, bytes, lists }: &Object) -> Option<Error> {
        let error =
            serde_json::from_slice::<IgnoredAny>(bytes).err().filter(|error| !error.is_eof())?;
        let text = error.to_string();
        let cause = text.split(" at line ").next().unwrap_or_default();
        let breaks = error.line().saturating_sub(1);
        let above = bytes.split_inclusive(|&byte| byte == b'\n').take(breaks).map(<[u8]>::len);
        let at = (above.sum::<usize>() + error.column()).saturating_sub(1).min(bytes.len());
        let in_lists = lists.iter().filter(|(end, _)| *end <= at).map(|(_, breaks)| breaks);
        let later = match breaks as u64 + in_lists.sum::<u64>() {
            0 => String::new(),
            breaks => format!(" on line {}", line + breaks),
        };
        let error = self.invalid(*line, format!("invalid JSON: {cause}{later}"));
        Some(mistakes::in_json(error, &bytes[..at], &bytes[at..]))
    }
}
