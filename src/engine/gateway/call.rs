//! One call: its request is on disk before it leaves, and its reply before the end is passed on.

use std::sync::Arc;
use std::time::Instant;

use annal_actors::calls::{EndCall, Request, StartCall, Started, with_context};
use annal_actors::context::BuildRequest;
use annal_events::event::CallStatus;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::assemble::Assembly;
use super::events::{self, Events};
use super::headers::{self, MIN_SECRET, Wishes};
use super::{Body, CALL_BYTES, Incoming, Outgoing, Refusal};
use crate::providers::{Gateway, explain};
use crate::{BuildContext, Engine, Error, ErrorCode, Result};

type Client = oneshot::Sender<Result<Outgoing, Refusal>>;

/// How many pieces of a stream are read before the client has taken them.
const READ_AHEAD: usize = 16;

fn broken(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::ProviderFailed, format!("no whole reply came from the provider: {why}"))
        .with_hint("try again, and check the provider's `endpoint` if this goes on")
}

fn too_large() -> Error {
    Error::new(
        ErrorCode::LimitExceeded,
        format!("the provider's reply is over the limit of {} MiB", CALL_BYTES >> 20),
    )
}

impl Gateway {
    fn key(&self) -> &str {
        self.endpoint.key.as_ref().ok().and_then(Option::as_deref).unwrap_or_default()
    }

    /// Servers quote a key that they refuse.
    fn without_key(&self, bytes: Vec<u8>) -> Vec<u8> {
        let (key, text) = (self.key(), String::from_utf8_lossy(&bytes));
        if key.len() >= MIN_SECRET && text.contains(key) {
            text.replace(key, "[key]").into()
        } else {
            bytes
        }
    }

    /// Only silence is limited, so a stream may last as long as it likes.
    async fn heard<T>(&self, next: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
        let silent = |_| {
            Error::new(
                ErrorCode::Timeout,
                format!("the provider was silent for {:?}", self.silence),
            )
            .with_hint("try again, or raise the provider's `timeout_seconds`")
        };
        timeout(self.silence, next).await.map_err(silent)?.map_err(|error| broken(explain(error)))
    }

    /// The request, less its body.
    fn request(&self, incoming: &Incoming) -> Result<reqwest::RequestBuilder> {
        let mut url = self.endpoint.url().clone();
        url.set_path(&format!("{}/{}", url.path(), incoming.route));
        if !incoming.query.is_empty() {
            url.query_pairs_mut()
                .extend_pairs(incoming.query.iter().filter(|(_, value)| *value != incoming.token));
        }
        let request = self.endpoint.request(incoming.method.clone(), url).map_err(|error| {
            Error::new(
                ErrorCode::ProviderNotConfigured,
                format!("provider {}: {}", incoming.provider, error.message),
            )
            .with_hint("set its key where the server runs, and start the server again")
        })?;
        Ok(request.headers(headers::for_provider(&incoming.headers, &incoming.token)))
    }

    async fn body(&self, response: &mut Response) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(bytes) = self.heard(response.chunk()).await? {
            body.extend_from_slice(&bytes);
            if body.len() > CALL_BYTES {
                return Err(too_large());
            }
        }
        Ok(self.without_key(body))
    }

    fn outgoing(&self, response: &Response, body: Body) -> Outgoing {
        Outgoing {
            status: response.status(),
            headers: headers::for_client(response.headers(), self.key()),
            body,
        }
    }
}

pub(super) async fn pass_through(gateway: &Gateway, incoming: Incoming) -> Result<Outgoing> {
    let mut response =
        gateway.heard(gateway.request(&incoming)?.body(incoming.body).send()).await?;
    let body = gateway.body(&mut response).await?;
    Ok(gateway.outgoing(&response, Body::Whole(body)))
}

/// A call whose request is on disk.
struct Call {
    engine: Engine,
    gateway: Arc<Gateway>,
    started: Started,
    end: EndCall,
    sent: Option<Instant>,
}

