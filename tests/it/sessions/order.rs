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
async fn builds_of_one_session_each_extend_the_one_that_came_before() {
    let store = chat(Options::default().tokenizer(Words)).await;
    // More than a build may attempt, so they cannot all get through by trying again.
    let builds = (0..60).map(|_| store.build_context(BuildContext::default().session("chat")));
    let built: Vec<_> = join_all(builds).await.into_iter().map(Result::unwrap).collect();
    let first = built.iter().map(|context| context.position).min().unwrap();
    let mut positions: Vec<_> = built.iter().map(|context| context.position - first).collect();
    positions.sort_unstable();
    assert_eq!(positions, Vec::from_iter(0..60));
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
