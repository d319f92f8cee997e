//! The chain from a server's certificate to a root, where rustls cannot give it.
//!
//! It checks signatures, dates, who may issue, the path's length and what each key is for, and
//! refuses a critical extension that it does not know. Name constraints are left to the caller.

use der::oid::db::rfc5280::ID_KP_SERVER_AUTH;
use der::oid::{AssociatedOid, ObjectIdentifier};
use rustls::pki_types::UnixTime;
use x509_cert::ext::pkix::{
    BasicConstraints, CertificatePolicies, ExtendedKeyUsage, KeyUsage, NameConstraints,
    SubjectAltName,
};

use super::certificate::{Algorithms, Certificate};

/// How many issuers are tried in all, which bounds what a server's certificates can cost.
const ATTEMPTS: usize = 32;

const UNDERSTOOD: [ObjectIdentifier; 6] = [
    BasicConstraints::OID,
    CertificatePolicies::OID,
    ExtendedKeyUsage::OID,
    KeyUsage::OID,
    NameConstraints::OID,
    SubjectAltName::OID,
];

pub(super) struct Issuers<'a> {
    pub roots: &'a [Certificate],
    /// What the server sent after its own certificate.
    pub sent: &'a [Certificate],
    pub algorithms: Algorithms<'a>,
    pub now: UnixTime,
}

impl<'a> Issuers<'a> {
    /// The server's certificate first, and a root last.
    pub(super) fn chain_of(
        &self,
        server: &'a Certificate,
    ) -> Result<Vec<&'a Certificate>, &'static str> {
        if !server.is_current(self.now) {
            return Err("it has expired, or is not valid yet; renew it");
        }
        if !is_for_servers(server) {
            return Err("its extensions do not let a server use it; issue it for serverAuth");
        }
        let (mut chain, mut attempts) = (vec![server], ATTEMPTS);
        match self.extend(&mut chain, &mut attempts) {
            true => Ok(chain),
            false => Err(super::verify::UNKNOWN_ISSUER),
        }
    }

    /// It goes on past a trusted intermediate where it can, since that may have been revoked.
    fn extend(&self, chain: &mut Vec<&'a Certificate>, attempts: &mut usize) -> bool {
        let Some(&last) = chain.last() else { return false };
        if self.is_root(last) && last.is_self_issued() {
            return true;
        }
        for issuer in self.roots.iter().chain(self.sent) {
            let is_new = || chain.iter().all(|below| below.signed != issuer.signed);
            if issuer.fields.subject != last.fields.issuer || !is_new() {
                continue;
            }
            if *attempts == 0 {
                return false;
            }
            *attempts -= 1;
            if self.may_issue(issuer, chain) && last.signed.is_by(issuer, self.algorithms) {
                chain.push(issuer);
                if self.extend(chain, attempts) {
                    return true;
                }
                chain.pop();
            }
        }
        chain.len() > 1 && self.is_root(last)
    }

    fn is_root(&self, certificate: &Certificate) -> bool {
        self.roots.iter().any(|root| root.signed == certificate.signed)
    }

    fn may_issue(&self, issuer: &Certificate, below: &[&Certificate]) -> bool {
        // A root of version 1 has no extension to say what it is.
        let is_old_root =
            issuer.extensions().is_empty() && issuer.is_self_issued() && self.is_root(issuer);
        let between = below.iter().skip(1).filter(|it| !it.is_self_issued()).count();
        let is_near = |it: BasicConstraints| {
            it.path_len_constraint.is_none_or(|most| between <= usize::from(most))
        };
        (issuer.is_authority() || is_old_root)
            && issuer.is_current(self.now)
            && issuer.allows(is_near)
            && issuer.allows(|usage: KeyUsage| usage.key_cert_sign())
            && is_for_servers(issuer)
    }
}

fn is_for_servers(certificate: &Certificate) -> bool {
    let mut extensions = certificate.extensions().iter();
    extensions.all(|it| !it.critical || UNDERSTOOD.contains(&it.extn_id))
        && certificate.allows(|usage: ExtendedKeyUsage| usage.0.contains(&ID_KP_SERVER_AUTH))
}
