//! How each API spells a request and a reply.

use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::{Completion, FailureKind, Prompt, ProviderError, Usage};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(remote = "Self", rename_all = "lowercase")]
pub(crate) enum Api {
    OpenAi,
    Anthropic,
    Ollama,
}

/// In any case, since its makers write OpenAI.
impl<'de> Deserialize<'de> for Api {
    fn deserialize<D: Deserializer<'de>>(name: D) -> Result<Self, D::Error> {
        Self::deserialize(String::deserialize(name)?.to_lowercase().into_deserializer())
    }
}

impl Api {
    pub(super) fn usual_endpoint(self) -> &'static str {
        match self {
            Self::OpenAi => "https://api.openai.com/v1",
            Self::Anthropic => "https://api.anthropic.com",
            Self::Ollama => "http://127.0.0.1:11434",
        }
    }

    /// The path to post to. People give an endpoint with or without its version or its last part.
    pub(crate) fn path(self, base: &str) -> String {
        let base = base.trim_end_matches('/');
        match self {
            Self::OpenAi if base.is_empty() => "/v1/chat/completions".into(),
            Self::OpenAi => {
                format!("{}/chat/completions", base.trim_end_matches("/chat/completions"))
            }
            Self::Anthropic => format!(
                "{}/v1/messages",
                base.trim_end_matches("/messages").trim_end_matches("/v1")
            ),
            Self::Ollama => format!(
                "{}/api/chat",
                base.trim_end_matches("/chat").trim_end_matches("/api").trim_end_matches("/v1")
            ),
        }
    }

    /// The same for embeddings, which Ollama too serves in OpenAI's shape.
    pub(crate) fn embeddings_path(self, base: &str) -> String {
        self.root_path(base.trim_end_matches('/').trim_end_matches("/embeddings")) + "/embeddings"
    }

    /// What the gateway's routes follow.
    pub(crate) fn root_path(self, base: &str) -> String {
        let chat = self.path(base);
        match chat.strip_suffix("/api/chat") {
            Some(root) => format!("{root}/v1"),
            None => chat.trim_end_matches("/chat/completions").trim_end_matches("/messages").into(),
        }
    }

    /// `limit_field` is what an OpenAI-compatible server calls the output limit.
    pub(super) fn request(
        self,
        model: &str,
        prompt: &Prompt,
        temperature: Option<f64>,
        limit_field: &str,
    ) -> Value {
        let (user, limit) = (prompt.user(), prompt.max_output_tokens);
        // Ollama reloads a model when its window changes, so the sizes are few. No token is under
        // two bytes for long, and should the window be too small all the same, the call fails.
        let window = ((prompt.system.len() + user.len()) as u64 / 2 + limit + 256)
            .next_power_of_two()
            .max(4096);
        let (system, user) = (
            json!({"role": "system", "content": prompt.system}),
            json!({"role": "user", "content": user}),
        );
        let mut body = match self {
            Self::OpenAi => json!({"model": model, "messages": [system, user], limit_field: limit}),
            Self::Anthropic => {
                json!({"model": model, "system": prompt.system, "messages": [user], "max_tokens": limit})
            }
            Self::Ollama => json!({
                "model": model, "messages": [system, user], "stream": false, "truncate": false, "shift": false,
                "options": {"num_predict": limit, "num_ctx": window},
            }),
        };
        if let Some(temperature) = temperature {
            (if self == Self::Ollama { &mut body["options"] } else { &mut body })["temperature"] =
                temperature.into();
        }
        body
    }

    pub(super) fn completion(self, reply: &Value) -> Result<Completion, ProviderError> {
        let (usage, choice) = (&reply["usage"], &reply["choices"][0]);
        let number = |value: &Value| value.as_u64().unwrap_or(0);
        let (content, stop, input, output, cached) = match self {
            Self::OpenAi => {
                let cached = number(&usage["prompt_tokens_details"]["cached_tokens"]);
                (
                    &choice["message"]["content"],
                    &choice["finish_reason"],
                    number(&usage["prompt_tokens"]),
                    &usage["completion_tokens"],
                    cached,
                )
            }
            Self::Anthropic => {
                let parts =
                    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
                        .map(|name| number(&usage[name]));
                (
                    &reply["content"],
                    &reply["stop_reason"],
                    parts.into_iter().fold(0, u64::saturating_add),
                    &usage["output_tokens"],
                    parts[2],
                )
            }
            Self::Ollama => (
                &reply["message"]["content"],
                &reply["done_reason"],
                number(&reply["prompt_eval_count"]),
                &reply["eval_count"],
                0,
            ),
        };
        let refusal = choice["message"]["refusal"].as_str().filter(|text| !text.is_empty());
        if let Some(why) = refusal.or(stop
            .as_str()
            .filter(|stop| *stop == "refusal" || stop.starts_with("content_filter")))
        {
            return Err(ProviderError::new(
                FailureKind::Permanent,
                format!("the model refused: {why}"),
            ));
        }
        // What text there is stops where the server failed.
        let is_failure = |stop: &&str| {
            matches!(*stop, "error" | "network_error" | "abort" | "insufficient_system_resource")
        };
        let is_unfinished = self == Self::Ollama && reply["done"] == false;
        if let Some(why) = stop.as_str().filter(is_failure).or(is_unfinished.then_some("not done"))
        {
            let message = format!("the reply broke off: {why}");
            return Err(ProviderError::new(FailureKind::Transient, message));
        }
        let text = match content {
            Value::Array(blocks) => blocks
                .iter()
                .filter(|block| block["type"] == "text")
                .filter_map(|block| block["text"].as_str())
                .collect(),
            content => content.as_str().unwrap_or_default().to_owned(),
        };
        let mut completion = Completion::new(text).is_cut(matches!(
            stop.as_str(),
            Some("length" | "max_tokens" | "model_context_window_exceeded")
        ));
        completion.usage = output.as_u64().map(|output| Usage::new(input, output, cached));
        Ok(completion)
    }
}
