//! Other programs' memories. Each file here turns one format into annal's own.

pub(super) mod letta;
pub(super) mod mem0;
pub(super) mod mem0_markdown;
pub(super) mod table;

use serde_json::{Map, Value};

use crate::input::{Item, Piece};
use crate::{Json, Result};

/// For a format that is read whole.
const FILE_BYTES: usize = 256 << 20;

pub(super) type Emit<'a> = &'a mut dyn FnMut(Piece<'_>) -> Result<()>;

fn emit_at(line: u64, fields: Map<String, Value>, emit: Emit<'_>) -> Result<()> {
    emit(Piece::Item(&Item { file: None, line, envelope: None, json: Json::encode(&fields)? }))
}
