//! Stored text made safe to show: it cannot drive a terminal, or pass for further lines.

/// Spells out control characters, and those that reorder text, apart from the ones in `keep`.
pub fn escape(text: &str, keep: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders) && !keep.contains(&c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A text on one line, so that it cannot pass for further rows of a list.
pub fn line(text: &str) -> String {
    escape(text, &[])
}

/// The start of a text, on one line.
pub fn brief(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((cut, _)) => format!("{}…", line(&text[..cut])),
        None => line(text),
    }
}
