"""What the operations give."""
# `generate.py` writes this file.

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from ._values import Page, Result


class Build(Result):
    """One context that was built for a session."""

    budget: int
    """Its budget. """
    compactions: int
    """How many compactions came before it. """
    form: Literal["text", "openai", "responses", "anthropic"]
    """Its shape. """
    prefix_break: (
        Literal[
            "compaction",
            "cleared",
            "larger_budget",
            "system_prompt",
            "tools",
            "forgotten",
            "goals",
            "late_result",
            "layout",
            "pop",
        ]
        | None
    )
    """Why it did not extend that request. """
    receipt: str
    """Its receipt. """
    reused_tokens: int
    """The tokens that repeated the request before. """
    tokens: int
    """Its tokens. """


class Call(Result):
    """One call to a model."""

    budget: int | None
    """The budget, if annal built its context. """
    cache_write_tokens: int
    """Of the input, the tokens that were written to the provider's cache. """
    cost: float | None
    """By the provider's `prices`, if it has any for the model. """
    erased: bool
    """Whether its request has been erased. """
    first_byte_ms: int | None
    """From sending the request to the start of the reply. """
    form: Literal["text", "openai", "responses", "anthropic"]
    """The API that it spoke. """
    http_status: int | None
    """The status that the provider answered with. """
    id: str
    """Its id. """
    latency_ms: int | None
    """From sending the request to the end of the reply. """
    model: str | None
    """The model that was asked for. """
    project_id: str | None
    """Its project. """
    provider: str | None
    """Its provider's name in `config.toml`. """
    receipt: str | None
    """The receipt of what was sent. """
    session: str | None
    """Its session, unless it had none or that has been erased. """
    status: Literal[
        "completed", "failed", "cancelled", "broken", "refused", "running", "interrupted"
    ]
    """How it stands. """
    streamed: bool
    """Whether the reply was asked for as a stream. """
    time: datetime
    """When it was made. """
    usage: Usage | None
    """Its tokens, if the provider gave them. The cached ones are part of the input. """
    user_id: str | None
    """The end user that it was made for, if any. """


class CallDetail(Result):
    """A call, with what was sent and what came back. Whatever has been erased is absent."""

    budget: int | None
    """The budget, if annal built its context. """
    cache_write_tokens: int
    """Of the input, the tokens that were written to the provider's cache. """
    cost: float | None
    """By the provider's `prices`, if it has any for the model. """
    erased: bool
    """Whether its request has been erased. """
    error: str | None
    """What went wrong, if the reply does not say. """
    first_byte_ms: int | None
    """From sending the request to the start of the reply. """
    form: Literal["text", "openai", "responses", "anthropic"]
    """The API that it spoke. """
    http_status: int | None
    """The status that the provider answered with. """
    id: str
    """Its id. """
    latency_ms: int | None
    """From sending the request to the end of the reply. """
    model: str | None
    """The model that was asked for. """
    parameters: Any
    """The request's fields besides its messages, system prompt and tools. """
    project_id: str | None
    """Its project. """
    provider: str | None
    """Its provider's name in `config.toml`. """
    receipt: str | None
    """The receipt of what was sent. """
    reply: Any
    """The provider's body, or what its stream's events add up to, as far as they came. """
    request: Any
    """The body that the provider was sent. """
    session: str | None
    """Its session, unless it had none or that has been erased. """
    status: Literal[
        "completed", "failed", "cancelled", "broken", "refused", "running", "interrupted"
    ]
    """How it stands. """
    streamed: bool
    """Whether the reply was asked for as a stream. """
    time: datetime
    """When it was made. """
    usage: Usage | None
    """Its tokens, if the provider gave them. The cached ones are part of the input. """
    user_id: str | None
    """The end user that it was made for, if any. """


class CallPage(Page["Call"]):
    """The reply to `ListCalls`."""

    _items, _cursor = "calls", "cursor"

    calls: list[Call]
    """Newest first. """
    next_cursor: str | None
    """Leads to the next page, if there is one. """


class Candidate(Result):
    """A pattern that came near."""

    confidence: float
    """Its confidence. """
    pattern: str
    """Its id. """
    tool: str
    """Its tool. """
    trigger: str
    """Its trigger. """
    why: str
    """What kept it from matching, for people to read. """


class ChainHead(Result):
    """The end of the chain."""

    hash: str
    """Its hash, which covers all that came before. """
    position: int
    """The position of the last record, or 0. """


class Check(Result):
    """One thing that was looked at."""

    hint: str | None
    """What to do. Every check that fails has one. """
    message: str
    """What was found. """
    name: str
    """`permissions`, `file_system`, `space`, `locks`, `store`, `clock`, `indexes`, `erased`,
    `model`, `providers`, `upstream`, `hooks` or `workspace`. """
    ok: bool
    """Whether it needs nothing done. """


class Cleaned(Result):
    """What cleaning the graph did."""

    removed: int
    """How many dangling links were removed. """


class CodeResults(Result):
    """The reply to `SearchCode`."""

    files: int
    """How many files were searched. """
    not_indexed: int
    """How many were not, because they had not been indexed when the answer was due. """
    results: list[Excerpt]
    """Best first. A file has several only if there are too few files to reach the limit. """
    too_large: int
    """How many were not, because they are over 2 MiB. """
    warnings: list[str]
    """Why there are no results, or may be better ones. """


class CommandMatch(Result):
    """The call that a request stands for. It is only proposed: nothing runs it."""

    candidates: list[Candidate]
    """Without a match, the nearest patterns, the nearest first. """
    confidence: float
    """The pattern's confidence, or 0 without a match. """
    matched: bool
    """Whether there is a call. """
    parameters: Any
    """The object to call it with. """
    pattern: str | None
    """The pattern's id, under which to record the outcome. """
    reason: Literal["no_pattern", "negated", "tie", "weak", "invalid_parameters"] | None
    """Why there is no call. """
    score: float
    """The confidence, lowered if the command lies amid other words. """
    tool: str | None
    """The tool to call. """
    wildcards: list[str]
    """What each `*` took. """


class Context(Result):
    """What a model should see on one call, and how it was chosen."""

    allowed_tools: list[str]
    """The session's tools that may be called, for the caller to enforce. """
    budget: int | None
    """The most tokens that were allowed. """
    erased: bool
    """Whether the receipt has been erased. Its form, position and counts then mean nothing, and
    its JSON lacks them. """
    estimated_tokens: int | None
    """The tokenizer's own count, where a reply's `usage` has corrected `tokens`. """
    form: Literal["text", "openai", "responses", "anthropic"] | None
    """The shape of its request. """
    hash: str | None
    """The hash of `prompt`, unless part of it has been erased. """
    included: list[ContextItem]
    """What it holds, in order. """
    left_out: list[ContextItem]
    """The first 50 things that were in scope and are not in it. """
    left_out_counts: dict[str, Any]
    """How many elements, frames, files, paths and entries were left out for each reason. """
    position: int | None
    """The position in the log that it was chosen at. """
    prefix_break: (
        Literal[
            "compaction",
            "cleared",
            "larger_budget",
            "system_prompt",
            "tools",
            "forgotten",
            "goals",
            "late_result",
            "layout",
            "pop",
        ]
        | None
    )
    """Why this request does not extend that one. """
    receipt: str | None
    """The id under which it can be shown again. A dry run has none. """
    request: Any
    """A JSON string for the text form. Otherwise the body to send, less `model` and the like. """
    reused_tokens: int | None
    """How many tokens repeat the start of the session's request before this one, in this form. """
    revision: int | None
    """The revision that its session had then. """
    tokenizer: str | None
    """The name of what counted the tokens. """
    tokens: int | None
    """The tokens of all of its request. Never more than `budget`. """
    verified: bool
    """Whether these are the bytes that were served. False once part of them has been erased. """
    warnings: list[str]
    """Why it is empty, or may lack something. """


