//! `--agent-id` wherever there is `--agent`, and likewise for the other ids that have two names.

use std::collections::BTreeMap;

use annal::operations::other_spelling;
use annal::{Error, Result};
use clap::{Arg, Command};

use crate::hyphen;

fn other_flag(flag: &str) -> Option<String> {
    Some(other_spelling(&flag.replace('-', "_"))?.replace('_', "-"))
}

/// Gives the flags of a command, and of those below it, their other spellings.
pub fn command(command: Command) -> Command {
    command.mut_args(flag).mut_subcommands(self::command)
}

/// Gives a flag the other spelling of each of its names, as an alias that help does not show.
pub fn flag(flag: Arg) -> Arg {
    let names = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
    let others: Vec<_> = names.filter_map(other_flag).collect();
    // The parser keeps names for good.
    flag.aliases(others.into_iter().map(|other| &*other.leak()))
}

/// The parser refuses a flag that is given twice, except a global one that stands both before and
/// after a command's name. There the later spelling would win unnoticed.
pub fn check_agreement() -> Result<()> {
    let arguments: Vec<_> = hyphen::before_escape().collect();
    let mut given = BTreeMap::new();
    for (index, argument) in arguments.iter().enumerate() {
        let Some(flag) = argument.strip_prefix("--") else { continue };
        let next = arguments.get(index + 1).map_or("", String::as_str);
        let (flag, value) = flag.split_once('=').unwrap_or((flag, next));
        if let Some(other) = other_flag(flag)
            && given.get(other.as_str()).is_some_and(|earlier| *earlier != value)
        {
            return Err(Error::invalid(format!("--{other} and --{flag} disagree"))
                .with_hint("keep one of them"));
        }
        given.insert(flag, value);
    }
    Ok(())
}
