//! Standing between a client and its provider: recording each call, managing its context, or replaying it.
//!
//! `call` is one call's way there and back, `headers` says which of those pass, `events` cuts a stream into
//! its events, `assemble` adds those up to a reply, and `restream` makes a stream of a recorded reply.

mod assemble;
mod call;
mod events;
mod headers;
mod restream;

use std::sync::Arc;
use std::time::Duration;

use annal_actors::calls::{Recorded, Request};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, StatusCode};
use tokio::sync::{mpsc, oneshot};

use crate::providers::{Api, Gateway};
use crate::{Engine, Error, ErrorCode, Form, Result};
pub use annal_actors::limits::CALL_BYTES;
use headers::Wishes;

/// Up to this size, work on a body takes less time than a hop to another thread.
const SMALL_BYTES: usize = 256 << 10;

/// What a client has sent.
pub struct Incoming {
    pub provider: String,
    pub method: Method,
    /// What follows `/v1/`.
    pub route: String,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The client's own, which must not reach the provider.
    pub token: String,
    /// Is dropped once the request is on its way.
    pub body_room: Box<dyn Send + Sync>,
}

pub struct Outgoing {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Body,
}

pub enum Body {
    Whole(Vec<u8>),
    /// An error cuts the connection. Dropping it cancels the call.
    Stream(mpsc::Receiver<Result<Vec<u8>>>),
}

/// Why annal itself gave no reply.
pub struct Refusal {
    pub error: Error,
    /// If the provider's limits allow no call yet, when they will.
    pub retry_after: Option<Duration>,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, retry_after: None }
    }
}

/// The form of a route's calls. One that only passes through has none.
fn form_of(
    Incoming { provider, method, route, .. }: &Incoming,
    api: Option<Api>,
) -> Result<Option<Form>> {
    let is_model = |id: &str| {
        id.split('/').all(|part| !["", ".", ".."].contains(&part)) && !id.contains(['%', '\\'])
    };
    let (form, is_call) = match (method.as_str(), route.as_str()) {
        ("POST", "chat/completions") => (Form::OpenAi, true),
        ("POST", "responses") => (Form::Responses, true),
        ("POST", "messages") => (Form::Anthropic, true),
        ("POST", "responses/input_tokens") => (Form::Responses, false),
        ("POST", "messages/count_tokens") => (Form::Anthropic, false),
        ("GET", "models") => return Ok(None),
        ("GET", route) if route.strip_prefix("models/").is_some_and(is_model) => return Ok(None),
        _ => {
            return Err(Error::new(ErrorCode::NotFound, format!("the gateway has no route {method} /v1/{route}"))
                .with_hint("it has chat/completions, responses, messages and models; an OpenAI client's base URL ends in /v1, and an Anthropic client's does not"));
        }
    };
    match (api, form) {
        (Some(Api::OpenAi), Form::Anthropic)
        | (Some(Api::Anthropic), Form::OpenAi | Form::Responses) => Err(Error::invalid(format!(
            "the provider {provider} does not speak /v1/{route}, and the gateway does not translate"
        ))
        .with_hint("use a provider whose `provider_type` is of this client's API")),
        _ => Ok(is_call.then_some(form)),
    }
}

impl Engine {
    /// Answers a client's request. It has to be called on a tokio runtime, where the call then runs.
    #[doc(hidden)]
    pub async fn forward(&self, mut incoming: Incoming) -> Result<Outgoing, Refusal> {
        let wishes = Wishes::of(&incoming.headers)?;
        let engine =
            wishes.user.iter().try_fold(self.without_workspace(), |it, user| it.as_user(user))?;
        engine.check_project()?;
        let gateway = match wishes.replay {
            Some(_) => None,
            None => Some(engine.gateway(&incoming.provider)?),
        };
        let form = form_of(&incoming, gateway.as_ref().map(|it| it.endpoint.api))?;
        let Some(form) = form else {
            let gateway = gateway.ok_or_else(|| {
                Error::invalid(format!(
                    "/v1/{} is not recorded, so it cannot be replayed",
                    incoming.route
                ))
            })?;
            return Ok(call::pass_through(&gateway, incoming).await?);
        };
        let body = std::mem::take(&mut incoming.body);
        let request = engine.sized(body.len(), move || Request::parse(form, body)).await?;
        let Some(gateway) = gateway else {
            return Ok(engine.play_back(wishes.replay.unwrap_or_default(), request).await?);
        };
        engine.access()?.check_writer()?;
        // A task of its own outlives a client that hangs up, and so can record that.
        let (client, reply) = oneshot::channel();
        tokio::spawn(call::run(engine, gateway, incoming, wishes, request, client));
        reply.await.map_err(|_| Error::from(annal_events::StoreError::Closed))?
    }

    fn gateway(&self, provider: &str) -> Result<Arc<Gateway>> {
        self.runtime.options.gateways.get(provider).cloned().ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("the provider {provider} is not configured")).with_hint(
                "add it under [providers] in the store's config.toml, and start the server again",
            )
        })
    }

    /// Runs work on so many bytes where it stalls no other request.
    async fn sized<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if bytes <= SMALL_BYTES { work() } else { self.blocking(|_, _| work()).await }
    }

    async fn play_back(&self, session: String, request: Request) -> Result<Outgoing> {
        self.read(move |at| {
            let Recorded { http_status, reply, session, receipt } =
                at.actors.playback.answer(at.views, at.access, &session, &request)?;
            let status = StatusCode::from_u16(http_status).map_err(Error::invalid)?;
            let (kind, body) = match request.is_streamed() && status.is_success() {
                true => (events::MEDIA_TYPE, restream::events(&request, &reply)),
                false => ("application/json", reply),
            };
            let mut headers =
                HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(kind))]);
            headers::add_own(&mut headers, session.as_deref(), receipt.as_deref());
            Ok(Outgoing { status, headers, body: Body::Whole(body.into()) })
        })
        .await
    }
}
