//! Where tokens come from.

use super::{OWNER, Served};
use crate::cli::Home;

#[tokio::test]
async fn without_a_file_each_run_prints_a_link_with_a_new_token() {
    let [first, second] =
        ["", "--read-only --as bot"].map(|flags| Served::in_home(Home::new(), flags));
    let token = second.listening["token"].as_str().unwrap();
    assert_eq!(second.listening["link"], format!("{}/#token={token}", second.url()));
    let rights = second.send(token, "GET /v1/token").await.json();
    assert!(rights["read_only"] == true && rights["name"] == "bot", "{rights}");
    first.send(token, "GET /v1/token").await.refuses(401, "unknown");
}

#[tokio::test]
async fn a_missing_file_is_created_private_and_its_token_stays_out_of_the_output() {
    let served = Served::in_home(Home::new(), "--token-file ../tokens -vvv");
    let read = |name| std::fs::read_to_string(served.home.path(name)).unwrap();
    let token = read("tokens").trim().to_owned();
    assert_eq!(served.send(&token, "GET /v1/memories").await.status, 200);
    assert!(!format!("{}{}", served.listening, read("stderr")).contains(&token));
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(served.home.path("tokens").metadata().unwrap().mode() & 0o777, 0o600);
    }
}

#[tokio::test]
async fn the_read_only_flag_covers_a_file_s_tokens() {
    Served::start("--read-only").send(OWNER, "POST /v1/scans").await.refuses(403, "may only read");
}

#[test]
fn a_faulty_file_or_address_stops_the_server_without_quoting_a_token() {
    let home = Home::new();
    for (lines, address, words) in [
        ("# none", "127.0.0.1:0", "has no token"),
        ("T readonly", "127.0.0.1:0", "line 1: word 2 is unknown"),
        ("T T", "127.0.0.1:0", "word 2 is unknown"),
        ("T project=", "127.0.0.1:0", "needs a value"),
        ("T project=a project=b", "127.0.0.1:0", "word 3 repeats"),
        ("T name='a", "127.0.0.1:0", "not closed"),
        ("T read-only\nT", "127.0.0.1:0", "line 2: an earlier line"),
        ("T\r\n\rT", "127.0.0.1:0", "line 3: an earlier line"),
        ("project=shop", "127.0.0.1:0", "starts with a token"),
        ("T", "7411", "cannot listen on 7411"),
    ] {
        home.write("tokens", lines.replace('T', OWNER));
        let output = home.run(&format!("serve --token-file tokens --listen {address}"));
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(errors.contains(words) && !errors.contains(OWNER), "{errors}");
        assert_eq!(output.status.code(), Some(2));
    }
}
