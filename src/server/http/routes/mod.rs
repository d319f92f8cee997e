//! The table of operations: a file for each area.

mod commands;
mod contexts;
mod elements;
mod frames;
mod graph;
mod jobs;
mod log;
mod server;
mod sessions;

use std::io::Cursor;

use annal::{Import, Input};
use schemars::JsonSchema;
use serde::Deserialize;

use super::operation::{Call, Operation};

pub fn all() -> Vec<Operation> {
    let areas = [
        ("memories", elements::of_memories()),
        ("elements", elements::of_any_type()),
        ("graph", graph::operations()),
        ("contexts", contexts::operations()),
        ("sessions", sessions::operations()),
        ("frames", frames::operations()),
        ("jobs", jobs::operations()),
        ("commands", commands::operations()),
        ("log", log::operations()),
        ("server", server::operations()),
    ];
    let tagged = |(tag, area): (_, Vec<_>)| area.into_iter().map(move |it| Operation { tag, ..it });
    areas.into_iter().flat_map(tagged).collect()
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct Id {
    /// Its id.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct ImportOptions {
    /// Import text even if it holds what looks like a credential.
    #[serde(default)]
    allow_secrets: bool,
}

impl Call {
    /// A stream, so that an import never reads a path.
    fn input(&self) -> Input {
        Input::stream("the body", Cursor::new(self.file.clone()))
    }

    fn import(&self, options: ImportOptions) -> Import {
        let mut import = Import::new(self.input());
        import.allow_secrets = options.allow_secrets;
        import
    }
}
