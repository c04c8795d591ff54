//! Cooperative training (Lu et al. 2018). The generator, an LSTM, never sees the data. A mediator, twice as wide, is
//! fitted to a real batch and a generated one. The generator then lowers KL(generator ‖ mediator) over the vocabulary, at
//! each prefix of its own samples.

use fastrand::Rng;
use gistr_autograd::{Tape, Var};

use super::Objective;
use super::language::{Config, Line, Output, Predictor};
use super::lstm_lm::LstmLm;
use crate::lines::draw;
use crate::text::Vocabulary;
use crate::{Builder, Result};

/// The generator and its mediator.
pub struct Cot {
    generator: LstmLm,
    mediator: LstmLm,
    longest: usize,
}

impl Cot {
    /// For a vocabulary of this many `words`.
    pub fn new(config: &Config, words: usize, builder: &mut Builder<'_>) -> Result<Self> {
        let generator = LstmLm::named("generator", config, words, builder)?;
        let mediator =
            LstmLm::named("mediator", &Config { width: 2 * config.width, ..config.clone() }, words, builder)?;
        Ok(Self { generator, mediator, longest: config.longest })
    }

    /// Lines from the generator's whole distribution. One that outgrows the data is cut, and has no end.
    fn sample(&self, tape: &Tape<'_>, count: usize, mut random: Rng) -> Vec<Line> {
        let (tape, output) = (Tape::reading(tape.parameters), self.generator.output());
        let (mut lines, mut open, mut states) =
            (vec![Line::default(); count], Vec::from_iter(0..count), self.generator.blank(count));
        for _ in 0..=self.longest {
            let last: Vec<u32> =
                open.iter().map(|&at| lines[at].ids.last().copied().unwrap_or(Vocabulary::START)).collect();
            let (x, mut going) = (self.generator.step(&tape, &last, &mut states), Vec::new());
            tape.each_chances(&x, output.weight, output.bias, |row, chances| {
                let id = draw(chances.iter().copied(), random.f32()) as u32;
                lines[open[row]].ids.push(id);
                going.extend((id != Vocabulary::END).then_some(row as u32));
            });
            if going.is_empty() {
                break;
            }
            open = going.iter().map(|&row| open[row as usize]).collect();
            states.iter_mut().for_each(|state| *state = state.pick(&tape, &going));
        }
        lines
    }

    /// The mediator's loss on `real` and `generated` lines, halved.
    pub fn mediator_loss(&self, tape: &Tape<'_>, real: &[&Line], generated: &[Line]) -> Var {
        let both: Vec<&Line> = real.iter().copied().chain(generated).collect();
        tape.scale(&self.mediator.loss(tape, &both, 0.0), 0.5)
    }

    /// The generator's, at the prefixes of these lines.
    pub fn generator_loss(&self, tape: &Tape<'_>, generated: &[Line]) -> Var {
        let logits = |model: &LstmLm, tape: &Tape<'_>| {
            let states = model.states(tape, &Vec::from_iter(generated));
            tape.linear(&states, model.output().weight, Some(model.output().bias))
        };
        tape.divergence(
            &logits(&self.generator, tape),
            &logits(&self.mediator, &Tape::reading(tape.parameters)),
        )
    }
}

impl Predictor for Cot {
    fn states(&self, tape: &Tape<'_>, batch: &[&Line]) -> Var {
        self.generator.states(tape, batch)
    }

    fn output(&self) -> Output {
        self.generator.output()
    }
}

impl Objective for Cot {
    type Example = Line;

    /// The mediator's while learning. The model is judged by its generator's.
    fn loss(&self, tape: &Tape<'_>, batch: &[&Line], progress: f32) -> Var {
        match tape.random() {
            Some(random) => self.mediator_loss(tape, batch, &self.sample(tape, batch.len(), random)),
            None => self.generator.loss(tape, batch, progress),
        }
    }

    fn partner_steps(&self, steps: usize) -> usize {
        steps
    }

    fn partner_loss(&self, tape: &Tape<'_>, batch: &[&Line]) -> Option<Var> {
        Some(self.generator_loss(tape, &self.sample(tape, batch.len(), tape.random()?)))
    }
}
