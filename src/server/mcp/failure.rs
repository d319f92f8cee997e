//! Errors for a model.

use annal::Error;
use serde_json::{Value, json};

use crate::server::hints;
use crate::server::text::brief;

pub fn explain(error: &Error) -> Value {
    // A message may quote an argument, of any length.
    let (message, hint) = (brief(&error.to_string(), 600), brief(&hints::for_mcp(error), 600));
    json!({"error": message, "code": error.code(), "hint": hint})
}
