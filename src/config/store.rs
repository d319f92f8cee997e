//! The store's `config.toml`: the user's providers, writers, embeddings, upstream, retention and learning.

use std::collections::BTreeMap;
use std::io::Write;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use annal_actors::calls::Price;
use annal_actors::limits::check_name;
use serde::Deserialize;

use super::agents::{Agent, writers};
use super::learning::Learning;
use super::retention::Retention;
use crate::models::Embeddings;
use crate::providers::{Api, Endpoint, Gateway, HttpProvider, OUTLINE};
use crate::{Error, Options, ProviderLimits, Result, Upstream, create_private_file};

/// The fields of a request that a job's record, its limits or the reading of its reply depend on.
const OWN_FIELDS: [&str; 6] =
    ["model", "messages", "system", "stream", "max_tokens", "max_completion_tokens"];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Config {
    upstream: Option<String>,
    providers: BTreeMap<String, ProviderConfig>,
    writers: BTreeMap<String, Agent>,
    agents: BTreeMap<String, Agent>,
    embeddings: Option<EmbeddingsConfig>,
    retention: Retention,
    learning: Learning,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EmbeddingsConfig {
    provider: String,
    model: Option<String>,
    dimensions: Option<NonZeroU32>,
    #[serde(default)]
    query_prefix: String,
    #[serde(default)]
    text_prefix: String,
    batch_size: Option<NonZeroU32>,
}

impl EmbeddingsConfig {
    fn among(self, providers: &BTreeMap<String, ProviderConfig>) -> Result<Embeddings> {
        let provider = providers.get(&self.provider).ok_or_else(|| {
            Error::invalid(format!("the provider {} is not configured", self.provider))
                .with_hint("add it under [providers]")
        })?;
        if provider.provider_type == Api::Anthropic {
            return Err(Error::invalid("Anthropic's API has no embeddings")
                .with_hint("name a provider of the type openai or ollama"));
        }
        let model = self.model.or(provider.model.clone()).unwrap_or_default();
        check_name("`model`", &model)?;
        Ok(Embeddings {
            provider: self.provider,
            endpoint: provider.endpoint(Api::embeddings_path)?,
            model,
            dimensions: self.dimensions.map(u32::from),
            query_prefix: self.query_prefix,
            text_prefix: self.text_prefix,
            batch_size: self.batch_size.map_or(64, |size| size.get() as usize),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProviderConfig {
    provider_type: Api,
    endpoint: Option<String>,
    /// The gateway needs none, since its clients name theirs.
    model: Option<String>,
    api_key_env: Option<String>,
    temperature: Option<f64>,
    #[serde(default)]
    extra_body: serde_json::Map<String, serde_json::Value>,
    use_max_tokens: Option<bool>,
    requests_per_minute: Option<NonZeroU32>,
    tokens_per_minute: Option<NonZeroU32>,
    max_concurrent: Option<NonZeroU32>,
    max_attempts: Option<NonZeroU32>,
    max_input_tokens: Option<NonZeroU64>,
    max_output_tokens: Option<NonZeroU64>,
    timeout_seconds: Option<NonZeroU32>,
    budget: Option<NonZeroU64>,
    max_wait_seconds: Option<u32>,
    #[serde(default)]
    prices: BTreeMap<String, Price>,
}

impl ProviderConfig {
    fn limits(&self) -> ProviderLimits {
        let mut limits = ProviderLimits::default();
        limits.requests_per_minute = self.requests_per_minute.map(u32::from);
        limits.tokens_per_minute = self.tokens_per_minute.map(u32::from);
        limits.max_concurrent = self.max_concurrent.map_or(limits.max_concurrent, u32::from);
        limits.max_attempts = self.max_attempts.map_or(limits.max_attempts, u32::from);
        limits.max_input_tokens = self.max_input_tokens.map_or(limits.max_input_tokens, u64::from);
        limits.max_output_tokens =
            self.max_output_tokens.map_or(limits.max_output_tokens, u64::from);
        limits.timeout = self
            .timeout_seconds
            .map_or(limits.timeout, |seconds| Duration::from_secs(seconds.get().into()));
        limits
    }

    fn client(&self, name: &str) -> Result<HttpProvider> {
        check_name("its name", name)?;
        self.model.iter().try_for_each(|model| check_name("`model`", model))?;
        if name == OUTLINE {
            return Err(Error::invalid("that is the name of the built-in provider"));
        }
        if self.temperature.is_some_and(|value| !(0.0..f64::INFINITY).contains(&value)) {
            return Err(Error::invalid("`temperature` must be a number from 0 up"));
        }
        if let Some(key) = OWN_FIELDS.into_iter().find(|key| self.extra_body.contains_key(*key)) {
            return Err(Error::invalid(format!("`extra_body` cannot set `{key}`")).with_hint(
                "use the provider's `model` and `max_output_tokens`, and the writer's prompts",
            ));
        }
        let mut client =
            HttpProvider::new(self.endpoint(Api::path)?, self.model.as_deref().unwrap_or_default());
        client.temperature = self.temperature;
        client.extra_body = self.extra_body.clone();
        if let Some(wanted) = self.use_max_tokens {
            client.uses_max_tokens = wanted.into();
        }
        Ok(client)
    }

    fn gateway(&self) -> Result<Gateway> {
        let mut prices = self
            .prices
            .values()
            .flat_map(|it| [Some(it.input), Some(it.output), it.cached_input, it.cache_write]);
        if prices.any(|price| price.is_some_and(|it| !(0.0..f64::INFINITY).contains(&it))) {
            return Err(Error::invalid("a price must be a number from 0 up"));
        }
        Ok(Gateway {
            endpoint: self.endpoint(Api::root_path)?,
            budget: self.budget.map(u64::from),
            max_wait: Duration::from_secs(self.max_wait_seconds.unwrap_or(5).into()),
            silence: Duration::from_secs(self.timeout_seconds.map_or(600, u32::from).into()),
        })
    }

    fn endpoint(&self, route: fn(Api, &str) -> String) -> Result<Endpoint> {
        let mut endpoint = Endpoint::new(self.provider_type, self.endpoint.as_deref(), route)?;
        if let Some(name) = &self.api_key_env {
            // The value is not shown, since a mistake here is likely to be the key itself.
            if name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
            {
                return Err(Error::invalid(
                    "`api_key_env` is the name of an environment variable, not the key",
                ));
            }
            let key = std::env::var(name)
                .ok()
                .map(|key| key.trim().to_owned())
                .filter(|key| !key.is_empty());
            // This is logged, and some keys could pass for a name in mixed case.
            let shown =
                if *name == name.to_uppercase() { name } else { "that `api_key_env` names" };
            endpoint.key =
                key.map(Some).ok_or_else(|| format!("the environment variable {shown} is not set"));
        }
        Ok(endpoint)
    }
}

impl Config {
    fn of(store: &Path) -> Result<(Self, PathBuf)> {
        let path = store.join("config.toml");
        Ok((if store.is_dir() { super::read(&path)? } else { Self::default() }, path))
    }

    fn upstream(&self, path: &Path) -> Result<Option<Upstream>> {
        let upstream = self.upstream.as_deref().map(Upstream::new).transpose();
        upstream.map_err(|error| error.at(path.display()))
    }
}

/// The settings that a running process follows as they change.
#[derive(Default)]
pub(crate) struct Policies {
    pub retention: Retention,
    pub learning: Learning,
}

/// The text that was last parsed, and its policies. The text is compared, since an edit can leave
/// a file's size and time as they were.
#[derive(Default)]
pub(crate) struct PolicyCache(Mutex<(String, Arc<Policies>)>);

impl PolicyCache {
    pub(crate) fn read(&self, store: &Path) -> Result<Arc<Policies>> {
        let path = store.join("config.toml");
        let text = super::read_text(&path)?;
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.0 != text {
            let Config { retention, learning, .. } = super::parse(&path, &text)?;
            *last = (text, Arc::new(Policies { retention, learning }));
        }
        Ok(last.1.clone())
    }
}

/// Copies a `config.toml`, less its upstream. One that cannot be read is copied as it is.
pub(crate) fn copy_for_own_store(from: &Path, to: &Path) -> Result<()> {
    let mut text = super::read_text(from).unwrap_or_default();
    let table = toml::de::DeTable::parse(&text).ok();
    let entry = table.as_ref().and_then(|table| table.get_ref().get_key_value("upstream"));
    let Some(setting) = entry.map(|(key, value)| key.span().start..value.span().end) else {
        let bytes = fs_err::read(from)?;
        return Ok(create_private_file(to)?.write_all(&bytes)?);
    };
    text.replace_range(setting, "");
    Ok(create_private_file(to)?.write_all(text.as_bytes())?)
}

impl Upstream {
    /// The `upstream` of the `config.toml` in a store's folder, if there is one.
    pub fn from_config(store: impl AsRef<Path>) -> Result<Option<Self>> {
        Config::of(store.as_ref()).and_then(|(config, path)| config.upstream(&path))
    }
}

impl Options {
    /// Adds the providers, writers and embeddings of the `config.toml` in a store's folder, if it has
    /// one, and its upstream unless one is set. This reads the environment variables that it names
    /// for keys, and lets those providers use a proxy.
    pub fn read_config(mut self, store: impl AsRef<Path>) -> Result<Self> {
        let (config, path) = Config::of(store.as_ref())?;
        if !self.has_upstream()
            && let Some(upstream) = config.upstream(&path)?
        {
            self = self.upstream(upstream);
        }
        for (name, provider) in &config.providers {
            let placed = |error: Error| error.at(format!("{}, provider {name}", path.display()));
            let client = provider.client(name).map_err(placed)?;
            self.gateways.insert(name.clone(), Arc::new(provider.gateway().map_err(placed)?));
            Arc::make_mut(&mut self.prices.0).insert(name.clone(), provider.prices.clone());
            let key = client.endpoint.key.as_ref();
            self.missing_keys.extend(key.err().map(|why| format!("provider {name}: {why}")));
            self = self.provider(name, client, provider.limits());
        }
        if let Some(embeddings) = config.embeddings {
            let embeddings = (embeddings.among(&config.providers))
                .map_err(|error| error.at(format!("{}, embeddings", path.display())))?;
            self.embedders.provider = Some(Arc::new(embeddings));
        }
        Ok(writers(config.writers, config.agents, &path)?.into_iter().fold(self, Self::writer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn policies_are_parsed_again_only_when_their_text_has_changed() {
        let (dir, cache) = (tempfile::tempdir().unwrap(), PolicyCache::default());
        let after = |text: &str| {
            fs_err::write(dir.path().join("config.toml"), text).unwrap();
            cache.read(dir.path())
        };
        assert_eq!(cache.read(dir.path()).unwrap().learning.writer, None);
        let first = after("learning.writer = 'a'").unwrap();
        assert!(Arc::ptr_eq(&first, &cache.read(dir.path()).unwrap()));
        assert_eq!(after("learning.writer = 'b'").unwrap().learning.writer.as_deref(), Some("b"));
        assert!(after("learning.writer =").is_err() && cache.read(dir.path()).is_err());
    }
}
