//! annal beside `psql`, with the same URL, the same variables and the same home folder.

mod authentication;
mod certificates;
mod hosts;
mod pooler;
mod settings;

use std::cell::Cell;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use super::cluster::{Cluster, program};
use crate::cli::Home;

/// Who is connected, to which database, and how.
const SESSION: &str = "(SELECT concat_ws(' ', session_user, current_database(),
    coalesce(version, 'plain'), client_dn) FROM pg_stat_ssl WHERE pid = pg_backend_pid())";

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";

/// The extensions of a server's certificate as the web's rules want them.
const MODERN: &str = "basicConstraints=CA:FALSE\nsubjectAltName=DNS:localhost";

/// The same server by the name on its certificates.
const BY_NAME: &str = "host=localhost&hostaddr=127.0.0.1";

/// A server, and a home folder for both clients.
///
/// A case is a line of variables and then a URL, or only the query of the server's usual URL. In it,
/// `{port}` is the server's port and `{socket}` the folder of its socket.
struct Clients {
    cluster: Cluster,
    home: Home,
    /// The major version of `psql`.
    version: u32,
    writes: Cell<u32>,
}

/// What the server saw, or what the client said as it failed.
type Outcome = Result<String, String>;

fn outcome(Output { status, stdout, stderr }: Output) -> Outcome {
    let text = |bytes| String::from_utf8(bytes).unwrap().trim().to_owned();
    if status.success() { Ok(text(stdout)) } else { Err(text(stderr)) }
}

impl Clients {
    fn new() -> Self {
        let cluster = Cluster::new();
        let version = cluster.sql("SHOW server_version_num").parse::<u32>().unwrap() / 10_000;
        let clients = Self { cluster, home: Home::new(), version, writes: Cell::new(0) };
        clients.home.json(&format!("memory add first --upstream {}", clients.cluster.url("")));
        clients.observe(SESSION);
        clients.cluster.sql(
            "CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql
                AS $$ BEGIN RAISE LOG 'observed: %', observed(); RETURN NULL; END $$;
            CREATE TRIGGER report AFTER INSERT ON annal_rows EXECUTE FUNCTION report()",
        );
        clients
    }

    /// Sets what the server reports of a write of annal's, and of a session of psql's.
    fn observe(&self, expression: &str) {
        self.cluster.sql(&format!(
            "CREATE OR REPLACE FUNCTION observed() RETURNS text LANGUAGE sql AS $$ SELECT {expression} $$"
        ));
    }

    fn fill_in(&self, text: &str) -> String {
        let socket = self.cluster.path("").display().to_string();
        text.replace("{port}", &self.cluster.port.to_string()).replace("{socket}", &socket)
    }

    /// Gives a command the case's variables, and returns its URL.
    fn apply(&self, case: &str, command: &mut Command) -> String {
        let case = self.fill_in(case);
        let is_variable = |word: &&str| word.starts_with(char::is_uppercase);
        let (variables, rest): (Vec<_>, Vec<_>) = case.split(' ').partition(is_variable);
        command.envs(variables.iter().map(|pair| pair.split_once('=').unwrap()));
        match rest.concat() {
            url if url.starts_with("postgres://") => url,
            query => self.cluster.url(&query),
        }
    }

    /// Each write is a new store's, to a new log.
    fn annal(&self, case: &str) -> Outcome {
        let number = self.writes.replace(self.writes.get() + 1);
        let mut command = self.home.command_in("", &format!("--store s{number} memory add text"));
        let url = self.apply(case, &mut command);
        let separator = if url.contains('?') { '&' } else { '?' };
        let before = self.cluster.log().len();
        command.env("ANNAL_UPSTREAM", format!("{url}{separator}log={number}"));
        let result = outcome(command.output().unwrap());
        let log = self.cluster.log();
        let observed = log[before..].lines().find_map(|line| line.split_once("LOG:  observed: "));
        assert_eq!(observed.is_some(), result.is_ok(), "{case}: {result:?}");
        assert!(!format!("{result:?}").contains("hunter2"), "{case}: {result:?}");
        result.map(|_| observed.unwrap().1.into())
    }

