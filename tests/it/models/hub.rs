use std::sync::{Arc, Mutex};
#[cfg(unix)]
use std::time::Duration;

use annal::{ErrorCode, InstallModel, Progress};
use serde_json::json;
use sha2::Digest;
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::install::entries;
use super::tiny::TinyBert;
use super::{assert_close, embed_query, embedder_name};
use crate::fixture::*;
#[cfg(unix)]
use crate::{cli::Home, desk::until};

const WEIGHTS: &str = "/acme/tiny/resolve/c0ffee/model.safetensors";

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn body(bytes: impl Into<Vec<u8>>) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_bytes(bytes.into())
}

/// A hub that has the model as `acme/tiny`, and like the real one redirects to each file's bytes.
async fn hub(model: &TinyBert) -> MockServer {
    let server = MockServer::start().await;
    let serve = async |at: &str, response| {
        Mock::given(path(at)).respond_with(response).mount(&server).await
    };
    let mut tree = vec![json!({"type": "file", "path": "../README.md", "size": 1, "oid": "0"})];
    for (file, bytes) in model.contents() {
        let blob = [format!("blob {}\0", bytes.len()).as_bytes(), &bytes].concat();
        tree.push(match file {
            "model.safetensors" => {
                let lfs = json!({"oid": hex(&sha2::Sha256::digest(&bytes))});
                json!({"path": file, "size": bytes.len(), "oid": "0", "lfs": lfs})
            }
            _ => json!({"path": file, "size": bytes.len(), "oid": hex(&sha1::Sha1::digest(blob))}),
        });
        let moved = ResponseTemplate::new(302).insert_header("location", format!("/cdn/{file}"));
        serve(&format!("/acme/tiny/resolve/c0ffee/{file}"), moved).await;
        serve(&format!("/cdn/{file}"), body(bytes)).await;
    }
    serve("/api/models/acme/tiny/revision/main", body(r#"{"sha": "c0ffee"}"#)).await;
    serve("/api/models/acme/tiny/tree/c0ffee", body(json!(tree).to_string())).await;
    server
}

async fn answer_once(hub: &MockServer, at: &str, response: ResponseTemplate) {
    Mock::given(path(at)).respond_with(response).with_priority(1).up_to_n_times(1).mount(hub).await;
}

async fn asked(hub: &MockServer) -> Vec<String> {
    hub.received_requests().await.unwrap().iter().map(|it| it.url.path().to_owned()).collect()
}

fn from(hub: &MockServer) -> InstallModel {
    InstallModel::default().name("acme/tiny").hub(hub.uri())
}

#[tokio::test]
async fn a_model_comes_from_the_hub_at_one_commit_with_progress() {
    let model = TinyBert::new(1).with("1_Pooling/config.json", "pooling_mode", json!("cls"));
    let (store, hub, told) =
        (Store::new().await, hub(&model).await, Arc::new(Mutex::new((0, None))));
    let last = told.clone();
    let progress = Progress::new(move |done, total| *last.lock().unwrap() = (done, total));
    let installed = store.install_model(from(&hub).progress(progress)).await.unwrap();
    assert_eq!((&*installed.name, installed.revision.as_deref()), ("acme/tiny", Some("c0ffee")));
    assert_eq!(*told.lock().unwrap(), (installed.bytes, Some(installed.bytes)));
    assert_close(&embed_query(&store, "a").await.unwrap(), &model.expected("a", 1));
}

#[tokio::test]
async fn a_download_that_fails_or_differs_leaves_the_earlier_model() {
    let (store, model) = (Store::new().await, TinyBert::new(1));
    TinyBert::new(2).install(&store).await.unwrap();
    let (hub, earlier) = (hub(&model).await, embedder_name(&store));
    let (weights, config) =
        (&model.contents()["model.safetensors"], &model.contents()["config.json"]);
    let config = String::from_utf8_lossy(config).replace("1e-12", "1e-11");
    for (at, response, saying) in [
        (
            WEIGHTS,
            body(TinyBert::new(3).contents()["model.safetensors"].clone()),
            "its hash is not",
        ),
        (WEIGHTS, body(&weights[..1000]), "not of the expected"),
        (WEIGHTS, body(weights.repeat(2)), "not of the expected"),
        (WEIGHTS, ResponseTemplate::new(503), "HTTP 503"),
        ("/cdn/config.json", body(config), "config.json: its hash is not"),
        ("/api/models/acme/tiny/revision/main", body("<html>"), "the hub's listing"),
        ("/api/models/acme/tiny/revision/main", body(r#"{"sha": "../x"}"#), "names no commit"),
    ] {
        answer_once(&hub, at, response).await;
        refused(store.install_model(from(&hub)).await, ErrorCode::Unavailable, saying);
        assert_eq!((embedder_name(&store), entries(&store)), (earlier.clone(), 2));
    }
    assert!(embed_query(&store, "a").await.is_ok());
}

#[tokio::test]
async fn a_known_model_is_asked_for_at_its_pinned_commit_and_held_to_its_hashes() {
    let (store, hub) = (Store::new().await, MockServer::start().await);
    Mock::given(any()).respond_with(body([b' '; 615])).mount(&hub).await;
    let request = InstallModel::default().hub(format!("{}/mirror/", hub.uri()));
    refused(store.install_model(request).await, ErrorCode::Unavailable, "its hash is not");
    let commit = "ffb93f3bd4047442299a41ebb6fa998a38507c52";
    assert_eq!(
        asked(&hub).await,
        [format!("/mirror/intfloat/e5-small-v2/resolve/{commit}/config.json")]
    );
}

#[tokio::test]
async fn a_wrong_name_or_architecture_costs_no_weights() {
    let model = TinyBert::new(1).with("config.json", "model_type", json!("t5"));
    let (store, hub) = (Store::new().await, hub(&model).await);
    for name in ["", "tiny", "../tiny", "acme/tiny?x", "acme/tiny/more"] {
        let refusal = store.install_model(from(&hub).name(name)).await;
        refused(refusal, ErrorCode::InvalidInput, "neither a folder nor a model's name");
    }
    assert!(asked(&hub).await.is_empty());
    let absent = from(&hub).name("acme/absent");
    refused(store.install_model(absent).await, ErrorCode::NotFound, "does not offer acme/absent");
    refused(store.install_model(from(&hub)).await, ErrorCode::InvalidInput, "t5");
    assert!(!asked(&hub).await.contains(&WEIGHTS.into()));
}

#[cfg(unix)]
#[tokio::test]
async fn an_install_that_is_stopped_or_killed_leaves_the_earlier_model() {
    for (signal, left) in [("-TERM", 2), ("-KILL", 3)] {
        let (home, hub) = (Home::new(), hub(&TinyBert::new(1)).await);
        TinyBert::new(2).write(home.path("earlier"));
        let earlier = home.json("model install earlier");
        let entries = || home.path("store/model").read_dir().unwrap().count();
        answer_once(&hub, WEIGHTS, body("").set_delay(Duration::from_secs(600))).await;
        let mut install = home.command_in("", "model install acme/tiny --json");
        install.env("HF_ENDPOINT", hub.uri()).stderr(std::process::Stdio::null());
        let mut running = install.spawn().unwrap();
        until(async || asked(&hub).await.contains(&WEIGHTS.into())).await;
        assert!(home.transcript(&["model remove"]).contains("a model is being installed"));
        let mut kill = std::process::Command::new("sh");
        kill.arg("-c").arg(format!("kill {signal} {}", running.id())).status().unwrap();
        assert!(!running.wait().unwrap().success());
        assert_eq!((&home.json("model status")["installed"], entries()), (&earlier, left));

        assert!(install.output().unwrap().status.success());
        assert_eq!(
            (&home.json("model status")["installed"]["name"], entries()),
            (&json!("acme/tiny"), 2)
        );
    }
}
