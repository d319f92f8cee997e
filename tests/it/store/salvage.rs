//! Saving what a damaged store still holds.

use annal::ErrorCode::*;
use annal::{BuildContext, ListElements, NewElement, Salvage, Salvaged, Undoing, UpdateElement};
use tempfile::TempDir;

use super::*;
use crate::cli::Home;

fn folder_of(file: &[u8]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    write_file(&dir, "annal.redb", file);
    dir
}

/// Salvages a store, which must stay as it is, into one that has to be sound.
async fn salvage(dir: impl AsRef<Path>) -> (Salvaged, Engine, TempDir) {
    let (before, into) = (file_of(&dir), tempfile::tempdir().unwrap());
    let salvaged = Salvage::new(dir.as_ref(), into.path()).run().await.unwrap();
    assert!(file_of(&dir) == before, "the original has changed");
    let engine = open(&into).await;
    assert_sound(&engine).await;
    (salvaged, engine, into)
}

async fn count(engine: &Engine) -> usize {
    engine.list_elements(ListElements::default()).await.unwrap().total as usize
}

#[tokio::test]
async fn a_flipped_bit_costs_one_payload_and_the_log_says_what_it_is_a_salvage_of() {
    let store = plain_store().await;
    add_many(&store, 300).await;
    let (position, hash) = head(&store).await;
    store.close().await;
    corrupt(&store.dir, "fact 110", "fact 111");
    let (salvaged, engine, _dir) = salvage(&store.dir).await;
    let [lost] = &salvaged.lost[..] else { panic!("{salvaged:?}") };
    assert_eq!((lost.position, salvaged.recovered, count(&engine).await), (111, 300, 299));
    let last = records(&engine, LogFilter::default().from(301)).await.remove(0);
    let told = format!("salvaged the log up to {position}:{hash}, less 0 records and 1 payload");
    assert_eq!(last.events[1].summary, told);
    engine.add_element(memory("later")).await.unwrap();
}

#[tokio::test]
async fn any_one_bad_page_costs_only_its_own_records_and_brings_nothing_erased_back() {
    for others in [2, 25] {
        let store = plain_store().await;
        for n in 0..others {
            store.add_element(NewElement::memory(format!("fact <{n}>"))).await.unwrap();
        }
        store.add_element(NewElement::memory(MARKER).id("secret")).await.unwrap();
        erase(&store, "secret").await;
        store.close().await;
        let file = file_of(&store.dir);
        let (mut harmless, mut costly) = (0, 0);
        for page in (0..file.len()).step_by(PAGE).filter(|&at| file[at] != 0) {
            let mut harmed = file.clone();
            harmed[page..][..PAGE].fill(0);
            let (from, into) = (folder_of(&harmed), tempfile::tempdir().unwrap());
            let on_page = file[page..][..PAGE].windows(6).filter(|it| it == b"fact <").count();
            let salvaged = match Salvage::new(from.path(), into.path()).run().await {
                Err(error) if on_page == others => return assert_eq!(error.code(), Damaged),
                salvaged => salvaged.unwrap(),
            };
            assert_eq!(marked_files(&into), [""; 0], "page {page}");
            let engine = open(&into).await;
            let missing = others - count(&engine).await;
            // A record's header may be the page's last row.
            assert!(missing <= on_page + usize::from(on_page > 0), "page {page}: {salvaged:?}");
            assert!(missing == 0 || !salvaged.lost.is_empty(), "page {page}");
            assert!(engine.verify(None).await.unwrap().ok);
            *if missing == 0 { &mut harmless } else { &mut costly } += 1;
        }
        assert!(harmless > 0 && costly > 0, "{harmless} {costly}");
    }
}

#[tokio::test]
async fn a_cut_file_gives_what_is_left_and_says_that_its_end_is_unknown() {
    let store = plain_store().await;
    add_many(&store, 300).await;
    store.close().await;
    let file = file_of(&store.dir);
    let cut = &file[..places_of(&file, "fact 150")[0]];
    let left = cut.windows(5).filter(|it| it == b"fact ").count();
    let (salvaged, engine, _dir) = salvage(folder_of(cut)).await;
    assert!((left - 12..=left).contains(&count(&engine).await), "{left}");
    assert!(salvaged.lost.last().unwrap().what.contains("end of the log"), "{salvaged:?}");
}

