//! A store that is moved, deleted or replaced under an open engine.

use std::fs;
#[cfg(target_os = "linux")]
use std::time::Duration;

use annal::ErrorCode::*;
use annal::{CopyStore, Purge};

use super::*;
use crate::cli::Home;

/// An engine on `store`, which has the memories `old` and `new`, and in `backup` only the first.
async fn with_backup(home: &Home) -> Engine {
    let engine = open(home.path("store")).await;
    engine.add_element(memory("old")).await.unwrap();
    engine.copy_store(CopyStore::new(home.path("backup"))).await.unwrap();
    engine.add_element(memory("new")).await.unwrap();
    engine
}

#[tokio::test]
async fn nothing_is_written_while_the_store_is_away_or_an_older_one_is_in_its_place() {
    let home = Home::new();
    let (engine, reader) = (with_backup(&home).await, open(home.path("store")).await);
    let rename = |from, to| fs::rename(home.path(from), home.path(to)).unwrap();
    reader.get_element("new").await.unwrap();
    rename("store", "away");
    refused(engine.add_element(memory("lost")).await, Io, "moved or deleted");
    refused(reader.get_element("new").await, Io, "moved or deleted");
    assert!(!home.path("store").exists());

    rename("backup", "store");
    refused(engine.add_element(memory("lost")).await, Io, "without its record 2");
    refused(reader.get_element("old").await, Io, "without its record 2");

    rename("store", "backup");
    rename("away", "store");
    engine.add_element(memory("kept")).await.unwrap();
    assert_eq!(listed(&reader, Default::default()).await.len(), 3);
    assert_eq!(head(&open(home.path("backup")).await).await.0, 1);
}

#[tokio::test]
async fn an_older_file_that_is_copied_over_the_store_takes_no_write() {
    let home = Home::new();
    let engine = with_backup(&home).await;
    fs::copy(home.path("backup/annal.redb"), home.path("store/annal.redb")).unwrap();
    refused(engine.get_element("old").await, Io, "without its record 2");
    assert!(engine.add_element(memory("lost")).await.is_err());
}

#[tokio::test]
async fn a_copy_that_has_the_whole_log_is_used_in_its_place() {
    let home = Home::new();
    let engine = with_backup(&home).await;
    engine.copy_store(CopyStore::new(home.path("whole"))).await.unwrap();
    fs::remove_dir_all(home.path("store")).unwrap();
    fs::rename(home.path("whole"), home.path("store")).unwrap();
    engine.add_element(memory("kept")).await.unwrap();
    assert_eq!(home.json("memory get kept")["id"], "kept");
}

#[tokio::test]
async fn a_write_whose_file_goes_during_its_commit_is_not_acknowledged() {
    let home = Home::new();
    with_backup(&home).await.close().await;
    // The clock is read with the write lock held.
    let (store, is_armed) = (home.path("store"), std::sync::Arc::new(Mutex::new(false)));
    let trigger = is_armed.clone();
    let clock = move || {
        if *trigger.lock().unwrap() && std::thread::current().name() == Some("annal-journal") {
            let _ = fs::remove_dir_all(&store);
        }
        annal::Timestamp::now()
    };
    let options = Options::default().tokenizer(Words).clock(clock);
    let engine = Engine::open_with(home.path("store"), options).await.unwrap();
    *is_armed.lock().unwrap() = true;
    refused(engine.add_element(memory("lost")).await, OutcomeUnknown, "moved or deleted");
}

#[tokio::test]
async fn deleted_lock_files_lose_no_write_to_a_purge() {
    let home = Home::new();
    let engine = with_backup(&home).await;
    let locks = files_in(&home.path("store"));
    for lock in locks.iter().filter(|path| path.extension().is_some_and(|it| it == "lock")) {
        fs::remove_file(lock).unwrap();
    }
    open(home.path("store")).await.purge(Purge::default()).await.unwrap();
    engine.add_element(memory("kept")).await.unwrap();
    assert_eq!(home.json("memory get kept")["id"], "kept");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn busy_names_the_process_that_has_the_write_lock() {
    let home = Home::new();
    with_backup(&home).await.close().await;
    let options = Options::default().tokenizer(Words).lock_timeout(Duration::from_millis(50));
    let engine = Engine::open_with(home.path("store"), options).await.unwrap();
    let mut builder = redb::Builder::new();
    builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
    let database = builder.open(home.path("store/annal.redb")).unwrap();
    let _writing = database.begin_write().unwrap();
    let holder = format!("process {}", std::process::id());
    refused(engine.add_element(memory("late")).await, Busy, &holder);
}

#[tokio::test]
async fn an_error_of_the_file_system_names_its_path() {
    let home = Home::new();
    let engine = with_backup(&home).await;
    home.write("store/search", "in the way");
    refused(engine.purge(Purge::default()).await, Io, "store/search");
    home.write("file", "");
    refused(engine.copy_store(CopyStore::new(home.path("file/below"))).await, Io, "file/below");
    fs::create_dir_all(home.path("odd/annal.redb")).unwrap();
    assert!(
        Engine::open(home.path("odd")).await.unwrap_err().to_string().contains("odd/annal.redb")
    );
}
