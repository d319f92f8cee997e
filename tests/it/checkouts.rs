//! A keyed request that is repeated from another checkout, or under another configuration.

use std::sync::Arc;

use annal::{
    BuildContext, Engine, ErrorCode, GenerateFrames, Hash, Import, Input, ProviderLimits, PutFrame,
};
use annal_actors::frames::Scan;
use annal_actors::workspace::Site;
use annal_events::event::{Outcome, RequestKey, RequestOutcome};
use annal_events::{Event, Journal, StoreOptions, Transaction};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::desk::{Model, at, folder, writer};
use crate::fixture::{Store, open, refused};

async fn replies(engine: &Engine, checkout: &TempDir) -> Value {
    let keyed = |key| at(&engine.in_project("p"), checkout).with_idempotency_key(key);
    let file = checkout.path().join("a.rs");
    let scanned = keyed("scan").scan().await.unwrap();
    let generate = GenerateFrames::new(file.as_path()).writer("docs");
    let frames = Import::new(Input::text(r#"{"path": "a.rs", "content": "Imported."}"#));
    json!([
        [json!(scanned.root), json!(scanned.files), json!(scanned.changed)],
        keyed("generate").generate_frames(generate).await.unwrap(),
        keyed("put").put_frame(PutFrame::new(file.as_path(), "A note.")).await.unwrap().content,
        keyed("import").import_frames(frames).await.unwrap(),
        keyed("build").build_context(BuildContext::default().paths([file])).await.unwrap(),
    ])
}

#[tokio::test]
async fn a_repeat_from_another_checkout_with_another_prompt_gives_the_first_result() {
    let model = Model::default();
    let options = || model.options(ProviderLimits::default());
    let store = Store::with(options()).await;
    let here = folder(&[("a.rs", "fn a() {}")]);
    let there = folder(&[("a.rs", "fn edited() {}"), ("b.rs", "fn b() {}")]);
    let first = replies(&store, &here).await;

    let edited = open(&store.dir, options().writer(writer("docs").system_prompt("Edited."))).await;
    let position = store.position().await;
    assert_eq!(replies(&edited, &here).await, first);
    assert_eq!(edited.head().await.unwrap().position, position);
    assert_eq!(replies(&edited, &there).await, first);

    let keyed = at(&edited.in_project("p"), &there).with_idempotency_key("generate");
    let other = keyed.generate_frames(GenerateFrames::new("b.rs").writer("docs")).await;
    refused(other, ErrorCode::KeyReused, "different request");
}

#[tokio::test]
async fn a_digest_that_covers_the_workspace_as_the_releases_did_still_matches() {
    let (dir, checkout) = (tempfile::tempdir().unwrap(), folder(&[("a.rs", "fn a() {}")]));
    // The unit test of the digests holds this encoding to the release's.
    let site = Site { root: checkout.path().canonicalize().unwrap(), ..Site::default() };
    let scan = Scan { site, then: None };
    let (salt, whole) =
        (Hash::of("salt"), Hash::of(rmp_serde::to_vec_named(&("scan", scan)).unwrap()));
    let store =
        annal_events::Store::open(dir.path(), &annal_actors::SCHEMA, StoreOptions::default());
    let journal = Journal::start(Arc::new(store.unwrap()), 1).unwrap();
    let remember = move |txn: &mut Transaction<'_>| {
        let key = RequestKey { key: Hash::of_parts(["p", "library", "k"]), about: Vec::new() };
        let digest = Hash::of_parts([salt.as_bytes(), whole.as_bytes()]);
        let outcome = Outcome { events: Vec::new(), counts: vec![7, 3] };
        let event =
            Event::RequestKeyed(key, Some(Box::new(RequestOutcome { salt, digest, outcome })));
        txn.append("library", Some("p"), vec![event]).map(drop)
    };
    journal.submit(remember).await.unwrap();
    journal.stop();
    journal.store().close();

    let engine = Engine::open(&dir).await.unwrap();
    let keyed = at(&engine.in_project("p"), &checkout).with_idempotency_key("k");
    let scanned = keyed.scan().await.unwrap();
    assert_eq!((scanned.changed, scanned.removed, scanned.files), (7, 3, 1));
    assert_eq!(engine.head().await.unwrap().position, 1);
}
