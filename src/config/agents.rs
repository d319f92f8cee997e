//! `[writers.NAME]`, in the store's `config.toml` or a workspace's `annal.toml`. `[agents.NAME]` is
//! the same.

use std::collections::BTreeMap;
use std::path::Path;

use annal_actors::limits::check_name;
use serde::Deserialize;

use crate::providers::OUTLINE;
use crate::{Error, Result, Writer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Agent {
    agent_id: Option<String>,
    role: Option<Role>,
    provider: Option<String>,
    system_prompt: Option<String>,
    #[serde(default)]
    metadata: Prompts,
}

#[derive(Deserialize, PartialEq)]
enum Role {
    #[serde(alias = "writer")]
    Writer,
    #[serde(alias = "reader")]
    Reader,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Prompts {
    user_prompt_file: Option<String>,
    user_prompt_directory: Option<String>,
}

/// The writers under both headings. A table is one unless it has another role.
pub(crate) fn writers(
    tables: BTreeMap<String, Agent>,
    agents: BTreeMap<String, Agent>,
    file: &Path,
) -> Result<Vec<Writer>> {
    if let Some(name) = agents.keys().find(|name| tables.contains_key(*name)) {
        let twice = Error::invalid(format!("{name} is under both [writers] and [agents]"));
        return Err(twice.at(file.display()).with_hint("keep one table of it, under [writers]"));
    }
    let tables = tables.into_iter().map(|(name, it)| ("writer", name, it));
    let all = tables.chain(agents.into_iter().map(|(name, it)| ("agent", name, it)));
    let mut writers: Vec<Writer> = Vec::new();
    for (heading, name, agent) in all.filter(|(_, _, agent)| agent.role != Some(Role::Reader)) {
        let place = format!("{}, {heading} {name}", file.display());
        let mut writer = Writer::new(agent.agent_id.unwrap_or(name));
        check_name("its id", &writer.id).map_err(|error| error.at(&place))?;
        if writer.id == OUTLINE || writers.iter().any(|other| other.id == writer.id) {
            let taken = Error::invalid(format!("there is a writer named {} already", writer.id));
            return Err(taken.at(place).with_hint("give it another `agent_id`"));
        }
        (writer.provider, writer.system_prompt) = (agent.provider, agent.system_prompt);
        writer.user_prompt_file = agent.metadata.user_prompt_file;
        writer.user_prompt_directory = agent.metadata.user_prompt_directory;
        writers.push(writer);
    }
    Ok(writers)
}
