//! Sending a built context in the place of a client's history.

use super::*;

#[tokio::test]
async fn a_budget_brings_memories_compaction_and_a_stable_prefix() {
    let gateway = Gateway::with("budget = 900", "").await;
    gateway.served.ok(r#"POST /v1/memories {"content": "Orders are stored in PostgreSQL"}"#).await;
    let (mut turns, mut sessions, mut extended) = (Vec::<String>::new(), Vec::new(), 0);
    for turn in 0..16 {
        turns.push(format!("Where are orders stored? {}", format!("word{turn} ").repeat(25)));
        let mut body = chat(&Vec::from_iter(turns.iter().map(String::as_str)));
        (body["temperature"], body["x_new"]) = (json!(0.5), json!({"b": 1}));
        turns.push(format!("Answer {turn}"));
        let mut reply = completion(&turns[turns.len() - 1]);
        reply["usage"].take();
        gateway.will(reply.to_string());
        let reply = Reply::to(gateway.post(CHAT, &body)).await;
        let sent: Value = gateway.sent()[turn].parse().unwrap();
        let context = gateway.served.ok(&format!("GET /v1/receipts/{}", reply.receipt)).await;
        assert_eq!(sent["messages"], context["request"]["messages"]);
        assert_eq!(gateway.last().await["request"], sent);
        assert!(["model", "temperature", "x_new"].iter().all(|name| sent[name] == body[name]));
        assert!(
            context["tokens"].as_u64().unwrap() <= 900 && sent.to_string().contains("PostgreSQL")
        );
        extended += usize::from(turn > 0 && context["prefix_break"].is_null());
        sessions.push(reply.session);
    }
    sessions.dedup();
    assert_eq!(gateway.texts(&sessions[0]).await[1..], turns);
    assert!(sessions.len() == 1 && (10..15).contains(&extended), "{extended}");
    assert!(!gateway.sent()[15].contains("Answer 1\""));
}

#[tokio::test]
async fn a_budget_that_is_too_small_or_no_number_sends_nothing() {
    let gateway = Gateway::start().await;
    for (budget, words) in [("8k", "X-Annal-Budget"), ("0", "X-Annal-Budget"), ("2", "budget")] {
        let answer =
            Answer::to(gateway.post(CHAT, &chat(&["Hi"])).header("x-annal-budget", budget)).await;
        assert!(
            answer.status == 400 && answer.json()["error"]["message"].to_string().contains(words),
            "{answer:?}"
        );
    }
    assert_eq!((gateway.calls().await.len(), gateway.sent().len()), (1, 0));
    assert_eq!(gateway.last().await["status"], "refused");
}

#[tokio::test]
async fn a_conversation_and_a_reply_that_broke_off_keep_their_history() {
    let gateway = Gateway::with("budget = 900", "").await;
    let item = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Noted"}]});
    let reply = json!({"id": "r1", "object": "response", "output": [item]}).to_string();
    gateway.will(reply.clone());
    Reply::to(gateway.post(RESPONSES, &json!({"conversation": "c", "input": "I am Zed"}))).await;
    let created = json!({"type": "response.created", "response": {"id": "cut"}});
    gateway.will_stream().send(Ok(format!("data: {created}\n\n"))).unwrap();
    Reply::to(gateway.post(RESPONSES, &json!({"conversation": "c", "input": "Who am I?"}))).await;
    gateway.will(reply);
    Reply::to(gateway.post(RESPONSES, &json!({"previous_response_id": "cut", "input": "Go on"})))
        .await;
    let sent = gateway.sent().remove(2);
    assert!(
        ["I am Zed", "Noted", "Who am I?", "Go on"].iter().all(|it| sent.contains(it)),
        "{sent}"
    );
    assert!(!sent.contains("store") && !sent.contains("previous"), "{sent}");
}
