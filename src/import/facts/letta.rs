//! The memory blocks of a Letta agent file, or blocks as its API lists them.

use serde_json::{Value, json};

use super::{Emit, FILE_BYTES};
use crate::import::report::Tally;
use crate::import::value::{list, take, text};
use crate::input::{Item, Piece, Shape, split_recovering};
use crate::{Input, Json, Result};

const SHAPE: Shape =
    Shape { item: "an agent file", lists: &[], limit: FILE_BYTES, raw_limit: FILE_BYTES };

/// A file numbers its blocks from 0, so the agent's name and the label make the id.
fn memory(mut block: Value, agent: Option<&Value>) -> Value {
    let [label, content, description, created] =
        ["label", "value", "description", "created_at"].map(|name| take(&mut block, name));
    let owner = agent.map_or(&block["id"], |agent| &agent["name"]);
    json!({
        "id": format!("{}/{}", owner.as_str().unwrap_or("letta"), text(&label)),
        "name": label, "content": content, "description": description, "created_at": created,
        "kind": "block", "metadata": block,
    })
}

pub(in crate::import) fn read(input: Input, tally: &Tally, emit: Emit<'_>) -> Result<()> {
    let name = input.name().to_owned();
    split_recovering(input, &SHAPE, tally, &mut |piece| {
        let (Piece::Item(item) | Piece::Envelope(item)) = piece;
        let mut file: Value = item.json.decode()?;
        let mut blocks = ["blocks", "core_memory"].map(|it| list(take(&mut file, it))).concat();
        let is_block = file.get("label").is_some();
        blocks.extend(is_block.then(|| file.clone()));
        let agents = file["agents"].as_array().map_or(std::slice::from_ref(&file), |all| all);
        if agents.iter().any(|agent| agent["messages"].get(1).is_some()) {
            tally.pass_over("messages, which an import of sessions takes", &name);
        }
        for block in blocks {
            let place = format!("{name}, block {}", text(&block["label"]));
            if text(&block["value"]).trim().is_empty() {
                tally.pass_over("empty", place);
                continue;
            }
            let has_it = |agent: &&Value| {
                !is_block
                    && agent["block_ids"].as_array().is_none_or(|it| it.contains(&block["id"]))
            };
            let agent = agents.iter().find(has_it);
            let json = Json::encode(&memory(block, agent))?;
            emit(Piece::Item(&Item { file: Some(place), line: 1, envelope: None, json }))?;
        }
        Ok(())
    })
}
