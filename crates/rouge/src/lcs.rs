//! ROUGE-L and ROUGE-Lsum, without a quadratic table.
//!
//! A column of the usual table (one candidate token against every reference position) is held as
//! bits: a bit is clear where the common subsequence grows from the position before. One addition
//! gives the next column, 64 positions at a time.

use rustc_hash::FxHashMap;

use crate::Score;

pub(crate) fn rouge_l(candidate: &[u32], reference: &[u32]) -> Score {
    let pattern = Pattern::new(reference);
    let mut column = pattern.first_column();
    candidate.iter().for_each(|&token| pattern.advance(&mut column, token));
    let length = column.iter().map(|word| word.count_zeros() as usize).sum();
    Score::from_counts([length, candidate.len(), reference.len()])
}

pub(crate) fn rouge_lsum(candidate: &[Vec<u32>], reference: &[Vec<u32>]) -> Score {
    let hits = union_hits(candidate, reference, token_counts(candidate.iter().flatten()));
    let length = |lines: &[Vec<u32>]| lines.iter().map(Vec::len).sum();
    Score::from_counts([hits, length(candidate), length(reference)])
}

pub(crate) fn token_counts<'a>(tokens: impl IntoIterator<Item = &'a u32>) -> FxHashMap<u32, usize> {
    let mut counts = FxHashMap::default();
    tokens.into_iter().for_each(|&token| *counts.entry(token).or_default() += 1);
    counts
}

/// Counts the reference's tokens that are in a longest common subsequence with a line of the candidate. A token counts at
/// most as often as `unmatched` says.
pub(crate) fn union_hits(
    candidate: &[Vec<u32>],
    reference: &[Vec<u32>],
    mut unmatched: FxHashMap<u32, usize>,
) -> usize {
    let mut hits = 0;
    for line in reference {
        let pattern = Pattern::new(line);
        let mut in_union = vec![false; line.len()];
        for other in candidate {
            pattern.trace_back(other, pattern.first_column(), line.len(), &mut in_union);
        }
        for (token, _) in line.iter().zip(in_union).filter(|&(_, in_union)| in_union) {
            if let Some(count @ 1..) = unmatched.get_mut(token) {
                *count -= 1;
                hits += 1;
            }
        }
    }
    hits
}

/// The maximum number of columns that the traceback stores at once. A longer candidate is split in half.
const MAX_STORED_COLUMNS: usize = 256;

/// A reference, with the positions of each token as (word index, bits).
struct Pattern<'a> {
    tokens: &'a [u32],
    positions: FxHashMap<u32, Vec<(usize, u64)>>,
}

impl<'a> Pattern<'a> {
    fn new(tokens: &'a [u32]) -> Self {
        let mut positions: FxHashMap<u32, Vec<(usize, u64)>> = FxHashMap::default();
        for (position, &token) in tokens.iter().enumerate() {
            let (index, bit) = (position / 64, 1 << (position % 64));
            let words = positions.entry(token).or_default();
            match words.last_mut() {
                Some((last, bits)) if *last == index => *bits |= bit,
                _ => words.push((index, bit)),
            }
        }
        Self { tokens, positions }
    }

    fn first_column(&self) -> Vec<u64> {
        vec![u64::MAX; self.tokens.len().div_ceil(64)]
    }

    fn advance(&self, column: &mut [u64], token: u32) {
        let Some(positions) = self.positions.get(&token) else { return };
        let mut positions = positions.iter().peekable();
        let mut carry = false;
        for (index, word) in column.iter_mut().enumerate() {
            let matches = positions.next_if(|(at, _)| *at == index).map_or(0, |&(_, bits)| bits);
            let sum;
            (sum, carry) = word.carrying_add(*word & matches, carry);
            *word = sum | (*word & !matches);
        }
    }

    /// Walks from reference position `row` and the end of `candidate` back to its start, whose column is
    /// given, marking matches. Returns the position reached. Ties break as in `rouge-score`, because
    /// Lsum depends on which of several longest subsequences is taken.
    fn trace_back(
        &self,
        candidate: &[u32],
        mut column: Vec<u64>,
        mut row: usize,
        marks: &mut [bool],
    ) -> usize {
        if row == 0 {
            return 0;
        }
        if candidate.len() > MAX_STORED_COLUMNS {
            let (left, right) = candidate.split_at(candidate.len() / 2);
            let mut middle = column.clone();
            left.iter().for_each(|&token| self.advance(&mut middle, token));
            let row = self.trace_back(right, middle, row, marks);
            return self.trace_back(left, column, row, marks);
        }
        let mut columns = Vec::with_capacity(candidate.len() * column.len());
        for &token in candidate {
            self.advance(&mut column, token);
            columns.extend_from_slice(&column);
        }
        for (&token, column) in candidate.iter().zip(columns.chunks_exact(column.len())).rev() {
            while let Some(position) = row.checked_sub(1) {
                if self.tokens[position] == token {
                    marks[position] = true;
                    row = position;
                    break;
                }
                if column[position / 64] & (1 << (position % 64)) == 0 {
                    break;
                }
                row = position;
            }
        }
        row
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marks_from_full_table(candidate: &[u32], reference: &[u32]) -> Vec<bool> {
        let (mut i, mut j) = (reference.len(), candidate.len());
        let mut table = vec![vec![0; j + 1]; i + 1];
        for (i, a) in reference.iter().enumerate() {
            for (j, b) in candidate.iter().enumerate() {
                table[i + 1][j + 1] =
                    if a == b { table[i][j] + 1 } else { table[i][j + 1].max(table[i + 1][j]) };
            }
        }
        let mut marks = vec![false; i];
        while i > 0 && j > 0 {
            if reference[i - 1] == candidate[j - 1] {
                (i, j) = (i - 1, j - 1);
                marks[i] = true;
            } else if table[i][j - 1] > table[i - 1][j] {
                j -= 1;
            } else {
                i -= 1;
            }
        }
        marks
    }

    #[test]
    fn bit_columns_find_the_same_subsequence_as_the_full_table() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let vocabulary = rng.u32(1..200);
            let mut draw =
                |max_length| (0..rng.usize(0..max_length)).map(|_| rng.u32(..vocabulary)).collect::<Vec<_>>();
            let (candidate, reference) = (draw(3 * MAX_STORED_COLUMNS), draw(300));
            let expected = marks_from_full_table(&candidate, &reference);

            let pattern = Pattern::new(&reference);
            let mut marks = vec![false; reference.len()];
            pattern.trace_back(&candidate, pattern.first_column(), reference.len(), &mut marks);
            assert_eq!(marks, expected);

            let length = expected.iter().filter(|&&mark| mark).count();
            let score = Score::from_counts([length, candidate.len(), reference.len()]);
            assert_eq!(rouge_l(&candidate, &reference), score);
        }
    }
}