#[tokio::test]
async fn it_names_the_forgetting_and_the_correction_that_a_loss_has_undone() {
    let store = plain_store().await;
    add_all(&store, [memory("forgotten"), memory("corrected")]).await;
    store.remove_element(RemoveElement::new("forgotten")).await.unwrap();
    store.update_element(UpdateElement::new("corrected").content("It is 100")).await.unwrap();
    store.add_element(memory("last")).await.unwrap();
    store.close().await;
    corrupt(&store.dir, "element.removed", "element.rem0ved");
    corrupt(&store.dir, "is 100", "is 900");
    let (salvaged, engine, _dir) = salvage(&store.dir).await;
    let lost: Vec<_> = salvaged
        .lost
        .iter()
        .map(|it| (it.position, it.may_undo.unwrap().contains("correction")))
        .collect();
    assert_eq!(lost, [(3, true), (4, true)]);
    let undone: Vec<_> = salvaged.undone.iter().map(|it| (&*it.id, it.undone)).collect();
    assert_eq!(undone, [("forgotten", Undoing::Forgetting), ("corrected", Undoing::Correction)]);
    assert_eq!(engine.get_element("corrected").await.unwrap().content, "corrected");
}

/// Makes every kind of read, and builds each session.
async fn use_all_of(engine: &Engine) -> annal::Result<()> {
    for element in engine.list_elements(ListElements::default()).await?.elements {
        engine.get_element(&element.id).await?;
        engine.element_history(&element.id).await?;
    }
    for session in engine.list_sessions(Default::default()).await?.sessions {
        engine.export_session(&session.id).await?;
        engine.session_summary(&session.id).await?;
        engine.append_entries(AppendEntries::new(&session.id).text(Role::User, "Again")).await?;
        engine.build_context(BuildContext::default().session(session.id)).await?;
    }
    for receipt in engine.list_receipts(Default::default()).await?.receipts {
        engine.show_context(&receipt.receipt).await?;
    }
    engine.graph().await?;
    engine.scan().await?;
    engine.list_jobs(Default::default()).await?;
    engine.list_frames(Default::default()).await?;
    engine.list_patterns(Default::default()).await?;
    engine.search_sessions(annal::SearchSessions::new("again")).await?;
    engine.build_context(BuildContext::default().query("code")).await.map(drop)
}

#[tokio::test]
async fn whichever_record_of_an_eventful_log_is_lost_the_rest_can_be_used() {
    let desk = super::log::eventful().await;
    let last = desk.store.position().await;
    desk.close().await;
    for position in 1..last {
        let from = folder_of(&file_of(&desk.store.dir));
        tamper(&from, |txn| {
            let mut log = txn.open_table(LOG).unwrap();
            log.retain_in(position << 16..(position + 1) << 16, |_, _| false).unwrap();
        });
        // The rewrite drops the older copies of the page, from which the record would be recovered.
        let mut database = redb::Database::open(from.path().join("annal.redb")).unwrap();
        database.compact(redb::CompactionMode::Balanced).unwrap();
        drop(database);
        let (salvaged, engine, _dir) = salvage(&from).await;
        let engine = crate::desk::at(&engine.in_project("p"), &desk.dir);
        use_all_of(&engine)
            .await
            .unwrap_or_else(|error| panic!("{position}: {error}, {salvaged:?}"));
    }
}

#[tokio::test]
async fn the_command_works_on_a_store_that_does_not_open() {
    let home = Home::new();
    home.json("memory add 'The limit is 100' --id limit");
    home.json("session append chat --role user Hello");
    corrupt(home.path("store"), "is 100", "is 900");
    corrupt(home.path("store"), "redb", "junk");
    home.write("store/config.toml", "# Kept\n");
    insta::assert_snapshot!(home.transcript(&[
        "memory list",
        "salvage --into rescued",
        "salvage --into rescued",
        "--store nowhere salvage --into other",
        "--store rescued session export chat",
        "--store rescued log",
    ]));
    assert!(home.path("rescued/config.toml").exists());
    let nothing = folder_of(&[0; 2 * PAGE]);
    refused(Salvage::new(nothing.path(), home.path("other")).run().await, Damaged, "no record");
}
