//! Answering a call that does not parse.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use annal::Error;
use clap::Command;
use clap::error::{ContextKind, ErrorKind};

use crate::output::Output;

/// An argument, cut short where a connection string in it could go on to a password.
fn without_secret(argument: OsString) -> OsString {
    let text = argument.to_string_lossy().to_ascii_lowercase();
    let marks = ["postgres://", "postgresql://", "password="].into_iter();
    match marks.filter_map(|mark| Some(text.find(mark)? + mark.len())).min() {
        Some(end) => format!("{}…", &argument.to_string_lossy()[..end]).into(),
        None => argument,
    }
}

pub fn wrong_call(error: clap::Error, root: &Command) -> ExitCode {
    if !error.use_stderr() {
        error.exit();
    }
    // The parser quotes what it refuses, so it is asked again with nothing to give away.
    let harmless = root.clone().try_get_matches_from(crate::arguments().map(without_secret));
    let error = &harmless.err().unwrap_or_else(|| clap::Error::new(error.kind()));
    // Whether JSON is wanted, and of which command, has to be read off the arguments.
    let args: Vec<_> = crate::arguments().skip(1).take_while(|arg| arg != "--").collect();
    let wants_json = args.iter().any(|arg| arg == "--json" || arg == "--format=json")
        || args.windows(2).any(|pair| pair == ["--format", "json"]);
    let (name, command) = meant(root, &args);
    if name == "annal hook" {
        let _ = error.print();
        return crate::hook::wrong_call();
    }
    let advice = nested_commands(error, &name, command).or_else(|| hint_of_value(error));
    if !wants_json && advice.is_none() {
        let _ = error.print();
        let shows_help = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;
        if let Some(example) = command.get_after_help().filter(|_| !shows_help) {
            let _ = writeln!(io::stderr(), "\n{example}");
        }
        return ExitCode::from(2);
    }
    let text = error.render().to_string();
    let (message, rest) = text.split_once("\n\n").unwrap_or((&text, ""));
    let tip = rest.trim_start().strip_prefix("tip: ").and_then(|tip| tip.lines().next());
    let message =
        message.trim_start_matches("error: ").split_whitespace().collect::<Vec<_>>().join(" ");
    let hint = advice.or(tip.map(String::from)).unwrap_or_else(|| format!("see `{name} --help`"));
    Output::new(wants_json).fail(&Error::invalid(message).with_hint(hint))
}

/// The innermost command that the arguments name, and its whole name.
fn meant<'a>(root: &'a Command, args: &[OsString]) -> (String, &'a Command) {
    args.iter().fold((root.get_name().into(), root), |(name, command), arg| {
        match command.find_subcommand(arg) {
            Some(inner) => (format!("{name} {}", inner.get_name()), inner),
            None => (name, command),
        }
    })
}

/// For `annal search`, a pointer to `annal memory search`.
fn nested_commands(error: &clap::Error, name: &str, command: &Command) -> Option<String> {
    let word = error.get(ContextKind::InvalidSubcommand)?.to_string();
    let groups = command.get_subcommands().filter(|group| group.find_subcommand(&word).is_some());
    let found: Vec<_> =
        groups.map(|group| format!("`{name} {} {word}`", group.get_name())).collect();
    let other = match word.as_str() {
        "restore" => "use a backup as --store".into(),
        _ => format!("see `{name} --help`"),
    };
    (!found.is_empty()).then(|| format!("try {}, or {other}", found.join(", ")))
}

/// The library's hint, where it refused a flag's value. The parser shows only the message.
fn hint_of_value(error: &clap::Error) -> Option<String> {
    Some(std::error::Error::source(error)?.downcast_ref::<Error>()?.hint().into())
}
