//! A certificate of any version, and the signatures that its key has made.

use aws_lc_rs::digest::{SHA256, SHA384, SHA512, digest};
use der::asn1::{AnyRef, BitStringRef};
use der::oid::db::rfc5912 as oid;
use der::oid::{AssociatedOid, ObjectIdentifier};
use der::{Decode, Encode, Reader, SliceReader};
use rustls::pki_types::{SignatureVerificationAlgorithm, UnixTime};
use x509_cert::TbsCertificate;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::BasicConstraints;

pub(super) type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

/// The envelope of a certificate or of a revocation list.
#[derive(Debug, PartialEq)]
pub(super) struct Signed {
    pub content: Vec<u8>,
    algorithm: Vec<u8>,
    signature: Vec<u8>,
}

impl Signed {
    pub(super) fn parse(bytes: &[u8]) -> der::Result<Self> {
        let mut reader = SliceReader::new(AnyRef::from_der(bytes)?.value())?;
        let signed = Self {
            content: reader.tlv_bytes()?.into(),
            algorithm: AnyRef::decode(&mut reader)?.value().into(),
            signature: BitStringRef::decode(&mut reader)?.raw_bytes().into(),
        };
        reader.finish(signed)
    }

    pub(super) fn is_by(&self, issuer: &Certificate, algorithms: Algorithms<'_>) -> bool {
        let named = algorithms.iter().filter(|it| *it.signature_alg_id() == *self.algorithm);
        issuer.has_signed(&self.content, &self.signature, &named.copied().collect::<Vec<_>>())
    }
}

#[derive(Debug)]
pub(super) struct Certificate {
    bytes: Vec<u8>,
    pub signed: Signed,
    pub fields: TbsCertificate,
}

impl Certificate {
    pub(super) fn parse(bytes: &[u8]) -> der::Result<Self> {
        let signed = Signed::parse(bytes)?;
        Ok(Self { bytes: bytes.into(), fields: TbsCertificate::from_der(&signed.content)?, signed })
    }

    pub(super) fn extensions(&self) -> &[Extension] {
        self.fields.extensions.as_deref().unwrap_or_default()
    }

    pub(super) fn has(&self, id: ObjectIdentifier) -> bool {
        self.extensions().iter().any(|extension| extension.extn_id == id)
    }

    /// Whether an extension is absent, or else is well formed and passes a test.
    pub(super) fn allows<'a, T: Decode<'a> + AssociatedOid>(
        &'a self,
        test: impl FnOnce(T) -> bool,
    ) -> bool {
        self.fields.get::<T>().is_ok_and(|found| found.is_none_or(|(_, value)| test(value)))
    }

    pub(super) fn is_authority(&self) -> bool {
        self.has(BasicConstraints::OID) && self.allows(|it: BasicConstraints| it.ca)
    }

    pub(super) fn is_self_issued(&self) -> bool {
        self.fields.issuer == self.fields.subject
    }

    pub(super) fn is_current(&self, now: UnixTime) -> bool {
        let validity = &self.fields.validity;
        let [start, end] =
            [validity.not_before, validity.not_after].map(|it| it.to_unix_duration().as_secs());
        (start..=end).contains(&now.as_secs())
    }

    /// With its algorithm, in DER.
    pub(super) fn public_key(&self) -> Vec<u8> {
        self.fields.subject_public_key_info.to_der().unwrap_or_default()
    }

    /// Whether its key made a signature, by one of these algorithms.
    pub(super) fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithms: Algorithms<'_>,
    ) -> bool {
        let key = &self.fields.subject_public_key_info;
        let kind = key.algorithm.to_der().unwrap_or_default();
        let Ok(kind) = AnyRef::from_der(&kind) else { return false };
        let key = key.subject_public_key.raw_bytes();
        let mut fitting = algorithms.iter().filter(|it| *it.public_key_alg_id() == *kind.value());
        fitting.any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
    }

    /// Its digest for `tls-server-end-point`: by its signature's hash, or SHA-256 for a weaker one.
    pub(super) fn end_point(&self) -> Option<Vec<u8>> {
        let algorithm = match self.fields.signature.oid {
            oid::MD_5_WITH_RSA_ENCRYPTION
            | oid::SHA_1_WITH_RSA_ENCRYPTION
            | oid::SHA_256_WITH_RSA_ENCRYPTION
            | oid::ECDSA_WITH_SHA_256 => &SHA256,
            oid::SHA_384_WITH_RSA_ENCRYPTION | oid::ECDSA_WITH_SHA_384 => &SHA384,
            oid::SHA_512_WITH_RSA_ENCRYPTION | oid::ECDSA_WITH_SHA_512 => &SHA512,
            _ => return None,
        };
        Some(digest(algorithm, &self.bytes).as_ref().into())
    }
}
