//! Where settings come from, and what they make of a session.

use super::{ANYONE, Clients, ENCRYPTED, PLAIN};

#[test]
#[ignore = "needs PostgreSQL"]
fn the_url_comes_before_a_service_and_a_service_before_the_environment() {
    let it = Clients::new();
    it.cluster.sql("CREATE ROLE ann LOGIN SUPERUSER; CREATE ROLE bob LOGIN SUPERUSER");
    it.cluster.sql("CREATE DATABASE shop TEMPLATE postgres");
    it.cluster.sql("CREATE DATABASE ann TEMPLATE postgres");
    let variables = "PGHOST=127.0.0.1 PGPORT={port} PGUSER=ann PGDATABASE=shop";
    it.both_see(&format!("{variables} postgres://"), "ann shop plain");
    it.both_see(&format!("{variables} postgres://bob@127.0.0.1"), "bob shop plain");
    it.both_see(variables, PLAIN);
    it.both_see("PGHOSTADDR=127.0.0.1 postgres://ann@:{port}", "ann ann plain");
    it.both_see("PGHOST={socket} PGPORT={port} PGSSLMODE=require postgres://ann@", "ann ann plain");

    let place = "host=127.0.0.1\nport={port}";
    it.write(".pg_service.conf", &format!("[own]\n{place}\nuser=bob\n[safe]\nsslmode=require"));
    it.write("etc/pg_service.conf", &format!("[own]\nuser=ann\n[shared]\n{place}\nuser=ann"));
    it.write("other.conf", &format!("[own]\n{place}\nuser=annal\n[bad]\npassword hunter2"));
    let variables = format!("{variables} PGSYSCONFDIR=etc");
    it.both_see(&format!("{variables} PGSERVICE=own postgres://"), "bob shop plain");
    it.both_see(&format!("{variables} postgres://ann@?service=own"), "ann shop plain");
    it.both_see("PGSYSCONFDIR=etc postgres://?service=shared", "ann ann plain");
    it.both_see("PGSERVICEFILE=other.conf postgres:///postgres?service=own", PLAIN);
    it.both_refuse("PGSERVICE=safe PGSSLMODE=disable", "does not support TLS");
    it.both_refuse("PGSYSCONFDIR=etc PGSERVICE=absent", "no service absent");
    it.both_refuse("PGSERVICEFILE=absent.conf PGSERVICE=own", "absent.conf");
    it.both_refuse("PGSERVICEFILE=other.conf PGSERVICE=bad", "line 6 of other.conf");

    it.observe("current_setting('application_name') || ' ' || current_setting('lock_timeout')");
    it.both_see("PGAPPNAME=shop PGOPTIONS=--lock_timeout=1s", "shop 1s");
    it.both_see(
        "PGAPPNAME=a PGOPTIONS=--lock_timeout=1s application_name=b&options=-c%20lock_timeout%3D0",
        "b 0",
    );
    assert_eq!(it.annal("").unwrap(), "annal 500ms");
    assert_eq!(it.annal("fallback_application_name=spare").unwrap(), "spare 500ms");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_that_asks_for_encryption_is_written_in_plain_text() {
    let it = Clients::new();
    it.authority("ca");
    for case in [
        "PGSSLMODE=require",
        "PGSSLMODE=verify-full PGSSLROOTCERT=ca.crt",
        "PGREQUIRESSL=1",
        "ssl=true",
        "requiressl=1",
    ] {
        it.both_refuse(case, "does not support TLS");
    }
    it.both_refuse("PGCHANNELBINDING=require", "channel binding");
    it.both_refuse("PGGSSENCMODE=require", "gssencmode=disable");
    it.both_refuse_since(16, "PGSSLCERTMODE=require", "no client certificate");
    it.both_see("PGSSLMODE=require sslmode=prefer", PLAIN);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn allow_and_prefer_take_what_the_server_admits_and_versions_are_kept_to() {
    let it = Clients::encrypted(ANYONE);
    it.both_see("", ENCRYPTED);
    it.both_see("sslmode=allow", PLAIN);
    it.both_see("PGSSLMODE=disable", PLAIN);
    it.both_see("PGSSLMAXPROTOCOLVERSION=TLSv1.2 PGSSLSNI=0", "annal postgres TLSv1.2");
    let direct = "sslmode=require&sslnegotiation=direct";
    match it.version {
        17.. => it.both_see(direct, ENCRYPTED),
        _ => it.annal_refuses(direct, "handshake"),
    }

    it.cluster.admit("hostssl all all 127.0.0.1/32 trust");
    it.both_see("sslmode=allow", ENCRYPTED);
    it.cluster.sql("ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'");
    it.cluster.admit("hostnossl all all 127.0.0.1/32 trust");
    it.both_see("sslmode=prefer", PLAIN);
    it.both_refuse("sslmode=require", "pg_hba.conf");
    it.both_refuse("PGSSLMINPROTOCOLVERSION=TLSv1.3 sslmode=require", "handshake");
    it.only_annal_refuses("PGSSLMINPROTOCOLVERSION=TLSv1.3", "handshake");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn parameters_that_can_be_honoured_are_accepted() {
    let it = Clients::new();
    for case in [
        "target_session_attrs=primary&gssencmode=disable&keepalives_count=3",
        "target_session_attrs=prefer-standby&gssencmode=prefer&krbsrvname=postgres&gsslib=gssapi",
        "keepalives=1&keepalives_idle=30&keepalives_interval=5&tcp_user_timeout=9000",
        "client_encoding=UTF8&sslcompression=0&replication=false&connect_timeout=0",
    ] {
        it.both_see(case, PLAIN);
    }
    it.both_see_since(16, "load_balance_hosts=random&gssdelegation=0&sslcertmode=disable", PLAIN);
    it.both_see_since(18, "min_protocol_version=3.0&max_protocol_version=latest", PLAIN);
    it.both_refuse("target_session_attrs=standby", "use read-write");
    it.both_refuse("keepalives_count=1000000", "keepalives");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_is_synchronous_whatever_the_role_says_and_a_stronger_setting_stays() {
    let it = Clients::new();
    it.observe("current_setting('synchronous_commit')");
    it.cluster.sql("ALTER SYSTEM SET wal_writer_delay = '10s'");
    it.cluster.admit(ANYONE);
    for (given, used) in [("remote_apply", "remote_apply"), ("local", "on"), ("off", "on")] {
        it.cluster.sql(&format!("ALTER ROLE annal SET synchronous_commit = {given}"));
        assert_eq!((&*it.psql("").unwrap(), &*it.annal("").unwrap()), (given, used));
    }
    assert_eq!(it.annal("PGOPTIONS=--synchronous_commit=off").unwrap(), "on");
    it.cluster.kill();
    it.cluster.start();
    assert_eq!(it.cluster.sql("SELECT count(*) FROM annal_logs WHERE position = 1"), "5");
}
