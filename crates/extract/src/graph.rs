//! Sparse similarity graphs, and the power iteration that ranks their nodes.

use crate::sparse::SparseMatrix;

/// The maximum number of units for a method that takes quadratic time.
pub(crate) const MAX_UNITS: usize = 10_000;

/// Calls `visit` with each pair of rows `i < j` that share a column, and their dot product.
pub(crate) fn for_each_similar_pair(vectors: &SparseMatrix, mut visit: impl FnMut(usize, usize, f32)) {
    let postings = vectors.transposed();
    let mut seen = vec![0; vectors.columns];
    let mut dots = vec![0.0; vectors.len()];
    for (i, row) in vectors.rows().enumerate() {
        gistr_sync::checkpoint();

        for &(column, weight) in row {
            seen[column as usize] += 1;
            for &(j, other) in &postings.row(column as usize)[seen[column as usize]..] {
                dots[j as usize] += weight * other;
            }
        }
        for (j, dot) in dots.iter_mut().enumerate().skip(i + 1).filter(|(_, dot)| **dot != 0.0) {
            visit(i, j, std::mem::take(dot));
        }
    }
}

/// An undirected weighted graph of at most [`MAX_UNITS`] nodes.
pub(crate) struct Graph {
    edges: Vec<(u16, u16, f32)>,
    pub degrees: Vec<f32>,
}

impl Graph {
    pub fn new(nodes: usize) -> Self {
        Self { edges: Vec::new(), degrees: vec![0.0; nodes] }
    }

    pub fn add_edge(&mut self, i: usize, j: usize, weight: f32) {
        // A self-loop is traversed from both of its ends, so each direction gets half the weight.
        let weight = if i == j { weight / 2.0 } else { weight };
        self.edges.push((i as u16, j as u16, weight));
        self.degrees[i] += weight;
        self.degrees[j] += weight;
    }

    /// Each node's PageRank, on the scale where the mean is 1 if every node has an edge.
    pub fn page_rank(&self, damping: f32) -> Vec<f32> {
        power_iteration(vec![1.0; self.degrees.len()], 1e-4, |ranks, next| {
            self.propagate(ranks, next);
            next.iter_mut().for_each(|rank| *rank = 1.0 - damping + damping * *rank);
        })
    }

    /// One step of a random walk: each node distributes its value to its neighbours in proportion to the edge
    /// weights.
    pub fn propagate(&self, values: &[f32], received: &mut [f32]) {
        let shares: Vec<f32> = values
            .iter()
            .zip(&self.degrees)
            .map(|(value, degree)| value / degree.max(f32::MIN_POSITIVE))
            .collect();
        received.fill(0.0);
        for &(i, j, weight) in &self.edges {
            received[usize::from(i)] += weight * shares[usize::from(j)];
            received[usize::from(j)] += weight * shares[usize::from(i)];
        }
    }
}

/// Applies `step` until no entry moves by more than `tolerance`.
pub(crate) fn power_iteration(
    mut vector: Vec<f32>,
    tolerance: f32,
    mut step: impl FnMut(&[f32], &mut [f32]),
) -> Vec<f32> {
    const MAX_ITERATIONS: usize = 100;
    let mut next = vector.clone();
    for _ in 0..MAX_ITERATIONS {
        gistr_sync::checkpoint();

        step(&vector, &mut next);
        std::mem::swap(&mut vector, &mut next);
        if vector.iter().zip(&next).all(|(new, old)| (new - old).abs() <= tolerance) {
            break;
        }
    }
    vector
}
