//! CSV and TSV as spreadsheets save them: a memory a row.

use csv::{ReaderBuilder, StringRecord, Trim};
use serde_json::{Map, Value};

use super::{Emit, FILE_BYTES, emit_at};
use crate::import::fields::{canonical, limits_audience, same_field};
use crate::import::report::Tally;
use crate::input::{mistakes, place};
use crate::{Error, Input, Result};

/// The names of the column that has a memory's text, the likeliest first.
const TEXT: [&str; 9] =
    ["content", "memory", "text", "fact", "note", "observation", "body", "value", "answer"];
/// A value or an answer says little without these.
const SUBJECT: [&str; 3] = ["key", "question", "name"];
/// How far down a title may push the header.
const HEADER_REACH: usize = 10;

struct Row {
    line: u64,
    cells: Vec<String>,
    /// A quote that is never closed has swallowed the lines after it.
    is_runaway: bool,
}

/// Those that are not empty.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), StringRecord::new());
    let next = move || {
        // Text in memory cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|has_row| *has_row)?;
        let start = record.position()?;
        let written = &text[start.byte() as usize..reader.position().byte() as usize];
        let blank_lines = written.len() - written.trim_start_matches('\n').len();
        let is_runaway = written.trim().contains('\n') && written.matches('"').count() % 2 == 1;
        let cells = record.iter().map(String::from).collect();
        Some(Row { line: start.line() + blank_lines as u64, cells, is_runaway })
    };
    std::iter::from_fn(next).filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

fn column(header: &[String], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| header.iter().position(|own| canonical(own) == *name))
}

/// The header's place among the rows, and its width. Only a title may stand above it.
fn header(text: &str, separator: u8) -> Option<(usize, usize)> {
    let top: Vec<_> = rows(text, separator).take(HEADER_REACH).collect();
    let filled = |row: &Row| row.cells.iter().filter(|cell| !cell.is_empty()).count();
    let is_header = |&at: &usize| {
        column(&top[at].cells, &TEXT).is_some()
            && top[..at].iter().all(|title| filled(title) < filled(&top[at]))
    };
    (0..top.len()).find(is_header).map(|at| (at, top[at].cells.len()))
}

/// The one that gives the widest header, or else that splits the most rows.
fn separator(text: &str) -> u8 {
    let fit = |&separator: &u8| {
        let split = rows(text, separator).take(100).filter(|row| row.cells.len() > 1);
        (header(text, separator).map(|(_, width)| width), split.count())
    };
    [b'|', b',', b';', b'\t'].into_iter().max_by_key(fit).unwrap_or(b',')
}

pub(in crate::import) fn has_header(text: &str) -> bool {
    header(text, separator(text)).is_some_and(|(_, width)| width > 1)
}

fn with_header(header: &[String], cells: &[String]) -> Result<Map<String, Value>> {
    if cells.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
        return Err(Error::invalid("this row has more cells than the header")
            .with_hint("put double quotes around a text that has the separator in it"));
    }
    let (text, subject) = (column(header, &TEXT), column(header, &SUBJECT));
    let mut fields = Map::new();
    for (at, (name, cell)) in
        header.iter().zip(cells.iter().chain(std::iter::repeat(&String::new()))).enumerate()
    {
        let subject = subject.and_then(|at| cells.get(at)).filter(|it| !it.is_empty());
        let as_json = serde_json::from_str::<Value>(cell).ok();
        let (name, value) = match (canonical(name).as_str(), subject) {
            // An empty user must not pass for none.
            (own, _) if cell.is_empty() && own != "userid" => continue,
            ("value" | "answer", Some(subject)) if Some(at) == text => {
                ("content".into(), format!("{subject}: {cell}").into())
            }
            _ if Some(at) == text => ("content".into(), cell.as_str().into()),
            ("", _) => (format!("column {}", at + 1), cell.as_str().into()),
            ("confidence", _) => (name.clone(), cell.replace(',', ".").into()),
            _ => {
                let nested = as_json.filter(|it| it.is_array() || it.is_object() || it.is_null());
                (name.clone(), nested.unwrap_or(cell.as_str().into()))
            }
        };
        if fields.insert(name.clone(), value).is_some() {
            return Err(same_field(&name, &name));
        }
    }
    Ok(fields)
}

/// A text, or a subject and its value.
fn without_header(cells: &[String]) -> Map<String, Value> {
    let filled: Vec<_> = cells.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    Map::from_iter([("content".into(), filled.join(": ").into())])
}

fn no_text_column(file: &str, line: u64) -> Error {
    Error::invalid("no header says which column has the memory's text")
        .at(place(file, line))
        .with_hint("name that column `content`, in the first row")
}

pub(in crate::import) fn read(
    input: Input,
    has_tabs: bool,
    tally: &Tally,
    emit: Emit<'_>,
) -> Result<()> {
    let (name, text) = (input.name().to_owned(), input.read_lines(FILE_BYTES)?);
    if text.trim_start().starts_with("```") {
        return Err(mistakes::on_line(
            Error::invalid("expected a table").at(&name),
            text.trim_start(),
            1,
        ));
    }
    // Excel's own way to name the separator.
    let (text, named) = match text.as_bytes() {
        [b's', b'e', b'p', b'=', named, b'\n', ..] => (&text[5..], Some(*named)),
        _ => (&*text, has_tabs.then_some(b'\t')),
    };
    let separator = named.unwrap_or_else(|| separator(text));
    let (mut rows, mut names) = (rows(text, separator).peekable(), None);
    if let Some((at, _)) = header(text, separator) {
        for title in rows.by_ref().take(at) {
            tally.pass_over("a title above the header", place(&name, title.line));
        }
        names = rows.next().map(|row| row.cells);
    } else if let Some(first) = rows.peek() {
        if first.cells.iter().any(|cell| limits_audience(cell)) {
            return Err(no_text_column(&name, first.line));
        }
        let first = without_header(&first.cells)["content"].to_string();
        tally.warn(format!(
            "{name} has no column `content`, so its first row is a memory too: {first}"
        ));
    }
    for Row { line, cells, is_runaway } in rows {
        let fields = match &names {
            _ if is_runaway => Err(Error::invalid("a quote in this row is never closed")
                .with_hint("close it, and write a quote within a text twice")),
            Some(names) => with_header(names, &cells),
            None if cells.iter().skip(2).all(String::is_empty) => Ok(without_header(&cells)),
            None => return Err(no_text_column(&name, line)),
        };
        if let Some(fields) = tally.sift(fields.map_err(|error| error.at(place(&name, line))))? {
            emit_at(line, fields, emit)?;
        }
    }
    Ok(())
}
