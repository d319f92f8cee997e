//! The journal and the store beneath it, with a view that lists session names.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use super::*;
use crate::event::{Erasure, Origin, SessionName};
use crate::{Event, EventId, Key, Log, Record, Schema, StoreOptions, Table, View};

fn fold(table: &mut Table<'_>, record: &Record) -> Result<()> {
    for (id, event) in record.events() {
        match event {
            Event::SessionStarted(_, Some(name)) => {
                assert_ne!(name.id, "panic");
                table.put(&Key::new(0).event(id), &name.id)?;
            }
            Event::PayloadsErased(erasure) => {
                erasure.events.iter().try_for_each(|&id| table.delete(&Key::new(0).event(id)))?;
            }
            _ => {}
        }
    }
    Ok(())
}

pub(crate) static NAMES: View = View { name: "names", fold };
pub(crate) static SCHEMA: Schema = Schema { version: 1, views: &[&NAMES] };
static NEXT_SCHEMA: Schema = Schema { version: 2, views: &[&NAMES] };

fn start_with(dir: &Path, schema: &'static Schema, options: StoreOptions) -> Journal {
    Journal::start(Arc::new(Store::open(dir, schema, options).unwrap()), 16).unwrap()
}

fn start(dir: &Path) -> Journal {
    start_with(dir, &SCHEMA, StoreOptions::default())
}

fn wait<T>(reply: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(reply)
}

pub(crate) fn named(id: &str) -> Vec<Event> {
    vec![Event::SessionStarted(Origin::default(), Some(Box::new(SessionName { id: id.into() })))]
}

fn add(journal: &Journal, id: &'static str) -> impl Future<Output = Result<()>> + use<> {
    journal.submit(move |txn| txn.append("tester", None, named(id)))
}

fn names(journal: &Journal) -> Result<Vec<String>> {
    journal.store().read(|views| views.table(&NAMES)?.all()?.map(|row| row?.value()).collect())
}

/// Holds the journal inside a transaction until the returned sender is dropped.
fn stall(journal: &Journal) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (enter, entered) = mpsc::channel();
    drop(journal.submit(move |_| {
        let _ = enter.send(());
        let _ = released.recv();
        Ok::<_, StoreError>(())
    }));
    entered.recv().unwrap();
    release
}

fn tamper(journal: &Journal, change: impl FnOnce(&mut redb::Table<'_, u64, &[u8]>)) {
    let edit = |txn: &redb::WriteTransaction, _| {
        change(&mut txn.open_table(Log::TABLE)?);
        Ok(true)
    };
    journal.store().write(edit).unwrap();
}

fn three_records(dir: &Path) -> Journal {
    let journal = start(dir);
    for id in ["a", "b", "c"] {
        wait(add(&journal, id)).unwrap();
    }
    journal
}

fn first_bad_position(journal: &Journal) -> Option<u64> {
    journal.store().verify(None).unwrap().damage?.position
}

#[test]
fn a_store_reads_as_empty_until_the_first_write_creates_it() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("deep/store");
    let (reader, writer) = (start(&dir), start(&dir));
    assert!(names(&reader).unwrap().is_empty());
    assert!(!dir.exists());
    wait(add(&writer, "a")).unwrap();
    assert_eq!(names(&reader).unwrap(), ["a"]);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&dir.metadata().unwrap()) & 0o777, 0o700);
}

#[test]
fn waiting_commands_share_a_commit_and_a_failed_one_leaves_no_trace() {
    let dir = tempfile::tempdir().unwrap();
    let journal = start(dir.path());
    let stalled = stall(&journal);
    let first = add(&journal, "a");
    let failed = journal.submit(|txn| {
        txn.append("tester", None, named("half"))?;
        Err::<(), _>(StoreError::Io("refused".into()))
    });
    let panicked = add(&journal, "panic");
    let last = add(&journal, "b");
    drop(stalled);
    assert!(wait(first).is_ok() && wait(last).is_ok());
    assert!(matches!(wait(failed), Err(StoreError::Io(_))));
    assert!(matches!(wait(panicked), Err(StoreError::Panicked(_))));
    assert_eq!(names(&journal).unwrap(), ["a", "b"]);
    assert_eq!(journal.stats().commits, 1);
    assert_eq!(journal.store().verify(None).unwrap().position, 2);
}

#[test]
fn a_full_queue_refuses_and_a_stopped_journal_says_closed() {
    let dir = tempfile::tempdir().unwrap();
    let journal = start(dir.path());
    let stalled = stall(&journal);
    let queued: Vec<_> = (0..16).map(|_| add(&journal, "a")).collect();
    assert!(matches!(wait(add(&journal, "b")), Err(StoreError::Overloaded)));
    drop(stalled);
    journal.stop();
    assert!(queued.into_iter().all(|reply| wait(reply).is_ok()));
    assert!(matches!(wait(add(&journal, "c")), Err(StoreError::Closed)));
}

#[test]
fn a_held_lock_fails_other_writers_but_not_readers() {
    let dir = tempfile::tempdir().unwrap();
    let holder = three_records(dir.path());
    let stalled = stall(&holder);
    let options = StoreOptions { lock_timeout: Duration::from_millis(50), ..Default::default() };
    let other = start_with(dir.path(), &SCHEMA, options);
    assert_eq!(names(&other).unwrap().len(), 3);
    assert!(matches!(wait(add(&other, "d")), Err(StoreError::Busy)));
    drop(stalled);
    holder.stop();
    wait(add(&other, "d")).unwrap();
}

