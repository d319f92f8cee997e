//! The tools. None takes a project, erases anything or lets a credential through.

mod code;
mod commands;
mod context;
mod elements;
mod links;
mod memories;
mod notes;
mod queue;
mod search;
mod sessions;
mod shape;

use std::sync::LazyLock;

use super::tool::Tool;

/// Which tools a server offers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ToolSet {
    Core,
    All,
}

/// A client sends these to its model with every request, so they stay under 3,000 tokens.
static CORE: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::of::<memories::Remember>(),
        Tool::of::<memories::Update>(),
        Tool::of::<memories::Forget>(),
        Tool::of::<memories::Search>(),
        Tool::of::<search::Sessions>(),
        Tool::of::<elements::Get>(),
        Tool::of::<links::Link>(),
        Tool::of::<links::Expand>(),
        Tool::of::<links::Related>(),
        Tool::of::<context::Build>(),
        Tool::of::<code::Search>(),
        Tool::of::<notes::Read>(),
        Tool::of::<notes::Write>(),
        Tool::of::<notes::Review>(),
    ]
});

static FURTHER: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    vec![
        Tool::of::<elements::Add>(),
        Tool::of::<elements::Update>(),
        Tool::of::<elements::Remove>(),
        Tool::of::<elements::List>(),
        Tool::of::<elements::History>(),
        Tool::of::<links::Unlink>(),
        Tool::of::<context::Show>(),
        Tool::of::<context::WhyNot>(),
        Tool::of::<memories::Share>(),
        Tool::of::<sessions::Append>(),
        Tool::of::<sessions::Get>(),
        Tool::of::<sessions::List>(),
        Tool::of::<sessions::Entries>(),
        Tool::of::<sessions::Goals>(),
        Tool::of::<sessions::Compact>(),
        Tool::of::<sessions::Fork>(),
        Tool::of::<sessions::Record>(),
        Tool::of::<sessions::Tree>(),
        Tool::of::<queue::Generate>(),
        Tool::of::<queue::List>(),
        Tool::of::<queue::Get>(),
        Tool::of::<queue::Retry>(),
        Tool::of::<queue::Cancel>(),
        Tool::of::<commands::Match>(),
        Tool::of::<commands::Save>(),
        Tool::of::<commands::List>(),
        Tool::of::<commands::Remove>(),
        Tool::of::<commands::Outcome>(),
    ]
});

pub fn of(set: ToolSet) -> impl Iterator<Item = &'static Tool> {
    CORE.iter().chain((set == ToolSet::All).then(|| FURTHER.iter()).into_iter().flatten())
}
