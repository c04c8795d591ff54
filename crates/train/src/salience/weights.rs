//! Converts between the salience [`Model`]'s flat weights and the tensors that training uses.
//!
//! The tensors are, in order, each layer's weight and bias and then the two embedding tables. A weight is `[inputs,
//! outputs]` in the model and `[outputs, inputs]` as a tensor, and the model interleaves the rows of the two tables.

use gistr_autograd::{Parameter, Parameters, UpdateRule};
use gistr_extract::salience::{EMBEDDING_DIM, Layer, MLPS, Mlp, Model};

const LINEAR_RULE: UpdateRule = UpdateRule::AdamW { beta2: 0.995, epsilon: 1e-7 };
/// The large epsilon keeps a rare word from memorizing its few texts.
const EMBEDDING_RULE: UpdateRule = UpdateRule::RowAdagrad { epsilon: 1e-4, l2: 1.875e-4 };
const EMBEDDING_LR_SCALE: f32 = 25.0;

/// The handles of the model's tensors.
pub(super) struct Network {
    /// The weight and bias of each layer of the sentence, term, pair and word MLPs.
    pub mlps: [Vec<[Parameter; 2]>; 4],
    /// The embeddings that the sentence and term MLPs read.
    pub term_embeddings: Parameter,
    /// The embeddings that the word MLP reads.
    pub word_embeddings: Parameter,
}

impl Network {
    /// Copies the weights of `model` into new tensors.
    pub fn new(model: &Model) -> (Self, Parameters) {
        let (mut parameters, mut tensors) = (Parameters::default(), tensors_of(model).into_iter());
        let mut add = |name: String, columns: usize, update_rule, lr_scale| {
            let values = tensors.next().unwrap_or_default();
            let parameter = parameters.add(&name, [values.len() / columns, columns], values);
            parameters[parameter].update_rule = update_rule;
            parameters[parameter].lr_scale = lr_scale;
            parameter
        };
        let mlps = MLPS.map(|mlp| {
            let add_layer = |(depth, layer): (usize, Layer)| {
                [("weight", layer.inputs), ("bias", layer.outputs)].map(|(part, columns)| {
                    add(format!("{}.{depth}.{part}", mlp.name), columns, LINEAR_RULE, 1.0)
                })
            };
            mlp.layers().into_iter().enumerate().map(add_layer).collect()
        });
        let [term_embeddings, word_embeddings] = ["term", "word"]
            .map(|name| add(format!("{name}.embeddings"), EMBEDDING_DIM, EMBEDDING_RULE, EMBEDDING_LR_SCALE));
        (Self { mlps, term_embeddings, word_embeddings }, parameters)
    }

    /// Copies the tensors back into `model`, which must have the same vocabulary.
    pub fn export(&self, parameters: &Parameters, model: &mut Model) {
        let (dense, embeddings) = model.parameters_mut();
        for (layer, &[weight, bias]) in MLPS.iter().flat_map(Mlp::layers).zip(self.mlps.iter().flatten()) {
            dense[layer.weights].copy_from_slice(&transpose(parameters[weight].values(), layer.inputs));
            dense[layer.biases].copy_from_slice(parameters[bias].values());
        }
        let [terms, words] = [self.term_embeddings, self.word_embeddings]
            .map(|table| parameters[table].values().chunks(EMBEDDING_DIM));
        *embeddings = terms.zip(words).flat_map(|(term, word)| term.iter().chain(word)).copied().collect();
    }
}

/// The values of each tensor of `model`.
pub(super) fn tensors_of(model: &Model) -> Vec<Vec<f32>> {
    split(&model.dense, &Vec::from_iter(model.all_embeddings()), EMBEDDING_DIM)
}

/// Splits values in the model's layout into one vector for each tensor. `embeddings` has rows of `width` values.
pub(super) fn split(dense: &[f32], embeddings: &[f32], width: usize) -> Vec<Vec<f32>> {
    let layers = MLPS
        .iter()
        .flat_map(Mlp::layers)
        .flat_map(|layer| [transpose(&dense[layer.weights], layer.outputs), dense[layer.biases].to_vec()]);
    let table = |first| embeddings.chunks(width).skip(first).step_by(2).flatten().copied().collect();
    layers.chain([table(0), table(1)]).collect()
}

fn transpose(values: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| values[column..].iter().step_by(columns)).copied().collect()
}
