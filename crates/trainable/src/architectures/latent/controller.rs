//! The controller of the `rl` latent, after ENAS (Pham et al. 2018). An LSTM gives each word a logit, and the
//! kept words are sampled from those without replacement. It is trained by REINFORCE with a moving-average
//! baseline, and is rewarded for selections that give the decoder a low loss.

use fastrand::Rng;
use gistr_autograd::{Function, Matrix, Parameter, Tape, Var};

use super::Config;
use crate::architectures::language::Line;
use crate::layers::{Embedding, Linear, Lstm, PackedSequence};
use crate::{Builder, Result};

/// As in ENAS, a scaled tanh bounds the logits, so that every word keeps being explored.
const LOGIT_BOUND: f32 = 2.5;
const ENTROPY_WEIGHT: f32 = 1e-4;
const BASELINE_EMA_DECAY: f32 = 0.95;

pub(super) struct Controller {
    embedding: Embedding,
    lstm: Lstm,
    output: Linear,
    /// `[1, 2]`: moving averages of the sum of a step's rewards and of their count. The baseline is their
    /// ratio.
    baseline: Parameter,
    num_symbols: usize,
}

/// The words that the controller selected from a batch of lines.
pub(super) struct Selection {
    logits: Var,
    /// For each line, its rows of `logits` in sampling order. The kept words come first.
    orders: Vec<Vec<u32>>,
    pub plans: Vec<Vec<u32>>,
}

impl Controller {
    pub fn new(builder: &mut Builder<'_>, config: &Config, vocab_size: usize) -> Result<Self> {
        let size = config.controller_size;
        Ok(Self {
            embedding: Embedding::new(builder, "controller.words", vocab_size, size)?,
            lstm: Lstm::new(builder, "controller.lstm", size, size)?,
            output: Linear::fan_in_init(builder, "controller.output", size, 1)?,
            baseline: builder.moving_average("controller.baseline", [1, 2], BASELINE_EMA_DECAY)?,
            num_symbols: config.num_symbols,
        })
    }

    /// Samples the words to keep, or selects them greedily if `rng` is `None`.
    pub fn choose(&self, tape: &Tape<'_>, batch: &[&Line], mut rng: Option<Rng>) -> Selection {
        let (lengths, ids): (Vec<usize>, Vec<u32>) = (
            batch.iter().map(|line| line.words().len()).collect(),
            batch.iter().flat_map(|line| line.words()).copied().collect(),
        );
        let x = self.embedding.embed(tape, &ids);
        let (hidden_states, _) =
            self.lstm.forward(tape, &x, &PackedSequence::new(&lengths), &self.lstm.zero_state(batch.len()));
        let scores = tape.to_host(&self.output.forward(tape, &hidden_states));
        let logits = tape.scale(&tape.apply(Function::Tanh, &scores), LOGIT_BOUND);
        // Sorting by logit plus Gumbel noise is equivalent to sampling without replacement.
        let mut noise = || rng.as_mut().map_or(0.0, |rng| -(-rng.f32().max(1e-9).ln()).ln());
        let perturbed: Vec<f32> = logits.iter().map(|logit| logit + noise()).collect();
        let (mut orders, mut plans, mut start) = (Vec::new(), Vec::new(), 0);
        for length in lengths {
            let mut order = Vec::from_iter(start..start + length as u32);
            order.sort_by(|&a, &b| perturbed[b as usize].total_cmp(&perturbed[a as usize]));
            let mut kept = order[..self.num_symbols.min(length)].to_vec();
            kept.sort_unstable();
            plans.push(kept.into_iter().map(|row| ids[row as usize]).collect());
            orders.push(order);
            start += length as u32;
        }
        Selection { logits, orders, plans }
    }

    /// Returns a surrogate loss whose gradient is the REINFORCE estimate, given one reward per line.
    pub fn loss(&self, tape: &Tape<'_>, selection: &Selection, rewards: &[f32]) -> Var {
        let (sums, batch_sums) =
            (tape.parameters[self.baseline].values(), [rewards.iter().sum(), rewards.len() as f32]);
        let baseline = if sums[1] > 0.0 { sums[0] / sums[1] } else { batch_sums[0] / batch_sums[1] };
        tape.accumulate_ema(self.baseline, &[0], Matrix::new(&batch_sums, 2));
        let mut total = Var::from(Matrix::zeros(1, 1));
        for (order, reward) in selection.orders.iter().zip(rewards) {
            let draws =
                Vec::from_iter((0..self.num_symbols.min(order.len())).map(|drawn| drawn..order.len()));
            let rows: Vec<u32> =
                draws.iter().flat_map(|candidates| &order[candidates.clone()]).copied().collect();
            let is_drawn: Vec<bool> =
                draws.iter().flat_map(|candidates| (0..candidates.len()).map(|index| index == 0)).collect();
            let negative_log_prob =
                tape.marginal_nll(&tape.gather(&selection.logits, &rows), &draws, &is_drawn);
            total = tape.add(
                &total,
                &tape.scale(&negative_log_prob, reward + ENTROPY_WEIGHT * negative_log_prob[0] - baseline),
            );
        }
        total
    }
}
