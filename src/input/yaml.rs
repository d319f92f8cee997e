//! YAML, read as the JSON that it stands for.

use serde::de::DeserializeOwned;

use super::place;
use crate::{Error, Json, Result};

/// Parses a text that starts on `first_line` of the file `name`. Only `true` and `false` are
/// booleans, and `007` is a text, so that a tag `no` and an id with leading zeros survive.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, name: &str, first_line: u64) -> Result<T> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: Json::MAX_DEPTH },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line =
            first_line + error.location().map_or(0, |location| location.line().saturating_sub(1));
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Error::invalid(format!("invalid YAML: {cause}")).at(place(name, line))
    })
}
