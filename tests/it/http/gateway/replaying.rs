//! Answering from a recording.

use super::*;

#[tokio::test]
async fn a_recording_answers_in_order_again_and_again_and_stays_as_it_is() {
    let (gateway, named) = (Gateway::start().await, [("x-annal-session", "run")]);
    let script: [(&[&str], _); 3] =
        [(&["a"], "A"), (&["a", "A", "b"], "B"), (&["a", "A", "b"], "B again")];
    for (turns, said) in script {
        gateway.chat(turns, said, &named).await;
    }
    let position = gateway.served.position().await;
    let replay = |body: &Value| {
        Answer::to(
            gateway
                .post_as(READER, "absent/v1/chat/completions", body)
                .header("x-annal-replay", "run"),
        )
    };
    for (turns, said) in [script, script].concat() {
        assert_eq!(replay(&chat(turns)).await.json(), completion(said));
    }
    let mut streamed = chat(&["a"]);
    streamed["stream"] = true.into();
    let events = replay(&streamed).await.text;
    assert!(
        events.contains(r#""content":"A""#) && events.ends_with("data: [DONE]\n\n"),
        "{events}"
    );

    let mut warmer = chat(&["a"]);
    warmer["temperature"] = 1.into();
    for (body, difference) in [
        (
            chat(&["a", "A", "c"]),
            r#"at messages[3].content, the recording has "b" and this request has "c""#,
        ),
        (warmer, "at temperature, the recording has nothing and this request has 1"),
        (chat(&["a", "A", "b", "B", "c"]), "at messages[4], the recording has nothing"),
    ] {
        let refusal = replay(&body).await;
        let message = refusal.json()["error"]["message"].as_str().unwrap().to_owned();
        assert!(refusal.status == 400 && message.contains(difference), "{message}");
    }
    assert_eq!((gateway.served.position().await, gateway.sent().len()), (position, 3));
    let foreign = gateway
        .post(&format!("{CHAT}?project=blog"), &chat(&["a"]))
        .header("x-annal-replay", "run");
    assert_eq!(Answer::to(foreign).await.status, 404);
}
