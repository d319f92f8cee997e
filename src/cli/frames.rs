//! The `annal context` commands for frames.

use std::io::Write;
use std::path::PathBuf;

use annal::{
    DiffFrames, Error, Frame, FrameOrder, GenerateFrames, Generated, GetFrames, Hash, Json,
    ListFrames, Priority, PutFrame, Result, Target,
};

use crate::context::receipt;
use crate::hyphen;
use crate::output::{brief, line};
use crate::{App, fields, interrupt, progress, team};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Generate the frames (notes) that a file or a folder lacks
    #[command(after_help = "Example:\n  annal context generate --path src")]
    Generate(Generate),
    /// Show the frames (notes) of a file or a folder
    #[command(
        after_help = "Example:\n  annal context get --path src/lib.rs --max-frames 3 --combine"
    )]
    Get(Get),
    /// Store a frame (a note) of your own on a file or a folder
    #[command(
        after_help = "Example:\n  annal context put --path src/lib.rs \"Keep this free of I/O.\""
    )]
    Put {
        #[command(flatten)]
        target: TargetArgs,
        /// Its text, or - for stdin
        #[arg(allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
        text: String,
        #[command(flatten)]
        labels: Labels,
        #[command(flatten)]
        secrets: fields::Secrets,
    },
    /// Stop serving a frame (a note) that is wrong
    #[command(after_help = "Example:\n  annal context retract FRAME")]
    Retract(Named),
    /// Say that a frame (a note) is still true, though its file has changed
    #[command(after_help = "Example:\n  annal context confirm FRAME")]
    Confirm(Named),
    /// Write a frame (a note) to a Markdown file in the repository, for your team
    #[command(after_help = "Example:\n  annal context share FRAME")]
    Share(Named),
    /// Delete the file of a shared frame (a note), so that teammates retract it; you keep it
    #[command(after_help = "Example:\n  annal context unshare FRAME")]
    Unshare(Named),
    /// List the project's frames (notes), by path
    #[command(after_help = "Example:\n  annal context list --path src --heads")]
    List {
        #[command(flatten)]
        filter: Filter,
        /// The size of the page [default: 100]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Go on from the page that gave this cursor
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Erase a frame (a note), with the frames of folders that were made from it, or an excerpt or a receipt
    #[command(alias = "remove", after_help = "Example:\n  annal context forget FRAME --erase")]
    Forget {
        /// The id of a frame or an excerpt
        #[arg(required_unless_present = "receipt")]
        frame: Option<String>,
        /// Erase this receipt, with its query; `last` is the newest
        #[arg(long, value_name = "ID", conflicts_with = "frame")]
        receipt: Option<String>,
        #[command(flatten)]
        _erase: fields::Erase,
    },
    /// Compare the contexts of two receipts, or two frames (notes) of a path: by default the newest two
    #[command(
        after_help = "Example:\n  annal context diff RECEIPT last\n  annal context diff --path src/lib.rs",
        mut_group("TargetArgs", |group| group.arg("receipts"))
    )]
    Diff {
        /// Two receipts; `last` is the newest
        #[arg(num_args = 2, action = clap::ArgAction::Set, value_name = "RECEIPT", conflicts_with_all = ["frame_type", "from", "to"])]
        receipts: Vec<String>,
        #[command(flatten)]
        target: TargetArgs,
        /// Only frames of this type
        #[arg(long, value_name = "TYPE")]
        frame_type: Option<String>,
        /// The older frame's id
        #[arg(long, value_name = "ID")]
        from: Option<String>,
        /// The newer frame's id
        #[arg(long, value_name = "ID")]
        to: Option<String>,
    },
    /// Write the project's frames (notes) as JSON Lines
    #[command(after_help = "Example:\n  annal context export frames.jsonl")]
    Export {
        /// The file [default: stdout]
        file: Option<PathBuf>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Read frames (notes) from JSON Lines; each needs `path` and `content`
    #[command(after_help = "Example:\n  annal context import frames.jsonl", mut_arg("path", |it| it.value_name("FILE")))]
    Import(fields::ImportArgs),
}