class ContextDiff(Result):
    """How two contexts differ."""

    added: list[ContextItem]
    """What only the second holds. """
    diff: str
    """A unified diff of their requests, which is empty if they are the same. """
    removed: list[ContextItem]
    """What only the first holds. """
    reused_bytes: int | None
    """If both are in the text form, how many bytes of the second a build would count as reused
    after the first. """


class ContextItem(Result):
    """Something that was put in a context, or left out of it."""

    first: int | None
    """The index of the first of a run of entries, counted from 0. """
    handle: str | None
    """What restores those entries. """
    id: str | None
    """The id of an element, a frame or an excerpt, or of a turn's session. """
    kind: Literal[
        "system",
        "memory",
        "element",
        "frame",
        "entries",
        "tools",
        "preview",
        "archive",
        "summary",
        "error",
        "restored",
        "state",
        "goals",
        "mask",
        "correction",
        "nudge",
        "erased",
        "excerpt",
        "recalled",
        "content",
        "fields",
        "turn",
    ]
    """What it is. """
    last: int | None
    """The index of the last of them. """
    lines: list[int] | None
    """The numbers of the first and the last line of an excerpt, from 1. """
    name: str | None
    """The type of a block, or the name of a field or a tool, that was left out. """
    path: str | None
    """The path of a frame or an excerpt. """
    reason: str
    """Why it is in, or out. """
    stale: bool | None
    """Whether a frame's file had changed since it was written. """
    tokens: int | None
    """What it cost, if it was included, without the headings and ids that its form adds. """


class ContextNode(Result):
    """One node of a `ContextTree`."""

    children: list[ContextNode]
    """Highest priority first, and then newest first. """
    description: str
    """Its value. """
    id: str
    """The same from one build to the next. """
    priority: int
    """Higher comes first. It is at least that of its children. """
    status: Literal["running", "succeeded", "failed", "cancelled"] | None
    """How an execution, a workflow or a step stands. """
    time: datetime | None
    """When it, or the newest node below it, was logged. """
    title: str
    """What it is called. """
    type: Literal["environment", "workflow", "tool", "user_data", "task", "learning"]
    """What it is about. """


class ContextTree(Result):
    """What a session's events say of its present state."""

    cached: bool
    """Whether the nodes came from the engine's cache, which is never stale. """
    nodes: list[ContextNode]
    """Highest priority first. """
    prompt: str
    """The nodes of highest priority as a list for a model, within the request's limits. """
    session: str
    """The session's id. """


class Counts(Result):
    """What a user or a project has that is not erased. A project's includes its users'."""

    calls: int
    """Calls to models. """
    elements: int
    """Elements of the other types. """
    entries: int
    """Their entries. One that forks share counts once. """
    frames: int
    """Frames, which only a project has. """
    memories: int
    """Memories, also superseded, expired and forgotten ones. """
    namespaces: int
    """Namespaces of host state. """
    patterns: int
    """Stored patterns. """
    receipts: int
    """Receipts. """
    sessions: int
    """Sessions. """
    tools: int
    """Tools. """
    users: int
    """Users. For a user, it is 1. """


class Coverage(Result):
    """Counts of files or folders by their best frame."""

    fresh: int
    """With a frame on their present content. """
    none: int
    """With no frame. """
    stale: int
    """With frames on earlier content only. """


class Damage(Result):
    """A fault in a store."""

    position: int | None
    """The first bad record, unless the fault lies outside the log. """
    reason: str
    """What is wrong. """


class DeclaredLink(Result):
    """A link that an element states as part of itself. Its target need not exist."""

    strength: float
    """From 0 to 1. """
    to: str
    """The id of the element that it points at. """
    type: str
    """The link's type, such as `depends_on`. """


class Diagnosis(Result):
    """The reply to `doctor`."""

    checks: list[Check]
    """What was looked at. """
    ok: bool
    """Whether every check passed. """


class Drawing(Result):
    """The graph in DOT or Mermaid."""

    text: str
    """Its source. """


class Element(Result):
    """One revision of a memory, persona, skill, agent, template or ensemble. The fields from
    `scope` on are a memory's only."""

    agent_id: str | None
    """The agent that it names. """
    author: str
    """Who wrote it. """
    branch: str | None
    """The git branch that it was recorded on, unless that was the main one. """
    confidence: float | None
    """From 0 to 1. """
    content: str
    """Its text. """
    content_hash: str
    """The hash of `content`. """
    created_at: datetime
    """When it was made. """
    data: Any
    """Fields that are specific to its type. """
    date_created: str
    """The UTC day of `created_at`. """
    description: str
    """What it is for. """
    details: str | None
    """More about it. """
    expires_at: datetime | None
    """The time from which it is no longer served. """
    id: str
    """Unique within its project, or among its user's elements. """
    is_active: bool
    """An inactive element is listed but never served. """
    key: str | None
    """The key under which a newer memory supersedes it. """
    kind: str | None
    """What sort of memory it is. """
    learned_from: LearnedFrom | None
    """The entries that a writer has drawn it from, unless someone stated it. """
    links: list[DeclaredLink]
    """The other links that it declares. """
    metadata: dict[str, Any]
    """Free metadata. """
    name: str
    """Its name, or for a memory without one, the start of its content. """
    paths: list[str]
    """The files and folders that it is about. """
    project_id: str | None
    """Its project, if it has one. """
    related_to: list[str]
    """The ids in `metadata.related_to`. """
    repo_id: str | None
    """The repo that it names. """
    revision: int
    """Counts its changes, from 1. """
    scope: Literal["global", "project", "repo", "task", "agent"] | None
    """Whom it is served to. """
    search_index: list[str]
    """Further words that a search finds it by. """
    shared: bool
    """Whether it has a file in its project's repository. """
    source: str | None
    """The conversation or document that it came from. """
    status: Literal["current", "expired", "superseded", "forgotten"]
    """Whether it still holds. """
    tags: list[str]
    """Its labels. """
    task_id: str | None
    """The task that it names. """
    type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """What it is. """
    updated_at: datetime
    """When it last changed. """
    user_id: str | None
    """The end user whose it is, if any. """
    version: str
    """The caller's own version label. """


class ElementLinks(Result):
    """The links at one element."""

    incoming: list[Link]
    """Those to it. """
    outgoing: list[Link]
    """Those from it, strongest first. """


class ElementPage(Page["Element"]):
    """One page of a list."""

    _items, _cursor = "elements", "cursor"

    elements: list[Element]
    """Newest first. """
    next_cursor: str | None
    """Leads to the next page, if there is one. """
    total: int
    """How many match, on all pages. """


