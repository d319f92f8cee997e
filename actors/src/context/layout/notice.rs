//! The words in which annal adds to a conversation. They are the same in every form.

use std::ops::Range;

use annal_events::Json;
use annal_events::event::{
    ElementBody, EntryBody, ExcerptBody, FrameBody, FramePart, Goals, Omission, Part, SessionName,
    SummaryBody, TurnPart,
};

use super::{ERASED, Message, escape, fact, text};
use crate::session::history::History;
use crate::session::query::handle;
use crate::session::{branch_of, files_of, search};
use crate::{Result, memory};

const MEMORIES: &str = "Memories";
const NOTES: &str = "Notes on files";
const CORRECTIONS: &str = "Corrections";
const ARCHIVE: &str = "Archive";
const SUMMARY: &str = "Summary of archived entries";
const ERRORS: &str = "Unresolved errors";
const RESTORED: &str = "Restored entries";
pub(in crate::context) const STATE: &str = "Session state";
const GOALS: &str = "Goals";
const MASK: &str = "Tools allowed now";
const CODE: &str = "Code";
const RECALLED: &str = "Recalled from the archive";
const TURNS: &str = "Earlier turns";
const LAST_TURN: &str = "Where the last session stopped";

pub(in crate::context) fn headings(layout: u32) -> &'static [&'static str] {
    let all = &[
        MEMORIES,
        NOTES,
        CORRECTIONS,
        ARCHIVE,
        SUMMARY,
        ERRORS,
        RESTORED,
        STATE,
        GOALS,
        MASK,
        CODE,
        RECALLED,
        TURNS,
        LAST_TURN,
    ];
    if layout == 1 { &all[..10] } else { all }
}

/// How much of an error, or of what is corrected, is repeated.
const BRIEF_BYTES: usize = 200;

/// A list item. Its further lines are indented, so that no text can pose as another item.
pub(in crate::context) fn item(text: &str) -> String {
    format!("- {}\n", text.trim_end().replace('\n', "\n  "))
}

pub(super) fn brief(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(BRIEF_BYTES)];
    start.split_whitespace().collect::<Vec<_>>().join(" ")
        + if start.len() < text.len() { "…" } else { "" }
}

pub(in crate::context) fn element_text(body: &ElementBody) -> String {
    let (title, more) = match &body.memory {
        Some(memory) if body.name.is_empty() => (String::new(), &memory.details),
        Some(memory) => (format!("{}: ", body.name), &memory.details),
        None => (format!("{} ({}): ", body.name, body.element_type), &body.description),
    };
    let data = body.data.as_ref().filter(|_| body.memory.is_none()).map_or("", Json::as_str);
    let lines: Vec<_> =
        [body.content.trim_end(), more, data].into_iter().filter(|text| !text.is_empty()).collect();
    title + &lines.join("\n")
}

/// Stored text between a label's brackets.
fn in_label(text: &str) -> String {
    escape::one_line(text).replace(']', "\\]")
}

fn on_branch(branch: Option<&str>) -> String {
    branch.map_or(String::new(), |branch| format!(", on branch {}", in_label(branch)))
}

/// A memory's id and date, and where it came from. Layout 1 shows none of that.
fn label(history: &History<'_, '_>, body: &ElementBody, remark: &str) -> String {
    let Some(memory) = body.memory.as_ref().filter(|_| !history.is_layout_1) else {
        return String::new();
    };
    let [created, updated] =
        [body.created, body.updated].map(|it| it.strftime("%Y-%m-%d").to_string());
    let updated = if updated > created { format!(", updated {updated}") } else { String::new() };
    let id = in_label(memory::short_id(&body.id).unwrap_or(&body.id));
    let branch = on_branch(memory.branch.as_deref());
    let origin = match &memory.learned_from {
        _ if memory.shared && !body.author.is_empty() => format!(", by {}", in_label(&body.author)),
        Some(_) => ", learned".into(),
        None => String::new(),
    };
    format!("[{id}, {created}{updated}{branch}{origin}{remark}] ")
}

