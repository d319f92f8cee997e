//! `[mcp_servers.annal]` in a TOML file. Edits are spliced into the text at the parser's spans, so
//! every other byte stays, and each is read back to check that nothing else has changed.

use std::ops::Range;

use annal::Result;
use toml::de::{DeString, DeTable, DeValue};
use toml::{Spanned, Table, Value};

use super::client::{Entry, Format, SERVER, refusal};

const SERVERS: &str = "mcp_servers";

pub struct TomlFormat;

fn unreadable(text: &str, error: &toml::de::Error) -> annal::Error {
    let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
    refusal(format!("{} on line {}", error.message(), 1 + before.matches('\n').count()))
}

fn spans(text: &str) -> Result<DeTable<'_>> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| unreadable(text, &error))
}

/// The server's entry, and all the rest.
fn split(text: &str) -> Result<(Option<Value>, Table)> {
    let mut rest: Table = text.parse().map_err(|error| unreadable(text, &error))?;
    let servers = rest.entry(SERVERS).or_insert(Table::new().into()).as_table_mut();
    let servers = servers.ok_or_else(|| refusal(format!("`{SERVERS}` is not a table")))?;
    Ok((servers.remove(SERVER), rest))
}

fn checked(old: &str, new: String, has_server: bool) -> Result<String> {
    let others = split(old)?.1;
    // Compared as text, because `nan` does not equal itself.
    match split(&new) {
        Ok((server, rest))
            if server.is_some() == has_server && rest.to_string() == others.to_string() =>
        {
            Ok(new)
        }
        _ => Err(refusal(format!("`{SERVERS}` is written in a way that cannot be edited safely"))),
    }
}

fn splice(text: &str, range: Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}

fn is_inline(text: &str, value: &Spanned<DeValue<'_>>) -> bool {
    text[value.span()].starts_with('{')
}

type Field<'a, 't> = (&'a Spanned<DeString<'t>>, &'a Spanned<DeValue<'t>>);

fn field<'a, 't>(table: &'a Spanned<DeValue<'t>>, name: &str) -> Result<Field<'a, 't>> {
    let found = table.get_ref().as_table().and_then(|table| table.get_key_value(name));
    found.ok_or_else(|| refusal(format!("`{name}` is missing")))
}

fn servers<'a, 't>(top: &'a DeTable<'t>) -> Result<&'a Spanned<DeValue<'t>>> {
    top.get(SERVERS).ok_or_else(|| refusal(format!("`{SERVERS}` is missing")))
}

/// The stretches of text that define a field: its heading or assignment, and those within it.
fn stretches(text: &str, (key, value): Field<'_, '_>, found: &mut Vec<Range<usize>>) {
    match value.get_ref().as_table().filter(|_| !is_inline(text, value)) {
        Some(table) => {
            found.push(key.span());
            table.iter().for_each(|field| stretches(text, field, found));
        }
        None => found.push(key.span().start..value.span().end),
    }
}

fn without_lines(text: &str, stretches: &[Range<usize>]) -> String {
    let (mut kept, mut start) = (Vec::<&str>::new(), 0);
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        if !stretches.iter().any(|it| it.start < end && start < it.end) {
            kept.push(line);
        } else if line.starts_with('[') {
            // The blank line that sets a heading off goes with it.
            kept.pop_if(|before| before.trim().is_empty());
        }
        start = end;
    }
    kept.concat()
}

impl Format for TomlFormat {
    fn args(&self, text: &str) -> Result<Option<Vec<String>>> {
        let args = |server: Value| server.get("args")?.clone().try_into().ok();
        Ok(split(text)?.0.map(|server| args(server).unwrap_or_default()))
    }

    fn add(&self, text: &str, entry: &Entry) -> Result<String> {
        let command = format!("command = {}", Value::from(entry.command.as_str()));
        let args = format!("args = {}", Value::from(entry.args.clone()));
        let new = match spans(text)?.get(SERVERS).filter(|servers| is_inline(text, servers)) {
            Some(servers) => {
                let is_empty = servers.get_ref().as_table().is_some_and(DeTable::is_empty);
                let (at, end) = (servers.span().start + 1, if is_empty { " " } else { "," });
                splice(text, at..at, &format!(" {SERVER} = {{ {command}, {args} }}{end}"))
            }
            None => {
                let gap = match text.chars().last() {
                    None => "",
                    Some('\n') => "\n",
                    Some(_) => "\n\n",
                };
                let table = format!("{gap}[{SERVERS}.{SERVER}]\n{command}\n{args}\n");
                let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
                [text, &table.replace('\n', line_end)].concat()
            }
        };
        checked(text, new, true)
    }

    fn set_args(&self, text: &str, args: &[String]) -> Result<String> {
        let top = spans(text)?;
        let (_, old) = field(field(servers(&top)?, SERVER)?.1, "args")?;
        let items = old.get_ref().as_array().map_or(&[][..], |items| items);
        let end = items.last().ok_or_else(|| refusal("the server has no `args`"))?.span().end;
        let quoted = |argument: &String| Value::from(argument.as_str()).to_string();
        let further = args.iter().skip(items.len()).map(|it| format!(", {}", quoted(it)));
        let mut new = splice(text, end..end, &further.collect::<String>());
        // Last first, so that the spans before it still hold.
        for (item, argument) in items.iter().zip(args).rev() {
            if item.get_ref().as_str() != Some(argument) {
                new = splice(&new, item.span(), &quoted(argument));
            }
        }
        checked(text, new, true)
    }

    fn pass_on(&self, text: &str, variables: &[String]) -> Result<String> {
        let top = spans(text)?;
        let (_, server) = field(servers(&top)?, SERVER)?;
        let new = match field(server, "env_vars") {
            Ok((_, old)) => {
                let items = old.get_ref().as_array().map_or(&[][..], |items| items);
                let is_new =
                    |name: &&String| items.iter().all(|it| it.get_ref().as_str() != Some(name));
                let more =
                    variables.iter().filter(is_new).map(|it| format!("{}, ", Value::from(&**it)));
                splice(text, old.span().start + 1..old.span().start + 1, &more.collect::<String>())
            }
            Err(_) => {
                let (key, _) = field(server, "command")?;
                let before = &text[..key.span().start];
                // The line's start, which is a dotted key's own start too.
                let lead = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
                let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
                let gap =
                    if is_inline(text, server) { ", ".into() } else { [line_end, lead].concat() };
                let list = Value::from(variables.to_vec());
                splice(text, before.len()..before.len(), &format!("env_vars = {list}{gap}"))
            }
        };
        checked(text, new, true)
    }

    fn is_blank(&self, text: &str) -> bool {
        text.trim().is_empty()
    }

    fn remove(&self, text: &str) -> Result<String> {
        let top = spans(text)?;
        let (key, server) = field(servers(&top)?, SERVER)?;
        let new = if is_inline(text, servers(&top)?) {
            let (before, after) = (text[..key.span().start].trim_end(), &text[server.span().end..]);
            match after.trim_start().strip_prefix(',') {
                Some(after) => [before, after].concat(),
                None => [before.trim_end_matches(','), after].concat(),
            }
        } else {
            let mut found = Vec::new();
            stretches(text, (key, server), &mut found);
            without_lines(text, &found)
        };
        checked(text, new, false)
    }
}
