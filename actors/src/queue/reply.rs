//! What of a model's reply is kept, and what its usage gives away.

use annal_events::event::FailureKind;

use crate::{Completion, Prompt, ProviderError, Tokenizer};

/// How the failure of a reply that was all reasoning starts.
pub(crate) const NO_ROOM_FOR_TEXT: &str = "the reply reached `max_output_tokens` before any text";

/// What servers leave around a model's reasoning when they do not take it out themselves.
const REASONING_TAGS: [(&str, &str); 4] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
];

pub(super) struct Checked {
    pub completion: Completion,
    /// The server read only part of the prompt.
    pub is_input_cut: bool,
}

/// `attempts` includes the one that gave this reply.
pub(super) fn check(
    mut completion: Completion,
    prompt: &Prompt,
    attempts: u32,
    tokenizer: &dyn Tokenizer,
) -> Result<Checked, ProviderError> {
    let (sent, limit) =
        ([prompt.system.as_str(), &prompt.user()].join("\n"), prompt.max_output_tokens);
    for tags in REASONING_TAGS {
        completion.text = without_reasoning(completion.text, tags, &sent);
    }
    let (read, written) = completion.usage.map_or((0, 0), |it| (it.input_tokens, it.output_tokens));
    if completion.text.trim().is_empty() {
        // The same request would spend the same tokens on reasoning again.
        if completion.is_cut || written > limit {
            let advice = "raise it, or lower the model's reasoning effort in `extra_body`";
            let message = format!("{NO_ROOM_FOR_TEXT}; {advice}");
            return Err(ProviderError::new(FailureKind::Permanent, message));
        }
        // It may be chance, but one that was paid for gets only one more try.
        let is_last = read > 0 && attempts > 1;
        let kind = if is_last { FailureKind::Permanent } else { FailureKind::Transient };
        return Err(ProviderError::new(kind, "the reply is empty"));
    }
    // A server that ignored the limit.
    while written > limit
        && let tokens = tokenizer.count(&completion.text)
        && tokens > limit
        && completion.text.len() > 8
    {
        let share = completion.text.len() as u64 * limit / tokens;
        completion.text.truncate(completion.text.floor_char_boundary(share.max(4) as usize));
        completion.is_cut = true;
    }
    let is_input_cut = was_input_cut(read, || tokenizer.count(&sent));
    Ok(Checked { completion, is_input_cut })
}

/// It may be chance, but each try is paid for, so there is only one more.
pub(super) fn malformed(fault: &str, attempts: u32) -> ProviderError {
    let kind = if attempts > 1 { FailureKind::Permanent } else { FailureKind::Transient };
    ProviderError::new(kind, format!("the reply is malformed: {fault}"))
        .retry_after(std::time::Duration::ZERO)
}

/// Ollama and others drop what does not fit their window, and say so only by how many tokens they
/// report. Tokenizers differ, so that has to be far fewer than were sent, or fewer and a window's size.
fn was_input_cut(read: u64, sent: impl FnOnce() -> u64) -> bool {
    const SMALLEST_WINDOW: u64 = 256;
    if read < SMALLEST_WINDOW {
        return false;
    }
    let sent = sent();
    let fills_a_window = read.saturating_add(4) % 1024 <= 8;
    read < sent / 3 * 2 || read < sent && fills_a_window
}

/// If the prompt has the tag, the note may be about it, and only a block at its start is reasoning.
fn without_reasoning(mut text: String, (open, close): (&str, &str), prompt: &str) -> String {
    let after = |text: &str| text.split_once(close).map(|(_, rest)| rest.trim_start().to_owned());
    if text.trim_start().starts_with(open) {
        text = after(&text).unwrap_or_default();
    }
    if prompt.contains(open) || prompt.contains(close) {
        return text;
    }
    let (mut kept, mut rest) = (String::new(), text.as_str());
    while let Some((before, after)) = rest.split_once(close) {
        // Some chat templates open the block themselves, so the reply has only its end.
        kept.push_str(before.split_once(open).map_or("", |(text, _)| text));
        rest = after.trim_start();
    }
    kept + rest
}
