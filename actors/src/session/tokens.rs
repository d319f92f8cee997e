//! What a message costs in tokens.

use annal_events::Json;

use super::message::part::is_opaque;
use super::message::{Attachment, Block, Message, Object};
use crate::Tokenizer;

/// What a provider adds around each message, and before its reply.
pub(crate) const MESSAGE_TOKENS: u64 = 4;
/// Images and other attachments are priced by providers in their own ways, so this is an estimate.
const ATTACHMENT_TOKENS: u64 = 1600;
/// A page of a PDF is read as its text and as an image.
const PAGE_TOKENS: u64 = 2300;
/// Of text that was encrypted and then encoded.
const ENCRYPTED_BYTES_PER_TOKEN: u64 = 6;

/// What a message costs in any form, give or take its ids and its thinking.
pub(crate) fn estimate(message: &Message, tokenizer: &dyn Tokenizer) -> u64 {
    let block = |block: &Block| match block {
        Block::Text(text, _) => tokenizer.count(text),
        Block::Call(call) => tokenizer.count(&call.name) + tokenizer.count(&call.arguments),
        Block::Image(..) => ATTACHMENT_TOKENS,
        Block::Other(_, fields, _) => object(fields, tokenizer),
        Block::Thinking(..) => 0,
    };
    MESSAGE_TOKENS + message.blocks.iter().map(block).sum::<u64>()
}

fn object(fields: &Object, tokenizer: &dyn Tokenizer) -> u64 {
    if let Some(attachment) = Attachment::of(fields) {
        return attachment.pages().map_or(ATTACHMENT_TOKENS, |pages| pages.max(1) * PAGE_TOKENS);
    }
    let kind = fields.kind();
    let field = |(name, field): (&str, &Json)| match (kind.as_str(), name) {
        _ if field.as_str() == "null" => 0,
        // A tool's input is shown to the model with its keys.
        (_, "input") => tokenizer.count(field.as_str()),
        ("image_generation_call", "result") => ATTACHMENT_TOKENS,
        // The model reads these, although nobody else can.
        ("web_search_result" | "compaction", "encrypted_content") | (_, "encrypted_stdout") => {
            field.as_str().len() as u64 / ENCRYPTED_BYTES_PER_TOKEN
        }
        _ if is_opaque(&kind, name) => 0,
        _ => value(field, tokenizer),
    };
    fields.iter().map(field).sum()
}

/// Every value in `json` that a model reads.
pub(crate) fn value(json: &Json, tokenizer: &dyn Tokenizer) -> u64 {
    let counted = match json.as_str().as_bytes().first() {
        Some(b'n') => Some(0),
        Some(b'"') => json.decode::<String>().ok().map(|text| tokenizer.count(&text)),
        Some(b'[') => {
            let items = json.decode::<Vec<Json>>().ok();
            items.map(|items| items.iter().map(|item| value(item, tokenizer)).sum())
        }
        Some(b'{') => Object::of(json).map(|fields| object(&fields, tokenizer)),
        _ => None,
    };
    counted.unwrap_or_else(|| tokenizer.count(json.as_str()))
}
