//! Memories and the other elements.

use annal::{Audience, Element, ElementPage, Scope};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Id, ImportOptions};
use crate::memory;
use crate::server::http::operation::{Operation, operation};

/// Memories, newest first.
#[derive(Serialize, JsonSchema)]
struct MemoryPage {
    /// This page's.
    memories: Vec<Element>,
    /// How many pass the filter.
    total: u64,
    /// The `cursor` of the next page, if there is one.
    next_cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct ImportMemories {
    /// The scope of each memory that gives none.
    scope: Option<Scope>,
    /// The repo of each memory that names none.
    repo: Option<String>,
    /// The task of each memory that names none.
    task: Option<String>,
    /// The agent of each memory that names none.
    agent: Option<String>,
    #[serde(flatten)]
    options: ImportOptions,
}

pub fn of_memories() -> Vec<Operation> {
    let mut operations = vec![
        operation(
            "GET /v1/memories",
            "list_memories",
            "List memories, newest first",
            async |call, filter| {
                let ElementPage { elements, total, next_cursor, .. } =
                    call.list_elements(filter).await?;
                Ok(MemoryPage { memories: elements, total, next_cursor })
            },
        )
        .fixes("type", "memory"),
        operation(
            "GET /v1/memories/{id}/expansion",
            "expand_memory",
            "Get a memory with the elements that it links to",
            async |call, request| call.expand_memory(request).await,
        ),
        operation(
            "GET /v1/search",
            "search_memories",
            "Find the memories in scope that best match some words",
            async |call, request| call.search_memories(request).await,
        )
        .requires(&["query"]),
        operation(
            "GET /v1/pack",
            "pack_memories",
            "Get the best memories in scope that fit a budget",
            async |call, request| call.pack_memories(request).await,
        ),
        operation(
            "POST /v1/imports/memories",
            "import_memories",
            "Import memories from JSON or JSON Lines",
            async |call, ImportMemories { scope, repo, task, agent, options }| {
                let mut owners = Audience::default();
                (owners.repo, owners.task, owners.agent) = (repo, task, agent);
                let mut import = call.import(options).owners(owners);
                import.scope = scope;
                call.import_memories(import).await
            },
        )
        .takes_file(),
    ];
    let [add, update, remove] =
        writes("/v1/memories", "memory").map(|it| it.fixes("type", "memory"));
    operations.extend([add.requires(&["content"]), update, remove]);
    operations.extend(lookups("/v1/memories", "memory", true));
    operations
}

pub fn of_any_type() -> Vec<Operation> {
    let mut operations = vec![
        operation(
            "GET /v1/elements",
            "list_elements",
            "List elements, newest first",
            async |call, filter| call.list_elements(filter).await,
        ),
        operation(
            "GET /v1/elements/{id}/memories",
            "find_related_memories",
            "Find the memories that link to an element",
            async |call, request| call.related_memories(request).await,
        ),
    ];
    let [add, update, remove] = writes("/v1/elements", "element");
    operations.extend([add.requires(&["type"]), update, remove]);
    operations.extend(lookups("/v1/elements", "element", false));
    operations
}

fn writes(base: &str, noun: &str) -> [Operation; 3] {
    [
        operation(
            &format!("POST {base}"),
            &format!("add_{noun}"),
            "Add one",
            async |call, element| call.add_element(element).await,
        ),
        operation(
            &format!("PATCH {base}/{{id}}"),
            &format!("update_{noun}"),
            "Make a new revision",
            async |call, update| call.update_element(update).await,
        ),
        operation(
            &format!("DELETE {base}/{{id}}"),
            &format!("remove_{noun}"),
            "Stop serving it, and keep its history",
            async |call, removal| call.remove_element(removal).await,
        ),
    ]
}

/// Reads by id, of any type unless `only_memories` is set.
fn lookups(base: &str, noun: &str, only_memories: bool) -> [Operation; 3] {
    [
        operation(
            &format!("GET {base}/{{id}}"),
            &format!("get_{noun}"),
            "Get one",
            move |call, Id { id }| async move {
                match only_memories {
                    true => memory::get(&call, &id).await,
                    false => call.get_element(&id).await,
                }
            },
        ),
        operation(
            &format!("GET {base}/{{id}}/history"),
            &format!("get_{noun}_history"),
            "Get every revision",
            move |call, Id { id }| async move {
                match only_memories {
                    true => memory::history(&call, &id).await,
                    false => call.element_history(&id).await,
                }
            },
        ),
        operation(
            &format!("GET {base}/{{id}}/links"),
            &format!("get_{noun}_links"),
            "Get the links from it and to it",
            move |call, Id { id }| async move {
                if only_memories {
                    memory::get(&call, &id).await?;
                }
                call.element_links(&id).await
            },
        ),
    ]
}
