//! The client's certificate and its key.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustls::SignatureScheme;
use rustls::client::ResolvesClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::sign::CertifiedKey;

use super::certificate::Certificate;
use super::files::{self, File, unreadable};
use super::key;
use crate::settings::{Environment, Parameters};

/// `sslcertmode`.
#[derive(Clone, Copy, PartialEq)]
enum Sending {
    Disable,
    Allow,
    Require,
}

pub(super) struct IdentityFiles {
    sending: Sending,
    certificate: File,
    key: File,
    password: Vec<u8>,
}

impl IdentityFiles {
    pub(super) fn read(parameters: &Parameters, environment: &Environment) -> Result<Self, String> {
        let modes = [
            ("disable", Sending::Disable),
            ("allow", Sending::Allow),
            ("require", Sending::Require),
        ];
        let file = |name, usual| File::new(parameters.text(name), environment.tls_file(usual));
        Ok(Self {
            sending: parameters.choice("sslcertmode", &modes)?.unwrap_or(Sending::Allow),
            certificate: file("sslcert", "postgresql.crt"),
            key: file("sslkey", "postgresql.key"),
            password: parameters.bytes("sslpassword").unwrap_or_default().into(),
        })
    }

    pub(super) fn is_named(&self) -> bool {
        self.certificate.is_named()
    }

    pub(super) fn check_sent(&self, was_sent: bool) -> Result<(), String> {
        if self.sending == Sending::Require && !was_sent {
            return Err("sslcertmode is require, but no client certificate was sent: that takes \
                sslcert, TLS, and a server that asks for one"
                .into());
        }
        Ok(())
    }

    pub(super) fn load(&self, provider: &CryptoProvider) -> Result<Identity, String> {
        let Some(file) = self.certificate.path().filter(|_| self.sending != Sending::Disable)
        else {
            return Ok(Identity::default());
        };
        let chain: Vec<CertificateDer> = files::pem(file, "certificate")?;
        let key_file = self.key.path().ok_or_else(|| {
            format!("{} has no key; give it as sslkey, or use sslcertmode=disable", file.display())
        })?;
        let key = provider.key_provider.load_private_key(key::read(key_file, &self.password)?);
        let key = key.map_err(|error| unreadable(key_file, error))?;
        // rustls would compare them too, but cannot read a certificate of version 1.
        let certified = Certificate::parse(&chain[0]).map_err(|error| unreadable(file, error))?;
        if key.public_key().is_some_and(|key| *key != *certified.public_key()) {
            return Err(format!("{} is not the key of {}", key_file.display(), file.display()));
        }
        Ok(Identity { key: Some(CertifiedKey::new(chain, key).into()), was_sent: false.into() })
    }
}

/// What one handshake presents, if the server asks.
#[derive(Debug, Default)]
pub(super) struct Identity {
    key: Option<Arc<CertifiedKey>>,
    was_sent: AtomicBool,
}

impl Identity {
    pub(super) fn was_sent(&self) -> bool {
        self.was_sent.load(Ordering::Relaxed)
    }
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let key = self.key.clone().filter(|it| it.key.choose_scheme(schemes).is_some());
        self.was_sent.store(key.is_some(), Ordering::Relaxed);
        key
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}
