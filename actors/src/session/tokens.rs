//! What a message costs in tokens.

use annal_events::Json;

use super::message::{Block, Message, Object};
use crate::Tokenizer;

/// What a provider adds around each message, and before its reply.
pub(crate) const MESSAGE_TOKENS: u64 = 4;
/// Images and other attachments are priced by providers in their own ways, so this is an estimate.
const ATTACHMENT_TOKENS: u64 = 1600;
const ATTACHMENTS: &[&str] =
    &["image", "image_url", "input_image", "input_audio", "file", "input_file", "document"];

/// What a message costs in any form, give or take its ids and its thinking.
pub(crate) fn estimate(message: &Message, tokenizer: &dyn Tokenizer) -> u64 {
    let block = |block: &Block| match block {
        Block::Text(text, _) => tokenizer.count(text),
        Block::Call(call) => tokenizer.count(&call.name) + tokenizer.count(&call.arguments),
        Block::Image(..) => ATTACHMENT_TOKENS,
        Block::Other(_, fields) => value(&fields.clone().into(), tokenizer),
        Block::Thinking(..) => 0,
    };
    MESSAGE_TOKENS + message.blocks.iter().map(block).sum::<u64>()
}

/// Every value in `json`. A tool's input is shown to the model with its keys, so it counts whole.
pub(crate) fn value(json: &Json, tokenizer: &dyn Tokenizer) -> u64 {
    let whole = |json: &Json| tokenizer.count(json.as_str());
    let counted = match json.as_str().as_bytes().first() {
        Some(b'n') => Ok(0),
        Some(b'"') => json.decode::<String>().map(|text| tokenizer.count(&text)),
        Some(b'[') => json
            .decode::<Vec<Json>>()
            .map(|items| items.iter().map(|item| value(item, tokenizer)).sum()),
        Some(b'{') if is_attachment(json) => Ok(ATTACHMENT_TOKENS),
        Some(b'{') => json.fields().map(|fields| {
            fields
                .iter()
                .map(
                    |(name, field)| {
                        if name == "input" { whole(field) } else { value(field, tokenizer) }
                    },
                )
                .sum()
        }),
        _ => Ok(whole(json)),
    };
    counted.unwrap_or_else(|_| whole(json))
}

fn is_attachment(json: &Json) -> bool {
    let fields = Object::of(json).unwrap_or_default();
    let is_text =
        matches!(fields.object("source").text("type").as_deref(), Some("text" | "content"));
    !is_text && fields.text("type").is_some_and(|kind| ATTACHMENTS.contains(&kind.as_str()))
}
