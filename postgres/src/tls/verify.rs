//! Checking the server's certificate as far as `sslmode` asks.
//!
//! rustls judges every certificate that it can. It follows the rules of the web, and so turns down
//! three kinds that libpq takes and PostgreSQL's manual tells people to make: one of version 1, one
//! that is marked as an authority (as `openssl req -x509` marks it), and one that has its host only
//! as its common name. Those go through [`super::chain`] and [`super::name`]. Only rustls checks name
//! constraints, so those kinds are refused under an authority that has any.

use der::oid::AssociatedOid;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::ext::pkix::NameConstraints;

use super::certificate::Certificate;
use super::chain::Issuers;
use super::name;
use super::revocation::{self, RevocationList};

pub(super) const UNKNOWN_ISSUER: &str =
    "no current root vouches for it (UnknownIssuer); give its authority as sslrootcert";

/// The roots, as rustls and as [`Issuers`] take them, and what they have revoked.
#[derive(Debug)]
pub(super) struct Trust {
    store: RootCertStore,
    roots: Vec<Certificate>,
    revocations: Vec<RevocationList>,
}

impl Trust {
    pub(super) fn new(
        mut roots: Vec<CertificateDer<'static>>,
        revocations: Vec<RevocationList>,
    ) -> Result<Self, String> {
        // rustls does not look at a root's dates.
        let now = UnixTime::now();
        roots.retain(|root| Certificate::parse(root).ok().is_none_or(|it| it.is_current(now)));
        let (mut store, parsed) = (RootCertStore::empty(), parse_all(&roots));
        store.add_parsable_certificates(roots);
        if store.is_empty() {
            return Err(
                "there is no current root certificate; give a PEM file as sslrootcert".into()
            );
        }
        Ok(Self { store, roots: parsed, revocations })
    }
}

fn parse_all(certificates: &[CertificateDer<'_>]) -> Vec<Certificate> {
    certificates.iter().filter_map(|bytes| Certificate::parse(bytes).ok()).collect()
}

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it, any certificate will do.
    pub trust: Option<Trust>,
    /// The name that the certificate has to have, if any.
    pub host: Option<String>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check(
        &self,
        trust: &Trust,
        bytes: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), String> {
        let (algorithms, certificate) = (self.algorithms.all, Certificate::parse(bytes));
        let is_authority = certificate.as_ref().is_ok_and(Certificate::is_authority);
        let usual = ParsedCertificate::try_from(bytes).ok().filter(|_| !is_authority);
        if let Some(usual) = &usual {
            verify_server_cert_signed_by_trust_anchor(usual, &trust.store, sent, now, algorithms)
                .map_err(|error| match error {
                Error::InvalidCertificate(CertificateError::UnknownIssuer) => UNKNOWN_ISSUER.into(),
                other => format!("{other}; renew it, or check sslrootcert"),
            })?;
        }
        let is_settled = usual.is_some_and(|usual| {
            self.host.as_deref().is_none_or(|host| {
                ServerName::try_from(host).is_ok_and(|it| verify_server_name(&usual, &it).is_ok())
            })
        });
        if is_settled && trust.revocations.is_empty() {
            return Ok(());
        }

        let certificate = certificate.map_err(|error| format!("it is malformed: {error}"))?;
        let sent = parse_all(sent);
        let issuers = Issuers { roots: &trust.roots, sent: &sent, algorithms, now };
        let chain = issuers.chain_of(&certificate)?;
        if !is_settled {
            self.check_name(&chain)?;
        }
        if !trust.revocations.is_empty() {
            revocation::check(&trust.revocations, &chain, algorithms, now)?;
        }
        Ok(())
    }

    fn check_name(&self, chain: &[&Certificate]) -> Result<(), String> {
        if let Some(host) = self.host.as_ref().filter(|host| !name::is_for(chain[0], host)) {
            return Err(format!(
                "it is not valid for name {host}; give its name as the host, with hostaddr if need be"
            ));
        }
        if chain[1..].iter().any(|issuer| issuer.has(NameConstraints::OID)) {
            return Err("its authority has name constraints; issue it with a subjectAltName and \
                with basicConstraints=CA:FALSE"
                .into());
        }
        Ok(())
    }
}

/// The certificate, if it is one that rustls cannot take a key from.
fn unusual(bytes: &CertificateDer<'_>) -> Option<Certificate> {
    ParsedCertificate::try_from(bytes).err().and_then(|_| Certificate::parse(bytes).ok())
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trust) = &self.trust {
            self.check(trust, certificate, intermediates, now).map_err(|reason| {
                Error::General(format!("the server's certificate is refused: {reason}"))
            })?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(unusual) = unusual(certificate) else {
            return verify_tls12_signature(message, certificate, signature, &self.algorithms);
        };
        let scheme = self.algorithms.mapping.iter().find(|(it, _)| *it == signature.scheme);
        match scheme.is_some_and(|(_, it)| unusual.has_signed(message, signature.signature(), it)) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(unusual) = unusual(certificate) else {
            return verify_tls13_signature(message, certificate, signature, &self.algorithms);
        };
        let key = unusual.public_key().into();
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
