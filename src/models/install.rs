//! Putting a model into a store's folder, and taking it out.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use annal_events::{StoreError, sync_folder};
use annal_model::{Config, Encoder, OPTIONAL_FILES, REQUIRED_FILES, WEIGHTS};
use derive_setters::Setters;
use fs_err as fs;
use sha2::Digest;
use tokio::runtime::Handle;

use super::hub::{self, Hub};
use super::known::{KNOWN, Known};
use super::manifest::{self, Checksums, FILES_PREFIX, InstalledModel, Manifest};
use crate::{Error, ErrorCode, Progress, Result};

const LOCK: &str = "model.lock";

/// Which embedding model to install. The default is `intfloat/e5-small-v2`, which is for English.
#[derive(Debug, Clone, Default, Setters)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct InstallModel {
    /// A model on the Hugging Face hub, as `OWNER/NAME`, or `english` or `multilingual`.
    pub name: Option<String>,
    /// A folder to copy the model from instead.
    pub folder: Option<PathBuf>,
    /// The address of the hub or of a mirror.
    pub hub: Option<String>,
    /// What to put before a query. Defaults to what the model's files say.
    pub query_prefix: Option<String>,
    /// What to put before a text that is stored. Defaults to what the model's files say.
    pub text_prefix: Option<String>,
    /// Is told how many bytes have come.
    pub progress: Progress,
}

enum Expected {
    Sha256(String),
    GitBlob(String),
    Anything,
}

struct PlannedFile {
    path: &'static str,
    bytes: u64,
    hash: Expected,
}

enum Origin {
    Hub { hub: Hub, revision: String },
    Folder(PathBuf),
}

/// A model that has been found, and not yet fetched.
struct Source {
    name: String,
    origin: Origin,
    files: Vec<PlannedFile>,
}

fn unusable(name: &str, why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot use {name}: {why}")).with_hint(
        "nothing was changed; choose a BERT model with config.json, tokenizer.json and model.safetensors",
    )
}

