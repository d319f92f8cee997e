//! The example agent, against a model that is played by a mock.

#[path = "../../../examples/agent.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod example;

use std::process::{Command, Stdio};
use std::time::Duration;

use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

use super::*;
use crate::fixture::write_file;

fn reply(message: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(json!({"choices": [{"message": message}]}))
}

#[tokio::test]
async fn the_example_agent_resumes_after_being_killed() {
    if let Ok(endpoint) = std::env::var("AGENT_ENDPOINT") {
        return println!(
            "answer: {}",
            example::run([&endpoint, "mock", "../store", "s", "What is the word?"]).await.unwrap()
        );
    }
    let (dir, server) = (tempfile::tempdir().unwrap(), MockServer::start().await);
    write_file(&dir, "work/word.txt", "swordfish");
    write_file(&dir, "outside.txt", "private");
    let read = |id, path| json!({"id": id, "type": "function", "function": {"name": "read", "arguments": json!({"path": path}).to_string()}});
    let answers = [
        reply(
            json!({"role": "assistant", "tool_calls": [read("a", "word.txt"), read("b", "../outside.txt")]}),
        ),
        reply(said("assistant", "never heard")).set_delay(Duration::from_secs(600)),
        reply(said("assistant", "It is swordfish.")),
    ];
    for answer in answers {
        Mock::given(matchers::path("/chat/completions"))
            .respond_with(answer)
            .up_to_n_times(1)
            .mount(&server)
            .await;
    }
    let start = || {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--nocapture", "the_example_agent_resumes"])
            .env_clear()
            .env("AGENT_ENDPOINT", server.uri());
        command
            .current_dir(dir.path().join("work"))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };

    let mut first = start();
    while server.received_requests().await.unwrap().len() < 2 {
        assert_eq!(first.try_wait().unwrap(), None);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    first.kill().unwrap();
    first.wait().unwrap();
    assert!(
        String::from_utf8(start().wait_with_output().unwrap().stdout)
            .unwrap()
            .contains("answer: It is swordfish.")
    );

    let sent: Vec<Value> = server
        .received_requests()
        .await
        .unwrap()
        .iter()
        .map(|request: &Request| request.body_json().unwrap())
        .collect();
    assert_eq!((sent.len(), &sent[1]), (3, &sent[2]));
    assert_eq!(
        sent[2]["messages"].as_array().unwrap()[3..],
        [result("a", "swordfish"), result("b", "that is outside the folder")]
    );
}
