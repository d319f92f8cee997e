//! Making a store from an exported log.

use std::io::{BufRead, Read};

use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::chain::PAGE;
use crate::draft::Draft;
use crate::folder::LockedFolder;
use crate::line::{Closing, MARK, Opening, RecordLine};
use crate::{Copied, FORMAT_VERSION, Hash, Log, Report, Result, Store, StoreError};

/// How much of a line is read before it is looked at. All but a record's events fit with ease.
const FIRST_BYTES: usize = 1 << 20;

/// Why an import was refused. Lines count from 1.
#[derive(Debug)]
pub enum ImportError {
    /// The store has records already.
    NotEmpty,
    /// The file does not start as an export does.
    NotAnExport {
        line: u64,
    },
    /// A line is not what was exported.
    Altered {
        line: u64,
        reason: String,
    },
    /// The lines are sound, but are not the whole log.
    Incomplete {
        line: u64,
        reason: String,
    },
    Store(StoreError),
}

impl From<StoreError> for ImportError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// The lines that are not blank, one at a time.
struct Lines<'a> {
    input: &'a mut dyn BufRead,
    text: Vec<u8>,
    number: u64,
}

impl Lines<'_> {
    /// Reads no more than `limit` bytes of the next line. Returns false at the end.
    fn advance(&mut self, limit: usize) -> Result<bool> {
        loop {
            self.text.clear();
            if !self.extend(limit)? {
                return Ok(false);
            }
            self.number += 1;
            if !self.text.trim_ascii().is_empty() {
                return Ok(true);
            }
        }
    }

    /// Reads up to `limit` more bytes of this line. Returns false if there are none.
    fn extend(&mut self, limit: usize) -> Result<bool> {
        let read = (&mut self.input).take(limit as u64).read_until(b'\n', &mut self.text);
        Ok(read.map_err(|error| StoreError::Io(format!("the export cannot be read: {error}")))? > 0)
    }

    /// A record may have any size, so a long line is read only while it can still be one.
    fn finish_line(&mut self) -> Result<(), ImportError> {
        let mut asked = FIRST_BYTES;
        while self.text.len() == asked && !self.text.ends_with(b"\n") {
            match self.parse::<RecordLine>() {
                Err(altered @ ImportError::Altered { .. }) => return Err(altered),
                _ if !self.text[..FIRST_BYTES].windows(8).any(|key| key == b"\"events\"") => {
                    return Err(self.altered("the line has no events in its first 1 MiB"));
                }
                _ => self.extend(asked)?,
            };
            asked *= 2;
        }
        Ok(())
    }

    fn altered(&self, reason: impl Into<String>) -> ImportError {
        ImportError::Altered { line: self.number, reason: reason.into() }
    }

    fn incomplete(&self, reason: impl Into<String>) -> ImportError {
        ImportError::Incomplete { line: self.number, reason: reason.into() }
    }

    /// Reports a bad record as a fault of this line.
    fn at_this_line(&self, error: StoreError) -> ImportError {
        match error {
            StoreError::BadRecord { .. } => self.altered(error.to_string()),
            other => other.into(),
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, ImportError> {
        serde_json::from_slice(self.text.trim_ascii_end()).map_err(|error| match error.classify() {
            Category::Eof if !self.text.ends_with(b"\n") => {
                self.incomplete("the file is cut short")
            }
            _ => self.altered(error.to_string().replace(" at line 1 column ", " at column ")),
        })
    }

    fn opening(&mut self) -> Result<Hash, ImportError> {
        self.advance(4096)?;
        match self.parse::<Opening>().ok().filter(|opening| opening.annal == MARK) {
            Some(Opening { format: FORMAT_VERSION, store_id, .. }) => Ok(store_id),
            Some(Opening { format, .. }) if format > FORMAT_VERSION => {
                let formats =
                    format!("the export's format is {format}, and this one reads {FORMAT_VERSION}");
                Err(StoreError::Newer(formats).into())
            }
            _ => Err(ImportError::NotAnExport { line: self.number.max(1) }),
        }
    }

    fn records(&mut self, draft: &mut Draft, report: Report<'_>) -> Result<(), ImportError> {
        while self.advance(FIRST_BYTES)? {
            self.finish_line()?;
            if let Ok(closing) = serde_json::from_slice(&self.text) {
                return self.closing(closing, draft);
            }
            let line: RecordLine = self.parse()?;
            let (found, due) = (line.position, draft.chain.head.position + 1);
            if found != due {
                return Err(
                    self.altered(format!("record {found} stands where record {due} is due"))
                );
            }
            let pushed = line.stored().and_then(|stored| {
                let record = stored.open()?;
                draft.push(stored, &record)
            });
            pushed.map_err(|error| self.at_this_line(error))?;
            if found.is_multiple_of(PAGE as u64) {
                report(found, None);
            }
        }
        Err(self.incomplete("the file ends without its closing line"))
    }

    fn closing(&mut self, closing: Closing, draft: &Draft) -> Result<(), ImportError> {
        let Closing { end, hash, damage } = closing;
        let head = draft.chain.head;
        if (end, hash) != (head.position, head.hash) {
            return Err(self.altered(format!(
                "the log should end at {end}:{hash}, but ends at {}:{}",
                head.position, head.hash
            )));
        }
        let verdict = match damage {
            Some(damage) => Err(self.incomplete(format!("the export stopped early: {damage}"))),
            None => draft.chain.check_end().map_err(|error| self.at_this_line(error)),
        };
        if self.advance(4096)? {
            return Err(self.altered("the file goes on after its closing line"));
        }
        verdict
    }
}

impl Store {
    /// Makes this store, which has no records, hold an exported log. It appears whole or not at all.
    ///
    /// With a `salvager`, an incomplete export is taken as far as it goes. Payloads whose erasing
    /// records are lost with the rest are accounted for in that caller's name.
    pub fn import(
        &self,
        input: &mut dyn BufRead,
        salvager: Option<&str>,
        report: Report<'_>,
    ) -> Result<Copied, ImportError> {
        let mut lines = Lines { input, text: Vec::new(), number: 0 };
        let store_id = lines.opening()?;
        if self.position()? > 0 {
            return Err(ImportError::NotEmpty);
        }
        let mut folder = LockedFolder::take(self.dir(), &self.options)?;
        // The write lock of an empty store is held throughout, so that it stays empty.
        folder.let_others_open();
        let old = folder.has_store()?.then(|| self.writer()).transpose()?;
        folder.keep_others_from_opening(&self.options)?;
        if folder.has_store()? != old.is_some() {
            return Err(ImportError::NotEmpty);
        }
        let txn = old
            .as_ref()
            .map(|old| old.begin_write(self.dir(), self.options.lock_timeout))
            .transpose()?;
        if let Some(txn) = &txn
            && Log::writing(txn, store_id)?.position()? > 0
        {
            return Err(ImportError::NotEmpty);
        }
        folder.install(|file| {
            let mut draft = Draft::new(file, store_id, self)?;
            match (lines.records(&mut draft, report), salvager) {
                (Err(ImportError::Incomplete { .. }), Some(by)) => {
                    let lost = draft.chain.missing.iter().copied().collect();
                    draft.erase(lost, self.now(), by, None)?;
                }
                (outcome, _) => outcome?,
            }
            Ok(draft.finish(report)?)
        })
    }
}