/// An entry of any session, unless it has been erased.
fn turn(history: &History<'_, '_>, part: &TurnPart) -> Result<Option<String>> {
    let log = history.views.log();
    let (name, body) = (log.payload::<SessionName>(part.session)?, log.payload(part.entry)?);
    let Some((name, EntryBody { message, .. })) = name.zip(body) else { return Ok(None) };
    let message = Message::read(&message)?;
    let (day, branch) = (part.said.strftime("%Y-%m-%d"), on_branch(branch_of(&message).as_deref()));
    let text = cut(&search::searched_text(&message), &part.spans);
    let files = Some(files_of(&message).join(", ")).filter(|files| !files.is_empty());
    let files =
        files.map_or(String::new(), |files| format!("\n(files touched: {})", brief(&files)));
    let (session, index, role) = (in_label(&name.id), part.index, message.role);
    Ok(Some(format!("[{session} entry {index}, {day}{branch}] {role}: {text}{files}")))
}

/// Some spans of a text, with a mark for each gap.
fn cut(text: &str, spans: &[Range<u64>]) -> String {
    let (mut lines, mut end) = (Vec::new(), 0);
    for span in spans {
        lines.extend((span.start > end).then_some("…"));
        lines.extend(text.get(span.start as usize..span.end as usize).map(str::trim_end));
        end = span.end;
    }
    lines.extend((end < text.len() as u64).then_some("…"));
    lines.join("\n")
}

/// Headed by the frame's path and by whatever a reader should know.
fn frame_text(part: &FramePart, frame: &FrameBody) -> String {
    let by = |author: &str| format!("by {}", in_label(author));
    let labels = [
        (part.missing, "missing: the file is gone".into()),
        (part.stale && !part.missing, "stale: the file has changed since this note".into()),
        (part.renamed_to.is_some(), format!("written for {}", frame.path)),
        (frame.origin().is_some(), frame.author.as_deref().map_or("imported".into(), by)),
        (!part.lines.is_empty(), "excerpt".into()),
        (frame.input_cut || frame.output_cut, "partial".into()),
    ];
    let labels: String = labels
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, label): (_, String)| format!(" [{label}]"))
        .collect();
    let is_served = |(number, _): &(u64, &str)| {
        part.lines.is_empty() || part.lines.iter().any(|range| range.contains(number))
    };
    let lines = (0..).zip(frame.content.lines()).filter(is_served);
    lines.fold(
        format!("{}{labels}", part.renamed_to.as_ref().unwrap_or(&frame.path)),
        |text, (_, line)| text + "\n" + line,
    )
}

fn excerpt_name(excerpt: &ExcerptBody) -> String {
    let [first, last] = excerpt.span();
    format!("{}:{first}-{last}", escape::one_line(&excerpt.path))
}

/// Each line has its number before it, so no line of a file can pose as anything else.
pub(in crate::context) fn excerpt(excerpt: &ExcerptBody) -> String {
    let enclosing = excerpt.enclosing.iter().map(|(number, line)| (*number, line));
    let lines = enclosing.chain((excerpt.first..).zip(&excerpt.lines));
    lines.fold(format!("- {}\n", excerpt_name(excerpt)), |text, (number, line)| {
        format!(
            "{text}  {number}:{}{}\n",
            if line.is_empty() { "" } else { " " },
            escape::one_line(line)
        )
    })
}

fn correction(history: &History<'_, '_>, of: &Part, why: Omission) -> Result<Option<String>> {
    let log = history.views.log();
    let subject = match of {
        Part::Frame(part) => log.payload::<FrameBody>(part.frame)?.map(|frame| {
            format!("the note on {}", part.renamed_to.as_ref().unwrap_or(&frame.path))
        }),
        Part::Element { body, .. } | Part::Passages { body, .. } => {
            log.payload(*body)?.map(|body| label(history, &body, "") + &brief(&element_text(&body)))
        }
        Part::Excerpt(event) => history.excerpt(*event)?.as_ref().map(excerpt_name),
        _ => None,
    };
    let cause = match why {
        Omission::Expired => "has expired",
        Omission::Stale => "its file has changed",
        Omission::Superseded => "was superseded",
        _ => "was withdrawn",
    };
    Ok(subject.map(|subject| format!("No longer holds ({cause}): {subject}")))
}

fn error(history: &History<'_, '_>, index: u64, call: Option<u64>) -> Result<String> {
    let (entry, caller) = (history.get(index)?, call.map(|call| history.get(call)).transpose()?);
    let calls = caller.iter().flat_map(|caller| caller.message.calls());
    let called = calls.into_iter().find(|call| entry.message.answers.as_ref() == Some(&call.id));
    let tool = called.map(|call| &call.name).or(entry.message.tool.as_ref());
    Ok(format!(
        "Entry {index}{}: {}",
        tool.map_or(String::new(), |tool| format!(", {}", brief(tool))),
        brief(&entry.message.text())
    ))
}

