use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operations::{Id, ImportOptions, table};
use crate::{Audience, Element, ElementPage, Scope};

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

table! {
    "memories" {
        list_memories, "GET /v1/memories", "List memories, newest first" .fixes("type", "memory")
            => |call, filter| {
                let ElementPage { elements, total, next_cursor, .. } = call.list_elements(filter).await?;
                Ok(MemoryPage { memories: elements, total, next_cursor })
            };
        add_memory, "POST /v1/memories", "Add one" .fixes("type", "memory").requires("content")
            => |call, element| call.add_element(element).await;
        get_memory, "GET /v1/memories/{id}", "Get one"
            => |call, Id { id }| call.get_memory(&id).await;
        update_memory, "PATCH /v1/memories/{id}", "Make a new revision" .fixes("type", "memory")
            => |call, update| call.update_element(update).await;
        remove_memory, "DELETE /v1/memories/{id}", "Stop serving it, and keep its history"
            .fixes("type", "memory")
            => |call, removal| call.remove_element(removal).await;
        get_memory_history, "GET /v1/memories/{id}/history", "Get every revision"
            => |call, Id { id }| call.memory_history(&id).await;
        search_memories, "GET /v1/search", "Find the memories in scope that best match some words"
            .requires("query")
            => |call, request| call.search_memories(request).await;
        pack_memories, "GET /v1/pack", "Get the best memories in scope that fit a budget"
            => |call, request| call.pack_memories(request).await;
        import_memories, "POST /v1/imports/memories", "Import memories from JSON or JSON Lines"
            .takes_file()
            => |call, ImportMemories { scope, repo, task, agent, options }| {
                let mut owners = Audience::default();
                owners.repo = repo;
                owners.task = task;
                owners.agent = agent;
                call.import_memories(crate::Import { scope, owners, ..call.import(options) }).await
            };
    }
    "elements" {
        list_elements, "GET /v1/elements", "List elements, newest first"
            => |call, filter| call.list_elements(filter).await;
        add_element, "POST /v1/elements", "Add one" .requires("type")
            => |call, element| call.add_element(element).await;
        get_element, "GET /v1/elements/{id}", "Get one"
            => |call, Id { id }| call.get_element(&id).await;
        update_element, "PATCH /v1/elements/{id}", "Make a new revision"
            => |call, update| call.update_element(update).await;
        remove_element, "DELETE /v1/elements/{id}", "Stop serving it, and keep its history"
            => |call, removal| call.remove_element(removal).await;
        get_element_history, "GET /v1/elements/{id}/history", "Get every revision"
            => |call, Id { id }| call.element_history(&id).await;
    }
}

/// As the front ends look a memory up: they refuse another type, as an update or a removal does.
#[doc(hidden)]
impl crate::Engine {
    pub async fn get_memory(&self, id: &str) -> crate::Result<Element> {
        let element = self.get_element(id).await?;
        check_is_memory(&element).map(|()| element)
    }

    /// An id that was used again has the type of its newest element.
    pub async fn memory_history(&self, id: &str) -> crate::Result<crate::History> {
        let history = self.element_history(id).await?;
        let newest = history.revisions.iter().rev().find_map(|step| step.element.as_ref());
        newest.map_or(Ok(()), check_is_memory).map(|()| history)
    }
}

fn check_is_memory(Element { id, element_type, .. }: &Element) -> crate::Result<()> {
    match element_type {
        crate::ElementType::Memory => Ok(()),
        other => {
            Err(crate::Error::invalid(format!("element {id} is not a memory (type: {other})"))
                .with_hint("use the `annal element` commands for other types"))
        }
    }
}
