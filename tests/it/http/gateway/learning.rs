use super::{ADA, CHAT, Gateway, Reply, chat, completion, until};
use crate::learning::{LESSON, lesson};
use crate::providers::{config, reply, server};

#[tokio::test]
async fn a_user_s_session_is_learned_from_once_it_is_idle_and_the_next_call_gets_the_lesson() {
    let writer = server([reply("openai", &lesson(0), None)]).await;
    let settings = config("openai", &writer.uri(), "") + "[learning]\nafter_idle = '1 second'";
    let gateway = Gateway::with(&settings, "").await;
    let ask = async |text| {
        gateway.will(completion("Noted.").to_string());
        Reply::to(gateway.post_as(ADA, CHAT, &chat(&[text])).header("x-annal-budget", 1000))
            .await
            .session
    };
    let session = ask("From now on we keep invoices in PostgreSQL.").await;
    let learned = async || gateway.served.send(ADA, "GET /v1/memories").await.json();
    until(async || learned().await["total"] == 1).await;
    let memory = learned().await["memories"][0].take();
    assert!(memory["user_id"] == "ada" && memory["learned_from"]["session"] == session, "{memory}");

    ask("Where are my invoices?").await;
    assert!(gateway.sent()[1].contains(LESSON));
}
