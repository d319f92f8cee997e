//! The parts of a definition's node: its name, its value, its signature and its docstring.

use tree_sitter::Node;

/// No real name is nested more deeply in its declarator.
const MAX_STEPS: usize = 16;
const MAX_SIGNATURE_BYTES: usize = 2000;

pub(super) fn text<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    source.get(node.byte_range()).unwrap_or_default()
}

pub(super) fn is_comment(node: Node<'_>) -> bool {
    matches!(node.kind(), "comment" | "line_comment" | "block_comment" | "documentation_comment")
}

pub(super) fn is_attribute(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "attribute_item" | "attribute_list" | "decorator" | "annotation" | "marker_annotation"
    )
}

/// The first child that passes the test.
pub(super) fn child<'t>(node: Node<'t>, test: impl Fn(Node<'t>) -> bool) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|&child| test(child))
}

fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// The nodes on the way from a definition to its name, which is the last.
pub(super) fn way_to_name(node: Node<'_>) -> Vec<Node<'_>> {
    std::iter::successors(next_to_name(node), |&node| next_to_name(node)).take(MAX_STEPS).collect()
}

fn next_to_name(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        "impl_item" | "generic_type" | "reference_type" => {
            field(node, &["type"]).or_else(|| node.named_child(0))
        }
        "package_clause" | "const_element" | "reference_declarator" | "type" => node.named_child(0),
        "parenthesized_declarator" => child(node, |inner| inner.kind().ends_with("declarator")),
        "operator_declaration" => field(node, &["operator"]),
        "export_statement" => child(node, |inner| inner.kind() == "default"),
        _ => field(node, &["name", "declarator", "left", "property", "key"]),
    }
}

/// Whether the way to a name of C or C++ declares a function, and not a pointer to one.
pub(super) fn declares_function(way: &[Node<'_>]) -> bool {
    let mut declarators = way.iter().filter(|node| node.kind().ends_with("_declarator"));
    declarators.next_back().is_some_and(|last| last.kind() == "function_declarator")
}

/// What a variable or a constant is given.
pub(super) fn value(node: Node<'_>) -> Option<Node<'_>> {
    field(node, &["value", "right", "default_value"])
        .or_else(|| field(node, &["declarator"])?.child_by_field_name("value"))
}

pub(super) fn body(node: Node<'_>) -> Option<Node<'_>> {
    field(node, &["body", "accessors"])
}

/// Python's: a string that is the first statement of a body.
pub(super) fn docstring<'a>(body: Node<'_>, source: &'a str) -> Option<&'a str> {
    if !matches!(body.kind(), "module" | "block") {
        return None;
    }
    let first = child(body, |node| node.is_named() && !is_comment(node))?;
    let string = first.named_child(0).filter(|node| node.kind() == "string")?;
    child(string, |part| part.kind() == "string_content").map(|part| text(part, source))
}

/// Where a node starts, after its attributes.
fn start(node: Node<'_>, depth: usize) -> Option<usize> {
    if is_attribute(node) || is_comment(node) {
        None
    } else if depth == 0 || node.child_count() == 0 {
        Some(node.start_byte())
    } else {
        node.children(&mut node.walk()).find_map(|child| start(child, depth - 1))
    }
}

/// All of `outer`, which is `node` or a wrapper of it, up to `rest`, on one line.
pub(super) fn signature(
    outer: Node<'_>,
    node: Node<'_>,
    rest: Option<Node<'_>>,
    source: &str,
) -> String {
    let start = start(outer, 3).unwrap_or(outer.start_byte());
    // Python's comments after the colon stand before the body.
    let comment = child(node, |child| is_comment(child) && child.start_byte() > start);
    let sign = child(node, |child| child.kind() == "=" && rest.is_none() && is_given(node));
    let end = [comment, rest, sign].into_iter().flatten().map(|node| node.start_byte()).min();
    let mut signature = source.get(start..end.unwrap_or(node.end_byte())).unwrap_or_default();
    // These have no node for their body.
    if end.is_none() && has_plain_body(node) {
        signature = signature.lines().next().unwrap_or_default();
    }
    let signature = &signature[..signature.floor_char_boundary(MAX_SIGNATURE_BYTES)];
    let words: Vec<_> = signature.split_whitespace().collect();
    let line = words.join(" ").replace("( ", "(").replace(", )", ")").replace(" )", ")");
    line.trim_end_matches([' ', '{', ':', ';', '=', '\\']).to_owned()
}

/// These have no field for their value.
fn is_given(node: Node<'_>) -> bool {
    matches!(node.kind(), "variable_declarator" | "const_element")
}

fn has_plain_body(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "type_spec"
            | "type_alias_declaration"
            | "type_definition"
            | "macro_definition"
            | "method"
            | "singleton_method"
            | "class"
            | "module"
    )
}
