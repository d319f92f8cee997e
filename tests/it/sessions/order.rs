//! Builds of one session, side by side.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use annal::{AppendEntries, BuildContext, Engine, ErrorCode, Options, Role, Tokenizer};
use futures_util::future::join_all;

use crate::fixture::{Store, Words};

async fn chat(options: Options) -> Store {
    let store = Store::with(options).await;
    store.append_entries(AppendEntries::new("chat").text(Role::User, "Hello.")).await.unwrap();
    store
}

#[tokio::test]
async fn builds_of_one_session_run_one_at_a_time() {
    let store = chat(Options::default().tokenizer(Words)).await;
    // More than a build may attempt, so they cannot all get through by trying again.
    let builds = (0..60).map(|_| store.build_context(BuildContext::default().session("chat")));
    let built: Vec<_> = join_all(builds).await.into_iter().map(Result::unwrap).collect();
    let first = built.iter().map(|context| context.position).min().unwrap();
    let mut positions: Vec<_> = built.iter().map(|context| context.position - first).collect();
    positions.sort_unstable();
    assert_eq!(positions, Vec::from_iter(0..60));
}

#[tokio::test]
async fn a_command_that_needs_no_preparation_does_not_overtake_one_that_does() {
    // With no upstream, since a write to a replica may first catch up, which takes any time.
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::open_with(&dir, Options::default().tokenizer(Words)).await.unwrap();
    for round in 0..50 {
        let (id, fork) = (format!("chat{round}"), format!("fork{round}"));
        let append = engine.append_entries(AppendEntries::new(&id).text(Role::User, "Hello."));
        let (_, forked) =
            tokio::join!(biased; append, engine.fork_session(annal::ForkSession::new(id, fork)));
        assert_eq!(forked.unwrap().entries, 1);
    }
}

/// Whenever a build is about to be chosen, another engine builds the session first.
#[derive(Clone, Default)]
struct Overtaken {
    other: Arc<OnceLock<Engine>>,
    times: Arc<AtomicUsize>,
}

impl Tokenizer for Overtaken {
    fn name(&self) -> &str {
        if let Some(other) = self.other.get() {
            self.times.fetch_add(1, Ordering::SeqCst);
            let build = other.build_context(BuildContext::default().session("chat"));
            tokio::runtime::Handle::current().block_on(build).unwrap();
        }
        Words.name()
    }

    fn count(&self, text: &str) -> u64 {
        Words.count(text)
    }
}

#[tokio::test]
async fn a_build_that_is_always_overtaken_gives_up() {
    let tokenizer = Overtaken::default();
    let store = chat(Options::default().tokenizer(tokenizer.clone())).await;
    let other = crate::fixture::open(&store.dir, Options::default().tokenizer(Words)).await;
    tokenizer.other.set(other).unwrap();
    let error = store.build_context(BuildContext::default().session("chat")).await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::Busy, "{error}");
    assert_eq!(
        store.stats().await.unwrap().receipts as usize,
        tokenizer.times.load(Ordering::SeqCst)
    );
}
