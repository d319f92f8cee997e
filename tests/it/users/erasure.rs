//! Erasing a user or a project, down to the bytes.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use annal::ErrorCode::*;
use annal::{
    BuildContext, Caller, CompactSession, Completion, Counts, Embedder, Engine, FailureKind, Form,
    JobState, ListReceipts, LogFilter, Options, ProviderError, ProviderLimits, Purge, PutFrame,
    SearchMemories, UpdateIndexes,
};

use super::{fill, holds, receipt, say};
use crate::desk::{Desk, Model};
use crate::fixture::*;
use crate::proofs::disk::{Answer, Call, tapped};
use crate::sessions::on;

/// The same for each text, so that its bytes in a file can be counted.
struct Constant;

impl Embedder for Constant {
    fn name(&self) -> &str {
        "constant"
    }

    fn embed_texts(&self, texts: &[&str]) -> annal::Result<Vec<Vec<f32>>> {
        Ok(vec![vec![1.0; 64]; texts.len()])
    }
}

fn size_of_vectors(store: &Store) -> u64 {
    let files =
        walkdir::WalkDir::new(store.dir.path().join("search/vectors")).into_iter().flatten();
    files.filter(|it| it.file_type().is_file()).map(|it| it.metadata().unwrap().len()).sum()
}

async fn desk() -> Desk {
    let model = Model::default();
    let options = model.options(ProviderLimits::default().max_concurrent(1)).embedder(Constant);
    Desk::with(options, &[("orders.rs", "fn orders() {}\n")]).await.with_model(model)
}

/// Also a summary, a provider's error and an open job.
async fn fill_all(desk: &Desk, owner: &Engine, mark: &str) -> String {
    let receipt = fill(owner, mark).await;
    desk.model.will_answer(Ok(Completion::new(format!("summary {mark}"))));
    desk.model.will_answer(Err(ProviderError::new(FailureKind::Permanent, format!("bad {mark}"))));
    for _ in 0..2 {
        say(owner, "chat", &format!("more {mark}")).await;
        owner
            .compact_session(CompactSession::new("chat").keep(1).summary_writer("docs"))
            .await
            .unwrap();
        desk.work().await;
    }
    receipt
}

#[tokio::test]
async fn an_erased_user_is_in_no_file_and_the_others_receipts_replay() {
    let desk = desk().await;
    let [ada, bob] = ["ada-0451", "bob"].map(|id| desk.for_user(id));
    say(&desk, "template", "for all").await;
    let shared = receipt(&desk, on("template", Form::Text)).await;
    desk.update_indexes(UpdateIndexes::default()).await.unwrap();
    // Its excerpt is first logged with a receipt of Ada's, and then served to Bob.
    let adas = fill_all(&desk, &ada, "adamark").await;
    receipt(&ada, on("template", Form::Text).query("adamark")).await;
    let bobs = fill_all(&desk, &bob, "bobmark").await;
    let before = bob.show_context(&bobs).await.unwrap();
    assert!(before.prompt().contains("fn orders()"));
    ada.compact_session(CompactSession::new("fork").keep(1).summary_writer("docs")).await.unwrap();
    desk.update_indexes(UpdateIndexes::default()).await.unwrap();
    let vectors = size_of_vectors(&desk.store);
    assert!(["adamark", "ada-0451"].iter().all(|it| holds(desk.store.dir.path(), it)));

    let counted = desk.get_user("ada-0451").await.unwrap();
    let Counts { memories, elements, sessions, entries, receipts, patterns, tools, .. } =
        counted.counts;
    assert_eq!(
        [memories, elements, sessions, entries, receipts, patterns, tools],
        [4, 1, 2, 5, 3, 1, 1]
    );
    assert_eq!(desk.erase_user("ada-0451").await.unwrap(), counted);
    desk.store.assert_sound().await;
    desk.store.purge(Purge::default()).await.unwrap();

    assert!(!holds(desk.store.dir.path(), "adamark") && !holds(desk.store.dir.path(), "ada-0451"));
    assert!(size_of_vectors(&desk.store) < vectors);
    assert_eq!(bob.show_context(&bobs).await.unwrap(), before);
    assert!(desk.show_context(&shared).await.unwrap().verified);
    assert!(desk.show_context(&adas).await.unwrap().erased);
    assert_eq!(desk.list_receipts(ListReceipts::default()).await.unwrap().receipts.len(), 3);
    assert_eq!(desk.work().await.remaining, 0);
    let states: Vec<_> =
        desk.jobs().await.into_iter().map(|job| (job.user_id.unwrap(), job.state)).collect();
    assert_eq!(states, [("bob".into(), JobState::Done), ("bob".into(), JobState::Failed)]);
    refused(desk.erase_user("ada-0451").await, NotFound, "user not found");
    desk.store.assert_sound().await;
}

