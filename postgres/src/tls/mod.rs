//! Encrypting a connection as libpq's `ssl` parameters ask. Their files are read for each
//! connection, so certificates and revocations can be renewed under a running node.

mod certificate;
mod chain;
mod files;
mod identity;
mod key;
mod name;
mod revocation;
mod verify;

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::TlsConnector;

use certificate::Certificate;
use files::File;
use identity::{Identity, IdentityFiles};
use verify::{Trust, Verifier};

use crate::settings::{Environment, Parameters};
use crate::socket::Stream;
use crate::wire::Failure;

/// The message that asks a server for TLS: its length, and its code.
const REQUEST: [u8; 8] = [0, 0, 0, 8, 4, 210, 22, 47];
const PROTOCOL: &[u8] = b"postgresql";

/// `sslmode`, from the weakest up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub(crate) struct Tls {
    pub mode: Mode,
    /// Whether the handshake starts without a request.
    is_direct: bool,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
    /// `None` for the system's.
    roots: Option<File>,
    revocations: File,
    revocation_folder: Option<PathBuf>,
    identity: IdentityFiles,
}

impl Tls {
    pub(crate) fn read(parameters: &Parameters, environment: &Environment) -> Result<Self, String> {
        let trusts_system = parameters.text("sslrootcert") == Some("system");
        let mode = mode(parameters, trusts_system)?;
        let negotiations = [("postgres", false), ("direct", true)];
        let is_direct = parameters.choice("sslnegotiation", &negotiations)?.unwrap_or(false);
        if is_direct && mode < Mode::Require {
            return Err(parameters.refusal("sslnegotiation", "needs sslmode=require or stricter"));
        }
        let file = |name, usual| File::new(parameters.text(name), environment.tls_file(usual));
        Ok(Self {
            mode,
            is_direct,
            sends_name: parameters.text("sslsni").is_none_or(|it| it.starts_with('1')),
            versions: versions(parameters)?,
            roots: (!trusts_system).then(|| file("sslrootcert", "root.crt")),
            revocations: file("sslcrl", "root.crl"),
            revocation_folder: parameters.text("sslcrldir").map(PathBuf::from),
            identity: IdentityFiles::read(parameters, environment)?,
        })
    }

    /// Finds a mistake before the first connection, unless a connection may never need the file.
    pub(crate) fn check_files(&self, host: &str) -> Result<(), String> {
        let names_a_file = self.roots.as_ref().is_some_and(File::is_named)
            || self.names_revocations()
            || self.identity.is_named();
        if self.mode >= Mode::Require || self.mode > Mode::Disable && names_a_file {
            self.config(host)?;
        }
        Ok(())
    }

    /// Whether the server agrees to TLS. Only its one byte is read, so that nothing which came in
    /// the clear can pass for a part of the session.
    pub(crate) async fn request(&self, stream: &mut Box<dyn Stream>) -> Result<bool, Failure> {
        if self.is_direct {
            return Ok(true);
        }
        stream.write_all(&REQUEST).await?;
        let reason = match stream.read_u8().await? {
            b'S' => return Ok(true),
            b'N' if self.mode < Mode::Require => return Ok(false),
            b'N' => "the server does not support TLS, which sslmode requires",
            _ => "the server answered the request for TLS with an error",
        };
        Err(reason.to_owned().into())
    }

    pub(crate) fn check_plain(&self) -> Result<(), String> {
        self.identity.check_sent(false)
    }

    /// Returns the encrypted stream, and the digest that SCRAM binds to.
    pub(crate) async fn handshake(
        &self,
        stream: Box<dyn Stream>,
        host: &str,
    ) -> Result<(Box<dyn Stream>, Option<Vec<u8>>), String> {
        let (config, identity) = self.config(host)?;
        // This name is only sent, and an address is not. The verifier has the host itself.
        let name = ServerName::try_from(host.to_owned()).unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        let connecting = TlsConnector::from(Arc::new(config)).connect(name, stream);
        let stream = connecting.await.map_err(|error| explain(&error))?;
        let session = stream.get_ref().1;
        if self.is_direct && session.alpn_protocol() != Some(PROTOCOL) {
            return Err(
                "the server is not ready for direct TLS; use sslnegotiation=postgres".into()
            );
        }
        self.identity.check_sent(identity.was_sent())?;
        let certificate = session.peer_certificates().and_then(<[_]>::first);
        let end_point = certificate.and_then(|it| Certificate::parse(it).ok()?.end_point());
        Ok((Box::new(stream), end_point))
    }

