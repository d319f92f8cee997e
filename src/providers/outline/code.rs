//! Signatures and doc lines, from tree-sitter's syntax trees.
//!
//! The five grammars name their nodes differently but shape them alike: a declaration has a `body`,
//! all before it is its signature, and its documentation is the comments just above it.

use tree_sitter::{Language, Node, Parser};

/// Declarations whose bodies hold further declarations.
const CONTAINERS: &[&str] = &[
    "impl_item",
    "trait_item",
    "mod_item",
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "interface_declaration",
    "internal_module",
    "class",
];
const LEAVES: &[&str] = &[
    "function_item",
    "function_signature_item",
    "struct_item",
    "enum_item",
    "union_item",
    "type_item",
    "const_item",
    "static_item",
    "macro_definition",
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "function_signature",
    "method_definition",
    "method_signature",
    "abstract_method_signature",
    "type_alias_declaration",
    "enum_declaration",
    "method_declaration",
    "type_spec",
    "type_alias",
    "package_clause",
];
const FUNCTION_VALUES: &[&str] = &["arrow_function", "function_expression", "generator_function"];
const MAX_DEPTH: usize = 4;

fn language(extension: &str) -> Option<Language> {
    Some(match extension {
        "rs" => tree_sitter_rust::LANGUAGE.into(),
        "py" | "pyi" => tree_sitter_python::LANGUAGE.into(),
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE.into(),
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        "go" => tree_sitter_go::LANGUAGE.into(),
        _ => return None,
    })
}

/// Nothing, if the language is not known or the file declares nothing.
pub(super) fn outline(extension: &str, source: &str) -> Vec<String> {
    let mut parser = Parser::new();
    let Some(tree) = language(extension).and_then(|language| {
        parser.set_language(&language).ok().and_then(|()| parser.parse(source, None))
    }) else {
        return Vec::new();
    };
    let mut outliner = Outliner { source, lines: Vec::new() };
    let root = tree.root_node();
    let inner_docs = children(root)
        .into_iter()
        .map(|node| outliner.text(node))
        .filter(|text| is_inner_doc(text));
    let introduction = first_paragraph(inner_docs.chain(outliner.docstring(root)));
    outliner.lines.extend(introduction);
    outliner.block(root, 0);
    outliner.lines
}

fn is_inner_doc(text: &str) -> bool {
    text.starts_with("//!") || text.starts_with("/*!")
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// The first paragraph of some comments or a docstring, on one line and without their markers.
fn first_paragraph<'a>(comments: impl Iterator<Item = &'a str>) -> Option<String> {
    let bare = |line: &'a str| {
        line.trim().trim_start_matches(['/', '*', '!', '#']).trim_end_matches("*/").trim()
    };
    // A heading says less than the paragraph under it.
    let lines = comments
        .flat_map(str::lines)
        .map(bare)
        .skip_while(|line| line.is_empty() || line.starts_with("# "));
    let paragraph: Vec<_> =
        lines.take_while(|line| !line.is_empty() && !line.starts_with('@')).take(6).collect();
    (!paragraph.is_empty()).then(|| paragraph.join(" "))
}

struct Outliner<'a> {
    source: &'a str,
    lines: Vec<String>,
}

impl<'a> Outliner<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Python's: a string that is the first statement of a body.
    fn docstring(&self, body: Node<'_>) -> Option<&'a str> {
        let first = children(body).into_iter().find(|node| node.kind() != "comment")?;
        let string = first
            .named_child(0)
            .filter(|node| node.kind() == "string" && matches!(body.kind(), "module" | "block"))?;
        children(string)
            .into_iter()
            .find(|part| part.kind() == "string_content")
            .map(|part| self.text(part))
    }

    fn block(&mut self, block: Node<'_>, depth: usize) {
        // The comments since the last blank line, and the line that they end on.
        let (mut comments, mut last_line) = (Vec::new(), None);
        for node in children(block) {
            let (text, line) = (self.text(node), node.start_position().row);
            if last_line.is_some_and(|last| line > last + 1) {
                comments.clear();
            }
            // A comment that shares a line with code is about that code.
            let is_own_line = last_line != Some(line);
            last_line = Some(line + text.trim_end().matches('\n').count());
            match node.kind() {
                "comment" | "line_comment" | "block_comment"
                    if is_own_line && !is_inner_doc(text) =>
                {
                    comments.push(text)
                }
                "attribute_item" | "decorator" => {}
                _ => self.statement(node, first_paragraph(comments.drain(..)), depth),
            }
        }
    }

    fn statement(&mut self, node: Node<'_>, doc: Option<String>, depth: usize) {
        match node.kind() {
            // Go's `type ( ... )` holds several.
            "type_declaration" if node.named_child_count() > 1 => self.block(node, depth),
            "decorated_definition" => node
                .child_by_field_name("definition")
                .into_iter()
                .for_each(|inner| self.declaration(inner, inner, doc.clone(), depth)),
            "export_statement"
            | "type_declaration"
            | "ambient_declaration"
            | "expression_statement" => {
                children(node)
                    .into_iter()
                    .take(2)
                    .for_each(|inner| self.declaration(node, inner, doc.clone(), depth));
            }
            _ => self.declaration(node, node, doc, depth),
        }
    }

    /// `outer` is where its signature starts, which may be at an `export` around it.
    fn declaration(&mut self, outer: Node<'_>, node: Node<'_>, doc: Option<String>, depth: usize) {
        let is_container = CONTAINERS.contains(&node.kind());
        let value = match node.kind() {
            "lexical_declaration" | "variable_declaration" => {
                node.named_child(0).and_then(|it| it.child_by_field_name("value"))
            }
            "assignment_expression" => node.child_by_field_name("right"),
            "field_definition" | "public_field_definition" => node.child_by_field_name("value"),
            _ => Some(node),
        };
        let function = value.filter(|value| FUNCTION_VALUES.contains(&value.kind()));
        if !is_container && function.is_none() && !LEAVES.contains(&node.kind()) {
            return;
        }
        let body = function.unwrap_or(node).child_by_field_name("body");
        let value = node
            .child_by_field_name("value")
            .filter(|_| matches!(node.kind(), "const_item" | "static_item"));
        // Python's comments after the colon stand before the body.
        let comment = children(node).into_iter().find(|child| child.kind() == "comment");
        let signature =
            match comment.into_iter().chain(body).chain(value).min_by_key(Node::start_byte) {
                Some(rest) => {
                    self.source.get(outer.start_byte()..rest.start_byte()).unwrap_or_default()
                }
                None if matches!(
                    node.kind(),
                    "type_spec" | "type_alias_declaration" | "macro_definition"
                ) =>
                {
                    self.text(outer).lines().next().unwrap_or_default()
                }
                None => self.text(outer),
            };
        let signature = signature
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace("( ", "(")
            .replace(", )", ")");
        let doc = body.and_then(|body| first_paragraph(self.docstring(body).into_iter())).or(doc);
        if signature.starts_with("mod ") && doc.is_none() && body.is_none() {
            return;
        }
        let signature = signature.trim_end_matches([' ', '{', ':', ';', '=']);
        self.lines.push(format!(
            "{}{signature}{}",
            "  ".repeat(depth),
            doc.map_or(String::new(), |doc| format!(" — {doc}"))
        ));
        if let Some(body) = body.filter(|_| is_container && depth < MAX_DEPTH) {
            self.block(body, depth + 1);
        }
    }
}
