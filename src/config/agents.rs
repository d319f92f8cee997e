//! `[agents.NAME]`, in the store's `config.toml` or a workspace's `annal.toml`.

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

/// The agents that are writers, which is the default role.
pub(crate) fn writers(agents: BTreeMap<String, Agent>, file: &Path) -> Result<Vec<Writer>> {
    let mut writers: Vec<Writer> = Vec::new();
    for (name, agent) in agents.into_iter().filter(|(_, agent)| agent.role != Some(Role::Reader)) {
        let place = format!("{}, agent {name}", file.display());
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
