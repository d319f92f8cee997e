//! A PostgreSQL server in a temporary folder, on loopback.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Cluster {
    dir: TempDir,
    user: Option<u32>,
    pub port: u16,
}

pub fn url(ports: &[u16], query: &str) -> String {
    let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
    format!("postgres://annal@{}/postgres?{query}", hosts.join(","))
}

pub fn program(name: &str) -> PathBuf {
    let folder = std::env::var_os("ANNAL_TEST_POSTGRES").expect("set ANNAL_TEST_POSTGRES");
    Path::new(&folder).join(name)
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Cluster {
    fn empty() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let user = (dir.path().metadata().unwrap().uid() == 0).then_some(NOBODY);
        chown(&dir, user, user).unwrap();
        Self { dir, user, port: free_port() }
    }

    pub fn new() -> Self {
        let cluster = Self::empty();
        cluster.run("initdb", "-D data -U annal -A trust -E UTF8 --no-sync --no-locale");
        cluster.start();
        cluster
    }

    /// A server that is not started yet, with this one's data as it is now.
    fn copy(&self, flags: &str) -> Self {
        let (copy, port) = (Self::empty(), self.port);
        let source = format!("-h 127.0.0.1 -p {port} -U annal");
        copy.run("pg_basebackup", &format!("-D data {source} -c fast --no-sync {flags}"));
        copy
    }

    pub fn backup(&self) -> Self {
        self.copy("")
    }

    /// From now on, a commit waits for the standby.
    pub fn synchronous_standby(&self) -> Self {
        let standby = self.copy("-R");
        standby.start();
        self.sql("ALTER SYSTEM SET synchronous_standby_names = '*'");
        self.sql("SELECT pg_reload_conf()");
        let is_ready = |_| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.sql("SELECT sync_state FROM pg_stat_replication") == "sync"
        };
        assert!((0..1200).any(is_ready));
        standby
    }

    pub fn url(&self, query: &str) -> String {
        url(&[self.port], query)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    /// A program that runs as the server's user, in its folder.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.dir);
        command.env("HOME", self.dir.path());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    fn program(&self, name: &str) -> Command {
        self.command(program(name))
    }

    fn run(&self, program: &str, line: &str) {
        self.finish(self.program(program).args(shlex::split(line).unwrap()));
    }

    pub fn finish(&self, command: &mut Command) -> String {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {output:?}\n{}", self.log());
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    pub fn sql(&self, statement: &str) -> String {
        let mut psql = self.program("psql");
        psql.arg("-h").arg(self.dir.path()).args(["-p", &self.port.to_string()]);
        self.finish(psql.args(["-U", "annal", "-d", "postgres", "-AtXc", statement]))
    }

    pub fn start(&self) {
        let (port, folder) = (self.port, self.dir.path().display());
        let settings = format!("-p {port} -h 127.0.0.1 -k {folder} -c fsync=off");
        self.run("pg_ctl", &format!("start -D data -l log -w -o '{settings}'"));
    }

    /// As in a crash: nothing is flushed, and no client is told.
    pub fn kill(&self) {
        self.run("pg_ctl", "stop -D data -m immediate -w");
    }

    /// Restarts the server with these lines in the place of its rules for TCP.
    pub fn admit(&self, rules: &str) {
        self.write("data/pg_hba.conf", format!("local all all trust\n{rules}\n"));
        self.kill();
        self.start();
    }

    /// A file that only the server's user can read.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::write(&path, content).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        chown(&path, self.user, self.user).unwrap();
    }

    pub fn promote(&self) {
        self.run("pg_ctl", "promote -D data -w");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.program("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}
