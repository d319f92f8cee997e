use std::fs;
use std::sync::Arc;

use annal::{
    Caller, CopyStore, Embedder, EmbedderSource, ErrorCode, InstallModel, Options, Purge, Rebuild,
};

use super::tiny::{TinyBert, WIDTH};
use super::{assert_close, embed_query, embedder_name};
use crate::cli::Home;
use crate::fixture::*;

pub fn entries(store: &Store) -> usize {
    store.dir.path().join("model").read_dir().map_or(0, Iterator::count)
}

#[tokio::test]
async fn an_open_engine_follows_what_another_installs_and_removes() {
    let store = Store::new().await;
    let other = store.reopen().await;
    assert_eq!(embedder_name(&other), None);
    for model in [TinyBert::new(1), TinyBert::new(2)] {
        let installed = model.install(&store).await.unwrap();
        assert_eq!((installed.dimensions, installed.sha256.len(), entries(&store)), (WIDTH, 3, 2));
        assert_close(&embed_query(&other, "a").await.unwrap(), &model.expected("a", usize::MAX));
        let status = other.model_status().await.unwrap();
        assert_eq!((status.source, status.failure), (Some(EmbedderSource::Installed), None));
        assert_eq!(status.installed, Some(installed));
    }
    write_file(&store.dir, "search/vectors/a", "");
    write_file(&store.dir, "model/notes.txt", "The user's own.");
    assert!(store.remove_model().await.unwrap().removed);
    assert_eq!((embedder_name(&other), entries(&store)), (None, 1));
    assert!(!store.dir.path().join("search/vectors").exists());
    assert!(!store.remove_model().await.unwrap().removed);
}

#[tokio::test]
async fn the_embedder_s_name_changes_with_its_vectors_and_only_then() {
    let (store, folder) = (Store::new().await, TinyBert::new(1).folder());
    let name = async |request: InstallModel| {
        store.install_model(request.folder(folder.path())).await.unwrap();
        embedder_name(&store).unwrap()
    };
    let mut names = vec![name(InstallModel::default()).await];
    assert_eq!(name(InstallModel::default()).await, names[0]);
    names.push(name(InstallModel::default().text_prefix("p ")).await);
    names.push(name(InstallModel::default().query_prefix("p ")).await);
    write_file(&folder, "1_Pooling/config.json", r#"{"pooling_mode": "cls"}"#);
    names.push(name(InstallModel::default()).await);
    TinyBert::new(2).write(&folder);
    names.push(name(InstallModel::default()).await);
    assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), 5, "{names:?}");
}

#[tokio::test]
async fn damage_is_noticed_at_the_first_embedding_and_mended_by_an_install() {
    let model = TinyBert::new(1);
    let mut flipped = model.contents()["model.safetensors"].clone();
    *flipped.last_mut().unwrap() ^= 1;
    for (file, bytes, saying) in [
        ("model.safetensors", Some(flipped), "model.safetensors has changed"),
        ("model.safetensors", None, "model.safetensors is missing"),
        ("config.json", Some(b"{".into()), "config.json has changed"),
        ("modules.json", Some(b"[]".into()), "modules.json was added"),
        ("../manifest.json", Some(Vec::new()), "manifest.json"),
    ] {
        let store = Store::new().await;
        let path = model.install(&store).await.unwrap().folder.join(file);
        bytes.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
        let error = embed_query(&store, "a").await.unwrap_err();
        assert!(error.hint().contains("annal model install"), "{error:?}");
        assert_eq!(store.model_status().await.unwrap().failure.as_ref(), Some(&error));
        refused::<()>(Err(error), ErrorCode::Damaged, saying);
        model.install(&store).await.unwrap();
        assert_eq!(embed_query(&store, "a").await.unwrap().len(), WIDTH);
    }
}

