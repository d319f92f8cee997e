use annal::ErrorCode::*;
use annal::{
    AppendEntries, BuildContext, Caller, ListElements, LogFilter, NewElement, Options,
    RemoveElement, Role, Tokenizer, UpdateElement,
};

use crate::fixture::*;

#[tokio::test]
async fn a_repeated_key_gives_the_first_result_whatever_has_happened_since() {
    let store = Store::new().await;
    let keyed = |key| store.with_idempotency_key(key);
    let turn = || AppendEntries::new("s").text(Role::User, "hello");
    let round = async || {
        let added = keyed("add").add_element(NewElement::memory("one")).await.unwrap();
        let updated = keyed("update")
            .update_element(UpdateElement::new(&added.id).content("two").if_revision(1))
            .await;
        let appended = keyed("append").append_entries(turn()).await;
        let built = keyed("build").build_context(BuildContext::default().session("s")).await;
        let imported = import(&keyed("import"), r#"{"content": "three"}"#).await;
        let removed = keyed("remove").remove_element(RemoveElement::new(&added.id)).await;
        (added, updated.unwrap(), appended.unwrap(), built.unwrap(), imported, removed.unwrap())
    };
    let first = round().await;
    store.append_entries(turn()).await.unwrap();
    let position = store.position().await;
    assert_eq!(round().await, first);
    assert_eq!(store.position().await, position);
    store.assert_sound().await;
}

#[tokio::test]
async fn a_key_serves_one_request_of_one_caller_in_one_project() {
    let store = Store::new().await;
    let keyed = store.with_idempotency_key("k");
    refused(keyed.update_element(UpdateElement::new("missing")).await, NotFound, "missing");
    store.add_element(memory("a")).await.unwrap();
    keyed.add_element(memory("a")).await.unwrap();
    assert_eq!(store.position().await, 2, "a keyed command is logged even when it changes nothing");
    refused(keyed.add_element(memory("b")).await, KeyReused, "different request");
    refused(keyed.remove_element(RemoveElement::new("a")).await, KeyReused, "different request");
    keyed.in_project("p").add_element(memory("b")).await.unwrap();
    keyed.as_caller(Caller::new("other")).add_element(memory("c")).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn of_writers_that_expect_one_revision_one_wins() {
    let store = Store::with(Options::default().max_writes(4)).await;
    store.add_element(memory("m")).await.unwrap();
    let mut updates = tokio::task::JoinSet::new();
    for n in 0..200 {
        let engine = store.clone();
        updates.spawn(async move {
            engine
                .update_element(UpdateElement::new("m").content(n.to_string()).if_revision(1))
                .await
        });
    }
    let codes: Vec<_> = updates
        .join_all()
        .await
        .into_iter()
        .filter_map(|reply| Some(reply.err()?.code()))
        .collect();
    assert_eq!(codes, [Conflict; 199]);
}

#[tokio::test]
async fn close_finishes_admitted_writes_and_then_refuses() {
    let store = Store::new().await;
    let mut writes: Vec<_> =
        (0..50).map(|n| Box::pin(store.add_element(memory(&n.to_string())))).collect();
    // A write is admitted when it is first polled.
    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    writes.retain_mut(|write| {
        std::pin::pin!(tokio::task::coop::unconstrained(write))
            .poll(&mut context)
            .map(Result::unwrap)
            .is_pending()
    });
    let mut follower = store.subscribe(LogFilter::default().from(1000)).unwrap();
    let following = tokio::spawn(async move { follower.next().await });
    tokio::task::yield_now().await;
    store.close().await;
    store.close().await;
    for write in writes {
        write.await.unwrap();
    }
    refused(following.await.unwrap(), Closed, "closed");
    refused(store.add_element(memory("late")).await, Closed, "closed");
    refused(store.get_element("0").await, Closed, "closed");
    drop(redb::Database::open(store.dir.path().join("annal.redb")).expect("it is still open"));
    let reopened = store.reopen().await;
    assert_eq!(reopened.list_elements(ListElements::default()).await.unwrap().total, 50);
}

#[test]
fn an_engine_outlives_the_runtime_that_opened_it_and_needs_no_timer() {
    let store = block_on(Store::new());
    block_on(store.add_element(memory("m"))).unwrap();
    let mut records = store.subscribe(LogFilter::default().from(2)).unwrap();
    let engine = store.clone();
    let writer = std::thread::spawn(move || block_on(engine.add_element(memory("n"))));
    assert_eq!(block_on(records.next()).unwrap().unwrap().position, 2);
    writer.join().unwrap().unwrap();
}

#[tokio::test]
async fn a_subscription_gives_the_past_and_then_another_engine_s_commits() {
    let store = Store::new().await;
    add_all(&store, [memory("a"), memory("b")]).await;
    let mut records =
        store.subscribe(LogFilter::default().from(2).to(4).kinds(vec!["element".into()])).unwrap();
    let second = records.next().await.unwrap().unwrap();
    assert_eq!((second.position, second.events[0].kind), (2, "element.added"));
    assert_eq!(records.next_committed().await.unwrap(), None);

    let other = store.reopen().await;
    let write = async {
        other.append_entries(AppendEntries::new("s")).await.unwrap();
        add_all(&other, [memory("c"), memory("d")]).await;
    };
    let (fourth, ()) = tokio::join!(records.next(), write);
    assert_eq!(fourth.unwrap().unwrap().position, 4);
    assert_eq!(records.next().await.unwrap(), None);
    refused(store.subscribe(LogFilter::default().kinds(vec!["elem".into()])), InvalidInput, "elem");
}

#[tokio::test]
async fn a_panic_in_one_command_is_its_error_alone() {
    struct Touchy;
    impl Tokenizer for Touchy {
        fn name(&self) -> &str {
            "touchy"
        }
        fn count(&self, text: &str) -> u64 {
            assert_ne!(text, "boom");
            1
        }
    }
    let store = Store::with(Options::default().tokenizer(Touchy)).await;
    store.add_element(memory("m")).await.unwrap();
    refused(store.add_element(memory("boom")).await, Damaged, "panicked");
    refused(
        store.update_element(UpdateElement::new("m").content("boom")).await,
        Damaged,
        "panicked",
    );
    assert_eq!(
        store.update_element(UpdateElement::new("m").content("calm")).await.unwrap().revision,
        2
    );
}
