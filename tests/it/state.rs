//! Host state.

use std::collections::BTreeMap;

use annal::{Engine, ErrorCode, ListNamespaces, ReadState, StateWrite, WriteState};

async fn write(
    engine: &Engine,
    writes: impl IntoIterator<Item = StateWrite>,
) -> annal::Result<Vec<u64>> {
    Ok(engine.write_state(WriteState::new(writes)).await?.revisions)
}

/// Through every page.
async fn read(engine: &Engine, mut request: ReadState) -> Vec<(String, Vec<u8>)> {
    let mut all = Vec::new();
    loop {
        let page = engine.read_state(request.clone()).await.unwrap();
        all.extend(page.values.into_iter().map(|it| (it.key, it.value.unwrap().0)));
        request.cursor = page.next_cursor;
        if request.cursor.is_none() {
            return all;
        }
    }
}

#[tokio::test]
async fn edited_values_read_back_in_another_engine_in_the_order_of_their_keys() {
    let (dir, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let (engine, mut model, mut value) =
        (Engine::open(&dir).await.unwrap(), BTreeMap::new(), Vec::new());
    let keys = ["", "a", "a/", "a/1", "a/10", "a/2", "a0", "b", "é"];
    for _ in 0..150 {
        let (at, key) = (rng.usize(..=value.len()), keys[rng.usize(..keys.len())]);
        let new: Vec<_> = match rng.u8(..3) {
            0 => value[rng.usize(..=at)..at].iter().copied().take(900).collect(),
            1 => vec![0; rng.usize(..500)],
            _ => std::iter::repeat_with(|| rng.u8(..)).take(300).collect(),
        };
        value.splice(at..value.len().min(at + rng.usize(..200)), new);
        let change = match rng.u8(..8) {
            0 => (model.remove(key), StateWrite::delete("n", key)),
            _ => (
                model.insert(key.to_owned(), value.clone()),
                StateWrite::put("n", key, value.clone()),
            ),
        };
        write(&engine, [change.1]).await.unwrap();
    }
    let other = Engine::open(&dir).await.unwrap();
    for (prefix, reverse) in
        ["", "a", "a/1", "c"].into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let mut expected =
            Vec::from_iter(model.clone().into_iter().filter(|it| it.0.starts_with(prefix)));
        expected.sort_by(|a, b| if reverse { b.cmp(a) } else { a.cmp(b) });
        let request = ReadState::new("n").prefix(prefix).reverse(reverse).limit(2);
        assert_eq!(read(&other, request.clone()).await, expected);
        assert_eq!(read(&other, request.clone().keys([])).await, []);
        assert_eq!(read(&other, request.keys(keys.map(String::from))).await, expected);
    }
    assert!(other.verify(None).await.unwrap().ok);
}

#[tokio::test]
async fn a_value_that_mostly_repeats_its_predecessor_costs_the_difference() {
    let (dir, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(7));
    let engine = Engine::open(&dir).await.unwrap();
    let mut value = Vec::from_iter(std::iter::repeat_with(|| rng.u8(..)).take(100_000));
    for (turn, key) in ["v1", "v1", "v2", "v3", "before all"].into_iter().enumerate() {
        value.insert(turn, 1);
        value[50_000] ^= 1;
        value.extend(b"one more turn");
        write(&engine, [StateWrite::put("n", key, value.clone())]).await.unwrap();
        let record = engine.log_page(Default::default(), 1).await.unwrap();
        assert_eq!(serde_json::to_string(&record).unwrap().len() < 1500, turn > 0);
    }
}

#[tokio::test]
async fn a_commit_is_whole_and_revisions_never_repeat() {
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::open(&dir).await.unwrap().in_project("shop");
    let put = |key| StateWrite::put("n", key, "x");
    assert_eq!(
        write(&engine, [put("a").if_revision(0), StateWrite::put("m", "a", "")]).await.unwrap(),
        [1, 1]
    );
    for (writes, code) in [
        ([put("b"), put("a").if_revision(0)], ErrorCode::Conflict),
        ([put("b"), put("b")], ErrorCode::InvalidInput),
        ([put("b"), StateWrite::put("n", "c", vec![0; (64 << 20) + 1])], ErrorCode::LimitExceeded),
    ] {
        assert_eq!(write(&engine, writes).await.unwrap_err().code(), code);
    }
    assert_eq!(
        write(&engine, [StateWrite::delete("n", "a").if_revision(1), StateWrite::delete("o", "a")])
            .await
            .unwrap(),
        [0, 0]
    );
    assert_eq!(read(&engine, ReadState::new("n")).await, []);
    assert_eq!(write(&engine, [put("a").if_revision(0)]).await.unwrap(), [3]);
    let first = engine.list_namespaces(ListNamespaces::default().limit(1)).await.unwrap();
    let second = engine
        .list_namespaces(ListNamespaces::default().cursor(first.next_cursor.unwrap()))
        .await
        .unwrap();
    assert_eq!([first.namespaces, second.namespaces], [["m"], ["n"]]);
    for other in [engine.for_user("ada"), engine.in_project("blog"), engine.without_project()] {
        assert_eq!(read(&other, ReadState::new("n")).await, []);
    }
}

#[tokio::test]
async fn state_is_never_served_and_is_exported_erased_and_expired() {
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::open(&dir).await.unwrap().in_project("shop");
    let (ada, value) = (engine.for_user("ada"), "zanzibar ".repeat(40));
    for key in ["zanzibar1", "zanzibar2"] {
        write(&ada, [StateWrite::put("zanzibar", key, value.clone())]).await.unwrap();
    }
    let context = ada
        .build_context(annal::BuildContext::default().query("zanzibar").dry_run(true))
        .await
        .unwrap();
    assert_eq!(context.prompt(), "");
    let (export, held) = (
        engine.export_user("ada").await.unwrap().json,
        read(&ada, ReadState::new("zanzibar")).await,
    );
    for (user, created) in [("bob", 2), ("bob", 0), ("eve", 2)] {
        let import = annal::Import::new(annal::Input::text(&export));
        assert_eq!(engine.import_user(user, import).await.unwrap().created, created);
        assert_eq!(read(&engine.for_user(user), ReadState::new("zanzibar")).await, held);
    }
    ada.erase_namespace("zanzibar").await.unwrap();
    assert_eq!(ada.erase_namespace("zanzibar").await.unwrap_err().code(), ErrorCode::NotFound);
    assert_eq!(engine.erase_user("bob").await.unwrap().counts.namespaces, 1);
    crate::fixture::write_file(&dir, "config.toml", "[retention]\nstate = '1 microsecond'");
    assert_eq!(engine.run_retention().await.unwrap().namespaces, 1);
    assert!(engine.verify(None).await.unwrap().ok);
    engine.without_project().purge(Default::default()).await.unwrap();
    assert!(!crate::users::holds(dir.path(), "zanzibar"));
}
