//! A positional text that may start with a hyphen.

use std::ffi::OsStr;

use clap::builder::{StringValueParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command, Error};

// A command gives `text` its help with `mut_arg`, which reorders arguments that have no index.
#[derive(clap::Args)]
pub struct Words {
    #[arg(index = 1, allow_hyphen_values = true, value_parser = Parser::Text)]
    pub text: String,
    /// Without this, `--kynd fact` before the text would be blamed on `fact`.
    #[arg(index = 2, hide = true, value_parser = Parser::Surplus)]
    surplus: Option<String>,
}

#[derive(Clone)]
enum Parser {
    /// Refuses what has the form of a long flag, unless it follows `--`.
    Text,
    /// Refuses everything.
    Surplus,
}

/// The name in `--name` or `--name=value`.
fn flag_name(word: &str) -> Option<&str> {
    let name = word.strip_prefix("--")?.split('=').next()?;
    (name.starts_with(char::is_alphabetic) && !name.contains(char::is_whitespace)).then_some(name)
}

impl TypedValueParser for Parser {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, Error> {
        let word = StringValueParser::new().parse_ref(command, arg, value)?;
        let is_escaped = std::env::args_os().skip_while(|arg| arg != "--").any(|arg| arg == value);
        let tip = match (self, flag_name(&word).filter(|_| !is_escaped)) {
            (Self::Text, None) => return Ok(word),
            (Self::Text, Some(name)) => {
                let flags = command.get_arguments().filter_map(Arg::get_long);
                match flags.map(|flag| (strsim::osa_distance(name, flag), flag)).min() {
                    Some((..=2, flag)) => format!("a similar argument exists: '--{flag}'"),
                    _ => "to pass it as the text, put -- before it".into(),
                }
            }
            (Self::Surplus, _) => "put a text of several words in quotes".into(),
        };
        let mut error = Error::new(ErrorKind::UnknownArgument).with_cmd(command);
        error.insert(ContextKind::InvalidArg, ContextValue::String(word));
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        error.insert(ContextKind::Usage, ContextValue::StyledStr(command.clone().render_usage()));
        Err(error)
    }
}
