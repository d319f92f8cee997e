//! `annal model`.

use std::path::PathBuf;
use std::time::Instant;

use annal::hint::{FrontEnd, Hint};
use annal::{
    EmbedderSource, Error, ErrorCode, InstallModel, InstalledModel, ModelStatus, Progress, Result,
};
use serde_json::json;

use crate::output::line;
use crate::{App, fields, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download an embedding model from the Hugging Face hub ($HF_ENDPOINT), or copy it from a folder
    #[command(after_help = "Example:\n  annal model install\n  annal model install multilingual")]
    Install {
        /// english (135 MB), multilingual (480 MB), OWNER/NAME of a BERT model, or its folder
        /// [default: english]
        #[arg(value_name = "NAME|DIR")]
        model: Option<PathBuf>,
        /// What to put before a query [default: what the model's files say]
        #[arg(long, value_name = "TEXT")]
        query_prefix: Option<String>,
        /// What to put before a text that is stored [default: what the model's files say]
        #[arg(long, value_name = "TEXT")]
        text_prefix: Option<String>,
    },
    /// Show what embeds, and check the installed model's files
    #[command(after_help = "Example:\n  annal model status")]
    Status,
    /// Delete the installed model and all vectors; the memories stay
    #[command(after_help = "Example:\n  annal model remove")]
    Remove,
    /// Print the vectors of a query and of a JSON array of texts, with the time that each took
    #[command(hide = true)]
    Embed { query: String, texts: PathBuf },
}

fn rows(status: &ModelStatus) -> Vec<String> {
    let name = status.embedder.as_deref().unwrap_or_default();
    let embedder = match status.source {
        None => "none: searches go by words alone".into(),
        Some(EmbedderSource::Installed) => format!("{name}, in this process"),
        Some(_) => format!("{name}, from the provider in config.toml"),
    };
    let mut rows = vec![("embedder", embedder)];
    if let Some(model) = &status.installed {
        rows.push(("model", summary(model)));
        rows.extend(model.revision.clone().map(|revision| ("revision", revision)));
        rows.push(("folder", model.folder.display().to_string()));
    }
    rows.into_iter().map(|(name, value)| format!("{name:<9} {}", line(&value))).collect()
}

fn summary(InstalledModel { name, bytes, dimensions, max_tokens, .. }: &InstalledModel) -> String {
    let size = bytes.div_ceil(1_000_000);
    format!("{name}: {size} MB, {dimensions} dimensions, up to {max_tokens} tokens of a text")
}

/// Tells a person who has no embedder how to get one.
pub fn suggest(app: &App) {
    if app.engine.embedder().is_ok_and(|embedder| embedder.is_none()) {
        app.out.note(Hint::InstallModel.wording(FrontEnd::Cli));
    }
}

async fn install(mut request: InstallModel, app: &App) -> Result<()> {
    let megabytes = progress::megabytes(app.out);
    request.hub = std::env::var("HF_ENDPOINT").ok().filter(|address| !address.is_empty());
    request.progress = Progress::new(move |done, total| {
        megabytes.report(done.div_ceil(1_000_000), total.map(|it| it.div_ceil(1_000_000)));
    });
    let installed = progress::until_stopped(app.engine.install_model(request)).await?;
    let installed = installed.ok_or_else(|| {
        Error::new(ErrorCode::Closed, "interrupted")
            .with_hint("any earlier model is still there; repeat the command")
    })?;
    app.out.reply(&installed, |it| vec![line(&format!("installed {}", summary(it)))])?;
    if app.engine.model_status().await?.source != Some(EmbedderSource::Installed) {
        app.out.note("it is not used while config.toml has [embeddings]");
    }
    Ok(())
}

/// For the comparison with the reference implementation. The first query also loads the model.
fn embed(query: &str, texts: PathBuf, app: &App) -> Result<()> {
    let texts = fields::input(texts).read_to_string(64 << 20)?;
    let texts: Vec<String> = serde_json::from_str(&texts).map_err(Error::invalid)?;
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    let embedder = app.engine.embedder()?.ok_or_else(|| {
        Error::new(ErrorCode::NotFound, "there is no embedder").suggest(Hint::InstallModel)
    })?;
    let mut start = Instant::now();
    let mut lap = || std::mem::replace(&mut start, Instant::now()).elapsed().as_secs_f64();
    embedder.embed_query(query)?;
    let first_query = lap();
    let query = embedder.embed_query(query)?;
    let next_query = lap();
    let vectors = embedder.embed_texts(&texts)?;
    let seconds = json!({"first_query": first_query, "next_query": next_query, "texts": lap()});
    app.out.print_json(&json!({"query": query, "texts": vectors, "seconds": seconds}))
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let App { engine, out, .. } = app;
    match command {
        Command::Install { model, query_prefix, text_prefix } => {
            let mut request = InstallModel::default();
            match model {
                Some(path) if path.exists() || path.is_absolute() => request.folder = Some(path),
                name => request.name = name.map(|name| name.to_string_lossy().into()),
            }
            request.query_prefix = query_prefix;
            request.text_prefix = text_prefix;
            install(request, app).await
        }
        Command::Status => {
            let status = engine.model_status().await?;
            out.reply(&status, rows)?;
            suggest(app);
            status.failure.map_or(Ok(()), Err)
        }
        Command::Remove => out.reply(&engine.remove_model().await?, |it| {
            vec![if it.removed { "removed the model" } else { "no model is installed" }.into()]
        }),
        Command::Embed { query, texts } => embed(&query, texts, app),
    }
}