class EntryHit(Result):
    """An entry that a search found."""

    found_by: Literal["words", "meaning", "neighbour", "period"]
    """What it was found by. """
    handle: str
    """What restores it. """
    index: int
    """Its place there, from 0. """
    role: Literal["system", "user", "assistant", "thought", "tool", "error"]
    """Who it comes from. """
    score: float
    """Its relevance, which compares only with others of the same search. """
    session: str
    """The id of its session. """
    text: str
    """What it says, or of a long entry the passage that matched. """
    time: datetime
    """When it was appended. """
    truncated: bool
    """Whether `text` is only a passage. """


class Erased(Result):
    """What an erasure has dropped."""

    payloads: int
    """How many payloads, those of whatever was made from it included. """
    receipts: int
    """How many receipts have lost their hash. """
    receipts_to_check: list[str]
    """The same owner's receipts whose queries share a word with what was erased, and so may repeat
    it. Those that share the most come first. """


class Error(Result):
    """Why an operation was refused or failed, and what to do about it."""

    code: str
    error: str
    hint: str
    other_errors: list[str]
    """The further faults that an import has found. """


class Excerpt(Result):
    """Some lines of a file."""

    enclosing: list[str]
    """The signatures above them of the definitions that they are in, outermost first. """
    evidence: Literal["trace", "path", "definition", "phrase", "words"]
    """Why its file was found. """
    lines: list[int]
    """The numbers of the first and the last line, from 1. """
    path: str
    """Relative to the workspace's root. """
    text: str
    """Those lines, with likely secrets masked. """


class Expansion(Result):
    """A memory with the elements around it."""

    cycles: list[list[str]]
    """Groups of ids whose links, as far as they were walked, lead round in a circle. """
    errors: list[str]
    """What could not be fetched. """
    fetch_duration_ms: int
    """How long the walk took. """
    memory: Element
    """The memory itself. """
    related_elements: list[RelatedElement]
    """Nearer first, then stronger, then in declared order. """
    relationship_map: dict[str, list[str]]
    """For each of them, the types of the links that the walk reached it by. """
    skipped: list[SkippedElement]
    """Linked elements that are no longer served. """
    tokens: int
    """The counted size of this reply as JSON. """
    tokens_saved: int
    """An estimate, 150 × elements − 25, of what fetching them one by one would have cost more. """
    total_elements: int
    """How many there are. """
    truncated: bool
    """Whether `max_elements` or `max_tokens` left something out. """


class Expired(Result):
    """What a run of the retention policy has erased, or would."""

    calls: int
    """The requests and replies of calls, and what providers said when jobs failed. """
    memories: int
    """Memories, with all their revisions. """
    namespaces: int
    """Namespaces of host state. """
    receipts: int
    """Receipts. """
    sessions: int
    """Sessions. """
    users: int
    """Users who had nothing left, and so have lost their id too. """


class FileProblem(Result):
    """What is wrong with one shared file."""

    error: str
    """The fault, which names the file too. """
    file: str
    """The file, relative to the workspace's root. """
    hint: str
    """What to do. """


class Frame(Result):
    """An immutable note on a file or a folder."""

    author: str | None
    """The teammate who shared it. """
    content: str
    """The note. """
    content_hash: str
    """The hash of that node's content. """
    created_at: datetime
    """When it was written. """
    frame_id: str
    """Its id. """
    frame_type: str
    """A label, by default `context-WRITER`. """
    head: bool
    """Whether it is the latest of its type for its node. """
    input_cut: bool
    """The provider was shown only part of the content. """
    model: str | None
    """The provider's model. """
    node_id: str
    """The node that it was written for. """
    node_kind: Literal["text", "binary", "secret", "folder"]
    """What that node is. """
    output_cut: bool
    """The provider stopped at its output limit. """
    path: str
    """The path that it was written for. """
    prompt_hash: str | None
    """The hash of the prompt that was sent. """
    provider: str | None
    """The provider that generated it, unless a caller wrote it. """
    renamed_from: str | None
    """That path again, if the file has since been renamed. """
    retracted: bool
    """Whether it has been retracted, and so is neither listed nor served. """
    stale: bool
    """Whether it is anything but fresh. """
    state: Literal["fresh", "stale", "missing"]
    """How it stands to what is on disk. """
    usage: Usage | None
    """What the call cost. """
    writer: str
    """Who wrote it. """


class FrameDiff(Result):
    """How two frames differ."""

    diff: str
    """A unified diff of their texts, which is empty if they are the same. """
    from_: str
    """The older frame's id. """
    to: str
    """The newer frame's id. """


class FramePage(Page["Frame"]):
    """One page of a project's frames."""

    _items, _cursor = "frames", "cursor"

    frames: list[Frame]
    """The frames. """
    next_cursor: str | None
    """Leads to the next page, if there may be one. """


class Generated(Result):
    """The reply to `GenerateFrames`."""

    calls: int
    """How many calls it took, or would take. """
    frame_id: str | None
    """Its head, unless that is still to be made. """
    job_id: str | None
    """The target's own job, unless it needed none. """
    node_id: str
    """Its NodeID. """
    path: str
    """The target's path. """
    plan: list[PlannedCall] | None
    """In a dry run, the calls, in the order that they would be made. """
    skipped: bool
    """Whether it had a head already, so that nothing was done. """
    tokens: int | None
    """In a dry run, an estimate of the input of all calls. """
    worker_running: bool | None
    """In the background, whether a process is working the queue off. """


class Goals(Result):
    """A session's goals."""

    goals: list[str]
    """In their order. """


class Graph(Result):
    """The current elements of a project and of none, and the links between them."""

    dangling: list[Link]
    """The declared links whose target does not exist. """
    links: list[Link]
    """The links between them. """
    nodes: list[GraphNode]
    """The elements. """


class GraphCheck(Result):
    """What is wrong with a graph."""

    cycles: list[list[str]]
    """Groups of ids that depend on one another through `depends_on` links. """
    dangling: list[Link]
    """The links whose target does not exist. """
    ok: bool
    """Whether nothing is. """


class GraphNode(Result):
    """An element in a `Graph`."""

    id: str
    """Its id. """
    name: str
    """Its name. """
    project_id: str | None
    """Its project. """
    type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """What it is. """
    user_id: str | None
    """The end user whose it is, if any. """


class GraphStats(Result):
    """The shape of a graph."""

    by_origin: dict[str, Any]
    """Links by origin. """
    by_type: dict[str, int]
    """Links by type. """
    components: int
    """How many groups of elements have no link between them, orphans included. """
    dangling: int
    """How many more dangle. """
    elements: int
    """How many elements it has. """
    hubs: list[Hub]
    """The ten elements with the most links. """
    largest_components: list[int]
    """The sizes of the ten largest. """
    links: int
    """How many links join them. """
    orphan_count: int
    """How many elements have no link. """
    orphans: list[str]
    """The ids of the first 50 of them. """


class History(Result):
    """All that happened to an element."""

    id: str
    """The element's id. """
    revisions: list[HistoryEntry]
    """Its revisions, oldest first. """
    status: Literal["current", "expired", "superseded", "forgotten"]
    """Whether it still holds. """
    superseded_by: str | None
    """The id of the memory that took its place, unless that one was erased. """


