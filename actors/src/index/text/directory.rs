//! How tantivy reaches an index's files.
//!
//! Windows cannot delete a file that any process has mapped, and a purge has to delete every index
//! while others use it. So there the files are read into memory.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    Directory, DirectoryLock, FileHandle, Lock, MmapDirectory, OwnedBytes, WatchCallback,
    WatchHandle, WritePtr,
};

pub(super) fn open(folder: &Path) -> tantivy::Result<Box<dyn Directory>> {
    let mapped = MmapDirectory::open(folder)?;
    Ok(if cfg!(windows) { Box::new(Unmapped(mapped)) } else { Box::new(mapped) })
}

#[derive(Debug, Clone)]
struct Unmapped(MmapDirectory);

impl Directory for Unmapped {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(Arc::new(OwnedBytes::new(self.0.atomic_read(path)?)))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.0.delete(path)
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        self.0.exists(path)
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        self.0.open_write(path)
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        self.0.atomic_read(path)
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.0.atomic_write(path, data)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.0.sync_directory()
    }

    fn acquire_lock(&self, lock: &Lock) -> Result<DirectoryLock, LockError> {
        self.0.acquire_lock(lock)
    }

    fn watch(&self, callback: WatchCallback) -> tantivy::Result<WatchHandle> {
        self.0.watch(callback)
    }
}

#[cfg(test)]
mod tests {
    use tantivy::schema::{STRING, Schema};
    use tantivy::{Index, IndexWriter, SegmentReader, Term, doc};

    use super::*;

    #[test]
    fn an_unmapped_index_maps_no_file_and_outlives_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let files = MmapDirectory::open(folder.path()).unwrap();
        let mut schema = Schema::builder();
        let word = schema.add_text_field("word", STRING);
        let index = Index::open_or_create(Unmapped(files.clone()), schema.build()).unwrap();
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
