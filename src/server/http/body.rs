//! Receiving and sending bodies, within a token's share of bytes.

use annal::{Error, ErrorCode};
use axum::body::{Body, Bytes, HttpBody};
use axum::http::{StatusCode, header};
use axum::response::Response;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::timeout;

use super::Server;
use super::failure::Failure;
use super::share::{Admitted, Demand};

pub const BODY_BYTES: usize = 16 << 20;
/// Up to this size a body is not counted, since the limit on connections bounds those.
pub const SMALL_BYTES: usize = 64 << 10;

/// A large body is not read until there is room for all of it. One of unknown length counts as the
/// largest.
pub async fn receive(
    body: Body,
    server: &Server,
    admitted: &mut Admitted,
) -> Result<Vec<u8>, Failure> {
    let (limit, in_words) = match admitted.demand {
        Demand::Public => (SMALL_BYTES, format!("{} KiB", SMALL_BYTES >> 10)),
        Demand::Large(bytes) => (bytes, format!("{} MiB", bytes >> 20)),
        _ => (BODY_BYTES, format!("{} MiB", BODY_BYTES >> 20)),
    };
    let too_large = || {
        let message = format!("the body is over the limit of {in_words}");
        Failure::from(Error::new(ErrorCode::LimitExceeded, message))
    };
    let declared = usize::try_from(body.size_hint().lower()).ok().filter(|&size| size <= limit);
    let declared = declared.ok_or_else(too_large)?;
    if declared > SMALL_BYTES {
        admitted.reserve(server, declared).await?;
    }
    let read = async {
        let (mut bytes, mut room) = (Vec::with_capacity(declared), declared.max(SMALL_BYTES));
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let cut = |error| Error::invalid(format!("the body could not be read: {error}"));
            let chunk = chunk.map_err(cut)?;
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            if bytes.len() + chunk.len() > room {
                admitted.reserve(server, limit).await?;
                room = limit;
            }
            bytes.extend_from_slice(&chunk);
        }
        Ok(bytes)
    };
    timeout(server.settings.timeout, read).await.map_err(|_| {
        let message = format!("the body did not arrive within {:?}", server.settings.timeout);
        let error =
            Error::new(ErrorCode::Timeout, message).with_hint("nothing was written; send it again");
        Failure(StatusCode::REQUEST_TIMEOUT, error)
    })?
}

/// The size of a reply that is complete, and large enough to count.
pub fn counted_size(response: &Response) -> Option<usize> {
    let size = response.body().size_hint().exact()?;
    usize::try_from(size).ok().filter(|&size| size > SMALL_BYTES)
}

/// A large reply or a stream stays admitted until its client has taken it. It goes out in slices,
/// since a connection would otherwise copy all of it into a buffer that it keeps.
pub fn send(mut response: Response, admitted: Admitted) -> Response {
    let size = counted_size(&response);
    if size.is_none() && response.body().size_hint().exact().is_some() {
        return response;
    }
    response.headers_mut().extend(size.map(|size| (header::CONTENT_LENGTH, size.into())));
    let held = (size.map(|size| admitted.share.unsent_bytes.charge(size)), admitted);
    response.map(|body| {
        let sliced = body.into_data_stream().map_ok(move |mut rest: Bytes| {
            let _held = &held;
            stream::iter(std::iter::from_fn(move || {
                let slice = rest.split_to(rest.len().min(SMALL_BYTES));
                (!slice.is_empty()).then_some(Ok::<_, axum::Error>(slice))
            }))
        });
        Body::from_stream(sliced.try_flatten())
    })
}