#[tokio::test]
async fn the_weights_are_loaded_once_for_all_engines_of_a_process() {
    let store = Store::new().await;
    let (installed, other) =
        (TinyBert::new(1).install(&store).await.unwrap(), store.reopen().await);
    let vector = embed_query(&store, "a").await.unwrap();
    fs::remove_file(installed.folder.join("config.json")).unwrap();
    assert_eq!(embed_query(&other, "a").await.unwrap(), vector);
}

#[tokio::test]
async fn a_model_outlasts_a_purge_and_a_rebuild_and_is_no_part_of_a_backup() {
    let (store, backup) = (Store::new().await, tempfile::tempdir().unwrap());
    TinyBert::new(1).install(&store).await.unwrap();
    add_all(&store, [memory("m")]).await;
    store.purge(Purge::default()).await.unwrap();
    store.rebuild(Rebuild::default()).await.unwrap();
    store.copy_store(CopyStore::new(backup.path())).await.unwrap();
    assert_eq!(embed_query(&store, "a").await.unwrap().len(), WIDTH);
    store.assert_sound().await;
    assert!(backup.path().join("annal.redb").exists() && !backup.path().join("model").exists());
}

#[tokio::test]
async fn a_wrong_request_is_refused() {
    let (store, folder) = (Store::new().await, TinyBert::new(1).folder());
    let from = InstallModel::default().folder(folder.path());
    for caller in [Caller::new("reader").read_only(), Caller::new("bound").bound_to("p")] {
        let engine = store.as_caller(caller);
        refused(engine.install_model(from.clone()).await, ErrorCode::Forbidden, "");
        refused(engine.remove_model().await, ErrorCode::Forbidden, "");
    }
    refused(
        store.install_model(from.clone().name("a/b")).await,
        ErrorCode::InvalidInput,
        "not both",
    );
    let absent = from.clone().folder(folder.path().join("absent"));
    refused(store.install_model(absent).await, ErrorCode::NotFound, "there is no folder");
    fs::remove_file(folder.path().join("tokenizer.json")).unwrap();
    refused(store.install_model(from).await, ErrorCode::InvalidInput, "it has no tokenizer.json");
}

pub struct Lengths;

impl Embedder for Lengths {
    fn name(&self) -> &str {
        "lengths"
    }

    fn embed_texts(&self, texts: &[&str]) -> annal::Result<Vec<Vec<f32>>> {
        Ok(texts.iter().map(|text| vec![text.len() as f32]).collect())
    }
}

#[tokio::test]
async fn the_host_s_embedder_is_used_though_a_model_is_installed() {
    let store = Store::with(Options::default().embedder(Lengths)).await;
    TinyBert::new(1).install(&store).await.unwrap();
    assert_eq!(embed_query(&store, "four").await.unwrap(), [4.0]);
    let status = store.model_status().await.unwrap();
    assert_eq!((status.source, status.installed.is_some()), (Some(EmbedderSource::Host), true));
    assert!(Arc::ptr_eq(&store.embedder().unwrap().unwrap(), &store.embedder().unwrap().unwrap()));
}

#[test]
fn a_model_from_its_install_to_its_removal() {
    let home = Home::new();
    TinyBert::new(1).write(home.path("tiny"));
    let suggests = |client| {
        let said = home.run(&format!("setup {client}")).stderr;
        String::from_utf8(said).unwrap().contains("annal model install")
    };
    assert!(suggests("claude-code"));
    let before = home.transcript(&["model status", "model install tinny", "model install tiny"]);
    assert!(!suggests("cursor"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&home.path("store").metadata().unwrap()) & 0o77,
        0
    );
    let folder = home.json("model status")["installed"]["folder"].as_str().unwrap().to_owned();
    fs::write(format!("{folder}/config.json"), "").unwrap();
    let after = home.transcript(&["model status", "model remove", "model remove --json"]);
    let varying = regex::Regex::new(r"(files-|@)\w+").unwrap();
    insta::assert_snapshot!(varying.replace_all(&(before + &after), "$1…"));
}
