//! A process that is stopped at an I/O call, with whichever locks it holds there.

use std::sync::atomic::{AtomicUsize, Ordering};

use annal::{Engine, ErrorCode};

use super::disk::{Answer, tapped};
use super::*;
use crate::fixture::memory;

const TEST: &str = "proofs::stopped::a_stopped_process";

/// Opens, writes and closes, and at call number `stop` waits for its input to end.
async fn write_once(store: &str, stop: usize) {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let options = tapped(workload::options(), move |_| {
        if CALLS.fetch_add(1, Ordering::SeqCst) == stop {
            Player::say("here");
            std::io::stdin().read_line(&mut String::new()).unwrap();
        }
        Answer::Do
    });
    let engine = Engine::open_with(store, options).await.unwrap();
    engine.add_element(memory("theirs")).await.unwrap();
    engine.close().await;
    Player::say(CALLS.load(Ordering::SeqCst));
}

fn signal(player: &Player, name: &str) -> Finding {
    let kill = format!("kill -{name} {}", player.child.id());
    require(Command::new("sh").args(["-c", &kill]).status()?.success(), kill)
}

fn is_busy<T>(outcome: annal::Result<T>) -> Finding<bool> {
    match outcome {
        Err(error) if error.code() != ErrorCode::Busy => Err(format!("{error:?}").into()),
        outcome => Ok(outcome.is_err()),
    }
}

/// Uses the store beside a process that is stopped at a call. Returns whether a write was refused.
async fn beside(file: &[u8], stop: usize, patience: Duration, hang: Duration) -> Finding<bool> {
    let (store, options) = (store_of(file), workload::options().lock_timeout(patience));
    let engine = Engine::open_with(&store, options.clone()).await?;
    let mut other = Player::start(TEST, store.path(), &stop.to_string());
    require(other.hear().as_deref() == Some("here"), "it never made that call")?;
    signal(&other, "STOP")?;
    let attempts = async {
        is_busy(Engine::open_with(&store, options).await)?;
        is_busy(engine.get_element("first").await)?;
        let verified = engine.verify(None).await;
        require(verified.as_ref().map_or(true, |found| found.ok), format!("{verified:?}"))?;
        is_busy(verified)?;
        is_busy(engine.add_element(memory("ours")).await)
    };
    let was_refused = within(hang, attempts).await?;

    signal(&other, "CONT")?;
    drop(other.child.stdin.take());
    require(other.child.wait()?.success(), "the other process failed when it went on")?;
    require(engine.get_element("ours").await.is_err() == was_refused, "the reply was wrong")?;
    engine.get_element("theirs").await?;
    engine.add_element(memory("last")).await?;
    check_sound(&engine).await?;
    Ok(was_refused)
}

/// Returns how many stops were tried, and at how many a write was refused.
async fn sweep(most: usize, patience: Duration, hang: Duration) -> Finding<[usize; 2]> {
    let store = tempfile::tempdir()?;
    let engine = Engine::open_with(&store, workload::options()).await?;
    engine.add_element(memory("first")).await?;
    engine.close().await;
    let file = file_of(&store);
    let calls =
        Player::start(TEST, store.path(), &usize::MAX.to_string()).hear().ok_or("it failed")?;
    let (stops, mut refused) = (Dice::new("stops").sample(0..calls.parse()?, most), 0);
    for &stop in &stops {
        let outcome = beside(&file, stop, patience, hang).await;
        refused +=
            usize::from(outcome.map_err(|error| format!("stopped at call {stop}: {error}"))?);
    }
    require(refused > 0, "it was never stopped with the lock")?;
    Ok([stops.len(), refused])
}

#[tokio::test]
async fn a_stopped_process_gives_others_an_error_and_never_a_hang() {
    if let Some((store, stop)) = Player::cast() {
        return write_once(&store, stop.parse().unwrap()).await;
    }
    let [stops, refused] =
        sweep(sized(8, usize::MAX), Duration::from_millis(20), HANG).await.unwrap();
    println!("stops: {stops} places, {refused} of them with the lock");
}

#[tokio::test]
async fn the_sweep_finds_a_wait_that_has_no_deadline() {
    let finding =
        sweep(8, Duration::MAX, Duration::from_millis(300)).await.unwrap_err().to_string();
    assert!(finding.ends_with("it hangs"), "{finding}");
}