fn wanted_files() -> impl Iterator<Item = &'static str> {
    REQUIRED_FILES.into_iter().chain(OPTIONAL_FILES)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Source {
    fn of(request: &InstallModel, runtime: Handle) -> Result<Self> {
        let mut source = match (&request.folder, request.name.as_deref()) {
            (Some(_), Some(_)) => return Err(Error::invalid("give a name or a folder, not both")),
            (Some(folder), None) => Self::in_folder(folder)?,
            (None, name) => {
                let hub = Hub::new(request.hub.as_deref(), runtime)?;
                Self::on_hub(hub, name.unwrap_or(KNOWN[0].name))?
            }
        };
        let has = |path: &str| source.files.iter().any(|file| file.path == path);
        if let Some(missing) = REQUIRED_FILES.into_iter().find(|path| !has(path)) {
            return Err(unusable(&source.name, format!("it has no {missing}")));
        }
        source.files.sort_by_key(|file| file.path == WEIGHTS);
        Ok(source)
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let whole = folder.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
            Error::new(ErrorCode::NotFound, format!("there is no folder {}", folder.display()))
                .with_hint("give the folder that has the model's config.json")
        })?;
        let plan = |path: &'static str| {
            let metadata = whole.join(path).metadata().ok().filter(|it| it.is_file())?;
            Some(PlannedFile { path, bytes: metadata.len(), hash: Expected::Anything })
        };
        Ok(Self {
            name: whole.file_name().unwrap_or_default().to_string_lossy().into(),
            files: wanted_files().filter_map(plan).collect(),
            origin: Origin::Folder(whole),
        })
    }

    fn on_hub(hub: Hub, name: &str) -> Result<Self> {
        let is_named = |known: &&Known| {
            let short = known.name.rsplit('/').next().unwrap_or_default();
            [known.name, known.alias, short].iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        if let Some(known) = KNOWN.iter().find(is_named) {
            let files = known.files.iter().map(|&(path, bytes, sha256)| PlannedFile {
                path,
                bytes,
                hash: Expected::Sha256(sha256.into()),
            });
            let origin = Origin::Hub { hub, revision: known.revision.into() };
            return Ok(Self { name: known.name.into(), origin, files: files.collect() });
        }
        if !name.split_once('/').is_some_and(|(a, b)| hub::is_plain(a) && hub::is_plain(b)) {
            return Err(Error::invalid(format!("{name} is neither a folder nor a model's name"))
                .with_hint("give OWNER/NAME as the hub has it, `english` or `multilingual`"));
        }
        let (revision, entries) = hub.list(name)?;
        let plan = |entry: hub::Entry| {
            let path = wanted_files().find(|path| *path == entry.path)?;
            let hash =
                entry.lfs.map_or(Expected::GitBlob(entry.oid), |it| Expected::Sha256(it.oid));
            Some(PlannedFile { path, bytes: entry.size, hash })
        };
        let files = entries.into_iter().filter_map(plan).collect();
        Ok(Self { name: name.into(), origin: Origin::Hub { hub, revision }, files })
    }

    fn revision(&self) -> Option<String> {
        match &self.origin {
            Origin::Hub { revision, .. } => Some(revision.clone()),
            Origin::Folder(_) => None,
        }
    }

    fn failure(&self, file: &PlannedFile, why: impl std::fmt::Display) -> Error {
        match &self.origin {
            Origin::Hub { .. } => hub::failed(format!("{}: {why}", file.path)),
            Origin::Folder(folder) => {
                Error::new(ErrorCode::Io, format!("{}: {why}", folder.join(file.path).display()))
            }
        }
    }

    /// Copies a file into `folder`, and checks it. `advance` is told the size of each piece.
    fn fetch(
        &self,
        file: &PlannedFile,
        folder: &Path,
        mut advance: impl FnMut(usize) -> Result<()>,
    ) -> Result<Checksums> {
        let reader: Box<dyn Read> = match &self.origin {
            Origin::Hub { hub, revision } => Box::new(hub.open(&self.name, revision, file.path)?),
            Origin::Folder(from) => {
                Box::new(File::open(from.join(file.path)).map_err(|it| self.failure(file, it))?)
            }
        };
        let mut reader = reader.take(file.bytes.saturating_add(1));
        let path = folder.join(file.path);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent)?;
        let mut copy = fs::File::create(&path)?;
        let (mut sha256, mut blake3) = (sha2::Sha256::new(), blake3::Hasher::new());
        let mut buffer = vec![0; 1 << 18];
        while let count @ 1.. = reader.read(&mut buffer).map_err(|it| self.failure(file, it))? {
            sha256.update(&buffer[..count]);
            blake3::Hasher::update(&mut blake3, &buffer[..count]);
            copy.write_all(&buffer[..count])?;
            advance(count)?;
        }
        copy.sync_all()?;
        sync_folder(parent)?;

        let sums = Checksums {
            bytes: blake3.count(),
            sha256: hex(&sha256.finalize()),
            blake3: blake3::Hasher::finalize(&blake3).to_string(),
        };
        if sums.bytes != file.bytes {
            return Err(
                self.failure(file, format!("it is not of the expected {} bytes", file.bytes))
            );
        }
        let is_right = match &file.hash {
            Expected::Sha256(expected) => *expected == sums.sha256,
            Expected::GitBlob(expected) => {
                let blob = sha1::Sha1::new_with_prefix(format!("blob {}\0", sums.bytes));
                *expected == hex(&blob.chain_update(fs::read(&path)?).finalize())
            }
            Expected::Anything => true,
        };
        is_right
            .then_some(sums)
            .ok_or_else(|| self.failure(file, "its hash is not the expected one"))
    }
}

/// Keeps other installs and removals out until it is dropped. Readers take no lock.
fn lock(store: &Path) -> Result<File> {
    let file = annal_events::open_lock_file(&store.join(LOCK))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            Err(Error::new(ErrorCode::Busy, "a model is being installed or removed")
                .with_hint("try again when that has ended"))
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// A store may be made by its first model, and is then as private as one made by its first write.
fn create_store(store: &Path) -> io::Result<()> {
    let mut private = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
    private.recursive(true).create(store)?;
    #[cfg(unix)]
    if fs::read_dir(store)?.next().is_none() {
        let _ = fs::set_permissions(store, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    }
    Ok(())
}

fn unless_absent(removed: io::Result<()>) -> io::Result<bool> {
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true),
    }
}

