//! The HTTP providers against mock servers, and their configuration.

use std::time::Duration;

use annal::{Engine, ErrorCode, GenerateFrames, JobState, ListJobs, Options, Usage};
use serde_json::{Value, json};
use wiremock::matchers::{any, body_partial_json};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::desk::*;
use crate::fixture::*;

const FORMS: [&str; 3] = ["openai", "anthropic", "ollama"];

/// A `config.toml` with the provider `remote`, and its writer `docs`.
pub fn config(form: &str, endpoint: &str, more: &str) -> String {
    format!(
        "[providers.remote]\nprovider_type = '{form}'\nendpoint = '{endpoint}'\nmodel = 'm'\n{more}\n\
         [agents.docs]\nrole = 'Writer'\nprovider = 'remote'\nsystem_prompt = 'Be brief.'\n\
         metadata = {{ user_prompt_file = 'Sum up {{path}}.', user_prompt_directory = 'Sum up {{path}}/.' }}\n"
    )
}

/// A whole reply, or one that was stopped for another reason.
pub fn reply(form: &str, text: &str, stop: Option<&str>) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(match form {
        "openai" => json!({
            "choices": [{"message": {"content": text, "refusal": null}, "finish_reason": stop.unwrap_or("stop")}],
            "usage": {"prompt_tokens": 30, "completion_tokens": 4, "prompt_tokens_details": {"cached_tokens": 20}},
        }),
        "anthropic" => json!({
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
            "stop_reason": stop.unwrap_or("end_turn"),
            "usage": {"input_tokens": 7, "cache_creation_input_tokens": 3, "cache_read_input_tokens": 20, "output_tokens": 4},
        }),
        _ => json!({"message": {"content": text}, "done_reason": stop.unwrap_or("stop"), "prompt_eval_count": 30, "eval_count": 4}),
    })
}

/// Gives these responses in turn, and the last one from then on.
pub async fn server(responses: impl IntoIterator<Item = ResponseTemplate>) -> MockServer {
    let (server, mut responses) = (MockServer::start().await, responses.into_iter().peekable());
    while let Some(response) = responses.next() {
        let times = if responses.peek().is_some() { 1 } else { u64::MAX };
        Mock::given(any()).respond_with(response).up_to_n_times(times).mount(&server).await;
    }
    server
}

pub async fn calls(server: &MockServer) -> usize {
    server.received_requests().await.unwrap().len()
}

fn options(config: &str) -> annal::Result<Options> {
    Options::default().tokenizer(Words).read_config(folder(&[("config.toml", config)]))
}

async fn desk(form: &str, endpoint: &str, more: &str) -> Desk {
    Desk::with(options(&config(form, endpoint, more)).unwrap(), &[("a", "text"), ("b", "more")])
        .await
}

fn status(code: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(code).insert_header("retry-after-ms", "0").set_body_json(body)
}

#[tokio::test]
async fn each_form_sends_its_request_and_reads_its_reply() {
    let (system, user) = (
        json!({"role": "system", "content": "Be brief."}),
        json!({"role": "user", "content": "Sum up a.\n\ntext"}),
    );
    let ollama = json!({
        "model": "m", "messages": [system, user], "stream": false, "truncate": false, "shift": false,
        "options": {"num_predict": 1024, "num_ctx": 4096},
    });
    for (form, path, body, cached) in [
        (
            "openai",
            "/v1/chat/completions",
            json!({"model": "m", "messages": [system, user], "max_completion_tokens": 1024}),
            20,
        ),
        (
            "anthropic",
            "/v1/messages",
            json!({"model": "m", "system": "Be brief.", "messages": [user], "max_tokens": 1024}),
            20,
        ),
        ("ollama", "/api/chat", ollama, 0),
    ] {
        for base in ["", "/v1/", path] {
            let server = server([reply(form, "A note.", None)]).await;
            let desk = desk(form, &(server.uri() + base), "").await;
            desk.generate("a").await;
            let request = server.received_requests().await.unwrap().remove(0);
            assert_eq!((request.method.as_str(), request.url.path()), ("POST", path));
            assert_eq!(request.body_json::<Value>().unwrap(), body);
            assert_eq!(request.headers.contains_key("anthropic-version"), form == "anthropic");
            let frame = desk.frames("a").await.remove(0);
            assert_eq!(
                (&*frame.content, frame.usage, frame.output_cut),
                ("A note.", Some(Usage::new(30, 4, cached)), false)
            );
        }
    }
}

#[tokio::test]
async fn a_configured_temperature_is_sent_and_a_cut_reply_is_marked() {
    for (form, stop, temperature) in [
        ("openai", "length", "/temperature"),
        ("anthropic", "max_tokens", "/temperature"),
        ("ollama", "length", "/options/temperature"),
    ] {
        let server = server([reply(form, "A no", Some(stop))]).await;
        let desk = desk(form, &server.uri(), "temperature = 0.5").await;
        desk.generate("a").await;
        let body: Value = server.received_requests().await.unwrap()[0].body_json().unwrap();
        assert_eq!(body.pointer(temperature), Some(&json!(0.5)));
        assert!(desk.frames("a").await[0].output_cut);
    }
}