    fn psql(&self, case: &str) -> Outcome {
        let mut command = Command::new(program("psql"));
        command.env_clear().env("HOME", self.home.path("")).current_dir(self.home.path(""));
        let url = self.apply(case, &mut command);
        outcome(command.args(["-AtXwc", "SELECT observed()", &url]).output().unwrap())
    }

    #[track_caller]
    fn both_see(&self, case: &str, observed: &str) {
        self.both_see_since(0, case, observed);
    }

    /// For a setting that `psql` has only from some version on. annal is checked in any case.
    #[track_caller]
    fn both_see_since(&self, version: u32, case: &str, observed: &str) {
        assert_eq!(self.annal(case).as_deref(), Ok(observed), "annal: {case}");
        if self.version >= version {
            assert_eq!(self.psql(case).as_deref(), Ok(observed), "psql: {case}");
        }
    }

    #[track_caller]
    fn both_refuse(&self, case: &str, cause: &str) {
        self.both_refuse_since(0, case, cause);
    }

    #[track_caller]
    fn both_refuse_since(&self, version: u32, case: &str, cause: &str) {
        self.annal_refuses(case, cause);
        assert!(self.version < version || self.psql(case).is_err(), "psql: {case}");
    }

    /// Where annal is the stricter on purpose.
    #[track_caller]
    fn only_annal_refuses(&self, case: &str, cause: &str) {
        self.annal_refuses(case, cause);
        self.psql(case).expect(case);
    }

    #[track_caller]
    fn annal_refuses(&self, case: &str, cause: &str) {
        let refusal = self.annal(case).expect_err(case);
        assert!(refusal.contains(cause), "{case}: {refusal}");
    }

    fn write(&self, file: &str, content: &str) {
        self.home.write(file, self.fill_in(content));
        self.chmod(file, 0o600);
    }

    fn chmod(&self, file: &str, mode: u32) {
        std::fs::set_permissions(self.home.path(file), PermissionsExt::from_mode(mode)).unwrap();
    }

    /// Some files of the home folder, one after another.
    fn read(&self, files: &str) -> String {
        files.split(' ').map(|it| std::fs::read_to_string(self.home.path(it)).unwrap()).collect()
    }

    fn openssl(&self, line: &str) {
        let mut command = Command::new("openssl");
        command.args(line.split(' ')).current_dir(self.home.path(""));
        outcome(command.output().unwrap()).expect(line);
    }

    /// Makes `NAME.crt` and `NAME.key`.
    fn authority(&self, name: &str) {
        self.openssl(&format!(
            "req -x509 {NEW_KEY} -subj /CN={name} -keyout {name}.key -out {name}.crt"
        ));
    }

    /// Makes `NAME.crt` and `NAME.key`. Without extensions, the certificate is of version 1.
    fn issue(&self, name: &str, common_name: &str, issuer: &str, extensions: &str) {
        self.openssl(&format!(
            "req -new {NEW_KEY} -subj /CN={common_name} -keyout {name}.key -out {name}.csr"
        ));
        self.write("extensions", extensions);
        let flags = if extensions.is_empty() { "" } else { " -extfile extensions" };
        self.sign(name, issuer, flags);
    }

    fn sign(&self, name: &str, issuer: &str, flags: &str) {
        let by = format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial");
        self.openssl(&format!("x509 -req -in {name}.csr {by} -out {name}.crt{flags}"));
    }

    /// Restarts the server with a chain of certificates, its own first, and with rules for TCP.
    fn serve(&self, chain: &str, rules: &str) {
        let own = chain.split(' ').next().unwrap();
        self.cluster.write("data/server.crt", self.read(chain));
        self.cluster.write("data/server.key", self.read(&own.replace(".crt", ".key")));
        self.cluster.sql("ALTER SYSTEM SET ssl = on");
        self.cluster.admit(rules);
    }

    /// With a certificate for `localhost` from the authority `ca`.
    fn encrypted(rules: &str) -> Self {
        let clients = Self::new();
        clients.authority("ca");
        clients.issue("server", "db", "ca", MODERN);
        clients.serve("server.crt", rules);
        clients
    }
}

const ANYONE: &str = "host all all 127.0.0.1/32 trust";
const PLAIN: &str = "annal postgres plain";
const ENCRYPTED: &str = "annal postgres TLSv1.3";
