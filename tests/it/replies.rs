//! What the queue makes of each provider's errors, and of replies that are not what they seem.

use annal::{ErrorCode, GenerateFrames, JobState, ListJobs, Options, WorkQueue};
use serde_json::{Value, json};
use wiremock::{MockServer, ResponseTemplate};

use crate::desk::*;
use crate::fixture::*;
use crate::providers::{calls, config, reply, server};

fn options(form: &str, endpoint: &str, more: &str) -> annal::Result<Options> {
    let config = config(form, endpoint, &format!("max_concurrent = 1\n{more}"));
    Options::default().tokenizer(Words).read_config(folder(&[("config.toml", &config)]))
}

async fn desk(form: &str, server: &MockServer, more: &str) -> Desk {
    Desk::with(options(form, &server.uri(), more).unwrap(), &[("a", "text"), ("b", "more")]).await
}

fn status(code: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(code).set_body_json(body)
}

fn anthropic(code: u16, kind: &str, message: &str, details: Value) -> ResponseTemplate {
    let error = json!({"type": kind, "message": message, "details": details});
    status(code, json!({"type": "error", "error": error}))
}

fn gemini(code: u16, message: &str, details: Value) -> ResponseTemplate {
    status(code, json!([{"error": {"code": code, "message": message, "details": details}}]))
}