/// Removes earlier models, and what killed installs left. Anything else there is not annal's.
fn sweep(models: &Path, kept: Option<&str>) -> io::Result<()> {
    for entry in models.read_dir().into_iter().flatten() {
        let name = entry?.file_name();
        if name.to_str().is_some_and(|it| it.starts_with(FILES_PREFIX) && Some(it) != kept) {
            fs::remove_dir_all(models.join(name))?;
        }
    }
    Ok(())
}

/// It gives up, and changes nothing, once `is_abandoned`.
pub(crate) fn install(
    store: &Path,
    request: &InstallModel,
    runtime: Handle,
    is_abandoned: impl Fn() -> bool,
) -> Result<InstalledModel> {
    let source = Source::of(request, runtime)?;
    let (models, refuse) = (store.join(manifest::FOLDER), |why| unusable(&source.name, why));
    let go_on = || if is_abandoned() { Err(Error::from(StoreError::Closed)) } else { Ok(()) };
    create_store(store)?;
    let _lock = lock(store)?;
    fs::create_dir_all(&models)?;
    let draft = tempfile::Builder::new().prefix(FILES_PREFIX).tempdir_in(&models)?;

    let total = source.files.iter().map(|file| file.bytes).fold(0, u64::saturating_add);
    let (mut done, mut files) = (0, BTreeMap::new());
    for file in &source.files {
        if file.path == WEIGHTS {
            // They come last, so that another architecture is refused before the long wait.
            Config::read(draft.path()).map_err(refuse)?;
        }
        let sums = source.fetch(file, draft.path(), |count| {
            done += count as u64;
            request.progress.report(done, Some(total));
            go_on()
        })?;
        files.insert(file.path.to_owned(), sums);
    }
    let config = Config::read(draft.path()).map_err(refuse)?;
    Encoder::load(draft.path()).and_then(|it| it.embed("", &["A trial."])).map_err(refuse)?;

    // The default model's files do not have its prefixes, wherever they come from.
    let has_weights = |&(path, _, sha256): &(&str, u64, &str)| {
        path == WEIGHTS && files.get(path).is_some_and(|sums| sums.sha256 == sha256)
    };
    let known = KNOWN.iter().find(|known| known.files.iter().any(has_weights));
    let manifest = Manifest {
        name: known.map_or(source.name.clone(), |known| known.name.into()),
        revision: source.revision(),
        folder: draft.path().file_name().unwrap_or_default().to_string_lossy().into(),
        files,
        dimensions: config.dimensions,
        max_tokens: config.max_tokens,
        query_prefix: (request.query_prefix.clone())
            .unwrap_or(known.map_or(config.query_prefix, |known| known.query_prefix.into())),
        text_prefix: (request.text_prefix.clone())
            .unwrap_or(known.map_or(config.text_prefix, |known| known.text_prefix.into())),
    };
    let written = draft.path().join(manifest::FILE);
    let mut file = fs::File::create(&written)?;
    file.write_all(&serde_json::to_vec_pretty(&manifest).map_err(io::Error::from)?)?;
    file.sync_all()?;
    sync_folder(draft.path())?;
    sync_folder(&models)?;
    go_on()?;
    fs::rename(written, models.join(manifest::FILE))?;
    let _ = draft.keep();
    sync_folder(&models)?;
    if let Err(error) = sweep(&models, Some(&manifest.folder)) {
        tracing::warn!("the files of an earlier model could not be removed: {error}");
    }
    Ok(manifest.describe(store))
}

/// Removes the model and all vectors. Returns whether there was a model.
pub(crate) fn remove(store: &Path) -> Result<bool> {
    if !store.is_dir() {
        return Ok(false);
    }
    let (_lock, models) = (lock(store)?, store.join(manifest::FOLDER));
    let had_model = unless_absent(fs::remove_file(models.join(manifest::FILE)))?;
    sweep(&models, None)?;
    let _ = fs::remove_dir(&models);
    unless_absent(fs::remove_dir_all(store.join("search").join("vectors")))?;
    Ok(had_model)
}
