//! One event of each kind, with every field set, for the golden bytes.

use jiff::Timestamp;
use uuid::Uuid;

use super::*;
use crate::{EventId, Hash};

pub(crate) fn time() -> Timestamp {
    "2026-03-15T14:30:00.000123Z".parse().unwrap()
}

fn id(position: u64) -> EventId {
    EventId::new(position, 0)
}

fn json(text: &str) -> Json {
    text.parse().unwrap()
}

fn payload<T>(payload: T) -> Option<Box<T>> {
    Some(Box::new(payload))
}

pub(crate) fn every_kind() -> Vec<Event> {
    let first = [elements(), frames(), sessions(), requests(), patterns(), other_variants()];
    [first.concat(), excerpts(), pops(), calls(), host_state()].concat()
}

fn host_state() -> Vec<Event> {
    let (of, data) = (InNamespace { namespace: id(5) }, Bytes(vec![0, 255]));
    let delta = Delta {
        size: 202,
        hash: Hash::of("value"),
        base: Some(id(6)),
        depth: 1,
        chain_bytes: 302,
        copies: vec![[1, 9, 200]],
        data,
    };
    vec![
        Event::NamespaceStarted(Nothing {}, payload(NamespaceName { name: "jobs".into() })),
        Event::StateChanged(
            of.clone(),
            payload(StateChange { key: "k".into(), revision: 2, value: Some(delta) }),
        ),
        Event::NamespaceErased(of),
    ]
}

fn calls() -> Vec<Event> {
    let text = vec![
        Piece::Text("{".into()),
        Piece::Copy { entry: id(6), bytes: 2..30 },
        Piece::Shared(id(7)),
        Piece::Messages(", ".into()),
    ];
    let links = StepLinks {
        session: id(5),
        root: id(4),
        parent: Some(id(6)),
        end: 3,
        last: id(7),
        tokens: 40,
        is_named: true,
    };
    let step = StepBody {
        text: text.clone(),
        bytes: Some(Hash::of("bytes")),
        meaning: Some(Hash::of("meaning")),
        prompt: Some(Hash::of("prompt")),
    };
    let start = CallStart {
        call: Uuid::from_u128(2),
        form: Form::Responses,
        session: Some(id(5)),
        entries: 3,
        receipt: Some(ReceiptLink { event: id(6), receipt: Uuid::from_u128(1) }),
        worker: Some(Uuid::from_u128(3)),
        streamed: true,
        is_named: true,
        budget: Some(8000),
        messages: 2,
        step: Some(id(7)),
        question: Some(2),
    };
    let target = CallTarget { provider: Some("local".into()), model: Some("small".into()) };
    let basis = Basis { session: Some(id(5)), entries: 0..1 };
    let of_call = OfCall { call: id(8), basis: basis.clone() };
    let text = CallText { text, error: Some("cut".into()), handles: vec![Hash::of("resp_1")] };
    let receipt = Receipt {
        layout: Receipt::AS_SENT,
        included: vec![Part::Fields(id(7)).into()],
        ..Receipt::default()
    };
    let built = ReceiptId { receipt: Uuid::from_u128(1), session: Some(id(5)), call: Some(id(8)) };
    let ends = CallStatus::ALL.iter().map(|&status| {
        Event::CallEnded(CallEnd {
            call: id(8),
            status,
            http_status: Some(200),
            usage: Some(Usage::new(40, 9, 32)),
            cache_write_tokens: 4,
            cost: Some(0.25),
            latency_ms: Some(900),
            first_byte_ms: Some(200),
            appended: Some((id(5), 4)),
        })
    });
    let others = [
        Event::SessionStarted(
            Origin { fork: None, is_branch: true },
            payload(SessionName { id: "b".into() }),
        ),
        Event::MessageSent(links, payload(step)),
        Event::TextShared(basis, payload(SharedText { text: "[]".into() })),
        Event::CallStarted(start, payload(target)),
        Event::CallAsked(of_call.clone(), payload(text.clone())),
        Event::ContextBuilt(built, payload(receipt)),
        Event::CallAnswered(of_call, payload(text)),
    ];
    others.into_iter().chain(ends).collect()
}

