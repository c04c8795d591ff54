//! Says which words of an English sentence a person would keep when shortening it. It is a BiLSTM of two layers
//! (Filippova et al. 2015), which `scripts/compressor` trains.

use safetensors::SafeTensors;

use gistr_sync::LazyLock;

use crate::salience::{ROW_BLOCK, dense, sigmoids};

const EMBEDDING_DIM: usize = 32;
const HIDDEN_SIZE: usize = 48;
const LAYERS: usize = 2;
/// A longer sentence is read in parts, since the model has seen none.
const MAX_TOKENS: usize = 96;
const BROKEN: &str = "a test reads the built-in weights";

struct Compressor {
    ids: rustc_hash::FxHashMap<&'static [u8], usize>,
    embeddings: &'static [[u8; EMBEDDING_DIM]],
    scale: f32,
    /// For each layer and direction: the weights `[input and state, 4 gates]`, and the biases.
    cells: Vec<[Vec<f32>; 2]>,
    /// The output layer's weights, and then its bias.
    output: Vec<f32>,
}

fn tensor(name: &str) -> &'static [u8] {
    static FILE: LazyLock<SafeTensors<'static>> = LazyLock::new(|| {
        SafeTensors::deserialize(include_bytes!("../model/compressor.safetensors")).expect(BROKEN)
    });
    FILE.tensor(name).expect(BROKEN).data()
}

