//! The one integration-test binary. Edge cases go through the library, and `cli` through the binary.

mod access;
mod cli;
mod commands;
mod context;
mod elements;
mod engine;
mod erasure;
mod expand;
mod fixture;
mod graph;
mod import;
mod model;
mod notes;
mod processes;
mod related;
mod scopes;
mod search;
mod sessions;
