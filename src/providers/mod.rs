//! The providers that annal brings: three HTTP APIs, and one that needs no model.

mod api;
mod endpoint;
mod failure;
mod http;
mod outline;

pub(crate) use api::Api;
pub(crate) use endpoint::Endpoint;
#[cfg(feature = "model")]
pub(crate) use endpoint::{explain, is_loopback};
pub(crate) use failure::is_overflow;
pub(crate) use http::HttpProvider;
pub(crate) use outline::{OUTLINE, Outline};
