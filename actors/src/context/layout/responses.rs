//! OpenAI's Responses form.

use annal_events::Json;
use annal_events::event::{Form, Role};

use super::crossing::{Crossing, Place};
use super::message::{Block, Call, output_type, part};
use super::script::{Answer, Reply, Script, Turn};
use super::{NUDGE, Object, Rendered, Unit, wrapped};
use crate::session::history::Entry;

/// The items so far.
struct Input<'c> {
    crossing: &'c Crossing,
    items: Vec<Json>,
    /// Reasoning is refused unless what it led to follows it, so it waits here with its entry.
    reasoning: Vec<(&'c Entry, Json)>,
}

/// The field in which an output of this type names its call.
fn id_field(kind: &str) -> &'static str {
    if kind == "local_shell_call_output" { "id" } else { "call_id" }
}

/// The output for a call of this kind that has only a text to say, if it has a place for one.
fn text_output(kind: &str, answer: &Answer) -> Option<Object> {
    let (item, text) = (Object::typed(kind).with_text(id_field(kind), &answer.id), answer.text());
    Some(match kind {
        "function_call_output" | "custom_tool_call_output" | "local_shell_call_output" => {
            item.with_text("output", &text)
        }
        "apply_patch_call_output" => item
            .with_text("status", if answer.has_failed() { "failed" } else { "completed" })
            .with_text("output", &text),
        "shell_call_output" => {
            let code = Json::encode(&u8::from(answer.has_failed())).ok();
            let streams = Object::default().with_text("stdout", &text).with_text("stderr", "");
            let outcome = Object::typed("exit").with_some("exit_code", code);
            item.with_list("output", vec![streams.with("outcome", outcome).into()])
        }
        _ => return None,
    })
}

/// The result as it came, if that is an output of this type.
fn own_output<'a>(kind: &str, answer: &'a Answer) -> Option<&'a Entry> {
    answer.whole().filter(|entry| entry.message.is_item() && entry.message.fields.is("type", kind))
}

/// The type of a call's output. One that cannot be answered in its own way becomes a function's.
fn answer_type(call: &Call, answer: &Answer) -> &'static str {
    let own = output_type(&call.fields)
        .filter(|kind| own_output(kind, answer).is_some() || text_output(kind, answer).is_some());
    own.unwrap_or(if call.is_custom() { "custom_tool_call_output" } else { "function_call_output" })
}

impl<'c> Input<'c> {
    fn push_message(&mut self, role: &str, parts: Vec<Json>) {
        self.items.push(
            Object::typed("message").with_text("role", role).with_list("content", parts).into(),
        );
    }

    fn push_user(&mut self, text: &str) {
        self.push_message("user", vec![self.crossing.text_part(text).into()]);
    }

    fn push_output(&mut self, item: Object) {
        self.items.extend(self.reasoning.drain(..).map(|(_, reasoning)| reasoning));
        self.items.push(item.into());
    }

    fn drop_reasoning(&mut self) {
        self.reasoning.drain(..).for_each(|(entry, _)| self.crossing.lose(entry, "reasoning"));
    }

    fn told(&mut self, entry: &Entry) {
        let (crossing, message) = (self.crossing, &entry.message);
        let (role, place) = match message.role {
            Role::System if message.fields.is("role", "developer") => ("developer", Place::System),
            Role::System => ("system", Place::System),
            _ => ("user", Place::User),
        };
        if crossing.is_own(entry) && crossing.is_unpaired(entry, &message.fields) {
            return crossing.lose(entry, &message.fields.kind());
        }
        if crossing.is_own(entry) {
            return self.items.push(crossing.escaped(entry, place, message.fields.clone()).into());
        }
        crossing.lose_fields(entry);
        let pieces = crossing.pieces(entry, place).into_iter();
        let parts: Vec<Json> = pieces.map(|piece| crossing.part(piece).into()).collect();
        match (parts.is_empty(), place) {
            (true, Place::User) => self.push_user(""),
            (true, _) => {}
            (false, _) => self.push_message(role, parts),
        }
    }

    fn call(&mut self, entry: &Entry, call: &Call, answer: &Answer) {
        let (kind, id) = (answer_type(call, answer), &answer.id);
        let is_own = output_type(&call.fields) == Some(kind);
        if !is_own {
            self.crossing.lose_call_fields(entry, call);
            if output_type(&call.fields).is_some() {
                self.crossing.lose(entry, &call.fields.kind());
            }
        }
        let item = match is_own {
            true => call.fields.clone(),
            false => Object::typed(kind.trim_end_matches("_output")),
        };
        let item = item.with_text("call_id", id);
        self.push_output(match kind {
            "function_call_output" => {
                call.with_arguments(item.with_text("name", &call.legal_name()))
            }
            "custom_tool_call_output" if !is_own => {
                item.with_text("name", &call.legal_name()).with_text("input", &call.arguments)
            }
            _ => item,
        });
    }

