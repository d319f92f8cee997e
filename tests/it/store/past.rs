use annal::ErrorCode::*;
use annal::{
    At, BuildContext, Caller, CopyStore, ListElements, NewElement, PackRequest, Purge, Rebuild,
    SearchMemories,
};

use super::*;

async fn at(engine: &Engine, moment: &str) -> Engine {
    engine.at(moment.parse().unwrap(), Progress::default()).await.unwrap()
}

#[tokio::test]
async fn the_past_has_the_fact_of_its_day_and_judges_expiry_then() {
    let store = plain_store().await;
    store.add_element(memory("offer").expires_at(time("2026-02-02T00:00:00Z"))).await.unwrap();
    for (day, employer) in [(1, "A"), (3, "B"), (5, "C")] {
        store.set_time(&format!("2026-02-0{day}T12:00:00Z"));
        store.add_element(memory(employer).key("works-at")).await.unwrap();
    }
    for (moment, served) in [
        ("0", &[][..]),
        ("2025-01-01", &[]),
        ("2", &["A", "offer"]),
        ("2026-02-01", &["A", "offer"]),
        ("2026-02-02T00:00:01Z", &["A"]),
        ("3", &["B"]),
        ("2030-01-01", &["C"]),
    ] {
        assert_eq!(
            packed(&at(&store, moment).await, PackRequest::default()).await,
            served,
            "{moment}"
        );
    }
    refused(store.at(At::Position(5), Progress::default()).await, NotFound, "no position 5");
    refused(store.at(At::Position(u64::MAX), Progress::default()).await, NotFound, "no position");
    refused("last tuesday".parse::<At>(), InvalidInput, "invalid date");
}

#[tokio::test]
async fn the_past_refuses_writes_and_leaves_the_folder_as_it_is() {
    let store = plain_store().await;
    add_all(&store, [NewElement::memory("red fox").id("a"), NewElement::memory("red hen").id("b")])
        .await;
    store.rebuild(Rebuild::default().view("search")).await.unwrap();
    let contents = || -> Vec<_> {
        let files = files_in(store.dir.path()).into_iter();
        files.map(|path| (Hash::of(std::fs::read(&path).unwrap()), path)).collect()
    };
    let before = contents();

    let past = at(&store, "1").await;
    assert_eq!(past.search_memories(SearchMemories::new("red")).await.unwrap().total, 1);
    let context = past.build_context(BuildContext::default().dry_run(true)).await.unwrap();
    assert!(context.prompt().contains("fox") && !context.prompt().contains("hen"));
    refused(past.add_element(memory("c")).await, Forbidden, "only read");
    refused(
        past.as_caller(Caller::new("x")).add_element(memory("c")).await,
        Forbidden,
        "only read",
    );
    refused(past.purge(Purge::default()).await, Forbidden, "only read");
    assert_eq!(contents(), before, "not even while it is open");
    past.close().await;
    assert_eq!(store.search_memories(SearchMemories::new("red")).await.unwrap().total, 2);
}

#[tokio::test]
async fn a_replay_lacks_what_was_erased_later_and_says_who_erased_it() {
    let store = plain_store().await;
    let secret = NewElement::memory(MARKER).id("secret").key("k");
    add_all(&store, [memory("older").key("k"), secret, memory("kept")]).await;
    let receipt = store.build_context(BuildContext::default()).await.unwrap().receipt.unwrap();
    let then = head(&store).await;
    store.update_element(annal::UpdateElement::new("secret").content("more")).await.unwrap();
    add_all(&store, [memory("later"), memory("passing")]).await;
    erase(&store, "passing").await;
    erase(&store.as_caller(Caller::new("auditor")), "secret").await;

    let dir = tempfile::tempdir().unwrap();
    let copied = store.copy_store(CopyStore::new(dir.path()).to(At::Position(4))).await.unwrap();
    assert_eq!((copied.records, copied.position), (4, 5));
    assert!(marked_files(&dir).is_empty());
    let replayed = open(&dir).await;
    assert!(replayed.verify(Some(then)).await.unwrap().ok);
    let stand_in = &records(&replayed, LogFilter::default().from(5)).await[0];
    assert_eq!(
        (&*stand_in.by, &*stand_in.events[0].summary),
        ("auditor", "dropped the payloads of 2.0, 4.1")
    );

    for past in [&replayed, &at(&store, "4").await] {
        assert_eq!(packed(past, PackRequest::default()).await, ["kept"]);
        assert_eq!(past.search_memories(SearchMemories::new(MARKER)).await.unwrap().total, 0);
        let shown = past.show_context(&receipt).await.unwrap();
        assert!(!shown.verified && shown.prompt().contains("[erased]"));
    }
    replayed.add_element(memory("secret")).await.unwrap();
    assert_eq!(listed(&replayed, ListElements::default()).await.len(), 2);
    assert_sound(&replayed).await;
}

#[tokio::test]
async fn a_replay_to_any_position_of_an_eventful_log_is_sound_and_can_be_read() {
    let desk = super::log::eventful().await;
    for position in 0..=desk.store.position().await {
        let dir = tempfile::tempdir().unwrap();
        let request = CopyStore::new(dir.path()).to(At::Position(position));
        assert_eq!(desk.copy_store(request).await.unwrap().records, position);
        let replayed = crate::desk::at(&open(&dir).await.in_project("p"), &desk.dir);
        assert_sound(&replayed).await;
        assert!(!listed(&replayed, ListElements::default()).await.contains(&"doomed".into()));
        replayed.list_jobs(Default::default()).await.unwrap();
        replayed.list_frames(Default::default()).await.unwrap();
        for session in replayed.list_sessions(Default::default()).await.unwrap().sessions {
            assert_ne!(session.id, "gone");
            let context = replayed.build_context(BuildContext::default().session(session.id)).await;
            let prompt = context.unwrap().prompt().to_owned();
            assert!(
                !["Oops", "Keep it short", "doomed"].iter().any(|text| prompt.contains(text)),
                "{prompt}"
            );
        }
    }
}

#[tokio::test]
async fn a_replay_does_not_excuse_a_payload_that_nobody_erased() {
    let store = plain_store().await;
    add_all(&store, [memory("a"), memory("b"), memory("c")]).await;
    store.close().await;
    tamper(&store.dir, |txn| drop(txn.open_table(LOG).unwrap().remove((1 << 16) + 1).unwrap()));
    let (engine, dir) = (open(&store.dir).await, tempfile::tempdir().unwrap());
    let request = CopyStore::new(dir.path()).to(At::Position(2));
    refused(engine.copy_store(request).await, Damaged, "no record erases it");
    assert!(!dir.path().join("annal.redb").exists() && drafts_in(&dir) == 0);
}