#[derive(clap::Args)]
pub struct Named {
    /// The frame's id, as `context list` shows it
    frame: String,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct TargetArgs {
    /// A file or folder: absolute, relative to the workspace's root, or from here with ./
    #[arg(long)]
    path: Option<PathBuf>,
    /// Instead of a path, the id of one version of it: the node_id of its frames
    #[arg(long, value_name = "HEX", value_parser = |hex: &str| hex.trim_start_matches("0x").parse::<Hash>())]
    node: Option<Hash>,
}

impl TargetArgs {
    fn resolve(self, app: &App) -> Result<Target> {
        Ok(match self.node {
            Some(node) => Target::Node(node),
            None => Target::Path(app.global.path(self.path.unwrap_or_default())?),
        })
    }
}

#[derive(clap::Args)]
pub struct Labels {
    /// The writer, such as outline or a [writers.ID] of config.toml
    #[arg(long, visible_alias = "agent", value_name = "ID")]
    writer: Option<String>,
    /// The frame's type, which is context-WRITER unless another was given
    #[arg(long, value_name = "TYPE")]
    frame_type: Option<String>,
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only those at or under this path
    #[arg(long)]
    path: Option<PathBuf>,
    #[command(flatten)]
    labels: Labels,
    /// Only heads: the newest frame of each type on each version of a path
    #[arg(long)]
    heads: bool,
}

impl Filter {
    fn resolve(self, app: &App) -> Result<ListFrames> {
        let mut list = ListFrames::default().heads_only(self.heads);
        list.under = self.path.map(|path| app.global.path(path)).transpose()?;
        list.writer = self.labels.writer;
        list.frame_type = self.labels.frame_type;
        Ok(list)
    }
}

#[derive(clap::Args)]
pub struct Generate {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    labels: Labels,
    /// Generate a new frame even if there is a fresh one
    #[arg(long)]
    force: bool,
    /// Wait for the frame, which is the default
    #[arg(long)]
    sync: bool,
    /// Only queue the job, and print its id
    #[arg(long = "async", conflicts_with = "sync")]
    background: bool,
    /// low, normal, high or urgent [default: high, or urgent with --async]
    #[arg(long)]
    priority: Option<Priority>,
    /// Only show the calls and their tokens
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Get {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    labels: Labels,
    /// The most frames
    #[arg(long, value_name = "N", default_value_t = GetFrames::new(".").max_frames)]
    max_frames: usize,
    /// recency, or deterministic: by type, writer and id
    #[arg(long, default_value_t)]
    ordering: FrameOrder,
    /// Print only the frames' texts, joined
    #[arg(long)]
    combine: bool,
    /// What to join them with; \n, \r, \t and \\ are escapes [default: a blank line, ---, a blank line]
    #[arg(long, value_name = "TEXT", requires = "combine", allow_hyphen_values = true)]
    separator: Option<String>,
    /// Also show how each frame was made
    #[arg(long)]
    include_metadata: bool,
}

/// The fields that `--include-metadata` adds.
const METADATA: &[&str] =
    &["provider", "model", "prompt_hash", "usage", "content_hash", "node_kind"];

fn heading(frame: &Frame) -> String {
    let head = if frame.head { ", head" } else { "" };
    let by = frame.author.as_ref().map_or(String::new(), |author| format!(", by {author}"));
    line(&format!(
        "{}  {}  {:.0}  ({}{head}{by})",
        frame.frame_id, frame.frame_type, frame.created_at, frame.state
    ))
}

fn metadata(frame: &Frame) -> String {
    let made = frame
        .provider
        .iter()
        .chain(&frame.model)
        .fold(format!("by {}", frame.writer), |text, name| format!("{text}, {name}"));
    let usage = frame.usage.map_or(String::new(), |usage| {
        format!(", {} tokens in, {} out", usage.input_tokens, usage.output_tokens)
    });
    let prompt = frame.prompt_hash.map_or(String::new(), |hash| format!(", prompt {hash}"));
    line(&format!("{made}{usage}{prompt}, node {}", frame.node_id))
}

/// Any other backslash stands for itself.
fn unescaped(text: &str) -> String {
    let unescape = |part: &str| part.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t");
    text.split(r"\\").map(unescape).collect::<Vec<_>>().join(r"\")
}

async fn get(args: Get, app: &App) -> Result<()> {
    let mut request = GetFrames::new(args.target.resolve(app)?)
        .max_frames(args.max_frames)
        .ordering(args.ordering);
    (request.writer, request.frame_type) = (args.labels.writer, args.labels.frame_type);
    let is_filtered = request.writer.is_some() || request.frame_type.is_some();
    let found = app.engine.get_frames(request).await?;
    let separator = args.separator.as_deref().map_or("\n\n---\n\n".into(), unescaped);
    if app.out.json {
        let mut reply = serde_json::json!(found);
        for frame in reply["frames"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter_map(|frame| frame.as_object_mut())
        {
            frame.retain(|name, _| args.include_metadata || !METADATA.contains(&name.as_str()));
        }
        if args.combine {
            reply["combined"] = found.combine(&separator).into();
        }
        return app.out.print_json(&reply);
    }
    if found.total == 0 {
        let which = if is_filtered { " of that writer or type" } else { "" };
        app.out.note(format!(
            "{} has no frames{which}; make one with `annal context generate`",
            found.path
        ));
    }
    if found.frames.is_empty() {
        return Ok(());
    }
    let annotated = |frame: &Frame| {
        let metadata = if args.include_metadata { metadata(frame) + "\n" } else { String::new() };
        format!("{}\n{metadata}{}", heading(frame), frame.labelled())
    };
    app.out.reply(&found, |found| {
        if args.combine && !args.include_metadata {
            return vec![found.combine(&separator)];
        }
        let between = if args.combine { &separator } else { "\n\n" };
        vec![found.frames.iter().map(annotated).collect::<Vec<_>>().join(between)]
    })
}

async fn generate(args: Generate, app: &App) -> Result<()> {
    let mut request = GenerateFrames::new(args.target.resolve(app)?)
        .force(args.force)
        .background(args.background)
        .dry_run(args.dry_run)
        .progress(progress::jobs(app.out));
    (request.writer, request.frame_type, request.priority) =
        (args.labels.writer, args.labels.frame_type, args.priority);
    let generated = interrupt::resumable(app.engine.generate_frames(request)).await?;
    let lines = |it: &Generated| match &it.plan {
        Some(plan) => {
            let calls = plan.iter().map(|call| line(&format!("{:>7}  {}", call.tokens, call.path)));
            calls
                .chain([format!(
                    "{:>7}  input tokens at most, in {} calls",
                    it.tokens.unwrap_or(0),
                    it.calls
                )])
                .collect()
        }
        None => {
            let job = it.job_id.as_ref().filter(|_| args.background);
            job.or(it.frame_id.as_ref()).into_iter().map(|id| line(id)).collect()
        }
    };
    app.out.reply(&generated, lines)?;
    if generated.skipped {
        app.out.note(format!(
            "{} has a fresh frame already; pass --force for another",
            generated.path
        ));
    } else if generated.worker_running == Some(false) {
        app.out.note("queued, but no worker is running; start one with `annal queue run`");
    }
    Ok(())
}

async fn export(file: Option<PathBuf>, filter: Filter, app: &App) -> Result<()> {
    let create = |path: PathBuf| {
        annal::create_private_file(&path).map_err(|error| Error::from(error).at(path.display()))
    };
    let (mut request, mut count) = (filter.resolve(app)?.limit(5000), 0);
    // Asked first, so that a refusal leaves an earlier export as it was.
    let mut page = app.engine.list_frames(request.clone()).await?;
    let mut file = file.filter(|path| path.as_os_str() != "-").map(create).transpose()?;
    loop {
        let lines = page
            .frames
            .iter()
            .map(|frame| Ok(format!("{}\n", Json::encode(frame)?)))
            .collect::<Result<String>>()?;
        file.as_mut()
            .map_or_else(|| app.out.exact(&lines), |file| Ok(file.write_all(lines.as_bytes())?))?;
        count += page.frames.len();
        let Some(cursor) = page.next_cursor else { break };
        request.cursor = Some(cursor);
        page = app.engine.list_frames(request.clone()).await?;
    }
    file.map_or(Ok(()), |_| {
        app.out.reply(&serde_json::json!({ "exported": count }), |_| {
            vec![format!("frames exported: {count}")]
        })
    })
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    match command {
        Command::Generate(args) => generate(args, app).await,
        Command::Get(args) => get(args, app).await,
        Command::Put { target, text, labels, secrets } => {
            let mut request = PutFrame::new(target.resolve(app)?, fields::content(text)?)
                .allow_secrets(secrets.allowed);
            (request.writer, request.frame_type) = (labels.writer, labels.frame_type);
            app.out
                .reply(&app.engine.put_frame(request).await?, |frame| vec![frame.frame_id.clone()])
        }
        Command::Retract(Named { frame }) => {
            let retracted = app.engine.retract_frame(&frame).await?;
            app.out.reply(&retracted, |it| {
                vec![line(&format!("retracted {} on {}", it.frame_id, it.path))]
            })
        }
        Command::Confirm(Named { frame }) => {
            app.out.reply(&app.engine.confirm_frame(&frame).await?, |it| vec![line(&it.frame_id)])
        }
        Command::Share(Named { frame }) => {
            team::changed(&app.engine.share_frame(&frame).await?, app)
        }
        Command::Unshare(Named { frame }) => {
            team::changed(&app.engine.unshare_frame(&frame).await?, app)
        }
        Command::List { filter, limit, cursor } => {
            let filters = fields::ActiveFilters::default()
                .with("path", filter.path.as_ref().map(|path| path.display()))
                .with("writer", &filter.labels.writer)
                .with("frame-type", &filter.labels.frame_type)
                .with_switch("heads", filter.heads);
            let mut request = filter.resolve(app)?;
            (request.limit, request.cursor) = (limit, cursor);
            let page = app.engine.list_frames(request).await?;
            let row = |frame: &Frame| {
                format!(
                    "{}  {}  {}",
                    line(&frame.path),
                    heading(frame),
                    brief(frame.content.lines().next().unwrap_or_default(), 60)
                )
            };
            app.out.reply(&page, |page| page.frames.iter().map(row).collect())?;
            filters.note_if_none(&page.frames, app);
            page.next_cursor.into_iter().for_each(|cursor| app.out.note(fields::more(&cursor)));
            Ok(())
        }
        Command::Forget { receipt: Some(id), .. } => {
            fields::erased(&app.engine.erase_receipt(&receipt::id(&id, app).await?).await?, app)
        }
        Command::Forget { frame, .. } => {
            fields::erased(&app.engine.erase_frame(&frame.unwrap_or_default()).await?, app)
        }
        Command::Diff { ref receipts, .. } if let [from, to] = &receipts[..] => {
            let (from, to) = (receipt::id(from, app).await?, receipt::id(to, app).await?);
            let found = app.engine.diff_contexts(&from, &to).await?;
            app.out.reply(&found, |found| found.diff.lines().map(String::from).collect())
        }
        Command::Diff { target, frame_type, from, to, .. } => {
            let mut request = DiffFrames::new(target.resolve(app)?);
            (request.frame_type, request.from, request.to) = (frame_type, from, to);
            app.out.reply(&app.engine.diff_frames(request).await?, |found| {
                found.diff.lines().map(String::from).collect()
            })
        }
        Command::Export { file, filter } => export(file, filter, app).await,
        Command::Import(args) => {
            let import = progress::waiting("importing", app.engine.import_frames(args.into()));
            app.out.reply(&interrupt::repeatable_import(app, import).await?, fields::counts)
        }
    }
}
