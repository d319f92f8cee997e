//! Replicas without a follower, so that each test says when one catches up.

mod memory;

use std::ops::Deref;

use jiff::SignedDuration;
use tempfile::TempDir;

use super::*;
use crate::event::Erasure;
use crate::journal::tests::{NAMES, SCHEMA, named};
use crate::{Event, Head, Store, StoreError, StoreOptions};
use memory::{Cut, Memory};

struct Node(Store, TempDir);

impl Deref for Node {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl Node {
    fn on(upstream: Option<&Memory>) -> Self {
        Self::in_folder(tempfile::tempdir().unwrap(), upstream)
    }

    fn in_folder(dir: TempDir, upstream: Option<&Memory>) -> Self {
        let upstream = upstream.map(|it| std::sync::Arc::new(it.clone()) as _);
        let options = StoreOptions { upstream, ..StoreOptions::default() };
        Self(Store::open(dir.path(), &SCHEMA, options).unwrap(), dir)
    }

    fn reopened(self, upstream: Option<&Memory>) -> Self {
        self.0.close();
        Self::in_folder(self.1, upstream)
    }

    fn append(&self, events: Vec<Event>) -> Result<()> {
        self.transact(&mut |txn| {
            txn.set_clock(self.now());
            txn.append("tester", None, events.clone()).is_ok()
        })
    }

    fn add(&self, ids: &str) -> Result<()> {
        ids.split(' ').try_for_each(|id| self.append(named(id)))
    }

    fn erase(&self, position: u64) {
        let events = vec![EventId::new(position, 0)];
        self.append(vec![Event::PayloadsErased(Erasure { events })]).unwrap();
    }

    fn pull(&self) -> Result<()> {
        self.catch_up(&|_, _| {})
    }

    fn push_to(&self, upstream: &Memory) -> Result<u64> {
        self.push(std::sync::Arc::new(upstream.clone()), &|_, _| {}).map(|(_, sent)| sent)
    }

    fn head(&self) -> Head {
        self.read(|views| views.log().head()).unwrap()
    }

    /// It also has to verify.
    fn names(&self) -> String {
        assert!(self.verify(None).unwrap().ok);
        let all = |views: &crate::Views<'_>| -> Result<Vec<String>> {
            views.table(&NAMES)?.all()?.map(|row| row?.value()).collect()
        };
        self.read(all).unwrap().join(" ")
    }
}

fn two_nodes() -> (Memory, Node, Node) {
    let upstream = Memory::new();
    let [a, b] = [(); 2].map(|()| Node::on(Some(&upstream)));
    (upstream, a, b)
}

#[test]
fn a_write_catches_up_first_and_nothing_exists_before_the_first() {
    let (upstream, a, b) = two_nodes();
    a.pull().unwrap();
    assert!(!a.exists() && upstream.database().store_id.is_none());
    a.add("1 2 3").unwrap();
    b.add("4").unwrap();
    a.add("5").unwrap();
    b.pull().unwrap();
    assert_eq!((a.names(), a.head()), ("1 2 3 4 5".into(), b.head()));
    assert_eq!(b.replica_status().unwrap().position, 5);
}

#[test]
fn a_write_whose_connection_dies_at_its_commit_is_logged_once() {
    let (upstream, a, _) = two_nodes();
    for (cut, id) in [(Cut::BeforeCommit, "1"), (Cut::AfterCommit, "2")] {
        upstream.database().cut = Some(cut);
        a.add(id).unwrap();
        assert!(upstream.database().cut.is_none());
    }
    assert_eq!((a.names(), upstream.database().records.len()), ("1 2".into(), 2));

    upstream.database().cut = Some(Cut::AfterCommitForGood);
    assert!(matches!(a.add("3"), Err(StoreError::OutcomeUnknown(_))));
    assert!(matches!(a.add("4"), Err(StoreError::Unavailable(_))));
    assert_eq!(a.names(), "1 2");
    upstream.database().is_down = false;
    a.add("5").unwrap();
    assert_eq!(a.names(), "1 2 3 5");
}