#[tokio::test]
async fn a_write_under_an_erased_id_starts_a_new_user() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    let ada = shop.for_user("ada");
    let old = fill(&ada, "oldmark").await;
    shop.erase_user("ada").await.unwrap();
    fill(&ada, "newmark").await;
    let export = shop.export_user("ada").await.unwrap();
    assert!(!export.json.contains("oldmark") && export.owner.counts.memories == 4);
    refused(ada.show_context(&old).await, NotFound, "receipt");
    store.assert_sound().await;
}

#[tokio::test]
async fn a_repeated_erasure_under_its_key_spares_a_new_user_and_no_other_user_passes_for_it() {
    let store = Store::new().await;
    let shop = store.in_project("shop");
    for id in ["ada", "bob"] {
        say(&shop.for_user(id), "chat", "hello").await;
    }
    let keyed = shop.with_idempotency_key("k");
    let first = keyed.erase_user("ada").await.unwrap();
    say(&shop.for_user("ada"), "new", "hello again").await;
    assert_eq!(keyed.erase_user("ada").await.unwrap(), first);
    refused(keyed.erase_user("bob").await, KeyReused, "another user");
    assert_eq!(shop.list_users(Default::default()).await.unwrap().users.len(), 2);
}

#[tokio::test]
async fn an_erased_project_is_in_no_file_and_can_start_again() {
    let desk = desk().await;
    let other = desk.in_project("p2");
    desk.store.add_element(memory("global")).await.unwrap();
    say(&desk.store, "template", "for all").await;
    let others = fill(&other, "othermark").await;
    let own = fill_all(&desk, &desk, "ownmark").await;
    fill_all(&desk, &desk.for_user("ownmark-user"), "ownmark").await;
    desk.link(annal::NewLink::new("global", "ownmark", "m")).await.unwrap();
    receipt(&desk, on("template", Form::Text).query("ownmark")).await;
    desk.write("ownmark.md", "# ownmark\n");
    desk.scan().await.unwrap();
    desk.put_frame(PutFrame::new("ownmark.md", "ownmark")).await.unwrap();
    desk.enqueue("ownmark.md").await;
    receipt(&desk, BuildContext::default().query("ownmark")).await;
    desk.update_indexes(UpdateIndexes::default()).await.unwrap();

    let counts = desk.erase_project("p").await.unwrap().counts;
    assert_eq!((counts.users, counts.memories, counts.frames), (1, 8, 1));
    desk.store.assert_sound().await;
    desk.store.purge(Purge::default()).await.unwrap();
    assert!(!holds(desk.store.dir.path(), "ownmark") && holds(desk.store.dir.path(), "othermark"));
    assert!(other.show_context(&others).await.unwrap().verified);
    assert!(desk.show_context(&own).await.unwrap().erased);
    let projects = desk.list_projects().await.unwrap().projects;
    assert_eq!(projects.iter().map(|it| &it.project_id).collect::<Vec<_>>(), ["p2"]);
    assert!(desk.list_receipts(ListReceipts::default()).await.unwrap().receipts.is_empty());
    assert!(desk.jobs().await.is_empty());

    assert_eq!(desk.scan().await.unwrap().files, 2);
    desk.generate("orders.rs").await;
    say(&desk, "chat", "anew").await;
    assert_eq!(desk.build_context(on("template", Form::Text)).await.unwrap().reused_tokens, 0);
    assert_eq!(desk.get_project("p").await.unwrap().counts.entries, 1);
    desk.store.assert_sound().await;
}

