//! Work whose caller has gone stops, and counts against that caller until it has.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use annal::{Engine, ExpandMemory, Options, Timestamp, Tokenizer};
use tokio::sync::{Notify, Semaphore};

use crate::fixture::{add_all, link_all, memory};

/// Counts its calls.
struct Counting(Arc<AtomicUsize>);

impl Tokenizer for Counting {
    fn name(&self) -> &str {
        "counting"
    }

    fn count(&self, _: &str) -> u64 {
        self.0.fetch_add(1, SeqCst);
        1
    }
}

/// A walk reads the clock before its first row, and counts tokens after its last.
#[tokio::test]
async fn a_read_that_is_dropped_stops_and_keeps_its_thread_until_then() {
    let (calls, is_waiting) = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
    let gate = Arc::new(Mutex::new(None::<mpsc::Receiver<()>>));
    let (next_gate, waits) = (gate.clone(), is_waiting.clone());
    let clock = move || {
        let gate = next_gate.lock().unwrap().take();
        if let Some(gate) = gate {
            waits.notify_one();
            gate.recv().unwrap();
        }
        Timestamp::now()
    };
    let dir = tempfile::tempdir().unwrap();
    let options = Options::default().tokenizer(Counting(calls.clone())).clock(clock);
    let store = Engine::open_with(&dir, options).await.unwrap();
    add_all(&store, ["a", "b"].map(memory)).await;
    link_all(&store, &[("a", "uses", "b", 1.0)]).await;
    let threads = Arc::new(Semaphore::new(1));
    let engine = store.with_allowance(threads.clone(), Arc::new(()));
    let walk = || engine.expand_memory(ExpandMemory::new("a"));

    calls.store(0, SeqCst);
    assert_eq!(walk().await.unwrap().related_elements.len(), 1);
    assert!(calls.swap(0, SeqCst) > 0);

    let (open, closed) = mpsc::channel();
    *gate.lock().unwrap() = Some(closed);
    tokio::select! {
        _ = walk() => panic!("it did not wait"),
        () = is_waiting.notified() => {}
    }
    assert_eq!(threads.available_permits(), 0);
    store.get_element("a").await.unwrap();
    open.send(()).unwrap();
    engine.get_element("a").await.unwrap();
    assert_eq!(calls.load(SeqCst), 0);
}
