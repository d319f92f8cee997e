use annal::ErrorCode::*;
use annal::{Copied, ExportLog, ImportLog, Input, ListElements};
use proptest::prelude::*;
use redb::ReadableTable;

use super::*;

async fn exported(engine: &Engine) -> String {
    let dir = tempfile::tempdir().unwrap();
    engine.export_log(ExportLog::path(dir.path().join("log"))).await.unwrap();
    std::fs::read_to_string(dir.path().join("log")).unwrap()
}

fn request(bytes: impl Into<Vec<u8>>) -> ImportLog {
    ImportLog::new(Input::stream("file", std::io::Cursor::new(bytes.into())))
}

/// Imports into a new store, which a refusal has to leave absent.
async fn imported(request: ImportLog) -> annal::Result<Copied> {
    let dir = tempfile::tempdir().unwrap();
    let engine = open(&dir).await;
    let outcome = engine.import_log(request).await;
    assert_eq!((dir.path().join("annal.redb").exists(), drafts_in(&dir)), (outcome.is_ok(), 0));
    match outcome {
        Ok(_) => assert_sound(&engine).await,
        Err(_) => refused(engine.verify(None).await, NotFound, "no store"),
    }
    outcome
}

/// Four records, the last of which erases the first.
async fn small() -> Store {
    let store = plain_store().await;
    add_all(&store, [memory("a"), memory("b"), memory("c")]).await;
    erase(&store, "a").await;
    store
}

#[tokio::test]
async fn every_kind_of_event_comes_back_to_the_same_head_and_the_same_bytes() {
    let desk = super::log::eventful().await;
    let (text, copy) = (exported(&desk).await, plain_store().await);
    let copied = copy.import_log(request(text.clone())).await.unwrap();
    assert_eq!((copied.position, copied.hash), head(&desk).await);
    assert_eq!(
        records(&copy, LogFilter::default()).await,
        records(&desk, LogFilter::default()).await
    );
    assert_eq!(copy.verify(None).await.unwrap().erased, desk.verify(None).await.unwrap().erased);
    assert_eq!(exported(&copy).await, text);
    copy.add_element(memory("more")).await.unwrap();
    copy.assert_sound().await;
}

#[tokio::test]
async fn an_export_survives_another_encoding_and_other_line_ends() {
    let store = small().await;
    let text =
        format!("\u{feff}\r\n{}", exported(&store).await.replace('\n', "\r\n\r\n").trim_end());
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), wide] {
        assert_eq!(imported(request(bytes)).await.unwrap().hash, head(&store).await.1);
    }
}

