//! Errors as HTTP replies.

use annal::hint::FrontEnd;
use annal::{Error, ErrorCode};
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

const SEE_DOCUMENT: &str = "/openapi.json lists the routes";

pub struct Failure(pub StatusCode, pub Error);

/// The statuses that an operation can fail with, and what each means.
pub const STATUSES: &[(u16, &str)] = &[
    (400, "The request is malformed."),
    (401, "There is no token, or it is unknown."),
    (403, "The token may not do this, or the Host or Origin is not the server's."),
    (404, "There is no such thing, or none that the token may see."),
    (408, "The body did not arrive in time."),
    (409, "The id is taken, or the thing is not in the state that the request expects."),
    (410, "What the request needs has been erased."),
    (413, "The request is past a size limit."),
    (422, "The request is well formed, and cannot be carried out as it is."),
    (429, "The token has its share of the server in use. Nothing was written."),
    (500, "The store could not be read or written, or has diverged from its upstream."),
    (502, "A provider failed."),
    (503, "The server or the store is busy, or the upstream is unavailable. Nothing was written."),
    (504, "The request took too long. A write may still have been made."),
];

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use ErrorCode::*;
        let status = match error.code() {
            InvalidInput => StatusCode::BAD_REQUEST,
            Forbidden => StatusCode::FORBIDDEN,
            NotFound | PathNotInTree | NodeNotFound => StatusCode::NOT_FOUND,
            AlreadyExists | Conflict => StatusCode::CONFLICT,
            Erased => StatusCode::GONE,
            LimitExceeded => StatusCode::PAYLOAD_TOO_LARGE,
            SecretDetected | KeyReused | CannotFit | ProviderNotConfigured | MissingPrompts => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            // The library's `Unauthorized` is about a provider's key, not the caller's token.
            Unauthorized | RateLimited | ProviderFailed => StatusCode::BAD_GATEWAY,
            Busy | Closed | Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Timeout => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error.worded_for(FrontEnd::Http))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(%error, "a request failed");
        }
        let mut response = (status, axum::Json(&error)).into_response();
        response.extensions_mut().insert(error);
        let extra = match status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer realm=\"annal\"")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        response.headers_mut().extend(extra.map(|(name, it)| (name, HeaderValue::from_static(it))));
        response
    }
}

pub async fn no_route(uri: Uri) -> Failure {
    Error::new(ErrorCode::NotFound, format!("there is no route {}", uri.path()))
        .with_hint(SEE_DOCUMENT)
        .into()
}

pub async fn no_method(method: Method, uri: Uri) -> Failure {
    let error = Error::invalid(format!("{} does not take {method}", uri.path()));
    Failure(StatusCode::METHOD_NOT_ALLOWED, error.with_hint(SEE_DOCUMENT))
}
