//! The `annal session` commands for the context tree.

use std::path::PathBuf;

use annal::{ContextNode, Json, RecordActivity, Result, RunStatus, SetState, TreeOptions};

use crate::output::{brief, line};
use crate::{App, fields};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set a session's task, preferences and user data
    #[command(
        after_help = "Example:\n  annal session set chat --current-task \"Ship 2.0\" --preference language=Rust --user name=Ada"
    )]
    Set {
        /// The session's id
        session: String,
        /// What is being worked on; an empty text unsets it, and - is stdin
        #[arg(
            long = "current-task",
            alias = "task",
            value_name = "TEXT",
            allow_hyphen_values = true
        )]
        task: Option<String>,
        /// How the user likes things done; an empty value unsets it
        #[arg(long = "preference", alias = "pref", value_name = "KEY=VALUE", value_parser = fields::pair)]
        preferences: Vec<(String, String)>,
        /// A fact about the user; an empty value unsets it
        #[arg(long = "user", alias = "user-data", value_name = "KEY=VALUE", value_parser = fields::pair)]
        user_data: Vec<(String, String)>,
    },
    /// Record a tool's execution, a workflow, or one of its steps
    #[command(
        after_help = "Example:\n  annal session record chat --workflow release --step test --status failed --duration 1200"
    )]
    Record {
        /// The session's id
        session: String,
        /// The tool that ran
        #[arg(
            long,
            value_name = "NAME",
            required_unless_present = "workflow",
            conflicts_with = "workflow"
        )]
        tool: Option<String>,
        /// The workflow
        #[arg(long, value_name = "NAME")]
        workflow: Option<String>,
        /// Its step
        #[arg(long, value_name = "NAME", requires = "workflow")]
        step: Option<String>,
        /// running, succeeded, failed or cancelled
        #[arg(long, default_value_t)]
        status: RunStatus,
        /// How long it took
        #[arg(long, alias = "duration-ms", value_name = "MS")]
        duration: Option<u64>,
        /// Its result or its error, or - for stdin
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<String>,
    },
    /// Print a session's context tree
    #[command(
        after_help = "Example:\n  annal session tree chat \"failing tests\" --prompt --max-nodes 5",
        mut_arg("max_executions", |it| it.alias("limit")),
        mut_arg("max_tokens", |it| it.visible_alias("budget"))
    )]
    Tree {
        /// The session's id
        session: String,
        /// Raises the nodes that have its words
        query: Option<String>,
        /// Print the nodes of highest priority as a list for a model
        #[arg(long)]
        prompt: bool,
        #[command(flatten)]
        limits: TreeArgs,
    },
}

#[derive(clap::Args)]
pub struct TreeArgs {
    /// A JSON file of nodes that the context tree starts from, or - for stdin
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// The most lines of the context tree in a prompt [default: 20]
    #[arg(long, value_name = "N")]
    max_nodes: Option<usize>,
    /// The most tokens of the context tree in a prompt [default: 500]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// The most tool executions in the context tree, of each kind: running, failed and others [default: 10]
    #[arg(long, value_name = "N")]
    max_executions: Option<usize>,
}

impl TreeArgs {
    pub fn are_given(&self) -> bool {
        self.template.is_some()
            || self.max_nodes.is_some()
            || self.max_tokens.is_some()
            || self.max_executions.is_some()
    }

    pub fn into_options(self) -> Result<TreeOptions> {
        let read = |path: PathBuf| {
            fields::input(path.clone())
                .read_to_string(1 << 20)?
                .parse()
                .map_err(|error| annal::Error::from(error).at(path.display()))
        };
        let mut options = TreeOptions::default();
        options.max_nodes = self.max_nodes.unwrap_or(options.max_nodes);
        options.max_tokens = self.max_tokens.unwrap_or(options.max_tokens);
        options.max_executions = self.max_executions.unwrap_or(options.max_executions);
        options.template = self.template.map(read).transpose()?;
        Ok(options)
    }
}

fn draw(nodes: &[ContextNode], indent: &str, lines: &mut Vec<String>) {
    for (at, node) in nodes.iter().enumerate() {
        let (branch, stem) =
            if at + 1 == nodes.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let value = if node.description.is_empty() {
            String::new()
        } else {
            format!(": {}", brief(&node.description, 100))
        };
        lines.push(format!("{indent}{branch}{}{value}  [{}]", line(&node.title), node.priority));
        draw(&node.children, &format!("{indent}{stem}"), lines);
    }
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let written = match command {
        Command::Set { session, task, preferences, user_data } => {
            let value = |(key, text): (String, String)| {
                Ok((key, Json::encode(&Some(text).filter(|text| !text.is_empty()))?))
            };
            let mut request = SetState::new(session);
            request.task = task.map(fields::text).transpose()?;
            request.preferences = preferences.into_iter().map(value).collect::<Result<_>>()?;
            request.user_data = user_data.into_iter().map(value).collect::<Result<_>>()?;
            app.engine.set_state(request).await?
        }
        Command::Record { session, tool, workflow, step, status, duration, detail } => {
            let mut request = RecordActivity::new(session).status(status);
            (request.tool, request.workflow, request.step, request.duration_ms) =
                (tool, workflow, step, duration);
            request.detail = detail.map(fields::text).transpose()?;
            app.engine.record_activity(request).await?
        }
        Command::Tree { session, query, prompt, limits } => {
            let mut options = limits.into_options()?;
            options.query = query;
            let tree = app.engine.context_tree(&session, options).await?;
            if prompt && !app.out.json {
                return app.out.exact(&tree.prompt);
            }
            let mut lines = vec![line(&tree.session)];
            draw(&tree.nodes, "", &mut lines);
            return app.out.reply(&tree, |_| lines);
        }
    };
    app.out.reply(&written, |session| vec![format!("noted in {}", line(&session.id))])
}