class HistoryEntry(Result):
    """One step of a `History`."""

    by: str
    """The caller's name. """
    change: Literal["added", "updated", "removed"]
    """What it did. """
    element: Element | None
    """The element as it then was. A removal has none. """
    position: int
    """Its record's position in the log. """
    revision: int
    """The revision that it made. """
    supersedes: str | None
    """The id of the memory that it superseded, unless that one was erased. """
    time: datetime
    """When it was logged. """


class Hub(Result):
    """An element with many links."""

    id: str
    """Its id. """
    incoming: int
    """The links to it. """
    outgoing: int
    """The links from it. """


class ImportCounts(Result):
    """What an import did."""

    created: int
    """New ones. """
    skipped: int
    """Those that the store had already, or had in a newer form. """
    updated: int
    """Those that the store had in another form. """


class ImportedMemories(Result):
    """The reply to an import of memories."""

    created: int
    """New ones. """
    dry_run: bool
    """Nothing was written. """
    formats: list[
        Literal[
            "json",
            "markdown",
            "yaml",
            "mem0",
            "mem0-markdown",
            "basic-memory",
            "cursor-rules",
            "instructions",
            "csv",
            "tsv",
            "letta",
            "messages",
            "claude-code",
            "codex",
            "gemini",
            "cursor",
            "chatgpt",
            "langchain",
            "swe-agent",
        ]
    ]
    """The formats that the input was read as. """
    passed_over: int
    """Those that were left out. """
    read: int
    """All items: those that were stored, unchanged or passed over. """
    reasons: list[PassedOver]
    """Why they were, and which. """
    redacted: int
    """How many credentials in messages were replaced. """
    skipped: int
    """Those that the store had already, or had in a newer form. """
    stored: int
    """The new and the changed ones. """
    unchanged: int
    """Those that the store had already, or had in a newer form. """
    updated: int
    """Those that the store had in another form. """
    warnings: list[str]
    """What was imported otherwise than one might expect. """


class ImportedSession(Result):
    """Where one conversation went."""

    id: str
    """The session's id. """
    stored: int
    """How many of its items were new. """
    title: str | None
    """What the file calls it. """


class ImportedSessions(Result):
    """The reply to an import of transcripts."""

    dry_run: bool
    """Nothing was written. """
    entries: int | None
    """How many entries it has. """
    formats: list[
        Literal[
            "json",
            "markdown",
            "yaml",
            "mem0",
            "mem0-markdown",
            "basic-memory",
            "cursor-rules",
            "instructions",
            "csv",
            "tsv",
            "letta",
            "messages",
            "claude-code",
            "codex",
            "gemini",
            "cursor",
            "chatgpt",
            "langchain",
            "swe-agent",
        ]
    ]
    """The formats that the input was read as. """
    id: str | None
    """Its id. """
    passed_over: int
    """Those that were left out. """
    project_id: str | None
    """Its project. """
    read: int
    """All items: those that were stored, unchanged or passed over. """
    reasons: list[PassedOver]
    """Why they were, and which. """
    redacted: int
    """How many credentials in messages were replaced. """
    revision: int | None
    """It grows by one with each entry that is appended or popped, so it never repeats. """
    sessions: list[ImportedSession]
    """One for each conversation. """
    stored: int
    """The new and the changed ones. """
    unchanged: int
    """Those that the store had already, or had in a newer form. """
    updated_at: datetime | None
    """When it was last written to. """
    user_id: str | None
    """The end user whose it is, if any. """
    warnings: list[str]
    """What was imported otherwise than one might expect. """


class IndexStats(Result):
    """Counts for the request's project, together with what has no project."""

    cache_hits: int
    """Lookups that this engine answered from its cache. """
    cache_misses: int
    """Those that it did not. """
    cache_size: int
    """Replies that the cache could still serve. """
    forward_entries: int
    """Memories that have links. """
    reverse_entries: int
    """Ids that are linked to. """


class Indexed(Result):
    """The reply to `UpdateIndexes`."""

    embedded: int
    """How many memories and entries lacked a vector, and have one now. """
    model: str | None
    """The name of the embedding model, if there is one. """
    position: int
    """The indexes have all that the log had at this position. """


class Inference(Result):
    """Links that the elements' own words suggest."""

    applied: int
    """How many were written. """
    proposals: list[Proposal]
    """Between elements that are not linked yet. """


class Job(Result):
    """A call to a provider that has been asked for."""

    attempts: int
    """How often it has been tried, by any process. """
    created_at: datetime
    """When it was asked for. """
    error: str | None
    """Why its last attempt failed. """
    frame_id: str | None
    """The frame that it made. """
    frame_type: str | None
    """The type of that frame. """
    id: str
    """Its id. """
    kind: Literal["frame", "summary", "lesson"]
    """What it makes. """
    node_id: str | None
    """The node at that path when it was asked for. """
    path: str | None
    """The path that it makes a frame for. """
    priority: Literal["low", "normal", "high", "urgent"]
    """How soon it runs. """
    project_id: str | None
    """Its project. """
    provider: str
    """Its provider. """
    retry_at: datetime | None
    """When it will be tried again. """
    session: str | None
    """The session whose entries it summarises or learns from instead. """
    state: Literal["queued", "running", "done", "failed", "cancelled", "dropped"]
    """Where it stands. """
    user_id: str | None
    """The end user whose it is, if any. """
    writer: str
    """Its writer. """


class JobPage(Result):
    """The reply to `ListJobs`."""

    counts: dict[str, Any]
    """How many jobs are in each state, whatever the filter. """
    jobs: list[Job]
    """Newest first. """
    paused: list[PausedProvider]
    """The providers that are paused. """
    worker_running: bool
    """Whether a process is working the queue off. """


class JobsChanged(Result):
    """What retrying or cancelling did."""

    jobs: int
    """How many jobs it changed. """


class Learned(Result):
    """What was learned from a session."""

    created: list[OtherMemory]
    """The memories that were added. """
    entries: int
    """How many entries were new. """
    job_id: str | None
    """The job that was left for a worker, since a caller that is bound to a user can run none. """
    superseded: list[OtherMemory]
    """Those whose places they took. """


class LearnedFrom(Result):
    """The entries that a writer has drawn a memory from. Erasing one of them erases the memory."""

    entries: list[int]
    """Their indexes, from 0. """
    session: str
    """The id of their session, which has the memory's project and user. """


class Link(Result):
    """A typed link from one element to another."""

    from_: str
    """The id that it starts from. """
    origin: Literal["declared", "explicit", "inferred"]
    """How it came to be. """
    strength: float
    """From 0 to 1. """
    to: str
    """The id that it points at. """
    type: str
    """Such as `depends_on`. """


class LoadNote(Result):
    """Something about one place in a file of patterns."""

    id: str | None
    """The id that the file gives the pattern. """
    line: int
    """The line that it starts on. """
    message: str
    """What is wrong. """


class Loaded(Result):
    """What loading a file did."""

    created: int
    """Patterns that are new. """
    errors: list[LoadNote]
    """One for each that failed. """
    failed: int
    """Those that could not be loaded. """
    skipped: int
    """Those that were there already, as the file has them. """
    updated: int
    """Those that have changed. """
    warnings: list[LoadNote]
    """What was loaded, or passed over, and may not be what was meant. """