pub(super) async fn run(
    engine: Engine,
    gateway: Arc<Gateway>,
    incoming: Incoming,
    wishes: Wishes,
    request: Request,
    mut client: Client,
) {
    let budget = wishes.budget.or(gateway.budget);
    let admitted = tokio::select! {
        () = client.closed() => return,
        admitted = admit(&engine, &gateway, &incoming, budget, request.body().len()) => admitted,
    };
    let (form, model) = (request.form, request.field::<String>("model"));
    let price = engine.runtime.options.prices.of(Some(&incoming.provider), model.as_deref());
    let Incoming { provider, body_room, .. } = incoming;
    let start = StartCall { provider, session: wishes.session, budget, request: request.clone() };
    let (outbound, started) = match async { Ok((admitted?, engine.write(start).await?)) }.await {
        Ok(started) => started,
        Err(refusal) => return drop(client.send(Err(refusal))),
    };
    let end = EndCall {
        call: started.event,
        form,
        price,
        conversation: request.conversation(),
        ..EndCall::default()
    };
    let mut call = Call { engine, gateway, started, end, sent: None };
    let body = match budget {
        Some(budget) => call.managed(request, budget).await,
        None => Ok(request.into_body()),
    };
    drop(body_room);
    match body {
        Ok(body) => call.exchange(outbound.body(body), client).await,
        Err(error) => call.fail(CallStatus::Refused, error, client).await,
    }
}

/// Waits for the provider's limits, which the queue's jobs count in too.
async fn admit(
    engine: &Engine,
    gateway: &Gateway,
    incoming: &Incoming,
    budget: Option<u64>,
    bytes: usize,
) -> Result<reqwest::RequestBuilder, Refusal> {
    let request = gateway.request(incoming)?;
    let tokens = (bytes as u64 / 4).min(budget.unwrap_or(u64::MAX));
    if let Some(provider) = engine.runtime.options.providers.get(&incoming.provider) {
        provider.limiter.wait_at_most(tokens, gateway.max_wait).await.map_err(|wait| {
            let message =
                format!("the provider {} is at the limit that config.toml sets", incoming.provider);
            let error = Error::new(ErrorCode::RateLimited, message)
                .with_hint("nothing was sent; try again after Retry-After");
            Refusal { error, retry_after: Some(wait) }
        })?;
    }
    Ok(request)
}

impl Call {
    /// The request with a built context in the place of its history.
    async fn managed(&mut self, request: Request, budget: u64) -> Result<String> {
        let session = self.started.session.clone();
        let session =
            session.ok_or_else(|| Error::new(ErrorCode::Erased, "the session has been erased"))?;
        let mut build = BuildContext::default()
            .session(session)
            .form(request.form)
            .budget(budget)
            .no_code(true);
        build.query = self.started.question.take().filter(|it| !it.trim().is_empty());
        let build = BuildRequest {
            request: build,
            site: None,
            summariser: None,
            call: Some(self.started.event),
        };
        let context = self.engine.for_part(1).with_thread().await?.write(build).await?;
        self.engine.runtime.counters.context(&context);
        self.started.receipt = context.receipt;
        let size = request.body().len();
        self.engine
            .sized(size, move || Ok(with_context(&request, &context.request).to_string()))
            .await
    }

    fn elapsed(&self) -> Option<u64> {
        self.sent.map(|sent| sent.elapsed().as_millis() as u64)
    }

    async fn record(
        &mut self,
        status: CallStatus,
        reply: Option<String>,
        error: Option<&Error>,
    ) -> Result<()> {
        let (error, latency_ms) = (error.map(Error::to_string), self.elapsed());
        match self
            .engine
            .for_part(2)
            .write(EndCall { status, reply, error, latency_ms, ..self.end.clone() })
            .await
        {
            Ok(session) => self.started.session = session,
            // There is then nothing to keep the reply for.
            Err(error) if error.code() == ErrorCode::Erased => {}
            Err(error) => {
                tracing::error!(%error, "the end of a call was not recorded");
                return Err(error);
            }
        }
        Ok(())
    }

    async fn fail(mut self, status: CallStatus, error: Error, client: Client) {
        let recorded = self.record(status, None, Some(&error)).await;
        let _ = client.send(Err(recorded.err().unwrap_or(error).into()));
    }

    fn outgoing(&self, response: &Response, body: Body) -> Outgoing {
        let mut outgoing = self.gateway.outgoing(response, body);
        headers::add_own(
            &mut outgoing.headers,
            self.started.session.as_deref(),
            self.started.receipt.as_deref(),
        );
        outgoing
    }

