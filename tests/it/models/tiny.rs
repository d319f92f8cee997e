//! A BERT with seeded weights that is small enough to make in each test, and a plain forward pass
//! to compare with. Its tokens are letters and digits, so its vectors say nothing of meaning.

use std::collections::BTreeMap;
use std::path::Path;

use annal::{Engine, InstallModel, InstalledModel};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture::write_file;

pub const WIDTH: usize = 24;
pub const POSITIONS: usize = 48;
const HEADS: usize = 3;
const LAYERS: usize = 2;
/// Deeper than one block of a matrix product.
const INTERMEDIATE: usize = 260;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz0123456789";

#[derive(Clone)]
pub struct TinyBert {
    /// Each tensor's shape and values, which any type of float holds exactly.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    /// The JSON files, by path.
    pub files: BTreeMap<&'static str, Value>,
    pub dtype: &'static str,
}

fn vocabulary() -> Vec<String> {
    let pieces = LETTERS.chars().flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
    ["[UNK]", "[CLS]", "[SEP]"].map(String::from).into_iter().chain(pieces).collect()
}

impl TinyBert {
    pub fn new(seed: u64) -> Self {
        let (mut random, mut tensors) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
        let mut add = |name: String, shape: &[usize]| {
            let base = if name.ends_with("LayerNorm.weight") { 1.0 } else { 0.0 };
            let values = (0..shape.iter().product())
                .map(|_: usize| base + random.i8(-16..=16) as f32 / 64.0);
            tensors.insert(name, (shape.to_vec(), values.collect()));
        };
        let words = vocabulary();
        for (table, rows) in [("word", words.len()), ("position", POSITIONS), ("token_type", 2)] {
            add(format!("embeddings.{table}_embeddings.weight"), &[rows, WIDTH]);
        }
        let parts: [(&str, &[usize]); 8] = [
            ("attention.self.query", &[WIDTH, WIDTH]),
            ("attention.self.key", &[WIDTH, WIDTH]),
            ("attention.self.value", &[WIDTH, WIDTH]),
            ("attention.output.dense", &[WIDTH, WIDTH]),
            ("attention.output.LayerNorm", &[WIDTH]),
            ("intermediate.dense", &[INTERMEDIATE, WIDTH]),
            ("output.dense", &[WIDTH, INTERMEDIATE]),
            ("output.LayerNorm", &[WIDTH]),
        ];
        let of_layer =
            |at| parts.map(|(part, shape)| (format!("encoder.layer.{at}.{part}"), shape));
        let first = ("embeddings.LayerNorm".to_owned(), &[WIDTH][..]);
        for (name, shape) in (0..LAYERS).flat_map(of_layer).chain([first]) {
            add(format!("{name}.weight"), shape);
            add(format!("{name}.bias"), &shape[..1]);
        }
        let config = json!({
            "model_type": "bert", "hidden_act": "gelu", "hidden_size": WIDTH, "vocab_size": words.len(),
            "num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12,
            "intermediate_size": INTERMEDIATE, "max_position_embeddings": POSITIONS,
        });
        let ids: BTreeMap<_, _> = words.into_iter().zip(0..).collect();
        let tokenizer = json!({
            "version": "1.0",
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {
                "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                "max_input_chars_per_word": 100, "vocab": ids,
            },
        });
        let files = [("config.json", config), ("tokenizer.json", tokenizer)].into();
        Self { tensors, files, dtype: "F32" }
    }

    /// With another file, or with one field of a file changed.
    pub fn with(mut self, file: &'static str, key: &str, value: Value) -> Self {
        let json = self.files.entry(file).or_default();
        *(if key.is_empty() { json } else { &mut json[key] }) = value;
        self
    }

