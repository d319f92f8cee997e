//! TLS and passwords.

use std::os::unix::fs::PermissionsExt;

use annal::{Engine, ErrorCode, Options, Upstream};

use super::cluster::Cluster;
use super::node::home_on;
use crate::cli::Home;
use crate::fixture::{memory, refused};

async fn write_to(url: &str) -> annal::Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let engine = Engine::open_with(&dir, Options::default().upstream(Upstream::new(url)?)).await?;
    engine.add_element(memory(&url.replace(['/', ':'], " "))).await.map(drop)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn each_sslmode_checks_what_it_says() {
    let cluster = Cluster::new();
    refused(write_to(&cluster.url("sslmode=require")).await, ErrorCode::Unavailable, "TLS");
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
    for line in [
        format!("{new} -subj /CN=ca -keyout ca.key -out ca.pem"),
        format!("{new} -subj /CN=other -keyout other.key -out other.pem"),
        format!("{new} -subj /CN=db -keyout data/server.key -out data/server.crt {signed}"),
    ] {
        cluster.finish(cluster.command("openssl").args(line.split(' ')));
    }
    cluster.sql("ALTER SYSTEM SET ssl = on");
    cluster.admit("hostssl all all 127.0.0.1/32 trust");

    let rooted = |mode: &str, root: &str| {
        cluster.url(&format!("sslmode={mode}&sslrootcert={}", cluster.path(root).display()))
    };
    let by_name = |url: String| url.replace("127.0.0.1", "localhost") + "&hostaddr=127.0.0.1";
    for url in [
        cluster.url(""),
        cluster.url("sslmode=require"),
        rooted("verify-ca", "ca.pem"),
        by_name(rooted("verify-full", "ca.pem")),
    ] {
        write_to(&url).await.expect(&url);
    }
    for (url, cause) in [
        (cluster.url("sslmode=disable"), "no encryption"),
        (rooted("verify-full", "ca.pem"), "not valid for name"),
        (rooted("require", "other.pem"), "UnknownIssuer"),
        (by_name(rooted("verify-full", "other.pem")), "UnknownIssuer"),
    ] {
        refused(write_to(&url).await, ErrorCode::Unavailable, cause);
    }
    refused(write_to(&rooted("verify-ca", "none.pem")).await, ErrorCode::InvalidInput, "none.pem");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_is_in_no_output_and_no_file_that_annal_writes() {
    let cluster = Cluster::new();
    cluster.sql("ALTER ROLE annal PASSWORD 'hunter2/right'");
    cluster.admit("host all all 127.0.0.1/32 scram-sha-256");
    let with = |password: &str| cluster.url("").replace("annal@", &format!("annal:{password}@"));
    let (home, right) = (home_on(&with("hunter2%2Fright")), with("hunter2%2Fright"));
    let run = |home: &Home, line: &str, succeeds: bool| {
        let mut command = home.command_in("", &format!("-vvv {line}"));
        let output = command.env("PGPASSWORD", "hunter2/right").output().unwrap();
        let text = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap()).concat();
        assert!(output.status.success() == succeeds && !text.contains("hunter2"), "{line}: {text}");
        text
    };
    let config = home.path("store/config.toml");
    std::fs::set_permissions(&config, PermissionsExt::from_mode(0o600)).unwrap();
    for line in ["memory add one", "upstream status", "upstream push", "backup copy", "export log"]
    {
        run(&home, line, true);
    }
    assert_eq!(
        home.path("copy/config.toml").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    run(&home, &format!("memory add two --upstream {}", cluster.url("")), true);
    let wrong = run(&home, &format!("memory add x --upstream {}", with("hunter2")), false);
    assert!(wrong.contains("password authentication failed"), "{wrong}");
    run(&home, &format!("memory add x --upstream {}", with("hunter2/right")), false);
    run(&home, &format!("memory add x --upstream {right}log=other"), false);
    for line in ["memory list", "upstream status"] {
        assert!(run(&home_on(&format!("{right}sslmode=on")), line, false).contains("sslmode"));
    }
    for slip in ["upstream push ", "--json ", "log --limit=", "stats --upstrem ", "verify --store "]
    {
        run(&home, &format!("{slip}{right}"), false);
    }
    cluster.kill();
    run(&home, "upstream status", false);

    let password = regex::bytes::Regex::new("hunter2").unwrap();
    for file in walkdir::WalkDir::new(home.path("")).into_iter().flatten() {
        let holds = std::fs::read(file.path()).is_ok_and(|bytes| password.is_match(&bytes));
        assert_eq!(holds, file.path() == home.path("store/config.toml"), "{file:?}");
    }
}