class LogPage(Page["LogRecord"]):
    """Records, newest first."""

    _items, _cursor = "records", "to"

    next_to: int | None
    """The filter's `to` for the page of older records, unless this one reached the start. """
    records: list[LogRecord]
    """It may have fewer than were asked for, or none, without being the last page. """


class LogRecord(Result):
    """The events of one committed command."""

    by: str
    """The caller's name. """
    events: list[LoggedEvent]
    """What happened. """
    hash: str
    """Its hash, which covers all that came before. """
    position: int
    """Its place in the log, from 1. """
    previous: str
    """The hash of the record before it. """
    project: str | None
    """The project that it belongs to. """
    time: datetime
    """When it was written. """
    user_id: str | None
    """The end user that it belongs to, unless it has none or that user has been erased. """


class LoggedEvent(Result):
    """One event of a `LogRecord`. `docs/format.md` describes each kind."""

    erased: bool
    """Whether its payload was erased. """
    id: str
    """`position.index`. """
    kind: str
    """Such as `element.added`. """
    payload: Any
    """What a user typed, if the kind has a payload and it has not been erased. """
    skeleton: Any
    """Its generated ids and counts. """
    summary: str
    """What happened, for people: `forgot memory m1`. Its wording may change. It quotes stored
    text, so escape it for wherever it is shown. """


class MemoryPack(Result):
    """The memories that an agent should have, ranked by scope weight × confidence."""

    agent_type: str | None
    """The agent that it was made for. """
    memories: list[PackItem]
    """Best first. """
    metadata: PackMetadata
    """How they were chosen. """
    project_id: str | None
    """The project that it was made in. """
    schema_version: str
    """The version of this shape. """
    summary: PackSummary
    """Counts of `memories`. """
    user_id: str | None
    """The end user that it was made for, if any. """


class MemoryPage(Page["Element"]):
    """Memories, newest first."""

    _items, _cursor = "memories", "cursor"

    memories: list[Element]
    """This page's. """
    next_cursor: str | None
    """The `cursor` of the next page, if there is one. """
    total: int
    """How many pass the filter. """


class Merged(Result):
    """The reply to `merge_projects`."""

    counts: Counts
    """What the first had, by kind. """
    created: int
    """New ones. """
    from_: str
    """The project that was merged. """
    project_id: str
    """The one that it was merged into. """
    skipped: int
    """Those that the store had already, or had in a newer form. """
    updated: int
    """Those that the store had in another form. """


class NamespacePage(Page["str"]):
    """The reply to `ListNamespaces`."""

    _items, _cursor = "namespaces", "cursor"

    namespaces: list[str]
    """In the order of their bytes. """
    next_cursor: str | None
    """Leads to the next page, if there is one. """


class NodeFrames(Result):
    """The frames of one file or folder."""

    frames: list[Frame]
    """The frames. """
    node_id: str | None
    """The NodeID that was asked for, or that of what is at the path now, if anything is. """
    path: str
    """Its path. """
    total: int
    """How many there are before the limit. """


class OtherMemory(Result):
    """A memory that another one bears on."""

    content: str
    """Its text, or the start of a long one. """
    id: str
    """Its id. """


class Owner(Result):
    """A user or a project, with what it has."""

    counts: Counts
    """By kind. """
    project_id: str
    """The project, or the user's project. """
    user_id: str | None
    """The user, unless this is the project. """


class PackBudget(Result):
    """The limits of a `MemoryPack`."""

    max_memories: int
    """The most memories. """
    max_tokens: int
    """The most tokens. """
    removed_count: int
    """How many memories the limits left out. """
    tokenizer: str
    """The name of what counted them. """
    trimmed: bool
    """Whether a limit left a memory out. """
    used_tokens: int
    """The tokens of the memories' content and details. """


class PackContent(Result):
    """The text of a `PackItem`."""

    details: str
    """The memory's details, or an empty text. """
    summary: str
    """The memory's content. """


class PackItem(Result):
    """A memory in a `MemoryPack`."""

    agent_id: str | None
    """The agent that it names. """
    confidence: float
    """From 0 to 1. """
    content: PackContent
    """Its text. """
    created_at: datetime
    """When it was made. """
    expires_at: datetime | None
    """The time from which it is no longer served. """
    id: str
    """The memory's id. """
    key: str | None
    """The key under which a newer memory supersedes it. """
    name: str
    """Its name. """
    project_id: str | None
    """Its project. """
    repo_id: str | None
    """The repo that it names. """
    scope: Literal["global", "project", "repo", "task", "agent"]
    """Whom it is served to. """
    source: str | None
    """Where it came from. """
    tags: list[str]
    """Its labels. """
    task_id: str | None
    """The task that it names. """
    type: str
    """The memory's kind. """
    updated_at: datetime
    """When it last changed. """
    user_id: str | None
    """The end user whose it is, if any. """


class PackMetadata(Result):
    """How a `MemoryPack` was chosen."""

    budget: PackBudget
    """The limits, and what they cut. """
    confidence_threshold: float
    """The least confidence. """
    filters_applied: list[str]
    """The conditions that applied, as text. """


class PackSummary(Result):
    """Counts of the memories in a `MemoryPack`."""

    by_scope: dict[str, Any]
    """How many of each scope. """
    by_type: dict[str, int]
    """How many of each kind. """
    total_memories: int
    """How many there are. """


class PassedOver(Result):
    """The items that were left out for one reason."""

    count: int
    """How many. """
    items: list[str]
    """Where the first 1,000 are. An invalid one has its error too. """
    reason: str
    """It is `invalid` for those that would have refused the import. """


class Pattern(Result):
    """A phrase, the tool call that it stands for, and how that call has fared."""

    active: bool
    """Whether it takes part in matching. """
    average_latency_ms: float | None
    """The mean of the outcomes that have a latency. """
    confidence: float
    """The declared confidence, as the recorded outcomes have moved it. """
    declared_confidence: float
    """Where learning starts. """
    examples: list[str]
    """Requests that it should match. """
    failures: int
    """Likewise. """
    group: str | None
    """A name that it shares with related patterns. """
    id: str
    """Its id. """
    last_used: datetime | None
    """The time of its last outcome. """
    lifetime: Literal["persistent", "runtime", "session"]
    """How long it lasts. """
    origin: str
    """Where it came from. """
    parameters: Any
    """The templates of its parameters. Without them, each slot is a parameter. """
    project_id: str | None
    """Its project. """
    revision: int
    """Counted from 1. Outcomes do not change it. """
    session: str | None
    """The session that it is bound to. """
    successes: int
    """Those recorded, and those that its file reported. """
    tool: str
    """The tool's name. """
    trigger: str
    """The phrase, with its wildcards and slots. """
    user_id: str | None
    """The end user whose it is, if any. """
    version: str | None
    """The caller's own version for it. """


class PatternPage(Result):
    """Patterns, in the order of their ids."""

    patterns: list[Pattern]
    """The patterns. """
    total: int
    """How many there are, before the limit. """


class PausedProvider(Result):
    """A provider that is not called until someone retries, or asks for a frame and waits."""

    error: str
    """What it said. """
    kind: Literal["transient", "rate_limited", "permanent", "unauthorized", "out_of_quota"]
    """What paused it. """
    provider: str
    """Its name. """


