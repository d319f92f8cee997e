//! The flags that every command takes, and the engine that they lead to.

use std::env;
use std::path::PathBuf;

use annal::{
    At, Caller, Engine, Error, ErrorCode, MinPosition, Options, Result, Upstream, Workspace,
};

use crate::output::Output;
use crate::progress;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The store's folder [default: $ANNAL_STORE, else the user's data directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// The folder being worked in [default: the nearest git work tree or annal.toml]
    #[arg(long, global = true, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// The project [default: $ANNAL_PROJECT, else annal.toml's, else the git repository's]
    #[arg(long, global = true, value_name = "ID")]
    pub project: Option<String>,
    /// Work in no project
    #[arg(long, global = true, conflicts_with = "project")]
    pub no_project: bool,
    /// The end user of the project that this is for
    #[arg(long, global = true, value_name = "ID")]
    pub user_id: Option<String>,
    /// The name that writes are logged under
    #[arg(long = "as", global = true, value_name = "NAME", default_value = "cli")]
    pub caller: String,
    /// Read the store as it was after this record, or at this time
    #[arg(long, global = true, value_name = "POSITION|TIME", value_parser = moment)]
    pub at: Option<At>,
    /// The log on PostgreSQL that the store is a replica of [default: $ANNAL_UPSTREAM, else
    /// config.toml's]
    // Parsed later, since clap would quote a faulty value with its password.
    #[arg(long, global = true, value_name = "URL")]
    upstream: Option<String>,
    /// Fail unless the store has reached this position, or the upstream's newest
    #[arg(long, global = true, value_name = "POSITION|newest")]
    pub min_position: Option<MinPosition>,
    /// Make a write safe to repeat: a repeat returns the first result
    #[arg(long, global = true, value_name = "KEY")]
    pub idempotency_key: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The output's format; dot and mermaid are for `graph export`
    #[arg(long, global = true, value_parser = ["text", "json", "dot", "mermaid"])]
    format: Option<String>,
    /// Log to stderr; repeat for more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

/// How much of its surroundings a command needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Project,
    /// The whole store. It has to work beside a broken annal.toml or config.toml.
    Store,
    /// The same, even if the upstream that is set is not the store's.
    AnyStore,
    /// The store's own records, without catching up.
    Files,
}

pub fn moment(argument: &str) -> Result<At, String> {
    argument
        .parse()
        .map_err(|error: Error| format!("{error}; give a position, or {}", error.hint()))
}

pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The store's folder, given what `--store` says.
pub fn store(named: Option<PathBuf>) -> Result<PathBuf> {
    let named = named.or_else(|| variable("ANNAL_STORE").map(PathBuf::from));
    if named.as_ref().is_some_and(|it| it.starts_with("postgres:") || it.starts_with("postgresql:"))
    {
        return Err(Error::invalid("a store is a folder on this machine, not a URL")
            .with_hint("give the URL as --upstream"));
    }
    named.or_else(|| Some(dirs::data_local_dir()?.join("annal"))).ok_or_else(|| {
        Error::invalid("there is no data directory to keep the store in")
            .with_hint("pass --store, or set ANNAL_STORE")
    })
}

impl Global {
    pub fn wants_json(&self) -> bool {
        self.json || self.format.as_deref() == Some("json")
    }

    pub fn drawing(&self) -> Option<&str> {
        self.format.as_deref().filter(|format| !["text", "json"].contains(format))
    }

    pub fn workspace(&self) -> Result<Workspace> {
        self.workspace
            .as_ref()
            .map_or_else(|| Workspace::around(env::current_dir()?), Workspace::at)
    }

    /// A path as the library takes it. One that starts with `.` or `..` is from the current folder,
    /// and so is one that exists only there. Any other is from the workspace's root.
    pub fn path(&self, given: PathBuf) -> Result<PathBuf> {
        let (workspace, current) = (self.workspace()?, env::current_dir()?.canonicalize()?);
        let Ok(folder) = current.strip_prefix(workspace.root()) else { return Ok(given) };
        let file =
            given.to_str().and_then(|it| it.split_once(':')).map_or(&*given, |it| it.0.as_ref());
        let is_from_here = given.starts_with(".")
            || given.starts_with("..")
            || current.join(file).exists() && !workspace.root().join(file).exists();
        Ok(if is_from_here { folder.join(given) } else { given })
    }

