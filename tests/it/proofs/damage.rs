//! Flipped bytes and cut files, through the binary.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use annal::Engine;
use redb::{ConcurrencyMode, TableDefinition};

use super::disk::{Answer, Call, tapped};
use super::*;
use crate::cli::Home;
use crate::fixture::{Store, memory};

const PAGE: usize = 4096;
/// The bytes of redb's header.
const HEADER: usize = 320;
const READS: [&str; 12] = [
    "log",
    "memory search orders",
    "memory get db",
    "memory get tone",
    "memory history refunds",
    "memory pack",
    "element links refunds",
    "session export s",
    "session search order",
    "context show last",
    "queue list",
    "rebuild --check",
];
const WRITES: [&str; 3] = ["link db needs carrier", "rebuild memories", "verify"];

#[derive(Debug, Clone, Copy)]
enum Harm {
    Flip { at: usize, bits: u8 },
    ZeroPage(usize),
    Cut(usize),
}

impl Harm {
    fn done_to(self, file: &[u8]) -> Vec<u8> {
        let mut file = file.to_vec();
        match self {
            Self::Flip { at, bits } => file[at] ^= bits,
            Self::ZeroPage(page) => file[page * PAGE..][..PAGE].fill(0),
            Self::Cut(len) => file.truncate(len),
        }
        file
    }
}

