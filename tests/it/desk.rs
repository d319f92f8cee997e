//! A store with a workspace beside it, and a model that the test scripts.

use std::collections::VecDeque;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use annal::{
    Completion, Engine, FailureKind, Frame, GenerateFrames, Generated, GetFrames, Job, ListJobs,
    Options, Prompt, Provider, ProviderCall, ProviderError, ProviderLimits, Usage, WorkQueue,
    Worked, Workspace, Writer,
};
use tempfile::TempDir;
use tokio::sync::watch;

use crate::fixture::{Store, Words, write_file};

type Answer = Result<Completion, ProviderError>;

/// Gives its scripted answers in turn, and after those `note N on PATH`.
#[derive(Clone, Default)]
pub struct Model {
    prompts: Arc<Mutex<Vec<Prompt>>>,
    script: Arc<Mutex<VecDeque<Answer>>>,
    is_held: watch::Sender<bool>,
}

impl Provider for Model {
    fn model(&self) -> &str {
        "scripted"
    }

    fn complete<'a>(&'a self, prompt: &'a Prompt) -> ProviderCall<'a> {
        let mut prompts = self.prompts.lock().unwrap();
        prompts.push(prompt.clone());
        let usual = Completion::new(format!("note {} on {}", prompts.len(), prompt.path));
        let answer = self.script.lock().unwrap().pop_front();
        let mut is_held = self.is_held.subscribe();
        Box::pin(async move {
            is_held.wait_for(|is_held| !is_held).await.unwrap();
            answer.unwrap_or(Ok(usual.usage(Usage::new(30, 4, 0))))
        })
    }
}

impl Model {
    /// With this as the provider `model`, of the writer `docs`.
    pub fn options(&self, limits: ProviderLimits) -> Options {
        Options::default()
            .tokenizer(Words)
            .provider("model", self.clone(), limits)
            .writer(writer("docs"))
    }

    pub fn will_answer(&self, answer: Answer) {
        self.script.lock().unwrap().push_back(answer);
    }

    /// Fails once, and asks for no delay.
    pub fn will_fail(&self, kind: FailureKind) {
        self.will_answer(
            Err(ProviderError::new(kind, "it went wrong").retry_after(Duration::ZERO)),
        );
    }

    /// While it is held, calls begin and do not end.
    pub fn hold(&self, is_held: bool) {
        self.is_held.send_replace(is_held);
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        self.prompts.lock().unwrap().clone()
    }

    /// The path of each call so far.
    pub fn calls(&self) -> Vec<String> {
        self.prompts().into_iter().map(|prompt| prompt.path).collect()
    }

    pub async fn until_called(&self, times: usize) {
        until(async || self.calls().len() >= times).await;
    }
}

pub fn writer(id: &str) -> Writer {
    Writer::new(id)
        .provider("model")
        .system_prompt("You document code.")
        .user_prompt_file("Summarise the {node_type} {path} of {file_size} bytes.")
        .user_prompt_directory("Summarise the {node_type} {path}.")
}

/// Waits for something that is bound to happen. The limit only turns a hang into a failure.
pub async fn until(mut has_happened: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !has_happened().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), poll).await.expect("it never happened");
}

/// A handle in the project `p`, on a workspace that has been scanned.
pub struct Desk {
    engine: Engine,
    pub store: Store,
    pub model: Model,
    pub dir: TempDir,
}

impl Deref for Desk {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl Desk {
    /// Its model takes one call at a time, so that their order is certain.
    pub async fn new(files: &[(&str, &str)]) -> Self {
        Self::limited(ProviderLimits::default().max_concurrent(1), files).await
    }

    pub async fn limited(limits: ProviderLimits, files: &[(&str, &str)]) -> Self {
        let model = Model::default();
        Self::with(model.options(limits), files).await.with_model(model)
    }

    /// With the model that its options name.
    pub fn with_model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    pub async fn with(options: Options, files: &[(&str, &str)]) -> Self {
        let (store, dir) = (Store::with(options).await, folder(files));
        let engine = at(&store.in_project("p"), &dir);
        engine.scan().await.unwrap();
        Self { engine, store, model: Model::default(), dir }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        write_file(&self.dir, relative, content);
    }

    pub fn remove(&self, relative: &str) {
        std::fs::remove_file(self.path(relative)).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        std::fs::rename(self.path(from), self.path(to)).unwrap();
    }

    pub async fn generate(&self, path: &str) -> Generated {
        self.generate_frames(GenerateFrames::new(path)).await.unwrap()
    }

    /// Returns the id of the path's own job.
    pub async fn enqueue(&self, path: &str) -> String {
        let request = GenerateFrames::new(path).background(true);
        self.generate_frames(request).await.unwrap().job_id.unwrap()
    }

    pub async fn work(&self) -> Worked {
        self.work_queue(WorkQueue::default()).await.unwrap()
    }

    /// Newest first.
    pub async fn frames(&self, path: &str) -> Vec<Frame> {
        self.get_frames(GetFrames::new(path)).await.unwrap().frames
    }

    /// Oldest first.
    pub async fn jobs(&self) -> Vec<Job> {
        self.list_jobs(ListJobs::default()).await.unwrap().jobs.into_iter().rev().collect()
    }
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, content)| write_file(&dir, path, content));
    dir
}

pub fn at(engine: &Engine, workspace: impl AsRef<Path>) -> Engine {
    engine.in_workspace(Workspace::at(workspace).unwrap())
}

pub fn contents(frames: &[Frame]) -> Vec<&str> {
    frames.iter().map(|frame| frame.content.as_str()).collect()
}
