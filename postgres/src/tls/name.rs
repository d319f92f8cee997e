//! Whether a certificate is for a host, by libpq's rules.

use std::net::IpAddr;

use der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::certificate::Certificate;

/// The common name counts only if there is no alternative name of the host's kind.
pub(super) fn is_for(certificate: &Certificate, host: &str) -> bool {
    let Ok(alternatives) = certificate.fields.get::<SubjectAltName>() else { return false };
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let mut has_its_kind = false;
    for name in alternatives.into_iter().flat_map(|(_, names)| names.0) {
        match name {
            GeneralName::DnsName(name) if covers(name.as_bytes(), host) => return true,
            GeneralName::DnsName(_) => has_its_kind |= address.is_none(),
            GeneralName::IpAddress(it) if Some(it.as_bytes()) == address.as_deref() => return true,
            GeneralName::IpAddress(_) => has_its_kind |= address.is_some(),
            _ => {}
        }
    }
    let mut attributes = certificate.fields.subject.0.iter().flat_map(|names| names.0.iter());
    let common = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    !has_its_kind && common.is_some_and(|name| covers(name.value.value(), host))
}

/// A leading `*` stands for one label of a name.
fn covers(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain @ [_, ..]), Some((label, rest))) if host.parse::<IpAddr>().is_err() => {
            !label.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_one_label_of_a_name() {
        for (pattern, host, is_covered) in [
            ("DB.test", "db.TEST", true),
            ("*.db.test", "a.db.test", true),
            ("*.db.test", "a.b.db.test", false),
            ("*.db.test", "db.test", false),
            ("*.", "a.", false),
            ("*.0.0.1", "127.0.0.1", false),
            ("db.test\0.other", "db.test", false),
        ] {
            assert_eq!(covers(pattern.as_bytes(), host), is_covered, "{pattern} {host}");
        }
    }
}
