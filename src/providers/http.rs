//! A model behind an HTTP API.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::{Map, Value};

use super::Endpoint;
use crate::{Completion, FailureKind, Prompt, Provider, ProviderCall, ProviderError};

const MAX_REPLY_BYTES: usize = 4 << 20;
const OLLAMA_PORT: u16 = 11434;

pub(crate) struct HttpProvider {
    pub endpoint: Endpoint,
    model: String,
    pub temperature: Option<f64>,
    /// Fields to add to each request.
    pub extra_body: Map<String, Value>,
    /// Whether the output limit is sent as `max_tokens`. OpenAI refuses that name, and other servers
    /// refuse or ignore its new one, so this is set once a server shows itself to be one of those.
    pub uses_max_tokens: AtomicBool,
}

/// Objects are merged, so that adding to Ollama's `options` keeps those that are there.
fn merge(body: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (&mut body[key], value) {
            (inner @ Value::Object(_), Value::Object(extra)) => merge(inner, extra),
            (field, value) => *field = value.clone(),
        }
    }
}

impl HttpProvider {
    pub(crate) fn new(endpoint: Endpoint, model: &str) -> Self {
        Self {
            uses_max_tokens: (endpoint.port() == Some(OLLAMA_PORT)).into(),
            endpoint,
            model: model.into(),
            temperature: None,
            extra_body: Map::new(),
        }
    }

    async fn attempt(&self, prompt: &Prompt) -> Result<Completion, ProviderError> {
        const NEW_FIELD: &str = "max_completion_tokens";
        if self.model.is_empty() {
            let message = "the provider has no `model` in config.toml, which a writer needs";
            return Err(ProviderError::new(FailureKind::Permanent, message));
        }
        let (api, is_old) = (self.endpoint.api, self.uses_max_tokens.load(Relaxed));
        let limit_field = if is_old { "max_tokens" } else { NEW_FIELD };
        let mut body = api.request(&self.model, prompt, self.temperature, limit_field);
        merge(&mut body, &self.extra_body);
        let reply = self.endpoint.post(&body, MAX_REPLY_BYTES).await.map_err(|error| {
            let refuses_field = error.kind == FailureKind::Permanent
                && error.message.contains(NEW_FIELD)
                && !super::is_overflow(&error.message);
            if is_old || !refuses_field {
                return error;
            }
            // The next attempt uses the other name. It is not made here, so that it counts in the limits.
            self.uses_max_tokens.store(true, Relaxed);
            ProviderError::new(FailureKind::Transient, error.message).retry_after(Duration::ZERO)
        })?;
        let written = reply["usage"]["completion_tokens"].as_u64().unwrap_or(0);
        let overran =
            written > prompt.max_output_tokens && reply["choices"][0]["finish_reason"] != "length";
        if overran || reply["system_fingerprint"] == "fp_ollama" {
            self.uses_max_tokens.store(true, Relaxed);
        }
        api.completion(&reply).map_err(|error| self.endpoint.without_key(error))
    }
}

impl Provider for HttpProvider {
    fn model(&self) -> &str {
        &self.model
    }

    fn complete<'a>(&'a self, prompt: &'a Prompt) -> ProviderCall<'a> {
        Box::pin(self.attempt(prompt))
    }
}
