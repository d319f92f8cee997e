//! Shared memories and their files.

use std::collections::BTreeMap;
use std::path::Path;

use annal_actors::secrets;

use super::folder::{MEMORIES, slug};
use super::record::{Seen, memory_key};
use super::{Direction, Exchange, SYNC, SharedFile, found};
use crate::import::shared::SharedMemory;
use crate::{
    Element, Error, ErrorCode, Hash, History, Json, ListElements, NewElement, RemoveElement,
    Result, Scope, Status, UpdateElement,
};

/// How many memories back a correction looks for a file to replace.
const MAX_PREDECESSORS: usize = 100;

/// The files of the folder.
#[derive(Default)]
struct Files {
    /// By their memory's id.
    read: BTreeMap<String, (String, SharedMemory)>,
    unreadable: Vec<String>,
}

fn revisions(history: &History) -> impl DoubleEndedIterator<Item = &Element> {
    history.revisions.iter().filter_map(|step| step.element.as_ref())
}

fn shared_file(file: &str, memory: &SharedMemory) -> SharedFile {
    SharedFile { id: memory.id.clone(), file: file.into(), author: memory.author.clone() }
}

/// One that comes back keeps from its `former` self what no file has.
fn new_element(memory: SharedMemory, former: Option<&Element>) -> NewElement {
    let mut new = NewElement::memory(memory.content)
        .id(memory.id)
        .scope(Scope::Project)
        .name(memory.name)
        .details(memory.details)
        .description(memory.description)
        .kind(memory.kind)
        .paths(memory.paths)
        .confidence(memory.confidence)
        .is_active(memory.is_active)
        .author(memory.author);
    new.key = memory.key;
    new.tags = memory.tags;
    new.related_to = memory.related_to;
    new.expires_at = memory.expires;
    new.created_at = memory.created;
    new.marks.shared = true;
    if let Some(former) = former.cloned() {
        (new.source, new.metadata, new.data) = (former.source, former.metadata, former.data);
        (new.branch, new.marks.learned_from) = (former.branch, former.learned_from);
        new.metadata.remove("related_to");
    }
    new
}

fn correction(memory: SharedMemory) -> UpdateElement {
    let mut update = UpdateElement::new(memory.id)
        .content(memory.content)
        .name(memory.name)
        .details(memory.details)
        .description(memory.description)
        .kind(memory.kind)
        .key(memory.key.unwrap_or_default())
        .tags(memory.tags)
        .paths(memory.paths)
        .metadata_remove(["related_to".into()])
        .related_to(memory.related_to)
        .confidence(memory.confidence)
        .is_active(memory.is_active)
        .author(memory.author)
        .never_expires(memory.expires.is_none());
    update.expires_at = memory.expires;
    update.shared = Some(true);
    update
}

/// Refuses a memory that would reach more people, or fewer, in a teammate's store than it does here.
fn check_shareable(memory: &Element) -> Result<()> {
    let id = &memory.id;
    let owners = [&memory.repo_id, &memory.task_id, &memory.agent_id];
    if memory.scope != Some(Scope::Project) || owners.iter().any(|owner| owner.is_some()) {
        return Err(Error::invalid(format!("memory {id} is not one of the whole project"))
            .with_hint(
                "add it with the scope `project` and no repo, task or agent, and share that",
            ));
    }
    if memory.status == Status::Superseded {
        return Err(Error::new(ErrorCode::Conflict, format!("memory {id} has been superseded"))
            .with_hint("share the memory that took its place, or unshare this one"));
    }
    Ok(())
}

impl Exchange {
    fn memory_files(&mut self) -> Result<Files> {
        let mut files = Files::default();
        for file in self.folder.files(MEMORIES)? {
            let stem = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy();
            match self.folder.read(&file).and_then(|text| SharedMemory::read(&text, &file, &stem)) {
                Ok((memory, _)) if let Some((other, _)) = files.read.get(&memory.id) => {
                    let twin = Error::invalid(format!("it has the id of {other}"));
                    self.report(&file, &twin.with_hint("keep one, or take the id out of one"));
                }
                Ok((memory, passed_over)) => {
                    if !passed_over.is_empty() {
                        let fields =
                            Error::invalid(format!("passed over: {}", passed_over.join(", ")));
                        self.report(&file, &fields.with_hint("take those fields out"));
                    }
                    files.read.insert(memory.id.clone(), (file, memory));
                }
                Err(error) => {
                    self.report(&file, &error);
                    files.unreadable.push(file);
                }
            }
        }
        Ok(files)
    }

    fn file_of(&self, files: &Files, id: &str) -> Option<String> {
        let is_its = |file: &&String| self.record.is_file_of(&memory_key(id), file);
        files.read.get(id).map(|it| &it.0).or_else(|| files.unreadable.iter().find(is_its)).cloned()
    }

