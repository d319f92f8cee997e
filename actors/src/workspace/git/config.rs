//! Git's settings, as `git-config` describes them: the system's, the user's, the repository's, the
//! worktree's and the environment's, with the files that they include.

use std::env;
use std::iter::Peekable;
use std::path::{Path, PathBuf};
use std::str::Chars;

use gix_config_value::Boolean;
use gix_config_value::path::interpolate::Context;
use gix_ignore::glob::wildmatch::Mode;

use super::repository::{pointer, read};

/// Git's own limit on includes within includes.
const MAX_DEPTH: usize = 10;
/// Files that include each other several times would otherwise take for ever.
const MAX_FILES: usize = 200;

/// Keys and values, of which later ones overrule earlier ones. A key is `section.name` or
/// `section.subsection.name`, in lower case but for the subsection.
#[derive(Default)]
pub(super) struct Config(Vec<(String, String)>);

/// A file in the user's folder for git.
pub(super) fn user_file(name: &str) -> Option<PathBuf> {
    let named = env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    let folder = named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".config")))?;
    Some(folder.join("git").join(name))
}

/// A path with a `~` at its start filled in.
pub(super) fn expand(path: &str) -> Option<PathBuf> {
    let home = env::home_dir();
    let context = Context { home_dir: home.as_deref(), ..Context::default() };
    gix_config_value::Path::from(path).interpolate(context).ok()
}

fn is_true(value: &str) -> bool {
    Boolean::try_from(value).is_ok_and(Boolean::is_true)
}

fn global_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    if !env::var("GIT_CONFIG_NOSYSTEM").is_ok_and(|value| is_true(&value)) {
        files.push(env::var_os("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig".into()).into());
    }
    match env::var_os("GIT_CONFIG_GLOBAL") {
        Some(file) => files.push(file.into()),
        None => {
            files.extend(user_file("config"));
            files.extend(env::home_dir().map(|home| home.join(".gitconfig")));
        }
    }
    files
}

fn from_environment() -> impl Iterator<Item = (String, String)> {
    let variable = |name: String| env::var(format!("GIT_CONFIG_{name}")).ok();
    let count = variable("COUNT".into()).and_then(|count| count.parse().ok()).unwrap_or(0_usize);
    (0..count).map_while(move |n| {
        Some((variable(format!("KEY_{n}"))?.to_lowercase(), variable(format!("VALUE_{n}"))?))
    })
}

impl Config {
    /// `shared` is the git folder that a worktree has in common with the others.
    pub(super) fn read(git_dir: &Path, shared: &Path, warnings: &mut Vec<String>) -> Self {
        let read_with = |remotes: &[String], warnings: &mut Vec<String>| {
            let mut reader =
                Reader { git_dir, remotes, config: Self::default(), files: 0, warnings };
            for file in global_files().into_iter().chain([shared.join("config")]) {
                reader.include(&file, 0);
            }
            if reader.config.is_on("extensions.worktreeconfig") {
                reader.include(&git_dir.join("config.worktree"), 0);
            }
            reader.config.0.extend(from_environment());
            reader.config
        };
        let config = read_with(&[], warnings);
        if !config.0.iter().any(|(key, _)| key.starts_with("includeif.hasconfig:")) {
            return config;
        }
        // Such a condition asks about remotes that only a later file names.
        let is_remote = |key: &str| key.starts_with("remote.") && key.ends_with(".url");
        let remotes: Vec<_> =
            config.0.into_iter().filter(|(key, _)| is_remote(key)).map(|(_, url)| url).collect();
        read_with(&remotes, warnings)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub(super) fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(is_true)
    }
}

