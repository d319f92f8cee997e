//! Hosts that say nothing, or take no writes.

use std::net::{TcpListener, ToSocketAddrs};

use serde_json::json;

use super::{Clients, PLAIN};
use crate::desk::until;
use crate::mcp::Client;
use crate::upstream::cluster::{Cluster, url};
use crate::upstream::node::home_on;
use crate::upstream::proxy::Proxy;

#[test]
#[ignore = "needs PostgreSQL"]
fn each_address_of_a_name_has_a_timeout_of_its_own() {
    let it = Clients::new();
    let addresses: Vec<_> = ("localhost", 0).to_socket_addrs().unwrap().collect();
    let [first, second, ..] = addresses[..] else {
        panic!(".ci/postgres gives localhost two addresses")
    };
    let working = Proxy::on(TcpListener::bind(second).unwrap(), it.cluster.port);
    let silent = TcpListener::bind((first.ip(), working.port)).unwrap();
    it.both_see(&format!("PGCONNECT_TIMEOUT=2 host=localhost&port={}", working.port), PLAIN);

    // annal's later connections go straight to the address that answered.
    silent.set_nonblocking(true).unwrap();
    let attempts = silent.incoming().map_while(Result::ok).count();
    assert!((2..=3).contains(&attempts), "{attempts}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_is_passed_over_for_the_primary() {
    let it = Clients::new();
    let standby = it.cluster.synchronous_standby();
    it.observe("current_setting('port')");
    let both = url(&[standby.port, it.cluster.port], "target_session_attrs=primary");
    it.both_see(&both, &it.cluster.port.to_string());
    it.both_refuse(&standby.url("target_session_attrs=primary"), "does not allow writes");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn mcp_shakes_hands_while_its_hosts_are_silent_and_its_tools_wait_for_the_log() {
    let cluster = Cluster::new();
    home_on(&cluster.url("")).json("--no-project memory add 'Orders are in PostgreSQL'");
    let proxies = [cluster.port; 2].map(Proxy::before);
    proxies.iter().for_each(|proxy| proxy.silence(true));
    let home = home_on(&url(&proxies.each_ref().map(|it| it.port), "connect_timeout=60"));
    let mut client = Client::greeted(home.command_in("", "mcp"), "tester");
    assert!(!client.tools().is_empty());
    assert!(proxies[1].has_had_no_client(), "it has waited for the first host");

    proxies.iter().for_each(|proxy| proxy.silence(false));
    let found = client.outcome("search_memories", json!({"query": "orders"})).unwrap();
    assert!(found.to_string().contains("Orders are in PostgreSQL"), "{found}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_tools_of_a_new_node_say_that_its_upstream_is_down_until_it_is_up() {
    let cluster = Cluster::new();
    cluster.kill();
    let home = home_on(&cluster.url(""));
    let client = std::cell::RefCell::new(Client::greeted(home.command_in("", "mcp"), "tester"));
    let remember = || client.borrow_mut().outcome("remember", json!({"content": "Kept"}));
    assert_eq!(remember().unwrap_err()["code"], "Unavailable");
    cluster.start();
    until(async || remember().is_ok()).await;
    assert_eq!(cluster.sql("SELECT position FROM annal_logs"), "1");
}
