use std::time::Duration;

use annal::{EmbedderSource, ErrorCode, GenerateFrames, Options};
use serde_json::{Value, json};
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::install::Lengths;
use super::tiny::TinyBert;
use super::{assert_close, embed, embed_query, embedder_name};
use crate::desk::{Desk, folder};
use crate::fixture::*;
use crate::providers::{calls, config, reply};

fn inputs(request: &Request) -> Vec<String> {
    serde_json::from_value(request.body_json::<Value>().unwrap()["input"].take()).unwrap()
}

/// Each text's vector is its length and 4, and the last comes first.
fn lengths(request: &Request) -> ResponseTemplate {
    let item =
        |(index, text): (usize, &String)| json!({"index": index, "embedding": [text.len(), 4]});
    let data: Vec<_> = inputs(request).iter().enumerate().rev().map(item).collect();
    ResponseTemplate::new(200).set_body_json(json!({"data": data}))
}

fn lengths_of(vectors: &[Vec<f32>]) -> Vec<usize> {
    vectors.iter().map(|vector| (vector[0] / vector[1] * 4.0).round() as usize).collect()
}

/// It gives these responses in turn, and then vectors.
async fn server(first: impl IntoIterator<Item = ResponseTemplate>) -> MockServer {
    let server = MockServer::start().await;
    for response in first {
        Mock::given(any()).respond_with(response).up_to_n_times(1).mount(&server).await;
    }
    Mock::given(path("/v1/embeddings")).respond_with(lengths).mount(&server).await;
    server
}

fn options(form: &str, endpoint: &str, provider: &str, more: &str) -> annal::Result<Options> {
    let config = config(form, endpoint, provider) + "[embeddings]\nprovider = 'remote'\n" + more;
    Options::default().tokenizer(Words).read_config(folder(&[("config.toml", &config)]))
}

async fn store(server: &MockServer, provider: &str, more: &str) -> Store {
    Store::with(options("openai", &server.uri(), provider, more).unwrap()).await
}

fn status(code: u16, delay: &str, message: &str) -> ResponseTemplate {
    let body = json!({"error": {"message": message}});
    ResponseTemplate::new(code).insert_header("retry-after", delay).set_body_json(body)
}

#[tokio::test]
async fn texts_go_in_batches_and_come_back_in_order() {
    let more =
        "model = 'e'\ndimensions = 2\nbatch_size = 2\nquery_prefix = 'q:'\ntext_prefix = 't'";
    for (form, base) in [("openai", ""), ("openai", "/v1/embeddings"), ("ollama", "/api/chat")] {
        let server = server([]).await;
        let store = Store::with(options(form, &(server.uri() + base), "", more).unwrap()).await;
        assert_eq!(lengths_of(&embed(&store, &["a", "bbb", ""]).await.unwrap()), [2, 4, 1]);
        assert_close(&embed_query(&store, "c").await.unwrap(), &[0.6, 0.8]);
        let sent = server.received_requests().await.unwrap();
        let body = json!({"model": "e", "dimensions": 2, "input": ["ta", "tbbb"]});
        assert_eq!((sent[0].body_json::<Value>().unwrap(), sent.len()), (body, 3));
    }
}

#[tokio::test]
async fn a_provider_comes_after_the_host_s_embedder_and_before_an_installed_model() {
    let server = server([]).await;
    let store = store(&server, "", "").await;
    TinyBert::new(1).install(&store).await.unwrap();
    assert_eq!(store.model_status().await.unwrap().source, Some(EmbedderSource::Provider));
    let mut names = vec![embedder_name(&store)];
    for more in ["model = 'e'", "dimensions = 2", "text_prefix = 't'"] {
        names.push(embedder_name(&*self::store(&server, "", more).await));
    }
    assert_eq!(std::collections::BTreeSet::from_iter(&names).len(), 4, "{names:?}");
    let hosted = options("openai", &server.uri(), "", "").unwrap().embedder(Lengths);
    assert_eq!(embedder_name(&*Store::with(hosted).await).unwrap(), "lengths");
    assert_eq!(calls(&server).await, 0);
}

