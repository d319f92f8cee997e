//! What people already have: other programs' memories and transcripts, and the account of each import.

mod account;
mod memories;
mod transcripts;

use annal::{
    Engine, Import, ImportReport, ImportSettings, ImportedMemories, ImportedSessions, Input,
    ListElements,
};

use crate::fixture::write_file;

async fn memories_with(
    engine: &Engine,
    text: &str,
    settings: ImportSettings,
) -> annal::Result<ImportedMemories> {
    engine.import_memories_with(Import::new(Input::text(text)), settings).await
}

async fn memories(engine: &Engine, text: &str) -> ImportReport {
    memories_with(engine, text, ImportSettings::default()).await.unwrap().report
}

/// Imports `path` of a folder that has these files.
async fn files(engine: &Engine, path: &str, files: &[(&str, &str)]) -> annal::Result<ImportReport> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write_file(&folder, name, text));
    let request = Import::new(Input::path(folder.path().join(path)));
    Ok(engine.import_memories_with(request, ImportSettings::default()).await?.report)
}

async fn sessions(engine: &Engine, id: &str, text: &str) -> ImportedSessions {
    let request = Import::new(Input::text(text));
    engine.import_sessions(id, request, ImportSettings::default()).await.unwrap()
}

/// Read, stored, unchanged and passed over.
fn counts(report: &ImportReport) -> [u64; 4] {
    assert_eq!(report.passed_over, report.reasons.iter().map(|it| it.count).sum::<u64>());
    [report.read, report.stored, report.unchanged, report.passed_over]
}

async fn contents(engine: &Engine) -> Vec<String> {
    let listed = engine.list_elements(ListElements::default()).await.unwrap().elements;
    let mut contents = Vec::from_iter(listed.into_iter().map(|it| it.content));
    contents.sort();
    contents
}
