//! `annal setup`: adding the MCP server or the hooks to a coding agent's project configuration.

mod client;
mod command;
mod file;
mod hooks;
mod json;
mod toml;

use annal::{Error, ErrorCode, Result};
use serde_json::json;

use crate::App;
use crate::mcp::Tools;
pub use client::Client;
use client::Format;
use file::ConfigFile;

/// Run `init`, and add the MCP server or the hooks to a coding agent's configuration for this project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annal setup claude-code --hooks\n  annal setup claude-code")]
pub struct Args {
    /// The coding agent
    client: Client,
    /// Add the hooks, which record and recall unprompted, instead of the MCP server
    #[arg(long, conflicts_with_all = ["tools", "read_only"])]
    hooks: bool,
    /// Have the hooks store no prompt, answer or touched file
    #[arg(long, requires = "hooks")]
    no_record: bool,
    /// Only print what would be added, and write nothing
    #[arg(long)]
    print: bool,
    /// Take the server and the hooks out again, or with --hooks only those; annal.toml and the memories stay
    #[arg(long, conflicts_with_all = ["print", "tools", "read_only", "no_record"])]
    remove: bool,
    /// Which tools the server offers [default: core]
    #[arg(long, value_name = "SET")]
    tools: Option<Tools>,
    /// Have the server offer no tool that writes
    #[arg(long)]
    read_only: bool,
}

/// A file's new text, and the words that annal is then started with.
struct Edit {
    change: &'static str,
    text: String,
    words: Vec<String>,
}

/// What `setup` adds.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Server,
    Hooks,
}

impl Part {
    fn file(self, client: Client) -> &'static str {
        if self == Self::Hooks { client.hooks_file() } else { client.file() }
    }

    fn edit(self, text: &str, args: &Args, app: &App) -> Result<Edit> {
        let edit = if self == Self::Hooks { edit_hooks } else { edit_server };
        edit(text, args, app).map_err(|error| error.at(self.file(args.client)))
    }

    fn is_blank(self, client: Client, text: &str) -> bool {
        if self == Self::Hooks {
            client.hooks_format().is_blank(text)
        } else {
            client.format().is_blank(text)
        }
    }

    fn told(self, change: &str, args: &Args) -> String {
        let (file, what) =
            (self.file(args.client), if self == Self::Hooks { "hooks" } else { "server" });
        match change {
            "unchanged" if args.remove => format!("{file} has no annal {what}"),
            "unchanged" => format!("{file} has the annal {what} already"),
            _ => format!("{file}: {change} the annal {what}"),
        }
    }

    /// Edits its file. `before` runs only once the edit is known to work.
    fn apply<T>(
        self,
        args: &Args,
        app: &App,
        before: impl FnOnce() -> Result<T>,
    ) -> Result<(Edit, T)> {
        let root = app.global.workspace()?.root().to_owned();
        let file = ConfigFile::read(root.join(self.file(args.client)))?;
        let (edit, outcome) = (self.edit(&file.text, args, app)?, before()?);
        match edit.text == file.text {
            true => {}
            false if self.is_blank(args.client, &edit.text) && !file.path.is_symlink() => {
                file.delete(&root)?
            }
            false => file.write(&edit.text)?,
        }
        Ok((edit, outcome))
    }
}

pub fn run(args: &Args, app: &App) -> Result<()> {
    let part = if args.hooks { Part::Hooks } else { Part::Server };
    let name = part.file(args.client);
    // A URL may hold a password, and the client's file may be committed.
    if !args.remove {
        app.global.check_upstream_is_configured()?;
    }
    if args.hooks && !args.remove && app.global.no_project {
        return Err(
            Error::invalid("hooks work only in a project").with_hint("leave --no-project out")
        );
    }
    if args.print {
        let text = part.edit("", args, app)?.text;
        return app
            .out
            .reply(&json!({"file": name, "text": text}), |_| vec![text.trim_end().into()]);
    }
    let workspace = app.global.workspace()?;
    let init = || workspace.init(app.global.named_project().as_deref());
    let (edit, project) =
        part.apply(args, app, || (!args.remove && !app.global.no_project).then(init).transpose())?;
    let mut lines =
        Vec::from_iter(project.iter().map(|id| format!("annal.toml names the project {id}")));
    lines.push(part.told(edit.change, args));
    let file = workspace.root().join(name);
    let mut reply =
        json!({"file": file.to_string_lossy(), "change": edit.change, "project": project});
    if args.remove && !args.hooks {
        match Part::Hooks.apply(args, app, || Ok(())) {
            Ok((Edit { change: "unchanged", .. }, ())) => {}
            Ok((Edit { change, .. }, ())) => {
                lines.push(Part::Hooks.told(change, args));
                reply["hooks"] = change.into();
            }
            Err(error) => app.out.warn(&format!("any hooks were left in: {error}")),
        }
    }
    app.out.reply(&reply, |_| lines)?;
    if let Some(warning) = command::warning_of_another_store(&edit.words, &app.global) {
        app.out.warn(&format!("{name}: {warning}"));
    }
    if edit.change == "added" || args.hooks && edit.change == "updated" {
        tell_what_is_next(&edit.words, args, app)?;
    }
    Ok(())
}

