//! PgBouncer in session mode, as it is configured out of the box.

use std::net::TcpStream;
use std::process::Child;
use std::time::Duration;

use annal::{ErrorCode, Options};

use super::Clients;
use crate::desk::until;
use crate::fixture::{Words, memory, refused};
use crate::upstream::Replica;
use crate::upstream::cluster::{Cluster, free_port, url};
use crate::upstream::proxy::{Commit, Proxy};

struct Pooler {
    process: Child,
    port: u16,
}

impl Pooler {
    async fn before(cluster: &Cluster) -> Self {
        let (port, server) = (free_port(), cluster.port);
        cluster.write("users", r#""annal" """#);
        let settings = [
            &format!("[databases]\npostgres = host=127.0.0.1 port={server}"),
            &format!("[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}"),
            "unix_socket_dir =\npool_mode = session\nauth_type = trust\nauth_file = users\n",
        ];
        cluster.write("pooler.ini", settings.join("\n"));
        let program = std::env::var_os("ANNAL_TEST_PGBOUNCER").expect("set ANNAL_TEST_PGBOUNCER");
        let process = cluster.command(program).args(["-q", "pooler.ini"]).spawn().unwrap();
        let pooler = Self { process, port };
        until(async || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_session_through_a_pooler_has_the_timeouts_and_the_options() {
    let it = Clients::new();
    let pooler = Pooler::before(&it.cluster).await;
    let pooled = url(&[pooler.port], "");
    it.observe(
        "current_setting('lock_timeout') || ' ' || current_setting('idle_in_transaction_session_timeout')",
    );
    assert_eq!(it.annal(&pooled).unwrap(), "500ms 20s");
    let patient = format!("{pooled}options=-c%20idle_in_transaction_session_timeout%3D90s");
    assert_eq!(it.annal(&patient).unwrap(), "500ms 90s");
    assert_eq!(it.psql(&pooled).unwrap(), "0 0");
    it.both_refuse(&format!("{pooled}options=-e"), "-c NAME=VALUE");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_wait_for_the_lock_through_a_pooler_ends_as_busy() {
    let cluster = Cluster::new();
    let (pooler, proxy) = (Pooler::before(&cluster).await, Proxy::before(cluster.port));
    let hasty = Options::default().tokenizer(Words).lock_timeout(Duration::from_secs(1));
    let pooled = Replica::with(&url(&[pooler.port], ""), hasty).await;
    let holder = Replica::of(&url(&[proxy.port], "connect_timeout=60")).await;
    pooled.add_element(memory("a")).await.unwrap();
    holder.newest().await;

    proxy.cut_at_next_commit(Commit::Held);
    let engine = holder.clone();
    let held = tokio::spawn(async move { engine.add_element(memory("b")).await });
    until(async || proxy.has_cut()).await;
    refused(pooled.add_element(memory("c")).await, ErrorCode::Busy, "the upstream's log");
    proxy.silence(false);
    held.await.unwrap().unwrap();
    assert_eq!(pooled.newest().await, ["a", "b"]);
}