/// The heading that a part stands under, and its lines. All stored text in them is escaped here.
pub(in crate::context) fn of(
    history: &History<'_, '_>,
    part: &Part,
) -> Result<(&'static str, String)> {
    let (heading, items) = unescaped(history, part)?;
    Ok((heading, if history.is_layout_1 { items } else { escape::notice(&items) }))
}

fn unescaped(history: &History<'_, '_>, part: &Part) -> Result<(&'static str, String)> {
    let log = history.views.log();
    let or_gap = |text: Option<String>| item(text.as_deref().unwrap_or(ERASED));
    Ok(match part {
        Part::Element { body, .. } => {
            let text = |body| label(history, &body, "") + &element_text(&body);
            (MEMORIES, or_gap(log.payload(*body)?.map(text)))
        }
        Part::Passages { body, spans, .. } => {
            let text = |body: ElementBody| {
                let title =
                    if body.name.is_empty() { String::new() } else { format!("{}: ", body.name) };
                label(history, &body, ", in part")
                    + &title
                    + &cut(&memory::searched_text(&body), spans)
            };
            (MEMORIES, or_gap(log.payload(*body)?.map(text)))
        }
        Part::Recalled { index, spans } => {
            let entry = history.get(*index)?;
            let text =
                entry.body.as_ref().map(|_| cut(&search::searched_text(&entry.message), spans));
            let text = text.map(|text| format!("Entry {index}, {}: {text}", entry.message.role));
            (RECALLED, or_gap(text))
        }
        Part::Turn(part) => {
            (if part.is_last { LAST_TURN } else { TURNS }, or_gap(turn(history, part)?))
        }
        Part::Frame(part) if history.dates_notes => {
            let text = |frame: FrameBody| {
                let day = frame.created.strftime("%Y-%m-%d");
                format!("[{}, {day}] {}", in_label(&frame.id), frame_text(part, &frame))
            };
            (NOTES, or_gap(log.payload(part.frame)?.map(text)))
        }
        Part::Frame(part) => {
            (NOTES, or_gap(log.payload(part.frame)?.map(|frame| frame_text(part, &frame))))
        }
        Part::Excerpt(event) => {
            (CODE, history.excerpt(*event)?.as_ref().map_or_else(|| or_gap(None), excerpt))
        }
        Part::Correction { of, why } => (CORRECTIONS, or_gap(correction(history, of, *why)?)),
        Part::Archive(range) => (
            ARCHIVE,
            item(&format!(
                "Earlier entries are archived; restore handle {} for all, or any part of it.",
                handle(range)
            )),
        ),
        Part::Summary { summary, bytes } => {
            let start = |SummaryBody { content, .. }| {
                content[..content.floor_char_boundary(*bytes as usize)].to_owned()
            };
            (SUMMARY, or_gap(log.payload(*summary)?.map(start)))
        }
        Part::Error { index, call } => (ERRORS, item(&error(history, *index, *call)?)),
        Part::Restored(range) => {
            let entries = history.range(range.clone())?;
            (RESTORED, entries.iter().map(|entry| item(&text::quote(entry))).collect())
        }
        Part::Goals(event) => match log.payload(*event)? {
            Some(Goals { goals }) if goals.is_empty() => (GOALS, "There are none now.\n".into()),
            Some(Goals { goals }) => (GOALS, goals.iter().map(|goal| item(goal)).collect()),
            None => (GOALS, or_gap(None)),
        },
        Part::Fact(source) => (
            STATE,
            fact::words(history, source)
                .map(|(title, description)| fact::line(&title, &description))?,
        ),
        Part::Mask(None) => (MASK, "All of them.\n".into()),
        Part::Mask(Some(allowed)) => match history.names_of(allowed)? {
            Some(names) if names.is_empty() => (MASK, "None. Call no tool.\n".into()),
            Some(names) => (MASK, format!("Only these: {}.\n", names.join(", "))),
            None => (MASK, or_gap(None)),
        },
        Part::Tools(_)
        | Part::Prompt(_)
        | Part::Entries(_)
        | Part::Preview { .. }
        | Part::Nudge
        | Part::Fields(_)
        | Part::Path(_) => ("", String::new()),
    })
}