/// Runs a command, which has to end with a reply or with an error. Gives the reply or the error's code.
fn run(home: &Home, line: &str) -> Finding<Result<String, String>> {
    let mut command =
        home.command_in("", &format!("--json --project {} {line}", workload::PROJECT));
    command.stdout(File::create(home.path("out"))?).stderr(File::create(home.path("err"))?);
    let (mut child, start) = (command.spawn()?, Instant::now());
    while child.try_wait()?.is_none() && start.elapsed() < HANG {
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill()?;
    let status = child.wait()?;
    let [out, err] = ["out", "err"].map(|name| std::fs::read_to_string(home.path(name)).unwrap());
    let error =
        err.lines().last().and_then(|last| serde_json::from_str::<serde_json::Value>(last).ok());
    match (status.code(), error.as_ref().and_then(|error| error["code"].as_str())) {
        _ if err.contains("panicked") => Err(format!("`{line}` shows a panic: {err}").into()),
        (Some(0), _) => Ok(Ok(out)),
        (Some(1 | 2), Some(code)) => Ok(Err(code.into())),
        _ => Err(format!("`{line}` hangs or crashes: {status}: {err}").into()),
    }
}

fn home_of(file: &[u8]) -> Home {
    let home = Home::new();
    home.write(&format!("store/{FILE}"), file);
    home
}

fn replies(home: &Home) -> Finding<Vec<Result<String, String>>> {
    READS.iter().map(|line| run(home, line)).collect()
}

/// Returns whether `verify` reported damage. If it did not, the store has to work as before. If it
/// did, each read has to give the right answer or `Damaged`.
fn judge(file: &[u8], usual: &[Result<String, String>]) -> Finding<bool> {
    let home = home_of(file);
    let verdict = run(&home, "verify")?;
    // One flag of the header asks for recovery, which comes before any command.
    let is_untouched = file_of(home.path("store")) == file;
    require(is_untouched || verdict.is_ok(), "verify changed a damaged file")?;
    require(
        verdict.as_ref().err().is_none_or(|code| code == "Damaged"),
        format!("verify says {verdict:?}"),
    )?;
    for ((line, reply), usual) in READS.iter().zip(replies(&home)?).zip(usual) {
        let is_refused = reply.as_ref().is_err_and(|code| code == "Damaged");
        require(reply == *usual || verdict.is_err(), "it verifies, and the data has changed")?;
        require(reply == *usual || is_refused, format!("`{line}` gives {reply:?}"))?;
    }
    for line in WRITES {
        let outcome = run(&home, line)?;
        require(
            outcome.is_ok() || outcome == verdict,
            format!("`verify` gives {verdict:?}, and then `{line}` gives {outcome:?}"),
        )?;
    }
    Ok(verdict.is_err())
}

/// The checked-in store with this release's views, and its replies.
fn specimen() -> (Vec<u8>, Vec<Result<String, String>>) {
    let home = home_of(&release::first_store());
    let usual = replies(&home).unwrap();
    let refusals: Vec<_> = usual.iter().filter_map(|reply| reply.as_ref().err()).collect();
    assert_eq!(refusals, ["NotFound"], "only the memory that was forgotten");
    (file_of(home.path("store")), usual)
}

#[test]
fn damage_is_reported_or_harmless_and_no_command_hangs_or_crashes() {
    let ((file, usual), mut dice) = (specimen(), Dice::new("damage"));
    let written: Vec<_> = (0..file.len()).filter(|&at| file[at] != 0).collect();
    let (cases, mut reported) = (sized(24, 800), 0);
    for case in 0..cases {
        let (at, bits) = (written[dice.below(written.len())], 1 << dice.below(8));
        let harm = match case % 8 {
            0 => Harm::Flip { at: dice.below(HEADER), bits },
            // A page starts with its type, its count and its offsets.
            1 | 2 => Harm::Flip { at: at / PAGE * PAGE + dice.below(32), bits },
            3 => Harm::Flip { at, bits: 0xff },
            4 => Harm::ZeroPage(at / PAGE),
            5 => Harm::Cut([at, at / PAGE * PAGE, dice.below(HEADER)][dice.below(3)]),
            _ => Harm::Flip { at, bits },
        };
        reported += usize::from(
            judge(&harm.done_to(&file), &usual).unwrap_or_else(|error| panic!("{harm:?}: {error}")),
        );
    }
    assert!(reported > 0 && reported < cases);
    println!("damage: {cases} files, {reported} reported, the rest unharmed");
}

/// The file after a change to the log's rows that leaves redb's checksums right.
fn tampered(file: &[u8], change: impl FnOnce(&mut redb::Table<'_, u64, &[u8]>)) -> Vec<u8> {
    let store = store_of(file);
    let mut builder = redb::Builder::new();
    let database = builder
        .set_concurrency_mode(ConcurrencyMode::MultiWriter)
        .open(store.path().join(FILE))
        .unwrap();
    let txn = database.begin_write().unwrap();
    change(&mut txn.open_table(TableDefinition::new("log")).unwrap());
    txn.commit().unwrap();
    drop(database);
    file_of(&store)
}

#[test]
fn the_harness_finds_a_wrong_answer_beside_reported_damage() {
    let (file, usual) = specimen();
    let gone = |log: &mut redb::Table<'_, u64, &[u8]>| drop(log.remove((1 << 16) + 1).unwrap());
    let finding = judge(&tampered(&file, gone), &usual).unwrap_err().to_string();
    assert!(finding.starts_with("`log` gives Ok"), "{finding}");
}

#[test]
fn the_harness_finds_a_loss_that_verify_cannot_see_without_a_saved_head() {
    let (file, usual) = specimen();
    let shortened = tampered(&file, |log| log.retain_in(10 << 16.., |_, _| false).unwrap());
    assert_eq!(
        judge(&shortened, &usual).unwrap_err().to_string(),
        "it verifies, and the data has changed"
    );
}

async fn first_bad_position(file: &[u8]) -> Option<u64> {
    let store = store_of(file);
    let found = Engine::open(&store).await.unwrap().verify(None).await.unwrap();
    assert!(file_of(&store) == file, "verify changed the file");
    found.damage.expect("it verifies").position
}

#[tokio::test]
async fn verify_names_the_first_record_that_lacks_a_payload_or_lies_in_a_bad_page() {
    let store = Store::with(workload::options()).await;
    for n in 1..=9 {
        store
            .add_element(memory(&n.to_string()).details(format!("<{n}>{}", "-".repeat(3000))))
            .await
            .unwrap();
    }
    store.close().await;
    let mut file = file_of(&store.dir);
    let gone =
        tampered(&file, |log| [7, 4].iter().for_each(|n| drop(log.remove((n << 16) + 1).unwrap())));
    assert_eq!(first_bad_position(&gone).await, Some(4));

    let copies: Vec<_> = (0..file.len()).filter(|&at| file[at..].starts_with(b"<5>---")).collect();
    copies.iter().for_each(|at| file[at / PAGE * PAGE] = 9);
    let position = first_bad_position(&file).await;
    // Reading a record takes a look at the row after it.
    assert!(matches!(position, Some(4 | 5)), "{position:?}");
}

#[tokio::test]
async fn verify_checks_the_pages_that_only_a_writer_reads() {
    let mut file = specimen().0;
    let copies: Vec<_> =
        (0..file.len()).filter(|&at| file[at..].starts_with(b"allocator_state")).collect();
    assert!(!copies.is_empty());
    copies.iter().for_each(|&at| file[at] ^= 1);
    assert_eq!(first_bad_position(&file).await, None);
}

#[tokio::test]
async fn a_writer_commits_at_any_point_of_a_verification_and_does_not_fail_it() {
    let store = store_of(&specimen().0);
    let impatient = workload::options().lock_timeout(Duration::ZERO);
    let writer = Engine::open_with(&store, impatient).await.unwrap();
    let (dice, commits) = (Mutex::new(Dice::new("beside")), Arc::new(Mutex::new(Vec::new())));
    let outcomes = commits.clone();
    let options = tapped(workload::options(), move |call| {
        assert!(matches!(call, Call::Read(_) | Call::Len), "verify writes");
        let mut outcomes = outcomes.lock().unwrap();
        // Every reader holds a lock for the moment that it takes to read the header.
        if matches!(call, Call::Read(PAGE..))
            && outcomes.len() < sized(30, 300)
            && dice.lock().unwrap().below(16) == 0
        {
            let write = writer.add_element(memory(&format!("beside-{}", outcomes.len())));
            let outcome = std::thread::scope(|scope| {
                scope.spawn(|| crate::fixture::block_on(write)).join().unwrap()
            });
            outcomes.push(outcome.map(drop));
        }
        Answer::Do
    });
    let reader = Engine::open_with(&store, options).await.unwrap();
    while commits.lock().unwrap().len() < sized(30, 300) {
        let found = reader.verify(None).await.unwrap();
        assert!(found.ok, "{found:?}");
    }
    assert!(commits.lock().unwrap().iter().all(Result::is_ok), "{commits:?}");
}

#[tokio::test]
async fn a_bad_offset_in_the_list_of_tables_fails_a_write_and_not_the_process() {
    let file = specimen().0;
    let lists = (0..file.len()).filter(|&at| file[at..].starts_with(b"view.memories"));
    let (pages, mut refused) = (lists.map(|at| at / PAGE * PAGE).collect::<Vec<_>>(), 0);
    for offset in 44..84 {
        let mut file = file.clone();
        pages.iter().for_each(|page| file[page + offset] ^= 2);
        let store = store_of(&file);
        let write = async {
            Engine::open_with(&store, workload::options()).await?.add_element(memory("m")).await
        };
        refused +=
            usize::from(write.await.is_err_and(|error| error.code() == annal::ErrorCode::Damaged));
    }
    assert!(refused > 0);
}
