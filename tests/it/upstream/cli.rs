//! From one machine to several and back.

use super::cluster::Cluster;
use super::node::home_on;
use crate::cli::Home;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_store_is_pushed_shared_copied_and_detached_with_one_head() {
    let cluster = Cluster::new();
    let url = cluster.url("log=shop");
    let (first, second) = (Home::new(), home_on(&url));
    let (on, elsewhere) = (format!("--upstream {url}"), format!("--upstream {url}2"));
    let mut story = first.transcript(&[
        "memory add 'Orders are in SQLite' --id old --key db",
        "upstream status",
        &format!("memory list {on}"),
        "upstream push",
        &format!("--store third upstream status {on}"),
        &format!("upstream push {on}"),
        &format!("upstream push {on}"),
        &format!("setup claude-code {on}"),
        "memory add 'This would fork the chain'",
        &format!("memory list {elsewhere}"),
    ]);
    let head = first.json("verify")["hash"].take();
    assert_eq!(second.json("upstream status")["hash"], head);
    story += &second.transcript(&[
        "memory add 'Orders are in PostgreSQL' --id new --key db",
        "upstream status",
        "memory get new --min-position 3",
        "backup copy",
        "--store copy memory add 'The copy is a store of its own' --id copied",
        "memory add 'The log has moved on' --id later",
        &format!("--store copy upstream push {on}"),
        &format!("--store copy upstream push {elsewhere}"),
    ]);
    story += &first.transcript(&[
        "memory list --min-position newest",
        &format!("--store third memory list {on}"),
        &format!("upstream detach {on}"),
        &format!("memory add 'It is no replica now' {on}"),
        "upstream detach",
    ]);
    assert_eq!(first.json("verify")["hash"], second.json("verify")["hash"]);
    first.json("memory add alone");
    let through_variable =
        first.command_in("", "--store fourth memory get new").env("ANNAL_UPSTREAM", &url).output();
    assert!(through_variable.unwrap().status.success());
    let varying =
        regex::Regex::new(r"(127.0.0.1:|at most )\d+|\S+Z +(WARN) \S+|… +(WARN) \S+").unwrap();
    insta::assert_snapshot!(varying.replace_all(&story, "$1$2$3"));
}
