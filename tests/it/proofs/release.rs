//! A checked-in store that holds every kind of event. Every later release has to open it, verify it
//! and replay its receipts byte for byte.
//!
//! `cargo test --test it make_the_checked_in_store -- --ignored` makes it again from
//! [`workload::steps`]. Once a release has written such stores, leave its folder as it is: give
//! [`NEWEST`] a new name, and the tests go on opening the old one too.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;

use annal::{Engine, Hash, ListElements, Status};
use annal_events::Event;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use super::*;
use crate::fixture::Store;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");
const NEWEST: &str = "0.1";

fn newest() -> PathBuf {
    Path::new(STORES).join(NEWEST)
}

fn unpack(folder: &Path) -> Vec<u8> {
    let mut file = Vec::new();
    GzDecoder::new(File::open(folder.join("annal.redb.gz")).unwrap())
        .read_to_end(&mut file)
        .unwrap();
    file
}

pub fn newest_file() -> Vec<u8> {
    unpack(&newest())
}

/// The head, every receipt's bytes, and what the store says of its memories and of a session.
async fn contents(engine: &Engine) -> Finding<Value> {
    let (project, mut receipts) = (engine.in_project(workload::PROJECT), Vec::new());
    let log = whole_log(engine).await?;
    for event in
        log.iter().flat_map(|record| &record.events).filter(|it| it.kind == "context.built")
    {
        let id = event.skeleton.decode::<Value>()?["receipt"].as_str().ok_or("no id")?.to_owned();
        let context = project.show_context(&id).await?;
        receipts.push(json!({"id": id, "verified": context.verified, "prompt": context.prompt()}));
    }
    let elements =
        project.list_elements(ListElements::default().statuses(Status::ALL)).await?.elements;
    let elements =
        elements.iter().map(|it| json!([it.id, it.revision, it.status, Hash::of(&it.content)]));
    let head = log.last().ok_or("the log is empty")?;
    Ok(json!({
        "head": [head.position, head.hash],
        "receipts": receipts,
        "elements": elements.collect::<Vec<_>>(),
        "session": serde_json::to_string(&project.export_session("fork").await?.messages)?,
    }))
}

async fn missing_kinds(engine: &Engine) -> Vec<&'static str> {
    let log = whole_log(engine).await.unwrap();
    let held: BTreeSet<_> =
        log.iter().flat_map(|record| &record.events).map(|event| event.kind).collect();
    Event::KINDS.iter().copied().filter(|kind| !held.contains(kind)).collect()
}

#[tokio::test]
#[ignore = "it overwrites the checked-in store"]
async fn make_the_checked_in_store() {
    let (store, workspace) = (Store::with(workload::options()).await, workload::workspace());
    for (number, step) in workload::steps().iter().enumerate() {
        let outcome = step.run(number, &store, workspace.path()).await;
        outcome.unwrap_or_else(|error| panic!("{}: {error}", step.name));
    }
    assert_eq!(missing_kinds(&store).await, [""; 0], "the workload has to log these");
    let expected = format!("{:#}\n", contents(&store).await.unwrap());
    store.close().await;

    std::fs::create_dir_all(newest()).unwrap();
    std::fs::write(newest().join("expected.json"), expected).unwrap();
    let mut packed =
        GzEncoder::new(File::create(newest().join("annal.redb.gz")).unwrap(), Compression::best());
    packed.write_all(&file_of(&store.dir)).unwrap();
    packed.finish().unwrap();
}

#[tokio::test]
async fn the_newest_checked_in_store_holds_every_kind_of_event() {
    let store = store_of(&newest_file());
    let missing = missing_kinds(&Engine::open(&store).await.unwrap()).await;
    assert!(
        missing.is_empty(),
        "add {missing:?} to `workload::steps`, and run `make_the_checked_in_store`"
    );
}

#[tokio::test]
async fn every_checked_in_store_opens_verifies_and_replays_byte_for_byte() {
    for folder in std::fs::read_dir(STORES).unwrap().map(|entry| entry.unwrap().path()) {
        let expected: Value =
            serde_json::from_reader(File::open(folder.join("expected.json")).unwrap()).unwrap();
        let store = store_of(&unpack(&folder));
        let engine = Engine::open(&store).await.unwrap();
        check_sound(&engine)
            .await
            .expect("if a view's rows have changed, raise the version in `SCHEMA`");
        assert_eq!(contents(&engine).await.unwrap(), expected, "{folder:?}");
        engine.rebuild(Rebuild::default()).await.unwrap();
        assert_eq!(contents(&engine).await.unwrap(), expected, "{folder:?}, rebuilt");
        engine.add_element(crate::fixture::memory("new")).await.unwrap();
        check_sound(&engine).await.unwrap();
    }
}
