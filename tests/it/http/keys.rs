//! The spellings of an `Idempotency-Key`.

use super::{Answer, OWNER, Served};

async fn send(served: &Served, key: &str, line: &str) -> Answer {
    Answer::to(served.request(line).bearer_auth(OWNER).header("Idempotency-Key", key)).await
}

#[tokio::test]
async fn a_key_is_the_same_in_quotes_and_bare() {
    let served = Served::start("");
    let add = r#"POST /v1/sessions/s/entries {"messages": [{"role": "user", "content": "Hi"}]}"#;
    // Its goals are a second command, under a key that is derived.
    let import = r#"POST /v1/sessions/s/transcript {"goals": ["Ship"], "messages": [{"role": "user", "content": "Hi"}]}"#;
    for (first, second, line) in [
        (r#""k1""#, "k1", add),
        ("k2", r#""k2""#, add),
        (r#""a\"b\\""#, r#"a"b\"#, add),
        (r#""k3""#, "k3", import),
    ] {
        let before = served.position().await;
        let (reply, position) = (send(&served, first, line).await, served.position().await);
        assert!(reply.status == 200 && position > before, "{reply:?}");
        assert_eq!(send(&served, second, line).await, reply);
        assert_eq!(served.position().await, position);
    }
    send(&served, "k1", import).await.refuses(422, "KeyReused");
}

#[tokio::test]
async fn a_bad_key_is_refused_by_a_write_that_keeps_none() {
    let served = Served::start("");
    send(&served, "", "POST /v1/index").await.refuses(400, "is empty");
    send(&served, &"k".repeat(513), "POST /v1/index").await.refuses(413, "idempotency key");
}

/// The command line takes a key literally, as the release's server did.
#[tokio::test]
async fn both_spellings_that_the_release_stored_give_their_own_results() {
    let served = Served::start("");
    let keys = [(r#""k""#, "Quoted"), ("k", "Bare")];
    for (key, goal) in keys {
        let line = format!("--as http --idempotency-key '{key}' session goals s {goal}");
        served.home.json_in("shop", &line);
    }
    for (key, goal) in keys {
        let line = format!(r#"PUT /v1/sessions/s/goals {{"goals": ["{goal}"]}}"#);
        assert_eq!(send(&served, key, &line).await.status, 200);
    }
    assert_eq!(served.position().await, 2);
}
