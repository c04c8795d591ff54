//! A sparse units-by-terms matrix, which most classical methods start from.

use crate::input::{Input, NONE};
use crate::terms::TermId;

/// Rows of `(column, weight)`.
#[derive(Clone, Debug)]
pub(crate) struct Bags {
    entries: Vec<(u32, f32)>,
    row_starts: Vec<u32>,
    pub columns: usize,
}

impl Bags {
    /// A row for each body unit, with the counts of its content terms.
    pub fn of_content(input: &Input<'_>) -> Self {
        let terms = input.terms();
        let rows = input.body.iter().map(|&unit| terms.of_unit(input, unit).iter().copied());
        Self::count(terms.len(), rows.map(|row| row.filter(|&id| !terms.is_stop_word(id))))
    }

    /// A row for each body unit, with the counts of those of `wanted` that it or its heading has.
    pub fn of_matches(input: &Input<'_>, wanted: &[TermId]) -> Self {
        let terms = input.terms();
        let mut is_wanted = vec![false; terms.len()];
        wanted.iter().for_each(|&id| is_wanted[id as usize] = true);
        let heading = |unit| terms.above_unit(input, unit).iter().take(32);
        let rows =
            input.body.iter().map(|&unit| terms.of_unit(input, unit).iter().chain(heading(unit)).copied());
        Self::count(terms.len(), rows.map(|row| row.filter(|&id| is_wanted[id as usize])))
    }

    pub fn count(columns: usize, rows: impl Iterator<Item = impl Iterator<Item = TermId>>) -> Self {
        let mut bags = Self { entries: Vec::with_capacity(2 * columns), row_starts: vec![0], columns };
        let mut last_entry = vec![NONE; columns];
        for row in rows {
            let row_start = bags.entries.len() as u32;
            for id in row {
                let entry = &mut last_entry[id as usize];
                if *entry == NONE || *entry < row_start {
                    *entry = bags.entries.len() as u32;
                    bags.entries.push((id, 0.0));
                }
                bags.entries[*entry as usize].1 += 1.0;
            }
            bags.row_starts.push(bags.entries.len() as u32);
        }
        bags
    }

    pub fn len(&self) -> usize {
        self.row_starts.len() - 1
    }

    pub fn row(&self, row: usize) -> &[(u32, f32)] {
        &self.entries[self.row_starts[row] as usize..self.row_starts[row + 1] as usize]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[(u32, f32)]> {
        (0..self.len()).map(|row| self.row(row))
    }

    /// The dot product of each row with a dense vector.
    pub fn times(&self, vector: &[f32]) -> Vec<f32> {
        self.rows()
            .map(|row| row.iter().map(|&(column, weight)| weight * vector[column as usize]).sum())
            .collect()
    }

    pub fn row_sums(&self) -> Vec<f32> {
        self.rows().map(|row| row.iter().map(|(_, weight)| weight).sum()).collect()
    }

    pub fn column_sums(&self) -> Vec<f32> {
        let mut sums = vec![0.0; self.columns];
        self.entries.iter().for_each(|&(column, weight)| sums[column as usize] += weight);
        sums
    }

    /// The number of rows that have each column.
    pub fn row_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.columns];
        self.entries.iter().for_each(|&(column, _)| counts[column as usize] += 1);
        counts
    }

    /// ln(rows / rows that have it) for each column, and 0 for an empty one.
    pub fn idf(&self) -> Vec<f32> {
        let idf = |count: u32| (self.len() as f32 / count as f32).ln();
        let of_one = idf(1);
        self.row_counts()
            .into_iter()
            .map(|count| match count {
                0 => 0.0,
                1 => of_one,
                _ => idf(count),
            })
            .collect()
    }

    #[must_use]
    pub fn map(mut self, weigh: impl Fn(usize, f32) -> f32) -> Self {
        self.entries.iter_mut().for_each(|(column, weight)| *weight = weigh(*column as usize, *weight));
        self
    }

    /// Counts times `idf`, with rows of length 1, so that a dot product is a cosine.
    #[must_use]
    pub fn unit_tfidf(self, idf: &[f32]) -> Self {
        let mut bags = self.map(|column, count| count * idf[column]);
        for bounds in bags.row_starts.windows(2) {
            let row = &mut bags.entries[bounds[0] as usize..bounds[1] as usize];
            let norm =
                row.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|(_, weight)| *weight /= norm);
        }
        bags
    }

    /// The inverted index: for each column, the rows that have it, in order.
    pub fn transposed(&self) -> Self {
        let mut row_starts = Vec::with_capacity(self.columns + 1);
        let mut total = 0;
        for count in self.row_counts().into_iter().chain([0]) {
            row_starts.push(total);
            total += count;
        }
        let (mut next, mut entries) = (row_starts.clone(), vec![(0, 0.0); self.entries.len()]);
        for (index, row) in (0..).zip(self.rows()) {
            for &(column, weight) in row {
                entries[next[column as usize] as usize] = (index, weight);
                next[column as usize] += 1;
            }
        }
        Self { entries, row_starts, columns: self.len() }
    }
}
