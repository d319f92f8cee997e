//! A graph in the languages of Graphviz and Mermaid. Nodes get made-up names, and users' text only
//! ever stands, escaped, inside a label.

use super::{Graph, Link};

/// What to draw: labelled nodes with whether each is missing, and links between their indexes.
struct Drawing<'a> {
    nodes: Vec<(String, bool)>,
    links: Vec<((usize, usize), &'a Link)>,
}

fn link_label(link: &Link) -> String {
    if link.strength < 1.0 {
        format!("{} {}", link.link_type, link.strength)
    } else {
        link.link_type.clone()
    }
}

fn dot_label(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '&' => "&amp;".into(),
        '\n' => "\\n".into(),
        _ if c.is_control() => " ".into(),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
}

fn mermaid_label(text: &str) -> String {
    let escape = |c: char| match c {
        '\n' => "<br>".into(),
        _ if c.is_alphanumeric() || " .,-_/".contains(c) => c.into(),
        _ => format!("#{};", u32::from(c)),
    };
    text.chars().map(escape).collect()
}

impl Graph {
    fn drawing(&self) -> Drawing<'_> {
        let label =
            |node: &super::GraphNode| format!("{}\n{} {}", node.name, node.element_type, node.id);
        let mut nodes: Vec<_> = self.nodes.iter().map(|node| (label(node), false)).collect();
        let mut links = self.joined();
        let mut missing = std::collections::HashMap::new();
        for (from, link) in self.loose() {
            let to = *missing.entry(&link.to).or_insert_with(|| {
                nodes.push((format!("missing {}", link.to), true));
                nodes.len() - 1
            });
            links.push(((from, to), link));
        }
        Drawing { nodes, links }
    }

    /// In Graphviz's DOT. Missing targets are dashed.
    pub fn to_dot(&self) -> String {
        let Drawing { nodes, links } = self.drawing();
        let mut text = String::from("digraph annal {\n");
        for (node, (label, is_missing)) in nodes.iter().enumerate() {
            let style = if *is_missing { ", style=dashed" } else { "" };
            text += &format!("  n{node} [label=\"{}\"{style}];\n", dot_label(label));
        }
        for ((from, to), link) in links {
            text += &format!("  n{from} -> n{to} [label=\"{}\"];\n", dot_label(&link_label(link)));
        }
        text + "}\n"
    }

    /// As a Mermaid flowchart. Links to missing targets are dotted.
    pub fn to_mermaid(&self) -> String {
        let Drawing { nodes, links } = self.drawing();
        let mut text = String::from("flowchart LR\n");
        for (node, (label, _)) in nodes.iter().enumerate() {
            text += &format!("  n{node}[\"{}\"]\n", mermaid_label(label));
        }
        for ((from, to), link) in links {
            let arrow = if nodes[to].1 { "-.->" } else { "-->" };
            text += &format!("  n{from} {arrow}|\"{}\"| n{to}\n", mermaid_label(&link_label(link)));
        }
        text
    }
}
