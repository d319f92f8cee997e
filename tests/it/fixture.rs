//! A store in a temporary folder, with a clock that the test moves.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use annal::{
    Element, Engine, ErrorCode, Hash, Import, ImportCounts, Input, Json, ListElements, NewElement,
    Options, PackRequest, Rebuild, Timestamp, Tokenizer, Upstream,
};
use tempfile::TempDir;

pub struct Store {
    engine: Engine,
    pub dir: TempDir,
    clock: Arc<AtomicI64>,
}

impl Deref for Store {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Store {
    pub async fn new() -> Self {
        Self::with(Options::default()).await
    }

    /// Each reading of the clock is a microsecond after the last, from the start of 2026.
    pub async fn with(options: Options) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let clock = Arc::new(AtomicI64::new(time("2026-01-01T00:00:00Z").as_microsecond()));
        let ticks = clock.clone();
        let now =
            move || Timestamp::from_microsecond(ticks.fetch_add(1, Ordering::SeqCst)).unwrap();
        Self { engine: open(&dir, options.clock(now)).await, dir, clock }
    }

    /// On a folder that may hold a store, and with no upstream.
    pub async fn local(dir: TempDir) -> Self {
        Self { engine: Engine::open(&dir).await.unwrap(), dir, clock: Arc::default() }
    }

    /// A second engine on the store, as another process would have.
    pub async fn reopen(&self) -> Engine {
        open(&self.dir, Options::default()).await
    }

    pub fn set_time(&self, to: &str) {
        self.clock.store(time(to).as_microsecond(), Ordering::SeqCst);
    }

    pub async fn position(&self) -> u64 {
        self.stats().await.unwrap().position
    }

    /// The log verifies, and the live views are what a replay of it gives.
    pub async fn assert_sound(&self) {
        assert_sound(self).await;
    }
}

/// With `ANNAL_TEST_UPSTREAM` set, the tests' stores are replicas: each folder's of a log of its own.
pub fn upstream_of(dir: &Path) -> Option<String> {
    let url = std::env::var("ANNAL_TEST_UPSTREAM").ok()?;
    Some(format!("{url}?log={}", Hash::of(dir.as_os_str().as_encoded_bytes())))
}

pub async fn open(dir: impl AsRef<Path>, options: Options) -> Engine {
    let upstream = upstream_of(dir.as_ref()).map(|url| Upstream::new(&url).unwrap());
    Engine::open_with(dir, upstream.into_iter().fold(options, Options::upstream)).await.unwrap()
}

pub async fn assert_sound(engine: &Engine) {
    let verification = engine.verify(None).await.unwrap();
    assert!(verification.ok, "{verification:?}");
    let check = engine.rebuild(Rebuild::default().check(true)).await.unwrap();
    assert!(check.ok, "{check:?}");
}

/// A tokenizer that has no tables to load.
pub struct Words;

impl Tokenizer for Words {
    fn name(&self) -> &str {
        "words"
    }

    fn count(&self, text: &str) -> u64 {
        text.split_whitespace().count() as u64
    }
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn json(text: &str) -> Json {
    text.parse().unwrap()
}

/// A memory whose content is its id.
pub fn memory(id: &str) -> NewElement {
    NewElement::memory(id).id(id)
}

pub async fn add_all(engine: &Engine, elements: impl IntoIterator<Item = NewElement>) {
    for element in elements {
        engine.add_element(element).await.unwrap();
    }
}

pub fn ids(elements: &[Element]) -> Vec<&str> {
    elements.iter().map(|element| element.id.as_str()).collect()
}

pub async fn listed(engine: &Engine, filter: ListElements) -> Vec<String> {
    engine
        .list_elements(filter)
        .await
        .unwrap()
        .elements
        .into_iter()
        .map(|element| element.id)
        .collect()
}

pub async fn packed(engine: &Engine, request: PackRequest) -> Vec<String> {
    engine.pack_memories(request).await.unwrap().memories.into_iter().map(|item| item.id).collect()
}

pub async fn import_bytes(
    engine: &Engine,
    bytes: impl Into<Vec<u8>>,
) -> annal::Result<ImportCounts> {
    let input = Input::stream("file", std::io::Cursor::new(bytes.into()));
    engine.import_memories(Import::new(input)).await
}

/// Created, updated and skipped.
pub async fn import(engine: &Engine, text: &str) -> [u64; 3] {
    let counts = import_bytes(engine, text).await.unwrap();
    [counts.created, counts.updated, counts.skipped]
}

#[track_caller]
pub fn refused<T: std::fmt::Debug>(result: annal::Result<T>, code: ErrorCode, saying: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.code(), code, "{error}");
    assert!(error.to_string().contains(saying), "{error}");
}

/// Settings for property tests: the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

/// An element whose name is its id.
pub fn element(element_type: annal::ElementType, id: &str) -> NewElement {
    NewElement::new(element_type, id).id(id)
}

pub async fn link_all(engine: &Engine, links: &[(&str, &str, &str, f64)]) {
    for &(from, link_type, to, strength) in links {
        engine.link(annal::NewLink::new(from, link_type, to).strength(strength)).await.unwrap();
    }
}

pub fn write_file(root: impl AsRef<Path>, relative: &str, content: impl AsRef<[u8]>) {
    let path = root.as_ref().join(relative);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

/// The kinds of event that a store can log. A salvage has two more, and makes another store.
pub fn loggable_kinds() -> std::collections::BTreeSet<&'static str> {
    let kinds = annal_events::Event::KINDS.iter().copied();
    kinds.filter(|kind| !["record.lost", "log.salvaged"].contains(kind)).collect()
}
