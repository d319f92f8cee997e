//! The providers that annal brings: three HTTP APIs, and one that needs no model.

mod api;
mod endpoint;
mod failure;
mod http;
mod outline;

pub(crate) use api::Api;
#[cfg(feature = "model")]
pub(crate) use endpoint::is_loopback;
pub(crate) use endpoint::{Endpoint, Gateway, explain};
pub(crate) use failure::is_overflow;
pub(crate) use http::HttpProvider;
pub(crate) use outline::{OUTLINE, Outline};
