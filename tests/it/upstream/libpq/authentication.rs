//! How each side proves itself to the other.

use std::process::Command;

use super::{Clients, ENCRYPTED, MODERN, PLAIN, outcome};
use crate::fixture::memory;
use crate::upstream::Replica;

const SCRAM: &str = "host all all 127.0.0.1/32 scram-sha-256";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_file_is_used_if_it_is_private_and_nothing_else_gives_a_password() {
    let it = Clients::new();
    it.cluster.sql(r"ALTER ROLE annal PASSWORD 'hunter2:\x'");
    it.cluster.admit(SCRAM);
    it.both_refuse("", "~/.pgpass");
    let right = r"127.0.0.1:{port}:*:annal:hunter2\:\\x";
    it.write(
        ".pgpass",
        &format!("# note\n*:1:*:*:wrong\n*:*:shop:*:wrong\n{right}\n*:*:*:*:wrong"),
    );
    it.both_see("", PLAIN);
    it.both_refuse("PGPASSWORD=hunter2", "password authentication failed");

    it.write("other", "localhost:*:*:*:hunter2\\:\\\\x");
    it.both_refuse("PGPASSFILE=other", "add a line for 127.0.0.1");
    it.both_see("host=localhost&hostaddr=127.0.0.1&passfile=other", PLAIN);
    it.chmod(".pgpass", 0o644);
    it.both_refuse("", "chmod 600");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_running_node_takes_a_new_password_and_new_roots_from_their_files() {
    let it = Clients::encrypted(SCRAM);
    let change_password = |password| {
        it.cluster.sql(&format!("ALTER ROLE annal PASSWORD '{password}'"));
        it.write("passwords", &format!("*:*:*:*:{password}"));
    };
    change_password("first");
    let [passwords, roots] = ["passwords", "ca.crt"].map(|file| it.home.path(file));
    let files = format!("passfile={}&sslrootcert={}", passwords.display(), roots.display());
    let node = Replica::of(&it.cluster.url(&format!("sslmode=verify-ca&{files}"))).await;
    node.add_element(memory("before")).await.unwrap();

    change_password("second");
    it.authority("ca");
    it.issue("server", "db", "ca", MODERN);
    it.serve("server.crt", SCRAM);
    node.add_element(memory("after")).await.unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_gets_no_answer_by_a_method_that_is_not_allowed() {
    let it = Clients::encrypted(SCRAM);
    it.cluster.sql("ALTER ROLE annal PASSWORD 'hunter2'");
    it.cluster.sql(
        "SET password_encryption = md5; CREATE ROLE old LOGIN SUPERUSER PASSWORD 'hunter2';
        CREATE ROLE clear LOGIN SUPERUSER PASSWORD 'hunter2'; CREATE ROLE free LOGIN SUPERUSER",
    );
    let rules = [("old", "md5"), ("clear", "password"), ("free", "trust")];
    let rules = rules.map(|(user, method)| format!("host all {user} 127.0.0.1/32 {method}\n"));
    it.cluster.admit(&(rules.concat() + SCRAM));
    for (user, method) in
        [("annal", "scram-sha-256"), ("old", "md5"), ("clear", "password"), ("free", "none")]
    {
        let case = |variable: String| format!("PGPASSWORD=hunter2 {variable} user={user}");
        let (session, cause) = (format!("{user} postgres TLSv1.3"), format!("method is {method}"));
        it.both_see_since(16, &case(format!("PGREQUIREAUTH={method}")), &session);
        it.both_refuse_since(16, &case(format!("PGREQUIREAUTH=!{method}")), &cause);
        let bound = case("PGCHANNELBINDING=require".into());
        if user == "annal" {
            it.both_see(&bound, ENCRYPTED);
            it.both_refuse(&format!("{bound}&sslmode=disable"), "channel binding");
        } else {
            it.both_refuse(&bound, "channel binding");
        }
    }
    // The server would log a wrong password, had it been sent one.
    it.both_refuse_since(
        16,
        "PGPASSWORD=wrong user=clear&require_auth=scram-sha-256",
        "require_auth",
    );
    assert!(!it.cluster.log().contains("authentication failed"), "{}", it.cluster.log());

    it.write("extensions", MODERN);
    for flags in [" -sha384 -extfile extensions", " -sha512"] {
        it.sign("server", "ca", flags);
        it.serve("server.crt", SCRAM);
        it.both_see("PGPASSWORD=hunter2 channel_binding=require", ENCRYPTED);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_certificate_is_sent_if_its_key_is_private() {
    let rule = "hostssl all all 127.0.0.1/32 cert";
    let it = Clients::encrypted(rule);
    it.issue("me", "annal", "ca", "");
    let (named, known) = ("PGSSLCERT=me.crt PGSSLKEY=me.key", format!("{ENCRYPTED} /CN=annal"));
    it.both_refuse_since(16, &format!("{named} sslcertmode=require"), "no client certificate");
    it.cluster.write("data/ca.crt", it.read("ca.crt"));
    it.cluster.sql("ALTER SYSTEM SET ssl_ca_file = 'ca.crt'");
    it.cluster.admit(rule);

    it.both_refuse("", "valid client certificate");
    it.both_see(named, &known);
    it.both_see_since(16, &format!("{named} sslcertmode=require"), &known);
    it.both_refuse("sslcert=me.crt&sslkey=ca.key", "is not the key of");
    it.both_refuse("sslcert=me.crt", "sslkey");
    it.both_refuse("sslcert=absent.crt", "absent.crt");
    it.openssl("pkey -in me.key -outform DER -out me.der");
    it.chmod("me.der", 0o600);
    it.both_see("sslcert=me.crt&sslkey=me.der", &known);
    let locked = "sslcert=me.crt&sslkey=locked.key&sslpassword=hunter2";
    let lock = |how| it.openssl(&format!("{how} -in me.key -passout pass:hunter2 -out locked.key"));
    for how in ["pkey -aes256", "pkcs8 -topk8 -v2 aes128 -v2prf hmacWithSHA1"] {
        lock(how);
        it.both_see(locked, &known);
    }
    it.both_refuse(&format!("{locked}x"), "give its password as sslpassword");
    for how in ["pkey -des3", "pkey -traditional -aes256"] {
        lock(how);
        it.only_annal_refuses(locked, "openssl pkey -aes256");
    }

    it.write(".postgresql/postgresql.crt", &it.read("me.crt"));
    it.write(".postgresql/postgresql.key", &it.read("me.key"));
    it.both_see("", &known);
    it.both_refuse_since(16, "PGSSLCERTMODE=disable", "valid client certificate");
    it.chmod(".postgresql/postgresql.key", 0o644);
    it.both_refuse("", "chmod 600");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_server_at_a_socket_has_to_run_as_the_required_peer() {
    let it = Clients::new();
    let owner = it.cluster.finish(it.cluster.command("id").arg("-un"));
    let other = outcome(Command::new("id").args(["-un", "0"]).output().unwrap()).unwrap();
    it.both_see(&format!("PGREQUIREPEER={owner} host={{socket}}"), PLAIN);
    it.both_refuse(&format!("PGREQUIREPEER={other} host={{socket}}"), "requirepeer");
}
