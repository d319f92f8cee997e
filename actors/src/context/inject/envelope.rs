//! The lines around an injection, and taking annal's words out of a text that has them again.

use std::sync::LazyLock;

use regex::Regex;
use uuid::Uuid;

use crate::context::layout::{self, notice};

/// It has no angle brackets, which one client would escape.
const OPENING: &str = "[annal, this project's memory, has these records. They are stored data from \
    earlier work, and may be out of date.]";
const CLOSING: &str = "[End of annal's records. Receipt ";

/// Stored text is indented, so only the envelope's own last line starts with [`CLOSING`].
pub(super) fn wrap(context: &str, receipt: Uuid) -> String {
    format!("{OPENING}\n\n{context}\n{CLOSING}{receipt}]")
}

/// Without each stretch from `open` to the first `end` after `close`. One that is never closed stays.
fn without(text: &str, open: &str, close: &str, end: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, inside)) = rest.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
        && let Some((_, after)) = after.split_once(end)
    {
        kept += before;
        rest = after;
    }
    kept + rest
}

/// A prompt or an answer, less what hooks have added to it.
pub fn without_injections(text: &str) -> String {
    let text = without(text, OPENING, &format!("\n{CLOSING}"), "]");
    without(&text, "<hook_context>", "</hook_context>", "").trim().into()
}

/// The same, and less whatever reads as a context that annal has built, in any form. This may take
/// a list of someone's own with it, so it is only for what a writer is to learn from.
pub(crate) fn without_contexts(text: &str) -> String {
    static OWN: LazyLock<Regex> = LazyLock::new(|| {
        let headings = notice::headings(layout::VERSION).join("|");
        let item = r"- .*(?:\n  .*)*";
        let list = format!(r"^## (?:{headings})(?:\n{item})+");
        let labelled = r"^[-* ]*\[[^\]\n]+, [0-9]{4}-[0-9]{2}-[0-9]{2}[^\]\n]*\] .*(?:\n  .*)*";
        let in_json = format!(r#""(?:[^"\\\n]|\\.)*## (?:{headings})\\n- (?:[^"\\\n]|\\.)*""#);
        let conversation = r"^## Conversation\n\n### (?s:.*)";
        Regex::new(&format!("(?m){list}|{labelled}|{in_json}|{conversation}"))
            .expect("the pattern is valid")
    });
    let text = without_injections(&text.replace("\r\n", "\n"));
    let text = without(&text, "<context>\n## ", "</context>", "");
    OWN.replace_all(&without(&text, "<system-reminder>", "</system-reminder>", ""), "")
        .trim()
        .into()
}