#[tokio::test]
async fn an_error_is_retried_or_ends_the_calls_as_its_maker_means_it() {
    let passing = server([status(503, "0", ""), status(429, "0", "")]).await;
    assert_eq!(lengths_of(&embed(&*store(&passing, "", "").await, &["a"]).await.unwrap()), [1]);
    assert_eq!(calls(&passing).await, 3);

    let ok = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    for (response, code, saying, is_held) in [
        (status(401, "0", "no"), ErrorCode::Unauthorized, "HTTP 401", true),
        (
            status(400, "0", "Your credit balance is too low"),
            ErrorCode::RateLimited,
            "credit",
            true,
        ),
        (status(429, "600", "slow down"), ErrorCode::RateLimited, "slow down", true),
        (status(404, "0", "no such model"), ErrorCode::ProviderFailed, "no such model", false),
        (ok(json!({"data": []})), ErrorCode::ProviderFailed, "0 vectors for 1 texts", false),
        (ok(json!({"data": [{"embedding": []}]})), ErrorCode::ProviderFailed, "empty", false),
        (
            ok(json!({"data": [{"embedding": "AAAA"}]})),
            ErrorCode::ProviderFailed,
            "malformed",
            false,
        ),
    ] {
        let server = server([response]).await;
        let store = store(&server, "", "").await;
        refused(embed(&store, &["a"]).await, code, saying);
        assert_eq!(embed_query(&store, "a").await.is_err(), is_held, "{saying}");
        assert_eq!(calls(&server).await, if is_held { 1 } else { 2 }, "{saying}");
    }
}

#[tokio::test]
async fn a_query_is_tried_only_twice() {
    let server = server(vec![status(503, "0", "down"); 3]).await;
    refused(
        embed_query(&*store(&server, "", "").await, "a").await,
        ErrorCode::ProviderFailed,
        "down",
    );
    assert_eq!(calls(&server).await, 2);
}

#[tokio::test]
async fn a_silent_provider_keeps_only_one_query_waiting() {
    let server = server([status(200, "0", "").set_delay(Duration::from_secs(600))]).await;
    let store = store(&server, "timeout_seconds = 1", "").await;
    for _ in 0..2 {
        refused(embed_query(&store, "a").await, ErrorCode::ProviderFailed, "no reply within 1s");
    }
    assert_eq!(lengths_of(&embed(&store, &["a"]).await.unwrap()), [1]);
}

#[tokio::test]
async fn a_text_that_the_server_finds_too_long_is_cut_and_its_neighbours_are_not() {
    let server = MockServer::start().await;
    let answer = |request: &Request| match inputs(request).iter().any(|text| text.len() > 500) {
        true => status(500, "0", "input is too large to process. increase the physical batch size"),
        false => lengths(request),
    };
    Mock::given(any()).respond_with(answer).mount(&server).await;
    let texts = ["a", &"é".repeat(800), &"c".repeat(499)];
    assert_eq!(
        lengths_of(&embed(&*store(&server, "", "").await, &texts).await.unwrap()),
        [1, 400, 499]
    );
}

#[tokio::test]
async fn embeddings_and_jobs_share_the_provider_s_rate() {
    let server = server([reply("openai", "A note.", None)]).await;
    let options = options("openai", &server.uri(), "requests_per_minute = 1", "").unwrap();
    let desk = Desk::with(options, &[("a", "text")]).await;
    desk.generate_frames(GenerateFrames::new("a")).await.unwrap();
    embed(&desk, &["a"]).await.unwrap();

    // Two calls may leave together, and the third has a minute to wait, unless the engine closes.
    let mut third = std::pin::pin!(embed(&desk, &["b"]));
    assert!(tokio::time::timeout(Duration::from_millis(300), &mut third).await.is_err());
    desk.close().await;
    refused(third.await, ErrorCode::Closed, "");
    assert_eq!(calls(&server).await, 2);
}

#[test]
fn a_wrong_table_of_embeddings_is_refused() {
    for (form, more, saying) in [
        ("anthropic", "", "has no embeddings"),
        ("openai", "batch_size = 0", "line 13"),
        ("openai", "modle = 'e'", "unknown field `modle`"),
    ] {
        let options = options(form, "http://127.0.0.1:1", "", more).map(drop);
        refused(options, ErrorCode::InvalidInput, saying);
    }
    let alone = folder(&[("config.toml", "[embeddings]\nprovider = 'absent'")]);
    let options = Options::default().read_config(alone).map(drop);
    refused(options, ErrorCode::InvalidInput, "the provider absent is not configured");
}
