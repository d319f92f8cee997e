//! What each release left behind: a store that holds every kind of event, and recordings. Every later
//! release has to open that store, verify it and replay its receipts byte for byte.
//!
//! These files never change. `docs/compatibility.md` says how a new release adds its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;

use annal::{AppendEntries, Engine, Form, Hash, ListElements, PrefixBreak, Role, Status};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use super::*;
use crate::fixture::{Store, write_file};
use crate::sessions::{built, on, validator};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");
pub const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
/// A line for each frozen file: its BLAKE3 hash, and its path from `tests/`.
const HASHES: &str = "released/hashes.txt";

/// The folder of each release.
pub fn folders(parent: impl AsRef<Path>) -> Vec<PathBuf> {
    let paths = fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_dir()).collect()
}

pub fn unpack(path: &Path) -> Vec<u8> {
    let mut file = Vec::new();
    GzDecoder::new(File::open(path).unwrap()).read_to_end(&mut file).unwrap();
    file
}

fn pack(file: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(file).unwrap();
    packed.finish().unwrap()
}

/// The store of the first release.
pub fn first_store() -> Vec<u8> {
    unpack(&Path::new(STORES).join("0.1/annal.redb.gz"))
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

/// The hash of each file that a release has left under `tests`, by its path from there.
fn hashes(tests: &Path) -> BTreeMap<String, String> {
    let mut hashes = BTreeMap::new();
    for folder in ["stores", "released"].iter().flat_map(|parent| folders(tests.join(parent))) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.strip_prefix(tests).unwrap().to_str().unwrap().replace('\\', "/");
            hashes.insert(name, Hash::of(fs::read(path).unwrap()).to_string());
        }
    }
    hashes
}

fn pinned_hashes(tests: &Path) -> BTreeMap<String, String> {
    let lines = fs::read_to_string(tests.join(HASHES)).unwrap();
    let pins = lines.lines().map(|line| line.split_once("  ").unwrap());
    pins.map(|(hash, name)| (name.into(), hash.into())).collect()
}

/// The files that were changed, removed or added since they were pinned.
fn not_as_pinned(tests: &Path) -> BTreeSet<String> {
    let (pinned, found) = (pinned_hashes(tests), hashes(tests));
    let names = pinned.keys().chain(found.keys());
    names.filter(|name| pinned.get(*name) != found.get(*name)).cloned().collect()
}

/// Runs the workload on a new store, and requires it to log every kind of event.
async fn store_with_every_kind() -> Store {
    let (store, workspace) = (Store::with(workload::options()).await, workload::workspace());
    for (number, step) in workload::steps().iter().enumerate() {
        let outcome = step.run(number, &store, workspace.path()).await;
        outcome.unwrap_or_else(|error| panic!("{}: {error}", step.name));
    }
    let log = whole_log(&store).await.unwrap();
    let held: BTreeSet<_> = log.iter().flat_map(|it| &it.events).map(|event| event.kind).collect();
    let missing: Vec<_> = crate::fixture::loggable_kinds().difference(&held).copied().collect();
    assert!(missing.is_empty(), "add {missing:?} to `workload::steps`");
    store
}

#[tokio::test]
#[ignore = "`.ci/record` runs it, once for each release"]
async fn record_this_release() {
    let (tests, store) = (Path::new(TESTS), store_with_every_kind().await);
    let version = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
    let expected = contents(&store).await.unwrap();
    store.close().await;
    let (keyed, replies) = keys::record().await;
    for (parent, name, bytes) in [
        ("stores", "annal.redb.gz", pack(&file_of(&store.dir))),
        ("stores", "expected.json", format!("{expected:#}\n").into()),
        ("released", "keys.redb.gz", pack(&keyed)),
        ("released", "keys.json", format!("{replies:#}\n").into()),
    ] {
        let path = format!("{parent}/{version}/{name}");
        if !tests.join(&path).exists() {
            write_file(tests, &path, bytes);
        }
    }
    // A hash that is pinned already stays.
    let mut pins = hashes(tests);
    pins.extend(pinned_hashes(tests));
    let lines: String = pins.iter().map(|(name, hash)| format!("{hash}  {name}\n")).collect();
    write_file(tests, HASHES, lines);
}

#[tokio::test]
async fn the_next_release_s_store_will_hold_every_kind_of_event() {
    store_with_every_kind().await;
}

#[test]
fn what_a_release_has_left_never_changes() {
    let changed = not_as_pinned(TESTS.as_ref());
    assert!(changed.is_empty(), "these are frozen, so put them back as they were: {changed:?}");
}

#[test]
fn a_changed_a_missing_and_an_added_file_are_noticed() {
    let tests = tempfile::tempdir().unwrap();
    let pins = ["stores/0.1/same", "stores/0.1/changed", "released/0.1/missing"];
    write_file(&tests, HASHES, pins.map(|name| format!("{}  {name}\n", Hash::of("a"))).concat());
    write_file(&tests, "stores/0.1/same", "a");
    write_file(&tests, "stores/0.1/changed", "b");
    write_file(&tests, "released/0.1/added", "a");
    let found = Vec::from_iter(not_as_pinned(tests.path()));
    assert_eq!(found, ["released/0.1/added", "released/0.1/missing", "stores/0.1/changed"]);
}

#[tokio::test]
async fn every_checked_in_store_opens_verifies_and_replays_byte_for_byte() {
    for folder in folders(STORES) {
        let expected: Value =
            serde_json::from_reader(File::open(folder.join("expected.json")).unwrap()).unwrap();
        let store = store_of(&unpack(&folder.join("annal.redb.gz")));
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

#[test]
fn the_command_that_upgrades_a_store_says_so_and_the_next_does_not() {
    let home = crate::cli::Home::new();
    home.write(&format!("store/{FILE}"), first_store());
    let said = [(); 2].map(|()| String::from_utf8(home.run("stats").stderr).unwrap());
    assert!(said[0].contains("from an older release, which cannot open it afterwards"), "{said:?}");
    assert_eq!(said[1], "");
}

#[tokio::test]
async fn a_session_of_the_first_release_moves_to_the_present_layout_with_one_named_break() {
    let store = store_of(&first_store());
    let engine = Engine::open(&store).await.unwrap();
    let (project, before) =
        (engine.in_project(workload::PROJECT), contents(&engine).await.unwrap());
    let mut last = built(&project, on("fork", Form::Responses)).await;
    assert_eq!(last.prefix_break, Some(PrefixBreak::Layout));
    for role in [Role::Assistant, Role::User] {
        project.append_entries(AppendEntries::new("fork").text(role, "More.")).await.unwrap();
        let next = built(&project, on("fork", Form::Responses)).await;
        assert!(next.prefix_break.is_none() && validator::extends(&next, &last));
        last = next;
    }
    // The old receipts replay, even once their entries have been taken back.
    project.pop_entries(annal::PopEntries::new("fork").through(1)).await.unwrap();
    let (old, after) = (before["receipts"].as_array().unwrap(), contents(&engine).await.unwrap());
    assert_eq!(after["receipts"].as_array().unwrap()[..old.len()], old[..]);
    check_sound(&engine).await.unwrap();
}