class PlannedCall(Result):
    """A call that a dry run foresees."""

    path: str
    """What it is for. """
    tokens: int
    """An estimate of its input. A folder's is an upper bound. """


class Popped(Result):
    """The reply to `PopEntries`."""

    entries: list[SessionEntry]
    """The entries that were taken back, oldest first. """
    revision: int
    """The session's revision after that. """


class ProjectList(Result):
    """The projects that a caller reaches."""

    projects: list[Owner]
    """In the order of their ids. """


class Proposal(Result):
    """A link, and why it is proposed."""

    evidence: str
    """The mention, with the words around it. """
    from_: str
    """The id that it starts from. """
    origin: Literal["declared", "explicit", "inferred"]
    """How it came to be. """
    strength: float
    """From 0 to 1. """
    to: str
    """The id that it points at. """
    type: str
    """Such as `depends_on`. """


class Purged(Result):
    """The reply to `Purge`."""

    bytes_after: int
    """Their size now. """
    bytes_before: int
    """The size of the store's files before. """
    hash: str
    """Its hash. """
    position: int
    """The position of the last record, which a purge does not change. """


class Range(Result):
    """Range_of_uint64"""

    end: int
    start: int


class ReceiptPage(Page["ReceiptSummary"]):
    """The reply to `ListReceipts`."""

    _items, _cursor = "receipts", "cursor"

    next_cursor: str | None
    """Leads to the next page, if there is one. """
    receipts: list[ReceiptSummary]
    """Newest first. """


class ReceiptSummary(Result):
    """One context that was served."""

    agent: str | None
    """The agent that it was built for. """
    as_sent: bool
    """Whether it is a client's own request, which the gateway recorded and did not build. """
    budget: int | None
    """The most tokens that were allowed. """
    by: str
    """Whom it was served to. """
    entries: int | None
    """How many entries its session had then. """
    erased: bool
    """Whether it has been erased. Its form and counts then mean nothing, and its JSON lacks them. """
    form: Literal["text", "openai", "responses", "anthropic"] | None
    """The shape of its request. """
    position: int
    """The position of its record. """
    prefix_break: (
        Literal[
            "compaction",
            "cleared",
            "larger_budget",
            "system_prompt",
            "tools",
            "forgotten",
            "goals",
            "late_result",
            "layout",
            "pop",
        ]
        | None
    )
    """Why it did not extend that request. """
    project_id: str | None
    """The project that it was served in. """
    query: str | None
    """What it was wanted for. """
    receipt: str
    """Its id. """
    repo: str | None
    """The repo that it was built for. A session has a window for each form, repo, task and agent. """
    reused_tokens: int | None
    """How many tokens repeat the start of the session's request before this one, in this form. """
    session: str | None
    """Its session, unless it had none or that has been erased. """
    task: str | None
    """The task that it was built for. """
    time: datetime
    """When it was served. """
    tokens: int | None
    """The tokens of all of its request. Never more than `budget`. """
    user_id: str | None
    """The end user that it was served for, if any. """
    window_start: int | None
    """The index of the first entry in its window, if it has a session. """


class RelatedElement(Result):
    """An element that an expansion reached. Get it by its id for its content."""

    author: str
    """Who wrote it. """
    created_at: datetime
    """When it was made. """
    depth: int
    """0 for a direct link. """
    description: str
    """What it is for. """
    id: str
    """Its id. """
    is_active: bool
    """Whether it is switched on. """
    name: str
    """Its name. """
    strength: float
    """The product of the strengths of the links that led to it. """
    tags: list[str]
    """Its labels. """
    type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """What it is. """
    updated_at: datetime
    """When it last changed. """
    version: str
    """The caller's own version label. """


class RelatedMemories(Page["RelatedMemory"]):
    """The reply to `FindRelated`. Superseded, expired and forgotten memories are not in it."""

    _items, _cursor = "memories", "cursor"

    element_id: str
    """The element's id. """
    element_name: str
    """Its name. """
    element_type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """Its type. """
    index_stats: IndexStats
    """The size of the index, and how its cache is doing. """
    memories: list[RelatedMemory]
    """This page. """
    next_cursor: str | None
    """Leads to the next page, if there is one. """
    search_duration: int
    """How long the lookup took, in milliseconds. """
    total_memories: int
    """How many memories match, on all pages. """


class RelatedMemory(Result):
    """A memory that links to an element. Get it by its id for its content."""

    author: str
    """Who wrote it. """
    created_at: datetime
    """When it was made. """
    description: str
    """What it is for. """
    id: str
    """Its id. """
    name: str
    """Its name, or the start of its content. """
    tags: list[str]
    """Its labels. """
    type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """Always a memory. """
    updated_at: datetime
    """When it last changed. """


class Remembered(Result):
    """A memory that was added, or found to be there already."""

    agent_id: str | None
    """The agent that it names. """
    author: str
    """Who wrote it. """
    branch: str | None
    """The git branch that it was recorded on, unless that was the main one. """
    confidence: float | None
    """From 0 to 1. """
    content: str
    """Its text. """
    content_hash: str
    """The hash of `content`. """
    created_at: datetime
    """When it was made. """
    data: Any
    """Fields that are specific to its type. """
    date_created: str
    """The UTC day of `created_at`. """
    description: str
    """What it is for. """
    details: str | None
    """More about it. """
    expires_at: datetime | None
    """The time from which it is no longer served. """
    id: str
    """Unique within its project, or among its user's elements. """
    is_active: bool
    """An inactive element is listed but never served. """
    key: str | None
    """The key under which a newer memory supersedes it. """
    kind: str | None
    """What sort of memory it is. """
    learned_from: LearnedFrom | None
    """The entries that a writer has drawn it from, unless someone stated it. """
    links: list[DeclaredLink]
    """The other links that it declares. """
    metadata: dict[str, Any]
    """Free metadata. """
    name: str
    """Its name, or for a memory without one, the start of its content. """
    paths: list[str]
    """The files and folders that it is about. """
    project_id: str | None
    """Its project, if it has one. """
    related_to: list[str]
    """The ids in `metadata.related_to`. """
    repo_id: str | None
    """The repo that it names. """
    revision: int
    """Counts its changes, from 1. """
    scope: Literal["global", "project", "repo", "task", "agent"] | None
    """Whom it is served to. """
    search_index: list[str]
    """Further words that a search finds it by. """
    shared: bool
    """Whether it has a file in its project's repository. """
    similar: list[OtherMemory]
    """Up to five current memories that are like it, best first. One that it contradicts stays
    current until it is superseded. """
    source: str | None
    """The conversation or document that it came from. """
    status: Literal["current", "expired", "superseded", "forgotten"]
    """Whether it still holds. """
    superseded: list[OtherMemory]
    """The memories whose place it took, by its key or as it was asked to. """
    tags: list[str]
    """Its labels. """
    task_id: str | None
    """The task that it names. """
    type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """What it is. """
    updated_at: datetime
    """When it last changed. """
    user_id: str | None
    """The end user whose it is, if any. """
    version: str
    """The caller's own version label. """


class Removed(Result):
    """The reply to `RemoveElement`."""

    erased: bool
    """Whether its history went too. """
    id: str
    """The element's id. """
    receipts_to_check: list[str]
    """After an erasure, the same owner's receipts whose queries share a word with it. """
    revision: int
    """The revision that removed it. """


