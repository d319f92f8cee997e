use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use annal::{Engine, ListElements, NewElement, Options};

use crate::fixture::*;

const WRITES: usize = 200;

/// What each child process does: wait for stdin to close, then write, and print each acknowledgement.
async fn write_and_acknowledge(store: String) {
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    let engine = Engine::open_with(store, Options::default().tokenizer(Words)).await.unwrap();
    for n in 0..WRITES {
        let memory = NewElement::memory(format!("write {n} of process {}", std::process::id()));
        println!("\nack {}", engine.add_element(memory).await.unwrap().id);
    }
}

#[tokio::test]
async fn eight_processes_create_one_store_and_lose_no_write_when_one_is_killed() {
    if let Ok(store) = std::env::var("WRITER_STORE") {
        return write_and_acknowledge(store).await;
    }
    let dir = tempfile::tempdir().unwrap();
    let store = dir.path().join("new/store");
    let spawn = |_| {
        Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "processes::eight_processes"])
            .env("WRITER_STORE", &store)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut writers: Vec<_> = (0..8).map(spawn).collect();
    writers.iter_mut().for_each(|writer| drop(writer.stdin.take()));

    let mut acknowledged = BTreeSet::new();
    for (n, mut writer) in writers.into_iter().enumerate() {
        for line in BufReader::new(writer.stdout.take().unwrap()).lines() {
            acknowledged.extend(line.unwrap().strip_prefix("ack ").map(str::to_owned));
            if n == 0 && acknowledged.len() == 20 {
                writer.kill().unwrap();
            }
        }
        assert_eq!(writer.wait().unwrap().success(), n > 0);
    }

    let engine = Engine::open(&store).await.unwrap();
    let stored =
        engine.list_elements(ListElements::default().limit(8 * WRITES)).await.unwrap().elements;
    assert!(acknowledged.len() >= 7 * WRITES + 20);
    assert!(acknowledged.is_subset(&ids(&stored).into_iter().map(String::from).collect()));
    // The killed process may have committed one write that it never heard back about.
    assert!(stored.len() <= acknowledged.len() + 1);
    assert_eq!(
        stored.iter().map(|memory| &memory.content).collect::<BTreeSet<_>>().len(),
        stored.len()
    );
    assert_sound(&engine).await;
}
