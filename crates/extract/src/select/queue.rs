//! A priority queue for lazy greedy selection, where gains can only fall.
//!
//! A stale gain is an upper bound, so only the top entries need to be re-evaluated. But among many
//! near-duplicate units, as in a log, one pick lowers all their gains. So the number of evaluations has a
//! limit, ample for ordinary text. Once it is reached, a pick is the best of the first few entries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::sort_key;

const EVALUATIONS_PER_PICK: usize = 24;
const INITIAL_EVALUATIONS: usize = 200_000;

/// A gain's sort key, its row, the number of picks when it was evaluated, and the gain's bits.
type Entry = (i32, Reverse<u32>, u32, u32);

pub(crate) struct LazyQueue {
    heap: BinaryHeap<Entry>,
    picks: u32,
    evaluations_left: usize,
    runners_up: Vec<Entry>,
}

fn entry(row: usize, gain: f32, picks: u32) -> Entry {
    (sort_key(gain), Reverse(row as u32), picks, gain.to_bits())
}

impl LazyQueue {
    pub fn new(gains: impl Iterator<Item = (usize, f32)>) -> Self {
        let heap = gains.map(|(row, gain)| entry(row, gain, 0)).collect();
        Self { heap, picks: 0, evaluations_left: INITIAL_EVALUATIONS, runners_up: Vec::new() }
    }

    /// Removes the best row and returns it with its gain. `gain` re-evaluates a row, or returns `None` for
    /// one that cannot be picked, which then keeps its stale gain.
    pub fn pop(&mut self, mut gain: impl FnMut(usize) -> Option<f32>) -> Option<(usize, f32)> {
        gistr_sync::checkpoint();

        let mut best: Option<Entry> = None;
        while self
            .heap
            .peek()
            .is_some_and(|top| best.is_none_or(|best| *top > best && self.evaluations_left > 0))
        {
            let top @ (_, Reverse(row), evaluated_at, _) = self.heap.pop()?;
            let current = if evaluated_at == self.picks { None } else { gain(row as usize) };
            self.evaluations_left = self.evaluations_left.saturating_sub(usize::from(current.is_some()));
            let current = current.map_or(top, |gain| entry(row as usize, gain, self.picks));
            self.runners_up.extend(best.map(|best| best.min(current)));
            best = best.max(Some(current));
        }
        self.heap.extend(self.runners_up.drain(..));
        best.map(|(_, Reverse(row), _, bits)| (row as usize, f32::from_bits(bits)))
    }

    /// Adds a row with its current gain. It may be in the queue already, and is then popped twice.
    pub fn push(&mut self, row: usize, gain: f32) {
        self.heap.push(entry(row, gain, self.picks));
    }

    /// Notes a pick, which makes every gain stale.
    pub fn record_pick(&mut self) {
        self.picks += 1;
        self.evaluations_left += EVALUATIONS_PER_PICK;
    }

    /// Removes the rows for which `should_remove` is true, in no order, which is much faster than popping
    /// them.
    pub fn remove(&mut self, mut should_remove: impl FnMut(usize, f32) -> bool) {
        self.heap.retain(|&(_, Reverse(row), _, bits)| !should_remove(row as usize, f32::from_bits(bits)));
    }
}
