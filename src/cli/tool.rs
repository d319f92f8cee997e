//! `annal command tool`.

use annal::{Error, Json, NewTool, Result, Tool};

use crate::output::{brief, line};
use crate::{App, fields};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Register a tool, or replace it, so that calls to it are checked against its schema
    #[command(
        alias = "register",
        after_help = "Example:\n  annal command tool add read_file --schema '{\"required\": [\"path\"]}'"
    )]
    Add {
        /// Its name
        name: String,
        /// What it does
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// The JSON Schema of its parameters: an object, a file, or - for stdin
        #[arg(long, value_name = "JSON|FILE")]
        schema: Option<String>,
        #[command(flatten)]
        secrets: fields::Secrets,
    },
    /// List the tools
    #[command(after_help = "Example:\n  annal command tool list --json")]
    List,
    /// Remove a tool; the patterns that name it stay
    #[command(alias = "forget", after_help = "Example:\n  annal command tool remove read_file")]
    Remove {
        /// Its name
        name: String,
        /// Also drop its text from the log, with that of its earlier revisions; this cannot be undone
        #[arg(long)]
        erase: bool,
    },
}

fn read_schema(argument: String) -> Result<Json> {
    let text = match argument.trim_start().starts_with('{') {
        true => argument,
        false => fields::input(argument.into()).read_to_string(fields::MAX_TEXT_BYTES)?,
    };
    text.parse().map_err(|error| Error::from(error).at("--schema"))
}

fn row(tool: &Tool) -> String {
    format!("{}  {}", line(&tool.name), brief(&tool.description, 80)).trim_end().into()
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let (engine, out) = (&app.engine, app.out);
    match command {
        Command::Add { name, description, schema, secrets } => {
            let mut tool = NewTool::new(name)
                .description(description.unwrap_or_default())
                .allow_secrets(secrets.allowed);
            tool.schema = schema.map(read_schema).transpose()?;
            out.reply(&engine.register_tool(tool).await?, |it| {
                vec![format!("registered {}", line(&it.name))]
            })
        }
        Command::List => {
            let found = engine.list_tools().await?;
            fields::ActiveFilters::default().note_if_none(&found.tools, app);
            out.reply(&found, |it| it.tools.iter().map(row).collect())
        }
        Command::Remove { name, erase: true } => {
            fields::erased(&engine.erase_tool(&name).await?, app)
        }
        Command::Remove { name, .. } => out.reply(&engine.remove_tool(&name).await?, |it| {
            vec![format!("removed {}", line(&it.name))]
        }),
    }
}
