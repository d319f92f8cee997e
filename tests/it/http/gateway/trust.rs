//! Keys, tokens, limits and the shape of refusals.

use axum::http::StatusCode;

use super::*;

#[tokio::test]
async fn the_key_goes_only_to_the_provider_and_the_token_only_to_annal() {
    let gateway = Gateway::with("", "-vv").await;
    for (route, name, value) in
        [(CHAT, "authorization", format!("Bearer {KEY}")), (MESSAGES, "x-api-key", KEY.into())]
    {
        gateway.will((
            StatusCode::UNAUTHORIZED,
            [("x-echo", KEY), ("set-cookie", "a=b")],
            format!("bad key {KEY}"),
        ));
        let request = gateway.served.request(&format!("POST /gateway/{route} {}", chat(&["Hi"])));
        let headers =
            [("x-api-key", OWNER), ("x-annal-user", "bob"), ("cookie", "a=b"), ("x-custom", OWNER)];
        let response = headers
            .iter()
            .fold(request, |it, (name, value)| it.header(*name, *value))
            .send()
            .await
            .unwrap();
        assert!(!["x-echo", "set-cookie"].iter().any(|it| response.headers().contains_key(*it)));
        assert_eq!(response.text().await.unwrap(), "bad key [key]");
        let (parts, _) = gateway.seen.lock().unwrap().remove(0);
        assert_eq!(Vec::from_iter(parts.headers.get_all(name)), [&value]);
        assert!(
            ![OWNER, "annal", "cookie"].iter().any(|it| format!("{parts:?}").contains(it)),
            "{parts:?}"
        );
    }
    assert!(!crate::users::holds(&gateway.served.home.path(""), KEY));
}

#[tokio::test]
async fn only_the_configured_routes_are_reached_and_no_redirect_is_followed() {
    let gateway = Gateway::start().await;
    gateway.will((StatusCode::TEMPORARY_REDIRECT, [("location", "/v1/elsewhere")]));
    assert_eq!(Answer::to(gateway.post(CHAT, &chat(&["Hi"]))).await.status, 307);
    for (line, status) in [
        ("POST /gateway/absent/v1/responses {}", 404),
        ("POST /gateway/open/v1/files {}", 404),
        ("GET /gateway/open/v1/models/..%2Ffiles", 404),
        ("GET /gateway/open/v1/models/%252e%252e/files", 404),
        ("POST /gateway/open/chat/completions {}", 404),
        ("POST /gateway/claude/v1/responses {}", 400),
        ("POST /gateway/open/v1/responses [", 400),
    ] {
        let answer = gateway.served.send(OWNER, line).await;
        assert!(
            answer.status == status && answer.json()["error"]["message"].is_string(),
            "{line}: {answer:?}"
        );
    }
    for line in [
        "GET /gateway/open/v1/models",
        "GET /gateway/open/v1/models/org/small",
        "POST /gateway/claude/v1/messages/count_tokens {}",
    ] {
        gateway.will("{\"passed\": 1}");
        assert_eq!(gateway.served.ok(line).await["passed"], 1);
    }
    let paths = Vec::from_iter(gateway.seen.lock().unwrap().iter().map(|it| it.0.uri.to_string()));
    assert_eq!(
        paths,
        ["/v1/chat/completions", "/v1/models", "/v1/models/org/small", "/v1/messages/count_tokens"]
    );
    assert_eq!(gateway.calls().await.len(), 1);
}

#[tokio::test]
async fn a_tokens_limits_hold_and_refusals_have_the_shape_of_the_clients_api() {
    let (gateway, body) = (Gateway::start().await, chat(&["Hi"]));
    for (request, status, kind) in [
        (gateway.post_as("wrong", MESSAGES, &body), 401, "authentication_error"),
        (gateway.post_as(READER, MESSAGES, &body), 403, "permission_error"),
        (
            gateway.post_as(ADA, MESSAGES, &body).header("x-annal-user", "bob"),
            403,
            "permission_error",
        ),
        (gateway.post_as(ADA, &format!("{MESSAGES}?project=blog"), &body), 404, "not_found_error"),
        (gateway.post(MESSAGES, &body).header("origin", "null"), 403, "permission_error"),
        (gateway.post(MESSAGES, &" ".repeat((32 << 20) + 1)), 413, "request_too_large"),
    ] {
        let answer = Answer::to(request).await;
        assert_eq!(
            (answer.status, json!([answer.json()["type"], answer.json()["error"]["type"]])),
            (status, json!(["error", kind]))
        );
    }
    assert!(gateway.sent().is_empty());
    gateway.chat(&["Secret"], "Kept", &[("x-annal-user", "bob")]).await;
    let bobs = gateway.calls().await[0]["id"].as_str().unwrap().to_owned();
    gateway.will(completion("Hello").to_string());
    Reply::to(gateway.post_as(ADA, CHAT, &body)).await;
    let own = gateway.served.send(ADA, "GET /v1/calls").await.json();
    assert_eq!(Vec::from_iter(items(&own["calls"]).map(|it| &it["user_id"])), ["ada"]);
    gateway.served.send(ADA, &format!("GET /v1/calls/{bobs}")).await.refuses(404, "call");
}

#[tokio::test]
async fn a_providers_limits_cover_calls_and_jobs_together() {
    let writer = "[agents.docs]\nprovider = 'open'\nsystem_prompt = 'a'\nmetadata.user_prompt_file = 'b'\nmetadata.user_prompt_directory = 'c'";
    let gateway =
        Gateway::with(&format!("model = 'small'\nrequests_per_minute = 1\n{writer}"), "").await;
    gateway.served.home.write("shop/lib.rs", "fn main() {}");
    gateway.will(completion("A note").to_string());
    gateway.served.ok(r#"POST /v1/frames/generate {"path": "lib.rs", "writer": "docs"}"#).await;
    // Two may leave together.
    gateway.chat(&["Hi"], "Hello", &[]).await;
    let refused = gateway.post(CHAT, &chat(&["Hi"])).send().await.unwrap();
    let seconds: u64 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!(refused.status() == 429 && (6..=61).contains(&seconds), "{refused:?}");
    assert!(refused.text().await.unwrap().contains("rate_limit_error"));
    assert_eq!((gateway.sent().len(), gateway.calls().await.len()), (2, 1));
}
