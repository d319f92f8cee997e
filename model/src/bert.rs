//! The forward pass.
//!
//! Nearly all of the time goes to products with the weights, which treat each token alone. So the
//! tokens of several texts are the rows of one matrix, with no padding, and only attention looks at
//! where a text starts and ends. The weights are packed for the CPU's kernel as they are loaded.
//! The table of words is most of the file and a text needs few of its rows, so it stays on disk.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquare, SumSquareSub};

use crate::config::Pooling;
use crate::weights::{Tensor, Weights, invalid};
use crate::{Config, Error, Result, tokenizer};

type Gemm = GemmExecutor<f32>;

fn matrix(values: &[f32], shape: [usize; 2], strides: [usize; 2]) -> Result<Matrix<'_, f32>> {
    Matrix::from_slice_with_strides(shape, values, strides).map_err(invalid)
}

struct Linear {
    weight: PackedBMatrix<f32>,
    bias: Vec<f32>,
    inputs: usize,
}

impl Linear {
    /// Several of one shape are loaded as one, with their outputs side by side.
    fn load(
        weights: &Weights,
        names: &[String],
        [outputs, inputs]: [usize; 2],
        scratch: &mut Vec<f32>,
    ) -> Result<Self> {
        let mut bias = Vec::new();
        scratch.clear();
        for name in names {
            weights.append_all(&format!("{name}.weight"), &[outputs, inputs], scratch)?;
            weights.append_all(&format!("{name}.bias"), &[outputs], &mut bias)?;
        }
        let weight = Gemm::new().prepack_b(matrix(scratch, [inputs, bias.len()], [1, inputs])?);
        Ok(Self { weight, bias, inputs })
    }

    /// `output = input × weight + bias + kept × output`.
    fn apply(&self, gemm: &Gemm, input: &[f32], output: &mut [f32], kept: f32) -> Result<()> {
        let input = matrix(input, [input.len() / self.inputs, self.inputs], [self.inputs, 1])?;
        let bias = Some(BiasVector::Row(&self.bias[..]));
        let options = GemmOptions { beta: kept, bias, ..GemmOptions::default() };
        gemm.gemm(output, GemmInputA::Unpacked(input), GemmInputB::Packed(&self.weight), options)
            .map_err(invalid)
    }
}

struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    fn load(weights: &Weights, name: &str, config: &Config) -> Result<Self> {
        let read = |part| weights.read(&format!("{name}.LayerNorm.{part}"), &[config.dimensions]);
        Ok(Self { weight: read("weight")?, bias: read("bias")?, epsilon: config.epsilon })
    }

    fn apply(&self, rows: &mut [f32]) {
        let width = self.weight.len();
        for row in rows.chunks_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.weight),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

struct Layer {
    query_key_value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

impl Layer {
    fn load(
        weights: &Weights,
        index: usize,
        config: &Config,
        scratch: &mut Vec<f32>,
    ) -> Result<Self> {
        let (width, wide) = (config.dimensions, config.intermediate);
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let mut linear = |names: &[String], shape| Linear::load(weights, names, shape, scratch);
        let projections = ["query", "key", "value"].map(|it| name(&format!("attention.self.{it}")));
        Ok(Self {
            query_key_value: linear(&projections, [width, width])?,
            attention_output: linear(&[name("attention.output.dense")], [width, width])?,
            attention_norm: LayerNorm::load(weights, &name("attention.output"), config)?,
            intermediate: linear(&[name("intermediate.dense")], [wide, width])?,
            output: linear(&[name("output.dense")], [width, wide])?,
            output_norm: LayerNorm::load(weights, &name("output"), config)?,
        })
    }
}

pub(crate) struct Bert {
    config: Config,
    weights: Weights,
    words: Tensor,
    positions: Vec<f32>,
    token_types: Vec<f32>,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    pub(crate) fn load(folder: &Path, config: &Config) -> Result<Self> {
        let (weights, width) = (Weights::open(folder)?, config.dimensions);
        let table = |name| format!("embeddings.{name}_embeddings.weight");
        let layer = |scratch: &mut _, index| Layer::load(&weights, index, config, scratch);
        Ok(Self {
            config: config.clone(),
            words: weights.find(&table("word"), &[config.vocabulary, width])?,
            positions: weights.read(&table("position"), &[config.positions, width])?,
            token_types: weights.read(&table("token_type"), &[config.token_types, width])?,
            norm: LayerNorm::load(&weights, "embeddings", config)?,
            layers: (0..config.layers)
                .into_par_iter()
                .map_init(Vec::new, layer)
                .collect::<Result<_>>()?,
            weights,
        })
    }

