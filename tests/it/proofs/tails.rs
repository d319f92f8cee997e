//! Engines that share a store, each with its own tail of the views, through erasures, purges,
//! rebuilds and crashes. After every step each has to serve what a plain map holds.

use std::collections::BTreeMap;

use annal::{
    ErrorCode, FindRelated, ListElements, NewElement, NewLink, Options, Purge, RemoveElement,
};
use redb::{ConcurrencyMode, TableDefinition};

use super::*;
use crate::fixture::{Words, memory};

const HUB: &str = "hub";
/// The longest tail of each engine.
const TAILS: [u64; 3] = [3, 11, 128];

fn options(max_tail: u64) -> Options {
    Options::default().tokenizer(Words).max_tail(max_tail)
}

/// Runs `change` on the stored rows of the `memories` view, as another process.
fn with_stored_rows<T>(
    store: &Path,
    change: impl FnOnce(&mut redb::Table<'_, &[u8], &[u8]>) -> T,
) -> Finding<T> {
    let mut builder = redb::Builder::new();
    let database =
        builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).open(store.join(FILE))?;
    let (txn, name) =
        (database.begin_write()?, format!("view.memories.{}", annal_actors::SCHEMA.version));
    let outcome = change(&mut txn.open_table(TableDefinition::new(&name))?);
    txn.commit()?;
    Ok(outcome)
}

/// The position up to which a file's views are stored.
fn checkpoint_of(file: &[u8]) -> Finding<u64> {
    with_stored_rows(store_of(file).path(), |rows| {
        let row = redb::ReadableTable::get(rows, &[][..]).unwrap();
        row.map_or(0, |row| u64::from_be_bytes(row.value().try_into().unwrap()))
    })
}

/// A checkpoint that stores its position and not its rows.
fn plant_fault(store: &Path, position: u64) -> Finding {
    with_stored_rows(store, |rows| drop(rows.insert(&[][..], &position.to_be_bytes()[..]).unwrap()))
}

struct Scene {
    store: TempDir,
    engines: Vec<Engine>,
    /// Each memory's details. All link to the hub.
    expected: BTreeMap<String, String>,
    dice: Dice,
}

impl Scene {
    async fn open(store: TempDir, expected: BTreeMap<String, String>, dice: Dice) -> Finding<Self> {
        let mut engines = Vec::new();
        for max_tail in TAILS {
            engines.push(Engine::open_with(&store, options(max_tail)).await?);
        }
        Ok(Self { store, engines, expected, dice })
    }

    /// Returns what it did, and whether a tail was pending then.
    async fn step(&mut self, number: usize) -> Finding<(&'static str, bool)> {
        let which = self.dice.below(TAILS.len());
        let engine = self.engines[which].clone();
        let old = self.expected.keys().nth(self.dice.below(self.expected.len() + 1)).cloned();
        let choice = self.dice.below(16);
        let has_tail =
            choice <= 5 && checkpoint_of(&file_of(&self.store))? < engine.stats().await?.position;
        let what = match (choice, old) {
            (0, Some(id)) => {
                engine.remove_element(RemoveElement::new(&id).erase(true)).await?;
                self.expected.remove(&id);
                "erasure"
            }
            (1, _) => engine.purge(Purge::default()).await.map(|_| "purge")?,
            (2, _) => engine.rebuild(Rebuild::default().view("links")).await.map(|_| "rebuild")?,
            (3, _) => {
                engine.close().await;
                self.engines[which] = Engine::open_with(&self.store, options(TAILS[which])).await?;
                "close"
            }
            (4, _) => {
                let (left, dice) =
                    (store_of(&file_of(&self.store)), Dice::new(&number.to_string()));
                *self = Self::open(left, self.expected.clone(), dice).await?;
                "crash"
            }
            (5, Some(id)) => {
                engine.remove_element(RemoveElement::new(&id)).await?;
                self.expected.remove(&id);
                "removal"
            }
            _ => {
                let (id, details) = (format!("m{number}"), format!("written at step {number}"));
                engine.add_element(memory(&id).details(&details)).await?;
                // Another engine's decision rests on that write.
                let other = &self.engines[self.dice.below(TAILS.len())];
                other.link(NewLink::new(&id, "uses", HUB)).await?;
                self.expected.insert(id, details);
                "write"
            }
        };
        Ok((what, has_tail))
    }

    async fn check(&self, engine: &Engine) -> Finding {
        let ids = Vec::from_iter(self.expected.keys().cloned());
        let page = engine.list_elements(ListElements::default().limit(1000)).await?;
        let mut listed = Vec::from_iter(page.elements.into_iter().map(|it| it.id));
        listed.retain(|id| id != HUB);
        listed.sort();
        require(listed == ids, format!("it lists {listed:?}, and not {ids:?}"))?;
        let related = engine.related_memories(FindRelated::new(HUB).limit(1000)).await?;
        let mut linked = Vec::from_iter(related.memories.into_iter().map(|it| it.id));
        linked.sort();
        require(linked == ids, format!("it links {linked:?}, and not {ids:?}"))?;
        for (id, details) in self.expected.iter().rev().take(2) {
            let found = serde_json::to_value(engine.get_element(id).await?)?;
            require(found["details"] == **details, format!("it gives {found}"))?;
        }
        Ok(())
    }
}

