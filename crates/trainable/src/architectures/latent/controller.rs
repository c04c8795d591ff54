//! The controller of `rl`, after ENAS (Pham et al. 2018). An LSTM gives each word a logit, and the kept words are drawn
//! by those, one after another. REINFORCE with a moving baseline moves it towards draws with a low loss.

use fastrand::Rng;
use gistr_autograd::{Function, Matrix, Parameter, Tape, Var};

use super::Config;
use crate::architectures::language::Line;
use crate::layers::{Embedding, Linear, Lstm, Timetable};
use crate::{Builder, Result};

/// As in ENAS, logits stay within this of 0, so that no word stops being tried.
const WIDEST_LOGIT: f32 = 2.5;
const ENTROPY_WEIGHT: f32 = 1e-4;
const BASELINE_INERTIA: f32 = 0.95;

pub(super) struct Controller {
    words: Embedding,
    lstm: Lstm,
    output: Linear,
    /// `[1, 2]`: the sum of a step's rewards, and their number.
    baseline: Parameter,
    symbols: usize,
}

/// The words that are kept of some lines.
pub(super) struct Choice {
    logits: Var,
    /// For each line, its rows of the logits in the order of drawing, the kept ones first.
    orders: Vec<Vec<u32>>,
    pub plans: Vec<Vec<u32>>,
}

impl Controller {
    pub fn new(builder: &mut Builder<'_>, config: &Config, words: usize) -> Result<Self> {
        let size = config.controller_size;
        Ok(Self {
            words: Embedding::new(builder, "controller.words", words, size)?,
            lstm: Lstm::new(builder, "controller.lstm", size, size)?,
            output: Linear::scaled(builder, "controller.output", size, 1)?,
            baseline: builder.average("controller.baseline", [1, 2], BASELINE_INERTIA)?,
            symbols: config.symbols,
        })
    }

    /// Draws with `random`, and takes the likeliest without it.
    pub fn choose(&self, tape: &Tape<'_>, batch: &[&Line], mut random: Option<Rng>) -> Choice {
        let (lengths, ids): (Vec<usize>, Vec<u32>) = (
            batch.iter().map(|line| line.words().len()).collect(),
            batch.iter().flat_map(|line| line.words()).copied().collect(),
        );
        let x = self.words.look_up(tape, &ids);
        let (states, _) =
            self.lstm.forward(tape, &x, &Timetable::new(&lengths), &self.lstm.blank(batch.len()));
        let logits =
            tape.scale(&tape.apply(Function::Tanh, &self.output.forward(tape, &states)), WIDEST_LOGIT);
        // To sort by a logit plus Gumbel noise is to draw without putting back.
        let mut noise = || random.as_mut().map_or(0.0, |random| -(-random.f32().max(1e-9).ln()).ln());
        let keys: Vec<f32> = logits.iter().map(|logit| logit + noise()).collect();
        let (mut orders, mut plans, mut start) = (Vec::new(), Vec::new(), 0);
        for length in lengths {
            let mut order = Vec::from_iter(start..start + length as u32);
            order.sort_by(|&a, &b| keys[b as usize].total_cmp(&keys[a as usize]));
            let mut kept = order[..self.symbols.min(length)].to_vec();
            kept.sort_unstable();
            plans.push(kept.into_iter().map(|row| ids[row as usize]).collect());
            orders.push(order);
            start += length as u32;
        }
        Choice { logits, orders, plans }
    }

    /// Its gradient is REINFORCE's, for these `rewards` of each line's choice.
    pub fn loss(&self, tape: &Tape<'_>, choice: &Choice, rewards: &[f32]) -> Var {
        let (sums, own) =
            (tape.parameters[self.baseline].values(), [rewards.iter().sum(), rewards.len() as f32]);
        let baseline = if sums[1] > 0.0 { sums[0] / sums[1] } else { own[0] / own[1] };
        tape.tally(self.baseline, &[0], Matrix::new(&own, 2));
        let mut total = Var::from(Matrix::zeros(1, 1));
        for (order, reward) in choice.orders.iter().zip(rewards) {
            let draws = Vec::from_iter((0..self.symbols.min(order.len())).map(|drawn| drawn..order.len()));
            let rows: Vec<u32> = draws.iter().flat_map(|left| &order[left.clone()]).copied().collect();
            let is_drawn: Vec<bool> =
                draws.iter().flat_map(|left| (0..left.len()).map(|at| at == 0)).collect();
            let surprise = tape.choice_loss(&tape.pick(&choice.logits, &rows), &draws, &is_drawn);
            total =
                tape.add(&total, &tape.scale(&surprise, reward + ENTROPY_WEIGHT * surprise[0] - baseline));
        }
        total
    }
}
