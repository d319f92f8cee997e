//! Patterns from a `<CommandMap>`.

use annal_actors::patterns::{LoadedPattern, Slot, SlotType, declare_slots};
use annal_events::event::PastUsage;

use super::patterns::{Found, LoadNote, MapFile};
use super::xml::{self, Node};
use crate::input::place;
use crate::{Error, Json, NewPattern, Period, Result};

pub(super) fn read(name: &str, text: &str) -> Result<MapFile> {
    let xml::Document { root, unexpanded } = xml::parse(name, text)?;
    if !root.is("CommandMap") {
        let message = format!("the root element is <{}>, not <CommandMap>", root.name);
        return Err(Error::invalid(message)
            .at(place(name, root.line))
            .with_hint("put the <Pattern> elements in a <CommandMap>"));
    }
    let mut file = MapFile::default();
    if let Some((entity, line)) = unexpanded {
        let message = format!("{entity} is left as it is written: entities are not expanded");
        file.warnings.push(LoadNote { line, id: None, message });
    }
    collect(name, &root, None, &mut file)?;
    Ok(file)
}

fn collect(name: &str, parent: &Node, group: Option<&str>, file: &mut MapFile) -> Result<()> {
    for node in &parent.children {
        if node.is("Pattern") {
            let (id, mut warnings) = (node.word("id").map(str::to_owned), Vec::new());
            let pattern = pattern(node, group, &mut warnings);
            file.add(name, Found { line: node.line, id, pattern, warnings })?;
        } else if node.is("PatternGroup") || node.is("Patterns") {
            collect(name, node, node.word("type").or(group), file)?;
        } else if holds_a_pattern(node) {
            let message = format!("<{}> is unknown, so the patterns in it are ignored", node.name);
            file.warnings.push(LoadNote { line: node.line, id: None, message });
        }
    }
    Ok(())
}

fn holds_a_pattern(node: &Node) -> bool {
    node.children.iter().any(|child| child.is("Pattern") || holds_a_pattern(child))
}

fn number<T: std::str::FromStr>(what: &str, like: &str, text: &str) -> Result<T> {
    text.parse().map_err(|_| Error::invalid(format!("{what} must be {like}, not `{text}`")))
}

fn pattern(node: &Node, group: Option<&str>, warnings: &mut Vec<String>) -> Result<LoadedPattern> {
    let required = |path: [&str; 2]| {
        let text = node.one(&path)?.map(|it| it.word("name").unwrap_or(it.text()));
        text.ok_or_else(|| {
            Error::invalid(format!("the pattern has no <{}> in a <{}>", path[1], path[0]))
        })
    };
    let trigger = declare_slots(required(["Linguistic", "Trigger"])?, slots(node, warnings)?)?;
    let mut pattern = NewPattern::new(trigger, required(["ToolMapping", "Tool"])?);
    let confidence = |text| number("the confidence", "a number such as 0.8", text);
    pattern.confidence = node.word("confidence").map(confidence).transpose()?;
    pattern.group = group.map(str::to_owned);
    let examples = node.all(&["Linguistic", "Examples", "Example"]);
    pattern.examples = examples.iter().map(|example| example.text().into()).collect();
    if let Some(parameters) = node.one(&["ToolMapping", "Parameters"])? {
        let fields = parameters.all(&["Parameter"]).into_iter().map(parameter);
        pattern.parameters = Some(Json::object(fields.collect::<Result<Vec<_>>>()?));
    }
    let past = node.one(&["UsageStats"])?.map(usage).transpose()?.unwrap_or_default();
    Ok(LoadedPattern { pattern, past })
}

fn name_of(node: &Node) -> Result<&str> {
    let nameless =
        || Error::invalid(format!("the <{}> on line {} has no name", node.name, node.line));
    node.word("name").ok_or_else(nameless)
}

fn slots(pattern: &Node, warnings: &mut Vec<String>) -> Result<Vec<(Slot, Option<usize>)>> {
    let mut slots = Vec::new();
    for variable in pattern.all(&["Linguistic", "Variables", "Variable"]) {
        let name = name_of(variable)?;
        let values = variable.all(&["Validation", "AllowedValues", "Value"]);
        let allowed: Vec<String> = values.iter().map(|value| value.text().into()).collect();
        let word = variable.word("type").unwrap_or("string");
        let slot_type = SlotType::named(word).unwrap_or_else(|| {
            if allowed.is_empty() {
                warnings
                    .push(format!("`{name}` has the unknown type `{word}`, and takes any text"));
            }
            SlotType::String
        });
        let position =
            variable.word("position").map(|text| number("a position", "a whole number", text));
        slots.push((Slot::new(name, slot_type, allowed)?, position.transpose()?));
    }
    // A position of 0 shows that this pattern counts from there.
    let shift = usize::from(slots.iter().any(|(_, position)| *position == Some(0)));
    let shifted = |(slot, at): (_, Option<usize>)| (slot, at.map(|at| at.saturating_add(shift)));
    Ok(slots.into_iter().map(shifted).collect())
}

/// A value that reads as JSON is that JSON, unless the parameter's type is `string`.
fn parameter(node: &Node) -> Result<(&str, Json)> {
    let name = name_of(node)?;
    let value = node.attribute("value").or(Some(node.text()).filter(|text| !text.is_empty()));
    let value =
        value.ok_or_else(|| Error::invalid(format!("the parameter `{name}` has no value")))?;
    let is_text = node.word("type").and_then(SlotType::named) == Some(SlotType::String);
    Ok((name, value.parse().ok().filter(|_| !is_text).unwrap_or_else(|| Json::string(value))))
}

fn usage(node: &Node) -> Result<PastUsage> {
    let text =
        |name| Ok::<_, Error>(node.one(&[name])?.map(Node::text).filter(|it| !it.is_empty()));
    let count =
        |name| text(name)?.map_or(Ok(0), |it| number(&format!("<{name}>"), "a whole number", it));
    let time =
        |text: &str| text.parse().map(Period::start).map_err(|it: Error| it.at("<LastUsed>"));
    Ok(PastUsage {
        successes: count("SuccessCount")?,
        failures: count("FailureCount")?,
        average_latency_ms: text("AverageLatency")?.map(milliseconds).transpose()?,
        last_used: text("LastUsed")?.map(time).transpose()?,
    })
}

fn milliseconds(text: &str) -> Result<f64> {
    let lower = text.to_ascii_lowercase();
    let seconds = || Some((lower.strip_suffix('s')?, 1000.0));
    let (amount, scale) =
        lower.strip_suffix("ms").map(|it| (it, 1.0)).or_else(seconds).unwrap_or((&lower, 1.0));
    let latency = amount.trim().parse().ok().map(|amount: f64| amount * scale);
    latency.filter(|latency| (0.0..=u64::MAX as f64).contains(latency)).ok_or_else(|| {
        Error::invalid(format!("<AverageLatency> must be a time such as 1200ms, not `{text}`"))
    })
}
