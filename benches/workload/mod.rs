//! The seeded data of the benches: memories of 300 bytes over a Zipf vocabulary of 20,000 words, each
//! in one of some projects, and linked to 3 of 1,000 elements that all projects share.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::LazyLock;

use annal::{Engine, Import, Input, NewElement, Timestamp, Upstream};
use fastrand::Rng;
use serde_json::json;
use tempfile::{NamedTempFile, TempDir};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub const PROJECTS: usize = 100;
pub const ELEMENTS: usize = 1000;
const VOCABULARY: usize = 20_000;
const STOP_WORDS: &str = "the of and to a in is that for it with as was on be by at this not are from \
    or have an they which one you were all";

/// Each word, with the sum of 1/rank up to it.
static WORDS: LazyLock<Vec<(String, f64)>> = LazyLock::new(|| {
    let (mut rng, mut seen, mut sum) = (Rng::with_seed(1), HashSet::new(), 0.0);
    let made_up = std::iter::repeat_with(move || {
        let syllables = rng.usize(2..=3);
        let letters = ["bcdfghklmnprstvw", "aeiou"].iter().cycle().take(2 * syllables);
        let stem: String =
            letters.map(|set| char::from(set.as_bytes()[rng.usize(..set.len())])).collect();
        stem + ["", "n", "t", "r", "s", "ed", "ing"][rng.usize(..7)]
    });
    let words = STOP_WORDS.split(' ').map(String::from).chain(made_up);
    let ranked = words.filter(|word| seen.insert(word.clone())).zip(1..=VOCABULARY);
    ranked
        .map(|(word, rank)| {
            sum += 1.0 / rank as f64;
            (word, sum)
        })
        .collect()
});

fn word(rng: &mut Rng, from: f64) -> &'static str {
    let point = from + rng.f64() * (WORDS[VOCABULARY - 1].1 - from);
    &WORDS[WORDS.partition_point(|(_, sum)| *sum <= point).min(VOCABULARY - 1)].0
}

pub fn text(rng: &mut Rng, bytes: usize) -> String {
    let mut text = word(rng, 0.0).to_owned();
    while text.len() + 3 < bytes {
        text = text + " " + word(rng, 0.0);
    }
    text
}

/// Three words, none of them a stop word.
pub fn query(n: usize) -> String {
    let (mut rng, from) = (Rng::with_seed(!(n as u64)), WORDS[STOP_WORDS.split(' ').count() - 1].1);
    [(); 3].map(|()| word(&mut rng, from)).join(" ")
}

pub fn project(n: usize) -> String {
    format!("p{n:03}")
}

pub fn element(n: usize) -> String {
    format!("e{}", n % ELEMENTS)
}

pub struct Memory {
    pub id: String,
    pub project: String,
    pub kind: &'static str,
    pub text: String,
    /// In seconds.
    pub updated: i64,
    pub elements: Vec<String>,
}

impl Memory {
    pub fn numbered(n: usize, projects: usize) -> Self {
        Self::with_links(n, projects, 3)
    }

    pub fn with_links(n: usize, projects: usize, links: usize) -> Self {
        let (mut rng, mut elements) = (Rng::with_seed(42 + n as u64), Vec::new());
        while elements.len() < links {
            let next = element(rng.usize(..ELEMENTS));
            elements.extend((!elements.contains(&next)).then_some(next));
        }
        Self {
            id: format!("m{n}"),
            project: project(rng.usize(..projects)),
            kind: ["fact", "decision", "note", "task"][rng.usize(..4)],
            text: text(&mut rng, 300),
            updated: rng.i64(0..1_000_000_000),
            elements,
        }
    }

    pub fn request(self) -> NewElement {
        let Self { id, project, kind, text, elements, .. } = self;
        let mut new = NewElement::memory(text).id(id).project_id(project).kind(kind);
        new.related_to = elements;
        new
    }
}

/// On the disk that the build is on, since a temporary folder may be in memory.
pub fn folder() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

/// A log in the database at `url` that belongs to a temporary folder, and so is new.
pub fn new_log(url: &str, prefix: &str, folder: &Path) -> Result<Upstream> {
    let id = annal::Hash::of(folder.as_os_str().as_encoded_bytes()).to_string();
    let joint = if url.contains('?') { '&' } else { '?' };
    Ok(Upstream::new(&format!("{url}{joint}log={prefix}-{id:.16}"))?)
}

/// The elements and the first memories, as a file to import.
pub fn file(memories: usize, projects: usize) -> Result<NamedTempFile> {
    let file = NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut lines = BufWriter::new(file.as_file());
    for id in (0..ELEMENTS).map(element) {
        writeln!(lines, "{}", json!({"id": id, "name": id, "type": "skill"}))?;
    }
    for n in 0..memories {
        let Memory { id, project, kind, text, updated, elements } = Memory::numbered(n, projects);
        let updated = Timestamp::from_second(updated)?;
        let line = json!({"id": id, "project_id": project, "kind": kind, "content": text, "updated_at": updated, "related_to": elements});
        writeln!(lines, "{line}")?;
    }
    lines.flush()?;
    drop(lines);
    Ok(file)
}

/// An import also makes the search index.
pub async fn fill(engine: &Engine, file: &Path) -> Result<()> {
    engine.import_memories(Import::new(Input::path(file))).await?;
    Ok(())
}

/// The blocks that a folder's files take, as `du` counts them.
pub fn megabytes(folder: &Path) -> Result<f64> {
    #[cfg(unix)]
    let bytes = |file: std::fs::Metadata| std::os::unix::fs::MetadataExt::blocks(&file) * 512;
    #[cfg(not(unix))]
    let bytes = |file: std::fs::Metadata| file.len();
    let sizes = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry?.metadata().map(bytes));
    Ok(sizes.sum::<walkdir::Result<u64>>()? as f64 / 1e6)
}

/// A line of a process's status on Linux, such as `VmHWM`, in megabytes.
pub fn memory_of(process: u32, line: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let value = status.lines().find_map(|it| it.strip_prefix(line)?.strip_prefix(':'))?;
    Some(value.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// `cargo test` runs a bench too, and then at a size that only shows that it runs.
pub fn is_bench() -> bool {
    std::env::args().any(|argument| argument == "--bench")
}
