//! The requests on stdin. rmcp drops a line that it cannot parse, which leaves its client waiting.

use std::io::{self, BufRead, BufReader, Read, Write};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWriteExt};

/// The longest line that rmcp takes.
const LINE_BYTES: usize = 16 << 20;

/// One line of a stream, with its line feed.
struct Line<R> {
    stream: R,
    has_ended: bool,
}

impl<R: BufRead> Read for Line<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let count = self.stream.fill_buf()?.read(buffer)?;
        let end = buffer[..count].iter().position(|&byte| byte == b'\n');
        self.has_ended = end.is_some();
        let count = end.map_or(count, |end| end + 1);
        self.stream.consume(count);
        Ok(count)
    }
}

/// The error for a request, unless it has no id to be answered under. Only the id is kept in memory.
fn refusal(line: impl Read, code: i32, message: String) -> Option<Value> {
    #[derive(Deserialize)]
    struct Request {
        id: Value,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    let Request { id, .. } = serde_json::from_reader(BufReader::new(line)).ok()?;
    Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}

/// Answers a line that is too long or holds no JSON value, as with half an emoji. Passes on the others.
fn sift(mut accept: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        let (mut line, mut start) = (Line { stream: &mut stdin, has_ended: false }, Vec::new());
        let reply = match line.by_ref().take(LINE_BYTES as u64 + 1).read_to_end(&mut start)? {
            0 => return Ok(()),
            1..=LINE_BYTES => serde_json::from_slice::<Value>(&start).err().and_then(|cause| {
                refusal(&start[..], -32700, format!("the request is not valid JSON: {cause}"))
            }),
            _ => {
                let limit = LINE_BYTES >> 20;
                let message = format!("the request is over the limit of {limit} MiB; send less");
                let reply = refusal(Read::chain(&start[..], &mut line), -32600, message);
                io::copy(&mut line, &mut io::sink())?;
                reply
            }
        };
        match reply {
            Some(reply) => io::stdout().write_all(format!("{reply}\n").as_bytes())?,
            None if start.len() <= LINE_BYTES => accept(&start)?,
            None => tracing::warn!("dropped a line that is too long, and is no request"),
        }
    }
}

/// The lines that are not refused here.
pub fn requests() -> impl AsyncRead + Send + Unpin {
    let (mut accepted, requests) = tokio::io::duplex(1 << 16);
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || sift(|line| runtime.block_on(accepted.write_all(line))));
    requests
}
