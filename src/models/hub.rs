//! The Hugging Face hub: which files a model has, and their bytes.

use std::io::{self, Cursor, Read};
use std::time::Duration;

use reqwest::{Client, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::providers::{explain, is_loopback};
use crate::{Error, ErrorCode, Result};

const USUAL_ADDRESS: &str = "https://huggingface.co";
const MAX_LISTING_BYTES: u64 = 32 << 20;

pub(super) struct Hub {
    address: Url,
    client: Client,
    runtime: Handle,
}

/// A file of a model's repository.
#[derive(Deserialize)]
pub(super) struct Entry {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    /// The id of its blob in git.
    pub oid: String,
    /// For a large file, whose blob is only a pointer.
    pub lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
pub(super) struct LargeFile {
    /// Its SHA-256.
    pub oid: String,
}

/// A body that a task of the engine's runtime is fetching. It ends early when the engine closes.
pub(super) struct Download {
    chunks: mpsc::Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let count @ 1.. = self.chunk.read(buffer)? {
                return Ok(count);
            }
            let Some(chunk) = self.chunks.blocking_recv() else { return Ok(0) };
            self.chunk = Cursor::new(chunk?);
        }
    }
}

pub(super) fn failed(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Unavailable, format!("the download failed: {why}")).with_hint(
        "nothing was changed; check the connection, HTTPS_PROXY and HF_ENDPOINT, and try again, or install from a folder",
    )
}

/// Whether it can be a part of a path on the hub, and nothing more.
pub(super) fn is_plain(segment: &str) -> bool {
    segment.starts_with(|first: char| first != '.')
        && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

impl Hub {
    pub(super) fn new(address: Option<&str>, runtime: Handle) -> Result<Self> {
        let address = Url::parse(address.unwrap_or(USUAL_ADDRESS)).ok();
        let address = address.filter(|url| matches!(url.scheme(), "http" | "https"));
        let address = address.ok_or_else(|| {
            Error::invalid("the hub's address must start with http:// or https://")
                .with_hint("correct HF_ENDPOINT")
        })?;
        let client = Client::builder()
            .user_agent(concat!("annal/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            // A mirror may fetch all of a file before it sends any.
            .read_timeout(Duration::from_secs(300));
        let client = if is_loopback(&address) { client.no_proxy() } else { client };
        Ok(Self { address, client: client.build().map_err(|it| failed(explain(it)))?, runtime })
    }

    /// The newest commit of a model, and its files.
    pub(super) fn list(&self, name: &str) -> Result<(String, Vec<Entry>)> {
        #[derive(Deserialize)]
        struct Revision {
            sha: String,
        }
        let Revision { sha } =
            self.json(name, &format!("api/models/{name}/revision/main"), None)?;
        if !is_plain(&sha) {
            return Err(failed("the hub names no commit"));
        }
        let tree = format!("api/models/{name}/tree/{sha}");
        Ok((sha, self.json(name, &tree, Some("recursive=true"))?))
    }

    pub(super) fn open(&self, name: &str, revision: &str, file: &str) -> Result<Download> {
        self.get(name, &format!("{name}/resolve/{revision}/{file}"), None)
    }

    fn json<T: DeserializeOwned>(&self, name: &str, path: &str, query: Option<&str>) -> Result<T> {
        let mut body = Vec::new();
        self.get(name, path, query)?
            .take(MAX_LISTING_BYTES)
            .read_to_end(&mut body)
            .map_err(failed)?;
        serde_json::from_slice(&body).map_err(|why| failed(format!("the hub's listing: {why}")))
    }

    fn get(&self, name: &str, path: &str, query: Option<&str>) -> Result<Download> {
        let mut url = self.address.clone();
        url.set_path(&format!("{}/{path}", self.address.path().trim_end_matches('/')));
        url.set_query(query);
        let request = self.client.get(url);
        let ((answer, status), (sender, chunks)) = (oneshot::channel(), mpsc::channel(16));
        self.runtime.spawn(async move {
            let mut response = match request.send().await {
                Ok(response) => response,
                Err(error) => return drop(answer.send(Err(explain(error)))),
            };
            let _ = answer.send(Ok(response.status()));
            while let Some(chunk) = response.chunk().await.transpose() {
                let is_last = chunk.is_err();
                let chunk = chunk.map(Vec::from).map_err(|it| io::Error::other(explain(it)));
                if sender.send(chunk).await.is_err() || is_last {
                    break;
                }
            }
        });
        match status.blocking_recv().map_err(|_| failed("the engine closed"))?.map_err(failed)? {
            StatusCode::OK => Ok(Download { chunks, chunk: Cursor::default() }),
            // The hub does not tell a private model from one that does not exist.
            status if matches!(status.as_u16(), 401 | 403 | 404) => Err(Error::new(
                ErrorCode::NotFound,
                format!("the hub does not offer {name} (HTTP {})", status.as_u16()),
            )
            .with_hint("check the name; if it needs a login, download it and give its folder")),
            status => Err(failed(format!("HTTP {}", status.as_u16()))),
        }
    }
}
