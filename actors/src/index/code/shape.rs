//! What a line of code probably is, by rules that need no grammar. Parsing a whole tree would take
//! ten times as long as indexing it, so ranking uses these guesses, and only what is served is parsed.

use super::terms::is_name_char;

/// What is defined. Asked for a name, a programmer most likely means the last of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Defined {
    Value = 1,
    Function,
    Type,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape<'a> {
    Comment,
    Import,
    Definition(&'a str, Defined),
    Other,
}

fn first_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_char(c)).unwrap_or(text.len()))
}

fn after_brackets(text: &str, open: char, close: char) -> &str {
    let inside = text.strip_prefix(open).and_then(|rest| rest.split_once(close));
    inside.map_or(text, |(_, rest)| rest.trim_start_matches(close).trim_start())
}

/// Starts a statement, and so no definition.
#[rustfmt::skip]
fn is_statement(word: &str) -> bool {
    matches!(word,
        "if" | "else" | "elif" | "elsif" | "for" | "foreach" | "while" | "until" | "unless" | "do"
        | "switch" | "match" | "case" | "when" | "try" | "catch" | "except" | "with" | "return"
        | "new" | "throw" | "raise" | "await" | "yield" | "assert" | "not" | "and" | "or" | "go"
        | "defer" | "impl" | "sizeof" | "lambda" | "synchronized"
    )
}

#[rustfmt::skip]
fn is_modifier(word: &str) -> bool {
    matches!(word,
        "pub" | "public" | "private" | "protected" | "internal" | "export" | "default" | "declare"
        | "static" | "final" | "abstract" | "sealed" | "open" | "partial" | "override" | "inline"
        | "async" | "suspend" | "unsafe" | "extern" | "typedef" | "data" | "local" | "readonly"
        | "const" | "let" | "var" | "val" | "mut"
    )
}

pub(super) fn keyword(word: &str) -> Option<Defined> {
    match word {
        "class" | "struct" | "enum" | "union" | "trait" | "interface" | "protocol" | "record"
        | "object" | "type" => Some(Defined::Type),
        "fn" | "def" | "defp" | "func" | "fun" | "function" | "sub" | "proc" | "macro_rules" => {
            Some(Defined::Function)
        }
        "module" | "defmodule" => Some(Defined::Value),
        _ => None,
    }
}

/// The name in what follows a keyword such as `class` or `func`.
fn named_after<'a>(word: &str, rest: &'a str, kind: Defined) -> Option<&'a str> {
    // A receiver in Go, type parameters in Kotlin, and marks such as those of `function*`.
    let rest =
        rest.trim_start_matches(['!', '*']).strip_prefix(' ')?.trim_start_matches(['&', '*']);
    let rest = after_brackets(after_brackets(rest, '(', ')'), '<', '>');
    let (mut name, mut rest) = first_name(rest.strip_prefix("class ").unwrap_or(rest));
    while let Some(inner) = rest.strip_prefix('.').or_else(|| rest.strip_prefix("::")) {
        (name, rest) = first_name(inner);
    }
    let (next, after) = first_name(rest.trim_start());
    let is_defined = match next {
        // In C, `struct point *origin` and `struct point;` only use the type.
        "" => kind != Defined::Type || !after.starts_with(['*', ',', ')', ';', '.']),
        "extends" | "implements" | "final" | "struct" | "interface" | "where" | "do" => true,
        _ => word == "type" && !after.starts_with(' '),
    };
    (is_defined && !name.is_empty()).then_some(name)
}

/// A function that no keyword announces, as in C, Java or a class of JavaScript.
fn function_name(code: &str, is_indented: bool) -> Option<&str> {
    let (head, rest) = code.split_once('(')?;
    let head = head.trim_end();
    let before = head.trim_end_matches(is_name_char);
    let name = &head[before.len()..];
    let is_in_type = |c| is_name_char(c) || " \t*&<>[],?:~.".contains(c);
    let opens_body = code.ends_with('{') && !rest.contains("=>") && !rest.contains("function");
    let is_defined = match before.trim_end() {
        "" => opens_body || !is_indented && code.ends_with([')', ',']) && !is_constant(name),
        kind => {
            before.starts_with(is_name_char)
                && before.chars().all(is_in_type)
                && !kind.ends_with(['.', ',', '?'])
                && !kind.ends_with("->")
                && (!kind.ends_with(':') || !is_indented)
                && (opens_body || code.ends_with([')', ',', '(', '}']))
                && !before.split(' ').any(|word| word != "synchronized" && is_statement(word))
        }
    };
    (is_defined && !name.is_empty() && !is_statement(name) && keyword(name).is_none())
        .then_some(name)
}

fn is_constant(name: &str) -> bool {
    name.len() > 2 && !name.contains(char::is_lowercase)
}

/// An assignment at the top of a file, or to a constant, or of a function.
fn assigned(code: &str, is_indented: bool) -> Option<Shape<'_>> {
    let (left, right) = code.split_once(" = ").or_else(|| Some((code.strip_suffix(" =")?, "")))?;
    let left = left.split_once(": ").map_or(left, |(left, _)| left);
    let name = &left[left.trim_end_matches(is_name_char).len()..];
    let is_function = right.starts_with("function")
        || right.ends_with("=> {") && { right.trim_start_matches("async ").starts_with('(') };
    let kind = if is_function { Defined::Function } else { Defined::Value };
    (!name.is_empty() && !left.contains('(') && (is_function || !is_indented || is_constant(name)))
        .then_some(Shape::Definition(name, kind))
}

