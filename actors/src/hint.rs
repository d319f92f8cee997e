//! The hints that name something to call, in the words of each front end.
//!
//! Most hints, such as "give each parameter once", suit every caller, and are plain text given to
//! [`Error::with_hint`](crate::Error::with_hint). One that names a command, a flag, a route, a
//! method or a tool is a row of the table below, given to [`Error::suggest`](crate::Error::suggest).
//! The error carries it as a value, and each front end asks for its own wording. A row has to word
//! it for all.

use Wording::{Each, NoTool, Operator, Same};

/// Whose terms a hint is put in.
#[derive(Debug, Clone, Copy)]
pub enum FrontEnd {
    /// Commands and flags. The library's own callers get these too.
    Cli,
    /// Routes and fields.
    Http,
    /// Tools and arguments, for a model.
    Mcp,
    /// Methods and arguments, whether the engine is embedded or on a server.
    Python,
}

enum Wording<'a> {
    Same(&'a str),
    Each {
        cli: &'a str,
        http: &'a str,
        mcp: &'a str,
        python: &'a str,
    },
    /// A model has no tool for it, and is told to pass it on.
    NoTool {
        cli: &'a str,
        http: &'a str,
        python: &'a str,
    },
    /// Only someone at the command line can do it, so a server's caller is told to pass it on.
    Operator(&'a str),
}

impl Wording<'_> {
    fn for_front_end(self, front_end: FrontEnd) -> String {
        match (self, front_end) {
            (Operator(text), FrontEnd::Http) => format!("for whoever runs the server: {text}"),
            (Operator(text), FrontEnd::Python) => format!("for whoever keeps the store: {text}"),
            (Operator(text) | NoTool { cli: text, .. }, FrontEnd::Mcp) => {
                format!("tell the user: {text}")
            }
            (Same(text), _)
            | (Operator(text) | Each { cli: text, .. } | NoTool { cli: text, .. }, FrontEnd::Cli)
            | (Each { http: text, .. } | NoTool { http: text, .. }, FrontEnd::Http)
            | (Each { python: text, .. } | NoTool { python: text, .. }, FrontEnd::Python)
            | (Each { mcp: text, .. }, FrontEnd::Mcp) => text.into(),
        }
    }
}

/// A row is `Name => wording,` or, with a text that the wording uses, `Name(text: String) => ...`.
macro_rules! hints {
    ($($name:ident $(($text:ident: $type:ty))? => $wording:expr,)*) => {
        /// What to do about an error.
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub enum Hint {
            $($name $(($type))?,)*
        }

        impl Hint {
            /// One of each, for the tests that look up what they name.
            pub fn all() -> Vec<Self> {
                vec![$(Self::$name $((<$type>::default()))?,)*]
            }

            pub fn wording(&self, front_end: FrontEnd) -> String {
                match self {
                    $(Self::$name $(($text))? => $wording.for_front_end(front_end),)*
                }
            }
        }
    };
}

impl Default for Hint {
    fn default() -> Self {
        Self::Text(String::new())
    }
}