    /// That of the project's own element with exactly this id.
    async fn history(&self, id: &str) -> Result<Option<History>> {
        let history = found(self.engine.element_history(id).await)?;
        Ok(history.filter(|it| it.id == id && revisions(it).all(|it| it.project_id.is_some())))
    }

    pub(super) async fn sync_memories(&mut self, direction: Direction) -> Result<()> {
        let files = self.memory_files()?;
        // Removals come first, since a new memory may be taking over an old one's key.
        let expected = self.expected(direction);
        let statuses = [Status::Current, Status::Expired];
        let shared = ListElements::default().shared(true).statuses(statuses).limit(usize::MAX);
        for Element { id, .. } in self.engine.list_elements(shared).await?.elements {
            if expected.contains(&memory_key(&id))
                && self.file_of(&files, &id).is_none()
                && self.is_removed(&id).await?
            {
                self.forget(&id).await?;
                self.synced.removed.push(id);
            }
        }
        let mut read = Vec::from_iter(files.read.into_values());
        read.sort_by_key(|(_, memory)| memory.created);
        for (file, memory) in read {
            let outcome = self.sync_memory(&file, memory, direction).await;
            self.passing(&file, outcome)?;
        }
        Ok(())
    }

    /// For one whose file is missed. What was written here goes only with a file that this branch has just had.
    async fn is_removed(&mut self, id: &str) -> Result<bool> {
        let (key, history) = (memory_key(id), self.history(id).await?);
        let had_a_file = matches!(self.record.seen(&key), Some(Seen::File(_)));
        Ok(history.is_some_and(|it| had_a_file || !is_changed_here(&it))
            && self.record.note_missing(&key))
    }

    async fn forget(&self, id: &str) -> Result<()> {
        if !self.dry_run {
            found(self.importer.remove_element(RemoveElement::new(id)).await)?;
        }
        Ok(())
    }

    async fn sync_memory(
        &mut self,
        file: &str,
        memory: SharedMemory,
        direction: Direction,
    ) -> Result<()> {
        let (key, digest) = (memory_key(&memory.id), memory.digest());
        let (seen, history) = (self.record.seen(&key), self.history(&memory.id).await?);
        let is_unchanged = seen == Some(Seen::File(digest));
        let is_same = |revision: &Element| SharedMemory::of(revision).digest() == digest;
        match &history {
            // One that was erased comes back only if someone asks.
            None if direction == Direction::In && self.record.has_had(&key, Seen::File(digest)) => {
            }
            Some(history)
                if !revisions(history).any(|it| it.shared) && !revisions(history).any(is_same) =>
            {
                let message =
                    format!("the id {} belongs to an element that is not shared", memory.id);
                return Err(Error::new(ErrorCode::AlreadyExists, message)
                    .with_hint("give the file another id"));
            }
            // What was changed here is ahead of its file. All else follows the files that are checked out.
            Some(history)
                if (is_changed_here(history) || history.status == Status::Superseded)
                    && (is_unchanged
                        || seen.is_none()
                            && revisions(history).any(|it| it.shared && is_same(it))) =>
            {
                self.record.note(key, file, digest);
                return match direction {
                    Direction::Both => self.send_out(file, &memory, history).await,
                    Direction::In => Ok(()),
                };
            }
            history => self.take_in(file, memory, history.as_ref()).await?,
        }
        self.record.note(key, file, digest);
        Ok(())
    }

    async fn take_in(
        &mut self,
        file: &str,
        memory: SharedMemory,
        history: Option<&History>,
    ) -> Result<()> {
        let (reply, is_live) = (shared_file(file, &memory), |it: &&History| {
            matches!(it.status, Status::Current | Status::Expired)
        });
        secrets::check([Json::encode(&memory)?.as_str()].into_iter())?;
        let Some((history, own)) =
            history.filter(is_live).and_then(|it| Some((it, revisions(it).last()?)))
        else {
            if history.is_some_and(|it| it.status == Status::Superseded) {
                self.forget(&memory.id).await?;
            }
            if !self.dry_run {
                let former = history.and_then(|history| revisions(history).last());
                self.importer.add_element(new_element(memory, former)).await?;
            }
            self.synced.added.push(reply);
            return Ok(());
        };
        let own_digest = SharedMemory::of(own).digest();
        if own.shared && own_digest == memory.digest() {
            return Ok(());
        }
        if is_changed_here(history)
            && !self.record.has_had(&memory_key(&own.id), Seen::File(own_digest))
        {
            let clash =
                Error::new(ErrorCode::Conflict, "it has replaced a change that was made here");
            self.report(
                file,
                &clash.with_hint(format!("revision {} of its history has that", own.revision)),
            );
        }
        if !self.dry_run {
            self.importer.update_element(correction(memory)).await?;
        }
        self.synced.updated.push(reply);
        Ok(())
    }

