//! Outlines of code: signatures, each with the start of its documentation.

use annal_actors::syntax::{self, Definition, Kind};

const MAX_DEPTH: usize = 4;

/// Nothing, if the language is not known or the file declares nothing.
pub(super) fn outline(path: &str, source: &str) -> Vec<String> {
    let structure = syntax::structure(path, source);
    let mut lines = Vec::from_iter(structure.summary);
    // For each definition, how far those within it are indented, if they are listed.
    let mut inner_depths = Vec::<Option<usize>>::new();
    for (index, definition) in structure.definitions.iter().enumerate() {
        let next = structure.definitions.get(index + 1);
        let is_empty = next.is_none_or(|next| next.parent != Some(index));
        let depth = definition.parent.map_or(Some(0), |parent| inner_depths[parent]);
        let depth = depth.filter(|&depth| depth <= MAX_DEPTH && is_listed(definition, is_empty));
        let has_members = matches!(
            definition.kind,
            Kind::Class | Kind::Implementation | Kind::Module | Kind::Cell
        );
        inner_depths.push(depth.filter(|_| has_members).map(|depth| depth + 1));
        lines.extend(depth.map(|depth| {
            let summary = definition.summary.as_ref().map(|summary| format!(" — {summary}"));
            format!("{}{}{}", "  ".repeat(depth), definition.signature, summary.unwrap_or_default())
        }));
    }
    lines
}

fn is_listed(definition: &Definition, is_empty: bool) -> bool {
    // Rust's `mod name;` says no more than the name of its file.
    let only_names_a_file =
        is_empty && definition.signature.starts_with("mod ") && definition.summary.is_none();
    definition.kind != Kind::Variable && !only_names_a_file
}
