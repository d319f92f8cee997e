//! Putting other programs' conversations into sessions, each turn once however often it is imported.
//!
//! A turn's key is a hash of what it is, and an entry lists those of its turns in its metadata.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use annal_actors::limits::check_name;
use annal_actors::secrets::redact;
use annal_actors::session::{self, IMPORTED_TURNS, ImportEntries, check_message};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::chats::{self, Conversation, Turn};
use super::fields::check_user;
use super::report::{ImportReport, ImportedSession, ImportedSessions, Tally};
use super::value::{is_blank, list, take};
use super::{ImportFormat, folder};
use crate::input::{Item, Piece, Spool};
use crate::{AppendEntries, Engine, Error, Hash, Input, Json, Progress, Result};

/// The most entries and bytes of one commit.
const CHUNK: (usize, usize) = (1000, 8 << 20);

/// A conversation whose turns have passed their checks.
#[derive(Serialize, Deserialize)]
struct Checked {
    /// Its own, or else its file's.
    name: Option<String>,
    /// It has no name of its own, and is not in a folder.
    is_main: bool,
    /// No other conversation has any of its keys.
    is_unique: bool,
    title: Option<String>,
    turns: Vec<CheckedTurn>,
}

#[derive(Serialize, Deserialize)]
struct CheckedTurn {
    key: String,
    group: Option<String>,
    bytes: usize,
    message: Value,
}

pub(super) struct Conversations {
    spool: Spool,
    /// It is one file with one conversation.
    is_single: bool,
    turns: u64,
}

fn check(conversation: Conversation, tally: &Tally) -> Result<Checked> {
    let Conversation { name, id, title, mut about, turns } = conversation;
    let identity = |turn: &Turn| {
        turn.identity.clone().unwrap_or_else(|| format!("{:?} {}", turn.time, turn.message))
    };
    // Two conversations in one session may share words. Without times, their openings tell them apart.
    let opening = turns.iter().find(|turn| turn.message["role"] != "system");
    let is_dated = opening.is_some_and(|turn| turn.time.is_some() && turn.identity.is_none());
    let (own, opening) =
        (name.clone().or(id), opening.map(|turn| Hash::of(identity(turn)).to_string()));
    let (is_unique, salt) = (own.is_some() || is_dated, own.or(opening).unwrap_or_default());
    let (mut repeats, mut checked) = (HashMap::new(), Vec::new());
    for turn in turns {
        let key = Hash::of_parts([&salt, &identity(&turn)]);
        let repeat = *repeats.entry(key).and_modify(|count| *count += 1).or_insert(0);
        let Turn { place, mut message, time, mut rest, group, .. } = turn;
        if let Value::Object(own) = take(&mut message, "metadata") {
            rest.extend(own);
        }
        rest.extend(
            Some(about.take()).filter(|it| !is_blank(it)).map(|it| ("conversation".into(), it)),
        );
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|name, value| {
                !value.is_null() || !["name", "tool_call_id"].contains(&&**name)
            });
            fields.extend(time.map(|time| ("timestamp".into(), time.to_string().into())));
            fields.insert("metadata".into(), rest.into());
        }
        let json = Json::encode(&message)?;
        if tally.sift(check_message(&json).map_err(|error| error.at(place)))?.is_some() {
            let (key, bytes) = (format!("{key:.16}{repeat}"), json.as_str().len());
            checked.push(CheckedTurn { key, group, bytes, message });
        }
    }
    tally.accept(checked.len() as u64);
    Ok(Checked { is_main: name.is_none(), name, is_unique, title, turns: checked })
}

