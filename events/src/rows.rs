//! A range of a view: its stored rows, merged with its tail's.

use std::cmp::Ordering;
use std::iter::Fuse;
use std::sync::Arc;

use imbl::ordmap::RangedIter;
use imbl::shared_ptr::DefaultSharedPtr;
use redb::AccessGuard;
use serde::Deserialize;

use crate::table::Bytes;
use crate::tail::Change;
use crate::{EventId, Key, Result, StoreError};

type Changes<'a> = RangedIter<'a, Arc<[u8]>, Change, DefaultSharedPtr>;

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

/// An iterator that can be peeked at from either end.
struct Ends<I: Iterator> {
    rest: Fuse<I>,
    peeked: [Option<I::Item>; 2],
}

impl<I: DoubleEndedIterator> Ends<I> {
    fn new(all: I) -> Self {
        Self { rest: all.fuse(), peeked: [None, None] }
    }

    fn take(&mut self, end: End) -> Option<I::Item> {
        self.peeked[end as usize]
            .take()
            .or_else(|| if end == End::Front { self.rest.next() } else { self.rest.next_back() })
            .or_else(|| self.peeked[1 - end as usize].take())
    }

    fn peek(&mut self, end: End) -> Option<&I::Item> {
        let item = self.take(end)?;
        Some(self.peeked[end as usize].insert(item))
    }
}

/// A range of rows, read as they are asked for, from either end.
pub struct Rows<'a> {
    stored: Ends<redb::Range<'a, Bytes, Bytes>>,
    changes: Ends<Changes<'a>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(stored: redb::Range<'a, Bytes, Bytes>, changes: Changes<'a>) -> Self {
        Self { stored: Ends::new(stored), changes: Ends::new(changes) }
    }

    /// Whether the next stored row comes before the next change, or after it.
    fn order(&mut self, end: End) -> Ordering {
        let Some((changed, _)) = self.changes.peek(end) else { return Ordering::Less };
        match self.stored.peek(end) {
            None => Ordering::Greater,
            Some(Err(_)) => Ordering::Less,
            Some(Ok((key, _))) if end == End::Front => key.value().cmp(changed),
            Some(Ok((key, _))) => key.value().cmp(changed).reverse(),
        }
    }

    fn take(&mut self, end: End) -> Option<Result<Row<'a>>> {
        let row = loop {
            match self.order(end) {
                Ordering::Less => break self.stored.take(end)?.map(Source::Stored),
                Ordering::Equal => drop(self.stored.take(end)),
                Ordering::Greater => {}
            }
            if let (key, Some(value)) = self.changes.take(end)? {
                break Ok(Source::Tail(key, value));
            }
        };
        Some(crate::cancel::check().and_then(|()| Ok(Row(row?))))
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Result<Row<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.take(End::Front)
    }
}

impl DoubleEndedIterator for Rows<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.take(End::Back)
    }
}

enum Source<'a> {
    Stored((AccessGuard<'a, Bytes>, AccessGuard<'a, Bytes>)),
    Tail(&'a [u8], &'a [u8]),
}

/// One row of a view.
pub struct Row<'a>(Source<'a>);

impl Row<'_> {
    pub fn value<'r, V: Deserialize<'r>>(&'r self) -> Result<V> {
        Ok(rmp_serde::from_slice(self.bytes().1)?)
    }

    /// The bytes that the key has after `prefix`.
    pub fn key_after(&self, prefix: &Key) -> &[u8] {
        self.bytes().0.strip_prefix(prefix.as_slice()).unwrap_or_default()
    }

    /// The value that the key has after `prefix`.
    pub fn rest_of_key<'r, V: Deserialize<'r>>(&'r self, prefix: &Key) -> Result<V> {
        Ok(rmp_serde::from_slice(self.key_after(prefix))?)
    }

    /// The `N` texts that the key has from byte `at` on.
    pub fn texts<const N: usize>(&self, at: usize) -> Result<[&str; N]> {
        let mut fields = self.bytes().0.get(at..).unwrap_or_default().split(|&byte| byte == 0xff);
        let mut texts = [""; N];
        for text in &mut texts {
            *text = (fields.next().and_then(|field| str::from_utf8(field).ok()))
                .ok_or_else(|| StoreError::Damaged("a view's key lacks a text".into()))?;
        }
        Ok(texts)
    }

    /// The event id that ends the key.
    pub fn last_event(&self) -> Result<EventId> {
        Ok(EventId::from_bits(u64::from_be_bytes(self.last_bytes()?)))
    }

    /// The bytes that end the key.
    pub fn last_bytes<const N: usize>(&self) -> Result<[u8; N]> {
        let bytes = self.bytes().0.last_chunk().copied();
        bytes.ok_or_else(|| StoreError::Damaged("a view's key is too short".into()))
    }

    pub(crate) fn bytes(&self) -> (&[u8], &[u8]) {
        match &self.0 {
            Source::Stored((key, value)) => (key.value(), value.value()),
            Source::Tail(key, value) => (key, value),
        }
    }
}
