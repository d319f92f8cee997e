//! The providers that annal brings: three HTTP APIs, and one that needs no model.

mod api;
mod failure;
mod http;
mod outline;

pub(crate) use api::Api;
pub(crate) use http::HttpProvider;
pub(crate) use outline::{OUTLINE, Outline};
