//! XML as a tree of elements with their lines. A DTD is skipped, and no entity of one is expanded.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::input::{count_lines, place, too_deep, too_many};
use crate::{Error, Json, Result};

/// An element of four bytes takes over a hundred in the tree.
const MAX_ELEMENTS: usize = 2_000_000;

/// An element. Names are compared without their case or their namespace.
#[derive(Default)]
pub(super) struct Node {
    pub name: String,
    pub line: u64,
    pub children: Vec<Node>,
    attributes: Vec<(String, String)>,
    text: String,
}

impl Node {
    pub(super) fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// An attribute without the space around it. A blank one counts as absent.
    pub(super) fn word(&self, name: &str) -> Option<&str> {
        self.attribute(name).map(str::trim).filter(|value| !value.is_empty())
    }

    /// Its own text, without that of its children.
    pub(super) fn text(&self) -> &str {
        self.text.trim()
    }

    /// The elements that these names lead to.
    pub(super) fn all(&self, path: &[&str]) -> Vec<&Node> {
        path.iter().fold(vec![self], |nodes, name| {
            nodes.into_iter().flat_map(|node| &node.children).filter(|it| it.is(name)).collect()
        })
    }

    pub(super) fn one(&self, path: &[&str]) -> Result<Option<&Node>> {
        match self.all(path)[..] {
            [_, second, ..] => Err(Error::invalid(format!(
                "there is a second <{}> on line {}",
                second.name, second.line
            ))),
            ref found => Ok(found.first().copied()),
        }
    }
}

pub(super) struct Document {
    pub root: Node,
    /// The first entity that was left as it is written, with its line.
    pub unexpanded: Option<(String, u64)>,
}

struct Parser<'a> {
    name: &'a str,
    line: u64,
    unexpanded: Option<(String, u64)>,
}

impl Parser<'_> {
    fn invalid(&self, line: u64, message: impl std::fmt::Display) -> Error {
        Error::invalid(format!("invalid XML: {message}")).at(place(self.name, line))
    }

    /// Reads character references and XML's own five entities, and leaves any other as written.
    fn resolve(&mut self, raw: &str) -> String {
        let mut pieces = raw.split('&');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let end = piece.find(';').map_or(0, |at| at + 1);
            let reference = format!("&{}", &piece[..end]);
            match unescape(&reference) {
                Ok(character) => text += &character,
                Err(_) => {
                    text += &reference;
                    if end > 0 && !reference.contains(char::is_whitespace) {
                        self.unexpanded.get_or_insert((reference.clone(), self.line));
                    }
                }
            }
            text += &piece[end..];
        }
        text
    }

    fn node(&mut self, start: &BytesStart<'_>) -> Result<Node> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|error| self.invalid(self.line, error))?;
            let value = self.resolve(&attribute.value.replace(['\n', '\t'], " "));
            attributes.push((attribute.key.local_name().into_inner().into(), value));
        }
        let name = start.local_name().into_inner().into();
        Ok(Node { name, line: self.line, attributes, ..Node::default() })
    }
}

/// Counts before any tree is built. It stops at the first fault, which the parser then reports.
fn check_count(name: &str, text: &str) -> Result<()> {
    let (mut reader, mut elements) = (Reader::from_str(text), 0);
    loop {
        let at = (reader.buffer_position() as usize).min(text.len());
        match reader.read_event() {
            Ok(Event::Start(_) | Event::Empty(_)) if elements == MAX_ELEMENTS => {
                let line = 1 + count_lines(&text.as_bytes()[..at]);
                return Err(too_many("the elements", MAX_ELEMENTS).at(place(name, line)));
            }
            Ok(Event::Start(_) | Event::Empty(_)) => elements += 1,
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }
    }
}

/// `text` has line feeds for line ends.
pub(super) fn parse(name: &str, text: &str) -> Result<Document> {
    check_count(name, text)?;
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser { name, line: 1, unexpanded: None };
    let (mut open, mut root, mut counted) = (Vec::<Node>::new(), None, 0);
    loop {
        let at = (reader.buffer_position() as usize).clamp(counted, text.len());
        parser.line += count_lines(&text.as_bytes()[counted..at]);
        counted = at;
        let content =
            match reader.read_event().map_err(|error| parser.invalid(parser.line, error))? {
                Event::Start(_) if open.len() == Json::MAX_DEPTH => {
                    return Err(too_deep().at(place(name, parser.line)));
                }
                Event::Start(_) if root.is_some() => {
                    return Err(parser.invalid(parser.line, "there is a second root element"));
                }
                Event::Start(start) => {
                    open.push(parser.node(&start)?);
                    continue;
                }
                Event::End(_) => {
                    match (open.pop(), open.last_mut()) {
                        (node, Some(parent)) => parent.children.extend(node),
                        (node, None) => root = node,
                    }
                    continue;
                }
                Event::Text(content) => content.into_inner().into_owned(),
                Event::CData(content) => content.into_inner().into_owned(),
                Event::GeneralRef(entity) => parser.resolve(&format!("&{};", entity.into_inner())),
                Event::Eof => break,
                _ => continue,
            };
        match open.last_mut() {
            Some(node) => node.text += &content,
            // DOS ends a file with ^Z.
            None if content.chars().all(|c| c.is_whitespace() || c == '\x1a') => {}
            None => {
                return Err(parser.invalid(parser.line, "there is text outside the root element"));
            }
        }
    }
    match (open.last(), root) {
        (Some(node), _) => {
            Err(parser.invalid(node.line, format!("<{}> is never closed", node.name)))
        }
        (None, None) => Err(parser.invalid(parser.line, "there is no element")),
        (None, Some(root)) => Ok(Document { root, unexpanded: parser.unexpanded }),
    }
}
