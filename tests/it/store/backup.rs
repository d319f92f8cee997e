use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use annal::ErrorCode::*;
use annal::{CopyStore, ExportLog, ImportLog, Input, NewElement, UpdateElement};

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_is_a_moment_of_a_store_that_others_write_and_erase_in() {
    let store = plain_store().await;
    pad(&store).await;
    let (writer, is_done) = (open(&store.dir).await, Arc::new(AtomicBool::new(false)));
    let stop = is_done.clone();
    let writing = tokio::spawn(async move {
        for n in (0..).take_while(|_| !stop.load(Relaxed)) {
            add_all(&writer, [memory(&format!("kept{n}")), memory("passing")]).await;
            erase(&writer, "passing").await;
        }
    });
    for _ in 0..3 {
        let (dir, before) = (tempfile::tempdir().unwrap(), store.position().await);
        let copied = store.copy_store(CopyStore::new(dir.path())).await.unwrap();
        assert!(copied.position >= before && copied.records == copied.position);
        assert!(store.verify(Some((copied.position, copied.hash))).await.unwrap().ok);
        assert_sound(&open(&dir).await).await;
    }
    is_done.store(true, Relaxed);
    writing.await.unwrap();
}

#[tokio::test]
async fn an_erasure_between_two_pages_is_taken_whole() {
    for is_export in [false, true] {
        let store = plain_store().await;
        store.add_element(NewElement::memory("first").id("m")).await.unwrap();
        add_many(&store, 4100).await;
        store.update_element(UpdateElement::new("m").content("second")).await.unwrap();
        let (eraser, dir) = (store.clone(), tempfile::tempdir().unwrap());
        let progress = midway(move || block_on(erase(&eraser, "m")));
        let (file, folder) = (dir.path().join("log"), dir.path().join("store"));
        if is_export {
            store.export_log(ExportLog::path(&file).progress(progress)).await.unwrap();
            open(&folder).await.import_log(ImportLog::new(Input::path(file))).await.unwrap();
        } else {
            store.copy_store(CopyStore::new(&folder).progress(progress)).await.unwrap();
        }
        let copy = open(&folder).await;
        assert_eq!(copy.verify(Some(head(&store).await)).await.unwrap().erased, 2);
        refused(copy.element_history("m").await, NotFound, "not found");
    }
}

#[tokio::test]
async fn a_backup_is_private_has_the_configuration_and_replaces_no_store() {
    let (store, home) = (plain_store().await, tempfile::tempdir().unwrap());
    let dir = home.path().join("backups/monday");
    refused(store.copy_store(CopyStore::new(&dir)).await, NotFound, "no store");
    store.add_element(memory("a")).await.unwrap();
    write_file(&store.dir, "config.toml", "# mine");
    store.copy_store(CopyStore::new(&dir)).await.unwrap();
    assert_eq!(std::fs::read(dir.join("config.toml")).unwrap(), b"# mine");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&dir.metadata().unwrap()) & 0o777, 0o700);

    store.add_element(memory("b")).await.unwrap();
    refused(store.copy_store(CopyStore::new(&dir)).await, AlreadyExists, "holds a store");
    refused(
        store.copy_store(CopyStore::new(store.dir.path())).await,
        AlreadyExists,
        "holds a store",
    );
    refused(
        store.copy_store(CopyStore::new(dir.join("config.toml"))).await,
        InvalidInput,
        "not a folder",
    );
    assert_eq!(head(&open(&dir).await).await.0, 1);
}