    fn config(&self, host: &str) -> Result<(ClientConfig, Arc<Identity>), String> {
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let identity = Arc::new(self.identity.load(&provider)?);
        let verifier = Verifier {
            trust: self.trust()?,
            host: (self.mode == Mode::VerifyFull).then(|| host.into()),
            algorithms: provider.signature_verification_algorithms,
        };
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&self.versions)
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_client_cert_resolver(identity.clone());
        config.enable_sni = self.sends_name;
        config.alpn_protocols = vec![PROTOCOL.into()];
        Ok((config, identity))
    }

    fn names_revocations(&self) -> bool {
        self.revocations.is_named() || self.revocation_folder.is_some()
    }

    /// A file of roots is used in every mode. The system's are used only with a check of the name,
    /// since anyone can have them vouch for some name.
    fn trust(&self) -> Result<Option<Trust>, String> {
        let file = self.roots.as_ref().and_then(File::path);
        let roots = match (file, self.mode) {
            (Some(file), _) => files::pem(file, "certificate")?,
            (None, Mode::VerifyFull) => rustls_native_certs::load_native_certs().certs,
            (None, mode) if mode == Mode::VerifyCa || self.names_revocations() => {
                return Err(
                    "sslmode=verify-ca, sslcrl and sslcrldir need a root certificate; give \
                    a PEM file as sslrootcert or ~/.postgresql/root.crt, or use \
                    sslmode=verify-full with the system's roots"
                        .into(),
                );
            }
            (None, _) => return Ok(None),
        };
        // The usual list goes with a file of roots, and only where no other is named.
        let is_read = self.revocations.is_named() || file.is_some() && !self.names_revocations();
        let list = self.revocations.path().filter(|_| is_read);
        Trust::new(roots, revocation::load(list, self.revocation_folder.as_deref())?).map(Some)
    }
}

fn mode(parameters: &Parameters, trusts_system: bool) -> Result<Mode, String> {
    let modes = [
        ("disable", Mode::Disable),
        ("allow", Mode::Allow),
        ("prefer", Mode::Prefer),
        ("require", Mode::Require),
        ("verify-ca", Mode::VerifyCa),
        ("verify-full", Mode::VerifyFull),
    ];
    // A URL that names roots and no mode asks for a check, which no variable may call off.
    let asks_for_check = parameters.is_in_url("sslrootcert")
        && parameters.text("sslrootcert").is_some()
        && !parameters.is_in_url("sslmode");
    let given = parameters.choice("sslmode", &modes)?;
    match given.filter(|mode| !asks_for_check || *mode >= Mode::Require) {
        Some(mode) if trusts_system && mode < Mode::VerifyFull => Err(parameters.refusal(
            "sslmode",
            "is too weak for sslrootcert=system, whose roots vouch for anyone; use verify-full",
        )),
        Some(mode) => Ok(mode),
        None if asks_for_check || trusts_system => Ok(Mode::VerifyFull),
        None => Ok(Mode::Prefer),
    }
}

fn versions(parameters: &Parameters) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let bound = |name| parameters.text(name).map_or(Ok(None), |_| parameters.choice(name, &minors));
    let least = bound("ssl_min_protocol_version")?.unwrap_or(2).max(2);
    let most = bound("ssl_max_protocol_version")?.unwrap_or(3);
    if most < least {
        let why = "has to be at least TLSv1.2, and at least ssl_min_protocol_version";
        return Err(parameters.refusal("ssl_max_protocol_version", why));
    }
    Ok((least..=most).map(|minor| if minor == 2 { &TLS12 } else { &TLS13 }).collect())
}

fn explain(error: &io::Error) -> String {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::General(reason)) => reason.clone(),
        _ => format!("the TLS handshake failed: {error}"),
    }
}
