//! A sparse units-by-terms matrix, which most classical methods start from.

use crate::input::{Input, NONE};
use crate::terms::TermId;

/// A matrix in compressed sparse row form. Each row is a sparse vector of `(column, weight)` entries.
#[derive(Clone, Debug)]
pub(crate) struct SparseMatrix {
    entries: Vec<(u32, f32)>,
    row_starts: Vec<u32>,
    pub columns: usize,
}

impl SparseMatrix {
    /// The term frequencies of each body unit, without stop words.
    pub fn content_term_frequencies(input: &Input<'_>) -> Self {
        let terms = input.terms();
        let rows = input.body.iter().map(|&unit| terms.of_unit(input, unit).iter().copied());
        Self::from_terms(terms.len(), rows.map(|row| row.filter(|&id| !terms.is_stop_word(id))))
    }

    /// The frequency of each of `query_terms` in each body unit, counting the start of its heading too.
    pub fn query_term_frequencies(input: &Input<'_>, query_terms: &[TermId]) -> Self {
        let terms = input.terms();
        let mut is_query_term = vec![false; terms.len()];
        query_terms.iter().for_each(|&id| is_query_term[id as usize] = true);
        let heading = |unit| terms.of_heading_above(input, unit).iter().take(32);
        let rows =
            input.body.iter().map(|&unit| terms.of_unit(input, unit).iter().chain(heading(unit)).copied());
        Self::from_terms(terms.len(), rows.map(|row| row.filter(|&id| is_query_term[id as usize])))
    }

    /// Counts the terms of each row. A row's entries are in order of first occurrence.
    pub fn from_terms(columns: usize, rows: impl Iterator<Item = impl Iterator<Item = TermId>>) -> Self {
        let mut matrix = Self { entries: Vec::with_capacity(2 * columns), row_starts: vec![0], columns };
        let mut last_entry = vec![NONE; columns];
        for row in rows {
            let row_start = matrix.entries.len() as u32;
            for id in row {
                let entry = &mut last_entry[id as usize];
                if *entry == NONE || *entry < row_start {
                    *entry = matrix.entries.len() as u32;
                    matrix.entries.push((id, 0.0));
                }
                matrix.entries[*entry as usize].1 += 1.0;
            }
            matrix.row_starts.push(matrix.entries.len() as u32);
        }
        matrix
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
    pub fn mul_vector(&self, vector: &[f32]) -> Vec<f32> {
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

    /// The number of rows that contain each column.
    pub fn document_frequencies(&self) -> Vec<u32> {
        let mut counts = vec![0; self.columns];
        self.entries.iter().for_each(|&(column, _)| counts[column as usize] += 1);
        counts
    }

    /// The inverse document frequency of each column, ln(rows / document frequency), or 0 for an empty
    /// column.
    pub fn idf(&self) -> Vec<f32> {
        let idf = |count: u32| (self.len() as f32 / count as f32).ln();
        let singleton_idf = idf(1);
        self.document_frequencies()
            .into_iter()
            .map(|count| match count {
                0 => 0.0,
                1 => singleton_idf,
                _ => idf(count),
            })
            .collect()
    }

    #[must_use]
    pub fn map(mut self, weigh: impl Fn(usize, f32) -> f32) -> Self {
        self.entries.iter_mut().for_each(|(column, weight)| *weight = weigh(*column as usize, *weight));
        self
    }

    /// Turns term frequencies into L2-normalized tf-idf vectors, so that a dot product is a cosine.
    #[must_use]
    pub fn normalized_tfidf(self, idf: &[f32]) -> Self {
        let mut matrix = self.map(|column, count| count * idf[column]);
        for bounds in matrix.row_starts.windows(2) {
            let row = &mut matrix.entries[bounds[0] as usize..bounds[1] as usize];
            let norm =
                row.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|(_, weight)| *weight /= norm);
        }
        matrix
    }

    /// The inverted index: for each column, the rows that have it, in order.
    pub fn transposed(&self) -> Self {
        let mut row_starts = Vec::with_capacity(self.columns + 1);
        let mut total = 0;
        for count in self.document_frequencies().into_iter().chain([0]) {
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
