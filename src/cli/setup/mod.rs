//! `annal setup`: adding the MCP server to a coding agent's project configuration.

mod client;
mod file;
mod json;
mod toml;

use std::env;
use std::path::{Path, PathBuf};

use annal::{Error, ErrorCode, Result};
use serde_json::json;

use crate::App;
use crate::mcp::Tools;
use client::{Client, Entry};
use file::ConfigFile;

/// Run `init`, and add the MCP server to a coding agent's configuration for this project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal setup claude-code")]
pub struct Args {
    /// The coding agent
    client: Client,
    /// Only print the server's entry, and write nothing
    #[arg(long)]
    print: bool,
    /// Take the server's entry out again; annal.toml and the memories stay
    #[arg(long, conflicts_with_all = ["print", "tools", "read_only"])]
    remove: bool,
    /// Which tools the server offers [default: core]
    #[arg(long, value_name = "SET")]
    tools: Option<Tools>,
    /// Have the server offer no tool that writes
    #[arg(long)]
    read_only: bool,
}

pub fn run(args: &Args, app: &App) -> Result<()> {
    let (client, name) = (args.client, args.client.file());
    // A URL may hold a password, and the client's file may be committed.
    if !args.remove {
        app.global.check_upstream_is_configured()?;
    }
    if args.print {
        let text = client.format().add("", &entry(args, app)?)?;
        return app
            .out
            .reply(&json!({"file": name, "text": text}), |_| vec![text.trim_end().into()]);
    }
    let workspace = app.global.workspace()?;
    let file = ConfigFile::read(workspace.root().join(name))?;
    // Edited first, so that a refusal leaves the workspace as it was.
    let (change, text) = edit(&file.text, args, app).map_err(|error| error.at(name))?;
    let project = match args.remove || app.global.no_project {
        true => None,
        false => Some(workspace.init(app.global.named_project().as_deref())?),
    };
    if text != file.text {
        file.write(&text)?;
    }
    let reply = json!({"file": file.path.to_string_lossy(), "change": change, "project": project});
    app.out.reply(&reply, |_| {
        let project = project.iter().map(|id| format!("annal.toml names the project {id}"));
        let done = match change {
            "unchanged" if args.remove => format!("{name} has no annal server"),
            "unchanged" => format!("{name} has the annal server already"),
            _ => format!("{name}: {change} the annal server"),
        };
        project.chain([done]).collect()
    })?;
    if change == "added" {
        let Entry { command, args, .. } = entry(args, app)?;
        if command != "annal" {
            app.out.note("annal is not on PATH, so the file names this program by its full path");
        }
        if args.iter().any(|argument| argument == "--store") {
            app.out.note("the file names your store by its full path; mind that if you commit it");
        }
        app.out.note(client.next_step());
        #[cfg(feature = "model")]
        crate::model::suggest(app);
    }
    Ok(())
}

/// An entry that is there already is the user's: only the options that were given are set in it.
fn edit(text: &str, args: &Args, app: &App) -> Result<(&'static str, String)> {
    let format = args.client.format();
    Ok(match (format.args(text)?, args.remove) {
        (None, true) => ("unchanged", text.into()),
        (Some(_), true) => ("removed", format.remove(text)?),
        (None, false) => ("added", format.add(text, &entry(args, app)?)?),
        (Some(old), false) => match with_options(old.clone(), args, app, None)? {
            new if new == old => ("unchanged", text.into()),
            new if old.iter().any(|it| it == "mcp") => ("updated", format.set_args(text, &new)?),
            _ => {
                return Err(Error::new(ErrorCode::Conflict, "its annal server is not `annal mcp`")
                    .with_hint("edit it, or take it out first with --remove"));
            }
        },
    })
}

fn entry(args: &Args, app: &App) -> Result<Entry> {
    let name = format!("annal{}", env::consts::EXE_SUFFIX);
    let folders = env::var_os("PATH").unwrap_or_default();
    let is_on_path = env::split_paths(&folders).any(|dir| dir.join(&name).is_file());
    let command = if is_on_path { "annal".into() } else { spelt(&crate::program()?)? };
    // Not every client hands its environment on, and the server would then use another store.
    let store = env::var_os("ANNAL_STORE").filter(|it| !it.is_empty()).map(PathBuf::from);
    let mut entry = args.client.entry(command);
    entry.args = with_options(entry.args, args, app, store)?;
    Ok(entry)
}

fn with_options(
    mut list: Vec<String>,
    args: &Args,
    app: &App,
    usual_store: Option<PathBuf>,
) -> Result<Vec<String>> {
    if let Some(tools) = args.tools {
        set(&mut list, "--tools", if tools == Tools::All { "all" } else { "core" });
    }
    if let Some(user) = &app.global.user_id {
        set(&mut list, "--user-id", user);
    }
    if let Some(store) = app.global.store.clone().or(usual_store) {
        set(&mut list, "--store", &spelt(&std::path::absolute(store)?)?);
    }
    for (flag, wanted) in [("--read-only", args.read_only), ("--no-project", app.global.no_project)]
    {
        if wanted && !list.iter().any(|it| it == flag) {
            list.push(flag.into());
        }
    }
    Ok(list)
}

fn set(list: &mut Vec<String>, flag: &str, value: &str) {
    let joined = format!("{flag}=");
    match list.iter().position(|it| it == flag || it.starts_with(&joined)) {
        Some(at) if list[at] != flag => list[at] = joined + value,
        Some(at) => drop(list.splice(at + 1..list.len().min(at + 2), [value.into()])),
        None => list.extend([flag.into(), value.into()]),
    }
}

fn spelt(path: &Path) -> Result<String> {
    let not_text = || Error::invalid(format!("the path {} is not UTF-8", path.display()));
    path.to_str().map(String::from).ok_or_else(not_text)
}