    pub fn paths(&self, given: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        given.into_iter().map(|path| self.path(path)).collect()
    }

    /// The same for a memory's paths.
    pub fn path_texts(&self, given: Vec<String>) -> Result<Vec<String>> {
        given.into_iter().map(|path| Ok(self.path(path.into())?.to_string_lossy().into())).collect()
    }

    /// The project that the flags or the environment name.
    pub fn named_project(&self) -> Option<String> {
        self.project.clone().or_else(|| Some(variable("ANNAL_PROJECT")?.to_string_lossy().into()))
    }

    /// For a command that covers the whole store unless a project is named.
    pub fn narrowed(&self, engine: &Engine) -> Engine {
        let project = self.named_project().filter(|_| !self.no_project);
        project.map_or_else(|| engine.clone(), |project| engine.in_project(project))
    }

    pub fn store(&self) -> Result<PathBuf> {
        store(self.store.clone())
    }

    fn named_upstream(&self) -> Result<Option<Upstream>> {
        let url = self
            .upstream
            .clone()
            .or_else(|| Some(variable("ANNAL_UPSTREAM")?.to_string_lossy().into()));
        url.as_deref().map(Upstream::new).transpose()
    }

    pub fn upstream(&self) -> Result<Option<Upstream>> {
        match self.named_upstream()? {
            None => Upstream::from_config(self.store()?),
            named => Ok(named),
        }
    }

    /// For a process that will get neither this one's flags nor its environment.
    pub fn check_upstream_is_configured(&self) -> Result<()> {
        let Some(named) = self.named_upstream()? else { return Ok(()) };
        let store = self.store()?;
        if Upstream::from_config(&store)?.is_some_and(|it| it.to_string() == named.to_string()) {
            return Ok(());
        }
        let config = store.join("config.toml");
        Err(Error::invalid(format!("the server would not find {named}"))
            .with_hint(format!("set `upstream` in {} first", config.display())))
    }

    async fn engine(&self, needs: Needs, options: Options) -> Result<Engine> {
        let store = self.store()?;
        let upstream = match (needs, self.named_upstream()?) {
            (Needs::Files, _) => None,
            (Needs::Store | Needs::AnyStore, None) => Upstream::from_config(&store).ok().flatten(),
            (_, named) => named,
        };
        let options = upstream.into_iter().fold(options, Options::upstream);
        let options = if needs == Needs::Project { options.read_config(&store)? } else { options };
        match Engine::open_with(&store, options).await {
            Err(error) if needs == Needs::AnyStore && error.code() == ErrorCode::WrongUpstream => {
                Engine::open(store).await
            }
            opened => opened,
        }
    }

    pub async fn open(&self, needs: Needs, out: Output) -> Result<Engine> {
        self.open_with(needs, Options::default().progress(progress::records(out))).await
    }

    pub async fn open_with(&self, needs: Needs, options: Options) -> Result<Engine> {
        let needs_project = needs == Needs::Project;
        if self.no_project && self.project.is_some() {
            return Err(Error::invalid("--no-project cannot be used with --project")
                .with_hint("keep one of them"));
        }
        let project = match self.named_project() {
            _ if self.no_project || !needs_project && self.user_id.is_none() => None,
            None => self.workspace()?.project()?,
            named => named,
        };
        let mut engine = self.engine(needs, options).await?.as_caller(Caller::new(&self.caller));
        if needs_project {
            engine = engine.in_workspace(self.workspace()?);
        }
        if let Some(project) = project {
            engine = engine.in_project(project);
        }
        if let Some(user) = &self.user_id {
            engine = engine.for_user(user);
            engine.check_project()?;
        }
        if let Some(key) = &self.idempotency_key {
            engine = engine.with_idempotency_key(key);
        }
        Ok(engine)
    }
}