    /// The bytes of each file, by path.
    pub fn contents(&self) -> BTreeMap<&'static str, Vec<u8>> {
        let (mut header, mut data) = (json!({}), Vec::new());
        for (name, (shape, values)) in &self.tensors {
            let start = data.len();
            for bits in values.iter().map(|value| value.to_bits()) {
                let half =
                    (bits >> 16 & 0x8000) | ((bits & 0x7fff_ffff) >> 13).saturating_sub(112 << 10);
                match self.dtype {
                    "F16" => data.extend((half as u16).to_le_bytes()),
                    "BF16" => data.extend(((bits >> 16) as u16).to_le_bytes()),
                    _ => data.extend(bits.to_le_bytes()),
                }
            }
            header[name] =
                json!({"dtype": self.dtype, "shape": shape, "data_offsets": [start, data.len()]});
        }
        let header = header.to_string().into_bytes();
        let weights = [(header.len() as u64).to_le_bytes().into(), header, data].concat();
        let files = self.files.iter().map(|(path, json)| (*path, json.to_string().into_bytes()));
        files.chain([("model.safetensors", weights)]).collect()
    }

    pub fn write(&self, folder: impl AsRef<Path>) {
        self.contents().iter().for_each(|(path, bytes)| write_file(&folder, path, bytes));
    }

    pub fn folder(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        self.write(&folder);
        folder
    }

    pub async fn install(&self, engine: &Engine) -> annal::Result<InstalledModel> {
        let folder = self.folder();
        engine.install_model(InstallModel::default().folder(folder.path())).await
    }

    fn row(&self, name: &str, index: usize) -> impl Iterator<Item = f64> {
        let (shape, values) = &self.tensors[name];
        values.chunks(*shape.last().unwrap()).nth(index).unwrap().iter().map(|it| f64::from(*it))
    }

    fn linear(&self, name: &str, input: &[f64]) -> Vec<f64> {
        let (weight, bias) = (format!("{name}.weight"), format!("{name}.bias"));
        let product = |index| self.row(&weight, index).zip(input).map(|(a, b)| a * b).sum::<f64>();
        self.row(&bias, 0).enumerate().map(|(index, bias)| product(index) + bias).collect()
    }

    /// The norm of a sum.
    fn norm(&self, name: &str, left: &[f64], right: &[f64]) -> Vec<f64> {
        let sum: Vec<_> = left.iter().zip(right).map(|(a, b)| a + b).collect();
        let mean = sum.iter().sum::<f64>() / WIDTH as f64;
        let spread = (sum.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / WIDTH as f64).sqrt();
        let [weight, bias] = ["weight", "bias"].map(|part| format!("{name}.LayerNorm.{part}"));
        let factors = self.row(&weight, 0).zip(self.row(&bias, 0));
        sum.iter()
            .zip(factors)
            .map(|(it, (scale, shift))| (it - mean) / spread * scale + shift)
            .collect()
    }

    fn layer(&self, index: usize, state: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let [queries, keys, values] = ["query", "key", "value"].map(|part| {
            let name = name(&format!("attention.self.{part}"));
            state.iter().map(|row| self.linear(&name, row)).collect::<Vec<_>>()
        });
        let size = WIDTH / HEADS;
        let attend = |query: &[f64], column: usize| {
            let head = column / size * size..column / size * size + size;
            let score = |key: &Vec<f64>| head.clone().map(|at| query[at] * key[at]).sum::<f64>();
            let shares: Vec<_> =
                keys.iter().map(|key| (score(key) / (size as f64).sqrt()).exp()).collect();
            let mixed: f64 =
                shares.iter().zip(&values).map(|(share, row)| share * row[column]).sum();
            mixed / shares.iter().sum::<f64>()
        };
        // The normal distribution's integral, as a series.
        let gelu = |x: f64| {
            let terms = (0..80).scan(x, |term, n| {
                Some(std::mem::replace(term, *term * x * x / f64::from(2 * n + 3)))
            });
            x * (0.5 + terms.sum::<f64>() * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt())
        };
        let token = |(row, query): (&Vec<f64>, &Vec<f64>)| {
            let attended: Vec<_> = (0..WIDTH).map(|column| attend(query, column)).collect();
            let attended = self.linear(&name("attention.output.dense"), &attended);
            let row = self.norm(&name("attention.output"), row, &attended);
            let wide: Vec<_> =
                self.linear(&name("intermediate.dense"), &row).into_iter().map(gelu).collect();
            self.norm(&name("output"), &row, &self.linear(&name("output.dense"), &wide))
        };
        state.iter().zip(&queries).map(token).collect()
    }

    /// The vector of some words of lower-case letters, pooled over their first `pooled` tokens.
    pub fn expected(&self, text: &str, pooled: usize) -> Vec<f32> {
        let pieces = text.split_whitespace().flat_map(|word| word.chars().enumerate());
        let ids = pieces.map(|(at, letter)| 3 + 2 * LETTERS.find(letter).unwrap() + at.min(1));
        let look_up = |(position, id)| {
            let table = |name, index| {
                self.row(&format!("embeddings.{name}_embeddings.weight"), index).collect::<Vec<_>>()
            };
            let place = table("position", position).into_iter().zip(table("token_type", 0));
            self.norm(
                "embeddings",
                &table("word", id),
                &place.map(|(a, b)| a + b).collect::<Vec<_>>(),
            )
        };
        let state: Vec<_> =
            [1].into_iter().chain(ids).chain([2]).enumerate().map(look_up).collect();
        let state = (0..LAYERS).fold(state, |state, index| self.layer(index, &state));
        let sum = |column: usize| state.iter().take(pooled).map(|row| row[column]).sum::<f64>();
        let length = (0..WIDTH).map(|column| sum(column).powi(2)).sum::<f64>().sqrt();
        (0..WIDTH).map(|column| (sum(column) / length) as f32).collect()
    }
}
