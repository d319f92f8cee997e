//! Gives any bytes to each parser, and checks what has to hold whatever they are. The property tests
//! call this with mangled samples, and the targets in `fuzz/` with what the fuzzer makes of them.

use std::io::Cursor;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use annal::{
    BuildContext, Engine, ErrorCode, Form, GenerateFrames, Hash, Import, Input, Json, ListElements,
    ListFrames, LoadPatterns, MatchCommand, NewElement, NewPattern, NewTool, Options, Period,
    SearchMemories, SetState, SetTools, Tokenizer, TreeOptions, Workspace,
};
use annal_events::EventId;
use tempfile::TempDir;

/// What the bytes are taken for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Parser {
    /// The length of a header in two bytes, the header after its hash, and one payload.
    Record,
    Memories,
    Markdown,
    Yaml,
    Frames,
    Transcript,
    Tools,
    Patterns,
    /// Three lines: a trigger, a request, and the template of the parameters.
    Trigger,
    TreeTemplate,
    /// A date, a query, a handle, a cursor or an id.
    Argument,
    /// A file to outline.
    Source,
}

use Parser::*;

pub const IMPORTERS: [Parser; 7] = [Memories, Markdown, Yaml, Frames, Transcript, Tools, Patterns];

impl Parser {
    /// Inputs that it accepts.
    pub fn samples(self) -> Vec<Vec<u8>> {
        let texts: &[&str] = match self {
            Record => return golden_records(),
            Memories => &[
                include_str!("../../../examples/data/memories.jsonl"),
                r#"{"schema_version": "1", "project_id": null, "memories": [{"id": "m", "type": "fact", "confidence": 0.5,
                    "content": {"summary": "Short", "details": "Long"}, "expires_at": "15 March 2099"}]}"#,
                r#"{"type": "entity", "name": "Ann", "entityType": "person", "observations": ["Likes tea"]}
                   {"type": "relation", "from": "Ann", "to": "Bob", "relationType": "knows"}"#,
                r#"[{"type": "skill", "name": "Review", "data": {"a": [1]}, "links": [{"type": "uses", "to": "m", "strength": 1}]}]"#,
            ],
            Markdown => &[
                "---\ntitle: Café\ntags: [a, '#b']\naliases: x, y\ndate: 2024-03-15\nrelated: [[Smith, J]]\nmetadata: {n: 1.10}\n---\n# Head\nSee [[../other#part|it]] and [[note.md]].\n",
            ],
            Yaml => &[
                "metadata:\n  id: ann\n  type: persona\n  name: Ann\n  version: 1.10\n  tags: [no, 007]\ndata:\n  traits: &t {calm: true}\n  again: *t\n",
                "metadata: {id: m, type: memory}\ndata:\n  content: |\n    Two\n    lines\n  confidence: 0.5\n  links:\n    - {type: uses, to: ann}\n",
            ],
            Frames => &[
                r#"{"path": "note.md", "content": "A note", "writer": "w", "frame_type": "t", "input_cut": true,
                    "usage": {"input_tokens": 3, "output_tokens": 4}, "created_at": "2024-03-15"}"#,
            ],
            Transcript => &[
                include_str!("../../../examples/data/transcript.json"),
                r#"{"system": [{"type": "text", "text": "Be brief"}], "goals": ["Look"], "tools": [{"name": "look"}], "messages": [
                    {"role": "user", "content": [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}]},
                    {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm", "signature": "s"},
                        {"type": "tool_use", "id": "a", "name": "look", "input": {"at": 1}}]},
                    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": "No"},
                        {"type": "text", "text": "Go on"}]}]}"#,
            ],
            Tools => &[
                r#"[{"type": "function", "function": {"name": "a", "strict": true, "parameters": {"type": "object"}}},
                    {"name": "b", "description": "B", "input_schema": {"properties": {}}}, {"name": "c", "inputSchema": {}}]"#,
            ],
            Patterns => &[
                include_str!("../../../examples/data/commands.json"),
                r#"<?xml version="1.0"?><CommandMap><PatternGroup type="g"><Pattern id="p" confidence="0.9"><Linguistic>
                    <Trigger>copy * &amp; <![CDATA[*]]></Trigger><Examples><Example>copy 1 &#38; b</Example></Examples><Variables>
                    <Variable name="n" type="integer" position="1"/><Variable name="to"><Validation><AllowedValues>
                    <Value>b</Value></AllowedValues></Validation></Variable></Variables></Linguistic><ToolMapping><Tool name="cp"/>
                    <Parameters><Parameter name="x" value="${n}"/></Parameters></ToolMapping><UsageStats><SuccessCount>3</SuccessCount>
                    <AverageLatency>1.5s</AverageLatency><LastUsed>2024-03-15</LastUsed></UsageStats></Pattern></PatternGroup></CommandMap>"#,
            ],
            Trigger => &[
                "show {n:integer} of * in {where:a|b}\nPlease show 5 of it in b.\n{\"n\": \"${n}\", \"t\": [\"$${ ${1}\", \"${where == 'b'}\"]}",
                "tag \\{x\\} {tags:list} {on:bool}\ntag {x} a, b and c yes\n{\"all\": \"[${tags}, ${on}]\"}",
                "备份 {name} {size:number:1.5|2}\n备份 数据库 1.5\n",
            ],
            TreeTemplate => &[
                r#"{"nodes": [{"id": "a", "title": "A", "priority": 3, "description": {"k": 1}, "children": [{"title": "B"}]}]}"#,
            ],
            Argument => &[
                "Friday, Mar. 15th, 2024 at 2:30:00 pm -0500",
                "2024-03-15T14:30:00.5+02:00",
                "1710513000.25",
                "2024年3月15日",
                "0-0",
                "12.0",
                "\"rm -rf\" src/main.rs parseHTTPReply 数据库",
            ],
            Source => &[
                "//! Doc.\n/// One.\npub fn one(a: &str) -> u8 { 1 }\nimpl A { fn é() {} }\n# Head\n\n```\n# code\n```\ndef f(x):\n    \"Doc\"\n",
            ],
        };
        texts.iter().map(|text| text.as_bytes().to_vec()).collect()
    }
}

