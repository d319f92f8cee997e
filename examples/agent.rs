//! A tool-using agent for any OpenAI-compatible endpoint. It keeps no state of its own: kill it at
//! any point and run the same command, and it goes on from where the session stands.
//!
//! ```sh
//! cargo run --example agent -- http://127.0.0.1:8080/v1 MODEL STORE SESSION "What does this folder hold?"
//! ```
//!
//! It reads the files of the current folder, and its key from `AGENT_API_KEY`.

use std::error::Error;
use std::path::Path;

use annal::{AppendEntries, BuildContext, Engine, ErrorCode, Form, Json, Role, SetTools};
use serde::Deserialize;
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

const SYSTEM_PROMPT: &str =
    "Answer the user's question about the files, using the tools. Then stop.";
const BUDGET: u64 = 3000;
const MAX_STEPS: usize = 50;

fn tools() -> Outcome<Vec<Json>> {
    let tool = |name, description, argument: &str| {
        let parameters = json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]});
        Json::encode(
            &json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}),
        )
    };
    Ok(vec![
        tool("list", "Lists a folder, such as .", "path")?,
        tool("read", "Reads a text file", "path")?,
        tool("restore", "Gives archived entries back", "handle")?,
    ])
}

async fn run_tool(engine: &Engine, session: &str, call: &Value) -> Outcome<String> {
    let arguments: Value =
        serde_json::from_str(call["function"]["arguments"].as_str().unwrap_or("{}"))?;
    let path = || -> Outcome<_> {
        let path =
            Path::new(arguments["path"].as_str().ok_or("`path` is missing")?).canonicalize()?;
        let within = path
            .strip_prefix(Path::new(".").canonicalize()?)
            .map_err(|_| "that is outside the folder")?;
        // Hidden files are where keys are kept.
        if within.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) {
            Err("that is hidden".into())
        } else {
            Ok(path)
        }
    };
    match call["function"]["name"].as_str() {
        Some("list") => Ok(path()?
            .read_dir()?
            .flatten()
            .map(|entry| format!("{}\n", entry.file_name().display()))
            .collect()),
        Some("read") => Ok(annal::Input::path(path()?).read_to_string(1 << 20)?),
        Some("restore") => {
            let restored = engine
                .restore_entries(
                    session,
                    arguments["handle"].as_str().ok_or("`handle` is missing")?,
                )
                .await?;
            Ok(restored
                .entries
                .iter()
                .map(|entry| format!("{}: {}\n", entry.role, entry.text))
                .collect())
        }
        _ => Err("there is no such tool".into()),
    }
}

/// The model's latest message, unless the user has spoken since, and the calls that have results.
async fn latest_turn(
    engine: &Engine,
    session: &str,
    entries: u64,
) -> Outcome<(Option<Value>, usize)> {
    for (results, index) in (0..entries).rev().enumerate() {
        for entry in engine.restore_entries(session, &index.to_string()).await?.entries {
            if !matches!(entry.role, Role::Tool | Role::Error) {
                return Ok((
                    (entry.role == Role::Assistant).then(|| entry.message.decode()).transpose()?,
                    results,
                ));
            }
        }
    }
    Ok((None, 0))
}

async fn ask_model(endpoint: &str, model: &str, request: &Json) -> Outcome<Json> {
    #[derive(Deserialize)]
    struct Reply {
        choices: Vec<Choice>,
    }
    #[derive(Deserialize)]
    struct Choice {
        message: Json,
    }
    // The request stays text, since decoding it could reorder the keys of a cached prefix.
    let body = format!(r#"{{"model":{},{}"#, Json::string(model), &request.as_str()[1..]);
    let mut post = reqwest::Client::new()
        .post(format!("{}/chat/completions", endpoint.trim_end_matches('/')))
        .header("content-type", "application/json")
        .body(body);
    if let Ok(key) = std::env::var("AGENT_API_KEY") {
        post = post.bearer_auth(key);
    }
    let reply: Reply =
        serde_json::from_slice(&post.send().await?.error_for_status()?.bytes().await?)?;
    Ok(reply.choices.into_iter().next().ok_or("the reply has no choice")?.message)
}

/// Returns the model's answer.
pub async fn run([endpoint, model, store, session, question]: [&str; 5]) -> Outcome<String> {
    let engine = Engine::open(store).await?;
    engine.set_tools(SetTools::new(session).definitions(tools()?)).await?;
    // Under its key, the same question is asked once however often this starts.
    let key = annal::Hash::of_parts([session, question]).to_string();
    engine
        .with_idempotency_key(key)
        .append_entries(
            AppendEntries::new(session)
                .text(Role::System, SYSTEM_PROMPT)
                .text(Role::User, question),
        )
        .await?;
    let mut entries = engine.session_summary(session).await?.entries;

    for _ in 0..MAX_STEPS {
        let (message, answered) = latest_turn(&engine, session, entries).await?;
        let calls = message
            .as_ref()
            .and_then(|message| message["tool_calls"].as_array())
            .cloned()
            .unwrap_or_default();
        let next = AppendEntries::new(session).if_revision(entries);
        let next = match (message, calls.get(answered)) {
            (Some(message), None) if calls.is_empty() => {
                engine.close().await;
                return Ok(message["content"].as_str().unwrap_or_default().into());
            }
            (_, Some(call)) => {
                let id = call["id"].as_str().unwrap_or_default();
                match run_tool(&engine, session, call).await {
                    Ok(output) => next.tool_result(id, &output),
                    Err(error) => next.tool_error(id, &error.to_string()),
                }
            }
            _ => {
                let context = engine
                    .build_context(
                        BuildContext::default().session(session).form(Form::OpenAi).budget(BUDGET),
                    )
                    .await?;
                eprintln!("{} tokens, {} of them reused", context.tokens, context.reused_tokens);
                next.message(ask_model(endpoint, model, &context.request).await?)
            }
        };
        entries = match engine.append_entries(next).await {
            Err(error) if error.code() == ErrorCode::Conflict => {
                return Err("another agent is at work on this session".into());
            }
            appended => appended?.entries,
        };
    }
    Err("no answer yet; run it again to go on".into())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let answer = run(arguments
        .try_into()
        .map_err(|_| "usage: agent ENDPOINT MODEL STORE SESSION QUESTION")?)
    .await?;
    println!("{}", answer.replace(|c: char| c.is_control() && c != '\n', " "));
    Ok(())
}
