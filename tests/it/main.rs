//! The one integration-test binary. Edge cases go through the library, and `cli` through the binary.

mod access;
mod cli;
mod code;
mod commands;
mod context;
mod desk;
mod elements;
mod engine;
mod erasure;
mod expand;
mod fixture;
mod frame_files;
mod frames;
mod gitignore;
mod graph;
mod http;
mod import;
mod languages;
mod mcp;
mod model;
#[cfg(feature = "model")]
mod models;
mod notes;
mod outline;
mod processes;
mod proofs;
mod providers;
mod queue;
#[cfg(feature = "model")]
mod real_embeddings;
mod real_model;
mod recall;
mod recall_frames;
mod receipts;
mod related;
mod repeats;
mod replies;
mod scopes;
mod search;
mod sessions;
mod sources;
mod store;
mod tree;
mod upstream;
mod watch;