#[test]
fn an_interrupted_catch_up_keeps_only_pages_whose_erasures_it_has_seen() {
    let (upstream, a, b) = two_nodes();
    a.add("1 2 3 4 5 6").unwrap();
    a.erase(3);
    upstream.database().fails_after = Some(4);
    assert!(matches!(b.pull(), Err(StoreError::Unavailable(_))));
    let b = b.reopened(Some(&upstream));
    assert_eq!((b.names(), b.has_joined()), ("1 2".into(), false));
    upstream.database().fails_after = None;
    b.pull().unwrap();
    assert!(a.has_joined() && b.has_joined());
    assert_eq!((b.names(), b.head()), ("1 2 4 5 6".into(), a.head()));
}

#[test]
fn a_record_that_was_altered_upstream_is_not_taken() {
    let alterations: [fn(&mut StoredRecord); 3] =
        [|it| it.header[50] ^= 1, |it| it.payloads[0].1[20] ^= 1, |it| it.payloads.clear()];
    for alter in alterations {
        let (upstream, a, b) = two_nodes();
        a.add("1 2 3 4").unwrap();
        alter(&mut upstream.database().records[2]);
        assert!(matches!(b.pull(), Err(StoreError::Diverged(why)) if why.contains("record 3")));
        assert_eq!(b.names(), "1 2");
    }
}

#[test]
fn a_replica_stops_whether_a_history_that_lost_commits_is_shorter_as_long_or_longer() {
    let (upstream, a, b) = two_nodes();
    a.add("1 2").unwrap();
    upstream.database().records.pop();
    for next in ["x", "y", "z"] {
        let before = upstream.database().records.len();
        assert!(matches!(a.pull(), Err(StoreError::Diverged(_))));
        assert!(matches!(a.add("3"), Err(StoreError::Diverged(_))));
        assert_eq!((a.names(), upstream.database().records.len()), ("1 2".into(), before));
        b.add(next).unwrap();
        assert!(matches!(a.push_to(&upstream), Err(StoreError::Diverged(_))));
    }
}

#[test]
fn a_push_gives_back_what_the_upstream_has_lost() {
    let (upstream, a, b) = two_nodes();
    a.add("1 2").unwrap();
    let backup = upstream.database().records.clone();
    a.erase(1);
    upstream.database().records = backup;
    assert_eq!(a.push_to(&upstream).unwrap(), 1);
    assert!(upstream.database().records[0].payloads.is_empty());
    b.add("3").unwrap();
    a.pull().unwrap();
    assert_eq!(a.names(), "2 3");
}

#[test]
fn a_store_writes_only_with_the_setting_that_it_has_recorded() {
    let (upstream, own) = (Memory::new(), Node::on(None));
    own.add("1").unwrap();
    let unpushed = own.reopened(Some(&upstream));
    assert!(matches!(unpushed.add("2"), Err(StoreError::WrongUpstream(_))));
    assert_eq!(unpushed.push_to(&upstream).unwrap(), 1);
    unpushed.add("2").unwrap();

    let unset = unpushed.reopened(None);
    unset.purge(&|_, _| {}, &mut || {}).unwrap();
    assert!(matches!(unset.add("3"), Err(StoreError::NeedsUpstream(_))));
    let other = Memory::new();
    Node::on(Some(&other)).add("other").unwrap();
    let misled = unset.reopened(Some(&other));
    assert!(matches!(misled.add("3"), Err(StoreError::WrongUpstream(_))));
    assert!(matches!(misled.push_to(&other), Err(StoreError::WrongUpstream(_))));

    let head = misled.head();
    assert_eq!(misled.detach().unwrap(), Some(head));
    let detached = misled.reopened(None);
    detached.add("3").unwrap();
    assert_eq!((detached.names(), upstream.database().records.len()), ("1 2 3".into(), 2));
}

#[test]
fn a_node_keeps_the_upstreams_time() {
    let (upstream, a, _) = two_nodes();
    for hours in [-2, 3] {
        upstream.database().skew = SignedDuration::from_hours(hours);
        a.add("1").unwrap();
        let ahead = a.head().time.duration_since(Timestamp::now()).as_secs_f64() / 3600.0;
        assert_eq!(ahead.round() as i64, hours);
    }
}