#[tokio::test]
async fn a_useless_reply_is_a_failure_that_says_why() {
    for form in FORMS {
        let ok = || ResponseTemplate::new(200);
        for (response, saying) in [
            (reply(form, " \n", None), "the reply is empty"),
            (reply(form, "", Some("length")), "`max_output_tokens` before any text"),
            (ok().set_body_string("<html>"), "not JSON"),
            (ok().set_body_json(json!([1])), "the reply is empty"),
            (
                ok().set_body_json(json!({"error": {"message": "upstream is down"}})),
                "upstream is down",
            ),
        ] {
            let server = server([response]).await;
            let desk = desk(form, &server.uri(), "max_attempts = 1").await;
            refused(
                desk.generate_frames(GenerateFrames::new("a")).await,
                ErrorCode::ProviderFailed,
                saying,
            );
            assert!(desk.frames("a").await.is_empty());
        }
    }
}

#[tokio::test]
async fn what_can_never_succeed_is_tried_once() {
    let elsewhere = server([reply("openai", "Leaked.", None)]).await;
    let refusal = json!({"choices": [{"message": {"content": null, "refusal": "I cannot."}}]});
    for (form, response, saying) in [
        ("openai", status(200, refusal), "the model refused: I cannot."),
        ("openai", reply("openai", "Part", Some("content_filter")), "the model refused"),
        ("anthropic", reply("anthropic", "No.", Some("refusal")), "the model refused"),
        ("openai", status(400, json!({"error": {"message": "too long"}})), "HTTP 400: too long"),
        ("anthropic", ResponseTemplate::new(413).set_body_string("large"), "HTTP 413: large"),
        ("ollama", status(404, json!({"error": "no such model"})), "HTTP 404: no such model"),
        ("ollama", status(503, json!({})).insert_header("x-should-retry", "false"), "HTTP 503"),
        (
            "openai",
            ResponseTemplate::new(307).insert_header("location", elsewhere.uri()),
            "HTTP 307",
        ),
        (
            "openai",
            ResponseTemplate::new(200).set_body_bytes(vec![b' '; 5 << 20]),
            "over the limit of 4 MiB",
        ),
    ] {
        let server = server([response]).await;
        let desk = desk(form, &server.uri(), "").await;
        refused(
            desk.generate_frames(GenerateFrames::new("a")).await,
            ErrorCode::ProviderFailed,
            saying,
        );
        assert_eq!((calls(&server).await, desk.jobs().await[0].state), (1, JobState::Failed));
    }
    assert_eq!(calls(&elsewhere).await, 0);
}

#[tokio::test]
async fn what_may_pass_is_retried_within_the_budget() {
    for form in FORMS {
        let failures = [408, 429, 500, 529].map(|code| status(code, json!({})));
        let server = server(
            failures.into_iter().chain([reply(form, "At last.", None), status(429, json!({}))]),
        )
        .await;
        let desk = desk(form, &server.uri(), "").await;
        desk.generate("a").await;
        assert_eq!(desk.jobs().await[0].attempts, 5);
        refused(
            desk.generate_frames(GenerateFrames::new("b")).await,
            ErrorCode::RateLimited,
            "HTTP 429",
        );
        assert_eq!(calls(&server).await, 10);
    }
}

#[tokio::test]
async fn a_refused_key_or_a_spent_quota_pauses_the_provider() {
    for (form, response, code) in [
        ("anthropic", status(401, json!({})), ErrorCode::Unauthorized),
        ("ollama", status(403, json!({})), ErrorCode::Unauthorized),
        ("openai", status(402, json!({})), ErrorCode::RateLimited),
        (
            "openai",
            status(429, json!({"error": {"type": "insufficient_quota"}})),
            ErrorCode::RateLimited,
        ),
    ] {
        let server = server([response]).await;
        let desk = desk(form, &server.uri(), "max_concurrent = 1").await;
        refused(desk.generate_frames(GenerateFrames::default()).await, code, "HTTP 4");
        assert_eq!((desk.work().await.remaining, calls(&server).await), (2, 1));
        assert_eq!(desk.list_jobs(ListJobs::default()).await.unwrap().paused[0].provider, "remote");
    }
}

#[tokio::test]
async fn a_server_that_knows_only_max_tokens_is_sent_that() {
    let server = MockServer::start().await;
    let old = body_partial_json(json!({"max_tokens": 1024}));
    Mock::given(old).respond_with(reply("openai", "A note.", None)).mount(&server).await;
    let unknown =
        status(400, json!({"error": {"message": "Unknown field: max_completion_tokens"}}));
    Mock::given(any()).respond_with(unknown).mount(&server).await;
    let desk = desk("openai", &server.uri(), "max_concurrent = 1").await;
    desk.generate(".").await;
    assert_eq!(calls(&server).await, 4);
}

