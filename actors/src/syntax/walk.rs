//! One pass over a syntax tree, in the order of the text.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree, TreeCursor};

use super::languages::Language;
use super::{Definition, Kind, Structure, comments, shape};
use crate::workspace::notebook;

/// Text that is nothing like its language can take a parser minutes.
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// Of nodes within nodes. It bounds the recursion.
const MAX_DEPTH: usize = 80;

pub(super) struct Walk<'a> {
    language: &'static Language,
    parser: Parser,
    deadline: Instant,
    lead: Lead<'a>,
    /// The last line that has had code or a comment.
    last_line: usize,
    pub found: Structure,
}

/// The comments and attributes since the last code or blank line.
#[derive(Default, Clone)]
struct Lead<'a> {
    first_line: Option<usize>,
    comments: Vec<&'a str>,
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    /// What was parsed: a file, a cell, or the inside of a macro call.
    source: &'a str,
    /// The line of the file that `source` starts on.
    first_line: usize,
    parent: Option<usize>,
    /// Within a function, whose variables are its own affair.
    is_local: bool,
    depth: usize,
}

impl<'a> Scope<'a> {
    fn of(source: &'a str, first_line: usize, parent: Option<usize>) -> Self {
        Self { source, first_line, parent, is_local: false, depth: 0 }
    }

    fn start(&self, node: Node<'_>) -> usize {
        self.first_line + node.start_position().row
    }

    /// Some nodes end with their line feed.
    fn end(&self, node: Node<'_>) -> usize {
        let end = node.end_position();
        (self.first_line + end.row - usize::from(end.column == 0)).max(self.start(node))
    }
}

