//! Reading an upstream's URL. No message quotes a part of it that could be a password.

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use annal_events::upstream::Binding;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use crate::tls::Check;

const PATIENCE: Duration = Duration::from_secs(3);

/// A wait for the lock ends well within the client's patience, which tells it from a dead server.
/// A node that stalls with the lock is cut off before the others give up on it.
const SERVER_SETTINGS: &str = "-c lock_timeout=500ms -c idle_in_transaction_session_timeout=20s";

pub(crate) struct Settings {
    pub binding: Binding,
    pub servers: Vec<Server>,
    pub check: Check,
    pub roots: Option<PathBuf>,
}

pub(crate) struct Server {
    pub config: Config,
    /// Its host and port.
    pub name: String,
    /// How long it may take over a small request.
    pub patience: Duration,
}

/// A URL's parameters: those that are read here, and those that are left to the driver.
#[derive(Default)]
struct Parameters<'a> {
    log: Option<String>,
    mode: Option<String>,
    roots: Option<String>,
    others: Vec<&'a str>,
}

impl<'a> Parameters<'a> {
    fn of(query: &'a str) -> Result<Self, String> {
        let mut parameters = Self::default();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (own, value) = match pair.split_once('=') {
                Some(("log", value)) => (&mut parameters.log, value),
                Some(("sslmode", value)) => (&mut parameters.mode, value),
                Some(("sslrootcert", value)) => (&mut parameters.roots, value),
                _ => {
                    parameters.others.push(pair);
                    continue;
                }
            };
            let value = percent_decode_str(value).decode_utf8();
            if own.replace(value.map_err(|_| "a parameter is not UTF-8")?.into()).is_some() {
                return Err("log, sslmode or sslrootcert is given twice".into());
            }
        }
        Ok(parameters)
    }

    /// The modes are libpq's.
    fn tls(&self) -> Result<(SslMode, Check), String> {
        let unless_rooted = if self.roots.is_some() { Check::Issuer } else { Check::Nothing };
        let usual = if self.roots.is_some() { "verify-full" } else { "prefer" };
        Ok(match self.mode.as_deref().unwrap_or(usual) {
            "disable" => (SslMode::Disable, Check::Nothing),
            "prefer" => (SslMode::Prefer, unless_rooted),
            "require" => (SslMode::Require, unless_rooted),
            "verify-ca" => (SslMode::Require, Check::Issuer),
            "verify-full" => (SslMode::Require, Check::IssuerAndName),
            _ => {
                return Err("sslmode is disable, prefer, require, verify-ca or verify-full".into());
            }
        })
    }
}

impl Settings {
    pub(crate) fn parse(url: &str, password: Option<&str>) -> Result<Self, String> {
        let url = url.trim();
        let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
        let rest = rest.ok_or("it does not start with postgres://")?;
        let (credentials, rest) = rest.split_at(rest.find('@').map_or(0, |at| at + 1));
        // Or a part of the password would pass for a host, and be shown as one.
        if rest.contains('@') || credentials.contains(['/', '?']) {
            return Err("write @, / and ? in a name or a password as %40, %2F and %3F".into());
        }
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        let parameters = Parameters::of(query)?;
        let (mode, check) = parameters.tls()?;
        let others = parameters.others.join("&");

        let server = |host: &str| {
            let url = format!("postgres://{credentials}{host}/{database}?{others}");
            let config = url.parse().map_err(|error: tokio_postgres::Error| match error.source() {
                Some(cause) if !query.contains("password=") => cause.to_string(),
                _ => "a port or a parameter is not valid".into(),
            });
            Server::new(config?, mode, password)
        };
        let servers: Vec<_> = hosts.split(',').map(server).collect::<Result<_, _>>()?;

        let log = parameters.log.unwrap_or("default".into());
        if log.is_empty() || log.len() > 512 || log.contains(char::is_control) {
            return Err("a log's name has 1 to 512 bytes, and no control character".into());
        }
        let names: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
        let database = servers[0].config.get_dbname().map(|name| format!("/{name}"));
        let address = names.join(",") + &database.unwrap_or_default();
        let roots = parameters.roots.filter(|roots| roots != "system").map(PathBuf::from);
        Ok(Self { binding: Binding { log, address }, servers, check, roots })
    }
}

