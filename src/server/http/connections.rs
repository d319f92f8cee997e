//! Accepting a bounded number of connections, and letting them finish.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use annal::{Error, ErrorCode, Result};
use axum::Router;
use axum::http::header;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Server;
use super::failure::Failure;
use super::origin::LocalAddress;
use super::socket::Socket;

/// How many connections past the limit can be told so at a time. Further ones are just closed.
const REFUSALS: usize = 64;
const HEADER_BYTES: usize = 64 << 10;

pub struct Connections {
    limit: u32,
    permits: Arc<Semaphore>,
}

impl Connections {
    pub fn new(limit: u32) -> Self {
        Self { limit, permits: Arc::new(Semaphore::new(limit as usize)) }
    }

    pub fn open(&self) -> usize {
        self.limit as usize - self.permits.available_permits()
    }

    pub async fn all_closed(&self) {
        let _all = self.permits.acquire_many(self.limit).await;
    }
}

/// Serves until it is dropped, which leaves the open connections running.
pub async fn accept(listener: TcpListener, router: Router, server: &Arc<Server>) -> Result<()> {
    let refusals = Arc::new(Semaphore::new(REFUSALS));
    let message = format!("the server is at its limit of {} connections", server.connections.limit);
    let error = Error::new(ErrorCode::Busy, message)
        .with_hint("try again, or start the server with a higher --max-connections");
    let refusal = Router::new()
        .fallback(async move || ([(header::CONNECTION, "close")], Failure::from(error)));
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            // Such as too many open files, which passes.
            Err(error) => {
                tracing::warn!(%error, "a connection was not accepted");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if let Ok(permit) = server.connections.permits.clone().try_acquire_owned() {
            tokio::spawn(serve(stream, router.clone(), server.clone(), permit));
        } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
            tokio::spawn(serve(stream, refusal.clone(), server.clone(), permit));
        }
    }
}

async fn serve(
    stream: TcpStream,
    router: Router,
    server: Arc<Server>,
    _permit: OwnedSemaphorePermit,
) {
    let Ok(local) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(LocalAddress(local.ip()));
        router.call(request)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(server.settings.timeout)
            .max_buf_size(HEADER_BYTES)
            .serve_connection(TokioIo::new(Socket::new(stream, server.settings.timeout)), service)
    );
    let outcome = tokio::select! {
        biased;
        outcome = &mut connection => outcome,
        () = server.stopped() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "a connection ended");
    }
}
