//! How tantivy reaches an index's files.
//!
//! Windows cannot delete a file that any process has mapped, and a purge has to delete every index
//! while others use it. So there the files are read into memory. Nor can tantivy replace a file there
//! that a search is reading, which `rename` can.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, OwnedBytes, WatchCallback,
    WatchHandle, WritePtr,
};

pub(super) fn open(folder: &Path) -> tantivy::Result<Box<dyn Directory>> {
    let files = MmapDirectory::open(folder)?;
    Ok(if cfg!(windows) {
        Box::new(Unmapped { files, folder: folder.into() })
    } else {
        Box::new(files)
    })
}

#[derive(Debug, Clone)]
struct Unmapped {
    files: MmapDirectory,
    folder: PathBuf,
}

impl Directory for Unmapped {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(Arc::new(OwnedBytes::new(self.files.atomic_read(path)?)))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.files.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.files.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.files.open_write(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.files.atomic_read(path)
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        let draft = path.with_added_extension(uuid::Uuid::new_v4().to_string());
        self.files.atomic_write(&draft, data)?;
        fs_err::rename(self.folder.join(draft), self.folder.join(path))
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.files.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.files.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.files.watch(callback)
    }
}

#[cfg(test)]
mod tests {
    use tantivy::schema::{STRING, Schema};
    use tantivy::{Index, IndexWriter, SegmentReader, Term, doc};

    use super::*;

    #[test]
    fn an_unmapped_index_replaces_a_file_that_is_being_read() {
        let folder = tempfile::tempdir().unwrap();
        let files = MmapDirectory::open(folder.path()).unwrap();
        let unmapped = Unmapped { files, folder: folder.path().into() };
        let name = Path::new("meta.json");
        unmapped.atomic_write(name, b"old").unwrap();
        let reading = std::fs::File::open(folder.path().join(name)).unwrap();
        unmapped.atomic_write(name, b"new").unwrap();
        assert_eq!(io::read_to_string(reading).unwrap(), "old");
        assert_eq!(unmapped.atomic_read(name).unwrap(), b"new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn an_unmapped_index_maps_no_file_and_outlives_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let files = MmapDirectory::open(folder.path()).unwrap();
        let mut schema = Schema::builder();
        let word = schema.add_text_field("word", STRING);
        let unmapped = Unmapped { files: files.clone(), folder: folder.path().into() };
        let index = Index::open_or_create(unmapped, schema.build()).unwrap();
        let mut writer: IndexWriter = index.writer_with_num_threads(1, 64 << 20).unwrap();
        writer.add_document(doc!(word => "orders")).unwrap();
        writer.commit().unwrap();
        writer.wait_merging_threads().unwrap();

        let reader = SegmentReader::open(&index.searchable_segments().unwrap()[0]).unwrap();
        assert!(files.get_cache_info().mmapped.is_empty());
        folder.close().unwrap();
        let terms = reader.inverted_index(word).unwrap();
        assert_eq!(terms.doc_freq(&Term::from_field_text(word, "orders")).unwrap(), 1);
    }
}
