//! The Markdown export of mem0's plugin: for each memory, fields between `---` lines and then its text.

use serde_json::{Map, Value, json};

use super::{Emit, FILE_BYTES, emit_at};
use crate::import::report::Tally;
use crate::input::place;
use crate::{Input, Result};

/// The fields of the block that `lines` start with, if they do. Its values have no quotes.
fn block<'a>(lines: &[&'a str]) -> Option<Vec<(&'a str, &'a str)>> {
    let is_rule = |line: &&str| line.trim_end() == "---";
    let lines = lines.split_first().filter(|(first, _)| is_rule(first))?.1;
    let fields = lines[..lines.iter().position(is_rule)?].iter().map(|line| line.split_once(':'));
    let fields: Vec<_> = fields.collect::<Option<_>>()?;
    let has = |name| fields.iter().any(|(own, _)| *own == name);
    (has("id") && has("created_at")).then_some(fields)
}

/// A note may have such a block too, but only one, and without the rest of the plugin's fields.
pub(in crate::import) fn is_export(text: &str) -> bool {
    let lines: Vec<_> = text.trim_start().lines().collect();
    let Some(first) = block(&lines) else { return false };
    let has = |name| first.iter().any(|(own, _)| *own == name);
    has("categories") && (has("branch") || (1..lines.len()).any(|at| block(&lines[at..]).is_some()))
}

fn memory(block: &[(&str, &str)], text: &[&str]) -> Map<String, Value> {
    let mut fields = Map::from_iter([("content".into(), text.join("\n").trim().into())]);
    for &(name, value) in block.iter().filter(|(_, value)| !value.trim().is_empty()) {
        let (name, value) = (name.trim(), value.trim());
        match name {
            "categories" => fields.insert("tags".into(), value.into()),
            "confidence" if !value.parse().is_ok_and(|it: f64| (0.0..=1.0).contains(&it)) => {
                fields.insert("metadata".into(), json!({name: value}))
            }
            _ => fields.insert(name.into(), value.into()),
        };
    }
    fields
}

pub(in crate::import) fn read(input: Input, tally: &Tally, emit: Emit<'_>) -> Result<()> {
    let (name, text) = (input.name().to_owned(), input.read_lines(FILE_BYTES)?);
    let (lines, mut at, mut blocks) = (Vec::from_iter(text.lines()), 0, Vec::new());
    while at < lines.len() {
        let found = block(&lines[at..]);
        let length = found.as_ref().map_or(1, |fields| fields.len() + 2);
        blocks.extend(found.map(|fields| (at, fields)));
        at += length;
    }
    let start_of = |block: usize| blocks.get(block).map_or(lines.len(), |(start, _)| *start);
    if lines[..start_of(0)].iter().any(|line| !line.trim().is_empty()) {
        tally.pass_over("text before the first memory", place(&name, 1));
    }
    for (number, (start, fields)) in blocks.iter().enumerate() {
        let text = &lines[start + fields.len() + 2..start_of(number + 1)];
        emit_at(*start as u64 + 1, memory(fields, text), emit)?;
    }
    Ok(())
}
