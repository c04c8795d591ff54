//! T-D (Liu et al. 2018): a Transformer's decoder alone, trained as a language model of source and target together.
//!
//! ```text
//! x        [source + target, width]   the source, the separator and the target but for its last, with their positions
//! states   [source + target, width]   layers in which each sees itself and those before it
//! ```

use gistr_autograd::{Matrix, Parameters, Past, Sight, Tape, Var};

use super::Target;
use super::transducer::{Advance, Config, Example, Transducer};
use crate::layers::{Embedding, Passed, Role, Stack};
use crate::{Builder, Result};

/// What one layer keeps of one beam.
#[derive(Clone, Default)]
pub(super) struct Kept {
    /// All that the latest position sees.
    pub past: Past,
    /// Keys and values that are yet to go there.
    pub waiting: Vec<f32>,
}

/// One layer's attention.
pub(super) trait Attention: Send + Sync {
    /// `[rows, 3 * width]`, the queries, keys and values of whole sequences, to `[rows, width]`.
    fn forward(&self, tape: &Tape<'_>, x: &Var, heads: usize, lengths: &[usize]) -> Var;

    /// Takes the key and value of the next `position`.
    fn keep(&self, tape: &Tape<'_>, kept: &mut Kept, position: usize, pair: &[f32]);
}

struct Full;

impl Attention for Full {
    fn forward(&self, tape: &Tape<'_>, x: &Var, heads: usize, lengths: &[usize]) -> Var {
        tape.attend(x, heads, lengths, Sight::Past)
    }

    fn keep(&self, _: &Tape<'_>, kept: &mut Kept, _: usize, pair: &[f32]) {
        kept.past.push(pair);
    }
}

pub(super) struct TD {
    stack: Stack,
    attentions: Vec<Box<dyn Attention>>,
}

impl TD {
    pub fn new(config: &Config, builder: &mut Builder<'_>) -> Result<Self> {
        Self::with((0..config.layers).map(|_| Box::new(Full) as _).collect(), config, builder)
    }

    /// With one of `attentions` in each layer.
    pub fn with(
        attentions: Vec<Box<dyn Attention>>,
        config: &Config,
        builder: &mut Builder<'_>,
    ) -> Result<Self> {
        Ok(Self { stack: Stack::of(builder, "decoder", config.shape(), Role::Decoder)?, attentions })
    }
}

impl Transducer for TD {
    fn states(&self, tape: &Tape<'_>, words: &Embedding, batch: &[&Example]) -> Passed {
        let (mut ids, mut lengths, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
        for example in batch {
            ids.extend(example.source.iter().copied().chain(example.shifted()));
            lengths.push(example.length());
            wanted.extend((ids.len() - example.predictions()) as u32..ids.len() as u32);
        }
        let (states, routing) =
            self.stack.pass_with(tape, words.forward(tape, &ids, &lengths), |site, entered| {
                self.attentions[site.index].forward(tape, entered, self.stack.heads, &lengths)
            });
        (if wanted.len() == states.rows { states } else { tape.pick(&states, &wanted) }, routing)
    }

    fn prime(&self, parameters: &mut Parameters) {
        self.stack.prime_to_recall(parameters);
        self.stack.prime_to_match(parameters);
    }

    fn begin<'a>(&'a self, tape: &'a Tape<'_>, words: &'a Embedding, source: &[u32]) -> Advance<'a> {
        let (mut first, lengths) = (vec![Kept::default(); self.attentions.len()], [source.len()]);
        let x = words.forward(tape, source, &lengths);
        let (width, heads) = (x.columns, self.stack.heads);
        self.stack.pass_with(tape, x, |site, entered| {
            let attention = &self.attentions[site.index];
            (0..entered.rows)
                .for_each(|at| attention.keep(tape, &mut first[site.index], at, &entered.row(at)[width..]));
            attention.forward(tape, entered, heads, &lengths)
        });
        let (mut beams, mut position) = (vec![first], source.len());
        Box::new(move |parents, ids| {
            beams = parents.iter().map(|&parent| beams[parent as usize].clone()).collect();
            let (states, _) = self.stack.pass_with(tape, words.at(tape, ids, position), |site, entered| {
                let mut attended = Matrix::zeros(ids.len(), width);
                for (row, layers) in beams.iter_mut().enumerate() {
                    let ((query, pair), kept) = (entered.row(row).split_at(width), &mut layers[site.index]);
                    self.attentions[site.index].keep(tape, kept, position, pair);
                    kept.past.attend(query, heads, attended.row_mut(row));
                }
                attended.into()
            });
            position += 1;
            states
        })
    }
}