#[tokio::test]
async fn a_bad_file_is_refused_by_its_line_and_leaves_no_store() {
    let text = exported(&*small().await).await;
    let lines: Vec<_> = text.lines().collect();
    let chosen =
        |numbers: &[usize]| numbers.iter().map(|n| format!("{}\n", lines[n - 1])).collect();
    let edited =
        |pattern: &str, with: &str| regex::Regex::new(pattern).unwrap().replace(&text, with).into();
    let foreign = exported(&*small().await).await;
    let cases: [(String, &str); 13] = [
        (String::new(), "line 1: this is not the first line"),
        (r#"{"content": "a memory"}"#.into(), "line 1: this is not the first line"),
        (chosen(&[1, 2, 4, 5, 6]), "line 3: record 3 stands where record 2 is due"),
        (chosen(&[1, 2, 3, 4, 6]), "line 5: the log should end at 4:"),
        (chosen(&[1, 2, 3, 4, 5]), "line 5: the file ends without its closing line"),
        (chosen(&[1, 2, 3, 4, 5, 6, 1]), "line 7: the file goes on"),
        (chosen(&[1, 2]) + &lines[2][..50], "line 3: the file is cut short"),
        (chosen(&[1, 2]) + "nonsense\n", "line 3: expected"),
        (
            chosen(&[1, 2]) + foreign.lines().nth(2).unwrap(),
            "line 3: record 2 is damaged: it does not follow",
        ),
        (edited("library", "mallory"), "line 2: record 1 is damaged: its fields do not match"),
        (
            edited(r#""payload":""#, r#""payload":"AAAA"#),
            "line 3: record 2 is damaged: the payload of event 2.0 does not",
        ),
        (
            edited(r#""payload":""#, r#""payload":"!"#),
            "line 3: record 2 is damaged: the payload of event 2.0 is not base64",
        ),
        (
            edited(r#","payload":"[^"]*""#, ""),
            "line 6: record 2 is damaged: the payload of event 2.0 is gone",
        ),
    ];
    for (file, saying) in cases {
        refused(imported(request(file)).await, InvalidInput, &format!("file, {saying}"));
    }
    refused(
        imported(request(text.replace(r#""format":1"#, r#""format":2"#))).await,
        NewerStore,
        "format is 2",
    );
}

#[test]
fn a_changed_byte_is_refused_or_changes_nothing() {
    let store = block_on(small());
    let (text, (_, hash)) = (block_on(exported(&store)), block_on(head(&store)));
    proptest!(seeded(64), |(at in 0..text.len(), byte in 0..128_u8)| {
        let mut bytes = text.clone().into_bytes();
        bytes[at] = byte;
        match block_on(imported(request(bytes))) {
            Ok(copied) => prop_assert_eq!(copied.hash, hash),
            Err(error) => prop_assert!([InvalidInput, NewerStore].contains(&error.code()), "{}", error),
        }
    });
}

#[tokio::test]
async fn an_import_takes_a_store_without_records_and_no_other() {
    let (text, store) = (exported(&*small().await).await, plain_store().await);
    refused(store.remove_element(RemoveElement::new("none")).await, NotFound, "not found");
    assert!(store.dir.path().join("annal.redb").exists());
    store.import_log(request(text.clone())).await.unwrap();
    store.add_element(memory("d")).await.unwrap();
    refused(store.import_log(request(text)).await, AlreadyExists, "has records");
    assert_eq!(listed(&store, ListElements::default()).await.len(), 3);
}

#[tokio::test]
async fn what_precedes_a_damaged_record_is_exported_and_can_be_salvaged() {
    let (store, dir) = (small().await, tempfile::tempdir().unwrap());
    let [good, fresh] = ["good", "fresh"].map(|name| dir.path().join(name));
    store.export_log(ExportLog::path(&good)).await.unwrap();
    store.close().await;
    tamper(&store.dir, |txn| {
        let mut log = txn.open_table(LOG).unwrap();
        let mut header = log.get(3 << 16).unwrap().unwrap().value().to_vec();
        header[90] ^= 1;
        log.insert(3 << 16, header.as_slice()).unwrap();
    });

    let damaged = open(&store.dir).await;
    refused(
        damaged.export_log(ExportLog::path(&fresh)).await,
        Damaged,
        "fresh stops after record 2: record 3 is damaged",
    );
    refused(
        damaged.export_log(ExportLog::path(&good)).await,
        Damaged,
        "good.partial stops after record 2",
    );
    assert_eq!(imported(ImportLog::new(Input::path(good))).await.unwrap().records, 4);
    let page = damaged.log_page(LogFilter::default(), 9).await.unwrap();
    assert_eq!((page.records.len(), page.next_to), (1, Some(3)));

    let salvage = || ImportLog::new(Input::path(&fresh));
    refused(imported(salvage()).await, InvalidInput, "line 4: the export stopped early");
    let salvaged = imported(salvage().partial(true)).await.unwrap();
    assert_eq!((salvaged.records, salvaged.position), (2, 3), "the erasing record was lost too");
}

#[tokio::test]
async fn an_export_replaces_neither_the_store_nor_a_file_for_a_store_that_is_absent() {
    let (store, dir) = (plain_store().await, tempfile::tempdir().unwrap());
    write_file(&dir, "log", "yesterday");
    refused(store.export_log(ExportLog::path(dir.path().join("log"))).await, NotFound, "no store");
    assert_eq!(std::fs::read(dir.path().join("log")).unwrap(), b"yesterday");
    store.add_element(memory("a")).await.unwrap();
    let own = store.dir.path().join("annal.redb");
    refused(store.export_log(ExportLog::path(own)).await, InvalidInput, "own folder");
    refused(store.export_log(ExportLog::path(dir.path())).await, InvalidInput, "is a folder");
    refused(store.export_log(ExportLog::path(dir.path().join("no/log"))).await, Io, "cannot write");
    refused(
        store.export_log(ExportLog::stream(std::io::Cursor::new([0; 200]))).await,
        Io,
        "cannot write",
    );
}
