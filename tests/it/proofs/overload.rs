//! More writes than the disk can take.

use std::sync::{Arc, RwLock};
use std::task::{Context, Waker};

use annal::Engine;

use super::disk::{Answer, tapped};
use super::workload;
use crate::fixture::memory;

/// Starts 200 writes while the disk is stalled, and abandons them. Returns how many the engine had
/// taken into its own memory, which are those that it goes on to commit.
async fn taken_in(max_writes: u32) -> u64 {
    let (store, gate) = (tempfile::tempdir().unwrap(), Arc::new(RwLock::new(())));
    let disk = gate.clone();
    let options = tapped(workload::options().max_writes(max_writes), move |_| {
        drop(disk.read().unwrap());
        Answer::Do
    });
    let engine = Engine::open_with(&store, options).await.unwrap();
    let write = |n: u32| {
        Box::pin(tokio::task::coop::unconstrained(engine.add_element(memory(&n.to_string()))))
    };
    let mut writes: Vec<_> = (0..200).map(write).collect();
    {
        let _stalled = gate.write().unwrap();
        let mut context = Context::from_waker(Waker::noop());
        assert!(writes.iter_mut().all(|write| write.as_mut().poll(&mut context).is_pending()));
        // The first few have been handed over, and are waited for. The callers of the rest give up.
        writes.truncate(max_writes as usize);
    }
    for write in writes {
        write.await.unwrap();
    }
    engine.close().await;
    Engine::open(&store).await.unwrap().stats().await.unwrap().position
}

#[tokio::test]
async fn writes_past_the_bound_wait_with_their_callers() {
    assert_eq!(taken_in(8).await, 8);
}
