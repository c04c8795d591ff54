//! Cooperative training (CoT; Lu et al. 2018). The generator is an LSTM that never sees the data. A mediator,
//! twice as wide, is trained on a real batch and a generated one. The generator then minimizes KL(generator ‖
//! mediator) over the vocabulary at each prefix of its own samples.

use fastrand::Rng;
use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, DecodeStep, LanguageModel, Line, LmHead};
use super::lstm_lm::LstmLm;
use crate::text::Vocabulary;
use crate::{Builder, Result};

/// The generator and its mediator.
pub struct Cot {
    generator: LstmLm,
    mediator: LstmLm,
    max_length: usize,
}

impl Cot {
    /// Builds the generator and the mediator with parameters from `builder`.
    pub fn new(config: &Config, vocab_size: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let generator = LstmLm::with_prefix("generator", config, vocab_size, builder)?;
        let mediator = LstmLm::with_prefix(
            "mediator",
            &Config { width: 2 * config.width, ..config.clone() },
            vocab_size,
            builder,
        )?;
        Ok(Self { generator, mediator, max_length: config.max_length })
    }

    /// Samples lines from the generator's full distribution. A line that grows longer than any training line
    /// is truncated and has no end token.
    fn sample(&self, tape: &Tape<'_>, count: usize, mut rng: Rng) -> Vec<Line> {
        let (tape, lm_head) = (Tape::inference(tape.parameters), self.generator.lm_head());
        let (mut lines, mut step) = (vec![Line::default(); count], self.generator.decoder(&tape, count));
        let (mut active, mut parents) = (Vec::from_iter(0..count), Vec::from_iter(0..count as u32));
        for _ in 0..=self.max_length {
            let last_id = |&index: &usize| lines[index].ids.last().copied().unwrap_or(Vocabulary::START);
            let x = step(&parents, &Vec::from_iter(active.iter().map(last_id)));
            let uniforms = Vec::from_iter(active.iter().map(|_| rng.f32()));
            let ids = tape.sample_per_row(&x, lm_head.weight, lm_head.bias, &uniforms);
            active.iter().zip(&ids).for_each(|(&index, &id)| lines[index].ids.push(id));
            parents = (0..).zip(ids).filter(|&(_, id)| id != Vocabulary::END).map(|(row, _)| row).collect();
            if parents.is_empty() {
                break;
            }
            active = parents.iter().map(|&row| active[row as usize]).collect();
        }
        lines
    }

    /// Returns half of the mediator's cross-entropy on the `real` and `generated` lines together.
    pub fn mediator_loss(&self, tape: &Tape<'_>, real: &[&Line], generated: &[Line]) -> Var {
        let both: Vec<&Line> = real.iter().copied().chain(generated).collect();
        tape.scale(&self.mediator.loss(tape, &both, 0.0), 0.5)
    }

    /// Returns KL(generator ‖ mediator), summed over the prefixes of `generated`. The mediator gets no
    /// gradient.
    pub fn generator_loss(&self, tape: &Tape<'_>, generated: &[Line]) -> Var {
        let logits = |model: &LstmLm, tape: &Tape<'_>| {
            let states = model.hidden_states(tape, &Vec::from_iter(generated));
            tape.linear(&states, model.lm_head().weight, Some(model.lm_head().bias))
        };
        tape.kl_divergence(
            &logits(&self.generator, tape),
            &logits(&self.mediator, &Tape::inference(tape.parameters)),
        )
    }
}

impl LanguageModel for Cot {
    fn hidden_states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        self.generator.hidden_states(tape, batch)
    }

    fn start_decoding<'a>(&'a self, tape: &'a Tape<'_>, batch: &[&Line]) -> Option<DecodeStep<'a>> {
        self.generator.start_decoding(tape, batch)
    }

    fn lm_head(&self) -> LmHead {
        self.generator.lm_head()
    }
}

impl Objective for Cot {
    type Example = Line;

    /// In training this is the mediator's loss. In evaluation it is the generator's cross-entropy.
    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], progress: f32) -> Var {
        match tape.random() {
            Some(rng) => self.mediator_loss(tape, batch, &self.sample(tape, batch.len(), rng)),
            None => self.generator.loss(tape, batch, progress),
        }
    }

    fn auxiliary_steps(&self, steps: usize) -> usize {
        steps
    }

    fn auxiliary_loss(&self, tape: &Tape<'_>, batch: &[&Line]) -> Option<Var> {
        Some(self.generator_loss(tape, &self.sample(tape, batch.len(), tape.random()?)))
    }
}
