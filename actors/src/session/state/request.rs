//! The commands that set and record state.

use std::collections::BTreeMap;

use annal_events::Json;
use annal_events::event::{Activity, RunStatus, Section, SessionValue};
use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::limits::{
    ELEMENT_BYTES, LIST_ITEMS, check_count, check_name, check_optional_name, check_size,
};
use crate::{Error, Result};

/// Changes to a session's task, preferences and user data. The session starts if it does not exist.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SetState {
    /// The session's id.
    #[serde(alias = "session_id")]
    pub session: String,
    /// What is being worked on. An empty text unsets it.
    #[serde(alias = "task_id")]
    pub task: Option<String>,
    /// How the user likes things done. A JSON `null` unsets a key.
    pub preferences: BTreeMap<String, Json>,
    /// Facts about the user. A JSON `null` unsets a key.
    pub user_data: BTreeMap<String, Json>,
}

impl SetState {
    /// No change yet, for this session.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }

    /// Sets the task.
    #[must_use]
    pub fn task(self, task: impl Into<String>) -> Self {
        Self { task: Some(task.into()), ..self }
    }

    /// Sets a preference.
    #[must_use]
    pub fn preference(mut self, key: impl Into<String>, value: Json) -> Self {
        self.preferences.insert(key.into(), value);
        self
    }

    /// Sets a fact about the user.
    #[must_use]
    pub fn user_data(mut self, key: impl Into<String>, value: Json) -> Self {
        self.user_data.insert(key.into(), value);
        self
    }

    pub(crate) fn values(&self) -> Result<Vec<SessionValue>> {
        check_count("values", self.preferences.len() + self.user_data.len(), LIST_ITEMS)?;
        let task = self.task.iter().map(|task| SessionValue {
            value: (!task.trim().is_empty()).then(|| Json::string(task)),
            ..SessionValue::default()
        });
        let mut values: Vec<_> = task.collect();
        for (section, given) in
            [(Section::Preferences, &self.preferences), (Section::UserData, &self.user_data)]
        {
            for (key, value) in given {
                check_name("a key", key)?;
                values.push(SessionValue {
                    section,
                    key: key.clone(),
                    value: Some(value.clone()).filter(|value| value.as_str() != "null"),
                });
            }
        }
        values
            .iter()
            .flat_map(|set| &set.value)
            .try_for_each(|value| check_size("a value", value.as_str().len(), ELEMENT_BYTES))?;
        if values.is_empty() {
            Err(Error::invalid("there is nothing to set")
                .with_hint("give a task, a preference or user data"))
        } else {
            Ok(values)
        }
    }
}

/// Something that ran outside the conversation. The session starts if it does not exist.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct RecordActivity {
    /// The session's id.
    #[setters(skip)]
    #[serde(alias = "session_id")]
    pub session: String,
    /// The tool that ran.
    #[setters(into)]
    pub tool: Option<String>,
    /// Or the workflow.
    #[setters(into)]
    pub workflow: Option<String>,
    /// The workflow's step, unless this is about the workflow as a whole.
    #[setters(into)]
    pub step: Option<String>,
    /// Defaults to succeeded.
    pub status: RunStatus,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// Its result or its error.
    #[setters(into)]
    pub detail: Option<String>,
}

impl RecordActivity {
    /// For this session. It still needs a tool or a workflow.
    pub fn new(session: impl Into<String>) -> Self {
        Self { session: session.into(), ..Self::default() }
    }

    pub(crate) fn activity(&self) -> Result<Activity> {
        let Self { tool, workflow, step, status, duration_ms, detail, .. } = self.clone();
        if tool.is_some() == workflow.is_some() || step.is_some() && workflow.is_none() {
            return Err(Error::invalid(
                "a record is of a tool, or of a workflow and maybe its step",
            )
            .with_hint("name either a tool or a workflow; a step needs its workflow"));
        }
        [&tool, &workflow, &step]
            .into_iter()
            .try_for_each(|name| check_optional_name("the name", name))?;
        check_size("the detail", detail.as_ref().map_or(0, String::len), ELEMENT_BYTES)?;
        Ok(Activity { tool, workflow, step, status, duration_ms, detail })
    }
}