/// Returns how often each kind of step, other than a write, met a tail.
async fn play(steps: usize, is_planted: bool) -> Finding<BTreeMap<&'static str, usize>> {
    let mut scene = Scene::open(tempfile::tempdir()?, BTreeMap::new(), Dice::new("tails")).await?;
    scene.engines[0].add_element(NewElement::memory("The hub").id(HUB)).await?;
    let mut with_tail = BTreeMap::new();
    for number in 0..steps {
        let (what, has_tail) = within(HANG, scene.step(number)).await?;
        if has_tail {
            *with_tail.entry(what).or_default() += 1;
        }
        if is_planted && what == "write" {
            plant_fault(scene.store.path(), scene.engines[0].stats().await?.position)?;
        }
        // One that skips a turn falls behind by several records, or by a checkpoint.
        for engine in &scene.engines {
            if scene.dice.below(3) > 0 {
                let failed = |error| format!("after the {what} of step {number}: {error}");
                scene.check(engine).await.map_err(failed)?;
            }
        }
        if scene.dice.below(12) == 0 {
            check_sound(&scene.engines[number % TAILS.len()]).await?;
        }
    }
    Ok(with_tail)
}

#[tokio::test]
async fn engines_with_different_tails_all_serve_every_write() {
    let with_tail = play(sized(150, 1500), false).await.unwrap();
    for what in ["erasure", "purge", "rebuild", "close", "crash", "removal"] {
        assert!(with_tail.contains_key(what), "no {what} met a tail: {with_tail:?}");
    }
    println!("tails: {with_tail:?}");
}

#[tokio::test]
async fn the_harness_finds_a_checkpoint_that_loses_its_rows() {
    let finding = play(20, true).await.unwrap_err().to_string();
    assert!(finding.starts_with("after the write") && finding.contains("it lists"), "{finding}");
}

#[tokio::test]
async fn a_long_tail_an_erasure_and_a_close_each_make_a_checkpoint() {
    let store = tempfile::tempdir().unwrap();
    let engine = Engine::open_with(&store, options(4)).await.unwrap();
    let checkpoint = || checkpoint_of(&file_of(&store)).unwrap();
    for (id, expected) in [("a", 0), ("b", 0), ("c", 0), ("d", 4), ("e", 4)] {
        engine.add_element(memory(id)).await.unwrap();
        assert_eq!(checkpoint(), expected);
    }
    engine.add_element(memory("large").details("word ".repeat(60_000))).await.unwrap();
    assert_eq!(checkpoint(), 6);
    engine.remove_element(RemoveElement::new("a").erase(true)).await.unwrap();
    assert_eq!(checkpoint(), 7);
    engine.add_element(memory("f")).await.unwrap();

    let reader = Engine::open(&store).await.unwrap();
    reader.get_element("f").await.unwrap();
    reader.close().await;
    assert_eq!(checkpoint(), 7, "a reader writes nothing");
    engine.close().await;
    assert_eq!(checkpoint(), 8);
}

/// Damages each text that has the word "flipped", under an engine that is still open.
fn flip(store: &Path) {
    let mut file = file_of(store);
    for at in Vec::from_iter((0..file.len()).filter(|&at| file[at..].starts_with(b"flipped"))) {
        file[at] ^= 1;
    }
    std::fs::write(store.join(FILE), file).unwrap();
}

#[tokio::test]
async fn a_damaged_record_in_the_tail_is_never_passed_over() {
    let store = tempfile::tempdir().unwrap();
    let engine = Engine::open(&store).await.unwrap();
    engine.add_element(NewElement::memory("first").id("a")).await.unwrap();
    engine.add_element(NewElement::memory("a flipped text").id("b")).await.unwrap();
    flip(store.path());
    let other = Engine::open(&store).await.unwrap();
    let listed = other.list_elements(ListElements::default()).await;
    assert_eq!(listed.unwrap_err().code(), ErrorCode::Damaged);
    assert_eq!(other.verify(None).await.unwrap().damage.unwrap().position, Some(2));
}

#[tokio::test]
async fn views_that_are_ahead_of_the_log_are_damage_that_a_rebuild_mends() {
    let store = tempfile::tempdir().unwrap();
    let engine = Engine::open(&store).await.unwrap();
    engine.add_element(memory("a")).await.unwrap();
    engine.close().await;
    plant_fault(store.path(), 2).unwrap();
    let engine = Engine::open(&store).await.unwrap();
    crate::fixture::refused(engine.get_element("a").await, ErrorCode::Damaged, "its log ends at 1");
    engine.rebuild(Rebuild::default()).await.unwrap();
    engine.get_element("a").await.unwrap();
}

#[tokio::test]
async fn a_salvage_compares_with_the_views_as_far_as_their_tail_can_be_read() {
    let (store, into) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let engine = Engine::open_with(&store, options(3)).await.unwrap();
    engine.add_element(memory("a")).await.unwrap();
    engine.add_element(memory("b")).await.unwrap();
    let update = |id, text| annal::UpdateElement::new(id).content(text);
    engine.update_element(update("a", "flipped before the checkpoint")).await.unwrap();
    engine.add_element(NewElement::memory("flipped in the tail")).await.unwrap();
    engine.update_element(update("b", "whole")).await.unwrap();
    flip(store.path());
    let salvaged = annal::Salvage::new(store.path(), into.path()).run().await.unwrap();
    assert_eq!(Vec::from_iter(salvaged.undone.iter().map(|it| &it.id)), ["a"]);
}
