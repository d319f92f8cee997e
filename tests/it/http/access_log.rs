//! What the log and the metrics say of each request.

use super::connections::expect;
use super::{Answer, OWNER, SHOP, Served};

/// The id of the reply to a request that offers this one.
async fn id_of(served: &Served, line: &str, offered: Option<&str>) -> String {
    let request = served.request(line).bearer_auth(SHOP);
    let request = offered.into_iter().fold(request, |it, id| it.header("X-Request-Id", id));
    request.send().await.unwrap().headers()["x-request-id"].to_str().unwrap().into()
}

#[tokio::test]
async fn a_line_has_the_request_s_id_caller_method_route_status_and_duration() {
    let served = Served::start("-v");
    let id = id_of(&served, "GET /v1/sessions/chat", None).await;
    let start = format!(
        r#"answered request_id="{id}" caller="shop bot" method="GET" route="/v1/sessions/{{session}}" status=404 duration_ms="#
    );
    let log = served.log();
    let (_, duration) = log.split_once(&start).unwrap_or_else(|| panic!("{log}"));
    assert!(duration.trim_end().parse::<f64>().is_ok(), "{log}");
    assert_ne!(id, id_of(&served, "GET /v1/sessions/chat", None).await);
}

#[tokio::test]
async fn every_kind_of_request_gets_one_line() {
    let served = Served::start("-v");
    let owner = |line| served.request(line).bearer_auth(OWNER);
    let cases = [
        (served.request("GET /v1/pack"), r#"" method="GET" route="/v1/pack" status=401"#),
        (served.request("GET /healthz"), r#"route="/healthz" status=200"#),
        (served.request("GET /assets/api.js"), r#"route="/assets/{file}" status=200"#),
        (owner("GET /nowhere"), r#"caller="http" method="GET" route="unmatched" status=404"#),
        (owner("BREW /v1/pack"), r#"method="OTHER" route="/v1/pack" status=405"#),
        (owner("GET /v1/pack").header("Origin", "null"), r#"route="/v1/pack" status=403"#),
        // MCP has no stream that could outlive a token.
        (owner("GET /mcp"), r#"caller="http" method="GET" route="/mcp" status=405"#),
    ];
    for (index, (request, words)) in cases.into_iter().enumerate() {
        Answer::to(request).await;
        let log = served.log();
        let lines: Vec<_> = log.lines().filter(|line| line.contains("answered")).collect();
        assert!(lines.len() == index + 1 && lines[index].contains(words), "{words}: {log}");
    }
}

#[test]
fn a_request_whose_client_leaves_is_logged_too() {
    let served = Served::start("-v --max-connections 8 --timeout 600");
    // That is the token's share of the connections, so its next request waits.
    let mut streams = [(); 6].map(|()| served.begin("GET /v1/events", ""));
    streams.iter_mut().for_each(|stream| expect(stream, "HTTP/1.1 200"));
    // The second request is read once the first, which needs no share, has been answered.
    let pipelined = format!(
        "\r\nGET /v1/pack HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {OWNER}\r\n"
    );
    let mut waiting = served.begin("GET /healthz", &pipelined);
    expect(&mut waiting, "HTTP/1.1 200");
    served.await_log(r#"route="/healthz""#);
    waiting.shutdown(std::net::Shutdown::Write).unwrap();
    served.await_log("status=499");
}

#[tokio::test]
async fn the_log_has_no_token_path_parameter_query_or_body() {
    let served = Served::start("-vv");
    for line in [
        r#"POST /v1/memories?project=zanzibar {"id": "zanzibar", "content": "zanzibar"}"#,
        "GET /v1/memories/zanzibar%0AINFO",
        "GET /v1/search?query=zanzibar&agent=zanzibar",
        "GET /zanzibar",
        "zanzibar /v1/pack",
    ] {
        served.send(OWNER, line).await;
        served.send("zanzibar", line).await;
    }
    let log = served.log();
    assert_eq!(log.matches("answered").count(), 10);
    assert!(!log.contains("zanzibar") && !log.contains(OWNER), "{log}");
}

#[tokio::test]
async fn a_client_s_id_is_kept_only_if_it_is_harmless() {
    let served = Served::start("-v");
    assert_eq!(id_of(&served, "GET /healthz", Some("edge-7_a.b")).await, "edge-7_a.b");
    for unfit in ["", "x\" caller=\"root", "x status=200", &"x".repeat(65)] {
        let id = id_of(&served, "GET /healthz", Some(unfit)).await;
        assert!(id.parse::<uuid::Uuid>().is_ok(), "{id}");
    }
    assert!(served.log().contains(r#"request_id="edge-7_a.b""#) && !served.log().contains("root"));
}

#[cfg(unix)]
#[test]
fn a_line_break_in_a_warning_starts_no_line() {
    let served = Served::in_home(crate::cli::Home::new(), "--token-file '../one\nINFO two'");
    std::fs::remove_file(served.home.path("one\nINFO two")).unwrap();
    served.await_log(r"cannot read ../one\nINFO two");
}

#[tokio::test]
async fn metrics_have_a_histogram_of_durations_for_each_route_s_pattern() {
    let served = Served::start("");
    for line in ["GET /v1/memories/zanzibar", "GET /v1/memories/b", "GET /zanzibar", "GET /b"] {
        served.send(OWNER, line).await;
    }
    let text = served.send(OWNER, "GET /metrics").await.text;
    let family = "annal_http_request_duration_seconds";
    assert!(text.contains(&format!("# TYPE {family} histogram\n")) && !text.contains("zanzibar"));
    for route in ["/v1/memories/{id}", "unmatched"] {
        let labels = format!(r#"method="GET",route="{route}""#);
        let bucket = format!("{family}_bucket{{{labels},le=");
        let buckets: Vec<_> = text.lines().filter_map(|it| it.strip_prefix(&bucket)).collect();
        assert!(buckets[0].starts_with(r#""0.001"} "#) && buckets[15] == r#""+Inf"} 2"#, "{text}");
        assert!(buckets.iter().map(|it| it.rsplit(' ').next()).is_sorted(), "{text}");
        assert!(text.contains(&format!("\n{family}_count{{{labels}}} 2\n")), "{text}");
        assert!(text.contains(&format!("\n{family}_sum{{{labels}}} ")), "{text}");
    }
}
