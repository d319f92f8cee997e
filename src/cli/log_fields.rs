//! The fields of annal's own log on stderr. An error may quote a user's text, which must not be
//! able to start a line there.

use tracing_subscriber::field::MakeExt;
use tracing_subscriber::fmt::{FormatFields, format};

use crate::server::text;

/// As `tracing` writes them, but with control characters spelled out.
pub fn on_one_line() -> impl for<'writer> FormatFields<'writer> {
    let fields = format::debug_fn(|writer, field, value| {
        let value = text::line(&format!("{value:?}"));
        match field.name() {
            "message" => writer.write_str(&value),
            name => write!(writer, "{name}={value}"),
        }
    });
    fields.delimited(" ")
}
