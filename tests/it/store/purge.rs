use std::sync::mpsc;
use std::time::Duration;

use annal::ErrorCode::*;
use annal::{BuildContext, GenerateFrames, NewElement, Purge, PutFrame, Rebuild, SearchMemories};

use super::*;
use crate::desk::Desk;

#[tokio::test]
async fn after_a_purge_the_marker_is_in_no_file() {
    let desk = Desk::new(&[("a.rs", "fn a() {}")]).await;
    let dir = desk.store.dir.path();
    add_all(&desk, [memory("kept"), NewElement::memory(MARKER).id(MARKER).key(MARKER)]).await;
    let note = desk.put_frame(PutFrame::new("a.rs", MARKER)).await.unwrap();
    desk.append_entries(AppendEntries::new(MARKER).text(Role::User, MARKER)).await.unwrap();
    desk.append_entries(AppendEntries::new("chat").text(Role::User, MARKER)).await.unwrap();
    desk.build_context(BuildContext::default().session(MARKER).query(MARKER)).await.unwrap();
    desk.rebuild(Rebuild::default()).await.unwrap();
    write_file(dir, "search/memories.0/terms", MARKER);
    write_file(dir, ".new-killed.annal", MARKER);

    erase(&desk, MARKER).await;
    desk.erase_frame(&note.frame_id).await.unwrap();
    desk.erase_session(MARKER).await.unwrap();
    desk.erase_entries("chat", "0").await.unwrap();
    let (marked, before) = (marked_files(dir), head(&desk).await);
    assert!(marked.contains(&"annal.redb".into()), "{marked:?}");
    // The index compresses its terms, so their absence shows only in that of its files.
    let mut terms = files_in(dir);
    terms.retain(|path| path.extension().is_some_and(|kind| kind == "term"));
    assert_eq!(terms.len(), 3, "those of memories, of frames and of entries");

    let purged = desk.purge(Purge::default()).await.unwrap();
    assert_eq!(marked_files(dir), [""; 0]);
    assert!(!terms.iter().any(|path| path.exists()));
    assert_eq!((purged.position, purged.hash), before);
    assert_eq!(desk.search_memories(SearchMemories::new("kept")).await.unwrap().total, 1);
    desk.add_element(memory("after")).await.unwrap();
    let reopened = open(dir).await;
    assert_eq!(head(&reopened).await.0, before.0 + 1);
    assert_sound(&reopened).await;
}

#[tokio::test]
async fn other_files_in_the_stores_folder_outlast_a_worker_and_a_purge() {
    let desk = Desk::new(&[("a.rs", "fn a() {}")]).await;
    let dir = desk.store.dir.path();
    let others = ["stamps/a.1", "workers/main.rs", "search/memories.rs", "search/frames/a.png"];
    let ours = format!("stamps/{}.1", "0".repeat(32));
    others.iter().chain([&&*ours]).for_each(|path| write_file(dir, path, "text"));
    desk.generate_frames(GenerateFrames::default()).await.unwrap();
    desk.purge(Purge::default()).await.unwrap();
    assert_eq!(others.map(|path| dir.join(path).exists()), [true; 4]);
    assert!(!dir.join(ours).exists());
}

#[tokio::test]
async fn a_write_that_comes_during_a_purge_waits_and_is_kept() {
    let store = plain_store().await;
    store.add_element(memory("before")).await.unwrap();
    let (dir, own) = (store.dir.path().to_owned(), store.clone());
    let (acknowledge, acknowledged) = mpsc::channel();
    let progress = midway(move || {
        let (ended, has_ended) = mpsc::channel();
        for (id, engine) in [("own", Some(own)), ("other", None)] {
            let (dir, senders) = (dir.clone(), [acknowledge.clone(), ended.clone()]);
            std::thread::spawn(move || {
                let engine = engine.unwrap_or_else(|| block_on(open(dir)));
                block_on(engine.add_element(memory(id))).unwrap();
                senders.iter().for_each(|sender| drop(sender.send(id.to_owned())));
            });
        }
        // Time enough for a write that is not held back to land in the old file.
        let _ = has_ended.recv_timeout(Duration::from_millis(500));
    });
    assert_eq!(store.purge(Purge::default().progress(progress)).await.unwrap().position, 1);

    let written: Vec<_> = acknowledged.iter().collect();
    let reopened = open(&store.dir).await;
    assert_eq!(written.len(), 2);
    for id in written {
        reopened.get_element(&id).await.unwrap();
    }
    assert_sound(&reopened).await;
}

#[tokio::test]
async fn a_purge_is_refused_while_another_engine_has_the_store_open() {
    let store =
        Store::with(Options::default().tokenizer(Words).lock_timeout(Duration::from_millis(200)))
            .await;
    refused(store.purge(Purge::default()).await, NotFound, "no store");
    store.add_element(memory("a")).await.unwrap();
    let other = open(&store.dir).await;
    refused(store.purge(Purge::default()).await, Busy, "the store is open");
    other.add_element(memory("b")).await.unwrap();
    assert_eq!(store.position().await, 2);
}

#[tokio::test]
async fn a_damaged_log_is_not_purged() {
    let store = plain_store().await;
    add_all(&store, [memory("a"), memory("b"), memory("c")]).await;
    store.close().await;
    tamper(&store.dir, |txn| drop(txn.open_table(LOG).unwrap().remove(2 << 16).unwrap()));
    let damaged = open(&store.dir).await;
    refused(damaged.purge(Purge::default()).await, Damaged, "record 2");
    assert_eq!((damaged.get_element("c").await.unwrap().revision, drafts_in(&store.dir)), (1, 0));
}
