//! Splitting a stream of JSON into its objects, in bounded memory and with their line numbers.
//!
//! The objects may stand one after another, in arrays, or in the list of an *envelope* such as
//! `{"messages": [...]}`. This only finds where each one ends: serde_json judges the rest.

use std::collections::VecDeque;
use std::io::BufRead;

use annal_actors::limits::too_large;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Input, mistakes, place, surrogates, too_deep, unreadable, utf8};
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

/// Is told of each object that cannot be read, and fails unless the rest is to be read all the same.
pub(crate) trait Recovery {
    fn note(&self, error: Error) -> Result<()>;

    /// The same, for a last line that stops within its object.
    fn note_unfinished(&self, error: Error) -> Result<()> {
        self.note(error)
    }
}

/// Stops at the first fault.
pub(crate) fn split(
    input: Input,
    shape: &Shape,
    emit: &mut dyn FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    struct Never;

    impl Recovery for Never {
        fn note(&self, error: Error) -> Result<()> {
            Err(error)
        }
    }

    split_recovering(input, shape, &Never, emit)
}

pub(crate) fn split_recovering(
    input: Input,
    shape: &Shape,
    recovery: &dyn Recovery,
    emit: &mut dyn FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    let (name, text, again) = (input.name().to_owned(), input.open()?, VecDeque::new());
    Splitter { text, again, name, shape, recovery, emit, line: 1, envelopes: 0 }
        .sequence(None, None)
}

struct Splitter<'a, R> {
    text: R,
    /// What a broken object has swallowed, to be read before the rest of `text`.
    again: VecDeque<u8>,
    name: String,
    shape: &'a Shape,
    recovery: &'a dyn Recovery,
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
        let mut byte = self.again.pop_front();
        if byte.is_none() {
            let buffer = self.text.fill_buf().map_err(|error| unreadable(&self.name, &error))?;
            byte = buffer.first().copied();
            self.text.consume(usize::from(byte.is_some()));
        }
        self.line += u64::from(byte == Some(b'\n'));
        Ok(byte)
    }

    fn unread(&mut self, bytes: &[u8]) {
        self.line -= super::count_lines(bytes);
        bytes.iter().rev().for_each(|&byte| self.again.push_front(byte));
    }

    /// Goes on at the next line that starts an object, which may be among the `bytes` that were
    /// read of a broken one. Within an array, nothing shows where that is.
    fn recover(&mut self, error: Error, bytes: &[u8], is_in_array: bool) -> Result<()> {
        if is_in_array {
            return Err(error);
        }
        self.recovery.note(error)?;
        self.unread(&bytes[1..]);
        let mut previous = bytes[0];
        while let Some(byte) = self.next()? {
            // The other lines of an object that has several are indented, or close it.
            if previous == b'\n' && !b" \t\r\n\"]}".contains(&byte) {
                self.unread(&[byte]);
                break;
            }
            previous = byte;
        }
        Ok(())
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
                (Some(b'{'), _) => self.object(envelope, opened.is_some())?,
                (Some(b'['), None) => self.sequence(Some(self.line), None)?,
                // Files that were joined have byte order marks in the middle, and DOS ends with ^Z.
                (Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | 0x1a | 0xef | 0xbb | 0xbf), _) => {}
                (Some(other), _) => self.not_an_object(other, opened.is_some())?,
            }
        }
    }

    fn not_an_object(&mut self, first: u8, is_in_array: bool) -> Result<()> {
        let (line, mut rest) = (self.line, vec![first]);
        // If no more can be read, the first byte has to do.
        rest.extend(std::iter::from_fn(|| self.next().ok()?).take(20));
        let text = String::from_utf8_lossy(&rest);
        let found = text.split(char::is_control).next().filter(|found| !found.is_empty());
        let found = found.map_or_else(|| first.escape_ascii().to_string(), Into::into);
        let message = format!("expected {} as a JSON object, but found `{found}`", self.shape.item);
        let error =
            self.invalid(line, message).with_hint("give JSON objects, one a line or in an array");
        self.recover(mistakes::in_json(error, &[], &rest), &rest, is_in_array)
    }

    /// Reads the rest of an object whose `{` has been read.
    fn object(&mut self, envelope: Option<usize>, is_in_array: bool) -> Result<()> {
        let line = self.line;
        let mut object = Object { line, bytes: vec![b'{'], lists: Vec::new() };
        if let Some(error) = self.find_end(&mut object, envelope, is_in_array)? {
            return self.recover(error, &object.bytes, is_in_array || !object.lists.is_empty());
        }
        if object.bytes.is_empty() {
            return Ok(());
        }
        surrogates::replace_halves(&mut object.bytes);
        let is_envelope = !object.lists.is_empty();
        let json = utf8(object.bytes, &self.name, line).and_then(|text| {
            text.parse().map_err(|error| {
                self.syntax_error(&Object { line, bytes: text.into_bytes(), lists: object.lists })
                    .unwrap_or_else(|| self.invalid(line, error))
            })
        });
        let json = match json {
            Ok(json) => json,
            Err(error) if is_envelope => return Err(error),
            Err(error) => return self.recovery.note(error),
        };
        let item = Item { file: None, line, envelope, json };
        self.envelopes += usize::from(is_envelope);
        (self.emit)(if is_envelope { Piece::Envelope(&item) } else { Piece::Item(&item) })
    }

    /// Reads up to the brace that closes an object, or gives what keeps that from being found. One
    /// whose fault has been noted is left without bytes.
    fn find_end(
        &mut self,
        object: &mut Object,
        envelope: Option<usize>,
        is_in_array: bool,
    ) -> Result<Option<Error>> {
        let (line, mut suspicions) = (object.line, 0);
        let (mut depth, mut commas, mut in_string, mut escaped) = (1, 0, false, false);
        while depth > 0 {
            let Some(byte) = self.next()? else {
                let open = || self.invalid(line, "the object that starts here is never closed");
                let (error, is_line) =
                    (self.syntax_error(object), self.line == line && !is_in_array);
                if error.is_none() && is_line && object.lists.is_empty() {
                    object.bytes.clear();
                    return self.recovery.note_unfinished(open()).map(|()| None);
                }
                return Ok(Some(error.unwrap_or_else(open)));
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
            if object.bytes.is_empty() {
                continue;
            }
            // A line that was cut off shows once the next one starts.
            let is_suspect = byte == b'{' && object.bytes.last() == Some(&b'\n') && suspicions < 3;
            object.bytes.push(byte);
            suspicions += u8::from(is_suspect);
            if is_suspect && let Some(error) = self.syntax_error(object) {
                return Ok(Some(error));
            }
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
                let (error, over) = (self.syntax_error(object), over.at(place(&self.name, line)));
                if error.is_some() || !is_in_array || !object.lists.is_empty() {
                    return Ok(Some(error.unwrap_or(over)));
                }
                self.recovery.note(over)?;
                object.bytes = Vec::new();
            }
        }
        Ok(None)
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