#[test]
fn time_runs_backwards_only_after_a_jump() {
    let dir = tempfile::tempdir().unwrap();
    let last = three_records(dir.path()).store().read(|views| views.log().head()).unwrap().time;
    for (key, seconds, time) in [("d", 50, 0), ("e", 70, 70)] {
        let before = move |seconds| last - jiff::SignedDuration::from_secs(seconds);
        let options =
            StoreOptions { clock: Arc::new(move || before(seconds)), ..Default::default() };
        let journal = start_with(dir.path(), &SCHEMA, options);
        wait(add(&journal, key)).unwrap();
        assert_eq!(journal.store().read(|views| views.log().head()).unwrap().time, before(time));
        assert!(journal.store().verify(None).unwrap().ok);
    }
}

#[test]
fn a_changed_or_missing_row_fails_verification_at_its_position() {
    use redb::ReadableTable;
    let header = 2 << 16;
    for (key, remove) in [(header, false), (header, true), (header + 1, false), (header + 1, true)]
    {
        let dir = tempfile::tempdir().unwrap();
        let journal = three_records(dir.path());
        assert!(journal.store().verify(None).unwrap().ok);
        tamper(&journal, |log| {
            let mut row = log.get(key).unwrap().unwrap().value().to_vec();
            *row.last_mut().unwrap() ^= 1;
            match remove {
                true => log.remove(key).unwrap(),
                false => log.insert(key, row.as_slice()).unwrap(),
            };
        });
        assert_eq!(first_bad_position(&journal), Some(2), "key {key}, removed: {remove}");
    }
}

#[test]
fn a_resealed_record_breaks_the_next_link() {
    let dir = tempfile::tempdir().unwrap();
    let journal = three_records(dir.path());
    let mut forged = journal.store().read(|views| views.log().record(2)).unwrap();
    forged.events = named("forged");
    let forged = forged.seal(|| Ok([0; 16])).unwrap();
    tamper(&journal, |log| {
        log.insert(2 << 16, forged.header.as_slice()).unwrap();
        log.insert((2 << 16) + 1, forged.payloads[0].1.as_slice()).unwrap();
    });
    assert_eq!(first_bad_position(&journal), Some(3));
}

#[test]
fn a_cut_log_fails_against_a_saved_head() {
    let dir = tempfile::tempdir().unwrap();
    let journal = three_records(dir.path());
    let before = journal.store().verify(None).unwrap();
    let saved = Some((before.position, before.hash));
    assert!(journal.store().verify(saved).unwrap().ok);
    tamper(&journal, |log| log.retain_in(3 << 16.., |_, _| false).unwrap());
    // The process that wrote the record misses it by itself. Any other needs the saved head.
    assert!(matches!(journal.store().verify(None), Err(StoreError::Replaced(_))));
    drop(journal);
    let journal = start(dir.path());
    assert!(journal.store().verify(None).unwrap().ok);
    assert!(!journal.store().verify(saved).unwrap().ok);
}

#[test]
fn a_log_with_an_erased_payload_verifies_and_replays() {
    let dir = tempfile::tempdir().unwrap();
    let journal = three_records(dir.path());
    let erasure = Event::PayloadsErased(Erasure { events: vec![EventId::new(2, 0)] });
    wait(journal.submit(move |txn| txn.append("tester", None, vec![erasure.clone()]))).unwrap();
    let verification = journal.store().verify(None).unwrap();
    assert!(verification.ok && verification.erased == 1);
    assert_eq!(journal.store().rebuild(&[&NAMES], &|_, _| {}).unwrap(), 4);
    assert_eq!(names(&journal).unwrap(), ["a", "c"]);
}

#[test]
fn a_wrong_view_is_found_by_a_check_and_mended_by_a_rebuild() {
    let dir = tempfile::tempdir().unwrap();
    let journal = three_records(dir.path());
    let store = journal.store();
    store.checkpoint().unwrap();
    let spoil = |txn: &redb::WriteTransaction, _| {
        txn.open_table(crate::views::rows_of("view.names.1"))?.pop_last()?;
        Ok(true)
    };
    store.write(spoil).unwrap();
    assert_eq!(store.check_views(&[&NAMES], &|_, _| {}).unwrap(), (3, vec!["names"]));
    store.rebuild(&[&NAMES], &|_, _| {}).unwrap();
    assert_eq!(store.check_views(&[&NAMES], &|_, _| {}).unwrap(), (3, vec![]));
}

#[test]
fn a_newer_release_rebuilds_the_views_and_an_older_one_then_refuses() {
    let dir = tempfile::tempdir().unwrap();
    let older = three_records(dir.path());
    let newer = start_with(dir.path(), &NEXT_SCHEMA, StoreOptions::default());
    assert_eq!(names(&newer).unwrap(), ["a", "b", "c"]);
    assert!(matches!(names(&older), Err(StoreError::Newer(_))));
    assert!(matches!(wait(add(&older, "d")), Err(StoreError::Newer(_))));
    let reopened = Store::open(dir.path(), &SCHEMA, StoreOptions::default());
    assert!(matches!(reopened, Err(StoreError::Newer(_))));
}
