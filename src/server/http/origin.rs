//! Keeping other sites' pages out: by `Host` against DNS rebinding, and by `Origin`.

use std::net::IpAddr;
use std::sync::Arc;

use annal::{Error, ErrorCode, Result};
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Server;
use super::failure::Failure;

/// The address that a request's connection was made to.
#[derive(Clone, Copy)]
pub struct LocalAddress(pub IpAddr);

/// The name in a host, without its port.
pub fn host_name(host: &str) -> Result<String, &'static str> {
    match host.parse::<Authority>() {
        Ok(authority) if !host.contains('@') => Ok(authority.host().to_ascii_lowercase()),
        _ => Err("expected a host name, such as annal.example.com"),
    }
}

pub async fn check(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let mut response = match admit(&request, &server.settings.hosts) {
        Ok(()) => next.run(request).await,
        Err(error) => Failure::from(error).into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

fn admit(request: &Request, allowed: &[String]) -> Result<()> {
    let values = |name| request.headers().get_all(name).iter().map(|it| it.to_str().unwrap_or("?"));
    let [host] = values(header::HOST).collect::<Vec<_>>()[..] else {
        return Err(Error::invalid("a request needs exactly one Host header"));
    };
    let local = request.extensions().get::<LocalAddress>().map(|it| it.0.to_canonical());
    let is_own = |name: String| {
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name == "localhost"
            || allowed.contains(&name)
            || address.is_ok_and(|address| address.is_loopback() || Some(address) == local)
    };
    if !host_name(host).is_ok_and(is_own) {
        let message = format!("this server does not answer to the host {host}");
        return Err(Error::new(ErrorCode::Forbidden, message)
            .with_hint("use its address, or start it with --allow-host NAME"));
    }
    let is_foreign = |origin: &&str| {
        let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        !authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
    };
    values(header::ORIGIN).find(is_foreign).map_or(Ok(()), |origin| {
        Err(Error::new(ErrorCode::Forbidden, format!("pages of {origin} may not call this server"))
            .with_hint("call it from a program, or from a page at its own origin"))
    })
}
