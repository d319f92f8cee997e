//! The queue's rate against a provider that answers at once.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use annal::{
    Completion, Engine, GenerateFrames, Options, Prompt, Provider, ProviderCall, ProviderLimits,
    Workspace, Writer,
};

use crate::measure::row;
use crate::workload::{self, Result};

const A_SECOND: usize = 50;

/// Notes when it is called.
#[derive(Clone, Default)]
struct Instantly(Arc<Mutex<Vec<Instant>>>);

impl Provider for Instantly {
    fn model(&self) -> &str {
        "instantly"
    }

    fn complete<'a>(&'a self, _: &'a Prompt) -> ProviderCall<'a> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(Instant::now());
        Box::pin(async { Ok(Completion::new("A note.")) })
    }
}

pub async fn run(files: usize) -> Result<()> {
    let (root, store, provider) = (workload::folder()?, workload::folder()?, Instantly::default());
    (0..files)
        .try_for_each(|n| std::fs::write(root.path().join(format!("{n}.txt")), n.to_string()))?;
    let limits = ProviderLimits::default().requests_per_minute(60 * A_SECOND as u32);
    let writer = Writer::new("w")
        .provider("mock")
        .system_prompt("Be brief.")
        .user_prompt_file("Sum up.")
        .user_prompt_directory("Sum up.");
    let options = Options::default().provider("mock", provider.clone(), limits).writer(writer);
    let engine = Engine::open_with(&store, options).await?.in_workspace(Workspace::at(&root)?);
    engine.scan().await?;
    engine.generate_frames(GenerateFrames::default()).await?;
    engine.close().await;

    let calls = provider.0.lock().unwrap_or_else(PoisonError::into_inner);
    let rate = |calls: &[Instant]| {
        (calls.len() - 1) as f64 / (calls[calls.len() - 1] - calls[0]).as_secs_f64()
    };
    let busiest = calls.windows(calls.len().min(A_SECOND + 1)).map(rate).fold(0.0, f64::max);
    row("the queue's calls a second", [rate(&calls), A_SECOND as f64], "the configured rate");
    row("the same in its busiest second", [busiest, A_SECOND as f64], "the configured rate");
    Ok(())
}
