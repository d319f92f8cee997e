//! Errors for a model.

use annal::Error;
use annal::hint::FrontEnd;
use serde_json::{Value, json};

use crate::server::text::brief;

pub fn explain(error: Error) -> Value {
    let error = error.worded_for(FrontEnd::Mcp);
    // A message may quote an argument, of any length.
    let (message, hint) = (brief(&error.to_string(), 600), brief(error.hint(), 600));
    json!({"error": message, "code": error.code(), "hint": hint})
}
