//! How two texts differ.

use std::time::Duration;

/// A unified diff of two texts, each with its name. Past two seconds it gets coarser.
pub(crate) fn unified((from, old): (&str, &str), (to, new): (&str, &str)) -> String {
    let lines = similar::TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    lines.unified_diff().missing_newline_hint(false).header(from, to).to_string()
}