fn pops() -> Vec<Event> {
    let receipt = Receipt {
        layout: 2,
        broke: Some(PrefixBreak::Pop),
        popped: 2,
        estimate: Some(100),
        ..Receipt::default()
    };
    vec![
        Event::EntriesPopped(Span { session: id(5), entries: 2..4 }),
        Event::UsageMeasured(Measurement {
            session: id(5),
            form: Form::Anthropic,
            estimated: 100,
            reported: 130,
        }),
        Event::ContextBuilt(
            ReceiptId { receipt: Uuid::from_u128(1), session: Some(id(5)), call: None },
            payload(receipt),
        ),
    ]
}

fn excerpts() -> Vec<Event> {
    let body = ExcerptBody {
        id: "e1".into(),
        path: "src/lib.rs".into(),
        first: 12,
        lines: vec!["    refund();".into(), String::new()],
        enclosing: vec![(9, "fn pay() {".into())],
    };
    let whys = Evidence::ALL.iter().copied().map(Why::Found).chain([Why::WithExcerpt]);
    let included = whys.map(|why| Included { why, ..Part::Excerpt(id(7)).into() }).collect();
    let receipt =
        Receipt { layout: 2, included, broke: Some(PrefixBreak::Layout), ..Receipt::default() };
    vec![
        Event::ExcerptAdded(Nothing {}, payload(body)),
        Event::ContextBuilt(
            ReceiptId { receipt: Uuid::from_u128(1), session: None, call: None },
            payload(receipt),
        ),
        Event::ExcerptsErased(ErasedExcerpts { excerpts: vec![id(7)] }),
    ]
}

