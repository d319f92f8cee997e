//! The servers. They are part of the binary, so they reach only what the library exports, and they
//! import nothing of the command line, which starts them.

pub mod http;
mod inspector;
pub mod mcp;
pub mod text;