/// A store with a user of 600 memories, whose erasure has died after a few syncs.
async fn interrupted(erase: impl AsyncFnOnce(&Engine) -> annal::Result<annal::Owner>) -> Store {
    let syncs_left = Arc::new(AtomicI64::new(i64::MAX));
    let left = syncs_left.clone();
    let options = tapped(Options::default().tokenizer(Words), move |call| match call {
        Call::Sync if left.fetch_sub(1, Ordering::SeqCst) <= 0 => {
            Answer::Fail(std::io::Error::other("the power is off"))
        }
        _ => Answer::Do,
    });
    let dir = tempfile::tempdir().unwrap();
    let shop = Engine::open_with(&dir, options).await.unwrap().in_project("shop");
    let lines: String = (0..600).map(|n| format!(r#"{{"content": "adamark {n}"}}"#)).collect();
    import(&shop.for_user("ada"), &lines).await;
    syncs_left.store(4, Ordering::SeqCst);
    erase(&shop).await.unwrap_err();
    syncs_left.store(i64::MAX, Ordering::SeqCst);
    shop.close().await;
    let store = Store::local(dir).await;
    let erased = store.verify(None).await.unwrap().erased;
    assert!((1..600).contains(&erased), "{erased}");
    store.assert_sound().await;
    let checks = store.doctor().await.unwrap().checks;
    assert!(checks.iter().any(|it| !it.ok && it.message.contains("not complete")), "{checks:?}");
    store
}

async fn assert_complete(store: &Store) {
    assert_eq!(store.verify(None).await.unwrap().erased, 601);
    store.assert_sound().await;
}

#[tokio::test]
async fn an_interrupted_erasure_serves_nothing_and_a_repeat_completes_it() {
    let store = interrupted(async |shop| shop.erase_user("ada").await).await;
    let shop = store.in_project("shop");
    let found = shop.for_user("ada").search_memories(SearchMemories::new("adamark")).await;
    assert_eq!(found.unwrap().total, 0);
    assert!(listed(&shop, Default::default()).await.is_empty());
    shop.erase_user("ada").await.unwrap();
    assert_complete(&store).await;
}

#[tokio::test]
async fn a_mistyped_id_does_not_pass_for_the_user_whose_erasure_it_completes() {
    let store = interrupted(async |shop| shop.erase_user("ada").await).await;
    refused(store.in_project("shop").erase_user("adda").await, NotFound, "user not found");
    assert_complete(&store).await;
}

#[tokio::test]
async fn a_project_takes_no_write_until_a_purge_has_completed_its_erasure() {
    let store = interrupted(async |shop| shop.erase_project("shop").await).await;
    let shop = store.in_project("shop");
    refused(shop.add_element(memory("late")).await, Busy, "being erased");
    store.in_project("blog").add_element(memory("unhindered")).await.unwrap();
    store.purge(Purge::default()).await.unwrap();
    assert!(!holds(store.dir.path(), "adamark"));
    assert_complete(&store).await;
    shop.add_element(memory("late")).await.unwrap();
}

#[tokio::test]
async fn others_write_and_build_between_the_steps_of_an_erasure() {
    let store = Store::with(Options::default().tokenizer(Words)).await;
    let shop = store.in_project("shop");
    let lines: String = (0..2000).map(|n| format!(r#"{{"content": "fact {n}"}}"#)).collect();
    import(&shop.for_user("ada"), &lines).await;
    let bob = shop.for_user("bob");
    let writes = async {
        loop {
            say(&bob, "chat", "hello").await;
            receipt(&bob, on("chat", Form::Text)).await;
        }
    };
    tokio::select! {
        erased = shop.erase_user("ada") => assert_eq!(erased.unwrap().counts.memories, 2000),
        () = writes => {}
    }
    let kinds = vec!["user.erased".into(), "entry".into()];
    let records = store.log_page(LogFilter::default().kinds(kinds), 1000).await.unwrap().records;
    let mut runs: Vec<_> = records.iter().map(|it| it.events[0].kind == "user.erased").collect();
    runs.dedup();
    assert!(runs.iter().filter(|is_step| **is_step).count() > 1, "{runs:?}");
}

#[tokio::test]
async fn a_caller_without_the_right_can_count_and_forget_but_not_erase() {
    let store = Store::new().await;
    let receipt = fill(&store.in_project("shop").for_user("ada"), "mark").await;
    let shop = store.in_project("shop").as_caller(Caller::new("app").without_erasure());
    let (ada, position) = (shop.for_user("ada"), store.position().await);
    let erase = annal::RemoveElement::new("m").erase(true);
    for error in [
        shop.erase_user("ada").await.unwrap_err(),
        shop.erase_project("shop").await.unwrap_err(),
        shop.run_retention().await.unwrap_err(),
        shop.purge(Purge::default()).await.unwrap_err(),
        ada.remove_element(erase).await.unwrap_err(),
        ada.erase_session("chat").await.unwrap_err(),
        ada.erase_receipt(&receipt).await.unwrap_err(),
        ada.erase_pattern("p").await.unwrap_err(),
        ada.erase_tool("t").await.unwrap_err(),
    ] {
        assert_eq!(error.to_string(), "this caller may not erase");
    }
    assert_eq!(store.position().await, position);
    assert_eq!(shop.get_user("ada").await.unwrap().counts.sessions, 2);
    ada.remove_element(annal::RemoveElement::new("m")).await.unwrap();
}
