//! The provider that needs no model: it lists what a file declares.

mod code;
mod prose;

use annal_actors::Registered;
pub(crate) use annal_actors::frames::OUTLINE;

use crate::{
    Completion, FailureKind, Prompt, Provider, ProviderCall, ProviderError, ProviderLimits,
};

const MAX_LINES: usize = 400;
const MAX_LINE_CHARS: usize = 320;

pub(crate) struct Outline;

impl Outline {
    pub(crate) fn registered() -> Registered {
        // Many at once, so that their claims and their frames share commits.
        let limits = ProviderLimits::default().max_concurrent(24);
        Registered { is_local: true, ..Registered::new(Self, limits) }
    }
}

fn lines(prompt: &Prompt) -> Vec<String> {
    if let Some(children) = &prompt.children {
        let names: Vec<_> = children.iter().map(|(name, _)| name.as_str()).collect();
        let entries = children.iter().map(|(name, opening)| format!("{name}: {opening}"));
        return [format!(
            "Folder with {}",
            if names.is_empty() { "no text files".into() } else { names.join(", ") }
        )]
        .into_iter()
        .chain(entries)
        .collect();
    }
    let extension = prompt
        .path
        .rsplit_once('.')
        .map_or(String::new(), |(_, extension)| extension.to_ascii_lowercase());
    let text = &prompt.material.replace("\r\n", "\n").replace('\r', "\n");
    let found = match extension.as_str() {
        "md" | "markdown" | "mdx" => prose::headings(text),
        _ => code::outline(&prompt.path, text),
    };
    if found.is_empty() { prose::opening(text) } else { found }
}

fn outline(prompt: &Prompt) -> Completion {
    let lines = lines(prompt);
    let shorten = |line: &String| match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line.clone(),
    };
    Completion::new(lines.iter().take(MAX_LINES).map(shorten).collect::<Vec<_>>().join("\n"))
        .is_cut(lines.len() > MAX_LINES)
}

impl Provider for Outline {
    fn model(&self) -> &str {
        "outline-1"
    }

    fn complete<'a>(&'a self, prompt: &'a Prompt) -> ProviderCall<'a> {
        let prompt = prompt.clone();
        Box::pin(async move {
            let parsed = tokio::task::spawn_blocking(move || outline(&prompt)).await;
            parsed.map_err(|error| ProviderError::new(FailureKind::Permanent, error.to_string()))
        })
    }
}
