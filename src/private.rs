//! Files and folders for what is exported, which only their owner may read.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::Path;

/// Creates or empties a file, with mode 0600. A pipe or a device keeps its own mode.
pub fn create_private_file(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).truncate(true).open(path)?;
    // A file that was there may be another user's, or on a file system that has no modes.
    #[cfg(unix)]
    if file.metadata()?.is_file()
        && let Err(error) =
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))
    {
        tracing::warn!(%error, "others may be able to read {}", path.display());
    }
    Ok(file)
}

/// Creates a folder and those above it, with mode 0700. One that exists keeps its own mode.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}
