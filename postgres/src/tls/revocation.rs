//! Certificate revocation lists. Once there are any, every issuer in a chain needs a current one.

use std::path::{Path, PathBuf};

use der::{Decode, Sequence};
use rustls::pki_types::{CertificateRevocationListDer, UnixTime};
use x509_cert::crl::RevokedCert;
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::KeyUsage;
use x509_cert::name::Name;
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::time::Time;

use super::certificate::{Algorithms, Certificate, Signed};
use super::files::{self, unreadable};

/// The crate's own type has no room for version 1, which `openssl ca` writes unless told otherwise.
#[derive(Debug, Sequence)]
struct Fields {
    version: Option<u8>,
    signature: AlgorithmIdentifierOwned,
    issuer: Name,
    this_update: Time,
    next_update: Option<Time>,
    revoked: Option<Vec<RevokedCert>>,
    #[asn1(context_specific = "0", tag_mode = "EXPLICIT", optional = "true")]
    extensions: Option<Extensions>,
}

#[derive(Debug)]
pub(super) struct RevocationList {
    signed: Signed,
    fields: Fields,
}

impl RevocationList {
    fn parse(bytes: &[u8]) -> der::Result<Self> {
        let signed = Signed::parse(bytes)?;
        Ok(Self { fields: Fields::from_der(&signed.content)?, signed })
    }

    fn is_by(&self, issuer: &Certificate, algorithms: Algorithms<'_>) -> bool {
        self.fields.issuer == issuer.fields.subject
            && issuer.allows(|usage: KeyUsage| usage.crl_sign())
            && self.signed.is_by(issuer, algorithms)
    }

    fn revokes(&self, certificate: &Certificate) -> bool {
        let mut revoked = self.fields.revoked.iter().flatten();
        revoked.any(|entry| entry.serial_number == certificate.fields.serial_number)
    }

    /// Whether what it leaves out is good. A critical extension marks a partial list.
    fn is_whole_and_current(&self, now: UnixTime) -> bool {
        let has_come = |time: Time| time.to_unix_duration().as_secs() <= now.as_secs();
        has_come(self.fields.this_update)
            && !self.fields.next_update.is_some_and(has_come)
            && !self.fields.extensions.iter().flatten().any(|extension| extension.critical)
    }
}

pub(super) fn load(
    file: Option<&Path>,
    folder: Option<&Path>,
) -> Result<Vec<RevocationList>, String> {
    let in_folder = folder.map(lists_in).transpose()?.unwrap_or_default();
    let mut lists = Vec::new();
    for file in file.into_iter().chain(in_folder.iter().map(PathBuf::as_path)) {
        for bytes in files::pem::<CertificateRevocationListDer>(file, "revocation list")? {
            lists.push(RevocationList::parse(&bytes).map_err(|error| unreadable(file, error))?);
        }
    }
    Ok(lists)
}

/// The files that `openssl rehash` has named, such as `1a2b3c4d.r0`.
fn lists_in(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let entries = folder.read_dir().and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| unreadable(folder, error))?;
    files.retain(|file| {
        let number = file.extension().and_then(|it| it.to_str()?.strip_prefix('r'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    });
    if files.is_empty() {
        return Err(unreadable(folder, "it has no revocation list; run `openssl rehash` on it"));
    }
    Ok(files)
}

pub(super) fn check(
    lists: &[RevocationList],
    chain: &[&Certificate],
    algorithms: Algorithms<'_>,
    now: UnixTime,
) -> Result<(), String> {
    let root = chain.last().filter(|root| root.is_self_issued());
    for (certificate, issuer) in chain.iter().zip(chain.iter().skip(1).chain(root)) {
        let own: Vec<_> = lists.iter().filter(|list| list.is_by(issuer, algorithms)).collect();
        if own.iter().any(|list| list.revokes(certificate)) {
            return Err(format!("{} is revoked; replace it", certificate.fields.subject));
        }
        if !own.iter().any(|list| list.is_whole_and_current(now)) {
            let issuer = &issuer.fields.subject;
            return Err(format!("{issuer} has no current, full revocation list; add it to sslcrl"));
        }
    }
    Ok(())
}
