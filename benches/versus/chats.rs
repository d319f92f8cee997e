//! Importing ChatGPT's export, beside one of a tenth of the size.

use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Map, json};

use crate::files::annal;
use crate::measure::{row, same};
use crate::workload::{self, Result};

const MESSAGES: usize = 40;

/// Its size in megabytes, the seconds that it took, and the peak of resident megabytes.
fn import(conversations: usize) -> Result<[f64; 3]> {
    let (folder, mut rng) = (workload::folder()?, fastrand::Rng::with_seed(5));
    let (path, result) = (folder.path().join("conversations.json"), folder.path().join("result"));
    let mut file = BufWriter::new(std::fs::File::create(&path)?);
    for id in 0..conversations {
        let node = |at: usize| {
            let (role, bytes) = [("user", 400), ("assistant", 4300)][at % 2];
            let content =
                json!({"content_type": "text", "parts": [workload::text(&mut rng, bytes)]});
            let message = json!({"author": {"role": role}, "create_time": 1_700_000_000 + at, "content": content});
            (format!("n{}", at + 1), json!({"parent": format!("n{at}"), "message": message}))
        };
        let (mapping, last) = (Map::from_iter((0..MESSAGES).map(node)), format!("n{MESSAGES}"));
        let conversation = json!({"id": id, "current_node": last, "mapping": mapping});
        write!(file, "{}{conversation}", if id == 0 { '[' } else { ',' })?;
    }
    write!(file, "]")?;
    let size = file.into_inner()?.metadata()?.len() as f64 / 1e6;

    let (mut command, start, mut peak) = (annal(&folder.path().join("store")), Instant::now(), 0.0);
    command.args(["session", "import", "--json", "chat"]).arg(path);
    let mut child = command.stdout(Stdio::from(std::fs::File::create(&result)?)).spawn()?;
    while child.try_wait()?.is_none() {
        peak = workload::memory_of(child.id(), "VmHWM").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read(result)?)?;
    same("the messages stored", report["stored"].clone(), json!(conversations * MESSAGES))?;
    Ok([size, seconds, peak])
}

pub fn run(conversations: usize) -> Result<()> {
    let (small, large) = (import(conversations / 10)?, import(conversations)?);
    for (at, what) in ["size, MB", "import, s", "peak resident, MB"].into_iter().enumerate() {
        row(&format!("ChatGPT's export: {what}"), [large[at], small[at]], "a tenth of it");
    }
    Ok(())
}
