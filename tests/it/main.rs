//! The one integration-test binary. Edge cases go through the library, and `cli` through the binary.

mod access;
mod cli;
mod context;
mod elements;
mod engine;
mod erasure;
mod fixture;
mod import;
mod model;
mod processes;
mod scopes;
mod sessions;