struct Reader<'a> {
    git_dir: &'a Path,
    remotes: &'a [String],
    config: Config,
    files: usize,
    warnings: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn include(&mut self, file: &Path, depth: usize) {
        self.files += 1;
        if depth > MAX_DEPTH || self.files > MAX_FILES {
            self.warnings
                .push(format!("{file:?} is not read: git's includes go round in a circle"));
            return;
        }
        let bytes = read(file, self.warnings);
        for (key, value) in parse(&encoding_rs::UTF_8.decode(&bytes).0) {
            let condition = key.strip_prefix("includeif.").and_then(|it| it.strip_suffix(".path"));
            if (key == "include.path" || condition.is_some_and(|it| self.holds(it, file)))
                && let Some((folder, path)) = file.parent().zip(expand(&value))
            {
                self.include(&folder.join(path), depth + 1);
            }
            self.config.0.push((key, value));
        }
    }

    /// Whether the condition of an `includeIf` in `file` is met.
    fn holds(&self, condition: &str, file: &Path) -> bool {
        let matches = |pattern: &str, text: &str, mode| {
            let pattern = format!("{pattern}{}", if pattern.ends_with('/') { "**" } else { "" });
            let mode = mode | Mode::NO_MATCH_SLASH_LITERAL;
            gix_ignore::glob::wildmatch(pattern.as_str().into(), text.into(), mode)
        };
        let slashed = |path: &Path| {
            dunce::simplified(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        };
        let is_git_dir = |pattern: &str, mode| {
            let real_file = file.canonicalize().unwrap_or_default();
            let pattern = match pattern.strip_prefix("./") {
                Some(rest) => real_file.parent().map(|folder| folder.join(rest)),
                None => expand(pattern).map(|path| Path::new("**").join(path)),
            };
            let spellings = self.git_dir.canonicalize().into_iter().chain([self.git_dir.into()]);
            pattern.is_some_and(|pattern| {
                { spellings }.any(|dir| matches(&slashed(&pattern), &slashed(&dir), mode))
            })
        };
        match condition.split_once(':') {
            Some(("gitdir", pattern)) => is_git_dir(pattern, Mode::empty()),
            Some(("gitdir/i", pattern)) => is_git_dir(pattern, Mode::IGNORE_CASE),
            Some(("onbranch", pattern)) => pointer(&self.git_dir.join("HEAD"), "ref: refs/heads/")
                .is_some_and(|branch| matches(pattern, &branch, Mode::empty())),
            Some(("hasconfig", rest)) => {
                rest.strip_prefix("remote.*.url:").is_some_and(|pattern| {
                    self.remotes.iter().any(|url| matches(pattern, url, Mode::empty()))
                })
            }
            _ => false,
        }
    }
}

type Input<'a> = Peekable<Chars<'a>>;

/// What git would refuse is passed over, so that the rest still keeps files out.
fn parse(text: &str) -> Vec<(String, String)> {
    let text = text.replace("\r\n", "\n");
    let mut input = text.chars().peekable();
    let mut section = String::new();
    let mut settings = Vec::new();
    while let Some(first) = input.next() {
        if first == '[' {
            section = header(&mut input);
        } else if first.is_ascii_alphabetic() {
            let name = format!("{}{}", first.to_ascii_lowercase(), word(&mut input));
            while input.next_if(|next| matches!(next, ' ' | '\t')).is_some() {}
            let value = input.next_if_eq(&'=').map_or("true".into(), |_| value(&mut input));
            settings.push((format!("{section}.{name}"), value));
        } else if !first.is_whitespace() {
            input.find(|&next| next == '\n');
        }
    }
    settings
}

fn word(input: &mut Input<'_>) -> String {
    let is_letter = |next: &char| next.is_ascii_alphanumeric() || matches!(next, '-' | '.');
    std::iter::from_fn(|| input.next_if(is_letter)).map(|it| it.to_ascii_lowercase()).collect()
}

fn header(input: &mut Input<'_>) -> String {
    let mut section = word(input);
    if input.find(|next| matches!(next, '"' | ']' | '\n')) == Some('"') {
        section.push('.');
        while let Some(next) = input.next().filter(|next| !matches!(next, '"' | '\n')) {
            section.extend(if next == '\\' { input.next() } else { Some(next) });
        }
        input.next_if_eq(&']');
    }
    section
}

fn value(input: &mut Input<'_>) -> String {
    let mut value = String::new();
    let mut is_quoted = false;
    // Spaces at the end count only within quotes.
    let mut length = 0;
    while let Some(next) = input.next().filter(|&next| next != '\n') {
        match next {
            '#' | ';' if !is_quoted => {
                input.find(|&next| next == '\n');
                break;
            }
            ' ' | '\t' if !is_quoted => {
                value.extend((!value.is_empty()).then_some(next));
                continue;
            }
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(match input.next() {
                Some('\n') => None,
                Some('n') => Some('\n'),
                Some('t') => Some('\t'),
                Some('b') => Some('\u{8}'),
                other => other,
            }),
            _ => value.push(next),
        }
        length = value.len();
    }
    value.truncate(length);
    value
}
