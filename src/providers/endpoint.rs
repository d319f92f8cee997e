//! Posting JSON to a provider.

use std::error::Error as _;
use std::net::IpAddr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Url, redirect};
use serde_json::Value;

use super::{Api, failure};
use crate::{Error, FailureKind, ProviderError};

/// One route of a provider's API.
pub(crate) struct Endpoint {
    pub api: Api,
    url: Url,
    /// The key if one is needed, or why there is none.
    pub key: Result<Option<String>, String>,
    /// Made at first use: loading certificates is slow, and most commands call nobody.
    client: OnceLock<Result<Client, String>>,
}

/// A provider as the gateway has it.
pub(crate) struct Gateway {
    /// The root of its routes.
    pub endpoint: Endpoint,
    /// For the requests that give none.
    pub budget: Option<u64>,
    /// How long a call may wait for the provider's limits, and then for its next bytes.
    pub max_wait: Duration,
    pub silence: Duration,
}

/// With its causes, and without the URL, whose query may hold a secret.
pub(crate) fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

/// No proxy can reach this machine for it.
pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn transient(error: reqwest::Error) -> ProviderError {
    ProviderError::new(FailureKind::Transient, explain(error))
}

impl Endpoint {
    /// `route` makes the path to post to of the address's.
    pub(crate) fn new(
        api: Api,
        address: Option<&str>,
        route: fn(Api, &str) -> String,
    ) -> crate::Result<Self> {
        let url = Url::parse(address.unwrap_or(api.usual_endpoint()))
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url =
            url.ok_or_else(|| Error::invalid("`endpoint` must be an http:// or https:// address"))?;
        url.set_path(&route(api, url.path()));
        Ok(Self { api, url, key: Ok(None), client: OnceLock::new() })
    }

    /// Without a password or a query.
    pub(crate) fn address(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path()
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn port(&self) -> Option<u16> {
        self.url.port()
    }

    fn client(&self) -> Result<&Client, ProviderError> {
        let make = || {
            // A redirect would take the key and the file somewhere that the user did not name.
            let mut builder = Client::builder()
                .redirect(redirect::Policy::none())
                .connect_timeout(Duration::from_secs(15));
            if is_loopback(&self.url) {
                builder = builder.no_proxy();
            }
            if self.url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
            builder.build().map_err(explain)
        };
        self.client
            .get_or_init(make)
            .as_ref()
            .map_err(|why| ProviderError::new(FailureKind::Permanent, why))
    }

    /// One attempt. It gives only a reply that is no error, and an error has no key in it.
    pub(crate) async fn post(&self, body: &Value, limit: usize) -> Result<Value, ProviderError> {
        self.exchange(body, limit).await.map_err(|error| self.without_key(error))
    }

    /// Servers quote a key that they refuse, and the message is logged.
    pub(super) fn without_key(&self, mut error: ProviderError) -> ProviderError {
        if let Ok(Some(key)) = &self.key {
            error.message = error.message.replace(key, "[key]");
        }
        error
    }

    /// A request with the key, to an address of this endpoint's host.
    pub(crate) fn request(
        &self,
        method: Method,
        url: Url,
    ) -> Result<RequestBuilder, ProviderError> {
        let unauthorized = |why: &str| ProviderError::new(FailureKind::Unauthorized, why);
        let mut request = self.client()?.request(method, url);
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
        Ok(request)
    }

    async fn exchange(&self, body: &Value, limit: usize) -> Result<Value, ProviderError> {
        let request = self.request(Method::POST, self.url.clone())?;
        let request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        let mut response = request.send().await.map_err(transient)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(transient)? {
            bytes.extend(chunk);
            if bytes.len() > limit {
                return Err(ProviderError::new(
                    FailureKind::Permanent,
                    format!("the reply is over the limit of {} MiB", limit >> 20),
                ));
            }
        }
        let (status, headers, now) =
            (response.status(), response.headers(), jiff::Timestamp::now());
        if !status.is_success() {
            return Err(failure::of_response(
                status,
                headers,
                &String::from_utf8_lossy(&bytes),
                now,
            ));
        }
        let reply = serde_json::from_slice(&bytes).map_err(|error| {
            ProviderError::new(FailureKind::Transient, format!("the reply is not JSON: {error}"))
        })?;
        failure::in_reply(&reply, headers, now).map_or(Ok(reply), Err)
    }
}
