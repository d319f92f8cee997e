use std::time::Duration;

use annal::ErrorCode::*;
use annal::{BuildContext, GenerateFrames, NewElement, Purge, PutFrame, Rebuild, SearchMemories};
use annal_events::Holder;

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
async fn others_read_and_write_during_a_purge_and_move_to_the_new_file() {
    let store = plain_store().await;
    add_all(&store, [memory("before"), NewElement::memory(MARKER).id("secret")]).await;
    erase(&store, "secret").await;
    let (dir, other, idle) =
        (store.dir.path().to_owned(), open(&store.dir).await, open(&store.dir).await);
    let engines = [("own", Engine::clone(&store)), ("other", other.clone())];
    // The purge waits for this, which would hang if it had to wait for the purge.
    let progress = midway(move || {
        block_on(async {
            for (id, engine) in engines.into_iter().chain([("new", open(dir).await)]) {
                engine.get_element("before").await.unwrap();
                engine.add_element(memory(id)).await.unwrap();
            }
        })
    });
    assert_eq!(store.purge(Purge::default().progress(progress)).await.unwrap().position, 6);
    assert_eq!(marked_files(&store.dir), [""; 0]);
    assert!(Holder::all(store.dir.path()).iter().all(|holder| !holder.has_old_file));

    other.add_element(memory("after")).await.unwrap();
    for engine in [&idle, &*store, &open(&store.dir).await] {
        assert_eq!(engine.search_memories(SearchMemories::new("new own")).await.unwrap().total, 2);
        assert_eq!(listed(engine, Default::default()).await.len(), 5);
    }
    store.assert_sound().await;
}

#[tokio::test]
async fn what_is_erased_during_a_purge_stays_erased_and_is_known_to_need_another() {
    let store = plain_store().await;
    store.add_element(NewElement::memory(MARKER).id("secret")).await.unwrap();
    let other = open(&store.dir).await;
    let progress = midway(move || block_on(erase(&other, "secret")));
    store.purge(Purge::default().progress(progress)).await.unwrap();
    refused(store.get_element("secret").await, NotFound, "secret");
    store.assert_sound().await;
    let is_purged =
        async || store.doctor().await.unwrap().checks.iter().any(|it| it.name == "erased" && it.ok);
    assert!(!is_purged().await);
    store.purge(Purge::default()).await.unwrap();
    assert!(is_purged().await && marked_files(&store.dir).is_empty());
}

#[tokio::test]
async fn a_rebuild_that_a_purge_interrupts_starts_again() {
    let store = plain_store().await;
    store.add_element(memory("first")).await.unwrap();
    pad(&store).await;
    let other = open(&store.dir).await;
    let progress = midway(move || block_on(other.purge(Purge::default())).map(drop).unwrap());
    store.rebuild(Rebuild::default().progress(progress)).await.unwrap();
    store.get_element("first").await.unwrap();
    store.assert_sound().await;
}

#[tokio::test]
async fn a_purge_waits_for_a_process_of_the_first_release_and_names_it() {
    let store =
        Store::with(Options::default().tokenizer(Words).lock_timeout(Duration::from_millis(200)))
            .await;
    refused(store.purge(Purge::default()).await, NotFound, "no store");
    store.add_element(memory("a")).await.unwrap();
    // That release holds this lock for as long as it has the file open.
    let lock = std::fs::File::open(store.dir.path().join("open.lock")).unwrap();
    lock.lock_shared().unwrap();
    let holder = if cfg!(target_os = "linux") {
        format!("process {}", std::process::id())
    } else {
        String::new()
    };
    refused(store.purge(Purge::default()).await, Busy, &holder);
    store.add_element(memory("b")).await.unwrap();
    drop(lock);
    assert_eq!(store.purge(Purge::default()).await.unwrap().position, 2);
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