fn golden_records() -> Vec<Vec<u8>> {
    let golden = include_str!(
        "../../../events/src/record/snapshots/annal_events__record__tests__every_kind_of_event_has_golden_bytes_that_read_back.snap"
    );
    let bytes = |hex: &str| -> Vec<u8> {
        (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
            .collect()
    };
    let mut records = Vec::<Vec<u8>>::new();
    for line in golden.lines() {
        if let Some(header) = line.strip_prefix("  header  ").map(|hex| bytes(&hex[64..])) {
            records.push([&(header.len() as u16).to_be_bytes()[..], &header].concat());
        } else if let Some(hex) = line.strip_prefix("  payload ") {
            records.last_mut().unwrap().extend(bytes(hex));
        }
    }
    records
}

/// The hashes are made to match, so that the decoder gets past them.
fn record(bytes: &[u8]) -> Option<()> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (header, payload) = rest.split_at(usize::from(u16::from_be_bytes(*length)).min(rest.len()));
    let (mut header, mut payloads) = (header.to_vec(), Vec::new());
    let position = u64::from_be_bytes(*header.get(1..)?.first_chunk()?) % (1 << 48);
    if !payload.is_empty() {
        *header.last_chunk_mut()? = *Hash::of(payload).as_bytes();
        payloads.push((EventId::new(position, 0), payload.to_vec()));
    }
    let hash = Hash::of(&header);
    let record =
        annal_events::open_rows(position, [hash.as_bytes(), &header[..]].concat(), payloads)
            .ok()?;
    assert_eq!((record.position, record.hash), (position, hash));
    for (skeleton, payload) in record.events.iter().filter_map(|event| event.to_json().ok()) {
        for json in payload.iter().chain([&skeleton]) {
            json.decode::<serde::de::IgnoredAny>().unwrap();
        }
    }
    Some(())
}

/// A tokenizer that has no tables to load.
struct Bytes;

impl Tokenizer for Bytes {
    fn name(&self) -> &str {
        "bytes"
    }

    fn count(&self, text: &str) -> u64 {
        text.len().div_ceil(4) as u64
    }
}

/// The reply, unless the input was refused. An error that blames the store is a caught panic.
#[track_caller]
fn accepted<T>(outcome: annal::Result<T>) -> Option<T> {
    if let Err(error) = &outcome {
        use ErrorCode::*;
        assert!(
            ![Damaged, Io, Closed, OutcomeUnknown, NewerStore].contains(&error.code()),
            "{error:?}"
        );
    }
    outcome.ok()
}

/// A store in which each input gets a project of its own.
pub struct Mill {
    engine: Engine,
    dir: TempDir,
    inputs: AtomicU64,
}

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().build().unwrap());

impl Default for Mill {
    fn default() -> Self {
        Self::with(Options::default().tokenizer(Bytes))
    }
}

