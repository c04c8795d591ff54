//! T-ED (Liu et al. 2018): the Transformer of Vaswani et al. 2017.
//!
//! ```text
//! memory   [source, width]   layers in which each token of the source sees all
//! states   [target, width]   layers in which the token before each sees those before it, and then the memory
//! ```

use gistr_autograd::{Matrix, Parameters, Past, Tape, Var};

use super::transducer::{Advance, Config, Example, Transducer, sides};
use crate::layers::{Embedding, Memory, Passed, Role, Shape, Stack};
use crate::{Builder, Result};

pub(super) struct TEd {
    encoder: Stack,
    decoder: Stack,
}

impl TEd {
    pub fn new(config: &Config, builder: &mut Builder<'_>) -> Result<Self> {
        let shape = config.shape();
        Ok(Self {
            encoder: Stack::of(builder, "encoder", Shape { experts: None, ..shape }, Role::Encoder)?,
            decoder: Stack::of(builder, "decoder", shape, Role::DecoderWithMemory { copies: false })?,
        })
    }

    fn encode(&self, tape: &Tape<'_>, words: &Embedding, ids: &[u32], lengths: &[usize]) -> Var {
        self.encoder.forward(tape, words.forward(tape, ids, lengths), lengths, None)
    }
}

impl Transducer for TEd {
    fn states(&self, tape: &Tape<'_>, words: &Embedding, batch: &[&Example]) -> Passed {
        let [(source, source_lengths), (before, lengths)] = sides(batch);
        let memory =
            Memory { states: self.encode(tape, words, &source, &source_lengths), lengths: source_lengths };
        self.decoder.pass(tape, words.forward(tape, &before, &lengths), &lengths, Some(&memory))
    }

    fn prime(&self, parameters: &mut Parameters) {
        self.encoder.prime_to_recall(parameters);
        self.decoder.prime_to_recall(parameters);
        self.decoder.prime_to_match(parameters);
    }

    fn begin<'a>(&'a self, tape: &'a Tape<'_>, words: &'a Embedding, source: &[u32]) -> Advance<'a> {
        let kept = |pairs: Var| {
            let mut past = Past::default();
            pairs.chunks(pairs.columns).for_each(|pair| past.push(pair));
            past
        };
        let states = self.encode(tape, words, source, &[source.len()]);
        let memories = Vec::from_iter(self.decoder.pairs_of(tape, &states).map(kept));
        // For each beam, each layer's keys and values.
        let (mut beams, mut position, width) =
            (vec![vec![Past::default(); memories.len()]], 0, states.columns);
        Box::new(move |parents, ids| {
            beams = parents.iter().map(|&parent| beams[parent as usize].clone()).collect();
            let (states, _) = self.decoder.pass_with(tape, words.at(tape, ids, position), |site, entered| {
                let mut attended = Matrix::zeros(ids.len(), width);
                for (row, pasts) in beams.iter_mut().enumerate() {
                    let (query, pair) = entered.row(row).split_at(width);
                    let past = if site.memory.is_some() {
                        &memories[site.index]
                    } else {
                        pasts[site.index].push(pair);
                        &pasts[site.index]
                    };
                    past.attend(query, self.decoder.heads, attended.row_mut(row));
                }
                attended.into()
            });
            position += 1;
            states
        })
    }
}