fn tell_what_is_next(words: &[String], args: &Args, app: &App) -> Result<()> {
    let (out, has) = (app.out, |flag| words.iter().any(|word| word == flag));
    if command::program()? != "annal" {
        out.note("annal is not on PATH, so the file names this program by its full path");
    }
    if has("--store") {
        out.note("the file names your store by its full path; mind that if you commit it");
    }
    if args.hooks {
        match has("--no-record") || !app.global.workspace()?.is_recorded()? {
            true => out.note("recording is off: only receipts of what is injected will be stored"),
            false => {
                let store = app.global.store()?;
                out.note(format!("from now on, each prompt and final answer here is recorded in {}, with the branch and the names of the files touched; credentials of known forms are redacted, and tools' output is not stored", store.display()));
                out.note("to turn that off, put `record = false` under [hooks] in annal.toml");
            }
        }
        out.note(
            "if you commit the file, the hooks also run for teammates, each on their own store",
        );
        out.note(format!(
            "`annal setup {}` also gives the model tools to search and remember",
            args.client.name()
        ));
    }
    out.note(if args.hooks { args.client.trust() } else { args.client.next_step() });
    #[cfg(feature = "model")]
    crate::model::suggest(app);
    Ok(())
}

/// An entry that is there already is the user's: only the options that were given are set in it.
fn edit_server(text: &str, args: &Args, app: &App) -> Result<Edit> {
    let format = args.client.format();
    let with_options = |mut list: Vec<String>, is_new| {
        if let Some(tools) = args.tools {
            command::set(&mut list, "--tools", if tools == Tools::All { "all" } else { "core" });
        }
        let mut list = command::with_globals(list, &app.global, is_new)?;
        command::switch_on(&mut list, "--read-only", args.read_only);
        command::switch_on(&mut list, "--no-project", app.global.no_project);
        Ok::<_, Error>(list)
    };
    let (change, mut new, words) = match (format.args(text)?, args.remove) {
        (None, true) => ("unchanged", text.into(), Vec::new()),
        (Some(_), true) => ("removed", format.remove(text)?, Vec::new()),
        (None, false) => {
            let mut entry = args.client.entry(command::program()?);
            entry.args = with_options(entry.args, true)?;
            ("added", format.add(text, &entry)?, entry.args)
        }
        (Some(old), false) => match with_options(old.clone(), false)? {
            new if new == old => ("updated", text.into(), new),
            new if old.iter().any(|it| it == "mcp") => {
                ("updated", format.set_args(text, &new)?, new)
            }
            _ => {
                return Err(Error::new(ErrorCode::Conflict, "its annal server is not `annal mcp`")
                    .with_hint("edit it, or take it out first with --remove"));
            }
        },
    };
    let variables = command::upstream_variables(&app.global);
    if !args.remove && args.client.strips_variables() && !variables.is_empty() {
        new = format.pass_on(&new, &variables)?;
    }
    Ok(Edit { change: if new == text { "unchanged" } else { change }, text: new, words })
}

/// A client asks again for trust in a command that has changed, so one that is there stays, but for
/// the options that were given.
fn edit_hooks(text: &str, args: &Args, app: &App) -> Result<Edit> {
    let (client, old) = (args.client, hooks::installed(text, args.client)?.pop().map(|it| it.1));
    if args.remove {
        let (change, text) = match old {
            Some(_) => ("removed", hooks::remove(text, client)?),
            None => ("unchanged", text.into()),
        };
        return Ok(Edit { change, text, words: Vec::new() });
    }
    let usual = vec![command::program()?, "hook".into(), client.name()];
    let mut words =
        command::with_globals(old.clone().unwrap_or(usual), &app.global, old.is_none())?;
    command::switch_on(&mut words, "--no-record", args.no_record);
    let (change, new) = match old {
        None => ("added", hooks::add(text, client, &words)?),
        Some(old) if old == words => ("updated", hooks::add(text, client, &words)?),
        Some(_) => ("updated", hooks::add(&hooks::remove(text, client)?, client, &words)?),
    };
    Ok(Edit { change: if new == text { "unchanged" } else { change }, text: new, words })
}
