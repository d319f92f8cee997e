//! Shared notes and their files. A frame never changes, so a file that is edited gives a new one.

use annal_actors::frames::{ImportFrames, ImportedFrame, OUTLINE};
use annal_actors::secrets;

use super::folder::{NOTES, slug};
use super::record::{Seen, note_key};
use super::{Direction, Exchange, SharedFile, found};
use crate::hint::Hint;
use crate::import::shared::{has_text, note_text, read_note};
use crate::{Error, ErrorCode, Hash, Result};

/// The ids that a file's frame may have: the one that it gives, unless that is taken or retracted.
fn ids_of(note: &ImportedFrame) -> Vec<String> {
    let given = note.frame_id.as_deref().unwrap_or_default();
    let derived = format!("{:.32}", Hash::of_parts([given, &note.path, &note.content]));
    note.frame_id.iter().cloned().chain([derived]).collect()
}

/// Whether a note has a file is all that is kept of it, so all files have this digest.
fn any_digest() -> Hash {
    Hash::default()
}

impl Exchange {
    fn note_files(&self) -> Result<Vec<(String, Result<ImportedFrame>)>> {
        let read = |file: String| {
            let note = self.folder.read(&file).and_then(|text| read_note(&text, &file));
            (file, note)
        };
        Ok(self.folder.files(NOTES)?.into_iter().map(read).collect())
    }

    pub(super) async fn sync_notes(&mut self, direction: Direction) -> Result<()> {
        let mut missing = self.expected(direction);
        missing.retain(|key| self.record.seen(key) != Some(Seen::Gone));
        for (file, note) in self.note_files()? {
            let id = match note {
                Ok(note) => self.sync_note(&file, note, direction).await,
                Err(error) => Err(Error::invalid(&error).with_hint(error.hint())),
            };
            match self.passing(&file, id)? {
                Some(id) => drop(missing.remove(&note_key(&id))),
                None => missing.retain(|key| !self.record.is_file_of(key, &file)),
            }
        }
        for id in missing.iter().filter_map(|key| key.strip_prefix(&note_key(""))) {
            if self.record.note_missing(&note_key(id))
                && found(self.engine.frame(id).await)?.is_some_and(|frame| !frame.retracted)
            {
                if !self.dry_run {
                    self.importer.retract_frame(id).await?;
                }
                self.synced.removed.push(id.into());
            }
        }
        Ok(())
    }

    /// Returns the id of the file's frame.
    async fn sync_note(
        &mut self,
        file: &str,
        note: ImportedFrame,
        direction: Direction,
    ) -> Result<String> {
        let (author, mut unused) = (note.author.clone().unwrap_or_default(), None);
        for id in ids_of(&note) {
            let key = note_key(&id);
            let [was_here, was_removed] =
                [Seen::File(any_digest()), Seen::Gone].map(|it| self.record.has_had(&key, it));
            let is_put_back = self.record.seen(&key) == Some(Seen::Gone);
            match found(self.engine.frame(&id).await)? {
                // One that was erased comes back only if someone asks.
                None if was_here && direction == Direction::In => return Ok(id),
                None => unused = unused.or(Some(id)),
                Some(frame) if !has_text(&frame, &note.content) => {}
                // A retraction is for good, so one that another branch has brought stays.
                Some(frame) if frame.retracted && was_removed && !is_put_back => return Ok(id),
                Some(frame) if frame.retracted && (is_put_back || !was_here) => {}
                Some(frame) if frame.retracted && direction == Direction::Both => {
                    self.delete_note_file(file, &id)?;
                    self.synced.deleted.push(SharedFile {
                        id: id.clone(),
                        file: file.into(),
                        author,
                    });
                    return Ok(id);
                }
                Some(_) => {
                    self.record.note(note_key(&id), file, any_digest());
                    return Ok(id);
                }
            }
        }
        let id = unused.ok_or_else(|| {
            Error::new(ErrorCode::Conflict, "its note has been retracted here")
                .with_hint("delete the file, or edit it")
        })?;
        if note.content_hash.is_none() && direction == Direction::In {
            return Err(
                Error::invalid("it has no `content_hash`, and so needs a scan").suggest(Hint::Sync)
            );
        }
        if !self.dry_run {
            if note.content_hash.is_none() {
                self.importer.scan().await?;
            }
            let (site, input) = (self.engine.site()?, Hash::default());
            let frames = vec![ImportedFrame { frame_id: Some(id.clone()), ..note }];
            self.importer
                .write(ImportFrames { site, frames, allow_secrets: false, input, are_own: false })
                .await?;
        }
        self.record.note(note_key(&id), file, any_digest());
        self.synced.added.push(SharedFile { id: id.clone(), file: file.into(), author });
        Ok(id)
    }

    fn delete_note_file(&mut self, file: &str, id: &str) -> Result<()> {
        self.record.withdraw(&note_key(id));
        if self.dry_run { Ok(()) } else { self.folder.delete(file) }
    }

    fn note_file(&self, id: &str) -> Result<Option<SharedFile>> {
        let mut notes =
            self.note_files()?.into_iter().filter_map(|(file, it)| Some((file, it.ok()?)));
        let found = notes.find(|(_, note)| ids_of(note).iter().any(|own| own == id));
        Ok(found.map(|(file, note)| SharedFile {
            id: id.into(),
            file,
            author: note.author.unwrap_or_default(),
        }))
    }

    pub(crate) async fn share_note(&mut self, id: &str) -> Result<SharedFile> {
        let note = self.engine.frame(id).await?;
        if note.retracted || note.provider.as_deref() == Some(OUTLINE) {
            return Err(Error::invalid(format!("frame {id} is retracted, or is an outline"))
                .with_hint("share a note that is served; every checkout makes its own outlines"));
        }
        if let Some(shared) = self.note_file(id)? {
            return Ok(shared);
        }
        let author = note.author.clone().unwrap_or_else(|| self.person_for(&note.writer));
        let (file, text) = (
            format!("{NOTES}/{}{:.8}.md", slug(&note.path), Hash::of(id)),
            note_text(&note, &author),
        );
        secrets::check([text.as_str()].into_iter())
            .map_err(|error| error.with_hint("write the note again without the credential"))?;
        read_note(&text, &file)?;
        self.folder.write(&file, &text)?;
        self.record.note(note_key(id), &file, any_digest());
        self.record.note_made(note_key(id));
        self.save().map(|()| SharedFile { id: id.into(), file, author })
    }

    pub(crate) async fn unshare_note(&mut self, id: &str) -> Result<SharedFile> {
        let Some(shared) = self.note_file(id)? else {
            return self.engine.frame(id).await.map(|_| SharedFile::none(id));
        };
        self.delete_note_file(&shared.file, id)?;
        self.save().map(|()| shared)
    }
}
