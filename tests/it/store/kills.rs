//! `kill -9` of the binary while it rebuilds, imports or purges.
//!
//! The moments are seeded fractions of the time that an undisturbed run takes. With
//! `ANNAL_PROOF=long`, each test makes 200 kills.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use annal::{ExportLog, NewElement};

use super::*;
use crate::cli::Home;

struct Killer<'a> {
    home: &'a Home,
    line: &'static str,
    /// How long a run takes, as far as is known.
    span: Duration,
    runs: u64,
    kills: u64,
    /// How many kills left each state.
    left: BTreeMap<&'static str, u64>,
}

impl<'a> Killer<'a> {
    fn new(home: &'a Home, line: &'static str) -> Self {
        let start = Instant::now();
        home.json(line);
        Self { home, line, span: start.elapsed(), runs: 0, kills: 0, left: BTreeMap::new() }
    }

    fn wants_more(&self) -> bool {
        let is_long = std::env::var("ANNAL_PROOF").is_ok_and(|setting| setting == "long");
        self.kills < if is_long { 200 } else { 12 }
    }

    fn start(&self) -> Child {
        let mut command = self.home.command_in("", self.line);
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Returns whether the signal came before the process had ended.
    fn kill(&mut self, mut child: Child) -> bool {
        self.runs += 1;
        let seed = Hash::of(format!("{} {}", self.line, self.runs));
        let delay = self.span * u32::from(seed.as_bytes()[0]) / 256;
        std::thread::sleep(delay);
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let is_killed = output.status.signal() == Some(9);
        assert!(is_killed || output.status.success(), "{output:?}");
        self.kills += u64::from(is_killed);
        // The machine's load changes, and the kills should go on reaching to the end of a run.
        self.span = if is_killed { self.span * 102 / 100 } else { self.span * 90 / 100 };
        is_killed
    }

    fn count(&mut self, is_killed: bool, state: &'static str) {
        *self.left.entry(state).or_default() += u64::from(is_killed);
    }

    fn report(&self) {
        println!(
            "{}: {} kills in {} runs, leaving {:?}",
            self.line, self.kills, self.runs, self.left
        );
    }
}

/// A closed store of several pages, with memories at both ends, and its head.
async fn prepared(home: &Home) -> (u64, Hash) {
    let engine = open(home.path("store")).await;
    add_all(&engine, [memory("first"), memory("erased")]).await;
    pad(&engine).await;
    add_many(&engine, 50).await;
    erase(&engine, "erased").await;
    engine.export_log(ExportLog::path(home.path("log.jsonl"))).await.unwrap();
    head(&engine).await
}

async fn assert_whole(engine: &Engine, head: (u64, Hash)) {
    let verification = engine.verify(Some(head)).await.unwrap();
    assert!(verification.ok, "{verification:?}");
    let check = engine.rebuild(annal::Rebuild::default().check(true)).await.unwrap();
    assert!(check.ok, "{check:?}");
    let found = engine.search_memories(annal::SearchMemories::new("first")).await.unwrap();
    assert_eq!(found.total, 1);
}

#[tokio::test]
async fn a_killed_rebuild_leaves_the_views_whole() {
    let home = Home::new();
    let head = prepared(&home).await;
    let mut killer = Killer::new(&home, "rebuild");
    while killer.wants_more() {
        let is_killed = killer.kill(killer.start());
        assert_whole(&open(home.path("store")).await, head).await;
        let mut has_drafts = false;
        tamper(home.path("store"), |txn| {
            use redb::TableHandle;
            has_drafts = txn.list_tables().unwrap().any(|table| table.name().starts_with("draft."));
        });
        killer.count(is_killed, if has_drafts { "half-filled tables" } else { "none" });
        if has_drafts {
            home.json("rebuild");
        }
    }
    killer.report();
}

#[tokio::test]
async fn a_killed_import_leaves_the_whole_store_or_none() {
    let home = Home::new();
    let (head, new) = (prepared(&home).await, home.path("new"));
    let mut killer = Killer::new(&home, "--store new import log.jsonl");
    while killer.wants_more() {
        // A draft stays, for the next import to clear away.
        let _ = std::fs::remove_file(new.join("annal.redb"));
        let is_killed = killer.kill(killer.start());
        assert!(drafts_in(&new) <= 1);
        if new.join("annal.redb").exists() {
            assert_whole(&open(&new).await, head).await;
            killer.count(is_killed, "the whole store");
        } else {
            assert!(is_killed);
            killer.count(is_killed, "no store");
        }
    }
    let _ = std::fs::remove_file(new.join("annal.redb"));
    assert_eq!(home.json(killer.line)["hash"], head.1.to_string());
    assert_eq!(drafts_in(&new), 0);
    killer.report();
}

#[tokio::test]
async fn a_killed_purge_loses_nothing_and_the_next_one_finishes_its_work() {
    let (home, inode) = (Home::new(), |path: PathBuf| {
        std::os::unix::fs::MetadataExt::ino(&path.metadata().unwrap())
    });
    let (mut last, dir) = (prepared(&home).await, home.path("store"));
    let mut killer = Killer::new(&home, "purge");
    while killer.wants_more() {
        let engine = open(&dir).await;
        engine.add_element(NewElement::memory(MARKER).id("secret")).await.unwrap();
        erase(&engine, "secret").await;
        engine.close().await;
        let old = inode(dir.join("annal.redb"));

        // A write races with the purge, from before it or from within it.
        let (purge, lead) = (killer.start(), killer.span * (killer.runs % 4) as u32 / 8);
        let (racer_dir, id) = (dir.clone(), format!("racer{}", killer.runs));
        let racer = std::thread::spawn(move || {
            std::thread::sleep(lead);
            block_on(async {
                let engine = open(racer_dir).await;
                engine.add_element(memory(&id)).await.unwrap();
                head(&engine).await
            })
        });
        let is_killed = killer.kill(purge);
        let acknowledged = racer.join().unwrap();
        assert_eq!(acknowledged.0, last.0 + 3);
        last = acknowledged;

        assert!(is_killed || marked_files(&dir).is_empty());
        assert_whole(&open(&dir).await, last).await;
        let is_old = inode(dir.join("annal.redb")) == old;
        killer.count(is_killed, if is_old { "the old file" } else { "the new file" });
    }
    home.json("purge");
    assert_eq!((marked_files(&dir), drafts_in(&dir)), (vec![], 0));
    killer.report();
}