class Restored(Result):
    """The entries that a handle names."""

    entries: list[SessionEntry]
    """In order. """


class Retracted(Result):
    """A frame that is no longer listed or served."""

    frame_id: str
    """Its id. """
    path: str
    """The path that it was written for. """


class SavedPattern(Result):
    """A pattern after a write."""

    active: bool
    """Whether it takes part in matching. """
    average_latency_ms: float | None
    """The mean of the outcomes that have a latency. """
    change: Literal["created", "updated", "unchanged"]
    """What the write did. """
    confidence: float
    """The declared confidence, as the recorded outcomes have moved it. """
    declared_confidence: float
    """Where learning starts. """
    examples: list[str]
    """Requests that it should match. """
    failures: int
    """Likewise. """
    group: str | None
    """A name that it shares with related patterns. """
    id: str
    """Its id. """
    last_used: datetime | None
    """The time of its last outcome. """
    lifetime: Literal["persistent", "runtime", "session"]
    """How long it lasts. """
    origin: str
    """Where it came from. """
    parameters: Any
    """The templates of its parameters. Without them, each slot is a parameter. """
    project_id: str | None
    """Its project. """
    revision: int
    """Counted from 1. Outcomes do not change it. """
    session: str | None
    """The session that it is bound to. """
    successes: int
    """Those recorded, and those that its file reported. """
    tool: str
    """The tool's name. """
    trigger: str
    """The phrase, with its wildcards and slots. """
    user_id: str | None
    """The end user whose it is, if any. """
    version: str | None
    """The caller's own version for it. """
    warnings: list[str]
    """One for each of its examples that it does not match. """


class Scanned(Result):
    """What a scan found."""

    changed: int
    """How many are new, edited or gone since the last scan. """
    files: int
    """How many files it has. """
    hashed: int
    """How many had to be read. """
    queued: int
    """How many jobs a watch that generates frames is waiting for. """
    removed: int
    """How many of those are gone. """
    root: str
    """The NodeID of the whole workspace. """
    warnings: list[str]
    """What was left out because it is unreadable or oddly named. """


class SearchHit(Result):
    """A memory that a search found."""

    agent_id: str | None
    """The agent that it names. """
    author: str
    """Who wrote it. """
    branch: str | None
    """The git branch that it was recorded on, unless that was the main one. """
    confidence: float | None
    """From 0 to 1. """
    content: str
    """Its text. """
    content_hash: str
    """The hash of `content`. """
    created_at: datetime
    """When it was made. """
    data: Any
    """Fields that are specific to its type. """
    date_created: str
    """The UTC day of `created_at`. """
    description: str
    """What it is for. """
    details: str | None
    """More about it. """
    expires_at: datetime | None
    """The time from which it is no longer served. """
    found_by: Literal["words", "meaning", "neighbour", "period"]
    """What it was found by. """
    id: str
    """Unique within its project, or among its user's elements. """
    is_active: bool
    """An inactive element is listed but never served. """
    key: str | None
    """The key under which a newer memory supersedes it. """
    kind: str | None
    """What sort of memory it is. """
    learned_from: LearnedFrom | None
    """The entries that a writer has drawn it from, unless someone stated it. """
    links: list[DeclaredLink]
    """The other links that it declares. """
    matched: bool
    """Whether it has a word of the query. """
    metadata: dict[str, Any]
    """Free metadata. """
    name: str
    """Its name, or for a memory without one, the start of its content. """
    passage: str | None
    """Of a long memory, the passage that matched best. """
    paths: list[str]
    """The files and folders that it is about. """
    project_id: str | None
    """Its project, if it has one. """
    related_to: list[str]
    """The ids in `metadata.related_to`. """
    repo_id: str | None
    """The repo that it names. """
    revision: int
    """Counts its changes, from 1. """
    scope: Literal["global", "project", "repo", "task", "agent"] | None
    """Whom it is served to. """
    score: float
    """Its relevance, which compares only with others of the same search. """
    search_index: list[str]
    """Further words that a search finds it by. """
    shared: bool
    """Whether it has a file in its project's repository. """
    source: str | None
    """The conversation or document that it came from. """
    status: Literal["current", "expired", "superseded", "forgotten"]
    """Whether it still holds. """
    tags: list[str]
    """Its labels. """
    task_id: str | None
    """The task that it names. """
    type: Literal["memory", "persona", "skill", "agent", "template", "ensemble"]
    """What it is. """
    updated_at: datetime
    """When it last changed. """
    user_id: str | None
    """The end user whose it is, if any. """
    version: str
    """The caller's own version label. """


class SearchResults(Result):
    """The reply to `SearchMemories`."""

    by_meaning: bool
    """Whether a model ranked them by meaning too. """
    memories: list[SearchHit]
    """Best first. """
    total: int
    """How many were found before the limit. """
    warnings: list[str]
    """Why the model could not be used, or not for all. """


class Session(Result):
    """A session, after a write or in a list."""

    entries: int
    """How many entries it has. """
    id: str
    """Its id. """
    project_id: str | None
    """Its project. """
    revision: int
    """It grows by one with each entry that is appended or popped, so it never repeats. """
    updated_at: datetime
    """When it was last written to. """
    user_id: str | None
    """The end user whose it is, if any. """
    warnings: list[str]
    """After an import, what it has left out. """


class SessionEntry(Result):
    """One entry of a session."""

    index: int
    """Its place, from 0. """
    message: Any
    """The message, exactly as it was given. """
    role: Literal["system", "user", "assistant", "thought", "tool", "error"]
    """What it is. """
    text: str
    """Its content, with a word in brackets for each attachment. """
    tool: str | None
    """For a result, the name of its tool, if it says. """


class SessionPage(Page["Session"]):
    """The reply to `ListSessions`."""

    _items, _cursor = "sessions", "cursor"

    next_cursor: str | None
    """Leads to the next page, if there is one. """
    sessions: list[Session]
    """Those written to last come first. """
    total: int
    """How many match, on all pages. """


class SessionResults(Result):
    """The reply to `SearchSessions`."""

    by_meaning: bool
    """Whether a model ranked them by meaning too. """
    entries: list[EntryHit]
    """Best first. """
    total: int
    """How many were found before the limit. """
    warnings: list[str]
    """Why the model could not be used, or not for all. """


class SessionSummary(Result):
    """Where a session stands."""

    allowed_tools: list[str]
    """Those that may be called. """
    archived: str | None
    """The handle of the entries before that, which are archived. """
    entries: int
    """How many entries it has. """
    forked_from: str | None
    """The session that it was forked from. """
    goals: list[str]
    """Its goals. """
    id: str
    """Its id. """
    last_build: Build | None
    """Its latest context. """
    project_id: str | None
    """Its project. """
    revision: int
    """It grows by one with each entry that is appended or popped. """
    roles: dict[str, Any]
    """How many of each kind. """
    system_prompt: Range
    """The indexes of the entries that are its system prompt. """
    tools: list[str]
    """The names of its tools. """
    unresolved_errors: list[SessionEntry]
    """The newest 20 errors after which their tool has not succeeded. """
    user_id: str | None
    """The end user whose it is, if any. """
    window_start: int
    """The index of the first entry in its window. """


