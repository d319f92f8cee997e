//! What a source file defines, from its tree-sitter syntax tree.
//!
//! The grammars name their nodes differently but shape them alike: a definition has a name, all that
//! comes before its body is its signature, and its documentation is the comments just above it. So a
//! language is a row in `languages.rs` that names its nodes, and one walk serves all. The grammars'
//! tag queries are not used, because each process would have to compile them first.

mod comments;
mod languages;
mod shape;
#[cfg(test)]
mod tests;
mod walk;

use std::ops::RangeInclusive;

pub use comments::is_licence;

use crate::workspace::notebook;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Also a method.
    Function,
    /// A function of C or C++ that is declared here, and has its body elsewhere.
    Prototype,
    /// A class, an interface or a trait: a type that has its methods within it.
    Class,
    /// Any other type, or an alias.
    Type,
    /// Rust's `impl`. It has the name of its type.
    Implementation,
    /// Also a namespace or a package.
    Module,
    Constant,
    /// One that is global or static.
    Variable,
    Macro,
    /// A notebook's. It has no name.
    Cell,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Definition {
    /// Without what qualifies it: `add` for `Order::add`.
    pub name: String,
    pub kind: Kind,
    /// Counted from 1, with its documentation and its attributes.
    pub lines: RangeInclusive<usize>,
    /// The line that its name is on.
    pub signature_line: usize,
    /// The index of the definition that it is within, which comes before it.
    pub parent: Option<usize>,
    /// All before its body, on one line.
    pub signature: String,
    /// The first paragraph of its documentation, on one line.
    pub summary: Option<String>,
}

#[derive(Debug, Default)]
pub struct Structure {
    /// The first paragraph of the file's own documentation.
    pub summary: Option<String>,
    /// In the order in which they start.
    pub definitions: Vec<Definition>,
}

/// Empty if there is no grammar for the file, or if parsing it takes seconds.
pub fn structure(path: &str, text: &str) -> Structure {
    let Some(language) = languages::of(path) else { return Structure::default() };
    let mut walk = walk::Walk::new(language);
    if notebook::is_notebook(path) {
        walk.cells(text);
    } else {
        walk.file(text);
    }
    walk.found
}

/// The definitions of [`structure`].
pub fn definitions(path: &str, text: &str) -> Vec<Definition> {
    structure(path, text).definitions
}