/// The outermost wrapper around a node, or the node itself, and what leads up to that.
struct Outer<'t, 'a> {
    node: Node<'t>,
    lead: Lead<'a>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(language: &'static Language) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&(language.grammar)()).expect("the grammars suit this tree-sitter");
        Self {
            language,
            parser,
            deadline: Instant::now() + TIME_LIMIT,
            lead: Lead::default(),
            last_line: 0,
            found: Structure::default(),
        }
    }

    pub(super) fn file(&mut self, text: &'a str) {
        let Some(tree) = self.parse(text) else { return };
        let root = tree.root_node();
        let mut cursor = root.walk();
        let top = root.children(&mut cursor).map(|node| shape::text(node, text));
        let own = top.filter(|text| comments::is_inner(text)).chain(shape::docstring(root, text));
        self.found.summary = comments::summary(own);
        self.children(&mut root.walk(), None, Scope::of(text, 1, None));
    }

    /// Each is parsed alone, so that one with shell commands in it spoils no other.
    pub(super) fn cells(&mut self, script: &'a str) {
        let starts_line = |&start: &usize| start == 0 || script[..start].ends_with('\n');
        let starts = script.match_indices(notebook::HEADING).map(|(start, _)| start);
        let bounds: Vec<_> = starts.filter(starts_line).chain([script.len()]).collect();
        let mut first_line = 1 + script[..bounds[0]].lines().count();
        for bounds in bounds.windows(2) {
            let cell = &script[bounds[0]..bounds[1]];
            let (heading, source) = cell.split_once('\n').unwrap_or((cell, ""));
            let last_line = first_line + source.lines().count();
            let is_code = !heading.ends_with(']');
            let mut bare =
                source.lines().map(|line| line.trim_start_matches(['#', ' ']).trim_end());
            let opening = bare.find(|line| !line.is_empty());
            let index = self.found.definitions.len();
            self.found.definitions.push(Definition {
                name: String::new(),
                kind: Kind::Cell,
                lines: first_line..=last_line,
                signature_line: first_line,
                parent: None,
                signature: heading.trim_start_matches(['#', '%', ' ']).to_owned(),
                summary: None,
            });
            if is_code {
                self.part(Scope::of(source, first_line + 1, Some(index)));
            }
            if let [cell] = &mut self.found.definitions[index..] {
                cell.summary = opening.map(String::from);
            }
            first_line = last_line + 1;
        }
    }

    fn parse(&mut self, text: &str) -> Option<Tree> {
        let deadline = self.deadline;
        let is_late = move || Instant::now() > deadline;
        if is_late() {
            return None;
        }
        self.parser.parse_with_options(
            &mut |start, _| text.as_bytes().get(start..).unwrap_or_default(),
            None,
            Some(ParseOptions::new().progress_callback(&mut |_| match is_late() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            })),
        )
    }

    fn part(&mut self, scope: Scope<'a>) {
        self.lead = Lead::default();
        if let Some(tree) = self.parse(scope.source) {
            self.children(&mut tree.walk(), None, scope);
        }
    }

    /// The first child that defines something takes `outer`.
    fn children<'t>(
        &mut self,
        cursor: &mut TreeCursor<'t>,
        outer: Option<&Outer<'t, 'a>>,
        scope: Scope<'a>,
    ) {
        if scope.depth >= MAX_DEPTH || !cursor.goto_first_child() {
            return;
        }
        let known = self.found.definitions.len();
        loop {
            let outer = outer.filter(|_| self.found.definitions.len() == known);
            self.visit(cursor, outer, Scope { depth: scope.depth + 1, ..scope });
            if !cursor.goto_next_sibling() {
                break;
            }
        }
        cursor.goto_parent();
    }

    /// Keeps track of comments and attributes. Returns whether the node has more in it.
    fn follow(&mut self, node: Node<'_>, scope: Scope<'a>) -> bool {
        let line = scope.start(node);
        if line > self.last_line + 1 {
            self.lead = Lead::default();
        }
        if node.is_named() && shape::is_comment(node) {
            let comment = shape::text(node, scope.source);
            // A comment that shares a line with code is about that code.
            if line != self.last_line && !comments::is_inner(comment) {
                self.lead.first_line.get_or_insert(line);
                self.lead.comments.push(comment);
            }
        } else if node.child_count() == 0 {
            // Where a line feed ends a statement, it is a token too.
            if shape::text(node, scope.source).trim_start().is_empty() {
                return false;
            }
            self.lead = Lead::default();
        } else if shape::is_attribute(node) {
            self.lead.first_line.get_or_insert(line);
        } else {
            return true;
        }
        self.last_line = scope.end(node);
        false
    }

    fn visit<'t>(
        &mut self,
        cursor: &mut TreeCursor<'t>,
        outer: Option<&Outer<'t, 'a>>,
        mut scope: Scope<'a>,
    ) {
        let node = cursor.node();
        if !self.follow(node, scope) {
            return;
        }
        let kind = node.kind();
        let language = self.language;
        let listed = language.definitions.iter().find(|(name, _)| *name == kind).map(|row| row.1);
        let is_wrapper = language.wrappers.contains(&kind);
        if listed.is_none() && !is_wrapper && !language.bindings.contains(&kind) {
            if kind == "macro_invocation" && !scope.is_local {
                return self.macro_call(node, scope);
            }
            scope.is_local |= language.closures.contains(&kind);
            return self.children(cursor, None, scope);
        }
        let own = Outer { node, lead: self.lead.clone() };
        let outer = outer.unwrap_or(&own);
        if let Some(definition) = self.definition(node, listed, outer, scope) {
            scope.is_local = matches!(definition.kind, Kind::Function | Kind::Prototype);
            scope.parent = Some(self.found.definitions.len());
            self.found.definitions.push(definition);
            return self.children(cursor, None, scope);
        }
        // Go's `type ( … )` holds several, each with its own comments.
        let wraps_one = is_wrapper && shape::child(node, |child| child.kind() == "(").is_none();
        self.children(cursor, wraps_one.then_some(outer), scope);
    }

    /// To Rust's grammar the inside of a macro call is only tokens, so it is parsed again.
    fn macro_call(&mut self, call: Node<'_>, scope: Scope<'a>) {
        const OPENERS: &[&str] =
            &["fn", "struct", "enum", "trait", "impl", "mod", "type", "const", "static", "!"];
        let tokens = shape::child(call, |child| child.kind() == "token_tree");
        if let Some(tokens) = tokens
            && shape::child(tokens, |token| OPENERS.contains(&token.kind())).is_some()
            && let Some(source) = scope.source.get(tokens.start_byte() + 1..tokens.end_byte() - 1)
        {
            self.last_line = scope.start(tokens);
            // Each level is a parse, so far fewer of them are allowed than of nodes.
            let depth = scope.depth + MAX_DEPTH / 8;
            self.part(Scope { source, first_line: scope.start(tokens), depth, ..scope });
        }
        self.lead = Lead::default();
        self.last_line = scope.end(call);
    }

    /// `listed` is the node's kind in the language's row, which a binding lacks.
    fn definition(
        &self,
        node: Node<'_>,
        listed: Option<Kind>,
        outer: &Outer<'_, 'a>,
        scope: Scope<'a>,
    ) -> Option<Definition> {
        let value = shape::value(node);
        let function = value.filter(|value| self.language.closures.contains(&value.kind()));
        let mut kind = match listed {
            None | Some(Kind::Variable) if function.is_some() => Kind::Function,
            Some(Kind::Variable) if scope.is_local => return None,
            listed => listed?,
        };
        let way = shape::way_to_name(node);
        let name_node = match way.last() {
            None if outer.node.kind() == "export_statement" => node.child(0)?,
            last => *last?,
        };
        let name = shape::text(name_node, scope.source).trim_matches(['"', '\'']);
        let body = shape::body(function.unwrap_or(node));
        // `struct order *next` only mentions a type, and a `#define` of nothing guards a header.
        if name.is_empty()
            || node.kind().ends_with("_specifier") && body.is_none()
            || node.kind() == "preproc_def" && value.is_none()
        {
            return None;
        }
        let rest = body.or(value.filter(|_| kind != Kind::Type));
        let mut signature = shape::signature(outer.node, node, rest, scope.source);
        if kind == Kind::Variable {
            kind = self.kind_of_variable(&way, name, &signature, scope)?;
        } else if node.kind() == "type_definition"
            && !signature.split(is_not_in_name).any(|word| word == name)
        {
            signature += &format!(" … {name}");
        }
        let docstring = body.and_then(|body| shape::docstring(body, scope.source));
        Some(Definition {
            name: name.to_owned(),
            kind,
            lines: outer.lead.first_line.unwrap_or(scope.start(outer.node))..=scope.end(node),
            signature_line: scope.start(name_node),
            parent: scope.parent,
            signature,
            summary: comments::summary(docstring)
                .or_else(|| comments::summary(outer.lead.comments.iter().copied())),
        })
    }

    /// `None` for the fields of an object, and for patterns, indexes and the like.
    fn kind_of_variable(
        &self,
        way: &[Node<'_>],
        name: &str,
        signature: &str,
        scope: Scope<'a>,
    ) -> Option<Kind> {
        if shape::declares_function(way) {
            return Some(Kind::Prototype);
        }
        let parent = scope.parent.map(|parent| self.found.definitions[parent].kind);
        let name_kind = way.last()?.kind();
        let is_member =
            matches!(parent, Some(Kind::Class | Kind::Type)) || name_kind == "field_identifier";
        let says = |word| signature.split(' ').any(|own| own == word);
        let is_in_capitals = name.len() > 1
            && name.contains(char::is_uppercase)
            && !name.contains(char::is_lowercase);
        // In C#. In C++, `const` as often stands for what a field points to.
        let is_const_member = is_member && name_kind == "identifier" && says("const");
        if name.contains(is_not_in_name) {
            None
        } else if is_in_capitals || is_const_member || name_kind == "constant" || says("constexpr")
        {
            Some(Kind::Constant)
        } else {
            (!is_member || says("static")).then_some(Kind::Variable)
        }
    }
}

fn is_not_in_name(character: char) -> bool {
    !character.is_alphanumeric() && !"_$".contains(character)
}
