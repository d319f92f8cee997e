//! The requests on stdin. rmcp drops a line that it cannot parse, which leaves its client waiting.

use std::io::Write;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};

/// The error for a request that has an id and yet holds no JSON value, as with half an emoji.
fn refusal(line: &[u8]) -> Option<Value> {
    #[derive(Deserialize)]
    struct Request<'a> {
        id: Value,
        #[serde(borrow, rename = "method")]
        _method: &'a RawValue,
    }
    let cause = serde_json::from_slice::<Value>(line).err()?;
    let id = serde_json::from_str::<Request<'_>>(&String::from_utf8_lossy(line)).ok()?.id;
    let error =
        json!({"code": -32700, "message": format!("the request is not valid JSON: {cause}")});
    Some(json!({"jsonrpc": "2.0", "id": id, "error": error}))
}

/// The lines that are not refused here.
pub fn requests() -> impl AsyncRead + Send + Unpin {
    let (mut accepted, requests) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let (mut stdin, mut line) = (BufReader::new(tokio::io::stdin()), Vec::new());
        while stdin.read_until(b'\n', &mut line).await? > 0 {
            match refusal(&line) {
                Some(reply) => std::io::stdout().write_all(format!("{reply}\n").as_bytes())?,
                None => accepted.write_all(&line).await?,
            }
            line.clear();
        }
        std::io::Result::Ok(())
    });
    requests
}