fn ollama(text: &str, read: u64, written: u64) -> ResponseTemplate {
    let choice = json!({"message": {"content": text}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": read, "completion_tokens": written});
    status(200, json!({"system_fingerprint": "fp_ollama", "choices": [choice], "usage": usage}))
}

async fn bodies(server: &MockServer) -> Vec<Value> {
    server.received_requests().await.unwrap().iter().map(|it| it.body_json().unwrap()).collect()
}

#[tokio::test]
async fn an_empty_account_or_a_wrong_key_pauses_the_provider_whatever_the_status() {
    let invalid = |message| anthropic(400, "invalid_request_error", message, Value::Null);
    let capped = json!({"error_code": "contract_spend_limit_reached"});
    let daily =
        json!([{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, {"retryDelay": "1s"}]);
    let passed_on = json!({"error": {"code": "invalid_api_key", "message": "No."}}).to_string();
    let (quota, key) = ((ErrorCode::RateLimited, "credit"), (ErrorCode::Unauthorized, "key"));
    for (response, (code, hint)) in [
        (invalid("Your credit balance is too low to access the Anthropic API."), quota),
        (invalid("You have reached your specified workspace API usage limits."), quota),
        (anthropic(429, "rate_limit_error", "Over the limit.", capped), quota),
        (gemini(429, "You exceeded your current quota.", daily), quota),
        (status(200, json!({"error": {"code": 402, "message": "Add credits."}})), quota),
        (gemini(400, "Denied.", json!([{"reason": "API_KEY_INVALID"}])), key),
        (gemini(400, "Please pass a valid API key", Value::Null), key),
        (status(400, json!({"error": {"message": passed_on}})), key),
    ] {
        let server = server([response]).await;
        let desk = desk("openai", &server, "").await;
        let error = desk.generate_frames(GenerateFrames::default()).await.unwrap_err();
        assert!(error.code() == code && error.hint().contains(hint), "{error:?}");
        assert_eq!((desk.work().await.remaining, calls(&server).await), (2, 1), "{error}");
    }
}

#[tokio::test]
async fn what_is_wrong_with_one_request_fails_it_once_and_pauses_nothing() {
    let saying = |code, message: &str| status(code, json!({"error": {"message": message}}));
    let flagged =
        json!({"code": 403, "message": "Flagged.", "metadata": {"flagged_input": "text"}});
    for response in [
        saying(
            400,
            "Bad input: 'insufficient_quota API_KEY_INVALID your credit balance is too low'",
        ),
        saying(
            429,
            "Request too large for m on tokens per min (TPM): Limit 30000, Requested 40000.",
        ),
        saying(500, "input is too large to process. increase the physical batch size"),
        status(403, json!({"error": flagged})),
        status(200, json!({"error": {"code": 400, "message": "No such parameter."}})),
    ] {
        let server = server([response]).await;
        let desk = desk("openai", &server, "").await;
        refused(
            desk.generate_frames(GenerateFrames::new("a")).await,
            ErrorCode::ProviderFailed,
            "HTTP",
        );
        let paused = desk.list_jobs(ListJobs::default()).await.unwrap().paused;
        assert_eq!((calls(&server).await, paused.len()), (1, 0));
    }
}

#[tokio::test]
async fn a_delay_that_only_the_body_gives_is_waited_out() {
    let details =
        json!([{"violations": [{"quotaId": "RequestsPerMinute"}]}, {"retryDelay": "37s"}]);
    let prose = "Slow down. Please try again in 1m2.5s. See the docs.";
    for (response, message, seconds) in [
        (gemini(429, "Quota exceeded.", details), "Quota exceeded.", 37),
        (status(429, json!({"error": {"message": prose}})), prose, 62),
    ] {
        let server = server([response, reply("openai", "A note.", None)]).await;
        let desk = desk("openai", &server, "").await;
        desk.enqueue("a").await;
        desk.enqueue("b").await;
        let later = async {
            until(async || desk.jobs().await[0].retry_at.is_some()).await;
            let job = desk.jobs().await.remove(0);
            let delay = job.retry_at.unwrap().duration_since(time("2026-01-01T00:00:00Z"));
            assert_eq!(
                (delay.as_secs(), job.error),
                (seconds, Some(format!("HTTP 429: {message}")))
            );
            assert_eq!(calls(&server).await, 1);
            desk.store.set_time("2026-01-01T00:01:03Z");
        };
        let (worked, ()) = tokio::join!(desk.work_queue(WorkQueue::default()), later);
        assert_eq!((worked.unwrap().done, calls(&server).await), (2, 3));
    }
}

#[tokio::test]
async fn the_attempts_outlast_a_minute_s_limit_that_names_no_delay() {
    let server = server([gemini(429, "Resource has been exhausted.", Value::Null)]).await;
    let desk = desk("openai", &server, "").await;
    refused(generate_with_retries(&desk).await, ErrorCode::RateLimited, "has been exhausted");
    let now = desk.add_element(memory("now")).await.unwrap().created_at;
    assert_eq!(now.duration_since(time("2026-01-01T00:00:00Z")).as_secs(), 1 + 4 + 16 + 60);
}

/// The test's clock stands nearly still, so it is moved on for each retry.
async fn generate_with_retries(desk: &Desk) -> annal::Result<annal::Generated> {
    let hurry = async {
        loop {
            if let Some(at) = desk.jobs().await.first().and_then(|job| job.retry_at) {
                desk.store.set_time(&at.to_string());
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        generated = desk.generate_frames(GenerateFrames::new("a")) => generated,
        never = hurry => never,
    }
}

#[tokio::test]
async fn a_reply_that_broke_off_is_retried_and_not_stored() {
    let error = json!({"code": 502, "message": "The provider went away."});
    let with_error = json!({"choices": [{"message": {"content": "Half"}, "error": error}]});
    for (form, broken) in [
        ("openai", reply("openai", "Half", Some("error"))),
        ("openai", status(200, with_error)),
        ("ollama", status(200, json!({"message": {"content": "Half"}, "done": false}))),
    ] {
        let server = server([broken, reply(form, "Whole.", None)]).await;
        let desk = desk(form, &server, "").await;
        generate_with_retries(&desk).await.unwrap();
        assert_eq!(contents(&desk.frames("a").await), ["Whole."]);
    }
}

#[tokio::test]
async fn a_server_that_ignores_the_output_limit_is_held_to_it() {
    let server = server([ollama(&"word ".repeat(50), 30, 50), ollama("Short.", 30, 2)]).await;
    let desk = desk("openai", &server, "max_output_tokens = 10").await;
    desk.generate("a").await;
    let frame = desk.frames("a").await.remove(0);
    assert_eq!((frame.content.split_whitespace().count(), frame.output_cut), (10, true));
    desk.generate("b").await;
    let told = self::desk("openai", &server, "max_output_tokens = 10\nuse_max_tokens = true").await;
    told.generate("a").await;
    for body in &bodies(&server).await[1..3] {
        assert_eq!((&body["max_tokens"], body.get("max_completion_tokens")), (&json!(10), None));
    }
}

#[tokio::test]
async fn an_input_that_the_server_cut_without_a_word_is_marked() {
    let long = "word ".repeat(5000);
    for (read, is_cut) in
        [(4096, true), (2050, true), (3000, true), (4500, false), (6144, false), (0, false)]
    {
        let server = server([ollama("A note.", read, 3)]).await;
        let desk = Desk::with(options("openai", &server.uri(), "").unwrap(), &[("a", &long)]).await;
        desk.generate("a").await;
        assert_eq!(desk.frames("a").await[0].input_cut, is_cut, "{read}");
    }
}

#[tokio::test]
async fn a_reply_that_is_all_reasoning_is_paid_for_once_and_says_what_to_change() {
    for (form, response) in [
        ("openai", reply("openai", "", Some("length"))),
        ("openai", reply("openai", "<think>First I", Some("length"))),
        ("anthropic", reply("anthropic", "", Some("max_tokens"))),
        ("ollama", reply("ollama", "", Some("length"))),
    ] {
        let server = server([response]).await;
        let desk = desk(form, &server, "").await;
        let error = generate_with_retries(&desk).await.unwrap_err();
        assert!(error.hint().contains("raise the provider's `max_output_tokens`"), "{error:?}");
        assert_eq!((calls(&server).await, desk.jobs().await[0].state), (1, JobState::Failed));
    }
}

#[tokio::test]
async fn an_empty_reply_that_was_paid_for_is_asked_for_once_more() {
    let server = server([reply("openai", "", None)]).await;
    let desk = desk("openai", &server, "").await;
    refused(generate_with_retries(&desk).await, ErrorCode::ProviderFailed, "the reply is empty");
    assert_eq!(calls(&server).await, 2);
}

#[tokio::test]
async fn extra_fields_are_added_to_each_request() {
    let extra = "extra_body = { reasoning_effort = 'low', think = false, options = { seed = 7 } }";
    for form in ["openai", "anthropic", "ollama"] {
        let server = server([reply(form, "A note.", None)]).await;
        desk(form, &server, extra).await.generate("a").await;
        let body = bodies(&server).await.remove(0);
        let sent = json!([
            body["reasoning_effort"],
            body["think"],
            body["options"]["seed"],
            body["model"]
        ]);
        assert_eq!(sent, json!(["low", false, 7, "m"]));
        assert_eq!(body["options"]["num_predict"] == 1024, form == "ollama");
    }
    let streaming = options("openai", "http://127.0.0.1:1", "extra_body = { stream = true }");
    refused(streaming.map(drop), ErrorCode::InvalidInput, "cannot set `stream`");
}

#[tokio::test]
async fn reasoning_is_left_out_of_a_note_unless_the_note_is_about_its_tags() {
    let about_tags = "It strips <think> and </think>.";
    for (file, text, note) in [
        ("text", "\n<think>\nHm.\n</think>\n\nA note.", "A note."),
        ("text", "Hm.\n</think>\nA note.", "A note."),
        ("text", "<thought>Hm.</thought>A <think>Hm.</think>note.", "A note."),
        ("text", "  As it came.\n", "  As it came.\n"),
        ("strip('<think>')", about_tags, about_tags),
        ("strip('<think>')", &format!("<think>Hm.</think>{about_tags}"), about_tags),
    ] {
        let server = server([reply("openai", text, None)]).await;
        let desk = Desk::with(options("openai", &server.uri(), "").unwrap(), &[("a", file)]).await;
        desk.generate("a").await;
        assert_eq!(contents(&desk.frames("a").await), [note]);
    }
}