fn elements() -> Vec<Event> {
    let memory = ElementBody {
        id: "m1".into(),
        element_type: ElementType::Memory,
        name: "Database".into(),
        description: "Which one".into(),
        version: "2".into(),
        author: "planner".into(),
        tags: vec!["db".into()],
        inactive: true,
        created: time(),
        updated: time(),
        content: "We use 数据库".into(),
        search_index: vec!["storage".into()],
        metadata: [("related_to".into(), json(r#""a,b""#))].into(),
        data: Some(json(r#"{"z":1.10,"a":[]}"#)),
        links: vec![DeclaredLink::new("uses", "c")],
        memory: Some(MemoryFields {
            scope: Scope::Task,
            repo: Some("r".into()),
            task: Some("t".into()),
            agent: Some("a".into()),
            kind: "decision".into(),
            details: "Since March".into(),
            confidence: 0.85,
            key: Some("db".into()),
            source: Some("standup".into()),
            expires: Some(time()),
            paths: vec!["src/db.rs".into()],
            branch: Some("orders".into()),
            shared: true,
            learned_from: Some(LearnedFrom::new("chat".into(), vec![1, 2])),
        }),
        tokens: 7,
        tokenizer: "o200k_base".into(),
    };
    let persona =
        ElementBody { id: "p".into(), element_type: ElementType::Persona, ..Default::default() };
    vec![
        Event::ElementAdded(
            Revision {
                subject: id(7),
                revision: 1,
                supersedes: Some(id(2)),
                superseded_by: None,
                imported: true,
            },
            payload(memory),
        ),
        Event::ElementUpdated(
            Revision {
                subject: id(3),
                revision: 2,
                supersedes: None,
                superseded_by: Some(id(4)),
                imported: false,
            },
            payload(persona),
        ),
        Event::ElementRemoved(Removal { subject: id(3), revision: 3 }),
        Event::ElementErased(Subject { subject: id(3) }),
        Event::LinkAdded(
            LinkEnds { from: id(2), to: id(3) },
            payload(LinkBody {
                link_type: "uses".into(),
                strength: 0.5,
                origin: LinkOrigin::Inferred,
            }),
        ),
        Event::LinkRemoved(
            LinkEnds { from: id(2), to: id(3) },
            payload(LinkType { link_type: "uses".into() }),
        ),
    ]
}

fn frames() -> Vec<Event> {
    let node =
        Node { id: Hash::of("node"), content: Hash::of("content"), kind: NodeKind::Text, size: 7 };
    let frame = FrameBody {
        id: "f1".into(),
        path: "src/lib.rs".into(),
        node,
        root: Some("/shop".into()),
        frame_type: "context-docs".into(),
        writer: "docs".into(),
        provider: Some("local".into()),
        model: Some("small".into()),
        prompt_hash: Some(Hash::of("prompt")),
        usage: Some(Usage::new(30, 5, 20)),
        input_cut: true,
        output_cut: true,
        created: time(),
        content: "The entry point.".into(),
        author: Some("ada".into()),
        imported: true,
        sketch: vec![1, 2],
    };
    let task = FrameTask {
        root: "/shop".into(),
        path: "src/lib.rs".into(),
        node,
        frame_type: "context-docs".into(),
        force: true,
    };
    let spec = JobSpec {
        writer: "docs".into(),
        provider: "local".into(),
        system: "You document.".into(),
        instruction: "Summarise.".into(),
        task: Task::Frame(task),
    };
    vec![
        Event::TreeStarted(Nothing {}, payload(TreeRoot { root: "/shop".into() })),
        Event::TreeChanged(
            TreeId { tree: id(2) },
            payload(TreeChanges { changes: vec![("a".into(), Some(node)), ("b".into(), None)] }),
        ),
        Event::FrameAdded(
            FrameLinks { job: Some(id(4)), used: Some(35), sources: vec![id(3)] },
            payload(frame),
        ),
        Event::JobQueued(
            JobSchedule { priority: Priority::Urgent, tokens: 40, after: vec![id(3)] },
            payload(spec),
        ),
        Event::JobClaimed(Claim {
            job: id(4),
            worker: Uuid::from_u128(2),
            start: time(),
            until: time(),
        }),
        Event::JobFailed(
            Failure { job: id(4), kind: FailureKind::RateLimited, retry: Some(time()) },
            payload(FailureMessage { message: "429".into() }),
        ),
        Event::JobMoved(JobMove { job: id(4), how: Move::Raised(Priority::High) }),
        Event::ProviderResumed(Resumption { paused_by: id(4) }),
    ]
}

fn sessions() -> Vec<Event> {
    let element = Part::Element { subject: id(2), body: id(3) };
    let frame = FramePart {
        frame: id(4),
        stale: true,
        missing: true,
        renamed_to: Some("b".into()),
        lines: vec![0..2, 4..5],
    };
    let allowed = Allowed { tools: id(6), places: vec![0, 2] };
    let parts = [
        (Part::Tools(id(6)), Why::InScope),
        (Part::Prompt(0..1), Why::Pinned),
        (element.clone(), Why::Matched(125)),
        (Part::Frame(frame), Why::Asked),
        (Part::Archive(1..4), Why::BesideMatch(50)),
        (Part::Summary { summary: id(7), bytes: 9 }, Why::LinkedFrom(id(2))),
        (Part::Error { index: 3, call: Some(2) }, Why::Successor),
        (Part::Entries(4..8), Why::InScope),
        (Part::Preview { index: 8, bytes: 80 }, Why::InScope),
        (Part::Restored(1..2), Why::InScope),
        (Part::Goals(id(8)), Why::InScope),
        (Part::Mask(Some(allowed.clone())), Why::InScope),
        (Part::Correction { of: Box::new(element), why: Omission::Expired }, Why::InScope),
        (Part::Nudge, Why::InScope),
    ];
    let facts = [
        Fact::Value(id(9)),
        Fact::Activity(id(9)),
        Fact::Call { entry: 2, number: 0, result: Some(3) },
        Fact::Workflow { record: id(9), status: RunStatus::Running },
        Fact::Learned { pattern: id(7), confidence: 0.5, successes: 1, failures: 2 },
        Fact::Session(id(5)),
        Fact::Project("shop".into()),
        Fact::Template { title: "Region".into(), description: "EU".into() },
        Fact::Inherited { receipt: id(4), part: 3 },
        Fact::Cut { of: Box::new(Fact::Value(id(9))), bytes: 40 },
        Fact::Lapsed(Box::new(Fact::Activity(id(9)))),
    ];
    let parts = parts.into_iter().chain(facts.map(|fact| (Part::Fact(fact), Why::InScope)));
    let (session, span) = (OfSession { session: id(5) }, Span { session: id(5), entries: 1..4 });
    let summary = SummaryBody {
        content: "They agreed.".into(),
        writer: "docs".into(),
        provider: "local".into(),
        model: "small".into(),
        usage: Some(Usage::new(30, 5, 20)),
    };
    let receipt = Receipt {
        snapshot: 6,
        form: Form::OpenAi,
        layout: 1,
        query: Some("which database?".into()),
        repo: Some("r".into()),
        task: Some("t".into()),
        agent: Some("a".into()),
        lacks_vectors: false,
        damaged: Vec::new(),
        threshold: 0.3,
        budget: 8000,
        tokens: 120,
        tokenizer: "o200k_base".into(),
        session: Some(id(5)),
        paths: vec!["src".into()],
        window: Window { number: 1, start: 4, end: 9, budget: 8000, signed: 8 },
        allowed: Some(allowed),
        reused: 20,
        broke: Some(PrefixBreak::Compaction),
        included: parts
            .map(|(part, why)| Included { part, tokens: 10, why, opens: true })
            .collect(),
        left_out: vec![
            LeftOut { part: Part::Entries(1..4), why: Omission::Budget },
            LeftOut { part: Part::Path(0), why: Omission::NoFrames },
        ],
        left_out_counts: [(Omission::Budget, 3)].into(),
        popped: 0,
        estimate: None,
        injected: false,
    };
    vec![
        Event::SessionStarted(
            Origin { fork: Some(Fork { session: id(1), entries: 1 }), is_branch: false },
            payload(SessionName { id: "s".into() }),
        ),
        Event::GoalsSet(session.clone(), payload(Goals { goals: vec!["Ship".into()] })),
        Event::ToolsSet(
            session.clone(),
            payload(Tools {
                definitions: vec![json(r#"{"name":"look"}"#)],
                retired: vec!["look".into()],
            }),
        ),
        Event::ValueSet(
            session.clone(),
            payload(SessionValue {
                section: Section::Preferences,
                key: "units".into(),
                value: Some(json("1.10")),
            }),
        ),
        Event::ActivityRecorded(
            session.clone(),
            payload(Activity {
                tool: Some("look".into()),
                workflow: Some("ship".into()),
                step: Some("test".into()),
                status: RunStatus::Failed,
                duration_ms: Some(12),
                detail: Some("no".into()),
            }),
        ),
        Event::MaskSet(session, payload(Mask { allow: Some(vec!["lo*".into()]) })),
        Event::Summarised(
            SummaryLinks { span: span.clone(), job: id(4), used: Some(35) },
            payload(summary),
        ),
        Event::EntriesArchived(Archival { session: id(5), before: 4, clear: true }),
        Event::EntriesRestored(span),
        Event::EntryAppended(
            EntryHeader {
                session: id(5),
                index: 1,
                role: Role::System,
                prompt_from: Some(0),
                aside: true,
                said: Some(jiff::Timestamp::constant(1_700_000_000, 0)),
            },
            payload(EntryBody {
                message: json(r#"{"role":"system","content":"Be brief."}"#),
                tokens: 7,
                tokenizer: "o200k_base".into(),
            }),
        ),
        Event::ContextBuilt(
            ReceiptId { receipt: Uuid::from_u128(1), session: Some(id(5)), call: None },
            payload(receipt),
        ),
        Event::ContextSealed(Nothing {}, payload(Seal { hash: Hash::of("result") })),
    ]
}

fn requests() -> Vec<Event> {
    vec![
        Event::RequestKeyed(
            RequestKey { key: Hash::of("key"), about: vec![id(3)] },
            payload(RequestOutcome {
                salt: Hash::of("salt"),
                digest: Hash::of("request"),
                outcome: Outcome { events: vec![id(3)], counts: vec![1] },
            }),
        ),
        Event::FramesErased(ErasedFrames { frames: vec![id(7)], series: vec![id(7), id(8)] }),
        Event::EntriesErased(Span { session: id(5), entries: 2..3 }),
        Event::SessionErased(OfSession { session: id(5) }),
        Event::PayloadsErased(Erasure { events: vec![id(3), EventId::new(4, 1)] }),
    ]
}

fn patterns() -> Vec<Event> {
    let body = PatternBody {
        id: "open".into(),
        trigger: "open {path}".into(),
        tool: "read_file".into(),
        parameters: Some(json(r#"{"file":"${path}"}"#)),
        confidence: 0.75,
        origin: "file".into(),
        inactive: true,
        session: Some("s".into()),
        group: Some("files".into()),
        version: Some("1.0".into()),
        examples: vec!["open a.rs".into()],
        past: PastUsage {
            successes: 4,
            failures: 1,
            average_latency_ms: Some(12.5),
            last_used: Some(time()),
        },
    };
    let revision = |revision| PatternRevision { subject: id(7), revision, session: Some(id(5)) };
    let tool = ToolBody {
        name: "read_file".into(),
        description: "Reads a file.".into(),
        schema: Some(json(r#"{"type":"object"}"#)),
    };
    vec![
        Event::PatternAdded(revision(1), payload(body.clone())),
        Event::PatternUpdated(revision(2), payload(body)),
        Event::PatternTried(PatternOutcomes {
            subject: id(7),
            successes: 2,
            failures: 1,
            timed: 2,
            latency_ms: 90,
        }),
        Event::PatternRemoved(Subject { subject: id(7) }),
        Event::ToolRegistered(ToolRevision { replaces: Some(id(6)) }, payload(tool)),
        Event::ToolRemoved(Subject { subject: id(6) }),
    ]
}

/// The variants that the events above have no room for.
fn other_variants() -> Vec<Event> {
    let spec = JobSpec {
        writer: "docs".into(),
        provider: "local".into(),
        system: String::new(),
        instruction: String::new(),
        task: Task::Summary(Span { session: id(5), entries: 1..4 }),
    };
    let place = JobSchedule { priority: Priority::Low, tokens: 40, after: Vec::new() };
    let receipt = Receipt {
        left_out_counts: Omission::ALL.iter().map(|&why| (why, 1)).collect(),
        lacks_vectors: true,
        damaged: vec![id(3)],
        ..Receipt::default()
    };
    let salvage = Salvage {
        position: 9,
        hash: Hash::of("head"),
        records: vec![2],
        payloads: vec![id(3)],
        may_go_on: true,
    };
    let built = ReceiptId { receipt: Uuid::from_u128(1), session: None, call: None };
    let moves = [Move::Released, Move::Retried, Move::Cancelled, Move::Dropped];
    let moves = moves.map(|how| Event::JobMoved(JobMove { job: id(4), how }));
    let others =
        [Event::JobQueued(place, payload(spec)), Event::ContextBuilt(built, payload(receipt))];
    let salvaged = [Event::RecordLost(Nothing {}), Event::LogSalvaged(salvage)];
    let owners = [
        Event::UserAdded(Nothing {}, payload(UserName { id: "ada".into() })),
        Event::UserErased(OwnerErasure { stage: Stage::Started }),
        Event::UserErased(OwnerErasure { stage: Stage::Through(9) }),
        Event::ProjectErased(OwnerErasure { stage: Stage::Complete }),
        Event::WindowsDropped(DroppedWindows { sessions: vec![id(5)] }),
    ];
    let all = moves.into_iter().chain(others).chain(salvaged).chain(owners);
    all.chain(of_coding_agents()).collect()
}

fn of_coding_agents() -> [Event; 4] {
    let span = Span { session: id(5), entries: 1..4 };
    let spec = JobSpec {
        writer: "docs".into(),
        provider: "local".into(),
        system: String::new(),
        instruction: String::new(),
        task: Task::Learn(LearnTask { span: span.clone(), known: vec![id(1)] }),
    };
    let place = JobSchedule { priority: Priority::Low, tokens: 40, after: Vec::new() };
    let turn = TurnPart {
        session: id(5),
        entry: id(6),
        index: 1,
        said: time(),
        spans: vec![0..4, 8..9],
        is_last: true,
    };
    let included = vec![Included { why: Why::Decision, ..Part::Turn(turn).into() }];
    let built = ReceiptId { receipt: Uuid::from_u128(1), session: Some(id(5)), call: None };
    [
        Event::JobQueued(place, payload(spec)),
        Event::Learned(Lesson {
            span,
            job: Some(id(4)),
            used: Some(35),
            created: vec![id(2)],
            superseded: vec![id(1)],
        }),
        Event::FrameRetracted(Retraction { frame: id(3), series: id(2) }),
        Event::ContextBuilt(
            built,
            payload(Receipt { included, injected: true, ..Receipt::default() }),
        ),
    ]
}
