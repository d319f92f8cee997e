//! Erasure, export and retention cover calls, and token counts stay.

use super::*;

const MARK: &str = "zanzibar";

/// A user's session `s` with the mark in entry 3, and a fork of it.
async fn filled(settings: &str) -> Gateway {
    let gateway = Gateway::with(settings, "").await;
    let headers = [("x-annal-session", "s"), ("x-annal-user", "bob")];
    gateway.chat(&["a"], "A", &headers).await;
    gateway.chat(&["a", "A", MARK], "B", &headers).await;
    gateway.chat(&["a", "A", MARK], "B2", &headers).await;
    gateway.will((axum::http::StatusCode::BAD_REQUEST, format!("cannot say {MARK}")));
    let body = chat(&["a", "A", MARK, "B", "c"]);
    Reply::to(
        headers
            .iter()
            .fold(gateway.post(CHAT, &body), |it, (name, value)| it.header(*name, *value)),
    )
    .await;
    gateway
}

#[tokio::test]
async fn erased_text_leaves_the_files_and_the_tokens_stay() {
    for settings in ["", "budget = 2000"] {
        for erasure in [
            r#"POST /v1/sessions/s/erase?user_id=bob {"handle": "3"}"#,
            "POST /v1/sessions/s/erase?user_id=bob",
            "DELETE /v1/users/bob",
        ] {
            let gateway = filled(settings).await;
            let (served, store) = (&gateway.served, gateway.served.home.path("store"));
            assert!(crate::users::holds(&store, MARK));
            served.ok(erasure).await;
            gateway.verify();
            served.ok("POST /v1/purge").await;
            assert!(!crate::users::holds(&store, MARK), "{settings} {erasure}");
            let usage = served.ok("GET /v1/usage").await;
            assert_eq!(json!([usage["calls"], usage["input_tokens"]]), json!([4, 300]));
            for call in gateway.calls().await {
                served.ok(&format!("GET /v1/calls/{}", call["id"].as_str().unwrap())).await;
            }
            gateway
                .chat(
                    &["a", "A", "clean"],
                    "Fine",
                    &[("x-annal-session", "s"), ("x-annal-user", "bob")],
                )
                .await;
        }
    }
}

#[tokio::test]
async fn calls_are_exported_and_expire_apart_from_their_session() {
    let gateway = filled("").await;
    let served = &gateway.served;
    let export = served.ok("GET /v1/users/bob/export").await;
    assert_eq!(
        json!([export["counts"]["calls"], export["calls"][1]["reply"]]),
        json!([4, completion("B")])
    );
    let first = export["calls"][0]["id"].as_str().unwrap();
    served
        .send(OWNER, &format!("POST /v1/calls/{first}/erase"))
        .await
        .refuses(403, "another owner");
    served.ok(&format!("POST /v1/calls/{first}/erase?user_id=bob")).await;
    served.home.write("store/config.toml", "[retention]\ncalls = '1 microsecond'");
    served.ok("POST /v1/retention").await;
    assert!(
        gateway.calls().await.iter().all(|call| call["erased"] == true && call["model"] == "small")
    );
    assert_eq!(
        json!([gateway.last().await["reply"], gateway.last().await["parameters"]]),
        json!([null, null])
    );
    assert_eq!(served.ok("GET /v1/sessions/s?user_id=bob").await["entries"], 6);
    gateway.verify();
}

#[tokio::test]
async fn nothing_stays_of_long_parameters_of_branches_or_of_what_is_erased_during_a_call() {
    let (gateway, named) = (Gateway::start().await, [("x-annal-session", "s")]);
    let served = &gateway.served;
    let mut body = chat(&["Hi"]);
    body["prediction"] = MARK.repeat(100).into();
    gateway.will(completion("Hello").to_string());
    Reply::to(gateway.post(CHAT, &body)).await;
    served.home.json_in("shop", "call forget last --erase");

    gateway.chat(&["a"], "A", &named).await;
    assert_ne!(gateway.chat(&["a"], MARK, &named).await.session, "s");
    served.ok("POST /v1/sessions/s/erase").await;

    let slow = tokio::spawn(Reply::to(gateway.post(CHAT, &chat(&[MARK])).header(named[0].0, "s")));
    gateway.await_sent(4).await;
    served.ok(r#"POST /v1/sessions/s/erase {"handle": "1"}"#).await;
    gateway.will(completion(MARK).to_string());
    assert_eq!(slow.await.unwrap().answer.status, 200);
    served.ok("POST /v1/purge").await;
    assert!(!crate::users::holds(&served.home.path("store"), MARK));
}
