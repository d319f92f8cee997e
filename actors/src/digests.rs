//! The digest of each command, as release 0.1 computes it. Stores hold these, so none may change.

use std::collections::BTreeSet;

use annal_events::event::{
    FrameBody, FrameLinks, JobSpec, LearnTask, Node, NodeKind, PastUsage, Span, SummaryBody,
    SummaryLinks, Task, Usage,
};
use annal_events::{EventId, Hash};
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use crate::calls::{EndCall, RecordCall, Request, StartCall};
use crate::context::{BuildRequest, Inject, Occasion};
use crate::frames::{
    ConfirmFrame, Destination, Enqueue, EraseFrame, GenerateFrames, ImportFrames, ImportedFrame,
    PlaceFrame, RetractFrame, Scan,
};
use crate::graph::{ApplyInference, CleanGraph, NewLink, Unlink};
use crate::memory::{Coverage, ImportChunk, Imported, NewElement, RemoveElement, UpdateElement};
use crate::patterns::{
    EnsurePattern, EnsurePatterns, LoadedPattern, NewPattern, NewTool, PatternOutcome,
    PersistPattern, RemovePattern, RemoveTool, UpdatePattern,
};
use crate::queue::{ChangeJobs, Work, WorkQueue};
use crate::session::{
    AppendEntries, ArchiveEntries, Capture, EraseSession, ForkSession, Happening, ImportEntries,
    PopEntries, RecordActivity, RestoreEntries, SetGoals, SetState, SetTools,
};
use crate::state::{StateWrite, WriteState};
use crate::workflows::{
    EnqueueLesson, EnqueueSummary, EraseCall, EraseJobErrors, EraseNamespace, EraseOwner,
    ErasePattern, EraseReceipt, EraseTool, FinishErasures, FinishJob, FinishLesson, FinishSummary,
    Policy, RunRetention,
};
use crate::workspace::Site;
use crate::{Command, Writer};

fn digest<C: Command>(command: &C) -> (&'static str, String) {
    (C::STORED_NAME, crate::command::digest(command).unwrap().to_string())
}

fn parse<T: DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).unwrap()
}

fn id(position: u64) -> EventId {
    EventId::new(position, 1)
}

fn time() -> Timestamp {
    "2026-03-15T14:30:00.000123Z".parse().unwrap()
}

fn site() -> Site {
    Site { root: "/shop".into(), ignore: vec!["vendor/".into()], ..Site::default() }
}

fn writer() -> Writer {
    let prompts = Writer::new("docs").provider("local").system_prompt("You document.");
    prompts.user_prompt_file("A file.").user_prompt_directory("A folder.")
}

fn node() -> Node {
    Node { id: Hash::of("node"), content: Hash::of("content"), kind: NodeKind::Binary, size: 7 }
}

fn element() -> NewElement {
    parse(
        r#"{"type": "skill", "id": "e", "name": "n", "content": "c", "description": "d",
        "version": "2", "author": "au", "tags": ["t"], "is_active": false,
        "created_at": "2026-01-02T03:04:05Z", "updated_at": "2026-02-03T04:05:06Z",
        "search_index": ["si"], "metadata": {"m": 1.10}, "data": {"z": [1]}, "related_to": ["r"],
        "links": [{"type": "uses", "to": "l", "strength": 0.5}], "project_id": "p", "scope": "task",
        "repo_id": "re", "task_id": "ta", "agent_id": "ag", "kind": "k", "details": "de",
        "confidence": 0.75, "key": "ke", "source": "so", "expires_at": "2100-01-01T00:00:00Z",
        "allow_secrets": true, "if_revision": 3}"#,
    )
}

fn update() -> UpdateElement {
    parse(
        r#"{"id": "e", "type": "skill", "if_revision": 3, "name": "n", "content": "c",
        "description": "d", "version": "2", "author": "au", "tags": ["t"], "add_tags": ["a"],
        "remove_tags": ["b"], "is_active": false, "search_index": ["si"], "metadata_set": {"m": 1.10},
        "metadata_add": [["x", "y"]], "metadata_remove": ["w"], "related_to": ["r"], "data": {"z": [1]},
        "links": [{"type": "uses", "to": "l", "strength": 0.5}], "kind": "k", "details": "de",
        "confidence": 0.75, "key": "ke", "source": "so", "expires_at": "2100-01-01T00:00:00Z",
        "never_expires": true, "allow_secrets": true}"#,
    )
}

