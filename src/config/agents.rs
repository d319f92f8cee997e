//! `[agents.NAME]`, in the store's `config.toml` or a workspace's `annal.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Writer;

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
pub(crate) fn writers(agents: BTreeMap<String, Agent>) -> impl Iterator<Item = Writer> {
    agents.into_iter().filter(|(_, agent)| agent.role != Some(Role::Reader)).map(|(name, agent)| {
        let mut writer = Writer::new(agent.agent_id.unwrap_or(name));
        (writer.provider, writer.system_prompt) = (agent.provider, agent.system_prompt);
        writer.user_prompt_file = agent.metadata.user_prompt_file;
        writer.user_prompt_directory = agent.metadata.user_prompt_directory;
        writer
    })
}
