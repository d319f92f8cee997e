//! Importing memories: survey the input, check all of it, then commit it in chunks.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use annal_actors::Access;
use annal_actors::limits::ELEMENT_BYTES;
use annal_actors::memory::{
    Claim, FILE_MARK, ImportChunk, Imported, check_file, check_import, preview_import,
};
use annal_events::Store;
use rayon::prelude::*;

use super::facts::{Emit, letta, mem0, mem0_markdown, table};
use super::fields::Fields;
use super::folder::Notes;
use super::graph_file::{self, Graph};
use super::report::{ImportedMemories, Tally};
use super::{ImportFormat, ImportSettings, element};
use crate::input::{Item, Piece, Recovery, Shape, Spool, split_recovering};
use crate::{
    Audience, ElementType, Engine, Error, Hash, Import, ImportCounts, Input, Json, NewElement,
    Result, Scope,
};

const SHAPE: Shape = Shape {
    item: "a memory",
    lists: &["memories", "elements", "entities", "relations"],
    limit: ELEMENT_BYTES,
    raw_limit: 8 * ELEMENT_BYTES,
};

/// With fewer changes, a search covers them without delay.
const WORTH_INDEXING: u64 = 1000;

const HISTORY: &str = "marked as superseded, forgotten or expired";

pub(crate) async fn memories(
    engine: &Engine,
    request: Import,
    settings: ImportSettings,
) -> Result<ImportedMemories> {
    let (access, progress) = (engine.access()?, settings.progress.clone());
    access.check_writer()?;
    let checked = engine.cancellable(move |store, _| {
        Tally::run(settings, |tally| {
            let mut reader = Reader::checked(store, request, &access, tally)?;
            let preview = tally.settings.dry_run.then(|| reader.preview(store, &access));
            Ok((reader, preview.transpose()?))
        })
    });
    let ((reader, preview), mut report) = checked.await?;
    let mut counts = match preview {
        Some(counts) => counts,
        None => commit(engine, reader, &progress).await?,
    };
    report.count(counts.created + counts.updated, counts.skipped);
    counts.skipped +=
        report.reasons.iter().find(|it| it.reason == HISTORY).map_or(0, |it| it.count);
    Ok(ImportedMemories { counts, report })
}

async fn commit(
    engine: &Engine,
    reader: Reader,
    progress: &crate::Progress,
) -> Result<ImportCounts> {
    let read = |mut reader: Reader| engine.blocking(move |_, _| Ok((reader.next_chunk()?, reader)));
    let ((mut next, mut reader), mut counts) = (read(reader).await?, ImportCounts::default());
    for part in 0.. {
        let Some(chunk) = next else { break };
        let (writer, done) = (engine.for_part(part), reader.read);
        let (written, following) = tokio::join!(writer.write(chunk), read(reader));
        counts += written?;
        (next, reader) = following?;
        progress.report(done, Some(reader.spool.items));
    }
    if counts.created + counts.updated >= WORTH_INDEXING {
        let index = engine.blocking(|_, actors| {
            actors.memory_index.catch_up_now();
            Ok(())
        });
        index.await?;
    }
    Ok(counts)
}

/// Gives the items of an input in annal's own format, or in one that [`Reader::convert`] knows.
fn read(input: Input, access: &Access, tally: &Tally, emit: Emit<'_>) -> Result<()> {
    let is_valid = |json: &Json| {
        let check = || {
            let mut fields = Fields::of(json)?;
            let user = fields.user()?;
            let Some(mut imported) = element::read(fields, None)? else { return Ok(()) };
            (imported.user, imported.element.allow_secrets) = (user, true);
            check_import(imported, access).map(drop)
        };
        check().is_ok()
    };
    let notes = Notes { tally, is_valid: &is_valid };
    if let Some(folder) = input.as_path().filter(|path| path.is_dir()) {
        return match tally.settings.format.filter(|it| !it.is_markdown()) {
            None | Some(ImportFormat::Yaml | ImportFormat::Mem0Markdown) => {
                notes.read_folder(folder, emit)
            }
            Some(format) => Err(Error::invalid(format!("a folder cannot be read as `{format}`"))
                .with_hint("name one of its files")),
        };
    }
    let (found, input) = ImportFormat::of(input)?;
    let format = tally.settings.format.or(found).unwrap_or(ImportFormat::Json);
    if !format.has_memories() {
        return Err(format.misplaced(input.name()));
    }
    if format.is_markdown() || format == ImportFormat::Yaml {
        return notes.read_file(input, format, emit);
    }
    tally.read_as(format);
    match format {
        ImportFormat::Mem0Markdown => mem0_markdown::read(input, tally, emit),
        ImportFormat::Csv | ImportFormat::Tsv => {
            table::read(input, format == ImportFormat::Tsv, tally, emit)
        }
        ImportFormat::Letta => letta::read(input, tally, emit),
        ImportFormat::Mem0 => {
            let shape = Shape { lists: &["results", "memories", "relations"], ..SHAPE };
            split_recovering(input, &shape, tally, emit)
        }
        _ => split_recovering(input, &SHAPE, tally, emit),
    }
}

