//! A model behind an HTTP API.

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Url, redirect};

use super::{Api, failure};
use crate::{Completion, Error, FailureKind, Prompt, Provider, ProviderCall, ProviderError};

const MAX_REPLY_BYTES: usize = 4 << 20;

pub(crate) struct HttpProvider {
    api: Api,
    url: Url,
    model: String,
    /// The key if one is needed, or why there is none.
    pub key: Result<Option<String>, String>,
    pub temperature: Option<f64>,
    /// Set once a server has said that it knows only `max_tokens`.
    uses_old_limit_field: AtomicBool,
    /// Made at first use: loading certificates is slow, and most commands call nobody.
    client: OnceLock<Result<Client, String>>,
}

/// With its causes, and without the URL, whose query may hold a secret.
fn transient(error: reqwest::Error) -> ProviderError {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    ProviderError::new(
        FailureKind::Transient,
        causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")),
    )
}

impl HttpProvider {
    pub(crate) fn new(api: Api, endpoint: Option<&str>, model: &str) -> crate::Result<Self> {
        let url = Url::parse(endpoint.unwrap_or(api.usual_endpoint()))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| Error::invalid("`endpoint` must be an http:// or https:// address"))?;
        url.set_path(&api.path(url.path()));
        Ok(Self {
            api,
            url,
            model: model.into(),
            key: Ok(None),
            temperature: None,
            uses_old_limit_field: false.into(),
            client: OnceLock::new(),
        })
    }

    fn client(&self) -> Result<&Client, ProviderError> {
        let make = || {
            // A redirect would take the key and the file somewhere that the user did not name.
            let mut builder = Client::builder()
                .redirect(redirect::Policy::none())
                .connect_timeout(Duration::from_secs(15));
            let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
            if host == "localhost"
                || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
            {
                builder = builder.no_proxy();
            }
            if self.url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
            builder.build().map_err(|error| transient(error).message)
        };
        self.client
            .get_or_init(make)
            .as_ref()
            .map_err(|why| ProviderError::new(FailureKind::Permanent, why))
    }

    async fn post(&self, prompt: &Prompt, limit_field: &str) -> Result<Completion, ProviderError> {
        let unauthorized = |why: &str| ProviderError::new(FailureKind::Unauthorized, why);
        let body = self.api.request(&self.model, prompt, self.temperature, limit_field).to_string();
        let mut request = self
            .client()?
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .body(body);
        if self.api == Api::Anthropic {
            request = request.header("anthropic-version", "2023-06-01");
        }
        if let Some(key) = self.key.as_ref().map_err(|why| unauthorized(why))? {
            let (name, value) = if self.api == Api::Anthropic {
                ("x-api-key", key.clone())
            } else {
                (AUTHORIZATION.as_str(), format!("Bearer {key}"))
            };
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| unauthorized("the key has characters that a header cannot hold"))?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }

        let mut response = request.send().await.map_err(transient)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(transient)? {
            bytes.extend(chunk);
            if bytes.len() > MAX_REPLY_BYTES {
                return Err(ProviderError::new(
                    FailureKind::Permanent,
                    "the reply is over the limit of 4 MiB",
                ));
            }
        }
        if !response.status().is_success() {
            return Err(failure::of_response(
                response.status(),
                response.headers(),
                &String::from_utf8_lossy(&bytes),
                jiff::Timestamp::now(),
            ));
        }
        let malformed = |error| {
            ProviderError::new(FailureKind::Transient, format!("the reply is not JSON: {error}"))
        };
        self.api.completion(&serde_json::from_slice(&bytes).map_err(malformed)?)
    }

    async fn attempt(&self, prompt: &Prompt) -> Result<Completion, ProviderError> {
        const NEW_FIELD: &str = "max_completion_tokens";
        let is_old = self.uses_old_limit_field.load(Relaxed);
        let mut error = match self.post(prompt, if is_old { "max_tokens" } else { NEW_FIELD }).await
        {
            Ok(completion) => return Ok(completion),
            Err(error) => error,
        };
        // The next attempt uses the other name. It is not made here, so that it counts in the limits.
        if !is_old && error.kind == FailureKind::Permanent && error.message.contains(NEW_FIELD) {
            self.uses_old_limit_field.store(true, Relaxed);
            (error.kind, error.retry_after) = (FailureKind::Transient, Some(Duration::ZERO));
        }
        // Servers quote a key that they refuse, and the message is logged.
        if let Ok(Some(key)) = &self.key {
            error.message = error.message.replace(key, "[key]");
        }
        Err(error)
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
