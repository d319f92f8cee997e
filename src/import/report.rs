//! The account of an import: what became of each item, and every fault that was found.

use std::cell::{RefCell, RefMut};

use serde::Serialize;

use super::{ImportFormat, ImportSettings};
use crate::hint::Hint;
use crate::input::Recovery;
use crate::{Error, ErrorCode, ImportCounts, Result, Session};

/// How many places one reason names, and how many faults end the search for more.
const LISTED: usize = 1000;

/// What an import did, or in a dry run would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImportReport {
    /// The formats that the input was read as.
    pub formats: Vec<ImportFormat>,
    /// Nothing was written.
    pub dry_run: bool,
    /// All items: those that were stored, unchanged or passed over.
    pub read: u64,
    /// The new and the changed ones.
    pub stored: u64,
    /// Those that the store had already, or had in a newer form.
    pub unchanged: u64,
    /// Those that were left out.
    pub passed_over: u64,
    /// Why they were, and which.
    pub reasons: Vec<PassedOver>,
    /// How many credentials in messages were replaced.
    pub redacted: u64,
    /// What was imported otherwise than one might expect.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The items that were left out for one reason.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PassedOver {
    /// It is `invalid` for those that would have refused the import.
    pub reason: String,
    /// How many.
    pub count: u64,
    /// Where the first 1,000 are. An invalid one has its error too.
    pub items: Vec<String>,
}

/// The reply to an import of memories.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImportedMemories {
    /// Its `skipped` also counts those that the file marks as superseded or forgotten.
    #[serde(flatten)]
    pub counts: ImportCounts,
    /// What became of each item.
    #[serde(flatten)]
    pub report: ImportReport,
}

/// The reply to an import of transcripts.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImportedSessions {
    /// The session that was named, unless this was a dry run or nothing went into it.
    #[serde(flatten)]
    pub session: Option<Session>,
    /// One for each conversation.
    pub sessions: Vec<ImportedSession>,
    /// What became of each item.
    #[serde(flatten)]
    pub report: ImportReport,
}

/// Where one conversation went.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ImportedSession {
    /// The session's id.
    pub id: String,
    /// What the file calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// How many of its items were new.
    pub stored: u64,
}

impl ImportReport {
    pub(super) fn count(&mut self, stored: u64, unchanged: u64) {
        self.stored += stored;
        self.unchanged += unchanged;
        self.read += stored + unchanged;
    }
}

/// Keeps the account while an input is checked.
pub(super) struct Tally {
    pub settings: ImportSettings,
    report: RefCell<ImportReport>,
    faults: RefCell<Vec<Error>>,
    /// How many items have passed their checks.
    sound: std::cell::Cell<u64>,
}

/// Whether one item is to blame, and not the store or the caller's rights.
fn is_fault(error: &Error) -> bool {
    use ErrorCode::*;
    matches!(error.code(), InvalidInput | LimitExceeded | SecretDetected | AlreadyExists)
}

impl Tally {
    /// Runs the checks of a whole input. Unless invalid items may be skipped, any fault fails it.
    pub(super) fn run<T>(
        settings: ImportSettings,
        check: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<(T, ImportReport)> {
        let report = ImportReport { dry_run: settings.dry_run, ..ImportReport::default() }.into();
        let tally = Self { settings, report, faults: RefCell::default(), sound: 0.into() };
        let outcome = check(&tally);
        let mut faults = tally.faults.take().into_iter();
        match (outcome, faults.next()) {
            (Ok(checked), None) => Ok((checked, tally.report.take())),
            (Err(error), Some(first)) if is_fault(&error) => {
                Err(first.with_others(faults.chain([error])))
            }
            (Err(error), _) => Err(error),
            (Ok(_), Some(first)) if tally.sound.get() == 0 => Err(first.with_others(faults)),
            (Ok(_), Some(first)) => {
                let hint = Hint::SkipInvalid(Box::new(first.suggestion().clone()));
                Err(first.suggest(hint).with_others(faults))
            }
        }
    }

    /// Runs all the checks, and skips nothing that is invalid, whatever the settings say.
    pub(super) fn strictly<T>(&self, check: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let settings = ImportSettings { skip_invalid: false, ..self.settings.clone() };
        let (checked, report) = Self::run(settings, check)?;
        *self.report() = report;
        Ok(checked)
    }

    pub(super) fn report(&self) -> RefMut<'_, ImportReport> {
        self.report.borrow_mut()
    }

    pub(super) fn read_as(&self, format: ImportFormat) {
        let formats = &mut self.report().formats;
        if !formats.contains(&format) {
            formats.push(format);
        }
    }

    pub(super) fn accept(&self, items: u64) {
        self.sound.set(self.sound.get() + items);
        self.settings.progress.report(self.sound.get(), None);
    }

    pub(super) fn pass_over(&self, reason: &str, item: impl ToString) {
        let report = &mut *self.report();
        (report.read, report.passed_over) = (report.read + 1, report.passed_over + 1);
        let at = report.reasons.iter().position(|it| it.reason == reason).unwrap_or_else(|| {
            report.reasons.push(PassedOver { reason: reason.into(), count: 0, items: Vec::new() });
            report.reasons.len() - 1
        });
        let group = &mut report.reasons[at];
        group.count += 1;
        if group.items.len() < LISTED {
            group.items.push(item.to_string());
        }
    }

    pub(super) fn warn(&self, warning: String) {
        self.report().warnings.push(warning);
    }

    /// Notes what is wrong with one item. It fails if the import cannot go on.
    pub(super) fn fault(&self, error: Error) -> Result<()> {
        if !is_fault(&error) || self.faults.borrow().len() == LISTED {
            return Err(error);
        }
        match self.settings.skip_invalid {
            true => self.pass_over("invalid", error),
            false => self.faults.borrow_mut().push(error),
        }
        Ok(())
    }

    /// What was made of an item, unless it has a fault.
    pub(super) fn sift<T>(&self, made: Result<T>) -> Result<Option<T>> {
        made.map(Some).or_else(|error| self.fault(error).map(|()| None))
    }
}

impl Recovery for Tally {
    fn note(&self, error: Error) -> Result<()> {
        // To find the next object, all of this one has to be read, and it may be endless.
        if error.code() == ErrorCode::LimitExceeded && !self.settings.skip_invalid {
            return Err(error);
        }
        self.fault(error)
    }
}
