//! `annal serve`.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use annal::{Error, Maintain, Result, WorkQueue};
use serde::Serialize;
use tokio::net::TcpListener;

use crate::mcp::Tools;
use crate::server::http::{
    self, ActiveTokens, Grant, Hangups, Server, Settings, TokenFile, Tokens,
};
use crate::{App, progress};

/// Serve the HTTP API, the gateway, MCP and the inspector, and print a link that logs you in
#[derive(clap::Args)]
#[command(after_help = "Example:
  annal serve --token-file ../tokens
  curl -H \"Authorization: Bearer TOKEN\" http://127.0.0.1:7411/v1/memories")]
pub struct Args {
    /// Where to listen; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7411")]
    listen: String,
    /// A line for each token: TOKEN [name=NAME] [project=ID] [user=ID] [read-only] [erase]. It is read again
    /// when it changes, and on SIGHUP. A missing file is created with a new token
    /// [default: a new token for this run]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Make every token read-only
    #[arg(long)]
    read_only: bool,
    /// Also answer to this host name, such as a proxy's; repeat it for more
    #[arg(long = "allow-host", value_name = "NAME", value_parser = http::host_name)]
    hosts: Vec<String>,
    /// Which tools to offer at /mcp
    #[arg(long, value_name = "SET", default_value = "core")]
    tools: Tools,
    /// Also work on the queued jobs of all projects
    #[arg(long, conflicts_with = "read_only")]
    run_queue: bool,
    /// Purge the store this long after an erasure, by whichever process
    #[arg(long, value_name = "SECONDS", conflicts_with = "read_only")]
    purge_after: Option<u32>,
    /// How long a request, a silent client or the shutdown may take
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The most connections at a time
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u16).range(1..))]
    max_connections: u16,
}

/// What is printed once the server listens.
#[derive(Serialize)]
struct Listening {
    url: String,
    link: String,
    token: Option<String>,
}

pub async fn run(args: Args, app: &App) -> Result<()> {
    if app.global.idempotency_key.is_some() {
        return Err(Error::invalid("an idempotency key is for one write, and a server makes many")
            .with_hint("send an Idempotency-Key header with each request instead"));
    }
    let name = if app.global.caller == "cli" { "http" } else { &app.global.caller };
    let grant = Grant::new(name, args.read_only);
    let mut hangups = Hangups::catch()?;
    let (token_file, tokens) = match &args.token_file {
        Some(path) => TokenFile::open(path, grant).map(|(file, tokens)| (Some(file), tokens))?,
        None => (None, Tokens::generated(grant)),
    };
    let listener = TcpListener::bind(&args.listen).await.map_err(|error| {
        let is_malformed = error.kind() == std::io::ErrorKind::InvalidInput;
        if is_malformed { Error::invalid(error) } else { Error::from(error) }
            .at(format!("cannot listen on {}", args.listen))
            .with_hint("pass --listen with a free address, such as 127.0.0.1:0")
    })?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        tracing::warn!("{address} is not loopback: tokens travel in clear unless a proxy adds TLS");
    }

    // A token that is kept in a file stays out of whatever collects the server's output.
    let is_shown = args.token_file.is_none() || std::io::stdout().is_terminal();
    let token = is_shown.then(|| tokens.first().to_owned());
    let url = format!("http://{}", reachable(address));
    let fragment = token.as_ref().map_or(String::new(), |token| {
        format!("#token={}", token.replace('+', "%2B").replace('=', "%3D"))
    });
    let listening = Listening { link: format!("{url}/{fragment}"), url, token };

    let settings = Settings {
        workspace: app.global.workspace()?.served(),
        tokens: ActiveTokens::new(tokens),
        hosts: args.hosts,
        timeout: Duration::from_secs(args.timeout.into()),
        max_connections: args.max_connections,
    };
    let (server, router) = Server::new(app.engine.clone(), args.tools.into(), settings);
    if let Some(path) = &args.token_file {
        server.hide_file(path);
    }
    let follow_tokens = async {
        match token_file {
            Some(file) => file.follow(&server, &mut hangups).await,
            None => loop {
                hangups.next().await;
                tracing::warn!("SIGHUP changes nothing, since there is no --token-file");
            },
        }
    };
    let work = async {
        match args.run_queue {
            true => app.engine.work_queue(WorkQueue::default().follow(true)).await.map(drop),
            false => std::future::pending().await,
        }
    };
    let maintain = async {
        let mut request = Maintain::default();
        request.purge_after = args.purge_after.map(|seconds| Duration::from_secs(seconds.into()));
        match args.read_only {
            true => std::future::pending().await,
            false => app.engine.maintain(request).await.map(drop),
        }
    };
    let served = progress::until_stopped(async {
        app.out.reply(&listening, |it| vec![it.link.clone()])?;
        tokio::select! {
            outcome = http::accept(listener, router, &server) => outcome,
            outcome = work => outcome,
            outcome = maintain => outcome,
            () = follow_tokens => Ok(()),
            () = warn_of_another_project(app) => Ok(()),
        }
    })
    .await;

    // A second signal cuts the wait short.
    if progress::until_stopped(async { Ok(server.stop().await) }).await? != Some(true) {
        tracing::warn!("stopped with {} connections open", server.connections.open());
    }
    served.map(drop)
}

/// Its tokens are for the project that it started in, so it does not follow its workspace to another.
async fn warn_of_another_project(app: &App) {
    let is_the_workspaces = !app.global.no_project && app.global.named_project().is_none();
    while let Some(own) = app.engine.project().filter(|_| is_the_workspaces) {
        tokio::time::sleep(Duration::from_secs(2)).await;
        if let Ok(Some(now)) = app.global.workspace().and_then(|it| it.project())
            && now != own
        {
            tracing::warn!(
                "the workspace is now the project {now}, and this server goes on in {own}; restart it, and see `annal project merge --help`"
            );
            break;
        }
    }
    std::future::pending().await
}

/// An address to connect to, which a wildcard is not.
fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(match address {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    address
}