#[tokio::test]
async fn silence_and_a_broken_connection_are_failures() {
    let silent = server([reply("openai", "Late.", None).set_delay(Duration::from_secs(600))]).await;
    let waiting = desk("openai", &silent.uri(), "max_attempts = 1\ntimeout_seconds = 1").await;
    refused(
        waiting.generate_frames(GenerateFrames::new("a")).await,
        ErrorCode::ProviderFailed,
        "no reply within 1s",
    );

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/v1?key=hidden", listener.local_addr().unwrap());
    let hangs_up = std::thread::spawn(move || drop(listener.accept()));
    let cut_off = desk("openai", &endpoint, "max_attempts = 1").await;
    let error = cut_off.generate_frames(GenerateFrames::new("a")).await.unwrap_err().to_string();
    assert!(error.contains("error sending request") && !error.contains("hidden"), "{error}");
    hangs_up.join().unwrap();
}

#[test]
fn a_wrong_configuration_is_refused_with_its_place_and_without_any_key() {
    let with = |more| config("openai", "http://127.0.0.1:1", more);
    for (config, saying, hint) in [
        (with("max_concurent = 1"), "line 5: unknown field `max_concurent`", "`max_concurrent`"),
        (with("api_key = 'sk-hidden'"), "unknown field `api_key`", "`api_key_env`"),
        (with("api_key_env = 'sk-hidden'"), "not the key", ""),
        (with("requests_per_minute = 0"), "line 5", ""),
        (with("max_concurrent =\u{a0}1"), "line 5", "no-break space"),
        (with("api_key_env = “KEY”"), "line 5", "curly quotes"),
        (with("temperature = nan"), "`temperature`", ""),
        (with("").replace("'m'", "''"), "`model` is empty", ""),
        (with("").replace("'openai'", "'antropic'"), "line 2", "`anthropic`"),
        (with("").replace("http://", ""), "provider remote: `endpoint` must be", ""),
        (with("").replace("providers.remote", "providers.outline"), "built-in", ""),
        (with("").replace("agents.docs", "agents.outline"), "named outline already", "agent_id"),
        (
            with("") + "[agents.twin]\nagent_id = 'docs'",
            "agent twin: there is a writer named docs",
            "",
        ),
        (with("") + "[writers.docs]", "docs is under both [writers] and [agents]", "keep one"),
        (with("").replace("agents.docs", "writers.outline"), "writer outline: there is", ""),
        (
            with("").replace("user_prompt_file", "user_prompt"),
            "unknown field",
            "`user_prompt_file`",
        ),
    ] {
        let error = options(&config).err().unwrap();
        let text = error.to_string();
        assert!(
            text.contains("config.toml") && text.contains(saying) && !text.contains("hidden"),
            "{text}"
        );
        assert!(
            error.code() == ErrorCode::InvalidInput && error.hint().contains(hint),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_workspace_may_bring_writers_but_no_provider() {
    let desk = Desk::new(&[("a", "text")]).await;
    let by = async |engine: &Engine, writer: &str| {
        engine.generate_frames(GenerateFrames::new("a").writer(writer)).await
    };
    let agent =
        "provider = 'model'\nsystem_prompt = 'Theirs.'\nmetadata = { user_prompt_file = 'f' }";
    desk.write("annal.toml", format!("[agents.docs]\n{agent}\n[writers.x]\nagent_id = 'team'\n{agent}\n[agents.bot]\nrole = 'Reader'"));
    by(&desk, "team").await.unwrap();
    by(&desk, "docs").await.unwrap();
    let systems: Vec<_> = desk.model.prompts().into_iter().map(|prompt| prompt.system).collect();
    assert_eq!(systems, ["Theirs.", "You document code."]);
    refused(by(&desk, "bot").await, ErrorCode::NotFound, "writer not found");
    desk.write("annal.toml", config("openai", "http://127.0.0.1:1", ""));
    refused(by(&desk, "docs").await, ErrorCode::InvalidInput, "unknown field `providers`");
    assert_eq!(
        by(&desk, "docs").await.unwrap_err().hint(),
        "move `providers` to config.toml in the store"
    );
}

#[tokio::test]
async fn a_provider_s_type_is_read_in_any_case() {
    let server = MockServer::start().await;
    let chat = wiremock::matchers::path("/v1/chat/completions");
    Mock::given(chat).respond_with(reply("openai", "Noted.", None)).mount(&server).await;
    let desk = desk("OpenAI", &server.uri(), "").await;
    desk.generate_frames(GenerateFrames::new("a").writer("docs")).await.unwrap();
    assert_eq!(contents(&desk.frames("a").await), ["Noted."]);
}

#[cfg(unix)]
#[test]
fn a_workspace_s_settings_must_be_a_regular_file() {
    let dir = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/dev/zero", dir.path().join("annal.toml")).unwrap();
    let project = annal::Workspace::at(dir.path()).unwrap().project();
    refused(project, ErrorCode::InvalidInput, "annal.toml is not a regular file");
}