/// What an item stands for.
enum Converted<T> {
    Element(T),
    /// It is part of another.
    Link,
    PassedOver(&'static str),
}

struct Reader {
    spool: Spool,
    allow_secrets: bool,
    /// For the memories that lack them.
    scope: Option<Scope>,
    owners: Audience,
    graph: Graph,
    /// For each envelope, its `project_id` if it has that field.
    pack_projects: Vec<Option<Option<String>>>,
    /// For each envelope, the user of its items that name none.
    users: Vec<Option<String>>,
    /// An item's number → [`Imported::comebacks`], where that is not 0.
    comebacks: HashMap<u64, usize>,
    /// How many items have been read for committing.
    read: u64,
    /// The numbers of the items that have a fault.
    invalid: HashSet<u64>,
    /// The one user that mem0's items name is whoever imports them.
    is_personal: bool,
}

impl Reader {
    fn checked(store: &Store, request: Import, access: &Access, tally: &Tally) -> Result<Self> {
        let (mut graph, mut pack_projects, mut users) = (Graph::default(), Vec::new(), Vec::new());
        let (mut of_mem0, mut invalid, mut number) = (mem0::Users::default(), HashSet::new(), 0);
        let name = request.input.name().to_owned();
        let read =
            |input, emit: &mut dyn FnMut(Piece<'_>) -> Result<()>| read(input, access, tally, emit);
        let mut survey_envelope = |envelope: &Json| -> Result<()> {
            let mut fields = Fields::of(envelope)?;
            if fields.has("content") {
                return Err(Error::invalid("a memory cannot also be a list of memories")
                    .with_hint("move its `content` into an item of the list, or rename the list"));
            }
            let is_pack = fields.has("schema_version") || fields.has("project_id");
            pack_projects.push(is_pack.then_some(fields.text("project_id")?));
            // A pack names the user that it was made for, and has shared memories too.
            users.push(fields.user()?.filter(|_| !fields.has("schema_version")));
            Ok(())
        };
        let spool = Spool::fill(request.input, read, |piece| match piece {
            Piece::Item(item) => {
                let surveyed = Fields::of(&item.json).and_then(|it| match mem0::is_memory(&it) {
                    true => of_mem0.see(it),
                    false => graph.survey(it),
                });
                if let Err(error) = surveyed {
                    invalid.insert(number);
                    tally.note(error.at(item.place(&name)))?;
                }
                number += 1;
                Ok(())
            }
            Piece::Envelope(envelope) => {
                survey_envelope(&envelope.json).map_err(|error| error.at(envelope.place(&name)))
            }
        })?;
        if spool.items == 0 {
            tally.warn(format!("{name} holds no memories"));
        }
        let is_personal = of_mem0.is_personal(store, access, &name, tally)?;
        let allow_secrets = request.allow_secrets;
        let comebacks = HashMap::new();
        let mut reader = Self {
            spool,
            allow_secrets,
            scope: request.scope,
            owners: request.owners,
            graph,
            pack_projects,
            users,
            comebacks,
            read: 0,
            invalid,
            is_personal,
        };
        reader.merge_entities()?;
        reader.check(store, access, tally)?;
        reader.spool.rewind()?;
        Ok(reader)
    }

    fn merge_entities(&mut self) -> Result<()> {
        if self.graph.has_repeats() {
            while let Some(item) = self.spool.next_item()? {
                // The check names a line that has a fault.
                if let Ok(mut fields) = Fields::of(&item.json)
                    && graph_file::is_entity(&fields)
                    && let Ok(user) = self.user_of(&mut fields, &item)
                {
                    let _ = self.graph.merge(fields, user);
                }
            }
        }
        self.spool.rewind()
    }

    fn check(&mut self, store: &Store, access: &Access, tally: &Tally) -> Result<()> {
        // Halves of hashes, so that a million ids take tens of megabytes.
        let half = |hash: Hash| hash.as_bytes().first_chunk::<16>().copied().unwrap_or_default();
        let (mut ids, mut latest, mut times_set) = (HashMap::new(), HashMap::new(), HashMap::new());
        let mut checked = Vec::new().into_iter();
        for number in 0.. {
            if checked.len() == 0 {
                let chunk = self.spool.next_chunk()?.into_par_iter();
                let claims = chunk.map(|item| (self.claim(&item, store, access), item));
                checked = claims.collect::<Vec<_>>().into_iter();
            }
            let Some((claim, item)) = checked.next() else { break };
            let mut fault = None;
            match claim {
                _ if self.invalid.contains(&number) => continue,
                Ok(Converted::Element(Claim::Id { id, body })) => match ids.entry(half(id)) {
                    Entry::Vacant(unseen) => drop(unseen.insert((half(body), item.line))),
                    Entry::Occupied(seen) if seen.get().0 == half(body) => {}
                    Entry::Occupied(seen) => {
                        let other = if item.file.is_some() {
                            "in an earlier file".into()
                        } else {
                            format!("on line {}", seen.get().1)
                        };
                        let error =
                            Error::invalid(format!("this id is also {other}, with other content"));
                        fault = Some(error.with_hint("keep one of them, or give one another id"));
                    }
                },
                Ok(Converted::Element(Claim::Key { slot, value })) => {
                    let times: &mut usize = times_set.entry(value).or_default();
                    *times += usize::from(latest.insert(slot, value) != Some(value));
                    if *times > 1 {
                        self.comebacks.insert(number, *times - 1);
                    }
                }
                Ok(Converted::Element(Claim::Nothing) | Converted::Link) => {}
                Ok(Converted::PassedOver(reason)) => {
                    tally.pass_over(reason, item.place(&self.spool.name))
                }
                Err(error) => fault = Some(error),
            }
            tally.accept(u64::from(fault.is_none()));
            if let Some(error) = fault {
                self.invalid.insert(number);
                tally.fault(error.at(item.place(&self.spool.name)))?;
            }
        }
        Ok(())
    }

    fn claim(&self, item: &Item, store: &Store, access: &Access) -> Result<Converted<Claim>> {
        Ok(match self.convert(item)? {
            Converted::Element(imported) => {
                if imported.id_is_path {
                    store.read(|views| check_file(views, &imported, access))?;
                }
                Converted::Element(check_import(imported, access)?)
            }
            Converted::Link => Converted::Link,
            Converted::PassedOver(reason) => Converted::PassedOver(reason),
        })
    }

    /// What committing would do.
    fn preview(&mut self, store: &Store, access: &Access) -> Result<ImportCounts> {
        let (mut counts, mut seen) = (ImportCounts::default(), HashSet::new());
        while let Some(chunk) = self.next_chunk()? {
            for imported in chunk.items {
                let (one, identity) =
                    store.read(|views| preview_import(views, imported, access, store.now()))?;
                if seen.insert(identity) { counts += one } else { counts.skipped += 1 }
            }
        }
        Ok(counts)
    }

    fn user_of(&self, fields: &mut Fields, item: &Item) -> Result<Option<String>> {
        Ok(fields.user()?.or_else(|| self.users.get(item.envelope?)?.clone()))
    }

    fn convert(&self, item: &Item) -> Result<Converted<Imported>> {
        let mut fields = Fields::of(&item.json)?;
        if mem0::is_memory(&fields) {
            mem0::translate(&mut fields, self.is_personal);
        } else if mem0::is_relation(&fields) {
            return Ok(Converted::PassedOver("a relation of mem0's graph, which names no user"));
        }
        let user = self.user_of(&mut fields, item)?;
        let mut imported = if graph_file::is_entity(&fields) {
            self.graph.entity(fields, &user)?
        } else if graph_file::is_relation(&fields) {
            let Some(holder) = self.graph.relation(fields)? else { return Ok(Converted::Link) };
            holder
        } else {
            let pack_project =
                item.envelope.and_then(|envelope| self.pack_projects.get(envelope)?.as_ref());
            let read = element::read(fields, pack_project)?;
            let Some(element) = read else { return Ok(Converted::PassedOver(HISTORY)) };
            element
        };
        imported.element.allow_secrets = self.allow_secrets;
        imported.user = user;
        self.fill_in(&mut imported.element);
        imported.id_is_path =
            item.file.is_some() && imported.element.metadata.contains_key(FILE_MARK);
        Ok(Converted::Element(imported))
    }

    fn fill_in(&self, new: &mut NewElement) {
        if new.element_type == ElementType::Memory {
            let Audience { repo, task, agent, .. } = self.owners.clone();
            new.scope = new.scope.or(self.scope);
            new.repo_id = new.repo_id.take().or(repo);
            new.task_id = new.task_id.take().or(task);
            new.agent_id = new.agent_id.take().or(agent);
        }
    }

    fn next_chunk(&mut self) -> Result<Option<ImportChunk>> {
        let (chunk, mut items) = (self.spool.next_chunk()?, Vec::new());
        for item in &chunk {
            let comebacks = self.comebacks.get(&self.read).copied().unwrap_or(0);
            if !self.invalid.contains(&self.read)
                && let Converted::Element(imported) = self.convert(item)?
            {
                items.push(Imported { comebacks, ..imported });
            }
            self.read += 1;
        }
        Ok((!chunk.is_empty()).then_some(ImportChunk { items, input: self.spool.hash }))
    }
}