class SessionTools(Result):
    """A session's tools."""

    allowed_tools: list[str]
    """Those that may be called. """
    tools: list[str]
    """The names of all that are defined. """


class SharedFile(Result):
    """A memory or a note, and its file."""

    author: str
    """Who wrote it. """
    file: str
    """The file, relative to the workspace's root. It is empty if there was none to delete. """
    id: str
    """The id of the memory or the frame. """


class SkippedElement(Result):
    """A linked element that an expansion passed over."""

    id: str
    """Its id. """
    reason: Literal[
        "budget",
        "low_confidence",
        "expired",
        "inactive",
        "superseded",
        "weak_match",
        "stale",
        "archived",
        "no_frames",
        "no_such_path",
        "not_indexed",
        "too_large",
        "not_searched",
        "unsupported",
        "unsigned",
        "damaged",
    ]
    """Why it is not served. """


class StatePage(Page["StateValue"]):
    """The reply to `ReadState`."""

    _items, _cursor = "values", "cursor"

    next_cursor: str | None
    """Leads to the next page, if there is one. """
    values: list[StateValue]
    """In the order of their keys' bytes. """


class StateValue(Result):
    """A key's present value."""

    key: str
    """Its key. """
    revision: int
    """It counts the key's writes and deletions, so it never repeats. """
    updated_at: datetime
    """When it was written. """
    value: bytes | None
    """Absent if only keys were asked for. """


class StateWritten(Result):
    """The reply to `WriteState`."""

    revisions: list[int]
    """For each write, the revision that its key now has, or 0 if it has no value. """


class Stats(Result):
    """What a store holds."""

    bytes: int
    """The size of the store's files. """
    elements: dict[str, Any]
    """Current elements, by type. """
    format: int
    """The version of the stored format. """
    hash: str
    """Its hash. """
    position: int
    """The position of the last record. """
    project_id: str | None
    """The project that the counts are of, unless they are of all. """
    receipts: int
    """Receipts. """
    sessions: int
    """Sessions. """
    store: str
    """The store's folder. """
    user_id: str | None
    """The user that they are of. """


class Synced(Result):
    """What a sync has changed, or would."""

    added: list[SharedFile]
    """The memories and notes that were taken in. """
    deleted: list[SharedFile]
    """The files that were deleted, because their memory was forgotten or their note retracted. """
    problems: list[FileProblem]
    """The files that were passed over, in whole or in part. """
    removed: list[str]
    """The ids of those that were forgotten or retracted, because their file is gone. """
    updated: list[SharedFile]
    """The memories that took their file's correction. """
    written: list[SharedFile]
    """The files that took their memory's correction. """


class Tool(Result):
    """A tool that calls can be proposed for."""

    description: str
    """What it does. """
    name: str
    """Its name. """
    project_id: str | None
    """Its project. """
    schema: Any
    """The JSON Schema of its parameters. """
    user_id: str | None
    """The end user whose it is, if any. """


class ToolList(Result):
    """The tools that a request can reach."""

    tools: list[Tool]
    """In the order of their names. """


class Transcript(Result):
    """The whole history of a session."""

    goals: list[str]
    """Its goals. """
    messages: list[Any]
    """Every entry, in OpenAI chat form. One that was given in that form is unchanged, and so is
    one that it cannot hold, such as a Responses item. """
    prompt_changes: list[int]
    """The indexes of the messages, after the first, at which a new system prompt starts. """
    tools: list[Any]
    """The definitions of its tools, as they were given. """


class TreeStatus(Result):
    """A workspace as it is on disk, beside its last scan and its frames."""

    changed: int
    """How many are new, edited or gone since the last scan. """
    coverage: Coverage
    """Of its text files. """
    excluded: int
    """How many files are binary or likely secrets, and so get no generated frame. """
    files: int
    """How many files it has. """
    folder_coverage: Coverage
    """Of its folders. """
    root: str
    """The NodeID of the whole workspace now. """
    scanned_root: str | None
    """That of the last scan, if there has been one. """
    warnings: list[str]
    """What was left out because it is unreadable or oddly named. """


class Unlinked(Result):
    """What removing a link did."""

    removed: int
    """2 if the link was both declared and explicit, else 1. """


class UpstreamStatus(Result):
    """How a store stands to its upstream."""

    address: str | None
    """That log's hosts and database. """
    failure: Error | None
    """Why the replica is not following. """
    hash: str
    """That record's hash. """
    lag_ms: int | None
    """The replica has every record that was committed more than this many milliseconds ago. """
    log: str | None
    """The name of the log that the store is a replica of, if it is one. """
    position: int
    """The position of the store's last record. """
    upstream_position: int | None
    """The upstream's position when it last answered. """


class Usage(Result):
    """The tokens of one call, as its provider reported them."""

    cached_tokens: int
    """The part of the prompt that came from the provider's cache. """
    input_tokens: int
    """All of the prompt, cached or not. """
    output_tokens: int
    """The reply. """


class UsageGroup(Result):
    """The calls of one session, user, model or day."""

    by: Literal["session", "user", "model", "day"]
    """Which of those it is. """
    cached_tokens: int
    """Of the input, those that the provider's cache had. """
    calls: int
    """How many they are. """
    calls_without_price: int
    """How many have usage and no price. """
    calls_without_usage: int
    """How many have no usage, because the provider gave none. """
    cost: float | None
    """Of those that have a price, if any has. """
    input_tokens: int
    """Cached or not. """
    key: str | None
    """Its id or its date. Calls that have none, or whose own was erased, are one group. """
    output_tokens: int
    """What the models wrote. """
    user_id: str | None
    """For a session, the end user whose it is, if any. """


class UsageReport(Result):
    """The reply to `CallUsage`."""

    cached_tokens: int
    """Of the input, those that the provider's cache had. """
    calls: int
    """How many they are. """
    calls_without_price: int
    """How many have usage and no price. """
    calls_without_usage: int
    """How many have no usage, because the provider gave none. """
    cost: float | None
    """Of those that have a price, if any has. """
    groups: list[UsageGroup]
    """For each grouping, the days newest first, and others with the most tokens first. """
    input_tokens: int
    """Cached or not. """
    output_tokens: int
    """What the models wrote. """


class UserPage(Page["Owner"]):
    """The reply to `ListUsers`."""

    _items, _cursor = "users", "cursor"

    next_cursor: str | None
    """Leads to the next page, if there is one. """
    users: list[Owner]
    """In the order that they came. """


class Verification(Result):
    """What `verify` found."""

    damage: Damage | None
    """The first thing that is wrong. """
    erased: int
    """How many payloads were erased, each with a record that says so. """
    hash: str
    """The hash of the record at `position`. Keep the two elsewhere to detect a cut log later. """
    ok: bool
    """Whether everything checked out. """
    position: int
    """The last position up to which the chain holds. """


class WhyNot(Result):
    """Why a context lacks a memory, a note or a file."""

    explanation: str
    """The same in a sentence, with its details. """
    reason: Literal[
        "served",
        "not_written_yet",
        "forgotten",
        "superseded",
        "expired",
        "inactive",
        "retracted",
        "other_project",
        "other_user",
        "other_repo",
        "other_task",
        "other_agent",
        "low_confidence",
        "not_linked",
        "no_match",
        "budget",
        "ignored",
        "not_readable",
    ]
    """The cause. """
