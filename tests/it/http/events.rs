//! The log, in pages and as a stream.

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::{Answer, OTHER, OWNER, Served, items};

pub struct Stream {
    response: Response,
    unread: Vec<u8>,
}

impl Stream {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { response, unread: Vec::new() }
    }

    /// The next record, or `None` if the stream has ended in good order.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            if let Some((id, data)) = event.split_once("\ndata: ") {
                let record: Value = data.parse().unwrap();
                assert_eq!(id, format!("id: {}", record["position"]));
                return Some(record);
            }
        }
    }

    async fn position(&mut self) -> Option<u64> {
        self.next().await?["position"].as_u64()
    }
}

async fn remember(served: &Served, project: &str, content: &str) {
    served
        .ok(&format!("POST /v1/memories?project={project} {}", json!({ "content": content })))
        .await;
}

#[tokio::test]
async fn a_stream_follows_every_process_and_resumes_by_position() {
    let served = Served::start("");
    let request =
        |query: &str| served.request(&format!("GET /v1/events?{query}")).bearer_auth(OWNER);
    let mut stream = Stream::open(request("")).await;
    let forged = "one\n\nid: 99\r\ndata: {}";
    remember(&served, "shop", forged).await;
    assert_eq!(stream.next().await.unwrap()["events"][0]["payload"]["content"], forged);
    served.home.json("memory add two");
    assert_eq!(stream.next().await.unwrap()["by"], "cli");
    drop(stream);

    remember(&served, "shop", "three").await;
    assert_eq!(Stream::open(request("from=2")).await.position().await, Some(2));
    let mut resumed = Stream::open(request("from=1&to=4").header("Last-Event-ID", 2)).await;
    assert_eq!(resumed.position().await, Some(3));
    remember(&served, "shop", "four").await;
    assert_eq!([resumed.position().await, resumed.position().await], [Some(4), None]);

    Answer::to(request("").header("Last-Event-ID", "x")).await.refuses(400, "not a position");
    Answer::to(request("kinds=elements")).await.refuses(400, "no event kind");
}

#[tokio::test]
async fn a_bound_token_s_stream_skips_other_projects() {
    let served = Served::start("");
    let mut stream = Stream::open(served.request("GET /v1/events").bearer_auth(OTHER)).await;
    remember(&served, "shop", "theirs").await;
    remember(&served, "shop2", "its own").await;
    assert_eq!(stream.position().await, Some(2));
}

#[tokio::test]
async fn pages_go_back_from_the_newest_record() {
    let served = Served::start("");
    for (content, project) in ["shop", "shop2", "shop", "shop"].iter().enumerate() {
        remember(&served, project, &content.to_string()).await;
    }
    let page = async |query: &str| {
        let page = served.ok(&format!("GET /v1/log?{query}")).await;
        json!([
            items(&page["records"]).map(|it| &it["position"]).collect::<Vec<_>>(),
            page["next_to"]
        ])
    };
    assert_eq!(page("limit=3").await, json!([[4, 3, 2], 1]));
    assert_eq!(page("limit=3&to=1").await, json!([[1], null]));
    assert_eq!(page("project=shop&kinds=element&from=2").await, json!([[4, 3], null]));

    let hash = served.ok("GET /v1/chain").await["hash"].as_str().unwrap().to_owned();
    for (position, ok) in [(4, true), (3, false)] {
        let line = format!("GET /v1/chain/verification?head={position}:{hash}");
        assert_eq!(served.ok(&line).await["ok"], ok);
    }
}

#[tokio::test]
async fn run_queue_works_on_jobs_that_are_left_in_the_background() {
    let served = Served::start("--run-queue");
    served.home.write("shop/lib.rs", "pub fn refund() {}\n");
    let mut frames =
        Stream::open(served.request("GET /v1/events?kinds=frame").bearer_auth(OWNER)).await;
    served.ok("POST /v1/scans").await;
    served.ok(r#"POST /v1/frames/generate {"path": "lib.rs", "background": true}"#).await;
    assert!(frames.next().await.unwrap().to_string().contains("pub fn refund()"));
}
