use annal::{Form, SetTools};
use serde_json::{Value, json};

use crate::fixture::{self, Store};
use crate::sessions::{PROVIDER_FORMS, append, body, built, on, said, tool_turns};

/// Sends a request, and returns the prompt's tokens and how many of them the server had cached.
async fn send(form: Form, mut request: Value) -> [u64; 2] {
    let (path, limit) = match form {
        Form::Responses => ("responses", "max_output_tokens"),
        Form::Anthropic => ("messages", "max_tokens"),
        _ => ("chat/completions", "max_tokens"),
    };
    (request["model"], request[limit]) = (json!("test"), json!(1));
    let post = reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .post(format!("{}/v1/{path}", super::url()));
    let response = post
        .bearer_auth("test")
        .header("content-type", "application/json")
        .body(request.to_string())
        .send()
        .await
        .unwrap();
    let reply: Value = serde_json::from_slice(&response.bytes().await.unwrap()).unwrap();
    let count = |pointer: &str| {
        reply["usage"]
            .pointer(pointer)
            .and_then(Value::as_u64)
            .unwrap_or_else(|| panic!("no {pointer} in {reply}"))
    };
    match form {
        Form::Responses => [count("/input_tokens"), count("/input_tokens_details/cached_tokens")],
        Form::Anthropic => [
            count("/input_tokens") + count("/cache_read_input_tokens"),
            count("/cache_read_input_tokens"),
        ],
        _ => [count("/prompt_tokens"), count("/prompt_tokens_details/cached_tokens")],
    }
}

/// The server has a tokenizer and a template of its own, so shares are compared and not counts.
#[tokio::test]
#[ignore = "needs a model's server"]
async fn the_server_s_cache_confirms_the_reported_reuse() {
    for form in PROVIDER_FORMS {
        let store = Store::new().await;
        let tool = fixture::json(&format!(r#"{{"name": "look", "description": "For {form}."}}"#));
        store.set_tools(SetTools::new("s").definitions(vec![tool])).await.unwrap();
        append(&store, [said("system", "Be brief."), said("user", "Find the needle.")]).await;
        let (mut ours, mut theirs, mut last_prompt, mut breaks) = ([0, 0], [0, 0], 0, 0);
        for turn in 0..16 {
            append(&store, tool_turns(turn..turn + 1)).await;
            if turn == 3 {
                store.add_element(fixture::memory("The needle is blue.")).await.unwrap();
            }
            let context = built(&store, on("s", form).budget(500)).await;
            let [prompt, cached] = send(form, body(&context)).await;
            match context.prefix_break {
                // All of the last prompt, but for the few tokens that opened its reply.
                None => assert!(
                    cached + 8 >= last_prompt,
                    "{form}, turn {turn}: {cached} of {last_prompt}"
                ),
                Some(_) => {
                    breaks += 1;
                    assert!(
                        cached < last_prompt / 2,
                        "{form}, turn {turn}: {cached} of {last_prompt}"
                    );
                }
            }
            (ours, theirs) = (
                [ours[0] + context.tokens, ours[1] + context.reused_tokens],
                [theirs[0] + prompt, theirs[1] + cached],
            );
            last_prompt = prompt;
        }
        let [reported, served] =
            [ours, theirs].map(|[all, reused]| 100.0 * reused as f64 / all as f64);
        println!(
            "{form}: annal reported {reported:.1}% reused, and the server had {served:.1}% cached"
        );
        assert!(breaks > 0 && (reported - served).abs() < 5.0);
    }
}
