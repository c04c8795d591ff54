//! Draws new lines: a plan from the prior, if the model has one, and then the words.

use fastrand::Rng;
use gistr_tape::Tape;

use super::{LineModel, Sampler};
use crate::Result;
use crate::architectures::language::{Line, Predictor};
use crate::architectures::latent::{FIRST_CODE, Unit};
use crate::text::Vocabulary;

/// Draws lines from a model that reads from left to right.
pub struct Writer<'a> {
    /// The model.
    pub model: &'a LineModel,
    /// Which words it draws from.
    pub sampler: Sampler,
    /// The most words of a line.
    pub most_words: usize,
}

impl Writer<'_> {
    /// A line for each seed, which alone decides it. Each plan starts with `given`, and the prior adds what that lacks
    /// of the length that the model was trained on.
    pub fn write(&self, given: &[u32], seeds: &[u64]) -> Result<Vec<Line>> {
        let mut randoms: Vec<Rng> = seeds.iter().map(|&seed| Rng::with_seed(seed)).collect();
        let plans = self.plans(given, &mut randoms)?;
        let mut lines: Vec<Line> = plans.into_iter().map(|plan| Line { ids: Vec::new(), plan }).collect();
        // An unknown word is written only for one of the plan's.
        let unknown = |ids: &[u32]| ids.iter().filter(|&&id| id == Vocabulary::UNKNOWN).count();
        let allows = |line: &Line, id| id != Vocabulary::UNKNOWN || unknown(&line.ids) < unknown(given);
        self.extend(
            self.model.predictor(),
            &mut lines,
            &mut randoms,
            |line| line.ids.len() >= self.most_words,
            allows,
        )?;
        Ok(lines)
    }

    fn plans(&self, given: &[u32], randoms: &mut [Rng]) -> Result<Vec<Vec<u32>>> {
        let mut plans = vec![Line { ids: given.to_vec(), plan: Vec::new() }; randoms.len()];
        if let Some((config, Some(prior))) = self.model.latent().map(|latent| (&latent.config, &latent.prior))
        {
            let is_full = |plan: &Line| match config.unit {
                Unit::Word => plan.ids.len() >= config.symbols,
                Unit::Sentence => !given.is_empty() || plan.ids.len() >= config.shape.longest,
            };
            let allows = |_: &Line, id| {
                !config.latent.is_code()
                    && (id == Vocabulary::END || id == Vocabulary::LINE && config.unit == Unit::Sentence)
            };
            self.extend(prior, &mut plans, randoms, is_full, allows)?;
        }
        Ok(plans.into_iter().map(|plan| plan.ids).collect())
    }

    /// Adds words until each line ends or is full. `allows` is asked only of the special words.
    fn extend(
        &self,
        predictor: &dyn Predictor,
        lines: &mut [Line],
        randoms: &mut [Rng],
        is_full: impl Fn(&Line) -> bool,
        allows: impl Fn(&Line, u32) -> bool,
    ) -> Result<()> {
        let (tape, output) = (Tape::reading(&self.model.parameters), predictor.output());
        let mut open: Vec<usize> = (0..lines.len()).filter(|&at| !is_full(&lines[at])).collect();
        while !open.is_empty() {
            let asked = Vec::from_iter(
                open.iter().map(|&at| Line { plan: lines[at].plan.clone(), ..Line::ended(&lines[at].ids) }),
            );
            let lasts = asked.iter().scan(0, |end, line| {
                *end += line.ids.len() as u32;
                Some(*end - 1)
            });
            let states = tape.pick(&predictor.states(&tape, &Vec::from_iter(&asked)), &Vec::from_iter(lasts));
            let (mut going, mut has_failed) = (Vec::new(), false);
            tape.each_chances(&states, output.weight, output.bias, |row, chances| {
                let line = &mut lines[open[row]];
                let follows_word = line.ids.last().is_some_and(|&id| id != Vocabulary::LINE);
                for id in 0..FIRST_CODE {
                    let fits = id == Vocabulary::UNKNOWN || follows_word && id != Vocabulary::START;
                    chances[id as usize] *= f32::from(fits && allows(line, id));
                }
                match self.sampler.choose(chances, randoms[open[row]].f32()) {
                    None => has_failed = true,
                    Some(Vocabulary::END) => {}
                    Some(id) => {
                        line.ids.push(id);
                        going.extend((!is_full(line)).then_some(open[row]));
                    }
                }
            });
            if has_failed {
                return Err(gistr_models::Error::NotFinite.into());
            }
            open = going;
        }
        Ok(())
    }
}
