//! Importing sessions: choosing the reader for a file or a folder.

use super::conversations::Conversations;
use super::report::{ImportedSessions, Tally};
use super::transcript::Transcript;
use super::{ImportFormat, ImportSettings};
use crate::session_files::WINDOW_FILE;
use crate::{Engine, Error, Import, Input, Result};

enum Checked {
    /// Messages that a session takes as they are.
    Own(Box<Transcript>),
    Foreign(Conversations),
}

fn check(
    input: Input,
    id: &str,
    user: Option<&str>,
    allow_secrets: bool,
    tally: &Tally,
) -> Result<Checked> {
    let (name, named) = (input.name().to_owned(), tally.settings.format);
    let own = |input: Input, tally: &Tally| -> Result<Checked> {
        tally.read_as(ImportFormat::Messages);
        Ok(Checked::Own(Box::new(Transcript::checked(input, allow_secrets, tally)?)))
    };
    let foreign = |input, format| Conversations::checked(input, format, id, user, tally);
    if let Some(folder) = input.as_path().filter(|path| path.is_dir()).map(ToOwned::to_owned) {
        if folder.join(WINDOW_FILE).exists() {
            return own(input, tally);
        }
        return foreign(input, None)?.map(Checked::Foreign).ok_or_else(|| {
            Error::invalid(format!("{name} has no {WINDOW_FILE}, and no transcripts"))
                .suggest(crate::hint::Hint::ImportAsMemories)
        });
    }
    let (found, input) = ImportFormat::of(input)?;
    match named.or(found) {
        None | Some(ImportFormat::Messages) => own(input, tally),
        // Some items of the Responses form have the keys of a memory, and a file may be misnamed.
        Some(format) if named.is_none() && !format.has_messages() => {
            tally.strictly(|strict| own(input, strict)).map_err(|error| {
                if error.code().is_bad_input() { format.misplaced(&name) } else { error }
            })
        }
        format => foreign(input, format)?.map(Checked::Foreign).ok_or_else(|| {
            let report = tally.report();
            let reasons = report.reasons.iter().map(|it| format!("{} ({})", it.reason, it.count));
            let hint = match report.reasons.is_empty() {
                true => "check that the file is whole, and that its format is this one".into(),
                false => format!("all was passed over: {}", Vec::from_iter(reasons).join("; ")),
            };
            let format = format.unwrap_or(ImportFormat::Messages);
            Error::invalid(format!("{name} holds no messages in the format `{format}`"))
                .with_hint(hint)
        }),
    }
}

pub(crate) async fn sessions(
    engine: &Engine,
    id: &str,
    request: Import,
    settings: ImportSettings,
) -> Result<ImportedSessions> {
    engine.access()?.check_writer()?;
    annal_actors::limits::check_name("the session's id", id)?;
    let (Import { input, allow_secrets, .. }, progress) = (request, settings.progress.clone());
    let (own_id, user) = (id.to_owned(), engine.access()?.user().map(String::from));
    let checks = move |tally: &Tally| check(input, &own_id, user.as_deref(), allow_secrets, tally);
    match engine.cancellable(|_, _| Tally::run(settings, checks)).await? {
        (Checked::Own(transcript), report) => {
            transcript.commit(engine, id, &progress, report).await
        }
        (Checked::Foreign(conversations), report) => {
            conversations.commit(engine, id, allow_secrets, &progress, report).await
        }
    }
}
