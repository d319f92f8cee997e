//! Accepting a bounded number of connections, and letting them finish.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use annal::{Error, ErrorCode, Result};
use axum::http::header;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::failure::Failure;
use super::origin::LocalAddress;
use super::slots::Slot;
use super::socket::Socket;
use super::{Server, access_log, gateway};

/// How many evicted connections can be told so at a time. Further ones are just closed.
const REFUSALS: usize = 64;
/// How long each of those has to take its refusal.
const REFUSAL_TIME: Duration = Duration::from_secs(5);
const HEADER_BYTES: usize = 64 << 10;

/// What every connection is served with.
struct Routers {
    usual: TowerToHyperService<Router>,
    refusing: TowerToHyperService<Router>,
    refusals: Semaphore,
}

/// Gives a slot back, however its connection ends.
struct Occupant {
    server: Arc<Server>,
    slot: Arc<Slot>,
}

impl Drop for Occupant {
    fn drop(&mut self) {
        self.server.connections.remove(&self.slot);
    }
}

/// Serves until it is dropped, which leaves the open connections running.
pub async fn accept(listener: TcpListener, router: Router, server: &Arc<Server>) -> Result<()> {
    let message = format!("the server is at its limit of {} connections", server.connections.limit);
    let error = Error::new(ErrorCode::Busy, message)
        .with_hint("try again, or start the server with a higher --max-connections");
    let refusal = Router::new()
        .fallback(async move || ([(header::CONNECTION, "close")], Failure::from(error)))
        .layer(middleware::from_fn(gateway::shape_errors))
        .layer(middleware::from_fn_with_state(server.clone(), access_log::record));
    let routers = Arc::new(Routers {
        usual: TowerToHyperService::new(router),
        refusing: TowerToHyperService::new(refusal),
        refusals: Semaphore::new(REFUSALS),
    });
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
        let occupant = Occupant { server: server.clone(), slot: server.connections.add() };
        tokio::spawn(serve(stream, routers.clone(), occupant));
        // A request that has arrived is read before a burst of connections can evict it.
        tokio::task::yield_now().await;
    }
}

async fn serve(stream: TcpStream, routers: Arc<Routers>, occupant: Occupant) {
    let Occupant { server, slot } = &occupant;
    let Ok(local) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let service = service_fn(|mut request: hyper::Request<_>| {
        slot.touch();
        request.extensions_mut().insert(LocalAddress(local.ip()));
        request.extensions_mut().insert(slot.clone());
        if slot.is_evicted() { &routers.refusing } else { &routers.usual }.call(request)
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
        () = slot.evicted() => {
            let Ok(_refusing) = routers.refusals.try_acquire() else { return };
            // A client expects a kept connection to close, but an answer on a new one.
            if slot.has_been_used() {
                connection.as_mut().graceful_shutdown();
            }
            tokio::time::timeout(REFUSAL_TIME, connection).await.unwrap_or(Ok(()))
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, "a connection ended");
    }
}
