//! ChatGPT's export: each conversation is a tree, of which the user last saw one branch.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{Conversation, Record, Turn, call, chat, result};
use crate::import::report::Tally;
use crate::import::value::{take, text, written};

/// The fields that have the words of some kind of content, in the order that they are read in.
const WORDS: &str = "user_profile user_instructions model_set_context title url parts thoughts \
    text result content";

fn words(content: &Value) -> String {
    let pieces: Vec<_> = match content {
        Value::Array(parts) => parts.iter().map(words).collect(),
        Value::Object(fields) => match fields.get("asset_pointer") {
            Some(file) => vec![format!("[attachment {}]", text(file))],
            None => WORDS.split(' ').filter_map(|name| fields.get(name)).map(words).collect(),
        },
        other => return written(other),
    };
    pieces.into_iter().filter(|it| !it.trim().is_empty()).collect::<Vec<_>>().join("\n")
}

/// Takes the branch's nodes out of the tree. Lists of children can be incomplete, so it goes by parents.
fn branch(tree: &mut Map<String, Value>, last: &Value) -> Vec<(String, Value)> {
    let time = |node: &Value| node["message"]["create_time"].as_f64().unwrap_or_default();
    let depth = |node| {
        let parent = |node: &&Value| tree.get(text(&node["parent"]));
        std::iter::successors(Some(node), parent).take(tree.len()).count()
    };
    let newest = || {
        let order = |a, b| time(a).total_cmp(&time(b)).then_with(|| depth(a).cmp(&depth(b)));
        let parents: HashSet<_> = tree.values().map(|node| text(&node["parent"])).collect();
        tree.iter()
            .filter(|(id, _)| !parents.contains(id.as_str()))
            .max_by(|a, b| order(a.1, b.1))
            .map(|(id, _)| id.as_str())
    };
    let last = last.as_str().filter(|id| tree.contains_key(*id)).or_else(newest);
    let (mut next, mut nodes) = (last.map(String::from), Vec::new());
    while let Some((id, node)) = next.and_then(|id| tree.remove_entry(&id)) {
        next = node["parent"].as_str().map(String::from);
        nodes.push((id, node));
    }
    nodes.reverse();
    nodes
}

fn conversation(Record { value: mut about, place }: Record, tally: &Tally) -> Conversation {
    let name = ["conversation_id", "id", "create_time"].map(|it| written(&about[it]));
    let name = name.into_iter().find(|name| !name.is_empty());
    let Value::Object(mut tree) = take(&mut about, "mapping") else {
        tally.pass_over("not a conversation", place);
        return Conversation::default();
    };
    let place = |node: &str| format!("{place}, message {node}");
    let (mut turns, mut open_call) = (Vec::new(), Value::Null);
    for (id, mut node) in branch(&mut tree, &about["current_node"]) {
        let mut fields = take(&mut node, "message");
        let [mut author, mut content, time, to] =
            ["author", "content", "create_time", "recipient"].map(|it| take(&mut fields, it));
        let words = Value::from(words(&content));
        let message = match (text(&author["role"]), text(&content["content_type"])) {
            _ if fields.is_null() => continue,
            _ if words == "" => {
                tally.pass_over("empty", place(&id));
                continue;
            }
            (_, "user_editable_context" | "model_editable_context") => {
                chat("system", words, Value::Null)
            }
            ("assistant", "thoughts" | "reasoning_recap") => {
                let mut thought = chat("assistant", words, Value::Null);
                thought["entry_type"] = "thought".into();
                thought
            }
            ("assistant", _) if !["", "all"].contains(&text(&to)) => {
                open_call = id.as_str().into();
                chat("assistant", Value::Null, vec![call(&open_call, &to, &words)].into())
            }
            ("tool", _) => {
                let mut message = result(open_call.take(), words, false);
                message["name"] = author["name"].clone();
                message
            }
            (role, _) => {
                open_call.take();
                chat(role, words, Value::Null)
            }
        };
        let metadata = take(&mut fields, "metadata");
        WORDS.split(' ').for_each(|name| drop(take(&mut content, name)));
        let metadata =
            [metadata, content, json!({"author": take(&mut author, "metadata")}), fields];
        // A reply that was exported while it was being written is another turn once it is whole.
        let identity = Some(format!("{id} {}", message["content"]));
        let turn = Turn { identity, ..Turn::new(&place(&id), message) };
        turns.push(metadata.into_iter().fold(turn.at(time), Turn::keeping));
    }
    for (id, _) in tree.iter().filter(|(_, node)| !node["message"].is_null()) {
        tally.pass_over("on a branch that was edited or regenerated", place(id));
    }
    Conversation { name, id: None, title: about["title"].as_str().map(String::from), about, turns }
}

pub(super) fn read(records: Vec<Record>, tally: &Tally) -> Vec<Conversation> {
    records.into_iter().map(|record| conversation(record, tally)).collect()
}
