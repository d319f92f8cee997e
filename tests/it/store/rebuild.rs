use std::sync::Arc;

use annal::ErrorCode::*;
use annal::{ListElements, Rebuild};
use redb::{ReadableTable, TableHandle};

use super::*;

fn file_hash(dir: impl AsRef<Path>) -> Hash {
    Hash::of(std::fs::read(dir.as_ref().join("annal.redb")).unwrap())
}

fn delete_views(txn: &WriteTransaction, prefix: &str) {
    let tables: Vec<_> =
        txn.list_tables().unwrap().filter(|it| it.name().starts_with(prefix)).collect();
    assert!(!tables.is_empty());
    for table in tables {
        txn.delete_table(table).unwrap();
    }
}

#[tokio::test]
async fn a_rebuild_holds_a_few_megabytes_at_a_time_and_reports_each_step() {
    let store = plain_store().await;
    pad(&store).await;
    pad(&store).await;
    for check in [false, true] {
        let steps = Arc::new(Mutex::new(Vec::new()));
        let seen = steps.clone();
        let progress = Progress::new(move |done, total| seen.lock().unwrap().push((done, total)));
        assert!(
            store.rebuild(Rebuild::default().check(check).progress(progress)).await.unwrap().ok
        );
        assert_eq!(*steps.lock().unwrap(), [(8, Some(20)), (16, Some(20)), (20, Some(20))]);
    }
}

#[tokio::test]
async fn others_read_write_and_erase_in_the_middle_of_a_rebuild() {
    for check in [false, true] {
        let store = plain_store().await;
        add_all(&store, [memory("kept"), memory("doomed")]).await;
        pad(&store).await;
        let other = open(&store.dir).await;
        let progress = midway(move || {
            block_on(async {
                assert_eq!(listed(&other, ListElements::default()).await.len(), 2);
                other.add_element(memory("meanwhile")).await.unwrap();
                erase(&other, "doomed").await;
            })
        });
        let rebuilt =
            store.rebuild(Rebuild::default().check(check).progress(progress)).await.unwrap();
        assert_eq!((rebuilt.ok, rebuilt.position), (true, 14));
        assert_eq!(listed(&store, ListElements::default()).await, ["meanwhile", "kept"]);
        store.assert_sound().await;
    }
}

#[tokio::test]
async fn a_check_and_a_verify_change_no_byte_and_a_rebuild_mends_the_view() {
    let store = plain_store().await;
    add_all(&store, [memory("a"), memory("b")]).await;
    store.close().await;
    tamper(&store.dir, |txn| {
        let name = format!("view.memories.{}", annal_actors::SCHEMA.version);
        let mut view = txn.open_table(TableDefinition::<&[u8], &[u8]>::new(&name)).unwrap();
        // The row before it is the checkpoint.
        let first = view.iter().unwrap().nth(1).unwrap().unwrap().0.value().to_vec();
        view.remove(first.as_slice()).unwrap();
    });
    let before = file_hash(&store.dir);
    let engine = open(&store.dir).await;
    assert_eq!(
        engine.rebuild(Rebuild::default().check(true)).await.unwrap().differing,
        ["memories"]
    );
    assert!(engine.verify(None).await.unwrap().ok);
    assert_eq!(file_hash(&store.dir), before);

    engine.rebuild(Rebuild::default().view("memories")).await.unwrap();
    engine.get_element("a").await.unwrap();
    assert_sound(&engine).await;
}

#[tokio::test]
async fn a_verify_and_a_check_do_not_wait_for_a_writer() {
    let store = plain_store().await;
    store.add_element(memory("a")).await.unwrap();
    let mut builder = redb::Builder::new();
    builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
    let database = builder.open(store.dir.path().join("annal.redb")).unwrap();
    let _writing = database.begin_write().unwrap();
    assert_sound(&open(&store.dir).await).await;
}

#[tokio::test]
async fn views_of_an_older_schema_are_rebuilt_on_open() {
    let store = plain_store().await;
    add_all(&store, [memory("a"), memory("b")]).await;
    store.close().await;
    tamper(&store.dir, |txn| {
        delete_views(txn, "view.");
        txn.open_table(META).unwrap().insert("views", [0; 4].as_slice()).unwrap();
    });
    let engine = open(&store.dir).await;
    assert_eq!(listed(&engine, ListElements::default()).await, ["b", "a"]);
    assert_sound(&engine).await;
}

#[tokio::test]
async fn a_newer_format_or_schema_is_refused_untouched() {
    for field in ["format", "views"] {
        let store = plain_store().await;
        store.add_element(memory("a")).await.unwrap();
        store.close().await;
        tamper(&store.dir, |txn| {
            let mut meta = txn.open_table(META).unwrap();
            let mut version = meta.get(field).unwrap().unwrap().value().to_vec();
            *version.last_mut().unwrap() += 1;
            meta.insert(field, version.as_slice()).unwrap();
        });
        let before = file_hash(&store.dir);
        refused(Engine::open(&store.dir).await, NewerStore, "newer annal");
        assert_eq!(file_hash(&store.dir), before);
    }
}