    fn result(&mut self, call: &Call, answer: &Answer) {
        let (crossing, kind) = (self.crossing, answer_type(call, answer));
        let takes_parts = matches!(kind, "function_call_output" | "custom_tool_call_output");
        let item = match (own_output(kind, answer), answer.whole()) {
            (Some(entry), _) => crossing
                .escaped(entry, Place::Result, entry.message.fields.clone())
                .with_text(id_field(kind), &answer.id),
            (None, Some(entry)) if takes_parts => {
                crossing.lose_fields(entry);
                let output = crossing.content(crossing.result_pieces(entry, answer.has_failed()));
                Object::typed(kind).with_text("call_id", &answer.id).with("output", output)
            }
            (None, whole) => {
                whole.into_iter().for_each(|entry| crossing.lose_all_but_text(entry));
                text_output(kind, answer).unwrap_or_default()
            }
        };
        self.items.push(item.into());
    }

    /// A turn of the model that came in another form, but for its calls.
    fn translate(&mut self, entry: &'c Entry) {
        let (crossing, mut texts) = (self.crossing, Vec::new());
        crossing.lose_fields(entry);
        for block in &entry.message.blocks {
            match block {
                Block::Thinking(kind, item)
                    if kind == "reasoning"
                        && Object::of(item)
                            .is_some_and(|it| part::home(&it) != Some(Form::Text)) =>
                {
                    self.reasoning.push((entry, item.clone()))
                }
                block => texts.extend(crossing.piece(entry, block, Place::Model)),
            }
        }
        let content = crossing.content(texts);
        if content.as_str() != "\"\"" {
            let message = Object::typed("message").with_text("role", "assistant");
            self.push_output(message.with("content", content));
        }
    }

    fn reply(&mut self, reply: &'c Reply) {
        let answer_to = |id: &str| reply.answers.iter().find(|answer| answer.id == id);
        let mut calls = reply.calls().filter_map(|(_, call, id)| Some((call, answer_to(id)?)));
        for entry in &reply.entries {
            if !self.crossing.is_own(entry) {
                self.translate(entry);
                for (call, answer) in calls.by_ref().take(entry.message.calls().count()) {
                    self.call(entry, call, answer);
                }
            }
            for item in &entry.message.items {
                let fields = &item.fields;
                if item.is_call {
                    calls
                        .next()
                        .into_iter()
                        .for_each(|(call, answer)| self.call(entry, call, answer));
                } else if fields.is("type", "reasoning") {
                    self.reasoning.push((entry, fields.clone().into()));
                } else if self.crossing.is_unpaired(entry, fields) {
                    self.crossing.lose(entry, &fields.kind());
                } else {
                    self.push_output(self.crossing.escaped(entry, Place::Model, fields.clone()));
                }
            }
        }
        for answer in &reply.answers {
            self.drop_reasoning();
            let call = reply.calls().find(|(.., id)| *id == answer.id);
            call.into_iter().for_each(|(_, call, _)| self.result(call, answer));
        }
    }
}

/// An imported item has these for annal, and the provider would refuse them.
fn without_annotations(item: Json) -> Json {
    const FIELDS: [&str; 2] = ["metadata", "timestamp"];
    let has_any = FIELDS.iter().any(|name| item.as_str().contains(name));
    let fields = has_any.then(|| Object::of(&item)).flatten();
    fields.map_or(item, |fields| fields.without(&FIELDS).into())
}

pub(super) fn render(script: &Script, crossing: &Crossing, allowed: Option<&[String]>) -> Rendered {
    let tools = crossing.tools(&script.tools);
    let mut input = Input { crossing, items: Vec::new(), reasoning: Vec::new() };
    script.prompt.iter().for_each(|entry| input.told(entry));
    for turn in &script.turns {
        if matches!(turn, Turn::Told(_) | Turn::Report(_)) {
            input.drop_reasoning();
        }
        match turn {
            Turn::Reply(reply) => input.reply(reply),
            Turn::Told(entry) => input.told(entry),
            Turn::Report(shown) => input.push_user(&crossing.report(shown)),
            Turn::Notice(text) => input.push_user(&wrapped(text)),
            Turn::Nudge => input.push_user(NUDGE),
        }
    }
    input.drop_reasoning();
    let items: Vec<_> = input.items.into_iter().map(without_annotations).collect();
    let choice = crossing.choice(&tools, allowed);
    let tools: Vec<Json> = tools.into_iter().map(|(_, definition)| definition.into()).collect();
    // The provider would keep a copy by default, which no erasure here could reach.
    let request = Object::default()
        .with_some("store", Json::encode(&false).ok())
        .with_list("tools", tools.clone());
    let request =
        request.with("input", Json::array(items.clone())).with_some("tool_choice", choice.clone());
    Rendered {
        request: request.into(),
        needs_nudge: items.is_empty(),
        units: Unit::all(&tools, items),
        choice,
        ..Rendered::empty()
    }
}