    pub(crate) fn embed(&self, texts: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        let (gemm, width) = (Gemm::new(), self.config.dimensions);
        let (mut state, spans) = self.look_up(texts)?;
        let mut projected = vec![0.0; state.len() * 3];
        let mut attended = vec![0.0; state.len()];
        let mut widened = vec![0.0; state.len() / width * self.config.intermediate];
        self.norm.apply(&mut state);
        for layer in &self.layers {
            layer.query_key_value.apply(&gemm, &state, &mut projected, 0.0)?;
            for span in spans.iter().filter(|span| !span.is_empty()) {
                let projected = &projected[span.start * 3..span.end * 3];
                self.attend(&gemm, projected, &mut attended[span.clone()])?;
            }
            layer.attention_output.apply(&gemm, &attended, &mut state, 1.0)?;
            layer.attention_norm.apply(&mut state);
            layer.intermediate.apply(&gemm, &state, &mut widened, 0.0)?;
            Gelu {}.map_mut(&mut widened);
            layer.output.apply(&gemm, &widened, &mut state, 1.0)?;
            layer.output_norm.apply(&mut state);
        }
        spans.into_iter().map(|span| self.pool(&state[span])).collect()
    }

    /// A row for each token, and where each text's values are among them.
    fn look_up(&self, texts: &[Vec<u32>]) -> Result<(Vec<f32>, Vec<Range<usize>>)> {
        let Config { dimensions: width, vocabulary, .. } = self.config;
        let (mut state, mut spans) = (Vec::new(), Vec::new());
        for text in texts {
            let start = state.len();
            for (&id, position) in text.iter().zip(self.positions.chunks(width)) {
                let (id, row) = (id as usize, state.len());
                if id >= vocabulary {
                    let why = format!("it gives the token {id}, and the model has {vocabulary}");
                    return Err(Error::invalid(tokenizer::FILE, why));
                }
                self.weights.append(&self.words, id * width..(id + 1) * width, &mut state)?;
                let added = position.iter().zip(&self.token_types);
                state[row..].iter_mut().zip(added).for_each(|(it, (a, b))| *it += a + b);
            }
            spans.push(start..state.len());
        }
        Ok((state, spans))
    }

    /// Attention within one text. A row of `projected` is a token's query, key and value.
    fn attend(&self, gemm: &Gemm, projected: &[f32], output: &mut [f32]) -> Result<()> {
        let Config { dimensions: width, heads, .. } = self.config;
        let (tokens, size, stride) = (output.len() / width, width / heads, 3 * width);
        let (mut scores, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * size]);
        for head in (0..width).step_by(size) {
            let queries = matrix(&projected[head..], [tokens, size], [stride, 1])?;
            let keys = matrix(&projected[width + head..], [size, tokens], [1, stride])?;
            let values = matrix(&projected[2 * width + head..], [tokens, size], [stride, 1])?;
            multiply(gemm, queries, keys, (size as f32).sqrt().recip(), &mut scores)?;
            for row in scores.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let shares = matrix(&scores, [tokens, tokens], [tokens, 1])?;
            multiply(gemm, shares, values, 1.0, &mut mixed)?;
            for (row, mixed) in output.chunks_mut(width).zip(mixed.chunks(size)) {
                row[head..head + size].copy_from_slice(mixed);
            }
        }
        Ok(())
    }

    /// A sum serves for the mean, since the result is scaled to a length of 1. With no token it is 0.
    fn pool(&self, rows: &[f32]) -> Result<Vec<f32>> {
        let mut vector = vec![0.0; self.config.dimensions];
        let count = match self.config.pooling {
            Pooling::Mean => usize::MAX,
            Pooling::Cls => 1,
        };
        for row in rows.chunks(vector.len()).take(count) {
            vector.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        let length = SumSquare::new(&vector).dispatch().sqrt();
        if !length.is_finite() {
            return Err(invalid("its weights give values that are not numbers"));
        }
        vector.iter_mut().for_each(|value| *value /= length.max(1e-12));
        Ok(vector)
    }
}

fn multiply(
    gemm: &Gemm,
    left: Matrix<'_, f32>,
    right: Matrix<'_, f32>,
    scale: f32,
    output: &mut [f32],
) -> Result<()> {
    let options = GemmOptions { alpha: scale, ..GemmOptions::default() };
    gemm.gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
        .map_err(invalid)
}