impl Mill {
    pub fn with(options: Options) -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir(dir.path().join("files")).unwrap();
        std::fs::write(dir.path().join("files/note.md"), "A file.").unwrap();
        let engine =
            RUNTIME.block_on(Engine::open_with(dir.path().join("store"), options)).unwrap();
        let engine = engine.in_workspace(Workspace::at(dir.path().join("files")).unwrap());
        Self { engine, dir, inputs: AtomicU64::new(0) }
    }

    /// Returns whether the parser accepted the bytes.
    pub fn feed(&self, parser: Parser, bytes: &[u8]) -> bool {
        let engine =
            self.engine.in_project(self.inputs.fetch_add(1, Ordering::Relaxed).to_string());
        RUNTIME.block_on(self.parse(&engine, parser, bytes)).is_some()
    }

    fn file(&self, name: &str, bytes: &[u8]) -> Input {
        let path = self.dir.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        Input::path(path)
    }

    async fn parse(&self, engine: &Engine, parser: Parser, bytes: &[u8]) -> Option<()> {
        let stream = || Input::stream("input", Cursor::new(bytes.to_vec()));
        let text = String::from_utf8_lossy(bytes);
        match parser {
            Record => record(bytes),
            Memories | Markdown | Yaml => {
                let name = if parser == Markdown {
                    "in.md"
                } else if parser == Yaml {
                    "in.yaml"
                } else {
                    "in.json"
                };
                let import = || engine.import_memories(Import::new(self.file(name, bytes)));
                all_or_nothing(engine, import()).await?;
                let again = import().await.unwrap();
                assert_eq!(
                    (again.created, again.updated),
                    (0, 0),
                    "a repeated import changes something"
                );
                Some(())
            }
            Frames => {
                engine.scan().await.unwrap();
                all_or_nothing(engine, engine.import_frames(Import::new(stream()))).await?;
                engine.list_frames(ListFrames::default()).await.unwrap();
                Some(())
            }
            Transcript => {
                all_or_nothing(engine, engine.import_session("s", stream())).await?;
                engine.export_session("s").await.unwrap();
                lay_out(engine).await
            }
            Tools => {
                let tools = accepted(stream().read_tools())?;
                all_or_nothing(
                    engine,
                    engine.set_tools(SetTools::new("s").definitions(tools.clone())),
                )
                .await?;
                for schema in tools {
                    accepted(engine.register_tool(NewTool::new("t").schema(schema)).await);
                }
                lay_out(engine).await
            }
            Patterns => {
                let load = || engine.load_patterns(LoadPatterns::new(stream()));
                let first = all_or_nothing(engine, load()).await?;
                let again = load().await.unwrap();
                assert_eq!(
                    (again.created, again.updated),
                    (0, 0),
                    "a repeated load changes something"
                );
                (first.failed == 0).then_some(())
            }
            Trigger => {
                let mut lines = text.splitn(3, '\n');
                let (mut pattern, request) = (NewPattern::new(lines.next()?, "t"), lines.next()?);
                pattern.parameters = lines.next().and_then(|template| template.parse().ok());
                let saved = accepted(engine.add_pattern(pattern.id("p").runtime(true)).await);
                let call = accepted(engine.match_command(MatchCommand::new(request)).await);
                saved?;
                engine.remove_pattern("p").await.unwrap();
                let parameters = call?.parameters?;
                assert!(
                    parameters.fields().is_ok(),
                    "the parameters are no JSON object: {parameters}"
                );
                Some(())
            }
            TreeTemplate => {
                let options = TreeOptions::default().template(text.parse().ok()?);
                engine.set_state(SetState::new("s").task("Work")).await.unwrap();
                accepted(engine.context_tree("s", options).await).map(drop)
            }
            Argument => {
                if let Some(period) = accepted(text.parse::<Period>()) {
                    assert!(period.start() <= period.end());
                }
                assert!(
                    text.parse::<Hash>()
                        .ok()
                        .is_none_or(|hash| hash.to_string().eq_ignore_ascii_case(&text))
                );
                let (mut elements, mut frames) = (ListElements::default(), ListFrames::default());
                (elements.cursor, frames.cursor) = (Some(text.to_string()), Some(text.to_string()));
                accepted(engine.list_elements(elements).await);
                accepted(engine.list_frames(frames).await);
                accepted(engine.get_job(&text).await);
                accepted(engine.show_context(&text).await);
                let message = Json::object([
                    ("role", Json::string("user")),
                    ("content", Json::string(&text)),
                ]);
                accepted(engine.import_session("s", Input::text(message.as_str())).await);
                accepted(engine.restore_entries("s", &text).await);
                accepted(engine.add_element(NewElement::memory(&*text)).await);
                accepted(engine.search_memories(SearchMemories::new(&*text)).await).map(drop)
            }
            Source => {
                for name in ["files/a.rs", "files/a.py", "files/a.md"] {
                    self.file(name, bytes);
                }
                engine.scan().await.unwrap();
                let outlined = engine.generate_frames(GenerateFrames::default()).await;
                assert!(outlined.is_ok(), "{outlined:?}");
                Some(())
            }
        }
    }
}

/// Input that is refused has written nothing.
async fn all_or_nothing<T>(
    engine: &Engine,
    write: impl Future<Output = annal::Result<T>>,
) -> Option<T> {
    let position = async || engine.stats().await.unwrap().position;
    let before = position().await;
    let reply = accepted(write.await);
    assert!(reply.is_some() || position().await == before, "refused input was written");
    reply
}

/// A session that was accepted can be laid out in every form.
async fn lay_out(engine: &Engine) -> Option<()> {
    for &form in Form::ALL {
        let request = BuildContext::default().session("s").form(form).dry_run(true);
        let context = accepted(engine.build_context(request).await)?;
        context.request.decode::<serde::de::IgnoredAny>().unwrap();
        assert!(context.tokens <= context.budget);
    }
    Some(())
}
