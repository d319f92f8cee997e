//! What passes unchanged, and what a call says of how it ended.

use axum::http::StatusCode;

use super::*;

#[tokio::test]
async fn a_request_and_its_reply_pass_byte_for_byte_and_its_receipt_proves_them() {
    let gateway =
        Gateway::with("prices.small = {input = 2, cached_input = 0.5, output = 10}", "").await;
    let body = "{ \"temperature\": 1.10,\n \"messages\" : [ {\"content\":\"caf\\u00e9 \\/ and a text long enough to copy\", \"role\":\"user\"} ],\"model\":\"small\"}\n";
    let reply = format!("{:#}\n", completion("Bonjour"));
    gateway.will((
        [("x-ratelimit-remaining-requests", "7"), ("x-request-id", "req_1")],
        reply.clone(),
    ));
    let response = gateway
        .post(&format!("{CHAT}?beta=true"), &body)
        .header("openai-beta", "x")
        .send()
        .await
        .unwrap();
    let headers = response.headers().clone();
    assert_eq!(
        [&headers["x-ratelimit-remaining-requests"], &headers["x-request-id"]],
        ["7", "req_1"]
    );
    assert_eq!(response.text().await.unwrap(), reply);
    assert_eq!(gateway.sent(), [body]);
    let (parts, _) = gateway.seen.lock().unwrap().remove(0);
    assert_eq!(
        (parts.uri.to_string(), &parts.headers["openai-beta"]),
        ("/v1/chat/completions?beta=true".into(), &"x".parse().unwrap())
    );
    assert_eq!(gateway.proven(headers["x-annal-receipt"].to_str().unwrap()), body);

    let call = gateway.last().await;
    assert_eq!(
        call["usage"],
        json!({"input_tokens": 100, "output_tokens": 10, "cached_tokens": 60})
    );
    assert_eq!(
        (&call["status"], &call["model"], &call["reply"]),
        (&json!("completed"), &json!("small"), &completion("Bonjour"))
    );
    assert_eq!(call["parameters"], json!({"temperature": 1.1, "model": "small"}));
    assert_eq!(call["cost"], (40.0 * 2.0 + 60.0 * 0.5 + 10.0 * 10.0) / 1e6);
    gateway.chat(&["Hi"], "Hello", &[("x-annal-user", "bob")]).await;
    let usage =
        gateway.served.home.command_in("shop", "call usage --by user,model").output().unwrap();
    insta::assert_snapshot!(String::from_utf8(usage.stdout).unwrap(), @r"
    user     (none): 1 call, 100 in (60 cached), 10 out, cost 0.000210
    user     bob: 1 call, 100 in (60 cached), 10 out, cost 0.000210
    model    small: 2 calls, 200 in (120 cached), 20 out, cost 0.000420
    total    2 calls, 200 in (120 cached), 20 out, cost 0.000420
    ");
    gateway.verify();
}

#[tokio::test]
async fn a_providers_error_comes_back_as_it_is_and_is_not_retried() {
    let gateway = Gateway::start().await;
    gateway.will((StatusCode::SERVICE_UNAVAILABLE, [("retry-after", "9")], "<h1>Down</h1>"));
    let response = gateway.post(CHAT, &chat(&["Hi"])).send().await.unwrap();
    assert_eq!(
        (response.status().as_u16(), response.headers()["retry-after"].as_bytes()),
        (503, &b"9"[..])
    );
    assert_eq!(response.text().await.unwrap(), "<h1>Down</h1>");
    let call = gateway.last().await;
    assert_eq!(
        json!([call["status"], call["http_status"], call["reply"]]),
        json!(["failed", 503, "<h1>Down</h1>"])
    );
    // The client's own retry goes on in the same session.
    assert_eq!(gateway.chat(&["Hi"], "Hello", &[]).await.session, call["session"]);
    assert_eq!(gateway.sent().len(), 2);
}

#[tokio::test]
async fn each_event_is_passed_on_as_it_comes_and_the_last_once_the_reply_is_on_disk() {
    // The stream outlasts the server's timeout.
    let gateway = Gateway::with("", "--timeout 2").await;
    let events = gateway.will_stream();
    let mut response = gateway.post(CHAT, &chat(&["Hi"])).send().await.unwrap();
    assert_eq!(gateway.calls().await[0]["status"], "running");
    for (event, pause) in [
        (chunk("Hel"), 2200),
        (": ping\r\n\r\n".into(), 0),
        (chunk("lo"), 0),
        ("data: [DONE]\n\n".into(), 0),
    ] {
        events.send(Ok(event.clone())).unwrap();
        assert_eq!(response.chunk().await.unwrap().unwrap(), event);
        tokio::time::sleep(std::time::Duration::from_millis(pause)).await;
    }
    let mut served = gateway.served;
    served.process.kill().unwrap();
    let call = served.home.json_in("shop", "call show last");
    assert_eq!(
        json!([call["status"], call["reply"]["choices"][0]["message"]["content"]]),
        json!(["completed", "Hello"])
    );
}

#[tokio::test]
async fn a_hang_up_a_broken_stream_and_a_killed_server_each_leave_a_call_that_says_so() {
    let gateway = Gateway::start().await;
    let begin = async || {
        let events = gateway.will_stream();
        events.send(Ok(chunk("Half"))).unwrap();
        let mut response = gateway.post(CHAT, &chat(&["Hi"])).send().await.unwrap();
        response.chunk().await.unwrap();
        (events, response)
    };
    let outcome = async || {
        let call = gateway.last().await;
        assert_eq!(call["reply"]["choices"][0]["message"]["content"], "Half");
        assert_eq!(gateway.texts(call["session"].as_str().unwrap()).await, ["Be brief.", "Hi"]);
        (call["status"].clone(), call["error"].is_string())
    };
    let (events, response) = begin().await;
    drop(response);
    assert_eq!(outcome().await, (json!("cancelled"), false));
    // The provider is spared the rest.
    events.closed().await;

    let (events, response) = begin().await;
    events.send(Err(std::io::Error::other("cut"))).unwrap();
    assert!(response.text().await.is_err());
    assert_eq!(outcome().await, (json!("broken"), true));

    let (events, response) = begin().await;
    drop(events);
    assert_eq!(response.text().await.unwrap(), "");
    assert_eq!(outcome().await, (json!("broken"), true));

    let _open = begin().await;
    let mut served = gateway.served;
    served.process.kill().and_then(|()| served.process.wait()).unwrap();
    let call = served.home.json_in("shop", "call show last");
    assert_eq!((&call["status"], &call["request"]), (&json!("interrupted"), &chat(&["Hi"])));
}

#[tokio::test]
async fn a_client_that_leaves_before_any_reply_and_a_silent_provider_are_recorded() {
    let gateway = Gateway::with("timeout_seconds = 1", "").await;
    let silent = Answer::to(gateway.post(CHAT, &chat(&["Hi"]))).await;
    assert_eq!((silent.status, &silent.json()["error"]["type"]), (504, &json!("server_error")));
    assert_eq!(gateway.last().await["status"], "broken");
    tokio::select! {
        _ = gateway.post(MESSAGES, &chat(&["Hi"])).send() => panic!("there is no reply"),
        () = gateway.await_sent(2) => {}
    }
    assert_eq!(gateway.last().await["status"], "cancelled");
}

#[tokio::test]
async fn a_caller_that_reaches_its_model_itself_records_the_reply_against_a_receipt() {
    let gateway = Gateway::with("prices.'*' = {input = 1, output = 1}", "").await;
    let home = &gateway.served.home;
    gateway
        .served
        .ok(r#"POST /v1/sessions/own/entries {"messages": [{"role": "user", "content": "Hi"}]}"#)
        .await;
    let context =
        gateway.served.ok(r#"POST /v1/contexts {"session": "own", "form": "openai"}"#).await;
    home.write("shop/reply.json", format!("\u{feff}{:#}\r\n", completion("Hello")));
    for _ in 0..2 {
        let call = home.json_in("shop", "call record last reply.json --provider open");
        assert_eq!(
            json!([call["model"], call["cost"], call["receipt"]]),
            json!(["small-1", 110e-6, context["receipt"]])
        );
    }
    assert_eq!(gateway.texts("own").await, ["Hi", "Hello"]);
    assert_eq!(gateway.last().await["request"], context["request"]);
    let wrong = json!({"receipt": context["receipt"], "reply": [1]});
    gateway.served.send(OWNER, &format!("POST /v1/calls {wrong}")).await.refuses(400, "the reply");
}
