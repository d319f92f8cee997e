//! `annal code`.

use std::path::PathBuf;

use annal::{Excerpt, Result, SearchCode};

use crate::output::line;
use crate::{App, fields, hyphen, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the lines that best answer a question, as a context ranks them; nothing is logged
    #[command(
        after_help = "Example:\n  annal code search \"where are refunds approved\" --no-tests"
    )]
    Search {
        /// A question, a name, a path, an error message or a stack trace, or - for stdin
        #[arg(required_unless_present = "literal", allow_hyphen_values = hyphen::is_text_given(), value_parser = hyphen::not_a_flag)]
        query: Option<String>,
        /// Only in this file or folder; repeat it for more
        #[arg(long = "path", value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Only lines around exactly this text
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        literal: Option<String>,
        /// Leave tests out
        #[arg(long)]
        no_tests: bool,
        /// The most results, up to 200 [default: 10]
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Index every file first, however long that takes, and even in a home folder
        #[arg(long)]
        scan: bool,
    },
}

fn lines(excerpt: &Excerpt) -> impl Iterator<Item = String> {
    let [first, last] = excerpt.lines;
    let within: String = excerpt.enclosing.last().map_or(String::new(), |it| format!("  in {it}"));
    let numbered =
        (first..).zip(excerpt.text.split('\n')).map(|(at, text)| format!("{at:>6}  {text}"));
    [line(&format!("{}:{first}-{last}{within}", excerpt.path))]
        .into_iter()
        .chain(numbered)
        .chain([String::new()])
}

pub async fn run(
    Command::Search { query, paths, literal, no_tests, limit, scan }: Command,
    app: &App,
) -> Result<()> {
    let mut request = SearchCode::new(query.map(fields::text).transpose()?.unwrap_or_default())
        .paths(app.global.paths(paths)?)
        .no_tests(no_tests)
        .scan(scan)
        .progress(progress::files(app.out));
    request.literal = literal;
    request.limit = limit;
    let found = progress::waiting("searching", app.engine.search_code(request)).await?;
    app.out.reply(&found, |found| found.results.iter().flat_map(lines).collect())?;
    found.warnings.iter().for_each(|warning| app.out.note(warning));
    Ok(())
}