impl Server {
    fn new(mut config: Config, mode: SslMode, password: Option<&str>) -> Result<Self, String> {
        let host = match config.get_hosts() {
            [Host::Tcp(host)] if host.is_empty() => return Err("it names no host".into()),
            [Host::Tcp(host)] if host.contains(':') => format!("[{host}]"),
            [Host::Tcp(host)] => host.clone(),
            #[cfg(unix)]
            [Host::Unix(folder)] => folder.display().to_string(),
            [] => return Err("it names no host".into()),
            _ => return Err("list several hosts before the database, with commas".into()),
        };
        let name = format!("{host}:{}", config.get_ports().first().unwrap_or(&5432));
        // The URL's own options come last, and so win.
        let options = format!("{SERVER_SETTINGS} {}", config.get_options().unwrap_or_default());
        config.options(options).ssl_mode(mode).target_session_attrs(TargetSessionAttrs::ReadWrite);
        if config.get_application_name().is_none() {
            config.application_name("annal");
        }
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        let patience = config.get_connect_timeout().copied().unwrap_or(PATIENCE);
        Ok(Self { config, name, patience: patience.min(Duration::from_secs(3600)) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_servers_in_order_and_a_description_without_credentials() {
        let url = "postgresql://me:s%40cret@one,[::1]:6000/shop?log=a%20b&connect_timeout=7";
        let Settings { binding, servers, .. } = Settings::parse(url, Some("other")).unwrap();
        assert_eq!(binding.to_string(), "log a b at one:5432,[::1]:6000/shop");
        for Server { config, patience, .. } in servers {
            assert_eq!(config.get_password(), Some(&b"s@cret"[..]));
            assert_eq!((config.get_user(), patience.as_secs()), (Some("me"), 7));
        }
        let socket = Settings::parse("postgres:///shop?host=/run/db", Some("other")).unwrap();
        assert_eq!(socket.binding.to_string(), "log default at /run/db:5432/shop");
        assert_eq!(socket.servers[0].config.get_password(), Some(&b"other"[..]));
    }

    #[test]
    fn a_root_certificate_is_never_ignored_by_an_encrypted_connection() {
        for (query, mode, check) in [
            ("", SslMode::Prefer, Check::Nothing),
            ("sslmode=require", SslMode::Require, Check::Nothing),
            ("sslmode=require&sslrootcert=ca.pem", SslMode::Require, Check::Issuer),
            ("sslmode=verify-ca", SslMode::Require, Check::Issuer),
            ("sslrootcert=ca.pem", SslMode::Require, Check::IssuerAndName),
        ] {
            assert_eq!(Parameters::of(query).unwrap().tls().unwrap(), (mode, check), "{query}");
        }
    }

    #[test]
    fn a_malformed_url_is_refused_for_its_cause_without_its_password() {
        for (url, cause) in [
            ("host=db password=hunter2", "postgres://"),
            ("postgres://me:x@hunter2@db/shop", "%40"),
            ("postgres://me:hunter2/x@db/shop", "%2F"),
            ("postgres://db/shop?password=x@hunter2", "%40"),
            ("postgres://db/shop?password=x&hunter2=y", "parameter"),
            ("postgres://me:hunter2/shop", "port"),
            ("postgres://me:hunter2@/shop", "no host"),
            ("postgres://me:hunter2@db,/shop", "no host"),
            ("postgres://me:hunter2@db/shop?lgo=a", "lgo"),
            ("postgres://me:hunter2@db/shop?log=", "log's name"),
            ("postgres://me:hunter2@db/shop?log=a&log=b", "twice"),
            ("postgres://me:hunter2@db/shop?sslmode=yes", "verify-full"),
        ] {
            let message = Settings::parse(url, None).err().expect(url);
            assert!(message.contains(cause) && !message.contains("hunter2"), "{url}: {message}");
        }
    }
}
