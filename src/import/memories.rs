//! Importing memories: survey the input, check all of it, then commit it in chunks.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use annal_actors::Access;
use annal_actors::limits::ELEMENT_BYTES;
use annal_actors::memory::{Claim, FILE_MARK, ImportChunk, Imported, check_file, check_import};
use annal_events::Store;
use rayon::prelude::*;

use super::fields::Fields;
use super::graph_file::{self, Graph};
use super::{element, folder};
use crate::input::{Item, Piece, Shape, Spool, split};
use crate::{
    Audience, ElementType, Engine, Error, Import, ImportCounts, Input, NewElement, Result, Scope,
};

const SHAPE: Shape = Shape {
    item: "a memory",
    lists: &["memories", "elements", "entities", "relations"],
    limit: ELEMENT_BYTES,
    raw_limit: 8 * ELEMENT_BYTES,
};

/// With fewer changes, a search covers them without delay.
const WORTH_INDEXING: u64 = 1000;

pub(crate) async fn memories(engine: &Engine, request: Import) -> Result<ImportCounts> {
    let access = engine.access()?;
    access.check_writer()?;
    let reader =
        engine.cancellable(move |store, _| Reader::checked(store, request, &access)).await?;
    let read = |mut reader: Reader| engine.blocking(move |_, _| Ok((reader.next_chunk()?, reader)));
    let ((mut next, mut reader), mut counts) = (read(reader).await?, ImportCounts::default());
    for part in 0.. {
        let Some(chunk) = next else { break };
        let writer = engine.for_part(part);
        let (written, following) = tokio::join!(writer.write(chunk), read(reader));
        counts += written?;
        (next, reader) = following?;
    }
    if counts.created + counts.updated >= WORTH_INDEXING {
        let index = engine.blocking(|_, actors| {
            actors.memory_index.catch_up_now();
            Ok(())
        });
        index.await?;
    }
    counts.skipped += reader.history_only;
    Ok(counts)
}

fn read(input: Input, emit: &mut dyn FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
    match input.as_path() {
        Some(path) if path.is_dir() || folder::Kind::of(path).is_some() => folder::read(path, emit),
        _ => split(input, &SHAPE, emit),
    }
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
    /// How many were printed as superseded or forgotten, and so are not imported.
    history_only: u64,
}

impl Reader {
    fn checked(store: &Store, request: Import, access: &Access) -> Result<Self> {
        let (mut graph, mut pack_projects, mut users) = (Graph::default(), Vec::new(), Vec::new());
        let spool = Spool::fill(request.input, read, |piece| match piece {
            Piece::Item(item) => graph.survey(Fields::of(&item.json)?),
            Piece::Envelope(envelope) => {
                let mut fields = Fields::of(&envelope.json)?;
                if fields.has("content") {
                    return Err(Error::invalid("a memory cannot also be a list of memories")
                        .with_hint(
                            "move its `content` into an item of the list, or rename the list",
                        ));
                }
                let is_pack = fields.has("schema_version") || fields.has("project_id");
                pack_projects.push(is_pack.then_some(fields.text("project_id")?));
                // A pack names the user that it was made for, and has shared memories too.
                users.push(fields.user()?.filter(|_| !fields.has("schema_version")));
                Ok(())
            }
        })?;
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
            history_only: 0,
        };
        reader.check(store, access)?;
        reader.spool.rewind()?;
        Ok(reader)
    }

    fn check(&mut self, store: &Store, access: &Access) -> Result<()> {
        // Halves of hashes, so that a million ids take tens of megabytes.
        let half =
            |hash: crate::Hash| hash.as_bytes().first_chunk::<16>().copied().unwrap_or_default();
        let (mut ids, mut latest, mut times_set) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut checked, mut number) = (Vec::new().into_iter(), 0);
        loop {
            if checked.len() == 0 {
                let chunk = self.spool.next_chunk()?.into_par_iter();
                let claims = chunk.map(|item| (self.claim(&item, store, access), item));
                checked = claims.collect::<Vec<_>>().into_iter();
            }
            let Some((claim, item)) = checked.next() else { break };
            let at_line = |error: Error| error.at(item.place(&self.spool.name));
            match claim.map_err(at_line)? {
                Some(Claim::Id { id, body }) => match ids.entry(half(id)) {
                    Entry::Vacant(unseen) => drop(unseen.insert((half(body), item.line))),
                    Entry::Occupied(seen) if seen.get().0 == half(body) => {}
                    Entry::Occupied(seen) => {
                        let other = if item.file.is_some() {
                            "in an earlier file".into()
                        } else {
                            format!("on line {}", seen.get().1)
                        };
                        let message = format!("this id is also {other}, with other content");
                        return Err(at_line(
                            Error::invalid(message)
                                .with_hint("keep one of them, or give one another id"),
                        ));
                    }
                },
                Some(Claim::Key { slot, value }) => {
                    let times: &mut usize = times_set.entry(value).or_default();
                    *times += usize::from(latest.insert(slot, value) != Some(value));
                    if *times > 1 {
                        self.comebacks.insert(number, *times - 1);
                    }
                }
                Some(Claim::Nothing) => {}
                None => {
                    self.history_only +=
                        u64::from(!graph_file::is_relation(&Fields::of(&item.json)?))
                }
            }
            number += 1;
        }
        Ok(())
    }

    fn claim(&self, item: &Item, store: &Store, access: &Access) -> Result<Option<Claim>> {
        let Some(imported) = self.convert(item)? else { return Ok(None) };
        if imported.id_is_path {
            store.read(|views| check_file(views, &imported, access))?;
        }
        check_import(imported, access).map(Some)
    }

    fn convert(&self, item: &Item) -> Result<Option<Imported>> {
        let mut fields = Fields::of(&item.json)?;
        let user = fields.user()?.or_else(|| self.users.get(item.envelope?)?.clone());
        let mut imported = if graph_file::is_entity(&fields) {
            Some(self.graph.entity(fields)?)
        } else if graph_file::is_relation(&fields) {
            self.graph.relation(fields)?
        } else {
            let pack_project =
                item.envelope.and_then(|envelope| self.pack_projects.get(envelope)?.as_ref());
            element::read(fields, pack_project)?
        };
        if let Some(imported) = &mut imported {
            imported.element.allow_secrets = self.allow_secrets;
            imported.user = user;
            self.fill_in(&mut imported.element);
            imported.id_is_path =
                item.file.is_some() && imported.element.metadata.contains_key(FILE_MARK);
        }
        Ok(imported)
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
            items.extend(self.convert(item)?.map(|imported| Imported { comebacks, ..imported }));
            self.read += 1;
        }
        Ok((!chunk.is_empty()).then_some(ImportChunk { items, input: self.spool.hash }))
    }
}