    /// Gives a file that has not changed what has become of its memory here.
    async fn send_out(
        &mut self,
        file: &str,
        filed: &SharedMemory,
        history: &History,
    ) -> Result<()> {
        let Some(own) = revisions(history).last().filter(|own| own.shared) else { return Ok(()) };
        match history.status {
            Status::Superseded => check_shareable(&self.engine.get_element(&own.id).await?)?,
            _ if !is_changed_here(history) => {}
            Status::Forgotten => {
                self.delete_memory_file(file, &own.id)?;
                self.synced.deleted.push(shared_file(file, filed));
            }
            _ if SharedMemory::of(own).digest() != filed.digest() => {
                let written = self.write_memory(file, history).await?;
                self.synced.written.push(written);
            }
            _ => {}
        }
        Ok(())
    }

    fn delete_memory_file(&mut self, file: &str, id: &str) -> Result<()> {
        self.record.withdraw(&memory_key(id));
        if self.dry_run { Ok(()) } else { self.folder.delete(file) }
    }

    /// Its author is the person who wrote it, or who has corrected a teammate's.
    async fn write_memory(&mut self, file: &str, history: &History) -> Result<SharedFile> {
        let Some(own) = revisions(history).last() else {
            return Err(Error::invalid("it has no text"));
        };
        let steps =
            history.revisions.iter().rev().filter_map(|it| Some((it, it.element.as_ref()?)));
        let signed = steps.take_while(|(_, revision)| revision.author == own.author).last();
        let is_anothers =
            signed.is_some_and(|(step, then)| step.by == SYNC && then.content != own.content);
        let is_a_writers = own.learned_from.is_some() && !own.shared;
        let author =
            match self.person_for(if is_anothers || is_a_writers { "" } else { &own.author }) {
                nobody if nobody.is_empty() => own.author.clone(),
                author => author,
            };
        let memory = SharedMemory { author, ..SharedMemory::of(own) };
        let text = memory.to_text();
        secrets::check([text.as_str()].into_iter())
            .map_err(|error| error.with_hint("take the credential out before you share it"))?;
        if SharedMemory::read(&text, file, "")?.0.digest() != memory.digest() {
            return Err(Error::invalid(format!("memory {} would not read back as it is", own.id))
                .with_hint(
                    "take out of its text the line that parts a file's content from its details",
                ));
        }
        if !self.dry_run {
            let mut mark =
                UpdateElement::new(&own.id).author(&memory.author).if_revision(own.revision);
            mark.shared = Some(true);
            self.engine.update_element(mark).await?;
            self.folder.write(file, &text)?;
        }
        self.record.note(memory_key(&own.id), file, memory.digest());
        Ok(shared_file(file, &memory))
    }

    /// Teammates' changes come in first, so that none is written over.
    pub(crate) async fn share_memory(&mut self, id: &str) -> Result<SharedFile> {
        self.sync(Direction::In).await?;
        let (memory, files) = (self.engine.get_memory(id).await?, self.memory_files()?);
        check_shareable(&memory)?;
        let file = self.file_of(&files, &memory.id).unwrap_or_else(|| {
            self.record.note_made(memory_key(&memory.id));
            format!("{MEMORIES}/{}{:.8}.md", slug(&memory.content), Hash::of(&memory.id))
        });
        let mut history = self.engine.element_history(&memory.id).await?;
        let written = self.write_memory(&file, &history).await?;
        for _ in 0..MAX_PREDECESSORS {
            let older = history.revisions.into_iter().rev().find_map(|step| step.supersedes);
            let Some(older) = self.history(&older.unwrap_or_default()).await? else { break };
            if let Some(file) =
                self.file_of(&files, &older.id).filter(|_| older.status == Status::Superseded)
            {
                self.delete_memory_file(&file, &older.id)?;
            }
            history = older;
        }
        self.save().map(|()| written)
    }

    pub(crate) async fn unshare_memory(&mut self, id: &str) -> Result<SharedFile> {
        let (history, files) = (self.engine.memory_history(id).await?, self.memory_files()?);
        let own = revisions(&history).last().filter(|own| own.project_id.is_some());
        let file = own.and_then(|own| self.file_of(&files, &own.id));
        let Some(own) = own.filter(|own| own.shared || file.is_some()) else {
            return Ok(SharedFile::none(id));
        };
        if matches!(history.status, Status::Current | Status::Expired) {
            let mut mark = UpdateElement::new(&own.id);
            mark.shared = Some(false);
            self.engine.update_element(mark).await?;
        }
        file.iter().try_for_each(|file| self.delete_memory_file(file, &own.id))?;
        self.save().map(|()| shared_file(&file.unwrap_or_default(), &SharedMemory::of(own)))
    }
}

fn is_changed_here(history: &History) -> bool {
    history.revisions.last().is_some_and(|step| step.by != SYNC)
}