fn floats(name: &str) -> Vec<f32> {
    tensor(name).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

static BUILT_IN: LazyLock<Compressor> = LazyLock::new(|| Compressor {
    ids: tensor("vocabulary").split(|&byte| byte == b'\n').zip(0..).collect(),
    embeddings: tensor("embeddings").as_chunks().0,
    scale: floats("embeddings.scale")[0],
    cells: (0..2 * LAYERS)
        .map(|cell| ["weight", "bias"].map(|part| floats(&format!("lstm.{cell}.{part}"))))
        .collect(),
    output: floats("output"),
});

/// For each of `sentences`, the byte offset of each of its words and marks, with the probability that it is kept.
pub(crate) fn keep_probs(sentences: &[&str]) -> Vec<Vec<(usize, f32)>> {
    let model = &*BUILT_IN;
    let tokens = Vec::from_iter(sentences.iter().map(|sentence| model.tokenize(sentence)));
    let mut results: Vec<Vec<(usize, f32)>> =
        tokens.iter().map(|own| own.iter().map(|&(offset, _)| (offset, 0.0)).collect()).collect();
    let mut parts = Vec::from_iter(
        tokens
            .iter()
            .zip(&mut results)
            .flat_map(|(own, results)| own.chunks(MAX_TOKENS).zip(results.chunks_mut(MAX_TOKENS))),
    );
    // Parts of about one length go through the matmul together.
    parts.sort_by_key(|(tokens, _)| tokens.len());
    for batch in parts.chunks_mut(ROW_BLOCK) {
        gistr_sync::checkpoint();

        let embed = |&(_, id): &(usize, usize)| {
            model.embeddings[id].map(|code| f32::from(code.cast_signed()) * model.scale)
        };
        let mut states: Vec<Vec<f32>> =
            batch.iter().map(|(tokens, _)| tokens.iter().flat_map(embed).collect()).collect();
        for (layer, cells) in model.cells.chunks(2).enumerate() {
            states = run_layer(cells, &states, if layer == 0 { EMBEDDING_DIM } else { 2 * HIDDEN_SIZE });
        }
        for ((_, results), states) in batch.iter_mut().zip(states) {
            let logit = |state: &[f32]| {
                state.iter().chain(&[1.0]).zip(&model.output).map(|(a, b)| a * b).sum::<f32>()
            };
            let probs = sigmoids(&Vec::from_iter(states.chunks(2 * HIDDEN_SIZE).map(logit)));
            results.iter_mut().zip(probs).for_each(|(result, probability)| result.1 = probability);
        }
    }
    results
}

/// Runs a forward and a backward cell over sequences that have `width` numbers for each token.
fn run_layer(cells: &[[Vec<f32>; 2]], sequences: &[Vec<f32>], width: usize) -> Vec<Vec<f32>> {
    let lengths = Vec::from_iter(sequences.iter().map(|sequence| sequence.len() / width));
    let mut outputs = Vec::from_iter(lengths.iter().map(|length| vec![0.0; length * 2 * HIDDEN_SIZE]));
    let mut gates = vec![0.0; ROW_BLOCK * 4 * HIDDEN_SIZE];
    for (direction, [weights, biases]) in cells.iter().enumerate() {
        let (mut rows, mut memory) =
            (vec![0.0; ROW_BLOCK * (width + HIDDEN_SIZE)], [[0.0; HIDDEN_SIZE]; ROW_BLOCK]);
        for step in 0..lengths.iter().copied().max().unwrap_or(0) {
            let position = |row: usize| {
                lengths.get(row)?.checked_sub(step + 1).map(|back| if direction == 0 { step } else { back })
            };
            for (row, inputs) in rows.chunks_mut(width + HIDDEN_SIZE).enumerate() {
                position(row)
                    .into_iter()
                    .for_each(|at| inputs[..width].copy_from_slice(&sequences[row][at * width..][..width]));
            }
            dense(&rows, weights, biases, f32::MIN, &mut gates);
            // The candidate's weights are doubled, and tanh(x) is 2 sigmoid(2x) - 1.
            let gates = sigmoids(&gates);
            let gates = gates.as_chunks::<HIDDEN_SIZE>().0.as_chunks::<4>().0;
            for (memory, [input, forget, candidate, _]) in memory.iter_mut().zip(gates) {
                (0..HIDDEN_SIZE).for_each(|at| {
                    memory[at] = forget[at] * memory[at] + 2.0 * input[at] * (2.0 * candidate[at] - 1.0)
                });
            }
            let squashed = sigmoids(memory.as_flattened());
            for (row, (inputs, squashed)) in
                rows.chunks_mut(width + HIDDEN_SIZE).zip(squashed.chunks(HIDDEN_SIZE)).enumerate()
            {
                let state = &mut inputs[width..];
                state
                    .iter_mut()
                    .zip(&gates[row][3])
                    .zip(squashed)
                    .for_each(|((state, gate), value)| *state = gate * (2.0 * value - 1.0));
                if let Some(at) = position(row) {
                    outputs[row][(2 * at + direction) * HIDDEN_SIZE..][..HIDDEN_SIZE].copy_from_slice(state);
                }
            }
        }
    }
    outputs
}

impl Compressor {
    /// The offset and the id of each run of letters and digits, and of each other character but white space.
    fn tokenize(&self, sentence: &str) -> Vec<(usize, usize)> {
        let (mut tokens, mut word, mut rest) = (Vec::new(), String::new(), sentence.trim_start());
        while let Some(first) = rest.chars().next() {
            let length =
                rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first.len_utf8());
            word.clear();
            match first {
                _ if first.is_ascii_digit() => word.push('0'),
                '“' | '”' => word.push('"'),
                '‘' | '’' => word.push('\''),
                '–' | '—' => word.push('-'),
                _ => word.extend(rest[..length].chars().flat_map(char::to_lowercase)),
            }
            // An unknown word is known by its last two letters, or else not at all.
            let ending = || format!("-{}", &word[word.char_indices().nth_back(1).map_or(0, |(at, _)| at)..]);
            let id =
                self.ids.get(word.as_bytes()).copied().or_else(|| self.ids.get(ending().as_bytes()).copied());
            tokens.push((sentence.len() - rest.len(), id.unwrap_or(0)));
            rest = rest[length..].trim_start();
        }
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_pytorch_whatever_else_is_in_the_batch() {
        let sentence =
            "The quay, which didn't flood in 2031, will reopen on Monday — “probably”, said Zxqving.";
        let (long, expected) = ("and then some more ".repeat(40), floats("reference"));
        let probs = keep_probs(&["Go.", sentence, "", &long]);
        assert_eq!((probs[1].len(), probs[2].len(), probs[3].len()), (expected.len(), 0, 160));
        for (&(offset, probability), expected) in probs[1].iter().zip(expected) {
            assert!(
                (probability - expected).abs() < 2e-3,
                "{}: {probability} and {expected}",
                &sentence[offset..]
            );
        }
    }
}