impl From<&str> for Hint {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

const IN_TREE_HTTP: &str = "give a path within the workspace, relative to its root; ignored files \
    and symlinks are left out; if the file is new, `POST /v1/scans` first";
const IN_TREE_MCP: &str = "give an existing path within the workspace, relative to its root; \
    ignored files and symlinks are left out; if the file is new, call build_context with scan: true";
const IN_TREE_PYTHON: &str = "give a path within the workspace, relative to its root; ignored \
    files and symlinks are left out; if the file is new, call `scan()` first";

hints! {
    Text(text: String) => Same(text),

    // Learning and sharing.
    WorkInAProject => Each {
        cli: "work in a project's folder, or pass --project",
        http: "give `project` in the query",
        mcp: "this workspace has no project; tell the user",
        python: "use `in_project()`, or open the engine with `project`",
    },
    MergeProject(ids: String) => Operator(&format!("`annal project merge {ids}` brings them over")),
    KeepOrRenameProject => Operator("`annal init` keeps them, and `annal init --project NAME` starts afresh"),
    Sync => NoTool {
        cli: "run `annal sync`",
        http: "call `POST /v1/sync`",
        python: "call `sync()`",
    },
    MendSharedFiles => NoTool {
        cli: "correct each file, and run `annal sync`",
        http: "correct each file, and `POST /v1/sync`",
        python: "correct each file, and call `sync()`",
    },
    ConfigureWriter => Operator("add a provider and a `[writers.NAME]` that names it to the store's config.toml"),

    // Any request.
    AllowSecrets => Each {
        cli: "leave the credential out, or pass --allow-secrets if it is not a real one",
        http: "leave the credential out, or set `allow_secrets` if it is not a real one",
        mcp: "leave the credential out, and say where it is kept",
        python: "leave the credential out, or pass `allow_secrets=True` if it is not a real one",
    },
    LacksRight => Each {
        cli: "use a caller that has the right",
        http: "`GET /v1/token` shows what the token may do",
        mcp: "this server was not given that right; tell the user",
        python: "use a handle, or on a server a token, that has the right",
    },
    CheckOutcome => Each {
        cli: "check whether it was written, or repeat it with the same idempotency key",
        http: "check whether it was written, or repeat it with the same Idempotency-Key",
        mcp: "check whether it was written before you repeat it",
        python: "check whether it was written, or repeat it under the same key of `with_idempotency_key()`",
    },
    EngineClosed => Each {
        cli: "open a new engine",
        http: "the server is stopping; try again once it is back",
        mcp: "the server is stopping; tell the user",
        python: "open a new engine; if its server is stopping, try again once that is back",
    },

    // Imports.
    SkipInvalid(first: Box<Hint>) => Each {
        cli: &format!("{}; or pass --skip-invalid to import the rest", first.wording(FrontEnd::Cli)),
        http: &format!("{}; or set `skip_invalid` to import the rest", first.wording(FrontEnd::Http)),
        mcp: &format!("{}; nothing was imported", first.wording(FrontEnd::Mcp)),
        python: &format!("{}; or pass `skip_invalid=True` to import the rest", first.wording(FrontEnd::Python)),
    },
    ImportAsSession => Each {
        cli: "use `annal session import`; if it does hold memories, name its format with --format",
        http: "send it to `POST /v1/imports/sessions`; if it does hold memories, set `format`",
        mcp: "it is a transcript; tell the user",
        python: "use `import_sessions()`; if it does hold memories, give its `format`",
    },
    ImportAsMemories => Each {
        cli: "for notes and memories, use `annal memory import`",
        http: "send memories to `POST /v1/imports/memories`",
        mcp: "it is no transcript; tell the user",
        python: "for notes and memories, use `import_memories()`",
    },
    ImportOtherFolder => Operator("give a folder with .md, .mdc or .yaml files that are not hidden, or name another file itself; for transcripts, use `annal session import`"),

    // Users and erasure.
    GiveUsersProject => Each {
        cli: "pass --project",
        http: "give `project`",
        mcp: "this server has no project; tell the user",
        python: "use `in_project()`, or open the engine with `project`",
    },
    LeaveUserOut => Each {
        cli: "leave --user-id out",
        http: "leave `user_id` out, and use a token that is bound to no user",
        mcp: "only what is this user's own can be changed here",
        python: "use a handle without `for_user()` or `user_id`, and on a server a token that is bound to no user",
    },
    LacksErase => Each {
        cli: "use a caller that has the right",
        http: "add the word `erase` to the token's line in the token file",
        mcp: "this server cannot erase; tell the user",
        python: "have the word erase added to the token's line in the server's token file",
    },
    ListUsers => Each {
        cli: "`annal user list` shows the users of this project",
        http: "`GET /v1/users` shows the users of this project",
        mcp: "check the id",
        python: "`list_users()` shows the users of this project",
    },
    ListProjects => Each {
        cli: "`annal project list` shows the projects",
        http: "`GET /v1/projects` shows the projects",
        mcp: "check the id",
        python: "`list_projects()` shows the projects",
    },
    FinishErasure => NoTool {
        cli: "wait for the erasure; if it was interrupted, `annal purge` completes it",
        http: "wait for the erasure; if it was interrupted, `POST /v1/purge` completes it",
        python: "wait for the erasure; if it was interrupted, `purge()` completes it",
    },
    EraseAsItsOwner => Each {
        cli: "it is shared; erase it without --user-id, or with --no-project if it has none",
        http: "it is shared; erase it without `user_id`, or with `no_project` if it has none",
        mcp: "this server cannot erase; tell the user",
        python: "it is shared; erase it through a handle without `user_id`, and without `project` if it has none",
    },

    // Elements and links.
    ListElements => Each {
        cli: "`annal element list` shows the ids in this project",
        http: "`GET /v1/elements` shows the ids in this project",
        mcp: "check the id; search_memories finds memories by their words",
        python: "`list_elements()` shows the ids in this project",
    },
    ListElementsOrKey => Each {
        cli: "`annal element list` shows the ids in this project; if this is a memory's key, give it as --key there",
        http: "`GET /v1/elements` shows the ids in this project; if this is a memory's key, give it as `key` there",
        mcp: "check the id; search_memories finds memories by their words",
        python: "`list_elements()` shows the ids in this project; if this is a memory's key, give it as `key` there",
    },
    NotAMemory => Each {
        cli: "use the `annal element` commands for other types",
        http: "use the routes under /v1/elements for other types",
        mcp: "this tool is for memories; get_element reads an element of any type",
        python: "use `get_element()`, `update_element()` or `remove_element()` for other types",
    },
    GiveRepo => Each {
        cli: "pass --repo, or choose another scope",
        http: "give `repo_id`, or choose another scope",
        mcp: "give `repo`, or choose another scope",
        python: "give `repo_id`, or choose another scope",
    },
    GiveTask => Each {
        cli: "pass --task, or choose another scope",
        http: "give `task_id`, or choose another scope",
        mcp: "give `task`, or choose another scope",
        python: "give `task_id`, or choose another scope",
    },
    GiveProject => Each {
        cli: "pass --project, or choose another scope",
        http: "give `project` in the query, or choose another scope",
        mcp: "this workspace has no project; use the scope `global`",
        python: "use `in_project()`, or choose another scope",
    },
    ListLinks => Each {
        cli: "`annal element links` shows an element's links",
        http: "`GET /v1/elements/{id}/links` shows an element's links",
        mcp: "get_element shows an element's links",
        python: "`get_element_links()` shows an element's links",
    },
    IgnoreDanglingLinks => Each {
        cli: "pass --ignore-errors, or run `annal graph clean`",
        http: "set `ignore_errors`, or `POST /v1/graph/clean`",
        mcp: "call again with ignore_errors: true",
        python: "pass `ignore_errors=True`, or call `clean_graph()`",
    },
    EraseElementInNoProject => NoTool {
        cli: "one without a project has this id; pass --no-project to erase that",
        http: "one without a project has this id; set `no_project` to erase that",
        python: "one without a project has this id; erase that through an engine without a `project`",
    },

    // Sessions and contexts.
    GiveSession => Each {
        cli: "pass --session",
        http: "give `session`",
        mcp: "give `session`",
        python: "give `session`",
    },
    ListSessions => Each {
        cli: "`annal session list` shows the sessions, and `annal session append` starts one",
        http: "`GET /v1/sessions` shows the sessions, and `POST /v1/sessions/{session}/entries` starts one",
        mcp: "check the id; list_sessions shows them, if this server offers it",
        python: "`list_sessions()` shows the sessions, and `append()` starts one",
    },
    ListSessionTools => Each {
        cli: "`annal session tools` lists them; a prefix ends in *",
        http: "`GET /v1/sessions/{session}` lists the tools; a prefix ends in *",
        mcp: "get_session lists the tools; a prefix ends in *",
        python: "`get_session()` lists the tools; a prefix ends in *",
    },
    MaskAllTools => Each {
        cli: "to mask all of a session's tools, pass --allow-tools without a value",
        http: "to mask all of a session's tools, give an empty `allow`",
        mcp: "give at least one tool",
        python: "to mask all of a session's tools, give `set_tools()` an empty `allow`",
    },
    ListReceipts => Each {
        cli: "`annal context receipts` lists them",
        http: "`GET /v1/receipts` lists them",
        mcp: "pass the `receipt` that build_context gave",
        python: "`list_receipts()` lists them",
    },
    ListCalls => Each {
        cli: "`annal call list` lists them",
        http: "`GET /v1/calls` lists them",
        mcp: "ask the user for the call's id",
        python: "`list_calls()` lists them",
    },
    EraseSessionInNoProject => NoTool {
        cli: "erase it there, with --no-project",
        http: "erase it there, with `no_project`",
        python: "erase it there, through an engine without a `project`",
    },

    // The workspace and its frames.
    GiveWorkspace => Each {
        cli: "get one from `Engine::in_workspace`",
        http: "the server's files are open only to its own project; `GET /v1/token` names it",
        mcp: "this server's files are not open to this project",
        python: "give `annal.open()` a `workspace`; a server's files are open only to its own project",
    },
    Scan => Each {
        cli: "run `annal scan`, or keep `annal watch` running",
        http: IN_TREE_HTTP,
        mcp: IN_TREE_MCP,
        python: IN_TREE_PYTHON,
    },
    ScanNewFile => Each {
        cli: "it exists on disk; run `annal scan`, or keep `annal watch` running; ignored files and symlinks are never in the tree",
        http: IN_TREE_HTTP,
        mcp: IN_TREE_MCP,
        python: IN_TREE_PYTHON,
    },
    CheckPathOrScan => Each {
        cli: "paths are relative to the workspace's root; if the tree is outdated, run `annal scan`",
        http: IN_TREE_HTTP,
        mcp: IN_TREE_MCP,
        python: IN_TREE_PYTHON,
    },
    GivePathWithin(root: String) => Each {
        cli: &format!("give a path within {root}"),
        http: &format!("give a path within {root}"),
        mcp: IN_TREE_MCP,
        python: &format!("give a path within {root}"),
    },
    ListFrames => Each {
        cli: "`annal context list` shows the ids",
        http: "`GET /v1/frames` shows the ids",
        mcp: "read_notes shows the notes on a path",
        python: "`list_frames()` shows the ids",
    },
    GetFrames => Each {
        cli: "`annal context get` shows its frames",
        http: "`GET /v1/frames/history` shows its frames",
        mcp: "read_notes shows its notes",
        python: "`get_frames()` shows its frames",
    },
    PutFrame => Each {
        cli: "write a note yourself with `annal context put`",
        http: "write a note yourself with `POST /v1/frames`",
        mcp: "write a note yourself with write_note",
        python: "write a note yourself with `put_frame()`",
    },
    InitWorkspace => Operator("remove it; `annal init` writes a new one"),
    MoveSetting(key: String) => Operator(&format!("move `{key}` to config.toml in the store")),

    // Providers and the queue.
    ConfigureProvider => Operator("add it under [providers] in the store's config.toml, and name it in the writer's `provider`"),
    CheckKeyAndRetry => Each {
        cli: "check the provider's key, then ask again or run `annal queue retry`",
        http: "whoever runs the server has to check the provider's key; then ask again, or `POST /v1/queue/retry`",
        mcp: "tell the user to check the provider's key; then call again, or call retry_jobs",
        python: "check the provider's key where the engine runs, then ask again or call `retry_jobs()`",
    },
    CheckQuotaAndRetry => NoTool {
        cli: "the provider is paused; check the account's credit and quota, then run `annal queue retry`",
        http: "the provider is paused; have the account's credit and quota checked, then `POST /v1/queue/retry`",
        python: "the provider is paused; check the account's credit and quota, then call `retry_jobs()`",
    },
    RaiseOutputLimit => NoTool {
        cli: "in the store's config.toml, raise the provider's `max_output_tokens`, or lower the model's reasoning effort in its `extra_body`; then run `annal queue retry`",
        http: "have the provider's output limit raised in the store's config.toml, or the model's reasoning effort lowered; then `POST /v1/queue/retry`",
        python: "in the store's config.toml, raise the provider's max_output_tokens, or lower the model's reasoning effort in its extra_body; then call `retry_jobs()`",
    },
    WaitAndRetry => Each {
        cli: "wait, or lower the provider's limits, then run `annal queue retry`",
        http: "wait, or have the provider's limits lowered, then `POST /v1/queue/retry`",
        mcp: "wait, then call retry_jobs; if it persists, tell the user to lower the provider's limits",
        python: "wait, or lower the provider's limits, then call `retry_jobs()`",
    },
    RetryFailedJobs => Each {
        cli: "`annal queue list` shows the failures, and `annal queue retry` queues them again",
        http: "`GET /v1/jobs` shows the failures, and `POST /v1/queue/retry` queues them again",
        mcp: "list_jobs shows the failures, and retry_jobs queues them again",
        python: "`list_jobs()` shows the failures, and `retry_jobs()` queues them again",
    },
    ListJobs(what: String) => Each {
        cli: &format!("`annal queue list` shows the {what}"),
        http: &format!("`GET /v1/jobs` shows the {what}"),
        mcp: "list_jobs shows the jobs, with their states and errors",
        python: &format!("`list_jobs()` shows the {what}"),
    },

    // The embedding model.
    InstallModel => Operator("to search by meaning too, run `annal model install`, which downloads 135 MB"),
    CatchUpIndexes => NoTool {
        cli: "`annal index` catches up",
        http: "`POST /v1/index` catches up",
        python: "`update_indexes()` catches up",
    },
    ReinstallModel => Operator("run `annal model install` again, with the model's name or folder, or `annal model remove`"),

    // The command map.
    ListPatterns => Each {
        cli: "`annal command list` shows the patterns",
        http: "`GET /v1/commands` shows the patterns",
        mcp: "list_patterns shows the ids",
        python: "`list_commands()` shows the patterns",
    },
    UpdatePattern => Each {
        cli: "change it with `annal command update` or `ensure`, or choose another id",
        http: "change it with `PUT /v1/commands`, or choose another id",
        mcp: "change it with save_pattern, or choose another id",
        python: "change it with `update_command()` or `ensure_command()`, or choose another id",
    },
    ListTools => Each {
        cli: "`annal command tool list` shows the tools",
        http: "`GET /v1/tools` shows the tools",
        mcp: "check the tool's name",
        python: "`list_tools()` shows the tools",
    },

    // The store and its upstream.
    Salvage => Operator("restore a backup, or run `annal salvage --into DIR`, which saves all that can still be read"),
    Purge => NoTool {
        cli: "run `annal purge`",
        http: "call `POST /v1/purge`",
        python: "call `purge()`",
    },
    RebuildSearch => Operator("run `annal rebuild search`"),
    CheckStore => Operator("check --store and ANNAL_STORE"),
    ImportIntoNewStore => Operator("two logs cannot be merged; import into a new folder with --store"),
    ImportAnExport => Operator("import what `annal export` wrote, as it wrote it; for memories, use `annal memory import`; for one owner's export, `annal user import` or `annal project import`"),
    ImportPartly => Operator("nothing was imported; pass --partial to take the records that it has"),
    ImportThenPush => Operator("import it without an upstream, and then run `annal upstream push`"),
    ImportWhatWasSaved => Operator("keep the store as it is; `annal --store NEW import --partial FILE` makes one of what was saved"),
    ExportToFile => Operator("name a file; `annal backup` writes to a folder"),
    SetUpstream => Operator("set `upstream` in the store's config.toml, or run `annal upstream detach` to make it a store of its own"),
    OneStoreForEachLog => Operator("give each log a store folder of its own; `annal upstream push` gives a store's records to an empty log"),
    ChooseHistory => Operator("nothing was overwritten; `annal upstream push` sends what the upstream has lost, `annal upstream detach` keeps this history as a store of its own, and a new store folder takes the upstream's"),
}