/// Whole messages, each with the keys of its pieces.
fn joined(turns: Vec<CheckedTurn>) -> Vec<Value> {
    let (mut messages, mut by_group) = (Vec::<(Value, Vec<Value>)>::new(), HashMap::new());
    for CheckedTurn { key, group, bytes, mut message } in turns {
        let at = group.map_or(messages.len(), |group| {
            let (at, size) = by_group.entry(group).or_insert((messages.len(), 0));
            // Pieces that fit an entry each may not fit one together.
            (*at, *size) = if *size + bytes > CHUNK.1 {
                (messages.len(), bytes)
            } else {
                (*at, *size + bytes)
            };
            *at
        });
        let Some((whole, keys)) = messages.get_mut(at) else {
            messages.push((message, vec![key.into()]));
            continue;
        };
        let parts = [&mut *whole, &mut message].map(|it| list(it["content"].take()));
        whole["content"] = parts.into_iter().flatten().collect();
        // The last piece has the final usage.
        if let (Some(old), Value::Object(new)) =
            (whole["metadata"].as_object_mut(), message["metadata"].take())
        {
            *old = Map::from_iter(std::mem::take(old).into_iter().chain(new));
        }
        keys.push(key.into());
    }
    let marked = |(mut message, keys): (Value, Vec<Value>)| {
        message["metadata"][IMPORTED_TURNS] = keys.into();
        message
    };
    messages.into_iter().map(marked).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The transcripts in a folder, each with a name for its main conversation.
fn in_folder(
    root: &Path,
    tally: &Tally,
    read: &mut dyn FnMut(Input, ImportFormat, &str) -> Result<()>,
) -> Result<()> {
    let (files, mut stems) = (folder::files(root, tally)?, HashMap::<_, u64>::new());
    let is_json = |path: &Path| path.extension().is_some_and(|it| it == "json" || it == "jsonl");
    for path in files.iter().filter(|path| ImportFormat::by_name(path).is_none()) {
        *stems.entry(stem(path)).or_default() += 1;
    }
    for path in files {
        let Some((found, input)) = tally.sift(ImportFormat::of(Input::path(&path)))? else {
            continue;
        };
        let named =
            tally.settings.format.filter(|_| found.map_or(is_json(&path), |it| it.has_messages()));
        match named.or(found) {
            Some(ImportFormat::Messages) => {
                tally.pass_over("plain messages, which are imported by themselves", path.display());
            }
            Some(format) if format.has_messages() => {
                let mut name = stem(&path);
                if stems.get(&name) > Some(&1) {
                    let parts = path.strip_prefix(root).unwrap_or(&path).iter();
                    name = parts.map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("-");
                }
                tally.sift(read(input, format, &name))?;
            }
            _ => tally.pass_over("not a transcript", path.display()),
        }
    }
    Ok(())
}

impl Conversations {
    /// Checks a file of this format, or without one a folder. Its sessions' ids start with `prefix`.
    pub(super) fn checked(
        input: Input,
        format: Option<ImportFormat>,
        prefix: &str,
        user: Option<&str>,
        tally: &Tally,
    ) -> Result<Option<Self>> {
        let (mut count, mut turns) = (0, 0);
        let read = |input: Input, emit: &mut dyn FnMut(Piece<'_>) -> Result<()>| {
            let is_folder = format.is_none();
            let mut file = |input: Input, format, name: Option<&str>| {
                let file = input.name().to_owned();
                tally.read_as(format);
                chats::read(input, format, tally, &mut |conversation| {
                    let of_user = Json::encode(
                        &serde_json::json!({"user_id": conversation.about["user_id"]}),
                    )?;
                    check_user(&of_user, user).map_err(|error| error.at(&file))?;
                    let mut checked = check(conversation, tally)?;
                    if checked.turns.is_empty() {
                        return Ok(());
                    }
                    checked.is_main &= !is_folder;
                    checked.name = checked.name.take().or(name.map(String::from));
                    let id = format!("{prefix}-{}", checked.name.as_deref().unwrap_or_default());
                    check_name("the session's id", &id).map_err(|error| error.at(&file))?;
                    (count, turns) = (count + 1, turns + checked.turns.len() as u64);
                    let json = Json::encode(&checked)?;
                    emit(Piece::Item(&Item { file: None, line: 1, envelope: None, json }))
                })
            };
            match (format, input.as_path()) {
                (Some(format), path) => {
                    let name = path.map(stem);
                    file(input, format, name.as_deref())
                }
                (None, Some(root)) => in_folder(root, tally, &mut |input, format, name| {
                    file(input, format, Some(name))
                }),
                (None, None) => Err(Error::invalid("a stream is no folder")),
            }
        };
        let spool = Spool::fill(input, read, |_| Ok(()))?;
        Ok((count > 0).then_some(Self { spool, is_single: count == 1 && format.is_some(), turns }))
    }

    /// The next conversation.
    fn next(&mut self) -> Result<Option<Checked>> {
        Ok(self.spool.next_item()?.map(|item| item.json.decode()).transpose()?)
    }

    pub(super) async fn commit(
        mut self,
        engine: &Engine,
        prefix: &str,
        allow_secrets: bool,
        progress: &Progress,
        mut report: ImportReport,
    ) -> Result<ImportedSessions> {
        // A repeat finds what it has stored, and so needs no idempotency key.
        let engine = engine.unkeyed();
        let known = async |id: &str| {
            let id = id.to_owned();
            engine.read(move |at| session::imported_turns(at.views, at.access, &id)).await
        };
        let (in_named, mut sessions) = (known(prefix).await?.0, Vec::new());
        loop {
            let next;
            (next, self) = engine.blocking(move |_, _| Ok((self.next()?, self))).await?;
            let Some(Checked { name, is_main, is_unique, title, mut turns }) = next else { break };
            // One that was imported before, alone or among others, stays where it went.
            let own = name.map_or(prefix.into(), |name| format!("{prefix}-{name}"));
            let is_in = |keys: &HashSet<String>| {
                let shared = turns.iter().filter(|turn| keys.contains(&turn.key)).count();
                shared > 0 && (is_unique || shared == keys.len())
            };
            let is_named = match self.is_single || is_main {
                true => !is_in(&known(&own).await?.0),
                false => is_in(&in_named),
            };
            let id = if is_named { prefix.into() } else { own };
            let ((keys, mut revision), all) = (known(&id).await?, turns.len() as u64);
            turns.retain(|turn| !keys.contains(&turn.key));
            let stored = turns.len() as u64;
            let chunked = engine.blocking(move |_, _| chunks(joined(turns), allow_secrets));
            let (chunks, redacted) = chunked.await?;
            for messages in chunks.into_iter().filter(|_| !report.dry_run) {
                let request = AppendEntries::new(&id).messages(messages).if_revision(revision);
                let entries = ImportEntries {
                    request,
                    continues: revision > 0,
                    keeps_times: true,
                    ..Default::default()
                };
                revision = engine.write(entries).await?.revision;
            }
            report.count(stored, all - stored);
            report.redacted += redacted;
            progress.report(report.stored + report.unchanged, Some(self.turns));
            sessions.push(ImportedSession { id, title, stored });
        }
        let mut session = None;
        if !report.dry_run && sessions.iter().any(|it| it.id == prefix) {
            // Appending nothing writes nothing, and replies with the session.
            session = Some(engine.write(AppendEntries::new(prefix)).await?);
        }
        Ok(ImportedSessions { session, sessions, report })
    }
}

/// The messages of each commit, and how many credentials were replaced in them.
fn chunks(messages: Vec<Value>, allow_secrets: bool) -> Result<(Vec<Vec<Json>>, u64)> {
    let (mut chunks, mut bytes, mut redacted) = (Vec::<Vec<Json>>::new(), 0, 0);
    for message in messages {
        let mut message = Json::encode(&message)?;
        redacted += if allow_secrets { 0 } else { redact(&mut message)? };
        bytes += message.as_str().len();
        match chunks.last_mut() {
            Some(chunk) if chunk.len() < CHUNK.0 && bytes <= CHUNK.1 => chunk.push(message),
            _ => {
                bytes = message.as_str().len();
                chunks.push(vec![message]);
            }
        }
    }
    Ok((chunks, redacted))
}
