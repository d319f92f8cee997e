//! Reading a client's private key, which `sslpassword` may have to decrypt.

use std::num::NonZeroU32;
use std::path::Path;

use aws_lc_rs::cipher::{
    AES_128, AES_192, AES_256, DecryptionContext, PaddedBlockDecryptingKey, UnboundCipherKey,
};
use aws_lc_rs::pbkdf2;
use der::asn1::OctetStringRef;
use der::{Decode, Sequence};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use x509_cert::spki::AlgorithmIdentifierRef;

use super::files::unreadable;

const UNKNOWN_CIPHER: &str =
    "annal cannot decrypt this kind of key; convert it with `openssl pkey -aes256`";
const WRONG_PASSWORD: &str = "it is encrypted; give its password as sslpassword";

const PBES2: &str = "1.2.840.113549.1.5.13";
const PBKDF2: &str = "1.2.840.113549.1.5.12";

/// `EncryptedPrivateKeyInfo` of PKCS #8.
#[derive(Sequence)]
struct EncryptedKey<'a> {
    scheme: AlgorithmIdentifierRef<'a>,
    bytes: OctetStringRef<'a>,
}

/// The parameters of PBES2.
#[derive(Sequence)]
struct Scheme<'a> {
    derivation: AlgorithmIdentifierRef<'a>,
    cipher: AlgorithmIdentifierRef<'a>,
}

/// The parameters of PBKDF2.
#[derive(Sequence)]
struct Derivation<'a> {
    salt: OctetStringRef<'a>,
    iterations: u32,
    length: Option<u16>,
    function: Option<AlgorithmIdentifierRef<'a>>,
}

pub(super) fn read(file: &Path, password: &[u8]) -> Result<PrivateKeyDer<'static>, String> {
    let bytes = std::fs::read(file).map_err(|error| unreadable(file, error))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let metadata = file.metadata().map_err(|error| unreadable(file, error))?;
        // Root may let a group read its key.
        let forbidden = if metadata.uid() == 0 { 0o037 } else { 0o077 };
        if metadata.mode() & forbidden != 0 {
            return Err(format!("others have access to the key {}; chmod 600 it", file.display()));
        }
    }
    parse(&bytes, password).map_err(|reason| unreadable(file, reason))
}

fn parse(bytes: &[u8], password: &[u8]) -> Result<PrivateKeyDer<'static>, &'static str> {
    let (text, malformed) =
        (String::from_utf8_lossy(bytes), "it is not a private key in PEM or DER");
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(UNKNOWN_CIPHER);
    }
    if !text.contains("ENCRYPTED PRIVATE KEY") {
        let key = PrivateKeyDer::from_pem_slice(bytes).or_else(|_| bytes.to_vec().try_into());
        return key.map_err(|_| malformed);
    }
    // The reader of PEM passes over a label that it does not know.
    let relabelled = text.replace("ENCRYPTED PRIVATE KEY", "PRIVATE KEY");
    let outer = PrivatePkcs8KeyDer::from_pem_slice(relabelled.as_bytes()).map_err(|_| malformed)?;
    let encrypted = EncryptedKey::from_der(outer.secret_pkcs8_der()).map_err(|_| malformed)?;
    let (cipher, context) = cipher(&encrypted.scheme, password).ok_or(UNKNOWN_CIPHER)?;
    let mut buffer = encrypted.bytes.as_bytes().to_vec();
    let plain = cipher.decrypt(&mut buffer, context).map_err(|_| WRONG_PASSWORD)?;
    plain.to_vec().try_into().map_err(|_| WRONG_PASSWORD)
}

/// Only AES in CBC mode under PBKDF2, as `openssl pkey -aes256` and its like write.
fn cipher(
    scheme: &AlgorithmIdentifierRef<'_>,
    password: &[u8],
) -> Option<(PaddedBlockDecryptingKey, DecryptionContext)> {
    let Scheme { derivation, cipher } = scheme.parameters?.decode_as().ok()?;
    if scheme.oid.to_string() != PBES2 || derivation.oid.to_string() != PBKDF2 {
        return None;
    }
    let Derivation { salt, iterations, function, .. } = derivation.parameters?.decode_as().ok()?;
    let function = match function.map(|function| function.oid.to_string()).as_deref() {
        None | Some("1.2.840.113549.2.7") => pbkdf2::PBKDF2_HMAC_SHA1,
        Some("1.2.840.113549.2.9") => pbkdf2::PBKDF2_HMAC_SHA256,
        Some("1.2.840.113549.2.10") => pbkdf2::PBKDF2_HMAC_SHA384,
        Some("1.2.840.113549.2.11") => pbkdf2::PBKDF2_HMAC_SHA512,
        Some(_) => return None,
    };
    let (algorithm, length) = match cipher.oid.to_string().as_str() {
        "2.16.840.1.101.3.4.1.2" => (&AES_128, 16),
        "2.16.840.1.101.3.4.1.22" => (&AES_192, 24),
        "2.16.840.1.101.3.4.1.42" => (&AES_256, 32),
        _ => return None,
    };
    let mut secret = vec![0; length];
    pbkdf2::derive(function, NonZeroU32::new(iterations)?, salt.as_bytes(), password, &mut secret);
    let key = PaddedBlockDecryptingKey::cbc_pkcs7(UnboundCipherKey::new(algorithm, &secret).ok()?);
    Some((key.ok()?, DecryptionContext::Iv128(cipher.parameters?.value().try_into().ok()?)))
}
