//! Shuffled batches. An epoch has each example once, and the examples of a batch have similar lengths.

use fastrand::Rng;
use gistr_text::stable_hash;
use gistr_trainable::TrainingExample;

/// Examples are sorted by length only within pools of this many batches, so that the batches differ between epochs.
const POOL: usize = 32;

pub(super) struct Batches<'a, E> {
    examples: &'a [E],
    size: usize,
    seed: u64,
    /// The current epoch's number and its batches.
    epoch: Option<(usize, Vec<Vec<&'a E>>)>,
}

fn seed_of(seed: u64, purpose: u8, number: usize) -> u64 {
    stable_hash(seed.to_le_bytes().into_iter().chain([purpose]).chain((number as u64).to_le_bytes()))
}

impl<'a, E: TrainingExample> Batches<'a, E> {
    pub fn new(examples: &'a [E], size: usize, seed: u64) -> Self {
        Self { examples, size, seed, epoch: None }
    }

    /// Returns the batch of a step, and a seed for its dropout.
    pub fn at(&mut self, step: usize) -> (Vec<&'a E>, u64) {
        let count = self.examples.len().div_ceil(self.size);
        self.epoch.take_if(|(number, _)| *number != step / count);
        let (_, batches) = self.epoch.get_or_insert_with(|| {
            let mut random = Rng::with_seed(seed_of(self.seed, 0, step / count));
            let mut examples: Vec<&E> = self.examples.iter().collect();
            random.shuffle(&mut examples);
            examples
                .chunks_mut(POOL * self.size)
                .for_each(|pool| pool.sort_by_key(|example| example.length()));
            let mut batches: Vec<_> = examples.chunks(self.size).map(<[_]>::to_vec).collect();
            random.shuffle(&mut batches);
            (step / count, batches)
        });
        (batches[step % count].clone(), seed_of(self.seed, 1, step))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    struct Length(usize);

    impl TrainingExample for Length {
        fn length(&self) -> usize {
            self.0
        }

        fn num_predictions(&self) -> usize {
            1
        }
    }

    #[test]
    fn an_epoch_has_each_example_once_in_batches_of_similar_length_and_can_be_resumed() {
        let examples: Vec<_> = (0..1003).map(Length).collect();
        let mut batches = Batches::new(&examples, 10, 7);
        let all: Vec<_> = (0..202).map(|step| batches.at(step).0).collect();
        for epoch in all.chunks(101) {
            let mut lengths: Vec<usize> = epoch.iter().flatten().map(|example| example.0).collect();
            lengths.sort_unstable();
            assert!(lengths.into_iter().eq(0..1003));
            assert!(
                epoch.iter().map(|batch| batch[batch.len() - 1].0 - batch[0].0).sum::<usize>() < 101 * 50
            );
        }
        assert_ne!(all[..101], all[101..]);
        assert_eq!(Batches::new(&examples, 10, 7).at(150).0, all[150]);
    }
}
