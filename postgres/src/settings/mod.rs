//! An upstream's settings, which are libpq's.
//!
//! Each of libpq's parameters is honoured, or refused with what to do instead, or has nothing to act
//! on: `client_encoding`, since annal's text is UTF-8; `sslcompression`, which servers decline; and
//! those that only say how to use GSSAPI. Where libpq passes over a setting in silence, as it does
//! a missing file of roots, annal refuses it.

mod environment;
pub(crate) mod options;
mod parameters;
mod password;
mod server;
mod service;
#[cfg(test)]
mod tests;
mod url;

use std::path::PathBuf;
use std::time::Duration;

use annal_events::upstream::Binding;
use tokio_postgres::config::ChannelBinding;

pub(crate) use environment::Environment;
pub(crate) use parameters::Parameters;
use password::Password;
pub(crate) use server::Server;

use crate::authentication::Methods;
use crate::socket::SocketOptions;
use crate::tls::Tls;

const PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Settings {
    pub binding: Binding,
    pub servers: Vec<Server>,
    /// Whether servers and their addresses are tried in a random order.
    pub is_shuffled: bool,
    /// How long a server may take to connect, or over a small request.
    pub patience: Duration,
    pub socket: SocketOptions,
    pub tls: Tls,
    pub user: String,
    pub database: String,
    pub password: Password,
    pub methods: Methods,
    pub channel_binding: ChannelBinding,
    pub application: String,
    pub options: Option<String>,
}

impl Settings {
    pub(crate) fn read(url: &str, environment: &Environment) -> Result<Self, String> {
        let parameters = Parameters::gather(url, environment)?;
        refuse_the_impossible(&parameters)?;
        let servers = Server::all(&parameters)?;
        let user = match parameters.text("user") {
            Some(user) => user.into(),
            None => {
                whoami::username().map_err(|_| "it names no user; give one in it or in PGUSER")?
            }
        };
        let file = parameters.text("passfile").map(PathBuf::from);
        let file = file.or_else(|| environment.password_file());
        let application = parameters.text("application_name");
        let application = application.or(parameters.text("fallback_application_name"));
        let seconds = parameters.number::<i64>("connect_timeout")?.filter(|seconds| *seconds > 0);
        let orders = [("disable", false), ("random", true)];
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        Ok(Self {
            binding: binding(&parameters, &servers)?,
            servers,
            is_shuffled: parameters.choice("load_balance_hosts", &orders)?.unwrap_or(false),
            patience: seconds.map_or(PATIENCE, |it| Duration::from_secs(it.min(3600) as u64)),
            socket: SocketOptions::read(&parameters)?,
            tls: Tls::read(&parameters, environment)?,
            database: parameters.text("dbname").unwrap_or(&user).into(),
            user,
            password: match parameters.bytes("password") {
                Some(password) => Password::Given(password.into()),
                None => file.map_or(Password::None, Password::InFile),
            },
            methods: Methods::read(&parameters)?,
            channel_binding: (parameters.choice("channel_binding", &bindings)?)
                .unwrap_or(ChannelBinding::Prefer),
            application: application.unwrap_or("annal").into(),
            options: parameters.text("options").map(String::from),
        })
    }
}

fn binding(parameters: &Parameters, servers: &[Server]) -> Result<Binding, String> {
    let usual = if parameters.is_in_url("log") { "" } else { "default" };
    let log = parameters.text("log").unwrap_or(usual);
    if log.is_empty() || log.len() > 512 || log.contains(char::is_control) {
        return Err("a log's name has 1 to 512 bytes, and no control character".into());
    }
    let names: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
    let database = parameters.text("dbname").map(|name| format!("/{name}"));
    Ok(Binding { log: log.into(), address: names.join(",") + &database.unwrap_or_default() })
}

fn refuse_the_impossible(parameters: &Parameters) -> Result<(), String> {
    let only = |name, possible: &[&'static str], impossible: &[&'static str], why| {
        let choices = possible.iter().map(|word| (*word, true));
        let choices: Vec<_> = choices.chain(impossible.iter().map(|word| (*word, false))).collect();
        match parameters.choice(name, &choices)? {
            Some(false) => Err(parameters.refusal(name, why)),
            _ => Ok(()),
        }
    };
    only(
        "gssencmode",
        &["disable", "prefer"],
        &["require"],
        "asks for GSSAPI, which annal lacks; use gssencmode=disable with sslmode=verify-full",
    )?;
    only(
        "target_session_attrs",
        &["any", "read-write", "primary", "prefer-standby"],
        &["read-only", "standby"],
        "rules out the server that takes writes, which annal needs; use read-write",
    )?;
    only(
        "min_protocol_version",
        &["3.0"],
        &["3.2", "latest"],
        "is above 3.0, which annal speaks; use 3.0",
    )?;
    only("max_protocol_version", &["3.0", "3.2", "latest"], &[], "")?;
    only(
        "replication",
        &["0", "false", "no", "off"],
        &["1", "true", "yes", "on", "database"],
        "asks for a connection that annal cannot work on; leave it out",
    )?;
    let oauth = "is for OAuth, which annal lacks; use a password or a client certificate";
    let scram = "cannot be used by annal; give the password instead";
    let unsupported = [
        ("oauth_issuer", oauth),
        ("oauth_client_id", oauth),
        ("oauth_client_secret", oauth),
        ("oauth_scope", oauth),
        ("scram_client_key", scram),
        ("scram_server_key", scram),
        ("sslkeylogfile", "asks for TLS secrets, which annal writes to no file; leave it out"),
    ];
    match unsupported.iter().find(|(name, _)| parameters.bytes(name).is_some()) {
        Some((name, why)) => Err(parameters.refusal(name, why)),
        None => Ok(()),
    }
}
