use super::*;
use crate::tls::Mode;

/// `variables` are as a shell writes them. There is no home folder.
fn read(url: &str, variables: &str) -> Result<Settings, String> {
    let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
    let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
    Settings::read(url, &Environment { variables, home: None })
}

fn password(settings: &Settings) -> Vec<u8> {
    settings.password.find(&settings.servers[0], "", "").unwrap()
}

#[test]
fn a_url_gives_its_servers_in_order_and_a_description_without_credentials() {
    let url = "postgresql://me:s%40cret%FF@one,[::1]:6000/shop?log=a%20b&connect_timeout=7";
    let settings = read(url, "PGPASSWORD=other").unwrap();
    assert_eq!(settings.binding.to_string(), "log a b at one:5432,[::1]:6000/shop");
    assert_eq!(password(&settings), b"s@cret\xFF");
    assert_eq!((&*settings.user, settings.patience.as_secs()), ("me", 7));
    let socket = read("postgres:///shop?host=/run/db", "PGPASSWORD=other").unwrap();
    assert_eq!(socket.binding.to_string(), "log default at /run/db:5432/shop");
    assert_eq!(password(&socket), b"other");
}

#[test]
fn a_variable_counts_only_where_the_url_is_silent() {
    let variables = "PGHOST=a,b PGPORT=7 PGDATABASE=shop PGUSER=me PGSSLMODE=";
    for (url, address, user) in [
        ("postgres://", "a:7,b:7/shop", "me"),
        ("postgres://you@c", "c:7/shop", "you"),
        ("postgres://:8/other", "a:8,b:8/other", "me"),
        ("postgres://c:8/other?host=d,e&port=1,2&dbname=last&user=you", "d:1,e:2/last", "you"),
        ("postgres://?host=&hostaddr=::1", "[::1]:7/shop", "me"),
    ] {
        let settings = read(url, variables).unwrap();
        assert_eq!((&*settings.binding.address, &*settings.user), (address, user), "{url}");
    }
}

#[test]
fn a_root_certificate_in_the_url_is_never_weakened_into_plain_text() {
    for (query, variables, mode) in [
        ("", "", Mode::Prefer),
        ("", "PGREQUIRESSL=1", Mode::Require),
        ("", "PGREQUIRESSL=1 PGSSLMODE=verify-ca", Mode::VerifyCa),
        ("", "PGSSLROOTCERT=ca.pem", Mode::Prefer),
        ("", "PGSSLROOTCERT=system", Mode::VerifyFull),
        ("sslmode=disable", "PGSSLMODE=require", Mode::Disable),
        ("sslmode=prefer&ssl=true", "", Mode::Require),
        ("sslmode=verify-full&requiressl=1", "", Mode::VerifyFull),
        ("sslmode=require&sslrootcert=ca.pem", "", Mode::Require),
        ("sslrootcert=ca.pem", "", Mode::VerifyFull),
        ("sslrootcert=ca.pem", "PGSSLMODE=disable", Mode::VerifyFull),
        ("sslrootcert=ca.pem", "PGSSLMODE=verify-ca", Mode::VerifyCa),
    ] {
        let settings = read(&format!("postgres://me@db?{query}"), variables).unwrap();
        assert_eq!(settings.tls.mode, mode, "{query} {variables}");
    }
}

#[test]
fn a_malformed_url_is_refused_for_its_cause_without_its_password() {
    for (url, cause) in [
        ("host=db password=hunter2", "postgres://"),
        ("postgres://me:x@hunter2@db/shop", "%40"),
        ("postgres://me:hunter2/x@db/shop", "%2F"),
        ("postgres://db/shop?password=x@hunter2", "%40"),
        ("postgres://db/shop?password=x&hunter2=y", "parameter"),
        ("postgres://db/shop?sslpassword=x&hunter2", "parameter"),
        ("postgres://db/shop?password=x&sslmode=hunter2", "sslmode"),
        ("postgres://me:hunter2/shop", "port"),
        ("postgres://me:hunter2@/shop", "no host"),
        ("postgres://me:hunter2@db,/shop", "no host"),
        ("postgres://me:hunter2@[::1/shop", "IPv6"),
        ("postgres://me:hunter2@a,b,c/shop?port=1,2", "one for each host"),
        ("postgres://me:hunter2@db/shop?lgo=a", "lgo"),
        ("postgres://me:hunter2@db/shop?log=", "log's name"),
        ("postgres://me:hunter2@db/shop?log=%FF", "UTF-8"),
        ("postgres://me:hunter2@db/shop?log=a&log=b", "twice"),
        ("postgres://me:hunter2@db/shop?sslmode=yes", "verify-full"),
        ("postgres://me:hunter2@db/shop?sslmode=", "verify-full"),
    ] {
        let message = read(url, "").err().expect(url);
        assert!(message.contains(cause) && !message.contains("hunter2"), "{url}: {message}");
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_with_its_source_and_a_way_out() {
    for (query, variables, message) in [
        ("", "PGGSSENCMODE=require", "gssencmode (from PGGSSENCMODE) asks for GSSAPI"),
        ("", "PGREQUIREAUTH=gss,oauth", "allow scram-sha-256"),
        ("", "PGMINPROTOCOLVERSION=3.2", "use 3.0"),
        ("", "PGTARGETSESSIONATTRS=standby", "use read-write"),
        ("", "PGSSLMAXPROTOCOLVERSION=TLSv1.1", "TLSv1.2"),
        ("", "PGCHANNELBINDING=yes", "disable, prefer, require"),
        ("sslmode=verify-ca", "PGSSLROOTCERT=system", "use verify-full"),
        ("sslnegotiation=direct", "", "sslmode=require"),
        ("require_auth=md5,!none", "", "cannot mix"),
        ("require_auth=md6", "", "scram-sha-256"),
        ("oauth_client_secret=s", "", "use a password"),
        ("scram_server_key=k", "", "give the password"),
        ("replication=database", "", "leave it out"),
        ("keepalives_count=many", "", "whole number"),
    ] {
        let refusal = read(&format!("postgres://me@db?{query}"), variables).err().expect(message);
        assert!(refusal.contains(message), "{refusal}");
    }
}
