//! The next best of many gains that only ever fall.
//!
//! A stale gain is an upper bound, so only the leaders need working out afresh. But among many units
//! that are nearly alike, as in a log, one pick makes them all stale. So there is an allowance of
//! workings-out, ample for ordinary text; once it is spent, a pick is the best of the first few.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::sort_key;

const ALLOWANCE_PER_PICK: usize = 24;
const STARTING_ALLOWANCE: usize = 200_000;

/// A gain's sort key, its row, the number of picks when it was worked out, and the gain's bits.
type Entry = (i32, Reverse<u32>, u32, u32);

pub(crate) struct LazyQueue {
    heap: BinaryHeap<Entry>,
    picks: u32,
    allowance: usize,
    fresh: Vec<Entry>,
}

fn entry(row: usize, gain: f32, picks: u32) -> Entry {
    (sort_key(gain), Reverse(row as u32), picks, gain.to_bits())
}

impl LazyQueue {
    pub fn new(gains: impl Iterator<Item = (usize, f32)>) -> Self {
        let heap = gains.map(|(row, gain)| entry(row, gain, 0)).collect();
        Self { heap, picks: 0, allowance: STARTING_ALLOWANCE, fresh: Vec::new() }
    }

    /// Takes out the best row, with its gain. `gain` works one out afresh, or gives `None` for a row that
    /// cannot be picked, which then comes out as it is.
    pub fn pop(&mut self, mut gain: impl FnMut(usize) -> Option<f32>) -> Option<(usize, f32)> {
        let mut best: Option<Entry> = None;
        while self
            .heap
            .peek()
            .is_some_and(|leader| best.is_none_or(|best| *leader > best && self.allowance > 0))
        {
            let leader @ (_, Reverse(row), worked_out_at, _) = self.heap.pop()?;
            let current = if worked_out_at == self.picks { None } else { gain(row as usize) };
            self.allowance = self.allowance.saturating_sub(usize::from(current.is_some()));
            let current = current.map_or(leader, |gain| entry(row as usize, gain, self.picks));
            self.fresh.extend(best.map(|best| best.min(current)));
            best = best.max(Some(current));
        }
        self.heap.extend(self.fresh.drain(..));
        best.map(|(_, Reverse(row), _, bits)| (row as usize, f32::from_bits(bits)))
    }

    /// Notes a pick, which makes every gain stale.
    pub fn picked(&mut self) {
        self.picks += 1;
        self.allowance += ALLOWANCE_PER_PICK;
    }

    /// Takes out the rows that `is_hopeless`, in no order, which is much quicker than popping them.
    pub fn remove(&mut self, mut is_hopeless: impl FnMut(usize, f32) -> bool) {
        self.heap.retain(|&(_, Reverse(row), _, bits)| !is_hopeless(row as usize, f32::from_bits(bits)));
    }
}