fn elements() -> ImportChunk {
    let item = |coverage| Imported {
        element: element(),
        shared: true,
        coverage,
        comebacks: 2,
        id_is_path: true,
        user: None,
    };
    let items = [Coverage::Whole, Coverage::Pack, Coverage::Links].map(item).into();
    ImportChunk { items, input: Hash::of("input") }
}

fn generate() -> GenerateFrames {
    parse(
        r#"{"path": "src", "writer": "docs", "frame_type": "ft", "force": true, "background": true,
        "priority": "high", "skip_failed": true, "dry_run": true}"#,
    )
}

fn frame() -> PlaceFrame {
    let request = crate::frames::PutFrame::new(Hash::of("node"), "c").writer("docs");
    let request = request.frame_type("ft").allow_secrets(true);
    PlaceFrame { request, destination: Destination::default() }
}

fn frames() -> ImportFrames {
    let frame = ImportedFrame {
        path: "src/lib.rs".into(),
        content: "c".into(),
        frame_id: Some("f".into()),
        node_id: Some(node().id),
        content_hash: Some(node().content),
        node_kind: Some(node().kind),
        frame_type: Some("ft".into()),
        writer: Some("docs".into()),
        provider: Some("local".into()),
        model: Some("small".into()),
        prompt_hash: Some(Hash::of("prompt")),
        usage: Some(Usage::new(30, 5, 20)),
        input_cut: true,
        output_cut: true,
        created: Some(time()),
        ..ImportedFrame::default()
    };
    ImportFrames {
        are_own: false,
        site: site(),
        frames: vec![frame],
        allow_secrets: true,
        input: Hash::of("input"),
    }
}

fn finished_job() -> FinishJob {
    let body = FrameBody {
        id: "f".into(),
        path: "src/lib.rs".into(),
        node: node(),
        root: Some("/shop".into()),
        frame_type: "ft".into(),
        writer: "docs".into(),
        provider: Some("local".into()),
        model: Some("small".into()),
        prompt_hash: Some(Hash::of("prompt")),
        usage: Some(Usage::new(30, 5, 20)),
        input_cut: true,
        output_cut: true,
        created: time(),
        content: "c".into(),
        ..FrameBody::default()
    };
    let links = FrameLinks { job: Some(id(4)), used: Some(35), sources: vec![id(3)] };
    FinishJob { claim: id(5), links, body }
}

fn finished_summary() -> FinishSummary {
    let body = SummaryBody {
        content: "c".into(),
        writer: "docs".into(),
        provider: "local".into(),
        model: "small".into(),
        usage: Some(Usage::new(30, 5, 20)),
    };
    let span = Span { session: id(2), entries: 1..4 };
    FinishSummary { claim: id(5), links: SummaryLinks { span, job: id(4), used: Some(35) }, body }
}

fn summary_job() -> EnqueueSummary {
    EnqueueSummary(JobSpec {
        writer: "docs".into(),
        provider: "local".into(),
        system: "You document.".into(),
        instruction: "Summarise.".into(),
        task: Task::Summary(Span { session: id(2), entries: 1..4 }),
    })
}

fn work() -> Work {
    let stop = tokio::sync::oneshot::channel().1;
    Work { request: WorkQueue::default().follow(true), only: Some(vec![id(4)]), stop }
}

fn pattern() -> NewPattern {
    parse(
        r#"{"trigger": "open {path}", "tool": "read", "id": "p", "parameters": {"file": "${path}"},
        "confidence": 0.75, "active": false, "origin": "o", "session": "s", "runtime": true,
        "group": "g", "version": "2", "examples": ["open a"], "allow_secrets": true}"#,
    )
}

fn patterns() -> EnsurePatterns {
    let past = PastUsage {
        successes: 4,
        failures: 1,
        average_latency_ms: Some(12.5),
        last_used: Some(time()),
    };
    EnsurePatterns(vec![LoadedPattern { pattern: pattern(), past }])
}

