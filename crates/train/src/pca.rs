//! Principal component analysis, by orthogonal iteration.

use rayon::prelude::*;

/// The components need only span most of the variance, so they are not run to convergence.
const ITERATIONS: usize = 30;
/// The components are fitted on this many of the first vectors, which are the most frequent words.
const MAX_SAMPLE: usize = 10_000;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sum: &mut [f32], vector: &[f32], weight: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
}

/// Centres `vectors`, of which there is at least one, and returns their coordinates along `size` principal components.
pub(crate) fn project(mut vectors: Vec<Vec<f32>>, size: usize) -> Vec<Vec<f32>> {
    let (dimension, count) = (vectors[0].len(), vectors.len());
    let mut mean = vec![0.0; dimension];
    vectors.iter().for_each(|vector| add_scaled(&mut mean, vector, 1.0 / count as f32));
    vectors.iter_mut().for_each(|vector| add_scaled(vector, &mean, -1.0));
    let scatter_row = |row: usize| {
        let mut sum = vec![0.0; dimension];
        vectors.iter().take(MAX_SAMPLE).for_each(|vector| add_scaled(&mut sum, vector, vector[row]));
        sum
    };
    let scatter: Vec<_> = (0..dimension).into_par_iter().map(scatter_row).collect();
    let mut random = fastrand::Rng::with_seed(0);
    let mut components =
        Vec::from_iter((0..size).map(|_| Vec::from_iter((0..dimension).map(|_| random.f32() - 0.5))));
    for _ in 0..ITERATIONS {
        components
            .par_iter_mut()
            .for_each(|component| *component = scatter.iter().map(|row| dot(row, component)).collect());
        orthonormalize(&mut components);
    }
    vectors
        .par_iter()
        .map(|vector| components.iter().map(|component| dot(component, vector)).collect())
        .collect()
}

fn orthonormalize(mut vectors: &mut [Vec<f32>]) {
    while let Some((first, rest)) = vectors.split_first_mut() {
        let norm = dot(first, first).sqrt().max(1e-12);
        first.iter_mut().for_each(|value| *value /= norm);
        for other in rest.iter_mut() {
            let overlap = dot(other, first);
            add_scaled(other, first, -overlap);
        }
        vectors = rest;
    }
}
