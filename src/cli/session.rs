//! `annal session`.

use std::path::PathBuf;

use annal::{AppendEntries, Result, Role, Session};

use crate::output::line;
use crate::{App, fields};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an entry to a session, which starts if it does not exist
    #[command(
        after_help = "Example:\n  annal session append chat --role user \"Where are orders stored?\""
    )]
    Append {
        /// The session's id
        session: String,
        /// The entry's text, or - for stdin
        #[arg(required_unless_present = "message")]
        text: Option<String>,
        /// system (sets the system prompt), user, assistant or tool
        #[arg(long, required_unless_present = "message")]
        role: Option<Role>,
        /// The id of the call that a tool's result answers
        #[arg(long, alias = "tool-call-id", value_name = "ID")]
        call_id: Option<String>,
        /// A whole message in OpenAI chat form, or - for stdin
        #[arg(long, value_name = "JSON", conflicts_with_all = ["text", "role", "call_id"])]
        message: Option<String>,
        /// Refuse unless the session has exactly this many entries
        #[arg(long, alias = "expected-revision", value_name = "N")]
        if_revision: Option<u64>,
    },
    /// Append a transcript in OpenAI chat form
    #[command(after_help = "Example:\n  annal session import chat transcript.json")]
    Import {
        /// The session's id
        session: String,
        /// An array of messages, an object with `messages`, or JSON Lines; - for stdin
        file: PathBuf,
    },
    /// Print a session's whole history in OpenAI chat form
    #[command(after_help = "Example:\n  annal session export chat > transcript.json")]
    Export {
        /// The session's id
        session: String,
    },
}

pub async fn run(command: Command, app: &App) -> Result<()> {
    let count =
        |session: &Session| vec![format!("entries in {}: {}", line(&session.id), session.entries)];
    match command {
        Command::Append { session, text, role, call_id, message, if_revision } => {
            let text = fields::text(text.or(message).unwrap_or_default())?;
            let mut entries = AppendEntries::new(session);
            entries.if_revision = if_revision;
            let entries = match (role, call_id) {
                (None, _) => entries.message(text.parse()?),
                (Some(Role::Tool), Some(call_id)) => entries.tool_result(&call_id, &text),
                (Some(_), Some(_)) => {
                    return Err(annal::Error::invalid("--call-id goes with --role tool"));
                }
                (Some(role), None) => entries.text(role, &text),
            };
            app.out.reply(&app.engine.append_entries(entries).await?, count)
        }
        Command::Import { session, file } => {
            app.out.reply(&app.engine.import_session(&session, fields::input(file)).await?, count)
        }
        Command::Export { session } => {
            app.out.print_json(&app.engine.export_session(&session).await?)
        }
    }
}