fn pattern_update() -> UpdatePattern {
    parse(
        r#"{"id": "p", "trigger": "open {path}", "tool": "read", "parameters": {"file": "${path}"},
        "confidence": 0.75, "active": false, "examples": ["open a"], "if_revision": 3,
        "allow_secrets": true}"#,
    )
}

fn tool() -> NewTool {
    parse(
        r#"{"name": "read", "description": "d", "schema": {"type": "object"}, "nlp": "open {path}",
        "allow_secrets": true}"#,
    )
}

fn entries() -> AppendEntries {
    parse(r#"{"session": "s", "messages": [{"role": "user", "content": "Hi"}], "if_revision": 3}"#)
}

fn transcript() -> ImportEntries {
    ImportEntries {
        request: entries(),
        file: Hash::of("input"),
        continues: true,
        prompt_changes: vec![2],
        keeps_times: true,
    }
}

fn tools() -> SetTools {
    parse(r#"{"session": "s", "definitions": [{"name": "read"}], "allow": ["re*"]}"#)
}

fn state() -> SetState {
    parse(r#"{"session": "s", "task": "t", "preferences": {"p": 1}, "user_data": {"u": "x"}}"#)
}

fn activity() -> RecordActivity {
    parse(
        r#"{"session": "s", "tool": "read", "workflow": "w", "step": "st", "status": "failed",
        "duration_ms": 12, "detail": "d"}"#,
    )
}

fn compaction() -> ArchiveEntries {
    let request = parse(r#"{"session": "s", "keep": 2, "summary_writer": "docs"}"#);
    ArchiveEntries { request, summariser: Some(writer()), clear: true }
}

fn started_call() -> StartCall {
    let request = Request::parse(annal_events::event::Form::OpenAi, "{}".into()).unwrap();
    StartCall { provider: "local".into(), session: Some("s".into()), budget: Some(900), request }
}

fn context() -> BuildRequest {
    let request = parse(
        r#"{"query": "q", "session": "s", "budget": 900, "form": "openai", "repo": "re", "task": "ta",
        "agent": "ag", "threshold": 0.5, "paths": ["src"], "scan": true, "allow_tools": ["re*"],
        "tree": {"query": "tq", "template": [{"title": "T"}], "max_nodes": 5, "max_tokens": 60,
        "max_executions": 2}, "goals_every": 3, "summary_writer": "docs", "dry_run": true}"#,
    );
    BuildRequest { request, site: Some(site()), summariser: Some(writer()), call: None }
}

fn lesson() -> LearnTask {
    LearnTask { span: Span { session: id(1), entries: 2..4 }, known: vec![id(3)] }
}

fn lesson_job() -> EnqueueLesson {
    let spec = JobSpec { task: Task::Learn(lesson()), ..summary_job().0 };
    EnqueueLesson { spec, tokens: 9, is_awaited: true }
}

fn finished_lesson() -> FinishLesson {
    let (writer, reply) = ("docs".into(), "{}".into());
    FinishLesson { claim: id(5), job: id(4), used: Some(9), writer, task: lesson(), reply }
}

#[test]
#[rustfmt::skip]
fn every_command_has_the_name_and_the_digest_that_it_was_released_with() {
    let pins = [
        (digest(&element()), "add_element",
            "9c6df73336ca46e010292b9ceeebd265ea73a29ec975d3b3995c14a2392acd08"),
        (digest(&update()), "update_element",
            "4799109cd1a227963e768ba3cea605d02d9b69c2fe2e530a0657c1aff575ea37"),
        (digest(&parse::<RemoveElement>(r#"{"id": "e", "type": "skill", "if_revision": 3}"#).erase(true)), "remove_element",
            "4aaef9a1901fcff67296fa31c19d5fd175584713f5a08596b86b672f8e060b42"),
        (digest(&elements()), "import_elements",
            "361325b46f0957f94203540eb4f7a965a991c64a127d2dc193d05f5480e0890f"),
        (digest(&NewLink::new("a", "uses", "b").strength(0.5)), "link",
            "c7a1fd103e87f9ed7749d69869e1d33d508c9b37ee8fd1a14ea6c41ab9cb7e9c"),
        (digest(&Unlink { from: "a".into(), link_type: "uses".into(), to: "b".into() }), "unlink",
            "a19284cd56a4d3a7a32e6b60d554bb613f5943a7610a5d4b7036134801f5e642"),
        (digest(&CleanGraph), "clean_graph",
            "b63b16dd72e82dcb34c75e68290239046d2bbebac6a45eba4f270339afc9b454"),
        (digest(&ApplyInference { min_strength: 0.5 }), "apply_inference",
            "9b96795bb66d2a0fd0fefc0488c5929184219bc36c49e3b8f173f24f0a810a66"),
        (digest(&Scan { site: site(), then: Some((writer(), generate())) }), "scan",
            "1b23541faf384ade423afd4431ea488d2a9799203048a89979a634c7ebde0f04"),
        (digest(&frame()), "put_frame",
            "f30672769f24201658ecf29c8f133ae328c6fdff203348194ee95bd920953574"),
        (digest(&frames()), "import_frames",
            "db2829061324ef1bda3597f8ed361917848e65aa9849aace1ba13a7bee361caf"),
        (digest(&EraseFrame("f".into())), "erase_frame",
            "08417514772cee1453f879fa7b9a03ed64c6414c0e4727aa3c26dfbf7e519672"),
        (digest(&finished_job()), "finish_job",
            "eef98de8c4cbd12cc4c6b830660b28e7b2e5b668dd8885a394961f4cbe081c6d"),
        (digest(&Enqueue { site: site(), writer: writer(), request: generate() }), "enqueue",
            "80a08c3f8bda93d0950b791e4c92c3e431c8a51c379020bcb1b3427c6e3b4020"),
        (digest(&summary_job()), "enqueue_summary",
            "2744c626fb754eb9aa91b819dbba1f92764bc9711d24bc210ff91c6c9cb73c36"),
        (digest(&ChangeJobs { id: Some("j".into()), cancel: true }), "change_jobs",
            "7fc7dbb2a930a8ff5d57c84958fd999697d0395df4064dadbcad4e0f24b9db35"),
        (digest(&work()), "work",
            "be2a98df06e2de4330971acd68cc6fb389c801ac3e9f9ae18a932c7577095515"),
        (digest(&pattern()), "add_pattern",
            "47030ef7493da8a124c7e0b30a1701229b59c8037470ace6e2cd68f1961ad896"),
        (digest(&EnsurePattern(pattern())), "ensure_pattern",
            "8a1f427b1a9a979322fa7c89559fc5914309b7483f3829800a1c092d8fc8c3e1"),
        (digest(&patterns()), "ensure_patterns",
            "c9fd7f4f26024e67f13256da4794eb511ccd276f6f79bcb5221bc78bd8bdbc86"),
        (digest(&pattern_update()), "update_pattern",
            "7400027c3cb7d39b64725bde3137ef411ee35324d7f97fb8dc9a58f49a4fcb27"),
        (digest(&PersistPattern("p".into())), "persist_pattern",
            "ffbd55242292a4f4cee18fa840cd0ceadcc76beb82517a41a2d1ff6403e777a2"),
        (digest(&RemovePattern("p".into())), "remove_pattern",
            "3a2fdbfe9a26676e5c39614fbbddefc7c6a17c4c6d7b75d191899a317c9544f8"),
        (digest(&PatternOutcome::new("p", true).latency_ms(12)), "record_outcome",
            "5393ca684bb55c062c8663787e9aa576d1ce2e51224d8097aea0854e84cfc865"),
        (digest(&tool()), "register_tool",
            "95068a83c8b2dd8e1cfd1055ddbec564a5d72e23d48f3e513679a8a2dacacfb3"),
        (digest(&RemoveTool("read".into())), "remove_tool",
            "2a9027cb7e4f2d53d1ae229c224b6f5d595c23d8fd10ce9d400435c789ffb41b"),
        (digest(&entries()), "append_entries",
            "5102019a34784dc912c45fc710d1108f8eb570c495a862a4edfc6d0da2876883"),
        (digest(&transcript()), "import_entries",
            "5a7de6fb41a70975b4ea22dced5e15860151ee7779361004ae244f12f54fbdfd"),
        (digest(&SetGoals { session: "s".into(), goals: vec!["Ship".into()] }), "set_goals",
            "83fbd7acd0c5ba88b9ddf20babe9155f73e71c7da96467d48d6f17a8c98a08d1"),
        (digest(&tools()), "set_tools",
            "035b54abb6ffe06d2042aee5d546c58e2eb844df5242387bc7a56f5693bf3394"),
        (digest(&state()), "set_state",
            "6e80cd102dd6b6a0067eb5a7e879471850a26ea238bcb660a869bde5e873b4af"),
        (digest(&activity()), "record_activity",
            "3f5d1a24d3ae18347ab1ed93f2a48187facb38a382d8a791d8f5dcdb68c2d880"),
        (digest(&ForkSession::new("s", "fork").through(2)), "fork_session",
            "a4a6462521fd935055c97cd503cfec74bf09af2c82234e80f0264f66dec7706a"),
        (digest(&compaction()), "compact_session",
            "abcc03e89d296e9950d974cd73ce590d4cd473a4039e076e8c41c0ffb9e1b28a"),
        (digest(&RestoreEntries { session: "s".into(), handle: "1-2".into() }), "reinstate",
            "8404eb336103f6c43d187c54148284cec6ec4701c9dc966ac0cb48a73d5e706f"),
        (digest(&PopEntries::new("s").through(2).if_revision(4)), "pop_entries",
            "1b7f7e0729c48f89677f2608481095b262fd215518ca6efad980dde1d2357c07"),
        (digest(&EraseSession { session: "s".into(), handle: Some("1-2".into()) }), "erase_session",
            "c60d61e133696c99813381ab265d60f3ae0fe9151eb6ca8ff28f0a698a92de3e"),
        (digest(&EraseReceipt("r".into())), "erase_receipt",
            "ea95fcdda714a16c140f0970a4d485c0eaedbbc07486ba738a41473c3d2e109e"),
        (digest(&EraseCall("c".into())), "erase_call",
            "a128a29e2d9ef275bd0873f4ddc5056b9bfeb13454fc3492ef14ebae6ed303ea"),
        (digest(&started_call()), "start_call",
            "81f6bc52878af5b331a24cb2e61df0b68360ed4f9d674159faad7ce810c24253"),
        (digest(&EndCall::default()), "end_call",
            "38cf3f14a434862df468050f15e375a0c9d98aa10c052411fcf21b3b01fa22eb"),
        (digest(&RecordCall::new("r", parse("{}"))), "record_call",
            "028264fa6a3b54e0a340a3c535fb18d6b87c8668bab7a2f6dc0c96f2b08908ec"),
        (digest(&EraseNamespace("n".into())), "erase_namespace",
            "520d1622a4dea459d0997fa5cf3cc25ccf5b976981f1aed2d2d4ac433e73539c"),
        (digest(&WriteState::new([StateWrite::put("n", "k", "v").if_revision(1)])), "write_state",
            "df139be11f822530316c88852654996e60d67174ef951a7f6b7438ed0a48e225"),
        (digest(&EraseJobErrors("j".into())), "erase_job_errors",
            "21747e4c0aad705502121dcdc93d0635ce6a04bcf5e2cad15ee896659fda55c3"),
        (digest(&ErasePattern("p".into())), "erase_pattern",
            "e1de6d43049dae9b37853a0a271d9f748177db678c439f338712d3fafe0c5b75"),
        (digest(&EraseTool("read".into())), "erase_tool",
            "e894388857799fd35efcef88059029b5c531b52d63c81d39d028c4926be77c3f"),
        (digest(&EraseOwner { is_user: true, user: "ada".into() }), "erase_owner",
            "3f8cfb3bcc01a034bcd29a5a1ce4dee25f25a958ef1f7a045b4fb3d60eeb22ff"),
        (digest(&FinishErasures), "finish_erasures",
            "1033422f4558149f71c20b8578c4665ece01b902676f52f48df73022ad31ae68"),
        (digest(&RunRetention { policy: Policy::default() }), "run_retention",
            "410d2940c97f027dcb79a50c2255372ce5792431eecad8a99a098ae886eb51dc"),
        (digest(&context()), "build_context",
            "21f3536bd5edcaffc61c26555979a4b86fa1e0f98ebff143f6b0fdc65d191448"),
        (digest(&finished_summary()), "finish_summary",
            "82a35dcdc56cb3344f6321858ba4a0d81d308f1556e0f1f5daff89b397dc962d"),
        (digest(&Capture { session: "s".into(), happening: Happening::Compacted }), "capture",
            "ade53cfebeaed493ef3305d0cf4ecc1498412dd178d00aa6bca77f2fe2535fe2"),
        (digest(&Inject { session: "s".into(), occasion: Occasion::Start, site: site() }), "inject",
            "1592e995d1f1ad4ebbfdeb64c20b2048cfb7135e51e52fe530bc921ff1775a4c"),
        (digest(&ConfirmFrame { id: "f".into(), destination: Destination::default() }), "confirm_frame",
            "e5db7800d2303c8526ea6565bcc2c8e44d4a5b42de83e522ab6c7b3014f2cdf8"),
        (digest(&RetractFrame("f".into())), "retract_frame",
            "7b4d6710283938db7b49f365e8295de6e7c2375111b987e95a631d5791766ef7"),
        (digest(&lesson_job()), "enqueue_lesson",
            "01aafbf38831831bfd8417aac09f4ee58fa38a9b9d0c0e4ebc02ca1ef6db3015"),
        (digest(&finished_lesson()), "finish_lesson",
            "b9302dec350c27e9049e3526738be01b1c9f57868f1c7d7505e7fc8147057c8a"),
    ];
    let actors = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    let sources: String = actors.flat_map(|it| std::fs::read_to_string(it.unwrap().path().join("mod.rs"))).collect();
    let row = regex::Regex::new(r#"(?m)^    "(\w+)": \w+ =>"#).unwrap();
    let declared = row.captures_iter(&sources).map(|it| it.get(1).unwrap().as_str());
    assert_eq!(BTreeSet::from_iter(declared), pins.iter().map(|pin| pin.1).collect(), "pin every command");
    let changed = pins.iter().filter(|((name, digest), old_name, old)| name != old_name || digest != old);
    let changed = Vec::from_iter(changed.map(|pin| &pin.0));
    assert!(changed.is_empty(), "these are now {changed:?}");
}

/// Stores hold these too, since they are what a key is now stored with.
#[test]
fn what_was_asked_is_the_same_in_any_checkout_and_with_any_prompt() {
    let asked = |site: Site, writer: Writer| {
        let request =
            GenerateFrames { target: site.root.join("src").as_path().into(), ..generate() };
        let mut build = BuildRequest { site: Some(site.clone()), ..context() };
        build.request.paths = vec![site.root.join("src")];
        let digests = [
            Scan { site: site.clone(), then: None }.asked(),
            ImportFrames { site: site.clone(), ..frames() }.asked(),
            Enqueue { site, writer, request }.asked(),
            build.asked(),
        ];
        digests.map(|digest| digest.unwrap().unwrap())
    };
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let [here, there] = folders.each_ref().map(|it| it.path().canonicalize().unwrap());
    let encoded = |bytes: Result<Vec<u8>, rmp_serde::encode::Error>| Hash::of(bytes.unwrap());
    let expected = [
        encoded(rmp_serde::to_vec_named(&("scan", ()))),
        encoded(rmp_serde::to_vec_named(&(
            "import_frames",
            (frames().frames, true, Hash::of("input")),
        ))),
        encoded(rmp_serde::to_vec_named(&("enqueue", generate()))),
        crate::command::digest(&BuildRequest { site: None, ..context() }).unwrap(),
    ];
    assert_eq!(asked(Site { root: here, ..site() }, writer()), expected);
    assert_eq!(asked(Site { root: there, ..Site::default() }, Writer::new("docs")), expected);
}
