//! Shuffled batches. An epoch has each example once, and the examples of a batch have similar lengths.

use fastrand::Rng;
use gistr_text::stable_hash;

use crate::Error;

/// Examples are sorted by length only within pools of this many batches, so that the batches differ between epochs.
const POOL: usize = 32;

/// The indices of each step's examples. It holds four bytes for each example.
pub(super) struct Batches {
    count: usize,
    size: usize,
    seed: u64,
    epoch: Option<Epoch>,
}

struct Epoch {
    number: usize,
    /// Each run of a batch's size is a batch.
    examples: Vec<u32>,
    batches: Vec<u32>,
}

fn seed_of(seed: u64, purpose: u8, number: usize) -> u64 {
    stable_hash(seed.to_le_bytes().into_iter().chain([purpose]).chain((number as u64).to_le_bytes()))
}

impl Batches {
    /// `count` is the number of examples, which is at least 1.
    pub fn new(count: usize, size: usize, seed: u64) -> Self {
        Self { count, size, seed, epoch: None }
    }

    /// Returns the batch of a step, and a seed for its dropout. `length_of` gives an example's length.
    pub fn at(
        &mut self,
        step: usize,
        length_of: impl Fn(usize) -> Result<usize, Error>,
    ) -> Result<(Vec<usize>, u64), Error> {
        let count = self.count.div_ceil(self.size);
        let kept = self.epoch.take().filter(|epoch| epoch.number == step / count);
        let epoch = kept.map_or_else(|| self.shuffle(step / count, length_of), Ok)?;
        let batch = epoch.examples[epoch.batches[step % count] as usize * self.size..].iter().take(self.size);
        let batch = batch.map(|&index| index as usize).collect();
        self.epoch = Some(epoch);
        Ok((batch, seed_of(self.seed, 1, step)))
    }

    fn shuffle(
        &self,
        number: usize,
        length_of: impl Fn(usize) -> Result<usize, Error>,
    ) -> Result<Epoch, Error> {
        let mut random = Rng::with_seed(seed_of(self.seed, 0, number));
        let [mut examples, mut batches] =
            [self.count, self.count.div_ceil(self.size)].map(|count| Vec::from_iter(0..count as u32));
        random.shuffle(&mut examples);
        for pool in examples.chunks_mut(POOL * self.size) {
            let keyed = pool.iter().map(|&index| Ok((length_of(index as usize)?, index)));
            let mut keyed = keyed.collect::<Result<Vec<_>, Error>>()?;
            keyed.sort_by_key(|(length, _)| *length);
            pool.iter_mut().zip(keyed).for_each(|(slot, (_, index))| *slot = index);
        }
        random.shuffle(&mut batches);
        Ok(Epoch { number, examples, batches })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_has_each_example_once_in_batches_of_similar_length_and_can_be_resumed() {
        let mut batches = Batches::new(1003, 10, 7);
        let all: Vec<_> = (0..202).map(|step| batches.at(step, Ok).unwrap().0).collect();
        for epoch in all.chunks(101) {
            let mut lengths = epoch.concat();
            lengths.sort_unstable();
            assert!(lengths.into_iter().eq(0..1003));
            assert!(epoch.iter().map(|batch| batch[batch.len() - 1] - batch[0]).sum::<usize>() < 101 * 50);
        }
        assert_ne!(all[..101], all[101..]);
        assert_eq!(Batches::new(1003, 10, 7).at(150, Ok).unwrap().0, all[150]);
    }
}
