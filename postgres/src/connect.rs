//! From an address to a session that is authenticated.

use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, Connection};

use crate::authentication::{Guarded, Negotiated};
use crate::settings::{Server, Settings};
use crate::socket::Address;
use crate::tls::Mode;
use crate::wire::Failure;

pub(crate) struct Started<'a> {
    pub client: Client,
    pub connection: Connection<Guarded, Guarded>,
    /// The `options` that a pooler would not take, and that have yet to be set.
    pub withheld: Option<&'a str>,
}

struct Attempt<'a> {
    settings: &'a Settings,
    server: &'a Server,
    address: &'a Address,
    /// Whether to ask for TLS, and afterwards whether the server agreed.
    is_encrypted: bool,
    sends_options: bool,
}

/// Under `allow` and `prefer`, a server whose rules turn one kind of connection away is offered the
/// other. Unlike libpq, it never answers a failed handshake with plain text: that would make the
/// check of a certificate pointless.
pub(crate) async fn start<'a>(
    settings: &'a Settings,
    server: &'a Server,
    address: &'a Address,
) -> Result<Started<'a>, Failure> {
    let mode = if server.is_local() { Mode::Disable } else { settings.tls.mode };
    let is_encrypted = mode >= Mode::Prefer;
    let mut attempt = Attempt { settings, server, address, is_encrypted, sends_options: true };
    let first = match attempt.with_or_without_options().await {
        Err(failure) if failure.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
            failure
        }
        outcome => return outcome,
    };
    if !matches!((mode, attempt.is_encrypted), (Mode::Allow, false) | (Mode::Prefer, true)) {
        return Err(first);
    }
    attempt.is_encrypted = !attempt.is_encrypted;
    let second = attempt.with_or_without_options().await;
    second.map_err(|second| format!("{first}, and then {second}").into())
}

impl<'a> Attempt<'a> {
    async fn with_or_without_options(&mut self) -> Result<Started<'a>, Failure> {
        match self.once().await {
            Err(failure) if failure.to_string().starts_with("unsupported startup parameter") => {
                self.sends_options = false;
                self.once().await
            }
            outcome => outcome,
        }
    }

    async fn once(&mut self) -> Result<Started<'a>, Failure> {
        let Self { settings, server, address, .. } = *self;
        let mut stream = settings.socket.open(address).await?;
        self.is_encrypted = self.is_encrypted && settings.tls.request(&mut stream).await?;
        let (stream, end_point) = match self.is_encrypted {
            true => settings.tls.handshake(stream, &server.host).await?,
            false => settings.tls.check_plain().map(|()| (stream, None))?,
        };

        let mut config = Config::new();
        config.user(&settings.user).dbname(&settings.database);
        config.application_name(&settings.application).channel_binding(settings.channel_binding);
        // This makes the driver go straight to `Negotiated`, whether or not there is TLS.
        config.ssl_mode(SslMode::Require).ssl_negotiation(SslNegotiation::Direct);
        let options = settings.options.as_deref();
        if let Some(options) = options.filter(|_| self.sends_options) {
            config.options(options);
        }
        let password = settings.password.find(server, &settings.database, &settings.user);
        if let Ok(password) = &password {
            config.password(password);
        }
        let stream = Guarded::new(stream, end_point, settings.methods.clone(), password.err());
        let (client, connection) = config.connect_raw(stream, Negotiated).await?;
        Ok(Started { client, connection, withheld: options.filter(|_| !self.sends_options) })
    }
}
