//! A model's settings, from the files that transformers and sentence-transformers write.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

pub(crate) const BERT: &str = "config.json";
pub(crate) const MODULES: &str = "modules.json";
pub(crate) const POOLING: &str = "1_Pooling/config.json";
pub(crate) const SENTENCE: &str = "sentence_bert_config.json";
pub(crate) const PROMPTS: &str = "config_sentence_transformers.json";
pub(crate) const TOKENIZER: &str = "tokenizer_config.json";

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy)]
pub(crate) enum Pooling {
    Mean,
    /// That of the first token.
    Cls,
}

#[derive(Clone)]
pub struct Config {
    /// The length of a vector.
    pub dimensions: usize,
    /// The most tokens of a text that are read, special ones included.
    pub max_tokens: usize,
    /// What the model's makers put before a query.
    pub query_prefix: String,
    /// What they put before a text to be found.
    pub text_prefix: String,
    pub(crate) layers: usize,
    pub(crate) heads: usize,
    pub(crate) intermediate: usize,
    pub(crate) vocabulary: usize,
    pub(crate) positions: usize,
    pub(crate) token_types: usize,
    pub(crate) epsilon: f32,
    pub(crate) pooling: Pooling,
    pub(crate) lowercase: bool,
}

#[derive(Deserialize)]
struct BertFile {
    hidden_size: NonZeroU32,
    num_hidden_layers: NonZeroU32,
    num_attention_heads: NonZeroU32,
    intermediate_size: NonZeroU32,
    vocab_size: NonZeroU32,
    max_position_embeddings: NonZeroU32,
    type_vocab_size: Option<NonZeroU32>,
    layer_norm_eps: Option<f32>,
}

#[derive(Deserialize)]
struct Module {
    #[serde(rename = "type")]
    class: String,
    path: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SentenceFile {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptsFile {
    prompts: BTreeMap<String, Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TokenizerFile {
    /// 1e30 stands for no limit.
    model_max_length: Option<f64>,
}

/// A file's text, less any byte order mark.
pub(crate) fn read_text(folder: &Path, file: &'static str) -> Result<String> {
    match std::fs::read_to_string(folder.join(file)) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(Error::invalid(file, "it is not UTF-8"))
        }
        Err(error) => Err(Error::Io(file, error)),
    }
}

fn read<T: DeserializeOwned>(folder: &Path, file: &'static str) -> Result<T> {
    serde_json::from_str(&read_text(folder, file)?).map_err(|why| Error::invalid(file, why))
}

fn read_optional<T: DeserializeOwned>(folder: &Path, file: &'static str) -> Result<Option<T>> {
    folder.join(file).exists().then(|| read(folder, file)).transpose()
}

fn read_bert(folder: &Path) -> Result<BertFile> {
    let json: Value = read(folder, BERT)?;
    let implemented = [
        ("model_type", Value::from("bert")),
        ("hidden_act", "gelu".into()),
        ("position_embedding_type", "absolute".into()),
        ("is_decoder", false.into()),
    ];
    for (key, wanted) in implemented {
        if let Some(found) = json.get(key).filter(|found| **found != wanted) {
            let why = format!("`{key}` is {found}, and only {wanted} is supported");
            return Err(Error::invalid(BERT, why));
        }
    }
    let bert = BertFile::deserialize(json).map_err(|why| Error::invalid(BERT, why))?;
    if !bert.hidden_size.get().is_multiple_of(bert.num_attention_heads.get()) {
        return Err(Error::invalid(BERT, "`num_attention_heads` does not divide `hidden_size`"));
    }
    Ok(bert)
}

/// A step that was left out would give vectors that look right and are not.
fn check_modules(folder: &Path) -> Result<()> {
    for Module { class, path } in read_optional::<Vec<_>>(folder, MODULES)?.unwrap_or_default() {
        match (class.rsplit('.').next(), path.as_str()) {
            (Some("Pooling"), "1_Pooling") if !folder.join(POOLING).exists() => {
                return Err(Error::invalid(MODULES, format!("it needs {POOLING}")));
            }
            (Some("Transformer"), "") | (Some("Pooling"), "1_Pooling") | (Some("Normalize"), _) => {
            }
            _ => {
                let why = format!("the module {class} in \"{path}\" is not supported");
                return Err(Error::invalid(MODULES, why));
            }
        }
    }
    Ok(())
}

fn read_pooling(folder: &Path) -> Result<Pooling> {
    let Some(json) = read_optional::<BTreeMap<String, Value>>(folder, POOLING)? else {
        return Ok(Pooling::Mean);
    };
    if json.get("include_prompt").is_some_and(|it| *it == false) {
        return Err(Error::invalid(POOLING, "`include_prompt` must be true"));
    }
    // Older files have a flag for each mode, and newer ones its name.
    let modes = json.iter().filter_map(|(key, value)| match key.as_str() {
        "pooling_mode" => value.as_str(),
        _ => key.strip_prefix("pooling_mode_").filter(|_| *value == true),
    });
    match modes.collect::<Vec<_>>()[..] {
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::Cls),
        _ => Err(Error::invalid(POOLING, "only mean or CLS pooling is supported")),
    }
}

impl Config {
    /// It reads neither the weights nor the vocabulary, so a model can be refused before those come.
    pub fn read(folder: &Path) -> Result<Self> {
        let bert = read_bert(folder)?;
        check_modules(folder)?;
        let sentence: SentenceFile = read_optional(folder, SENTENCE)?.unwrap_or_default();
        let tokenizer: TokenizerFile = read_optional(folder, TOKENIZER)?.unwrap_or_default();
        let PromptsFile { prompts } = read_optional(folder, PROMPTS)?.unwrap_or_default();
        let prompt = |names: &[&str]| {
            let mut given = names.iter().filter_map(|name| prompts.get(*name)?.clone());
            given.find(|prompt| !prompt.is_empty()).unwrap_or_default()
        };
        let size = |number: NonZeroU32| number.get() as usize;
        let positions = size(bert.max_position_embeddings);
        let limit = sentence.max_seq_length.or(tokenizer.model_max_length.map(|it| it as usize));
        Ok(Self {
            dimensions: size(bert.hidden_size),
            max_tokens: limit.unwrap_or(positions).min(positions),
            query_prefix: prompt(&["query"]),
            text_prefix: prompt(&["document", "passage", "corpus"]),
            layers: size(bert.num_hidden_layers),
            heads: size(bert.num_attention_heads),
            intermediate: size(bert.intermediate_size),
            vocabulary: size(bert.vocab_size),
            positions,
            token_types: bert.type_vocab_size.map_or(2, size),
            epsilon: bert.layer_norm_eps.unwrap_or(1e-12),
            pooling: read_pooling(folder)?,
            lowercase: sentence.do_lower_case,
        })
    }
}
