//! Which session a history goes to.

use super::*;

#[tokio::test]
async fn a_history_finds_its_session_and_an_edited_or_regenerated_one_forks() {
    let gateway = Gateway::start().await;
    let first = gateway.chat(&["a"], "A", &[]).await.session;
    let second = gateway.chat(&["a", "A", "b"], "B", &[]).await;
    let regenerated = gateway.chat(&["a", "A", "b"], "B2", &[]).await;
    let edited = gateway.chat(&["a", "A", "c"], "C", &[]).await.session;
    assert_eq!(second.session, first);
    assert_eq!(
        gateway.chat(&["a", "A", "b", "B2", "d"], "D", &[]).await.session,
        regenerated.session
    );
    assert_eq!(gateway.chat(&["a", "A", "b", "B", "e"], "E", &[]).await.session, first);
    assert_eq!(gateway.texts(&first).await[1..], ["a", "A", "b", "B", "e", "E"]);
    assert_eq!(gateway.texts(&regenerated.session).await[1..], ["a", "A", "b", "B2", "d", "D"]);
    assert_eq!(gateway.texts(&edited).await[1..], ["a", "A", "c", "C"]);
    for reply in [second, regenerated] {
        assert_eq!(gateway.proven(&reply.receipt), chat(&["a", "A", "b"]).to_string());
    }
    gateway.verify();
}

#[tokio::test]
async fn conversations_that_open_alike_and_those_of_other_users_are_not_mixed() {
    let gateway = Gateway::start().await;
    let one = gateway.chat(&["Hi"], "Hello", &[]).await.session;
    let other = gateway.chat(&["Hi"], "Hello", &[]).await.session;
    let bobs = gateway.chat(&["Hi", "Hello", "z"], "Z", &[("x-annal-user", "bob")]).await.session;
    let mut later = [String::new(), String::new()];
    for (session, turn) in later.iter_mut().zip(["x", "y"]) {
        *session = gateway.chat(&["Hi", "Hello", turn], "Fine", &[]).await.session;
        assert_eq!(gateway.texts(session).await[1..], ["Hi", "Hello", turn, "Fine"]);
    }
    later.sort();
    assert!(![&one, &other].contains(&&bobs));
    assert_eq!(later, [one, other]);
}

#[tokio::test]
async fn a_second_run_of_one_conversation_stays_in_its_own_session() {
    let (gateway, mut sessions) = (Gateway::start().await, Vec::new());
    for _ in 0..2 {
        sessions.push(gateway.chat(&["Hi"], "Hello", &[]).await.session);
        sessions.push(gateway.chat(&["Hi", "Hello", "x"], "Fine", &[]).await.session);
    }
    assert_eq!([0, 1, 2].map(|at| sessions[at] == sessions[at + 1]), [true, false, true]);
}

#[tokio::test]
async fn parallel_requests_wait_for_no_reply_and_become_forks() {
    let (gateway, named) = (Gateway::start().await, [("x-annal-session", "s")]);
    assert_eq!(gateway.chat(&["a"], "A", &named).await.session, "s");
    let ask = |turn| {
        tokio::spawn(Reply::to(
            gateway.post(CHAT, &chat(&["a", "A", turn])).header(named[0].0, "s"),
        ))
    };
    let asked = ["x", "x", "y"].map(|turn| (turn, ask(turn)));
    gateway.await_sent(4).await;
    (0..3).for_each(|_| gateway.will(completion("Done").to_string()));
    let mut sessions = std::collections::BTreeSet::new();
    for (turn, reply) in asked {
        let session = reply.await.unwrap().session;
        assert_eq!(gateway.texts(&session).await[1..], ["a", "A", turn, "Done"]);
        sessions.insert(session);
    }
    assert!(sessions.len() == 3 && sessions.contains("s"));
}

#[tokio::test]
async fn previous_response_id_continues_its_session() {
    let (gateway, mut sessions) = (Gateway::start().await, Vec::new());
    for (input, previous, id) in [
        ("a", None, "r1"),
        ("b", Some("r1"), "r2"),
        ("c", Some("r1"), "r3"),
        ("d", Some("r2"), "r4"),
    ] {
        let item = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": id}]});
        gateway.will(json!({"id": id, "object": "response", "output": [item]}).to_string());
        let body = json!({"input": input, "previous_response_id": previous});
        let reply = Reply::to(gateway.post(RESPONSES, &body)).await;
        assert_eq!(gateway.proven(&reply.receipt), body.to_string());
        sessions.push(reply.session);
    }
    assert_eq!(gateway.texts(&sessions[0]).await, ["a", "r1", "b", "r2", "d", "r4"]);
    assert_eq!(gateway.texts(&sessions[2]).await, ["a", "r1", "c", "r3"]);
}

#[tokio::test]
async fn a_late_turn_logs_no_more_than_an_early_one() {
    let (gateway, mut turns, mut sizes) = (Gateway::start().await, Vec::new(), Vec::new());
    for turn in 10..40 {
        let before = gateway.served.position().await;
        turns.push(format!("question {turn} ").repeat(40));
        let mut body = chat(&Vec::from_iter(turns.iter().map(String::as_str)));
        body["tools"] = json!([{"type": "function", "function": {"name": "look", "description": "Looks. ".repeat(900)}}]);
        turns.push(format!("answer {turn} ").repeat(40));
        gateway.will(completion(&turns[turns.len() - 1]).to_string());
        Reply::to(gateway.post(CHAT, &body)).await;
        sizes.push(
            gateway.served.ok(&format!("GET /v1/log?from={}", before + 1)).await.to_string().len(),
        );
    }
    assert!(sizes[29] < sizes[2] * 11 / 10 && sizes[2] < sizes[0] / 2, "{sizes:?}");
}

#[tokio::test]
async fn a_message_that_annal_cannot_read_is_still_sent_and_proven() {
    let gateway = Gateway::start().await;
    for body in [
        r#"{"messages": [7, {"role": "oracle"}, {"role": "user", "content": "\ud83d"}]}"#,
        r#"{"messages": []}"#,
        "{}",
    ] {
        gateway.will("{}");
        let reply = Reply::to(gateway.post(CHAT, &body)).await;
        assert_eq!((reply.answer.status, gateway.proven(&reply.receipt)), (200, body.into()));
        assert_eq!(gateway.calls().await[0]["status"], "completed");
    }
    gateway.verify();
}

#[tokio::test]
async fn a_system_prompt_or_a_name_tells_conversations_with_the_same_turns_apart() {
    let gateway = Gateway::start().await;
    let ask = async |prompt: &str, turns: &[&str]| {
        let mut body = chat(turns);
        body["messages"][0]["content"] = prompt.into();
        gateway.will(completion("Hello").to_string());
        Reply::to(gateway.post(CHAT, &body)).await.session
    };
    let (alice, bob) = (ask("Alice", &["Hi"]).await, ask("Bob", &["Hi"]).await);
    let own = ask("Be brief.", &["Hi"]).await;
    gateway.chat(&["Hi"], "Hello", &[("x-annal-session", "named")]).await;
    let stranger = ask("Carol", &["Hi", "Hello", "c"]).await;
    assert!(![&*alice, &bob, &own, "named"].contains(&&*stranger));
    assert_eq!(ask("Alice", &["Hi", "Hello", "a"]).await, alice);
    assert_eq!(ask("Be brief.", &["Hi", "Hello", "o"]).await, own);
    assert_eq!(ask("Alice, at noon", &["Hi", "Hello", "a", "Hello", "b"]).await, alice);
}