    async fn exchange(mut self, request: reqwest::RequestBuilder, mut client: Client) {
        self.sent = Some(Instant::now());
        let receive = async {
            let mut response = self.gateway.heard(request.send()).await?;
            (self.end.http_status, self.end.first_byte_ms) =
                (Some(response.status().as_u16()), self.elapsed());
            let kind = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
            let is_stream =
                kind.is_some_and(|it| it.to_ascii_lowercase().starts_with(events::MEDIA_TYPE));
            let body = match is_stream && response.status().is_success() {
                true => None,
                false => Some(self.gateway.body(&mut response).await?),
            };
            Ok((response, body))
        };
        let received = tokio::select! {
            biased;
            () = client.closed() => None,
            received = receive => Some(received),
        };
        match received {
            None => drop(self.record(CallStatus::Cancelled, None, None).await),
            Some(Err(error)) => self.fail(CallStatus::Broken, error, client).await,
            Some(Ok((response, Some(body)))) => {
                let status = if response.status().is_success() {
                    CallStatus::Completed
                } else {
                    CallStatus::Failed
                };
                let recorded =
                    self.record(status, Some(String::from_utf8_lossy(&body).into()), None).await;
                let _ = client.send(
                    recorded
                        .map(|()| self.outgoing(&response, Body::Whole(body)))
                        .map_err(Refusal::from),
                );
            }
            Some(Ok((response, None))) => {
                let (pieces, stream) = mpsc::channel(READ_AHEAD);
                let _ = client.send(Ok(self.outgoing(&response, Body::Stream(stream))));
                if let Err(error) = self.relay(response, &pieces).await {
                    let _ = pieces.send(Err(error)).await;
                }
            }
        }
    }

    /// Passes each event on as it is whole, but the last only once the reply is recorded.
    async fn relay(
        mut self,
        mut response: Response,
        client: &mpsc::Sender<Result<Vec<u8>>>,
    ) -> Result<()> {
        let (gateway, mut events, mut reply) =
            (self.gateway.clone(), Events::default(), Assembly::new(self.end.form));
        let (mut last, mut size, mut checked) = (Vec::new(), 0, 0);
        let read = async {
            while let Some(bytes) = gateway.heard(response.chunk()).await? {
                events.push(&bytes);
                size += bytes.len();
                let mut whole = Vec::new();
                while let Some(event) = events.take().map(|it| gateway.without_key(it)) {
                    if !reply.has_ended {
                        reply.add(&events::data(&event));
                    }
                    if reply.has_ended { &mut last } else { &mut whole }.extend(event);
                }
                if !whole.is_empty() {
                    let _ = client.send(Ok(whole)).await;
                }
                // A stream is many times as long as its reply, so that is measured only now and then.
                if size > checked + CALL_BYTES / 4 {
                    checked = size;
                    if events.rest.len() + reply.reply().map_or(0, |it| it.len()) > CALL_BYTES {
                        return Err(too_large());
                    }
                }
                if reply.has_ended {
                    break;
                }
            }
            Ok(())
        };
        let read = tokio::select! {
            biased;
            read = read => Some(read),
            () = client.closed() => None,
        };
        if !reply.has_ended && matches!(read, Some(Ok(()))) {
            reply.add(&events::data(&gateway.without_key(events.rest.clone())));
        }
        let early = broken("its stream ended early");
        let (status, error) = match &read {
            Some(Ok(())) | None if reply.is_complete() => (CallStatus::Completed, None),
            None => (CallStatus::Cancelled, None),
            Some(read) => (CallStatus::Broken, Some(read.as_ref().err().unwrap_or(&early))),
        };
        self.record(status, reply.reply(), error).await?;
        let Some(read) = read else { return Ok(()) };
        read?;
        last.extend(gateway.without_key(events.rest));
        let _ = client.send(Ok(last)).await;
        // Reading to the end lets the connection be used again.
        tokio::select! {
            rest = gateway.body(&mut response) => drop(client.send(Ok(rest.unwrap_or_default())).await),
            () = client.closed() => {}
        }
        Ok(())
    }
}
