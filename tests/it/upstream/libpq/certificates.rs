//! Which certificates of a server are trusted.

use super::{ANYONE, BY_NAME, Clients, ENCRYPTED, MODERN, NEW_KEY};

const AUTHORITY: &str = "basicConstraints=critical,CA:TRUE";

/// The server by its name, with every check.
fn strictly(root: &str) -> String {
    format!("{BY_NAME}&sslmode=verify-full&sslrootcert={root}")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn roots_from_a_variable_or_the_home_folder_are_held_to() {
    let it = Clients::encrypted(ANYONE);
    it.authority("other");
    it.both_see(&format!("PGSSLMODE=verify-full PGSSLROOTCERT=ca.crt {BY_NAME}"), ENCRYPTED);
    it.both_refuse("PGSSLMODE=verify-full PGSSLROOTCERT=ca.crt", "not valid for name");
    it.both_refuse("PGSSLMODE=require PGSSLROOTCERT=other.crt", "UnknownIssuer");
    it.only_annal_refuses("PGSSLMODE=require PGSSLROOTCERT=absent.crt", "absent.crt");

    it.write(".postgresql/root.crt", &it.read("other.crt"));
    it.both_refuse("sslmode=require", "UnknownIssuer");
    it.only_annal_refuses("sslmode=prefer", "UnknownIssuer");
    it.both_see("sslmode=verify-ca&sslrootcert=ca.crt", ENCRYPTED);
    it.write(".postgresql/root.crt", &it.read("other.crt ca.crt"));
    it.both_see("sslmode=verify-ca", ENCRYPTED);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_systems_roots_count_only_with_a_check_of_the_name() {
    let it = Clients::encrypted(ANYONE);
    let system = |case: &str| format!("SSL_CERT_FILE=ca.crt {case}");
    it.both_refuse(&system("sslmode=verify-ca"), "need a root certificate");
    for mode in ["prefer", "require", "verify-ca"] {
        let case = system(&format!("sslmode={mode}&sslrootcert=system"));
        it.both_refuse_since(16, &case, "use verify-full");
    }
    it.both_refuse_since(16, &system("sslrootcert=system"), "not valid for name");
    it.both_see_since(16, &system(&format!("PGSSLROOTCERT=system {BY_NAME}")), ENCRYPTED);
    assert_eq!(it.annal(&system(&format!("{BY_NAME}&sslmode=verify-full"))).unwrap(), ENCRYPTED);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_certificates_of_postgresqls_own_recipes_are_accepted() {
    let it = Clients::new();
    it.authority("other");
    it.openssl("req -new -x509 -nodes -text -out own.crt -keyout own.key -subj /CN=localhost");
    it.serve("own.crt", ANYONE);
    it.both_see(&strictly("own.crt"), ENCRYPTED);
    it.both_refuse("sslmode=verify-full&sslrootcert=own.crt", "not valid for name");
    it.both_refuse(&strictly("other.crt"), "UnknownIssuer");

    it.authority("ca");
    it.openssl("req -new -nodes -text -out old.csr -keyout old.key -subj /CN=localhost");
    it.sign("old", "ca", " -text");
    it.serve("old.crt", ANYONE);
    it.both_see("sslmode=prefer", ENCRYPTED);
    it.both_see(&strictly("ca.crt"), ENCRYPTED);
    it.both_see(
        &format!("PGSSLMAXPROTOCOLVERSION=TLSv1.2 {}", strictly("ca.crt")),
        "annal postgres TLSv1.2",
    );
    it.both_refuse(&strictly("old.crt"), "UnknownIssuer");
    it.openssl(&format!("req -x509 {NEW_KEY} -subj /CN=ca -keyout namesake.key -out namesake.crt"));
    it.both_refuse(&strictly("namesake.crt"), "UnknownIssuer");

    it.issue("middle", "middle", "ca", AUTHORITY);
    it.sign("old", "middle", "");
    it.serve("old.crt middle.crt", ANYONE);
    it.both_see(&strictly("ca.crt"), ENCRYPTED);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_common_name_counts_only_without_an_alternative_name_of_the_hosts_kind() {
    let it = Clients::new();
    it.authority("ca");
    let by_address = "sslmode=verify-full&sslrootcert=ca.crt";
    let serve = |common_name, extensions| {
        it.issue("server", common_name, "ca", extensions);
        it.serve("server.crt", ANYONE);
    };
    serve("localhost", "basicConstraints=CA:FALSE");
    it.both_see(&strictly("ca.crt"), ENCRYPTED);
    it.both_refuse(by_address, "not valid for name");
    serve("localhost", "subjectAltName=DNS:db,IP:127.0.0.1");
    it.both_refuse(&strictly("ca.crt"), "not valid for name");
    it.both_see(by_address, ENCRYPTED);
    serve("127.0.0.1", MODERN);
    it.both_see(by_address, ENCRYPTED);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_old_kind_of_certificate_is_held_to_the_rules_of_its_chain() {
    let it = Clients::new();
    it.authority("ca");
    for (extensions, cause) in [
        ("", "UnknownIssuer"),
        ("basicConstraints=CA:FALSE", "UnknownIssuer"),
        (&format!("{AUTHORITY}\nkeyUsage=digitalSignature"), "UnknownIssuer"),
        (&format!("{AUTHORITY}\n1.2.3.4=critical,ASN1:NULL"), "UnknownIssuer"),
        (&format!("{AUTHORITY}\nextendedKeyUsage=clientAuth"), "UnknownIssuer"),
        (&format!("{AUTHORITY}\nnameConstraints=permitted;DNS:db.test"), "name constraints"),
    ] {
        it.issue("middle", "middle", "ca", extensions);
        it.issue("server", "localhost", "middle", "");
        it.serve("server.crt middle.crt", ANYONE);
        // OpenSSL holds a common name to constraints only if it has a dot.
        match cause {
            "name constraints" => it.only_annal_refuses(&strictly("ca.crt"), cause),
            _ => it.both_refuse(&strictly("ca.crt"), cause),
        }
    }

    it.issue("upper", "upper", "ca", &format!("{AUTHORITY},pathlen:0"));
    it.issue("middle", "middle", "upper", AUTHORITY);
    it.sign("server", "middle", "");
    it.serve("server.crt middle.crt upper.crt", ANYONE);
    it.both_refuse(&strictly("ca.crt"), "UnknownIssuer");
    it.sign("server", "ca", " -days -1");
    it.serve("server.crt", ANYONE);
    it.both_refuse(&strictly("ca.crt"), "expired");
}

/// Writes an authority's list, with these certificates on it.
fn publish(it: &Clients, authority: &str, revoked: &[&str], flags: &str) {
    it.write("index", "");
    it.write("ca.cnf", "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\ndefault_crl_days=2\n[new]\nauthorityKeyIdentifier=keyid");
    let ca = format!("ca -config ca.cnf -cert {authority}.crt -keyfile {authority}.key");
    revoked.iter().for_each(|file| it.openssl(&format!("{ca} -revoke {file}")));
    it.openssl(&format!("{ca} -gencrl {flags}"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_revoked_certificate_is_refused_and_so_is_a_chain_without_current_lists() {
    let it = Clients::encrypted(ANYONE);
    it.write(".postgresql/root.crt", &it.read("ca.crt"));
    publish(&it, "ca", &[], "-out clean.crl");
    publish(&it, "ca", &["server.crt"], "-crlexts new -out revoked.crl");
    publish(
        &it,
        "ca",
        &[],
        "-crl_lastupdate 20200101000000Z -crl_nextupdate 20200102000000Z -out stale.crl",
    );
    it.openssl(&format!("req -x509 {NEW_KEY} -subj /CN=ca -keyout namesake.key -out namesake.crt"));
    publish(&it, "namesake", &[], "-out forged.crl");
    it.both_see("sslmode=require&sslcrl=clean.crl", ENCRYPTED);
    it.both_refuse("PGSSLCRL=revoked.crl sslmode=require", "is revoked");
    it.both_refuse("sslmode=require&sslcrl=stale.crl", "no current");
    it.both_refuse("sslmode=require&sslcrl=forged.crl", "no current");
    it.only_annal_refuses("sslmode=require&sslcrl=absent.crl", "absent.crl");

    it.write("lists/ca.crl", &it.read("revoked.crl"));
    it.both_refuse("PGSSLCRLDIR=lists sslmode=require", "openssl rehash");
    it.openssl("rehash lists");
    it.both_refuse("PGSSLCRLDIR=lists sslmode=require", "is revoked");
    it.write(".postgresql/root.crl", &it.read("revoked.crl"));
    it.both_refuse("sslmode=require", "is revoked");

    it.issue("middle", "middle", "ca", AUTHORITY);
    it.issue("server", "db", "middle", MODERN);
    it.serve("server.crt middle.crt", ANYONE);
    publish(&it, "middle", &[], "-out middle.crl");
    publish(&it, "ca", &["middle.crt"], "-out revoked.crl");
    it.both_refuse("sslmode=require&sslcrl=clean.crl", "CN=middle has no current");
    it.write("both.crl", &it.read("clean.crl middle.crl"));
    it.both_see("sslmode=require&sslcrl=both.crl", ENCRYPTED);
    it.write("both.crl", &it.read("revoked.crl middle.crl"));
    it.write(".postgresql/root.crt", &it.read("middle.crt ca.crt"));
    it.both_refuse("sslmode=require&sslcrl=both.crl", "CN=middle is revoked");
    std::fs::remove_file(it.home.path(".postgresql/root.crt")).unwrap();
    it.only_annal_refuses("sslmode=require&sslcrl=both.crl", "need a root certificate");
}