pub(super) fn shape(line: &str) -> Shape<'_> {
    let code = line.trim_ascii();
    let is_indented = line.starts_with([' ', '\t']);
    match code.as_bytes() {
        [b'#', ..] => {
            return match first_name(code[1..].trim_start()) {
                ("define", rest)
                    if is_constant(first_name(rest.trim_start()).0) || rest.contains('(') =>
                {
                    Shape::Definition(first_name(rest.trim_start()).0, Defined::Value)
                }
                ("include" | "import", _) => Shape::Import,
                _ => Shape::Comment,
            };
        }
        [b'/', b'/' | b'*', ..] | [b'*'] | [b'*', b' ' | b'/', ..] | [b'-', b'-', ..] => {
            return Shape::Comment;
        }
        [first, ..] if first.is_ascii_alphabetic() || *first == b'_' || !first.is_ascii() => {}
        _ => return Shape::Other,
    }
    let (mut word, mut rest) = first_name(code);
    let mut declared = code;
    while is_modifier(word) && rest.starts_with([' ', '(']) {
        declared = after_brackets(rest, '(', ')').trim_start();
        (word, rest) = first_name(declared);
    }
    let imports = matches!(
        word,
        "import" | "from" | "use" | "using" | "require" | "package" | "namespace" | "mod"
    );
    if imports && rest.starts_with(' ') && !is_indented {
        return Shape::Import;
    }
    if is_statement(word) && word != "synchronized" && !rest.starts_with(" class ") {
        return Shape::Other;
    }
    let announced = keyword(word).and_then(|kind| Some((named_after(word, rest, kind)?, kind)));
    announced
        .or_else(|| Some((function_name(code, is_indented)?, Defined::Function)))
        .map(|(name, kind)| Shape::Definition(name, kind))
        .or_else(|| assigned(declared, is_indented))
        .unwrap_or(Shape::Other)
}

/// Each line of some code with its shape. This also knows what is within a block comment or a
/// docstring.
pub(super) fn shapes(text: &str) -> impl Iterator<Item = (&str, Shape<'_>)> {
    const QUOTES: &str = "\"\"\"";
    let (has_docstrings, mut in_comment, mut in_docstring) = (text.contains(QUOTES), false, false);
    text.lines().map(move |line| {
        in_comment |= line.trim_ascii_start().starts_with("/*");
        // Stray quotes must not hide the rest of the file.
        in_docstring &= !line.starts_with("def ") && !line.starts_with("class ");
        let is_prose = in_comment || in_docstring || line.trim_ascii_start().starts_with(QUOTES);
        in_comment = in_comment && !in_docstring && !line.contains("*/");
        in_docstring ^= has_docstrings && line.matches(QUOTES).count() % 2 == 1;
        (line, if is_prose { Shape::Comment } else { shape(line) })
    })
}

#[cfg(test)]
mod tests {
    use super::Defined::*;
    use super::*;

    #[test]
    fn definitions_are_recognised_in_many_languages() {
        let cases = [
            ("    pub(crate) async fn load<T>(path: &Path) -> T {", "load", Function),
            ("pub const fn width() -> usize {", "width", Function),
            ("macro_rules! ready {", "ready", Function),
            ("func (c *Cart) Total() int {", "Total", Function),
            ("type Cart struct {", "Cart", Type),
            ("  def self.parse(text)", "parse", Function),
            ("class Shop::Cart < Base", "Cart", Type),
            ("export default abstract class Cart extends Base {", "Cart", Type),
            ("  public static <T> List<T> copyOf(Collection<T> items) {", "copyOf", Function),
            ("static struct node *find_node(int key,", "find_node", Function),
            ("void Cart::clear() {", "clear", Function),
            ("  async render(props) {", "render", Function),
            ("  const retry = async (times) => {", "retry", Function),
            ("timeout: float = 2.5", "timeout", Value),
            ("  static final int MAX_DEPTH = 8;", "MAX_DEPTH", Value),
            ("#define MAX_PATH 260", "MAX_PATH", Value),
        ];
        for (line, name, kind) in cases {
            assert_eq!(shape(line), Shape::Definition(name, kind), "{line}");
        }
    }

    #[test]
    fn nothing_is_defined_in_a_block_comment_or_a_docstring() {
        let text =
            "/*\nsee open()\n*/\nint open()\n  \"\"\"As in\n  class Shop:\n  \"\"\"\n  class Cart:";
        let defining = shapes(text).filter(|(_, shape)| matches!(shape, Shape::Definition(..)));
        assert_eq!(
            defining.map(|(line, _)| line).collect::<Vec<_>>(),
            ["int open()", "  class Cart:"]
        );
    }

    #[test]
    fn uses_are_not_definitions() {
        let lines = [
            "  struct node *next;",
            "  struct stat info;",
            "    return total(items)",
            "  } else if (ready(x)) {",
            "    cart.clear()",
            "    Cart::clear(a,",
            "    let total = sum(items);",
            "int close_all(void);",
            "  describe('cart', () => {",
            "    class of the thing that is returned",
        ];
        for line in lines {
            assert_eq!(shape(line), Shape::Other, "{line}");
        }
    }
}
