//! The MCP server and the command line, beside the reference memory server. That has no projects, so
//! here one project has all the memories.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use annal::Engine;
use serde_json::{Value, json};

use crate::files::{annal, succeed};
use crate::measure::{alone, median, milliseconds, race, row};
use crate::workload::{self, ELEMENTS, Memory, Result, element, query};

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn start(command: &mut Command) -> Result<Self> {
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut client =
            Self { replies: BufReader::new(server.stdout.take().ok_or("no stdout")?), server };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}});
        client.ask("initialize", hello)?;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(client)
    }

    fn send(&mut self, message: Value) -> Result<()> {
        Ok(self
            .server
            .stdin
            .as_mut()
            .ok_or("no stdin")?
            .write_all(format!("{message}\n").as_bytes())?)
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<()> {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))?;
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        let result = serde_json::from_str::<Value>(&line)?["result"].take();
        if result.is_null() || result["isError"] == true { Err(line.into()) } else { Ok(()) }
    }

    fn call(&mut self, (tool, arguments): (&str, Value)) -> Result<()> {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }
}

impl Drop for Client {
    /// Waiting closes its stdin, which ends it.
    fn drop(&mut self) {
        let _ = self.server.wait();
    }
}

fn entity(memory: &Memory) -> Value {
    json!({"type": "entity", "name": memory.id, "entityType": memory.project, "observations": [memory.text]})
}

fn reference_file(path: &Path, size: usize) -> Result<()> {
    let mut file = std::io::BufWriter::new(std::fs::File::create(path)?);
    for name in (0..ELEMENTS).map(element) {
        writeln!(
            file,
            "{}",
            json!({"type": "entity", "name": name, "entityType": "element", "observations": []})
        )?;
    }
    for memory in (0..size).map(|n| Memory::numbered(n, 1)) {
        writeln!(file, "{}", entity(&memory))?;
        for to in &memory.elements {
            writeln!(
                file,
                "{}",
                json!({"type": "relation", "from": memory.id, "to": to, "relationType": "about"})
            )?;
        }
    }
    Ok(file.flush()?)
}

/// Write, read and search: annal's call, and the reference server's. That searches for one literal text.
fn calls(kind: &str, n: usize, size: usize) -> [(&'static str, Value); 2] {
    match kind {
        "write" => {
            let memory = Memory::numbered(size + n, 1);
            [
                ("remember", json!({"content": memory.text})),
                ("create_entities", json!({"entities": [entity(&memory)]})),
            ]
        }
        "read" => {
            let id = format!("m{}", n * 7919 % size);
            [("get_element", json!({"id": id})), ("open_nodes", json!({"names": [id]}))]
        }
        _ => {
            let word = json!({"query": query(n).split(' ').next()});
            [("search_memories", word.clone()), ("search_nodes", word)]
        }
    }
}

/// A read from the shell beside one of a store with a single memory, and the same as the first thing after
/// a writer was killed with the longest tail.
async fn one_shots(store: &Path, root: &Path, size: usize) -> Result<()> {
    let (small, baseline) = (workload::folder()?, "a store of one memory");
    succeed(annal(small.path()).args(["memory", "add", "One", "--id", "m0"]).current_dir(root))?;
    let read =
        |store: &Path| succeed(annal(store).args(["element", "get", "m0"]).current_dir(root));
    let times = race(100, async |_| read(store), async |_| read(small.path())).await?;
    row("a one-shot read from the shell, ms", times, baseline);

    let (rounds, tail) = if workload::is_bench() { (9, 127) } else { (1, 2) };
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        // A writer that closes makes a checkpoint, so the tail starts empty.
        succeed(annal(store).args(["memory", "add", &format!("Round {round}")]).current_dir(root))?;
        let mut writer = Client::start(annal(store).arg("mcp").current_dir(root))?;
        for n in 0..tail {
            writer.call(calls("write", 1000 + round * tail + n, size)[0].clone())?;
        }
        writer.server.kill()?;
        drop(writer);
        times[0].push(milliseconds(async { read(store) }).await?);
        times[1].push(milliseconds(async { read(small.path()) }).await?);
    }
    row("the same straight after a crash, ms", times.map(median), baseline);
    Ok(())
}

pub async fn run(size: usize, reference: Option<&Path>) -> Result<()> {
    let (store, root) = (workload::folder()?, workload::folder()?);
    let engine = Engine::open(&store).await?;
    workload::fill(&engine, workload::file(size, 1)?.path()).await?;
    engine.close().await;
    let file = root.path().join("memory.jsonl");
    reference.map_or(Ok(()), |_| reference_file(&file, size))?;
    let report = |what: &str, times: [f64; 2]| match reference {
        Some(_) => row(what, times, "the reference server"),
        None => alone(what, times[0]),
    };
    let ours = || Client::start(annal(store.path()).arg("mcp").current_dir(&root));
    let theirs = || {
        reference
            .map(|script| {
                Client::start(Command::new("node").arg(script).env("MEMORY_FILE_PATH", &file))
            })
            .transpose()
    };
    let call = |client: &mut Option<Client>, kind, n, side: usize| {
        client.as_mut().map_or(Ok(()), |client| client.call(calls(kind, n, size)[side].clone()))
    };

    let first = |mut client, side| call(&mut client, "read", 0, side).map(|()| client);
    let their_first = async |_| first(theirs()?, 1);
    report(
        "MCP start to first read, ms",
        race(10, async |_| first(Some(ours()?), 0), their_first).await?,
    );
    let one_shot =
        async |_| succeed(annal(store.path()).args(["element", "get", "m0"]).current_dir(&root));
    report("a one-shot read from the shell, ms", race(10, one_shot, their_first).await?);

    one_shots(store.path(), root.path(), size).await?;

    let (mut ours, mut theirs) = (Some(ours()?), theirs()?);
    let resident =
        |client: &Option<Client>| workload::memory_of(client.as_ref()?.server.id(), "VmRSS");
    resident(&ours).into_iter().for_each(|idle| alone("an idle MCP server, MB resident", idle));
    for kind in ["read", "search", "write"] {
        let times = race(
            50,
            async |n| call(&mut ours, kind, n, 0),
            async |n| call(&mut theirs, kind, n, 1),
        )
        .await?;
        report(&format!("{kind} over MCP, ms"), times);
    }
    if let Some(used) = resident(&ours) {
        report(
            "an MCP server after those, MB resident",
            [used, resident(&theirs).unwrap_or_default()],
        );
    }
    Ok(())
}
