//! Where the trainer gets its examples.

use gistr_trainable::TrainingExample;

use super::Schedule;
use super::batches::Batches;
use crate::Error;
use crate::cache::{Stored, Table};

/// The examples of one step, and a seed for its dropout.
pub(crate) type Batch<E> = Result<(Vec<E>, u64), Error>;

/// Returns the summed loss of some examples under the current weights, and the number of predictions in that sum.
pub(crate) type Evaluate<'a, E> = &'a (dyn Fn(&[E]) -> (f64, usize) + Sync);

/// A source of batches and of a validation loss. A batch may depend only on the run's seed and the step, so that a
/// resumed run sees the same ones.
pub(crate) trait Dataset<E> {
    /// The number of examples in one epoch.
    fn epoch_size(&self) -> usize;

    /// The batch of `step`. A step with an empty batch changes nothing.
    fn batch(&mut self, step: usize) -> Batch<E>;

    /// The batch for a step of the objective's partner.
    fn partner_batch(&mut self, step: usize) -> Batch<E> {
        self.batch(step)
    }

    /// The mean validation loss, or `None` without validation examples.
    fn valid_loss(&self, evaluate: Evaluate<'_, E>) -> Result<Option<f32>, Error>;

    /// Any one training example, to check that the final weights give a finite loss.
    fn first(&self) -> &E;

    /// The examples that the objective's metrics are computed on.
    fn metric_examples(&self) -> &[E];
}

/// Examples that are built once, before training.
pub(crate) struct Examples<E> {
    pub train: Table<E>,
    pub valid: Vec<E>,
    /// Whether some of `train` is only for the objective's partner. Otherwise both learn from all of it.
    pub holds_out: bool,
}

/// With [`Examples::holds_out`], the second example of each this many is the partner's.
const HELD_OUT: usize = 20;

/// Which of the training examples a model learns from.
#[derive(Clone, Copy)]
enum Share {
    All,
    Kept,
    HeldOut,
}

impl Share {
    fn count(self, all: usize) -> usize {
        let held_out = all.saturating_sub(1).div_ceil(HELD_OUT);
        match self {
            Self::All => all,
            Self::Kept => all - held_out,
            Self::HeldOut => held_out,
        }
    }

    /// Returns the index in the table of this share's example `at`.
    fn index(self, at: usize) -> usize {
        match self {
            Self::All => at,
            Self::Kept => at + at.div_ceil(HELD_OUT - 1),
            Self::HeldOut => at * HELD_OUT + 1,
        }
    }
}

/// Goes through [`Examples`] in shuffled epochs.
pub(crate) struct Epochs<'a, E> {
    examples: &'a Examples<E>,
    /// For the model, and for its partner.
    batches: [(Share, Batches); 2],
    /// The first training example. Without validation examples, as many as those could be.
    head: Vec<E>,
}

impl<'a, E: TrainingExample + Stored> Epochs<'a, E> {
    /// `examples` must have at least one training example.
    pub fn new(examples: &'a Examples<E>, schedule: &Schedule, seed: u64) -> Result<Self, Error> {
        let all = examples.train.len();
        let [own, partner] =
            if examples.holds_out && all > 1 { [Share::Kept, Share::HeldOut] } else { [Share::All; 2] };
        let batches = [(own, seed), (partner, !seed)]
            .map(|(share, seed)| (share, Batches::new(share.count(all), schedule.batch_size, seed)));
        let head_size = if examples.valid.is_empty() { schedule.valid_rows.min(own.count(all)) } else { 1 };
        let head = (0..head_size).map(|at| examples.train.get(own.index(at))).collect::<Result<_, _>>()?;
        Ok(Self { examples, batches, head })
    }

    fn read(&mut self, model: usize, step: usize) -> Batch<E> {
        let (table, (share, batches)) = (&self.examples.train, &mut self.batches[model]);
        let (batch, seed) = batches.at(step, |at| table.length(share.index(at)))?;
        Ok((batch.into_iter().map(|at| table.get(share.index(at))).collect::<Result<_, _>>()?, seed))
    }
}

impl<E: TrainingExample + Stored> Dataset<E> for Epochs<'_, E> {
    fn epoch_size(&self) -> usize {
        self.batches[0].0.count(self.examples.train.len())
    }

    fn batch(&mut self, step: usize) -> Batch<E> {
        self.read(0, step)
    }

    fn partner_batch(&mut self, step: usize) -> Batch<E> {
        self.read(1, step)
    }

    fn valid_loss(&self, evaluate: Evaluate<'_, E>) -> Result<Option<f32>, Error> {
        let (loss, predictions) = evaluate(&self.examples.valid);
        Ok((predictions > 0).then(|| (loss / predictions as f64) as f32))
    }

    fn first(&self) -> &E {
        &self.head[0]
    }

    fn metric_examples(&self) -> &[E] {
        if self.examples.valid.is_empty() { &self.head } else { &self.examples.valid }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_is_either_kept_or_held_out() {
        for all in 2..70 {
            let indices = |share: Share| (0..share.count(all)).map(move |at| share.index(at));
            assert!(indices(Share::HeldOut).eq((0..all).filter(|index| index % HELD_OUT == 1)));
            assert!(indices(Share::Kept).eq((0..all).filter(|index| index % HELD_OUT != 1)));
        }
    }
}
